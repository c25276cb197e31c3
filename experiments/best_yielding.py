"""The best design that truly reaches a yield, found by SLSQP on the simulator and without saea.

To first order a constraint g scatters normally, with deviation s. The search keeps g + b s <= 0,
and chooses each constraint's b too, such that the product of the Phi(b) reaches a level. True
copies of its answer then show by how much that level must be corrected.
"""

from functools import cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr
from scipy.stats import qmc

from problems.benchmarks.simulation import Array
from problems.benchmarks.toleranced import Toleranced

STARTS = 3
STEP = 1e-3  # of a logarithm, for differences: far above ngspice's rounding, and below a tolerance
B_SCALE = 0.02  # a unit of b is worth about this much of z; unscaled, SLSQP stops short
DRAWS = 200_000  # of the first-order model, which cost no runs
FAILED = 10  # what a failed run gives the search, in every output


class Search:
    """Seeks the least first objective with the second at most `cap`. It works on z = log x."""

    def __init__(self, case: Toleranced, cap: float | None = None) -> None:
        self.case, self.cap, d = case, cap, len(case.bounds)
        self.bounds = np.log(list(case.bounds.values()))
        self.row = cache(lambda *z: np.nan_to_num(case.simulate(np.exp([z]))[0], nan=FAILED))
        self.moved = cache(lambda *z: np.nan_to_num(case.built(np.exp(z), np.eye(d)), nan=FAILED))

    def limits(self, z: Array) -> Array:
        return self.row(*z)[self.case.n_obj :]

    def slopes(self, z: Array) -> Array:
        """How far each constraint (column) moves with one deviation of each variable (row)."""
        return self.moved(*z) - self.limits(z)

    def deviations(self, z: Array) -> Array:
        return np.linalg.norm(self.slopes(z), axis=0)

    def solve(self, start: Array, level: float | None) -> Array:
        """The best design near the start: the nominal one if there is no level."""
        d, k = len(start), len(self.limits(start)) if level else 0

        def margins(both: Array) -> Array:
            z, b = both[:d], both[d:] / B_SCALE
            capped = [np.log(self.cap / self.row(*z)[1])] if self.cap else []
            if not level:
                return np.r_[capped, -self.limits(z)]
            joint = log_ndtr(b).sum() - np.log(level)
            return np.r_[capped, joint, -self.limits(z) - b * self.deviations(z)]

        return minimize(
            lambda both: np.log(self.row(*both[:d])[0]),
            np.r_[start, [2 * B_SCALE] * k],
            method="SLSQP",
            bounds=[*self.bounds, *[(0, 6 * B_SCALE)] * k],
            constraints={"type": "ineq", "fun": margins},
            options={"eps": STEP, "ftol": 3e-5, "maxiter": 12 if level else 40},
        ).x[:d]

    def error(self, z: Array, rng: np.random.Generator) -> float:
        """The product of the Phi(b), less the true yield.

        The first-order model is a control variate, so that few true copies are enough.
        """
        normal, n = rng.normal(size=(DRAWS, len(z))), self.case.copies // 3
        modelled = (self.limits(z) + normal @ self.slopes(z) <= 0).all(axis=1)
        passed = self.case.passes(np.exp(z), normal[:n])
        truth = modelled.mean() + passed.mean() - modelled[:n].mean()
        return ndtr(-self.limits(z) / self.deviations(z)).prod() - truth

    def best(self, wanted: float) -> Array:
        """The design, in the problem's own units."""
        rng = np.random.default_rng(0)
        starts = qmc.scale(rng.uniform(0.25, 0.75, (STARTS, len(self.bounds))), *self.bounds.T)
        ends = [self.solve(start, None) for start in starts]
        nominal = min(ends, key=lambda z: (self.limits(z).max() > 1e-3, self.row(*z)[0]))
        z = self.solve(nominal, wanted)
        return np.exp(self.solve(z, wanted + self.error(z, rng)))
