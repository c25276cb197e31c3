"""Fewer points of a curve that give the same picture."""

from itertools import pairwise

import numpy as np

from saea.problem.variables import Array, Indices


def thin(x: Array, y: Array, most: int) -> Indices:
    """The places of about `most` points, in order. `x` ascends, on the scale that it is drawn to.

    The ends stay, and in each of many equally wide strips the lowest and the highest point, and a
    gap if there is one. So no peak is lost or lowered, however narrow it is.
    """
    if len(y) <= most:
        return np.arange(len(y))
    starts = np.searchsorted(x, np.linspace(x[0], x[-1], most // 2, endpoint=False))
    gaps = ~np.isfinite(y)
    for_low, for_high = np.where(gaps, np.inf, y), np.where(gaps, -np.inf, y)
    edges = np.unique([*starts, len(y)])
    kept = [0, len(y) - 1]
    for start, end in pairwise(edges.tolist()):
        kept += [start + for_low[start:end].argmin(), start + for_high[start:end].argmax()]
    gap_places = np.flatnonzero(gaps)
    _, first_in_strip = np.unique(np.searchsorted(edges, gap_places, "right"), return_index=True)
    return np.union1d(kept, gap_places[first_in_strip])
