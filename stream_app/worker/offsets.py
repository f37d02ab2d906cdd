"""Where to resume reading: Redis says, and every disagreement with Kafka is noticed here."""

from typing import NamedTuple

from kafka import KafkaAdminClient, TopicPartition

from shillwatch.models.errors import UserError
from shillwatch.models.state.store import Changes, Position
from shillwatch.models.state.transfer import LOG_ID
from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import KafkaUnavailable, open_admin, open_consumer
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.past_work import PastWork
from shillwatch.stream_app.redis.restore import JUST_RESTORED, STARTS_ANYWHERE
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings

_PROBE_MILLISECONDS = 500


class Log(NamedTuple):
    id: bytes
    first: Offsets
    end: Offsets


def resume_positions(
    store: RedisStore, settings: Settings, partitions: list[int], *, skip_lost: bool
) -> tuple[dict[int, Position], Offsets]:
    """How far these partitions have been applied, and where to read them from."""
    # Each side is read before the one that it must not be ahead of: other workers go on.
    with open_admin(settings) as admin:
        past = PastWork.read(admin, settings)
        log = read_log(admin, settings)
        stored = store.positions()
        log = log._replace(end=read_log(admin, settings).end)
    if not log.first.keys() >= set(partitions):
        raise KafkaUnavailable(f"{settings.events_topic} lacks a partition that was assigned")
    stored = _usable_positions(store, settings, log, stored, skip_lost=skip_lost)
    everywhere = {p: stored.get(p, Position(first, 0.0)) for p, first in log.first.items()}
    positions = {partition: everywhere[partition] for partition in partitions}

    if past.is_missing_from(store, everywhere):
        logs.warning(
            "Redis lacks events that were applied before. Catching up. A history that came by "
            "`restore` is not in Kafka: restore it again",
            events=past.events_beyond(store, everywhere),
        )
        past.note_loss(store)
    store.commit(Changes(values={LOG_ID: log.id, JUST_RESTORED: None}, positions=positions))
    # After a crash the group's offsets are a moment behind. Reading that moment again changes
    # nothing, and lets Faust bring them up to date.
    starts = {p: min(at.offset, past.reported.get(p, at.offset)) for p, at in positions.items()}
    return positions, {p: max(offset, log.first[p]) for p, offset in starts.items()}


def eventless_offsets(settings: Settings, starts: Offsets) -> dict[int, range]:
    """From each start, the offsets that hold only transaction markers or aborted events."""
    gaps = {}
    options = {"isolation_level": "read_committed", "auto_offset_reset": "none"}
    with open_consumer(settings, **options) as consumer:
        for partition, start in starts.items():
            consumer.assign([at := TopicPartition(settings.events_topic, partition)])
            consumer.seek(at, start)
            found = consumer.poll(_PROBE_MILLISECONDS, max_records=1).get(at)
            gaps[partition] = range(start, found[0].offset if found else consumer.position(at))
    return {partition: gap for partition, gap in gaps.items() if gap}


def read_log(admin: KafkaAdminClient, settings: Settings) -> Log:
    events = settings.events_topic
    first, end = topics.earliest_offsets(admin, events), topics.end_offsets(admin, events)
    (described,) = admin.describe_topics([events])
    if not end or described["error_code"]:
        raise KafkaUnavailable(f"Kafka at {settings.kafka} has no topic {events}")
    return Log(str(described.get("topic_id")).encode(), first, end)


def _usable_positions(
    store: RedisStore, settings: Settings, log: Log, stored: dict[int, Position], *, skip_lost: bool
) -> dict[int, Position]:
    """The stored positions, without those that lead nowhere in this log and may be given up."""
    log_id, starts_anywhere, restored = store.values([LOG_ID, STARTS_ANYWHERE, JUST_RESTORED])
    if log_id not in (None, log.id) or any(
        at.offset > log.end.get(p, 0) for p, at in stored.items()
    ):
        losses = dict.fromkeys(stored, "the topic was replaced, or has lost its end")
        skip_lost |= bool(restored)  # into another namespace or cluster: read all that is there
    else:
        losses = _expired(log, stored, bool(starts_anywhere))
    if losses:
        _refuse_or_skip(settings, losses, skip=skip_lost)
        store.forget_positions(losses)
        store.commit(Changes(values={STARTS_ANYWHERE: b"1"}))
    return {partition: at for partition, at in stored.items() if partition not in losses}


def _expired(log: Log, stored: dict[int, Position], starts_anywhere: bool) -> dict[int, str]:
    losses = {}
    for partition, first in log.first.items():
        offset = stored.get(partition, Position(first if starts_anywhere else 0, 0.0)).offset
        if offset < first:
            losses[partition] = f"offsets {offset:,} to {first - 1:,} have expired unread"
    return losses


def _refuse_or_skip(settings: Settings, losses: dict[int, str], *, skip: bool) -> None:
    if not skip:
        partition, cause = next(iter(losses.items()))
        raise UserError(
            f"The state in Redis at {settings.redis_address} does not fit {settings.events_topic} "
            f"(partition {partition}: {cause}). Restore a newer backup, or start one worker with "
            "--skip-lost-events to go on with what Kafka has"
        )
    for partition, cause in losses.items():
        logs.warning("Reading from the start of what Kafka has", partition=partition, cause=cause)
