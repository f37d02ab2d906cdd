"""What holds for any log of events, however it is batched, ordered or repeated."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from shillwatch.models.graph.nodes import COUNTERS, count_changes
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.keyed_rows import KeyIndex
from tests.models.sites import alerts, applied, counts, event, label, review, rows

IDS = ["a", "b", "c", "d"]
ids, days = st.sampled_from(IDS), st.integers(0, 6)
users, ips = st.sampled_from([None, "u", "v"]), st.sampled_from([None, "10.0.0.1", "10.0.0.2"])
texts = st.sampled_from([None, "ok", "one two three four five six seven eight nine"])
reviews = st.builds(
    review, ids, days, user_id=users, ip=ips, product_id=st.sampled_from([None, "p"]),
    rating=st.sampled_from([None, 1, 5]), text=texts,
)  # fmt: skip
labels = st.builds(
    label, ids, days, st.sampled_from(["fake", "genuine", "none"]),
    source=st.sampled_from(["filter", "analyst"]),
)  # fmt: skip
about_reviews = reviews | labels | st.builds(event, st.just("delete"), days, review_id=ids)
erasures = st.builds(event, st.just("erase"), days, user_id=st.just("u"))
logs = st.lists(about_reviews | about_reviews | erasures, min_size=1, max_size=12)


def state(store):
    """The rows, but for how often they were written."""
    found = rows(store, IDS)
    found["version"] = 0
    return found


def by_id(found):
    return sorted(found, key=lambda alert: (alert.alert_id, alert.revision))


@given(logs)
def test_counters_are_the_sum_of_the_rows(log):
    store = applied(log)
    found = rows(store, IDS)
    keys, sums = count_changes(Schema(), found[:0], found)
    assert np.array_equal(store.counts(keys), sums)
    assert store._counts.sum(axis=0).tolist() == sums.sum(axis=0).tolist()  # and nothing besides


@given(st.lists(about_reviews, min_size=1, max_size=12))
def test_batches_do_not_change_the_outcome(log):
    # An edit that moves a review to another account may change who counts as a newcomer.
    log = [each | {"user_id": "u" if each["review_id"] < "c" else "v"} for each in log]
    whole, single = applied(log), applied(*([each] for each in log))
    assert state(whole).tobytes() == state(single).tobytes()
    assert by_id(alerts(whole)) == by_id(alerts(single))


@given(logs)
def test_a_second_delivery_changes_nothing(log):
    once, twice = applied(log), applied(log, log)
    assert state(once).tobytes() == state(twice).tobytes()
    assert alerts(once) == alerts(twice)


@settings(max_examples=60)
@given(st.lists(about_reviews, min_size=1, max_size=12), st.randoms())
def test_order_does_not_change_review_and_label_counts(log, random):
    stores = applied(log), applied(random.sample(log, len(log)))
    for node in (("user", "u"), ("user", "v"), ("ip", "10.0.0.1"), ("product", "p")):
        first, second = ([counts(store, *node)[name] for name in COUNTERS[:3]] for store in stores)
        assert first == second


@given(st.lists(st.sets(st.integers(1, 40).map(lambda n: n << 30 | n % 3), max_size=30)))
def test_the_key_index_is_a_dictionary_even_when_keys_collide(batches):
    index, expected = KeyIndex(), {}
    for batch in map(list, batches):
        for key in batch:
            expected.setdefault(key, len(expected))
        assert index.add(np.array(batch, np.uint64)).tolist() == [expected[key] for key in batch]
    assert index.find(np.array([*expected, 5], np.uint64)).tolist() == [*expected.values(), -1]
