"""A self-contained HTML page built from a few kinds of block. Every string is shown as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

_TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Text:
    """A paragraph. Its style is "", "lead", "muted", "notice" or "warning"."""

    text: str
    style: str = ""


@dataclass(frozen=True)
class Tile:
    value: str
    name: str
    detail: str = ""


@dataclass(frozen=True)
class Figure:
    title: str
    chart: Markup
    caption: str


@dataclass(frozen=True)
class Row:
    """Tiles or figures side by side."""

    items: Sequence[Tile | Figure]


@dataclass(frozen=True)
class TextTable:
    """`columns` maps each heading to a style: "", "number", "id" or "prose".

    A cell is a string, or a list of them to show one below the other.
    """

    columns: dict[str, str]
    rows: Sequence[Sequence[str | Sequence[str]]]


@dataclass(frozen=True)
class Details:
    """Blocks that fold away under a line."""

    title: str
    blocks: Sequence["Block"]
    open: bool = False


Block = Text | Tile | Figure | Row | TextTable | Details


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def base_stylesheet() -> str:
    """Colours for light and dark, type, tables, tiles and charts."""
    return (_TEMPLATES / "base.css").read_text(encoding="utf-8")


def render_page(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    return _template().render(
        title=title, subtitle=subtitle, sections=sections, stylesheet=Markup(base_stylesheet())
    )


@cache
def _template() -> Template:
    # Every replay compiles the template anew, so it stays small and holds no wording.
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, optimized=False
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.from_string((_TEMPLATES / "page.html").read_text(encoding="utf-8"))
