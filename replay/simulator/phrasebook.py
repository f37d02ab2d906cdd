"""The words and clause patterns of the simulated languages, read from `phrasebooks/`."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product

import numpy as np
import polars as pl

MOODS = ("plain", "pleased", "annoyed", "gushing", "damning", "stock_pleased", "stock_annoyed")
RARE_WORDS = 40_000
_SLOT = re.compile(r"(\{\w+\})")


@dataclass(frozen=True)
class Phrasebook:
    """A pattern is a row of slots, and a slot is a run of `words` to choose from."""

    words: pl.Series
    slot_start: np.ndarray  # pattern by slot
    slot_size: np.ndarray
    mood_start: np.ndarray  # the first pattern of each of MOODS
    mood_size: np.ndarray
    mean_clauses: float


@cache
def phrasebook(language: str) -> Phrasebook:
    source = files(__package__) / "phrasebooks" / f"{language}.toml"
    book = tomllib.loads(source.read_text(encoding="utf-8"))
    choices = {f"{{{name}}}": _items(text) for name, text in book["words"].items()}
    choices["{name}"] = _rare_words([_items(text) for text in book["name_parts"]])
    by_mood = [_items(book["patterns"][mood]) for mood in MOODS]
    patterns = [_SLOT.split(text + book["stop"]) for texts in by_mood for text in texts]

    words: list[str] = []
    runs: dict[str, tuple[int, int]] = {}
    slots = np.zeros((len(patterns), max(map(len, patterns)), 2), int)
    for row, pieces in enumerate(patterns):
        for column, piece in enumerate(pieces):
            if piece not in runs:
                run = choices[piece] if _SLOT.fullmatch(piece) else [piece]
                runs[piece] = len(words), len(run)
                words += run
            slots[row, column] = runs[piece]
    sizes = np.array([len(texts) for texts in by_mood])
    return Phrasebook(
        pl.Series(words),
        slots[..., 0],
        slots[..., 1],
        sizes.cumsum() - sizes,
        sizes,
        book["mean_clauses"],
    )


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[|\n]", text) if item.strip()]


def _rare_words(parts: list[list[str]]) -> list[str]:
    """Invented names of dishes, streets and people: the long tail of the vocabulary."""
    names = list(product(*parts))
    order = np.random.default_rng(0).permutation(len(names))[:RARE_WORDS]
    return ["".join(names[index]) for index in order]
