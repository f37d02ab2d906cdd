"""What `restore` and `erase` say when they have not done what was meant."""

from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import save_snapshot
from shillwatch.stream_app.redis.connection import Connection


def test_a_restore_that_fills_redis_says_so_and_can_be_run_again(
    own_settings, events, shillwatch, tmp_path
):
    replay, client = Replay(), Connection(own_settings).client
    replay.feed(events[:100])
    save_snapshot(replay.store, tmp_path / "state")
    client.config_set("maxmemory", 1)
    assert "Nothing was changed" in shillwatch(own_settings, "restore", "state", status=1)
    client.config_set("maxmemory", 300_000)  # enough for the snapshot, but not beside Redis itself
    refusal = shillwatch(own_settings, "restore", "state", status=1)
    assert "is full" in refusal
    assert "run it again" in refusal
    client.config_set("maxmemory", 0)
    assert "Restored" in shillwatch(own_settings, "restore", "state")


def test_an_erasure_that_finds_nothing_names_the_namespace(settings, shillwatch):
    said = shillwatch(settings, "erase", "someone")
    assert f"Reviews erased: 0, in the namespace {settings.namespace}" in said
