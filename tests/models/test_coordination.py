"""Campaigns that nobody reports are found, and honest crowds are left alone."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cases import ATTACKS, CROWDS, Case, marked_shares, planted
from shillwatch.models.coordination.search import find_coordination
from shillwatch.models.detector import Detector
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.schema.fields import Schema
from shillwatch.replay.outcome import review_table, with_content
from shillwatch.replay.runner import Replay
from tests.models.sites import (
    DAY,
    START,
    applied,
    event,
    frame,
    label,
    merged,
    open_alerts,
    review,
    rows,
    traffic,
)

SITE = traffic(12_000)
TEXT = "Worst place in the whole town, and the owner shouted at our children all evening long"
FARM = [
    review(
        f"x{n}",
        120 + n / 50,
        user_id=f"sock{n}",
        ip="198.51.100.1",
        product_id=SITE.events["product_id"].drop_nulls().mode().min(),
        rating=1,
        text=TEXT,
    )
    for n in range(150)
]
FARM_IDS = [each["review_id"] for each in FARM]


def swept_once(events):
    replay = Replay()
    Detector(replay.store).process(events)
    return replay, with_content(replay.store, review_table(replay.store, replay.sweep()))


@pytest.fixture(scope="module")
def marked():
    found = []
    for part in range(3):
        events, listed = planted(SITE.events, SITE.truth, (ATTACKS + CROWDS)[part::3], (60,), part)
        found.append(marked_shares(swept_once(events)[1], listed))
    return dict(pl.concat(found).select("case", "marked").iter_rows())


@pytest.mark.parametrize("case", [case.name for case in ATTACKS])
def test_an_attack_ends_in_a_campaign(marked, case):
    assert marked[case] >= 0.5


@pytest.mark.parametrize("case", [case.name for case in CROWDS])
def test_an_honest_crowd_is_not_accused(marked, case):
    assert marked[case] < 0.2


def test_few_genuine_reviews_end_in_campaigns():
    scores = swept_once(SITE.events)[1].join(SITE.truth.select("review_id", "fake"), on="review_id")
    assert scores.filter(~pl.col("fake"))["campaign"].is_not_null().mean() < 0.01


@pytest.mark.parametrize("missing", ["rating", "ip", "text", "user_id", "product_id"])
def test_a_farm_is_found_whichever_field_a_site_lacks(missing):
    events = merged(SITE.events, FARM[:30])
    events = events.with_columns(pl.lit(None, events.schema[missing]).alias(missing))
    assert rows(swept_once(events)[0].store, FARM_IDS[:30])["campaign"].all()


def test_a_farm_is_found_in_an_export_without_times():
    events = merged(SITE.events, FARM[:30]).with_columns(undated=True)
    assert rows(swept_once(events)[0].store, FARM_IDS[:30])["campaign"].all()


def test_an_unreported_farm_stays_open_until_a_person_decides():
    replay = swept_once(merged(SITE.events, FARM))[0]
    before = rows(replay.store, FARM_IDS)
    (key,) = set(before["campaign"].tolist())
    alert = open_alerts(replay.store)[f"campaign-{key:016x}"]
    assert before["verdict"]["flagged"].all()
    assert set(alert.campaign.evidence) >= {
        "150 reviews come from 1 shared IP",
        "150 reviews are near-copies of another",
        "150 reviews are their account's first",
        "150 reviews give one star",
        "All came within 3 days",
    }

    replay.feed(frame(label(each, 181, source="analyst") for each in FARM_IDS[:3]))
    replay.sweep()
    confirmed = rows(replay.store, FARM_IDS[3:])
    assert (confirmed["campaign"] == key).all()
    assert confirmed["verdict"]["score"].min() > 0.95

    replay.feed(frame(label(each, 182, "genuine", source="analyst") for each in FARM_IDS))
    replay.sweep()
    assert alert.subject not in open_alerts(replay.store)


def test_confirming_a_few_reviews_lifts_the_rest():
    boost = Case("boost", "product_id", days=10, ratings=(5,))
    events, listed = planted(SITE.events, SITE.truth, (boost,), (20,))
    replay, ids = swept_once(events)[0], listed["review_id"].to_list()
    before = rows(replay.store, ids[3:])["verdict"]["score"].mean()
    replay.feed(frame(label(each, 181, source="analyst") for each in ids[:3]))
    replay.sweep()
    assert rows(replay.store, ids[3:])["verdict"]["score"].mean() > before + 0.03 > 0.53


def test_rings_of_copies_stay_flagged_when_a_few_of_each_are_reported():
    products = SITE.events["product_id"].drop_nulls().unique().sort()[:3].to_list()
    copies = [
        review(
            f"x{ring}-{n}",
            40 + 15 * ring + n,
            user_id=f"sock{ring}-{n}",
            product_id=products[n % 3],
            rating=5,
            text=" ".join(f"{word}{ring}" for word in TEXT.split()),
        )
        for ring in range(7)
        for n in range(10)
    ]
    reports = [label(f"x{ring}-{n}", 55 + 15 * ring) for ring in range(7) for n in range(3)]
    replay = swept_once(merged(SITE.events, copies + reports))[0]
    assert rows(replay.store, [each["review_id"] for each in copies])["verdict"]["flagged"].all()


def test_a_trusted_address_ties_nothing():
    office = [each | {"product_id": f"p{n}", "text": None} for n, each in enumerate(FARM[:40])]
    trust = event("trust", 0, kind="ip", id="198.51.100.1")
    found = [
        rows(swept_once(merged(SITE.events, office + more))[0].store, FARM_IDS[:40])["campaign"]
        for more in ([], [trust])
    ]
    assert found[0].all()
    assert not found[1].any()


def test_a_surge_raises_a_product_alert_that_accuses_nobody():
    site = traffic(12_000, 3, fake_share=0)
    events, listed = planted(site.events, site.truth, CROWDS[:1], (40,))
    (product,) = events.join(listed, on="review_id")["product_id"].unique()
    replay = swept_once(events)[0]
    alert = open_alerts(replay.store, "product")[product]
    assert alert.score == 0
    assert alert.reasons[0].code == "surge"
    assert 40 <= int(alert.reasons[0].text.split()[2]) <= 45
    assert not set(listed["review_id"]) & open_alerts(replay.store, "review").keys()

    users = events.join(listed, on="review_id")["user_id"]
    replay.feed(frame(event("erase", 181, user_id=user) for user in users))
    replay.sweep()
    assert product not in open_alerts(replay.store, "product")


def test_the_order_of_the_rows_decides_nothing():
    reviews = swept_once(traffic().events)[0].reviews
    found = []
    for order in (np.arange(len(reviews)), np.random.default_rng(0).permutation(len(reviews))):
        shuffled = reviews[order]
        graph = Hindsight(Schema(), shuffled, shuffled["filter"], {}, START + 180 * DAY)
        members = find_coordination(graph, shuffled, np.zeros(len(reviews), bool)).members
        found.append(set(shuffled["key"][members.rows].tolist()))
    assert found[0] == found[1] != set()


_few = st.sampled_from([None, "a", "b", "c", "d"])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "day": st.sampled_from([-20_000, 0, 0, 0.5, 1, 70, 27_000]),
                "user_id": _few | st.text("xyz", min_size=1, max_size=4),
                "ip": _few,
                "product_id": _few,
                "rating": st.sampled_from([None, 1, 3, 5, 5]),
                "text": st.sampled_from([None, "Fine", TEXT, f"{TEXT} again"]),
                "undated": st.booleans(),
            }
        ),
        min_size=1,
        max_size=80,
    )
)
def test_any_small_site_gets_scores_between_zero_and_one(reviews):
    store = applied([review(f"r{n}", **fields) for n, fields in enumerate(reviews)])
    scores = Replay(store).sweep().scores
    assert ((scores >= 0) & (scores <= 1)).all()


def test_a_farm_stays_open_when_the_filter_reports_only_a_few_of_it():
    reports = [label(each, 125) for each in FARM_IDS[::12]]
    replay = swept_once(merged(SITE.events, FARM + reports))[0]
    (key,) = set(rows(replay.store, FARM_IDS)["campaign"].tolist())
    assert f"campaign-{key:016x}" in open_alerts(replay.store)
    assert rows(replay.store, FARM_IDS)["verdict"]["flagged"].all()


@pytest.mark.parametrize(("size", "seed"), [(3_000, 7), (8_000, 3), (8_000, 7), (30_000, 8)])
def test_honest_traffic_shows_no_coordination(size, seed):
    """Each has a chance pattern: generous regulars, or a node whose public drifts for months."""
    replay = swept_once(traffic(size, seed, fake_share=0, text="none").events)[0]
    assert not replay.sweep().ground.least_scores.any()
