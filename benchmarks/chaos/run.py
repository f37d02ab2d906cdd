"""One chaos run. Halfway through, a history is restored, which an emptied Redis must then miss."""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import polars as pl

from benchmarks.audit import Messages, audit, differing_alerts
from benchmarks.chaos.service import FAULTS, Service
from benchmarks.chaos.traffic import Leaver, live_events, old_reviews
from benchmarks.service_rig import (
    fold,
    read_records,
    read_topic,
    send,
    until,
    wait_until_drained,
    wait_until_settled,
)
from scripts.replicated import RedisPair, kafka_cluster
from shillwatch.models.alerts.outgoing import announced_alerts
from shillwatch.models.schema.frames import event_objects
from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import save_snapshot
from shillwatch.stream_app.redis import Outbox, open_store
from shillwatch.stream_app.redis.presence import Board
from shillwatch.stream_app.redis.status import unpublished_commits

_POSTED = 20  # of each share of the events, these go through `serve`


@dataclass
class Outcome:
    events: int
    faults: Counter[str]
    faults_under_load: int
    sweeps: int
    looks: int
    crashes: list[str]
    differences: dict[str, int]

    @property
    def passed(self) -> bool:
        return not self.crashes and not any(self.differences.values())


def run_chaos(count: int, fault_count: int, seed: int) -> Outcome:
    rng, events = random.Random(seed), live_events(count, seed)
    faults = [list(FAULTS)[number % len(FAULTS)] for number in range(fault_count)]
    rng.shuffle(faults)
    first, *shares = (
        events[n * count // (fault_count + 1) : (n + 1) * count // (fault_count + 1)]
        for n in range(fault_count + 1)
    )
    with ExitStack() as stack:
        brokers, pair = stack.enter_context(kafka_cluster()), stack.enter_context(RedisPair())
        folder = Path(stack.enter_context(TemporaryDirectory()))
        sender = stack.enter_context(ThreadPoolExecutor(1))
        service = stack.enter_context(closing(Service(brokers, pair, folder, rng)))
        history = _begin(service, first, sum(f.startswith(("erase", "fail")) for f in faults))
        history_alerts = _save_history(history, folder / "history")
        under_load, started = 0, time.monotonic()
        for number, (fault, share) in enumerate(zip(faults, shares, strict=True)):
            if number == fault_count // 2:
                service.restore_history(folder / "history")
                service.sent.append(history)
            service.sent.append(share)
            sending = sender.submit(_send_slowly, service, share)
            time.sleep(rng.uniform(0.1, 0.8))
            under_load += not sending.done()
            print(
                f"{number + 1:>4} at {time.monotonic() - started:5.0f} s: {fault}", file=sys.stderr
            )
            FAULTS[fault](service)
            sending.result()
            service.settle()
            # Sometimes the next fault finds the service recovered, and sometimes not.
            with suppress(TimeoutError):
                wait_until_drained(service.settings, rng.choice([0.1, 0.1, 10]))
            if fault != "lose a broker":
                service.return_the_broker()
        _finish(service)
        differences = _differences(service, set(history["review_id"]), history_alerts)
    return Outcome(
        events=sum(map(len, service.sent)),
        faults=Counter(faults),
        faults_under_load=under_load,
        sweeps=service.sweeps,
        looks=service.watcher.looks,
        crashes=service.crashes,
        differences=differences,
    )


def _begin(service: Service, events: pl.DataFrame, leavers: int) -> pl.DataFrame:
    """Send the first events and back them up. Tells the history: those, and more."""
    bystanders = events.filter(type="review")["review_id"].unique(maintain_order=True)
    service.leavers = [(Leaver(number), bystanders[number]) for number in range(leavers)]
    theirs = [leaver.events(events["time"][-1], other) for leaver, other in service.leavers]
    service.sent.append(opening := pl.concat([events, *theirs]))
    service.settle()
    send(service.settings, opening)
    wait_until_drained(service.settings)
    service.back_up()
    return pl.concat([old_reviews(events, "history"), opening])


def _save_history(events: pl.DataFrame, path: Path) -> Messages:
    replay = Replay()
    replay.feed(events)
    replay.sweep()
    save_snapshot(replay.store, path)
    alerts = (alert for changes in replay.store.outbox for alert in announced_alerts(changes))
    return fold(map(msgspec.structs.asdict, alerts), "alert_id")


def _send_slowly(service: Service, events: pl.DataFrame) -> None:
    """Over a second or more. After an error a piece is sent again, as a site would."""
    for piece in events[_POSTED:].iter_slices(len(events) // 4 + 1):
        until(lambda piece=piece: send(service.settings, piece) or True, 180)
        time.sleep(0.2)
    service.serve.post(list(event_objects(events[:_POSTED])))


def _finish(service: Service) -> None:
    """Let the workers drain the log, sweep it and correct what was lost, and stop them."""
    settings = service.settings
    service.return_the_broker()
    wait_until_settled(settings, 600)
    with closing(open_store(settings)) as store, Outbox(store, settings) as outbox:
        until(Board(store.connection).last_sweep)
        service.settle()
        for worker in service.workers:
            worker.process.terminate()
        service.crashes += [worker.log for worker in service.workers if worker.process.wait(60)]
        until(lambda: outbox.publish() >= 0 and not unpublished_commits(store))


def _differences(service: Service, history: set[str], history_alerts: Messages) -> dict[str, int]:
    settings = service.settings
    folded = fold(read_topic(settings, settings.alerts_topic), "alert_id")
    wrong = differing_alerts(folded, service.serve.open_alerts(), history_alerts)
    print(*wrong, *service.watcher.leaks, sep="\n", file=sys.stderr)
    events = pl.concat(service.sent, how="vertical_relaxed")
    return audit(settings, events, history, history_alerts) | {
        "alerts that differ from the API's": len(wrong),
        "answers with erased data": len(service.watcher.leaks),
        "new messages that name an erased user": _naming_the_erased(service),
    }


def _naming_the_erased(service: Service) -> int:
    """Revisions that were first published after an erasure, but for its own retractions."""
    settings, found = service.settings, 0
    for topic in (settings.scores_topic, settings.alerts_topic):
        first_times: dict[bytes, float] = {}
        for record in read_records(settings, topic):
            if b"leaver-" in record.value and b'"stage":"removal"' not in record.value:
                first_times.setdefault(record.value, record.timestamp / 1000)
        for message, published in first_times.items():
            found += any(
                id_.encode() in message and published > at for id_, at in service.erased.items()
            )
    return found
