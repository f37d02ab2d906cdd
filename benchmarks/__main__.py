"""Every speed benchmark in one run, each beside its baselines. It takes about half an hour."""

import subprocess
import sys

for name in ("replay", "reading", "service", "http", "python"):
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
