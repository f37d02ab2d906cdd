"""Review texts, put together clause by clause from a phrasebook.

Every choice is a hash of a text's seed and a position. Reviews that share a template share its
seed, except for the few words that each one changes.
"""

import numpy as np
import polars as pl

from shillwatch.models.schema.hashing import mix
from shillwatch.replay.simulator.crowds import DEFAULT_TEXT
from shillwatch.replay.simulator.phrasebook import MOODS, Phrasebook, phrasebook
from shillwatch.replay.simulator.world import Columns

STOCK_SHARE = 0.05  # of reviews that only say something like "Very good"
REWORDED_SHARE = 0.1  # of a template's words
PLEASED_BY_STARS = np.array([0, 0.03, 0.2, 0.55, 0.85, 0.97])
_CHUNK = 20_000  # reviews at a time, which bounds the memory for their words
_LENGTH, _STOCK, _OPINION, _PLEASED, _LOUD, _PATTERN, _REWORD, _WORD = range(8)


def review_texts(rng: np.random.Generator, language: str, reviews: Columns) -> pl.Series:
    count = len(reviews["rating"])
    if language == "none":
        return pl.repeat(None, count, dtype=pl.String, eager=True)
    copied = reviews["template"] >= 0
    own = rng.integers(0, 2**62, count)
    stars = reviews["rating"].astype(int)
    writers: tuple[np.ndarray, ...] = (
        own,
        np.where(copied, reviews["template"], own),
        PLEASED_BY_STARS[np.where(copied, np.where(stars > 3, 5, 1), stars)],
        # Honest people gush and damn too, only less often.
        np.where(reviews["pushy"] == 1, 0.4, np.where(copied | (stars % 4 == 1), 0.2, 0.06)),
    )
    # The site's default text is written by one hand, with no word changed.
    default = reviews["crowd"] == DEFAULT_TEXT
    writers = tuple(np.where(default, np.array(1, each.dtype), each) for each in writers)
    book = phrasebook(language)
    return pl.concat(
        _texts(book, *(column[start : start + _CHUNK] for column in writers))
        for start in range(0, count, _CHUNK)
    )


def _texts(
    book: Phrasebook, own: np.ndarray, seed: np.ndarray, pleased: np.ndarray, loud: np.ndarray
) -> pl.Series:
    stock = (own == seed) & (_chance(seed, _STOCK) < STOCK_SHARE)
    extra = -np.log1p(-_chance(seed, _LENGTH)) * (book.mean_clauses - 2.5)
    clauses = np.where(stock, 1, 3 + extra.astype(int))
    review = np.repeat(np.arange(len(seed)), clauses)
    position = _positions(clauses) * 1000  # leaves room for a clause's slots
    key, own_key = seed[review] + position, own[review] + position
    pattern = _patterns(book, key, pleased[review], loud[review], stock[review])

    clause, slot = np.nonzero(book.slot_size[pattern])
    key, own_key = key[clause] + slot, own_key[clause] + slot
    key = np.where(_chance(own_key, _REWORD) < REWORDED_SHARE, own_key, key)
    size = book.slot_size[pattern[clause], slot]
    # Zipf's law, flattened at the head so that no one word fills its slot most of the time.
    rank = (8 * (1 + size / 8) ** _chance(key, _WORD) - 8).astype(int)
    words = book.words.gather(book.slot_start[pattern[clause], slot] + rank)
    by_review = pl.DataFrame({"review": review[clause], "word": words}).set_sorted("review")
    joined = by_review.group_by("review", maintain_order=True).agg("word")["word"].list.join("")
    return joined.str.strip_chars_end()


def _patterns(
    book: Phrasebook, key: np.ndarray, pleased: np.ndarray, loud: np.ndarray, stock: np.ndarray
) -> np.ndarray:
    """Choose each clause's mood, then one of that mood's patterns."""
    happy_mood = np.select(
        [stock, _chance(key, _LOUD) < loud],
        [MOODS.index("stock_pleased"), MOODS.index("gushing")],
        MOODS.index("pleased"),
    )
    mood = happy_mood + (_chance(key, _PLEASED) >= pleased)  # its opposite comes next in MOODS
    mood[~stock & (_chance(key, _OPINION) < 0.4)] = MOODS.index("plain")
    return book.mood_start[mood] + (_chance(key, _PATTERN) * book.mood_size[mood]).astype(int)


def _positions(lengths: np.ndarray) -> np.ndarray:
    """Count from zero within each run.

    >>> _positions(np.array([2, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


def _chance(keys: np.ndarray, purpose: int) -> np.ndarray:
    """A uniform number in [0, 1) for each key, unrelated to that for another purpose."""
    return (mix(keys.astype(np.uint64), purpose) >> 11) / 2**53
