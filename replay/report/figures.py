"""The figures of a replay: the content of metrics.json, and all that the page plots."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from shillwatch.models.schema.fields import Field
from shillwatch.replay.metrics import Ranking, calibration, flag_quality, ratio
from shillwatch.replay.report.findings import Findings
from shillwatch.replay.report.grading import (
    Answers,
    Basis,
    choose_basis,
    known_answers,
    reviews_with_answers,
)
from shillwatch.replay.report.traffic import score_histogram

METRICS_SCHEMA = 1
MOST_PERIODS = 10
FAKES_PER_PERIOD = 20  # with fewer, a period's figure is mostly luck
MOST_BUDGETS = 8
_BUDGETS = [step * 10**power for power in range(8) for step in (1, 2, 5)]

Metrics = dict[str, Any]


def measure(findings: Findings) -> Metrics:
    """Plain JSON data. `graded` is None when the later half lacks fakes, or has nothing else."""
    reviews = reviews_with_answers(findings)
    answers = known_answers(reviews, findings.threshold)
    basis = choose_basis(answers)
    return {
        "schema": METRICS_SCHEMA,
        **_counts(findings),
        "sweeps": findings.sweeps,
        "calibrated": findings.calibrated,
        "report_rate": findings.report_rate,
        "threshold": findings.threshold,
        "alert_threshold": findings.alert_threshold,
        "blind_spots": findings.blind_spots,
        "unwatched_fakes": findings.unwatched_fakes,
        "cautions": findings.cautions,
        "rules": [
            rule_figures(reviews, rule, can_grade=reviews["fake"].any())
            for rule in findings.schema.rules
        ],
        "score_histogram": score_histogram(
            findings.reviews["model_score"].to_numpy(), findings.reviews["reported"].to_numpy()
        ),
        "graded_against": basis,
        "reviews_with_answer": len(answers),
        "graded": _grades(answers, basis, findings.timed),
        "hidden_groups": asdict(findings.hidden_groups) if findings.hidden_groups else None,
        "unlabelled_in_campaigns": reviews.select(
            (pl.col("campaign").is_not_null() & ~pl.col("fake")).sum()
        ).item(),
        "campaigns_mostly_fake": _true_campaigns(reviews) if basis == "hidden_fakes" else None,
    }


def _counts(findings: Findings) -> Metrics:
    unreported = ~pl.col("reported")
    totals = findings.reviews.select(
        pl.col("reported", "cleared").sum(),
        flagged_unreported=(pl.col("flagged") & unreported).sum(),
        alerted_unreported=(pl.col("alerted") & unreported).sum(),
    )
    links = [link.name for link in findings.schema.alertable]
    kinds = [alert.kind for alert in findings.alerts]
    return {
        "reviews": len(findings.reviews),
        "rejected": findings.rejected,
        **totals.row(0, named=True),
        "open_alerts": {kind: kinds.count(kind) for kind in (*links, "campaign")},
    }


def rule_figures(reviews: pl.DataFrame, rule: Field, *, can_grade: bool) -> Metrics:
    """`fake` is null where the answer is not known."""
    hits = reviews.select("reported", "fake", "flagged").filter(reviews[rule.frame_column])
    fakes = hits["fake"].drop_nulls()
    return {
        "name": rule.name,
        "then": rule.then,
        "hits": len(hits),
        "reported": int(hits["reported"].sum()),
        "not_flagged": int((~hits["flagged"]).sum()),
        "precision": ratio(int(fakes.sum()), len(fakes)) if can_grade else None,
    }


def _true_campaigns(reviews: pl.DataFrame) -> int:
    members = reviews.select("campaign", "fake").drop_nulls()
    return int((members.group_by("campaign").mean()["fake"] > 0.5).sum())


def _grades(answers: Answers, basis: Basis, timed: bool) -> Metrics | None:
    later = answers.later_half()
    graded = later.graded(basis)
    arrival, final = _rankings(graded)
    if not final.has_both_classes:
        return None
    days = _days(graded.time) if timed else None
    # Flags and final probabilities speak of reviews that stayed unreported, so reports can
    # grade neither; they grade only the order of the final scores.
    hidden = basis == "hidden_fakes"
    calibrated = {"arrival": graded.arrival} | ({"final": graded.final} if hidden else {})
    return {
        **_comparison(graded, arrival, final, hidden),
        "arrival_with_reported": _quality(Ranking(later.fake, later.arrival)),
        "first_time": _group(graded[np.flatnonzero(graded.first_time)], hidden),
        "returning": _group(graded[np.flatnonzero(~graded.first_time)], hidden),
        "precision_recall": {
            "arrival": arrival.precision_recall(),
            "final": final.precision_recall(),
        },
        "calibration": {
            name: [asdict(bin_) for bin_ in calibration(graded.fake, scores)]
            for name, scores in calibrated.items()
        },
        "over_time": _over_time(answers.graded(basis), timed),
        "days": days,
        "budgets": _budgets(graded, arrival, final, days or len(later) / 1000),
    }


def _rankings(group: Answers) -> tuple[Ranking, Ranking]:
    return Ranking(group.fake, group.arrival), Ranking(group.fake, group.final)


def _quality(ranking: Ranking) -> Metrics:
    return {"ap": ranking.average_precision(), "auc": ranking.auc()}


def _group(group: Answers, with_flags: bool) -> Metrics:
    return _comparison(group, *_rankings(group), with_flags)


def _comparison(group: Answers, arrival: Ranking, final: Ranking, with_flags: bool) -> Metrics:
    fakes = int(np.count_nonzero(group.fake))
    return {
        "reviews": len(group),
        "fakes": fakes,
        "fake_share": ratio(fakes, len(group)),
        "arrival": _quality(arrival),
        "final": _quality(final),
        "flags": asdict(flag_quality(group.fake, group.flagged)) if with_flags else None,
    }


def _over_time(graded: Answers, timed: bool) -> list[Metrics]:
    """The whole stream in periods with equally many reviews, each placed at its middle one."""
    count = int(np.clip(np.count_nonzero(graded.fake) // FAKES_PER_PERIOD, 1, MOST_PERIODS))
    periods = []
    for number in range(count):
        period = graded[len(graded) * number // count : len(graded) * (number + 1) // count]
        arrival, final = _rankings(period)
        middle = len(period) // 2
        periods.append(
            {
                "position": int(period.position[middle]) + 1,
                "time": float(period.time[middle]) if timed else None,
                "fake_share": float(period.fake.mean()),
                "arrival_ap": arrival.average_precision(),
                "final_ap": final.average_precision(),
            }
        )
    return periods


def _days(times: np.ndarray) -> float:
    """The span of the middle 98% of the reviews, scaled up, so that a wild date adds nothing."""
    skipped = len(times) // 100
    kept = np.sort(times)[skipped : len(times) - skipped]
    return max(1.0, float(kept[-1] - kept[0]) / 86_400 * len(times) / len(kept))


def _budgets(graded: Answers, arrival: Ranking, final: Ranking, units: float) -> list[Metrics]:
    """The catch of so many alerts a unit: a day, or without times 1,000 reviews."""
    budgets = [size for size in _BUDGETS if 1 <= size * units <= len(graded) / 2][-MOST_BUDGETS:]
    counts = [round(size * units) for size in budgets]
    fakes = np.count_nonzero(graded.fake)

    def catches(ranking: Ranking) -> list[Metrics]:
        return [
            {"lowest_score": lowest, "precision": found / count, "recall": ratio(found, int(fakes))}
            for count, (lowest, found) in zip(counts, ranking.top(counts), strict=True)
        ]

    rows = zip(budgets, counts, catches(arrival), catches(final), strict=True)
    return [dict(zip(("budget", "alerts", "arrival", "final"), row, strict=True)) for row in rows]
