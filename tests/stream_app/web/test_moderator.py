"""The moderator's path in Chromium, on a real Kafka and Redis."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.stream_app.web.browsing import (
    TOKEN,
    click,
    go,
    open_first,
    queued,
    shown_id,
    sign_in,
    signed_in,
    told,
    write_note,
)

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)> =1+1 {{7*7}} [red] \x1b[31m\"'>"


@pytest.fixture(scope="module")
def server(serving, snapshot):
    with serving(start_from=snapshot, token=TOKEN) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with signed_in(browser, server, "Moderator One") as page:
        yield page


def test_open_the_queue_read_a_campaign_overturn_a_review_and_see_the_retraction(page, server):
    expect(page.get_by_role("heading", name="Queue")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("link", name="Campaigns").click()
    page.keyboard.press("j")
    go(page, "Enter")
    for title in (
        "What ties it together",
        "Targets",
        "Timeline",
        "Neighbourhood",
        "Linked accounts",
    ):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    page.keyboard.press("j")
    go(page, "Enter")
    review = shown_id(page)
    expect(page.locator(".text")).to_have_text(server.get(f"/v1/reviews/{review}")["text"])
    assert page.locator(".text mark").count() > 0

    page.keyboard.press("w")
    page.keyboard.type("found a genuine receipt")  # its f, g and u are only letters here
    page.keyboard.press("Enter")
    assert server.get(f"/v1/reviews/{review}")["analyst"] is None
    go(page, "g")

    expect(page.locator(".steps")).to_contain_text("Marked genuine · Moderator One")
    expect(page.locator(".steps")).to_contain_text("found a genuine receipt")
    (alert,) = server.messages("alerts", {"subject": review})
    assert (alert["status"], alert["stage"], alert["score"]) == ("retracted", "label", 0)
    (event,) = server.messages("events", {"review_id": review})
    assert (event["label"], event["source"], event["actor"]) == (
        "genuine",
        "analyst",
        "Moderator One",
    )

    go(page, "u")
    assert server.messages("alerts", {"subject": review, "status": "raised"})


def test_the_queue_is_worked_through_by_keys(page, server):
    page.goto("/?kind=review")
    ids = page.locator("#queue a.id").all_inner_texts()
    page.keyboard.press("f")  # with no row chosen, it decides nothing
    for key in "jjjk":
        page.keyboard.press(key)
    go(page, "f")
    expect(page.locator(":focus")).to_have_text(ids[2])
    go(page, "g")
    decided = [server.get(f"/v1/reviews/{id_}")["analyst"] for id_ in ids[:4]]
    assert decided == [None, "fake", "genuine", None]
    go(page, "u")
    assert page.locator("#queue a.id").all_inner_texts()[:3] == [ids[0], ids[2], ids[3]]
    go(page, "Enter")
    assert shown_id(page) == ids[2]
    go(page, "n")
    assert shown_id(page) == ids[3]
    go(page, "1")
    assert queued(page)[:3] == [ids[0], ids[2], ids[3]]


def test_a_whole_campaign_is_confirmed_and_undone_and_earlier_decisions_stand(page, server):
    campaign = open_first(page, "campaign")

    def decisions():
        members = server.get(f"/v1/campaigns/{campaign}", limit=500)["page"]
        return {review["review_id"]: review["analyst"] for review in members}

    def waiting():
        alerts = server.get("/v1/alerts", status="waiting", kind="campaign")["alerts"]
        return campaign in [alert["subject"] for alert in alerts]

    untouched = decisions()
    page.keyboard.press("j")
    innocent = page.locator(":focus").inner_text()
    go(page, "g")  # in a row, it is for that review alone
    before = decisions()
    assert before == untouched | {innocent: "genuine"}
    page.keyboard.press("Escape")
    go(page, "f")
    assert decisions() == {id_: decision or "fake" for id_, decision in before.items()}
    assert not waiting()
    go(page, "3")
    page.keyboard.press("j")
    go(page, "u")
    assert decisions() == before
    assert waiting()


def test_a_decision_on_a_stale_page_changes_nothing(page, server):
    review = open_first(page, "review")
    server.post({"type": "label", "review_id": review, "label": "fake", "source": "analyst"})
    go(page, "g")
    expect(page.get_by_role("status")).to_contain_text("Nothing was changed")
    assert server.get(f"/v1/reviews/{review}")["analyst"] == "fake"


def test_a_group_that_has_grown_is_not_decided_unseen(page, server):
    def reported(id_):
        events = {"type": "review", "user_id": "grower"}, {"type": "label", "label": "fake"}
        server.post([event | {"review_id": id_} for event in events])

    reported("seen")
    page.goto("/user?id=grower")
    reported("unseen")
    go(page, "g")
    assert [server.get(f"/v1/reviews/{id_}")["analyst"] for id_ in ("seen", "unseen")] == [
        "genuine",
        None,
    ]


def test_a_decision_outranks_an_earlier_one_that_is_dated_in_the_future(page, server):
    label = {"type": "label", "label": "fake", "source": "analyst", "time": "2099-01-01"}
    server.post([event | {"review_id": "ahead"} for event in ({"type": "review"}, label)])
    page.goto("/review?id=ahead")
    go(page, "g")
    assert server.get("/v1/reviews/ahead")["analyst"] == "genuine"
    go(page, "u")
    assert server.get("/v1/reviews/ahead")["analyst"] == "fake"


def test_a_gateway_is_trusted_until_a_date(page, server):
    ip = open_first(page, "ip")
    page.keyboard.press("t")
    page.keyboard.type("a campus")
    page.get_by_label("Until the end of").fill("2150-06-30")
    go(page, "Enter")
    found = server.get(f"/v1/ips/{ip}")
    assert (found["trusted_until"], found["alert"]) == ("2150-07-01T00:00:00Z", None)
    expect(page.locator(".steps")).to_contain_text(
        "Trusted until the end of 2150-06-30 · Moderator One"
    )
    expect(page.locator(".heading .tag.good")).to_have_text("Trusted until the end of 2150-06-30")
    assert server.messages("alerts", {"subject": ip, "status": "retracted"})
    go(page, "u")
    assert not server.get(f"/v1/ips/{ip}")["trusted"]


def test_the_audit_draws_blind_and_counts_decisions(page, server):
    go(page, "2")
    drawn = []
    for key in "gfg":
        expect(page.locator(".score")).to_have_count(0)
        drawn.append(page.locator("#drawn .id").inner_text())
        page.keyboard.press("j")
        go(page, "Enter")  # to its account
        expect(page.locator("#around")).to_contain_text("The drawn one")
        assert not re.search(
            "score |Flagged|Open alert", page.locator("main .columns > div").first.inner_html()
        )
        assert all(
            link.get_attribute("href").startswith("/audit") for link in page.locator("main a").all()
        )
        go(page, key)
    events = server.messages("events", {"audit": True}, 3)
    assert {e["review_id"]: e["label"] for e in events} == dict(
        zip(drawn, ["genuine", "fake", "genuine"], strict=True)
    )
    tallies = re.findall(r"(\d+) of (\d+) drawn", page.locator("main").inner_text())
    assert [sum(map(int, column)) for column in zip(*tallies, strict=True)] == [1, 3]
    go(page, "u")
    expect(page.locator("#drawn .id")).to_have_text(drawn[-1])


def test_a_note_in_the_queue_is_only_text_and_goes_with_the_chosen_row(page, server):
    page.goto("/?kind=review")
    ids = queued(page)
    for key in "jj":
        page.keyboard.press(key)
    write_note(page, "fgu, a guest of the owner")
    go(page, "f")
    assert [server.get(f"/v1/reviews/{id_}")["analyst"] for id_ in ids[:3]] == [None, "fake", None]
    assert server.messages("events", {"review_id": ids[1], "note": "fgu, a guest of the owner"})
    expect(page.get_by_label("Why, for")).to_have_value("")


@pytest.mark.parametrize("pause", [0, 150])
def test_a_double_click_decides_one_review(page, server, pause):
    page.goto("/?kind=review")
    ids, box = queued(page), page.get_by_role("button", name="Fake").first.bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(pause)
    expect(page.get_by_role("status")).to_contain_text(ids[0])
    page.mouse.down(click_count=2)  # as if it had come after the next page
    page.mouse.up(click_count=2)
    page.goto("/decisions")
    assert [server.get(f"/v1/reviews/{id_}")["analyst"] for id_ in ids[:2]] == ["fake", None]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_note_outlives_an_edit_and_the_end_of_a_session(browser, server, scripts):
    review = {"type": "review", "review_id": f"noted-{scripts}", "text": "At first"}
    server.post(review)
    with signed_in(browser, server, "Moderator One", java_script_enabled=scripts) as page:
        page.goto(f"/review?id=noted-{scripts}")
        page.get_by_label("Why, for").fill("A long reason")
        server.post(review | {"text": "Now with a link"})
        click(page, "Genuine")
        assert "edited since you looked" in told(page)
        page.context.clear_cookies()
        page.wait_for_timeout(500)  # a second click at once would be a double click
        click(page, "Genuine")
        sign_in(page, "Moderator One")
        assert "Nothing was changed" in told(page)
        assert server.get(f"/v1/reviews/noted-{scripts}")["analyst"] is None
        click(page, "Fake")
        expect(page.locator(".steps q")).to_have_text("A long reason")
        expect(page.locator(".steps blockquote")).to_contain_text("Now with a link")


def test_the_history_and_the_export_keep_the_evidence_as_the_page_showed_it(page, server):
    id_ = open_first(page, "review")
    review = server.get(f"/v1/reviews/{id_}")
    reasons = page.locator(".weights span").all_inner_texts()
    alike = {name: review[name] for name in ("user_id", "ip", "product_id", "text", "rating")}
    server.post([{"type": "review", "review_id": f"alike{n}"} | alike for n in range(9)])
    go(page, "f")
    assert page.locator(".weights span").all_inner_texts()[1:] != reasons
    assert page.locator(".steps blockquote li").all_inner_texts()[-len(reasons) :] == reasons
    exported = server.get("/export", kind="review", id=id_)
    kept = exported["trail"][-1]["evidence"]
    assert [reason["text"] for reason in kept["reasons"]] == reasons
    for name in ("text", "score", "model_version", "revision"):
        assert kept[name] == review[name]
    assert exported["case"]["alert"]["subject"] == id_
    server.post({"type": "erase", "user_id": review["user_id"]})
    go(page, "3")
    page.keyboard.press("j")
    go(page, "Enter")
    expect(page.locator("main")).to_contain_text("Erased at its author's request")
    assert "Moderator One" in page.inner_text("main")
    assert not any(each in page.content() for each in (id_, review["text"][:20], *reasons))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_page_or_table_is_wider_than_a_phone(page, server, scheme):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme=scheme)
    cases = [
        f"/{kind}?id={open_first(page, kind)}" for kind in ("review", "user", "ip", "campaign")
    ]
    overflowing = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"
    for path in ("/", "/audit", "/decisions", "/overview", *cases):
        page.goto(path)
        assert page.locator("html, .card, .list").evaluate_all(overflowing) == [], path


def test_search_and_export(page, server):
    alert = server.get("/v1/alerts", kind="user")["alerts"][0]
    page.keyboard.press("/")
    page.keyboard.type(alert["alert_id"])
    go(page, "Enter")
    assert shown_id(page) == alert["subject"]
    with page.expect_download() as download:
        page.keyboard.press("e")
    evidence = json.loads(download.value.path().read_text())
    assert (evidence["exported_by"], evidence["case"]["alert"]) == ("Moderator One", alert)
    assert len(evidence["reviews"]) == evidence["case"]["reviews"]


def test_what_people_wrote_stays_text_on_every_page(page, server):
    fields = dict.fromkeys(("review_id", "user_id", "ip", "product_id", "text"), HOSTILE)
    signed = dict.fromkeys(("review_id", "actor", "note"), HOSTILE)
    label = {"type": "label", "label": "fake", "source": "analyst"}
    server.post([{"type": "review"} | fields, label | signed])
    named = {"id": HOSTILE, "q": HOSTILE, "product": HOSTILE, "status": "open"}
    for path in ("", "search", "decisions", "user", "ip", "product", "review"):
        page.goto(f"/{path}?{urlencode(named)}")
        expect(page.locator("main")).to_contain_text("<script>alert(1)</script>")
        expect(page.locator("main :is(script, img)")).to_have_count(0)
    assert page.locator(".text").text_content() == HOSTILE
    go(page, "g")
    expect(page.get_by_role("status")).to_contain_text("Review <script>alert(1)</script>")


def test_the_keys_are_listed_and_can_be_turned_off(page):
    page.keyboard.press("?")
    page.get_by_label("Use these keys").uncheck()
    page.reload()
    page.keyboard.press("j")
    expect(page.locator(":focus")).to_have_count(0)
