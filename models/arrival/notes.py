"""Keeping erased users out of the notes in the trail, whichever review or link a note is on."""

from functools import cache

import msgspec
import numpy as np
import polars as pl
import regex

from shillwatch.models.arrival.tombstones import erasure_times
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.fields import USER
from shillwatch.models.schema.ids import field_keys
from shillwatch.models.state.register import Register
from shillwatch.models.state.store import Store
from shillwatch.models.state.trail import ERASED_NOTE, Entries, TrailEntry

# A word, or any other single character. Scripts without spaces have no words to go by.
_TOKEN = regex.compile(r"[[\w]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\S", regex.VERSION1)
_LONGEST_ID = 12  # in tokens: a UUID has 9
_SMALL_NUMBER = regex.compile(r"\d{1,3}")  # a count or a rating, far more often than a user


def possible_ids(note: str) -> set[str]:
    """
    >>> sorted(possible_ids("see u-1")), "u-1" in possible_ids("账号u-1也是")
    (['-', '-1', 'see', 'see u', 'see u-', 'see u-1', 'u', 'u-', 'u-1'], True)
    """
    spans = [token.span() for token in _TOKEN.finditer(note)]
    found = {
        note[start:end]
        for first, (start, _) in enumerate(spans)
        for _, end in spans[first : first + _LONGEST_ID]
    }
    return {id_ for id_ in found if not _SMALL_NUMBER.fullmatch(id_)}


def without_erased_users(store: Store, register: Register, entries: Entries) -> Entries:
    """The entries, with ERASED_NOTE for each note that names an erased user. A note may name one
    who has come back, if it is younger than the erasure."""
    if not register.secrets:
        return entries

    @cache  # a decision on a campaign puts one note on all its reviews
    def void_until(note: str) -> float:
        users = field_keys(USER, pl.Series(list(possible_ids(note)), dtype=pl.String))
        times = erasure_times(store, register, users)
        has_reviews = store.counts(users[times > 0])[:, COUNTERS.index("reviews")] > 0
        return float(np.where(has_reviews, times[times > 0], np.inf).max(initial=0))

    def cleaned(entry: TrailEntry) -> TrailEntry:
        is_void = entry.note and entry.time <= void_until(entry.note)
        return msgspec.structs.replace(entry, note=ERASED_NOTE) if is_void else entry

    return [(key, cleaned(entry)) for key, entry in entries]
