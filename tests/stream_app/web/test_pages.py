"""What the console's pages say, on full, bare and empty data."""

import html
import re
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shillwatch.models.graph.nodes import DAY
from shillwatch.models.learning.model import Registry
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.text.tokens import words
from shillwatch.replay.config_file import read_config
from shillwatch.replay.snapshot import load_snapshot
from shillwatch.stream_app.live.desk import MemoryDesk
from shillwatch.stream_app.web.queries.audit import estimates, next_draws
from shillwatch.stream_app.web.queries.cases import find_case
from shillwatch.stream_app.web.queries.columns import highest
from shillwatch.stream_app.web.queries.deeds import latest_deeds
from shillwatch.stream_app.web.queries.history import review_history
from shillwatch.stream_app.web.queries.neighbours import (
    GATEWAY_REVIEWS,
    linked_accounts,
    links_of,
    neighbourhood,
)
from shillwatch.stream_app.web.queries.overview import overview
from shillwatch.stream_app.web.queries.word_weights import weighed_text
from shillwatch.stream_app.web.reader import MemoryRows, Reader
from shillwatch.stream_app.web.walks import Walk
from tests.models.sites import applied, merged, replayed, traffic
from tests.models.sites import review as dated_review

SECTIONS = ["/", "/?status=open", "/audit", "/decisions", "/overview", "/overview?days=0"]
NOW = 1.8e9


def view_of(store):
    with Reader(store, MemoryRows(store)).view() as view:
        return view


def review(id_, **fields):
    return {"type": "review", "review_id": id_} | fields


def decision(id_, label, **fields):
    return {"type": "label", "review_id": id_, "label": label, "source": "analyst"} | fields


def test_every_kind_of_link_leads_to_a_page(client):
    waiting, seen = [*SECTIONS, "/?kind=campaign"], {}
    while waiting:
        address = waiting.pop(0)
        shape = re.sub(
            r"(id|after|product|offset|past|drawn|accounts|former)=[^&]*", r"\1", address
        )
        if len(seen.setdefault(shape, set())) < 2 and address not in seen[shape]:
            seen[shape].add(address)
            response = client.get(address)
            assert response.status_code == 200, address
            waiting += map(html.unescape, re.findall(r'(?:href|src)="(/[^"#]*)', response.text))
    assert {f"/{kind}?id" for kind in ("review", "user", "ip", "product", "campaign")} <= set(seen)


@pytest.mark.parametrize("path", SECTIONS)
def test_an_empty_store_has_every_section(client_of, path):
    assert client_of(MemoryStore()).get(path).status_code == 200


@pytest.mark.parametrize("store", [MemoryStore()])
def test_reviews_with_few_fields_and_wild_dates_have_pages(store, apply, client_of):
    apply(
        review("bare", time=0),
        review("early", user_id="u", time=-86_400, rating=0.1, text=" "),
        review("late", user_id="u", time="2199-12-31", text="\u200b"),
        review("anonymous", ip="192.0.2.1"),
        review("nowhere", ip="192.0.2.1", product_id="p"),
        decision("bare", "fake"),
        {"type": "delete", "review_id": "bare"},
        {"type": "trust", "kind": "user", "id": "u"},
    )
    cases = [f"/review?id={id_}" for id_ in ("bare", "early", "late", "anonymous")]
    cases += ["/user?id=u", "/user?id=u&offset=99", "/ip?id=192.0.2.1", "/product?id=p"]
    client = client_of(store)
    for path in SECTIONS + cases:
        assert client.get(path).status_code == 200, path
    assert "Trusted for good" in client.get("/decisions").text
    assert client.get("/export?kind=review&id=bare").json()["reviews"][0]["deleted"]


@pytest.mark.parametrize(
    ("path", "status"),
    [("/user?id=nobody", 404), ("/campaign?id=1", 404), ("/review", 400), ("/?since=x", 400)],
)
def test_an_error_is_a_page(client, path, status):
    response = client.get(path)
    assert response.status_code == status
    assert "Back to the queue" in response.text


def test_search_offers_everything_that_has_the_id(store, apply, client_of):
    apply(review("77", user_id="77", product_id="78"))
    client = client_of(store)
    assert re.findall(r'href="/(\w+)\?id=77"', client.get("/search?q=77").text) == [
        "review",
        "user",
    ]
    assert client.get("/search?q=+78+").url.path == "/product"
    assert client.get("/search?q=79").status_code == 404


