"""Line and bar charts as inline SVG. They take their colours from `base.css` and need no script."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

LEFT, TOP = 62, 12  # the plot's edges, with `Size.right` and `Size.bottom`
COLOURS = 8
_CHARACTER_WIDTH, _LABEL_GAP = 7, 16

Point = tuple[float, float | None]  # a y of None is left out


class Size(NamedTuple):
    width: int = 500
    height: int = 300

    @property
    def right(self) -> int:
        return self.width - 24

    @property
    def bottom(self) -> int:
        return self.height - 46


USUAL = Size()


def plain_number(value: float) -> str:
    """
    >>> plain_number(0.25), plain_number(1500), plain_number(2e6)
    ('0.25', '1.5k', '2M')
    """
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"


@dataclass(frozen=True)
class Axis:
    """An end that is None follows the data. Without `ticks`, round ones are chosen."""

    title: str
    low: float | None = 0
    high: float | None = None
    label: Callable[[float], str] = plain_number
    ticks: Sequence[float] | None = None
    least_step: float = 0


@dataclass(frozen=True)
class Line:
    """`dots` marks each point as well, and a `reference` is grey and dashed."""

    name: str
    points: Sequence[Point]
    style: Literal["line", "dots", "reference"] = "line"


@dataclass(frozen=True)
class Bars:
    """`style` is "solid" for the next colour, "reference", or a class that sets `--series`."""

    name: str
    values: Sequence[float]
    style: str = "solid"


class _Scale:
    """Places an axis's values between two pixel positions."""

    def __init__(self, axis: Axis, values: Sequence[float], start: float, end: float) -> None:
        low = min(values, default=0) if axis.low is None else axis.low
        high = max(values, default=1) if axis.high is None else axis.high
        high = high if high > low else low + 1
        step = _round_step(max((high - low) / 5, axis.least_step))
        self._low = math.floor(low / step + 1e-9) * step if axis.low is None else low
        self._high = math.ceil(high / step - 1e-9) * step if axis.high is None else high
        self._start, self._end = start, end
        steps = range(math.ceil(self._low / step - 1e-9), math.floor(self._high / step + 1e-9) + 1)
        self.ticks = axis.ticks or [round(number * step, 12) for number in steps]

    def __call__(self, value: float) -> float:
        share = (value - self._low) / (self._high - self._low)
        return round(self._start + min(max(share, 0), 1) * (self._end - self._start), 1)


def line_chart(description: str, lines: Sequence[Line], x: Axis, y: Axis) -> Markup:
    """A chart with its legend. `description` is what a screen reader says of it."""
    drawn = [[(a, b) for a, b in line.points if b is not None] for line in lines]
    across = _Scale(x, [a for points in drawn for a, _ in points], LEFT, USUAL.right)
    up = _Scale(y, [b for points in drawn for _, b in points], USUAL.bottom, TOP)
    marks, legend = [], []
    for number, (line, points) in enumerate(zip(lines, drawn, strict=True)):
        colour = _colour(number, line.style)
        path = " ".join(f"{across(a)},{up(b)}" for a, b in points)
        marks.append(f'<polyline class="{colour}" points="{path}"/>')
        if line.style == "dots" or len(points) == 1:
            marks += [
                f'<circle class="{colour}" cx="{across(a)}" cy="{up(b)}" r="3.5">'
                f"<title>{escape(f'{line.name}: {b:.3g}')}</title></circle>"
                for a, b in points
            ]
        if points:
            legend.append((line.name, colour))
    labels = [(across(tick), x.label(tick)) for tick in across.ticks]
    return _chart(description, _frame(x.title, labels, y, up, USUAL) + marks, legend, USUAL)


def bar_chart(
    description: str,
    categories: Sequence[str],
    series: Sequence[Bars],
    x_title: str,
    y: Axis,
    *,
    stacked: bool = False,
    size: Size = USUAL,
) -> Markup:
    """Each category has one bar from each series, side by side or `stacked`."""
    columns = list(zip(*(bars.values for bars in series), strict=True))
    up = _Scale(y, [(sum if stacked else max)(values) for values in columns], size.bottom, TOP)
    slot = (size.right - LEFT) / max(1, len(categories))
    width = 0.8 * slot / (1 if stacked else max(1, len(series)))
    marks = []
    for number, bars in enumerate(series):
        for place, (category, values) in enumerate(zip(categories, columns, strict=True)):
            foot = sum(values[:number]) if stacked else 0
            x = LEFT + (place + 0.1) * slot + (0 if stacked else number * width)
            top, title = (
                up(foot + values[number]),
                f"{bars.name}, {category}: {y.label(values[number])}",
            )
            marks.append(
                f'<rect class="{_colour(number, bars.style)}" x="{x:.1f}" y="{top}" '
                f'width="{width:.1f}" height="{up(foot) - top:.1f}">'
                f"<title>{escape(title)}</title></rect>"
            )
    labels = [(LEFT + (place + 0.5) * slot, name) for place, name in enumerate(categories)]
    label_width = max(map(len, categories), default=0) * _CHARACTER_WIDTH + _LABEL_GAP
    labels = [
        (x, name)
        for x, name in labels[:: math.ceil(label_width / slot)]
        if x + label_width / 2 <= size.width
    ]
    legend = [(bars.name, _colour(number, bars.style)) for number, bars in enumerate(series)]
    return _chart(description, _frame(x_title, labels, y, up, size) + marks, legend, size)


def _colour(number: int, style: str) -> str:
    return f"series-{number % COLOURS}" if style in ("solid", "line", "dots") else style


def _round_step(least: float) -> float:
    unit = 10 ** math.floor(math.log10(least))
    return next(unit * step for step in (1, 2, 5, 10) if unit * step >= least * (1 - 1e-9))


def _frame(
    x_title: str, x_labels: list[tuple[float, str]], y: Axis, up: _Scale, size: Size
) -> list[str]:
    parts = [_text(place, size.bottom + 18, label) for place, label in x_labels]
    for tick in up.ticks:
        parts.append(f'<path class="grid" d="M{LEFT} {up(tick)}H{size.right}"/>')
        parts.append(_text(LEFT - 7, up(tick) + 4, y.label(tick), anchor="end"))
    parts.append(_text((LEFT + size.right) / 2, size.height - 6, x_title))
    parts.append(f'<g transform="rotate(-90)">{_text(-(TOP + size.bottom) / 2, 13, y.title)}</g>')
    return parts


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _chart(description: str, parts: list[str], legend: list[tuple[str, str]], size: Size) -> Markup:
    keys = "".join(f'<li class="{colour}">{escape(name)}</li>' for name, colour in legend)
    return Markup(
        f'<svg class="chart" viewBox="0 0 {size.width} {size.height}" role="img" '
        f'aria-label="{escape(description)}">{"".join(parts)}</svg><ul class="legend">{keys}</ul>'
    )
