"""Designs to and from the unit cube.

X  (n, d)  designs in the unit cube, a column per variable that is not fixed
V  (n, d)  the same designs as codes (see `variables`)
"""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, TypeGuard

import numpy as np

from saea.problem.variables import Array, Choice, Integer, Mask, Real, Sizes, Variable
from saea.record import Design


class Space:
    """The box that the variables span."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self._order = list(variables)
        self.fixed = {
            name: one.low if isinstance(one, Real) else one.options[0]
            for name, one in variables.items()
            if one.levels == 1
        }
        self.names = [name for name in variables if name not in self.fixed]
        self.variables = [variables[name] for name in self.names]
        self.d = len(self.names)
        # How many values each column takes; 0 for a continuous one.
        self.levels = np.array([one.levels or 0 for one in self.variables], dtype=float)
        self.unordered = np.array([isinstance(one, Choice) for one in self.variables], dtype=bool)
        counts = [one.levels for one in self.variables]
        self.size = math.inf if None in counts else math.prod(filter(None, counts))
        # Plain columns are mapped all at once, the others one by one.
        plain = [one if _is_plain(one) else Real(0, 1) for one in self.variables]
        self._low = np.array([one.low for one in plain])
        self._high = np.array([one.high for one in plain])
        self._special = [(j, one) for j, one in enumerate(self.variables) if not _is_plain(one)]
        # A choice among more than two becomes a feature per option, all equally far apart.
        widths = np.where(self.unordered & (self.levels > 2), self.levels, 1).astype(int)
        self.owner = np.repeat(np.arange(self.d), widths)  # the column behind each feature
        self._option = np.arange(len(self.owner)) - (np.cumsum(widths) - widths)[self.owner]
        self._one_hot = (widths > 1)[self.owner]

    def codes(self, X: Array) -> Array:
        """V: the nearest allowed values, inside the bounds."""
        V = np.clip(self._low + X * (self._high - self._low), self._low, self._high)
        V = np.where(X >= 1, self._high, V)
        for j, variable in self._special:
            V[:, j] = variable.from_unit(X[:, j])
        return V

    def corners(self) -> Array:
        """V of the lowest and the highest design."""
        return self.codes(np.array([np.zeros(self.d), np.ones(self.d)]))

    def unit(self, V: Array) -> Array:
        """X, unclipped."""
        X = (V - self._low) / (self._high - self._low)
        for j, variable in self._special:
            X[:, j] = variable.to_unit(V[:, j])
        return X

    def snap(self, X: Array) -> Array:
        """The nearest designs that the variables allow."""
        X = np.clip(X, 0, 1)
        for j, variable in self._special:
            if variable.levels:
                X[:, j] = variable.to_unit(variable.from_unit(X[:, j]))
        return X

    def features(self, X: Array) -> Array:
        """Coordinates for distances and models, in which any two options lie 1 apart."""
        if not self.unordered.any():
            return X
        Z = X[:, self.owner]
        option = np.floor(Z * self.levels[self.owner])
        Z = np.where(self.unordered[self.owner], option, Z)
        return np.where(self._one_hot, (option == self._option) * math.sqrt(0.5), Z)

    def columns(self, X: Array) -> dict[str, Any]:
        """Each variable's values in the user's terms, as an array."""
        V = self.codes(X)
        columns: dict[str, Any] = dict(zip(self.names, V.T, strict=True))
        for j, one in self._special:
            if isinstance(one, Choice):
                columns[self.names[j]] = np.array(one.options, dtype=object)[V[:, j].astype(int)]
            elif isinstance(one, Integer | Sizes) and isinstance(one.low, int):
                columns[self.names[j]] = V[:, j].astype(np.int64)
        for name, value in self.fixed.items():
            columns[name] = np.full(len(X), value, dtype=object)
        return columns

    def designs(self, X: Array) -> list[Design]:
        """The designs as a simulator gets them, in native types."""
        if self._special or self.fixed:
            columns = self.columns(X)
            rows: Any = zip(*(columns[name].tolist() for name in self._order), strict=True)
        else:
            rows = self.codes(X).tolist()
        return list(map(dict, map(zip, repeat(self._order), rows)))

    def encode(self, designs: Sequence[Design]) -> Array:
        """X, unclipped. The row of a design that has no place in the cube holds a NaN."""
        X = self.unit(self._codes_of(designs))
        X[self._refixed(designs)] = np.nan
        return np.where(np.isfinite(X), X, np.nan)

    def contains(self, designs: Sequence[Design]) -> Mask:
        """Which designs have an allowed value for every variable."""
        V = self._codes_of(designs)
        inside = (self._low <= V) & (self._high >= V)
        for j, variable in self._special:
            values = [design[self.names[j]] for design in designs]
            verdicts = {value: variable.contains(value) for value in set(values)}
            inside[:, j] = [verdicts[value] for value in values]
        return inside.all(axis=1) & ~self._refixed(designs)

    def _codes_of(self, designs: Sequence[Design]) -> Array:
        if self.d > 1 and not self.unordered.any():
            values = chain.from_iterable(map(itemgetter(*self.names), designs))
            return np.fromiter(values, float, len(designs) * self.d).reshape(-1, self.d)
        pairs = zip(self.names, self.variables, strict=True)
        V = np.array([_encoded(designs, *pair) for pair in pairs], dtype=float)
        return V.reshape(self.d, len(designs)).T

    def _refixed(self, designs: Sequence[Design]) -> Mask:
        """Which designs have another value for a variable that is now fixed."""
        other = np.zeros(len(designs), dtype=bool)
        for name, value in self.fixed.items():
            other |= np.array([design[name] != value for design in designs], dtype=bool)
        return other

    def grid(self) -> Array:
        """Every design, in a space with no continuous variable."""
        places = np.indices(self.levels.astype(int).tolist(), float).reshape(self.d, int(self.size))
        V = np.array([one.level(at) for one, at in zip(self.variables, places, strict=True)])
        return self.unit(V.reshape(places.shape).T)


def _is_plain(variable: Variable) -> TypeGuard[Real]:
    return isinstance(variable, Real) and variable.step is None and not variable.log


def _encoded(designs: Sequence[Design], name: str, variable: Variable) -> list[float]:
    if not isinstance(variable, Choice):
        return [design[name] for design in designs]
    index = {option: float(i) for i, option in enumerate(variable.options)}
    return [index.get(design[name], math.nan) for design in designs]
