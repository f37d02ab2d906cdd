"""What the detector learns from a site's own fields, on simulated traffic."""

import re

import numpy as np
import polars as pl
import pytest

from shillwatch.models.alerts.outgoing import model_reasons, reasons_of
from shillwatch.models.schema.fields import IP, PRODUCT, Schema, site_field
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.runner import Replay
from tests.models.sites import (
    DEVICE,
    SITE,
    event,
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

BARE = traffic(8_000, text="none")
FAKE = BARE.truth["fake"].to_numpy()


def with_field(field, values):
    column = BARE.truth.select("review_id").with_columns(pl.Series(field.frame_column, values))
    events = BARE.events.join(column, on="review_id", how="left", maintain_order="left")
    # Without IPs and products there is much left to find.
    events = events.with_columns(
        pl.lit(None, pl.String).alias(name) for name in ("ip", "product_id")
    )
    return replayed(events, store=MemoryStore(Schema((field,))))


@pytest.fixture(scope="module")
def without():
    return hidden_ap(with_field(site_field("unused", "boolean"), [None] * len(FAKE)), BARE.truth)


@pytest.fixture(scope="module")
def site():
    return traffic(8_000, text="none", declared=SITE.declared)


@pytest.fixture
def farm(site):
    """Forty reviews that share nothing but a device and a seller, of which ten are reported."""
    forty = [
        review(
            f"x{n}",
            150 + n / 4,
            user_id=f"sock{n}",
            ip=f"198.18.{n}.1",
            product_id=f"item{n}",
            rating=5,
            device_id="phone",
            seller="acme",
        )
        for n in range(40)
    ]
    events = merged(site.events, [*forty, *(label(f"x{n}", 161) for n in range(10))], SITE)
    return events, [f"x{n}" for n in range(10, 40)]


@pytest.mark.parametrize("link", [IP, PRODUCT], ids=str)
def test_a_built_in_link_under_another_name_does_as_well(link):
    own = site_field("own", link.kind, addresses=link.addresses)
    moved = {own.frame_column: pl.col(link.key), link.key: pl.lit(None, pl.String)}
    renamed = replayed(BARE.events.with_columns(**moved), store=MemoryStore(Schema((own,))))
    built_in = hidden_ap(replayed(BARE.events), BARE.truth)
    assert hidden_ap(renamed, BARE.truth) == pytest.approx(built_in, abs=0.02)
    assert any(
        each.code.startswith("own_")
        for some in reasons_of(renamed.store.schema, renamed.reviews)
        for each in some
    )


def test_forty_reviews_from_one_device_and_seller_are_a_campaign_with_alerts(farm):
    events, unreported = farm
    assert not rows(replayed(events).store, unreported)["campaign"].any()
    store = replayed(events, store=MemoryStore(SITE)).store
    found = rows(store, unreported)
    assert found["verdict"]["flagged"].all()
    assert "phone" in open_alerts(store, "device_id")
    assert "acme" in open_alerts(store, "seller")
    campaign = open_alerts(store)[f"campaign-{found['campaign'][0]:016x}"].campaign
    assert "40 reviews come from 1 shared device" in campaign.evidence
    assert [(each.id, each.reviews) for each in campaign.links["seller"]] == [("acme", 40)]
    reasons = {each.code: each.text for some in reasons_of(SITE, found) for each in some}
    sentence = "At least 39 accounts wrote other reviews from this device"
    assert reasons["shared_device_id"] == sentence


def test_trust_erasure_and_removing_the_declaration_each_retract_a_links_alert(farm):
    replay = replayed(farm[0], store=MemoryStore(SITE))
    replay.feed(frame([event("trust", 181, kind="seller", id="acme")], SITE))
    assert "acme" not in open_alerts(replay.store)
    replay.feed(frame([event("erase", 181, user_id=f"sock{n}") for n in range(40)]))
    assert "phone" not in open_alerts(replay.store)
    assert open_alerts(replay.store, "device_id")
    replay.store.declare([field for field in SITE.declared if field != DEVICE])
    replay.sweep()
    assert not open_alerts(replay.store, "device_id")
    replay.store.declare(SITE.declared)
    replay.sweep()
    assert open_alerts(replay.store, "device_id")


def test_a_boolean_is_learned_at_its_likelihood_ratio(without):
    field = site_field("verified", "boolean")
    values = np.random.default_rng(0).random(len(FAKE)) < np.where(FAKE, 0.2, 0.8)
    replay = with_field(field, values)
    weights = replay.learner.registry.current().sweep.review.weights
    assert weights["61 boolean:verified 0"] == pytest.approx(2 * np.log(0.2 / 0.8), rel=0.25)
    assert hidden_ap(replay, BARE.truth) > without + 0.1


def test_a_field_that_is_sent_only_when_true_is_learned_too(without):
    sent = np.random.default_rng(0).random(len(FAKE)) < np.where(FAKE, 0.2, 0.8)
    replay = with_field(
        site_field("verified", "boolean"), [True if each else None for each in sent]
    )
    assert hidden_ap(replay, BARE.truth) > without + 0.1


@pytest.mark.parametrize(("centre", "unit"), [(0, 1), (37, 0.01), (0, -1e9)])
def test_a_number_that_is_suspect_at_both_ends_is_learned_in_any_unit(without, centre, unit):
    values = np.random.default_rng(0).normal(0, np.where(FAKE, 5, 1))
    replay = with_field(site_field("amount", "number"), centre + unit * values)
    assert hidden_ap(replay, BARE.truth) > without + 0.2


def test_a_category_is_learned(without):
    random = np.random.default_rng(0)
    values = np.where(FAKE & (random.random(len(FAKE)) < 0.5), 0, random.integers(0, 20, len(FAKE)))
    replay = with_field(site_field("client", "category"), values.astype(str))
    assert hidden_ap(replay, BARE.truth) > without + 0.1


@pytest.mark.parametrize("count", [2, 30, 5_000])
def test_a_category_of_noise_costs_nothing(without, count):
    values = np.random.default_rng(0).integers(0, count, len(FAKE)).astype(str)
    replay = with_field(site_field("noise", "category"), values)
    assert hidden_ap(replay, BARE.truth) > without - 0.01


def test_the_sentences_on_attributes_are_true_of_their_reviews(site):
    replay = Replay(MemoryStore(SITE))
    replay.feed(site.events)
    sweep, reviews = replay.sweep(), site.events.filter(type="review")
    sizes = dict(reviews["category:platform"].value_counts().iter_rows())
    stored = sweep.scoring.reasons(
        replay.store.tables["reviews"].find(rows(replay.store, reviews["review_id"])["key"])
    )
    checked = set()
    for each, reasons in zip(
        reviews.iter_rows(named=True), model_reasons(SITE, stored), strict=True
    ):
        for code, text in ((reason.code, reason.text) for reason in reasons):
            if code == "verified":
                assert text == f"Its verified is {str(each['boolean:verified']).lower()}"
            elif code == "order_value":
                assert text == f"Its order_value is {each['number:order_value']:g}"
            elif code == "platform":
                assert f" of {sizes[each['category:platform']] - 1:,} other reviews" in text
            elif code == "account_created" and (days := re.search(r"(\d+) days before", text)):
                assert int(days[1]) == round((each["time"] - each["time:account_created"]) / 86_400)
            else:
                continue
            checked.add(code)
    assert checked == {"verified", "order_value", "platform", "account_created"}


def test_declared_fields_leave_honest_traffic_alone():
    events = traffic(8_000, 3, fake_share=0, declared=SITE.declared).events
    verdicts = replayed(events, store=MemoryStore(SITE)).reviews["verdict"]
    assert verdicts["flagged"].mean() < 0.01
    assert (verdicts["arrival_score"] >= 0.5).mean() < 0.01


def test_fields_that_are_declared_midway_are_learned_from_then_on(site):
    half, replay = len(site.events) // 2, Replay()
    replay.feed(site.events[:half])
    replay.store.declare(SITE.declared)
    replay.feed(site.events[half:])
    replay.sweep()
    assert hidden_ap(replay, site.truth) > hidden_ap(replayed(site.events), site.truth) + 0.01
