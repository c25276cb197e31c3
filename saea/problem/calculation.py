"""Work out a tree that `syntax.parse` has checked, for all the rows of a frame at once."""

import ast
import math
from collections.abc import Callable, Collection, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from saea.curves import last_row
from saea.errors import InputError
from saea.problem import batch
from saea.problem.batch import Curves
from saea.problem.data import Datum
from saea.problem.frame import Frame
from saea.problem.interpolation import interpolate
from saea.problem.syntax import (
    EXISTS,
    FUNCTIONS,
    OPERATORS,
    indices_of,
    is_condition,
    is_reduction,
    nodes,
    operands,
    spell,
    text_of,
)

# Sums of decimal fractions miss by a few ulps; an equality allows this share of its sides' size.
EQUALITY_SLACK = 1e-9
_TINY = 5e-324  # the margin by which a strict inequality fails when its sides are equal


class Calculation:
    """Each of the `shared` nodes is worked out once, and the `given` ones never.

    Among plain numbers, a condition on NaN does not hold. With `curves` it is NaN itself, so that
    no mask or count hides a gap.
    """

    def __init__(
        self,
        frame: Frame,
        shared: Collection[ast.expr],
        given: Mapping[ast.expr, Any],
        curves: bool,
    ) -> None:
        self._frame, self._shared, self._curves = frame, shared, curves
        self._given, self._known = given, dict(given)
        self._complaint: tuple[ast.expr | None, list[ast.expr], str] | None = None

    def result(self, tree: ast.expr) -> Any:
        """One number in each row. A condition's is its margin."""
        value = self.margin(tree) if is_condition(tree) else self.value(tree)
        return batch.as_number(value, partial(self._complain, None, [tree]))

    @property
    def complaint(self) -> str | None:
        """The first thing that could not be done with a curve, and the remedy."""
        if self._complaint is None:
            return None
        node, parts, template = self._complaint
        ranges = {
            f"; {spell(one)} runs from {curve.values.min():.7g} to {curve.values.max():.7g}": None
            for one in nodes(parts[-1])
            if not operands(one) and text_of(one) is None
            if isinstance(curve := self.value(one), Curves)
        }
        text = template.format(*map(spell, parts), ranges="".join(ranges))
        return text if node is None else f"in {spell(node)}, {text}"

    def _complain(self, node: ast.expr | None, parts: list[ast.expr], template: str) -> None:
        self._complaint = self._complaint or (node, parts, template)

    def _about(self, node: ast.expr) -> batch.Complain:
        return lambda template: self._complain(node, operands(node), template)

    def _each(self, node: ast.expr, function: Callable[..., Any], *values: Any) -> Any:
        if not self._curves:
            return function(*values)
        return batch.elementwise(function, values, self._about(node))

    def value(self, node: ast.expr) -> Any:
        """The number or the curve in each row. A condition's is 1 or 0."""
        if node in self._known:
            return self._known[node]
        value = self._compute(node)
        if node in self._shared:
            self._known[node] = value
        return value

    def _compute(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._frame.numbers(name)
            case ast.Constant(int() | float() as constant):
                return float(constant)
            case ast.UnaryOp(op, operand) if not (self._curves and is_condition(node)):
                return self._each(node, OPERATORS[type(op)], self.value(operand))
            case ast.BinOp(left, op, right):
                return self._each(node, OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.Call(ast.Name(name), [argument]) if is_reduction(node):
                return batch.reduce_curves(name, self.value(argument), self._about(node))
            case ast.Call(ast.Name("interp"), [x, xp, fp]):
                return interpolate(self.value(x), self.value(xp), self.value(fp), self._about(node))
            case ast.Call(ast.Name(name), [ast.Name(variable)]) if name == EXISTS:
                return (np.asarray(self._frame.values(variable), object) != np.array(None)) * 1.0
            case ast.Call(ast.Name(name), arguments):
                return self._each(node, FUNCTIONS[name], *map(self.value, arguments))
            case ast.IfExp(test, body, orelse):
                values = self.margin(test), self.value(body), self.value(orelse)
                return self._each(node, self._choose, *values)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp():
                return self._each(node, self._choose, self.margin(node), 1.0, 0.0)
            case ast.Subscript(curve):
                return self._subscript(node, self.value(curve))
        datum = getattr(node, "value", None)
        if not isinstance(datum, Datum):
            raise InputError(f"{ast.unparse(node)} is not a number")
        return Curves.of(datum.values) if datum.values.ndim else float(datum.values)

    def _choose(self, margin: Any, if_so: Any, if_not: Any) -> Any:
        chosen = np.where(margin <= 0, if_so, if_not)
        return np.where(np.isnan(margin), np.nan, chosen) if self._curves else chosen

    def _subscript(self, node: ast.Subscript, curves: Any) -> Any:
        indices, complain = indices_of(node), self._about(node)
        if not isinstance(curves, Curves):
            return batch.not_a_curve(complain)
        if len(indices) > len(curves.shape):
            complain(f"{{0}} has {curves.size()}, which {len(indices)} indices are too many for")
            return math.nan
        for axis, index in reversed(list(enumerate(indices))):  # an index takes its axis away
            if isinstance(curves, Curves):
                choose = partial(self._index, node, index)
                curves = batch.along(axis, curves, choose) if axis else choose(curves)
        return curves

    def _index(self, node: ast.Subscript, index: ast.expr, curves: Curves) -> Any:
        complain = partial(self._complain, node, [node.value, index])
        if isinstance(index, ast.Slice):
            bounds = [one and self.value(one) for one in (index.lower, index.upper, index.step)]
            return batch.cut(curves, bounds, complain)
        choose = batch.select if is_condition(index) else batch.take
        return choose(curves, self.value(index), complain)

    def margin(self, node: ast.expr) -> Any:
        """By how much a condition fails in each row: <= 0 where it holds."""
        if isinstance(node, ast.BoolOp):
            worst = np.maximum if isinstance(node.op, ast.And) else self._either
            margins = [self.margin(one) for one in node.values]
            return self._each(node, lambda *each: reduce(worst, each), *margins)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self._each(node, lambda margin: _TINY - margin, self.margin(node.operand))
        if not isinstance(node, ast.Compare):  # a number holds (-1) unless it is zero (1)
            return self._each(node, lambda x: 1 - 2 * np.sign(np.abs(x)), self.value(node))
        op, sides = node.ops[0], (node.left, node.comparators[0])
        two_names = all(isinstance(side, ast.Name) and side not in self._given for side in sides)
        equality = isinstance(op, ast.Eq | ast.NotEq)
        if (equality and two_names) or any(text_of(side) is not None for side in sides):
            given = [self._as_given(side) for side in sides]
            return np.where(OPERATORS[type(op)](*given), -1.0, 1.0)
        return self._each(node, partial(self._compare, op), *map(self.value, sides))

    def _either(self, first: Any, second: Any) -> Any:
        """One side that holds is enough, even if the other is unknown."""
        best = np.fmin(first, second)
        return np.where(best <= 0, best, np.minimum(first, second)) if self._curves else best

    def _compare(self, op: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(op, ast.Eq | ast.NotEq):
            miss = np.abs(left - right) - EQUALITY_SLACK * np.abs(right)
            if isinstance(op, ast.Eq):
                return miss
            return self._choose(miss, 1.0, -1.0) if self._curves else np.where(miss > 0, -1.0, 1.0)
        excess = left - right if isinstance(op, ast.Lt | ast.LtE) else right - left
        return excess + (_TINY if isinstance(op, ast.Lt | ast.Gt) else 0.0)

    def _as_given(self, node: ast.expr) -> Any:
        values = self._frame.values(node.id) if isinstance(node, ast.Name) else [text_of(node)]
        return np.fromiter(map(last_row, values), dtype=object)
