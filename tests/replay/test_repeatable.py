"""A replay is repeatable, sees no future, and can be saved and resumed."""

import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shillwatch.models.errors import UserError
from shillwatch.models.learning.model import Registry
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import FORMAT_VERSION, State
from shillwatch.models.state.undo import Overwritten
from shillwatch.replay.resuming import resume_from
from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import load_snapshot, save_snapshot
from tests.models.sites import (
    alerts,
    counts,
    frame,
    open_alerts,
    replayed,
    review,
    row,
    rows,
    traffic,
)

SITE = traffic(3_000, text="chinese")
IDS = SITE.truth["review_id"]
RELEASED_FORMATS = [1]
STORED = Path(__file__).with_name("snapshots")


@pytest.fixture(scope="module")
def whole():
    return replayed(SITE.events)


def scores(replay, ids=IDS, field="score"):
    return rows(replay.store, ids)["verdict"][field]


@pytest.mark.parametrize("cut", [1, 64, 65, 777, 2_500])
def test_cutting_the_log_leaves_earlier_arrival_scores(whole, cut):
    before = SITE.events[:cut]
    ids = before.filter(type="review")["review_id"]
    assert np.array_equal(
        scores(replayed(before), ids, "arrival_score"), scores(whole, ids, "arrival_score")
    )


def test_twice_gives_the_same(whole):
    assert replayed(SITE.events).reviews.tobytes() == whole.reviews.tobytes()


def test_every_event_twice_gives_the_same_weights_and_alerts(whole):
    doubled = replayed(pl.concat([SITE.events, SITE.events]).sort("time", maintain_order=True))
    assert np.array_equal(scores(doubled), scores(whole))
    assert doubled.learner.registry.current() == whole.learner.registry.current()
    assert open_alerts(doubled.store) == open_alerts(whole.store)
    assert len(alerts(doubled.store)) == len(alerts(whole.store))


@pytest.mark.parametrize(("cut", "overlap"), [(100, 0), (1_234, 0), (2_000, 500)])
def test_saving_and_resuming_gives_the_same_scores(whole, tmp_path, cut, overlap):
    first = Replay()
    first.feed(SITE.events[:cut])
    save_snapshot(first.store, tmp_path / "state")
    resumed = replayed(SITE.events[cut - overlap :], store=load_snapshot(tmp_path / "state").store)
    for field in ("arrival_score", "score", "flagged", "revision"):
        assert np.array_equal(scores(resumed, field=field), scores(whole, field=field))


def test_a_closing_sweep_is_shown_without_raising_alerts_and_taken_back_on_resuming(
    whole, tmp_path
):
    replay, unswept = Replay(), Replay()
    for each in (replay, unswept):
        each.feed(SITE.events)
    replay.store.overwritten = Overwritten()
    replay.sweep()
    save_snapshot(replay.store, tmp_path / "state", replay.store.overwritten)
    store = load_snapshot(tmp_path / "state").store
    assert np.array_equal(rows(store, IDS)["verdict"], rows(whole.store, IDS)["verdict"])
    assert alerts(store) == []
    store, held = resume_from(tmp_path / "state")
    assert np.array_equal(rows(store, IDS)["verdict"], rows(unswept.store, IDS)["verdict"])
    nodes = unswept.store.nodes()
    assert np.array_equal(store.counts(nodes), unswept.store.counts(nodes))
    assert Registry(store).current() == unswept.learner.registry.current()
    assert len(held) == len(alerts(replay.store)) - len(alerts(unswept.store))


def test_an_unknown_version_is_refused_untouched(whole, tmp_path):
    path = tmp_path / "newer"
    with zipfile.ZipFile(path, "w") as archive:
        header = {"format": "shillwatch-snapshot", "version": FORMAT_VERSION + 1}
        archive.writestr("shillwatch.json", json.dumps(header))
    before = path.read_bytes()
    with pytest.raises(UserError, match=f"format version {FORMAT_VERSION + 1}"):
        load_snapshot(path)
    with pytest.raises(UserError, match="format version"):
        save_snapshot(whole.store, path)
    assert path.read_bytes() == before


def with_zip_header(field, value):
    """Set a byte in the archive's last directory entry: 8 has its flags, and 10 its method."""

    def damage(data):
        at = data.rindex(b"PK\x01\x02") + field
        return data[:at] + bytes([value]) + data[at + 1 :]

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:500] + bytes(50) + data[550:],
        with_zip_header(10, 77),
        with_zip_header(10, 14),
        with_zip_header(8, 1),
    ],
)
def test_a_damaged_snapshot_is_refused(whole, tmp_path, damage):
    save_snapshot(whole.store, path := tmp_path / "state")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        load_snapshot(path)


@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_a_snapshot_of_every_released_format_opens_whole(version):
    """Keys, row layouts and term hashes are part of the format. Never remake these files."""
    replay = Replay(load_snapshot(STORED / f"version-{version}.snapshot").store)
    store = replay.store
    assert counts(store, "ip", "203.0.113.7")["reviews"] == 15
    assert counts(store, "user", "u0")["reported"] == 1
    stored = row(store, "r0")
    assert (stored["rating"], stored["length"], stored["verdict"]["revision"]) == (50, 64, 2)
    (text,) = store.content(rows(store, ["r0"])["key"])["text"]
    weights = dict(replay.learner.registry.current().text.explain("amazing soup 推荐"))
    assert min(weights["amazing"], weights["推荐"]) > 0 > weights["soup"]

    replay.feed(frame([review("new", 101, text=text), review("again", 1, user_id="erased")]))
    assert np.array_equal(row(store, "new")["copies"], stored["copies"])
    assert row(store, "again")["state"] == State.ERASED
    assert replay.sweep().flagged.sum() >= 15


def test_a_snapshot_of_format_2_opens_with_its_declared_fields():
    """It holds `simulate --reviews 300 --seed 2` with examples/site.toml."""
    store = load_snapshot(STORED / "version-2.snapshot").store
    site, fresh = traffic(300, 2, declared=store.schema.declared), Replay(MemoryStore(store.schema))
    fresh.feed(site.events)
    old, new = (rows(each, site.truth["review_id"]) for each in (store, fresh.store))
    for column in ("time", "filter", "copies", *(field.column for field in store.schema.fields)):
        assert np.allclose(old[column], new[column], rtol=0, atol=1), column
    assert old["verdict"]["revision"].min() > 0
    assert Replay(store).sweep().flagged.any()
