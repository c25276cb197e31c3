"""Gaussian process regression (Rasmussen and Williams, 2006). Symbols are those of `kernel`.

With K = k(U, U) + noise I = L L' and alpha = K^-1 z, the posterior of z at u has

    mean      k(u, U) alpha                      (eq. 2.25)
    variance  k(u, u) - |L^-1 k(U, u)|^2         (eq. 2.26)

The mean is an RBF model with a polynomial tail. A model's `transform` leads from z back to y.

A curve's y, z and alpha have a row for each element. All rows share K, and so the variance.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from saea.problem.variables import Array
from saea.surrogate import kernel
from saea.surrogate.kernel import Basis, Covariance
from saea.surrogate.transform import Transform
from saea.surrogate.tuning import Hyperparameters, inverse_factor

_BLOCK = 30_000  # kernel values computed at once; more fall out of the processor's cache
_ROUNDING = 1e-14  # of the prior variance; a smaller variance is lost in the subtraction
REMOTE_DESIGNS = 10  # about as many as a start has, which lie far from all later ones


@dataclass(frozen=True)
class Regression(ABC):
    """What follows from K alone, whatever the kernel."""

    U: Array
    y: Array
    transform: Transform
    z: Array
    factor: Array  # L^-1
    alpha: Array
    noise: float  # the variance of a measurement's error, in z

    @property
    @abstractmethod
    def directions(self) -> int:
        """How many learned directions it rests on."""

    @abstractmethod
    def predict(self, U: Array, with_variance: bool = True) -> tuple[Array, Array]:
        """The mean of z, with a row per element, and a row of its variance without noise."""

    @abstractmethod
    def refitted(self, U: Array, y: Array) -> Self:
        """A model of other data, with the same hyperparameters."""

    def believing(self, U: Array) -> Self:
        """A new model with the same hyperparameters, which has seen its own predictions at `U`."""
        y = self.transform.inverse(self.predict(U, with_variance=False)[0])
        y = np.hstack([self.y, y if self.y.ndim > 1 else y[0]])
        return self.refitted(np.vstack([self.U, U]), y)

    def leave_one_out(self) -> tuple[Array, Array]:
        """From the others: mean z_i - alpha_i v_i, variance v_i = 1 / (K^-1)_ii (eq. 5.12)."""
        variance = 1 / np.vecdot(self.factor.T, self.factor.T)
        return self.z - self.alpha * variance, variance

    def held_out(self) -> Array:
        """What the other designs predict of each, as values of y."""
        return self.transform.inverse(self.leave_one_out()[0])

    def remote_errors(self) -> tuple[Array, Array]:
        """The leave-one-out errors in z, and their variances, where the model knows least."""
        mean, variance = self.leave_one_out()
        remote = np.argsort(variance)[-REMOTE_DESIGNS:]
        return (self.z - mean)[..., remote], variance[remote]

    def smoothed(self) -> Array:
        """The posterior mean at the model's own designs, as values of y."""
        return self.transform.inverse(self.z - self.alpha * self.noise)


@dataclass(frozen=True)
class GaussianProcess(Regression):
    hyperparameters: Hyperparameters
    cov: Covariance
    basis: Basis

    @classmethod
    def fit(
        cls, U: Array, y: Array, hyperparameters: Hyperparameters, noise: Array | None = None
    ) -> Self:
        """O(n^3). With `noise`, `y` holds values of z itself, each with that variance."""
        cov = Covariance.of(hyperparameters.theta)
        basis, transform = Basis.of(U, cov), hyperparameters.transform(y)
        if noise is None:
            z = transform.forward(y) if np.ptp(y) else np.zeros(y.shape)
            factor = inverse_factor(basis.gram, cov.noise)
        else:
            z, factor = y, inverse_factor(basis.gram, cov.noise + noise)
        alpha = (factor @ z.T).T @ factor
        return cls(U, y, transform, z, factor, alpha, cov.noise, hyperparameters, cov, basis)

    @property
    def directions(self) -> int:
        return self.hyperparameters.directions

    @cached_property
    def _alone(self) -> "GPStack":
        return GPStack([self])

    def predict(self, U: Array, with_variance: bool = True) -> tuple[Array, Array]:
        return self._alone.predict(U, with_variance)

    def refitted(self, U: Array, y: Array) -> Self:
        return self.fit(U, y, self.hyperparameters)

    def loss(self) -> float:
        """That of `tuning`, less the prior's least value."""
        misfit = 0.5 * self.z @ self.alpha - np.log(self.factor.diagonal()).sum()
        return float(misfit + self.transform.log_slopes(self.y).sum() + self.hyperparameters.cost)


