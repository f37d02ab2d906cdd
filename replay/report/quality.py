"""The sections that grade the scores."""

from shillwatch.models.sentences import counted
from shillwatch.replay.report import plots
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.formats import decimal, percent
from shillwatch.replay.report.layout import Row, Section, Text, TextTable
from shillwatch.replay.report.summary import final_name


def quality_sections(metrics: Metrics) -> list[Section]:
    graded = metrics["graded"]
    if graded is None:
        return []
    figures = [plots.precision_recall(metrics), plots.calibration(metrics)]
    if len(graded["over_time"]) > 1:
        figures.append(plots.over_time(metrics))
    if all(graded[group]["final"]["ap"] is not None for group in ("first_time", "returning")):
        figures.append(plots.by_account(metrics))
    sections = [Section("Quality", [Row(figures), _comparison(metrics), _key(metrics)])]
    return [*sections, _budgets(metrics)] if graded["budgets"] else sections


def _key(metrics: Metrics) -> Text:
    known = plots.known_as(metrics)
    key = (
        f"AP is average precision: 1 is perfect, and chance is the share {known}. "
        f"AUC is how often a {known} review outscores another: chance is 0.5."
    )
    if metrics["graded_against"] == "hidden_fakes":
        overall = decimal(metrics["graded"]["arrival_with_reported"]["ap"])
        key += f" With the reported fakes counted too, AP on arrival is {overall}."
    return Text(key, "muted")


def _comparison(metrics: Metrics) -> TextTable:
    graded, final = metrics["graded"], final_name(metrics)
    groups = {"All graded": graded}
    if graded["first_time"]["reviews"]:
        groups |= {"First-time accounts": graded["first_time"], "Others": graded["returning"]}
    headings = ["Reviews", f"Share {plots.known_as(metrics)}", "AP on arrival", f"AP {final}"]
    headings += ["AUC on arrival", f"AUC {final}"]
    of_flags = ("precision", "recall") if graded["flags"] else ()
    headings += [f"Flag {figure}" for figure in of_flags]
    rows = [
        [
            name,
            f"{group['reviews']:,}",
            percent(group["fake_share"]),
            *(decimal(group[s][figure]) for figure in ("ap", "auc") for s in ("arrival", "final")),
            *(percent(group["flags"][figure]) for figure in of_flags),
        ]
        for name, group in groups.items()
    ]
    return TextTable({"Group": ""} | dict.fromkeys(headings, "number"), rows)


def _budgets(metrics: Metrics) -> Section:
    graded, final, known = metrics["graded"], final_name(metrics), plots.known_as(metrics)
    unit = "a day" if graded["days"] else "per 1,000 reviews"
    span = f" over {counted(round(graded['days']), 'day')}" if graded["days"] else ""
    headings = [f"Alerts {unit}", "Alerts in all", "Right, on arrival", "Caught, on arrival"]
    headings += [f"Right, {final}", f"Caught, {final}", f"Lowest score, {final}"]
    rows = [
        [
            f"{row['budget']:,}",
            f"{row['alerts']:,}",
            *(percent(row[s][f]) for s in ("arrival", "final") for f in ("precision", "recall")),
            decimal(row["final"]["lowest_score"]),
        ]
        for row in graded["budgets"]
    ]
    explanation = (
        f"Suppose that moderators read a set number {unit}, on average, from the top score down. "
        f"“Right” is the share of those that are {known}. “Caught” is the share that they find of "
        f"the {counted(graded['fakes'], f'{known} review')} graded{span}."
    )
    table = TextTable(dict.fromkeys(headings, "number"), rows)
    return Section("Alert budgets", [Text(explanation), table])
