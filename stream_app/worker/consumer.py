"""Faust's Kafka consumer, told where to resume: the offsets in Redis are the true ones."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import cast

import faust
from faust.transport.drivers import aiokafka
from faust.types import TP, AgentT, ChannelT, Message

from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.worker.handler import EventHandler

_LOW_BACKLOG = 600  # events that wait for the agent
_BACKLOG_SECONDS = 0.005


class ResumingConsumer(aiokafka.Consumer):
    transport: "ResumingTransport"

    async def start(self) -> None:
        """An event of an aborted transaction never happened. Faust leaves such events out only if
        this is set while it connects, and would afterwards take it to mean that we produce
        in transactions."""
        self.in_transaction = True
        try:
            await super().start()
        finally:
            self.in_transaction = False

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Faust calls this after every rebalance, before it lets events flow again."""
        assigned = self.assignment()
        offsets = await self._resume(assigned)
        starts = {each: offsets[each.partition] for each in assigned & self.assignment()}
        await self.seek_wait(starts)
        return starts

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await super().on_partitions_assigned(assigned, generation_id)
        if not assigned:  # there are more workers than partitions, so Faust will not seek
            self.add_future(self._resume(assigned))

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        """Fetch only when the agent is nearly through, so that one fetch bounds the memory.
        Faust's own bound counts messages, however large they are."""
        while self.transport.backlog() > _LOW_BACKLOG:
            await asyncio.sleep(_BACKLOG_SECONDS)
        async for message in super().getmany(timeout):
            yield message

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
