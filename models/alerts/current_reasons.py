"""Stored reasons with today's counts. A row keeps those of the time when its score last moved."""

import numpy as np

from shillwatch.models.arrays import Rows
from shillwatch.models.graph.evidence import Evidence, node_evidence, own_evidence, target_evidence
from shillwatch.models.graph.nodes import Tally
from shillwatch.models.signals import signals_of
from shillwatch.models.state.rows import copy_rows
from shillwatch.models.state.store import Store

# The ends of the names of the evidence that counts reviews.
_COUNTS = ("reviews", "reported", "cleared", "tops", "newcomers", "reliable_positive", "alike")


def with_current_reasons(store: Store, reviews: Rows) -> Rows:
    """A reason that the counts no longer bear out is left out. Weights stay as they are."""
    reviews = copy_rows(reviews)
    reasons = reviews["verdict"]["reasons"]
    if not reasons["signal"].any():
        return reviews
    counts, stored = _counts(store, reviews), set(reasons[["signal", "field"]].ravel().tolist())
    for signal in signals_of(store.schema):
        definition = signal.definition
        if (definition.number, signal.position) not in stored:
            continue
        at = np.nonzero(
            (reasons["signal"] == definition.number) & (reasons["field"] == signal.position)
        )
        before = reasons["values"][at]
        values = before.copy()
        for place, name in enumerate(definition.shows):
            if (now := counts.get(signal.facts[name])) is not None:
                np.copyto(values[:, place], now[at[0]], where=np.isfinite(now[at[0]]))
        reasons["values"][at] = values
        if definition.show_if:
            holds = definition.show_if(*values.T[: len(definition.shows)])
            reasons["signal"][at] *= holds | (values == before).all(axis=1)
    return reviews


def _counts(store: Store, reviews: Rows) -> Evidence:
    """Each review is taken out of its nodes and put back, and the counts are read in between."""
    twice = np.repeat(np.arange(len(reviews)), 2)
    tally = Tally(store.schema, reviews.take(twice), np.tile([-1, 1], len(reviews)))
    evidence = node_evidence(tally.before_each(store.counts(tally.keys), twice[::2] * 2 + 1))
    known = own_evidence(store.schema, reviews) | evidence
    evidence |= target_evidence(store.schema, known, reviews, 0, reviews["time"])
    return {fact: values for fact, values in evidence.items() if fact[1].endswith(_COUNTS)}
