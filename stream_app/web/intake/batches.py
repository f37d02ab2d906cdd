"""Gathers concurrent requests into batches for the process that applies them.

A call to the detector costs much the same for one event as for a hundred. A request that finds
the process idle goes at once; those that come meanwhile go together as the next batch.
"""

import asyncio
import multiprocessing
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from itertools import islice
from typing import NamedTuple

import msgspec

from shillwatch.models.decisions.acts import Act
from shillwatch.models.errors import UserError
from shillwatch.stream_app.kafka.event_messages import event_message
from shillwatch.stream_app.kafka.publisher import Message
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.intake import applier
from shillwatch.stream_app.web.intake.parsing import Posted, Stamps
from shillwatch.stream_app.web.refusal import Refusal

MAX_WAITING_EVENTS = 20_000
MAX_WAITING_BYTES = 100_000_000
MAX_WAIT_SECONDS = 10
_BATCH_EVENTS = 500  # Redis serves one commit at a time, and workers wait meanwhile
_STOPPED = "The scoring process has stopped"


class _Request(NamedTuple):
    messages: list[Message]
    answers: asyncio.Future[list[msgspec.Raw]]


class Intake:
    def __init__(self, settings: Settings, on_unsent: Callable[[applier.Unsent], None]) -> None:
        self.stamps = Stamps()
        self._settings, self._on_unsent = settings, on_unsent
        self._waiting: deque[_Request] = deque()
        self._events = self._bytes = 0  # that are waiting or being applied
        self._applying: asyncio.Task[None] | None = None
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._started = self._pool.submit(applier.start, settings)

    def wait_until_ready(self) -> None:
        wait([self._started])
        self.check()
        self._started.result()

    def check(self) -> None:
        """Raise if the process has ended."""
        try:
            self._pool.submit(int)
        except BrokenExecutor:
            raise UserError(_STOPPED) from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    async def submit(self, events: Sequence[Posted]) -> list[msgspec.Raw]:
        """The answer to each event, once it is durable and the store shows it."""
        if self._events >= MAX_WAITING_EVENTS or self._bytes >= MAX_WAITING_BYTES:
            raise Refusal(429, "Too many events are waiting. Send this again later")
        if not events:
            return []
        messages = [event_message(self._settings, *posted) for posted in events]
        self._waiting.append(request := _Request(messages, asyncio.Future()))
        self._count(request, 1)
        if not self._applying or self._applying.done():
            self._applying = asyncio.create_task(self._apply_waiting())
        try:
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                return await request.answers
        except TimeoutError:  # the producer keeps trying for longer than a caller should wait
            raise Refusal(503, "The store does not answer. Send this again later") from None

    async def perform(self, act: Act) -> bool:
        """False if it had been performed already. Raises Stale, or a Refusal if that is unknown."""
        try:
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                is_new, unsent = await asyncio.wrap_future(self._pool.submit(applier.perform, act))
        except TimeoutError:
            raise Refusal(503, "The store does not answer") from None
        except BrokenExecutor:
            raise Refusal(503, _STOPPED) from None
        self._on_unsent(unsent)
        return is_new

    async def _apply_waiting(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            requests, messages = self._next_batch()
            try:
                answers, unsent = await loop.run_in_executor(self._pool, applier.apply, messages)
            except (UserError, BrokenExecutor) as error:
                self._refuse(requests, str(error) if isinstance(error, UserError) else _STOPPED)
            else:
                self._on_unsent(unsent)
                self._answer(requests, answers)

    def _next_batch(self) -> tuple[list[_Request], list[Message]]:
        requests: list[_Request] = []
        messages: list[Message] = []
        while self._waiting and len(messages) < _BATCH_EVENTS:
            requests.append(self._waiting.popleft())
            messages += requests[-1].messages
        return requests, messages

    def _answer(self, requests: list[_Request], answers: list[bytes]) -> None:
        remaining = map(msgspec.Raw, answers)
        for request in requests:
            self._count(request, -1)
            own = list(islice(remaining, len(request.messages)))
            if not request.answers.cancelled():
                request.answers.set_result(own)

    def _refuse(self, requests: list[_Request], cause: str) -> None:
        """Those that wait behind them too, since they would only meet the same outage."""
        for request in [*requests, *self._waiting]:
            self._count(request, -1)
            if not request.answers.cancelled():
                request.answers.set_exception(Refusal(503, cause))
        self._waiting.clear()

    def _count(self, request: _Request, sign: int) -> None:
        self._events += sign * len(request.messages)
        self._bytes += sign * sum(len(message.value) for message in request.messages)
