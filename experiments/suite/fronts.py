"""Search for the reference front of a case that has no formula, and write its file.

    python -m experiments.suite.fronts CASE EVALUATIONS

Differential evolution among neighbours on the front. The file's points are kept unless beaten.
"""

import sys
from dataclasses import replace

import moocore
import numpy as np

from experiments.suite.scoring import gaps, usable
from problems.benchmarks.catalogue import FRONTS, load
from problems.benchmarks.simulation import Array, Simulation

BROOD, POINTS = 50, 500


def spread(front: Array, count: int) -> Array:
    """The indices of up to `count` points, evenly spaced along a two-objective front."""
    order = np.argsort(front[:, 0])
    steps = np.diff(front[order], axis=0) / (np.ptp(front, axis=0) + 1e-300)
    along = np.r_[0, np.linalg.norm(steps, axis=1).cumsum()]
    return order[np.unique(np.searchsorted(along, np.linspace(0, along[-1], count)))]


def survivors(rows: Array, count: int) -> Array:
    """The indices of a spread of the front, topped up with the next best rows."""
    violation = np.nan_to_num(np.maximum(rows[:, 2:], 0).sum(axis=1), nan=np.inf)
    ok = usable(rows, 2)
    rank = np.full(len(rows), len(rows))
    rank[ok] = moocore.pareto_rank(rows[ok, :2])
    best = np.flatnonzero(rank == 0)
    if len(best) > count:
        return best[spread(rows[best, :2], count)]
    return np.lexsort((violation, rank))[:count]


def search(simulation: Simulation, evaluations: int, rng: np.random.Generator) -> Array:
    """The front of a two-objective case."""
    d = simulation.n_var
    x = rng.random((10 * BROOD, d))
    rows = np.array([simulation.evaluate(simulation.at(unit)) for unit in x])
    for _ in range(evaluations // BROOD - 10):
        kept = survivors(rows, 4 * POINTS)
        kept = kept[np.unique(rows[kept], axis=0, return_index=True)[1]]
        x, rows = x[kept], rows[kept]
        chosen = survivors(rows, rng.integers(BROOD, 2 * BROOD))
        parents = x[chosen[np.argsort(rows[chosen, 0])]]
        centre = rng.integers(-2, len(parents) + 2, BROOD)  # the ends get more tries
        reach = rng.choice([2, 6, len(parents)], BROOD)
        mates = centre + rng.integers(-reach, reach + 1, (2, BROOD))
        a, b, c = parents.take([centre, *mates], axis=0, mode="clip")
        a = np.where(rng.random((BROOD, d)) < rng.choice([0, 0, 0.3], (BROOD, 1)), c, a)
        mutated = rng.random((BROOD, d)) < rng.choice([0, 1 / d, 3 / d], (BROOD, 1))
        jolt = mutated * rng.normal(size=(BROOD, d)) * 10 ** rng.uniform(-3, 0, (BROOD, 1))
        brood = np.clip(a + rng.uniform(0, 0.9, (BROOD, 1)) * (b - c) + jolt, 0, 1)
        x = np.vstack([x, brood])
        rows = np.vstack([rows, [simulation.evaluate(simulation.at(unit)) for unit in brood]])
    return moocore.filter_dominated(rows[usable(rows, 2), :2])


def main(name: str, evaluations: str) -> None:
    path = FRONTS / f"{name}.csv"
    found = [np.loadtxt(path, delimiter=",")] if path.exists() else []
    benchmark, rng = load(name), np.random.default_rng(int(evaluations))
    found.append(search(benchmark.problem, int(evaluations), rng))
    front = moocore.filter_dominated(np.vstack(found))
    joint = replace(benchmark, front=front)
    for label, part in zip(("this search", "the file"), reversed(found), strict=False):
        print(f"{label} misses {gaps(joint, part)[-1]:.2%} of the joint front")
    np.savetxt(path, front[spread(front, POINTS)], "%.7g", ",")


if __name__ == "__main__":
    main(*sys.argv[1:])
