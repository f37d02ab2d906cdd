"""Look-ups and paged alerts, checked against the events that went in."""

import re
from urllib.parse import quote

import polars as pl
import pytest

from shillwatch.models.state.rows import is_open


@pytest.fixture(scope="module")
def reviews(simulation):
    return simulation.events.filter(type="review").join(simulation.truth, on="review_id")


def all_alerts(client, **query):
    alerts, page = [], {"next": None}
    while not alerts or page["next"]:
        after = {"after": page["next"]} if page["next"] else {}
        page = client.get("/v1/alerts", params={"limit": 37} | query | after).json()
        alerts += page["alerts"]
        assert alerts
    assert len(alerts) == page["total"]
    return alerts


def test_a_review_comes_with_its_content_and_verdict(client, reviews):
    sent = reviews.filter("reported").row(0, named=True)
    found = client.get(f"/v1/reviews/{sent['review_id']}").json()
    for field in ("review_id", "user_id", "product_id", "rating", "text"):
        assert found[field] == sent[field]
    assert (found["score"], found["flagged"], found["filter"]) == (1, True, "fake")
    assert found["reasons"][0]["code"] == "reported"


@pytest.mark.parametrize(("kind", "field"), [("users", "user_id"), ("products", "product_id")])
def test_an_entity_counts_and_pages_its_reviews(client, reviews, kind, field):
    own = reviews.filter(pl.col(field) == reviews.filter("reported")[field].mode().min())
    address = f"/v1/{kind}/{own[field][0]}"
    found = client.get(address).json()
    assert (found["reviews"], found["reported"]) == (len(own), own["reported"].sum())
    assert (found["users"], found["products"]) == (
        own["user_id"].n_unique(),
        own["product_id"].n_unique(),
    )
    assert found["rating"] == pytest.approx(own["rating"].mean(), abs=0.006)
    for order in ("newest", "score"):
        paged = [
            review["review_id"]
            for offset in range(0, len(own), 3)
            for review in client.get(f"{address}?limit=3&offset={offset}&order={order}").json()[
                "page"
            ]
        ]
        assert sorted(paged) == sorted(own["review_id"])


def test_any_spelling_finds_an_address(store, apply, client_of):
    apply(
        {"type": "review", "review_id": "a", "ip": "2001:db8:aaaa:1::1"},
        {"type": "review", "review_id": "b", "ip": "2001:DB8:aaaa:1::2"},
    )
    for spelling in ("2001:db8:aaaa:1::9", "2001:db8:aaaa:1::/64"):
        found = client_of(store).get(f"/v1/ips/{spelling}").json()
        assert (found["id"], found["reviews"]) == ("2001:db8:aaaa:1::/64", 2)


@pytest.mark.parametrize("id_", ["a/b", "a?b#c", "50%", "line\nbreak\n", "评论", " a ", "x/"])
def test_any_id_can_be_looked_up(store, apply, client_of, id_):
    apply({"type": "review", "review_id": id_})
    client = client_of(store)
    assert client.get(f"/v1/reviews/{quote(id_, safe='')}").json()["review_id"] == id_
    assert client.get("/review", params={"id": id_}).status_code == 200


def test_what_is_absent_erased_or_only_labelled_is_not_found(store, apply, client_of):
    apply(
        {"type": "review", "review_id": "nobody's"},
        {"type": "review", "review_id": "gone", "user_id": "leaver", "ip": "192.0.2.9"},
        {"type": "label", "review_id": "early", "label": "fake"},
        {"type": "erase", "user_id": "leaver"},
    )
    client = client_of(store)
    for path in ("reviews/gone", "reviews/early", "users/leaver", "ips/192.0.2.9", "users/unknown"):
        response = client.get(f"/v1/{path}")
        assert (response.status_code, list(response.json())) == (404, ["error"])


def test_pages_of_alerts_hold_every_open_one_once_by_falling_score(client, store):
    alerts = all_alerts(client)
    stored = sum(is_open(table.all["verdict"]).sum() for table in store.tables.values())
    assert len({alert["alert_id"] for alert in alerts}) == len(alerts) == stored
    scores = [alert["score"] for alert in alerts]
    assert scores == sorted(scores, reverse=True)
    assert {alert["kind"] for alert in alerts} == {"review", "user", "ip", "product", "campaign"}
    assert all(bool(alert["campaign"]) == (alert["kind"] == "campaign") for alert in alerts)


def test_alerts_are_filtered(client, reviews):
    alerted = [alert["subject"] for alert in all_alerts(client, kind="review")]
    alerted = reviews.filter(pl.col("review_id").is_in(alerted))
    product, middle = alerted["product_id"].mode().min(), alerted["time"].median()
    for query, expected in [
        ({"status": "waiting"}, ~pl.col("reported")),
        ({"product": product}, pl.col("product_id") == product),
        ({"since": middle}, pl.col("time") >= middle),
        ({"until": middle}, pl.col("time") < middle),
    ]:
        found = {alert["subject"] for alert in all_alerts(client, kind="review", **query)}
        assert found == set(alerted.filter(expected)["review_id"])
    users = {alert["subject"] for alert in all_alerts(client, kind="user")}
    on_product = {alert["subject"] for alert in all_alerts(client, kind="user", product=product)}
    assert on_product == users & set(reviews.filter(product_id=product)["user_id"])
    assert client.get("/v1/alerts?product=unknown").json()["total"] == 0


@pytest.mark.parametrize("query", ["limit=0", "limit=501", "kind=shop", "after=1", "since=soon"])
def test_a_bad_parameter_is_named(client, query):
    response = client.get(f"/v1/alerts?{query}")
    assert (response.status_code, response.json()["field"]) == (400, query.partition("=")[0])


def test_a_snapshot_takes_no_events(client):
    response = client.post("/v1/events", json={"type": "review", "review_id": "r"})
    assert response.status_code == 409
    assert "read-only" in response.json()["error"]


def test_the_openapi_document_describes_what_is_served(client, reviews):
    response = client.get("/openapi.json")
    paths, schemas = response.json()["paths"], response.json()["components"]["schemas"]
    assert {"/v1/events", "/v1/reviews/{id}", "/v1/ips/{id}", "/v1/alerts"} <= paths.keys()
    assert set(re.findall(r'"#/components/schemas/(\w+)"', response.text)) <= schemas.keys()
    review = client.get(f"/v1/reviews/{reviews['review_id'][0]}").json()
    assert review.keys() == schemas["StoredReview"]["properties"].keys()


def test_metrics_name_routes_and_no_ids(client):
    client.get("/v1/users/some-person")
    metrics = client.get("/metrics").text
    assert 'route="/v1/users/{id}",status="404"' in metrics
    assert "some-person" not in metrics
