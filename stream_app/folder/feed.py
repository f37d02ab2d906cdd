"""A folder's alerts, in the order of their latest revision.

The feed holds no ids. Each message is made from the state when it is read, so an erased person
appears in none, and a reader that is behind gets only the latest revision of each alert.
"""

import time
from dataclasses import dataclass

import msgspec
import numpy as np

from shillwatch.models.alerts.campaign_details import add_campaign_details
from shillwatch.models.alerts.corrections import HeldAlert
from shillwatch.models.alerts.outgoing import review_alerts_of
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.schema.messages import Alert
from shillwatch.models.state.store import TABLES, Notices
from shillwatch.stream_app.consumers.alerts import AlertSink
from shillwatch.stream_app.folder.store import FolderStore

_ALERTS_AT_ONCE = 200
_POLL_SECONDS = 0.2
_COMMIT_SECONDS = 1


def held_alerts(store: FolderStore) -> list[HeldAlert]:
    """What a reader of the whole feed holds."""
    found = store.database.query("SELECT alert_id, revision, status FROM feed")
    return [HeldAlert(id_, revision, status, "") for id_, revision, status in found]


@dataclass
class FeedReader:
    """With a `group`, reading resumes where it stopped."""

    store: FolderStore
    follow: bool = False
    only_new: bool = False
    group: str | None = None

    def read(self, sink: AlertSink) -> None:
        database, name = self.store.database, f"reader {self.group}"
        (end,) = database.column("SELECT coalesce(max(number), 0) FROM feed")
        committed, commit_at = database.note(name) if self.group else None, 0.0
        done = end * self.only_new if committed is None else committed

        def commit() -> None:
            nonlocal committed, commit_at
            if self.group and done != committed:
                database.keep_note(name, done)
            committed, commit_at = done, time.monotonic() + _COMMIT_SECONDS

        try:
            while (page := self._page(done)) or self.follow:
                for number, alert in page:
                    if not self.follow and number > end:
                        return
                    sink(alert, msgspec.json.encode(alert))
                    done = number
                    if time.monotonic() > commit_at:
                        commit()
                if not page:
                    commit()
                    time.sleep(_POLL_SECONDS)
        finally:
            commit()

    def _page(self, after: int) -> list[tuple[int, Alert]]:
        store, sql = self.store, "SELECT * FROM feed WHERE number > ? ORDER BY number LIMIT ?"
        with store.database.reading():
            store.follow()
            found = store.database.query(sql, after, _ALERTS_AT_ONCE)
            held = [HeldAlert(id_, revision, status, "") for _, id_, revision, status, _ in found]
            stored = {alert.alert_id: alert for alert in _stored_alerts(store, held)}
        return [
            (number, stored.get(each.alert_id) or _retraction(each, when))
            for each, (number, *_, when) in zip(held, found, strict=True)
        ]


def _stored_alerts(store: FolderStore, held: list[HeldAlert]) -> list[Alert]:
    reviews, subjects = (
        store.rows(table, np.array([each.key for each in held if each.table == table], np.uint64))
        for table in TABLES
    )
    reviews, subjects = (rows[rows["verdict"]["alert_status"] != 0] for rows in (reviews, subjects))
    ids = store.content(reviews["key"])["review_id"]
    alerts = review_alerts_of(Notices(store.schema, reviews, ids)) + subject_alerts(store, subjects)
    add_campaign_details(store, alerts, store.members(subjects["key"]))
    revisions = {each.alert_id: each.revision for each in held}
    return [alert for alert in alerts if alert.revision >= revisions[alert.alert_id]]


def _retraction(held: HeldAlert, when: str) -> Alert:
    """Of an alert whose row has left the store."""
    return Alert(
        alert_id=held.alert_id,
        revision=held.revision,
        status="retracted",
        kind=held.kind,
        subject="",
        stage="removal",
        score=0,
        calibrated=False,
        reasons=[],
        time=when,
    )