def test_the_queues_last_day_is_included(store, apply, client_of):
    apply(review("dusk", time="2030-01-01T23:59:00Z"), decision("dusk", "fake"))
    client = client_of(store)
    assert "dusk" in client.get("/?status=open&since=2030-01-01&until=2030-01-01").text
    assert "dusk" not in client.get("/?status=open&since=2030-01-02&until=&kind=").text


def test_accounts_are_linked_by_an_ip_or_a_copy_but_not_by_a_gateway(store, apply):
    text = "one and the same long text that was pasted by two different accounts"
    apply(
        review("a1", user_id="a", ip="192.0.2.1", product_id="p", text=text),
        review("a2", user_id="a", ip="192.0.2.2"),
        review("b1", user_id="b", ip="192.0.2.1", product_id="p"),
        review("c1", user_id="c", text=text.upper()),
        *(review(f"g{n}", user_id=f"g{n}", ip="192.0.2.2") for n in range(GATEWAY_REVIEWS)),
    )
    case = find_case(view_of(store), "user", "a")
    accounts, total = linked_accounts(case, links_of(case, NOW), 0, 10)
    assert {each.node.id: each.shares for each in accounts} == {
        "b": ["IP"],
        "c": ["text"],
    }
    assert total == 2
    around = neighbourhood(case, links_of(case, NOW))
    names = {node.key: node.id for layer in around.layers for node in layer}
    assert {(names[edge.left], names[edge.right]) for edge in around.edges} == {
        *(("192.0.2.1", "a"), ("192.0.2.2", "a"), ("192.0.2.1", "b"), ("a", "p"), ("b", "p"))
    }


def test_a_reviews_history_is_in_order(store, apply):
    apply(
        review("r", time=NOW),
        {"type": "label", "review_id": "r", "label": "fake", "time": NOW + 1},
        decision("r", "genuine", time=NOW + 2, actor="One", note="A regular"),
        decision("r", "none", time=NOW + 3),
    )
    view = view_of(store)
    steps = review_history(store, view.rows(find_case(view, "review", "r").members))
    assert [(step.what, step.actor, step.note) for step in steps] == [
        ("Scored on arrival", None, None),
        ("Reported by the filter", None, None),
        ("Marked genuine", "One", "A regular"),
        ("Decision withdrawn", None, None),
    ]


def test_erasures_do_not_crowd_out_the_list_of_trusts(store, apply):
    apply(
        review("r", ip="192.0.2.1"),
        {"type": "trust", "kind": "ip", "id": "192.0.2.1", "time": NOW},
        {"type": "erase", "user_id": "leaver", "time": NOW + 1},
    )
    assert [deed.case.id for deed in latest_deeds(view_of(store), "", "", 0, 1)[0]] == ["192.0.2.1"]


def test_the_overview_matches_a_plain_count(store, apply):
    rows = store.tables["reviews"].all
    flagged = store.content(rows["key"][rows["verdict"]["model_flagged"]])["review_id"]
    apply(decision(flagged[0], "genuine"), *(decision(id_, "fake") for id_ in flagged[1:4]))
    recent = rows[rows["time"] > rows["time"].max() - 90 * DAY]
    apply(review("wild", time="2199-01-01"))
    view = view_of(store)
    whole, period = overview(view, NOW, 0), overview(view, NOW, 90).traffic
    assert (whole.flags_decided, whole.flags_overturned) == (4, 1)
    flags = recent["verdict"]["model_flagged"]
    assert (period.reviews, period.flagged) == (len(recent), flags.sum())
    assert period.flag_rates[4] == pytest.approx(flags[recent["rating"] == 50].mean())
    timeline = period.timeline
    assert sum(timeline.reported + timeline.flagged + timeline.others) == len(recent)
    scores = recent["verdict"]["model_score"][recent["filter"] == 0]
    for cost in period.costs:
        assert cost.alerts * period.days == pytest.approx((scores >= cost.threshold).sum())


def test_only_the_models_flags_count_towards_the_overturn_rate(store, apply):
    rows = store.tables["reviews"].all
    missed = store.content(rows["key"][~rows["verdict"]["model_flagged"]])["review_id"][:5]
    apply(*({"type": "label", "review_id": id_, "label": "fake"} for id_ in missed))
    apply(*(decision(id_, "genuine") for id_ in missed))
    assert overview(view_of(store), NOW, 0).flags_decided == 0


