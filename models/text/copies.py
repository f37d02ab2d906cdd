"""Signatures that texts share when one is a copy or a rewording of the other, in any script."""

import re
import string
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.schema.hashing import hash_texts, mix
from shillwatch.models.state.rows import COPY_BANDS, SKETCH_HASHES
from shillwatch.models.text.tokens import HAN, TERM_SLOTS, Tokens, fast_jieba, slots_of

# In words. Honest people repeat short phrases, so only a longer text can count as a copy, and only
# a longer one still as a rewording.
SHORTEST_COPY, SHORTEST_REWORDING = 8, 12
# Odd multipliers, one for each hash. More hashes a band make a match stricter.
_BAND_FACTORS = (mix(np.arange(1, 4 * COPY_BANDS + 1, dtype=np.uint64), 0) | 1).reshape(-1, 4)
_SKETCH_FACTORS = mix(np.arange(1, SKETCH_HASHES + 1, dtype=np.uint64), 1).astype(np.uint32) | 1

_MARKS = string.punctuation + " 。、“”‘’《》【】—·"
_IS_MARK = np.zeros(TERM_SLOTS, bool)
_IS_MARK[slots_of(hash_texts(list(_MARKS), 0))] = True
# Anything but Latin-1 letters, Chinese and common punctuation, whose words `Tokens` already has.
_OTHER_CHARACTER = re.compile(f"[^\0-\x7fà-öø-ÿ\u3400-\u9fff{re.escape(_MARKS)}]")
# Scripts that leave no space between words. Each letter is a unit, and a fraction of a word.
_UNSPACED = r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_LETTERS_A_WORD = 4


class Signatures(NamedTuple):
    """A row for each text, of zeros for a short one. Both are MinHashes."""

    copies: Keys  # near-copies share one of these keys
    sketch: Array  # rewordings agree in a good share of these places


def signatures(tokens: Tokens) -> Signatures:
    """
    >>> text = "The kettle boils fast and its lid stays shut every single time"
    >>> found = signatures(Tokens([text, text.replace("e", "\\u0435"), "Good kettle"]))
    >>> bool((found.copies[0] == found.copies[1]).all()), bool(found.copies[2].any())
    (True, False)
    """
    hashes, text, words = _units(tokens)
    pairs = mix(hashes[:-1], hashes[1:])

    copies = np.zeros((tokens.count, COPY_BANDS), np.uint64)
    runs, starts, owners = _within_texts(mix(pairs[:-2], pairs[2:]), text, words >= SHORTEST_COPY)
    for band, factors in enumerate(_BAND_FACTORS):
        least = (np.minimum.reduceat(runs * factor, starts) for factor in factors)
        copies[owners, band] = reduce(mix, least)

    sketch = np.zeros((tokens.count, SKETCH_HASHES), np.uint16)
    short_pairs = (pairs >> np.uint64(32)).astype(np.uint32)
    runs, starts, owners = _within_texts(short_pairs, text, words >= SHORTEST_REWORDING)
    for place, factor in enumerate(_SKETCH_FACTORS):
        # The high bits of a minimum are nearly all zero, so the low ones are kept.
        sketch[owners, place] = np.minimum.reduceat(runs * factor, starts).astype(np.uint16)
    return Signatures(copies, sketch)


def _within_texts(runs: Array, text: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """The runs of units that lie within one wanted text, where each text's begin, and which."""
    first, last = text[: len(runs)], text[len(text) - len(runs) :]
    inside = (first == last) & wanted[first]
    starts = np.flatnonzero(np.diff(first[inside], prepend=-1))
    return runs[inside], starts, first[inside][starts]


def _units(tokens: Tokens) -> tuple[Keys, Array, Array]:
    """The hashed words without punctuation, the text of each, and each text's length in words."""
    other = np.array(
        [not text.isascii() and bool(_OTHER_CHARACTER.search(text)) for text in tokens.texts], bool
    )
    kept = ~_IS_MARK[tokens.word_slots()] & ~other[tokens.text]
    hashes, text = [tokens.hashes[kept]], [tokens.text[kept]]
    words = np.bincount(text[0], minlength=tokens.count).astype(float)
    for number in np.flatnonzero(other).tolist():
        units, words[number] = _folded_units(tokens.texts[number])
        hashes.append(hash_texts(units, 0))
        text.append(np.full(len(units), number))
    return np.concatenate(hashes), np.concatenate(text), words


def _folded_units(text: str) -> tuple[list[str], float]:
    import regex

    text = "".join(map(_latin_lookalike, text))
    if HAN.search(text):
        text = " ".join(fast_jieba(text))
    units = regex.findall(rf"(?V1){_UNSPACED}|[\w--{_UNSPACED}]+", text)
    letters = len(regex.findall(_UNSPACED, text))
    return units, len(units) - letters + letters / _LETTERS_A_WORD


@cache
def _latin_lookalike(letter: str) -> str:
    """The Latin letter that this one passes for in either case, by Unicode's confusables."""
    if letter.isascii() or not letter.isalpha() or HAN.match(letter):
        return letter
    from confusable_homoglyphs import confusables

    for form in (letter, letter.upper()):
        for found in confusables.is_confusable(form, greedy=True) or ():
            for glyph in (each["c"] for each in found["homoglyphs"]):
                if len(glyph) == 1 and glyph in string.ascii_letters:
                    return glyph.lower()
    return letter
