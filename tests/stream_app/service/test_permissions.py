"""Each role works with what docs/permissions.md gives it, or says what it lacks."""

import re
from pathlib import Path

import pytest
import redis
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from benchmarks.service_rig import read_topic, until
from scripts.services import KafkaServer
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.settings import Settings

PAGE = (Path(__file__).parents[3] / "docs" / "permissions.md").read_text()
HEADER, *ROWS = (
    [cell.strip() for cell in line.split("|")[1:-1]]
    for line in PAGE.splitlines()
    if line.startswith("| ") and "---" not in line
)
# By the first command of each row: the operations on each resource.
ROLES = {
    re.match(r"`([\w-]+)", row[0])[1]: {
        name.strip("`"): re.findall(r"Read|Write|Describe", cell)
        for name, cell in zip(HEADER[1:], row[1:], strict=True)
    }
    for row in ROWS
}
REDIS_RULES = re.search(r"ACL SETUSER shillwatch on >\S+ (.*)", PAGE)[1]


@pytest.fixture(scope="module")
def broker():
    users = " ".join(f'user_{name.replace("-", "")}="secret"' for name in ROLES)
    config = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": (
            f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
        ),
        "group.min.session.timeout.ms": 10_000,
    }
    with KafkaServer(config, listeners=["SASL_PLAINTEXT"]) as server:
        yield server


@pytest.fixture
def owner(broker, own_redis, namespace):
    settings = Settings(
        _env_file=None, kafka=broker.address, redis=own_redis.url, namespace=namespace
    )
    create_topics(settings)
    return settings


@pytest.fixture
def role(broker, owner):
    """Grants a role what its row lists, and gives its settings."""
    client = redis.from_url(owner.redis_url)
    rules = REDIS_RULES.replace("NS:", f"{owner.namespace}:").replace(" +info", "").split()
    client.execute_command("ACL", "SETUSER", "site", "on", ">secret", *rules)

    def role(name, but=None, *, describe=False):
        user = name.replace("-", "")
        acls = [
            ACL(
                f"User:{user}",
                "*",
                ACLOperation[operation.upper()],
                ACLPermissionType.ALLOW,
                ResourcePattern(
                    ResourceType.GROUP if resource == "workers" else ResourceType.TOPIC,
                    f"{owner.namespace}.{resource}",
                ),
            )
            for resource, operations in ROLES[name].items()
            for operation in (operations if resource != but else ["Describe"] * describe)
        ]
        with open_admin(owner) as admin:
            assert not admin.create_acls(acls)["failed"]
        return Settings(
            _env_file=None,
            kafka=broker.addresses["SASL_PLAINTEXT"],
            kafka_username=user,
            kafka_password="secret",
            redis=owner.redis_url.replace("//", "//site:secret@"),
            namespace=owner.namespace,
        )

    return role


def test_every_role_works_with_its_least_permissions(
    owner, role, events, start_worker, start_serve, shillwatch, tmp_path
):
    events[:300].write_ndjson(tmp_path / "events.jsonl")
    shillwatch(role("send", but="dead-letters"), "send", "events.jsonl")
    worker = start_worker(role("worker"), SHILLWATCH_KAFKA_SESSION_SECONDS="10")
    serve = start_serve(role("serve"))
    until(lambda: worker.lines("Swept") or worker.process.poll())
    assert serve.ready().post({"type": "review", "review_id": "r", "user_id": "u"})["revision"]
    assert "erased: 1" in shillwatch(role("erase"), "erase", "u")
    assert "may not run INFO" in shillwatch(role("status"), "status")
    assert "alert_id" in shillwatch(role("alerts"), "alerts", "--no-follow")
    shillwatch(role("backup"), "backup", "state")
    shillwatch(role("restore"), "restore", "state", "--force")
    assert "restore" in [each["type"] for each in read_topic(owner, owner.journal_topic)]
    until(lambda: worker.lines("No longer waiting") or worker.process.poll())
    until(lambda: serve.http.get("/healthz").status_code == 200)
    assert (worker.stop(), serve.stop()) == (0, 0)


def test_a_refused_group_is_named_with_the_cause(role, shillwatch, owner):
    refusal = shillwatch(role("worker", but="workers"), "worker", status=1)
    assert f"{owner.worker_group}: its user is not authorized" in refusal
    refusal = shillwatch(role("worker", but="workers", describe=True), "worker", status=1)
    assert "not authorized" in refusal
    refusal = shillwatch(owner, "worker", status=1)
    assert "group.min.session.timeout.ms" in refusal
    assert "SHILLWATCH_KAFKA_SESSION_SECONDS" in refusal


def test_a_refused_topic_or_command_is_named(role, shillwatch, owner):
    refusal = shillwatch(role("serve", but="journal"), "serve", "--port", 0, status=1)
    assert f"{owner.journal_topic} is missing, or this user may not use it" in refusal
    redis.from_url(owner.redis_url).execute_command("ACL", "SETUSER", "site", "-evalsha")
    assert "evalsha" in shillwatch(role("status"), "status", status=1)
