"""The live state that the settings name."""

from shillwatch.stream_app.live.store import LiveStore
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.settings import Settings


def open_state(settings: Settings) -> LiveStore:
    if not settings.data:
        return open_store(settings)
    from shillwatch.stream_app.folder.store import FolderStore  # which needs a Unix

    return FolderStore(settings.data)
