"""Inputs of the models beside the variables: a run's load case, and its offsets.

An earlier result may have a value that its variable has lost, by being fixed or losing an option.
Such a design has no place in the unit cube. It takes the place of a *stand-in*, and the models get
further inputs, its *offsets*, that say how it differs from that: one for each fixed number that
has had other values, and one for each lost option.
"""

from collections.abc import Sequence

import numpy as np

from saea.problem.problem import Problem
from saea.problem.variables import Array, Choice, Real
from saea.record import Design


def case_inputs(problem: Problem, names: Sequence[str]) -> Array:
    """A row for each case, from 0 to 1: its numbers, and the binary digits of its other values.

    Cases that are alike in these are then alike to the models, and learn from one another.
    """
    if len(names) < 2:
        return np.empty((len(names), 0))
    settings = [problem.cases[name] for name in names]
    given = [[one[key] for one in settings] for key in settings[0]]
    if len({tuple(one[key] for key in settings[0]) for one in settings}) < len(names):
        given.append(list(names))  # the simulator goes by the name too
    columns = []
    for values in given:
        options = list(dict.fromkeys(values))
        if any(isinstance(value, str) for value in options):
            numbers = np.array([options.index(value) for value in values])
            columns += [numbers >> digit & 1 for digit in range((len(options) - 1).bit_length())]
        elif len(options) > 1:
            halves = np.array(values) / 2  # their range cannot overflow
            columns.append((halves - halves.min()) / np.ptp(halves))
    return np.array(columns, dtype=float).T


def stand_in(problem: Problem, design: Design) -> Design:
    """The design with the fixed values, and with the first option in place of a lost one."""
    firsts = {
        name: one.options[0]
        for name, one in problem.variables.items()
        if isinstance(one, Choice) and not one.contains(design[name])
    }
    return design | firsts | problem.space.fixed


class Offsets:
    """The further inputs that the `former` designs call for. Each runs from 0 to 1 over them."""

    def __init__(self, problem: Problem, former: Sequence[Design]) -> None:
        self._problem = problem
        self._numbers: dict[str, Real] = {}  # fixed variables, with the range that they have had
        self._lost: dict[str, list[object]] = {}  # options
        for name, one in problem.variables.items():
            others = dict.fromkeys(x[name] for x in former if not one.contains(x[name]))
            if others and isinstance(one, Choice):
                self._lost[name] = list(others)
            elif others and name in problem.space.fixed:
                values = [*others, problem.space.fixed[name]]
                log = isinstance(one, Real) and one.log and min(values) > 0
                self._numbers[name] = Real(min(values), max(values), log=log)
        self.variables = len(self._numbers) + len(self._lost.keys() & problem.space.fixed)
        self.width = len(self._numbers) + sum(map(len, self._lost.values()))
        any_design = problem.space.designs(np.zeros((1, problem.space.d)))
        self.current = self(any_design)[0]  # the same for every design that can be run now

    def __call__(self, designs: Sequence[Design]) -> Array:
        """(len(designs), width)."""
        designs = list(map(self._problem.space.filled, designs)) if self.width else designs
        columns = [
            span.to_unit(np.array([x[name] for x in designs], dtype=float))
            for name, span in self._numbers.items()
        ]
        for name, options in self._lost.items():
            columns += [np.array([x[name] == option for x in designs]) for option in options]
        return np.array(columns, dtype=float).reshape(self.width, len(designs)).T

    def express(self, design: Design) -> bool:
        """Whether the stand-in and the offsets together say all about `design`."""
        design = self._problem.space.filled(design)
        return all(
            design[name] == value
            or name in self._numbers
            or design[name] in self._lost.get(name, [])
            for name, value in stand_in(self._problem, design).items()
        )
