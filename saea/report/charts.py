"""Which curves to draw, against what, and with which measurements and limits, by the formulas.

All here are trees of formulas, which `curves.py` works out for each run. One run of each case
serves as a sample, since only a run shows which names are curves.
"""

import ast
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from saea.problem.frame import RunFrame, as_array, is_column
from saea.problem.problem import Problem
from saea.problem.quantities import Expression
from saea.problem.syntax import (
    WholeColumn,
    function_of,
    is_condition,
    is_reduction,
    names_in,
    nodes,
    operands,
    spell,
    takes_curves,
)
from saea.problem.variables import Array
from saea.record import Evaluation
from saea.results.columns import as_measured

INDEX = ast.Name("#", WholeColumn())  # 0, 1, 2, ...: the x of a curve that has no other


@dataclass(frozen=True)
class Part:
    """A formula seen as some points of the whole curve `y`, such as y[x > 2] or interp(3, x, y).

    `at` gives the x of those points from the x of the whole. `x` is None if the formula has none.
    """

    y: ast.expr
    x: ast.expr | None = None
    at: Callable[[ast.expr], ast.expr] = lambda x: x


@dataclass(frozen=True)
class Measured:
    name: str
    x: ast.expr
    y: ast.expr
    cases: set[str] = field(default_factory=set)  # in which it is drawn


@dataclass(frozen=True)
class Stretch:
    """The points `at` of a curve that a formula takes, and the levels at which it is limited."""

    name: str
    at: ast.expr
    levels: tuple[float, ...]
    cases: set[str] = field(default_factory=set)


@dataclass
class Chart:
    x: ast.expr
    y: ast.expr
    sample: Evaluation  # a run that has it
    measured: dict[str, Measured] = field(default_factory=dict)
    stretches: dict[Hashable, Stretch] = field(default_factory=dict)


class Evaluator:
    """Works out trees for one run at a time."""

    def __init__(self, problem: Problem) -> None:
        self._expression = cache(lambda tree: Expression(tree, problem.variables))

    def __call__(self, tree: ast.expr, run: Evaluation, length: int = 0) -> Array:
        """A number or a curve, or NaN. `length` is that of INDEX."""
        outputs = run.outputs | {INDEX.id: np.arange(length, dtype=float)}
        return next(self._expression(tree).values(RunFrame([run.design], [outputs])))


def curve_names(run: Evaluation) -> list[str]:
    """The outputs of several numbers."""
    arrays = {name: as_array(value) for name, value in run.outputs.items()}
    names = [name for name, array in arrays.items() if array is not None and array.size > 1]
    return [name for name in names if name not in run.design]


def find_charts(problem: Problem, samples: Iterable[Evaluation]) -> list[Chart]:
    """Those that the formulas call for, then one for each curve that is not yet drawn."""
    charts: dict[tuple[str, str], Chart] = {}
    for sample in samples:
        for x, use in _uses(problem, sample):
            y, at = use.part.y, use.part.at(x)
            chart = charts.setdefault((spell(x), spell(y)), Chart(x, y, sample))
            if use.data:
                measured = Measured(use.name, use.data.x or at, use.data.y)
                chart.measured.setdefault(use.name, measured).cases.add(sample.case)
            elif use.levels or at is not x:
                key, stretch = (use.name, spell(at), use.levels), Stretch(use.name, at, use.levels)
                chart.stretches.setdefault(key, stretch).cases.add(sample.case)
    return list(charts.values())


def _uses(problem: Problem, sample: Evaluation) -> Iterator[tuple[ast.expr, "_Use"]]:
    """What the formulas of the sample's case do with its curves, each with the x to draw it on."""
    reader = _Reader(problem, sample)
    uses: list[_Use] = []
    for name, goal, scope in zip(problem.objectives, problem.goals, problem.scopes, strict=True):
        if sample.case in scope.cases:
            uses += reader.uses(goal.tree, name)
    for limit in problem.limits:
        if isinstance(limit.quantity, Expression) and sample.case in limit.scope.cases:
            levels = tuple(filter(math.isfinite, (limit.lower, limit.upper)))
            uses += reader.uses(limit.quantity.tree, limit.label, levels)
    own = curve_names(as_measured(problem, sample))
    uses += [_Use(Part(ast.Name(name, WholeColumn()))) for name in own]
    told = {spell(use.part.y): use.part.x for use in reversed(uses) if use.part.x}
    axes = [use.part.x or reader.axis(use.part.y, told) for use in uses]
    on_an_axis = set(map(spell, axes))
    for use, x in zip(uses, axes, strict=True):
        if use.name or spell(use.part.y) not in on_an_axis:
            yield x, use


@dataclass(frozen=True)
class _Use:
    """A part of a curve, which a formula compares with `data`, limits at `levels` or just takes."""

    part: Part
    name: str = ""
    levels: tuple[float, ...] = ()
    data: Part | None = None


