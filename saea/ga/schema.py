"""Schemata, and the schema theorem."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from math import comb
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from saea.checks import whole
from saea.errors import InputError
from saea.ga.checks import as_bits, check_chances
from saea.ga.scoring import Fitness, Scorer, Values


@dataclass(frozen=True)
class Schema:
    """The strings that fit a pattern such as "1*0**", where * stands for either bit.

    Where a method takes `fitness`, give the population's values or the function itself.

    >>> Schema("1*0**").count(["01101", "11000", "10011"])
    2
    """

    pattern: str

    def __post_init__(self) -> None:
        if not isinstance(self.pattern, str) or not self.pattern or self.pattern.strip("01*"):
            raise InputError(f"a schema is text of 0, 1 and *, like '1*0**'; got {self.pattern!r}")

    def __str__(self) -> str:
        return self.pattern

    @property
    def positions(self) -> list[int]:
        """Where the fixed bits are, counted from 0."""
        return [i for i, symbol in enumerate(self.pattern) if symbol != "*"]

    @property
    def order(self) -> int:
        """How many bits are fixed."""
        return len(self.positions)

    @property
    def defining_length(self) -> int:
        """The distance from the first fixed bit to the last."""
        return max(self.positions, default=0) - min(self.positions, default=0)

    def matches(self, bits: ArrayLike) -> Any:
        """Whether a string fits; for a population, an array with an answer for each member."""
        fixed = as_bits(bits, len(self.pattern))[..., self.positions]
        fits = (fixed == [int(self.pattern[i]) for i in self.positions]).all(axis=-1)
        return fits if fits.ndim else bool(fits)

    def strings(self) -> Iterator[str]:
        """Every string that fits, in rising order. There are 2 ** (length - order)."""
        return map("".join, product(*(symbol.replace("*", "01") for symbol in self.pattern)))

    def count(self, population: ArrayLike) -> int:
        """How many members fit."""
        return int(np.sum(self.matches(population)))

    def mean_fitness(self, population: ArrayLike, fitness: ArrayLike | Fitness) -> float:
        """The mean fitness of the members that fit; NaN when none does."""
        values = _values(population, fitness)[self.matches(population)]
        return float(values.mean()) if values.size else np.nan

    def crossover_survival(self, crossover: float = 1.0, points: int = 1) -> float:
        """The chance that crossover leaves the fixed bits together, whoever the mate is.

        For one point this is 1 - crossover * defining_length / (length - 1). Two cuts also do
        no harm when both fall between the same two fixed bits.
        """
        check_chances(crossover=crossover)
        gaps = len(self.pattern) - 1
        cuts = min(whole(points, "points", 1, 2), gaps)
        harmless = comb(gaps - self.defining_length, cuts)
        if cuts == 2:
            harmless += sum(comb(right - left, 2) for left, right in pairwise(self.positions))
        return 1 - crossover * (1 - harmless / comb(gaps, cuts))

    def mutation_survival(self, mutation: float) -> float:
        """The chance that no fixed bit flips: (1 - mutation) ** order."""
        check_chances(mutation=mutation)
        return (1 - mutation) ** self.order

    def lower_bound(
        self,
        population: ArrayLike,
        fitness: ArrayLike | Fitness,
        crossover: float,
        mutation: float,
        points: int = 1,
    ) -> float:
        """The schema theorem: at least this count is expected in the next generation.

        It is count * mean_fitness / the population's mean * both chances of survival, and holds
        for roulette and expected-number reproduction.
        """
        values = _values(population, fitness)
        if values.min() < 0:
            raise InputError(f"the theorem needs fitness of 0 or more, got {values.min():g}")
        copies = values / values.mean() if values.any() else np.ones_like(values)
        survival = self.crossover_survival(crossover, points) * self.mutation_survival(mutation)
        return float(copies[self.matches(population)].sum() * survival)


def _values(population: ArrayLike, fitness: ArrayLike | Fitness) -> Values:
    strings = as_bits(population)
    if callable(fitness):
        fitness = Scorer(fitness).score(np.atleast_2d(strings))
    values = np.asarray(fitness, dtype=float)
    if values.shape != strings.shape[:-1] or not values.ndim:
        raise InputError(
            "expected a list of strings and a fitness for each, "
            f"got the shapes {strings.shape} and {values.shape}"
        )
    return values
