"""Expected hypervolume improvement (EHVI; Emmerich et al., 2006), for independent objectives.

Cut what the front does not dominate into boxes [l, u]. A prediction y then adds, on average,

    EHVI = sum over boxes of prod_i (psi_i(u_i) - psi_i(l_i)),    psi_i(t) = E max(t - y_i, 0)

Errors are taken as logistic, whose tails are heavier than the normal's, as real errors are. With
the scale s = std / 1.7, psi(t) = s softplus((t - mean) / s). Objectives are minimised and scaled
so that the front spans about 1 in each. `mean` and `std` are (m, candidates).
"""

from bisect import bisect_left

import numpy as np
from numpy.random import Generator

from saea.problem.variables import Array

LOGISTIC = 1.7  # expit(1.7 t) is within 0.01 of the normal distribution function
MAX_EXACT = 3  # objectives; the number of boxes grows as n^(m/2)
_RAYS = 300
_TINY = 1e-300


def softplus(t: Array) -> Array:
    """log(1 + e^t). np.logaddexp is several times slower."""
    return np.maximum(t, 0) + np.log1p(np.exp(-np.minimum(np.abs(t), 600)))


def boxes(front: Array, reference: Array) -> tuple[Array, Array]:
    """Lower and upper corners of disjoint boxes that fill what the front does not dominate.

    `front` is non-dominated and below `reference`. There are at most 2n + 1 boxes.
    """
    m, ref = len(reference), [*reference.tolist(), 1.0, 1.0][:3]
    points = np.hstack([front, np.zeros((len(front), 3 - m))])
    if m < 3:
        x, y = points[np.argsort(points[:, 0]), :2].T
        lower = np.column_stack([np.append(-np.inf, x), np.full(len(x) + 1, -np.inf)])
        upper = np.column_stack([np.append(x, ref[0]), np.append(ref[1], y)])
        return (lower, upper) if m == 2 else (lower[:1, :1], upper[:1, :1])
    # Sweep up the third objective. Strip i of the staircase spans xs[i]..xs[i + 1] below ys[i].
    xs, ys, found = [-np.inf, ref[0]], [ref[1]], []
    for x, y, z in points[np.argsort(points[:, 2])].tolist():
        first = end = bisect_left(xs, x) - 1
        while end < len(ys) and ys[end] > y:
            found.append((max(xs[end], x), y, -np.inf, xs[end + 1], ys[end], z))
            end += 1
        if end > first:
            xs[first + 1 : end], ys[first + 1 : end] = [x], [y]
    found += [(xs[i], -np.inf, -np.inf, xs[i + 1], y, ref[2]) for i, y in enumerate(ys)]
    corners = np.array(found)
    return corners[:, :3], corners[:, 3:]


class BoxEHVI:
    """The exact expectation, for up to three objectives. Nothing is gained below `floor`."""

    def __init__(self, front: Array, reference: Array, floor: Array) -> None:
        corners = np.maximum(np.vstack(boxes(front, reference)), np.maximum(floor, -1e100))
        tables = [np.unique(column, return_inverse=True) for column in corners.T]
        size, n = max(len(edges) for edges, _ in tables), len(corners) // 2
        # Boxes share their edges, so psi is computed once for each and then looked up.
        self._edges = np.array([np.resize(edges, size) for edges, _ in tables])[..., None]
        at = np.array([j * size + places for j, (_, places) in enumerate(tables)])
        self._lower, self._upper = at[:, :n], at[:, n:]

    def log(self, mean: Array, std: Array) -> Array:
        scale = std / LOGISTIC
        psi = softplus((self._edges - mean[:, None]) / scale[:, None]).reshape(-1, mean.shape[1])
        sides = psi.take(self._upper, axis=0) - psi.take(self._lower, axis=0)
        volume = sides.prod(axis=0).sum(axis=0)
        return np.log(np.maximum(volume, _TINY)) + np.log(scale).sum(axis=0)


class RayEHVI:
    """An estimate for many objectives, along random rays from the reference point.

    The hypervolume is proportional to the mean over rays of (how far the front reaches)^m.
    """

    def __init__(self, front: Array, reference: Array, floor: Array, rng: Generator) -> None:
        rays = np.abs(rng.normal(size=(len(reference), _RAYS))) + 1e-3
        self._inverse = (np.linalg.norm(rays, axis=0) / rays)[..., None].astype(np.float32)
        self._reference, self._floor = reference[:, None], floor[:, None]
        self._reached = self._reach(front.T).max(axis=1, initial=0)[:, None].astype(float)

    def _reach(self, points: Array) -> Array:
        room = np.clip(self._reference - np.maximum(points, self._floor), -1e3, 1e3)
        reach = self._inverse[0] * room[0]
        for inverse, one in zip(self._inverse[1:], room[1:], strict=True):
            np.minimum(reach, inverse * one, out=reach)
        return reach

    def log(self, mean: Array, std: Array) -> Array:
        scale = std.mean(axis=0) / LOGISTIC + 1e-3
        beyond = softplus((self._reach(mean - 0.5 * std) - self._reached) / scale) * scale
        volume = beyond * (self._reached + beyond / 2) ** (len(mean) - 1)
        return np.log(np.maximum(volume.mean(axis=0), _TINY))


EHVI = BoxEHVI | RayEHVI


def ehvi_over(front: Array, reference: Array, floor: Array, rng: Generator) -> EHVI:
    front = front[(front < reference).all(axis=1)]
    if len(reference) <= MAX_EXACT:
        return BoxEHVI(front, reference, floor)
    return RayEHVI(front, reference, floor, rng)
