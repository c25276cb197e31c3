"""Designs to and from the unit cube.

X  (n, d)  designs in the unit cube, a column per variable that is not fixed
V  (n, d)  the same designs as codes (see `variables`)

An inactive variable rests in the middle of its range. There it makes no design new, and to a model
it is as near as can be to all the values that it has in other designs.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any, TypeGuard

import numpy as np

from saea.problem.activity import Activity
from saea.problem.rounding import Rounding
from saea.problem.variables import Array, Choice, Integer, Mask, Real, Sizes, Variable
from saea.record import Design

MAX_GRID = 200_000  # a discrete space up to this size is searched in full


class Space:
    """The box that the variables span. `roundings` are those of the simulator's deck, by name."""

    def __init__(
        self,
        variables: Mapping[str, Variable],
        roundings: Mapping[str, Rounding] | None = None,
        activity: Activity | None = None,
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
        self.activity = activity or Activity({})
        conditions = self.activity.conditions
        self._conditional = {name: j for j, name in enumerate(self.names) if name in conditions}
        self._rest = self._nearest(np.full((1, self.d), 0.5))  # V of inactive variables
        resting = self._named(self._rest) if conditions else {}
        self._resting = {name: resting[name].tolist()[0] for name in conditions}
        # A condition on numbers makes a step in the responses, which gets a feature of its own.
        numeric = {name for name, one in variables.items() if not isinstance(one, Choice)}
        steps = {
            conditions[name].text: j
            for name, j in self._conditional.items()
            if numeric.intersection(conditions[name].names)
        }
        self._steps = list(steps.values())

    def codes(self, X: Array, rounded: bool = True) -> Array:
        """V: the nearest allowed values, inside the bounds. Slopes need them not `rounded`."""
        V = self._nearest(X, rounded)
        return np.where(self._inactive(V), self._rest, V) if self._conditional else V

    def _nearest(self, X: Array, rounded: bool = True) -> Array:
        V = np.clip(self._low + X * (self._high - self._low), self._low, self._high)
        V = np.where(X >= 1, self._high, V)
        for j, variable in self._special:
            V[:, j] = variable.from_unit(X[:, j])
        for j, rounding in self.coarse.items() if rounded else ():
            V[:, j] = rounding.nearest(V[:, j])
        return V

    def corners(self) -> Array:
        """V of the lowest and the highest design."""
        return self._nearest(np.array([np.zeros(self.d), np.ones(self.d)]))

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
        return np.where(self.inactive(X), self.unit(self._rest), X) if self._conditional else X

    def inactive(self, X: Array) -> Mask:
        """(n, d): where a variable does not exist."""
        if not self._conditional:
            return np.zeros(X.shape, dtype=bool)
        return self._inactive(self._nearest(np.nan_to_num(X)))

    def _inactive(self, V: Array) -> Mask:
        found, inactive = self.activity.blank(self._named(V), len(V)), np.zeros(V.shape, dtype=bool)
        for name, j in self._conditional.items():
            inactive[:, j] = found[name]
        return inactive

    def filled(self, design: Design) -> Design:
        """The design with a value for each inactive variable, as a simulator gets it."""
        return design | {name: x for name, x in self._resting.items() if design[name] is None}

    def blanked(self, designs: Sequence[Design]) -> list[Design]:
        """The designs with None for each inactive variable."""
        if not self._resting:
            return list(designs)
        names = (*self.activity.parents, *self._resting)
        columns = {name: [design[name] for design in designs] for name in names}
        self.activity.blank(columns, len(designs))
        return [
            design | {name: columns[name][i] for name in self._resting}
            for i, design in enumerate(designs)
        ]

    def deviations(self, X: Array) -> Array:
        """(n, d): the standard deviation of each column as built, to first order."""
        V, deviations = self._nearest(X), np.zeros(X.shape)
        for j, one in enumerate(self.variables):
            if one.tolerance:
                step = 1e-3 * one.deviation(V[:, j])
                deviations[:, j] = 1e3 * (one.to_unit(V[:, j] + step) - one.to_unit(V[:, j]))
        return np.where(self.inactive(X), 0, deviations)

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
        design = self.filled(design)
        for name, rounding in self.roundings.items():
            if rounding.variable.contains(design[name]):
                nearest = rounding.nearest(np.array([design[name]], dtype=float))
                design[name] = rounding.variable.native(nearest[0])
        return self.blanked([design])[0]

    def features(self, X: Array) -> Array:
        """Coordinates for distances and models, in which any two options lie 1 apart.

        An inactive choice lies at the centre of its options. The last columns mark the steps.
        """
        if not self._conditional:
            return self._spread(X)
        inactive = self.inactive(X)
        centre = np.where(
            self._one_hot, math.sqrt(0.5) / np.maximum(self.levels[self.owner], 1), 0.5
        )
        rest = np.where(self.unordered[self.owner], centre, self.unit(self._rest)[:, self.owner])
        Z = np.where(inactive[:, self.owner], rest, self._spread(X))
        return np.hstack([Z, inactive[:, self._steps]])

    def _spread(self, X: Array) -> Array:
        if not self.unordered.any():
            return X
        Z = X[:, self.owner]
        option = np.floor(Z * self.levels[self.owner])
        Z = np.where(self.unordered[self.owner], option, Z)
        return np.where(self._one_hot, (option == self._option) * math.sqrt(0.5), Z)

    def columns(self, X: Array, rounded: bool = True) -> dict[str, Any]:
        """Each variable's values in the user's terms, as an array. An inactive one is None."""
        columns = self._named(self._nearest(X, rounded))
        if self._resting:
            self.activity.blank(columns, len(X))
        return columns

    def _named(self, V: Array) -> dict[str, Any]:
        columns: dict[str, Any] = dict(zip(self.names, V.T, strict=True))
        for j, one in self._special:
            if isinstance(one, Choice):
                columns[self.names[j]] = np.array(one.options, dtype=object)[V[:, j].astype(int)]
            elif isinstance(one, Integer | Sizes) and isinstance(one.low, int):
                columns[self.names[j]] = V[:, j].astype(np.int64)
        for name, value in self.fixed.items():
            columns[name] = np.full(len(V), value, dtype=object)
        return columns

    def designs(self, X: Array) -> list[Design]:
        """The designs in native types."""
        if self._special or self.fixed or self._resting:
            columns = self.columns(X)
            rows: Any = zip(*(columns[name].tolist() for name in self._order), strict=True)
        else:
            rows = self.codes(X).tolist()
        designs = list(map(dict, map(zip, repeat(self._order), rows)))
        return list(map(self.rounded, designs)) if self.roundings else designs

    def encode(self, designs: Sequence[Design]) -> Array:
        """X, unclipped. The row of a design that has no place in the cube holds a NaN."""
        if self._resting:
            designs = list(map(self.filled, designs))
        X = self.unit(self._codes_of(designs))
        X[self._refixed(designs)] = np.nan
        return np.where(np.isfinite(X), X, np.nan)

    def contains(self, designs: Sequence[Design]) -> Mask:
        """Which designs have an allowed value for every variable that is active."""
        complete = np.ones(len(designs), dtype=bool)
        if self._resting:
            given = self.blanked(designs)
            designs = list(map(self.filled, given))
            complete[:] = [a == b for a, b in zip(given, self.blanked(designs), strict=True)]
        V = self._codes_of(designs)
        inside = (self._low <= V) & (self._high >= V)
        for j, variable in self._special:
            values = [design[self.names[j]] for design in designs]
            verdicts = {value: variable.contains(value) for value in set(values)}
            inside[:, j] = [verdicts[value] for value in values]
        return inside.all(axis=1) & complete & ~self._refixed(designs)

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

    @cached_property
    def size(self) -> float:
        """How many designs there are. Far beyond `MAX_GRID`, inactive variables count as well."""
        counts = [int(count) or math.inf for count in self.levels]
        parents = [j for j, name in enumerate(self.names) if name in self.activity.parents]
        V = self._combinations(parents, MAX_GRID) if self._conditional else None
        if V is None:
            return math.inf if math.inf in counts else math.prod(counts)
        active = ~self._inactive(V)
        active[:, parents] = False
        kinds, repeats = np.unique(active, axis=0, return_counts=True)
        if (kinds & (self.levels == 0)).any():
            return math.inf
        pairs = zip(kinds, repeats.tolist(), strict=True)
        return sum(times * math.prod(compress(counts, kind)) for kind, times in pairs)

    def grid(self) -> Array:
        """Every design, in a space of finite size."""
        V = self._combinations(range(self.d), math.inf)
        assert V is not None
        return self.unit(V)

    def _combinations(self, columns: Sequence[int], most: float) -> Array | None:
        """V with every value of these columns where they are active; None if there are too many."""
        V, late = self._rest, self._conditional
        order = [j for j in columns if self.names[j] not in late]
        order += [late[name] for name in self.activity.conditions if late.get(name) in columns]
        for j in order:
            active = ~self._inactive(V)[:, j] if self.names[j] in late else np.ones(len(V), bool)
            if not active.any():
                continue
            count = int(self.levels[j])
            if not 0 < active.sum() * float(count) <= most - (~active).sum():
                return None
            index = np.arange(count, dtype=float)
            values = self._listed[j] if j in self._listed else self.variables[j].level(index)
            repeats = np.where(active, count, 1)
            V = V.repeat(repeats, axis=0)
            V[active.repeat(repeats), j] = np.tile(values, active.sum())
        return V


def _is_plain(variable: Variable) -> TypeGuard[Real]:
    return isinstance(variable, Real) and variable.step is None and not variable.log


def _encoded(designs: Sequence[Design], name: str, variable: Variable) -> list[float]:
    if not isinstance(variable, Choice):
        return [design[name] for design in designs]
    index = {option: float(i) for i, option in enumerate(variable.options)}
    return [index.get(design[name], math.nan) for design in designs]
