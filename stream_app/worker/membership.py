"""A worker's time in the consumer group. After any trouble it does one thing: it leaves, waits for
the servers, and joins again at the offsets in Redis."""

import asyncio
import time

import faust
from aiokafka import errors

from shillwatch.models.errors import UserError
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.app import create_app
from shillwatch.stream_app.worker.handler import SCORING, EventHandler
from shillwatch.stream_app.worker.refusals import check_group_access, refusal_error, refused_joins

_RETRY_SECONDS = 0.5
_TICK_SECONDS = 0.1
_CHECK_SECONDS = 1
_REBALANCE_SECONDS = 37  # beyond the wait for a dead member
_LEAVE_SECONDS = 5
# The assignment changed under a call, or the log lacks our place in it. Joining again tells which.
_MISPLACED = (
    errors.CommitFailedError,
    errors.IllegalStateError,
    errors.NoOffsetForPartitionError,
    errors.OffsetOutOfRangeError,
)


async def stay_in_group(settings: Settings, handler: EventHandler, health: Health) -> None:
    """Score events until the process has to stop."""
    while not health.stopping.is_set():
        try:
            await handler.in_thread(handler.prepare)
            await handler.in_thread(check_group_access, settings)
            with refused_joins() as refusals:
                await _run_app(settings, handler, health, refusals)
        except Exception as error:
            health.wait_or_fail(SCORING, _explained(error))
            await asyncio.sleep(_RETRY_SECONDS)


async def _run_app(
    settings: Settings, handler: EventHandler, health: Health, refusals: list[Exception]
) -> None:
    app = create_app(settings, handler)
    started = asyncio.ensure_future(app.start())
    checked = settled = time.monotonic()
    try:
        while not health.stopping.is_set():
            await asyncio.sleep(_TICK_SECONDS)
            if error := app.crash_reason or (started.done() and started.exception()):
                raise error
            if refusals:
                raise refusal_error(settings, refusals[0])
            if not app.rebalancing:
                settled = time.monotonic()
            elif time.monotonic() - settled > settings.kafka_session_seconds + _REBALANCE_SECONDS:
                raise KafkaUnavailable("A rebalance of the workers' group does not end")
            if time.monotonic() - checked > _CHECK_SECONDS:
                await handler.in_thread(handler.check)
                checked = time.monotonic()
    finally:
        await _leave(app)
        started.cancel()
        await handler.in_thread(handler.leave)


async def _leave(app: faust.App) -> None:
    """Leaving spares the other workers the wait for a timeout. It hangs while Kafka is down."""
    stopping = asyncio.ensure_future(app.stop())
    await asyncio.wait([stopping], timeout=_LEAVE_SECONDS)
    if not stopping.done() or stopping.exception():
        await app.crash(TimeoutError())  # which ends the consumer's thread
        stopping.cancel()


def _explained(error: Exception) -> Exception:
    if not isinstance(error, errors.KafkaError | TimeoutError):
        return error
    if isinstance(error, (*_MISPLACED, TimeoutError)) or error.retriable:
        return KafkaUnavailable(f"This worker's reading from Kafka was interrupted: {error!r}")
    return UserError(f"Kafka refused to let this worker read: {error!r}")
