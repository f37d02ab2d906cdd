"""A site's own fields over HTTP and in the console, on a real Kafka and Redis."""

import pytest
from playwright.sync_api import expect

from benchmarks.service_rig import until
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.snapshot import save_snapshot
from shillwatch.stream_app.redis import open_store
from tests.models.sites import SELLER, SITE, SITE_FILE, replayed, traffic

MARKUP = "<img src=x onerror=alert(1)>/../{{7*7}}"


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    replay = replayed(traffic(3_000, declared=SITE.declared).events, store=MemoryStore(SITE))
    save_snapshot(replay.store, path := tmp_path_factory.mktemp("web") / "site.snapshot")
    return path


@pytest.fixture(scope="module")
def server(serving, snapshot):
    with serving("--config", SITE_FILE, start_from=snapshot) as server:
        yield server


def review(id_, **fields):
    return {"type": "review", "review_id": id_, **fields}


def test_posted_values_are_shown_and_link_their_reviews(server):
    attributes = {
        "verified": False,
        "order_value": 0.25,
        "platform": "web",
        "account_created": "1968-05-01T00:00:00Z",
    }
    server.post(
        [review("one", device_id="a/b", seller=7, **attributes), review("two", device_id="a/b")]
    )
    one, two = (server.get(f"/v1/reviews/{id_}") for id_ in ("one", "two"))
    assert (one["links"], one["attributes"]) == ({"device_id": "a/b", "seller": "7"}, attributes)
    assert (two["links"], two["attributes"]) == ({"device_id": "a/b"}, {})
    device = server.get("/v1/links/device_id/a%2Fb")
    assert (device["kind"], device["reviews"], device["links"]["seller"]) == ("device_id", 2, 1)
    assert [each["review_id"] for each in device["page"]] == ["two", "one"]
    server.post({"type": "trust", "kind": "device_id", "id": "a/b"})
    assert server.get("/v1/links/device_id/a%2Fb")["trusted"]


def test_a_bad_value_an_unknown_link_and_an_unknown_kind_are_named(server):
    refused = server.http.post("/v1/events", json=[review("ok"), review("bad", order_value="much")])
    assert (refused.status_code, refused.json()["field"], refused.json()["index"]) == (
        400,
        "order_value",
        1,
    )
    unknown = server.http.get("/v1/links/card/1")
    assert (unknown.status_code, "device_id, seller" in unknown.json()["error"]) == (404, True)
    assert server.http.get("/v1/alerts?kind=card").json()["field"] == "kind"
    assert server.http.get("/link?name=review&id=one").status_code == 404
    assert (
        "device_id" in server.get("/openapi.json")["components"]["schemas"]["Review"]["properties"]
    )


def test_a_moderator_goes_from_a_devices_alert_to_a_decision_and_a_trust(browser, server):
    (alert, *_) = server.get("/v1/alerts", kind="device_id", status="waiting")["alerts"]
    server.post(review("hostile", device_id=alert["subject"], seller=MARKUP, platform=MARKUP))
    faults = []
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.on("dialog", faults.append)
        page.on("console", lambda message: message.type == "info" or faults.append(message))
        page.goto("/sign-in")
        page.get_by_label("Your name").fill("Night shift")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Devices").click()
        page.get_by_role("link", name=alert["subject"]).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Device {alert['subject']}")
        page.get_by_role("link", name="Newest").click()
        expect(page.get_by_text(f"platform: {MARKUP}")).to_be_visible()
        page.get_by_role("button", name="as fake").click()
        expect(page.get_by_role("status")).to_contain_text("marked fake")
        page.get_by_role("button", name="Trust…").click()
        page.get_by_role("button", name="Trust", exact=True).click()
        expect(page.get_by_role("status")).to_contain_text("The device is trusted")
        page.goto("/decisions")
        expect(page.get_by_role("link", name=alert["subject"])).to_have_count(2)
        page.get_by_role("searchbox").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Seller {MARKUP}")
    assert faults == []
    assert server.get(f"/v1/links/device_id/{alert['subject']}")["alert"] is None


def test_it_declares_the_fields_of_a_new_namespace_after_naming_its_address(serving):
    with serving("--config", SITE_FILE) as server:
        assert "Newly declared: device_id (source)" in server.process.stderr.readline()
        server.post(review("first", device_id="d"))
        assert server.get("/v1/links/device_id/d")["reviews"] == 1


def test_it_follows_the_state_and_says_so_when_another_process_declares_otherwise(
    serving, snapshot
):
    with serving("--config", SITE_FILE, start_from=snapshot) as server:
        store = open_store(server.settings)
        store.declare([SELLER])
        until(lambda: "configuration disagrees" in server.http.get("/overview").text)
        server.post(review("later", device_id="d", seller="s"))
        assert server.get("/v1/reviews/later")["links"] == {"seller": "s"}
        assert server.http.get("/").status_code == 200
        store.declare(SITE.declared)
        until(lambda: "configuration disagrees" not in server.http.get("/overview").text)
        assert server.get("/v1/alerts", kind="device_id")["total"] > 0
