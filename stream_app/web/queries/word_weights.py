"""A review's text, cut into pieces that carry the weight of their words."""

import unicodedata
from typing import NamedTuple

from shillwatch.models.text.model import TextModel
from shillwatch.models.text.tokens import CHARACTERS_READ, normalise

_WORDS_MARKED = 12
_LEAST_SHARE = 0.25  # of the heaviest word's weight
_SLACK = 4  # characters that a word may lie beyond where it is expected


class Piece(NamedTuple):
    text: str
    weight: float = 0.0  # above zero, it is like reported reviews
    strong: bool = False


def weighed_text(model: TextModel | None, text: str) -> list[Piece]:
    """The pieces join to `text` exactly. Only the words that weighed most have a weight."""
    spans = _word_spans(text, model.explain(text)) if model and text.strip() else []
    heaviest = sorted(spans, key=lambda span: -abs(span[2]))[:_WORDS_MARKED]
    most = abs(heaviest[0][2]) if heaviest else 0
    pieces, done = [], 0
    for start, end, weight in sorted(heaviest):
        if start >= done and abs(weight) > _LEAST_SHARE * most:
            pieces += [
                Piece(text[done:start]),
                Piece(text[start:end], weight, abs(weight) > most / 2),
            ]
            done = end
    return [piece for piece in (*pieces, Piece(text[done:])) if piece.text]


def _word_spans(text: str, words: list[tuple[str, float]]) -> list[tuple[int, int, float]]:
    """Where each normalised word stands in the text as it was written."""
    plain, origins = _normalised(text)
    spans, cursor = [], 0
    for word, weight in words:
        found = plain.find(word, cursor, cursor + len(word) + _SLACK) if word.strip() else -1
        if found >= 0:
            cursor = found + len(word)
            spans.append((origins[found][0], origins[cursor - 1][1], weight))
    return spans


def _normalised(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The text as the model reads it, less spaces, and the span that each character came from."""
    text = text[:CHARACTERS_READ]
    starts = [at for at, letter in enumerate(text) if not at or not unicodedata.combining(letter)]
    parts, origins = [], []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        parts.append("".join(normalise(text[start:end]).split()))
        origins += [(start, end)] * len(parts[-1])
    return "".join(parts), origins
