"""POST /v1/events on a real Kafka and Redis, with no worker."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks.service_rig import read_topic, until
from scripts.services import RedisServer
from shillwatch.models.detector import Detector
from shillwatch.models.learning.model import Registry
from shillwatch.models.schema.events import MAX_EVENT_BYTES, Review, decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.restore import replace_state
from shillwatch.stream_app.web.intake import batches
from shillwatch.stream_app.web.intake.parsing import MAX_EVENTS, Posted
from shillwatch.stream_app.web.refusal import Refusal


@pytest.fixture(scope="module")
def server(serving):
    with serving() as server:
        yield server


def review(id_, **fields):
    return {"type": "review", "review_id": id_} | fields


def label(id_, value, **fields):
    return {"type": "label", "review_id": id_, "label": value} | fields


def test_a_review_is_answered_with_the_verdict_that_the_topic_gets(server):
    verdict = server.post(review("first", user_id=7, rating=5, text="服务很好, best place"))
    assert (verdict["review_id"], verdict["revision"], verdict["stage"]) == ("first", 1, "arrival")
    assert server.messages("scores", {"review_id": "first"}) == [verdict]
    assert verdict.items() <= server.get("/v1/reviews/first").items()
    assert server.get("/v1/users/7")["reviews"] == 1


def test_a_report_raises_an_alert_on_the_topic(server):
    server.post(review("shill"))
    assert server.post(label("shill", "fake"))["score"] == 1
    (alert,) = server.messages("alerts", {"subject": "shill"})
    assert alert in server.get("/v1/alerts")["alerts"]


def test_a_list_is_applied_and_answered_in_order(server):
    trust = {"type": "trust", "kind": "ip", "id": "192.0.2.1"}
    events = [review(1), label(1, "none"), label(1, "fake"), trust, label("not-yet", "fake")]
    answers = server.post(events)
    assert [answer.get("score") for answer in answers[:3]] == [1, 1, 1]
    assert answers[3:] == [{"accepted": True}] * 2
    assert server.post([]) == []


def test_the_logged_copy_changes_nothing_and_rebuilds_the_same_state(server):
    signed = {"actor": "rebuild"}
    server.post(review("kept", user_id="keeper", text="one", **signed))
    server.post(
        [review("kept", user_id="keeper", text="two", **signed), label("kept", "fake", **signed)]
    )
    logged = [
        decode_event(Schema(), json.dumps(m).encode()) for m in server.messages("events", signed, 3)
    ]
    before, rebuilt = server.get("/v1/users/keeper"), MemoryStore()
    live = open_store(server.settings)
    for store in (live, rebuilt):
        Detector(store).process(event_frame(Schema(), logged, None))
    assert server.get("/v1/users/keeper") == before
    assert (before["reviews"], before["reported"], before["page"][0]["text"]) == (1, 1, "two")
    (row,) = rows = rebuilt.tables["reviews"].all
    (stored,) = live.rows("reviews", rows["key"].copy())
    for field in ("time", "edited", "stamp", "filter", "filter_time"):
        assert row[field] == stored[field]


def test_a_request_sent_again_counts_once(server):
    first, second = (server.post(review("again", user_id="retrier")) for _ in range(2))
    assert first == second
    assert server.get("/v1/users/retrier")["reviews"] == 1


def test_a_retry_with_an_idempotency_key_overrides_nothing(server):
    def post_with_key():
        events = [label("keyed", "fake"), {"type": "erase", "user_id": "keyer"}]
        return server.http.post("/v1/events", json=events, headers={"Idempotency-Key": "k"}).json()

    server.post(review("keyed"))
    assert post_with_key()[0]["score"] == 1
    server.post([label("keyed", "genuine"), review("newer", user_id="keyer")])
    assert post_with_key()[0]["score"] == 0
    assert server.get("/v1/users/keyer")["reviews"] == 1


def test_events_that_are_dated_in_the_future_can_be_corrected(server):
    wild = [
        review("wild", text="ahead"),
        label("wild", "fake"),
        {"type": "erase", "user_id": "seer"},
    ]
    server.post([each | {"time": "2099-01-01"} for each in wild])
    server.post([review("wild", text="now", user_id="seer"), label("wild", "none")])
    found = server.get("/v1/reviews/wild")
    assert (found["text"], found["filter"]) == ("now", None)


def test_a_dry_run_gives_the_answers_and_stores_nothing(server, client):
    server.post([review("near", ip="192.0.2.9"), label("near", "fake")])
    events = [review("dry", ip="192.0.2.9", text="很好", time=1.7e9), label("absent", "fake")]
    answers = server.http.post("/v1/events?dry_run=true", json=events).json()
    assert server.http.get("/v1/reviews/dry").status_code == 404
    assert "dry" not in str(read_topic(server.settings, server.settings.events_topic))
    assert answers == server.post(events)
    refusal = server.http.post("/v1/events?dry_run=1", json=[{"type": "erase", "user_id": "u"}])
    assert (refusal.status_code, refusal.json()["index"]) == (400, 0)
    assert client.post("/v1/events?dry_run=true", json=events[0]).json()["model_version"] > 0


def test_concurrent_requests_each_get_their_own_answers(server):
    lists = [[review(f"c{n}-{i}", user_id="crowd") for i in range(n % 5 + 1)] for n in range(200)]
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(server.post, lists))
    ids = [[event["review_id"] for event in events] for events in lists]
    assert [[answer["review_id"] for answer in each] for each in answers] == ids
    assert server.get("/v1/users/crowd")["reviews"] == sum(map(len, ids))


@pytest.mark.parametrize(
    ("event", "field"),
    [
        (review("r", rating="five"), "rating"),
        (review("r", rating=6), "rating"),
        (review("r", time="soon"), "time"),
        (review("r", text="a" * 100_001), "text"),
        (review(""), "review_id"),
        ({"type": "review"}, "review_id"),
        ({"review_id": "r"}, "type"),
        ({"type": "like"}, "type"),
        (label("r", "bad"), "label"),
        ({"type": "erase", "user_id": "anonymous"}, "user_id"),
        ({"type": "trust", "kind": "ip", "id": "x", "until": "never"}, "until"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_event_is_named_and_its_list_is_not_applied(server, event, field):
    alone = server.http.post("/v1/events", json=event)
    assert (alone.status_code, alone.json()["field"]) == (400, field)
    listed = server.http.post("/v1/events", json=[review("innocent"), event])
    assert listed.json() == alone.json() | {"index": 1}
    assert server.http.get("/v1/reviews/innocent").status_code == 404


@pytest.mark.parametrize(
    "body",
    [b"", b"null", b"[", b"[null]", b"\xff", b'["\xff"]', b"[" * 100_000, b'{"a":' * 100_000],
    ids=range(8),
)
def test_a_body_that_is_no_event_is_refused(server, body):
    response = server.http.post("/v1/events", content=body)
    assert response.status_code == 400
    assert response.json()["error"]


def test_limits_of_length(server):
    events = [review(f"bulk-{number}") for number in range(MAX_EVENTS + 1)]
    assert server.http.post("/v1/events", json=events).status_code == 413
    assert len(server.post(events[:-1])) == MAX_EVENTS
    large = server.http.post("/v1/events", json=review("r", padding="a" * MAX_EVENT_BYTES))
    assert "larger than" in large.json()["error"]


def test_too_many_waiting_events_or_too_long_a_wait_refuse_only_that_request(server, monkeypatch):
    monkeypatch.setattr(batches, "MAX_WAITING_EVENTS", 3)

    def events(id_, count=1):
        return [Posted(Review(review_id=id_, time=1.7e9), 1.7e9)] * count

    async def flood(intake):
        requests = intake.submit(events("many", 3)), intake.submit(events("more"))
        taken, refused = await asyncio.gather(*requests, return_exceptions=True)
        assert (len(taken), refused.status_code) == (3, 429)
        with monkeypatch.context() as patch, pytest.raises(Refusal, match="503"):
            patch.setattr(batches, "MAX_WAIT_SECONDS", 0)
            await intake.submit(events("hasty"))
        (answer,) = await intake.submit(events("patient"))
        assert json.loads(bytes(answer))["review_id"] == "patient"

    with closing(batches.Intake(server.settings, lambda unsent: None)) as intake:
        intake.wait_until_ready()
        asyncio.run(flood(intake))


def test_an_erased_user_is_gone_from_every_answer(server):
    posted = review("private", user_id="leaver", ip="192.0.2.77", text="secret", time=1.7e9)
    server.post([posted, label("private", "fake", source="analyst", note="secret")])
    assert "secret" in server.http.get("/decisions").text
    server.post({"type": "erase", "user_id": "leaver"})
    assert server.post(posted) == {"accepted": True}
    for path in ("/v1/reviews/private", "/v1/users/leaver", "/v1/ips/192.0.2.77"):
        assert server.http.get(path).status_code == 404
    for path in ("/?status=open", "/decisions", "/v1/alerts"):
        assert not re.search("secret|private", server.http.get(path).text)


def test_a_restore_under_a_running_server_replaces_what_it_shows(serving, store):
    with serving() as server:
        server.post(review("old", user_id="old"))
        replace_state(Connection(server.settings), store)
        assert server.post(review("new"))["model_version"] == Registry(store).current().version
        assert server.http.get("/v1/users/old").status_code == 404
        assert server.get("/v1/alerts")["total"] > 0


def test_an_outage_of_redis_is_told_without_its_password_and_passes(serving):
    with RedisServer({"requirepass": "hunter2"}) as redis:
        url = redis.url.replace("//", "//:hunter2@")
        with serving(redis=url) as server:
            server.post(review("before", user_id="steady"))
            redis.kill()
            during = review("during", user_id="steady")
            for response in (server.http.post("/v1/events", json=during), server.http.get("/")):
                assert response.status_code == 503
                assert "Redis" in response.text
                assert "hunter2" not in response.text
            redis.start()
            server.post(during)
            assert server.get("/v1/users/steady")["reviews"] == 2
            server.process.terminate()
            assert "hunter2" not in server.process.stderr.read()


def test_revisions_still_rise_if_redis_was_emptied_while_nothing_ran(serving):
    with RedisServer() as redis, serving(redis=redis.url) as before:
        before.post(review("old"))
        reported = before.post(label("old", "fake"))
        before.messages("scores", reported)
        before.process.terminate()
        before.process.wait()
        Connection(before.settings).client.flushall()
        with serving(redis=redis.url, namespace=before.settings.namespace) as after:
            assert after.post(review("old", text="Edited"))["revision"] > reported["revision"]


def test_a_restart_on_an_intact_state_keeps_its_revisions(serving):
    with serving() as before:
        before.messages("scores", before.post(review("old")))
    with serving(namespace=before.settings.namespace) as after:
        assert after.post(review("new"))["revision"] == 1


def test_a_redis_that_is_set_to_evict_takes_no_events_until_that_is_mended(serving):
    with RedisServer() as redis, serving(redis=redis.url) as server:
        client = Connection(server.settings).client
        client.config_set("maxmemory-policy", "allkeys-lru")
        refusal = server.http.post("/v1/events", json=review("r"))
        assert refusal.status_code == 503
        assert "evict" in refusal.text
        until(lambda: server.http.get("/healthz").status_code == 503)
        client.config_set("maxmemory-policy", "noeviction")
        assert server.post(review("r"))["revision"] == 1
        until(lambda: server.http.get("/healthz").status_code == 200)