class GPStack:
    """Several models, stacked so that a prediction by all costs few NumPy calls.

    Models with fewer designs are padded with zeros. A curve's model is stacked with no other.
    """

    def __init__(self, models: Sequence[GaussianProcess]) -> None:
        covs = [one.cov for one in models]
        self._warps = np.array([one.warps for one in covs])[:, None]
        self._projections = np.array([one.projection for one in covs])
        self._tail = np.array([one.tail.ravel() for one in covs])[:, :, None]
        self._radial = np.array([one.radial for one in covs])[:, None]
        self._fine = np.array([one.fine for one in covs])[:, None]
        self._grain = np.array([one.grain for one in covs])[:, None, None]
        self._constant = 1 + self._radial + self._fine  # the prior variance without the tail
        self._floor = _ROUNDING * (self._constant + self._tail.sum(axis=1))
        r, n, d = len(models), max(len(one.U) for one in models), self._projections.shape[2]
        elements = len(np.atleast_2d(models[0].z))
        self._centres, self._factor = np.zeros((r, d + 2, n)), np.zeros((r, n, n))
        self._terms, self._alpha = np.zeros((r, self._tail.shape[1], n)), np.zeros((r, n, elements))
        for j, one in enumerate(models):
            size = len(one.U)
            self._centres[j, :, :size] = kernel.right(one.basis.features.Z)
            self._factor[j, :size, :size] = one.factor.T * one.cov.radial
            terms = one.basis.features.terms
            self._terms[j, :, :size] = terms.T * (self._tail[j] / one.cov.radial)
            self._alpha[j, :size] = np.atleast_2d(one.alpha).T * one.cov.radial
        self._weights = self._terms @ self._alpha
        self._level = self._alpha.sum(axis=1) / self._radial

    def predict(self, U: Array, with_variance: bool = True) -> tuple[Array, Array]:
        """The mean of z, with a row per model or element, and its variance, with a row per model.

        The variance has no noise in it.
        """
        (r, n, elements), count = self._alpha.shape, len(U)
        mean, variance = np.zeros((r, elements, count)), np.zeros((r, count))
        rows = max(_BLOCK // n, 64)
        models = max(_BLOCK // (n * max(min(rows, count), 1)), 1)
        for i in range(0, count, rows):
            for j in range(0, r, models):
                at, some = slice(j, j + models), slice(i, i + rows)
                W = kernel.warp(U[some], self._warps[at])
                terms = kernel.flat(kernel.chebyshev(W))
                Z = (W - 0.5) @ self._projections[at]
                squares = kernel.left(Z) @ self._centres[at]
                K = kernel.matern(squares * self._grain[at])[0]
                K *= (self._fine[at] / self._radial[at])[..., None]
                K += kernel.matern(squares)[0]
                departure = K @ self._alpha[at] + terms @ self._weights[at]
                mean[at, :, some] = departure.mT + self._level[at, :, None]
                if with_variance:  # K becomes k(u, U) / radial, and V is L^-1 k(U, u)
                    K += terms @ self._terms[at]
                    K += 1 / self._radial[at, None]
                    V = K @ self._factor[at]
                    prior = ((terms * terms) @ self._tail[at])[..., 0] + self._constant[at]
                    variance[at, some] = np.maximum(prior - np.vecdot(V, V), self._floor[at])
        return mean.reshape(r * elements, count), variance
