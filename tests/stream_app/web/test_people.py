"""Named tokens and their roles, sessions that end, and a sign-in proxy: nginx with TLS."""

import json
import re
import shutil
import subprocess

import httpx
import pytest
import redis
from playwright.sync_api import expect

from benchmarks.service_rig import Serve, until
from scripts.services import Server, free_ports
from shillwatch.models.errors import UserError
from shillwatch.stream_app.named_tokens import create_token, list_tokens, revoke_token
from shillwatch.stream_app.settings import Settings, load_settings
from tests.stream_app.web.browsing import TOKEN, click, go, sign_in, signed_in, told

ROLES = ("ingest", "viewer", "moderator", "admin")
REVIEW = {"type": "review", "review_id": "r", "user_id": "u", "ip": "192.0.2.1", "text": "Fine"}
DECISION = {"type": "label", "review_id": "r", "label": "fake", "source": "analyst"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def server(serving):
    with serving(token=TOKEN) as server:
        server.tokens = {role: create_token(server.settings, f"The {role}", role) for role in ROLES}
        server.post(REVIEW)
        yield server


@pytest.mark.parametrize(
    ("request_", "allowed"),
    [
        (REVIEW, "ingest admin"),
        (DECISION | {"source": "filter"}, "ingest admin"),
        ({"type": "delete", "review_id": "other"}, "ingest admin"),
        (DECISION, "moderator admin"),
        ({"type": "trust", "kind": "ip", "id": "192.0.2.9"}, "moderator admin"),
        ({"type": "erase", "user_id": "other"}, "admin"),
        ([REVIEW, DECISION], "admin"),
        *(
            (path, "viewer moderator admin")
            for path in ("/v1/alerts", "/v1/reviews/r", "/metrics", "/", "/export?kind=user&id=u")
        ),
    ],
)
def test_each_role_is_refused_what_it_may_not_do(server, request_, allowed):
    for role, token in server.tokens.items():
        if isinstance(request_, str):
            response = server.http.get(request_, headers=bearer(token))
        else:
            response = server.http.post("/v1/events", json=request_, headers=bearer(token))
        assert response.status_code == (200 if role in allowed else 403), role


def test_a_posted_decision_gets_its_tokens_name_and_the_evidence(server):
    server.post(REVIEW | {"review_id": "posted"})
    forged = {"review_id": "posted", "actor": "A colleague", "time": "2026-01-01"}
    forged["decision_record"] = {"evidence": {"score": 0, "text": "Never written"}}
    for _ in range(2):
        server.http.post(
            "/v1/events", json=DECISION | forged, headers=bearer(server.tokens["moderator"])
        )
    (entry,) = server.get("/export", kind="review", id="posted")["trail"]
    assert (entry["actor"], entry["evidence"]["text"]) == ("The moderator", "Fine")
    assert entry["evidence"]["revision"] == 1


def test_in_the_console_each_role_gets_only_its_own_actions(browser, server):
    server.post([REVIEW | {"review_id": "seen"}, DECISION | {"review_id": "seen", "actor": "Else"}])
    (entry,) = server.get("/export", kind="review", id="seen")["trail"]
    with signed_in(browser, server, "", server.tokens["ingest"]) as page:
        expect(page.get_by_role("alert")).to_contain_text("The role ingest may not read")
    with signed_in(browser, server, "", server.tokens["viewer"]) as page:
        page.goto("/review?id=seen")
        expect(page.locator("main")).to_contain_text("A viewer may not decide")
        for path in ("/decide", "/undo", "/trust"):
            assert page.request.post(path, form={"act": entry["act"]}).status == 403
    with signed_in(browser, server, "Else", server.tokens["moderator"]) as page:
        expect(page.locator(".who")).to_contain_text("The moderator")
        page.goto("/decisions?who=Else")
        expect(page.locator("#deeds button")).to_have_count(0)
        assert page.request.post("/undo", form={"act": entry["act"]}).status == 403
    with signed_in(browser, server, "The moderator") as page:
        expect(page.get_by_role("alert")).to_contain_text("has a token of its own")
    with signed_in(browser, server, "", server.tokens["admin"]) as page:
        page.goto("/decisions?who=Else")
        click(page, "Take back for them")
    assert server.get("/v1/reviews/seen")["analyst"] is None


@pytest.mark.parametrize("ending", ["signing out", "revoking"])
def test_a_copy_of_a_cookie_ends_with_its_session(browser, server, ending):
    token = create_token(server.settings, ending, "moderator")
    with signed_in(browser, server, "", token) as page:
        page.goto("/review?id=r")
        form = {"decision": page.locator("[data-key=g]").get_attribute("value")}
        cookies = {each["name"]: each["value"] for each in page.context.cookies()}
        with httpx.Client(base_url=server.url, cookies=cookies, trust_env=False) as copy:
            assert copy.get("/").status_code == 200
            if ending == "revoking":
                revoke_token(server.settings, ending)
            else:
                click(page, "Sign out")
            assert copy.get("/").headers["location"].startswith("/sign-in")
            assert copy.post("/decide", data=form).status_code == 401


def test_tokens_are_stored_hashed_and_outlive_redis_and_a_restore(
    own_redis, own_settings, shillwatch, tmp_path
):
    settings = own_settings
    with Serve(settings) as serve:

        def status(token):
            return serve.http.get("/v1/alerts", headers=bearer(token)).status_code

        serve.ready().post(REVIEW)
        assert status("none") == 200
        kept, lost = (
            shillwatch(settings, "token", "create", n, "--role", "viewer").strip()
            for n in ("Kept", "Lost")
        )
        assert [status(kept), status(lost), status("none")] == [200, 200, 401]
        assert "already" in shillwatch(
            settings, "token", "create", "kept", "--role", "admin", status=1
        )
        shillwatch(settings, "backup", tmp_path / "before.zip")
        shillwatch(settings, "token", "revoke", "Lost")
        assert re.findall(r"(-|\d) +(\w+)$", shillwatch(settings, "token", "list"), re.M)[0] == (
            "-",
            "Kept",
        )
        stored = b"".join(path.read_bytes() for path in own_redis.folder.rglob("*.aof"))
        assert b"Kept" in stored
        assert kept.encode() not in stored
        for mishap in (
            redis.from_url(own_redis.url).flushall,
            lambda: shillwatch(settings, "restore", tmp_path / "before.zip", "--force"),
        ):
            mishap()
            until(lambda: len(list_tokens(settings)) == 2 and status(kept) == 200)
            assert [status(lost), status("none")] == [401, 401]


def test_a_folder_keeps_its_tokens_and_a_backup_stays_locked_elsewhere(shillwatch, tmp_path):
    first, second = (Settings(_env_file=None, data=tmp_path / name) for name in "ab")
    token = shillwatch(first, "token", "create", "Site", "--role", "admin").strip()
    (tmp_path / "events.jsonl").write_text(json.dumps(REVIEW))
    shillwatch(first, "send", tmp_path / "events.jsonl")
    shillwatch(first, "backup", tmp_path / "a.zip")
    for settings, status in ((first, 200), (second, 401)):
        shillwatch(settings, "restore", tmp_path / "a.zip", "--force")
        with Serve(settings) as serve:
            assert serve.ready().http.get("/v1/alerts").status_code == 401
            assert serve.http.get("/v1/alerts", headers=bearer(token)).status_code == status


def test_an_outage_keeps_the_note_and_trying_again_saves_once(browser, own_redis, serving):
    with (
        serving(token=TOKEN, redis=own_redis.url) as server,
        signed_in(browser, server, "One") as page,
    ):
        server.post(REVIEW)
        page.goto("/review?id=r")
        page.get_by_label("Why, for").fill("Through the outage")
        form = {"decision": page.locator("[data-key=f]").get_attribute("value")}
        own_redis.kill()
        click(page, "Fake")
        expect(page.get_by_label("Your note")).to_have_value("Through the outage")
        own_redis.start()
        until(lambda: server.http.get("/healthz").status_code == 200)
        click(page, "Try again")
        assert "marked fake" in told(page)
        expect(page.get_by_label("Why, for")).to_have_value("")
        again = page.request.post("/decide", form=form | {"note": "Through the outage"})
        assert "That was saved already" in again.text()
        (entry,) = server.get("/export", kind="review", id="r")["trail"]
        assert entry["note"] == "Through the outage"


class Nginx(Server):
    """It asks for a password, and connects from an address of its own."""

    name = "nginx"
    greeting = b"GET / HTTP/1.0\r\n\r\n"

    def __init__(self, upstream):
        super().__init__(*free_ports(1))
        self.url, self._upstream = f"https://localhost:{self.port}", upstream

    def _prepare(self):
        assert shutil.which("nginx"), "This test needs nginx on PATH"
        certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert"
        subprocess.run(["openssl", *certificate.split()], cwd=self.folder, check=True)
        (self.folder / "people").write_text("Zoë:{PLAIN}secret\nguest:{PLAIN}secret\n", "utf-8")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate cert; ssl_certificate_key key;
                    location / {{
                        auth_basic Moderation; auth_basic_user_file people;
                        proxy_pass {self._upstream}; proxy_bind 127.0.0.2;
                        proxy_set_header Host $http_host;
                        proxy_set_header X-Forwarded-Proto $scheme;
                        proxy_set_header X-Forwarded-For $remote_addr;
                        proxy_set_header X-Forwarded-User $remote_user;
                    }}
                }}
            }}""")
        return ["nginx", "-p", f"{self.folder}/", "-c", "nginx.conf", "-e", "stderr"]


def behind(browser, nginx, name, **options):
    credentials = {"username": name, "password": "secret"}
    return browser.new_context(
        base_url=nginx.url, ignore_https_errors=True, http_credentials=credentials, **options
    )


def test_a_named_proxy_says_who_it_is_and_nobody_else_can(browser, serving):
    claim = {"X-Forwarded-User": "Somebody else"}
    proxy = {"proxy_header": "X-Forwarded-User", "proxy_addresses": "127.0.0.2"}
    with serving(token=TOKEN, **proxy) as server, Nginx(server.url) as nginx:
        server.post(REVIEW)
        with behind(browser, nginx, "Zoë", extra_http_headers=claim) as context:
            page = context.new_page()
            page.goto("/review?id=r")
            go(page, "f")
            expect(page.locator(".steps")).to_contain_text("Marked fake · Zoë")
        create_token(server.settings, "guest", "viewer")
        with behind(browser, nginx, "guest") as context:
            assert "A viewer may not decide" in context.request.get("/review?id=r").text()
            revoke_token(server.settings, "guest")
            assert context.request.get("/review?id=r").status == 403
        headers = claim | {"X-Forwarded-For": "127.0.0.2"}
        direct = httpx.get(f"{server.url}/review?id=r", headers=headers, trust_env=False)
        assert direct.headers["location"].startswith("/sign-in")


def test_behind_a_plain_tls_proxy_a_token_signs_in_and_its_cookie_is_secure(browser, server):
    with Nginx(server.url) as nginx, behind(browser, nginx, "guest") as context:
        page = context.new_page()
        page.goto("/review?id=r")
        sign_in(page, "", server.tokens["moderator"])
        go(page, "g")
        expect(page.locator(".steps")).to_contain_text("Marked genuine · The moderator")
        assert page.url.startswith(nginx.url)
        assert [(each["secure"], each["httpOnly"]) for each in context.cookies()] == [(True, True)]


@pytest.mark.parametrize(
    "given",
    [
        {"proxy_header": "X-User"},
        {"proxy_addresses": "127.0.0.1"},
        {"proxy_header": "X-User", "proxy_addresses": "0.0.0.0/0"},
        {"proxy_header": "X-User", "proxy_addresses": "proxy.invalid"},
    ],
)
def test_a_proxy_must_be_named_by_its_header_and_its_addresses(given):
    with pytest.raises(UserError, match="PROXY_ADDRESSES"):
        load_settings(**given)
