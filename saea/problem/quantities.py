"""Quantities: numbers computed from a design and its outputs, by an expression or a function."""

import ast
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from simpleeval import SimpleEval

from saea.errors import InputError
from saea.problem.frame import Frame, number
from saea.problem.syntax import FUNCTIONS, OPERATORS, names_in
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


class _Evaluator(SimpleEval):  # type: ignore[misc]
    """simpleeval on whole columns. A condition has a margin too, which is <= 0 where it holds."""

    def __init__(self) -> None:
        super().__init__(operators=OPERATORS, functions=FUNCTIONS)
        self.frame: Frame
        self.nodes |= {
            ast.Name: lambda node: self.frame.numbers(node.id),
            ast.Constant: lambda node: float(node.value),
            ast.Compare: self._truth,
            ast.BoolOp: self._truth,
            ast.IfExp: lambda node: np.where(
                self._truth(node.test), self.value(node.body), self.value(node.orelse)
            ),
        }

    def value(self, node: ast.expr) -> Any:
        return self.eval("", previously_parsed=node)

    def _truth(self, node: ast.expr) -> Any:
        return (self.margin(node) <= 0) * 1.0

    def margin(self, node: ast.expr) -> Any:
        if isinstance(node, ast.BoolOp):
            worst = np.maximum if isinstance(node.op, ast.And) else np.fmin
            return reduce(worst, map(self.margin, node.values))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return _TINY - self.margin(node.operand)
        if not isinstance(node, ast.Compare):
            return 1 - 2 * np.sign(np.abs(self.value(node)))
        op, sides = node.ops[0], (node.left, node.comparators[0])
        if any(text_of(side) is not None for side in sides):
            return np.where(OPERATORS[type(op)](*map(self._as_text, sides)), -1.0, 1.0)
        if isinstance(op, ast.Eq | ast.NotEq) and all(isinstance(one, ast.Name) for one in sides):
            return np.where(OPERATORS[type(op)](*map(self._as_text, sides)), -1.0, 1.0)
        left, right = map(self.value, sides)
        if isinstance(op, ast.Eq | ast.NotEq):
            miss = np.abs(left - right) - EQUALITY_SLACK * np.abs(right)
            return miss if isinstance(op, ast.Eq) else np.where(miss > 0, -1.0, 1.0)
        excess = left - right if isinstance(op, ast.Lt | ast.LtE) else right - left
        return excess + _TINY * isinstance(op, ast.Lt | ast.Gt)

    def _as_text(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return np.array(self.frame.values(node.id), dtype=object)
        return np.array([text_of(node)], dtype=object)


class Expression:
    """A quantity given as text. That of a condition is its margin.

    `alias` is the name of an output that, where the simulator gives one, is the value itself:
    the objective "L/D" may be an output or a quotient.
    """

    error = ""

    def __init__(self, tree: ast.expr, variables: Collection[str], alias: str = "") -> None:
        self.tree, self.alias = tree, alias
        self.text = ast.unparse(tree)
        self.names = names_in(tree)
        self.outputs = [name for name in self.names if name not in variables]
        self.simulated = bool(self.outputs)
        self.plain = isinstance(tree, ast.Name)

    def __call__(self, frame: Frame) -> Array:
        if self.plain:
            return frame.numbers(self.text)
        evaluator = _Evaluator()
        evaluator.frame = frame
        with np.errstate(all="ignore"):
            value = (evaluator.margin if is_condition(self.tree) else evaluator.value)(self.tree)
        value = np.broadcast_to(value, frame.n).astype(float)
        if self.alias:
            given = frame.numbers(self.alias)
            return np.where(np.isnan(given), value, given)
        return value

    def missing(self, design: Design, outputs: Mapping[str, Any]) -> list[str]:
        return [] if self.alias in outputs else [n for n in self.outputs if n not in outputs]


class _Asked(dict[str, Any]):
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
        rows = [_Asked(design) for design in probes]
        for row in rows:
            self._value(row, strict=True)
        self.outputs = list(dict.fromkeys(chain.from_iterable(row.lacking for row in rows)))
        self.simulated = bool(self.outputs)

    def _value(self, row: _Asked, strict: bool = False) -> float:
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
        rows = list(map(_Asked, frame.rows()))
        values = np.array(list(map(self._value, rows)), dtype=float)
        if not self.simulated and (lacking := [name for row in rows for name in row.lacking]):
            raise InputError(
                f"constraint {self.text} reads the output {lacking[0]!r} only now and then, so it "
                "was taken for a rule on variables; make it read its outputs on every call"
            )
        return values

    def missing(self, design: Design, outputs: Mapping[str, Any]) -> list[str]:
        row = _Asked({**outputs, **design})
        return row.lacking if math.isnan(self._value(row)) else []


Quantity = Expression | FunctionQuantity
