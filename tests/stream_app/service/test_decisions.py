"""Decisions of the console, through several servers and through the loss of Kafka or Redis."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from benchmarks.service_rig import until
from scripts.services import KafkaServer


def signed_in(serve, name):
    serve.ready().http.follow_redirects = True
    serve.http.post("/sign-in", data={"name": name})
    return serve


def form(serve, review_id, label):
    page = serve.http.get("/review", params={"id": review_id}).text
    return {"decision": re.search(f'value="({label} [^"]+)"', page)[1], "note": "Why"}


def trail(serve, review_id):
    response = serve.http.get("/export", params={"kind": "review", "id": review_id})
    return response.is_success and response.json()["trail"]


def reviews(ids):
    return [{"type": "review", "review_id": id_, "text": f"Text of {id_}"} for id_ in ids]


def test_one_wins_across_two_servers_and_a_rebuild_gives_the_same_trails(
    own_settings, own_redis, start_serve, start_worker
):
    servers = [signed_in(start_serve(own_settings), name) for name in ("One", "Two")]
    start_worker(own_settings).ready()
    ids = [f"r{n}" for n in range(20)]
    servers[0].post(reviews(ids))
    with ThreadPoolExecutor(2) as pool:
        for id_ in ids:
            forms = list(map(form, servers, [id_] * 2, ("fake", "genuine")))
            pages = pool.map(
                lambda each, data: each.http.post("/decide", data=data), servers, forms
            )
            assert sorted('class="done saved"' in page.text for page in pages) == [False, True]
    trails = [trail(servers[0], id_) for id_ in ids]
    assert [entry["evidence"]["text"] for (entry,) in trails] == [f"Text of {id_}" for id_ in ids]
    redis.from_url(own_redis.url).flushall()
    until(lambda: [trail(servers[1], id_) for id_ in ids] == trails)


@pytest.fixture
def own_kafka():
    with KafkaServer() as server:
        yield server


def test_a_decision_during_an_outage_of_kafka_is_saved_and_reaches_it_later(
    own_settings, own_kafka, own_redis, start_serve, start_worker
):
    settings = own_settings.model_copy(update={"kafka": own_kafka.address})
    serve, client = signed_in(start_serve(settings), "One"), redis.from_url(own_redis.url)
    serve.post(reviews(["r"]))
    own_kafka.kill()
    assert "marked fake" in serve.http.post("/decide", data=form(serve, "r", "fake")).text
    saved = trail(serve, "r")
    own_kafka.start()
    until(lambda: not client.exists(f"{settings.namespace}:outbox"), 180)
    start_worker(settings).ready()
    client.flushall()
    until(lambda: trail(serve, "r") == saved)
