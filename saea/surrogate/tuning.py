"""Choosing the hyperparameters theta: the most probable ones, given the evaluations.

With the symbols of `kernel` and `gp`, and up to a constant, the loss that is minimised is

    z' alpha / 2 + log det K / 2 - sum log(dz / dy) + sum sqrt(1 + ((theta - centre) / width)^2)

The first two terms are minus the log marginal likelihood (Rasmussen and Williams, 2006, eq. 2.30;
the gradient is eq. 5.9). The third is the transform's Jacobian, and the last the prior of theta.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from saea.problem.variables import Array
from saea.surrogate import kernel
from saea.surrogate.kernel import BEND, SHIFT, Basis, Covariance
from saea.surrogate.transform import Transform, linear_start, log_start, ratio, resolution

WARM_STEPS = 8  # the optimum moves little between two retunings
COLD_STEPS = 30
DIRECTION_STEPS = 40
FIRST_DIRECTION = 1.5  # its length, where a descent starts
# In log probability, times d^2. Among many variables some direction always fits by chance, and a
# model that believes in it leads the search astray.
DIRECTION_PENALTY = 0.13
NOISY_START = -4.0  # a descent that starts exact takes noise for fine detail, and never recovers
LOG_PENALTY = 2.0  # in log probability: a logarithm must earn its place
_STRAIGHT = 8  # ranges of the values: a unit at which the transform bends none of them


@dataclass(frozen=True)
class Hyperparameters:
    """`theta`, and the transform that its SHIFT and BEND start from."""

    theta: Array
    anchor: float = 0.0
    unit: float = 1.0
    penalty: float = 0.0

    @classmethod
    def prior(
        cls, d: int, anchor: float = 0.0, unit: float = 1.0, penalty: float = 0.0
    ) -> "Hyperparameters":
        return cls(kernel.prior(d)[0].copy(), anchor, unit, penalty)

    @property
    def d(self) -> int:
        return kernel.directions_in(self.theta).shape[1]

    @property
    def directions(self) -> int:
        """How many are in use."""
        return int(kernel.directions_in(self.theta).any(axis=1).sum())

    @property
    def penalties(self) -> float:
        """In log probability: for starting from a logarithm, and for each direction."""
        return self.penalty + DIRECTION_PENALTY * self.d**2 * self.directions

    @property
    def cost(self) -> float:
        """How much less probable these are than the centres of the prior, as a logarithm."""
        return prior_loss(self.theta, kernel.prior(self.d))[0] - len(self.theta) + self.penalties

    def transform(self, y: Array) -> Transform:
        anchor = self.anchor + self.unit * self.theta[SHIFT]
        return Transform.fitted(y, anchor, self.unit * np.exp(-self.theta[BEND]))


def inverse_factor(gram: Array, noise: float | Array) -> Array:
    """L^-1, where L L' = gram + noise. More noise is added until that can be factored."""
    for extra in 10.0 ** np.arange(-14, 1, 2):
        K = gram.copy()
        K.flat[:: len(K) + 1] += noise + extra * gram[0, 0]
        factor, failed = lapack.dpotrf(K.T, lower=1, overwrite_a=1)
        if not failed:
            break
    return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]


