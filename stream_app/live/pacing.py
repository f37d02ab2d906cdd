"""Keeping a backlog from outrunning the learner.

Scoring is many times faster than learning. Left alone, a new worker would score a whole backlog
with the model that it started with.
"""

import math
import threading
import time

from shillwatch.stream_app.live.board import SweepBoard

BACKLOG_EVENTS = 200  # a batch of this size shows that events are waiting
# By how much the store has grown since the model last learned. One that has learned from many
# reviews ages slowly.
_ASKING_GROWTH, _WAITING_GROWTH = 1.1, 1.2
_MANY_REVIEWS, _WAITING_GROWTH_OF_MANY = 20_000, 2
_FEWEST_EVENTS = 200
_LONGEST_WAIT_SECONDS = 8


class Pacing:
    def __init__(self, board: SweepBoard, stopping: threading.Event) -> None:
        self._board, self._stopping = board, stopping
        self._found = board.review_rows()
        self._given_up_on: int | None = None

    def room(self) -> float:
        """How many more events to score, once the learner is near enough. One that is silent is
        not waited for again until it has learned something."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while True:
            rows, learned = self._board.review_rows(), self._board.learned_rows()
            known = max(learned, self._found)
            if rows > _ASKING_GROWTH * known:
                self._board.ask_for_learning()
            if learned == self._given_up_on:
                return math.inf
            growth = _WAITING_GROWTH if known < _MANY_REVIEWS else _WAITING_GROWTH_OF_MANY
            if (room := growth * known + _FEWEST_EVENTS - rows) > 0:
                return max(room, _FEWEST_EVENTS)
            if time.monotonic() > deadline or self._stopping.wait(0.02):
                self._given_up_on = learned
