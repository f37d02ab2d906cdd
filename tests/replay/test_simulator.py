import csv
import ipaddress
import itertools
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import EVENT_SCHEMA, event_frame
from shillwatch.replay.metrics import Ranking
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.replay.simulator.campaigns import KINDS
from shillwatch.replay.simulator.files import write_simulation

DAY = 86_400


def with_truth(**options):
    simulation = simulate(SimulationOptions(**options))
    return simulation.events.filter(type="review").join(
        simulation.truth, on="review_id", maintain_order="left"
    )


@pytest.fixture(scope="module")
def reviews():
    return with_truth(reviews=40_000, text="none")


@settings(max_examples=60)
@given(
    st.builds(
        SimulationOptions,
        reviews=st.integers(1, 1500),
        seed=st.integers(0, 2**63 - 1),
        reported=st.floats(0, 1),
        fake_share=st.floats(0, 0.5),
        text=st.sampled_from(["english", "chinese", "none"]),
        days=st.integers(1, 3650),
    )
)
def test_any_options_give_a_sound_stream(options):
    simulation = simulate(options)
    events, truth = simulation.events, simulation.truth
    reviews, labels = events.filter(type="review"), events.filter(type="label")
    assert events.schema == EVENT_SCHEMA
    assert events["time"].is_sorted()
    assert events["time"].max() - events["time"].min() < options.days * DAY
    assert reviews["review_id"].equals(truth["review_id"])
    assert reviews["review_id"].n_unique() == len(reviews) == options.reviews
    assert set(reviews["rating"]) <= {1, 2, 3, 4, 5}
    assert abs(truth["fake"].sum() - options.fake_share * options.reviews) < 1
    assert set(labels["review_id"]) == set(truth.filter("fake", "reported")["review_id"])
    assert len(labels) == truth["reported"].sum()
    pairs = labels.join(reviews, on="review_id")
    assert (pairs["time"] - pairs["time_right"]).is_between(60, 7 * DAY).all()
    members = truth.drop_nulls("campaign")
    assert members["fake"].all()
    assert members["campaign"].value_counts()["count"].is_between(8, 150).all()


def test_the_seed_fixes_the_stream_in_any_language():
    options = SimulationOptions(reviews=800, seed=3)
    events = simulate(options).events
    assert events.equals(simulate(options).events)
    assert not events.equals(simulate(replace(options, seed=4)).events)
    assert events.drop("text").equals(simulate(replace(options, text="none")).events.drop("text"))


@pytest.mark.parametrize(
    "wrong", [{"reviews": 0}, {"seed": -1}, {"reported": float("nan")}, {"text": "latin"}]
)
def test_a_bad_option_is_named(wrong):
    with pytest.raises(UserError, match=next(iter(wrong))):
        SimulationOptions(**wrong)


