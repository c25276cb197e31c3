"""Search for the reference front of cases that have no formula for it, and write their files.

    python -m experiments.suite.fronts EVALUATIONS CASE [CASE ...] [--runs DIR]

Differential evolution among neighbours on the front. A file's points are kept unless beaten.
With --runs, the search starts from all the designs that `measure` has stored for the case.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import moocore
import numpy as np
from scipy.spatial import KDTree

from experiments.suite.scoring import usable
from problems.benchmarks.catalogue import FRONTS, GROUP_OF, load
from problems.benchmarks.simulation import Array, Simulation

GENERATIONS = 200
POINTS = 500  # in a file, for each dimension of the front


def scaled(F: Array) -> Array:
    return (F - F.min(axis=0)) / (np.ptp(F, axis=0) + 1e-300)


def spread(front: Array, count: int) -> Array:
    """The indices of the front's ends, and of its best point in up to `count` cells of a grid."""
    if len(front) <= count:
        return np.arange(len(front))
    unit, dimensions = scaled(front), front.shape[1] - 1
    order = np.argsort(unit.sum(axis=1))
    side = 2 * count ** (1 / dimensions)
    while True:
        cells = np.floor(unit[order] * side) @ np.ceil(side + 1) ** np.arange(dimensions + 1)
        best = order[np.unique(cells, return_index=True)[1]]
        if len(best) <= count:
            return np.union1d(best, [front.argmin(axis=0), front.argmax(axis=0)])
        side *= 0.95 * (count / len(best)) ** (1 / dimensions)


def survivors(rows: Array, n_obj: int, least: int, most: int) -> Array:
    """The indices of a spread of the front, topped up to `least` with the next best rows."""
    distinct = np.unique(rows[:, :n_obj], axis=0, return_index=True)[1]
    rows = rows[distinct]
    violation = np.nan_to_num(np.maximum(rows[:, n_obj:], 0).sum(axis=1), nan=np.inf)
    ok = usable(rows, n_obj)
    rank = np.full(len(rows), len(rows))
    rank[ok] = moocore.pareto_rank(rows[ok, :n_obj])
    best = np.flatnonzero(rank == 0)
    if len(best) > least:
        return distinct[best[spread(rows[best, :n_obj], most)]]
    return distinct[np.lexsort((violation, rank))[:least]]


def offspring(x: Array, F: Array, count: int, rng: np.random.Generator) -> Array:
    """Each is a parent, plus a difference of two designs near it on the front, plus a jolt."""
    n, d = x.shape
    unit = scaled(np.nan_to_num(F))
    ends = rng.choice(np.r_[unit.argmin(axis=0), unit.argmax(axis=0)], count)
    centre = np.where(rng.random(count) < 0.15, ends, rng.integers(n, size=count))
    near = KDTree(unit).query(unit[centre], k=min(12, n))[1]
    mates = near[np.arange(count), rng.integers(near.shape[1], size=(2, count))]
    mates = np.where(rng.random(count) < 0.3, rng.integers(n, size=(2, count)), mates)
    a, b, c = x[[centre, *mates]]
    a = np.where(rng.random((count, d)) < rng.choice([0, 0, 0.3], (count, 1)), c, a)
    mutated = rng.random((count, d)) < rng.choice([0, 1 / d, 3 / d], (count, 1))
    jolt = mutated * rng.normal(size=(count, d)) * 10 ** rng.uniform(-3, 0, (count, 1))
    return np.clip(a + rng.uniform(0, 0.9, (count, 1)) * (b - c) + jolt, 0, 1)


def stored(name: str, folder: Path) -> Array:
    """The non-dominated designs of a continuous case's runs, whichever method made them."""
    logs = [json.loads(path.read_text())["record"] for path in folder.glob(f"*.{name}.*.json")]
    x, rows = (np.vstack([log[part] for log in logs]) for part in ("designs", "rows"))
    return x[survivors(rows, load(name).problem.n_obj, 1, POINTS)]


def search(
    simulation: Simulation, evaluations: int, rng: np.random.Generator, start: Array | None = None
) -> Array:
    m, brood = simulation.n_obj, max(evaluations // GENERATIONS, 30)
    x = rng.random((10 * brood, simulation.n_var)) if start is None else start
    rows = simulation.evaluate_many(x)
    for _ in range((evaluations - len(x)) // brood):
        kept = survivors(rows, m, brood, 2 * POINTS * (m - 1))
        x, rows = x[kept], rows[kept]
        parents = survivors(rows, m, brood, rng.integers(brood, 2 * brood))
        new = offspring(x[parents], rows[parents, :m], brood, rng)
        x, rows = np.vstack([x, new]), np.vstack([rows, simulation.evaluate_many(new)])
    return moocore.filter_dominated(rows[usable(rows, m), :m])


def improve(name: str, evaluations: int, runs: Path | None = None) -> None:
    benchmark, path = load(name), FRONTS / f"{name}.csv"
    found = {"the file": benchmark.front} if path.exists() else {}
    rng = np.random.default_rng(evaluations)
    found["this search"] = search(benchmark.problem, evaluations, rng, runs and stored(name, runs))
    front = moocore.filter_dominated(np.vstack(list(found.values())))
    joint = replace(benchmark, front=front)
    for label, part in found.items():
        held = moocore.hypervolume(joint.scale(part), ref=joint.reference)
        print(f"{name}: {label} misses {abs(1 - held / joint.volume):.2%} of the joint front")
    front = front[spread(front, POINTS * (front.shape[1] - 1))]
    np.savetxt(path, front[np.argsort(front[:, 0])], "%.7g", ",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evaluations", type=int)
    parser.add_argument("cases", nargs="+", choices=GROUP_OF, metavar="CASE")
    parser.add_argument("--runs", type=Path, metavar="DIR", help="for continuous cases")
    args = parser.parse_args()
    for name in args.cases:
        improve(name, args.evaluations, args.runs)


if __name__ == "__main__":
    main()
