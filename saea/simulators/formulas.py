"""Arithmetic in a placeholder, in the language of constraints and objectives."""

import ast
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.problem.constraints import check_types
from saea.problem.frame import CandidateFrame
from saea.problem.quantities import Expression
from saea.problem.syntax import is_whole, parse
from saea.problem.variables import Array, Choice


class DeckFormula:
    """Names in `defined` stand for their own trees."""

    def __init__(
        self, text: str, known: tuple[str, ...], defined: Mapping[str, ast.expr] | None = None
    ) -> None:
        self._text = text
        constants = {} if "pi" in known else {"pi": ast.Constant(math.pi)}
        self._tree = parse(text, known, {**constants, **(defined or {})})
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
        return int(value) if value.is_integer() and is_whole(self._tree, values) else value


@lru_cache(maxsize=4096)
def read_formula(text: str, known: tuple[str, ...]) -> DeckFormula:
    """Raises InputError if `text` is no formula."""
    return DeckFormula(text, known)
