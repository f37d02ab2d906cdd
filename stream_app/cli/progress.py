"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import typer

_ITEMS_A_STEP = 1_000

Item = TypeVar("Item")


@contextmanager
def progress_bar(label: str, steps: int) -> Iterator[Callable[[int], None]]:
    hidden = not sys.stderr.isatty()
    with typer.progressbar(length=steps, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield bar.update


def with_progress(label: str, items: Iterable[Item], count: int) -> Iterator[Item]:
    remaining = iter(items)
    with progress_bar(label, count) as advance:
        while some := list(islice(remaining, _ITEMS_A_STEP)):
            yield from some
            advance(len(some))
