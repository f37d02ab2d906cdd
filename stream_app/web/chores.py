"""Work that is repeated in the background, through outages."""

import gc
import sys
import threading
from collections.abc import Callable
from typing import Self

from models.errors import UserError

_RETRY_SECONDS = 1.0
_TURN_SECONDS = 0.0003  # the default is 5 ms


def share_interpreter() -> None:
    """Keep short the pauses that other threads and the garbage collector cause a request."""
    sys.setswitchinterval(_TURN_SECONDS)
    gc.freeze()


class Chore:
    """Runs `work` every `seconds` during a `with` block. It says when work fails and recovers."""

    def __init__(
        self, work: Callable[[], object], seconds: float, say: Callable[[str], None]
    ) -> None:
        self._work, self._seconds, self._say = work, seconds, say
        self._trouble: str | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    @property
    def is_well(self) -> bool:
        return self._thread.is_alive() and not self._trouble

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(2)  # it may be waiting for a server that is down

    def _repeat(self) -> None:
        self._attempt()
        while not self._stop.wait(_RETRY_SECONDS if self._trouble else self._seconds):
            self._attempt()

    def _attempt(self) -> None:
        try:
            self._work()
        except UserError as error:
            if not self._trouble:
                self._say(f"{error}. Trying again")
            self._trouble = str(error)
        else:
            if self._trouble:
                self._say("Connected again")
            self._trouble = None
