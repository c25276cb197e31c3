"""The kernel of the Gaussian processes: the prior covariance of a transformed response z.

    k(u, u') = radial M(r) + fine M(grain r) + sum_ki tail_ki T_k(w_i) T_k(w'_i) + 1

M(r) = (1 + r + r^2 / 3) e^-r is the Matérn 5/2 radial basis function of r = |Z - Z'| (Rasmussen and
Williams, 2006). Its second, narrow copy takes up kinks, steps and ripples, which would otherwise
pass for noise. The third term is a polynomial tail, and the last an unknown constant.

Z has a column for each variable, and one for each of a few learned *directions*: weighted sums of
the warped variables. Where the warps are logarithms, these are products of powers, such as a
transistor's width over its length. A response often follows those more simply than any variable.

n, d   designs and variables
U      (n, d)      inputs in [0, 1]
W      (n, d)      the inputs, each warped by its own logarithm
Z      (n, d + 3)  sqrt(5) W over each variable's length scale, and then W times the directions
T      (k, n, d)   Chebyshev polynomials of W, of degrees 1 to k
theta  the hyperparameters: the shared ones below, then `OWN` rows of one per variable
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from saea.problem.variables import Array

# Shared parameters; all are logarithms but WARP and SHIFT. SHIFT and BEND shape the transform.
SCALE, RADIAL, LINEAR, SQUARE, HIGHER, NOISE, WARP, SHIFT, BEND, FINE, GRAIN = range(SHARED := 11)
# Each variable's departure from the shared scale, warp, tail weight and weight of higher degrees;
# and then its weight in each direction.
DIRECTIONS = 3
OWN = 4 + DIRECTIONS

# Priors, as (centre, width, lowest, highest), for a response of unit variance.
SHARED_PRIOR = [
    (0.0, 1.0, -4.0, 4.0),  # SCALE, relative to 0.3 sqrt(d)
    (0.0, 1.5, -22.0, 8.0),  # RADIAL
    (-1.0, 2.0, -14.0, 8.0),  # LINEAR
    (-2.5, 2.0, -22.0, 8.0),  # SQUARE
    (-7.0, 2.0, -22.0, 4.0),  # HIGHER
    (-9.0, 3.0, -22.0, 0.5),  # NOISE: simulators are mostly exact
    (0.0, 0.7, -3.0, 4.0),  # WARP
    (0.0, 1.0, -30.0, 30.0),  # SHIFT
    (0.0, 1.0, -6.0, 3.0),  # BEND
    (-11.0, 3.0, -30.0, 2.0),  # FINE: what either could explain is taken for noise
    (2.0, 0.7, 1.0, 5.0),  # GRAIN: how many times narrower the fine basis is
]
OWN_PRIOR = [
    (0.0, 0.7, -4.0, 6.0),
    (0.0, 0.8, -6.0, 6.0),
    (0.0, 1.0, -12.0, 8.0),
    (0.0, 1.6, -8.0, 12.0),
]
DIRECTION_WIDTH = 3.0  # the usual length of a direction; a variable's own scale gives about 2
MAX_DEGREE = 12  # enough for three periods of a wave across the box
MAX_TAIL = 130  # terms; the degree falls with d, since the tail would soon cost more than the rest
DECAY = 2.0  # the weight of degree k above 2 falls as k ** -DECAY
JITTER = 1e-12  # of the prior variance: keeps near-duplicate designs from breaking the factoring


@cache
def prior(d: int) -> Array:
    """Rows of centres, widths, lower and upper bounds."""
    directions = [(0.0, DIRECTION_WIDTH / np.sqrt(d), -50.0, 50.0)] * DIRECTIONS
    return np.vstack([SHARED_PRIOR, np.repeat(OWN_PRIOR + directions, d, axis=0)]).T


def directions_in(theta: Array) -> Array:
    """A view of them, a row each. One that is zero stays so: the likelihood is flat there."""
    return theta[SHARED:].reshape(OWN, -1)[-DIRECTIONS:]


def with_warps_of(theta: Array) -> Array:
    """The centres of the prior, but for the warps and the transform."""
    d = directions_in(theta).shape[1]
    fresh, kept = prior(d)[0].copy(), [WARP, SHIFT, BEND, *range(SHARED + d, SHARED + 2 * d)]
    fresh[kept] = theta[kept]
    return fresh


def degree(d: int) -> int:
    return min(max(MAX_TAIL // d, 2), MAX_DEGREE)


class Covariance(NamedTuple):
    """What `theta` means."""

    warps: Array  # (d,)
    projection: Array  # (d, d + 3): Z = (W - 0.5) projection
    tail: Array  # (k, d): the prior variance of each term
    radial: float
    noise: float
    fine: float
    grain: float  # squared

    @classmethod
    def of(cls, theta: Array) -> "Covariance":
        scale, warp, relevance, roughness, *directions = theta[SHARED:].reshape(OWN, -1)
        d = len(scale)
        tail = np.empty((degree(d), d))
        tail[0], tail[1] = theta[LINEAR] + relevance, theta[SQUARE] + relevance
        tail[2:] = theta[HIGHER] + relevance + roughness - _decay(d)
        tail = np.exp(tail) / d
        warps = theta[WARP] + warp
        warps[np.abs(warps) < 1e-5] = 1e-5
        radial = float(np.exp(theta[RADIAL]))
        noise = np.exp(theta[NOISE]) + JITTER * (1 + radial + tail.sum())
        inverse_scales = np.exp(-theta[SCALE] - scale) * (np.sqrt(5 / d) / 0.3)
        projection = np.vstack([np.diag(inverse_scales), *directions]).T
        fine, grain = np.exp(theta[FINE]), np.exp(2 * theta[GRAIN])
        return cls(warps, projection, tail, radial, noise, fine, grain)


@cache
def _decay(d: int) -> Array:
    return DECAY * np.log(np.arange(3, degree(d) + 1) / 3)[:, None]


def warp(U: Array, warps: Array) -> Array:
    """log(1 + (e^a - 1) u) / a: the logarithm of a variable whose bounds are in the ratio e^a.

    Power laws, which circuits and structures follow, become linear. At a = 0 it is u itself.
    """
    return np.log1p(np.expm1(warps) * U) / warps


def chebyshev(W: Array) -> Array:
    """T, with the degrees along a new first axis."""
    T = np.empty((degree(W.shape[-1]), *W.shape))
    twice = 4 * W - 2
    T[0] = twice / 2
    for k in range(1, len(T)):
        np.multiply(twice, T[k - 1], out=T[k])
        T[k] -= T[k - 2] if k > 1 else 1
    return T


def flat(T: Array) -> Array:
    """(k, ..., n, d) as (..., n, k d)."""
    return T.transpose(*range(1, T.ndim - 1), 0, -1).reshape(*T.shape[1:-1], -1)


def left(Z: Array) -> Array:
    """`left(A) @ right(B)` is the matrix of squared distances."""
    squares = np.vecdot(Z, Z)[..., None]
    return np.concatenate([Z, squares, np.ones_like(squares)], axis=-1)


def right(Z: Array) -> Array:
    return np.vstack([-2 * Z.T, np.ones(len(Z)), np.vecdot(Z, Z)])


def matern(squares: Array) -> tuple[Array, Array]:
    """(1 + r + r^2 / 3) e^-r from r^2, which it overwrites, and the part (1 + r) e^-r."""
    r = np.sqrt(np.abs(squares, out=squares))
    decay = np.exp(-r)
    r += 1
    r *= decay
    squares *= decay
    squares *= 1 / 3
    squares += r
    return squares, r


class Features(NamedTuple):
    """What the kernel reads of some designs."""

    W: Array
    Z: Array
    T: Array
    terms: Array  # (n, k d)

    @classmethod
    def of(cls, U: Array, cov: Covariance) -> "Features":
        W = warp(U, cov.warps)
        T = chebyshev(W)
        return cls(W, (W - 0.5) @ cov.projection, T, flat(T))


class Basis(NamedTuple):
    """The kernel between the designs of some `features` and others, which are usually the same."""

    features: Features
    radial: Array  # M(r)
    slope: Array  # -6 dM / d(r^2)
    fine: Array  # the same two of the narrow copy
    fine_slope: Array
    gram: Array  # the prior covariance, without noise

    @classmethod
    def of(cls, U: Array, cov: Covariance) -> "Basis":
        features = Features.of(U, cov)
        return cls.between(cov, features, features)

    @classmethod
    def between(cls, cov: Covariance, a: Features, b: Features) -> "Basis":
        squares = left(a.Z) @ right(b.Z)
        fine, fine_slope = matern(cov.grain * squares)
        radial, slope = matern(squares)
        gram = (a.terms * cov.tail.ravel()) @ b.terms.T
        gram += cov.radial * radial
        gram += cov.fine * fine
        gram += 1
        return cls(a, radial, slope, fine, fine_slope, gram)


def covariance(cov: Covariance, a: Features, b: Features) -> Array:
    return Basis.between(cov, a, b).gram


def variance(cov: Covariance, a: Features) -> Array:
    """The diagonal of `covariance(cov, a, a)`."""
    return a.terms**2 @ cov.tail.ravel() + (cov.radial + cov.fine + 1)
