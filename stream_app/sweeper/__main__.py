"""Started by a worker, never by hand: see child.py."""

import os
import signal
import sys

_NICENESS = 10

if __name__ == "__main__":
    # Before the imports, which are work too, and which start threads that inherit the priority.
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the worker, which ends us
    from shillwatch.stream_app.sweeper.run import run_sweeper

    run_sweeper(sys.stdin.buffer)
