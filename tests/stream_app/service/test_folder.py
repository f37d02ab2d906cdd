"""`serve --data` and the commands beside it, with no Kafka or Redis."""

import json
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import httpx
import polars as pl
import pytest

from benchmarks.audit import differing_alerts
from benchmarks.service_rig import all_rows, fold, until
from shillwatch.models.arrival.removal import expire_reviews
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.schema.frames import event_objects
from shillwatch.models.state.rows import State
from shillwatch.stream_app.erasure import erase_now
from shillwatch.stream_app.folder.feed import FeedReader
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.redis import read_status
from shillwatch.stream_app.settings import Settings
from tests.models.sites import event, frame, label, review, rows
from tests.stream_app.kafka.test_webhook import SECRET, receiver  # noqa: F401


@pytest.fixture
def local(tmp_path):
    return Settings(_env_file=None, data=tmp_path / "data")


def on_disk(settings):
    return b"".join(path.read_bytes() for path in settings.data.iterdir())


def read_feed(settings, **options):
    messages = []
    with closing(FolderStore(settings.data)) as store:
        FeedReader(store, **options).read(lambda _, document: messages.append(json.loads(document)))
    return messages


def test_no_answered_event_is_lost_to_kills_and_the_server_learns_and_sweeps(
    local, events, start_serve, shillwatch
):
    waiting, answered = list(event_objects(events)), 0
    for kill_at in (400, 1_200, 2_000, None):
        serve = start_serve(local).ready()
        with closing(FolderStore(local.data)) as store:
            ids = events[:answered].filter(type="review")["review_id"]
            assert (rows(store, ids)["state"] == State.POSTED).all()
        with suppress(httpx.TransportError):
            while answered < len(waiting):
                if answered == kill_at:  # in the middle of a later request
                    threading.Timer(0.05, serve.signal_all, [signal.SIGKILL]).start()
                serve.http.post(
                    "/v1/events", json=waiting[answered : answered + 20]
                ).raise_for_status()
                answered += 20
        assert (answered < len(waiting)) == bool(kill_at)
    until(lambda: any(line["reviews"] == 3_000 for line in serve.lines("Swept")))
    until(lambda: not differing_alerts(fold(read_feed(local), "alert_id"), serve.open_alerts(), {}))
    assert {"review", "ip", "campaign"} <= {each["kind"] for each in serve.open_alerts().values()}
    assert all(a["campaign"] for a in read_feed(local) if a["kind"] == "campaign" and a["score"])

    status = json.loads(shillwatch(local, "status", "--json"))
    assert (status["reviews"], status["reported"]) == (3_000, len(events) - 3_000)
    assert "is current, and frozen" in shillwatch(local, "model", "freeze")
    assert "in use by another" in shillwatch(local, "serve", "--port", 0, status=1)
    assert "worker" not in serve.http.get("/overview").text
    assert serve.stop() == 0
    store = FolderStore(local.data)
    nodes, sums = count_changes(store.schema, all_rows(store)[:0], all_rows(store))
    assert (store.counts(nodes) == sums).all()


def test_a_site_starts_from_its_history_erases_restores_and_moves_to_kafka(
    local, settings, events, start_serve, start_worker, shillwatch, tmp_path
):
    hers = [review("hers", 1, user_id="ann", text="Her own words"), label("hers", 2)]
    pl.concat([events[:1_500], frame(hers)]).write_ndjson(tmp_path / "history.jsonl")
    with (tmp_path / "history.jsonl").open("a") as file:
        file.write('{"type": "review"}\n')
    assert "1 rejected row" in shillwatch(local, "send", "history.jsonl")
    assert "Model         version" in shillwatch(local, "status")
    serve = start_serve(local).ready()
    shillwatch(local, "backup", "before.zip")
    assert "erased: 1" in shillwatch(local, "erase", "ann")
    serve.post([review("later", 3), label("later", 4)])
    shillwatch(local, "backup", "after.zip")

    assert "--force" in shillwatch(local, "restore", "before.zip", status=1)
    shillwatch(local, "restore", "before.zip", "--force")
    assert b"Her own words" not in on_disk(local)
    assert [serve.http.get(f"/v1/reviews/{id_}").status_code for id_ in ("hers", "later")] == [
        404
    ] * 2
    assert "holds more" in shillwatch(local, "backup", "after.zip", status=1)
    assert serve.post(review("newest"))["model_version"] > 0

    def differences():
        printed = shillwatch(local, "alerts", "--no-follow").splitlines()
        folded = fold(map(json.loads, printed), "alert_id")
        return differing_alerts(folded, serve.open_alerts(), {})

    until(lambda: not differences(), 30)
    shillwatch(settings, "restore", "after.zip")
    start_worker(settings).ready()
    assert read_status(settings).reviews == (events[:1_500]["type"] == "review").sum() + 1


