"""For each review, the few signals that speak most against it."""

from collections.abc import Sequence

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import Evidence
from shillwatch.models.signals import Signal
from shillwatch.models.state.rows import REASON, REASONS_KEPT

_WEAKEST_REASON = 0.1  # in log-odds
_PLACE_BITS = 10  # room for the signals of every field that can be declared


def strongest_reasons(
    signals: Sequence[Signal], parts: Sequence[Array], evidence: Evidence, size: int
) -> Array:
    """`parts` is what each signal adds to the log-odds. Returns a `reasons` column."""
    reasons = np.zeros((size, REASONS_KEPT), REASON)
    if not signals:
        return reasons
    # A weight in hundredths and the signal's place in one integer, so that a maximum finds both.
    ranks = np.zeros((len(signals), size), np.int32)
    shown = np.zeros((len(signals), 2, size), np.float32)
    for place, (signal, part) in enumerate(zip(signals, parts, strict=True)):
        values = signal.shown_values(evidence)
        shown[place, : len(values)] = values or 0
        worth_showing = part >= _WEAKEST_REASON
        if signal.definition.show_if:
            worth_showing &= signal.definition.show_if(*values)
        ranks[place] = ((part * 100).astype(np.int32) << _PLACE_BITS | place) * worth_showing
    numbers = np.array([signal.definition.number for signal in signals])
    fields = np.array([signal.position for signal in signals])
    # Rounded values make fewer different sentences, but an attribute is shown as it is.
    exact = np.array([[not signal.field.is_link] for signal in signals])
    columns = np.arange(size)
    for kept in reasons.T:
        best = ranks.max(axis=0)
        place, found = best & ((1 << _PLACE_BITS) - 1), best > 0
        ranks[place, columns] = 0
        kept["signal"], kept["field"] = numbers[place] * found, fields[place] * found
        kept["weight"] = (best >> _PLACE_BITS) / 100
        chosen = np.where(found[:, None], shown[place, :, columns], 0)
        kept["values"] = np.where(exact[place], chosen, chosen.round(1))
    return reasons


def led_by(reasons: Array, number: int, weights: Array, values: Array) -> Array:
    """The reasons with that of one of the review's own signals first, and `weights` added to it."""
    its_own = reasons["signal"] == number
    led = np.zeros_like(reasons)
    others = np.argsort(its_own, axis=1, kind="stable")[:, :-1]
    led[:, 1:] = np.take_along_axis(reasons, others, axis=1)
    led["signal"][:, 0], led["values"][:, 0, 0] = number, values
    led["weight"][:, 0] = weights + (reasons["weight"] * its_own).sum(axis=1)
    return led
