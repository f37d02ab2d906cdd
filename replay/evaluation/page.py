"""An evaluation as one self-contained page, and as Markdown."""

from collections.abc import Sequence

from shillwatch.replay.evaluation import tables
from shillwatch.replay.evaluation.claims import Outcome
from shillwatch.replay.evaluation.grades import GRADES
from shillwatch.replay.evaluation.protocol import DRAWS, FOLDS, REPORTED_SHARES
from shillwatch.replay.evaluation.results import Results
from shillwatch.replay.report.charts import Axis, Bars, Line, bar_chart, line_chart
from shillwatch.replay.report.formats import percent
from shillwatch.replay.report.layout import Details, Figure, Row, Section, Text, render_page

_PAPER = (
    "Li, Chen, Liu, Wei and Shao, “Spotting Fake Reviews via Collective Positive-Unlabeled "
    "Learning”, ICDM 2014"
)
_PAPERS_GRADES = ("f1", "precision", "recall", "accuracy")
_TEN_FOLD = (
    f"Means over {FOLDS} folds, with the standard deviation of F1. An unlabelled test review "
    "counts as genuine. Best F1 is at the threshold that is best in hindsight, so it compares "
    "the methods apart from their thresholds."
)
_CLAIMS = "Where groups of methods are compared, the pair least favourable to the claim is shown."
_HIDDEN = (
    "This share of the fakes is reported, and the methods are graded on all unreported reviews. "
    f"Means over {DRAWS} draws."
)


def render_markdown(results: Results, outcomes: Sequence[Outcome], about: str) -> str:
    blocks = [
        about,
        "### Cross-validation",
        _TEN_FOLD,
        tables.markdown(tables.ten_fold_table(results)),
        "### Hidden positives",
        _HIDDEN,
        tables.markdown(tables.hidden_table(results)),
        "### The paper's claims",
        _CLAIMS,
        tables.markdown(tables.claims_table(outcomes)),
    ]
    return "\n\n".join(blocks) + "\n"


def render_report(
    results: Results, outcomes: Sequence[Outcome], about: str, source: str, notes: Sequence[str]
) -> str:
    sections = [
        Section(
            "Cross-validation",
            [
                Text(_headline(results), "lead"),
                Row([_ten_fold_figure(results), _training_size_figure(results)]),
                tables.ten_fold_table(results),
                Text(_TEN_FOLD, "muted"),
                Details("F1 by the share for training", [tables.training_size_table(results)]),
            ],
        ),
        Section(
            "The paper's claims", [Text(f"From {_PAPER}. {_CLAIMS}"), tables.claims_table(outcomes)]
        ),
        Section(
            "Hidden positives", [Text(_HIDDEN), _hidden_row(results), tables.hidden_table(results)]
        ),
        *_paired_tests(results),
        Section("Input", [Text(line) for line in (about, *notes)]),
    ]
    return render_page("Shillwatch evaluation", source, sections)


def _headline(results: Results) -> str:
    best, *rest = sorted(results.methods, key=lambda method: -results.mean(method, "f1"))
    if not rest:
        return f"{best} reaches F1 {results.mean(best, 'f1'):.3f}."
    return (
        f"The highest F1 is {results.mean(best, 'f1'):.3f}, by {best}. "
        f"Next is {rest[0]}, with {results.mean(rest[0], 'f1'):.3f}."
    )


def _ten_fold_figure(results: Results) -> Figure:
    title = f"{FOLDS}-fold cross-validation"
    series = [
        Bars(method, [results.mean(method, grade) for grade in _PAPERS_GRADES])
        for method in results.methods
    ]
    names = [GRADES[grade] for grade in _PAPERS_GRADES]
    chart = bar_chart(title, names, series, "", Axis("Mean over the folds", 0, 1))
    return Figure(title, chart, "Each method trains on nine folds and is graded on the tenth.")


def _training_size_figure(results: Results) -> Figure:
    title, shares = "F1 against training size", results.train_shares
    lines = [
        Line(method, [(share, results.mean(method, "f1", share)) for share in shares], "dots")
        for method in results.methods
    ]
    across = Axis("Reviews for training", shares[0], shares[-1], percent, shares)
    chart = line_chart(title, lines, across, Axis("F1", None))
    return Figure(title, chart, f"Graded on all other reviews. Below 90%, means of {DRAWS} draws.")


def _hidden_row(results: Results) -> Row:
    across = Axis(
        "Fakes reported", REPORTED_SHARES[0], REPORTED_SHARES[-1], percent, REPORTED_SHARES
    )
    captions = {
        "f1": "By each method's own flags. Taking unreported for genuine leaves next to none.",
        "ap": "Average precision: how well the scores rank, whatever the threshold.",
    }
    figures = []
    for grade, caption in captions.items():
        lines = [
            Line(
                name, [(at, results.hidden_mean(name, grade, at)) for at in REPORTED_SHARES], "dots"
            )
            for name in results.methods
        ]
        title = f"{GRADES[grade]} on the hidden fakes"
        chart = line_chart(title, lines, across, Axis(GRADES[grade], None))
        figures.append(Figure(title, chart, caption))
    return Row(figures)


def _paired_tests(results: Results) -> list[Section]:
    if len(results.methods) < 2:
        return []
    how = (
        "The row's F1 less the column's, with the two-sided p over the folds. Folds share most "
        "of their training reviews, which makes p look smaller than it is."
    )
    return [Section("Paired t-tests", [Text(how), tables.paired_test_table(results)])]
