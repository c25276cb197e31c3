"""Fitted models of an archive's responses. They never change: a refit gives new ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from saea.problem.frame import Frame
from saea.problem.variables import Array, Mask
from saea.record import Refit
from saea.search.composed import ComposedModel, Moments, PartModel
from saea.search.training import Query, TrainingSet
from saea.surrogate.gates import Gates
from saea.surrogate.gp import GaussianProcess, GPStack, Regression
from saea.surrogate.transform import Transform

NOISY = 2e-3  # of the variance; less is the fit's own slack, and the measurements are left alone
MAX_FANTASIES = 100  # pending designs that shrink the error bars; each joins the fits
Model = Regression | ComposedModel


class Guide(Protocol):
    """A source, as the model of a response that builds on it sees it. `i` is that model's row."""

    def model(self, i: int) -> GaussianProcess: ...

    def inputs(self, i: int, points: Query) -> Array:
        """U for a `CoKriging`."""


@dataclass(frozen=True)
class Surrogates:
    """A direct model of each simulated response, and for some a composed one that takes its place.
    Other responses are computed.

    Values of z have a row for each of `models`.
    """

    data: TrainingSet
    gps: tuple[Regression, ...]  # for data.modelled
    crash: GaussianProcess | None
    errors: Array  # each response's validation error
    composed: Mapping[int, ComposedModel] = field(default_factory=dict)  # by response
    guides: Mapping[int, Guide] = field(default_factory=dict)  # by row, of those that build on one

    @cached_property
    def models(self) -> list[Model]:
        """The model in use for each of data.modelled, and last `crash` if there is one."""
        pairs = zip(self.data.modelled, self.gps, strict=True)
        models = [self.composed.get(j, gp) for j, gp in pairs]
        return [*models, self.crash] if self.crash else models

    @cached_property
    def transform(self) -> Transform:
        """Between the rows of z and of y."""
        return Transform(*np.array([one.transform for one in self.models]).T[..., None])

    @cached_property
    def noise(self) -> Array:
        """A column, with a variance for each row of z."""
        return np.array([[one.noise] for one in self.models])

    @cached_property
    def _parts(self) -> dict[str, PartModel]:
        return {key: part for one in self.composed.values() for key, part in one.parts.items()}

    @cached_property
    def _direct(self) -> tuple[list[int], GPStack | None]:
        """The rows of z whose models are plain Gaussian processes, and their stack."""
        gps = {i: one for i, one in enumerate(self.models) if isinstance(one, GaussianProcess)}
        return list(gps), GPStack(list(gps.values())) if gps else None

    def kriging_believer(self, X: Array) -> tuple[Self, Array]:
        """New models that take pending designs X to come out as predicted, and those predictions:
        the *fantasies* (Ginsbourger et al., 2010)."""
        if not len(X):
            return self, self.data.Y[:0]
        latest, gps = self.data.points(X[-MAX_FANTASIES:]), list(self.gps)
        for i, j in enumerate(self.data.modelled):
            if j not in self.composed:
                gps[i] = gps[i].believing(self.inputs(i, self._where_it_binds(i, latest)))
        parts = {key: part.believing(latest.U) for key, part in self._parts.items()}
        composed = {j: one.with_parts(parts) for j, one in self.composed.items()}
        return replace(self, gps=tuple(gps), composed=composed), self.predict(X)

    def inputs(self, i: int, points: Query) -> Array:
        """Those of the direct model of row i."""
        return self.guides[i].inputs(i, points) if i in self.guides else points.U

    def _where_it_binds(self, i: int, points: Query) -> Query:
        return points

    def predict(self, X: Array) -> Array:
        """Y."""
        return self.responses_at(X, self.mean(X))

    def mean(self, X: Array, offsets: Array | None = None) -> Array:
        return self.at(self.data.points(X, offsets), with_variance=False)[0]

    def mean_and_variance(self, X: Array) -> Array:
        return self.at(self.data.points(X))

    def at(self, points: Query, with_variance: bool = True) -> Array:
        """The mean of z and, if asked for, its variance without noise."""
        out = np.empty((2, len(self.models), len(points.U)))
        rows, stack = self._direct
        if stack:
            out[:, rows] = stack.predict(points.U, with_variance)
        for i in self.guides:
            out[:, i] = self.of_one(i, points, with_variance)
        moments = _moments(self._parts, points, with_variance)
        for j, model in self.composed.items():
            row = self.data.modelled.index(j)
            out[:, row] = model.predict(moments, points.frame, with_variance)
        return out

    def of_one(self, i: int, points: Query, with_variance: bool = True) -> tuple[Array, Array]:
        """The same for row i of z alone."""
        model = self.models[i]
        if isinstance(model, ComposedModel):
            moments = _moments(model.parts, points, with_variance)
            return model.predict(moments, points.frame, with_variance)
        mean, variance = model.predict(self.inputs(i, points), with_variance)
        return mean[0], variance[0]

    def responses_at(self, X: Array, z: Array, frame: Frame | None = None) -> Array:
        """Y, from the models' values `z` at X. `frame` has the designs, if X only comes near."""
        archive, modelled = self.data.archive, self.data.modelled
        Y = np.empty((len(X), len(archive.responses.names)))
        if self.models:
            Y[:, modelled] = self.transform.inverse(z)[: len(modelled)].T
        if len(modelled) < Y.shape[1]:
            computed = ~archive.responses.simulated
            Y[:, computed] = archive.responses.of(frame or archive.domain.frame(X), computed)
        return Y

    def fitted_to(self, j: int) -> Mask:
        """The rows of the training set that the model of response j has seen."""
        return self.composed[j].known if j in self.composed else self.data.known[j]

    def remote_errors(self) -> Array:
        """Each model's mean squared leave-one-out error, in z, on the designs it knows least."""
        models = self.models[: len(self.gps)]
        return np.array([np.mean(one.remote_errors()[0] ** 2) for one in models])

    def smoothed(self) -> Array:
        """The archive's Y with the noise taken out, as far as the models see any."""
        data, Y = self.data, self.data.archive.Y.copy()
        for j, model in zip(data.modelled, self.models, strict=False):
            if model.noise > NOISY:
                Y[data.rows[self.fitted_to(j)], j] = model.smoothed()
        return Y

    def validations(self, gates: Gates) -> list[Refit]:
        archive, passed = self.data.archive, gates.valid(self.errors).tolist()
        size, names = int(archive.finished.sum()), archive.responses.names
        return [Refit(size, names[j], float(self.errors[j]), passed[j]) for j in self.data.modelled]


def _moments(parts: Mapping[str, PartModel], points: Query, with_variance: bool) -> Moments:
    return {key: part.gp.predict(points.U, with_variance) for key, part in parts.items()}
