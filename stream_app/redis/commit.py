"""Changes as the arguments of lua/commit.lua."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from shillwatch.models.alerts.outgoing import announced_alerts, announced_verdicts
from shillwatch.models.arrays import Array
from shillwatch.models.state.store import Changes
from shillwatch.stream_app.kafka.event_messages import message_key
from shillwatch.stream_app.live.blobs import content_blobs
from shillwatch.stream_app.live.counts import pack_counts
from shillwatch.stream_app.live.store import LogEntry, key_bytes, trail_keys

# How long an outbox entry is left to the process that wrote or took it, before another sends it.
GRACE_MILLISECONDS = 3_000
_FIRST_DATA = 5  # in Lua's ARGV, after the three arguments of every script and the request
_ABSENT = 0
_HEAD = 12  # the bytes of a row's key and version

_to_json = msgspec.json.Encoder().encode
_to_msgpack = msgspec.msgpack.Encoder().encode


class OutboxEntry(NamedTuple):
    """The messages of one commit, as keys and JSON."""

    verdicts: list[tuple[bytes, bytes]]
    alerts: list[tuple[bytes, bytes]]
    events: Sequence[tuple[bytes, bytes]] = ()


def _lengths(records: Array, least: int = 0) -> bytes:
    """Of each record without the zeros at its end."""
    lengths = np.strings.str_len(records.view(f"S{records.itemsize}"))
    return np.maximum(lengths, least).astype("<u2").tobytes()


class Request:
    def __init__(self, changes: Changes, writer: str) -> None:
        self.outbox_entry: tuple[str, OutboxEntry] | None = None  # with its name
        self._fields: dict[str, Any] = {}
        self._data: list[bytes] = []
        self._add_rows(changes)
        self._add_counts(changes)
        self._add_content(changes)
        self._add_values(changes)
        self._add_messages(changes)
        self._fields["log_entry"] = self._place(_to_msgpack(LogEntry.of(changes, writer)))

    def arguments(self, **conditions: object) -> list[bytes]:
        return [_to_json(self._fields | conditions), *self._data]

    def _place(self, *data: bytes) -> int:
        self._data += data
        return _FIRST_DATA + len(self._data) - len(data)

    def _add_keys(self, name: str, keys: Array | None) -> None:
        if keys is not None and len(keys):
            self._fields[name] = self._place(key_bytes(keys))

    def _add_rows(self, changes: Changes) -> None:
        self._fields["rows"] = {
            name: {"at": self._place(rows.tobytes(), _lengths(rows, _HEAD)), "width": rows.itemsize}
            for name, rows in changes.rows.items()
            if len(rows)
        }
        for name in ("dropped", "linked", "unlinked", "forgotten"):
            self._add_keys(name, getattr(changes, name))

    def _add_counts(self, changes: Changes) -> None:
        if changes.counts is not None:
            nodes, deltas = changes.counts
            packed = pack_counts(deltas)
            self._add_keys("nodes", nodes)
            self._fields |= {
                "deltas": self._place(packed.tobytes()),
                "lengths": self._place(_lengths(packed)),
                "counters": deltas.shape[1],
            }

    def _add_content(self, changes: Changes) -> None:
        if changes.content is not None:
            self._add_keys("content_keys", changes.content["key"].to_numpy())
            self._fields["content"] = self._place(*content_blobs(changes.content))
        for name, entries in (("struck", changes.struck), ("trail", changes.trail)):
            if entries:
                self._add_keys(f"{name}_keys", trail_keys(entries))
                self._fields[name] = self._place(*(entry for _, entry in entries))

    def _add_values(self, changes: Changes) -> None:
        for field, values in (("values", changes.values), ("expected", changes.expected)):
            self._fields[field] = {
                name: _ABSENT if value is None else self._place(value)
                for name, value in values.items()
            }
        self._fields["positions"] = {
            partition: _to_json((int(offset), float(time))).decode()
            for partition, (offset, time) in changes.positions.items()
        }

    def _add_messages(self, changes: Changes) -> None:
        entry = OutboxEntry(
            [(each.review_id.encode(), _to_json(each)) for each in announced_verdicts(changes)],
            [(each.alert_id.encode(), _to_json(each)) for each in announced_alerts(changes)],
            [(message_key(each), _to_json(each)) for each in changes.events],
        )
        if any(entry):
            self.outbox_entry = secrets.token_hex(8), entry
            self._fields |= {
                "outbox_entry": self.outbox_entry[0],
                "messages": self._place(_to_msgpack(entry)),
                "grace": GRACE_MILLISECONDS,
            }
