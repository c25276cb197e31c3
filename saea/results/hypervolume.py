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
    front, feasible = front / 2, feasible / 2  # so that no difference overflows
    worst = front.max(axis=0)
    margin = MARGIN * np.ptp(front, axis=0)
    unit = np.maximum(0.5, 1e-6 * np.abs(worst))  # 1 alone would vanish beside a huge value
    for fallback in (np.median(feasible, axis=0) - worst, feasible.max(axis=0) - worst, unit):
        margin = np.where(margin > 0, margin, fallback)
    return 2 * np.minimum(worst + margin, np.finfo(float).max / 2)


def hypervolume(F: Array, reference: Array) -> float:
    """The volume that F dominates up to the reference: exact where that is quick."""
    points, half_sides = _in_cube(F, reference)
    front = _front(points)
    exact = len(front) <= EXACT_UP_TO.get(F.shape[1], len(front))
    return float(_in_units(np.array(_volume(front, None if exact else SAMPLES)), half_sides))


def growth(F: Array, reference: Array, counts: Indices) -> Array:
    """The hypervolume of the first k rows of F, for each k of the rising counts.

    Rows of NaN add nothing. Above four objectives every value is an estimate from one set of
    directions, so the curve never falls.
    """
    points, half_sides = _in_cube(F, reference)
    return _in_units(_growth(points, counts), half_sides)


def shares(F: Array, reference: Array, counts: Indices) -> Array:
    """`growth` as shares of the whole of F's, which exist even where a volume would overflow."""
    volumes = _growth(_in_cube(F, reference)[0], np.append(counts, len(F)))
    return volumes[:-1] / (volumes[-1] or 1)


def _growth(points: Array, counts: Indices) -> Array:
    samples = CURVE_SAMPLES if points.shape[1] in EXACT_UP_TO else None
    front, volumes = points[:0], []
    for rows in np.split(points, counts)[:-1]:
        front = _front(np.vstack([front, rows]))
        volumes.append(_volume(front, samples))
    return np.array(volumes)


def _in_cube(F: Array, reference: Array) -> tuple[Array, Array]:
    """F in the cube from -1 to the reference at 0, where estimates are good; half its sides."""
    F, reference = F / 2, reference / 2  # so that no difference overflows
    counted = F[(reference > F).all(axis=1)]
    sides = reference - counted.min(axis=0) if len(counted) else np.ones_like(reference)
    with np.errstate(over="ignore"):  # such a point lies outside the cube, and counts for nothing
        return (F - reference) / sides, sides


def _in_units(volumes: Array, half_sides: Array) -> Array:
    """Volumes in the cube times the product of its sides; inf or 0 only if no float holds that."""
    mantissas, exponents = np.frexp(half_sides)
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(volumes * mantissas.prod(), (exponents + 1).sum())


def _front(points: Array) -> Array:
    inside = points[(points < 0).all(axis=1)]
    return moocore.filter_dominated(inside) if len(inside) and inside.shape[1] > 1 else inside


def _volume(front: Array, samples: int | None) -> float:
    if len(front) == 0 or front.shape[1] == 1:
        return abs(float(front.min(initial=0.0)))
    if samples is None:
        return float(moocore.hypervolume(front, ref=0.0))
    return float(moocore.hv_approx(front, ref=0.0, nsamples=samples))
