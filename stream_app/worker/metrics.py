"""What a worker tells Prometheus. docs/operations.md lists the metrics."""

import numpy as np
import polars as pl
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from shillwatch.models.alerts.verdicts import stage_number
from shillwatch.models.schema.frames import EVENT_TYPES
from shillwatch.models.state.store import Changes

_LATENCY_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 3600)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._events = self._counter("events", "Valid events read, with repeats", "type")
        self._scored = self._counter("reviews_scored", "Reviews scored on arrival")
        self._flagged = self._counter("reviews_flagged", "Reviews flagged on arrival")
        self.dead_letters = self._counter("dead_letters", "Messages set aside")
        self.published = self._counter("messages_published", "Verdicts and alerts published")
        self._latency = Histogram(
            "shillwatch_latency_seconds",
            "From the Kafka timestamp of a batch's first events to its commit",
            buckets=_LATENCY_BUCKETS,
            registry=self.registry,
        )
        self.healthy = self._gauge("healthy", "1 while the worker can take events")
        self.lag = self._gauge("lag_events", "Events waiting in this worker's partitions")
        self.partitions = self._gauge("partitions", "Partitions that this worker reads")
        self.model_version = self._gauge("model_version", "The current model")
        self.report_rate = self._gauge("report_rate", "Estimated share of fakes that get reported")
        self.unwatched_fakes = self._gauge("unwatched_fakes", "Estimated share in blind spots")
        self.failed_fits = self._gauge("failed_fits", "Fits that gave no finite weights, ever")
        self.sweep_age = self._gauge("sweep_age_seconds", "Since the last sweep ended")
        self.sweep_duration = self._gauge("sweep_duration_seconds", "Of the last sweep")
        self.redis_memory = self._gauge("redis_memory_bytes", "Used by the Redis server")

    def count_batch(self, events: pl.DataFrame, latency: float) -> None:
        types = np.bincount(events["type"].to_physical().to_numpy(), minlength=len(EVENT_TYPES))
        for name, count in zip(EVENT_TYPES, types.tolist(), strict=True):
            self._events.labels(name).inc(count)
        self._latency.observe(max(latency, 0))

    def count_commit(self, changes: Changes) -> None:
        for notices in changes.verdicts:
            verdicts = notices.rows["verdict"]
            arrived = verdicts["stage"] == stage_number("arrival")
            self._scored.inc(int(arrived.sum()))
            self._flagged.inc(int(verdicts["flagged"][arrived].sum()))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"shillwatch_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        gauge = Gauge(f"shillwatch_{name}", meaning, registry=self.registry)
        gauge.set(float("nan"))  # not known yet
        return gauge
