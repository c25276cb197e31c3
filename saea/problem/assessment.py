"""Which evaluations are feasible, and which of those form the front."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np

from saea.problem.cases import Scope
from saea.problem.constraints import Limit
from saea.problem.evaluation import TRUSTED
from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.quantities import Expression, Quantity
from saea.problem.variables import Array, Indices, Mask
from saea.record import Evaluation, Status

NEAREST_MISSES = 5
_LARGEST = np.finfo(float).max

Names = Any  # an array of the names of cases; "" where no one case binds


@dataclass(frozen=True)
class Assessment:
    """A row per evaluation. What is unknown is NaN."""

    objectives: Array  # (n, m), in the user's signs
    F: Array  # (n, m), minimised
    margins: Array  # (n, constraints); a constraint holds at <= 0
    inside: Mask  # within the bounds
    feasible: Mask
    front: Mask  # of a design that was measured twice alike, the first
    violation: Array  # free of units; infinite without a full result
    misses: Indices  # the nearest to feasible, best first; empty if anything is feasible
    objective_cases: Names  # (n, m): the case that gives the worst value
    constraint_cases: Names  # (n, constraints): the case with the largest margin


class ByCase:
    """Works out quantities in each case of some evaluations, at the last fidelity."""

    def __init__(self, problem: Problem, evaluations: Sequence[Evaluation]) -> None:
        self._frame, self._cases = RunFrame.of(evaluations), list(problem.cases or [""])
        self._runs, self._rows = evaluations, np.arange(len(evaluations))
        self._places = np.zeros(len(evaluations), dtype=int)  # of each run's case
        if problem.cases or problem.fidelities:
            place = {case: i for i, case in enumerate(self._cases)}
            found = [
                (row, run)
                for row, one in enumerate(evaluations)
                for run in one.runs
                if not run.fidelity and (run.status in TRUSTED or not problem.cases)
            ]
            self._runs = [run for _, run in found]
            self._rows = np.array([row for row, _ in found], dtype=int)
            self._places = np.array([place[run.case] for run in self._runs], dtype=int)
        self._all = self._frame if self._runs is evaluations else RunFrame.of(self._runs)
        stopped = Status.STOPPED
        self._stopped = [i for i, run in enumerate(self._runs) if run.status == stopped]

    def values(self, quantity: Quantity, scope: Scope) -> Array:
        """(n, cases of the scope); NaN where it is unknown."""
        column = {case: j for j, case in enumerate(scope.cases)}
        columns = np.array([column.get(case, -1) for case in self._cases])[self._places]
        chosen, frame = np.flatnonzero(columns >= 0), self._all
        if len(chosen) < frame.n:
            frame = RunFrame.of([self._runs[i] for i in chosen.tolist()])
        values = np.full((self._frame.n, len(scope.cases)), np.nan)
        values[self._rows[chosen], columns[chosen]] = quantity(frame)
        # A condition would come to something even without its outputs.
        for i in chosen.tolist() if scope.reads else self._stopped:
            if columns[i] >= 0 and quantity.lacks(self._runs[i].design, self._runs[i].outputs):
                values[self._rows[i], columns[i]] = np.nan
        return values

    def objective(self, goal: Expression, scope: Scope, sign: float) -> tuple[Array, Names]:
        """Its value, if all its cases are known, and the worst of them."""
        if not goal.simulated:
            return goal(self._frame), self._binding(goal)
        values = self.values(goal, scope)
        with np.errstate(all="ignore"):
            if scope.weights:
                return values @ np.array(scope.weights), ""
        worst = (sign * values).argmax(axis=1)  # which finds a NaN first
        value = values[np.arange(len(values)), worst]
        return value, _named(scope, values, worst, value)

    def margin(self, limit: Limit) -> tuple[Array, Names]:
        """Its largest margin, and the case that has it. One case that breaks it is enough."""
        if not limit.quantity.simulated:
            return limit.margin(limit.quantity(self._frame)), self._binding(limit.quantity)
        margins = limit.margin(self.values(limit.quantity, limit.scope))
        value, worst = _largest(margins)
        return value, _named(limit.scope, margins, worst, value)

    def _binding(self, quantity: Quantity) -> Names:
        across = quantity.across
        if across is None or across.weights:
            return ""
        return across.binding(quantity.in_one_case, self._frame)


def _named(scope: Scope, by_case: Array, worst: Indices, value: Array) -> Names:
    """No case binds where several all give the same, as they may for a mass."""
    if scope.cases == ("",):
        return ""
    alike = (by_case == by_case[:, :1]).all(axis=1) & (len(scope.cases) > 1)
    return np.where(np.isnan(value) | alike, "", np.array(scope.cases, dtype=object)[worst])


def _largest(margins: Array) -> tuple[Array, Indices]:
    """Each row's largest margin and its column. Beside an unknown one, only a broken one counts."""
    if margins.shape[1] == 1:
        return margins[:, 0], np.zeros(len(margins), dtype=int)
    unknown = np.isnan(margins)
    worst = np.where(unknown, -np.inf, margins).argmax(axis=1)
    largest = margins[np.arange(len(margins)), worst]
    return np.where(unknown.any(axis=1) & ~(largest > 0), np.nan, largest), worst


