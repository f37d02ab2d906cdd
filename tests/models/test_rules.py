"""A site's own rules."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import shillwatch
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.graph.evidence import arrival_fact_names
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.config_file import read_config
from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import load_snapshot, save_snapshot
from tests.models.sites import (
    START,
    applied,
    counts,
    frame,
    label,
    merged,
    open_alerts,
    replayed,
    review,
    rows,
    traffic,
)

PAGE = (Path(__file__).parents[2] / "docs" / "rules.md").read_text()


@pytest.fixture
def site(tmp_path):
    def site(text):
        (tmp_path / "site.toml").write_text(text)
        return Schema(read_config(tmp_path / "site.toml"))

    return site


def rule(when, then="alert", more=""):
    return f'[rules.mine]\nwhen = """{when} """\nthen = "{then}"\n{more}'


def test_the_docs_name_what_exists_and_their_example_works(site, new_store):
    schema = site(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    named = set(re.findall(r"`((?:copy|user|ip|product)_\w+)`", PAGE)) - {"user_id", "product_id"}
    assert len(named) > 10
    assert named <= set(arrival_fact_names(schema).values())
    store = new_store()
    store.declare(schema.declared)
    events = [
        review("fresh", 1, seller="acme", account_created=START + 86_000),
        review("aged", 1, seller="acme", account_created=START),
        review("unknown", 1, seller="acme"),
        review("test", 1, user_id="staff-1", ip="x"),
    ]
    Detector(store).process(frame(events, schema))
    alerted = rows(store, [each["review_id"] for each in events])["verdict"]["alert_status"]
    assert (alerted.tolist(), counts(store, "ip", "x")["reviews"]) == ([1, 0, 0, 0], 0)


def test_an_alert_follows_edits_labels_and_the_rule_and_outlasts_sweeps(site, tmp_path):
    schema = site(rule("text LIKE '%coupon%'", more='reason = "Offers {0} a <coupon>"'))
    extra = [review(id_, 90, text="A coupon") for id_ in ("stays", "edited", "cleared")]
    extra += [review("edited", 91, text="Fine"), label("cleared", 91, "genuine")]
    replay = replayed(merged(traffic(1_000).events, extra), store=MemoryStore(schema))
    ruled = [a for a in open_alerts(replay.store).values() if "mine" in str(a.reasons)]
    assert [(a.subject, a.reasons[0].text) for a in ruled] == [("stays", "Offers {0} a <coupon>")]
    assert ruled[0].score < 0.5

    save_snapshot(replay.store, tmp_path / "state")
    store = load_snapshot(tmp_path / "state").store
    assert store.schema == schema
    store.declare([])
    Replay(store).sweep()
    assert rows(store, ["stays"])["verdict"]["alert_status"] == 3


def test_a_rule_sees_the_evidence_of_earlier_reviews_in_any_batch(site):
    schema = site(rule("ip_reported >= 1 AND ip_reviews < 3"))
    events = [review("a", 0, ip="x"), label("a", 1), *(review(n, 2, ip="x") for n in "bcd")]
    for batches in ([events], [[each] for each in events]):
        found = open_alerts(applied(*batches, [review("e", 3)], schema=schema))
        assert [id_ for id_, a in found.items() if "'mine'" in str(a.reasons)] == ["b", "c"]


def test_a_review_on_which_the_condition_fails_stops_no_other(site):
    schema = site(rule("CAST(user_id AS INT) > 100"))
    events = [review(id_, user_id=id_) for id_ in ("5", "oops", "500", "x", "700")]
    assert open_alerts(applied(events, schema=schema)).keys() == {"500", "700"}


def test_ignored_reviews_change_no_other_score(site, tmp_path):
    site(rule("user_id LIKE 'staff-%'", "ignore"))
    events = traffic(1_500).events
    staff = (
        events.filter(type="review")
        .tail(200)
        .with_columns(
            review_id="staff-" + pl.col("review_id"), user_id="staff-" + pl.col("user_id")
        )
    )
    reports = frame([label(id_, 150) for id_ in staff["review_id"][:50]])
    schema = Schema(read_config(tmp_path / "site.toml"))
    alone, beside = (applied(schema=schema) for _ in range(2))
    Detector(alone).process(events)
    Detector(beside).process(pl.concat([staff, events, reports]))
    assert set(alone.nodes()) == set(beside.nodes())
    for store in (alone, beside):
        Replay(store).sweep()
    ids = traffic(1_500).truth["review_id"]
    assert np.array_equal(*(rows(s, ids)["verdict"]["score"] for s in (alone, beside)))

    result = shillwatch.backtest(pl.concat([events, staff]), config=tmp_path / "site.toml")
    assert (len(result.scores), result.scores["mine"].sum()) == (1_700, 200)


def test_a_signals_weight_is_learned_and_the_report_grades_each_rule(site, tmp_path):
    simulated = traffic()
    tell = simulated.truth["fake"].to_numpy() & (np.random.default_rng(0).random(4_000) < 0.7)
    marked = simulated.truth["review_id"].filter(tell).implode()
    events = simulated.events.with_columns(
        pl.when(pl.col("review_id").is_in(marked))
        .then(pl.col("review_id") + "!")
        .otherwise("review_id")
    )
    truth = simulated.truth.with_columns(
        pl.when(pl.Series(tell)).then(pl.col("review_id") + "!").otherwise("review_id")
    )
    site(
        rule("review_id LIKE '%!'", "signal")
        + '[rules.noise]\nwhen = "time % 2 = 0"\nthen = "signal"'
    )
    plain, ruled = (
        shillwatch.backtest(events, truth=truth, config=config)
        for config in (None, tmp_path / "site.toml")
    )
    assert (
        ruled.metrics["graded"]["arrival"]["ap"] > plain.metrics["graded"]["arrival"]["ap"] + 0.03
    )
    mine, noise = ruled.metrics["rules"]
    assert (mine["hits"], mine["precision"]) == (tell.sum(), 1)
    assert noise["precision"] == pytest.approx(simulated.truth["fake"].mean(), abs=0.02)
    explained = ruled.scores.filter(pl.col("reasons").str.contains("It meets the rule mine"))
    assert len(explained) > 50
    assert explained["mine"].all()
    assert "<h2>Rules</h2>" in ruled.report
    assert "Rule mine: " in repr(ruled)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rule("rating >"), "no usable SQL"),
        (rule("rating > 3 always"), "no usable SQL"),
        (rule("rating > 3; DROP TABLE x"), "no usable SQL"),
        (rule("ratting > 3"), "Did you mean rating"),
        (rule('user_id = \\"zzz\\"'), "single quotes"),
        (rule("rating"), "not true or false"),
        (rule("text > 3"), "no usable SQL"),
        (rule("rating > AVG(rating)"), "other reviews"),
        (rule("rating IN (SELECT 1)"), "subquery"),
        (rule("1 = 1"), "names no field"),
        (rule("ip_reviews > 3", "ignore"), "cannot depend on evidence"),
        (rule("rating > 3", "block"), '"alert", "signal" or "ignore"'),
        (rule(" "), "needs when"),
        (rule("rating > 3", more="reason = 5"), "needs reason"),
    ],
)
def test_a_bad_rule_is_refused_with_its_name_and_the_cause(site, text, cause):
    with pytest.raises(UserError, match=rf"\[rules.mine\].*{cause}"):
        site(text)
