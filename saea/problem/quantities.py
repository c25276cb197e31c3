"""Quantities: numbers computed from a design and its outputs, by an expression or a function."""

import ast
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.problem.frame import Frame, number
from saea.problem.syntax import FUNCTIONS, OPERATORS, names_in, shared_in, spell
from saea.problem.variables import Array
from saea.record import Design

# Sums of decimal fractions miss by a few ulps; an equality allows this share of its sides' size.
EQUALITY_SLACK = 1e-9
_TINY = 5e-324  # the margin by which a strict inequality fails when its sides are equal


def is_condition(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp) or (
        isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    )


def text_of(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


class _Calculation:
    """Works out, in one frame, a tree that `syntax.parse` has checked; each shared node once."""

    def __init__(self, frame: Frame, shared: Collection[ast.expr]) -> None:
        self._frame, self._shared = frame, shared
        self._known: dict[ast.expr, Any] = {}

    def value(self, node: ast.expr) -> Any:
        """The value in each row. A condition's is 1 or 0."""
        if node not in self._shared:
            return self._compute(node)
        if node not in self._known:
            self._known[node] = self._compute(node)
        return self._known[node]

    def _compute(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._frame.numbers(name)
            case ast.Constant(int() | float() as constant):
                return float(constant)
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](self.value(operand))
            case ast.BinOp(left, op, right):
                return OPERATORS[type(op)](self.value(left), self.value(right))
            case ast.Call(ast.Name(name), arguments):
                return FUNCTIONS[name](*map(self.value, arguments))
            case ast.IfExp(test, body, orelse):
                return np.where(self.margin(test) <= 0, self.value(body), self.value(orelse))
            case ast.Compare() | ast.BoolOp():
                return np.where(self.margin(node) <= 0, 1.0, 0.0)
        raise InputError(f"{ast.unparse(node)} is not a number")

    def margin(self, node: ast.expr) -> Any:
        """By how much a condition fails in each row: <= 0 where it holds."""
        if isinstance(node, ast.BoolOp):
            worst = np.maximum if isinstance(node.op, ast.And) else np.fmin
            return reduce(worst, [self.margin(one) for one in node.values])
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return _TINY - self.margin(node.operand)
        if not isinstance(node, ast.Compare):  # a number holds (-1) unless it is zero (1)
            return 1 - 2 * np.sign(np.abs(self.value(node)))
        op, sides = node.ops[0], (node.left, node.comparators[0])
        equality = isinstance(op, ast.Eq | ast.NotEq)
        two_names = all(isinstance(side, ast.Name) for side in sides)
        if (equality and two_names) or any(text_of(side) is not None for side in sides):
            given = [_as_given(side, self._frame) for side in sides]
            return np.where(OPERATORS[type(op)](*given), -1.0, 1.0)
        left, right = map(self.value, sides)
        if equality:
            miss = np.abs(left - right) - EQUALITY_SLACK * np.abs(right)
            return miss if isinstance(op, ast.Eq) else np.where(miss > 0, -1.0, 1.0)
        excess = left - right if isinstance(op, ast.Lt | ast.LtE) else right - left
        return excess + (_TINY if isinstance(op, ast.Lt | ast.Gt) else 0.0)


def _as_given(node: ast.expr, frame: Frame) -> Any:
    values = frame.values(node.id) if isinstance(node, ast.Name) else [text_of(node)]
    return np.array(values, dtype=object)


class Expression:
    """A quantity given as text. That of a condition is its margin.

    `alias` is the name of an output that, where the simulator gives one, is the value itself:
    the objective "L/D" may be an output or a quotient.
    """

    error = ""

    def __init__(self, tree: ast.expr, variables: Collection[str], alias: str = "") -> None:
        self.tree, self.alias = tree, alias
        self.text = spell(tree)
        self._shared = shared_in(tree)
        self.names = names_in(tree)
        self.outputs = [name for name in self.names if name not in variables]
        self.simulated = bool(self.outputs)
        self.plain = isinstance(tree, ast.Name)

    def __call__(self, frame: Frame) -> Array:
        if self.plain:
            return frame.numbers(self.text)
        calculation = _Calculation(frame, self._shared)
        compute = calculation.margin if is_condition(self.tree) else calculation.value
        with np.errstate(all="ignore"):
            value = compute(self.tree)
        value = np.broadcast_to(value, frame.n).astype(float)
        if self.alias:
            given = frame.numbers(self.alias)
            return np.where(np.isnan(given), value, given)
        return value

    def missing(self, design: Design, outputs: Mapping[str, Any]) -> list[str]:
        return [] if self.alias in outputs else [n for n in self.outputs if n not in outputs]


class _WatchedRow(dict[str, Any]):
    """A row that notes the names it was asked for in vain."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        super().__init__(row)
        self.lacking: list[str] = []

    def __missing__(self, name: str) -> Any:
        self.lacking.append(name)
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            self.lacking.append(name)
        return super().get(name, default)


class FunctionQuantity:
    """A quantity given as a function of one dict. True counts as -1 and False as 1.

    Trying it on `probes` shows whether it reads outputs.
    """

    plain = False

    def __init__(
        self, function: Callable[[dict[str, Any]], Any], text: str, probes: Sequence[Design]
    ) -> None:
        self.function, self.text = function, text
        self.error = ""  # what the latest call raised
        rows = [_WatchedRow(design) for design in probes]
        for row in rows:
            self._value(row, strict=True)
        self.outputs = list(dict.fromkeys(name for row in rows for name in row.lacking))
        self.simulated = bool(self.outputs)

    def _value(self, row: _WatchedRow, strict: bool = False) -> float:
        self.error = ""
        try:
            with np.errstate(all="ignore"):
                value = self.function(row)
            if isinstance(value, bool | np.bool_):
                return -1.0 if value else 1.0
            if math.isnan(number(value)) and not isinstance(value, float):
                raise TypeError(f"it returned {value!r}")
            return float(value)
        except Exception as error:
            if strict and not row.lacking and not isinstance(error, ArithmeticError | ValueError):
                raise InputError(
                    f"constraint {self.text} failed ({error}). It gets one dict of variables and "
                    "outputs, and returns a number (feasible at <= 0) or True for feasible"
                ) from error
            self.error = f"{type(error).__name__}: {error}"
            return math.nan

    def __call__(self, frame: Frame) -> Array:
        rows = list(map(_WatchedRow, frame.rows()))
        values = np.array(list(map(self._value, rows)), dtype=float)
        lacking = [name for row in rows for name in row.lacking]
        if lacking and not self.simulated:
            raise InputError(
                f"constraint {self.text} reads the output {lacking[0]!r} only now and then, so it "
                "was taken for a rule on variables; make it read its outputs on every call"
            )
        return values

    def missing(self, design: Design, outputs: Mapping[str, Any]) -> list[str]:
        row = _WatchedRow({**outputs, **design})
        return row.lacking if math.isnan(self._value(row)) else []


Quantity = Expression | FunctionQuantity
