"""The settings of the three methods."""

import math
import numbers
from dataclasses import dataclass, field, fields
from typing import Any

from saea.checks import suggestion, whole
from saea.errors import InputError
from saea.evolution.variation import Operators
from saea.surrogate.gates import Gates

METHODS = ("saea", "saea-classic", "nsga2")

# The classic method lets predictions stand in for most of its offspring, so it needs close and
# accurate ones: 0.1 of the variance is an RMSE of 5 % of a range of six standard deviations.
_CLASSIC_GATES = Gates(distance=0.05, error=0.1)
# The default only chooses what to evaluate, for which a rough model is far better than none.
_DEFAULT_GATES = Gates(distance=0.3, error=0.8)
_GENERATIONS = 15  # that a budget should pay for: three times the classic method's true start
_UNKNOWN_BUDGET = 300


def _within(low: float, high: float, default: float | None = None) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def check_method(method: Any) -> None:
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """For example `Settings(population=20, mse_threshold=0.5)`. docs/method.md explains each.

    None means a value that suits the method, the problem and the budget.
    """

    population: int | None = _within(2, 100_000)
    initial_designs: int | None = _within(1, 100_000)  # saea
    true_generations: int = _within(1, math.inf, default=5)  # K; saea-classic
    retrain_every: int = _within(1, 1000, default=5)  # S, in generations; saea-classic
    training_fraction: float = _within(0.05, 0.95, default=0.8)  # alpha; saea-classic
    distance_threshold: float | None = _within(0, math.inf)  # a share of the unit cube's diagonal
    mse_threshold: float | None = _within(0, math.inf)  # a share of the response's variance
    crossover_probability: float = _within(0, 1, default=0.9)
    crossover_eta: float = _within(0, 1000, default=10.0)
    mutation_probability: float | None = _within(0, 1)  # per variable
    mutation_eta: float = _within(0, 1000, default=20.0)

    def __post_init__(self) -> None:
        for one in fields(self):
            value, (low, high) = getattr(self, one.name), one.metadata["range"]
            if value is None and one.default is None:
                continue
            what, is_number = f"setting {one.name}", isinstance(value, numbers.Real)
            if one.type in (int, int | None):
                value = whole(value, what, low, high)
            elif is_number and not isinstance(value, bool) and low <= value <= high:
                value = float(value)
            else:
                span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"{what} must be a number {span}, got {value!r}")
            object.__setattr__(self, one.name, value)

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """As the constructor, with a helpful error for a misspelt name."""
        known = [one.name for one in fields(cls)]
        for name in given.keys() - known:
            hint = suggestion(name, known) or f" The settings are {', '.join(known)}."
            raise InputError(f"there is no setting {name!r}.{hint}")
        return cls(**given)

    def population_for(self, budget: float | None) -> int:
        """The population of `nsga2` and `saea-classic`."""
        pairs = round((budget or _UNKNOWN_BUDGET) / _GENERATIONS / 2)
        return self.population or 2 * min(max(pairs, 3), 50)

    def operators(self, d: int) -> Operators:
        rate = self.mutation_probability
        rate = min(1 / max(d, 1), 0.5) if rate is None else rate
        return Operators(self.crossover_probability, self.crossover_eta, rate, self.mutation_eta)

    def gates(self, method: str) -> Gates:
        usual = _CLASSIC_GATES if method == "saea-classic" else _DEFAULT_GATES
        distance = usual.distance if self.distance_threshold is None else self.distance_threshold
        error = usual.error if self.mse_threshold is None else self.mse_threshold
        return Gates(distance, error)
