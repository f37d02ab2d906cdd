"""Why Kafka keeps a worker out of its group. aiokafka would raise the cause with the next fetch,
and Faust fetches nothing before it has joined."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aiokafka import errors as aiokafka_errors
from kafka import OffsetAndMetadata, TopicPartition, errors

from shillwatch.models.errors import UserError
from shillwatch.stream_app.kafka.clients import logged_errors, open_admin
from shillwatch.stream_app.kafka.topics import committed_offsets
from shillwatch.stream_app.settings import Settings

_NO_PARTITION = 2**31 - 1


def check_group_access(settings: Settings) -> None:
    """A commit needs the same permission as joining. This one changes nothing if it is allowed."""
    nowhere = TopicPartition(settings.events_topic, _NO_PARTITION)
    with open_admin(settings) as admin, suppress(errors.GroupAuthorizationFailedError):
        # This waits for a new cluster's coordinator.
        committed_offsets(admin, settings.worker_group, settings.events_topic)
        found = admin.alter_group_offsets(settings.worker_group, {nowhere: OffsetAndMetadata(0)})
        if found[nowhere] is not errors.GroupAuthorizationFailedError:
            return
    raise _kept_out(settings, "its user is not authorized to read it. See docs/permissions.md")


@contextmanager
def refused_joins() -> Iterator[list[Exception]]:
    """Those that aiokafka logs meanwhile."""
    kinds = (
        aiokafka_errors.InvalidSessionTimeoutError,
        aiokafka_errors.InconsistentGroupProtocolError,
        aiokafka_errors.InvalidGroupIdError,
    )
    with logged_errors("aiokafka.consumer.group_coordinator", kinds) as refusals:
        yield refusals


def refusal_error(settings: Settings, refusal: Exception) -> UserError:
    cause = repr(refusal)
    if isinstance(refusal, aiokafka_errors.InvalidSessionTimeoutError):
        cause = (
            f"its session timeout of {settings.kafka_session_seconds} s is outside the broker's "
            "group.min.session.timeout.ms and group.max.session.timeout.ms. "
            "Set SHILLWATCH_KAFKA_SESSION_SECONDS"
        )
    return _kept_out(settings, cause)


def _kept_out(settings: Settings, cause: str) -> UserError:
    return UserError(f"Kafka keeps this worker out of the group {settings.worker_group}: {cause}")
