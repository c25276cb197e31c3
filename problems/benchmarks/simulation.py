"""The problem of a benchmark in the suite, in terms that saea and each peer can translate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pymoo.core.problem import Problem

from saea.benchmark import Benchmark

Array = NDArray[np.float64]

SEARCHED = np.empty((0, 2))  # stands for a front that has no formula: it comes from a file


@dataclass(frozen=True)
class Range:
    """A numeric variable: continuous, stepped, or an integer."""

    low: float = 0.0
    high: float = 1.0
    step: float | None = None
    integer: bool = False

    def at(self, unit: float) -> float:
        """The value at a position in [0, 1]; every level gets an equal share."""
        step = 1 if self.integer else self.step
        if step is None:
            return self.low + unit * (self.high - self.low)
        steps = round((self.high - self.low) / step)
        return self.low + step * min(int(unit * (steps + 1)), steps)


@dataclass(frozen=True)
class Categories:
    """A categorical variable."""

    names: tuple[str, ...]

    def at(self, unit: float) -> str:
        return self.names[min(int(unit * len(self.names)), len(self.names) - 1)]


@dataclass(frozen=True)
class Simulation:
    """`simulate(values)` gives the objectives (minimised), then the constraints (ok at <= 0).

    A failed simulation gives NaN.
    """

    simulate: Callable[[Any], ArrayLike]
    variables: Sequence[Range | Categories]
    n_obj: int = 2
    n_constr: int = 0
    noise: Callable[[Array], ArrayLike] | None = None  # true row -> standard deviations
    edge: Callable[[Array], float] | None = None  # design -> distance to the crash region
    vectorised: bool = False  # whether `simulate` also takes an array with a row per design

    @property
    def n_var(self) -> int:
        return len(self.variables)

    def evaluate(self, values: Sequence[Any]) -> Array:
        """The noise-free row of one design: all NaN when any of it failed."""
        row = np.asarray(self.simulate(values), dtype=float)
        return row if np.isfinite(row).all() else np.full(self.n_obj + self.n_constr, np.nan)

    def evaluate_many(self, units: Array) -> Array:
        """A row for each of these points of the unit cube."""
        if self.vectorised:
            return np.transpose(self.simulate(units))
        return np.array([self.evaluate(self.at(unit)) for unit in units])

    def at(self, unit: Sequence[float]) -> list[Any]:
        """The design at a point of the unit cube."""
        return [kind.at(u) for kind, u in zip(self.variables, unit, strict=True)]


def simulated(
    simulate: Callable[[Any], ArrayLike],
    variables: Sequence[Range | Categories],
    front: Array = SEARCHED,
    reference: float = Benchmark.reference,
    **details: Any,
) -> Benchmark:
    """A benchmark of a simulation; `details` are the other fields of `Simulation`."""
    return Benchmark(Simulation(simulate, variables, **details), front, reference=reference)


def continuous(
    simulate: Callable[[Array], ArrayLike], bounds: ArrayLike, **details: Any
) -> Benchmark:
    """A benchmark that every method sees as the unit cube, whatever its bounds."""
    low, high = np.array(bounds, dtype=float).T
    return simulated(
        lambda unit: simulate(low + np.asarray(unit) * (high - low)),
        [Range()] * len(low),
        **details,
    )


@dataclass(frozen=True)
class ClosedForm:
    """A function of named variables that works on arrays too. Calling this makes its case."""

    function: Callable[..., ArrayLike]
    bounds: dict[str, tuple[float, float]]
    n_obj: int
    n_constr: int

    def simulate(self, x: Array) -> ArrayLike:
        return self.function(**dict(zip(self.bounds, x.T, strict=True)))

    def __call__(self) -> Benchmark:
        sizes = {"n_obj": self.n_obj, "n_constr": self.n_constr}
        return continuous(self.simulate, list(self.bounds.values()), vectorised=True, **sizes)


def closed_form(
    n_obj: int = 2, n_constr: int = 0, **bounds: tuple[float, float]
) -> Callable[[Callable[..., ArrayLike]], ClosedForm]:
    return lambda function: ClosedForm(function, bounds, n_obj, n_constr)


def rounded(value: Array, step: float) -> Array:
    return step * np.round(value / step)


def from_pymoo(
    problem: Problem, move: Callable[[Array], Array] = np.asarray, **details: Any
) -> Benchmark:
    """A pymoo problem; `move` maps each design before the problem sees it."""
    return continuous(
        lambda x: np.hstack(problem.evaluate(move(x), return_values_of=["F", "G"])).T,
        np.column_stack([problem.xl, problem.xu]),
        n_obj=problem.n_obj,
        n_constr=problem.n_ieq_constr,
        **details,
    )