class MarginalLikelihood:
    """The loss above as a function of theta, and its gradient, in O(n^3 + n^2 k d).

    With `noise`, `y` holds values of z itself, each with that variance.
    """

    def __init__(
        self, U: Array, y: Array, start: Hyperparameters, noise: Array | None = None
    ) -> None:
        self.U, self.noise, self.prior = U, noise, kernel.prior(U.shape[1])
        self.y = ratio(y, start.anchor, start.unit)
        # Stretching the scale at a value that repeats, such as a floor, would pay without limit.
        order = np.argsort(y)
        close = np.diff(y[order]) <= 1e-9 * np.abs(y[order[1:]] - np.median(y)) + resolution(y)
        self.distinct = np.empty(len(y))
        self.distinct[order] = ~(np.append(close, False) | np.append(False, close))
        # The constant that makes the losses of two starts comparable. It is left out of the
        # descent, whose stopping rule would otherwise depend on the user's units.
        self.offset = self.distinct.sum() * np.log(start.unit)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        cov = Covariance.of(theta)
        basis = Basis.of(self.U, cov)
        noise = cov.noise if self.noise is None else cov.noise + self.noise
        factor = inverse_factor(basis.gram, noise)
        inverse = factor.T @ factor
        gradient = np.zeros_like(theta)
        if self.noise is None:
            value, alpha = self._transformed(theta, inverse, gradient)
        else:
            alpha = inverse @ self.y
            value = 0.5 * float(self.y @ alpha)
        inverse -= alpha[:, None] * alpha
        kernel_gradient(self.U, theta, cov, basis, inverse, gradient)
        prior, prior_gradient = prior_loss(theta, self.prior)
        value += prior - np.log(factor.diagonal()).sum()
        return value, gradient + prior_gradient

    def _transformed(self, theta: Array, inverse: Array, gradient: Array) -> tuple[float, Array]:
        """The terms that depend on the transform, its Jacobian among them; and alpha."""
        n, counted, bend = len(self.y), self.distinct.sum(), np.exp(theta[BEND])
        u = (self.y - theta[SHIFT]) * bend
        root, z = np.hypot(1, u), np.arcsinh(u)
        z -= z.sum() / n
        deviation = np.sqrt(z @ z / n) + 1e-300
        z /= deviation
        alpha = inverse @ z
        misfit = z @ alpha
        by_z = (alpha - alpha.sum() / n + z * ((counted - misfit) / n)) / deviation
        by_u = (by_z + self.distinct * u / root) / root
        gradient[SHIFT], gradient[BEND] = -bend * by_u.sum(), by_u @ u - counted
        value = 0.5 * misfit + self.distinct @ np.log(root) + counted * np.log(deviation / bend)
        return value, alpha


def prior_loss(theta: Array, prior: Array) -> tuple[float, Array]:
    """Minus the log prior of theta, which has exponential tails, and its gradient."""
    centre, width = prior[:2]
    departure = (theta - centre) / width
    root = np.sqrt(1 + departure * departure)
    return root.sum(), departure / (root * width)


def kernel_gradient(
    U: Array, theta: Array, cov: Covariance, basis: Basis, G: Array, gradient: Array
) -> None:
    """Fill in d/d(theta) = tr(G dK) / 2, where G = K^-1 - alpha alpha'."""
    W, Z, T, terms = basis.features
    k, n, d = T.shape
    own = gradient[kernel.SHARED :].reshape(kernel.OWN, d)
    (scale, warp, relevance, roughness), directions = own[:4], own[4:]

    def pull(slope: Array) -> Array:
        pulls = G * slope
        return (pulls @ Z - pulls.sum(axis=1)[:, None] * Z) / 3

    by_fine = cov.fine * cov.grain * pull(basis.fine_slope)
    by_Z = cov.radial * pull(basis.slope) + by_fine
    gradient[kernel.GRAIN] = np.vdot(by_fine, Z)
    gradient[kernel.FINE] = 0.5 * cov.fine * np.vdot(G, basis.fine)
    by_T = (G @ terms).reshape(n, k, d).transpose(1, 0, 2) * cov.tail[:, None]
    by_tail = 0.5 * np.einsum("knd,knd->kd", by_T, T)
    lowered = (_derivative(k) @ by_T.reshape(k, -1)).reshape(k, n, d)
    by_W = by_Z @ cov.projection.T + lowered[0]
    by_W += np.einsum("knd,knd->nd", lowered[1:], T[:-1])
    grown = np.exp(cov.warps) * U
    scale[:] = -np.vecdot(by_Z.T[:d], Z.T[:d])
    directions[:] = by_Z.T[d:] @ (W - 0.5)
    warp[:] = np.vecdot(by_W.T, (grown / (1 + grown - U) - W).T) / cov.warps
    relevance[:], roughness[:] = by_tail.sum(axis=0), by_tail[2:].sum(axis=0)
    gradient[kernel.SCALE], gradient[kernel.WARP] = scale.sum(), warp.sum()
    gradient[kernel.RADIAL] = 0.5 * cov.radial * np.vdot(G, basis.radial)
    gradient[kernel.LINEAR], gradient[kernel.SQUARE] = by_tail[:2].sum(axis=1)
    gradient[kernel.HIGHER] = roughness.sum()
    gradient[kernel.NOISE] = 0.5 * np.exp(theta[kernel.NOISE]) * G.trace()


