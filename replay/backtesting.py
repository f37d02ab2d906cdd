"""`shillwatch.backtest`: a replay from Python. docs/python.md describes it."""

import html
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from shillwatch.models.alerts.outgoing import announced_alerts
from shillwatch.models.errors import UserError
from shillwatch.models.graph.evidence import arrival_fact_names, stored_arrival_evidence
from shillwatch.models.schema.ids import review_keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.replay.config_file import read_config
from shillwatch.replay.data_frames import as_polars
from shillwatch.replay.experiment import Experiment
from shillwatch.replay.reading import ReadOptions, Rejection, read_inputs
from shillwatch.replay.report import Findings, measure, render_report, summary_lines
from shillwatch.replay.results import score_table
from shillwatch.replay.threads import narrow_matrices
from shillwatch.replay.truth import read_truth

File = str | PathLike[str]
_REJECTED = {"file": pl.String, "line": pl.Int64, "cause": pl.String, "content": pl.String}


class Backtest:
    """What `backtest` found. A notebook shows it as its report."""

    def __init__(self, findings: Findings, store: MemoryStore, rejected: list[Rejection]) -> None:
        self._findings, self._store, self._rejected = findings, store, rejected

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each review, in time order, with the columns of scores.csv."""
        return score_table(self._findings)

    @cached_property
    def alerts(self) -> list[dict[str, Any]]:
        """The lines of alerts.jsonl: every revision of every alert, in order."""
        alerts = [alert for changes in self._store.outbox for alert in announced_alerts(changes)]
        return msgspec.to_builtins(alerts)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return msgspec.json.decode(msgspec.json.encode(measure(self._findings)))

    @cached_property
    def features(self) -> pl.DataFrame:
        """The evidence that each review was scored by on arrival, in the order of `scores`."""
        ids, schema = self._findings.reviews["review_id"], self._store.schema
        evidence = stored_arrival_evidence(schema, self._store.rows("reviews", review_keys(ids)))
        names = arrival_fact_names(schema)
        columns = {name: evidence[fact] for fact, name in names.items() if fact in evidence}
        return pl.DataFrame({"review_id": ids} | columns, nan_to_null=True)

    @cached_property
    def rejected(self) -> pl.DataFrame:
        """The rows that could not be used, each with its cause."""
        return pl.DataFrame(msgspec.to_builtins(self._rejected), _REJECTED)

    @cached_property
    def report(self) -> str:
        """The content of report.html."""
        return render_report(self._findings, self.metrics)

    def __repr__(self) -> str:
        return "\n".join([*self._findings.notes, *summary_lines(self._findings, self.metrics)])

    def _repr_html_(self) -> str:
        """In a frame, so that its styles leave the notebook alone."""
        size = "width: 100%; height: 60em; border: 0"
        return f'<iframe sandbox style="{size}" srcdoc="{html.escape(self.report)}"></iframe>'


def backtest(
    data: Any,
    *more: Any,
    config: File | None = None,
    reported: float = 1.0,
    truth: Any = None,
    columns: Mapping[str, str] | None = None,
    fake_value: str | None = None,
    label_delay: float | None = None,
    date_order: str | None = None,
    time_zone: str | None = None,
    rating_scale: tuple[float, float] | None = None,
    sweep: bool = True,
    alert_threshold: float = 0.5,
    alert_budget: float = 0,
    seed: int = 0,
) -> Backtest:
    """Score reviews in time order as `shillwatch replay` does, and write nothing.

    `data`, any `more` and `truth` are each a pandas or Polars frame, or the path of a file. The
    keywords are the command's options; `label_delay` is in seconds. Bad input raises UserError.
    """
    if not 0 < alert_threshold <= 1 or alert_budget < 0:
        raise UserError("alert_threshold lies above 0 and up to 1, and alert_budget is 0 or more")
    options = ReadOptions(
        columns={field: str(column) for field, column in (columns or {}).items()},
        fake_value=None if fake_value is None else str(fake_value),
        date_order=date_order,
        time_zone=time_zone,
        rating_scale=rating_scale,
        label_delay=label_delay,
        reported=reported,
        seed=seed,
        declared=read_config(Path(config)) if config else (),
    )
    answers = None if truth is None else read_truth(_source(truth))
    experiment = Experiment(options, AlertPolicy(alert_threshold, alert_budget), sweep, answers)
    sources = [_source(each) for each in (data, *more)]
    reading = read_inputs([str(s) if isinstance(s, Path) else s for s in sources], options)
    name = ", ".join(each.name if isinstance(each, Path) else "A data frame" for each in sources)
    replay = experiment.start(MemoryStore(options.schema))
    with narrow_matrices():
        replay.feed(reading.events)
        findings = experiment.findings(replay, experiment.close, reading, name)
    return Backtest(findings, replay.store, reading.rejected)


def _source(data: Any) -> Path | pl.DataFrame:
    return Path(data) if isinstance(data, str | PathLike) else as_polars(data)
