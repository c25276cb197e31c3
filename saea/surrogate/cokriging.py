"""A model that builds on the model of a source (co-kriging; Kennedy and O'Hagan, 2000).

On the scale of the source's model, whose posterior has the mean m and the covariance C, the
response is m plus a Gaussian process with the covariance

    a_0 C + a_1 + a_2 (m - mean m)(m' - mean m) + a_3 k_source + a_4 k_prior + a_5 noise

The terms are: what the source does not know of itself; an offset; a change of slope; a difference
with the source's own warps and directions; a difference of any other kind; and noise. So a few runs
have only the six amplitudes a to settle, where a model of their own has dozens of hyperparameters.

A row of the inputs U holds this study's inputs, then those of the source's model, and last m.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from saea.problem.variables import Array
from saea.surrogate import kernel
from saea.surrogate.gp import GaussianProcess, Regression
from saea.surrogate.kernel import Covariance, Features
from saea.surrogate.transform import Transform
from saea.surrogate.tuning import COLD_STEPS, descend, inverse_factor, prior_loss

# Of the logarithms of the amplitudes: centres, widths, lowest and highest values.
PRIOR = np.array([[0, -2, -3, -5, -5, 0], [0.7, 3, 3, 3, 3, 3], [-20] * 6, [12] * 6], dtype=float)
RESCALING_PENALTY = 3.0  # in log probability, for the two numbers that it takes from the data
_LEAST_NOISE = 1e-6  # in z squared: the noise that a_5 multiplies is the source's, or this


@dataclass(frozen=True)
class Link:
    """How a response follows a source. The source's y is first taken as `offset + factor y`."""

    amplitudes: Array  # their logarithms
    offset: float = 0.0
    factor: float = 1.0

    def transform(self, source: GaussianProcess) -> Transform:
        theirs = source.transform
        anchor = self.offset + self.factor * theirs.anchor
        return theirs._replace(anchor=anchor, unit=self.factor * theirs.unit)


class _Points(NamedTuple):
    """What the terms need to know of some inputs."""

    own: Features
    theirs: Features
    explained: Array  # (source's designs, n): L^-1 k_source(source's designs, these)
    m: Array


@dataclass(frozen=True)
class _Terms:
    """The first five terms of the covariance, without their amplitudes."""

    source: GaussianProcess
    own: Covariance
    centre: float  # mean m
    size: float  # the variance of k_source over the source's designs

    @classmethod
    def of(cls, source: GaussianProcess, U: Array) -> "_Terms":
        d, gram = U.shape[1] - source.U.shape[1] - 1, source.basis.gram
        size = max(gram.diagonal().mean() - gram.mean(), _LEAST_NOISE)
        return cls(source, Covariance.of(kernel.prior(d)[0]), float(U[:, -1].mean()), size)

    @property
    def noise(self) -> float:
        return max(self.source.noise, _LEAST_NOISE)

    def points(self, U: Array) -> _Points:
        source, d = self.source, len(self.own.warps)
        theirs, known = Features.of(U[:, d:-1], source.cov), source.basis.features
        explained = source.factor @ kernel.covariance(source.cov, known, theirs)
        return _Points(Features.of(U[:, :d], self.own), theirs, explained, U[:, -1] - self.centre)

    def between(self, a: _Points, b: _Points) -> Array:
        theirs = kernel.covariance(self.source.cov, a.theirs, b.theirs)
        unknown, slope = theirs - a.explained.T @ b.explained, np.outer(a.m, b.m)
        own = kernel.covariance(self.own, a.own, b.own)
        return np.array([unknown, np.ones_like(own), slope, (theirs - 1) / self.size, own - 1])

    def at(self, a: _Points) -> Array:
        """The diagonals of `between(a, a)`."""
        theirs, own = kernel.variance(self.source.cov, a.theirs), kernel.variance(self.own, a.own)
        unknown = np.maximum(theirs - (a.explained**2).sum(axis=0), 0)
        return np.array([unknown, np.ones_like(own), a.m**2, (theirs - 1) / self.size, own - 1])


@dataclass(frozen=True)
class CoKriging(Regression):
    link: Link
    terms: _Terms
    known: _Points

    @classmethod
    def fit(cls, U: Array, y: Array, source: GaussianProcess, link: Link) -> Self:
        terms, transform = _Terms.of(source, U), link.transform(source)
        known, z, amplitudes = terms.points(U), transform.forward(y), np.exp(link.amplitudes)
        gram = np.tensordot(amplitudes[:-1], terms.between(known, known), 1)
        noise = amplitudes[-1] * terms.noise
        factor = inverse_factor(gram, noise)
        alpha = factor @ (z - U[:, -1]) @ factor
        return cls(U, y, transform, z, factor, alpha, noise, link, terms, known)

    def refitted(self, U: Array, y: Array) -> Self:
        return self.fit(U, y, self.terms.source, self.link)

    @property
    def directions(self) -> int:
        return self.terms.source.directions

    @cached_property
    def _amplitudes(self) -> Array:
        return np.exp(self.link.amplitudes[:-1])

    def predict(self, U: Array, with_variance: bool = True) -> tuple[Array, Array]:
        points, variance = self.terms.points(U), np.zeros(len(U))
        K = np.tensordot(self._amplitudes, self.terms.between(points, self.known), 1)
        if with_variance:
            prior, V = self._amplitudes @ self.terms.at(points), K @ self.factor.T
            variance = np.maximum(prior - np.vecdot(V, V), 1e-12 * prior)
        return (U[:, -1] + K @ self.alpha)[None], variance[None]

    def source_variance(self, U: Array) -> Array:
        """The part of the variance of z that a run of the source at U would remove."""
        points, amplitude = self.terms.points(U), self._amplitudes[0]
        V = amplitude * self.terms.between(points, self.known)[0] @ self.factor.T
        return np.maximum(amplitude * self.terms.at(points)[0] - np.vecdot(V, V), 0)


def tune(U: Array, y: Array, source: GaussianProcess) -> tuple[float, Link]:
    """The most probable link, rescaled or not; and its loss, as `GaussianProcess.loss`."""
    terms, m = _Terms.of(source, U), U[:, -1]
    known = terms.points(U)
    grams = np.vstack([terms.between(known, known), [terms.noise * np.eye(len(y))]])

    def improved(link: Link, penalty: float) -> tuple[float, Link]:
        transform = link.transform(source)
        departure = transform.forward(y) - m

        def loss(amplitudes: Array) -> tuple[float, Array]:
            factor = inverse_factor(np.tensordot(np.exp(amplitudes), grams, 1), 0)
            inverse = factor.T @ factor
            alpha, (prior, prior_gradient) = inverse @ departure, prior_loss(amplitudes, PRIOR)
            value = 0.5 * departure @ alpha - np.log(factor.diagonal()).sum()
            traces = np.tensordot(grams, inverse - np.outer(alpha, alpha))
            return value + prior, 0.5 * np.exp(amplitudes) * traces + prior_gradient

        value, amplitudes = descend(loss, link.amplitudes, PRIOR, COLD_STEPS)
        value += transform.log_slopes(y).sum() + penalty - len(amplitudes)
        return value, replace(link, amplitudes=amplitudes)

    found, theirs = [improved(Link(PRIOR[0]), 0)], source.transform.inverse(m)
    if np.ptp(theirs) and 0 < (factor := np.ptp(y) / np.ptp(theirs)) < np.inf:
        offset = float(np.median(y - factor * theirs))
        found.append(improved(Link(PRIOR[0], offset, float(factor)), RESCALING_PENALTY))
    return min(found, key=lambda one: one[0])
