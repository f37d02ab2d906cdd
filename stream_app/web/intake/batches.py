"""Gathers concurrent requests into batches for the scoring process.

A call to the detector costs much the same for one event as for a hundred. A request that finds
the process idle goes at once; those that come meanwhile go together as the next batch.
"""

import asyncio
import multiprocessing
import socket
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import islice
from typing import NamedTuple

import msgspec

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import Event, encode_event
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.intake.parsing import Stamps
from shillwatch.stream_app.web.intake.scoring import Reply, score_batches
from shillwatch.stream_app.web.refusal import Refusal

MAX_WAITING_EVENTS = 20_000
MAX_WAITING_BYTES = 100_000_000
MAX_WAIT_SECONDS = 10
_BATCH_EVENTS = 500  # Redis serves one commit at a time, and workers wait meanwhile
_REPLY_BYTES = 2**26  # far more than the verdicts of one batch


class _Request(NamedTuple):
    events: list[bytes]
    answers: asyncio.Future[list[msgspec.Raw]]


class Intake:
    """Talks to the scoring process in lines of JSON: a list of events, and then a Reply."""

    def __init__(self, settings: Settings, on_parcels: Callable[[list[str]], None]) -> None:
        self.stamps = Stamps()
        self.failure: str | None = None
        self._on_parcels = on_parcels
        self._waiting: deque[_Request] = deque()
        self._sent: list[_Request] = []
        self._events = self._bytes = 0
        self._socket, theirs = socket.socketpair()
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=score_batches, args=(settings, theirs))
        with theirs:
            self._process.start()

    def wait_until_ready(self) -> None:
        with self._socket.makefile("rb") as lines:
            if error := self._reply(lines.readline()).error:
                raise UserError(error)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Requests can be submitted, from the event loop, during this block."""
        lines, self._writer = await asyncio.open_connection(sock=self._socket, limit=_REPLY_BYTES)
        answering = asyncio.create_task(self._answer_all(lines))
        yield
        answering.cancel()
        self._writer.close()

    def close(self) -> None:
        self._socket.close()
        self._process.join(10)
        self._process.kill()

    async def submit(self, events: Sequence[Event]) -> list[msgspec.Raw]:
        """The answer to each event, once Kafka has it and the store shows it."""
        if self.failure:
            raise Refusal(503, self.failure)
        if self._events >= MAX_WAITING_EVENTS or self._bytes >= MAX_WAITING_BYTES:
            raise Refusal(429, "Too many events are waiting. Send this again later")
        if not events:
            return []
        request = _Request(list(map(encode_event, events)), asyncio.Future())
        self._waiting.append(request)
        self._count(request, 1)
        self._send()
        try:
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                return await request.answers
        except TimeoutError:  # the producer keeps trying for longer than a caller should wait
            raise Refusal(503, "Kafka or Redis does not answer. Send this again later") from None

    def _send(self) -> None:
        if self._sent or not self._waiting:
            return
        events: list[bytes] = []
        while self._waiting and len(events) < _BATCH_EVENTS:
            self._sent.append(self._waiting.popleft())
            events += self._sent[-1].events
        self._writer.write(b"[" + b",".join(events) + b"]\n")

    async def _answer_all(self, lines: asyncio.StreamReader) -> None:
        while not self.failure:
            try:
                line = await lines.readline()
            except ConnectionError:
                line = b""
            self._answer(self._reply(line))

    def _answer(self, reply: Reply) -> None:
        done, self._sent = self._sent, []
        if reply.error:  # those behind would only wait for the same outage
            done += self._waiting
            self._waiting.clear()
        self._send()
        self._on_parcels(reply.parcels)
        answers = iter(reply.answers)
        for request in done:
            self._count(request, -1)
            own = list(islice(answers, len(request.events)))
            if request.answers.cancelled():
                continue
            if reply.error:
                request.answers.set_exception(Refusal(503, reply.error))
            else:
                request.answers.set_result(own)

    def _reply(self, line: bytes) -> Reply:
        if line.endswith(b"\n"):
            return msgspec.json.decode(line, type=Reply)
        self.failure = "The scoring process has stopped"
        return Reply(error=self.failure)

    def _count(self, request: _Request, sign: int) -> None:
        self._events += sign * len(request.events)
        self._bytes += sign * sum(map(len, request.events))
