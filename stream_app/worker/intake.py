"""The worker's loop. After any trouble it does one thing: go back to the offsets in Redis."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiokafka import ConsumerRecord, errors

from shillwatch.models.errors import UserError
from shillwatch.stream_app.health import TRANSIENT_ERRORS, Health
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.worker.backlog import Backlog
from shillwatch.stream_app.worker.consumer import BatchConsumer
from shillwatch.stream_app.worker.scoring import Scoring

_PART = "scoring"
_IDLE_SECONDS = 0.25
_RETRY_SECONDS = 0.5
_CHECK_SECONDS = 1
_REPORT_SECONDS = 2
# The assignment changed under a call, or the log lacks our place in it.
_MISPLACED = (
    errors.IllegalStateError,
    errors.NoOffsetForPartitionError,
    errors.OffsetOutOfRangeError,
)


class Intake:
    def __init__(
        self,
        consumer: BatchConsumer,
        scoring: Scoring,
        health: Health,
        hand_over: Callable[[list[ConsumerRecord]], Awaitable[None]],
    ) -> None:
        self._consumer, self._scoring, self._health = consumer, scoring, health
        self._hand_over = hand_over
        self._generation: int | None = None  # the assignment that we have found our place in
        self._backlog = Backlog([])
        self._check_at = 0.0
        self._reporting: asyncio.Future[None] | None = None

    async def step(self) -> None:
        if self._consumer.partitions is None:
            self._scoring.partitions = None
            await asyncio.sleep(0.02)
            return
        try:
            if self._generation != self._consumer.generation:
                await self._find_place(self._consumer.partitions)
            else:
                await self._advance()
                self._health.recover(_PART)
        except _MISPLACED:
            self._generation = None
        except (*TRANSIENT_ERRORS, errors.KafkaError) as error:
            self._generation = None
            self._health.wait(_PART, _passing(error))
            await self._stand_by()

    async def finish(self) -> None:
        if self._generation == self._consumer.generation:
            await self._report(self._scoring.offsets)

    async def _find_place(self, partitions: list[int]) -> None:
        generation = self._consumer.generation
        offsets = await asyncio.to_thread(self._scoring.resume, partitions)
        await self._consumer.start_at(offsets)
        if self._reporting:
            await self._reporting
        await self._report(offsets)  # which may be lower than Kafka's, after a restore
        self._backlog, self._generation = Backlog(partitions), generation

    async def _advance(self) -> None:
        """One batch: whatever has arrived during the last one, with no wait for more."""
        if time.monotonic() >= self._check_at:
            await self._check_in()
        if wanted := self._backlog.exhausted():
            seconds = 0 if self._backlog else _IDLE_SECONDS
            fetched = await self._consumer.fetch(wanted, seconds)
            if self._generation != self._consumer.generation:
                return
            self._backlog.add(fetched)
        elif not self._backlog:  # there are more workers than partitions
            await self._stand_by()
        if self._backlog:
            await self._hand_over(self._backlog.take())

    async def _check_in(self) -> None:
        self._check_at = time.monotonic() + _CHECK_SECONDS
        await asyncio.to_thread(self._scoring.check)
        reached = await self._consumer.positions(self._backlog.exhausted())
        if self._generation == self._consumer.generation:
            await asyncio.to_thread(self._scoring.pass_over, reached)
        if not self._reporting or self._reporting.done():
            self._reporting = asyncio.ensure_future(self._report(self._scoring.offsets))

    async def _report(self, offsets: Offsets) -> None:
        """Kafka's offsets only show lag and reveal a Redis that went back, so this may fail."""
        if offsets:
            with suppress(errors.KafkaError, TimeoutError):
                await asyncio.wait_for(self._consumer.report(offsets), _REPORT_SECONDS)

    async def _stand_by(self) -> None:
        """A consumer that does not fetch leaves its group. What this one gets is read again."""
        with suppress(errors.KafkaError):
            await self._consumer.fetch([], 0)
        await asyncio.sleep(_RETRY_SECONDS)


def _passing(error: Exception) -> Exception:
    if not isinstance(error, errors.KafkaError):
        return error
    if not error.retriable:
        raise UserError(f"Kafka refused to let this worker read: {error!r}") from None
    return KafkaUnavailable(f"Kafka does not answer this worker's reads: {error!r}")
