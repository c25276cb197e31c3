"""What one ask costs in a large study with curves, load cases or a coarse model.

python -m experiments.structured_asks [--only curves-1000 ...] [--publish]
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import saea
from experiments.publish import output

ASKS = 15
VARIABLES = {f"x{i}": saea.Real(0, 1) for i in range(10)}
Setup = tuple[saea.Problem, Callable[[dict[str, Any]], dict[str, Any]], list[dict[str, Any]]]


def designs(n: int) -> list[dict[str, float]]:
    rows = np.random.default_rng(0).random((n, len(VARIABLES))).tolist()
    return [dict(zip(VARIABLES, row, strict=True)) for row in rows]


def curves(length: int) -> Setup:
    """A sum of ten waves, whose misfit and peak are objectives and whose floor is limited."""
    waves = np.sin(np.outer(np.arange(1, 11), np.linspace(0, 3, length)))

    def simulate(design: dict[str, Any]) -> dict[str, Any]:
        x = np.array([design[name] for name in VARIABLES])
        return {"y": np.tanh(x * np.roll(x, 1) @ waves / 2)}

    seen = simulate(dict.fromkeys(VARIABLES, 0.6))["y"]
    objectives = {"rms(y - seen)": "min", "max(y)": "min"}
    problem = saea.Problem(VARIABLES, objectives, ["min(y) >= -0.3"], data={"seen": seen})
    return problem, simulate, designs(300)


def bowls(design: dict[str, Any]) -> dict[str, Any]:
    """Two objectives and a limited output, which the case or the fidelity shifts."""
    x = np.array([design[name] for name in VARIABLES])
    x = x + 0.1 * np.sin(design["shift"] * np.arange(len(x)))
    return {"f": np.sum((x - 0.3) ** 2), "g": np.sum(np.abs(x - 0.7) ** 1.5), "h": x[0] * x[1]}


BOWLS = VARIABLES, {"f": "min", "g": "min"}, ["h <= 0.3"]


def cases() -> Setup:
    """50 designs have been run in every case, and 2,500 in one."""
    problem = saea.Problem(*BOWLS, cases={f"c{i}": {"shift": i / 50} for i in range(50)})
    names, some = list(problem.cases), designs(2550)
    rows = [x | {"case": name} for x in some[:50] for name in names]
    return problem, bowls, rows + [x | {"case": names[i % 50]} for i, x in enumerate(some[50:])]


def coarse() -> Setup:
    levels = {"coarse": saea.Fidelity({"shift": 1}, cost=0.05), "fine": saea.Fidelity({"shift": 0})}
    rows = [x | {"fidelity": "coarse" if i < 2000 else "fine"} for i, x in enumerate(designs(2100))]
    return saea.Problem(*BOWLS, fidelities=levels), bowls, rows


STUDIES = {
    "curves-1000": ("300 runs, curves of 1,000 values", partial(curves, 1000)),
    "curves-100000": ("300 runs, curves of 100,000 values", partial(curves, 100_000)),
    "cases": ("5,000 runs over 50 cases", cases),
    "coarse": ("2,000 coarse runs and 100 true ones", coarse),
}


def settings(problem: saea.Problem, row: dict[str, Any]) -> dict[str, Any]:
    coarse = row.get("fidelity") in problem.coarse
    return problem.settings(row.get("case", ""), row["fidelity"] if coarse else "")


def measure(name: str) -> dict[str, object]:
    """CPU times of asks, after the stored runs have been told."""
    words, make = STUDIES[name]
    problem, simulate, stored = make()
    times = []
    with saea.Study(problem, seed=0) as study:
        for some in np.array_split(np.array(stored), 10):
            study.add([row | simulate(row | settings(problem, row)) for row in some])
        while len(times) <= ASKS:
            start, known = time.process_time(), len(study.evaluations)
            [trial] = study.ask()
            if not times or trial.id > known:  # a further run of a known design needs no search
                times.append(time.process_time() - start)
            study.tell(trial, simulate(trial.design))
    return {
        "stored": words,
        "first ask, s": f"{times[0]:.2f}",
        "later asks, s": f"{np.median(times[1:]):.2f}",
        "slowest later ask, s": f"{max(times[1:]):.2f}",
        "peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--publish", action="store_true", help="fill the benchmarks page's table")
    args = parser.parse_args()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure, args.only))
    output(table, "structured-asks" if args.publish else None)


if __name__ == "__main__":
    main()
