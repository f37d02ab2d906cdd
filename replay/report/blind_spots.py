"""The report's section on what the filter does not see, and on what a backtest cannot tell."""

from shillwatch.models.sentences import plural
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.formats import decimal, percent
from shillwatch.replay.report.layout import Block, Section, Text, TextTable

_NONE_FOUND = (
    "No blind spot was found: reports come wherever behaviour suggests fakes. A kind of fake that "
    "behaves like honest reviews and is never reported would not show here. Random audits do."
)


def blind_spot_section(metrics: Metrics) -> list[Section]:
    blocks: list[Block] = []
    if spots := metrics["blind_spots"]:
        intro = "The reports leave these out, so the detector takes no silence there as innocence."
        if share := metrics["unwatched_fakes"]:
            intro += f" By its estimate, {percent(share)} of the fakes lie in them."
        blocks += [Text(intro), TextTable({"Estimated blind spot": "prose"}, [[s] for s in spots])]
    elif metrics["calibrated"] and metrics["sweeps"]:
        blocks.append(Text(_NONE_FOUND))
    if metrics["hidden_groups"] and metrics["graded"] and metrics["graded"]["flags"]:
        blocks += _two_backtests(metrics)
    return [Section("Blind spots", blocks)] if blocks else []


def _two_backtests(metrics: Metrics) -> list[Block]:
    graded, groups = metrics["graded"], metrics["hidden_groups"]
    at_random = graded | graded["flags"] | graded["final"]
    headings = ("Hidden fakes", "Caught", "Flags right", "AP", "Chance")
    rows = [
        [
            name,
            f"{found['fakes']:,}",
            *(percent(found[figure]) for figure in ("recall", "precision")),
            *(decimal(found[figure]) for figure in ("ap", "fake_share")),
        ]
        for name, found in (("At random", at_random), (f"By whole {plural(groups['by'])}", groups))
    ]
    explanation = (
        "Labels that are hidden at random leave some in nearly every campaign, but a real filter "
        "misses campaigns whole. So the last sweep ran once more, with the same share of labels "
        f"from only some of the {plural(groups['by'])}. Expect a real site to be nearer to that."
    )
    columns = {"Labels hidden": ""} | dict.fromkeys(headings, "number")
    return [Text(explanation), TextTable(columns, rows)]
