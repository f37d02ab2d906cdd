"""Serve a throwaway data folder with a simulated history, and post simulated traffic to it."""

import argparse
import os
import signal
import subprocess
import sys
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import polars as pl

from shillwatch.models.schema.frames import event_objects
from shillwatch.replay.simulator import SimulationOptions, simulate

SHILLWATCH = Path(sys.executable).with_name("shillwatch")
REVIEWS, HISTORY_EVENTS, EVENTS_A_SECOND = 8_000, 4_000, 5


def main(port: int, folder: Path) -> None:
    events = simulate(SimulationOptions(reviews=REVIEWS, reported=0.5)).events
    events = events.with_columns(pl.col("time") - pl.max("time") + time.time())
    events[:HISTORY_EVENTS].write_ndjson(folder / "history.jsonl")
    # No setting of the shell may point this at a real state.
    plain = {name: value for name, value in os.environ.items() if "SHILLWATCH_" not in name}
    options = {"cwd": folder, "env": plain}
    for command in ("replay history.jsonl --out out --save history", "restore history --data data"):
        subprocess.run([SHILLWATCH, *command.split()], check=True, capture_output=True, **options)
    serve = [SHILLWATCH, "serve", "--data", "data", "--port", str(port)]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True, **options) as server:
        try:
            if not (line := server.stderr.readline()).startswith("Serving"):
                sys.exit(line)
            url = line.split()[-1]
            print(f"Simulated reviews are arriving at {url}. Ctrl-C stops.", flush=True)
            if sys.stdout.isatty():
                webbrowser.open(url)
            with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
                for event in event_objects(events[HISTORY_EVENTS:]):
                    client.post("/v1/events", json=event).raise_for_status()
                    time.sleep(1 / EVENTS_A_SECOND)
            server.communicate()
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/demo --live", description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory(prefix="shillwatch-demo-") as scratch, suppress(KeyboardInterrupt):
        main(parser.parse_args().port, Path(scratch))
