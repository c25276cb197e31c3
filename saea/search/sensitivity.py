"""Sobol's indices: how much of a function's variance each variable accounts for.

A and B are two samples of designs, and A_i is A with column i from B. With V the variance of f,

    first_i = mean(f(B) (f(A_i) - f(A))) / V      the variable alone (Saltelli et al., 2010)
    total_i = mean((f(A_i) - f(A))^2) / (2 V)     with all its interactions (Jansen, 1999)
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from saea.problem.domain import Domain
from saea.problem.variables import Array

FEWEST, MOST = 64, 2048  # designs in a sample; the most put an index within about 0.01
_PREDICTIONS = 40_000  # in all, if the fewest designs allow: about a second for a large study
_FLAT = 1e-9  # of a response's size; one that varies less is constant but for round-off


@dataclass(frozen=True)
class Sensitivity:
    """A row per variable, and a column per response. A constant response has zeros."""

    first: Array
    total: Array

    @property
    def share(self) -> Array:
        """Each column sums to 1: two variables that interact get half of that each."""
        both = self.first + self.total
        return both / np.maximum(both.sum(axis=0), 1e-300)


def samples(domain: Domain, cost: int) -> tuple[Array, Array]:
    """A and B, evenly over the allowed designs. `cost` is that of one design, in predictions."""
    from scipy.stats import qmc  # slow to import

    d = domain.space.d
    power = int(np.log2(np.clip(_PREDICTIONS / (cost * (d + 2)), FEWEST, MOST)))
    if domain.rules:
        A, B = np.split(domain.sample(2 * 2**power, np.random.default_rng(0)), 2)
    else:
        A, B = np.hsplit(qmc.Sobol(2 * d, seed=0).random_base2(power), 2)
    return A, B


def sobol_indices(f: Callable[[Array], Array], A: Array, B: Array) -> Sensitivity:
    """`f` gives a row of responses for each design. One that has no value is left out."""
    mixed = (np.where(column, B, A) for column in np.eye(A.shape[1], dtype=bool))
    Y = np.array([f(X) for X in (A, B, *mixed)])
    Y /= np.nanmax(np.abs(Y), axis=(0, 1), initial=1e-300)  # so that no square overflows
    Y -= _mean(Y[:2]).mean(axis=0)
    variance = _mean(Y[:2] ** 2).mean(axis=0)
    variance[variance < _FLAT**2] = np.inf
    change = Y[2:] - Y[0]
    total = _mean(change**2) / (2 * variance)
    return Sensitivity(np.clip(_mean(Y[1] * change) / variance, 0, total), total)


def _mean(values: Array) -> Array:
    """Over the designs that have a value."""
    return np.nansum(values, axis=-2) / np.maximum((~np.isnan(values)).sum(axis=-2), 1)
