"""What a campaign keeps through sweeps: who has left it, and what it has merged into.

These notes lie in its trail, which is a set. They have no time, so that a review that comes and
goes many times takes room once.
"""

import msgspec
import numpy as np

from shillwatch.models.arrays import Keys, Rows
from shillwatch.models.state.store import Store


class _Note(msgspec.Struct, omit_defaults=True):
    left: int = 0  # a review's key
    merged: int = 0  # a campaign's


_decode = msgspec.json.Decoder(_Note).decode


def mergers(before: Keys, after: Keys) -> dict[int, int]:
    """From each review's campaign: for those that end, the one that takes most of their reviews.

    >>> mergers(np.array([1, 1, 1, 2, 2, 2, 3]), np.array([3, 3, 0, 3, 0, 0, 3]))
    {1: 3}
    """
    ended = (before != 0) & (before != after)
    ended[ended] = ~np.isin(before[ended], after[after != 0])
    sizes = dict(zip(*np.unique(before[ended], return_counts=True), strict=True))
    pairs, counts = np.unique(np.stack([before[ended], after[ended]]), axis=1, return_counts=True)
    return {
        int(old): int(new)
        for old, new, count in zip(*pairs, counts, strict=True)
        if new and 2 * count >= sizes[old]
    }


def departure_notes(before: Rows, after: Rows, merged: dict[int, int]) -> list[tuple[int, bytes]]:
    """For `Changes.trail`."""
    left = (before["campaign"] != 0) & (before["campaign"] != after["campaign"])
    campaigns, reviews = before["campaign"][left].tolist(), before["key"][left].tolist()
    notes = [(key, _Note(left=review)) for key, review in zip(campaigns, reviews, strict=True)]
    notes += [(key, _Note(merged=merged[key])) for key in merged.keys() & campaigns]
    return [(key, msgspec.json.encode(note)) for key, note in notes]


def campaign_history(store: Store, campaign: int) -> tuple[Keys, list[int]]:
    """The reviews that have ever left it, and the campaigns that it has merged into."""
    notes = [_decode(note) for _, note in store.trail(np.array([campaign], np.uint64))]
    left = np.array([note.left for note in notes if note.left], np.uint64)
    return left, sorted(note.merged for note in notes if note.merged)
