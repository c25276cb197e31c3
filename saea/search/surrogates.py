"""Fitted models of an archive's responses. They never change: a refit gives new ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from saea.problem.frame import Frame
from saea.problem.variables import Array, Indices, Mask
from saea.record import Refit
from saea.search.archive import Archive
from saea.surrogate.gates import MIN_DESIGNS, Gates
from saea.surrogate.gp import GaussianProcess, GPStack

NOISY = 2e-3  # of the variance; less is the fit's own slack, and the measurements are left alone
MAX_FANTASIES = 100  # pending designs that shrink the error bars; each joins the fits


class TrainingSet:
    """Some `rows` of the archive. Their inputs U lie in a unit box, which holds the bounds and
    also the earlier results outside them.

    Wherever a method takes `offsets`, None stands for those of the designs that can be run now.
    """

    def __init__(self, archive: Archive, rows: Indices) -> None:
        self.archive, self.rows = archive, rows
        self.modelled: list[int] = np.flatnonzero(archive.responses.simulated).tolist()
        self.offsets = archive.offsets
        features = self._features(archive.X[rows], archive.offsets_of(rows))
        self._corner = features.min(axis=0, initial=0)
        self._width = features.max(axis=0, initial=1) - self._corner
        self._complete = features[archive.complete[rows]]
        self.U, self.Y = (features - self._corner) / self._width, archive.Y[rows]
        self.known = ~np.isnan(self.Y.T)  # for each response, which rows gave it

    @property
    def enough(self) -> bool:
        """Whether models can be fitted."""
        sizes = [len(self.rows), *self.known[self.modelled].sum(axis=1)]
        return bool(self.archive.space.d and min(sizes) >= MIN_DESIGNS)

    def inputs(self, X: Array, offsets: Array | None = None) -> Array:
        """U, held within the box."""
        return np.minimum(np.maximum(self.unclipped(X, offsets), 0), 1)

    def unclipped(self, X: Array, offsets: Array | None = None) -> Array:
        return (self._features(X, offsets) - self._corner) / self._width

    def _features(self, X: Array, offsets: Array | None) -> Array:
        features = self.archive.space.features(X)
        if not self.offsets.width:
            return features
        if offsets is None:
            offsets = np.tile(self.offsets.current, (len(X), 1))
        return np.hstack([features, offsets])

    def near(self, X: Array, gates: Gates, offsets: Array | None = None) -> Mask:
        """The distance gate, against the rows that gave every response."""
        d = self.archive.space.d + self.offsets.variables
        return gates.near(self._features(X, offsets), self._complete, d)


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

    def mean(self, X: Array, offsets: Array | None = None) -> Array:
        return self.at_inputs(self.data.inputs(X, offsets), with_variance=False)[0]

    def mean_and_variance(self, X: Array) -> Array:
        return self.at_inputs(self.data.inputs(X))

    def at_inputs(self, U: Array, with_variance: bool = True) -> Array:
        """The mean of z and, if asked for, its variance without noise."""
        if not self.stack:
            return np.empty((2, 0, len(U)))
        return self.stack.predict(U, with_variance)

    def responses_at(self, X: Array, z: Array, frame: Frame | None = None) -> Array:
        """Y, from the models' values `z` at X. `frame` has the designs, if X only comes near."""
        archive, modelled = self.data.archive, self.data.modelled
        Y = np.empty((len(X), len(archive.responses.names)))
        if self.stack:
            Y[:, modelled] = self.stack.transform.inverse(z)[: len(modelled)].T
        if len(modelled) < Y.shape[1]:
            computed = ~archive.responses.simulated
            Y[:, computed] = archive.responses.of(frame or archive.domain.frame(X), computed)
        return Y

    def remote_errors(self) -> Array:
        """Each model's mean squared leave-one-out error, in z, on the designs it knows least."""
        return np.array([np.mean(gp.remote_errors()[0] ** 2) for gp in self.gps])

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
