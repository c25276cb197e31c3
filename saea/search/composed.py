"""The composed model: model the parts of a formula f, and apply f to what is predicted of them.

    draws       f_s = f(mean(x) + std(x) e_s)
    prediction  halfway from f(mean(x)) to the mean of the draws
    error bar   the standard deviation of the draws

Means, stds and e_s are in each part's z. Each e_s is a fixed random mixture of the parts'
leave-one-out errors, each over its own error bar. So the draws have the real size of the errors,
and the shapes and correlations that errors have had. This follows Astudillo and Frazier (2019),
but for the source of the draws.

A *correction* is one more part, which is added to f. It models what f leaves of the true values,
as it does when its curves are thinned or noisy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from saea.problem.frame import Frame
from saea.problem.variables import Array, Mask
from saea.search.decomposition import Formula
from saea.surrogate.gp import REMOTE_DESIGNS, GaussianProcess
from saea.surrogate.transform import Transform

DRAWS = 12  # in opposite pairs; an error bar need not be exact, and each draw costs a prediction
# A maximum or a misfit is worse on average than at the mean, and the mean alone would lead to
# wherever the errors happen to cancel. But the whole difference would make the search timid.
CAUTION = 0.5
_AT_ONCE = 64  # designs; the draws for more would fall out of the processor's cache
_MEDIAN_SQUARE = 0.455  # of a standard normal number
Moments = Mapping[str, tuple[Array, Array]]  # by part: means (elements, designs) and variances


@dataclass(frozen=True)
class PartModel:
    gp: GaussianProcess
    known: Mask  # the rows of the training set that it was fitted to
    draws: Array  # (DRAWS, elements, 1)

    @classmethod
    def of(cls, gp: GaussianProcess, known: Mask, weights: Array) -> "PartModel":
        """`weights` say how much the errors at each row of the training set count."""
        mean, variance = gp.leave_one_out()
        errors = np.atleast_2d((gp.z - mean) / np.sqrt(variance))
        errors = errors * np.sqrt(weights[known] / weights[known].sum())
        # The same mixtures for every part, so that parts which err together are drawn together.
        mixtures = np.random.default_rng(0).normal(size=(len(known), DRAWS // 2))[known]
        draws = (errors @ mixtures).T
        draws *= np.sqrt((errors**2).sum(axis=1) / ((draws**2).mean(axis=0) + 1e-300))
        return cls(gp, known, np.vstack([draws, -draws])[..., None])

    def believing(self, U: Array) -> "PartModel":
        """As if the designs U had come out as predicted."""
        return replace(self, gp=self.gp.believing(U))


@dataclass(frozen=True)
class ComposedModel:
    """One response. It has the attributes of a `GaussianProcess` that the search reads."""

    formula: Formula
    parts: Mapping[str, PartModel]  # by key
    known: Mask  # the rows of the training set that gave the response and all its parts
    y: Array  # at those rows
    designs: Frame  # of those rows
    correction: str | None = None  # the key of the part that is added to the formula

    @property
    def directions(self) -> int:
        return max(part.gp.directions for part in self.parts.values())

    def with_parts(self, parts: Mapping[str, PartModel]) -> "ComposedModel":
        return replace(self, parts={key: parts[key] for key in self.parts})

    @cached_property
    def transform(self) -> Transform:
        return Transform.linear(self.y)

    @cached_property
    def z(self) -> Array:
        return self.transform.forward(self.y)

    def predict(self, moments: Moments, frame: Frame, with_variance: bool) -> tuple[Array, Array]:
        """The mean of z and, if asked for, its variance. Without that, it is f(mean) alone."""
        mean, variance = np.zeros((2, frame.n))
        variables = self.formula.columns(frame)
        for start in range(0, frame.n, _AT_ONCE):
            at = slice(start, start + _AT_ONCE)
            values = {}
            for key, part in self.parts.items():
                z = np.atleast_2d(moments[key][0])[None, :, at]
                if with_variance:
                    z = np.vstack([z, z + np.sqrt(moments[key][1][..., at]) * part.draws])
                values[key] = part.gp.transform.inverse(z)
            y = self.formula(values, {name: column[at] for name, column in variables.items()})
            if self.correction:
                y += values[self.correction][:, 0]
            # What has no value, such as the root of a negative number, counts as the worst seen.
            z = np.where(np.isfinite(y), self.transform.forward(y), self.z.max())
            mean[at] = z[0]
            if with_variance:
                mean[at] += CAUTION * (z[1:].mean(axis=0) - z[0])
                variance[at] = z[1:].var(axis=0)
        return mean, variance

    def _at_own_designs(self, held_out: bool, with_variance: bool = False) -> tuple[Array, Array]:
        moments = {}
        for key, part in self.parts.items():
            gp, rows = part.gp, np.flatnonzero(self.known[part.known])
            mean, variance = gp.leave_one_out()
            if not held_out:
                mean = gp.z - gp.alpha * gp.noise
            moments[key] = mean[..., rows], variance[rows]
        return self.predict(moments, self.designs, with_variance)

    def held_out(self) -> Array:
        """What the other designs predict of each, as values of y."""
        return self.transform.inverse(self._at_own_designs(held_out=True)[0])

    @cached_property
    def _fitted(self) -> Array:
        return self._at_own_designs(held_out=False)[0]

    def smoothed(self) -> Array:
        """The prediction at the model's own designs, as values of y."""
        return self.transform.inverse(self._fitted)

    @cached_property
    def noise(self) -> float:
        """The variance, in z, of what the fit leaves unexplained."""
        return float(np.median((self.z - self._fitted) ** 2) / _MEDIAN_SQUARE)

    def remote_errors(self) -> tuple[Array, Array]:
        """The leave-one-out errors in z, and their variances, where the model knows least."""
        mean, variance = self._at_own_designs(held_out=True, with_variance=True)
        remote = np.argsort(variance)[-REMOTE_DESIGNS:]
        return (self.z - mean)[remote], variance[remote] + self.noise + 1e-300
