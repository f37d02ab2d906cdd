"""The report's plots, each with the caption that says how to read it."""

from shillwatch.replay.report.charts import Axis, Bars, Line, bar_chart, line_chart
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.formats import date, percent
from shillwatch.replay.report.layout import Figure
from shillwatch.replay.report.summary import final_name

LEAST_IN_BIN = 10


def score_names(metrics: Metrics) -> dict[str, str]:
    return {"final": final_name(metrics).capitalize(), "arrival": "On arrival"}


def known_as(metrics: Metrics) -> str:
    """What the graded positives are known to be."""
    return "reported" if metrics["graded_against"] == "reports" else "fake"


def _share_axis(title: str) -> Axis:
    return Axis(title, high=1, label=percent)


def _lines(title: str, lines: list[Line], x: Axis, y: Axis, caption: str) -> Figure:
    return Figure(title, line_chart(title, lines, x, y), caption)


def precision_recall(metrics: Metrics) -> Figure:
    graded, known = metrics["graded"], known_as(metrics)
    curves, flags, chance = graded["precision_recall"], graded["flags"], graded["fake_share"]
    lines = [Line(name, curves[score]) for score, name in score_names(metrics).items()]
    if flags:
        lines.append(Line("The flags", [(flags["recall"], flags["precision"])], "dots"))
    lines.append(Line("Chance", [(0, chance), (1, chance)], "reference"))
    return _lines(
        "Precision and recall",
        lines,
        _share_axis(f"Recall: {known} reviews found"),
        _share_axis(f"Precision: share {known}"),
        "Read reviews from the highest score down, and you move from left to right. Higher is "
        "better. Average precision (AP) is the mean height of a curve.",
    )


def calibration(metrics: Metrics) -> Figure:
    lines = [
        Line(
            name,
            [
                (bin_["mean_score"], bin_["fake_share"])
                for bin_ in metrics["graded"]["calibration"].get(score, [])
                if bin_["reviews"] >= LEAST_IN_BIN
            ],
            "dots",
        )
        for score, name in score_names(metrics).items()
    ]
    reference, caption = _calibration_reference(metrics)
    return _lines(
        "Calibration",
        [*lines, *reference],
        Axis("Score", high=1),
        _share_axis(f"Share {known_as(metrics)}"),
        f"{caption} A dot needs {LEAST_IN_BIN} reviews with scores in the same tenth.",
    )


def _calibration_reference(metrics: Metrics) -> tuple[list[Line], str]:
    rate = metrics["report_rate"]
    if not metrics["calibrated"] or rate is None:
        return [], "The scores are uncalibrated, so the dots should rise but follow no set line."
    if metrics["graded_against"] == "reports":
        return [Line("Expected", [(0, 0), (1, rate)], "reference")], (
            f"An estimated {percent(rate)} of fakes get reported, so true probabilities on arrival "
            "would lie near the dashed line. Reports alone cannot confirm that estimate."
        )
    return [Line("Perfect", [(0, 0), (1, 1)], "reference")], (
        "On the dashed line, a score of 0.8 means that 80% are fake. Below it, scores overstate; "
        "arrival scores may do so here, because the reported fakes are left out."
    )


def over_time(metrics: Metrics) -> Figure:
    periods = metrics["graded"]["over_time"]

    def points(figure: str) -> list[tuple[float, float | None]]:
        return [(period["position"], period[figure]) for period in periods]

    names = score_names(metrics)
    lines = [Line(name, points(f"{score}_ap"), "dots") for score, name in names.items()]
    across = Axis("Reviews so far", high=metrics["reviews"])
    if metrics["graded"]["days"]:
        dates: dict[float, str] = {p["position"]: date(p["time"]) for p in periods[::3]}
        across = Axis("Date", 0, metrics["reviews"], dates.__getitem__, list(dates))
    return _lines(
        "Quality over time",
        [*lines, Line("Chance", points("fake_share"), "reference")],
        across,
        Axis("Average precision", high=1),
        "The whole input, in periods with equally many reviews. The arrival line shows how fast "
        "the detector learns; the other has hindsight in every period.",
    )


def by_account(metrics: Metrics) -> Figure:
    graded = metrics["graded"]
    groups = [graded["first_time"], graded["returning"]]
    bars = [
        Bars(name, [group[score]["ap"] for group in groups])
        for score, name in score_names(metrics).items()
    ]
    bars.append(Bars("Chance", [group["fake_share"] for group in groups], "reference"))
    title, up = "First-time accounts", Axis("Average precision", high=1)
    return Figure(
        title,
        bar_chart(title, ["An account's first review", "Other reviews"], bars, "", up),
        "A new account has no history to judge it by. Compare each bar with chance in its own "
        "group, since the groups hold different shares of fakes.",
    )
