"""A replay from its events to its findings. The command and `shillwatch.backtest` share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.learning.diagnosis import blind_spot_lines, data_cautions
from shillwatch.models.sentences import counted
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.sweep.run import AlertPolicy, Sweep
from shillwatch.replay.hidden_groups import hide_whole_groups
from shillwatch.replay.outcome import open_subject_alerts, review_table, with_content
from shillwatch.replay.reading import Reading, ReadOptions
from shillwatch.replay.report import Findings
from shillwatch.replay.runner import Replay


@dataclass(frozen=True)
class Experiment:
    options: ReadOptions
    policy: AlertPolicy
    sweeping: bool
    truth: pl.DataFrame | None

    def __post_init__(self) -> None:
        if self.policy.daily_budget and not self.sweeping:
            raise UserError("--alert-budget is set by sweeps, so it cannot go with --no-sweep")

    def start(self, store: MemoryStore) -> Replay:
        return Replay(store, sweeping=self.sweeping, policy=self.policy)

    def close(self, replay: Replay) -> Sweep | None:
        return replay.sweep() if self.sweeping else None

    def findings(
        self,
        replay: Replay,
        close: Callable[[Replay], Sweep | None],
        reading: Reading,
        source: str,
        notes: Sequence[str] = (),
    ) -> Findings:
        """Of a replay that has been fed. `close` is called here, so that its sweep can be freed."""
        store, sweep = replay.store, close(replay)
        model, hidden_groups = replay.learner.registry.current(), None
        scorer = sweep.inference.scorers.review if sweep else model.arrival
        if sweep and reading.truth is not None and 0 < (share := self.options.reported) < 1:
            hidden_groups = hide_whole_groups(
                replay, sweep, reading.truth, share, self.options.seed
            )
        cautions = data_cautions(store.schema, model)
        if failed := replay.learner.failed_fits:
            cautions.append(f"{counted(failed, 'fit')} gave no finite weights and went unused.")
        table = review_table(replay.store, sweep)
        del sweep  # its evidence is the largest thing in memory
        alerts = open_subject_alerts(store)
        written = {alert.alert_id for changes in store.outbox for alert in changes.alerts}
        return Findings(
            reviews=with_content(replay.store, table),
            schema=store.schema,
            truth=reading.truth if self.truth is None else self.truth,
            alerts=alerts,
            earlier_alerts=frozenset(alert.alert_id for alert in alerts) - written,
            calibrated=scorer.calibrated,
            report_rate=scorer.report_rate if scorer.calibrated else None,
            threshold=scorer.threshold,
            alert_threshold=model.alert_threshold,
            blind_spots=blind_spot_lines(store.schema, model),
            unwatched_fakes=model.blind_spots.unwatched_fakes,
            cautions=cautions,
            hidden_groups=hidden_groups,
            sweeps=replay.sweeps,
            rejected=len(reading.rejected),
            timed=reading.timed,
            notes=[*reading.summary_lines(), *notes],
            source=source,
        )
