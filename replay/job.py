"""One replay, from files to files."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from shillwatch.models.alerts.corrections import correct_alerts
from shillwatch.models.errors import UserError
from shillwatch.models.graph.clock import present_time
from shillwatch.models.learning.diagnosis import blind_spot_lines, data_cautions
from shillwatch.models.sentences import counted
from shillwatch.models.state.declarations import settle_declarations
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.undo import Overwritten
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.replay.hidden_groups import hide_whole_groups
from shillwatch.replay.out_folder import OutFolder
from shillwatch.replay.outcome import open_subject_alerts, review_table, with_content
from shillwatch.replay.reading import ReadOptions, read_inputs
from shillwatch.replay.report import Findings
from shillwatch.replay.results import RESULT_FILES, write_results
from shillwatch.replay.resuming import resume_from
from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import check_target, is_backup, save_snapshot
from shillwatch.replay.truth import read_truth

Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class ReplayJob:
    files: Sequence[str]
    out: Path
    options: ReadOptions
    policy: AlertPolicy
    sweeping: bool = True
    truth: Path | None = None
    resume: Path | None = None
    save: Path | None = None
    force: bool = False

    def run(self, say: Callable[[str], None], progress: Progress) -> None:
        if self.policy.daily_budget and not self.sweeping:
            raise UserError("--alert-budget is set by sweeps, so it cannot go with --no-sweep")
        folder = OutFolder(self.out, "replay", RESULT_FILES, self.force)
        if self.save:
            self._check_save(self.save)
        truth = read_truth(self.truth) if self.truth else None
        store, held = resume_from(self.resume) if self.resume else (MemoryStore(), [])
        changes = settle_declarations(store, self.options.declared)
        reading = read_inputs(
            self.files, replace(self.options, declared=store.schema.declared), store
        )
        notes = [*reading.summary_lines(), *(changes if self.resume else [])]
        say("\n".join(notes))

        replay = Replay(store, sweeping=self.sweeping, policy=self.policy)
        with progress(len(reading.events)) as advance:
            replay.feed(reading.events, advance)
            store.overwritten = Overwritten() if self.save else None
            sweep = replay.sweep() if self.sweeping else None
            correct_alerts(store, held, present_time(replay.reviews) if held else 0)
            if self.save:
                save_snapshot(store, self.save, store.overwritten)
                store.overwritten = None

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
        findings = Findings(
            reviews=with_content(replay.store, table),
            schema=store.schema,
            truth=reading.truth if truth is None else truth,
            alerts=open_subject_alerts(replay.store),
            calibrated=scorer.calibrated,
            report_rate=scorer.report_rate if scorer.calibrated else None,
            threshold=scorer.threshold,
            blind_spots=blind_spot_lines(store.schema, model),
            unwatched_fakes=model.blind_spots.unwatched_fakes,
            cautions=cautions,
            hidden_groups=hidden_groups,
            sweeps=replay.sweeps,
            rejected=len(reading.rejected),
            timed=reading.timed,
            notes=notes,
            source=", ".join(Path(file).name for file in self.files),
        )
        with folder.writing() as scratch:
            summary = write_results(scratch, findings, replay.store.outbox, reading.rejected)
        say("\n".join([*summary, f"Open {self.out / 'report.html'}"]))

    def _check_save(self, path: Path) -> None:
        check_target(path)
        goes_on = self.resume is not None and self.resume.resolve() == path.resolve()
        if path.exists() and not (self.force or goes_on) and is_backup(path):
            raise UserError(f"{path} is a backup of a live service. Pass --force to replace it")
