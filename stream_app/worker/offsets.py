"""Where to resume reading: Redis says."""

from kafka import TopicPartition

from shillwatch.models.state.store import Changes, Position
from shillwatch.models.state.transfer import LOG_ID
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import KafkaUnavailable, open_admin, open_consumer
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.recovery.event_log import Place, gap_error
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings

_PROBE_MILLISECONDS = 500


def resume_positions(
    store: RedisStore, settings: Settings, partitions: list[int]
) -> tuple[dict[int, Position], Offsets]:
    """How far these partitions have been applied, and where to read them from."""
    with open_admin(settings) as admin:
        reported = topics.committed_offsets(admin, settings.worker_group, settings.events_topic)
        place = Place.read(store, admin, settings)
    if not place.log.first.keys() >= set(partitions):
        raise KafkaUnavailable(f"{settings.events_topic} lacks a partition that was assigned")
    if losses := place.losses({}):
        store.check()  # a state that has just been replaced is reconciled first
        raise gap_error(settings, losses)
    positions = {p: place.positions.get(p, Position(0, 0.0)) for p in partitions}
    store.commit(Changes(values={LOG_ID: place.log.id}, positions=positions))
    # After a crash the group's offsets are a moment behind. Reading that moment again lets Faust
    # bring them up to date.
    starts = {p: min(at.offset, reported.get(p, at.offset)) for p, at in positions.items()}
    return positions, {p: max(offset, place.log.first[p]) for p, offset in starts.items()}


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
