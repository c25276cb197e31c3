"""Predictions for people: 95 % intervals that hold, and the outputs behind the formulas."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from saea.problem.frame import as_array, number
from saea.problem.quantities import Expression
from saea.problem.variables import Array, Indices
from saea.search.composing import PartFitter
from saea.search.decomposition import MAX_ELEMENTS, sampled, usual_length
from saea.search.surrogates import Model, Surrogates
from saea.search.training import Query
from saea.surrogate.gates import MIN_DESIGNS, nearest
from saea.surrogate.gp import GaussianProcess

_Z_95 = 1.96
_OVERFIT = 7.0  # doubles the error bars at 50 designs; experiments/coverage.py measures the result
_REACH = 0.3  # of the diagonal: this far from all designs, the error bars are doubled once more
_AT_ONCE = 5000  # elements of a curve in one model, which holds several copies of them


def widening(model: Model) -> Array:
    """The factor by which a model's real errors exceed its error bars, for each of its rows:

        (1 + overfit (1 + directions) / sqrt(n)) max(1, rms of leave-one-out error / its error bar)

    The mean is over the designs that the model knows least, as a new design will be one of those.
    Even these errors flatter it, because its hyperparameters have seen all n designs, and each
    direction adds more of them: hence the first factor.
    """
    errors, variances = model.remote_errors()
    surprise = np.sqrt(np.mean(np.atleast_2d(errors) ** 2 / variances, axis=1))
    overfit = _OVERFIT * (1 + model.directions)
    return (1 + overfit / np.sqrt(model.z.shape[-1])) * np.maximum(surprise, 1)


def interval(
    predict: Callable[[Query], Sequence[Array] | Array],
    points: Query,
    models: Sequence[Model],
    known: Array,
) -> tuple[Array, Array]:
    """The middle of the interval for each row of z, and half its width.

    No leave-one-out error tells how a model extrapolates. So the error bars also grow with the
    distance from the `known` inputs.
    """
    edge = np.clip(points.U, 0, 1)
    mean, variance = predict(replace(points, U=edge))
    distance = nearest(edge, known)[1] / np.sqrt(edge.shape[1])
    factors = np.outer(np.concatenate([[], *map(widening, models)]), 1 + (distance / _REACH) ** 2)
    noise = np.array([one.noise for one in models])[:, None]
    bar = _Z_95 * np.sqrt(factors**2 * variance + noise)
    if (edge == points.U).all():
        return mean, bar
    # The models end at their box. Beyond it, go on as they come up to it, give or take as much.
    step = mean - predict(replace(points, U=2 * edge - points.U))[0]
    return mean + step, bar + np.abs(step)


def predict_outputs(fitter: PartFitter, points: Query) -> dict[str, tuple[Array, Array, Array]]:
    """The mean, low and high of each output that a formula reads, with a row per design."""
    data, found = fitter.data, {}
    problem, responses = data.archive.problem, data.archive.responses
    formulas = [one for one in responses.quantities if isinstance(one, Expression)]
    plain = {one.text for one in formulas if one.plain}
    rows = np.flatnonzero(data.archive.complete[data.rows])
    runs = [data.archive.evaluations[i] for i in data.rows[rows]]
    for name in dict.fromkeys(name for one in formulas for name in one.outputs):
        given = [one.outputs.get(name) for one in runs]
        values = [_flat(x, name in problem.curves) for x in given]
        whole = [i for i, x in enumerate(values) if x.size and np.isfinite(x).all()]
        if len(whole) < MIN_DESIGNS or (name in plain and name not in problem.curves):
            continue
        key = f"output {name}"
        found[name] = _predict_output(fitter, key, rows[whole], [values[i] for i in whole], points)
    return found


def predict_in_cases(
    surrogates: Surrogates, fitter: PartFitter, points: Query
) -> dict[str, tuple[Array, Array, Array]]:
    """Those outputs, and the ones that are responses themselves, in each case that gives them."""
    archive, count = fitter.data.archive, len(points.X)
    responses, cases = archive.responses, archive.case_names
    crossed = fitter.data.crossed(points, np.arange(len(cases)))
    found = predict_outputs(fitter, crossed)
    for i, j in enumerate(fitter.data.modelled):
        if responses.quantities[j].plain:
            model = surrogates.models[i]
            mean, bar = interval(partial(surrogates.of_one, i), crossed, [model], fitter.data.U)
            levels = np.vstack([mean, mean - bar, mean + bar])
            middle, *ends = responses.signs[j] * model.transform.inverse(levels)
            low, high = np.sort(ends, axis=0)
            found.setdefault(responses.quantities[j].text, (middle, low, high))
    in_cases = {}
    for name, (middle, low, high) in found.items():
        for k, case in enumerate(cases):
            at = slice(k * count, (k + 1) * count)
            if name in archive.problem.outputs_in(case):
                in_cases[f"{case}.{name}"] = middle[at], low[at], high[at]
    return in_cases


def _flat(output: object, whole: bool) -> Array:
    """A table's column is its last row, unless a formula reads it `whole`."""
    curve = as_array(output) if whole else None
    return np.ravel(number(output) if curve is None else curve)


def _predict_output(
    fitter: PartFitter, key: str, rows: Indices, curves: Sequence[Array], points: Query
) -> tuple[Array, Array, Array]:
    """Hyperparameters come from some elements, and then serve all. A number is a curve of one."""
    positions = np.linspace(0, 1, usual_length(curves))
    some = positions[:: -(-len(positions) // MAX_ELEMENTS)]
    values = np.full((len(some), len(fitter.data.rows)), np.nan)
    values[:, rows] = sampled(curves, some)
    thinned = fitter.fit(key, values).gp
    pieces = []
    for block in np.array_split(positions, -(-len(positions) // _AT_ONCE)):
        gp = thinned
        if len(some) < len(positions):
            gp = GaussianProcess.fit(thinned.U, sampled(curves, block), thinned.hyperparameters)
        pieces.append(_ends(gp, points))
    ends = np.concatenate(pieces, axis=1).mT
    mean, low, high = ends if len(positions) > 1 else ends[..., 0]
    return mean, low, high


def _ends(gp: GaussianProcess, points: Query) -> Array:
    mean, bar = interval(lambda at: gp.predict(at.U), points, [gp], gp.U)
    return gp.transform.inverse(np.array([mean, mean - bar, mean + bar]))
