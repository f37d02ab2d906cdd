"""Time the readers on simulated reviews, against polars alone and against a whole replay.

python -m benchmarks.reading [--reviews 1000000] [--no-replay]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from shillwatch.replay.reading import ReadOptions, read_inputs

RUNS = 3
SHILLWATCH = [sys.executable, "-c", "from shillwatch.stream_app.cli import main; main()"]


def shillwatch(*arguments: object) -> None:
    subprocess.run([*SHILLWATCH, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def measure(name: str, job: Callable[[], object], runs: int = RUNS) -> float:
    """Print and return the best of some runs, in seconds."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    print(f"{name:<48}{min(seconds):8.2f} s")
    return min(seconds)


def compare_on_dump(dump: Path, replay_into: Path | None) -> None:
    ours = measure("CSV dump, to ordered events", lambda: read_inputs([str(dump)], ReadOptions()))
    baselines = {
        "polars: read_csv": lambda: pl.read_csv(dump),
        "polars: read_csv, parse times, sort": lambda: pl.read_csv(dump, try_parse_dates=True).sort(
            "time"
        ),
    }
    for name, job in baselines.items():
        print(f"  reading takes {ours / measure(name, job):.1f} times that")
    if replay_into:
        whole = measure("replay", lambda: shillwatch("replay", dump, "--out", replay_into), runs=1)
        print(f"  reading takes {ours / whole:.1%} of that")


def compare_on_log(log: Path) -> None:
    ours = measure("Event log, validated", lambda: read_inputs([str(log)], ReadOptions()))
    alone = measure("polars: read_ndjson", lambda: pl.read_ndjson(log))
    print(f"  reading takes {ours / alone:.1f} times that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--no-replay", action="store_true", help="skip the slowest step")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shillwatch("simulate", "--reviews", arguments.reviews, "--out", folder / "dump", "--dump")
        shillwatch("simulate", "--reviews", arguments.reviews, "--out", folder / "log")
        print(f"{arguments.reviews:,} simulated reviews")
        replay_into = None if arguments.no_replay else folder / "run"
        compare_on_dump(folder / "dump" / "reviews.csv", replay_into)
        compare_on_log(folder / "log" / "events.jsonl")


if __name__ == "__main__":
    main()
