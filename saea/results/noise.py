"""Whether a study's measurements are noisy and, if so, their values without the noise.

A model alone cannot tell: it also calls noise whatever detail it fails to follow. But an exact
output, however rough, changes little between designs that are very close, and a noisy one does
not. So the evidence is the closest pairs of runs, and no model is fitted unless they jump.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from saea.errors import InputError
from saea.problem.assessment import Assessment, ByCase, spread
from saea.problem.problem import Problem
from saea.problem.variables import Array
from saea.record import Evaluation
from saea.search.responses import Responses
from saea.surrogate.transform import LARGEST

if TYPE_CHECKING:  # it takes a while to import
    from saea.search.prediction import Predictor

FEW_RUNS = 30  # fewer lie too far apart to tell noise from detail
LATEST = 400  # runs in which pairs are sought; a search's latest are its closest
PAIRS = 8  # their median counts, so that a few across a step in the output are no noise
CLOSER = 3  # times closer than the usual neighbours, and as many times steeper
SLIGHT = 0.01  # of an output's range, outliers left out; smaller jumps sway no choice
# The least mean jump of so many closest pairs, in the model's deviations of noise. Pure noise jumps
# by 1.13 of them on average, and falls below each of these about once in 20 studies.
LEAST_JUMP = {3: 0.4, PAIRS: 0.7}


class Jumps(NamedTuple):
    """Between the closest pairs of runs, the closest first."""

    rows: list[int]  # one run of each pair
    sizes: dict[str, Array]  # by response, where they are too large for the slopes seen elsewhere


def smoothed(
    problem: Problem,
    records: Sequence[Evaluation],
    assessment: Assessment,
    fit: Callable[[], "Predictor"],
) -> dict[str, Array]:
    """For each noisy objective or limited quantity, its model's value at every feasible run.

    It is empty unless the runs show noise. Rows that are not feasible hold NaN.
    """
    jumps = _jumps(problem, records, assessment)
    if jumps is None or not jumps.sizes:
        return {}
    try:
        predictor = fit()
    except InputError:  # too few results for models
        return {}
    deviations = predictor.noise([records[row].design for row in jumps.rows])[1]
    noisy = {predictor.responses[j]: j for j in np.flatnonzero(deviations.any(axis=0))}
    evidence = (
        _as_noise(sizes, deviations[:, noisy[name]])
        for name, sizes in jumps.sizes.items()
        if name in noisy
    )
    if not any(evidence):
        return {}
    rows = np.flatnonzero(assessment.feasible).tolist()
    Y = np.full((len(records), len(predictor.responses)), np.nan)
    Y[rows] = predictor.noise([records[row].design for row in rows])[0]
    return {name: Y[:, j] for name, j in noisy.items()}


def _as_noise(sizes: Array, deviations: Array) -> bool:
    """Whether the jumps stay as large as the model's noise, down to the very closest pairs."""
    return all(sizes[:k].sum() >= least * deviations[:k].sum() for k, least in LEAST_JUMP.items())


def _jumps(problem: Problem, records: Sequence[Evaluation], assessment: Assessment) -> Jumps | None:
    """Pair each run with the nearest one before it. None if no pairs are close."""
    rows = np.flatnonzero(np.isfinite(assessment.violation) & assessment.inside)[-LATEST:]
    if len(rows) < FEW_RUNS:
        return None
    latest = [records[row] for row in rows]
    measured = measured_responses(problem, latest, assessment.objectives[rows])
    U = problem.space.features(problem.space.encode([one.design for one in latest]))
    Y = np.clip(np.reshape(list(measured.values()), (-1, len(rows))).T, -LARGEST, LARGEST)
    to_earlier = [np.linalg.norm(U[:i] - U[i], axis=1) for i in range(1, len(U))]
    distances = np.array([one.min() for one in to_earlier])
    sizes = np.abs(Y[1:] - Y[[one.argmin() for one in to_earlier]])
    order = np.argsort(distances, kind="stable")
    apart = order[distances[order] > 0]  # a design may have been run many times
    close, usual = order[:PAIRS], apart[len(apart) // 2 :]
    if not len(usual) or CLOSER * np.median(distances[close]) > np.median(distances[usual]):
        return None
    slopes = sizes / spread(Y) / (distances[:, None] + 1e-12)
    steep = np.median(slopes[close], axis=0) > CLOSER * np.median(slopes[usual], axis=0)
    extent = np.ptp(np.quantile(Y, [0.1, 0.9], axis=0), axis=0)
    large = np.median(sizes[close], axis=0) > SLIGHT * extent
    abrupt = {name: sizes[close, j] for j, name in enumerate(measured) if steep[j] and large[j]}
    return Jumps(rows[1:][close].tolist(), abrupt)


def measured_responses(
    problem: Problem, records: Sequence[Evaluation], objectives: Array
) -> dict[str, Array]:
    """The objectives and limited quantities that runs measure, with their cases combined."""
    responses, by_case, measured = Responses(problem), ByCase(problem, records), {}
    for j in np.flatnonzero(responses.simulated).tolist():
        if j < responses.m:
            y = objectives[:, j]
        else:
            values = by_case.values(responses.quantities[j], responses.scopes[j])
            y = responses.signs[j] * (responses.signs[j] * values).max(axis=1)
        measured[responses.names[j]] = y
    return measured
