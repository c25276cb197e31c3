"""Hyperparameters for a curve, whose elements share one kernel and so one factorisation.

A prediction is then a weighted sum of the known curves, and an element costs next to nothing.

Y  (m, n)  a row for each element, and a column for each design
z  (n,)    one row of Y, transformed

Each element has a variance of its own. With that at its most likely value, the loss of `tuning`
becomes

    evidence (n / 2 mean over elements of log(z' K^-1 z) + log det K / 2) + the prior's term
"""

from dataclasses import dataclass, replace

import numpy as np

from saea.problem.variables import Array
from saea.surrogate import kernel, tuning
from saea.surrogate.gp import GaussianProcess
from saea.surrogate.kernel import Basis, Covariance
from saea.surrogate.transform import Transform
from saea.surrogate.tuning import COLD_STEPS, WARM_STEPS, Hyperparameters

EVIDENCE = 3.0  # neighbouring elements say much the same, so all count as this many responses
MAX_TUNED_ELEMENTS = 50
_DECADES = 1e-3  # of an element's largest size; below it, the logarithm turns into a line
_STRAIGHT = 1e6  # of that size: a unit at which the transform bends nothing


@dataclass(frozen=True)
class CurveHyperparameters(Hyperparameters):
    """With `log`, each element that never changes its sign is modelled by its logarithm."""

    log: bool = False

    def transform(self, y: Array) -> Transform:
        size = np.maximum(np.abs(y).max(axis=1, keepdims=True), 1e-290)
        one_signed = (y > 0).all(axis=1, keepdims=True) | (y < 0).all(axis=1, keepdims=True)
        with np.errstate(over="ignore"):
            unit = np.where(one_signed & self.log, _DECADES * size, _STRAIGHT * size)
        return Transform.by_row(y, np.minimum(unit, np.finfo(float).max))


def _improve(U: Array, Y: Array, start: CurveHyperparameters, steps: int) -> CurveHyperparameters:
    (n, d), Z = U.shape, start.transform(Y).forward(Y)

    def loss(theta: Array) -> tuple[float, Array]:
        cov = Covariance.of(theta)
        basis = Basis.of(U, cov)
        factor = tuning.inverse_factor(basis.gram, cov.noise)
        whitened = Z @ factor.T
        alpha, variances = whitened @ factor, np.vecdot(whitened, whitened) / n + 1e-300
        value = n / 2 * np.log(variances).mean() - np.log(factor.diagonal()).sum()
        G = factor.T @ factor - (alpha.T / variances) @ alpha / len(Z)
        gradient = np.zeros_like(theta)
        tuning.kernel_gradient(U, theta, cov, basis, G, gradient)
        prior, prior_gradient = tuning.prior_loss(theta, kernel.prior(d))
        return EVIDENCE * value + prior, EVIDENCE * gradient + prior_gradient

    return replace(start, theta=tuning.descend(loss, start.theta, kernel.prior(d), steps)[1])


def tune(
    U: Array, Y: Array, weights: Array, last: CurveHyperparameters | None, afresh: bool
) -> CurveHyperparameters:
    """`last` improved or, if `afresh`, the best of that and a new start with and without `log`.

    The best has the least leave-one-out error, in which each design counts by its weight.
    """
    first = CurveHyperparameters(kernel.prior(U.shape[1])[0].copy())
    Y = Y[np.ptp(Y, axis=1) > 0]
    if not len(Y):
        return first
    Y = Y[:: -(-len(Y) // MAX_TUNED_ELEMENTS)]
    found = [] if last is None else [_improve(U, Y, last, WARM_STEPS)]
    if afresh or last is None:
        found += [_improve(U, Y, replace(first, log=log), COLD_STEPS) for log in (False, True)]

    def error(hyperparameters: CurveHyperparameters) -> float:
        misses = np.abs(GaussianProcess.fit(U, Y, hyperparameters).held_out() - Y)
        return float(weights @ np.log(misses.mean(axis=0) + 1e-300))

    return min(found, key=error) if len(found) > 1 else found[0]
