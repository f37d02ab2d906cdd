"""The text model as plain data: how much a text's wording resembles that of reported reviews."""

import msgspec
import numpy as np

from shillwatch.models.state.rows import Array
from shillwatch.models.text.tokens import HAN, Terms, Tokens

LARGEST_SCORE = 4.0


def tf_idf(terms: Terms, rarity: Array) -> Array:
    """The value of each of `terms.slots`: present or not, by rarity, at unit length a text."""
    values = rarity.take(terms.slots)
    lengths = np.sqrt(sum_by_text(terms, values * values))
    return values / np.repeat(np.maximum(lengths, 1e-6), terms.sizes)


def sum_by_text(terms: Terms, values: Array) -> Array:
    sizes = terms.sizes
    sums = np.zeros(len(sizes), np.float32)
    sums[sizes > 0] = np.add.reduceat(values, (terms.ends - sizes)[sizes > 0])
    return sums


class TextModel(msgspec.Struct, dict=True):
    """Scores are in standard deviations from the average text, so they compare across versions."""

    rarity: bytes  # inverse document frequency: a 16-bit float for each term slot
    weights: bytes
    intercept: float

    def __post_init__(self) -> None:
        self._rarity = np.frombuffer(self.rarity, "<f2").astype(np.float32)
        self._weights = np.frombuffer(self.weights, "<f2").astype(np.float32)

    def is_finite(self) -> bool:
        return bool(np.isfinite(self._rarity.sum() + self._weights.sum() + self.intercept))

    def score(self, terms: Terms) -> Array:
        parts = tf_idf(terms, self._rarity) * self._weights.take(terms.slots)
        return np.clip(sum_by_text(terms, parts) + self.intercept, -LARGEST_SCORE, LARGEST_SCORE)

    def explain(self, text: str) -> list[tuple[str, float]]:
        """Each normalised word with what it adds to the score, half of its pairs included."""
        tokens = Tokens([text])
        terms = tokens.terms()
        parts = tf_idf(terms, self._rarity) * self._weights.take(terms.slots)
        singles = parts[terms.slots.searchsorted(tokens.word_slots())]
        pairs = parts[terms.slots.searchsorted(tokens.pair_slots())] / 2
        singles[:-1] += pairs
        singles[1:] += pairs
        (words,), (slots, _) = tokens.words, tokens.han_characters()
        owners = [place for place, word in enumerate(words) for _ in HAN.findall(word)]
        np.add.at(singles, np.array(owners, int), parts[terms.slots.searchsorted(slots)])
        return list(zip(words, singles.tolist(), strict=True))
