"""`shillwatch erase`"""

from typing import Annotated

import typer

from shillwatch.stream_app.cli.server_options import KafkaOption, NamespaceOption, RedisOption


def erase(
    user_id: Annotated[str, typer.Argument(metavar="USER_ID", show_default=False)],
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Remove a person's reviews, ids, texts and addresses from the live state, for good."""
    from shillwatch.stream_app.erasure import erase_now
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(kafka=kafka, redis=redis, namespace=namespace)
    erased = erase_now(settings, user_id)
    typer.echo(
        f"Reviews erased: {erased:,}, in the namespace {settings.namespace}. "
        "Any that are still on their way will be dropped.\n"
        "Kafka keeps its copies until its retention ends, and earlier backup files theirs."
    )
