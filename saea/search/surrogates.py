"""The models of an archive's responses: when they are retuned, and what they predict."""

import numpy as np

from saea.problem.variables import Array, Indices, Mask
from saea.record import Refit
from saea.search.archive import Archive
from saea.search.memory import Memory
from saea.surrogate import crash
from saea.surrogate.gates import MIN_DESIGNS, Gates, validation_error
from saea.surrogate.model import Model, Models
from saea.surrogate.tuning import COLD_STEPS, WARM_STEPS, Parameters, improve, tune

MAX_FITTED = 400  # designs in one model; a fit costs their cube
MAX_TUNED = 200  # designs that the parameters are tuned on
EXACT = 1e-9  # a model with a smaller leave-one-out error needs no better parameters
NOISY = 2e-3  # of the variance; less is the fit's own slack, and the measurements are left alone
RETUNE = 4000  # parameters tuned on n designs last for n^2 / RETUNE more: late, they move little
MAX_GROWTH = 0.15  # but for no more than this share of n
RESTART = 1.5  # growth after which they are sought afresh, transform and all
_REMOTE = 10  # designs; about as many as a start has, which lie far from all later ones
_LATEST = 0.1  # share of a limited training set kept for the latest designs, lest they repeat
_BEST = 0.5  # and for the best


def finished(archive: Archive) -> Indices:
    return np.flatnonzero(archive.finished)


def training_rows(archive: Archive, ranked: Indices, most: int) -> Indices:
    """Every finished row or, of too many, the latest, the best and an even draw of the rest."""
    rows = finished(archive)
    if len(rows) <= most:
        return rows
    drawn = rows[np.argsort(archive.ids[rows] * 0.6180339887498949 % 1)]
    wanted = np.concatenate([rows[-int(_LATEST * most) :], ranked[: int(_BEST * most)], drawn])
    return np.sort(wanted[np.sort(np.unique(wanted, return_index=True)[1])[:most]])


