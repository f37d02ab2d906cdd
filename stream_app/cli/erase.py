"""`shillwatch erase`"""

from typing import Annotated

import typer

from shillwatch.stream_app.cli.server_options import (
    DataOption,
    KafkaOption,
    NamespaceOption,
    RedisOption,
)


def erase(
    user_id: Annotated[str, typer.Argument(metavar="USER_ID", show_default=False)],
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Remove a person's reviews, ids, texts and addresses from the live state, for good."""
    from shillwatch.stream_app.erasure import erase_now
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace)
    erased = erase_now(settings, user_id)
    copies = "" if settings.data else "Kafka keeps its copies until its retention ends. "
    typer.echo(
        f"Reviews erased: {erased:,}, in {settings.state_name}. "
        f"Any that are still on their way will be dropped.\n"
        f"{copies}Earlier backup files keep theirs."
    )
