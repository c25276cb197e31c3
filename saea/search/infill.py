"""Searches on the models: NSGA-II for their front, and a climb to the best acquisition value."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit

from saea.evolution.sorting import best_first
from saea.evolution.variation import scatter
from saea.problem.assessment import spread
from saea.problem.variables import Array, Indices
from saea.search.acquisition import Acquisition
from saea.search.ehvi import LOGISTIC
from saea.search.incumbents import alpha_mixed
from saea.search.tolerances import yield_violation
from saea.surrogate.gates import Gates, nearest

GENERATIONS = 3  # per design; the population lives on, so they add up
NEAR, FAR = 80, 20  # further seeds of the climb: scattered about the elite, and anywhere
ROUNDS, BROOD, CLIMBERS = 3, 60, 12  # of the climb; more found no better designs
BOX = 1.5  # radii: how far the polish may take one variable from the elite
FINE = 30  # a variable with this many levels moves like a continuous one
MAX_POLISHED = 60  # variables; SLSQP costs their cube
APART = 1e-4  # a design closer than this to a tried one would tell nothing new
SHORTLIST = 200  # the candidates of one climb from which a batch is taken
STEPS = 12  # of the polish
_DIFFERENCE = 1e-5  # the step of the finite differences, which are one batch of predictions
_SURE = 5.0  # error bars; more clearance is worth nothing
UNIT = 0.15  # of the box: SLSQP's first step is about this long per unit of slope


def nsga2(
    acquisition: Acquisition, last: Array | None, size: int, gates: Gates, rng: Generator
) -> Array:
    """NSGA-II on predictions, from the `last` population and some of the elite.

    Only here do predictions stand in for true values, so this is where the distance gate acts.
    """
    surrogates, box, archive = acquisition.surrogates, acquisition.box, acquisition.archive
    responses, space = archive.responses, archive.space
    # The limit on a response whose model is refused does not count.
    scales = np.where(gates.valid(surrogates.errors), spread(archive.Y), np.inf)

    def predicted(X: Array) -> tuple[Array, Array, Array]:
        X = archive.domain.allowed(X)
        X = X[surrogates.data.near(X, gates)]
        z = surrogates.mean(X)
        Y = surrogates.responses_at(X, z)
        F = alpha_mixed(box.scaled(np.maximum(Y[:, : responses.m], box.floor)))
        violation = responses.violation(Y, scales)
        if surrogates.crash:
            violation += np.maximum(z[-1], 0)
        if min_yield := archive.problem.min_yield:
            violation += yield_violation(surrogates, X, min_yield)
        known = np.isfinite(F.sum(axis=1) + violation)
        return X[known], F[known], violation[known]

    drawn = rng.random((size, space.d))
    elite = rng.permutation(acquisition.incumbents.elite)[: size // 2]
    X, F, violation = predicted(np.vstack([drawn if last is None else last, elite]))
    for _ in range(GENERATIONS if len(X) else 0):
        best = best_first(F, violation)[:size]
        children, their_F, their_violation = predicted(scatter(X[best], size, space, rng))
        X, F = np.vstack([X[best], children]), np.vstack([F[best], their_F])
        violation = np.append(violation[best], their_violation)
    return X[best_first(F, violation)[:size]]


def maximise(acquisition: Acquisition, seeds: Array, radius: float, rng: Generator) -> Array:
    """Untried candidates, the best first: an evolutionary climb, and a polish.

    They keep within about `radius`, a share of the diagonal, of the elite. Coarse variables do
    not count in that distance, or they could never change.
    """
    archive, space = acquisition.archive, acquisition.archive.space
    elite = acquisition.incumbents.elite
    tried = space.features(np.vstack([archive.tried, acquisition.chosen]))
    fine = ~space.unordered & ((space.levels == 0) | (space.levels >= FINE))

    def within_radius(new: Array) -> Array:
        if radius >= 1:
            return new
        new = np.clip(new, 0, 1)
        at, distance = nearest(new[:, fine], elite[:, fine])
        beyond = np.maximum(1 - radius * np.sqrt(fine.sum()) / (distance + 1e-12), 0)
        return new + (elite[at] - new) * beyond[:, None] * fine

    def valued(new: Array) -> tuple[Array, Array]:
        new = archive.domain.allowed(new)
        if len(tried):
            new = new[nearest(space.features(new), tried)[1] > APART]
        return new, acquisition(new) if len(new) else np.empty(0)

    def merged(X: Array, values: Array, new: Array) -> tuple[Array, Array]:
        new, more = valued(new)
        values = np.append(values, more)
        order = np.argsort(-values, kind="stable")
        return np.vstack([X, new])[order], values[order]

    near = scatter(rng.permutation(elite), NEAR, space, rng)
    starts = np.vstack([seeds, near, rng.random((FAR, space.d))])
    X, values = merged(seeds[:0], np.empty(0), within_radius(starts))
    if not len(X):
        return X
    for _ in range(ROUNDS):
        X, values = merged(X, values, within_radius(scatter(X[:CLIMBERS], BROOD, space, rng)))
    free = np.sort(rng.permutation(np.flatnonzero(fine))[:MAX_POLISHED])
    if len(free):
        centre = elite[nearest(X[:1, fine], elite[:, fine])[0][0]]
        low = np.maximum(np.minimum(centre - BOX * radius, X[0]), 0)
        high = np.minimum(np.maximum(centre + BOX * radius, X[0]), 1)
        X, values = merged(X, values, polish(acquisition, X[0], free, low, high))
    return X


def polish(acquisition: Acquisition, start: Array, free: Indices, low: Array, high: Array) -> Array:
    """The designs that gradient ascent meets from `start`. It ends exactly where limits meet.

    An exact model makes the chance of meeting a limit a cliff, on which plain ascent stalls. So
    each limit gets its clearance c as a variable too. Over v = (x[free] / UNIT, c), SLSQP solves

        maximise log EHVI(x) + log P(c)   subject to   excess(x) + c std(x) <= 0
    """
    domain, k = acquisition.archive.domain, len(free)
    levels = domain.space.levels[free]
    steps = np.where(levels > 0, 1 / np.maximum(levels, 1), _DIFFERENCE)
    cache: dict[bytes, tuple[Array, Array]] = {}
    path = []

    def linearised(v: Array) -> tuple[Array, Array]:
        """Rows of log EHVI, excesses, their stds and the rules' margins; and their Jacobian."""
        key = v[:k].tobytes()
        if key not in cache:
            X = np.tile(start, (k + 1, 1))
            X[:, free] = x = v[:k] * UNIT
            step = np.where(x + steps > 1, -steps, steps)
            X[np.arange(1, k + 1), free] += step
            posterior = acquisition.posterior(X)
            rows = [acquisition.log_ehvi(posterior), posterior.excess, posterior.limit_std]
            values = np.vstack([*rows, domain.margins(X)])
            cache[key] = values[:, 0], (values[:, 1:] - values[:, :1]) * (UNIT / step)
            path.append(X[0])
        return cache[key]

    c = len(acquisition.weights)
    excess, std, rules = slice(1, 1 + c), slice(1 + c, 1 + 2 * c), slice(1 + 2 * c, None)

    def loss(v: Array) -> float:
        return -linearised(v)[0][0] - acquisition.log_feasibility(v[k:])

    def slope(v: Array) -> Array:
        by_clearance = acquisition.weights * LOGISTIC * expit(-LOGISTIC * v[k:])
        return -np.append(linearised(v)[1][0], by_clearance)

    def room(v: Array) -> Array:
        values = linearised(v)[0]
        return -np.append(values[excess] + v[k:] * values[std], values[rules])

    def room_slope(v: Array) -> Array:
        values, jacobian = linearised(v)
        out = np.zeros((len(values) - 1 - c, k + c))
        out[:c, :k], out[c:, :k] = jacobian[excess] + v[k:, None] * jacobian[std], jacobian[rules]
        out[:c, k:] = np.diag(values[std])
        return -out

    values = linearised(start[free] / UNIT)[0]
    clearance = np.clip(-values[excess] / values[std], -_SURE, _SURE)
    bounds = [*zip(low[free] / UNIT, high[free] / UNIT, strict=True), *[(None, _SURE)] * c]
    limits = [{"type": "ineq", "fun": room, "jac": room_slope}] if len(values) > 1 else []
    v, options = np.append(start[free] / UNIT, clearance), {"maxiter": STEPS, "ftol": 1e-3}
    minimize(loss, v, jac=slope, method="SLSQP", bounds=bounds, constraints=limits, options=options)
    return np.round(path, 12)  # SLSQP meets a bound only to within rounding


def greedy_batch(acquisition: Acquisition, pool: Array, n: int, rng: Generator) -> Array:
    """The first of `pool`, and then each time the one that adds most to those before it."""
    pool = acquisition.archive.untried(pool[: 1 if n == 1 else SHORTLIST + n], acquisition.chosen)
    if len(pool) <= n:
        return pool
    posterior, picks = acquisition.posterior(pool), [0]
    while len(picks) < n:
        acquisition = acquisition.believing(posterior.Y.T[picks[-1:]], rng)
        values = acquisition.of(posterior)
        values[picks] = -np.inf
        picks.append(int(values.argmax()))
    return pool[picks]
