"""A site's own fields through Kafka, the Faust agent and Redis, while declarations change."""

import json

import pytest
import redis

from benchmarks.audit import audit
from benchmarks.service_rig import (
    all_rows,
    fold,
    read_topic,
    send,
    until,
    wait_until_drained,
)
from shillwatch.models.detector import Detector
from shillwatch.stream_app.redis import open_store
from tests.models.sites import DEVICE, SELLER, SITE, SITE_FILE, frame, review, traffic

EVENTS = traffic(3_000, reported=0.5, declared=SITE.declared).events
REVIEWS = EVENTS.filter(type="review")


@pytest.fixture
def seller_only(tmp_path):
    (path := tmp_path / "seller.toml").write_text('[links.seller]\nrole = "target"\n')
    return str(path)


def stored_count(settings, field):
    return int((all_rows(open_store(settings))[field.column] != 0).sum())


def test_declared_links_get_alerts_and_a_bad_value_becomes_a_dead_letter(
    settings, start_worker, shillwatch
):
    worker = start_worker(settings, SHILLWATCH_CONFIG=str(SITE_FILE))
    send(settings, EVENTS)
    until(lambda: any(line["reviews"] == 3_000 for line in worker.lines("Swept")))
    wait_until_drained(settings)
    alerts = fold(read_topic(settings, settings.alerts_topic), "alert_id").values()
    devices = {each["subject"] for each in alerts if each["kind"] == "device_id"}
    assert devices
    assert devices <= set(REVIEWS[DEVICE.frame_column])
    assert "device_id (source), seller (target)" in shillwatch(settings, "status")

    send(settings, frame([review("bad")]).with_columns(verified=7))
    wait_until_drained(settings)
    (letter,) = read_topic(settings, settings.dead_letters_topic)
    assert "$.verified" in letter["cause"]
    assert worker.stop() == 0


def test_adding_and_removing_a_link_under_a_running_worker_loses_nothing(
    settings, start_worker, seller_only, shillwatch
):
    first = start_worker(settings, "--config", seller_only)
    send(settings, REVIEWS[:500])
    wait_until_drained(settings)

    second = start_worker(settings, "--config", str(SITE_FILE))
    assert (
        "device_id (source)"
        in until(lambda: first.lines("The declarations disagree"))[0]["message"]
    )
    until(lambda: "configuration disagrees" in shillwatch(settings, "status"))
    send(settings, REVIEWS[500:1_000])
    wait_until_drained(settings)
    with_device = REVIEWS[500:1_000][DEVICE.frame_column].count()
    assert stored_count(settings, DEVICE) == with_device, "both workers store the new field"

    assert (first.stop(), second.stop()) == (0, 0)
    third = start_worker(settings, "--config", seller_only)
    send(settings, REVIEWS[1_000:1_500])
    wait_until_drained(settings)
    assert "device_id" in third.lines("No longer declared")[0]["message"]
    assert stored_count(settings, DEVICE) == with_device
    assert stored_count(settings, SELLER) == REVIEWS[:1_500][SELLER.frame_column].count()
    assert json.loads(shillwatch(settings, "status", "--json"))["declared"] == {"seller": "target"}
    assert third.stop() == 0
    assert audit(settings, REVIEWS[:1_500])["counters that differ from their reviews"] == 0


def test_a_worker_without_a_configuration_removes_nothing_even_when_redis_is_emptied(
    own_settings, start_worker
):
    settings = own_settings
    open_store(settings).declare(SITE.declared)
    worker = start_worker(settings)
    send(settings, REVIEWS[:300])
    wait_until_drained(settings)
    assert worker.lines("The declarations disagree")
    redis.from_url(settings.redis_url).flushall()
    until(lambda: worker.lines("Declared again"))
    wait_until_drained(settings)
    assert stored_count(settings, DEVICE) == REVIEWS[:300][DEVICE.frame_column].count()


def test_send_without_a_configuration_keeps_the_fields_that_the_state_declares(
    settings, shillwatch, tmp_path
):
    open_store(settings).declare([DEVICE])
    (dump := tmp_path / "dump.csv").write_text("id,rating,device_id,other\nr1,5,d7,x\n")
    shillwatch(settings, "send", dump)
    (sent,) = read_topic(settings, settings.events_topic)
    assert (sent["device_id"], "other" in sent) == ("d7", False)


def test_a_backup_carries_the_declarations_and_removed_values(settings, shillwatch):
    store = open_store(settings)
    Detector(store).process(REVIEWS[:100])
    store.declare(SITE.declared)
    Detector(store).process(REVIEWS[100:200])
    store.declare([SELLER])
    shillwatch(settings, "backup", "state.zip")
    copy = settings.model_copy(update={"namespace": f"{settings.namespace}-copy"})
    assert "Newly declared: device_id" in shillwatch(
        copy, "restore", "state.zip", "--config", SITE_FILE
    )
    restored, keys = open_store(copy), all_rows(store)["key"]
    assert restored.content(keys).equals(store.content(keys))
    devices = all_rows(store)[DEVICE.column]
    assert restored.counts(devices).any()
    assert (restored.counts(devices) == store.counts(devices)).all()
