"""docker-compose.yml, as far as it can be tested without a Docker engine."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import redis
import yaml

from scripts.services import KafkaServer, RedisServer, free_ports

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_compose_accepts_the_file():
    script = "source scripts/install.sh; find_compose && compose --profile demo config --services"
    listed = subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True)
    assert sorted(listed.split()) == ["demo", "kafka", "redis", "serve", "worker"]


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_pinned_checked_and_on_loopback(name):
    service = SERVICES[name]
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert "build" in service or re.search(r":\d+\.\d+\.\d+", service["image"])
    assert "healthcheck" in service or "profiles" in service


def test_each_installation_gets_its_own_lasting_token(tmp_path):
    def token(file, given=""):
        command = [ROOT / "scripts/with-token", tmp_path / file, "printenv", "SHILLWATCH_TOKEN"]
        environment = os.environ | {"SHILLWATCH_TOKEN": given}
        return subprocess.check_output(command, env=environment, text=True).strip()

    assert token("one") == token("one") != token("other")
    assert token("one", given="mine") == "mine"
    assert (tmp_path / "one").stat().st_mode & 0o077 == 0


class Rehearsal:
    """Runs the file's own commands and settings, moved to free ports on loopback."""

    def __init__(self, folder):
        ports = ["9092", "9093", "19092", "9464", "8000"]
        self.ports = dict(zip(ports, free_ports(len(ports)), strict=True))
        self.folder = folder
        programs = [Path(sys.executable).parent, ROOT / "scripts", os.environ["PATH"]]
        self.environment = os.environ | {
            "PATH": os.pathsep.join(map(str, programs)),
            "SHILLWATCH_KAFKA": self.local(SERVICES["worker"]["environment"]["SHILLWATCH_KAFKA"]),
        }

    def local(self, text):
        text = re.sub(r"0\.0\.0\.0|localhost|kafka(?=:)|(?<=//)(?=:)", "127.0.0.1", text)
        return re.sub(r"\b\d{4,5}\b", lambda port: str(self.ports.get(port[0], port[0])), text)

    def kafka(self):
        given = SERVICES["kafka"]["environment"].items()
        config = {k.lower().replace("_", ".")[len("kafka.") :]: self.local(v) for k, v in given}
        server = KafkaServer(config | {"log.dirs": "data"})
        server.port = self.ports["19092"]
        return server

    def redis(self):
        _, *options = SERVICES["redis"]["command"].split()
        server = RedisServer({k[2:]: v for k, v in zip(options[::2], options[1::2], strict=True)})
        self.environment["SHILLWATCH_REDIS"] = server.url
        return server

    def start(self, command, **options):
        command = [self.local(part) for part in command]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **options)

    @contextmanager
    def healthy(self, name):
        _, *check = SERVICES[name]["healthcheck"]["test"]
        with self.start(shlex.split(SERVICES[name]["command"])) as process:
            try:
                while self.start(check, stderr=subprocess.DEVNULL).wait():
                    assert process.poll() is None
                    time.sleep(0.5)
                yield
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(30)  # the file's stop_grace_period
                process.kill()
        assert process.returncode in (0, -signal.SIGTERM)


@pytest.mark.timeout(240)
def test_the_commands_start_a_working_service_outside_docker(tmp_path):
    stage = Rehearsal(tmp_path)
    with stage.kafka(), stage.redis() as store, stage.healthy("worker"), stage.healthy("serve"):
        assert redis.from_url(store.url).config_get("appendfsync") == {"appendfsync": "always"}
        assert stage.start(shlex.split(SERVICES["demo"]["command"])).wait() == 0
        with (tmp_path / "demo" / "events.jsonl").open() as events:
            review_id = yaml.safe_load(events.readline())["review_id"]
        url = stage.local("http://127.0.0.1:8000/v1/reviews/") + review_id
        login = {"authorization": f"Bearer {(tmp_path / 'token').read_text().strip()}"}
        assert httpx.get(url).status_code == 401
        while (status := httpx.get(url, headers=login).status_code) == 404:
            time.sleep(0.2)
        assert status == 200

        # A file that is copied in would belong to another user, so the docs pipe it.
        page = (ROOT / "docs" / "deployment.md").read_text()
        backing_up = re.search(r"exec worker (shillwatch backup \w+)`", page)[1]
        restoring = re.search(r"run --rm -T worker (shillwatch restore [^<`]+)< state`", page)[1]
        assert stage.start(backing_up.split()).wait() == 0
        with (tmp_path / "state").open("rb") as piped:
            (tmp_path / "state").unlink()
            assert stage.start(restoring.split(), stdin=piped).wait() == 0
        assert httpx.get(url, headers=login, timeout=60).status_code == 200
