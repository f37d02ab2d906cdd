"""Going on from a saved replay as if it had never ended.

An unbroken run would not have swept there, so the closing sweep is taken back. Its alerts have
been written, though, and a consumer of both runs' files still holds them.
"""

from pathlib import Path

import numpy as np

from shillwatch.models.alerts.corrections import HeldAlert
from shillwatch.models.alerts.outgoing import review_alerts_of
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.alerts.verdicts import REVISION_FLOOR, revision_floor
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.store import Changes, Notices
from shillwatch.models.state.transfer import FOOTING
from shillwatch.replay.snapshot import load_snapshot


def resume_from(path: Path) -> tuple[MemoryStore, list[HeldAlert]]:
    """The store, and the alerts for `correct_alerts` once the run has ended."""
    store, before_closing = load_snapshot(path)
    store.commit(Changes(values={FOOTING: None}))  # with further events it is another history
    if not before_closing:
        return store, []
    held: list[HeldAlert] = []
    for table, before in before_closing.first_rows().items():
        after = store.rows(table, before["key"])
        after = after[after["verdict"]["alert_revision"] != before["verdict"]["alert_revision"]]
        if table == "reviews":
            ids = store.content(after["key"])["review_id"]
            held += map(HeldAlert.of, review_alerts_of(Notices(store.schema, after, ids)))
        else:
            held += map(HeldAlert.of, subject_alerts(store, after))
    floor = np.max([each.revision for each in held], initial=revision_floor(store))
    before_closing.undo(store)
    store.commit(Changes(values={REVISION_FLOOR: b"%d" % floor}))
    return store, held
