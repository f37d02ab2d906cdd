"""The live service's settings: options first, then SHILLWATCH_* variables, then `.env`."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from shillwatch.models.errors import UserError

_PREFIX = "SHILLWATCH_"
_HOST_AND_PORT = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):(\d{1,5})", re.ASCII)
# redis-py passes any option of a URL on unchecked, and some would change what it returns.
_REDIS_OPTIONS = re.compile(
    "db|username|password|client_name|health_check_interval"
    "|socket_(timeout|connect_timeout|keepalive)"
)
_REDIS_TLS_OPTIONS = re.compile(
    "ssl_(ca_certs|ca_path|certfile|keyfile|password|cert_reqs|check_hostname|ciphers)"
)


class Settings(BaseSettings):
    """Whatever may hold a password is a SecretStr, which prints as stars."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_file=".env",
        env_file_encoding="utf-8",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
    )

    kafka: str = "127.0.0.1:9092"
    redis: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    namespace: str = "shillwatch"
    data: Path | None = None  # a folder that takes the place of Kafka and Redis
    token: SecretStr | None = None
    allowed_hosts: str = ""  # further names of `serve`, comma-separated
    # A sign-in proxy: the header in which it names the person, and its addresses or networks.
    proxy_header: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    proxy_addresses: str = ""
    proxy_role: Literal["viewer", "moderator", "admin"] = "moderator"
    webhook_secret: SecretStr | None = None

    kafka_tls: bool = False
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_key_password: SecretStr | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    # A dead worker's partitions wait this long.
    kafka_session_seconds: Annotated[int, Field(ge=4, le=1_800)] = 8

    # These shape a topic when it is created, and never change one that exists.
    topic_partitions: Annotated[int, Field(ge=1, le=1000)] = 6
    topic_replicas: Annotated[int, Field(ge=1)] | None = None  # one a broker, up to three
    topic_retention_days: Annotated[int, Field(ge=1, le=36_500)] = 30

    # Read by the worker that learns and sweeps, so give all workers the same.
    alert_threshold: Annotated[float, Field(gt=0, le=1)] = 0.5
    alert_daily_budget: Annotated[int, Field(ge=0)] = 0
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None

    @property
    def events_topic(self) -> str:
        return f"{self.namespace}.events"

    @property
    def scores_topic(self) -> str:
        return f"{self.namespace}.scores"

    @property
    def alerts_topic(self) -> str:
        return f"{self.namespace}.alerts"

    @property
    def dead_letters_topic(self) -> str:
        return f"{self.namespace}.dead-letters"

    @property
    def journal_topic(self) -> str:
        return f"{self.namespace}.journal"

    @property
    def live_topics(self) -> list[str]:
        """Those that a process needs to apply events."""
        return [self.events_topic, self.scores_topic, self.alerts_topic, self.journal_topic]

    @property
    def worker_group(self) -> str:
        return f"{self.namespace}.workers"

    @property
    def state_name(self) -> str:
        return f"the folder {self.data}" if self.data else f"the namespace {self.namespace}"

    @property
    def kafka_servers(self) -> list[str]:
        return self.kafka.split(",")

    @property
    def proxy_networks(self) -> list[IPv4Network | IPv6Network]:
        return [ip_network(each.strip()) for each in self.proxy_addresses.split(",") if each]

    @property
    def redis_url(self) -> str:
        """For the client alone. Messages use `redis_address`."""
        return self.redis.get_secret_value()

    @property
    def redis_address(self) -> str:
        """The URL without its user, password and query."""
        url = urlsplit(self.redis_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @field_validator("kafka")
    @classmethod
    def _check_kafka(cls, value: str) -> str:
        servers = [server.strip() for server in value.split(",")]
        for server in servers:
            match = _HOST_AND_PORT.fullmatch(server)
            if not match or not 0 < int(match[1]) < 2**16:
                raise ValueError("must be host:port[,host:port]")
        return ",".join(servers)

    @field_validator("redis")
    @classmethod
    def _check_redis(cls, value: SecretStr) -> SecretStr:
        if not _is_redis_url(value.get_secret_value()):
            raise ValueError(
                "must be redis://[user:password@]host[:port][/database], rediss://... or "
                "unix:///path, with any special character of the password percent-encoded"
            )
        _check_redis_options(value.get_secret_value())
        return value

    @field_validator("namespace")
    @classmethod
    def _check_namespace(cls, value: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", value):
            raise ValueError("must be a letter or digit, then up to 99 of those, '.', '_' or '-'")
        return value

    @model_validator(mode="after")
    def _check_kafka_credentials(self) -> Self:
        if (self.kafka_username is None) != (self.kafka_password is None):
            raise ValueError(f"{_PREFIX}KAFKA_USERNAME and {_PREFIX}KAFKA_PASSWORD go together")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError(f"{_PREFIX}KAFKA_KEY_FILE needs {_PREFIX}KAFKA_CERT_FILE")
        if (self.kafka_ca_file or self.kafka_cert_file) and not self.kafka_tls:
            raise ValueError(f"Kafka certificates are set, so set {_PREFIX}KAFKA_TLS=true too")
        return self

    @model_validator(mode="after")
    def _check_proxy(self) -> Self:
        try:
            networks = self.proxy_networks
        except ValueError as error:
            raise ValueError(f"{_PREFIX}PROXY_ADDRESSES: {error}") from None
        if bool(networks) != bool(self.proxy_header):
            raise ValueError(f"{_PREFIX}PROXY_HEADER and {_PREFIX}PROXY_ADDRESSES go together")
        if any(network.prefixlen == 0 for network in networks):
            raise ValueError(f"{_PREFIX}PROXY_ADDRESSES would let anyone give any name")
        return self


def _is_redis_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        # An unescaped "/", "?" or "#" in a password would move part of it into the address.
        if url.port == 0 or url.fragment or "@" in url.path + url.query:
            return False
    except ValueError:  # its message would quote the URL
        return False
    if url.scheme == "unix":
        return bool(url.path)
    is_tcp = url.scheme in ("redis", "rediss") and bool(url.hostname)
    return is_tcp and bool(re.fullmatch(r"(/\d*)?", url.path))


def _check_redis_options(text: str) -> None:
    url = urlsplit(text)
    for name in parse_qs(url.query):
        if _REDIS_TLS_OPTIONS.fullmatch(name):
            if url.scheme != "rediss":
                raise ValueError(f"has the option {name}, so it must start with rediss://")
        elif not _REDIS_OPTIONS.fullmatch(name):  # unnamed, since it may be part of a password
            raise ValueError("has an unknown option. See docs/settings.md for those after the '?'")


def load_settings(**options: Any) -> Settings:
    """The settings, with a command's options on top. An option that is None was not given."""
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() & {"kafka", "redis"} or "data" not in options:
        if "data" in given:
            raise UserError("--data takes the place of --kafka and --redis. Give one or the other")
        given["data"] = None  # whatever the environment says
    try:
        return Settings(**given)
    except ValidationError as error:
        problems = [
            (f"{_PREFIX}{str(problem['loc'][0]).upper()}: " if problem["loc"] else "")
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        ]
        raise UserError("; ".join(problems)) from None
    except (OSError, UnicodeDecodeError):
        raise UserError("The .env file in this folder cannot be read as UTF-8 text") from None
