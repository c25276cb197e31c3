"""Tolerances: how a design's copies would fare against its limits, as the models see it.

Along each variable i with a tolerance, a parabola is laid through three predictions of each limit's
excess e. For a copy that is off by t_i standard deviations,

    e(t) = e(0) + sum_i (slope_i t_i + bend_i t_i^2)

The copies are fixed quasi-random draws of t, so the results are smooth and repeat.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from saea.problem.variables import Array
from saea.search.surrogates import Surrogates

COPIES = 1024  # they put a yield of 95 % within about half a point
_REACH = np.sqrt(3)  # standard deviations; a parabola through these has the right mean to 5th order
_LEAST_SCATTER = 1e-9  # in z; a limit that feels no tolerance has this much
_AT_ONCE = 64  # designs


@cache
def _copies(variables: int) -> Array:
    from scipy.stats import qmc  # slow to import

    return ndtri(qmc.Sobol(variables, seed=0).random(COPIES)).T


@dataclass(frozen=True)
class Scatter:
    """The excesses over the limits, and then over the rules; each (limits, designs, ...)."""

    excess: Array
    slopes: Array  # (..., variables)
    bends: Array

    @classmethod
    def of(cls, surrogates: Surrogates, X: Array) -> "Scatter":
        space = surrogates.data.archive.space
        deviations = space.deviations(X)
        columns = np.flatnonzero(np.isin(space.names, surrogates.data.archive.problem.toleranced))
        excess = _excess(surrogates, X)
        slopes, bends = np.zeros((2, *excess.shape, max(len(columns), 1)))
        for i, column in enumerate(columns):
            deviation = np.maximum(deviations[:, column], 1e-12)
            a, b = _steps(X[:, column], np.minimum(_REACH * deviation, 0.25))
            moved = np.tile(X, (2, 1))
            moved[:, column] += np.append(a, b)
            at_a, at_b = np.hsplit(_excess(surrogates, moved), 2)
            a, b = a / deviation, b / deviation
            bends[..., i] = ((at_a - excess) / a - (at_b - excess) / b) / (a - b)
            slopes[..., i] = (at_a - excess) / a - bends[..., i] * a
        return cls(excess, slopes, bends)

    @cached_property
    def deviation(self) -> Array:
        """The standard deviation of each excess over the copies."""
        return np.sqrt((self.slopes**2 + 2 * self.bends**2).sum(axis=-1)) + _LEAST_SCATTER

    def _worst(self, at: slice) -> Array:
        """(designs, copies): the excess over the nearest limit, in its standard deviations."""
        t = _copies(self.slopes.shape[-1])
        excess = self.excess[:, at, None] + self.slopes[:, at] @ t + self.bends[:, at] @ t**2
        return (excess / self.deviation[:, at, None]).max(axis=0, initial=-1e9)

    def _blocks(self) -> list[slice]:
        return [slice(i, i + _AT_ONCE) for i in range(0, self.excess.shape[1], _AT_ONCE)]

    def yields(self) -> Array:
        """The share of each design's copies that meet every limit."""
        return np.concatenate([[], *((self._worst(at) <= 0).mean(axis=1) for at in self._blocks())])

    def shortfall(self, wanted: float) -> Array:
        """The quantile `wanted` of the worst excess. It is <= 0 where the yield is reached."""
        rank = min(int(np.ceil(wanted * COPIES)), COPIES) - 1
        found = (np.partition(self._worst(at), rank, axis=1)[:, rank] for at in self._blocks())
        return np.concatenate([[], *found])


def yield_violation(surrogates: Surrogates, X: Array, wanted: float) -> Array:
    """What missing the yield adds to each design's violation. The asinh tames a wide miss."""
    return np.arcsinh(np.maximum(Scatter.of(surrogates, X).shortfall(wanted), 0))


def _steps(x: Array, reach: Array) -> tuple[Array, Array]:
    """One to each side. The models end at the bounds, so beside one both steps go inwards."""
    return np.where(x + reach > 1, -2 * reach, reach), np.where(x < reach, 2 * reach, -reach)


def _excess(surrogates: Surrogates, X: Array) -> Array:
    """A row for each limit of `limited_rows`, in z, and then for each side of a rule."""
    rows, signs, edges = limited_rows(surrogates)
    excess = signs * (surrogates.mean(X)[rows] - edges) if rows else np.empty((0, len(X)))
    return np.vstack([excess, surrogates.data.archive.domain.margins(X)])


def limited_rows(surrogates: Surrogates) -> tuple[list[int], Array, Array]:
    """For each side of a constraint: its row of z and, as columns, its sign and its value in z."""
    responses, rows, signs, edges = surrogates.data.archive.responses, [], [], []
    for i, j in enumerate(surrogates.data.modelled):
        for sign, bound in ((1, responses.constrained[j]), (-1, responses.lower[j])):
            if np.isfinite(bound):
                rows.append(i)
                signs.append(sign)
                edges.append(surrogates.models[i].transform.forward(bound))
    return rows, np.array(signs)[:, None], np.array(edges)[:, None]
