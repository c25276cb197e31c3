"""How often the trusted 95 % intervals of `predict` hold a new measurement, and how wide they are.

    python -m experiments.coverage --out DIR

Finished studies in DIR are reused while the code and the libraries stay the same.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import saea
from experiments.publish import output
from experiments.suite.methods import CODE, saea_problem
from experiments.suite.recorder import Recorder
from problems.benchmarks.catalogue import GROUP_OF, GROUPS, load
from saea.benchmark.cache import RunCache
from saea.record import Evaluation, Status
from saea.search import intervals
from saea.search.prediction import Predictor

BUDGETS = (50, 150)
TESTS = 150  # designs at random, and as many near the front
STEPS = (0.01, 0.2)  # the range of the standard deviation of a step from the front, in box widths
FEWEST = 10  # trusted intervals; with fewer, a coverage says too little to be counted


@dataclass(frozen=True)
class CoverageRun:
    name: str
    budget: int
    seed: int

    def __str__(self) -> str:
        return f"coverage.{self.name}.{self.budget}.{self.seed}"


@dataclass(frozen=True)
class Measured:
    """The study's designs, then those at random, then those near the front; noise included."""

    designs: list[dict[str, Any]]
    rows: list[list[float]]


def measure(run: CoverageRun) -> Measured:
    """Run a study, and then simulate designs that it has not seen."""
    recorder, measured = Recorder(load(run.name).problem, run.seed), Measured([], [])
    problem, outputs = saea_problem(recorder.simulation)

    def simulate(design: dict[str, Any]) -> dict[str, float]:
        measured.designs.append(dict(design))
        measured.rows.append(recorder([design[x] for x in problem.variables]).tolist())
        return dict(zip(outputs, measured.rows[-1], strict=True))

    result = saea.minimize(simulate, problem, budget=run.budget, seed=run.seed, progress=False)
    if result.interrupted:
        raise KeyboardInterrupt
    best = result.front_rows if len(result.front_rows) else result.assessment.misses
    space, rng = problem.space, np.random.default_rng([run.seed, 2])
    front = space.encode([result.records[i].design for i in rng.choice(best, TESTS)])
    steps = np.exp(rng.uniform(*np.log(STEPS), (TESTS, 1))) * rng.normal(size=front.shape)
    for design in space.designs(np.vstack([rng.random(front.shape), np.clip(front + steps, 0, 1)])):
        simulate(design)
    return measured


def stored(run: CoverageRun, cache: RunCache) -> Measured:
    measured = cache.load(run, Measured)
    if measured is None:
        with threadpool_limits(1):
            measured = measure(run)
        cache.save(run, measured)
    return measured


def predictor_of(run: CoverageRun, measured: Measured) -> Predictor:
    problem, outputs = saea_problem(load(run.name).problem)
    evaluations = []
    for i, row in enumerate(measured.rows[: run.budget]):
        status = Status.OK if np.isfinite(row).all() else Status.FAILED
        values = dict(zip(outputs, row, strict=True))
        evaluations.append(Evaluation(i + 1, measured.designs[i], values, status))
    return Predictor(problem, evaluations)


def scores(run: CoverageRun, measured: Measured, predictor: Predictor) -> Iterator[dict[str, Any]]:
    """A row for each response and each kind of test design."""
    truth = np.array(measured.rows[run.budget :])
    found = predictor.predict(measured.designs[run.budget :])
    inside = (found.low <= truth) & (truth <= found.high)
    at_random, ran = np.arange(len(truth)) < TESTS, np.isfinite(truth).all(axis=1)
    # Widths are shares of what one would say without a model: the middle 95 % of random designs.
    blind = np.ptp(np.quantile(truth[at_random & ran], [0.025, 0.975], axis=0), axis=0)
    widths = (found.high - found.low) / blind
    kinds = {"at random": at_random & ran, "near the front": ~at_random & ran}
    for (kind, tests), j in product(kinds.items(), range(truth.shape[1])):
        trusted = tests & found.near & found.valid[j]
        row = {"case": run.name, "budget": run.budget, "designs": kind, "response": j}
        row["trusted"] = trusted.sum() / tests.sum()
        if trusted.sum() >= FEWEST:
            row |= {"coverage": inside[trusted, j].mean(), "width": np.median(widths[trusted, j])}
        yield row


def summary(rows: pd.DataFrame) -> dict[str, str]:
    """Each case counts alike, whatever its number of responses."""
    cases = rows.groupby("case")[["trusted", "coverage", "width"]].mean()
    return {
        "trusted %": f"{100 * cases.trusted.mean():.0f}",
        "coverage %": f"{100 * cases.coverage.mean():.1f}",
        "worst case %": f"{100 * cases.coverage.min():.0f} ({cases.coverage.idxmin()})",
        "worst response %": f"{100 * rows.coverage.min():.0f}",
        "median width": f"{cases.width.median():.3f}",
    }


def table(rows: pd.DataFrame, unwidened: pd.DataFrame) -> pd.DataFrame:
    parts = {
        f"{budget} runs, {kind}": part
        for (budget, kind), part in rows.groupby(["budget", "designs"])
    }
    parts |= {"all": rows, "all, without widening": unwidened}
    return pd.DataFrame([{"tests": name, **summary(part)} for name, part in parts.items()])


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--group", nargs="+", choices=GROUPS, default=["base", "wide", "untidy", "held-out"]
    )
    parser.add_argument("--only", nargs="+", choices=GROUP_OF, metavar="CASE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--budgets", nargs="+", type=int, default=BUDGETS)
    parser.add_argument("--publish", metavar="NAME", help="fill this table in docs/benchmarks.md")
    args = parser.parse_args(argv)
    args.out.mkdir(parents=True, exist_ok=True)
    names = args.only or [name for group in args.group for name in GROUPS[group]]
    rows, unwidened = [], []
    for seed, budget, name in product(args.seeds, args.budgets, names):
        run = CoverageRun(name, budget, seed)
        measured = stored(run, RunCache(args.out, CODE))
        predictor = predictor_of(run, measured)
        rows += scores(run, measured, predictor)
        with patch.object(intervals, "widening", lambda model: [1.0]):
            unwidened += scores(run, measured, predictor)
    output(table(pd.DataFrame(rows), pd.DataFrame(unwidened)), args.publish)


if __name__ == "__main__":
    main()
