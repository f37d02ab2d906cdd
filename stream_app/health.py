"""How a long-running process is doing: what it waits for, and whether it has to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shillwatch.stream_app import logs
from shillwatch.stream_app.errors import Unavailable


class Health:
    """Each part of the process reports under its own name. Threads share it."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.failure: str | None = None
        self._problems: dict[str, str] = {}

    @property
    def problem(self) -> str | None:
        return self.failure or next(iter(self._problems.copy().values()), None)

    def is_waiting(self, part: str) -> bool:
        return part in self._problems

    def wait(self, part: str, cause: object) -> None:
        if str(cause) not in self._problems.copy().values():
            logs.warning("Waiting", part=part, cause=str(cause))
        self._problems[part] = str(cause)

    def recover(self, part: str) -> None:
        if self._problems.pop(part, None) and not self._problems:
            logs.info("No longer waiting")

    def fail(self, error: BaseException) -> None:
        if not self.stopping.is_set():
            self.failure = logs.failure(error)
            self.stopping.set()

    def wait_or_fail(self, part: str, error: Exception) -> None:
        if isinstance(error, Unavailable):
            self.wait(part, error)
        else:
            self.fail(error)

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """An outage inside the block is noted, and stays so until a later attempt succeeds."""
        try:
            yield
        except Unavailable as error:
            self.wait(part, error)
        else:
            self.recover(part)

    def keep_doing(self, part: str, step: Callable[[], object], rest: float) -> threading.Thread:
        """Repeat a step in a thread, through outages. Any other error stops the process."""

        def repeat() -> None:
            try:
                while not self.stopping.is_set():
                    with self.attempt(part):
                        step()
                    self.stopping.wait(max(rest, 0.5) if self.is_waiting(part) else rest)
            except BaseException as error:
                self.fail(error)

        thread = threading.Thread(target=repeat, name=part, daemon=True)
        thread.start()
        return thread
