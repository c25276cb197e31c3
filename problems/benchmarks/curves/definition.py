"""A problem in two forms: with its structure told to saea, and with that hidden in a wrapper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import saea
from problems.benchmarks.simulation import Array


@dataclass(frozen=True)
class CurveProblem:
    """`objectives` and `constraints` are the formulas. `reduce` says the same in NumPy.

    `simulate` takes the variables by name. `reduce` takes its outputs by name, and gives the
    objectives (minimised) and then the constraints (met at <= 0). Over the `cases`, the worst of
    each counts, or the mean of an `averaged` objective.
    """

    variables: Mapping[str, saea.Real]
    simulate: Callable[..., dict[str, Any]]
    objectives: Mapping[str, str]
    reduce: Callable[..., Sequence[float]]
    constraints: Sequence[str] = ()
    data: Mapping[str, Array] = field(default_factory=dict)
    cases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    averaged: Sequence[str] = ()

    def row(self, design: Mapping[str, float]) -> Array:
        """One design's objectives and constraints, worked out without saea."""
        runs = [self.simulate(**design, **values) for values in self.cases.values() or [{}]]
        rows = np.array([self.reduce(**outputs) for outputs in runs], dtype=float)
        is_mean = np.isin([*self.objectives, *self.constraints], self.averaged)
        return np.where(is_mean, rows.mean(axis=0), rows.max(axis=0))

    def told(self) -> tuple[Callable[..., dict[str, Any]], saea.Problem]:
        """The arguments of `saea.minimize` for a study that knows the formulas."""
        objectives = {
            name: saea.Objective(direction, cases="mean") if name in self.averaged else direction
            for name, direction in self.objectives.items()
        }
        parts = self.variables, objectives, self.constraints, self.data
        problem = saea.Problem(*parts, cases=self.cases)
        return lambda design: self.simulate(**design), problem

    def hidden(self) -> tuple[Callable[..., dict[str, Any]], saea.Problem]:
        """The same for a study that sees only the numbers that a wrapper script would print."""
        objectives = [f"f{i}" for i in range(len(self.objectives))]
        limited = [f"g{i}" for i in range(len(self.constraints))]
        limits = [f"{name} <= 0" for name in limited]
        problem = saea.Problem(self.variables, dict.fromkeys(objectives, "min"), limits)
        names = objectives + limited
        return lambda design: dict(zip(names, self.row(design), strict=True)), problem


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
