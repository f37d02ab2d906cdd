"""Filters that do not report at random, and data that is not what it seems."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks.cases import CROWDS, planted
from benchmarks.quality import grade
from shillwatch.models.alerts.outgoing import reasons_of
from shillwatch.models.detector import Detector
from shillwatch.models.learning.diagnosis import blind_spot_lines, data_cautions
from shillwatch.models.schema.fields import Schema
from shillwatch.models.signals.definition import DEFINITIONS
from shillwatch.replay.filters import FILTERS
from shillwatch.replay.outcome import review_table, with_content
from shillwatch.replay.runner import Replay
from tests.models.sites import (
    DAY,
    START,
    frame,
    hidden_ap,
    label,
    merged,
    open_alerts,
    replayed,
    review,
    rows,
    traffic,
)


def model_of(replay):
    return replay.learner.registry.current()


@cache
def filtered(name):
    """A site, its replay, and the exact outcome beside the truth. None has no reports."""
    site, replay = traffic(12_000, text="none", filter=name or "random"), Replay()
    replay.feed(site.events if name else site.events.filter(type="review"))
    table = with_content(replay.store, review_table(replay.store, replay.sweep()))
    return site, replay, table.select("review_id", "arrival_score", "score", "flagged")


@pytest.mark.parametrize("name", FILTERS)
def test_no_filter_makes_the_result_worse_than_none(name):
    site, _, scores = filtered(name)
    hidden_fakes = site.truth.filter(pl.col("fake") & ~pl.col("reported"))
    with_it, without = (
        [*grade(each, site.truth)[:2], each.join(hidden_fakes, on="review_id")["flagged"].sum()]
        for each in (scores, filtered(None)[2])
    )
    assert with_it[0] > without[0] - 0.04, "on arrival"
    assert with_it[1] > without[1] - 0.01, "after the sweep"
    assert with_it[2] > without[2] * 0.97, "flagged"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("praise", "Reviews with 1 star: 0 of"),
        ("newcomers", "Reviews by returning accounts: 0 of"),
        ("products", "of the products that should draw reports"),
        ("campaigns", "act together drew next to no reports"),
    ],
)
def test_each_blind_spot_is_named(name, words):
    model = model_of(filtered(name)[1])
    assert words in " ".join(blind_spot_lines(Schema(), model))
    assert model.blind_spots.unwatched_fakes > 0.15


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_random_filter_has_no_blind_kinds_or_groups(seed):
    spots = model_of(replayed(traffic(8_000, seed, text="none").events)).blind_spots
    assert (spots.kinds, spots.groups, spots.hedge) == ([], [], 0)
    assert spots.unwatched_fakes < 0.1


def test_audits_reveal_a_kind_that_the_filter_mostly_misses():
    site = traffic(12_000, reported=0.6, text="none")
    ratings = site.events.filter(type="review").select("review_id", "rating")
    low = ratings.filter(pl.col("rating") == 1)["review_id"]
    missed = (pl.col("type") == "label") & pl.col("review_id").is_in(low.implode())
    events = site.events.filter(~(missed & (pl.int_range(pl.len()) % 6 > 0)))
    unreported = site.truth.join(events.filter(type="label"), on="review_id", how="anti")
    audits = [
        label(each, 181, "fake" if fake else "genuine", source="analyst", audit=True)
        for each, fake in unreported.sample(1_500, seed=0).select("review_id", "fake").iter_rows()
    ]
    before, after = (
        [(spot.trait, spot.kind) for spot in model_of(replayed(each)).blind_spots.kinds]
        for each in (events, merged(events, audits))
    )
    assert (before, after) == ([], [("rating", 1)])


def test_audits_correct_the_scores_in_a_blind_kind():
    site = traffic(12_000, text="none", filter="praise")
    reviews = site.truth.join(site.events.filter(type="review"), on="review_id")
    low = reviews.filter(pl.col("rating") < 5, pl.col("campaign").is_null())
    drawn, others = low[::4], low[1::4]
    means = []
    for answer in ("genuine", "fake"):
        audits = [
            label(each, 181, answer, source="analyst", audit=True)
            for each in drawn["review_id"][:300]
        ]
        replay = replayed(merged(site.events, audits))
        means.append(rows(replay.store, others["review_id"])["verdict"]["model_score"].mean())
    assert means[1] > 3 * means[0]


def test_a_period_in_which_everything_is_reported_teaches_nothing():
    site = traffic(12_000, text="none")
    last = site.events.filter(type="review").tail(1_200)
    flood = [
        label(each, (time - START) / DAY) for each, time in last["review_id", "time"].iter_rows()
    ]
    truth = site.truth.with_columns(
        reported=pl.col("reported") | pl.col("review_id").is_in(last["review_id"].implode())
    )
    calm, flooded = replayed(site.events), replayed(merged(site.events, flood))
    assert hidden_ap(flooded, truth) == pytest.approx(hidden_ap(calm, truth), abs=0.015)
    assert model_of(flooded).arrival.report_rate == pytest.approx(0.3, abs=0.07)
    assert "reported reviews of every sort" in data_cautions(Schema(), model_of(flooded))[0]
    assert not data_cautions(Schema(), model_of(calm))


def test_a_filter_that_catches_every_fake_is_no_flood():
    assert (
        model_of(replayed(traffic(8_000, reported=1, fake_share=0.3, text="none").events)).flood
        is None
    )


@pytest.mark.parametrize(
    ("column", "values", "words"),
    [
        ("ip", ["10.0.0.1"], "share 1 IP, as behind a proxy"),
        ("ip", ["10.0.0.1", "10.0.0.2", "10.0.1.3"], "share 3 IPs, as behind a proxy"),
        ("user_id", ["guest"], "share 1 account, as with a guest account"),
    ],
)
def test_a_value_that_everyone_shares_is_as_none(column, values, words):
    site = traffic(8_000, text="none")
    shared = pl.Series(values).gather(np.arange(len(site.events)) % len(values))
    replays = [
        replayed(
            site.events.with_columns(pl.when(pl.col("type") == "review").then(each).alias(column))
        )
        for each in (shared, pl.lit(None, pl.String))
    ]
    for field in ("score", "arrival_score"):
        with_it, without = (hidden_ap(each, site.truth, field) for each in replays)
        assert with_it == pytest.approx(without, abs=0.03)
    assert words in data_cautions(Schema(), model_of(replays[0]))[0]
    assert not set(values) & open_alerts(replays[0].store).keys()


def test_the_default_text_is_no_evidence():
    site = traffic(8_000, 3, fake_share=0)
    events, listed = planted(site.events, site.truth, CROWDS[-2:-1], (304,))
    replay = replayed(events)
    theirs, others = (
        rows(replay.store, each["review_id"])["verdict"] for each in (listed, site.truth)
    )
    assert theirs["score"].mean() < 2 * others["score"].mean()
    assert theirs["arrival_score"][theirs["time"] > START + 120 * DAY].max(initial=0) < 0.5
    assert "304 reviews hold 1 text" in data_cautions(Schema(), model_of(replay))[0]


def test_honest_people_on_an_address_with_fakes_of_another_time_are_not_flagged():
    site, honest = traffic(12_000), traffic(12_000, 5, fake_share=0).events.sample(125, seed=0)
    products = site.events["product_id"].drop_nulls().unique().sort().to_list()
    added = [
        review(f"h{n}", n * 37 % 100, user_id=f"h{n}", ip=f"198.51.{n % 5}.7")
        | {"product_id": products[5 + n], "rating": rating, "text": text}
        for n, (rating, text) in enumerate(honest["rating", "text"].iter_rows())
    ]
    for n in range(25):
        shared = {"ip": f"198.51.{n % 5}.7", "product_id": products[n % 5], "rating": 5}
        added += [review(f"f{n}", 140 + n / 10, user_id=f"f{n}", **shared), label(f"f{n}", 145)]
    replay = replayed(merged(site.events, added))
    assert rows(replay.store, [f"h{n}" for n in range(125)])["verdict"]["flagged"].sum() <= 5


def test_lone_complaints_do_not_top_an_unlabelled_export():
    reviews = replayed(traffic(6_000, 3, fake_share=0).events).reviews
    top = reviews[np.argsort(-reviews["verdict"]["model_score"])[:50]]
    assert np.count_nonzero((top["rating"] == 10) & top["newcomer"]) <= 15


def test_a_rating_and_a_new_account_alone_raise_no_alert():
    """Even where nearly every such review is reported."""
    events = []
    for n in range(3_000):
        lone = n % 5 == 0
        user = f"lone{n}" if lone else f"regular{n % 200}"
        events.append(review(f"r{n}", n / 20, user_id=user, rating=1 if lone else 3 + n % 3))
        events += [label(f"r{n}", n / 20 + 0.01)] * (lone and n % 50 > 0)
    replay = replayed(frame(events))
    unreported = rows(replay.store, [f"r{n}" for n in range(1_000, 3_000, 50)])["verdict"]
    assert 0.3 < unreported["arrival_score"].min() <= unreported["arrival_score"].max() < 0.5
    assert not {f"r{n}" for n in range(0, 3_000, 50)} & open_alerts(replay.store).keys()


def test_every_alert_of_the_model_has_a_reason_of_substance():
    replay = replayed(traffic().events)
    circumstantial = {each.formula.__name__ for each in DEFINITIONS.values() if each.circumstantial}
    alerted = replay.reviews[replay.reviews["verdict"]["model_alerted"]]
    alerted = alerted[(alerted["filter"] == 0) & (alerted["campaign"] == 0)]
    assert len(alerted)
    for reasons in reasons_of(Schema(), alerted):
        assert {reason.code for reason in reasons} - circumstantial


def test_a_large_site_with_a_random_filter_has_no_blind_spot():
    """With very many reports, a slight misjudgement of a kind must not pass for blindness."""
    replay = Replay(sweeping=False)
    replay.feed(traffic(150_000, text="none", reported=1).events)
    spots = replay.sweep().survey.spots
    assert (spots.kinds, spots.groups) == ([], [])


def test_a_few_copies_that_all_praise_are_no_default_text():
    site = traffic(4_000, 3, fake_share=0)
    events, listed = planted(site.events, site.truth, CROWDS[-1:], (12,))
    replay = replayed(events.with_columns(undated=True))
    assert not model_of(replay).commonplace.texts
    scores = rows(replay.store, listed["review_id"])["verdict"]["score"]
    assert np.median(scores) > np.quantile(replay.reviews["verdict"]["score"], 0.98)


@pytest.mark.parametrize("audited", [False, True])
def test_reports_that_contradict_behaviour_count_once_audits_bear_them_out(audited):
    """Here a third of what busy accounts write is fake, and nothing else is."""
    events = traffic(12_000, text="none", fake_share=0).events
    chance = pl.Series(np.random.default_rng(0).random(len(events)))
    truth = events.with_columns(fake=(pl.len().over("user_id") > 8) & (chance < 0.33))
    reports = truth.filter("fake")[::2]["review_id", "time"].rows()
    labels = [label(each, (time - START) / DAY + 1) for each, time in reports]
    drawn = truth.filter(~pl.col("review_id").is_in([each for each, _ in reports]))[::20]
    labels += [
        label(each, 181, "fake" if fake else "genuine", source="analyst", audit=True)
        for each, fake in drawn["review_id", "fake"].rows() * audited
    ]
    replay = Replay()
    Detector(replay.store).process(merged(events, labels))
    assert replay.sweep().survey.spots.hedge == (0 if audited else pytest.approx(0.9))


def test_a_filter_that_has_become_quick_does_not_empty_the_queue():
    replay = replayed(traffic(reviews=3_000).events)
    history = len(replay.reviews)
    before = replay.reviews["verdict"]["flagged"].sum()
    for ring in range(6):
        ids = [f"quick{ring}-{n}" for n in range(12)]
        shared = {"ip": f"198.51.{ring}.7", "product_id": f"lured{ring}", "rating": 5}
        events = [review(id_, 700, user_id=id_, **shared) for id_ in ids]
        replay.detector.process(frame(events + [label(id_, 700.001) for id_ in ids[::2]]))
    replay.sweep()
    assert replay.reviews["verdict"]["flagged"][:history].sum() > 0.8 * before
