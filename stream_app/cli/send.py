"""`shillwatch send`"""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shillwatch.stream_app.cli.input_options import with_input_options
from shillwatch.stream_app.cli.progress import progress_bar, with_progress
from shillwatch.stream_app.cli.server_options import DataOption, KafkaOption, NamespaceOption

if TYPE_CHECKING:
    from shillwatch.replay.reading import Reading, ReadOptions
    from shillwatch.stream_app.settings import Settings


@with_input_options
def send(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Dumps or event logs; - is standard input."),
    ],
    options: "ReadOptions",
    data: DataOption = None,
    kafka: KafkaOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Send dumps or event logs to the events topic or into a data folder, in time order."""
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(data=data, kafka=kafka, namespace=namespace)
    if settings.data:
        _send_to_folder(settings.data, settings, files, options)
    else:
        _send_to_kafka(settings, files, options)


def _read(files: list[str], options: "ReadOptions") -> "Reading":
    from shillwatch.replay.reading import read_inputs

    reading = read_inputs(files, replace(options, now=time.time()))
    typer.echo("\n".join(reading.summary_lines()))
    return reading


def _send_to_kafka(settings: "Settings", files: list[str], options: "ReadOptions") -> None:
    from shillwatch.stream_app.kafka.publisher import Publisher
    from shillwatch.stream_app.kafka.topics import create_topics
    from shillwatch.stream_app.sending import messages_of, state_declarations

    with Publisher(settings) as publisher:
        if options.declared is None:
            options = replace(options, declared=state_declarations(settings))
        reading = _read(files, options)
        dead_letters = [settings.dead_letters_topic] if reading.rejected else []
        create_topics(settings, [settings.events_topic, *dead_letters])
        count = reading.events.height + len(reading.rejected)
        publisher.publish(with_progress("Sending", messages_of(settings, reading), count))
    kept_in = f"{settings.dead_letters_topic}: see `shillwatch dead-letters list`"
    _say_sent(reading, settings.events_topic, kept_in)


def _send_to_folder(
    folder: Path, settings: "Settings", files: list[str], options: "ReadOptions"
) -> None:
    from shillwatch.stream_app.folder.commands import REJECTED_FILE, apply_reading
    from shillwatch.stream_app.folder.store import FolderStore

    with closing(FolderStore(folder, create=True)) as store:
        # No worker stands between, so fields that the state lacks would be dropped for good.
        known = {field.name for field in store.schema.declared}
        store.declare(
            [*store.schema.declared, *(f for f in options.declared or () if f.name not in known)]
        )
        reading = _read(files, replace(options, declared=store.schema.declared))
        with progress_bar("Scoring", reading.events.height) as advance:
            apply_reading(store, settings, reading, advance)
    _say_sent(reading, folder, folder / REJECTED_FILE)


def _say_sent(reading: "Reading", target: object, rejected_in: object) -> None:
    from shillwatch.models.sentences import counted

    typer.echo(f"Sent {counted(reading.events.height, 'event')} to {target}.")
    if reading.rejected:
        typer.echo(f"Kept {counted(len(reading.rejected), 'rejected row')} in {rejected_in}.")
