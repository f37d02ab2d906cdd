"""Tokens, hosts, origins and sizes."""

import pytest

from shillwatch.stream_app.web import access
from shillwatch.stream_app.web.guard import MAX_BODY_BYTES, MAX_FORM_BYTES

TOKEN = "a-tökén-of-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}".encode()}
PAGES = ["/", "/audit", "/decisions", "/overview", "/search?q=x", "/export?kind=user&id=x"]
PAGES += [f"/{kind}?id=x" for kind in ("review", "user", "ip", "product", "campaign")]


@pytest.fixture
def locked(client_of, store):
    client = client_of(store, TOKEN)
    client.follow_redirects = False
    return client


def sign_in(client, **fields):
    return client.post("/sign-in", data={"name": "Moderator", "token": TOKEN} | fields)


@pytest.mark.parametrize("path", ["/v1/alerts", "/v1/reviews/x", "/metrics", "/openapi.json"])
def test_the_api_needs_the_token(locked, path):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
        response = locked.get(path, headers=headers)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert locked.get(path, headers=BEARER).status_code in (200, 404)


def test_only_health_and_signing_in_need_no_token(locked):
    assert locked.post("/v1/events", content=b"{}").status_code == 401
    for path in PAGES:
        assert locked.get(path).headers["location"].startswith("/sign-in?back=%2F")
    for path in ("/decide", "/undo", "/trust"):
        response = locked.post(path, data={"note": "Seen before"})
        assert response.status_code == 401
        assert 'action="/sign-in"' in response.text
        assert "Seen before" in response.text
    assert locked.get("/healthz").json() == {"status": "ok"}


def test_the_console_signs_in_with_the_token_and_out_again(locked):
    assert sign_in(locked, token="wrong").status_code == 401
    assert sign_in(locked, name=" ").status_code == 400
    assert locked.get("/").status_code == 303
    response = sign_in(locked, back="/audit")
    assert response.headers["location"] == "/audit"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert "Moderator" in locked.get("/").text
    assert locked.get("/v1/alerts").status_code == 401  # a cookie is for the console alone
    locked.post("/sign-out")
    assert locked.get("/").status_code == 303


@pytest.mark.parametrize("other", [None, "another-token"])
def test_a_session_of_another_server_is_worthless(locked, client_of, store, other):
    elsewhere = client_of(store, other)
    sign_in(elsewhere, token=other or "")
    assert elsewhere.cookies
    locked.cookies.update(elsewhere.cookies)
    assert locked.get("/").status_code == 303


@pytest.mark.parametrize(
    "back", ["//a.invalid", "https://a.invalid", "/\\a.invalid", "/\t/a.invalid"]
)
def test_signing_in_never_leads_to_another_site(locked, back):
    assert sign_in(locked, back=back).headers["location"] == "/"


def test_guessing_is_slowed_but_one_stale_token_locks_nobody_out(locked, monkeypatch):
    monkeypatch.setattr(access.time, "time", lambda: 2e9)

    def status(token):
        return locked.get(
            "/metrics", headers={"Authorization": f"Bearer {token}".encode()}
        ).status_code

    assert {status("stale") for _ in range(2 * access.GUESSES_A_MINUTE)} == {401}
    assert status(TOKEN) == 200
    assert [status(guess) for guess in range(access.GUESSES_A_MINUTE)][-1] == status(TOKEN) == 429
    monkeypatch.setattr(access.time, "time", lambda: 2e9 + 60)
    assert status(TOKEN) == 200


@pytest.mark.parametrize(
    "host", ["a.invalid", "localhost.a.invalid", "192.0.2.1", "a@localhost", ""]
)
@pytest.mark.parametrize("path", ["/", "/v1/alerts", "/healthz"])
def test_a_foreign_host_header_is_refused(client, host, path):
    response = client.get(path, headers={"Host": host})
    assert response.status_code == 400
    assert "SHILLWATCH_ALLOWED_HOSTS" in response.text


def test_own_and_listed_host_names_are_served(client_of, store):
    client = client_of(store, hosts=["", " Moderation.invalid"])
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1", "moderation.invalid:443"):
        assert client.get("/healthz", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://a.invalid"},
        {"Origin": "http://127.0.0.1:8001"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
@pytest.mark.parametrize("path", ["/decide", "/sign-in", "/v1/events"])
def test_a_post_from_another_origin_is_refused(client, headers, path):
    assert client.post(path, headers=headers).status_code == 403
    assert client.post(path, headers={"Origin": "http://127.0.0.1:8000"}).status_code != 403


def test_large_bodies_are_refused(client):
    assert client.post("/v1/events", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    chunks = iter([b"name=", b"a" * MAX_FORM_BYTES])  # of no stated length
    assert client.post("/sign-in", content=chunks, headers=form).status_code == 413


@pytest.mark.parametrize("path", ["/", "/nowhere", "/v1/alerts"])
def test_every_answer_forbids_other_sources_and_caching(client, path):
    headers = client.get(path).headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
