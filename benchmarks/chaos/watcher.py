"""Asking the API and the console for erased data, all the time."""

import threading
from contextlib import suppress

import httpx

from benchmarks.chaos.traffic import Leaver

_PAUSE_SECONDS = 0.05


class Watcher:
    def __init__(self, port: int) -> None:
        self.looks = 0
        self.leaks: list[str] = []
        self._erased: list[tuple[Leaver, str]] = []
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def add(self, leaver: Leaver, bystander: str) -> None:
        """Once the erasure has been confirmed."""
        self._erased.append((leaver, bystander))

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        turn = 0
        while not self._stopping.wait(_PAUSE_SECONDS):
            if self._erased:
                turn += 1
                # The latest erasure is the one that a fault is most likely to undo.
                self._look(*self._erased[-1 if turn % 2 else turn // 2 % len(self._erased)], turn)

    def _look(self, leaver: Leaver, bystander: str, turn: int) -> None:
        paths = [f"/v1/reviews/{id_}" for id_ in leaver.review_ids]
        paths += [f"/v1/users/{leaver.id}", f"/review?id={bystander}", "/v1/alerts?kind=user"]
        with suppress(httpx.TransportError):
            answer = self._http.get(path := paths[turn % len(paths)])
            self.looks += answer.status_code in (200, 404)
            if answer.status_code == 200 and leaver.id in answer.text:
                self.leaks.append(path)
