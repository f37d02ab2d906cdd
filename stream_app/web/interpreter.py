"""Keeps short the pauses that Python itself causes a request."""

import gc
import sys

_TURN_SECONDS = 0.0003  # how long one thread may keep another waiting; the default is 5 ms


def shorten_pauses() -> None:
    """Call it once all is loaded, so that the collector never walks through those objects."""
    sys.setswitchinterval(_TURN_SECONDS)
    gc.freeze()
