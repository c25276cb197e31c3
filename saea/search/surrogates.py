"""Fitted models of an archive's responses. They never change: a refit gives new ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from saea.problem.variables import Array, Indices, Mask
from saea.record import Refit
from saea.search.archive import Archive
from saea.surrogate.gates import MIN_DESIGNS, Gates, validation_error
from saea.surrogate.gp import GaussianProcess, GPStack

NOISY = 2e-3  # of the variance; less is the fit's own slack, and the measurements are left alone
MAX_FANTASIES = 100  # pending designs that shrink the error bars; each joins the fits
_REMOTE = 10  # designs; about as many as a start has, which lie far from all later ones


class TrainingSet:
    """Some `rows` of the archive. Their inputs U lie in a unit box, which holds the bounds and
    also the earlier results outside them."""

    def __init__(self, archive: Archive, rows: Indices) -> None:
        self.archive, self.rows = archive, rows
        self.modelled: list[int] = np.flatnonzero(archive.responses.simulated).tolist()
        features = archive.space.features(archive.X[rows])
        self._corner = features.min(axis=0, initial=0)
        self._width = features.max(axis=0, initial=1) - self._corner
        self._complete = features[archive.complete[rows]]
        self.U, self.Y = self._in_box(archive.X[rows]), archive.Y[rows]
        self.known = ~np.isnan(self.Y.T)  # for each response, which rows gave it

    @property
    def enough(self) -> bool:
        """Whether models can be fitted."""
        sizes = [len(self.rows), *self.known[self.modelled].sum(axis=1)]
        return bool(self.archive.space.d and min(sizes) >= MIN_DESIGNS)

    def inputs(self, X: Array) -> Array:
        return np.minimum(np.maximum(self._in_box(X), 0), 1)

    def covers(self, X: Array) -> Mask:
        """Which designs lie in the box."""
        inside = np.abs(self._in_box(X) - 0.5) <= 0.5 + 1e-9
        return np.all(inside, axis=1) & ~np.any(np.isnan(X), axis=1)

    def _in_box(self, X: Array) -> Array:
        return (self.archive.space.features(X) - self._corner) / self._width

    def near(self, X: Array, gates: Gates) -> Mask:
        """The distance gate, against the rows that gave every response."""
        space = self.archive.space
        return gates.near(space.features(X), self._complete, space.d)


@dataclass(frozen=True)
class Surrogates:
    """A Gaussian process for each simulated response. Other responses are computed.

    Values of z have a row for each of `gps`, and a last one for `crash` if there is one.
    """

    data: TrainingSet
    gps: tuple[GaussianProcess, ...]  # for data.modelled
    crash: GaussianProcess | None
    errors: Array  # each response's validation error

    @cached_property
    def stack(self) -> GPStack | None:
        gps = (*self.gps, self.crash) if self.crash else self.gps
        return GPStack(gps) if gps else None

    def kriging_believer(self, X: Array) -> tuple["Surrogates", Array]:
        """New models that take pending designs X to come out as predicted, and those predictions:
        the *fantasies* (Ginsbourger et al., 2010)."""
        if not len(X):
            return self, self.data.Y[:0]
        Y, U = self.predict(X), self.data.inputs(X[-MAX_FANTASIES:])
        values = Y[-MAX_FANTASIES:, self.data.modelled].T
        gps = tuple(gp.conditioned_on(U, y) for gp, y in zip(self.gps, values, strict=True))
        return replace(self, gps=gps), Y

    def predict(self, X: Array) -> Array:
        """Y."""
        return self.responses_at(X, self.mean(X))

    def mean(self, X: Array) -> Array:
        return self.mean_and_variance(X, with_variance=False)[0]

    def mean_and_variance(self, X: Array, with_variance: bool = True) -> Array:
        if not self.stack:
            return np.empty((2, 0, len(X)))
        return self.stack.predict(self.data.inputs(X), with_variance)

    def responses_at(self, X: Array, z: Array) -> Array:
        """Y, from the models' values `z` at X."""
        archive, modelled = self.data.archive, self.data.modelled
        Y = np.empty((len(X), len(archive.responses.names)))
        if self.stack:
            Y[:, modelled] = self.stack.transform.inverse(z)[: len(modelled)].T
        if len(modelled) < Y.shape[1]:
            computed = ~archive.responses.simulated
            Y[:, computed] = archive.responses.of(archive.domain.frame(X), computed)
        return Y

    def remote_errors(self) -> Array:
        """Each model's mean squared leave-one-out error, in z, on the designs it knows least."""
        errors = []
        for gp in self.gps:
            mean, variance = gp.leave_one_out()
            remote = np.argsort(variance)[-_REMOTE:]
            errors.append(validation_error(gp.z[remote], mean[remote]))
        return np.array(errors)

    def smoothed(self) -> Array:
        """The archive's Y with the noise taken out, as far as the models see any."""
        data, Y = self.data, self.data.archive.Y.copy()
        for j, gp in zip(data.modelled, self.gps, strict=True):
            if gp.cov.noise > NOISY:
                Y[data.rows[data.known[j]], j] = gp.smoothed()
        return Y

    def validations(self, gates: Gates) -> list[Refit]:
        archive, passed = self.data.archive, gates.valid(self.errors).tolist()
        size, names = int(archive.finished.sum()), archive.responses.names
        return [Refit(size, names[j], float(self.errors[j]), passed[j]) for j in self.data.modelled]
