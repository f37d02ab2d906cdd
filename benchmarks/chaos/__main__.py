"""Strike a whole service with faults under load, and compare the outcome with a calm run.

    python -m benchmarks.chaos [--events 40000] [--faults 200] [--seed 0]

It starts its own servers. The seed fixes the events, the faults and the pauses between them; what
a process is doing when it is hit still varies from run to run.
"""

import argparse
import sys

from benchmarks.chaos.run import run_chaos

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--events", type=int, default=40_000)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
outcome = run_chaos(options.events, options.faults, options.seed)
rows = {
    "events (simulated)": outcome.events,
    **{f"faults: {fault}": count for fault, count in sorted(outcome.faults.items())},
    "faults while events were on their way": outcome.faults_under_load,
    "sweeps completed": outcome.sweeps,
    "answers to requests for erased data": outcome.looks,
    "processes that ended without cause": len(outcome.crashes),
    **outcome.differences,
}
print("| Chaos run | Count |\n| --- | --- |")
print("\n".join(f"| {name[0].upper()}{name[1:]} | {count:,} |" for name, count in rows.items()))
print(*outcome.crashes, sep="\n", file=sys.stderr)
sys.exit(0 if outcome.passed else 1)
