"""Whether the state still holds what the event log cannot give back, and can catch up on the rest.

A *history* is what came by `restore`. The state and the journal both name it, so a Redis that has
lost it is noticed.
"""

from typing import Self

import msgspec
from kafka import KafkaAdminClient

from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.errors import UserError
from shillwatch.models.state.store import Changes, Position
from shillwatch.models.state.transfer import FOOTING, LOG_ID
from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.recovery.event_log import Place, gap_error
from shillwatch.stream_app.recovery.journal import Base, Journal, Restore, write_journal
from shillwatch.stream_app.redis.restore import JUST_RESTORED
from shillwatch.stream_app.redis.store import WENT_BACK, RedisStore
from shillwatch.stream_app.settings import Settings

_UNNAMED = "reviews that the events topic may never have held"


class Footing(msgspec.Struct):
    """A stored value."""

    history: str | None = None
    went_back: bytes | None = None  # the latest loss after which the log was found to have no gap

    @classmethod
    def decode(cls, stored: bytes | None) -> Self | None:
        return msgspec.json.decode(stored, type=cls) if stored else None


class FootingCheck:
    """Make it before the journal is read, which other processes write before they change Redis."""

    def __init__(self, store: RedisStore, settings: Settings, admin: KafkaAdminClient) -> None:
        self._store, self._settings, self._admin = store, settings, admin
        has_reviews = not store.is_empty(["reviews"])
        stored, self._went_back, restored = store.values([FOOTING, WENT_BACK, JUST_RESTORED])
        self._footing, self._is_restored = Footing.decode(stored), bool(restored)
        self._place = Place.read(store, admin, settings)
        self._history = self._footing.history if self._footing else None
        # Earlier formats kept no footing. The only trace of a restore there is a raised floor.
        was_restored_once = not self._footing and revision_floor(store)
        if has_reviews and (self._place.is_foreign or was_restored_once):
            self._history = self._history or _UNNAMED
        checked = self._footing.went_back if self._footing else None
        self._has_changed = self._went_back != checked or not (self._footing or has_reviews)

    def settle(self, journal: Journal, *, skip_lost: bool) -> None:
        """Raise if something is lost, unless that is accepted, and record the footing."""
        base, log = journal.base, self._place.log
        is_chosen = skip_lost or self._is_restored
        if not is_chosen and (lacking := self._lacking(journal)):
            self._store.check()  # a restore may have come between
            raise UserError(
                f"Redis at {self._settings.redis_address} has lost the state that it held: "
                f"Kafka cannot give back {lacking}. Run `shillwatch restore` with the latest "
                "backup or with that history, or start one worker with --skip-lost-events to go "
                "on without"
            )
        starts = base.starts if base and base.log_id == log.id.decode() else None
        changes = Changes(erasing=True)
        if is_chosen or self._has_changed:
            starts = self._find_positions(starts, changes, skip_lost=skip_lost)
        wanted = Base(self._history, log.id.decode(), starts or {})
        records: list[Base | Restore] = [wanted] if wanted != base else []
        if is_chosen and journal.restore.file:
            records.append(Restore())
        write_journal(self._settings, *records)
        footing = Footing(self._history, self._went_back)
        if changes.positions or footing != self._footing:
            changes.values |= {FOOTING: msgspec.json.encode(footing), JUST_RESTORED: None}
            self._store.commit(changes)

    def _lacking(self, journal: Journal) -> str | None:
        restore, base = journal.restore, journal.base
        # One into another Redis, as in a drill, concerns only a state that is new.
        if restore.file and (not self._footing or restore.redis == self._settings.redis_address):
            if restore.history:
                return restore.history if restore.history != self._history else None
            if restore.log_id != self._place.log.id.decode() and not self._history:
                return restore.file
        return base.history if base and base.history != self._history else None

    def _find_positions(
        self, starts: topics.Offsets | None, changes: Changes, *, skip_lost: bool
    ) -> topics.Offsets:
        """Give every partition a position. Tells where the log begins for a bare history."""
        place, log = self._place, self._place.log
        if starts is None:
            # What expired before the service first ran is for the history to hold.
            has_run = any(topics.end_offsets(self._admin, self._settings.scores_topic).values())
            starts = log.first if self._is_restored and not has_run else {}
        losses = place.losses(starts)
        # A backup beside another topic, as in a new cluster, reads all that is there.
        if losses and not (skip_lost or (self._is_restored and place.is_foreign)):
            raise gap_error(self._settings, losses)
        for partition, cause in losses.items():
            logs.warning(
                "Reading from the start of what Kafka has", partition=partition, cause=cause
            )
        kept = {} if place.is_foreign else place.positions
        if place.is_foreign and place.positions:
            self._store.forget_positions(place.positions)
        changes.positions = {p: Position(first, 0.0) for p, first in log.first.items()}
        changes.values[LOG_ID] = log.id
        return starts | {p: first for p, first in log.first.items() if p not in kept}
