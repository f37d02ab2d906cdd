"""One replay, from files to files."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from shillwatch.models.alerts.corrections import correct_alerts
from shillwatch.models.errors import UserError
from shillwatch.models.graph.clock import present_time
from shillwatch.models.state.declarations import settle_declarations
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.undo import Overwritten
from shillwatch.models.sweep.run import AlertPolicy, Sweep
from shillwatch.replay.experiment import Experiment
from shillwatch.replay.out_folder import OutFolder
from shillwatch.replay.reading import ReadOptions, read_inputs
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
        folder = OutFolder(self.out, "replay", RESULT_FILES, self.force)
        if self.save:
            self._check_save(self.save)
        truth = read_truth(self.truth) if self.truth else None
        experiment = Experiment(self.options, self.policy, self.sweeping, truth)
        store, held = resume_from(self.resume) if self.resume else (MemoryStore(), [])
        changes = settle_declarations(store, self.options.declared)
        changes = changes if self.resume else []
        reading = read_inputs(
            self.files, replace(self.options, declared=store.schema.declared), store
        )
        say("\n".join([*reading.summary_lines(), *changes]))

        def close(replay: Replay) -> Sweep | None:
            store.overwritten = Overwritten() if self.save else None
            sweep = experiment.close(replay)
            if held:
                correct_alerts(store, held, present_time(replay.reviews))
            if self.save:
                save_snapshot(store, self.save, store.overwritten)
                store.overwritten = None
            return sweep

        replay, source = experiment.start(store), ", ".join(Path(file).name for file in self.files)
        with progress(len(reading.events)) as advance:
            replay.feed(reading.events, advance)
            findings = experiment.findings(replay, close, reading, source, changes)
        with folder.writing() as scratch:
            summary = write_results(scratch, findings, replay.store.outbox, reading.rejected)
        say("\n".join([*summary, f"Open {self.out / 'report.html'}"]))

    def _check_save(self, path: Path) -> None:
        check_target(path)
        goes_on = self.resume is not None and self.resume.resolve() == path.resolve()
        if path.exists() and not (self.force or goes_on) and is_backup(path):
            raise UserError(f"{path} is a backup of a live service. Pass --force to replace it")
