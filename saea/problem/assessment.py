"""Which evaluations are feasible, and which of those form the front."""

from collections.abc import Sequence
from dataclasses import dataclass

import moocore
import numpy as np

from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.variables import Array, Indices, Mask
from saea.record import Evaluation, Status

NEAREST_MISSES = 5
_LARGEST = np.finfo(float).max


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


def spread(values: Array) -> Array:
    """Each column's standard deviation over its finite values; 1 where it has none."""
    known = np.isfinite(values)
    size = np.maximum(np.abs(np.where(known, values, 0)).max(axis=0, initial=0), 1e-300)
    scaled, count = np.where(known, values, 0) / size, np.maximum(known.sum(axis=0), 1)
    deviation = np.where(known, scaled - scaled.sum(axis=0) / count, 0)
    result = np.sqrt((deviation**2).sum(axis=0) / count) * size
    return np.where(result > 0, result, 1.0)


def assess(problem: Problem, evaluations: Sequence[Evaluation]) -> Assessment:
    frame, n = RunFrame.of(evaluations), len(evaluations)
    objectives = np.column_stack([goal(frame) for goal in problem.goals])
    F = objectives * problem.signs
    margins = np.full((n, len(problem.constraints)), -np.inf)
    for limit in (*problem.domain.rules, *problem.limits):
        j = problem.constraints.index(limit.label)
        margins[:, j] = np.maximum(margins[:, j], limit.margin(limit.quantity(frame)))
    margins = np.clip(margins, -_LARGEST, _LARGEST)  # an overflow still has its sign
    inside = problem.space.contains([one.design for one in evaluations])
    ok = np.array([one.status == Status.OK for one in evaluations], dtype=bool)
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
    return Assessment(objectives, F, margins, inside, feasible, front, violation, misses)


def nondominated(F: Array, keep_equal: bool = False) -> Mask:
    """The rows of the finite array `F` that no other dominates."""
    if not len(F):
        return np.zeros(0, dtype=bool)
    wide = F if F.shape[1] > 1 else np.hstack([F, F])
    return moocore.is_nondominated(wide, keep_weakly=keep_equal)
