"""The sweeper as its worker sees it: a child process that is started again when it dies."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

from pydantic import SecretStr

from shillwatch.stream_app import logs
from shillwatch.stream_app.settings import Settings

_ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
_STOP_SECONDS = 3


class SweeperChild:
    """The child gets its settings through a pipe, where no other user sees the passwords.
    It ends when that pipe closes, which the system sees to however the worker ends."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._lock = threading.Lock()

    def keep_alive(self) -> None:
        with self._lock:
            if self._stopped or (self._process and self._process.poll() is None):
                return
            if self._process:
                logs.warning("The sweeper ended. Starting another", status=self._process.returncode)
                self._close_pipe()
            self._start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process:
                self._close_pipe()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_STOP_SECONDS)
                self._process.kill()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __package__],  # -P: nothing from the working directory
            bufsize=0,
            stdin=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1"),
        )
        logs.info("Started a sweeper", sweeper_pid=self._process.pid)
        settings = json.dumps(self._settings.model_dump(), default=_plain)
        with suppress(BrokenPipeError):
            assert self._process.stdin
            self._process.stdin.write(f"{settings}\n".encode())

    def _close_pipe(self) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.close()


def _plain(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
