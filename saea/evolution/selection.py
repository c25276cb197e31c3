"""Choosing parents."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def tournament(standing: NDArray[Any], n: int, rng: Generator, size: int = 2) -> NDArray[np.intp]:
    """The indices of the winners of `n` tournaments of `size` entrants; the lowest standing wins.

    Entrants come from successive permutations, as in Deb's NSGA-II, so every individual enters
    equally often, give or take one. A tie goes to the first entrant, which is a random one.
    """
    rounds = -(-n * size // len(standing))
    orders = rng.permuted(np.tile(np.arange(len(standing)), (rounds, 1)), axis=1)
    entrants = orders.ravel()[: n * size].reshape(n, size)
    return entrants[np.arange(n), standing[entrants].argmin(axis=1)]
