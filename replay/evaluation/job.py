"""One evaluation, from files to files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from shillwatch.models.arrays import Array
from shillwatch.models.errors import UserError
from shillwatch.replay.evaluation.claims import check_claims
from shillwatch.replay.evaluation.corpus import Corpus, load_corpus
from shillwatch.replay.evaluation.methods import chosen_methods, prepare
from shillwatch.replay.evaluation.page import render_markdown, render_report
from shillwatch.replay.evaluation.protocol import cross_validation, hidden_positives, run_trials
from shillwatch.replay.evaluation.results import PairedTest, Results
from shillwatch.replay.job import Progress
from shillwatch.replay.out_folder import OutFolder
from shillwatch.replay.reading import ReadOptions, read_inputs

RESULT_FILES = ("results.csv", "hidden.csv", "t_tests.csv", "summary.md", "report.html")


@dataclass(frozen=True)
class EvaluationJob:
    files: Sequence[str]
    out: Path
    options: ReadOptions
    methods: str | None = None
    force: bool = False

    def run(self, say: Callable[[str], None], progress: Progress) -> None:
        names = chosen_methods(self.methods)
        if self.options.reported < 1 or self.options.label_delay is not None:
            raise UserError(
                "evaluate hides labels by itself and ignores when they came. "
                "Leave out --reported and --label-delay"
            )
        folder = OutFolder(self.out, "evaluate", RESULT_FILES, self.force)
        reading = read_inputs(self.files, self.options)
        notes = reading.summary_lines()
        say("\n".join(notes))
        corpus, fake = load_corpus(self.options.schema, reading.events)
        results = self._experiment(corpus, fake, names, progress)

        outcomes = check_claims(results, corpus.has_graph)
        about = f"{len(fake):,} reviews, {fake.sum():,} labelled fake. Seed {self.options.seed}."
        summary = render_markdown(results, outcomes, about)
        source = ", ".join(Path(file).name for file in self.files)
        report = render_report(results, outcomes, about, source, notes)
        with folder.writing() as scratch:
            _write_tables(scratch, results)
            (scratch / "summary.md").write_text(summary, encoding="utf-8")
            (scratch / "report.html").write_text(report, encoding="utf-8", errors="replace")
        say(f"\n{summary}\nOpen {self.out / 'report.html'}")

    def _experiment(
        self, corpus: Corpus, fake: Array, names: list[str], progress: Progress
    ) -> Results:
        folds = list(cross_validation(fake, self.options.seed))
        hidden = list(hidden_positives(fake, self.options.seed))
        with progress(len(names) * (len(folds) + len(hidden))) as advance:
            methods = prepare(corpus, names)
            return Results(
                run_trials(folds, methods, fake, advance),
                run_trials(hidden, methods, fake, advance),
            )


def _write_tables(folder: Path, results: Results) -> None:
    folds = results.folds.drop("best_f1").rename({"share": "train_share", "number": "fold"})
    folds.write_csv(folder / "results.csv")
    hidden = results.hidden.rename({"share": "reported_share", "number": "draw"})
    hidden.write_csv(folder / "hidden.csv")
    tests = pl.DataFrame(results.paired_tests(), PairedTest._fields, orient="row")
    tests.write_csv(folder / "t_tests.csv")
