"""A long-running process's own declarations, beside those of the state that it shares.

The state's hold for every process, so that all store the same fields. A process sets them when it
starts with a configuration, and says so if another changes them later.
"""

from collections.abc import Sequence

from shillwatch.models.schema.fields import Field, listed
from shillwatch.models.state.declarations import settle_declarations
from shillwatch.models.state.store import Store
from shillwatch.stream_app import logs


class Declarations:
    def __init__(self, store: Store, configured: Sequence[Field] | None) -> None:
        self.disagreement: str | None = None
        self._store, self._configured = store, configured
        self._last_seen = store.schema.declared
        if configured is None:
            self.check()
        else:
            for change in settle_declarations(store, configured):
                logs.info(change)
            self._last_seen = store.schema.declared

    def check(self) -> None:
        """Call it when the state may have been replaced."""
        schema = self._store.schema
        # An emptied Redis or an older backup has never heard of them. Removed ones stay removed.
        known = {field.column for field in schema.site_fields}
        if lost := [field for field in self._last_seen if field.column not in known]:
            lost = [field for field in lost if field.name not in {f.name for f in schema.declared}]
            self._store.declare([*schema.declared, *lost])
            logs.info(f"Declared again, since the state lacked them: {listed(lost)}")
        self._last_seen = self._store.schema.declared
        disagreement = self._store.schema.disagreement(self._configured or ())
        if disagreement and disagreement != self.disagreement:
            logs.warning(
                f"The declarations disagree: unlike this process's configuration, {disagreement}. "
                "It goes by the state. Give every worker and `serve` the same --config"
            )
        self.disagreement = disagreement
