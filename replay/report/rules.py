"""The report's section on the site's own rules."""

from shillwatch.models.sentences import counted
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.formats import percent
from shillwatch.replay.report.layout import Section, Text, TextTable

_EXPLANATION = (
    "Precision is the share of a rule's hits that are known to be fake. A fake that your labels "
    "miss counts against it. Hits that are not flagged are those that the model would pass."
)


def rule_section(metrics: Metrics) -> list[Section]:
    columns = {"Rule": "id", "Then": ""}
    columns |= dict.fromkeys(("Hits", "Precision", "Reported", "Not flagged"), "number")
    rows = [
        [
            rule["name"],
            rule["then"],
            f"{rule['hits']:,}",
            percent(rule["precision"]),
            f"{rule['reported']:,}",
            f"{rule['not_flagged']:,}",
        ]
        for rule in metrics["rules"]
    ]
    return [Section("Rules", [Text(_EXPLANATION), TextTable(columns, rows)])] if rows else []


def rule_lines(metrics: Metrics) -> list[str]:
    return [
        f"Rule {rule['name']}: {counted(rule['hits'], 'hit')}"
        + ("." if rule["precision"] is None else f", {percent(rule['precision'])} known fakes.")
        for rule in metrics["rules"]
    ]
