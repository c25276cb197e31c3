"""The responses: the quantities that the search needs.

They are each objective, signed so that it is minimised, and then each further quantity that a
constraint limits. Over several load cases, every response is signed so that its worst value is its
largest. So a quantity with a limit on each side is two responses.

Y  (n, r)  their values; NaN where unknown, or not to be believed
"""

import ast

import numpy as np

from saea.problem.assessment import spread
from saea.problem.cases import Scope
from saea.problem.constraints import Limit, margin
from saea.problem.frame import Frame
from saea.problem.problem import Problem
from saea.problem.quantities import Expression, Quantity
from saea.problem.variables import Array, Mask
from saea.search.decomposition import stages_of, variables_in
from saea.surrogate.transform import LARGEST, ratio


class Responses:
    """The responses of a problem and their limits."""

    def __init__(self, problem: Problem) -> None:
        # Without objectives there is a constant one, with no name: then only feasibility counts.
        self.names = list(problem.objectives) or [""]
        self.quantities: list[Quantity] = [*problem.goals] or [Expression(ast.Constant(0), ())]
        self.scopes: list[Scope] = list(problem.scopes) or [Scope(())]
        self.m, self.signs = len(self.names), problem.signs.copy() if problem.goals else np.ones(1)
        self.lower, self.upper = np.full(self.m, -np.inf), np.full(self.m, np.inf)
        for limit in problem.limits:
            for side, bound in ((1.0, limit.upper), (-1.0, limit.lower)):
                if np.isfinite(bound):
                    self._add_limit(limit, side, bound)
        self.constrained = self.upper.copy()  # the upper limits that are the constraints' own
        for j, one in enumerate(problem.objectives.values()):
            if one.worst is not None:  # to the search, the region of interest is one more limit
                self.upper[j] = min(self.upper[j], one.sign * one.worst)
        self.limited = np.flatnonzero(np.isfinite(self.lower) | np.isfinite(self.upper))
        self.simulated = np.array([one.simulated for one in self.quantities])
        formulas = dict(enumerate(map(stages_of, self.quantities)))
        self.stages = {j: stages for j, stages in formulas.items() if stages}
        self.mix_in_variables = any(map(variables_in, self.stages.values()))

    def _add_limit(self, limit: Limit, side: float, bound: float) -> None:
        """side quantity <= side bound."""
        j = self._response_for(limit, side)
        if self.signs[j] == side:
            self.upper[j] = min(self.upper[j], side * bound)
        else:
            self.lower[j] = max(self.lower[j], -side * bound)

    def _response_for(self, limit: Limit, side: float) -> int:
        text, has_worst = limit.quantity.text, len(limit.scope.cases) > 1
        for j, (quantity, scope) in enumerate(zip(self.quantities, self.scopes, strict=True)):
            alike = quantity.text == text and scope == limit.scope
            if alike and (self.signs[j] == side or not has_worst):
                return j
        name = text
        if has_worst and name in self.names:
            name += " (highest)" if side > 0 else " (lowest)"
        elif not has_worst and limit.scope.cases[0]:
            name = f"{limit.scope.cases[0]}.{text}"
        self.names.append(name)
        self.quantities.append(limit.quantity)
        self.scopes.append(limit.scope)
        self.signs = np.append(self.signs, side if has_worst else 1.0)
        self.lower, self.upper = np.append(self.lower, -np.inf), np.append(self.upper, np.inf)
        return len(self.names) - 1

    def of(self, frame: Frame, which: Mask | None = None) -> Array:
        """Y, or those of its columns that `which` marks."""
        columns = np.arange(len(self.names)) if which is None else np.flatnonzero(which)
        Y = np.array([self.quantities[j](frame) for j in columns]).reshape(len(columns), frame.n)
        Y = Y.T * self.signs[columns]
        return np.where(np.isfinite(Y), np.clip(Y, -LARGEST, LARGEST), np.nan)

    def violation(self, Y: Array, scales: Array | None = None) -> Array:
        """Each row's misses of the limits, summed in `scales` or else in standard deviations."""
        at = self.limited
        if not len(at):
            return np.zeros(len(Y))
        misses = np.maximum(margin(Y[:, at], self.lower[at], self.upper[at]), 0)
        return ratio(misses, 0, spread(Y[:, at]) if scales is None else scales[at]).sum(axis=1)
