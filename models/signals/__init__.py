"""Every signal, by what it is about, with its sentence, day-one weights and formula.

A formula's parameters name its evidence (see graph/). A signal is used wherever that evidence
exists, so one that needs hindsight counts in the sweep only. One on a source, a target or an
attribute serves every field of that kind.
"""

from functools import cache

from shillwatch.models.schema.fields import USER, Schema
from shillwatch.models.signals import account, attribute, review, source, target
from shillwatch.models.signals.definition import DEFINITIONS, Norms, Signal

__all__ = [
    "Norms",
    "Signal",
    "account",
    "attribute",
    "review",
    "signals_of",
    "source",
    "target",
    "unaided_signals",
]


@cache
def signals_of(schema: Schema) -> tuple[Signal, ...]:
    """Those of retired fields too: they find no evidence, but stored reasons still name them."""
    return tuple(
        Signal(definition, field, position)
        for position, field in enumerate(schema.fields)
        for definition in DEFINITIONS.values()
        if field.kind in definition.field_kinds or (field == USER and not definition.field_kinds)
    )


def unaided_signals(schema: Schema) -> list[Signal]:
    """Those that need no neighbour to have been reported."""
    return [signal for signal in signals_of(schema) if not signal.reads_reports]
