"""From a scorer's chances to a review's score: blind spots are allowed for, and nobody is accused
on circumstance alone."""

from functools import cache

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import Evidence
from shillwatch.models.learning.blind_spots import mixed_chance
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.fields import Schema
from shillwatch.models.signals import signals_of, unaided_signals
from shillwatch.models.signals.definition import DEFINITIONS

# Scores that rest on circumstance alone are squeezed from the first of these up into the second.
CIRCUMSTANTIAL_FROM, _CIRCUMSTANTIAL_BELOW = 0.45, 0.499
_CORROBORATING = 0.25  # in log-odds: the least that a reason of substance must add


def judge(
    schema: Schema,
    scorer: Scorer,
    unaided: Scorer | None,
    evidence: Evidence,
    watched: Array,
    exposure: Array | float = 0,
) -> tuple[Array, Array]:
    """Each review's score and reasons. `watched` is the chance that the filter watches its groups,
    and `exposure` that it would have reported it by now if so."""
    fake, reasons = scorer.predict(schema, signals_of(schema), evidence, len(watched))
    otherwise = fake
    if unaided:
        otherwise, other_reasons = unaided.predict(
            schema, unaided_signals(schema), evidence, len(watched)
        )
        decisive = (otherwise > fake) & ((1 - watched) * otherwise > watched * fake)
        reasons[decisive] = other_reasons[decisive]
    scores = mixed_chance(fake, otherwise, watched, exposure).astype(np.float32)
    substantial = _is_substantial()[reasons["signal"]] & (reasons["weight"] >= _CORROBORATING)
    squeezed = np.interp(
        scores, [0, CIRCUMSTANTIAL_FROM, 1], [0, CIRCUMSTANTIAL_FROM, _CIRCUMSTANTIAL_BELOW]
    )
    return np.where(substantial.any(axis=1), scores, squeezed.astype(np.float32)), reasons


@cache
def _is_substantial() -> Array:
    """By signal number."""
    substantial = np.zeros(256, bool)
    substantial[[number for number, each in DEFINITIONS.items() if not each.circumstantial]] = True
    return substantial
