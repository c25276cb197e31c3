"""What a benchmark is, and the ZDT and DTLZ problems with fronts from their formulas."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import moocore
import numpy as np
from pymoo.problems import get_problem
from pymoo.util.reference_direction import das_dennis, get_partition_closest_to_points
from scipy.stats import qmc

from saea.checks import whole
from saea.errors import InputError
from saea.problem.problem import MAX_OBJECTIVES, MAX_VARIABLES
from saea.problem.variables import Array
from saea.results.hypervolume import hypervolume

ZDT = ("zdt1", "zdt2", "zdt3", "zdt4", "zdt6")
DTLZ = tuple(f"dtlz{i}" for i in range(1, 8))
CURVES = ("dtlz5", "dtlz6")  # their front is a known curve up to three objectives, but not beyond
FRONT_POINTS = 4096  # denser than any front that a study of 1,000 evaluations can find


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A test problem, and the front that its runs are scored against."""

    problem: Any  # pymoo's, or another with n_var and n_obj
    front: Array  # points spread over the true Pareto front
    name: str = ""
    reference: float = 1.1  # of hypervolumes, once scaled; past 1, so that the front's ends count

    def __repr__(self) -> str:
        return f"{self.name} ({self.problem.n_var}, {self.problem.n_obj})"

    def scale(self, F: Array) -> Array:
        """Objectives in units in which the true front spans 0 to 1."""
        return (F - self.front.min(axis=0)) / np.ptp(self.front, axis=0)

    @cached_property
    def volume(self) -> float:
        """The hypervolume of the scaled front."""
        return hypervolume(self.scale(self.front), np.full(self.problem.n_obj, self.reference))


def benchmarks(
    names: str | Iterable[str], variables: int | None = None, objectives: int | None = None
) -> list[Benchmark]:
    """The named problems and suites, at their usual sizes unless others are given."""
    m = 3 if objectives is None else whole(objectives, "objectives", 2, MAX_OBJECTIVES)
    suites = {"zdt": ZDT, "dtlz": [name for name in DTLZ if m <= 3 or name not in CURVES]}
    names = [names] if isinstance(names, str) else names
    chosen = [one for name in map(str.lower, names) for one in suites.get(name, [name])]
    if not chosen:
        raise InputError("Name at least one problem, such as zdt1, or a suite: zdt or dtlz.")
    if objectives not in (None, 2) and set(chosen) <= set(ZDT):
        raise InputError(f"ZDT problems have 2 objectives, not {m}. Use a DTLZ problem.")
    return [_benchmark(name, variables, 2 if name in ZDT else m) for name in dict.fromkeys(chosen)]


def _benchmark(name: str, n: int | None, m: int) -> Benchmark:
    """The problem with n variables and m objectives."""
    if name not in ZDT + DTLZ:
        known = ", ".join(ZDT + DTLZ)
        raise InputError(f"No problem is called {name!r}. Give zdt, dtlz or some of {known}.")
    if name in CURVES and m > 3:
        raise InputError(f"The front of {name} has no formula above 3 objectives, got {m}.")
    if n is None:
        usual = get_problem(name)
        n = usual.n_var - usual.n_obj + m
    n = whole(n, f"variables for {name} with {m} objectives", m, MAX_VARIABLES)
    if name in ZDT:
        problem = get_problem(name, n_var=n)
        return Benchmark(problem, problem.pareto_front(FRONT_POINTS), name)
    problem = get_problem(name, n_var=n, n_obj=m)
    return Benchmark(problem, _dtlz_front(name, problem), name)


def _dtlz_front(name: str, problem: Any) -> Array:
    if name in CURVES:
        X = np.full((FRONT_POINTS, problem.n_var), 0.5 if name == "dtlz5" else 0.0)
        X[:, 0] = np.linspace(0, 1, FRONT_POINTS)
        return problem.evaluate(X)
    if name == "dtlz7":
        return problem.evaluate(np.pad(_patches(problem.n_obj - 1), ((0, 0), (0, problem.k))))
    steps = get_partition_closest_to_points(FRONT_POINTS, problem.n_obj)
    return problem.pareto_front(das_dennis(steps, problem.n_obj))  # an even lattice of directions


def _patches(dimensions: int) -> Array:
    """The position variables on DTLZ7's front.

    Each trades against the last objective on its own, so the front is a product of the values
    that are non-dominated in one dimension.
    """
    x = np.linspace(0, 1, 100_001)
    good = x[moocore.is_nondominated(np.c_[x, -x * (1 + np.sin(3 * np.pi * x))])]
    unit = qmc.Sobol(dimensions, scramble=False).random(FRONT_POINTS)  # starts at all 0s
    return np.quantile(good, np.vstack([unit, np.ones(dimensions)]), method="nearest")
