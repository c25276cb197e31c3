"""The ZDT and DTLZ problems by name, with fronts computed from their formulas."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, count
from math import comb
from typing import Any

import moocore
import numpy as np
from pymoo.problems import get_problem
from scipy.stats import qmc

from saea.checks import whole
from saea.errors import InputError
from saea.problem.problem import MAX_OBJECTIVES, MAX_VARIABLES, check_size
from saea.problem.variables import Array

SUITES = {
    "zdt": ("zdt1", "zdt2", "zdt3", "zdt4", "zdt6"),
    "dtlz": tuple(f"dtlz{i}" for i in range(1, 8)),
}
CURVES = ("dtlz5", "dtlz6")  # their front is a known curve up to three objectives, but not beyond
FRONT_POINTS = 4096  # denser than any front that a study of 1,000 evaluations can find


@dataclass(frozen=True)
class Case:
    """A problem at one size."""

    name: str
    variables: int
    objectives: int

    def problem(self) -> Any:
        """The pymoo problem."""
        size = {} if self.name in SUITES["zdt"] else {"n_obj": self.objectives}
        return get_problem(self.name, n_var=self.variables, **size)

    def front(self) -> Array:
        """Points spread over the true Pareto front."""
        problem, m = self.problem(), self.objectives
        if self.name in SUITES["zdt"]:
            return problem.pareto_front(FRONT_POINTS)
        if self.name in CURVES:
            X = np.full((FRONT_POINTS, self.variables), 0.5 if self.name == "dtlz5" else 0.0)
            X[:, 0] = np.linspace(0, 1, FRONT_POINTS)
            return problem.evaluate(X)
        if self.name == "dtlz7":
            return problem.evaluate(np.pad(_patches(m - 1), ((0, 0), (0, problem.k))))
        weights = _simplex(m)
        if self.name == "dtlz1":
            return weights / 2
        return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def cases(
    names: str | Iterable[str], variables: int | None = None, objectives: int | None = None
) -> list[Case]:
    """The named problems and suites, at their usual sizes unless others are given.

    ZDT always has two objectives, and DTLZ three by default.
    """
    m = 3 if objectives is None else whole(objectives, "objectives")
    check_size(m, "objectives", 2, MAX_OBJECTIVES)
    chosen: list[str] = []
    for name in map(str.lower, [names] if isinstance(names, str) else names):
        if name in SUITES:
            chosen += [one for one in SUITES[name] if m <= 3 or one not in CURVES]
        elif name in CURVES and m > 3:
            raise InputError(f"The front of {name} has no formula above 3 objectives, got {m}.")
        elif any(name in suite for suite in SUITES.values()):
            chosen.append(name)
        else:
            known = ", ".join([*SUITES["zdt"], *SUITES["dtlz"]])
            raise InputError(f"No problem is called {name!r}. Give zdt, dtlz or some of {known}.")
    if not chosen:
        raise InputError("Name at least one problem, such as zdt1, or a suite: zdt or dtlz.")
    if objectives not in (None, 2) and set(chosen) <= set(SUITES["zdt"]):
        raise InputError(f"ZDT problems have 2 objectives, not {m}. Use a DTLZ problem.")
    return [_sized(name, variables, m) for name in dict.fromkeys(chosen)]


def _sized(name: str, variables: int | None, objectives: int) -> Case:
    usual = get_problem(name)
    m = 2 if name in SUITES["zdt"] else objectives
    n = usual.n_var - usual.n_obj + m if variables is None else whole(variables, "variables")
    check_size(n, f"variables for {name} with {m} objectives", m, MAX_VARIABLES)
    return Case(name, n, m)


def _simplex(m: int) -> Array:
    """The finest even lattice of m weights that sum to 1 with at most FRONT_POINTS points."""
    steps = next(h for h in count(1) if comb(h + m, m - 1) > FRONT_POINTS)
    bars = np.array(list(combinations(range(steps + m - 1), m - 1)))
    return (np.diff(bars, prepend=-1, append=steps + m - 1) - 1) / steps


def _patches(dimensions: int) -> Array:
    """The position variables on DTLZ7's front.

    Each trades against the last objective on its own, so the front is a product of the values
    that are non-dominated in one dimension.
    """
    x = np.linspace(0, 1, 100_001)
    good = x[moocore.is_nondominated(np.c_[x, -x * (1 + np.sin(3 * np.pi * x))])]
    unit = qmc.Sobol(dimensions, scramble=False).random(FRONT_POINTS)  # starts at all 0s
    return np.quantile(good, np.vstack([unit, np.ones(dimensions)]), method="nearest")
