"""Filling the mating pool. Each function returns as many indices as there are members."""

import numpy as np
from numpy.typing import NDArray

from saea.evolution import selection
from saea.ga.scoring import Values


def roulette(fitness: Values, rng: np.random.Generator) -> NDArray[np.intp]:
    """Independent draws, in proportion to fitness."""
    return _spin(fitness, rng.random(len(fitness)))


def expected_number(fitness: Values, rng: np.random.Generator) -> NDArray[np.intp]:
    """Each member gets fitness / mean copies, rounded up or down so as to be right on average.

    One spin of a wheel with evenly spaced pointers does this and fills the pool exactly.
    """
    n = len(fitness)
    return rng.permutation(_spin(fitness, (rng.random() + np.arange(n)) / n))


def tournament(fitness: Values, rng: np.random.Generator) -> NDArray[np.intp]:
    """The fitter of two."""
    return selection.tournament(-fitness, len(fitness), rng)


def _spin(fitness: Values, pointers: Values) -> NDArray[np.intp]:
    """Whose slice of the wheel each pointer in [0, 1) is on. All 0s share the wheel evenly."""
    edges = np.cumsum(fitness / fitness.max() if fitness.any() else np.ones(len(fitness)))
    return np.searchsorted(edges[:-1], pointers * edges[-1], side="right")


REPRODUCTIONS = {"roulette": roulette, "expected-number": expected_number, "tournament": tournament}
