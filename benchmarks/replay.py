"""Time whole `shillwatch replay` processes beside plain River and Vowpal Wabbit.

    python -m benchmarks.replay [--runs 3] [--largest 1000000] [EVENTS.jsonl...]

The inputs are simulated, and any event logs that are named. It prints Markdown tables.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.baselines import LEARNERS

SHILLWATCH = Path(sys.executable).with_name("shillwatch")
SIMULATED = [
    (10_000, "none"),
    (300_000, "none"),
    (10_000, "chinese"),
    (100_000, "chinese"),
    (100_000, "english"),
]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def cost(*command: object) -> Cost:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 2**20)


def best(runs: int, *commands: list[object]) -> list[Cost]:
    """The commands take turns, so that a slow spell of the machine hits them all."""
    turns = [[cost(*command) for command in commands] for _ in range(runs)]
    return [min(costs) for costs in zip(*turns, strict=True)]


def simulated(folder: Path, reviews: int, text: str) -> Path:
    out = folder / f"{reviews}-{text}"
    cost(
        SHILLWATCH,
        "simulate",
        "--reviews",
        reviews,
        "--text",
        text,
        "--seed",
        7,
        "--out",
        out,
        "--force",
    )
    return out / "events.jsonl"


def compare(name: str, log: Path, folder: Path, runs: int) -> None:
    replay = [SHILLWATCH, "replay", log, "--out", folder / "out"]
    plain = [
        [sys.executable, "-m", "benchmarks.baselines", each, log, folder / "plain.csv"]
        for each in LEARNERS
    ]
    *baselines, arrival, swept = best(runs, *plain, [*replay, "--no-sweep"], replay)
    cells = [f"{each.seconds:.1f} s" for each in baselines]
    fastest = min(baselines).seconds
    cells += [f"{each.seconds:.1f} s, {fastest / each.seconds:.1f}×" for each in (arrival, swept)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def scale(folder: Path, largest: int) -> None:
    print(f"\n| Text | {largest // 10:,} reviews | {largest:,} reviews | Time |\n|{' --- |' * 4}")
    for text in ("none", "chinese"):
        logs = [simulated(folder, size, text) for size in (largest // 10, largest)]
        costs = [cost(SHILLWATCH, "replay", log, "--out", folder / "out") for log in logs]
        cells = " | ".join(f"{each.seconds:.1f} s, {each.gigabytes:.2f} GB" for each in costs)
        print(f"| {text} | {cells} | {costs[1].seconds / costs[0].seconds:.1f}× |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--largest", type=int, default=1_000_000)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(f"| Input | River | Vowpal Wabbit | `--no-sweep` | With sweeps |\n|{' --- |' * 5}")
        for log in options.logs:
            compare(log.stem, log, folder, options.runs)
        for reviews, text in SIMULATED:
            compare(
                f"{reviews:,} simulated, text: {text}",
                simulated(folder, reviews, text),
                folder,
                options.runs,
            )
        scale(folder, options.largest)
    helping, typer = best(10, [SHILLWATCH, "--help"], [sys.executable, "-c", "import typer"])
    ratio = helping.seconds / typer.seconds
    print(f"\n`shillwatch --help`: {helping.seconds * 1000:.0f} ms, {ratio:.1f}× importing typer")


if __name__ == "__main__":
    main()
