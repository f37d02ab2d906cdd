"""Text as hashed terms: normalised words and word pairs."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.schema.hashing import hash_texts, mix

TERM_BITS = 18
TERM_SLOTS = 1 << TERM_BITS
CHARACTERS_READ = 4_000
TEXTS_AT_ONCE = 512  # keeps the words of one step in the processor's cache

_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
HAN = re.compile("[\u3400-\u9fff]")
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")
# Replacing these first lets most Chinese texts pass the quick check of NFKC, which is far cheaper.
_WIDE_MARKS = [(mark, unicodedata.normalize("NFKC", mark)) for mark in "，！？～（）：；…"]

Cutter = Callable[[str], list[str]]


def normalise(text: str) -> str:
    """
    >>> normalise("Ｂest\\u200b PLACE！")
    'best place!'
    """
    text = text[:CHARACTERS_READ]
    if not text.isascii():
        for wide, plain in _WIDE_MARKS:
            text = text.replace(wide, plain)
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return text.casefold()


def fast_jieba(text: str) -> list[str]:
    import rjieba

    return rjieba.cut(text, False)


def words(text: str, cut: Cutter = fast_jieba) -> list[str]:
    """The words and punctuation of a text. `cut` is what splits Chinese.

    >>> words("Great food!"), words("服务很好")
    (['great', 'food', '!'], ['服务', '很', '好'])
    """
    return _split(normalise(text), cut)


def _split(text: str, cut: Cutter) -> list[str]:
    if text.isascii() or not HAN.search(text):
        return _WORD_OR_MARK.findall(text)
    return cut(" ".join(text.split()))


@dataclass(frozen=True)
class Terms:
    """The distinct term slots of each text: those of text `i` end at `ends[i]`."""

    slots: Array
    ends: Array

    @property
    def sizes(self) -> Array:
        return np.diff(self.ends, prepend=0)

    def split(self) -> list[Array]:
        bounds = [0, *self.ends.tolist()]
        return [self.slots[bounds[i] : bounds[i + 1]] for i in range(len(self.ends))]

    @classmethod
    def join(cls, texts: Sequence[Array]) -> "Terms":
        sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        return cls(np.concatenate([np.zeros(0, np.int32), *texts]), sizes.cumsum())


class Tokens:
    """The hashed words of several texts, end to end."""

    def __init__(self, texts: Sequence[str], cut: Cutter = fast_jieba) -> None:
        self.texts = list(map(normalise, texts))
        self.words = [_split(text, cut) for text in self.texts]
        self.count = len(texts)
        self.hashes = hash_texts(list(chain.from_iterable(self.words)), 0)
        self.text = np.repeat(np.arange(self.count), list(map(len, self.words)))

    def word_slots(self) -> Array:
        return slots_of(self.hashes)

    def pair_slots(self) -> Array:
        """The slot of each word together with the next."""
        return slots_of(mix(self.hashes[:-1], self.hashes[1:]))

    def han_characters(self) -> tuple[Array, Array]:
        """The slot of each Chinese character, and where it stands in the texts end to end."""
        joined = "".join(self.texts)
        codes = np.frombuffer(b"" if joined.isascii() else joined.encode("utf-32-le"), "<u4")
        places = np.flatnonzero((codes >= 0x3400) & (codes <= 0x9FFF))
        return slots_of(mix(codes[places].astype(np.uint64), 0)), places

    def terms(self, characters: bool = True) -> Terms:
        """Words, word pairs and Chinese characters, which carry meaning across rare words."""
        inside = self.text[:-1] == self.text[1:]
        parts = [
            self.text << TERM_BITS | self.word_slots(),
            (self.text[1:] << TERM_BITS | self.pair_slots())[inside],
        ]
        if characters and len((found := self.han_characters())[0]):
            text = np.repeat(np.arange(self.count), list(map(len, self.texts)))
            parts.append(text[found[1]] << TERM_BITS | found[0])
        cells = np.concatenate(parts)
        cells = np.sort(cells.astype(np.int32) if self.count < 1 << (31 - TERM_BITS) else cells)
        cells = cells[np.diff(cells, prepend=-1) != 0]
        ends = cells.searchsorted(np.arange(1, self.count + 1) << TERM_BITS)
        return Terms((cells & (TERM_SLOTS - 1)).astype(np.int32), ends)


def slots_of(hashes: Keys) -> Array:
    return (hashes >> np.uint64(64 - TERM_BITS)).view(np.int64)
