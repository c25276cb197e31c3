"""Who survives: constrained non-dominated sorting and crowding distance (Deb et al., 2002).

F          (n, m)  objectives, minimised
violation  (n,)    total constraint violation; 0 where feasible
"""

import moocore
import numpy as np

from saea.problem.variables import Array, Indices


def rank(F: Array, violation: Array) -> Indices:
    """Each row's front, from 0. Feasible rows come first; the others go by violation."""
    feasible = violation <= 0
    ranks = np.zeros(len(F), dtype=np.intp)
    if feasible.any():
        if F.shape[1] > 1:
            ranks[feasible] = moocore.pareto_rank(F[feasible])
        else:
            ranks[feasible] = np.unique(F[feasible, 0], return_inverse=True)[1]
    if not feasible.all():
        after = ranks.max() + feasible.any()
        ranks[~feasible] = after + np.unique(violation[~feasible], return_inverse=True)[1]
    return ranks


def crowding(F: Array, ranks: Indices) -> Array:
    """The distance between each row's neighbours in its front, summed over the objectives.

    Each objective is scaled to its range in that front, and the ends of a front get infinity.
    All fronts are done at once, in O(m n log n).
    """
    sorted_ranks = np.sort(ranks)
    first = np.searchsorted(sorted_ranks, sorted_ranks)
    last = np.searchsorted(sorted_ranks, sorted_ranks, side="right") - 1
    at = np.arange(len(F))
    inner = np.flatnonzero((first != at) & (last != at))
    first, last = first[inner], last[inner]
    distance, gaps = np.zeros(len(F)), np.full(len(F), np.inf)
    for column in F.T:
        order = np.lexsort((column, ranks))
        f = column[order]
        gaps[inner] = (f[inner + 1] - f[inner - 1]) / (f[last] - f[first] + 1e-300)
        distance[order] += gaps
    return distance


def best_first(F: Array, violation: Array) -> Indices:
    """The rows by front, and within a front the least crowded first."""
    ranks = rank(F, violation)
    return np.lexsort((-crowding(F, ranks), ranks))
