"""The kernel of the Gaussian processes: the prior covariance of a transformed response z.

    k(u, u') = radial (1 + r + r^2 / 3) e^-r + sum_ki tail_ki T_k(w_i) T_k(w'_i) + 1

The first term is the Matérn 5/2 radial basis function of r = |Z - Z'| (Rasmussen and Williams,
2006). The second is a polynomial tail, and the last an unknown constant.

n, d   designs and variables
U      (n, d)     inputs in [0, 1]
W      (n, d)     the inputs, each warped by its own logarithm
Z      (n, d)     sqrt(5) W over each variable's length scale
T      (k, n, d)  Chebyshev polynomials of W, of degrees 1 to k
theta  the hyperparameters: the shared ones below, then `OWN` rows of one per variable
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from saea.problem.variables import Array

# Shared parameters; all are logarithms but WARP and SHIFT. SHIFT and BEND shape the transform.
SCALE, RADIAL, LINEAR, SQUARE, HIGHER, NOISE, WARP, SHIFT, BEND = range(SHARED := 9)
# Each variable's departure from the shared scale, warp, tail weight and weight of higher degrees.
OWN = 4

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
]
OWN_PRIOR = [
    (0.0, 0.7, -4.0, 6.0),
    (0.0, 0.8, -6.0, 6.0),
    (0.0, 1.0, -12.0, 8.0),
    (0.0, 1.6, -8.0, 12.0),
]
# Centres and widths for a guide, which is another model's prediction of the same response. Most
# likely the response follows it in a straight line, but it may be of no use at all.
GUIDE_PRIOR = [(1.0, 1.0), (0.0, 0.4), (2.0, 2.0), (-2.0, 1.6)]
MAX_DEGREE = 12  # enough for three periods of a wave across the box
MAX_TAIL = 130  # terms; the degree falls with d, since the tail would soon cost more than the rest
DECAY = 2.0  # the weight of degree k above 2 falls as k ** -DECAY
JITTER = 1e-12  # of the prior variance: keeps near-duplicate designs from breaking the factoring


@cache
def prior(d: int, guides: int = 0) -> Array:
    """Rows of centres, widths, lower and upper bounds. The last inputs may be `guides`."""
    own = np.repeat(np.array(OWN_PRIOR)[:, None], d, axis=1)
    if guides:
        own[:, -guides:, :2] = np.array(GUIDE_PRIOR)[:, None]
        own[2, -guides:, 0] += np.log(d)  # the tail is shared out among the inputs
    return np.vstack([SHARED_PRIOR, own.reshape(-1, 4)]).T


def degree(d: int) -> int:
    return min(max(MAX_TAIL // d, 2), MAX_DEGREE)


class Covariance(NamedTuple):
    """What `theta` means."""

    warps: Array  # (d,)
    inverse_scales: Array  # (d,), times sqrt(5)
    tail: Array  # (k, d): the prior variance of each term
    radial: float
    noise: float

    @classmethod
    def of(cls, theta: Array) -> "Covariance":
        scale, warp, relevance, roughness = theta[SHARED:].reshape(OWN, -1)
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
        return cls(warps, inverse_scales, tail, radial, noise)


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


class Basis(NamedTuple):
    """The basis at the training designs."""

    W: Array
    Z: Array
    T: Array
    terms: Array  # (n, k d)
    radial: Array  # (n, n)
    slope: Array  # (n, n): -6 d(radial) / d(r^2)
    gram: Array  # (n, n): the prior covariance, without noise

    @classmethod
    def of(cls, U: Array, cov: Covariance) -> "Basis":
        W = warp(U, cov.warps)
        Z, T = (W - 0.5) * cov.inverse_scales, chebyshev(W)
        terms = flat(T)
        radial, slope = matern(left(Z) @ right(Z))
        gram = (terms * cov.tail.ravel()) @ terms.T
        gram += cov.radial * radial
        gram += 1
        return cls(W, Z, T, terms, radial, slope, gram)
