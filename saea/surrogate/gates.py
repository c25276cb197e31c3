"""The two gates. A prediction stands in for a true value only when both are open."""

from dataclasses import dataclass, field

import numpy as np

from saea.problem.variables import Array, Indices, Mask
from saea.record import Refit
from saea.surrogate import kernel

MIN_DESIGNS = 4  # with fewer, a model cannot be validated and its error counts as infinite


def nearest(A: Array, B: Array) -> tuple[Indices, Array]:
    """For each row of A, the nearest row of B and the distance to it."""
    squares = kernel.left(A) @ kernel.right(B)
    return squares.argmin(axis=1), np.sqrt(np.abs(squares.min(axis=1)))


def validation_error(truth: Array, predicted: Array) -> float:
    """The MSE of predictions for designs that the model was not fitted to.

    Both are on the model's own scale, z, which has unit variance. So the error does not depend on
    the user's units, and always predicting the mean scores about 1.
    """
    return float(np.mean((truth - predicted) ** 2))


def typical_error(truth: Array, predicted: Array, weights: Array) -> float:
    """The weighted geometric mean of the errors, by which two models of one response are compared.

    Neither a wild design nor the scale of either model can sway it.
    """
    errors = np.abs(truth - predicted) + 1e-12 * np.abs(truth) + 1e-300
    return float(np.exp(np.average(np.log(errors), weights=weights)))


@dataclass
class Gates:
    """The two thresholds, and a tally of what the gates have done."""

    distance: float  # as a share of the unit cube's diagonal
    error: float
    predictions: int = 0
    distance_refusals: int = 0
    validation_refusals: int = 0
    refits: list[Refit] = field(default_factory=list)  # not yet handed over

    def near(self, designs: Array, archived: Array, d: int) -> Mask:
        """The distance gate, for each design; `d` is the number of variables."""
        near = np.zeros(len(designs), dtype=bool)
        if len(archived):
            near = nearest(designs, archived)[1] <= self.distance * np.sqrt(d)
        self.predictions += int(near.sum())
        self.distance_refusals += int((~near).sum())
        return near

    def valid(self, errors: Array) -> Mask:
        """The validation gate, for each response."""
        return errors < self.error
