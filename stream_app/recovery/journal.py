"""The journal: a compacted topic with what must outlive both Redis and the events topic."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
from kafka import KafkaAdminClient, TopicPartition

from shillwatch.models.arrival.tombstones import Tombstone, Tombstones
from shillwatch.models.errors import UserError
from shillwatch.models.state.store import Store
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.spans import read_spans
from shillwatch.stream_app.live.tokens import Token, adopt_tokens
from shillwatch.stream_app.settings import Settings

JOURNAL_SCHEMA = 1


class _Record(msgspec.Struct, tag_field="type", tag=str.lower, kw_only=True):
    schema: int = JOURNAL_SCHEMA


class Secret(_Record):
    secret: bytes


class Erasure(_Record):
    tombstone: Tombstone


class Grant(_Record):
    token: Token


class Base(_Record):
    """What the live state is made of: a history, and one event log from these offsets on."""

    history: str | None
    log_id: str
    starts: topics.Offsets


class Restore(_Record):
    """One that no worker and no `serve` has met yet. With no `file`, there is none."""

    file: str | None = None
    history: str | None = None
    log_id: str | None = None  # of a backup
    redis: str | None = None


@dataclass
class Journal:
    tombstones: Tombstones
    base: Base | None
    restore: Restore
    tokens: list[Token]


def read_journal(settings: Settings, admin: KafkaAdminClient) -> Journal:
    topic = settings.journal_topic
    first, ends = topics.earliest_offsets(admin, topic), topics.end_offsets(admin, topic)
    spans = {TopicPartition(topic, p): range(first[p], end) for p, end in ends.items()}
    latest = {each.key: _decoded(topic, each.value) for each in read_spans(settings, spans)}
    records = latest.values()
    return Journal(
        Tombstones(
            frozenset(each.secret for each in records if isinstance(each, Secret)),
            frozenset(each.tombstone for each in records if isinstance(each, Erasure)),
        ),
        next((each for each in records if isinstance(each, Base)), None),
        next((each for each in records if isinstance(each, Restore)), Restore()),
        [each.token for each in records if isinstance(each, Grant)],
    )


def _decoded(topic: str, value: bytes | None) -> _Record:
    try:
        record = msgspec.json.decode(value or b"", type=Secret | Erasure | Grant | Base | Restore)
    except msgspec.DecodeError:
        record = None
    if not record or record.schema != JOURNAL_SCHEMA:
        raise UserError(f"{topic} holds a record that this Shillwatch cannot read. Upgrade it")
    return record


def tombstone_messages(settings: Settings, tombstones: Tombstones) -> Iterator[Message]:
    """The time is part of the key, so that a late copy of an earlier erasure replaces nothing."""
    for secret in tombstones.secrets:
        yield _message(settings, f"secret {secret.hex()}", Secret(secret))
    for stone in tombstones.stones:
        yield _message(settings, f"erasure {stone.key:016x} {stone.time}", Erasure(stone))


def write_journal(settings: Settings, *records: Base | Restore | Tombstones | Token) -> None:
    messages: list[Message] = []
    for record in records:
        if isinstance(record, Tombstones):
            messages += tombstone_messages(settings, record)
        elif isinstance(record, Token):  # a revocation has a key of its own, so it stays
            key = f"token {record.digest} {record.revoked}"
            messages.append(_message(settings, key, Grant(record)))
        else:
            messages.append(_message(settings, type(record).__name__.lower(), record))
    if messages:
        with Publisher(settings) as publisher:
            publisher.publish(messages)


def share_tokens(settings: Settings, journal: Journal, store: Store) -> list[Token]:
    """Give the journal and the store each other's tokens, and tell all."""
    tokens = adopt_tokens(store, journal.tokens)
    write_journal(settings, *set(tokens).difference(journal.tokens))
    return tokens


def _message(settings: Settings, key: str, record: _Record) -> Message:
    return Message(settings.journal_topic, key.encode(), msgspec.json.encode(record))
