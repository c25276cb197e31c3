"""What a study saves when it is told its formulas and load cases (problems/benchmarks/curves).

    python -m experiments.curves --out DIR

A study that is told them gets the runs of 50 whole designs. Its saving is the number of designs
that a study needs for the same score when a wrapper hides them, over 50. The score is the
hypervolume, or the best value if there is one objective. The hidden studies' scores are on record;
`--record` renews them.
"""

import argparse
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import moocore
import numpy as np
import pandas as pd
from scipy.stats import gmean

import saea
from experiments.publish import RESULTS, ROOT, output
from problems.benchmarks.curves.held_out import HELD_OUT
from problems.benchmarks.curves.load_cases import LOAD_CASES
from problems.benchmarks.curves.tuning import TUNING
from problems.benchmarks.simulation import Array
from saea.benchmark.cache import RunCache, code_hash

PROBLEMS = TUNING | HELD_OUT | LOAD_CASES
GROUPS = {"tuning": TUNING, "held-out": HELD_OUT, "cases": LOAD_CASES}
RECORDED = RESULTS / "curves-hidden.json"
RUNS = 50
HIDDEN_BUDGETS = (50, 100, 300)  # a budget paces the search, so the baseline is the best of these
REFERENCE = 1.1  # of hypervolumes, with the objectives scaled to the hidden studies' joint front


@dataclass(frozen=True)
class Trace:
    """The objectives of each design of a study, in order, and NaN if it is not feasible."""

    F: list[list[float]]
    seconds: float  # of CPU time


@dataclass(frozen=True)
class CurveStudy:
    problem: str
    form: str  # "told" or "hidden"
    budget: int
    seed: int

    def __str__(self) -> str:
        return f"{self.problem}.{self.form}.{self.budget}.{self.seed}"

    def run(self) -> Trace:
        problem = PROBLEMS[self.problem]()
        arguments = problem.told() if self.form == "told" else problem.hidden()
        budget, start = self.budget * len(arguments[1].needed_cases), time.process_time()
        result = saea.minimize(*arguments, budget=budget, seed=self.seed, progress=False)
        seconds = time.process_time() - start
        designs = result.evaluations.query("status == 'ok'")[list(problem.variables)].to_dict(
            "records"
        )
        F, G = np.hsplit(np.array([problem.row(x) for x in designs]), [len(problem.objectives)])
        F[(G > 0).any(axis=1)] = np.nan
        return Trace(F.tolist(), seconds)

    def trace(self, cache: RunCache) -> Trace:
        found = cache.load(self, Trace)
        if found is None:
            found = self.run()
            cache.save(self, found)
        return found


@dataclass(frozen=True)
class Baseline:
    """The corners of the hidden studies' joint front, and their median score after each run."""

    low: list[float]
    high: list[float]
    scores: list[float]

    def score(self, rows: list[list[float]]) -> float:
        """Higher is better: the hypervolume, or minus the best value of a single objective."""
        F = feasible(rows)
        if len(self.low) == 1:
            return -F.min(initial=np.inf)
        scaled = (F - self.low) / np.subtract(self.high, self.low)
        return moocore.hypervolume(scaled, ref=REFERENCE) if len(F) else 0.0

    def saving(self, score: float) -> float:
        """The runs that reach this score, over RUNS. The longest hidden study sets a ceiling."""
        needed = np.searchsorted(self.scores, score) + 1
        return min(needed, len(self.scores)) / RUNS


def feasible(rows: list[list[float]]) -> Array:
    F = np.array(rows)
    return F[~np.isnan(F).any(axis=1)]


def baseline(by_budget: list[list[Trace]]) -> Baseline:
    """From the hidden studies of one problem: a list of seeds for each budget."""
    F = feasible([row for traces in by_budget for trace in traces for row in trace.F])
    front = F[[F.argmin()]] if F.shape[1] == 1 else moocore.filter_dominated(F)
    scale = Baseline(front.min(axis=0).tolist(), front.max(axis=0).tolist(), [])
    best = np.full(max(len(traces[0].F) for traces in by_budget), -np.inf)
    for traces in by_budget:
        budget = len(traces[0].F)
        scores = [[scale.score(one.F[: n + 1]) for n in range(budget)] for one in traces]
        best[:budget] = np.maximum(best[:budget], np.median(scores, axis=0))
    rounded = [float(f"{score:.7g}") for score in np.maximum.accumulate(best)]
    return Baseline(scale.low, scale.high, rounded)


def recorded() -> dict[str, Baseline]:
    return {name: Baseline(**kept) for name, kept in json.loads(RECORDED.read_bytes()).items()}


def record(name: str, seeds: range, cache: RunCache) -> None:
    by_budget = [
        [CurveStudy(name, "hidden", budget, seed).trace(cache) for seed in seeds]
        for budget in HIDDEN_BUDGETS
    ]
    baselines = recorded() | {name: baseline(by_budget)}
    lines = [f'"{key}": {json.dumps(asdict(one))}' for key, one in baselines.items()]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def measure(name: str, seeds: range, cache: RunCache) -> dict[str, object]:
    problem, hidden = PROBLEMS[name](), recorded()[name]
    traces = [CurveStudy(name, "told", RUNS, seed).trace(cache) for seed in seeds]
    scores = [hidden.score(trace.F) for trace in traces]
    sizes = map(len, (problem.variables, problem.objectives, problem.constraints))
    return {
        "Problem": name,
        "Size": ", ".join(map(str, sizes)),
        "Score": f"{abs(np.median(scores)):.4g}",
        "Hidden, 50 designs": f"{abs(hidden.scores[RUNS - 1]):.4g}",
        "Hidden, 300 designs": f"{abs(hidden.scores[-1]):.4g}",
        "Saving": hidden.saving(np.median(scores)),
        "Worst seed": hidden.saving(min(scores)),
        "CPU s": round(np.median([trace.seconds for trace in traces]), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="holds finished studies for reuse")
    add("--group", choices=GROUPS, default="tuning")
    add("--only", nargs="+", choices=PROBLEMS, metavar="PROBLEM", help="these, not the group")
    add("--seeds", type=int, default=3)
    add("--record", action="store_true", help="run the hidden studies, and keep their scores")
    add("--publish", action="store_true", help="fill the group's table in docs/benchmarks.md")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    sources = [Path(__file__), *sorted((ROOT / "problems/benchmarks/curves").glob("*.py"))]
    cache = RunCache(args.out, code_hash(sources))
    names, seeds = args.only or GROUPS[args.group], range(args.seeds)
    if args.record:
        for name in names:
            record(name, seeds, cache)
        return
    table = pd.DataFrame([measure(name, seeds, cache) for name in names])
    output(table, f"curves-{args.group}" if args.publish else None)
    print(f"Geometric mean of the savings: {gmean(table['Saving']):.2f}")


if __name__ == "__main__":
    main()
