"""When a recurring job may run again: soon if it is quick, and never more than half the time."""

import math


class Pace:
    """
    >>> pace = Pace(shortest_rest=2, period=60)
    >>> [pace.rest_after(seconds) for seconds in (0.1, 5, 20, 100)]
    [2, 15, 40, 100]
    """

    def __init__(self, shortest_rest: float, period: float) -> None:
        self.wanted = False  # something has changed since the job last began
        self._shortest_rest, self._period = shortest_rest, period
        self._due = -math.inf

    def is_due(self, now: float) -> bool:
        return self.wanted and now >= self._due

    def ran(self, started: float, ended: float) -> None:
        self.wanted, self._due = False, ended + self.rest_after(ended - started)

    def rest_after(self, seconds: float) -> float:
        return max(self._shortest_rest, seconds, min(3 * seconds, self._period - seconds))
