"""Time the Python interface on simulated reviews, beside the command and plain River.

python -m benchmarks.python [--reviews 100000] [--steps 3000]
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import shillwatch
from benchmarks.baselines import KINDS, PlainRiver, features_of
from benchmarks.service_rig import SHILLWATCH
from shillwatch.models.schema.frames import event_objects
from shillwatch.replay.simulator import SimulationOptions, simulate

_BACKTEST = "import sys, {0}, shillwatch; shillwatch.backtest({0}.read_csv(sys.argv[1])).scores"


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def whole_runs(reviews: int) -> None:
    """Whole processes, with their imports and the reading of the file."""
    with TemporaryDirectory() as folder:

        def run(*command: object) -> float:
            words = list(map(str, command))
            return _seconds(lambda: subprocess.run(words, check=True, capture_output=True))

        run(SHILLWATCH, "simulate", "--reviews", reviews, "--dump", "--out", folder)
        dump = Path(folder, "reviews.csv")
        seconds = run(SHILLWATCH, "replay", dump, "--out", Path(folder, "out"))
        print(f"| `replay`, {reviews:,} reviews | {seconds:.1f} s |")
        for library in ("polars", "pandas"):
            seconds = run(sys.executable, "-c", _BACKTEST.format(library), dump)
            print(f"| `backtest`, from {library} | {seconds:.1f} s |")


def single_steps(steps: int) -> None:
    site = simulate(SimulationOptions(reviews=steps))
    reviews = list(event_objects(site.events.filter(type="review")))
    reported = set(site.truth.filter("reported")["review_id"])
    ours, river, counts = shillwatch.Detector(), PlainRiver(), dict.fromkeys(KINDS, (1, 0))
    totals = dict.fromkeys(
        ["`predict_proba_one`", "`learn_one`", "River: predict", "River: learn"], 0.0
    )
    for x in reviews:
        y = x["review_id"] in reported
        calls = (
            lambda x=x: ours.predict_proba_one(x),
            lambda x=x, y=y: ours.learn_one(x, y),
            lambda x=x: river.score(features_of(x, counts)),
            lambda x=x, y=y: river.learn(features_of(x, counts), y),
        )
        for name, call in zip(totals, calls, strict=True):
            totals[name] += _seconds(call)
    for name, seconds in totals.items():
        print(f"| {name} | {seconds / steps * 1000:.2f} ms |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reviews", type=int, default=100_000, help="of a whole run")
    parser.add_argument("--steps", type=int, default=3_000, help="of the classifier")
    options = parser.parse_args()
    print("| Measure | Result |\n| --- | --- |")
    whole_runs(options.reviews)
    single_steps(options.steps)
