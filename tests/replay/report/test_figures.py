import json
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from shillwatch.replay.report import measure, render_report, summary_lines


def later_half(findings):
    reviews = findings.reviews.with_columns(findings.truth["fake"])
    return reviews[len(reviews) // 2 :]


def changed(findings, **columns):
    return replace(findings, reviews=findings.reviews.with_columns(**columns))


def summary(findings):
    return " ".join(summary_lines(findings, measure(findings)))


def test_hidden_fakes_are_graded_among_the_unreported_of_the_later_half(findings):
    metrics, later = measure(findings), later_half(findings)
    graded, hidden = metrics["graded"], later.filter(~pl.col("reported"))
    new = hidden.filter("first_time")
    assert metrics["graded_against"] == "hidden_fakes"
    for figures, rows, score in [
        (graded["final"], hidden, "score"),
        (graded["arrival"], hidden, "arrival_score"),
        (graded["first_time"]["final"], new, "score"),
        (graded["arrival_with_reported"], later, "arrival_score"),
    ]:
        pair = rows["fake"], rows[score]
        assert figures["ap"] == pytest.approx(sklearn.average_precision_score(*pair))
        assert figures["auc"] == pytest.approx(sklearn.roc_auc_score(*pair))
    assert graded["flags"]["f1"] == pytest.approx(
        sklearn.f1_score(hidden["fake"], hidden["flagged"])
    )


def test_a_budget_catches_the_fakes_among_its_top_scores(findings):
    graded = measure(findings)["graded"]
    ranked = later_half(findings).filter(~pl.col("reported")).sort("score", descending=True)
    assert graded["days"] == pytest.approx(90, rel=0.15)
    assert [row["budget"] for row in graded["budgets"]][:3] == [1, 2, 5]
    for row in graded["budgets"]:
        top = ranked[: round(row["budget"] * graded["days"])]
        assert row["final"]["precision"] == pytest.approx(top["fake"].mean())
        assert row["final"]["recall"] == pytest.approx(top["fake"].sum() / ranked["fake"].sum())


def test_a_wild_date_does_not_stretch_the_budgets(findings):
    last = pl.int_range(pl.len()) == pl.len() - 1
    wild = changed(findings, time=pl.when(last).then(4e9).otherwise("time"))
    assert measure(wild)["graded"]["days"] == measure(findings)["graded"]["days"]


def test_against_reports_a_label_never_grades_itself(findings):
    reports_only, later = replace(findings, truth=None), later_half(findings)
    metrics = measure(reports_only)
    expected = sklearn.average_precision_score(later["reported"], later["model_score"])
    assert metrics["graded_against"] == "reports"
    assert metrics["graded"]["final"]["ap"] == pytest.approx(expected)
    assert metrics["graded"]["flags"] is None
    assert list(metrics["graded"]["calibration"]) == ["arrival"]
    assert "lower bound" in render_report(reports_only, metrics)


def test_clearing_the_genuine_reviews_improves_no_grade(findings):
    genuine = ~findings.truth["fake"]
    cleared = changed(
        findings,
        cleared=genuine,
        score=pl.when(genuine).then(0.0).otherwise("score"),
        flagged=pl.col("flagged") & ~genuine,
    )
    assert measure(cleared)["graded"] == measure(findings)["graded"]


def test_reports_still_under_way_are_not_taken_for_hidden_fakes(make_findings):
    findings = make_findings(reviews=20_000, reported=1, text="none")
    assert findings.truth["reported"].sum() < findings.truth["fake"].sum()
    assert measure(findings)["graded_against"] == "reports"


def test_the_truth_may_be_shuffled_repeated_and_in_numbers(findings):
    truth = pl.concat([findings.truth.reverse(), findings.truth[:9]]).cast({pl.Boolean: pl.Int8})
    assert measure(replace(findings, truth=truth)) == measure(findings)


def test_a_truth_that_leaves_reviews_out_is_noticed(findings):
    assert "covers 1,000 of 4,000" in summary(replace(findings, truth=findings.truth[:1000]))
    other = findings.truth.with_columns(review_id="other" + pl.col("review_id"))
    assert "no review id in the truth matches" in summary(replace(findings, truth=other))


def test_without_labels_nothing_is_graded_and_the_summary_says_uncalibrated(findings):
    blind = replace(changed(findings, reported=False), truth=None, calibrated=False)
    page = render_report(blind, measure(blind))
    assert "uncalibrated" in summary(blind)
    assert "uncalibrated" not in summary(findings)
    assert "Not graded" in page
    assert "Score distribution" in page
    assert "precision" not in page.lower()


def test_few_fakes_bring_a_warning(make_findings):
    assert "luck" in summary(make_findings(reviews=300))


@settings(max_examples=80)
@given(
    count=st.sampled_from([0, 1, 2, 8, 90, 4000]),
    fake=st.sampled_from([pl.col("fake"), pl.lit(True), pl.lit(False), None]),
    absent=st.sets(st.sampled_from(["user_id", "ip", "product_id", "text", "rating", "reasons"])),
    constant=st.sets(st.sampled_from(["score", "model_score", "time", "flagged", "first_time"])),
    switches=st.fixed_dictionaries({"timed": st.booleans(), "calibrated": st.booleans()}),
)
def test_any_input_gives_plain_json_and_a_page(findings, count, fake, absent, constant, switches):
    reviews = findings.reviews.with_columns(
        *(pl.lit(None, findings.reviews.schema[name]).alias(name) for name in absent),
        *(pl.first(name) for name in constant),
    )
    truth = None if fake is None else findings.truth.with_columns(fake=fake)
    odd = replace(findings, reviews=reviews.head(count), truth=truth, **switches)
    metrics = measure(odd)
    stored = json.loads(json.dumps(metrics, allow_nan=False))
    page = render_report(odd, metrics)
    assert stored["reviews"] == count
    assert page == render_report(odd, stored)
    assert not any(word in page + summary(odd) for word in (">None<", " None ", " nan", ">nan"))


def test_without_a_sweep_the_page_claims_none(findings):
    unswept = replace(findings, sweeps=0, alerts=[])
    page = render_report(unswept, measure(unswept))
    assert "none ran" in page
    assert "after the sweep" not in page.lower()
