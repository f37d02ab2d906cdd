"""The text model: how much a text's wording resembles that of reported reviews."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from river.linear_model import LogisticRegression
from scipy.special import logit

from shillwatch.models.arrays import Array
from shillwatch.models.learning.regression import regression_with
from shillwatch.models.text.tokens import HAN, Terms, Tokens

LARGEST_SCORE = 4.0


def tf_idf(terms: Terms, rarity: Array) -> Array:
    """The value of each of `terms.slots`: present or not, by rarity, at unit length a text."""
    return rarity.take(terms.slots) / np.repeat(_lengths(terms, rarity), terms.sizes)


def _lengths(terms: Terms, rarity: Array) -> Array:
    return np.maximum(np.sqrt(_sum_by_text(terms, np.square(rarity.take(terms.slots)))), 1e-6)


def _sum_by_text(terms: Terms, values: Array) -> Array:
    sizes = terms.sizes
    sums = np.zeros(len(sizes), np.float32)
    sums[sizes > 0] = np.add.reduceat(values, (terms.ends - sizes)[sizes > 0])
    return sums


class TextModel(msgspec.Struct, dict=True):
    """A River logistic regression over TF-IDF, as it is stored.

    Its log-odds are in standard deviations from the average text, so they compare across versions.
    """

    rarity: bytes  # inverse document frequency: a 16-bit float for each term slot
    weights: bytes  # the same. Only the terms that have one are in the vocabulary
    intercept: float
    spread: float = 1.0  # one of those standard deviations, in the log-odds of a report
    learning_rate: float = 0.0

    @cached_property
    def term_rarity(self) -> Array:
        return np.frombuffer(self.rarity, "<f2").astype(np.float32)

    @cached_property
    def _term_weights(self) -> Array:
        return np.frombuffer(self.weights, "<f2").astype(np.float32)

    @cached_property
    def regression(self) -> LogisticRegression:
        """The River model that scores."""
        return self.new_regression()

    def new_regression(self) -> LogisticRegression:
        """A River model with these weights, which the caller may teach.

        It holds each weight times the term's rarity. All terms of a text then have one and the
        same value, which makes the dict that River takes twice as quick to build.
        """
        slots = np.flatnonzero(self._term_weights)
        weights = (self._term_weights * self.term_rarity)[slots]
        by_slot = dict(zip(slots.tolist(), weights.tolist(), strict=True))
        return regression_with(by_slot, self.intercept)

    def with_weights_of(self, regression: LogisticRegression) -> "TextModel":
        learned, weights = regression.weights, np.zeros_like(self._term_weights)
        weights[np.fromiter(learned, int)] = np.fromiter(learned.values(), np.float32)
        stored = (weights / self.term_rarity).astype("<f2").tobytes()
        return msgspec.structs.replace(self, weights=stored)

    def rescaled(self, factor: float, shift: float) -> "TextModel":
        weights = (self._term_weights * factor).astype("<f2").tobytes()
        intercept = self.intercept * factor + shift
        return msgspec.structs.replace(self, weights=weights, intercept=intercept)

    def is_finite(self) -> bool:
        numbers = self.intercept + self.spread + self.learning_rate
        return bool(np.isfinite(self.term_rarity.sum() + self._term_weights.sum() + numbers))

    def examples(self, terms: Terms) -> Iterator[dict[Any, float]]:
        """Each text as River's features."""
        known = self._term_weights.take(terms.slots) != 0
        sizes = np.diff(np.append(0, known.cumsum())[terms.ends], prepend=0).tolist()
        slots = iter(terms.slots[known].tolist())
        values = (1 / _lengths(terms, self.term_rarity)).tolist()
        for size, value in zip(sizes, values, strict=True):
            yield dict.fromkeys(islice(slots, size), value)

    def score(self, terms: Terms) -> Array:
        predict = self.regression.predict_proba_one
        chances = np.array([predict(example)[True] for example in self.examples(terms)])
        return np.clip(logit(chances), -LARGEST_SCORE, LARGEST_SCORE)

    def mean_and_spread(self, terms: Terms, weight: Array) -> tuple[float, float]:
        """Of these texts' scores. It adds up the weights, which spares building a River model."""
        sums = _sum_by_text(terms, self._contributions(terms)) + self.intercept
        scores = np.clip(sums, -LARGEST_SCORE, LARGEST_SCORE)
        mean = np.average(scores, weights=weight)
        return float(mean), float(np.sqrt(np.average((scores - mean) ** 2, weights=weight))) + 1e-6

    def _contributions(self, terms: Terms) -> Array:
        return tf_idf(terms, self.term_rarity) * self._term_weights.take(terms.slots)

    def explain(self, text: str) -> list[tuple[str, float]]:
        """Each normalised word with what it adds to the score, half of its pairs included."""
        tokens = Tokens([text])
        terms = tokens.terms()
        parts = self._contributions(terms)
        singles = parts[terms.slots.searchsorted(tokens.word_slots())]
        pairs = parts[terms.slots.searchsorted(tokens.pair_slots())] / 2
        singles[:-1] += pairs
        singles[1:] += pairs
        (words,), (slots, _) = tokens.words, tokens.han_characters()
        owners = [place for place, word in enumerate(words) for _ in HAN.findall(word)]
        np.add.at(singles, np.array(owners, int), parts[terms.slots.searchsorted(slots)])
        return list(zip(words, singles.tolist(), strict=True))
