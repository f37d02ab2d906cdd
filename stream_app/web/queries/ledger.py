"""Every decision and trust in the store's trail, by its subject and by its act."""

from msgspec.structs import replace

from shillwatch.models.arrays import Keys
from shillwatch.models.state.store import Store
from shillwatch.models.state.trail import Entries, TrailEntry, read_trail, whole_trail


class Ledger:
    """The entries lack their evidence, which would take most of the room."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.by_key: dict[int, list[TrailEntry]] = {}  # oldest first
        self.by_act: dict[str, dict[int, TrailEntry]] = {}
        self._add(whole_trail(store))

    def read_again(self, keys: Keys) -> None:
        entries = read_trail(self._store, keys)
        for key in keys.tolist():
            for act in {entry.act_id for entry in self.by_key.pop(key, ())}:
                del self.by_act[act][key]
                if not self.by_act[act]:
                    del self.by_act[act]
        self._add(entries)

    def _add(self, entries: Entries) -> None:
        for key, whole in entries:
            if whole.is_decision:
                entry = replace(whole, evidence=None, act=whole.act_id)
                self.by_key.setdefault(key, []).append(entry)
                self.by_act.setdefault(entry.act_id, {})[key] = entry
