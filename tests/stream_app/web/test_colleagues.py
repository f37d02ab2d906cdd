"""Two moderators in Chromium, while a worker sweeps and events keep coming."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from playwright.sync_api import expect

from benchmarks.service_rig import Worker, until
from tests.stream_app.web.browsing import (
    TOKEN,
    click,
    go,
    queued,
    shown_id,
    signed_in,
    told,
    write_note,
)

_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def server(serving, snapshot):
    with serving(start_from=snapshot, token=TOKEN) as server, Worker(server.settings) as worker:
        worker.ready()
        yield server


@pytest.fixture
def one(browser, server):
    with signed_in(browser, server, "One") as page:
        yield page


@pytest.fixture
def two(browser, server):
    with signed_in(browser, server, "Two") as page:
        yield page


def labels(ids, label, **fields):
    return [{"type": "label", "review_id": id_, "label": label} | fields for id_ in ids]


class Ring:
    """New accounts that paste one text from one address."""

    def __init__(self, server, size):
        number, self._server = next(_numbers), server
        words = random.Random(number).choices("abcdefghijklmnopqrstuvwxyz   ", k=120)
        self.shared = {
            "ip": f"198.51.{number}.7",
            "product_id": f"lured{number}",
            "text": "".join(words),
        }
        self.ids = [f"ring{number}-{n}" for n in range(size)]
        self.write(self.ids)
        server.post(labels(self.ids[::2], "fake"))
        until(lambda: self.campaign and self.members(self.campaign) == set(self.ids))

    def write(self, ids):
        fields = {"type": "review", "rating": 5} | self.shared
        self._server.post([fields | {"review_id": id_, "user_id": f"by-{id_}"} for id_ in ids])

    @property
    def campaign(self):
        return self._server.get(f"/v1/reviews/{self.ids[0]}")["campaign"]

    def members(self, campaign):
        found = self._server.get(f"/v1/campaigns/{campaign}", limit=500)
        return set() if found["closed"] else {review["review_id"] for review in found["page"]}


def decided(server, ids):
    return [server.get(f"/v1/reviews/{id_}")["analyst"] for id_ in ids]


@pytest.mark.parametrize(("leaving", "joining"), [(3, 0), (1, 1), (12, 0)])
def test_a_sweep_between_opening_and_deciding_changes_nothing_of_what_is_decided(
    one, server, leaving, joining
):
    ring = Ring(server, 12)
    campaign, unseen = ring.campaign, [f"{ring.ids[0]}-late"] * joining
    one.goto(f"/campaign?id={campaign}")
    expect(one.locator("#shared")).to_contain_text(ring.shared["ip"])
    expect(one.locator("#shared")).to_contain_text(ring.shared["text"].split()[1])
    ring.write(unseen)
    server.post(labels(ring.ids[-leaving:], "genuine") + labels(unseen, "fake"))
    until(lambda: ring.members(campaign) == {*ring.ids[:-leaving], *unseen})
    click(one, "Confirm all 12")
    assert "12 reviews marked fake" in told(one)
    assert decided(server, ring.ids + unseen) == ["fake"] * 12 + [None] * joining
    expect(one.locator("#trail")).to_contain_text("Marked fake: 12 reviews · One")


def test_a_campaign_keeps_its_exceptions_and_its_trail_and_its_page_when_it_closes(one, server):
    ring = Ring(server, 8)
    campaign, innocent = ring.campaign, ring.ids[-1]
    one.goto(f"/campaign?id={campaign}")
    one.get_by_role("link", name=innocent, exact=True).focus()
    write_note(one, "Has a receipt")
    go(one, "g")
    until(lambda: innocent not in ring.members(campaign))
    one.reload()
    expect(one.locator("#former")).to_contain_text(innocent)
    expect(one.locator("#trail")).to_contain_text("Has a receipt")
    exported = server.get("/export", kind="campaign", id=campaign)
    assert [each["review_id"] for each in exported["former_reviews"]] == [innocent]
    assert [each["note"] for each in exported["trail"]] == ["Has a receipt"]
    click(one, "Overturn all 7")
    until(lambda: not ring.members(campaign))
    one.reload()
    expect(one.locator(".notice")).to_contain_text("closed this campaign")
    expect(one.locator("#reviews li[data-row]")).to_have_count(8)
    expect(one.locator("#trail .steps > li")).to_have_count(2)
    one.goto("/decisions?who=one&what=genuine")
    expect(one.locator("#deeds li").first).to_contain_text(f"Campaign {campaign}")


def test_a_merged_campaign_points_to_the_one_that_it_joined(one, server):
    large, small = Ring(server, 14), Ring(server, 6)
    earlier = small.campaign
    assert earlier != large.campaign
    large.write(small.ids)
    until(lambda: small.campaign == large.campaign)
    one.goto(f"/campaign?id={earlier}")
    one.locator(".notice a").click()
    assert shown_id(one) == large.campaign == server.get(f"/v1/campaigns/{earlier}")["merged_into"]


def test_two_who_decide_one_review_at_once_are_never_both_told_that_it_was_saved(one, two, server):
    ids = [f"contested{n}" for n in range(50)]
    server.post([{"type": "review", "review_id": id_} for id_ in ids])
    press = """([key, at]) => void setTimeout(
        () => document.querySelector(`[data-key=${key}]`).click(), at - Date.now())"""
    for id_ in ids:
        for page in (one, two):
            page.goto(f"/review?id={id_}")
        at = time.time() * 1000 + 100
        one.evaluate(press, ["f", at])
        two.evaluate(press, ["g", at])
        messages = {"fake": told(one), "genuine": told(two)}
        (winner,) = (label for label, message in messages.items() if f"marked {label}" in message)
        assert sum("has decided on it meanwhile" in each for each in messages.values()) == 1
        assert decided(server, [id_]) == [winner]
    trails = [server.get("/export", kind="review", id=id_)["trail"] for id_ in ids]
    assert {len(trail) for trail in trails} == {1}


def test_undo_takes_back_ones_own_act_and_restores_a_colleagues(one, two, server):
    server.post({"type": "review", "review_id": "disputed"})
    one.goto("/review?id=disputed")
    go(one, "f")
    two.goto("/review?id=disputed")
    go(two, "g")
    go(one, "u")  # from a stale page
    assert "Two has decided since" in told(one)
    assert decided(server, ["disputed"]) == ["genuine"]
    go(two, "3")
    two.keyboard.press("j")
    go(two, "u")
    for key in "uju":  # again, and on the colleague's row
        two.keyboard.press(key)
    two.goto("/decisions")
    assert decided(server, ["disputed"]) == ["fake"]
    expect(two.locator("#deeds li").first).to_contain_text("Undone by Two")
    go(one, "3")
    for key in "jj":
        one.keyboard.press(key)
    go(one, "u")
    assert decided(server, ["disputed"]) == [None]


def test_two_moderators_are_led_to_different_cases_and_keep_their_rows(one, two, server):
    chosen = []
    for page in (one, two):
        page.goto("/audit")
    assert one.locator("#drawn .id").inner_text() != two.locator("#drawn .id").inner_text()
    for page in (one, two):
        page.goto("/?kind=review")
        for key in "jjj":
            page.keyboard.press(key)
        chosen.append(page.locator(":focus").inner_text())
    assert not set(queued(one)[:10]) & set(queued(two)[:10])
    expect(two.locator("#queue li[data-row]").last).to_contain_text("With One")
    rows = queued(one)
    server.post(labels([rows[0], rows[1], rows[3]], "fake", source="analyst", actor="Three"))
    go(one, "g")
    expect(one.locator(":focus")).to_have_text(rows[4])
    opened = []
    for key in ("Enter", "n", "n", "n"):
        for page in (one, two):
            go(page, key)
            opened.append(shown_id(page))
    assert len(set(opened)) == 8
    assert opened[1] == chosen[1]


def test_a_walk_through_the_queue_shows_each_alert_once_while_scores_move(one, server, simulation):
    def waiting():
        found = server.get("/v1/alerts", status="waiting", limit=500)
        alerts = found["alerts"]
        while found["next"]:
            found = server.get("/v1/alerts", status="waiting", limit=500, after=found["next"])
            alerts += found["alerts"]
        return {alert["subject"]: alert for alert in alerts}

    def send_traffic():
        fakes = simulation.events.join(simulation.truth.filter("fake"), on="review_id")
        models = fakes.filter(type="review").select("user_id", "ip", "product_id", "text")
        for number, fields in enumerate(
            itertools.cycle(models.sample(fraction=1, shuffle=True, seed=0).to_dicts())
        ):
            if stop.wait(0.05):
                return
            id_ = f"traffic{number}"
            server.post(
                [
                    {"type": "review", "review_id": id_} | fields,
                    *labels([id_], ("fake", "genuine")[number % 2]),
                ]
            )

    stop, before, shown, by_api, cursor = Event(), waiting(), [], [], {}
    with ThreadPoolExecutor(1) as beside:
        traffic = beside.submit(send_traffic)
        one.goto("/")
        try:
            while True:
                shown += queued(one)
                if cursor is not None:
                    found = server.get("/v1/alerts", status="waiting", limit=40, **cursor)
                    by_api += [alert["subject"] for alert in found["alerts"]]
                    cursor = found["next"] and {"after": found["next"]}
                if not one.locator("#next-page").count():
                    break
                one.wait_for_timeout(1_000)
                go(one, "n")
        finally:
            stop.set()
        traffic.result()
    after = waiting()
    both = before.keys() & after.keys()
    assert sum(before[each]["score"] != after[each]["score"] for each in both) > 10
    # One that was retracted and raised again may have been away when its turn came.
    throughout = {
        each
        for each in both
        if after[each]["revision"] - before[each]["revision"] < 2
        or min(before[each]["score"], after[each]["score"]) > 0.9
    }
    for walk in (shown, by_api):
        assert len(walk) == len(set(walk)) > 60
        assert throughout <= set(walk)


def test_the_alert_comes_back_when_a_trust_runs_out(one, server):
    ip = Ring(server, 10).shared["ip"]
    until(lambda: server.get(f"/v1/ips/{ip}")["alert"])
    end = time.time() + 12
    server.post({"type": "trust", "kind": "ip", "id": ip, "until": end})
    while time.time() < end - 1:
        assert server.get(f"/v1/ips/{ip}")["alert"] is None
        time.sleep(0.2)
    until(lambda: server.get(f"/v1/ips/{ip}")["alert"])
    one.goto(f"/ip?id={ip}")
    assert one.locator(".heading .tag").all_inner_texts() == ["Open alert"]
