"""The simple genetic algorithm: reproduce, cross, mutate, and replace the whole population."""

import time
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from saea.checks import whole
from saea.errors import InputError
from saea.evolution.bits import flip, point_crossover
from saea.ga.checks import Bits, as_bits, check_chances
from saea.ga.reproduction import REPRODUCTIONS
from saea.ga.scoring import Fitness, Result, Scorer, text

HISTORY = ("generation", "evaluations", "best", "mean", "sum", "best_ever")


def maximize(
    fitness: Fitness,
    n_bits: int,
    *,
    seed: int | np.random.Generator | None = None,
    population: int | ArrayLike = 100,
    reproduction: str = "roulette",
    crossover: float = 0.7,
    points: int = 1,
    mutation: float = 0.01,
    generations: int = 100,
    target: float | None = None,
    stall: int | None = None,
    max_time: float | None = None,
    vectorized: bool = False,
    keep_populations: bool = False,
) -> Result:
    """Search for the string of `n_bits` 0s and 1s with the highest `fitness(bits)`.

    `population` is a size, or the strings to start from. `reproduction` is "roulette",
    "expected-number" or "tournament"; the first two need a fitness of 0 or more. `crossover` is
    the chance that a pair is cut, at 1 or 2 `points`, and `mutation` the chance that a bit flips.

    The search ends after `generations`, on reaching `target`, when the population's fitness sum
    has made no new high for `stall` generations, or with the generation that passes `max_time`
    seconds. A `vectorized` function gets a population, a string to a row.

    >>> maximize(sum, n_bits=5, seed=1).bits
    array([1, 1, 1, 1, 1])
    """
    n_bits, generations = whole(n_bits, "n_bits", 1), whole(generations, "generations", 0)
    patience = np.inf if stall is None else whole(stall, "stall", 1)
    check_chances(crossover=crossover, mutation=mutation)
    points = whole(points, "points", 1, 2)
    if reproduction not in REPRODUCTIONS:
        raise InputError(f"reproduction must be one of {[*REPRODUCTIONS]}, got {reproduction!r}")
    rng = np.random.default_rng(seed)
    strings = _first_population(population, n_bits, rng)
    size = len(strings)
    scorer = Scorer(fitness, vectorized, target)
    deadline = np.inf if max_time is None else time.monotonic() + max_time
    rows, kept = [], []
    highest_sum, rose_at = -np.inf, 0

    for generation in count():
        values = scorer.score(strings)
        if reproduction != "tournament" and values.min() < 0:
            raise InputError(
                f"{text(strings[values.argmin()])} has the negative fitness {values.min():g}, but "
                f"{reproduction} reproduction needs 0 or more. Add a constant to the fitness (in "
                "minimize, raise the ceiling), or use reproduction='tournament'"
            )
        total = values.sum()
        mean = total / size
        rows.append((generation, scorer.evaluations, values.max(), mean, total, scorer.best))
        if keep_populations:
            kept.append(strings)
        if total > highest_sum:
            highest_sum, rose_at = total, generation
        if scorer.reached or generation == generations:
            stopped = "target" if scorer.reached else "generations"
            break
        stalled = generation - rose_at >= patience
        if stalled or time.monotonic() >= deadline:
            stopped = "stall" if stalled else "time"
            break
        pool = strings[REPRODUCTIONS[reproduction](values, rng)]
        half = (size + 1) // 2  # in an odd pool the middle member mates twice
        children = point_crossover(pool[:half], pool[-half:], points, crossover, rng)
        strings = flip(np.vstack(children)[:size], mutation, rng)

    result = scorer.result(stopped, pd.DataFrame(rows, columns=HISTORY))
    return replace(result, populations=np.array(kept)) if keep_populations else result


def minimize(
    cost: Fitness, n_bits: int, *, ceiling: float, target: float | None = None, **options: Any
) -> Result:
    """Minimise `cost` by maximising the fitness `ceiling - cost`, with the options of `maximize`.

    `target` and the result's `cost` are costs; its `fitness` and `history` are fitnesses.

    >>> minimize(sum, n_bits=5, ceiling=5, seed=1).cost
    0.0
    """
    result = maximize(
        lambda bits: np.subtract(ceiling, cost(bits)),
        n_bits,
        target=None if target is None else ceiling - target,
        **options,
    )
    return replace(result, cost=ceiling - result.fitness)


def _first_population(population: Any, n_bits: int, rng: np.random.Generator) -> Bits:
    if isinstance(population, int | float | np.number):
        return rng.integers(0, 2, (whole(population, "population", 1), n_bits))
    strings = as_bits(population, n_bits).reshape(-1, n_bits)
    whole(len(strings), "population", 1)
    return strings
