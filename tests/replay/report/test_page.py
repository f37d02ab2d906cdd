"""The page in a real browser."""

import shutil
from dataclasses import replace

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from shillwatch.replay.report import measure, render_report
from shillwatch.replay.report.charts import Axis, Bars, Line, bar_chart, line_chart
from shillwatch.replay.report.layout import Figure, Section, render_page

MARKUP = '"><script>x=1</script><img src=x>{{7*7}}'


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    assert executable, "These tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and afterwards checks that it fetched nothing and logged no error."""
    page, path = browser.new_page(), tmp_path / "report.html"
    requests, messages = set(), []
    page.on("request", lambda request: requests.add(request.url))
    page.on("console", lambda message: messages.append(message.text))

    def open_page(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert (requests, messages) == ({path.as_uri()}, [])


def report(findings):
    return render_report(findings, measure(findings))


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def test_the_page_shows_grades_plots_and_suspects(show, findings):
    page = show(report(findings))
    assert f"{measure(findings)['graded']['final']['ap']:.2f}" in page.inner_text("#section-1")
    assert page.locator("figure:has(svg) h3").all_inner_texts() == [
        "Precision and recall",
        "Calibration",
        "Quality over time",
        "First-time accounts",
        "Timeline",
        "Flag rate by rating",
        "Score distribution",
    ]
    assert "the alert threshold is 0.50" in page.inner_text("main")
    best = findings.reviews.filter(~pl.col("reported")).top_k(1, by="score")["review_id"].item()
    first_row = section(page, "Top reviews").locator("tbody tr").first.inner_text()
    assert best in first_row
    assert "The account never came back" in first_row
    last_campaign = section(page, "Campaigns").locator("details").last
    assert "3.27" not in last_campaign.inner_text()
    last_campaign.locator("summary").click()
    assert "4.61\t3.27" in last_campaign.inner_text()


def test_what_reviewers_wrote_stays_text(show, make_findings):
    page = show(report(make_findings(MARKUP, reviews=600)))
    assert page.locator("script, img").count() == 0
    assert MARKUP in page.title()
    for title in ("Campaigns", "Top reviews", "Top users", "Top IPs", "This run"):
        assert MARKUP in section(page, title).inner_text()


def test_chart_labels_stay_text(show):
    axis = Axis(MARKUP, label=lambda _: MARKUP)
    charts = [
        line_chart(MARKUP, [Line(MARKUP, [(0, 1), (1, None)], "dots")], axis, axis),
        bar_chart(MARKUP, [MARKUP], [Bars(MARKUP, [0])], MARKUP, axis),
    ]
    page = show(render_page("", "", [Section("", [Figure("", chart, "") for chart in charts])]))
    assert page.locator("script, img").count() == 0
    assert set(page.locator("svg text, .legend li").all_text_contents()) == {MARKUP}


def test_marks_stand_at_their_values_on_the_axis(show):
    chart = bar_chart("", ["a", "b"], [Bars("", [200, 930])], "", Axis(""))
    page = show(render_page("", "", [Section("", [Figure("", chart, "")])]))
    grid = [line.bounding_box()["y"] for line in page.locator(".grid").all()]
    low, high = (bar.bounding_box() for bar in page.locator("rect").all())
    ticks = page.locator("text[text-anchor=end]").all_text_contents()
    assert ticks == ["0", "200", "400", "600", "800", "1k"]
    assert low["y"] == pytest.approx(grid[1], abs=1)
    assert high["height"] / low["height"] == pytest.approx(930 / 200, rel=0.01)


def test_long_words_do_not_widen_the_page_on_a_phone(show, findings):
    reviews = findings.reviews.with_columns(text=pl.lit("x" * 100_000))
    page = show(report(replace(findings, reviews=reviews, source="y" * 500)))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_one_campaign_does_not_fill_the_top_reviews(show, findings):
    member = pl.col("campaign").eq_missing("c1")
    reviews = findings.reviews.with_columns(
        score=pl.when(member).then(1.0).otherwise("score"),
        text=pl.when(member).then(pl.lit("from the ring")).otherwise("text"),
    )
    page = show(report(replace(findings, reviews=reviews)))
    assert len(reviews.filter(member, ~pl.col("reported"))) > 2
    assert section(page, "Top reviews").get_by_text("from the ring").count() == 2


def test_spellings_of_an_address_count_together_and_placeholders_not_at_all(show, findings):
    network = ["2001:db8:a:1::5", "2001:DB8:A:1::6", "2001:0db8:000a:0001:0000:0000:0000:0007"]
    ips = [*network, "10.0.0.1", "::ffff:10.0.0.1", "10.0.0.12", *["unknown"] * 9]
    reviews = findings.reviews[:15].with_columns(ip=pl.Series(ips), flagged=True, reported=False)
    page = show(report(replace(findings, reviews=reviews)))
    rows = section(page, "Top IPs").locator("tbody tr").all_inner_texts()
    assert dict(row.split("\t")[1:3] for row in rows) == {
        "2001:db8:a:1::/64": "3",
        "10.0.0.1": "2",
        "10.0.0.12": "1",
    }


def test_users_whose_fakes_are_all_reported_come_last(show, findings):
    alerts = [alert for alert in findings.alerts if alert.kind == "user"]
    last = max(alert.subject for alert in alerts)
    reviews = findings.reviews.with_columns(flagged=True, reported=pl.col("user_id") != last)
    page = show(report(replace(findings, reviews=reviews)))
    assert len({alert.subject for alert in alerts}) > 1
    assert last in section(page, "Top users").locator("tbody tr").first.inner_text()
