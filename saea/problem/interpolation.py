"""`interp(x, xp, fp)` for many designs at once, on a grid in any order."""

import math
from typing import Any

import numpy as np

from saea.problem.batch import Complain, Curves, align, not_a_curve
from saea.problem.variables import Array, Indices

# A point may miss an end of the grid by rounding. It then gets the value at that end.
_ROUNDING = 5e-4  # of the end's value: what four significant digits can lose
_NEAR = 1e-3  # of the last interval is always allowed, and of the whole grid at most


def interpolate(x: Any, xp: Any, fp: Any, complain: Complain) -> Any:
    """As `numpy.interp`, but NaN outside the grid."""
    for place, operand in ((1, xp), (2, fp)):
        if not isinstance(operand, Curves):
            return not_a_curve(complain, place)
    aligned = align({1: xp.flat(), 2: fp.flat()}, complain)
    if aligned is None:
        return math.nan
    xp, fp = aligned
    grid, heights = _ascending(xp, fp, complain)
    last = xp.counts[:, None] - 1
    points = x.flat().values if isinstance(x, Curves) else np.reshape(x, (-1, 1))

    values = _on_the_line(points, grid, heights, last)

    low, high = grid[:, :1], _at(grid, last)
    first_step = _at(grid, np.minimum(1, last)) - low
    last_step = high - _at(grid, np.maximum(last - 1, 0))
    inside = points >= low - _slack(low, first_step, high - low)
    inside &= points <= high + _slack(high, last_step, high - low)
    if not inside.all():
        values = np.where(inside, values, np.nan)
        if np.isfinite(points).all() and np.isfinite(high).all():
            complain(
                f"the point {np.broadcast_to(points, inside.shape)[~inside][0]:.7g} is outside the "
                f"range of {{1}}, {low[0, 0]:.7g} to {high[0, 0]:.7g}. Simulate a wider range, or "
                "leave such points out with a mask. The order is interp(new_x, x, y)"
            )
    if isinstance(x, Curves):
        return Curves(values.reshape(len(values), *x.shape), x.lengths, x.is_number)
    return values[:, 0]


def _on_the_line(points: Array, grid: Array, heights: Array, last: Indices) -> Array:
    """y0 + (y1 - y0) (x - x0) / (x1 - x0), between the grid's neighbours x0 <= x < x1."""
    if len(grid) == len(heights) == 1:  # one curve, which NumPy does several times as fast
        return np.interp(points, grid[0], heights[0])
    before = np.clip(_count_up_to(grid, points) - 1, 0, last)
    after = np.minimum(before + 1, last)
    x0, x1, y0, y1 = (_at(one, i) for one in (grid, heights) for i in (before, after))
    between = (x0 < points) & (x0 < x1)
    return np.where(between, y0 + (y1 - y0) * ((points - x0) / (x1 - x0)), y0)


def _slack(end: Array, step: Array, span: Array) -> Array:
    return np.maximum(_NEAR * step, np.minimum(_ROUNDING * np.abs(end), _NEAR * span))


def _ascending(xp: Curves, fp: Curves, complain: Complain) -> tuple[Array, Array]:
    """The grid in order, padded with infinity, and its values. A grid with a gap is all NaN."""
    grid, heights = xp.values, fp.values
    broken = (~np.isfinite(grid) & xp.filled).any(axis=1, keepdims=True)
    if xp.lengths is not None:
        grid = np.where(xp.filled, grid, np.inf)
    falls = (grid[:, 1:] < grid[:, :-1]).any(axis=1, keepdims=True)
    if falls.any():
        rises = ((grid[:, 1:] > grid[:, :-1]) & xp.filled[:, 1:]).any(axis=1, keepdims=True)
        # Where a descending grid repeats a point to make a step, the later value comes first.
        backwards = grid.shape[1] - 1 - np.argsort(grid[:, ::-1], axis=1, kind="stable")
        order = np.where(falls, backwards, np.arange(grid.shape[1]))
        grid, heights = _at(grid, order), _at(heights, order)
        # A sweep there and back, as of a hysteresis loop, has no one value at such a point.
        twice = (grid[:, 1:] == grid[:, :-1]) & (heights[:, 1:] != heights[:, :-1])
        twice &= falls & rises & xp.filled[:, 1:]
        if twice.any():
            complain(
                "{1} passes the same point twice, with different values of {2}. Take one branch "
                "with a slice or a mask"
            )
            heights[:, 1:][twice] = heights[:, :-1][twice] = np.nan
    return np.where(broken, np.nan, grid) if broken.any() else grid, heights


def _at(rows: Array, places: Indices) -> Array:
    if len(places) == 1:
        return rows[:, places[0]]
    return np.take_along_axis(rows, places, axis=1)


def _count_up_to(grid: Array, points: Array) -> Indices:
    """How many values of its row of the grid are at most each point, by bisection."""
    if len(grid) == 1:
        return np.searchsorted(grid[0], points, side="right")
    length = grid.shape[1]
    counts = np.zeros((len(grid), points.shape[1]), dtype=int)
    for bit in reversed(range(length.bit_length())):
        trial = np.minimum(counts + 2**bit, length)
        counts = np.where(_at(grid, trial - 1) <= points, trial, counts)
    return counts
