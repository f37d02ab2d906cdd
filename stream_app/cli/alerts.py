"""`shillwatch alerts`"""

import signal
import sys
from typing import Annotated

from typer import Option

from shillwatch.stream_app.cli.server_options import KafkaOption, NamespaceOption


def alerts(
    follow: Annotated[
        bool, Option(help="Wait for more alerts, or stop at the topic's present end.")
    ] = True,
    new: Annotated[bool, Option("--new", help="Skip the alerts that are there already.")] = False,
    webhook: Annotated[
        str | None,
        Option(metavar="URL", help="Post each alert, signed with SHILLWATCH_WEBHOOK_SECRET."),
    ] = None,
    give_up_after: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How long to retry one webhook request.")
    ] = 86_400,
    group: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Keep the position under this name and resume from it. "
            "A webhook has one by default, made from its URL.",
        ),
    ] = None,
    kafka: KafkaOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Follow the alerts: a table on a terminal, JSON Lines in a pipe, or a webhook."""
    from shillwatch.stream_app.consumers.alerts import feed_alerts, print_alerts
    from shillwatch.stream_app.consumers.output import warn
    from shillwatch.stream_app.kafka.reader import TopicReader
    from shillwatch.stream_app.settings import load_settings

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the position is committed
    settings = load_settings(kafka=kafka, namespace=namespace)
    reader = TopicReader(settings, settings.alerts_topic, warn, follow, only_new=new)
    if group:
        reader.group = f"{settings.namespace}.alerts-{group}"
    if webhook is None:
        print_alerts(reader)
    else:
        from shillwatch.stream_app.consumers.webhook import WebhookSender

        sender = WebhookSender(webhook, settings, give_up_after, warn)
        reader.group = reader.group or sender.group
        feed_alerts(reader, sender.deliver)
