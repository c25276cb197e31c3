"""Whether the design that saea recommends has the yield that was asked for, and at what price.

    python -m experiments.tolerances [--only NAME ...] [--publish]

A design *gives up* the share by which its first objective exceeds that of the best design that
truly has the yield and is no worse in the second, if there is one. A design with too little yield
can give up less than nothing. The best design for one objective is kept in the results: delete the
file to seek it again. With two it depends on the pick, and takes under a second to find.
"""

import argparse
import json
from typing import Any

import numpy as np
import pandas as pd

import saea
from experiments.best_yielding import Search
from experiments.publish import RESULTS, output
from problems.benchmarks.simulation import Array
from problems.benchmarks.toleranced import TOLERANCED, Toleranced

MIN_YIELD = 0.95


def recommended(case: Toleranced, seed: int) -> pd.Series:
    """What `pick` gives after a study with the default settings."""
    variables = {
        name: saea.Real(*bounds, log=case.log, tolerance=f"{tolerance}%")
        for (name, bounds), tolerance in zip(case.bounds.items(), case.tolerances, strict=True)
    }
    width = case.simulate(np.mean([list(case.bounds.values())], axis=2)).shape[1]
    outputs = [f"y{i}" for i in range(width)]
    objectives = dict.fromkeys(outputs[: case.n_obj], "min")
    limits = [f"{name} <= 0" for name in outputs[case.n_obj :]]

    def simulate(design: dict[str, float]) -> dict[str, float]:
        (row,) = case.simulate(np.array([[design[name] for name in variables]]))
        return dict(zip(outputs, row.tolist(), strict=True))

    problem = saea.Problem(variables, objectives, limits, min_yield=MIN_YIELD)
    return saea.minimize(simulate, problem, budget=case.budget, seed=seed, progress=False).pick()


def sought(case: Toleranced, cap: float | None = None) -> dict[str, Any]:
    x = Search(case, cap).best(MIN_YIELD)
    objective = case.simulate(x[None])[0, 0]
    return {"design": x.tolist(), "objective": objective, "yield": case.true_yield(x, seed=1)}


def best_design(name: str, objectives: Array) -> dict[str, Any]:
    """What a design with these objectives is set against."""
    case, path = TOLERANCED[name], RESULTS / f"tolerances-{name}.json"
    if case.n_obj == 2:
        return sought(case, cap=objectives[1])
    if not path.exists():
        path.write_text(json.dumps(sought(case), indent=1) + "\n")
    return json.loads(path.read_text())


def measure(name: str, seed: int) -> dict[str, object]:
    case = TOLERANCED[name]
    pick = recommended(case, seed)
    x = pick[list(case.bounds)].to_numpy(float)
    objectives = case.simulate(x[None])[0, : case.n_obj]
    best = best_design(name, objectives)
    return {
        "problem": name,
        "runs": case.budget,
        "seed": seed,
        "predicted yield %": f"{100 * pick['yield_predicted']:.1f}",
        "true yield %": f"{100 * case.true_yield(x, seed):.1f}",
        "of copies": f"{case.copies:,}",
        "gives up %": f"{100 * (objectives[0] / best['objective'] - 1):.2f}",
        "best design's yield %": f"{100 * best['yield']:.1f}",
    }


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TOLERANCED, default=list(TOLERANCED))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--publish", action="store_true", help="fill the benchmarks page's table")
    args = parser.parse_args(argv)
    rows = [measure(name, seed) for name in args.only for seed in range(args.seeds)]
    output(pd.DataFrame(rows), "tolerances" if args.publish else None)


if __name__ == "__main__":
    main()
