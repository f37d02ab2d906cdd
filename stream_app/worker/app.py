"""The Faust app, and the agent that scores the events topic."""

from collections.abc import AsyncIterator
from typing import cast

import faust
from faust.app.base import BootStrategy
from mode import CrashingSupervisor

from shillwatch.stream_app.kafka.security import faust_credentials
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.consumer import BUFFER_EVENTS, ResumingTransport
from shillwatch.stream_app.worker.handler import EventHandler

# A batch is one Redis call, and Redis serves nobody else meanwhile. Only a backlog fills one.
BATCH_EVENTS = 1_000
BATCH_BYTES = 2**20
_FOR_EVER = 1e9  # seconds


def create_app(settings: Settings, handler: EventHandler) -> faust.App:
    app = _App(
        settings.worker_group,
        broker=[f"kafka://{server}" for server in settings.kafka_servers],
        broker_credentials=faust_credentials(settings),
        broker_client_id="shillwatch",
        broker_commit_interval=1,
        broker_heartbeat_interval=1,
        # Faust does not poll for a worker with no partitions, which must stay in the group.
        broker_max_poll_interval=_FOR_EVER,
        broker_session_timeout=settings.kafka_session_seconds,
        broker_rebalance_timeout=settings.kafka_session_seconds + 2,
        broker_request_timeout=settings.kafka_session_seconds + 7,
        consumer_auto_offset_reset="none",  # a gap in the log must be an error
        consumer_max_fetch_size=2**20,
        consumer_metadata_max_age_ms=30_000,  # new partitions are found this soon
        # A value that Faust itself failed to decode would never reach the agent.
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=BUFFER_EVENTS,
        stream_wait_empty=False,  # what a rebalance cuts off is read again
        table_standby_replicas=0,  # which selects the round-robin assignor
        agent_supervisor=CrashingSupervisor,  # an error ends the app, and skips no batch
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )

    @app.agent(app.topic(settings.events_topic))
    async def score(stream: faust.StreamT) -> None:
        """The order of these steps is the delivery guarantee (docs/guarantees.md)."""
        async for batch in batches(stream):
            messages = [event.message for event in batch]
            # Decode, set aside what is unusable, read, score, and commit to Redis together with
            # the offsets. The commit leaves the verdicts in the outbox, for a thread to publish.
            await handler.in_thread(handler.apply, messages)
            for event in batch:
                event.ack()

    app.transport = ResumingTransport(app, handler, score)
    return app


async def batches(stream: faust.StreamT) -> AsyncIterator[list[faust.EventT]]:
    """Whatever has arrived during the last batch, unacknowledged.

    Faust's `noack_take` would wait for a batch to fill, and has no limit in bytes.
    """
    channel = cast(faust.ChannelT, stream.channel)
    async for first in cast(faust.Stream, stream).noack().events():
        batch, size = [first], first.message.serialized_value_size
        # The stream would give the event loop a turn for each. This way no rebalance comes between.
        while not channel.empty() and len(batch) < BATCH_EVENTS and size < BATCH_BYTES:
            batch.append(await channel.get())
            size += batch[-1].message.serialized_value_size
        yield batch


class _WithoutProducer(BootStrategy):
    enable_kafka_producer = False  # messages leave through the outbox


class _App(faust.App):
    BootStrategy = _WithoutProducer

    async def on_first_start(self) -> None:
        """Faust would create a folder for tables in the working directory, and there are none."""