class _Reader:
    """Reads formulas in the light of one run."""

    def __init__(self, problem: Problem, sample: Evaluation) -> None:
        evaluate = Evaluator(problem)
        self._sample, self._value = sample, cache(lambda tree: evaluate(tree, sample))

    def _is_curve(self, tree: ast.expr) -> bool:
        return self._value(tree).size > 1

    def _is_axis(self, tree: ast.expr) -> bool:
        """Whether it runs one way. A solver may repeat a time at a switch, but not most times."""
        values = self._value(tree)
        if values.ndim != 1:
            return False
        steps = np.diff(values)
        one_way = (steps >= 0).all() or (steps <= 0).all()
        return bool(one_way and np.count_nonzero(steps) > len(steps) / 2)

    def uses(self, formula: ast.expr, label: str, levels: tuple[float, ...] = ()) -> Iterator[_Use]:
        """Each curve that the formula makes into a number. `levels` limit the whole formula."""
        limited, levels = self._peel(formula, levels)
        for node in filter(takes_curves, nodes(formula)):
            if self._is_curve(node):
                continue
            # A limit on a sum or an rms is no level of the curve.
            is_level = node is limited and function_of(node) not in ("sum", "rms", "std")
            curve, lines = node, levels if is_level else ()
            if is_reduction(node):
                curve, lines = self._peel(operands(node)[0], lines)
                yield from self._comparisons(curve)
            part = self._part(curve)
            if self._is_curve(part.y) and set(names_in(part.y)) - set(self._sample.design):
                yield _Use(part, label if node is limited else spell(node), lines)

    def _peel(
        self, tree: ast.expr, levels: tuple[float, ...]
    ) -> tuple[ast.expr, tuple[float, ...]]:
        """Take off what hides a curve: abs(y - 1) at the level 0.1 is y at 0.9 and 1.1."""
        match tree:
            case ast.Call(ast.Name("abs"), [inner]):
                return self._peel(inner, (*levels, *(-level for level in levels)))
            case ast.BinOp(inner, ast.Pow(), ast.Constant(2)) if not levels:
                return self._peel(inner, levels)
            case ast.BinOp(inner, ast.Sub(), right) if self._is_fixed_number(right):
                offset = float(self._value(right))
                return self._peel(inner, tuple(level + offset for level in levels))
        return tree, levels

    def _is_fixed_number(self, tree: ast.expr) -> bool:
        return not names_in(tree) and self._value(tree).ndim == 0

    def _comparisons(self, curve: ast.expr) -> list[_Use]:
        """The outermost differences of a simulated and a measured curve, or else their ratios."""
        if takes_curves(curve):
            return self._comparisons(_taken(curve))
        sides = list(filter(self._is_curve, operands(curve)))
        below = [use for side in sides for use in self._comparisons(side)]
        operator = getattr(curve, "op", None)
        compares = isinstance(operator, ast.Sub) or (isinstance(operator, ast.Div) and not below)
        measured = [side for side in sides if not names_in(self._part(side).y)]
        if not (compares and len(sides) == 2 and len(measured) == 1):
            return below
        sides.remove(measured[0])
        part, data = self._part(sides[0]), self._part(measured[0])
        if part.x is None and data.x is not None:  # as in v - interp(i, seen.i, seen.v)
            return [_Use(Part(sides[0], data.at(data.x)), spell(data.y), data=data)]
        return [_Use(part, spell(data.y), data=Part(measured[0]))]

    def _part(self, tree: ast.expr) -> Part:
        match tree:
            case ast.Call(ast.Name("interp"), [new_x, x, y]):
                return Part(y, x, lambda _: new_x)
            case ast.Subscript(curve, index) if self._value(curve).ndim == 1:
                inner = self._part(curve)
                grid = inner.x or (self._masked_by(index, curve) if inner.y is curve else None)
                return Part(inner.y, grid, lambda x: ast.Subscript(inner.at(x), index))
            case ast.BinOp() | ast.UnaryOp() | ast.Call() if not takes_curves(tree):
                return self._part_of_arithmetic(tree)
        return Part(tree)

    def _part_of_arithmetic(self, tree: ast.expr) -> Part:
        """Where all its curves are taken alike, f(y[mask]) is a part of f(y)."""
        parts = {one: self._part(one) for one in operands(tree) if self._is_curve(one)}
        taken = [part for one, part in parts.items() if part.y is not one]
        places = {(spell(one.x or INDEX), spell(one.at(INDEX))) for one in parts.values()}
        if taken and len(places) == 1 and len(taken) == len(parts):
            wholes = [parts[one].y if one in parts else one for one in operands(tree)]
            return Part(_with_operands(tree, wholes), taken[0].x, taken[0].at)
        return Part(tree, next((one.at(one.x) for one in parts.values() if one.x), None))

    def _masked_by(self, index: ast.expr, curve: ast.expr) -> ast.expr | None:
        """The `freq` of gain[freq > 1e6]."""
        if not is_condition(index):
            return None
        leaves = [one for one in nodes(index) if isinstance(one, ast.Name | ast.Constant)]
        others = [one for one in leaves if spell(one) not in names_in(curve) and _is_numeric(one)]
        return next((one for one in others if self._fits(one, curve)), None)

    def _fits(self, x: ast.expr, y: ast.expr) -> bool:
        return self._is_axis(x) and self._value(x).shape == self._value(y).shape

    def axis(self, y: ast.expr, told: dict[str, ast.expr]) -> ast.expr:
        """The x that another formula gives it or its outputs, or its table's first column."""
        names, outputs = names_in(y), self._sample.outputs
        known = [told[text] for text in [spell(y), *names] if text in told]
        columns = [name for name in outputs if is_column(outputs[name])]
        if columns and columns[0] not in names and set(names) & set(columns):
            known.append(ast.Name(columns[0], WholeColumn()))
        return next((x for x in known if self._fits(x, y)), INDEX)


def _is_numeric(leaf: ast.expr) -> bool:
    return not isinstance(getattr(leaf, "value", None), str)


def _taken(tree: ast.expr) -> ast.expr:
    """The curve of a subscript or of `interp`."""
    return operands(tree)[-1 if function_of(tree) == "interp" else 0]


def _with_operands(tree: ast.expr, new: list[ast.expr]) -> ast.expr:
    if isinstance(tree, ast.BinOp):
        return ast.BinOp(new[0], tree.op, new[1])
    if isinstance(tree, ast.UnaryOp):
        return ast.UnaryOp(tree.op, new[0])
    return ast.Call(ast.Name(function_of(tree)), new, [])
