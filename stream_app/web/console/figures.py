"""The console's charts."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

from shillwatch.models.graph.nodes import DAY
from shillwatch.models.sentences import counted
from shillwatch.replay.report.charts import Axis, Bars, bar_chart
from shillwatch.replay.report.formats import percent
from shillwatch.replay.report.layout import Figure
from shillwatch.stream_app.web.queries.traffic import Overview, Timeline

WIDE = 1160, 220
_LEFT, _TOP, _BOTTOM = 54, 12, 26  # margins
_FEWEST_BARS = 12
_LABEL_WIDTH = 110


class Stack(NamedTuple):
    x: float
    title: str
    label: str | None
    parts: list[tuple[str, float, float]]  # tone, top and height


class Stacks(NamedTuple):
    """A timeline, laid out for timeline.html."""

    size: tuple[int, int]
    left: int
    slot: float
    step: str
    ticks: list[tuple[int, float]]
    stacks: list[Stack]


def stacks(timeline: Timeline, size: tuple[int, int]) -> Stacks:
    step, floor = timeline.step, size[1] - _BOTTOM
    counts = list(zip(timeline.reported, timeline.flagged, timeline.others, strict=True))
    half = _rounded_up(max(map(sum, counts)) / 2)
    scale, slot = (floor - _TOP) / (2 * half), (size[0] - _LEFT) / max(len(counts), _FEWEST_BARS)
    every = math.ceil(_LABEL_WIDTH / slot)
    bars = []
    for place, (reported, flagged, others) in enumerate(counts):
        start = datetime.fromtimestamp(timeline.start + place * step, UTC)
        when = f"{start:%Y-%m-%d}" if step >= DAY else f"{start:%m-%d %H:%M}"
        parts, top = [], float(floor)
        for tone, count in (("high", reported), ("medium", flagged), ("low", others)):
            top -= count * scale
            parts += [(tone, round(top, 1), round(count * scale, 1))] * bool(count)
        title = f"{when}: {reported:,} reported, {flagged:,} flagged, {others:,} others"
        x = round(_LEFT + place * slot, 1)
        has_label = place % every == 0 and x + _LABEL_WIDTH * 0.7 < size[0]
        bars.append(Stack(x, title, when if has_label else None, parts))
    unit = counted(int(step // DAY), "day") if step >= DAY else counted(int(step // 3600), "hour")
    ticks = [(count, round(floor - count * scale, 1)) for count in (0, half, 2 * half)]
    return Stacks(size, _LEFT, slot, unit, ticks, bars)


def _rounded_up(value: float) -> int:
    """
    >>> _rounded_up(0.5), _rounded_up(61), _rounded_up(1200)
    (1, 70, 2000)
    """
    unit = 10 ** max(math.floor(math.log10(value)), 0)
    return math.ceil(value / unit) * unit


def stars_chart(period: Overview) -> Figure | None:
    if not any(rate is not None for rate in period.flag_rates):
        return None
    series = [
        Bars(name, [rate or 0 for rate in rates])
        for name, rates in (
            ("Flagged by the model", period.flag_rates),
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
