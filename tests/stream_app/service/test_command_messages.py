"""What `restore` and `erase` say when they have not done what was meant."""

import pytest

from shillwatch.models.detector import Detector
from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import save_snapshot
from shillwatch.stream_app.redis import open_store


@pytest.mark.parametrize("rules", ["+@all", "-info"])
def test_a_restore_that_does_not_fit_leaves_the_live_state_whole(
    own_settings, events, shillwatch, tmp_path, rules
):
    replay, store = Replay(), open_store(own_settings)
    client = store.connection.client
    replay.feed(events)
    save_snapshot(replay.store, tmp_path / "state")
    Detector(store).process(events[:100])
    client.setrange("not ours", 10_000_000, "x")
    used = client.info("memory")["used_memory"]
    client.execute_command("ACL", "SETUSER", "default", rules)

    client.config_set("maxmemory", used + 1_000_000)  # far more than the snapshot, but taken
    assert "Nothing was changed" in shillwatch(
        own_settings, "restore", "state", "--force", status=1
    )
    store.check()
    assert not client.keys("*ballast*")
    client.config_set("maxmemory", used + 6_000_000)
    assert "Restored" in shillwatch(own_settings, "restore", "state", "--force")
    assert "Restored" in shillwatch(own_settings, "restore", "state", "--force"), "its own room"


def test_an_erasure_that_finds_nothing_names_the_namespace(settings, shillwatch):
    said = shillwatch(settings, "erase", "someone")
    assert f"Reviews erased: 0, in the namespace {settings.namespace}" in said
