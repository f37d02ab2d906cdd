"""Faust's consumer, changed to hand over whole fetches and to leave offsets to its caller.

Faust's own path spends more on each message than scoring does, and always resumes from Kafka's
offsets, where those in Redis are the true ones. All use of Faust's internals is in this file.
"""

from typing import Any

from aiokafka import ConsumerRecord, TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from stream_app import logs
from stream_app.kafka.topics import Offsets

# A fetch for quiet partitions holds up the next one for busy partitions of the same broker.
_FETCH_WAIT_MILLISECONDS = 100


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MILLISECONDS
        return consumer

    async def ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Call aiokafka's consumer in its own thread."""
        call = getattr(self._ensure_consumer(), method)
        return await self.call_thread(call, *arguments, **options)


class BatchConsumer(driver.Consumer):
    """`partitions` is None during a rebalance, and `generation` counts their changes."""

    _thread: _Thread
    topic: str
    partitions: list[int] | None = None
    generation = 0

    async def join_group(self, topic: str) -> None:
        self.topic = topic
        await self.subscribe([topic])

    async def fetch(self, partitions: list[int], seconds: float) -> dict[int, list[ConsumerRecord]]:
        """All that has arrived for these partitions, as soon as anything has."""
        wanted = map(self._named, partitions)
        fetched = await self._thread.ask("getmany", *wanted, timeout_ms=1000 * seconds)
        return {at.partition: records for at, records in fetched.items()}

    async def start_at(self, offsets: Offsets) -> None:
        for partition, offset in offsets.items():
            await self._thread.ask("seek", self._named(partition), offset)

    async def report(self, offsets: Offsets) -> None:
        """Tell Kafka how far the group has come."""
        await self._thread.ask("commit", {self._named(p): at for p, at in offsets.items()})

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

    def _named(self, partition: int) -> TopicPartition:
        return TopicPartition(self.topic, partition)


class BatchTransport(driver.Transport):
    Consumer = BatchConsumer
