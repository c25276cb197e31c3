"""Untried designs chosen without a model: a spread-out start, and NSGA-II's children."""

import numpy as np
from numpy.random import Generator

from saea.evolution.variation import Operators, offspring
from saea.problem.variables import Array
from saea.search.archive import Archive
from saea.surrogate.gates import nearest

_POOL = 300  # random designs among which the farthest from all others are picked
_BREEDINGS = 20  # after these, the parents' neighbourhood counts as used up


def fill_up(archive: Archive, X: Array, n: int, rng: Generator, besides: Array) -> Array:
    """`n` untried designs: those of X, and then the farthest from all that is known.

    Fewer only when no untried design is left. None is one of `besides`.
    """
    X = archive.untried(X, besides)[:n]
    if len(X) == n:
        return X
    taken, wanted = np.vstack([besides, X]), n - len(X)
    pool = archive.untried(archive.domain.sample(_POOL + 2 * wanted, rng), taken)
    everything = archive.domain.everything() if len(pool) < wanted else None
    if everything is not None:
        pool = rng.permutation(archive.untried(everything, taken))[: _POOL + 2 * wanted]
    if wanted > _POOL or wanted >= len(pool):
        return np.vstack([X, pool[:wanted]])
    points, known = map(archive.space.features, (pool, np.vstack([archive.tried, taken])))
    return np.vstack([X, pool[farthest(points, known, wanted)]])


def farthest(points: Array, known: Array, n: int) -> list[int]:
    """`n` rows of `points`, each as far as can be from the `known` and from those before it."""
    if n <= 0:
        return []
    distance = nearest(points, known)[1] if len(known) else np.full(len(points), np.inf)
    picks = []
    for _ in range(n):
        picks.append(int(distance.argmax()))
        distance = np.minimum(distance, np.linalg.norm(points - points[picks[-1]], axis=1))
        distance[picks[-1]] = -1
    return picks


def start(archive: Archive, n: int, rng: Generator, besides: Array, width: float = 1) -> Array:
    """A Latin hypercube, less what the rules forbid and filled up again. A continuous variable
    keeps to this middle share of its range."""
    strata = rng.permuted(np.tile(np.arange(n), (archive.space.d, 1)), axis=1).T
    cube = (strata + rng.random(strata.shape)) / n
    if width < 1:
        cube = np.where(archive.space.levels > 0, cube, 0.5 + width * (cube - 0.5))
    cube = archive.domain.allowed(cube)
    return fill_up(archive, cube, n, rng, besides)


def children(
    archive: Archive, parents: Array, n: int, operators: Operators, rng: Generator, besides: Array
) -> Array:
    """`n` untried children of `parents` that obey the rules."""
    X = besides[:0]
    for _ in range(_BREEDINGS if len(parents) and archive.space.d else 0):
        brood = offspring(parents, n + n // 8 + 4, archive.space, operators, rng)
        X = archive.untried(np.vstack([X, archive.domain.allowed(brood)]), besides)
        if len(X) >= n:
            return X[:n]
    return fill_up(archive, X, n, rng, besides)
