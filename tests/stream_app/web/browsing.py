"""Shorthand for working the console in a browser."""

from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

TOKEN = "the-token-of-the-tests"

expect.set_options(timeout=30_000)


@contextmanager
def signed_in(browser, server, name, token=TOKEN, **options):
    """On the queue. No page may cause an error, a dialog or a request elsewhere."""
    faults = []
    with browser.new_context(base_url=server.url, **options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda m: "status of" in m.text or faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
        page.goto("/")
        sign_in(page, name, token)
        yield page
        if not page.is_closed() and context.cookies():
            context.request.post("/sign-out")  # or its holds would outlast the test
    assert faults == []


def sign_in(page, name, token=TOKEN):
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Access token").fill(token)
    go(page, "Enter")


def go(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def write_note(page, note):
    page.keyboard.press("w")
    page.keyboard.type(note)
    page.keyboard.press("Enter")


def told(page):
    return page.get_by_role("status").inner_text()


def shown_id(page):
    return parse_qs(urlsplit(page.url).query)["id"][0]


def open_first(page, kind):
    page.goto(f"/?kind={kind}")
    page.keyboard.press("j")
    go(page, "Enter")
    return shown_id(page)


def queued(page):
    return page.locator("#queue .line > a.id").all_inner_texts()
