"""Where a neighbourhood's nodes and edges go: a column for each kind, with few crossings."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from shillwatch.stream_app.web.queries.neighbours import Edge, Neighbourhood, Node

WIDTH = 560
BOX_WIDTH, BOX_HEIGHT = 136, 24
_TOP, _ROW = 28, 32
_FEWEST_ROWS = 4


class Box(NamedTuple):
    node: Node
    x: float
    y: float


class Curve(NamedTuple):
    edge: Edge
    path: str
    width: float


class Heading(NamedTuple):
    x: float
    kind: str
    drawn: int
    total: int


@dataclass(frozen=True)
class Drawing:
    headings: list[Heading]
    boxes: list[Box]
    curves: list[Curve]
    size: tuple[int, int]
    box_size: tuple[int, int] = BOX_WIDTH, BOX_HEIGHT


def draw(around: Neighbourhood) -> Drawing | None:
    """None where there is nothing to connect."""
    if len(around.layers) < 2:
        return None
    margin = 2 if len(around.layers) > 2 else 50
    gap = (WIDTH - BOX_WIDTH - 2 * margin) / (len(around.layers) - 1)
    height = _TOP + _ROW * max(_FEWEST_ROWS, *map(len, around.layers))
    boxes: dict[int, Box] = {}
    headings = []
    for column, layer in enumerate(_untangled(around)):
        x, top = margin + column * gap, (_TOP + height - len(layer) * _ROW) / 2
        boxes |= {node.key: Box(node, x, top + row * _ROW) for row, node in enumerate(layer)}
        headings.append(
            Heading(x + BOX_WIDTH / 2, layer[0].link.name, len(layer), around.totals[column])
        )
    curves = [_curve(edge, boxes[edge.left], boxes[edge.right]) for edge in around.edges]
    curves.sort(key=lambda curve: curve.edge.score)  # the suspect ones lie on top
    return Drawing(headings, list(boxes.values()), curves, (WIDTH, height))


def _untangled(around: Neighbourhood) -> list[list[Node]]:
    """Move each node to the mean place of its neighbours, a few times over."""
    layers = [list(layer) for layer in around.layers]
    neighbours: dict[int, list[int]] = {node.key: [] for layer in layers for node in layer}
    for edge in around.edges:
        neighbours[edge.left].append(edge.right)
        neighbours[edge.right].append(edge.left)
    for layer in layers * 3:
        place = {n.key: (row + 0.5) / len(each) for each in layers for row, n in enumerate(each)}
        layer.sort(
            key=lambda node: fmean(map(place.__getitem__, neighbours[node.key] or [node.key]))
        )
    return layers


def _curve(edge: Edge, left: Box, right: Box) -> Curve:
    start, middle = left.x + BOX_WIDTH, (left.x + BOX_WIDTH + right.x) / 2
    first, last = left.y + BOX_HEIGHT / 2, right.y + BOX_HEIGHT / 2
    path = f"M{start:g} {first:g}C{middle:g} {first:g} {middle:g} {last:g} {right.x:g} {last:g}"
    return Curve(edge, path, round(min(1.2 + math.log2(edge.reviews), 6), 1))
