"""Gathers concurrent requests into batches for the scoring process.

A call to the detector costs much the same for one event as for a hundred. A request that finds
the process idle goes at once; those that come meanwhile go together as the next batch.
"""

import asyncio
import multiprocessing
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import msgspec

from models.errors import UserError
from models.events import Event, encode_event
from stream_app.settings import Settings
from stream_app.web.intake.parsing import Stamps
from stream_app.web.intake.scoring import Reply, score_batches
from stream_app.web.refusal import Refusal

MAX_WAITING_EVENTS = 20_000
MAX_WAITING_BYTES = 100_000_000
_BATCH_EVENTS = 500  # Redis serves one commit at a time, and workers wait meanwhile
_STOPPED = "The scoring process has stopped"


class _Request(NamedTuple):
    events: list[bytes]
    answers: asyncio.Future[list[msgspec.Raw]]


class Intake:
    """Used from the event loop only."""

    def __init__(self, settings: Settings) -> None:
        self.stamps = Stamps()
        self.stopped = False
        self._waiting: deque[_Request] = deque()
        self._sent: list[_Request] = []
        self._events = self._bytes = 0
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=score_batches, args=(settings, theirs))
        self._process.start()
        theirs.close()

    def wait_until_ready(self) -> None:
        if error := self._receive().error:
            raise UserError(error)

    def listen(self) -> None:
        asyncio.get_running_loop().add_reader(self._pipe.fileno(), self._answer)

    def close(self) -> None:
        self._pipe.close()
        self._process.join(10)
        self._process.kill()

    async def submit(self, events: Sequence[Event]) -> list[msgspec.Raw]:
        """The answer to each event, once Kafka has it and the store shows it."""
        if self.stopped:
            raise Refusal(503, _STOPPED)
        if self._events >= MAX_WAITING_EVENTS or self._bytes >= MAX_WAITING_BYTES:
            raise Refusal(429, "Too many events are waiting. Send this again later")
        if not events:
            return []
        request = _Request(list(map(encode_event, events)), asyncio.Future())
        self._waiting.append(request)
        self._count(request, 1)
        self._send()
        return await request.answers

    def _send(self) -> None:
        if self._sent or not self._waiting:
            return
        events: list[bytes] = []
        while self._waiting and len(events) < _BATCH_EVENTS:
            self._sent.append(self._waiting.popleft())
            events += self._sent[-1].events
        with suppress(ConnectionError):  # then the pipe reads as closed, and `_answer` says so
            self._pipe.send_bytes(b"[" + b",".join(events) + b"]")

    def _answer(self) -> None:
        reply = self._receive()
        done, self._sent = self._sent, []
        if reply.error:  # those behind would only wait for the same outage
            done += self._waiting
            self._waiting.clear()
        if self.stopped:
            asyncio.get_running_loop().remove_reader(self._pipe.fileno())
        self._send()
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

    def _receive(self) -> Reply:
        try:
            return msgspec.json.decode(self._pipe.recv_bytes(), type=Reply)
        except (EOFError, ConnectionError):
            self.stopped = True
            return Reply(error=_STOPPED)

    def _count(self, request: _Request, sign: int) -> None:
        self._events += sign * len(request.events)
        self._bytes += sign * sum(map(len, request.events))