def test_honest_traffic_has_heavy_tails_gateways_and_nights(reviews):
    honest = reviews.filter(~pl.col("fake"))
    written = honest["user_id"].value_counts()["count"]
    assert (written == 1).mean() > 0.5
    assert written.max() > 100
    people = honest.group_by("ip").agg(pl.n_unique("user_id"))["user_id"]
    assert people.median() == 1
    assert people.max() > 100
    hours = np.bincount((honest["time"] % DAY // 3600).cast(int))
    assert hours[20] > 5 * hours[3]


def test_honest_shops_open_with_a_burst_from_established_accounts():
    honest = with_truth(reviews=20_000, fake_share=0, text="none")
    returning = honest.with_columns(known=~pl.col("user_id").is_first_distinct())
    early = returning.filter(pl.col("time") < pl.min("time").over("product_id") + 3 * DAY)
    bursts = early.group_by("product_id").agg(pl.len(), pl.mean("known"))
    assert not honest["fake"].any()
    assert len(bursts.filter(pl.col("len") >= 20, pl.col("known") > 0.6)) >= 5


def test_each_kind_of_campaign_shows_its_trait(reviews):
    traits = (
        reviews.with_columns(known=~pl.col("user_id").is_first_distinct())
        .drop_nulls("campaign")
        .group_by("campaign_kind", "campaign")
        .agg(
            ips=pl.n_unique("ip") / pl.len(),
            subnets=pl.col("ip").str.extract(r"^(\d+\.\d+\.\d+|.{13})").n_unique() / pl.len(),
            days=(pl.max("time") - pl.min("time")) / DAY,
            known=pl.mean("known"),
        )
        .drop("campaign")
        .group_by("campaign_kind")
        .median()
        .rows_by_key("campaign_kind", named=True, unique=True)
    )
    assert set(traits) == {kind.name for kind in KINDS}
    assert traits["account_farm"]["ips"] < 0.3 < traits["rotating_proxies"]["ips"]
    assert traits["rotating_proxies"]["subnets"] < 0.3 < traits["rating_burst"]["subnets"]
    assert traits["rating_burst"]["days"] < 3 < traits["account_farm"]["days"]
    assert traits["aged_accounts"]["known"] == 1


@pytest.mark.parametrize("column", ["review_id", "user_id", "product_id"])
def test_ids_do_not_rank_the_fakes(reviews, column):
    entities = reviews.group_by(column).agg(pl.max("fake"))
    order = entities[column].rank().to_numpy()
    assert Ranking(entities["fake"].to_numpy(), order).auc() == pytest.approx(0.5, abs=0.06)
    assert entities[column].str.contains("^[rup][0-9a-f]{12}$").all()


def test_no_address_is_public(reviews):
    addresses = [ipaddress.ip_address(ip) for ip in reviews["ip"].unique()]
    assert not any(address.is_global for address in addresses)
    assert {address.version for address in addresses} == {4, 6}


@pytest.mark.parametrize(
    ("language", "unit", "length"), [("english", r"\w+", 50), ("chinese", ".", 100)]
)
def test_only_templates_and_stock_phrases_repeat(language, unit, length):
    reviews = with_truth(reviews=4000, text=language)
    assert reviews["text"].str.count_matches(unit).mean() == pytest.approx(length, rel=0.15)

    def closest_pair(texts):
        pairs = [set(itertools.pairwise(re.findall(unit, text))) for text in texts]
        return max(len(a & b) / len(a | b) for a, b in itertools.combinations(pairs, 2))

    is_long = pl.col("text").str.count_matches(unit) > 15
    honest = reviews.filter(~pl.col("fake"))
    assert closest_pair(honest.filter(is_long)["text"][:600]) < 0.45
    assert honest.filter(~is_long)["text"].value_counts()["count"].max() > 5
    for campaign in reviews.filter(is_long, campaign_kind="templated_text").partition_by(
        "campaign"
    ):
        assert closest_pair(campaign["text"]) > 0.6


@pytest.mark.parametrize("text", ["chinese", "none"])
def test_the_files_hold_the_simulation(tmp_path, text):
    simulation = simulate(SimulationOptions(reviews=400, text=text))
    write_simulation(simulation, tmp_path, dump=False)
    events = [
        decode_event(Schema(), line)
        for line in (tmp_path / "events.jsonl").read_bytes().splitlines()
    ]
    assert event_frame(Schema(), events, None).equals(simulation.events)
    header, *rows = csv.reader((tmp_path / "truth.csv").read_text().splitlines())
    assert header == ["review_id", "fake", "reported", "campaign", "campaign_kind"]
    assert rows == [
        [id_, str(int(fake)), str(int(reported)), campaign or "", kind or ""]
        for id_, fake, reported, campaign, kind in simulation.truth.iter_rows()
    ]


@pytest.mark.parametrize(
    ("name", "column"),
    [("campaigns", "campaign"), ("kind", "campaign_kind"), ("products", "product_id")],
)
def test_a_blind_filter_sees_some_groups_and_none_of_the_others(name, column):
    fakes = with_truth(reviews=20_000, text="none", filter=name).filter("fake")
    groups = fakes.drop_nulls(column).group_by(column).agg(pl.len(), pl.mean("reported"))
    large = groups.filter(pl.col("len") >= 20)["reported"]
    assert 0.4 < (large == 0).mean() < 0.85
    assert large.filter(large > 0).mean() > 0.5
    assert fakes["reported"].mean() == pytest.approx(0.3, abs=0.05)


def test_a_filter_changes_nothing_but_the_reports():
    usual, praise = (with_truth(reviews=3_000, filter=name) for name in ("random", "praise"))
    assert usual.drop("reported").equals(praise.drop("reported"))
    assert praise.filter("reported")["rating"].unique().to_list() == [5]
    with pytest.raises(UserError, match="`filter` must be one of random, campaigns"):
        SimulationOptions(filter="groups")


def test_crowds_are_honest_and_share_what_their_kind_does():
    crowds = with_truth(reviews=6_000, crowds=True).drop_nulls("crowd")
    assert not crowds["fake"].any()
    assert set(crowds["crowd"]) == {"outage", "launch", "campus", "default_text"}
    assert crowds.filter(crowd="default_text")["text"].n_unique() == 1
    assert crowds.filter(crowd="outage")["rating"].max() <= 3
    assert crowds.filter(crowd="campus")["ip"].n_unique() <= 4
