"""`serve --data`: a server that owns a folder, with its own sweeper and webhook."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Field
from shillwatch.stream_app import logs
from shillwatch.stream_app.consumers.webhook import Gone, WebhookSender
from shillwatch.stream_app.declarations import Declarations
from shillwatch.stream_app.folder.board import FolderBoard
from shillwatch.stream_app.folder.feed import FeedReader
from shillwatch.stream_app.folder.locks import claim
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.live.desk import MemoryDesk
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.child import SweeperChild
from shillwatch.stream_app.web.intake.batches import Intake
from shillwatch.stream_app.web.live import Live

_UPKEEP_SECONDS = 1


@contextmanager
def open_standalone(
    folder: Path, settings: Settings, declared: Sequence[Field] | None, webhook: str | None
) -> Iterator[Live]:
    sender = WebhookSender(webhook, settings, math.inf, logs.warning) if webhook else None
    with ExitStack() as stack:
        store = FolderStore(folder, create=True)
        if not stack.enter_context(claim(folder)):
            raise UserError(f"{folder} is in use by another `serve`, or by a long `send`")
        declarations = Declarations(store, store.schema.declared if declared is None else declared)
        intake = stack.enter_context(closing(Intake(settings, lambda unsent: None)))
        live = Live(store, FolderBoard(store.database), MemoryDesk(), declarations, intake)
        sweeper, aside = SweeperChild(settings), FolderStore(folder)
        stack.callback(sweeper.stop)
        live.start(stack)

        def keep_the_log_short() -> None:
            aside.database.checkpoint()
            aside.scrub()

        live.health.keep_doing("sweeper", sweeper.keep_alive, _UPKEEP_SECONDS)
        live.health.keep_doing("log", keep_the_log_short, _UPKEEP_SECONDS)
        if sender:
            reader = FeedReader(FolderStore(folder), follow=True, group=sender.group)

            def deliver() -> None:
                try:
                    reader.read(sender.deliver)
                except Gone as error:
                    logs.warning(f"{error}. Nothing more is sent to it until the next start")
                    live.health.stopping.wait()

            live.health.keep_doing("webhook", deliver, _UPKEEP_SECONDS)
        yield live
