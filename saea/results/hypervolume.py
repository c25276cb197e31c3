"""The hypervolume of a front, and its growth over a study. All objectives are minimised."""

import moocore
import numpy as np

from saea.problem.variables import Array, Indices

# The exact algorithm costs n^(m-2). These are the largest fronts, by number of objectives, that
# it measures in about a quarter of a second; up to four objectives any front is quick.
EXACT_UP_TO = {5: 4000, 6: 500, 7: 150, 8: 80, 9: 50, 10: 40}
SAMPLES = 2**17  # directions of the estimate: within 1 % at ten objectives
CURVE_SAMPLES = 2**12  # a curve needs many values, and reuses the same directions for each
MARGIN = 0.1  # of the front's range, so that the designs at its ends add volume too


def reference_point(front: Array, feasible: Array) -> Array:
    """A point a little worse than the whole front, placed alike whatever the units.

    Where the front has no range, as with one objective, the other feasible designs give the scale.
    """
    worst = front.max(axis=0)
    margin = MARGIN * np.ptp(front, axis=0)
    for fallback in (np.median(feasible, axis=0) - worst, feasible.max(axis=0) - worst, 1.0):
        margin = np.where(margin > 0, margin, fallback)
    return worst + margin


def hypervolume(F: Array, reference: Array) -> float:
    """The volume that F dominates up to the reference: exact where that is quick."""
    points, unit = _in_cube(F, reference)
    front = _front(points)
    exact = len(front) <= EXACT_UP_TO.get(F.shape[1], len(front))
    return unit * _volume(front, None if exact else SAMPLES)


def growth(F: Array, reference: Array, counts: Indices) -> Array:
    """The hypervolume of the first k rows of F, for each k of the rising counts.

    Rows of NaN add nothing. Above four objectives every value is an estimate from one set of
    directions, so the curve never falls.
    """
    points, unit = _in_cube(F, reference)
    samples = CURVE_SAMPLES if F.shape[1] in EXACT_UP_TO else None
    front, volumes = points[:0], []
    for rows in np.split(points, counts)[:-1]:
        front = _front(np.vstack([front, rows]))
        volumes.append(_volume(front, samples))
    return unit * np.array(volumes)


def _in_cube(F: Array, reference: Array) -> tuple[Array, float]:
    """F in the cube from -1 to the reference at 0, where estimates are good; the cube's volume."""
    counted = F[(reference > F).all(axis=1)]
    scale = reference - counted.min(axis=0) if len(counted) else np.ones_like(reference)
    return (F - reference) / scale, float(scale.prod())


def _front(points: Array) -> Array:
    inside = points[(points < 0).all(axis=1)]
    return moocore.filter_dominated(inside) if len(inside) and inside.shape[1] > 1 else inside


def _volume(front: Array, samples: int | None) -> float:
    if len(front) == 0 or front.shape[1] == 1:
        return abs(float(front.min(initial=0.0)))
    if samples is None:
        return float(moocore.hypervolume(front, ref=0.0))
    return float(moocore.hv_approx(front, ref=0.0, nsamples=samples))