@cache
def _derivative(k: int) -> Array:
    """Column j writes dT_(j+1) / dW in the polynomials of degrees 0 to k - 1."""
    return 2 * np.polynomial.chebyshev.chebder(np.eye(k + 1))[:, 1:].astype(float)


def descend(
    loss: Callable[[Array], tuple[float, Array]], theta: Array, prior: Array, steps: int
) -> tuple[float, Array]:
    """Some steps of L-BFGS from `theta`. Returns the loss reached, and the theta there."""
    _, width, lowest, highest = prior

    def scaled(x: Array) -> tuple[float, Array]:
        theta = x * width
        inside = np.minimum(np.maximum(theta, lowest), highest)
        value, gradient = loss(inside)
        beyond = theta - inside  # a soft wall: SciPy's own bounds cost more than a small fit
        return value + beyond @ beyond, (np.where(beyond, 2 * beyond, gradient)) * width

    options = {"maxiter": steps, "maxfun": steps + 5, "ftol": 1e-6, "maxls": 6}
    found = minimize(scaled, theta / width, jac=True, method="L-BFGS-B", options=options)
    return found.fun, np.clip(found.x * width, lowest, highest)


def improve(
    U: Array, y: Array, start: Hyperparameters, steps: int, noise: Array | None = None
) -> tuple[float, Hyperparameters]:
    """Descend from `start`. Returns the value reached, lower being better, and the parameters."""
    loss = MarginalLikelihood(U, y, start, noise)
    value, theta = descend(loss, start.theta, loss.prior, steps)
    found = replace(start, theta=theta)
    return value + loss.offset + found.penalties, found


def polynomial(U: Array, y: Array) -> Hyperparameters | None:
    """The parameters of a plain linear or separable quadratic, if `y` is exactly that.

    Many constraints are, and a descent would only creep towards this corner of the parameters.
    """
    (n, d), z = U.shape, (y - y[0]) / np.ptp(y)
    lowest = kernel.prior(d)[2]
    for degree in (1, 2):
        terms = np.hstack([np.ones((n, 1)), U, U * U])[:, : 1 + degree * d]
        if n > terms.shape[1] + 1 and np.abs(terms @ np.linalg.lstsq(terms, z)[0] - z).max() < 1e-9:
            found = Hyperparameters.prior(d, y[0], _STRAIGHT * np.ptp(y))
            unused = [kernel.RADIAL, kernel.HIGHER, kernel.NOISE, BEND, kernel.FINE]
            if degree == 1:
                unused.append(kernel.SQUARE)
            found.theta[unused] = lowest[unused]
            return found
    return None


def tune(U: Array, y: Array, last: Hyperparameters | None, afresh: bool) -> Hyperparameters:
    """Hyperparameters for the response `y`: `last` improved or, if `afresh`, the best of three."""
    d = U.shape[1]
    if not np.ptp(y):
        return Hyperparameters.prior(d, *linear_start(y))
    exact = polynomial(U, y)
    if exact:
        return exact
    found = [] if last is None else [improve(U, y, last, WARM_STEPS)]
    if found and not afresh:
        return found[0][1]
    linear = Hyperparameters.prior(d, *linear_start(y))
    linear.theta[[kernel.NOISE, kernel.FINE]] = NOISY_START, NOISY_START - 2
    starts = linear, Hyperparameters.prior(d, *log_start(y), LOG_PENALTY)
    found += [improve(U, y, start, COLD_STEPS) for start in starts]
    value, best = min(found, key=lambda one: one[0])
    return with_directions(U, y, best, value)


def with_directions(U: Array, y: Array, best: Hyperparameters, value: float) -> Hyperparameters:
    """`best`, whose loss is `value`, with as many more directions as pay their penalty."""
    (n, d), rng = U.shape, np.random.default_rng(len(y))
    if DIRECTION_PENALTY * d**2 > n:  # so few designs could hardly pay for one
        return best
    for unused in np.flatnonzero(~kernel.directions_in(best.theta).any(axis=1))[: d - 1]:
        # A model without directions has bent its scales and weights to make up for them.
        theta = best.theta.copy() if unused else kernel.with_warps_of(best.theta)
        kernel.directions_in(theta)[unused] = FIRST_DIRECTION * rng.normal(size=d) / np.sqrt(d)
        reached, found = improve(U, y, replace(best, theta=theta), DIRECTION_STEPS)
        if reached >= value:
            break
        value, best = reached, found
    return best
