"""`shillwatch send`"""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from shillwatch.stream_app.cli.input_options import with_input_options
from shillwatch.stream_app.cli.progress import with_progress
from shillwatch.stream_app.cli.server_options import KafkaOption, NamespaceOption

if TYPE_CHECKING:
    from shillwatch.replay.reading import ReadOptions


@with_input_options
def send(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Dumps or event logs; - is standard input."),
    ],
    options: "ReadOptions",
    kafka: KafkaOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Publish dumps or event logs to the events topic, in time order."""
    from shillwatch.models.sentences import counted
    from shillwatch.replay.reading import read_inputs
    from shillwatch.stream_app.kafka.publisher import Publisher
    from shillwatch.stream_app.kafka.topics import create_topics
    from shillwatch.stream_app.sending import messages_of, state_declarations
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(kafka=kafka, namespace=namespace)
    with Publisher(settings) as publisher:
        if options.declared is None:
            options = replace(options, declared=state_declarations(settings))
        reading = read_inputs(files, replace(options, now=time.time()))
        typer.echo("\n".join(reading.summary_lines()))
        dead_letters = [settings.dead_letters_topic] if reading.rejected else []
        create_topics(settings, [settings.events_topic, *dead_letters])
        count = reading.events.height + len(reading.rejected)
        publisher.publish(with_progress("Sending", messages_of(settings, reading), count))
    typer.echo(f"Sent {counted(reading.events.height, 'event')} to {settings.events_topic}.")
    if reading.rejected:
        typer.echo(
            f"Kept {counted(len(reading.rejected), 'rejected row')} in "
            f"{settings.dead_letters_topic}: see `shillwatch dead-letters list`."
        )
