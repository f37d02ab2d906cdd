"""Bringing a store's declared fields in line with the configuration of a process that starts."""

from collections.abc import Sequence

from shillwatch.models.schema.fields import Field, listed
from shillwatch.models.state.store import Store


def settle_declarations(store: Store, wanted: Sequence[Field] | None) -> list[str]:
    """Declare `wanted`, and tell in sentences how that differed from the store.

    A process with no configuration (None) takes the store's, so forgetting it removes nothing.
    """
    before = store.schema.declared
    if wanted is None:
        using = f"No configuration was given, so the state's declarations hold: {listed(before)}"
        return [using] if before else []
    store.declare(wanted)
    changes = {
        "Newly declared": [field for field in wanted if field not in before],
        "No longer declared, though stored values are kept": [f for f in before if f not in wanted],
    }
    return [f"{change}: {listed(fields)}" for change, fields in changes.items() if fields]
