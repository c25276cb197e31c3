"""How busy 8 workers are kept, from the call of minimize until the last design starts.

Run from the project's root: python -m experiments.workers
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import pandas as pd

import saea
from experiments import sleepers
from experiments.publish import publish

WORKERS, SHORTEST, LONGEST = 8, 2, 20
CASES = {
    "Python function": (sleepers.function, False),
    "command": (sleepers.command, False),
    "command, `batch = true`": (sleepers.command, True),
}


def measure(name: str, budget: int) -> dict[str, object]:
    make, batch = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        options = {"workers": WORKERS, "batch": batch, "path": Path(folder, "study.db")}
        began = time.time()
        simulator = make(log, SHORTEST, LONGEST)
        saea.minimize(simulator, sleepers.PROBLEM, budget=budget, seed=1, **options)
        runs = sleepers.events(log).pivot(index="design", columns="event", values="time")
    last = runs.start.max()
    busy = (runs.end.clip(upper=last) - runs.start).sum() / (WORKERS * (last - began))
    return {
        "Simulator": name,
        "Runs": len(runs),
        "Last start (s)": round(last - began),
        "Busy": f"{100 * busy:.1f} %",
        "Load average": round(os.getloadavg()[1], 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=150)
    budget = parser.parse_args().budget
    publish("benchmarks.md", "workers", pd.DataFrame([measure(name, budget) for name in CASES]))
