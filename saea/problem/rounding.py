"""The values of a variable that reach a solver unchanged, when its deck rounds them."""

from collections.abc import Callable

import numpy as np

from saea.errors import InputError
from saea.problem.variables import Array, Real

_MOST_LISTED = 1000  # values; with more, the search treats the variable as if it were not rounded
_HALVINGS = 200  # of the range, in the search for the first value inside each bound


class Rounding:
    """`read_back` gives the numbers that the solver gets in place of those passed to it.

    A rounding that is not `coarse` moves only the last of 16 digits, so the search ignores it.
    """

    def __init__(self, variable: Real, read_back: Callable[[Array], Array], coarse: bool) -> None:
        self.read_back, self.coarse, self.variable = read_back, coarse, variable
        low, high = variable.low, variable.high
        inwards = (high - low) * np.append(0, 0.5 ** np.arange(_HALVINGS))
        ends = read_back(self._on_grid(np.append(low + inwards, high - inwards)))
        ends = ends[(low <= ends) & (ends <= high)]
        if not len(ends):
            raise InputError(f"shows no value from {low} to {high}")
        self._first, self._last = ends.min(), ends.max()
        self.values = self._list() if coarse else None  # all of them, if they are few

    def _on_grid(self, codes: Array) -> Array:
        variable = self.variable
        if variable.step is None:
            return codes
        return variable.level(np.rint((codes - variable.low) / variable.step))

    def nearest(self, codes: Array) -> Array:
        """The nearest values within the bounds that the solver gets as they are."""
        return np.clip(self.read_back(self._on_grid(codes)), self._first, self._last)

    def _list(self) -> Array | None:
        """Two values are neighbours once their midpoint rounds to one of them."""
        values = np.unique([self._first, self._last])
        while len(values) <= _MOST_LISTED:
            more = np.union1d(values, self.nearest((values[1:] + values[:-1]) / 2))
            if len(more) == len(values):
                return values
            values = more
        return None
