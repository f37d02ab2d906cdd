"""The tables that the page, the Markdown summary and the terminal all show."""

from collections.abc import Mapping, Sequence

from shillwatch.replay.evaluation.claims import Outcome, p_value
from shillwatch.replay.evaluation.grades import GRADES
from shillwatch.replay.evaluation.protocol import REPORTED_SHARES
from shillwatch.replay.evaluation.results import Results
from shillwatch.replay.report.layout import TextTable


def _by_method(headings: Sequence[str], cells: Mapping[str, Sequence[Sequence[str]]]) -> TextTable:
    columns = {"Method": ""} | dict.fromkeys(headings, "number")
    return TextTable(columns, [[method, *row] for method, row in cells.items()])


def ten_fold_table(results: Results) -> TextTable:
    cells = {
        method: [f"{results.mean(method, grade):.3f}" for grade in GRADES]
        for method in results.methods
    }
    for method, row in cells.items():
        row[0] += f" ± {results.by_fold(method, 'f1').std(ddof=1):.3f}"
    return _by_method(list(GRADES.values()), cells)


def training_size_table(results: Results) -> TextTable:
    shares = results.train_shares
    cells = {
        method: [f"{results.mean(method, 'f1', share):.3f}" for share in shares]
        for method in results.methods
    }
    return _by_method([f"{share:.0%}" for share in shares], cells)


def hidden_table(results: Results) -> TextTable:
    columns = [(grade, share) for grade in ("f1", "best_f1", "ap") for share in REPORTED_SHARES]
    cells = {
        method: [f"{results.hidden_mean(method, *column):.3f}" for column in columns]
        for method in results.methods
    }
    return _by_method([f"{GRADES[grade]} {share:.0%}" for grade, share in columns], cells)


def paired_test_table(results: Results) -> TextTable:
    """Each method against those before it."""
    others = results.methods[:-1]
    cells: dict[str, list[Sequence[str]]] = {
        method: [""] * len(others) for method in results.methods[1:]
    }
    for first, second, gap, p in results.paired_tests():
        cells[first][others.index(second)] = [f"{gap:+.3f}", p_value(p)]
    return _by_method(others, cells)


def claims_table(outcomes: Sequence[Outcome]) -> TextTable:
    rows = [
        [f"{number}. {claim}", verdict, findings]
        for number, (claim, verdict, findings) in enumerate(outcomes, 1)
    ]
    return TextTable({"Claim": "prose", "Verdict": "", "Found": "prose"}, rows)


def markdown(table: TextTable) -> str:
    """Padded, so that it also reads well as it is. Cells are this package's own words.

    >>> print(markdown(TextTable({"Method": "", "F1": "number"}, [["lr", "0.750"]])))
    | Method |    F1 |
    | ------ | ----: |
    | lr     | 0.750 |
    """
    rows = [
        [cell if isinstance(cell, str) else ". ".join(cell) for cell in row] for row in table.rows
    ]
    columns = []
    for (heading, style), *cells in zip(table.columns.items(), *rows, strict=True):
        width = 3 if style == "prose" else max(map(len, [heading, *cells]))
        pad, end = (str.rjust, ":") if style == "number" else (str.ljust, "-")
        columns.append([pad(text, width) for text in (heading, end.rjust(width, "-"), *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