def test_erased_words_leave_the_files_wherever_they_lie(local):
    store = FolderStore(local.data, create=True)
    for edit in range(2):
        for start in range(0, 1_500, 50):
            batch = []
            for n in range(start, start + 50):
                words = f"<who{n % 100}>" + "x" * (n * 37 % 6_000 if n % 7 == 0 else n % 300)
                batch.append(
                    review(f"r{n}", edit, user_id=f"<who{n % 100}>", text=words + "!" * edit)
                )
                batch.append(label(f"r{n}", edit, source="analyst", note=words[:1_000]))
            Detector(store).process(frame(batch))
    reader = FolderStore(local.data)
    with reader.database.reading():  # as a backup does, which keeps the log from being emptied
        reader.values(["any"])
        erase_now(local, "<who0>")
    Detector(store).process(frame([event("erase", 5, user_id=f"<who{n}>") for n in range(1, 60)]))
    left = on_disk(local)
    assert [n for n in range(100) if b"<who%d>" % n in left] == list(range(60, 100))


def test_a_webhook_gets_signed_alerts_and_resumes_after_a_restart(local, receiver, start_serve):  # noqa: F811
    options = "--webhook", f"http://127.0.0.1:{receiver.server_port}/"
    receiver.statuses += [500]
    for id_ in ("first", "second"):
        serve = start_serve(local, *options, SHILLWATCH_WEBHOOK_SECRET=SECRET).ready()
        serve.post([review(id_), label(id_, 1)])
        until(lambda id_=id_: receiver.received[1:] and receiver.received[-1][0] == id_)
        until(
            lambda: FolderStore(local.data).database.query(
                "SELECT 1 FROM notes WHERE name LIKE 'reader%'"
            )
        )
        assert serve.stop() == 0
    assert [subject for subject, _ in receiver.received] == ["first", "first", "second"]


def test_the_feed_keeps_a_groups_place_and_retracts_what_has_expired(local):
    store = FolderStore(local.data, create=True)
    Detector(store).process(frame([review("a"), label("a", 1)]))
    assert [each["subject"] for each in read_feed(local, group="g")] == ["a"]
    assert read_feed(local, group="g") == read_feed(local, only_new=True) == []
    expire_reviews(store, all_rows(store), float("inf"), 0)
    assert [(each["status"], each["revision"]) for each in read_feed(local, group="g")] == [
        ("retracted", 2)
    ]


def test_a_folder_that_is_not_ours_is_refused_untouched(local, shillwatch):
    assert "holds no state" in shillwatch(local, "status", status=1)
    assert "one or the other" in shillwatch(
        local, "status", "--data", "x", "--kafka", "a:1", status=1
    )
    FolderStore(local.data, create=True).close()
    assert local.data.stat().st_mode & 0o077 == 0
    file = local.data / "state.sqlite"
    for change, cause in (("user_version = 99", "version 99"), ("application_id = 1", "not Shill")):
        with closing(sqlite3.connect(file)) as database:
            database.execute(f"PRAGMA {change}")
        before = file.read_bytes()
        with pytest.raises(UserError, match=cause):
            FolderStore(local.data, create=True)
        assert file.read_bytes() == before
    (local.data.parent / file.name).write_text("Not a database at all, whatever its name says")
    with pytest.raises(UserError, match="damaged"):
        FolderStore(local.data.parent)


def test_the_live_demo_serves_arriving_traffic():
    command = [sys.executable, Path(__file__).parents[3] / "scripts/live_demo.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = demo.stdout.readline().split()[-3].rstrip(".")
            http = httpx.Client(base_url=url, trust_env=False)
            assert http.get("/v1/alerts").json()["total"] > 0
            until(lambda: 'route="/v1/events"' in http.get("/metrics").text)
        finally:
            demo.terminate()
    assert demo.returncode == 0