@pytest.mark.parametrize(
    ("days", "period", "rate"),
    [
        ([-20_000, *np.linspace(0, 10, 99)], 0, "10 a day, over 10 days"),
        ([*range(60), *[200] * 70], 30, "2.3 a day, over 30 days"),
        (np.linspace(9_000, 9_010, 50), 30, "5 a day, over 10 days"),
    ],
)
def test_rates_are_over_the_period_whatever_the_dates(client_of, days, period, rate):
    store = applied([dated_review(f"r{n}", float(day)) for n, day in enumerate(days)])
    assert rate in client_of(store).get("/overview", params={"days": period}).text


def test_a_rules_hits_have_a_tag_a_filter_and_a_row_in_the_overview(client_of, tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('[rules.middling]\nwhen = "rating = 3"\nthen = "alert"\nreason = "Three"\n')
    events = [dated_review(f"r{n}", n, rating=3 + n % 2) for n in range(8)]
    events += [decision(f"r{n}", label, time=NOW) for n, label in ((0, "fake"), (2, "genuine"))]
    client = client_of(applied(events, schema=Schema(read_config(config))))
    assert re.findall(r"review\?id=(r\d)", client.get("/?rule=middling").text) in (
        ["r4", "r6"],
        ["r6", "r4"],
    )
    page = client.get("/review?id=r4").text
    assert "Rule <bdi>middling" in page
    assert "Flagged</span>" not in page
    row = client.get("/overview").text.partition('id="rules"')[2]
    assert re.findall(r'<td class="number">(.*?)<', row)[:3] == ["4", "3", "50%"]
    assert client.get("/v1/alerts?rule=unknown").json()["field"] == "rule"


def test_a_dump_without_times_shows_no_dates(client_of):
    events = traffic(text="none").events
    client = client_of(replayed(events.with_columns(undated=pl.col("type") == "review")).store)
    paths = ["/", "/audit", "/overview"]
    for kind in ("review", "user", "ip", "campaign"):
        (alert,) = client.get("/v1/alerts", params={"kind": kind, "limit": 1}).json()["alerts"]
        paths.append(f"/{kind}?id={alert['subject']}")
    for path in paths:
        assert not re.search(r"20\d\d-\d\d-\d\d|\d a day", client.get(path).text), path


def test_reasons_have_todays_counts(store, apply, client_of):
    def on_the_ip(numbers):
        for n in numbers:
            apply(
                review(f"r{n}", ip="192.0.2.1"),
                {"type": "label", "review_id": f"r{n}", "label": "fake"},
            )

    on_the_ip(range(12))
    apply(review("late", ip="192.0.2.1"))
    on_the_ip(range(12, 19))
    client = client_of(store)
    assert "12 of 12 other reviews from this IP" in client.get("/v1/reviews/late").text
    for path in ("/review?id=late", "/export?kind=review&id=late"):
        assert "19 of 19 other reviews from this IP" in client.get(path).text


def test_labels_of_one_time_by_different_people_are_different_decisions(store, apply, client_of):
    for n in range(120):
        apply(review(f"r{n}"), decision(f"r{n}", "fake", time=NOW, actor=f"Person {n}"))
    client = client_of(store)
    pages = "".join(client.get(f"/decisions?offset={offset}").text for offset in (0, 50, 100))
    assert sorted(map(int, re.findall(r"Person (\d+)", pages))) == list(range(120))
    assert re.findall(r"Person (\d+)", client.get("/decisions?who=son+119").text) == ["119"]
    assert "No decision matches" in client.get("/decisions?what=trust").text


def test_a_trusted_source_links_no_accounts_and_the_others_come_in_pages(store, apply, client_of):
    apply(*(review(f"r{n}", user_id=f"u{n}", ip="192.0.2.1") for n in range(26)))
    client = client_of(store)
    pages = (client.get(f"/user?id=u0&accounts={offset}").text for offset in (0, 10, 20))
    linked = [re.findall(r'id=(u\d+)"><bdi>', page.partition('id="linked"')[2]) for page in pages]
    assert len({id_ for ids in linked for id_ in ids}) == 25
    apply({"type": "trust", "kind": "ip", "id": "192.0.2.1"})
    assert "No other account shares" in client_of(store).get("/user?id=u0").text


def test_the_end_of_the_queue_and_an_empty_audit_say_what_they_are(store, client_of):
    client = client_of(store)
    page = client.get("/?kind=campaign").text
    last = html.unescape(re.search(r'data-page="/(.*?)"', page)[1])
    end = client.get(f"/next{last}&past={int(last[-16:], 16)}")
    assert "You have reached the end" in end.text
    assert "No reviews yet" in client_of(MemoryStore()).get("/audit").text
    assert client.get("/v1/alerts", params={"after": "1" * 24}).json()["field"] == "after"


@given(st.lists(st.integers(1, 40), max_size=40))
def test_every_cursor_of_a_walk_stands_for_all_pages_before_it(sizes):
    desk, cursors, ends = MemoryDesk(), [None], np.cumsum([0, *sizes])
    for start, end in pairwise(ends):
        cursors.append(Walk(desk, cursors[-1], 60).cursor_after(list(range(start, end))))
    for cursor, end in zip(cursors, ends, strict=True):
        assert sorted(Walk(desk, cursor, 60).shown) == list(range(end))


def test_an_audit_estimates_the_fakes_that_are_left(store, apply, simulation):
    truth = dict(simulation.truth.select("review_id", "fake").iter_rows())
    keys = np.array(next_draws(view_of(store), 600), np.uint64)
    drawn = store.content(keys)["review_id"].to_list()
    assert len(set(drawn)) == 600
    assert not simulation.truth.filter("reported", pl.col("review_id").is_in(drawn)).height
    apply(*(decision(id_, "fake" if truth[id_] else "genuine", audit=True) for id_ in drawn))
    view = view_of(store)
    for name, estimate in estimates(view).items():
        pool = view.columns["undecided"] & (view.columns["flagged"] == (name == "flagged"))
        left = [truth[id_] for id_ in view.review_ids(np.flatnonzero(pool))]
        low, high = estimate.interval
        assert estimate.pool == len(left)
        assert low <= np.mean(left) <= high < low + 0.4


@pytest.fixture(scope="module")
def text_model(snapshot):
    return Registry(load_snapshot(snapshot).store).current().text


@given(text=st.text() | st.text("Ｂest PLACE！ßﬁ\u200b\u0301İ服务很好\n"))
def test_marking_words_never_changes_a_text(text_model, text):
    assert "".join(piece.text for piece in weighed_text(text_model, text)) == text


def test_the_heaviest_word_is_marked_however_it_is_written(text_model, simulation):
    plain = simulation.events["text"].drop_nulls()[0]
    word, weight = max(text_model.explain(plain), key=lambda pair: abs(pair[1]))
    wide = "".join(chr(ord(c) + 0xFEE0) if c.isalpha() else c for c in plain.upper())
    for text in (plain, wide, "\u200b".join(plain)):
        heaviest = max(weighed_text(text_model, text), key=lambda piece: abs(piece.weight))
        assert (words(heaviest.text), heaviest.weight) == ([word], weight)


@given(st.lists(st.integers(0, 3)), st.integers(1, 8))
def test_highest_is_the_start_of_a_full_sort(values, count):
    keys = np.random.default_rng(0).permutation(len(values))
    expected = sorted(range(len(values)), key=lambda at: (values[at], keys[at]), reverse=True)
    assert highest(np.array(values), keys, count).tolist() == expected[:count]


def test_the_overview_names_blind_spots_and_what_is_ignored(client_of):
    events = traffic(text="none", filter="praise").events
    behind_a_proxy = events.with_columns(ip=pl.when(type="review").then(pl.lit("10.0.0.1")))
    page = client_of(replayed(behind_a_proxy).store).get("/overview").text
    assert "Reviews with 4 stars: 0 of" in page
    assert "share 1 IP, as behind a proxy" in page


def test_a_surge_waits_in_the_queue_only_while_it_is_news(client_of):
    events = traffic(text="none", fake_share=0).events
    products = events["product_id"].value_counts().sort("count", "product_id")["product_id"][-2:]
    outages = [
        dated_review(f"x{day}-{n}", day + n / 40, product_id=product, rating=1 + n % 3)
        for product, day in zip(products, (100, 178), strict=True)
        for n in range(40)
    ]
    client = client_of(replayed(merged(events, outages)).store)
    found = {
        status: {
            each["subject"]
            for each in client.get(
                "/v1/alerts", params={"kind": "product", "status": status}
            ).json()["alerts"]
        }
        for status in ("open", "waiting")
    }
    assert found["open"] >= set(products)
    assert found["waiting"] == {products[1]}
    assert "This accuses nobody" in client.get("/product", params={"id": products[0]}).text
