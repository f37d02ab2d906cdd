"""The live state that the settings name."""

from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.live.store import LiveStore
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.settings import Settings


def open_state(settings: Settings) -> LiveStore:
    return FolderStore(settings.data) if settings.data else open_store(settings)
