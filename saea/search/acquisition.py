"""The acquisition function: expected hypervolume improvement times probability of feasibility.

    log a(x) = log EHVI(x) + sum_j w_j log P_j(x),    P_j = expit(-1.7 excess_j(x) / std_j(x))

P_j is the probability of meeting limit j, of not crashing, or of reaching the yield. With every
weight w_j = 1 this is the constrained improvement of Schonlau et al. (1998).
"""

from copy import copy
from dataclasses import dataclass

import numpy as np

from saea.problem.assessment import spread
from saea.problem.variables import Array
from saea.search.ehvi import LOGISTIC, softplus
from saea.search.incumbents import Incumbents
from saea.search.moves import LOCAL, WIDE, DrawnMove
from saea.search.surrogates import Surrogates
from saea.search.tolerances import Scatter, limited_rows
from saea.surrogate.gates import nearest
from saea.surrogate.transform import LARGEST, ratio

MIN_STD = 1e-6  # of the front's extent; keeps log EHVI finite and smooth
MIN_LIMIT_STD = 1e-6  # in z; even an exact model keeps this clear of a limit
REPAIR_STD = 0.2  # in z; swamps the error bars, so that only the predicted violation counts
REMOTE = 0.4  # the distance at which a design counts as far from all others
MAX_INFLATION = 0.04  # in z squared; a few wild designs must not send every wide move astray
BELOW_FLOOR = 0.3  # the share of wide moves that look below a floor, which may be a mere plateau
SHEAR = 0.002  # the least gain, per unit lost beyond the front's end, that counts
DEPTH = 2.0  # error bars; a transform bends their tail, so they are measured where gains lie
# A weight grows by this factor with each miss among the RECENT evaluations: a model that keeps
# being wrong about a limit earns a wider margin.
WEIGHT_GROWTH, RECENT, MAX_WEIGHT = 1.5, 20, 50.0
FAIR_MISSES = 10  # of one limit; a search that follows an edge must cross it now and then
CRASH_PREMIUM = 1  # crashes counted beyond the real ones, since a crash teaches no other model
YIELD_STD = 0.05  # in standard deviations of the scatter; the slopes are never quite right
_FARTHEST = 1e9  # extents of the front; products of larger means and error bars would overflow


@dataclass(frozen=True)
class Posterior:
    """What the models say of some candidates; a column each."""

    Y: Array  # (r, candidates)
    std: Array  # (m, candidates): the objectives' error bars on their good side
    excess: Array  # (limits, candidates): how far beyond each limit, on the model's scale
    limit_std: Array  # (limits, candidates): the error bar of that


