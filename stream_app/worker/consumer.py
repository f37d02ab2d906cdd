"""Faust's consumer, changed to hand over whole fetches and to leave offsets to its caller.

Faust's own path spends more on each message than scoring does, and always resumes from Kafka's
offsets, where those in Redis are the true ones. All use of Faust's internals is in this file.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka.topics import Offsets

# A fetch for quiet partitions holds up the next one for busy partitions of the same broker.
_FETCH_WAIT_MILLISECONDS = 100
_ROUND_TRIP_SECONDS = 0.003

Fetched = dict[int, list[ConsumerRecord]]


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MILLISECONDS
        consumer._isolation_level = "read_committed"  # an aborted event never happened
        return consumer

    async def run(self, job: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> Any:
        """Await `job(aiokafka's consumer, *arguments)` in that consumer's own thread."""
        coroutine = job(self._ensure_consumer(), *arguments)
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(coroutine, self.thread_loop)
        )


async def _fetch(
    consumer: AIOKafkaConsumer, wanted: list[TopicPartition], seconds: float
) -> Fetched:
    """aiokafka fetches ahead only once, so what it holds is as old as the last batch's start.
    Taking that lets it ask again, and the newer events then need not wait for another batch."""
    held = await consumer.getmany(*wanted)
    wait = min(seconds, _ROUND_TRIP_SECONDS) if held else seconds
    newer = await consumer.getmany(*wanted, timeout_ms=1000 * wait) if wait else {}
    return {at.partition: held.get(at, []) + newer.get(at, []) for at in held.keys() | newer.keys()}


async def _seek(consumer: AIOKafkaConsumer, offsets: dict[TopicPartition, int]) -> None:
    for partition, offset in offsets.items():
        consumer.seek(partition, offset)


async def _positions(consumer: AIOKafkaConsumer, wanted: list[TopicPartition]) -> Offsets:
    return {at.partition: await consumer.position(at) for at in wanted}


class BatchConsumer(driver.Consumer):
    """`partitions` is None during a rebalance, and `generation` counts their changes."""

    _thread: _Thread
    topic: str
    partitions: list[int] | None = None
    generation = 0

    async def join_group(self, topic: str) -> None:
        self.topic = topic
        await self.subscribe([topic])

    async def fetch(self, partitions: list[int], seconds: float) -> Fetched:
        """All that has arrived for these partitions, as soon as anything has."""
        return await self._thread.run(_fetch, list(map(self._named, partitions)), seconds)

    async def positions(self, partitions: list[int]) -> Offsets:
        """Where the next fetch starts, which is past any transaction markers."""
        return await self._thread.run(_positions, list(map(self._named, partitions)))

    async def start_at(self, offsets: Offsets) -> None:
        await self._thread.run(_seek, self._by_name(offsets))

    async def report(self, offsets: Offsets) -> None:
        """Tell Kafka how far the group has come."""
        await self._thread.run(AIOKafkaConsumer.commit, self._by_name(offsets))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self.partitions = None
        self.generation += 1

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.partitions = sorted(at.partition for at in assigned)
        self.generation += 1
        logs.info("Assigned", partitions=self.partitions)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check for stalled streams knows only of its own path."""

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def _by_name(self, offsets: Offsets) -> dict[TopicPartition, int]:
        return {self._named(partition): offset for partition, offset in offsets.items()}

    def _named(self, partition: int) -> TopicPartition:
        return TopicPartition(self.topic, partition)


class BatchTransport(driver.Transport):
    Consumer = BatchConsumer
