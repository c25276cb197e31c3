"""Hill climbers: the baselines that a genetic algorithm has to beat."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from saea.checks import whole
from saea.ga.checks import Bits
from saea.ga.scoring import Fitness, Result, Scorer, Values

Score = Callable[..., Values]  # as Scorer.score, but it ends the walk when the search is over


class _SearchOver(Exception):
    """The target is reached or the budget spent."""


class Climber:
    """Turns an endless walk, which is given the one-bit masks, into a search that users call."""

    def __init__(self, walk: Callable[[Score, Bits, np.random.Generator], None]) -> None:
        self.walk, self.__name__ = walk, walk.__name__
        self.__doc__ = f"{walk.__doc__}\n{self.__call__.__doc__}"

    def __call__(
        self,
        fitness: Fitness,
        n_bits: int,
        *,
        seed: int | None = None,
        budget: int = 10_000,
        target: float | None = None,
        vectorized: bool = False,
    ) -> Result:
        """Search for the string of `n_bits` 0s and 1s with the highest `fitness(bits)`.

        It stops at `target` or after exactly `budget` evaluations. A `vectorized` function gets
        several strings at once; only those that a plain one would have been given are counted.
        """
        n_bits, budget = whole(n_bits, "n_bits", 1), whole(budget, "budget", 1)
        scorer = Scorer(fitness, vectorized, target)

        def score(strings: Bits, until_above: float = np.inf) -> Values:
            values = scorer.score(strings[: budget - scorer.evaluations], until_above)
            if scorer.reached or scorer.evaluations == budget:
                raise _SearchOver
            return values

        with suppress(_SearchOver):
            self.walk(score, np.eye(n_bits, dtype=np.int64), np.random.default_rng(seed))
        history = pd.DataFrame(scorer.records, columns=["evaluations", "best_ever"])
        return scorer.result("target" if scorer.reached else "budget", history)


@Climber
def steepest_ascent(score: Score, flips: Bits, rng: np.random.Generator) -> None:
    """Try every one-bit change and take the best. Start afresh when none is better.

    >>> steepest_ascent(sum, n_bits=8, target=8, seed=1).fitness
    8.0
    """
    while True:
        bits = rng.integers(0, 2, len(flips))
        (height,) = score(bits[None])
        values = score(bits ^ flips)
        while values.max() > height:
            bits, height = bits ^ flips[values.argmax()], values.max()
            values = score(bits ^ flips)


@Climber
def next_ascent(score: Score, flips: Bits, rng: np.random.Generator) -> None:
    """Take the first better one-bit change and go on from the next bit. Start afresh at a top.

    >>> next_ascent(sum, n_bits=8, target=8, seed=1).fitness
    8.0
    """
    while True:
        bits, order = rng.integers(0, 2, len(flips)), flips
        (height,) = score(bits[None])
        values = score(bits ^ order, until_above=height)
        while values[-1] > height:
            bits, height = bits ^ order[len(values) - 1], values[-1]
            order = np.roll(order, -len(values), axis=0)
            values = score(bits ^ order, until_above=height)


@Climber
def random_mutation(score: Score, flips: Bits, rng: np.random.Generator) -> None:
    """Flip one random bit, and keep the change unless it is worse.

    >>> random_mutation(sum, n_bits=8, target=8, seed=1).fitness
    8.0
    """
    bits = rng.integers(0, 2, len(flips))
    (height,) = score(bits[None])
    while True:
        changed = bits ^ flips[rng.integers(len(flips))]
        (value,) = score(changed[None])
        if value >= height:
            bits, height = changed, value