class Acquisition:
    """log a(x) for one move. The designs already `chosen` for this batch count as pending. The box
    grows to hold the front that the models predict for NSGA-II's `population`."""

    def __init__(
        self,
        surrogates: Surrogates,
        incumbents: Incumbents,
        chosen: Array,
        drawn: DrawnMove,
        rng: np.random.Generator,
        population: Array | None = None,
    ) -> None:
        self.archive = archive = incumbents.archive
        self.incumbents, self.chosen = incumbents, chosen
        self.move, self._exploration = drawn.move, drawn.exploration
        pending = np.vstack([archive.X[archive.pending], chosen])
        wide, feasible = self.move is WIDE, len(incumbents.front) > 0
        # With nothing feasible, the best chance lies wherever the models know least. So a local
        # move then seeks the least violation instead.
        self._repairing = self.move is LOCAL and not feasible and len(incumbents.ranked) > 0
        self.box = incumbents.box(wide, floors=not wide or rng.random() > BELOW_FLOOR)
        if feasible and not wide:  # what lies beyond the box counts for nothing, so it must grow
            if drawn.stretched:
                self.box = self.box.stretched(rng)
            if population is not None:
                Y = surrogates.predict(population)
                self.box = self.box.holding(self._feasible_objectives(Y))
        # A model can be sure of a region that it has never seen, and then never goes there. So a
        # wide move adds, far from all designs, the error that remote designs have really shown.
        self._inflation = np.minimum(surrogates.remote_errors(), MAX_INFLATION) if wide else None
        fitted = surrogates.data.archive.X[surrogates.data.rows]
        self._known = archive.space.features(np.vstack([fitted, pending]))
        self.surrogates, fantasies = surrogates.kriging_believer(pending)
        self._set_fantasies(fantasies, rng)
        self._set_limits(learning=feasible and not wide)  # or an island would never be left

    def _set_fantasies(self, Y: Array, rng: np.random.Generator) -> None:
        self._fantasies, self._ehvi = Y, self.box.ehvi(self._feasible_objectives(Y), rng)

    def _feasible_objectives(self, Y: Array) -> Array:
        responses = self.archive.responses
        return Y[(responses.violation(Y) <= 0) & ~np.isnan(Y).any(axis=1), : responses.m]

    def _set_limits(self, learning: bool) -> None:
        """Each finite side of a response is one limit, stated on the scale of its model. If
        `learning`, its weight grows with its recent misses."""
        archive, surrogates = self.archive, self.surrogates
        sides = np.column_stack([archive.responses.upper, archive.responses.lower])
        self._limited, side = np.nonzero(np.isfinite(sides))
        self._sign = np.where(side == 0, 1.0, -1.0)[:, None]
        self._scales = spread(archive.Y)[:, None]
        edges = sides / self._scales
        for j, model in zip(surrogates.data.modelled, surrogates.models, strict=False):
            edges[j] = model.transform.forward(sides[j])
        self._edges = edges[self._limited, side][:, None]
        recent = np.flatnonzero(archive.finished)[-RECENT:]
        excess = self._sign.T * (archive.Y[recent][:, self._limited] - sides[self._limited, side])
        misses = np.maximum((excess > 0).sum(axis=0) - FAIR_MISSES, 0)
        if not learning:
            misses[:] = 0
        if surrogates.crash:
            misses = np.append(misses, archive.crashed[recent].sum() + CRASH_PREMIUM)
        if archive.problem.min_yield:
            misses = np.append(misses, 0)
        self.weights = np.minimum(WEIGHT_GROWTH**misses, MAX_WEIGHT)

    def believing(self, Y: Array, rng: np.random.Generator) -> "Acquisition":
        """A copy whose front also holds these fantasies. Its error bars stay as they are."""
        other = copy(self)
        other._set_fantasies(np.vstack([self._fantasies, Y]), rng)
        return other

    def posterior(self, X: Array) -> Posterior:
        surrogates = self.surrogates
        mean, variance = surrogates.mean_and_variance(X)
        Y = surrogates.responses_at(X, mean).T
        Y[np.isnan(Y)] = LARGEST  # a computed response that has no value
        z = ratio(Y, 0, self._scales)
        std, z_std = np.zeros((2, *Y.shape))  # a computed response has no error
        if surrogates.models:
            at, count = surrogates.data.modelled, len(surrogates.gps)
            noisy_std = np.sqrt(variance + surrogates.noise)
            if self._inflation is not None:
                distance = nearest(self.archive.space.features(X), self._known)[1]
                variance[:count] += self._inflation[:, None] * np.minimum(distance / REMOTE, 1) ** 2
            optimistic = mean - DEPTH * self._exploration * np.sqrt(variance)
            std[at] = (Y[at] - surrogates.transform.inverse(optimistic)[:count]) / DEPTH
            z[at], z_std[at] = mean[:count], noisy_std[:count]
        excess, limit_std = self._sign * (z[self._limited] - self._edges), z_std[self._limited]
        if surrogates.crash:
            excess, limit_std = np.vstack([excess, mean[-1]]), np.vstack([limit_std, noisy_std[-1]])
        limit_std += REPAIR_STD if self._repairing else MIN_LIMIT_STD
        if self.archive.problem.min_yield:
            shortfall, its_std = _yield_limit(surrogates, X, variance, self._repairing)
            excess, limit_std = np.vstack([excess, shortfall]), np.vstack([limit_std, its_std])
        return Posterior(Y, std[: self.archive.responses.m], excess, limit_std)

    def log_ehvi(self, posterior: Posterior) -> Array:
        if self._repairing:
            return np.zeros(posterior.Y.shape[1])
        extent = self.box.extent[:, None]
        mean = ratio(posterior.Y[: len(extent)], self.box.ideal[:, None], extent, _FARTHEST)
        # As in alpha-dominance, a loss beyond the front's end is held against the other objectives.
        beyond = np.maximum(mean - 1, 0)
        mean = mean + SHEAR * (beyond.sum(axis=0) - beyond)
        return self._ehvi.log(mean, ratio(posterior.std, 0, extent, _FARTHEST) + MIN_STD)

    def log_feasibility(self, clearance: Array) -> Array:
        """sum_j w_j log P_j, from each limit's clearance: -excess / std."""
        return -self.weights @ softplus(-LOGISTIC * clearance)

    def of(self, posterior: Posterior) -> Array:
        clearance = -posterior.excess / posterior.limit_std
        return self.log_ehvi(posterior) + self.log_feasibility(clearance)

    def __call__(self, X: Array) -> Array:
        return self.of(self.posterior(X))


def _yield_limit(
    surrogates: Surrogates, X: Array, variance: Array, repairing: bool
) -> tuple[Array, Array]:
    """The shortfall of the yield, and the error bar of that: the one of the nearest limit."""
    scatter, wanted = Scatter.of(surrogates, X), surrogates.data.archive.problem.min_yield
    assert wanted
    if not len(scatter.excess):
        return np.full(len(X), -1.0), np.full(len(X), YIELD_STD)
    rows, std = limited_rows(surrogates)[0], np.zeros_like(scatter.excess)
    std[: len(rows)] = REPAIR_STD if repairing else np.sqrt(variance[rows])
    nearest_limit = (scatter.excess / scatter.deviation).argmax(axis=0), np.arange(len(X))
    return scatter.shortfall(wanted), (std / scatter.deviation)[nearest_limit] + YIELD_STD
