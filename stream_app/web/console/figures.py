"""The console's charts."""

from datetime import UTC, datetime

from models.counters import DAY
from replay.report.charts import Axis, Bars, bar_chart
from replay.report.formats import counted, date, percent
from replay.report.layout import Figure
from stream_app.web.queries.traffic import Overview, Timeline

_FEWEST_BARS = 7


def timeline_chart(timeline: Timeline) -> Figure:
    step, size = timeline.step, len(timeline.others)
    padding = [0] * max(0, (_FEWEST_BARS - size + 1) // 2)
    series = [
        Bars(name, [*padding, *counts, *padding])
        for name, counts in (
            ("Others", timeline.others),
            ("Flagged", timeline.flagged),
            ("Reported or confirmed", timeline.reported),
        )
    ]
    pattern = "%H:%M" if step < DAY / 4 else "%d %Hh" if step < DAY else "%m-%d"
    pattern = "%y-%m" if step >= 30 * DAY else pattern
    starts = [timeline.start + bar * step for bar in range(-len(padding), size + len(padding))]
    labels = [datetime.fromtimestamp(start, UTC).strftime(pattern) for start in starts]
    few = max(max(bars.values) for bars in series) < 5  # or the axis would count in fractions
    width = counted(int(step // DAY), "day") if step >= DAY else counted(int(step // 3600), "hour")
    across = f"Steps of {width}, from {date(starts[0])}"
    chart = bar_chart(
        "Reviews over time", labels, series, across, Axis("Reviews", 0, few * 5 or None)
    )
    return Figure("Timeline", chart, "")


def stars_chart(period: Overview) -> Figure | None:
    if not any(rate is not None for rate in period.flag_rates):
        return None
    series = [
        Bars(name, [rate or 0 for rate in rates])
        for name, rates in (
            ("Flagged", period.flag_rates),
            ("Reported or confirmed", period.report_rates),
        )
    ]
    title, up = "Flag rate by rating", Axis("Share of reviews", label=percent)
    return Figure(
        title,
        bar_chart(title, list("12345"), series, "Stars", up),
        "If low ratings are flagged far more than they are reported, check that honest "
        "complaints are not being hit.",
    )
