"""kafka-python's clients, built from the settings, and their failures in one line."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from shillwatch.models.errors import UserError
from shillwatch.stream_app.errors import Unavailable
from shillwatch.stream_app.kafka.security import security_options, tls_context
from shillwatch.stream_app.settings import Settings

CONNECT_SECONDS = 5
DELIVERY_SECONDS = 30
MAX_MESSAGE_BYTES = 8 * 2**20  # what the roomiest topic takes, and so what any client must
_LOGIN_SETTINGS = (
    "SHILLWATCH_KAFKA_USERNAME, SHILLWATCH_KAFKA_PASSWORD and SHILLWATCH_KAFKA_SASL_MECHANISM"
)

Client = TypeVar("Client")


class KafkaUnavailable(Unavailable):
    """Kafka does not answer."""


@contextmanager
def kafka_errors(settings: Settings) -> Iterator[None]:
    """Turn kafka-python's exceptions into one line that names the server."""
    try:
        yield
    except errors.SaslAuthenticationFailedError:
        raise UserError(
            f"Kafka at {settings.kafka} refused the login. Check {_LOGIN_SETTINGS}"
        ) from None
    except errors.KafkaError as error:
        cause = " ".join(str(error).split())[:300]
        if error.retriable or isinstance(error, errors.KafkaTimeoutError | errors.Cancelled):
            # kafka-python loses the refusal of a login if the hang-up arrives in the same read.
            suspects = _LOGIN_SETTINGS if settings.kafka_password else "the TLS and SASL settings"
            raise KafkaUnavailable(
                f"Kafka at {settings.kafka} does not answer ({cause}). "
                f"Check that it is up, and {suspects}"
            ) from None
        hint = ". See docs/permissions.md" if isinstance(error, errors.AuthorizationError) else ""
        raise UserError(f"Kafka at {settings.kafka} refused a request: {cause}{hint}") from None


@contextmanager
def open_admin(settings: Settings) -> Iterator[KafkaAdminClient]:
    """An admin client for one `with` block, whose Kafka errors become UserErrors."""
    admin = _connect(KafkaAdminClient, settings, request_timeout_ms=15_000)
    with kafka_errors(settings), admin:
        yield admin


@contextmanager
def open_consumer(
    settings: Settings, group: str | None = None, **options: Any
) -> Iterator[KafkaConsumer]:
    """A consumer for one `with` block. It starts at the beginning and commits only when told."""
    consumer = _connect(
        KafkaConsumer,
        settings,
        group_id=group,
        enable_auto_commit=False,
        allow_auto_create_topics=False,
        session_timeout_ms=10_000,
        metrics_enabled=False,
        **{"auto_offset_reset": "earliest"} | options,
    )
    with kafka_errors(settings):
        try:
            yield consumer
        finally:
            consumer.close(autocommit=False, timeout_ms=CONNECT_SECONDS * 1000)


def connect_producer(settings: Settings) -> KafkaProducer:
    """An idempotent producer that waits for every in-sync replica."""
    return _connect(
        KafkaProducer,
        settings,
        enable_idempotence=True,
        allow_auto_create_topics=False,
        batch_size=256 * 1024,
        linger_ms=100,  # a publish ends with a flush, so nothing waits this long
        max_request_size=MAX_MESSAGE_BYTES,
        max_block_ms=CONNECT_SECONDS * 2000,
        request_timeout_ms=DELIVERY_SECONDS * 500,
        delivery_timeout_ms=DELIVERY_SECONDS * 1000,
        metrics_enabled=False,
    )


def _connect(client: Callable[..., Client], settings: Settings, **options: Any) -> Client:
    _check_reachable(settings)
    with kafka_errors(settings), _noticing_refused_logins():
        return client(
            bootstrap_servers=settings.kafka_servers,
            client_id="shillwatch",
            bootstrap_timeout_ms=CONNECT_SECONDS * 2000,
            reconnect_backoff_max_ms=1000,
            **security_options(settings),
            **options,
        )


@contextmanager
def logged_errors(logger: str, kinds: tuple[type[Exception], ...]) -> Iterator[list[Exception]]:
    """Collects errors that a library logs and does not raise."""
    found: list[Exception] = []

    def notice(record: logging.LogRecord) -> bool:
        found.extend(part for part in record.args or () if isinstance(part, kinds))
        return True

    logging.getLogger(logger).addFilter(notice)
    try:
        yield found
    finally:
        logging.getLogger(logger).removeFilter(notice)


@contextmanager
def _noticing_refused_logins() -> Iterator[None]:
    """While it connects, kafka-python only logs a wrong password, and then times out."""
    with logged_errors("kafka.net.manager", (errors.SaslAuthenticationFailedError,)) as refusals:
        try:
            yield
        except errors.KafkaTimeoutError as timeout:
            raise (refusals[0] if refusals else timeout) from None


def _check_reachable(settings: Settings) -> None:
    """kafka-python reports a closed port, a wrong name and a bad certificate all as a timeout."""
    context = tls_context(settings)
    for server in settings.kafka_servers:
        host, _, port = server.rpartition(":")
        host = host.strip("[]")
        try:
            with socket.create_connection((host, int(port)), CONNECT_SECONDS) as connection:
                if context:
                    context.wrap_socket(connection, server_hostname=host).close()
            return
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
    raise KafkaUnavailable(
        f"Cannot reach Kafka at {settings.kafka} ({cause}). Check --kafka or SHILLWATCH_KAFKA"
        + (", and the TLS settings" if context else "")
    )
