"""Fitting composed models, and choosing for each formula between them and the direct model."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from saea.problem.frame import RunFrame
from saea.problem.quantities import Expression
from saea.problem.variables import Array, Indices, Mask
from saea.search.composed import ComposedModel, PartModel
from saea.search.decomposition import Formula, Sampling, sampled, usual_length
from saea.search.state import ModelState
from saea.search.surrogates import Surrogates
from saea.search.training import TrainingSet, training_rows
from saea.surrogate import elements, tuning
from saea.surrogate.elements import CurveHyperparameters
from saea.surrogate.gates import MIN_DESIGNS, typical_error, validation_error
from saea.surrogate.gp import GaussianProcess

MAX_TUNED = 100  # designs that a part is tuned on; a formula may have many parts
_WORTH_CORRECTING = 0.1  # of the leave-one-out error; a smaller remainder is left alone
_PEAKS_MUST_GAIN = 0.8  # leaving elements out flatters a model, as the search may raise them next
_ALL = slice(None)


class PartFitter:
    """Fits models of parts to a training set, whose best rows are the first of `ranked`.

    Their hyperparameters are kept in `state`. They are tuned if that is `due`, or they have none.
    """

    def __init__(self, data: TrainingSet, ranked: Indices, state: ModelState, due: bool) -> None:
        self.data, self.weights = data, data.weights(ranked)
        self._tuned_on = np.isin(data.rows, training_rows(data.archive, ranked, MAX_TUNED))
        self._state, self._due = state, due

    def fit(self, key: str, values: Array, focus: Mask | slice = _ALL) -> PartModel:
        """`values` is (positions, rows of the training set), and NaN where unknown. The tuning
        goes by the positions in `focus`."""
        state, known = self._state, np.isnan(values).sum(axis=0) == 0
        last, is_curve = dict(state.parts).get(key), len(values) > 1
        if isinstance(last, CurveHyperparameters) != is_curve:
            last = None
        if self._due or last is None:
            use = known & self._tuned_on
            use = use if use.sum() >= MIN_DESIGNS else known
            U, afresh = self.data.U[use], state.restarted_at == state.tuned_at
            if is_curve:
                assert isinstance(last, CurveHyperparameters | None)
                last = elements.tune(U, values[focus][:, use], self.weights[use], last, afresh)
            else:
                last = tuning.tune(U, values[0, use], last, afresh)
            state.parts = list((dict(state.parts) | {key: last}).items())
        y = values[:, known] if is_curve else values[0, known]
        return PartModel.of(GaussianProcess.fit(self.data.U[known], y, last), known, self.weights)


def compose(direct: Surrogates, fitter: PartFitter) -> Surrogates:
    """`direct`, with a composed model for each formula of which that predicts better."""
    data, composed, errors = direct.data, {}, direct.errors.copy()
    formulas, values = _read(data, fitter.weights)
    focus = _focus(formulas.values())
    parts: dict[str, PartModel] = {}
    for j, formula in formulas.items():
        keys, known = formula.modelled, data.known[j].copy()
        for key in keys:
            known &= ~np.isnan(values[key]).any(axis=0)
        if not keys or known.sum() < max(MIN_DESIGNS, data.known[j].sum() / 2):
            continue
        parts |= {key: fitter.fit(key, values[key], focus[key]) for key in keys if key not in parts}
        runs = RunFrame.of([data.archive.evaluations[i] for i in data.rows[known]])
        own = {key: parts[key] for key in keys}
        model = ComposedModel(formula, own, known, data.Y[known, j], runs)
        model, held_out = _best_variant(model, f"correction of response {j}", fitter)
        gp, rows = direct.gps[data.modelled.index(j)], known[data.known[j]]
        error = typical_error(model.y, held_out, fitter.weights[known])
        if error < typical_error(model.y, gp.held_out()[rows], fitter.weights[known]):
            composed[j] = model
            # On the direct model's scale, which may be a logarithm that ends near the lowest value.
            z = gp.transform.forward(np.clip(held_out, model.y.min(), model.y.max()))
            errors[j] = validation_error(gp.z[rows], z)
    return replace(direct, composed=composed, errors=errors)


def _focus(formulas: Iterable[Formula]) -> dict[str, Mask]:
    """For each part, its positions that are some stage's peaks."""
    focus: dict[str, Mask] = {}
    for formula in formulas:
        for stage, sampling in zip(formula.stages, formula.samplings, strict=True):
            for key in (part.key for part in stage.parts):
                focus[key] = focus.get(key, False) | np.isin(formula.positions[key], sampling.peaks)
    return focus


def _best_variant(
    model: ComposedModel, key: str, fitter: PartFitter
) -> tuple[ComposedModel, Array]:
    """The model, at its peaks and with a correction where those help; and its held-out values."""
    held_out, weights = model.held_out(), fitter.weights[model.known]
    error = typical_error(model.y, held_out, weights)
    if formula := model.formula.at_peaks():
        narrow = replace(model, formula=formula)
        its_own = narrow.held_out()
        if (its_error := typical_error(model.y, its_own, weights)) < _PEAKS_MUST_GAIN * error:
            model, held_out, error = narrow, its_own, its_error
    fitted = model.smoothed()
    if typical_error(model.y, fitted, weights) <= _WORTH_CORRECTING * error:
        return model, held_out
    remainder = np.full((1, len(model.known)), np.nan)
    remainder[0, model.known] = model.y - fitted
    parts = {**model.parts, key: fitter.fit(key, remainder)}
    corrected = replace(model, parts=parts, correction=key)
    better = corrected.held_out()
    if typical_error(model.y, better, weights) < error:
        return corrected, better
    return model, held_out


def _read(data: TrainingSet, weights: Array) -> tuple[dict[int, Formula], dict[str, Array]]:
    """The formula of each response that has one, and its parts' values (positions, rows)."""
    archive, responses, readings = data.archive, data.archive.responses, data.archive.readings
    readings.follow([archive.evaluations[i] for i in data.rows])
    best_first = np.argsort(-weights, kind="stable")
    samplings: dict[int, list[Sampling]] = {}
    parts: dict[str, Expression] = {}
    positions: dict[str, Array] = {}
    believed: dict[str, Mask] = {}  # a part is, in the runs that gave a response that reads it
    for j, stages in responses.stages.items():
        rows = best_first[data.known[j][best_first]]
        samplings[j] = [Sampling.of(stage, readings, rows) for stage in stages]
        for stage, sampling in zip(stages, samplings[j], strict=True):
            for part in stage.parts:
                is_curve = usual_length(readings.values(part, rows)) > 1
                read_at = sampling.positions if is_curve else np.zeros(1)
                parts[part.key] = part
                positions[part.key] = np.union1d(positions.get(part.key, read_at), read_at)
                believed[part.key] = believed.get(part.key, data.known[j]) | data.known[j]
    values, constants = {}, {}
    for key, part in parts.items():
        rows = np.flatnonzero(believed[key])
        found = sampled(readings.values(part, rows), positions[key])
        values[key] = np.full((len(found), len(data.rows)), np.nan)
        values[key][:, rows] = found
        if (found == found[:, :1]).all():
            constants[key] = found[:, :1]
    formulas = {
        j: Formula(stages, samplings[j], responses.signs[j], positions, constants)
        for j, stages in responses.stages.items()
    }
    return formulas, values
