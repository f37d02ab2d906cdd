"""`shillwatch alerts`"""

import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from shillwatch.stream_app.cli.server_options import DataOption, KafkaOption, NamespaceOption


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
    data: DataOption = None,
    kafka: KafkaOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Follow the alerts: a table on a terminal, JSON Lines in a pipe, or a webhook."""
    from shillwatch.stream_app.consumers.alerts import AlertSink, feed_alerts, print_alerts
    from shillwatch.stream_app.consumers.output import warn
    from shillwatch.stream_app.kafka.reader import TopicReader
    from shillwatch.stream_app.settings import load_settings

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the position is committed
    settings = load_settings(data=data, kafka=kafka, namespace=namespace)
    group, sender = group and f"{settings.namespace}.alerts-{group}", None
    if webhook is not None:
        from shillwatch.stream_app.consumers.webhook import WebhookSender

        sender = WebhookSender(webhook, settings, give_up_after, warn)
        group = group or sender.group
    feed: Callable[[AlertSink], None]
    if settings.data:
        from shillwatch.stream_app.folder.feed import FeedReader
        from shillwatch.stream_app.folder.store import FolderStore

        feed = FeedReader(FolderStore(settings.data), follow, new, group).read
    else:
        feed = partial(
            feed_alerts, TopicReader(settings, settings.alerts_topic, warn, follow, new, group)
        )
    if sender:
        feed(sender.deliver)
    else:
        print_alerts(feed, (settings.data or settings.alerts_topic) if follow else None)
