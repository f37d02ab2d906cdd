"""Locks between processes, which the system releases however their holder ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def locked(file: IO[str], *, wait: bool) -> Iterator[bool]:
    """Whether this process holds the lock."""
    import fcntl  # which Windows lacks, where `serve --snapshot` should still run

    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        is_ours = False
    else:
        is_ours = True
    try:
        yield is_ours
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def claim(folder: Path) -> Iterator[bool]:
    """Whether this process is the one that learns and sweeps for the folder."""
    with (folder / "owner.lock").open("a") as file, locked(file, wait=False) as is_ours:
        yield is_ours
