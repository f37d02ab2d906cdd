"""Real listeners that demand TLS, a client certificate or a SASL login."""

import asyncio
import subprocess

import pytest
import redis
from aiokafka import AIOKafkaProducer
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion
from kafka.errors import KafkaTimeoutError

from scripts.services import KafkaServer, RedisServer, free_ports
from shillwatch.models.errors import UserError
from shillwatch.stream_app.kafka.clients import KafkaUnavailable, kafka_errors, open_admin
from shillwatch.stream_app.kafka.publisher import Message
from shillwatch.stream_app.kafka.security import faust_credentials
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.settings import Settings
from tests.stream_app.kafka.support import publish, records_of

PASSWORD = "hunter2"
LOGIN = {"kafka_username": "shillwatch", "kafka_password": PASSWORD}
JAAS = {
    "plain": f'plain.PlainLoginModule required user_shillwatch="{PASSWORD}";',
    "scram-sha-512": "scram.ScramLoginModule required;",
}


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A self-signed certificate, which stands for the authority, the server and the client."""
    folder = tmp_path_factory.mktemp("pem")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 "
        "-keyout key -out cert",
        f"pkey -in key -aes256 -passout pass:{PASSWORD} -out locked-key",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    (folder / "both").write_text((folder / "key").read_text() + (folder / "cert").read_text())
    return folder


@pytest.fixture(scope="module")
def broker(pem):
    config = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem / "both",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pem / "cert",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
    }
    for listener in ("sasl_ssl", "sasl_plaintext"):
        for mechanism, module in JAAS.items():
            key = f"listener.name.{listener}.{mechanism}.sasl.jaas.config"
            config[key] = f"org.apache.kafka.common.security.{module}"
    with KafkaServer(config, listeners=["SSL", "SASL_SSL", "SASL_PLAINTEXT"]) as server:
        user = UserScramCredentialUpsertion("shillwatch", ScramMechanism.SCRAM_SHA_512, PASSWORD)
        with open_admin(Settings(kafka=server.address, _env_file=None)) as admin:
            admin.alter_user_scram_credentials([user])
        yield server


@pytest.fixture
def secured(broker, pem, namespace):
    tls = {"kafka_tls": True, "kafka_ca_file": pem / "cert"}
    identity = {
        "kafka_cert_file": pem / "cert",
        "kafka_key_file": pem / "locked-key",
        "kafka_key_password": PASSWORD,
    }
    needs = {"SSL": tls | identity, "SASL_SSL": tls | LOGIN, "SASL_PLAINTEXT": LOGIN}

    def settings_for(protocol, changes):
        values = {"kafka": broker.addresses[protocol]} | needs[protocol] | changes
        return Settings(namespace=namespace, _env_file=None, **values)

    return settings_for


async def publish_as_faust_does(settings):
    security = credentials_to_aiokafka_auth(faust_credentials(settings))
    async with AIOKafkaProducer(bootstrap_servers=settings.kafka, **security) as producer:
        await producer.send_and_wait(settings.alerts_topic, b"faust")


@pytest.mark.parametrize(
    "protocol, changes",
    [
        ("SSL", {}),
        ("SASL_PLAINTEXT", {}),
        ("SASL_SSL", {}),
        ("SASL_SSL", {"kafka_sasl_mechanism": "SCRAM-SHA-512"}),
    ],
)
def test_both_client_libraries_get_in(secured, protocol, changes, caplog):
    settings = secured(protocol, changes)
    caplog.set_level("DEBUG")
    publish(settings, [Message(settings.alerts_topic, None, b"kafka-python")])
    asyncio.run(publish_as_faust_does(settings))
    values = [record.value for record in records_of(settings, settings.alerts_topic)]
    assert values == [b"kafka-python", b"faust"]
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize(
    "protocol, changes, cause",
    [
        ("SASL_SSL", {"kafka_password": f"not-{PASSWORD}"}, "SHILLWATCH_KAFKA_PASSWORD"),
        ("SASL_SSL", {"kafka_ca_file": None}, "certificate verify failed"),
        ("SSL", {"kafka_key_password": None}, "Cannot load Kafka's certificates"),
    ],
)
def test_a_refusal_names_its_cause_and_no_password(secured, protocol, changes, cause):
    with pytest.raises(UserError, match=cause) as refusal:
        create_topics(secured(protocol, changes))
    assert PASSWORD not in str(refusal.value)


def test_silence_points_to_the_login_if_there_is_one():
    settings = Settings(_env_file=None, **LOGIN)
    with pytest.raises(KafkaUnavailable, match="SHILLWATCH_KAFKA_PASSWORD"), kafka_errors(settings):
        raise KafkaTimeoutError


def test_a_certificate_for_another_name_is_refused(secured, broker):
    address = broker.addresses["SASL_SSL"].replace("127.0.0.1", "localhost")
    with pytest.raises(UserError, match="Hostname mismatch"):
        create_topics(secured("SASL_SSL", {"kafka": address}))


def test_redis_over_tls(pem):
    (port,) = free_ports(1)
    tls = {"tls-port": port, "tls-cert-file": pem / "cert", "tls-key-file": pem / "key"}
    url = f"rediss://:{PASSWORD}@127.0.0.1:{port}/0"
    settings = Settings(redis=f"{url}?ssl_ca_certs={pem / 'cert'}", _env_file=None)
    with RedisServer(tls | {"tls-auth-clients": "no", "requirepass": PASSWORD}):
        assert redis.from_url(settings.redis_url).ping()
        with pytest.raises(redis.ConnectionError, match="certificate verify failed"):
            redis.from_url(url).ping()
    assert settings.redis_address == f"rediss://127.0.0.1:{port}/0"
