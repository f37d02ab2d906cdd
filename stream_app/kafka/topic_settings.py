"""Settings without which a topic that someone else created would lose data."""

from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from shillwatch.models.errors import UserError
from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topics import BY_ARRIVAL
from shillwatch.stream_app.settings import Settings


def check_topics(settings: Settings) -> None:
    """As far as this user may see and change them."""
    with open_admin(settings) as admin:
        journal = _configs(admin, settings.journal_topic)
        if journal and "delete" in journal["cleanup.policy"]["value"]:
            raise UserError(
                f"The topic {settings.journal_topic} would forget erasures. "
                "Set its cleanup.policy to compact"
            )
        ((name, wanted),) = BY_ARRIVAL.items()
        found = _configs(admin, settings.events_topic).get(name)
        # A value that was set on the topic itself is the site's choice.
        if found and found["value"] != wanted and found["config_source"] != "DYNAMIC_TOPIC_CONFIG":
            _count_from_arrival(admin, settings.events_topic)


def _configs(admin: KafkaAdminClient, topic: str) -> dict[str, dict[str, Any]]:
    """Empty for a user who may not see them."""
    found = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
    return found["topic"][topic]


def _count_from_arrival(admin: KafkaAdminClient, topic: str) -> None:
    answer = admin.alter_configs([ConfigResource("TOPIC", topic, BY_ARRIVAL)], incremental=True)
    if answer["topic"][topic] != "OK":
        raise UserError(
            f"Kafka would delete a backfill with old timestamps from {topic} unread, and this user "
            "may not change that. Set the topic's message.timestamp.type to LogAppendTime"
        )
    logs.info("Retention now counts from arrival", topic=topic, **BY_ARRIVAL)
