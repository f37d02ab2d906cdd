"""A site's configuration, and what its fields mean for single events."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.schema.config import MOST_LINKS, parse_config
from shillwatch.models.schema.events import BadEvent
from shillwatch.models.schema.fields import Schema, site_field
from shillwatch.models.schema.frames import event_objects
from shillwatch.models.signals import signals_of
from shillwatch.models.state.attributes import attribute_values
from shillwatch.models.state.memory_store import MemoryStore
from tests.models.sites import (
    DEVICE,
    SELLER,
    SITE,
    applied,
    counts,
    event,
    frame,
    label,
    on_arrival,
    review,
    row,
    rows,
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[links.a", "not valid TOML.*line 1|not valid TOML.*end of document"),
        ('[link.a]\nrole = "source"', "'link' is unknown"),
        ("links = 3", "`links` must be written as tables"),
        ('[links]\ndevice = "source"', "`links.device` must be written as a table"),
        ("[links.device]", r'\[links.device\] needs role = "source" or "target"'),
        ('[links.device]\nrole = ["source"]', r"\[links.device\] needs role"),
        ('[links.device]\nrole = "source"\nrol = 1', r"\[links.device\] has no setting 'rol'"),
        ('[links.a]\nrole = "target"\nids = "address"', r'\[links.a\].*needs role = "source"'),
        ('[attributes.age]\ntype = "int"', r"\[attributes.age\] needs type"),
        ('[links.ip]\nrole = "source"', "`ip` is a name that Shillwatch uses itself"),
        ('[attributes.score]\ntype = "number"', "`score` is a name"),
        ('[links."a/b"]\nrole = "source"', "'a/b' is no name"),
        ('[links."{0}"]\nrole = "source"', "is no name"),
        ('[links."=1+1"]\nrole = "source"', "is no name"),
        ('[links.a]\nrole = "source"\n[attributes.a]\ntype = "time"', "a is declared both"),
        (
            "".join(f'[links.l{n}]\nrole = "source"\n' for n in range(MOST_LINKS + 1)),
            "the limit is",
        ),
    ],
)
def test_a_bad_configuration_is_refused_by_name(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_config(text)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("device_id", ["d"]),
        ("device_id", "x" * 513),
        ("verified", "maybe"),
        ("order_value", "NaN"),
        ("order_value", 1e300),
        ("order_value", True),
        ("platform", {}),
        ("account_created", "last year"),
        ("account_created", "1850-01-01"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_value_is_refused_by_name(field, value):
    with pytest.raises(BadEvent, match=field):
        frame([review("r", **{field: value})], SITE)
    assert len(frame([review("r", **{field: value})])) == 1, "undeclared, it is ignored"


def test_only_a_user_an_ip_or_a_declared_link_can_be_trusted():
    assert len(frame([event("trust", 0, kind="seller", id="s")], SITE)) == 1
    for kind in ("product", "verified", "card"):
        with pytest.raises(BadEvent, match="kind"):
            frame([event("trust", 0, kind=kind, id="s")], SITE)


def test_values_come_back_as_they_were_given():
    given = {"verified": False, "order_value": 0.0, "account_created": "1965-03-01"}
    store = applied([review("a", **given), review("b", verified="true")], schema=SITE)
    found = attribute_values(SITE, rows(store, ["a", "b"]))
    assert [each.to_list() for each in found.values()] == [
        [False, True],
        [0, None],
        [-152_668_800, None],
    ]


@pytest.mark.parametrize("name", ["source", "id", "key", "version", "length", "设备", "Card No"])
def test_a_field_may_have_a_name_that_rows_or_other_events_use(name):
    schema = Schema(parse_config(f'[links."{name}"]\nrole = "source"'))
    events = [review("a", **{name: 7}), review("b", **{name: "7"}), label("a", 1, source="analyst")]
    found = counts(applied(events, schema=schema), name, "7")
    assert (found["reviews"], found["reported"]) == (2, 1)
    assert [each.get(name) for each in event_objects(frame(events, schema))][:2] == ["7", "7"]


def test_equal_values_of_different_links_and_placeholders_share_nothing():
    same = {"user_id": "x", "ip": "x", "device_id": "x", "seller": "x", "platform": "none"}
    store = applied(
        [review("a", **same), review("b", device_id="unknown", platform="none")], schema=SITE
    )
    assert [counts(store, name, "x")["reviews"] for name in ("device_id", "seller")] == [1, 1]
    assert on_arrival(store, "b", DEVICE.column, "source_reviews") is None
    assert on_arrival(store, "b", "category:platform", "category_reviews") == 1


def test_a_link_of_addresses_has_spellings_and_subnets():
    (link,) = parse_config('[links.signup_ip]\nrole = "source"\nids = "address"')
    addresses = ["203.0.113.7", "::ffff:203.0.113.7", "203.0.113.9"]
    store = applied(
        [review(str(n), signup_ip=a) for n, a in enumerate(addresses)], schema=Schema((link,))
    )
    assert on_arrival(store, "1", link.column, "source_reviews") == 1
    assert on_arrival(store, "2", link.column, "subnet_reviews") == 2


@pytest.mark.parametrize("link", [DEVICE, SELLER], ids=str)
def test_a_trusted_value_is_no_evidence_and_the_other_links_still_are(link):
    shared = {"device_id": "x", "seller": "x", "ip": "x"}
    trust = event("trust", 1, kind=link.name, id="x")
    store = applied([review("a", **shared), trust, review("b", 2, **shared)], schema=SITE)
    assert on_arrival(store, "b", link.column, f"{link.kind}_reviews") is None
    assert on_arrival(store, "b", "ip", "source_reviews") == 1


def test_changing_only_a_declared_value_is_an_edit():
    store = applied([review("a", device_id="x")], [review("a", 1, device_id="y")], schema=SITE)
    assert [counts(store, "device_id", id_)["reviews"] for id_ in "xy"] == [0, 1]
    assert row(store, "a")["verdict"]["revision"] == 2


@pytest.mark.parametrize("still_declared", [True, False])
def test_erasure_removes_declared_values_even_of_a_removed_field(still_declared):
    theirs = {"user_id": "u", "device_id": "x", "platform": "web", "order_value": 12}
    store = applied([review("a", **theirs)], schema=SITE)
    store.declare(SITE.declared if still_declared else [])
    Detector(store).process(frame([event("erase", 1, user_id="u")]))
    store.declare(SITE.declared)
    assert not any(store.content(rows(store, ["a"])["key"]).row(0)[1:])
    assert not any(row(store, "a")[field.column] for field in SITE.declared)
    assert len(store.nodes()) == 0


def test_a_removed_field_keeps_its_values_through_labels_edits_and_repeats():
    first = [review("a", device_id="x", text="old"), review("b", device_id="x")]
    store = applied(first, schema=SITE)
    store.declare([])
    Detector(store).process(frame([*first, review("a", 1, text="new"), label("b", 1), review("c")]))
    assert rows(store, ["a", "b"])["verdict"]["revision"].tolist() == [2, 2]
    store.declare([DEVICE])
    found = counts(store, "device_id", "x")
    assert (found["reviews"], found["reported"]) == (2, 1)
    content = store.content(rows(store, ["a", "b", "c"])["key"])
    assert content[DEVICE.frame_column].to_list() == ["x", "x", None]


def test_sending_a_history_again_fills_in_a_field_that_was_declared_since():
    history = [review(f"r{n}", n, device_id="x", verified=False) for n in range(30)]
    store = applied(history)
    store.declare(SITE.declared)
    Detector(store).process(frame(history, store.schema))
    Detector(store).process(frame(history))  # a late copy from before the declaration
    assert counts(store, "device_id", "x")["reviews"] == 30
    assert on_arrival(store, "r29", DEVICE.column, "source_reviews") is None


def test_another_role_for_the_same_name_is_another_field():
    store = applied([review("a", seller="s")], schema=SITE)
    store.declare([site_field("seller", "source")])
    assert counts(store, "seller", "s")["reviews"] == 0
    store.declare([SELLER])
    assert counts(store, "seller", "s")["reviews"] == 1


def test_every_signal_has_a_code_and_a_place_for_its_weights_of_its_own():
    signals = signals_of(SITE)
    assert (
        len({each.code for each in signals}) == len({each.key for each in signals}) == len(signals)
    )
    assert {"ip_reports", "device_id_reports", "seller_burst", "verified"} <= {
        s.code for s in signals
    }


ids, days = st.sampled_from("abc"), st.integers(0, 3)
values = st.sampled_from([None, "x", "y"])
reviews = st.builds(
    review, ids, days, user_id=values, device_id=values, seller=values, platform=values,
    verified=st.sampled_from([None, True, False]), rating=st.sampled_from([None, 5]),
)  # fmt: skip
happenings = (
    reviews
    | st.builds(label, ids, days)
    | st.builds(event, st.just("erase"), days, user_id=st.just("x"))
)
declarations = st.lists(st.sampled_from(SITE.declared), unique=True)


@given(st.lists(st.tuples(declarations, st.lists(happenings, min_size=1, max_size=5)), max_size=4))
def test_counters_are_the_sum_of_the_rows_whatever_is_declared_meanwhile(steps):
    store = MemoryStore()
    for fields, events in steps:
        store.declare(fields)
        Detector(store).process(frame(events, store.schema))
    found = rows(store, list("abc"))
    keys, sums = count_changes(store.schema, found[:0], found)
    assert np.array_equal(store.counts(keys), sums)
    assert set(store.nodes()) == set(keys)


@given(st.lists(reviews, min_size=1, max_size=8), st.randoms())
def test_order_and_repeats_do_not_change_which_version_is_kept(log, random):
    stores = applied(log, schema=SITE), applied(random.sample(log, len(log)), log, schema=SITE)
    first, second = (rows(store, list("abc")) for store in stores)
    assert all((first[field.column] == second[field.column]).all() for field in SITE.declared)
