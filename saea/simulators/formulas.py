"""Arithmetic in a placeholder, in the language of constraints and objectives."""

import ast
import math
from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.problem.constraints import check_types
from saea.problem.frame import CandidateFrame
from saea.problem.quantities import Expression
from saea.problem.syntax import is_condition, parse
from saea.problem.variables import Array, Choice


class DeckFormula:
    def __init__(self, text: str, known: tuple[str, ...]) -> None:
        self._text = text
        self._tree = parse(text, known, {} if "pi" in known else {"pi": ast.Constant(math.pi)})
        # As a factor, a condition is 1 or 0.
        self._expression = Expression(ast.BinOp(self._tree, ast.Mult(), ast.Constant(1)), known)
        self.names = self._expression.names
        if self._expression.over_curves:
            raise InputError(f"{text!r} works on a curve, and a deck is given only numbers")

    def check(self, samples: Mapping[str, list[Any]]) -> None:
        """Refuse arithmetic on text, and a test for an option that does not exist."""
        worded = [name for name in self.names if str in map(type, samples[name])]
        check_types(self._tree, self._text, {name: Choice(samples[name]) for name in worded})

    def along(self, values: Array) -> Array:
        """A formula of one variable, at each of these values."""
        return self._expression(CandidateFrame({self.names[0]: values}, len(values)))

    def at(self, values: Mapping[str, Any]) -> float | None:
        """Its value for one design; None if that is not finite."""
        columns = {name: np.array([values[name]], dtype=object) for name in self.names}
        value = float(self._expression(CandidateFrame(columns, 1))[0])
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() and _is_whole(self._tree, values) else value


@lru_cache(maxsize=4096)
def read_formula(text: str, known: tuple[str, ...]) -> DeckFormula:
    """Raises InputError if `text` is no formula."""
    return DeckFormula(text, known)


def _is_whole(node: ast.expr, values: Mapping[str, Any]) -> bool:
    """Whether Python would make it an int: 2 * n and round(x), but never n / 2."""
    match node:
        case ast.Name(name):
            return isinstance(values[name], Integral)
        case ast.Constant(constant):
            return isinstance(constant, int)
        case ast.Call(ast.Name("round" | "floor" | "ceil")):
            return True
        case ast.Call(ast.Name("abs" | "min" | "max" | "pow"), parts):
            return all(_is_whole(part, values) for part in parts)
        case ast.UnaryOp(ast.UAdd() | ast.USub(), operand):
            return _is_whole(operand, values)
        case ast.BinOp(left, op, right) if not isinstance(op, ast.Div):
            return _is_whole(left, values) and _is_whole(right, values)
        case ast.IfExp(_, body, orelse):
            return _is_whole(body, values) and _is_whole(orelse, values)
    return is_condition(node)
