"""The models of a finished or running study, for people: predictions and how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from saea.errors import InputError
from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.variables import Array, Mask
from saea.record import Design, Evaluation, Status
from saea.search.composing import PartFitter
from saea.search.fidelities import MultiFidelity
from saea.search.intervals import interval, predict_in_cases, predict_outputs
from saea.search.offsets import stand_in
from saea.search.optimiser import NO_SOURCES, Sources, default_method, one_thread, runs_of
from saea.search.sensitivity import Sensitivity, samples, sobol_indices
from saea.search.settings import Settings
from saea.search.sources import gains
from saea.search.surrogates import NOISY
from saea.search.tolerances import Scatter
from saea.search.training import Query
from saea.surrogate.gates import MIN_DESIGNS

_BEYOND = 0.1  # box widths: how far outside the bounds and all runs a design is still predicted
_COVERED = 0.5  # of the allowed designs: so many must be near a run, to trust a sensitivity


@dataclass(frozen=True)
class Prediction:
    """A row per design and a column per response, in the user's signs and units."""

    mean: Array
    low: Array  # a measurement falls between low and high about 95 % of the time
    high: Array
    near: Mask  # the distance gate, per design
    valid: Mask  # the validation gate, per response


class Predictor:
    """Fits the default method's models. Raises InputError if there are too few results."""

    def __init__(
        self,
        problem: Problem,
        evaluations: Sequence[Evaluation],
        settings: Settings | None = None,
        sources: Sources = NO_SOURCES,
    ) -> None:
        settings = settings or Settings()
        self._gates = settings.gates("saea")
        with one_thread():
            method = default_method(problem, settings, self._gates, sources)
            method.update(runs_of(problem, evaluations))
            if isinstance(method, MultiFidelity):
                method.connect()
                method = method.truth
            knowledge = method.knowledge
        if knowledge is None:
            good = sum(one.status is Status.OK for one in method.archive.runs_made)
            raise InputError(
                f"models need a variable that is not fixed and {MIN_DESIGNS} successful "
                f"evaluations; there are {good}"
            )
        self._method, self._ranked = method, knowledge.ranked_runs
        self._surrogates, self._archive = knowledge.surrogates, knowledge.surrogates.data.archive
        self.responses, self.errors = self._archive.responses.names, self._surrogates.errors
        self.valid = self._gates.valid(self.errors)  # the validation gate, per response
        self.limits_are_valid = bool(self.valid[self._archive.responses.limited].all())
        self.cost = len(problem.needed_cases)  # of predicting one design

    def predict(self, designs: Sequence[Design]) -> Prediction:
        return self._predict(*self._place(designs))

    def predict_at(self, X: Array) -> Prediction:
        """For many designs within the bounds."""
        return self._predict(X, None, self._surrogates.data.points(X))

    def _predict(self, X: Array, offsets: Array | None, points: Query) -> Prediction:
        surrogates = self._surrogates
        with one_thread():
            mean, bar = interval(surrogates.at, points, surrogates.models, surrogates.data.U)
        levels = mean, mean - bar, mean + bar
        frame = None if offsets is None else points.frame
        Y = np.array([surrogates.responses_at(X, z, frame) for z in levels])
        middle, *ends = Y * self._archive.responses.signs
        near = surrogates.data.near(X, self._gates, offsets)
        low, high = np.sort(ends, axis=0)
        return Prediction(middle, low, high, near, self.valid)

    def _place(self, designs: Sequence[Design]) -> tuple[Array, Array, Query]:
        """X, the offsets, and points that may lie a little outside the models' box."""
        archive, data = self._archive, self._surrogates.data
        X = archive.space.encode([stand_in(archive.problem, design) for design in designs])
        offsets = archive.offsets(designs)
        points = data.points(X, offsets)
        U = data.unclipped(X, offsets, points.cases)
        for design, u in zip(designs, U, strict=True):
            if not (archive.offsets.express(design) and (np.abs(u - 0.5) <= 0.5 + _BEYOND).all()):
                raise InputError(f"cannot predict a design where {archive.problem.allows(design)}")
        frame = RunFrame(designs, [{}] * len(designs))
        return X, offsets, replace(points, U=U, frame=frame)

    def outputs(self, designs: Sequence[Design]) -> dict[str, tuple[Array, Array, Array]]:
        """The outputs behind the formulas: each one's mean, low and high, with a row per design.

        A curve has the length that it usually has in the runs. With load cases, every output is
        given in each case, as `case.name`.
        """
        data, points = self._surrogates.data, self._place(designs)[2]
        fitter = PartFitter(data, self._ranked, self._method.state.models, due=False)
        with one_thread():
            if not self._archive.problem.cases:
                return predict_outputs(fitter, points)
            return predict_in_cases(self._surrogates, fitter, points)

    def yields(self, designs: Sequence[Design]) -> Array:
        """For designs within the bounds, the share of their copies that would meet every limit."""
        with one_thread():
            return Scatter.of(self._surrogates, self._archive.space.encode(designs)).yields()

    def source_gains(self) -> dict[str, float]:
        """By label, the share of the models' typical error that each source takes away."""
        with one_thread():
            return gains(self._method.sources, self._surrogates)

    def held_out(self) -> dict[str, tuple[Array, Array]]:
        """For each modelled response, the true values and what the other evaluations predict."""
        surrogates, signs = self._surrogates, self._archive.responses.signs
        return {
            self.responses[j]: (signs[j] * model.y, signs[j] * model.held_out())
            for j, model in zip(surrogates.data.modelled, surrogates.models, strict=False)
        }

    def held_out_ids(self) -> dict[str, list[int]]:
        """The id of the design behind each of the values of `held_out`."""
        surrogates, runs = self._surrogates, self._archive.evaluations
        rows = {j: surrogates.data.rows[surrogates.fitted_to(j)] for j in surrogates.data.modelled}
        return {self.responses[j]: [runs[i].id for i in rows[j].tolist()] for j in rows}

    @cached_property
    def _samples(self) -> tuple[Array, Array]:
        return samples(self._archive.domain, self.cost)

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """Of the predictions in the user's units, over all allowed designs."""
        snap = self._archive.space.snap
        with one_thread():
            return sobol_indices(lambda X: self._surrogates.predict(snap(X)), *self._samples)

    @cached_property
    def coverage(self) -> float:
        """The share of the allowed designs that pass the distance gate."""
        X = self._archive.space.snap(self._samples[0])
        return float(self._surrogates.data.near(X, self._gates).mean())

    @property
    def is_covered(self) -> bool:
        return self.coverage >= _COVERED

    def noise(self, designs: Sequence[Design]) -> tuple[Array, Array]:
        """At designs within the bounds: each response without its noise, and the noise's standard
        deviation, which is 0 where the model sees none."""
        surrogates, X = self._surrogates, self._archive.space.encode(designs)
        with one_thread():
            z = surrogates.mean(X)
        deviation = np.zeros_like(z)
        for i, model in enumerate(surrogates.models):
            if model.noise > NOISY:
                deviation[i] = np.sqrt(model.noise)
        low, middle, high = (surrogates.responses_at(X, z + k * deviation) for k in (-1, 0, 1))
        return middle * self._archive.responses.signs, (high - low) / 2