class Surrogates:
    """A model for each simulated response, fitted to `rows`. Other responses are computed.

    `errors` holds each response's leave-one-out error.
    """

    def __init__(self, archive: Archive, rows: Indices, memory: Memory) -> None:
        self.archive, self.rows, self._memory = archive, rows, memory
        self.modelled: list[int] = np.flatnonzero(archive.responses.simulated).tolist()
        features = archive.space.features(archive.X[rows])
        self._corner = features.min(axis=0, initial=0)
        self._width = features.max(axis=0, initial=1) - self._corner
        self._inputs = self._in_box(archive.X[rows])
        self._complete = features[archive.complete[rows]]
        self._crash: list[Model] = []
        self.retuned = False

    def inputs(self, X: Array) -> Array:
        """The models' inputs, in a box that also holds the earlier results outside the bounds."""
        return np.minimum(np.maximum(self._in_box(X), 0), 1)

    def covers(self, X: Array) -> Mask:
        """Which designs lie in that box."""
        inside = np.abs(self._in_box(X) - 0.5) <= 0.5 + 1e-9
        return np.all(inside, axis=1) & ~np.any(np.isnan(X), axis=1)

    def _in_box(self, X: Array) -> Array:
        return (self.archive.space.features(X) - self._corner) / self._width

    def near(self, X: Array, gates: Gates) -> Mask:
        """The distance gate, against the fitted designs that gave every response."""
        space = self.archive.space
        return gates.near(space.features(X), self._complete, space.d)

    def known(self, j: int) -> Mask:
        """Which of `rows` gave response `j`."""
        return ~np.isnan(self.archive.Y[self.rows, j])

    @property
    def possible(self) -> bool:
        enough = (self.known(j).sum() >= MIN_DESIGNS for j in self.modelled)
        return bool(self.archive.space.d and len(self.rows) >= MIN_DESIGNS and all(enough))

    def retune(self, rows: Indices) -> None:
        """Tune the parameters on `rows`, a part of the fitted ones, if the archive has grown."""
        arrays, size = self._memory.arrays, len(finished(self.archive))
        tuned, restarted = arrays.get("tuned", (0, 0))
        if tuned <= size < tuned + max(tuned * min(tuned / RETUNE, MAX_GROWTH), 2):
            return
        afresh = not restarted <= size < RESTART * restarted
        arrays["tuned"], self.retuned = np.array([size, size if afresh else restarted]), True
        errors = arrays.get("left out", np.ones(self.archive.Y.shape[1]))
        for j in (j for j in self.modelled if not errors[j] < EXACT):
            use = self.known(j) & np.isin(self.rows, rows)
            use = use if use.sum() >= MIN_DESIGNS else self.known(j)
            y = self.archive.Y[self.rows[use], j]
            found = tune(self._inputs[use], y, self._parameters(j), afresh)
            arrays[f"parameters {j}"] = found.packed()

    def _parameters(self, which: int | str) -> Parameters | None:
        packed = self._memory.arrays.get(f"parameters {which}")
        return None if packed is None else Parameters.unpacked(packed)

    def fit(self) -> None:
        self.errors = np.zeros(len(self.archive.responses.names))
        self.fitted = [self._model(j, self._inputs[:0], np.empty(0)) for j in self.modelled]
        for j, model in zip(self.modelled, self.fitted, strict=True):
            self.errors[j] = validation_error(model.z, model.left_out()[0])
        self._memory.arrays["left out"] = self.errors.copy()
        self._stack(self.fitted)

    def _model(self, j: int, more_inputs: Array, more_values: Array) -> Model:
        use, parameters = self.known(j), self._parameters(j)
        assert parameters is not None  # retune() comes first
        y = np.append(self.archive.Y[self.rows[use], j], more_values)
        return Model(np.vstack([self._inputs[use], more_inputs]), y, parameters)

    def _stack(self, models: list[Model]) -> None:
        """`self.models` has a row for each of `modelled`, and one for crashes if there are any."""
        self.believing = models
        self.models = Models(models + self._crash) if models or self._crash else None

    @property
    def crashes(self) -> bool:
        return bool(self._crash)

    def learn_crashes(self) -> None:
        """Model where the simulator fails, if it ever has. It comes before `fit`."""
        failed, ids = self.archive.crashed[self.rows], self.archive.ids[self.rows]
        if not failed.any():
            return
        arrays, U = self._memory.arrays, self._inputs
        sites, signed = crash.first_sites(failed), np.where(failed, -1 - ids, ids)
        _, now, before = np.intersect1d(signed, arrays.get("site ids", []), return_indices=True)
        sites[now] = arrays.get("sites", sites)[before]
        last = self._parameters("crash")
        parameters = last or Parameters.prior(U.shape[1])
        sites = crash.refine(U, failed, sites, parameters, 3 if last else 8)
        if self.retuned or not last:
            values, variances = crash.site_values(sites)
            steps = WARM_STEPS if last else COLD_STEPS
            parameters = improve(U, values, parameters, steps, variances)[1]
            sites = crash.refine(U, failed, sites, parameters, 3)
        arrays |= {"sites": sites, "site ids": signed, "parameters crash": parameters.packed()}
        self._crash = [crash.site_model(U, sites, parameters)]

    def believe(self, X: Array, most: int) -> Array:
        """Y at designs that are under way. The error bars shrink around the last `most` of them,
        as if they had come out as predicted."""
        if not len(X):
            return self.archive.Y[:0]
        Y, U = self.predict(X), self.inputs(X[-most:])
        self._stack([self._model(j, U, Y[-most:, j]) for j in self.modelled])
        return Y

    def predict(self, X: Array) -> Array:
        """Y."""
        return self.responses_at(X, self.mean(X))

    def mean(self, X: Array) -> Array:
        return self.models.mean(self.inputs(X)) if self.models else np.empty((0, len(X)))

    def mean_and_variance(self, X: Array) -> tuple[Array, Array]:
        if not self.models:
            return np.empty((0, len(X))), np.empty((0, len(X)))
        return self.models.predict(self.inputs(X))

    def responses_at(self, X: Array, z: Array) -> Array:
        """Y, from the models' values `z` at X."""
        responses = self.archive.responses
        Y = np.empty((len(X), len(responses.names)))
        if self.models:
            Y[:, self.modelled] = self.models.transform.inverse(z)[: len(self.modelled)].T
        if len(self.modelled) < Y.shape[1]:
            computed = ~responses.simulated
            Y[:, computed] = responses.of(self.archive.domain.frame(X), computed)
        return Y

    def remote_errors(self) -> Array:
        """Each model's mean squared leave-one-out error, in z, on the designs it knows least."""
        errors = []
        for model in self.fitted:
            mean, variance = model.left_out()
            remote = np.argsort(variance)[-_REMOTE:]
            errors.append(validation_error(model.z[remote], mean[remote]))
        return np.array(errors)

    def smoothed(self) -> Array:
        """The archive's Y with the noise taken out, as far as the models see any."""
        Y = self.archive.Y.copy()
        for j, model in zip(self.modelled, self.fitted, strict=True):
            if model.shape.noise > NOISY:
                Y[self.rows[self.known(j)], j] = model.smoothed()
        return Y

    def log(self, gates: Gates) -> None:
        size, names = len(finished(self.archive)), self.archive.responses.names
        passed = gates.valid(self.errors)
        self._memory.refits += [
            Refit(size, names[j], float(self.errors[j]), bool(passed[j])) for j in self.modelled
        ]


def up_to_date(archive: Archive, ranked: Indices, memory: Memory) -> Surrogates | None:
    """Models of all that is known; None if that is too little."""
    surrogates = Surrogates(archive, training_rows(archive, ranked, MAX_FITTED), memory)
    if not surrogates.possible:
        return None
    surrogates.retune(training_rows(archive, ranked, MAX_TUNED))
    surrogates.learn_crashes()
    surrogates.fit()
    return surrogates
