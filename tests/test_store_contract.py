"""What every store promises. Each test runs in memory, on a real Redis and on SQLite."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shillwatch.models.detector import Detector
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import blank_rows, content_columns, join_rows
from shillwatch.models.state.store import (
    TABLES,
    Changes,
    Conflict,
    Position,
    row_type,
    until_committed,
    user_links,
)
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.settings import Settings
from tests.models.sites import DEVICE, SELLER, SITE, counts, frame, label, review, traffic

examples = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
KEYS = [1, 2, 256, 2**32, 2**32 + 1, 2**63, 2**64 - 1, int.from_bytes(b"*" * 8)]
CONTENT_SCHEMA = content_columns(Schema())
some_keys = st.lists(st.sampled_from(KEYS), unique=True, max_size=5)


@pytest.fixture
def store(new_store):
    return new_store()


def keys_of(*keys):
    return np.array(keys, np.uint64)


def next_rows(store, table, keys, seed=0):
    """Rows of random bytes that follow the stored ones."""
    dtype = row_type(store.schema, table)
    noise = np.random.default_rng(seed).bytes(dtype.itemsize * len(keys))
    rows = np.frombuffer(bytearray(noise), dtype)
    rows["key"], rows["version"] = keys, store.rows(table, keys)["version"] + 1
    return rows


def scanned(store, table):
    rows = join_rows([np.zeros(0, row_type(store.schema, table)), *store.scan(table)])
    return sorted(row.tobytes() for row in rows)


def content_of(keys, text):
    fields = dict.fromkeys(CONTENT_SCHEMA, [None] * len(keys))
    return pl.DataFrame(fields | {"key": keys, "text": [text] * len(keys)}, CONTENT_SCHEMA)


def test_unknown_keys_and_no_keys(store):
    for keys in (keys_of(7, 0, 7), keys_of()):
        for table in TABLES:
            dtype = row_type(store.schema, table)
            assert store.rows(table, keys).tobytes() == blank_rows(dtype, keys).tobytes()
        found = store.counts(keys)
        assert found.dtype == np.int32
        assert found.tolist() == [[0] * len(COUNTERS)] * len(keys)
        assert store.content(keys).equals(content_of(keys, None))
        assert store.content(keys).schema == CONTENT_SCHEMA
        assert store.trail(keys) == []
    assert store.reviews_of(7).tolist() == []
    assert (store.values(["a"]), store.values([]), store.positions()) == ([None], [], {})


@examples
@given(st.lists(st.tuples(st.sampled_from(["write", "drop", "forget"]), some_keys, st.text())))
def test_reviews_behave_like_a_dictionary(new_store, steps):
    store, rows, texts, trail = new_store(), {}, {}, set()
    for number, (action, chosen, text) in enumerate(steps):
        keys = keys_of(*chosen)
        written = next_rows(store, "reviews", keys, number)
        changes = Changes(rows={"reviews": written})
        rows |= {key: row.tobytes() for key, row in zip(chosen, written, strict=True)}
        if action == "write":
            changes.content = content_of(keys, text)
            changes.trail = [(key, text.encode()) for key in chosen]
            texts |= dict.fromkeys(chosen, text)
            trail |= set(changes.trail)
        else:
            changes.forgotten = keys
            texts |= dict.fromkeys(chosen)
            changes.trail = [(key, b"anew") for key in chosen] if action != "drop" else []
            trail = {entry for entry in trail if entry[0] not in chosen} | set(changes.trail)
        if action == "drop":
            changes.dropped = keys
            rows = {key: row for key, row in rows.items() if key not in chosen}
        store.commit(changes)

        asked = keys_of(*KEYS, *KEYS)
        blank = {
            key: blank_rows(row_type(store.schema, "reviews"), keys_of(key)).tobytes()
            for key in KEYS
        }
        assert store.rows("reviews", asked).tobytes() == b"".join(map((blank | rows).get, KEYS * 2))
        assert store.content(asked)["text"].to_list() == list(map(texts.get, KEYS * 2))
        assert sorted(store.trail(asked)) == sorted(trail)
        assert scanned(store, "reviews") == sorted(rows.values())


amounts = st.integers(-(2**31), 2**31 - 1) | st.sampled_from([0, 1, -1, 127, 128, -128, -129, 255])
deltas = st.lists(amounts, min_size=len(COUNTERS), max_size=len(COUNTERS))


@examples
@given(st.lists(st.dictionaries(st.sampled_from(KEYS[:3]), deltas), max_size=8))
def test_counters_add_up_and_go_back_to_nothing(new_store, commits):
    store, totals = new_store(), np.zeros((3, len(COUNTERS)), np.int32)
    for commit in commits:
        added = np.array(list(commit.values()), np.int32).reshape(-1, len(COUNTERS))
        store.commit(Changes(counts=(keys_of(*commit), added)))
        totals[[KEYS.index(key) for key in commit]] += added
        assert store.counts(keys_of(*KEYS[:3])).tolist() == totals.tolist()
    store.commit(Changes(counts=(keys_of(*KEYS[:3]), -totals)))
    assert not store.counts(keys_of(*KEYS)).any()


@examples
@given(st.lists(st.dictionaries(st.integers(1, 24), st.sampled_from([0, 5, 5, 5, 6])), max_size=8))
def test_reviews_of_a_user_follow_their_rows(new_store, commits):
    store, owners = new_store(), {}
    for commit in commits:
        before = store.rows("reviews", keys_of(*commit))
        after = before.copy()
        after["user"], after["version"] = list(commit.values()), before["version"] + 1
        links = {"linked": user_links(after), "unlinked": user_links(before)}
        store.commit(Changes(rows={"reviews": after}, **links))
        owners |= commit
        for user in (5, 6):
            own = sorted(key for key, owner in owners.items() if owner == user)
            assert sorted(store.reviews_of(user).tolist()) == own


@pytest.mark.parametrize("cause", ["reviews", "subjects", "skipped version", "value", "absent"])
def test_a_conflict_writes_nothing(store, cause):
    keys = keys_of(1, 2)
    rows = {table: next_rows(store, table, keys) for table in TABLES}
    store.commit(Changes(rows=rows, values={"a": b"1"}))
    before = {table: scanned(store, table) for table in TABLES}
    changes = Changes(
        rows={table: next_rows(store, table, keys_of(3, 1, 2), 1) for table in TABLES},
        counts=(keys, np.ones((2, len(COUNTERS)), np.int32)),
        content=content_of(keys, "new"),
        trail=[(1, b"entry")],
        values={"a": None, "b": b"2"},
        expected={"value": {"a": b"other"}, "absent": {"a": None}}.get(cause, {"a": b"1"}),
        positions={0: Position(5, 1.0)},
    )
    if cause in TABLES:
        changes.rows[cause]["version"][-1] = 1
    if cause == "skipped version":
        changes.rows["reviews"]["version"][0] = 2
    with pytest.raises(Conflict):
        store.commit(changes)
    assert {table: scanned(store, table) for table in TABLES} == before
    assert not store.counts(keys).any()
    assert store.content(keys)["text"].null_count() == 2
    assert (store.values(["a", "b"]), store.positions()) == ([b"1", None], {})
    assert store.trail(keys) == []


def test_entries_of_the_trail_can_be_found_and_struck(store):
    entries = [(key, b"note %d.*" % (key % 3)) for key in [*KEYS, *range(3, 2_500)]]
    store.commit(Changes(trail=entries))
    assert set(store.trail_containing(b"")) == set(entries)
    ones = {entry for entry in entries if entry[0] % 3 == 1}
    assert set(store.trail_containing(b"1.*")) == ones
    store.commit(Changes(struck=[*ones, (9, b"absent")], trail=[(1, b"instead")]))
    assert (store.trail_containing(b"1.*"), store.trail(keys_of(1))) == ([], [(1, b"instead")])


def test_values_may_be_empty_or_binary_and_can_be_removed(store):
    store.commit(Changes(values={"a": b"", "b": b"\0\xff"}, expected={"a": None}))
    assert store.values(["b", "a", "c"]) == [b"\0\xff", b"", None]
    store.commit(Changes(values={"b": None}, expected={"a": b""}))
    assert store.values(["a", "b"]) == [b"", None]


def test_a_position_never_goes_back(store):
    store.commit(Changes(positions={0: Position(2**40, 1767225600.125), 3: Position(1, -5.0)}))
    store.commit(Changes(positions={0: Position(9, 2e9), 3: Position(2, -7.0)}))
    assert store.positions() == {0: Position(2**40, 1767225600.125), 3: Position(2, -7.0)}


def test_reads_belong_to_the_caller(store):
    keys = keys_of(1)
    rows = next_rows(store, "reviews", keys)
    store.commit(Changes(rows={"reviews": rows}, counts=(keys, np.ones((1, len(COUNTERS)), "i4"))))
    store.rows("reviews", keys)["version"] += 5
    store.counts(keys)[:] = 9
    assert store.rows("reviews", keys)["version"].tolist() == [1]
    assert store.counts(keys).max() == 1


def test_a_stream_leaves_the_same_state_as_in_memory(store):
    events, reference = simulate(SimulationOptions(reviews=5_000)).events, MemoryStore()
    for target in (store, reference):
        detector = Detector(target)
        for batch in [*events.iter_slices(700), events[:300]]:
            detector.process(batch)
    assert scanned(store, "reviews") == scanned(reference, "reviews")
    reviews = reference.tables["reviews"].all
    nodes = np.concatenate([reviews["user"], reviews["ip"], reviews["product"]])
    assert (store.counts(nodes) == reference.counts(nodes)).all()
    assert store.content(reviews["key"]).equals(reference.content(reviews["key"]))


def test_declaring_and_removing_fields_leaves_the_same_state_as_in_memory(store):
    events, reference = traffic(2_000, declared=SITE.declared).events, MemoryStore()
    declarations = [[], [SELLER], SITE.declared, [DEVICE], SITE.declared]
    for target in (store, reference):
        for fields, batch in zip(
            declarations, events.iter_slices(len(events) // 5 + 1), strict=True
        ):
            target.declare(fields)
            Detector(target).process(batch)
    reviews = reference.tables["reviews"].all
    assert store.schema == reference.schema
    assert scanned(store, "reviews") == scanned(reference, "reviews")
    assert store.content(reviews["key"]).equals(reference.content(reviews["key"]))
    assert (store.counts(reference.nodes()) == reference.counts(reference.nodes())).all()
    found, values = store.reviews_and_values(np.tile(reviews["key"], 2), ["absent"])
    assert (found.tobytes(), values) == (reviews.tobytes() * 2, [None])


def test_a_writer_with_an_earlier_schema_cuts_no_row_short(redis_url, namespace):
    settings = Settings(_env_file=None, redis=redis_url, namespace=namespace)
    stale, current = open_store(settings), open_store(settings)
    current.declare([DEVICE])
    Detector(current).process(frame([review("r", device_id="x")], current.schema))
    Detector(stale).process(frame([label("r", 1)]))
    assert counts(current, "device_id", "x")["reported"] == 1


def test_writers_that_race_in_redis_lose_no_update(redis_url, namespace):
    keys, one = keys_of(1, 2), np.ones((2, len(COUNTERS)), np.int32)

    def write(_):
        store = open_store(Settings(_env_file=None, redis=redis_url, namespace=namespace))
        for _ in range(25):
            until_committed(
                store,
                lambda: Changes({"reviews": next_rows(store, "reviews", keys)}, counts=(keys, one)),
            )
        return store

    with ThreadPoolExecutor(4) as pool:
        store, *_ = pool.map(write, range(4))
    assert store.rows("reviews", keys)["version"].tolist() == [100, 100]
    assert (store.counts(keys) == 100).all()
