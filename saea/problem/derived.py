"""Values that are computed from a design before it is run."""

import ast
import math
from collections.abc import Mapping
from typing import Any

from saea.problem.activity import Guard
from saea.problem.frame import Frame
from saea.problem.quantities import Expression
from saea.problem.syntax import is_condition, is_whole
from saea.problem.variables import Variable, samples_of


class Derived:
    """`trees` read only `inputs`: the variables, and the values of cases and fidelities."""

    def __init__(self, trees: Mapping[str, ast.expr], inputs: Mapping[str, Variable]) -> None:
        conditional = [name for name, one in inputs.items() if one.when]
        whole = [name for name, one in inputs.items() if _are_whole(samples_of(one))]
        typical = dict.fromkeys(inputs, 0.0) | dict.fromkeys(whole, 0)
        self._parts: dict[str, tuple[Expression, type]] = {}
        for name, tree in trees.items():
            # As a factor, a condition is 1 or 0.
            number = ast.BinOp(Guard(tree, conditional).number(), ast.Mult(), ast.Constant(1))
            kind = bool if is_condition(tree) else int if is_whole(tree, typical) else float
            self._parts[name] = Expression(number, inputs), kind

    def __call__(self, frame: Frame) -> list[dict[str, Any]]:
        """The values in each row. One that is no finite number is None."""
        rows: list[dict[str, Any]] = [{} for _ in range(frame.n)]
        for name, (quantity, kind) in self._parts.items():
            for row, x in zip(rows, quantity(frame).tolist(), strict=True):
                row[name] = kind(x) if x.is_integer() else x if math.isfinite(x) else None
        return rows


def _are_whole(values: list[Any]) -> bool:
    return all(isinstance(one, int) for one in values)