def spread(values: Array) -> Array:
    """Each column's standard deviation over its finite values; 1 where it has none."""
    known = np.isfinite(values)
    size = np.maximum(np.abs(np.where(known, values, 0)).max(axis=0, initial=0), 1e-300)
    scaled, count = np.where(known, values, 0) / size, np.maximum(known.sum(axis=0), 1)
    deviation = np.where(known, scaled - scaled.sum(axis=0) / count, 0)
    result = np.sqrt((deviation**2).sum(axis=0) / count) * size
    return np.where(result > 0, result, 1.0)


def assess(problem: Problem, evaluations: Sequence[Evaluation]) -> Assessment:
    by_case, n = ByCase(problem, evaluations), len(evaluations)
    objectives, objective_cases = _blank(n, len(problem.goals))
    for j, goal in enumerate(zip(problem.goals, problem.scopes, problem.signs, strict=True)):
        objectives[:, j], objective_cases[:, j] = by_case.objective(*goal)
    if problem.cases:
        unsettled = [one.status in (Status.PARTIAL, Status.PENDING) for one in evaluations]
        hidden = np.outer(unsettled, [goal.simulated for goal in problem.goals]).astype(bool)
        objectives[hidden], objective_cases[hidden] = np.nan, ""
    F = objectives * problem.signs
    margins, constraint_cases = _blank(n, len(problem.constraints))
    for j, label in enumerate(problem.constraints):
        limits = [one for one in (*problem.domain.rules, *problem.limits) if one.label == label]
        parts, cases = _blank(n, len(limits))
        for k, limit in enumerate(limits):
            parts[:, k], cases[:, k] = by_case.margin(limit)
        margins[:, j], worst = _largest(parts)
        if problem.cases:
            constraint_cases[:, j] = np.where(np.isnan(margins[:, j]), "", cases[range(n), worst])
    margins = np.clip(margins, -_LARGEST, _LARGEST)  # an overflow still has its sign
    inside = problem.space.contains([one.design for one in evaluations])
    good = Status.OK
    ok = np.array([one.status == good for one in evaluations], dtype=bool)
    ok &= np.isfinite(F).all(axis=1) & np.isfinite(margins).all(axis=1)
    feasible = ok & inside & (margins <= 0).all(axis=1)
    with np.errstate(over="ignore"):
        total = (np.maximum(margins, 0) / spread(margins[ok])).sum(axis=1)
    violation = np.where(ok, np.minimum(total, _LARGEST), np.inf)
    front = np.zeros(n, dtype=bool)
    if feasible.any():
        best = np.flatnonzero(feasible)[nondominated(F[feasible], keep_equal=True)]
        firsts = {(problem.key(evaluations[i].design), F[i].tobytes()): i for i in best[::-1]}
        front[list(firsts.values())] = True
    near = np.flatnonzero(ok & inside & ~feasible.any())
    misses = near[np.argsort(violation[near], kind="stable")[:NEAREST_MISSES]]
    binding = objective_cases, constraint_cases
    return Assessment(objectives, F, margins, inside, feasible, front, violation, misses, *binding)


def _blank(n: int, width: int) -> tuple[Array, Names]:
    return np.empty((n, width)), np.full((n, width), "", dtype=object)


def nondominated(F: Array, keep_equal: bool = False) -> Mask:
    """The rows of the finite array `F` that no other dominates."""
    if not F.size:
        return np.ones(len(F), dtype=bool)
    wide = F if F.shape[1] > 1 else np.hstack([F, F])
    return moocore.is_nondominated(wide, keep_weakly=keep_equal)
