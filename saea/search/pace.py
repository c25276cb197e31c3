"""How far a study has come through its budget."""

import math
from typing import NamedTuple

SLACK = 1e-9  # costs are fractions, whose sums are rounded


class Pace(NamedTuple):
    budget: float | None = None  # a hint, which the study may pass
    spent: float = 0
    room: float = math.inf  # what the runs that are asked for now may cost

    @property
    def left(self) -> float:
        """The share of the budget; 1 if no end is in sight."""
        return 1 - self.spent / self.budget if self.budget and self.spent < self.budget else 1

    @property
    def remaining(self) -> float:
        """The cost that the study can still afford; infinite if no end is in sight."""
        return self.budget - self.spent if self.budget and self.spent < self.budget else math.inf

    def after(self, cost: float) -> "Pace":
        return Pace(self.budget, self.spent + cost, self.room - cost)
