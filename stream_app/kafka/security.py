"""SASL and TLS, in the forms that kafka-python, aiokafka and Faust take."""

import logging
import ssl
from typing import TYPE_CHECKING, Any

from shillwatch.models.errors import UserError
from shillwatch.stream_app.settings import Settings

if TYPE_CHECKING:
    from faust.auth import Credentials

# At DEBUG, both libraries log the password and every message.
logging.getLogger("kafka").setLevel(logging.WARNING)
logging.getLogger("aiokafka").setLevel(logging.WARNING)


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """A context that verifies the broker's certificate and name, or None without TLS."""
    if not settings.kafka_tls:
        return None
    password = settings.kafka_key_password
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(
                settings.kafka_cert_file,
                settings.kafka_key_file,
                password.get_secret_value() if password else "",  # None would prompt
            )
    except OSError as error:
        raise UserError(
            f"Cannot load Kafka's certificates ({error.strerror}). Check that the files are PEM, "
            "and SHILLWATCH_KAFKA_KEY_PASSWORD if the key is encrypted"
        ) from None
    return context


def security_options(settings: Settings) -> dict[str, Any]:
    """Keyword arguments for any client of kafka-python or aiokafka."""
    protocol = "SSL" if settings.kafka_tls else "PLAINTEXT"
    options = {"security_protocol": protocol, "ssl_context": tls_context(settings)}
    if settings.kafka_password is None:
        return options
    return options | {
        "security_protocol": f"SASL_{protocol}",
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password.get_secret_value(),
    }


def faust_credentials(settings: Settings) -> "Credentials | None":
    """The value of Faust's `broker_credentials`."""
    from faust.auth import SASLCredentials, SSLCredentials  # only the worker pays for this import

    context = tls_context(settings)
    if settings.kafka_password is None:
        return SSLCredentials(context) if context else None
    return SASLCredentials(
        username=settings.kafka_username,
        password=settings.kafka_password.get_secret_value(),
        mechanism=settings.kafka_sasl_mechanism,
        ssl_context=context,
    )
