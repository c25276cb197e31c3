"""Test functions: CTP4, and ZDT and DTLZ with the optimum moved off the bounds and the centre.

Plain ZDT rewards a method that clips to the lower bound, and plain DTLZ one that tries the centre.
"""

from typing import Any

import numpy as np
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

from problems.benchmarks.simulation import Array, from_pymoo
from saea.benchmark import Benchmark

PARTITIONS = {2: 499, 3: 43, 4: 16, 5: 10}  # by objectives: a front of 500 to 1,000 points


def directions(n_obj: int) -> Array:
    return get_reference_directions("das-dennis", n_obj, n_partitions=PARTITIONS[n_obj])


def interior(
    name: str, n_var: int, seed: int, rotate: bool = False, condition: float = 1, **details: Any
) -> Benchmark:
    """A ZDT problem whose distance term is a quadratic bowl about a random centre.

    The bowl's steepest axis is `condition` times its flattest; `rotate` turns the axes.
    """
    problem = get_problem(name, n_var=n_var)
    rng = np.random.default_rng(seed)
    centre = rng.uniform(0.15, 0.85, n_var - 1)
    axes = np.linalg.qr(rng.normal(size=(n_var - 1,) * 2))[0] if rotate else np.eye(n_var - 1)
    weights = np.geomspace(1, condition, n_var - 1)
    return from_pymoo(
        problem,
        lambda x: np.r_[x[0], weights / weights.mean() * ((x[1:] - centre) @ axes) ** 2],
        front=problem.pareto_front(500),
        **details,
    )


def shifted(name: str, n_var: int, n_obj: int, seed: int, **details: Any) -> Benchmark:
    """ZDT4 or a DTLZ problem, each distance variable shifted by up to 30 % of its range."""
    is_zdt = name.startswith("zdt")
    problem = get_problem(name, n_var=n_var, **({} if is_zdt else {"n_obj": n_obj}))
    shift = np.random.default_rng(seed).uniform(-0.3, 0.3, n_var) * (problem.xu - problem.xl)
    shift[: n_obj - 1] = 0
    return from_pymoo(
        problem,
        lambda x: x - shift,
        front=problem.pareto_front(500 if is_zdt else directions(n_obj)),
        **details,
    )


def ctp4() -> Benchmark:
    """Deb's CTP4. Its front is the tips of 13 feasible spikes, a tenth apart along a line."""
    along, slope = np.arange(13) / 10, -0.2 * np.pi
    tips = np.column_stack([along * np.cos(slope), 1 + along * np.sin(slope)])
    return from_pymoo(get_problem("ctp4"), front=tips)
