"""The charts that the report and the console share."""

from datetime import UTC, datetime

from shillwatch.models.graph.nodes import DAY
from shillwatch.models.sentences import counted
from shillwatch.replay.report.charts import Axis, Bars, Size, bar_chart
from shillwatch.replay.report.formats import percent
from shillwatch.replay.report.layout import Figure
from shillwatch.replay.report.traffic import SCORE_BINS, Timeline, Traffic

WIDE = Size(1160, 240)
_FEWEST_BARS = 12  # so that a short timeline does not have huge ones


def timeline_chart(timeline: Timeline, size: Size) -> Figure:
    step, spare = timeline.step, [0] * (_FEWEST_BARS - len(timeline.others))
    series = [
        Bars("Reported or confirmed", timeline.reported + spare, "high"),
        Bars("Flagged", timeline.flagged + spare, "medium"),
        Bars("Others", timeline.others + spare, "low"),
    ]
    form = "%Y-%m-%d" if step >= DAY else "%m-%d %H:%M"
    starts = [
        datetime.fromtimestamp(timeline.start + place * step, UTC).strftime(form)
        for place in range(len(series[0].values))
    ]
    unit = counted(int(step // DAY), "day") if step >= DAY else counted(int(step // 3600), "hour")
    chart = bar_chart(
        "Reviews over time",
        starts,
        series,
        x_title=f"In steps of {unit}",
        y=Axis("Reviews", least_step=1),
        stacked=True,
        size=size,
    )
    return Figure("Timeline", chart, "")


def stars_chart(period: Traffic) -> Figure | None:
    if not any(rate is not None for rate in period.flag_rates):
        return None
    series = [
        Bars(name, [rate or 0 for rate in rates], style)
        for name, rates, style in (
            ("Flagged by the model", period.flag_rates, "medium"),
            ("Reported or confirmed", period.report_rates, "high"),
        )
    ]
    title, up = "Flag rate by rating", Axis("Share of reviews", label=percent)
    return Figure(
        title,
        bar_chart(title, list("12345"), series, "Stars", up),
        "If low ratings are flagged far more than they are reported, check that honest "
        "complaints are not being hit.",
    )


def score_distribution(histogram: dict[str, list[int]], when: str) -> Figure:
    bars = [
        Bars(name.capitalize(), [count / sum(counts) for count in counts])
        for name, counts in histogram.items()
        if any(counts)
    ]
    starts = [f"{number / SCORE_BINS:g}" for number in range(SCORE_BINS)]
    title, up = "Score distribution", Axis("Share of the group", label=percent)
    return Figure(
        title,
        bar_chart(title, starts, bars, f"Score, in steps of {1 / SCORE_BINS:g}", up),
        f"Every review's score {when}, as if it had no label of its own.",
    )
