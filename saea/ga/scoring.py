"""Calling the user's fitness function, and keeping the score of a search."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from saea.errors import InputError
from saea.ga.checks import Bits

Fitness = Callable[[Bits], Any]
Values = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Result:
    """The best string ever seen, and how the search went."""

    bits: Bits
    fitness: float
    found_at: int  # the evaluation, counted from 1, that first gave this fitness
    evaluations: int
    stopped: str  # "target", "generations", "stall", "time" or "budget"
    history: pd.DataFrame = field(repr=False)  # a row a generation, or for a climber a record
    populations: Bits | None = field(default=None, repr=False)  # (generation, member, bit)
    cost: float | None = None  # from minimize


def text(bits: Bits) -> str:
    return "".join(map(str, bits))


@dataclass
class Scorer:
    """Calls the fitness function, counts the evaluations and remembers the best string."""

    fitness: Fitness
    vectorized: bool = False
    target: float | None = None
    evaluations: int = 0
    best: float = -np.inf
    bits: Bits = field(init=False)
    records: list[tuple[int, float]] = field(default_factory=list)

    @property
    def reached(self) -> bool:
        return self.target is not None and self.best >= self.target

    def score(self, strings: Bits, until_above: float = np.inf) -> Values:
        """The fitness of each row in turn, ending with the first that is above `until_above`."""
        if self.vectorized:
            values = self._call(strings)
            above = values > until_above
            if above.any():
                values = values[: above.argmax() + 1]
        else:
            values = np.empty(len(strings))
            for i, string in enumerate(strings):
                values[i] = self._call(string)
                if values[i] > until_above:
                    values = values[: i + 1]
                    break
        top = int(values.argmax())
        if values[top] > self.best:
            self.best, self.bits = float(values[top]), strings[top].copy()
            self.records.append((self.evaluations + top + 1, self.best))
        self.evaluations += len(values)
        return values

    def _call(self, bits: Bits) -> Values:
        answer = self.fitness(bits.copy())  # the function may write to its argument
        try:
            values = np.asarray(answer, dtype=float).reshape(bits.shape[:-1])
            if np.isfinite(values).all():
                return values
        except (TypeError, ValueError):
            pass
        asked = text(bits) if bits.ndim == 1 else f"{len(bits)} strings"
        raise InputError(
            f"the function must return one finite number a string, got {answer!r:.80} for {asked}"
        )

    def result(self, stopped: str, history: pd.DataFrame) -> Result:
        found_at, _ = self.records[-1]
        return Result(self.bits, self.best, found_at, self.evaluations, stopped, history)
