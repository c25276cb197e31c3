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

from saea.problem.rounding import Rounding
from saea.problem.variables import Array, Choice, Integer, Mask, Real, Sizes, Variable
from saea.record import Design


class Space:
    """The box that the variables span. `roundings` are those of the simulator's deck, by name."""

    def __init__(
        self, variables: Mapping[str, Variable], roundings: Mapping[str, Rounding] | None = None
    ) -> None:
        self._order = list(variables)
        self.fixed = {
            name: one.low if isinstance(one, Real) else one.options[0]
            for name, one in variables.items()
            if one.levels == 1
        }
        self.names = [name for name in variables if name not in self.fixed]
        self.variables = [variables[name] for name in self.names]
        self.d = len(self.names)
        self.roundings = dict(roundings or {})
        self.coarse = {  # by column, the roundings that the search must allow for
            self.names.index(name): one for name, one in self.roundings.items() if one.coarse
        }
        self._listed = {j: one.values for j, one in self.coarse.items() if one.values is not None}
        counts = [one.levels for one in self.variables]
        for j, values in self._listed.items():
            counts[j] = len(values)
        # How many values each column takes; 0 for a continuous one.
        self.levels = np.array([count or 0 for count in counts], dtype=float)
        self.unordered = np.array([isinstance(one, Choice) for one in self.variables], dtype=bool)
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

    def codes(self, X: Array, rounded: bool = True) -> Array:
        """V: the nearest allowed values, inside the bounds. Slopes need them not `rounded`."""
        V = np.clip(self._low + X * (self._high - self._low), self._low, self._high)
        V = np.where(X >= 1, self._high, V)
        for j, variable in self._special:
            V[:, j] = variable.from_unit(X[:, j])
        for j, rounding in self.coarse.items() if rounded else ():
            V[:, j] = rounding.nearest(V[:, j])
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

    def round(self, X: Array) -> Array:
        """The nearest designs that the deck shows as they are."""
        if not self.coarse:
            return X
        columns = np.isin(np.arange(self.d), list(self.coarse))
        return np.where(columns, self.unit(self.codes(X)), X)

    def as_read(self, X: Array) -> Array:
        """What the solver gets for these designs, which may be out of bounds."""
        X = X.copy() if self.coarse else X
        for j, rounding in self.coarse.items():
            variable, inside = self.variables[j], (X[:, j] >= 0) & (X[:, j] <= 1)
            read = variable.to_unit(rounding.read_back(variable.from_unit(X[:, j])))
            X[:, j] = np.where(inside & np.isfinite(read), read, X[:, j])
        return X

    def rounded(self, design: Design) -> Design:
        """The nearest design that the deck shows as it is. A value out of bounds stays."""
        design = dict(design)
        for name, rounding in self.roundings.items():
            if rounding.variable.contains(design[name]):
                nearest = rounding.nearest(np.array([design[name]], dtype=float))
                design[name] = rounding.variable.native(nearest[0])
        return design

    def features(self, X: Array) -> Array:
        """Coordinates for distances and models, in which any two options lie 1 apart."""
        if not self.unordered.any():
            return X
        Z = X[:, self.owner]
        option = np.floor(Z * self.levels[self.owner])
        Z = np.where(self.unordered[self.owner], option, Z)
        return np.where(self._one_hot, (option == self._option) * math.sqrt(0.5), Z)

    def columns(self, X: Array, rounded: bool = True) -> dict[str, Any]:
        """Each variable's values in the user's terms, as an array."""
        V = self.codes(X, rounded)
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
        designs = list(map(dict, map(zip, repeat(self._order), rows)))
        return list(map(self.rounded, designs)) if self.roundings else designs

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
        V = np.empty(places.shape)
        for j, (one, at) in enumerate(zip(self.variables, places, strict=True)):
            V[j] = self._listed[j][at.astype(int)] if j in self._listed else one.level(at)
        return self.unit(V.T)


def _is_plain(variable: Variable) -> TypeGuard[Real]:
    return isinstance(variable, Real) and variable.step is None and not variable.log


def _encoded(designs: Sequence[Design], name: str, variable: Variable) -> list[float]:
    if not isinstance(variable, Choice):
        return [design[name] for design in designs]
    index = {option: float(i) for i, option in enumerate(variable.options)}
    return [index.get(design[name], math.nan) for design in designs]
