"""Faust's Kafka consumer, told where to resume: the offsets in Redis are the true ones."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any, cast

import faust
from faust.transport.drivers import aiokafka
from faust.types import TP, AgentT, ChannelT, Message
from mode.services import WaitResults

from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.worker.handler import EventHandler

BUFFER_EVENTS = 100_000  # room for those that wait for the agent
_LOW_BACKLOG = 2_000  # the next fetch waits until so few are left
_BACKLOG_SECONDS = 0.005


class ResumingConsumer(aiokafka.Consumer):
    transport: "ResumingTransport"
    # The offset after the last that was fetched, for each partition that has not moved since we
    # placed it. Whatever moves partitions replaces the whole dictionary.
    _fetched: Offsets

    async def start(self) -> None:
        """An event of an aborted transaction never happened. Faust leaves such events out only if
        this is set while it connects, and would afterwards take it to mean that we produce
        in transactions."""
        self._fetched, self.in_transaction = {}, True
        try:
            await super().start()
        finally:
            self.in_transaction = False

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Faust calls this after every rebalance, before it lets events flow again."""
        assigned, self._fetched = self.assignment(), {}
        offsets = await self._resume(assigned)
        starts = {each: offsets[each.partition] for each in assigned & self.assignment()}
        during: Offsets = {}
        self._fetched = during
        await self.seek_wait(starts)
        if self._fetched is during:
            self._fetched = {each.partition: offset for each, offset in starts.items()}
        return starts

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self._fetched = {}
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self._fetched = {}
        await super().on_partitions_assigned(assigned, generation_id)
        if not assigned:  # there are more workers than partitions, so Faust will not seek
            self.add_future(self._resume(assigned))

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        """Fetch only when the agent is nearly through, so that one fetch bounds the memory.
        Faust's own bound counts messages, however large they are."""
        while self.transport.backlog() > _LOW_BACKLOG:
            await asyncio.sleep(_BACKLOG_SECONDS)
        fetched = None
        async for place, message in super().getmany(timeout):
            fetched = self._fetched if fetched is None else fetched
            if (expected := fetched.get(place.partition)) is not None:
                if message.offset > expected:
                    gap = range(expected, message.offset)
                    self.transport.handler.sequence.note_gap(place.partition, gap)
                fetched[place.partition] = message.offset + 1
            yield place, message

    async def wait_first(self, *waits: Any, **options: Any) -> WaitResults:
        """Faust races the hand-over of each message against a rebalance, in four tasks, which
        costs as much as scoring it. While events flow and there is room, a hand-over is instant."""
        flowing = self.flow_active and self.app.flow_control.is_active()
        if len(waits) != 2 or not flowing or self.transport.backlog() > BUFFER_EVENTS // 2:
            return await super().wait_first(*waits, **options)
        hand_over, rebalance = waits
        rebalance.close()
        return WaitResults([hand_over], [await hand_over], False)

    async def _resume(self, assigned: set[TP]) -> Offsets:
        handler, partitions = self.transport.handler, sorted(each.partition for each in assigned)
        offsets = await handler.in_thread(handler.resume, partitions)
        logs.info("Assigned", partitions=partitions)
        return offsets


class ResumingTransport(aiokafka.Transport):
    Consumer = ResumingConsumer

    def __init__(self, app: faust.App, handler: EventHandler, agent: AgentT) -> None:
        super().__init__(app.conf.broker_consumer, app)
        self.handler, self._agent = handler, agent

    def backlog(self) -> int:
        return cast(ChannelT, self._agent.channel_iterator).queue.qsize()
