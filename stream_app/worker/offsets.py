"""Where to resume reading: Redis says, and every disagreement with Kafka is noticed here."""

from typing import NamedTuple

from models.errors import UserError
from models.store import Changes, Position
from models.verdicts import revision_floor
from stream_app import logs
from stream_app.kafka import topics
from stream_app.kafka.clients import KafkaUnavailable, open_admin
from stream_app.kafka.topics import Offsets
from stream_app.redis.restore import STARTS_ANYWHERE
from stream_app.redis.store import RedisStore
from stream_app.settings import Settings

_TOPIC_ID = "topic_id"  # a stored value: the topic that the positions are in


class _Log(NamedTuple):
    topic_id: bytes
    first: Offsets
    end: Offsets
    reported: Offsets  # by the workers, always after Redis had them
    has_verdicts: bool


def resume_positions(
    store: RedisStore, settings: Settings, partitions: list[int], *, skip_lost: bool
) -> dict[int, Position]:
    store.positions()  # fails at once if Redis is down, and shows later whether it went back
    log = _read_log(settings)
    stored = store.positions()
    topic_id, starts_anywhere = store.values([_TOPIC_ID, STARTS_ANYWHERE])
    if not log.end.keys() >= set(partitions):
        raise KafkaUnavailable(f"Kafka at {settings.kafka} has no topic {settings.events_topic}")
    # Again: other workers may have applied events that came after the first look.
    if any(position.offset > log.end.get(p, 0) for p, position in stored.items()):
        log = log._replace(end=_read_log(settings).end)

    if topic_id not in (None, log.topic_id):
        losses = dict.fromkeys(stored, "the topic was deleted and created again")
    else:
        losses = _losses(log, stored, bool(starts_anywhere))
    if losses:
        _refuse_or_skip(settings, losses, skip=skip_lost)
        store.forget_positions(losses)
        store.commit(Changes(values={STARTS_ANYWHERE: b"1"}))
        stored = {p: position for p, position in stored.items() if p not in losses}

    positions = {p: stored.get(p, Position(log.first[p], 0.0)) for p in partitions}
    behind = sum(max(log.reported.get(p, 0) - at.offset, 0) for p, at in positions.items())
    if behind or (log.has_verdicts and not revision_floor(store) and store.is_empty()):
        logs.warning("Redis lacks events that were applied before. Catching up", events=behind)
        store.reopen(rewound=True)
    store.commit(Changes(values={_TOPIC_ID: log.topic_id}, positions=positions))
    return positions


def _read_log(settings: Settings) -> _Log:
    events = settings.events_topic
    with open_admin(settings) as admin:
        (described,) = admin.describe_topics([events])
        return _Log(
            str(described.get("topic_id")).encode(),
            topics.earliest_offsets(admin, events),
            topics.end_offsets(admin, events),
            topics.committed_offsets(admin, settings.worker_group, events),
            any(topics.end_offsets(admin, settings.scores_topic).values()),
        )


def _losses(log: _Log, stored: dict[int, Position], starts_anywhere: bool) -> dict[int, str]:
    """By partition, why the log cannot be followed from the stored position."""
    losses = {}
    for partition, first in log.first.items():
        unset = Position(first if starts_anywhere else 0, 0.0)
        offset, end = stored.get(partition, unset).offset, log.end[partition]
        if offset < first:
            losses[partition] = f"offsets {offset:,} to {first - 1:,} have expired unread"
        elif offset > end:
            losses[partition] = f"it ends at offset {end:,}, and {offset:,} was read before"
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
        logs.warning("Skipping lost events", partition=partition, cause=cause)
