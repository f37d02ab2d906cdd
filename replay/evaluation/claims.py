"""The paper's five claims, each checked against the results.

A claim has parts, and is reproduced when all of them hold. Each part says what was found.
"""

from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from shillwatch.models.published import LOCAL, PUBLISHED, RELATIONAL
from shillwatch.replay.evaluation.grades import GRADES
from shillwatch.replay.evaluation.results import Results

SIGNIFICANT = 0.05
PAPERS_P = 0.0001
MARKED_GAIN = 0.02  # in F1
_PU_BASELINES = [name for name in LOCAL if name != "lr"]
_SMALLEST_SHARE, _MIDDLE_SHARE = 0.1, 0.4


class Part(NamedTuple):
    holds: bool
    finding: str


class Claim(NamedTuple):
    text: str
    needs: list[str]
    check: Callable[[Results], Iterable[Part]]
    needs_graph: bool = True


class Outcome(NamedTuple):
    claim: str
    verdict: str
    findings: list[str]


def p_value(p: float) -> str:
    """
    >>> p_value(0.0312), p_value(1e-9)
    ('p = 0.031', 'p < 0.0001')
    """
    return f"p < {PAPERS_P}" if p < PAPERS_P else f"p = {p:.2g}"


def _means(results: Results, names: Iterable[str], grade: str) -> dict[str, float]:
    return {name: results.mean(name, grade) for name in names}


def _lowest(means: dict[str, float]) -> str:
    return min(means, key=means.__getitem__)


def _highest(means: dict[str, float]) -> str:
    return max(means, key=means.__getitem__)


def _above(results: Results, upper: Iterable[str], lower: Iterable[str], grade: str) -> Part:
    """Whether even the lowest of some methods is above the highest of others."""
    ours, theirs = _means(results, upper, grade), _means(results, lower, grade)
    one, other = _lowest(ours), _highest(theirs)
    return Part(
        ours[one] > theirs[other],
        f"{GRADES[grade]} of {one} is {ours[one]:.3f}, against {theirs[other]:.3f} of {other}",
    )


def _graph_wins(results: Results) -> Iterator[Part]:
    for grade in ("f1", "precision", "accuracy"):
        yield _above(results, RELATIONAL, LOCAL, grade)


def _recall_for_precision(results: Results) -> Iterator[Part]:
    others = [name for name in PUBLISHED if name != "spy-em"]
    yield _above(results, _PU_BASELINES, ["lr"], "recall")
    yield _above(results, ["spy-em"], others, "recall")
    yield _above(results, others, ["spy-em"], "precision")


def _beats(first: str, second: str, level: float) -> Callable[[Results], list[Part]]:
    def check(results: Results) -> list[Part]:
        _, _, gap, p = results.paired_test(first, second)
        return [Part(gap > 0 and p < level, f"F1 differs by {gap:+.3f} ({p_value(p)})")]

    return check


def _training_size(results: Results) -> Iterator[Part]:
    f1 = {name: results.mean(name, "f1", _SMALLEST_SHARE) for name in PUBLISHED}
    ahead = sum(
        2 * sum(f1[local] > f1[name] for name in RELATIONAL) > len(RELATIONAL) for local in LOCAL
    )
    yield Part(
        2 * ahead > len(LOCAL),
        f"At {_SMALLEST_SHARE:.0%}, {ahead} of {len(LOCAL)} local ones beat most relational ones",
    )
    beaten_by = sum(other > f1["cpu"] for other in f1.values())
    yield Part(
        2 * beaten_by < len(f1) - 1,
        f"At {_SMALLEST_SHARE:.0%}, cpu has place {beaten_by + 1} of {len(f1)}",
    )
    large = [share for share in results.train_shares if share > _MIDDLE_SHARE]
    gain = fmean(
        results.mean(name, "f1", share) - f1[name] for name in RELATIONAL for share in large
    )
    yield Part(
        gain >= MARKED_GAIN,
        f"From {_SMALLEST_SHARE:.0%} to above {_MIDDLE_SHARE:.0%}, "
        f"the relational methods' F1 moves by {gain:+.3f}",
    )


CLAIMS = [
    Claim(
        "HCC, MHCC and CPU beat the methods that ignore the graph on F1, precision and accuracy",
        list(PUBLISHED),
        _graph_wins,
    ),
    Claim(
        "The PU baselines have higher recall than LR; "
        "Spy-EM has the highest recall and the lowest precision",
        list(PUBLISHED),
        _recall_for_precision,
        needs_graph=False,
    ),
    Claim("MHCC beats HCC", ["hcc", "mhcc"], _beats("mhcc", "hcc", SIGNIFICANT)),
    Claim(f"CPU beats MHCC (p < {PAPERS_P})", ["mhcc", "cpu"], _beats("cpu", "mhcc", PAPERS_P)),
    Claim(
        "With under 20% for training most local methods beat most relational ones, yet CPU stays "
        "relatively good; above 40% the relational ones improve markedly",
        list(PUBLISHED),
        _training_size,
    ),
]


def check_claims(results: Results, has_graph: bool) -> list[Outcome]:
    return [_outcome(claim, results, has_graph) for claim in CLAIMS]


def _outcome(claim: Claim, results: Results, has_graph: bool) -> Outcome:
    if missing := [name for name in claim.needs if name not in results.methods]:
        return Outcome(claim.text, "not checked", [f"It needs {', '.join(missing)}"])
    if claim.needs_graph and not has_graph:
        return Outcome(claim.text, "not checked", ["It needs users or IPs with several reviews"])
    parts = list(claim.check(results))
    verdict = "reproduced" if all(part.holds for part in parts) else "not reproduced"
    findings = [f"{'Holds' if holds else 'Fails'}: {finding}" for holds, finding in parts]
    return Outcome(claim.text, verdict, findings)
