"""CPU seconds to report, pick and predict, from Python and the command line.

Run from the project's root: python -m experiments.report_timing
"""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import saea
from experiments.publish import publish
from experiments.storage_timing import VARIABLES, cpu_seconds, prepare

REPEATS = 2  # the least time is reported, so Python's first imports do not count
DESIGNS = np.random.default_rng(2).random((1000, len(VARIABLES)))
STEPS = {
    "`result.pick(where=...)`": lambda: saea.load("s.db").pick(where="x1 <= 0.5"),
    "`saea pick --where ...`": "pick s.db --where x1<=0.5",
    "`result.report(path)`": lambda: saea.load("s.db").report("s.html"),
    "`saea report`": "report s.db",
    "`result.predict(designs)`, 1,000 designs": lambda: saea.load("s.db").predict(DESIGNS),
}


def main() -> None:
    table = {"Step": list(STEPS)}
    for size in (150, 5000):
        with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
            prepare(Path(name), size)
            table[f"{size:,} evaluations"] = [
                f"{min(cpu_seconds(Path(name), True, step) for _ in range(REPEATS)):.2f}"
                for step in STEPS.values()
            ]
    publish("benchmarks.md", "report_timing", pd.DataFrame(table))


if __name__ == "__main__":
    main()
