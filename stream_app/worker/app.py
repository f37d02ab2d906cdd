"""The Faust app: it keeps this worker in the consumer group, and runs the scoring agent."""

import asyncio
from collections.abc import Iterable
from typing import Any, cast

import faust
from faust.app.base import BootStrategy
from mode import CrashingSupervisor, ServiceT

from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.security import faust_credentials
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.consumer import BatchConsumer, BatchTransport
from shillwatch.stream_app.worker.intake import Intake
from shillwatch.stream_app.worker.scoring import Scoring

_START_SECONDS = 60
_STOP_SECONDS = 5


class _ConsumerAndAgents(BootStrategy):
    """No tables, web server or producer: the state is in Redis, and so is the outbox."""

    def server(self) -> Iterable[ServiceT]:
        return [self.app.consumer, *self.agents()]


class WorkerApp(faust.App):
    BootStrategy = _ConsumerAndAgents

    def __init__(self, settings: Settings) -> None:
        super().__init__(
            settings.worker_group,
            broker=[f"kafka://{server}" for server in settings.kafka_servers],
            broker_credentials=faust_credentials(settings),
            broker_client_id="shillwatch",
            broker_heartbeat_interval=1,
            broker_session_timeout=8,  # a dead worker's partitions wait this long
            broker_rebalance_timeout=10,
            broker_request_timeout=15,
            consumer_auto_offset_reset="none",  # a gap in the log must be an error
            consumer_max_fetch_size=2**19,
            consumer_metadata_max_age_ms=30_000,  # new partitions are found this soon
            table_standby_replicas=0,  # which selects the round-robin assignor
            agent_supervisor=CrashingSupervisor,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )

    async def on_first_start(self) -> None:
        """Faust would create a data folder in the working directory."""

    async def on_started(self) -> None:
        self.flow_control.resume()  # Faust would first wait for tables to recover

    def _new_transport(self) -> Any:
        return BatchTransport(self.conf.broker_consumer, self)


async def run_app(settings: Settings, scoring: Scoring, health: Health) -> None:
    """Score events until the process has to stop."""
    app = WorkerApp(settings)
    consumer = cast(BatchConsumer, app.consumer)
    batches, listening = app.channel(), asyncio.Event()

    @app.agent(batches, name="score")
    async def score(stream: faust.StreamT) -> None:
        listening.set()
        async for records, outcome in stream:
            try:
                await asyncio.to_thread(scoring.apply, records)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

    async def hand_over(records: list[Any]) -> None:
        outcome = asyncio.get_running_loop().create_future()
        await batches.send(value=(records, outcome))
        await outcome

    try:
        await app.start()
        await asyncio.wait_for(listening.wait(), _START_SECONDS)
        await consumer.join_group(settings.events_topic)
        intake = Intake(consumer, scoring, health, hand_over)
        while not health.stopping.is_set():
            if crash := app.crash_reason:
                raise crash
            await intake.step()
        await intake.finish()
    except Exception as error:
        health.fail(error)
    # Leaving the group spares the others the wait for a timeout. It hangs if Kafka is down.
    await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=_STOP_SECONDS)
