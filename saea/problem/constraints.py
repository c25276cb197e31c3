"""Constraints as limits on quantities."""

import ast
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from saea.checks import finite
from saea.errors import InputError
from saea.problem.cases import Scope
from saea.problem.frame import CandidateFrame
from saea.problem.quantities import Expression, Quantity
from saea.problem.shapes import check_shapes
from saea.problem.syntax import is_condition, names_in, nodes, operands, parse, text_of
from saea.problem.variables import Array, Choice, Variable

_TOLERANCE = re.compile(r"(?=.*=)(.*)(?:\+-|\+/-|±)\s*([\d.]+(?:[eE][-+]?\d+)?)\s*", re.DOTALL)
_MIRROR = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE, ast.Eq: ast.Eq}


@dataclass(frozen=True)
class Limit:
    """lower <= quantity <= upper: one part of the constraint called `label`."""

    label: str
    quantity: Quantity
    lower: float = -math.inf
    upper: float = 0.0
    scope: Scope = Scope()  # noqa: RUF009  (it is frozen)

    def margin(self, values: Array) -> Array:
        """How far `values` lie outside; <= 0 where the limit holds, NaN where they are unknown."""
        return margin(np.where(np.isfinite(values), values, np.nan), self.lower, self.upper)


def margin(values: Array, lower: float | Array, upper: float | Array) -> Array:
    with np.errstate(over="ignore"):
        return np.maximum(lower - values, values - upper)


def read_constraint(
    text: str,
    variables: Mapping[str, Variable],
    defined: Mapping[str, ast.expr],
    known: Collection[str] = (),
) -> list[Limit]:
    """The limits that `text` sets. `defined` and `known` are as for `parse`."""
    match = _TOLERANCE.fullmatch(text)
    tolerance = finite(match[2], f"the tolerance in {text!r}") if match else None
    tree = parse(without_tolerance(text), [*variables, *defined, *known], defined)
    if not is_condition(tree):
        raise InputError(f"constraint {text!r} compares nothing; write it like '{text} <= 0'")
    if not names_in(tree):
        raise InputError(f"constraint {text!r} names no variable and no output")
    if match and not (isinstance(tree, ast.Compare) and isinstance(tree.ops[0], ast.Eq)):
        raise InputError(f"in {text!r}, a tolerance goes with one equality: 'y == 2 +- 0.1'")
    check_types(tree, text, variables)
    check_shapes(tree, text, variables)
    return [_limit(part, text, tolerance, variables) for part in _conjuncts(tree)]


def without_tolerance(text: str) -> str:
    match = _TOLERANCE.fullmatch(text)
    return match[1] if match else text


def check_types(tree: ast.expr, text: str, variables: Mapping[str, Variable]) -> None:
    """Refuse arithmetic on text, and tests for an option that does not exist."""
    numbers = [tree]  # the nodes that stand where a number must
    for node in nodes(tree):
        if not _compares_text(node, text, variables):
            numbers += operands(node)
    for node in numbers:
        variable = variables.get(node.id) if isinstance(node, ast.Name) else None
        wordy = isinstance(variable, Choice) and not all(
            isinstance(option, int | float) for option in variable.options
        )
        if wordy or text_of(node) is not None:
            raise InputError(
                f"in {text!r}, {ast.unparse(node)} is text, which can only be compared with an "
                "option in quotes, as in: alloy == '7075'"
            )


def _compares_text(node: ast.expr, text: str, variables: Mapping[str, Variable]) -> bool:
    """Whether this is a comparison in which text may stand."""
    if not (isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq)):
        return False
    sides = (node.left, node.comparators[0])
    for one, other in (sides, sides[::-1]):
        variable = variables.get(one.id) if isinstance(one, ast.Name) else None
        if isinstance(variable, Choice) and isinstance(other, ast.Constant):
            if not variable.contains(other.value):
                raise InputError(
                    f"in {text!r}, {other.value!r} is not one of {list(variable.options)}"
                )
            return True
        if isinstance(one, ast.Name) and variable is None and text_of(other) is not None:
            return True
    if all(isinstance(one, ast.Constant) for one in sides):  # what `fast.model == 'ff'` comes to
        return True
    return all(isinstance(one, ast.Name) and one.id in variables for one in sides)


def _conjuncts(tree: ast.expr) -> list[ast.expr]:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [part for value in tree.values for part in _conjuncts(value)]
    return [tree]


def _limit(
    tree: ast.expr, label: str, tolerance: float | None, variables: Mapping[str, Variable]
) -> Limit:
    """Limit the quantity that the user named, where there is one: it is the easiest to model."""
    if not isinstance(tree, ast.Compare) or _compares_options(tree, variables):
        condition = tree if is_condition(tree) else ast.BoolOp(ast.And(), [tree])
        return Limit(label, Expression(condition, variables))
    left, op, right = tree.left, type(tree.ops[0]), tree.comparators[0]
    if not names_in(left):
        left, op, right = right, _MIRROR[op], left
    if names_in(right):
        left, right = ast.BinOp(left, ast.Sub(), right), ast.Constant(0)
    bound = finite(Expression(right, ())(CandidateFrame({}, 1))[0], f"the limit in {label!r}")
    quantity = Expression(left, variables)
    if op is ast.Eq:
        if tolerance is None and quantity.simulated:
            raise InputError(
                f"an equality on an output needs a tolerance; write it like '{label} +- 0.01'"
            )
        return Limit(label, quantity, bound - (tolerance or 0), bound + (tolerance or 0))
    if op in (ast.Gt, ast.GtE):
        lower = math.nextafter(bound, math.inf) if op is ast.Gt else bound
        return Limit(label, quantity, lower, math.inf)
    upper = math.nextafter(bound, -math.inf) if op is ast.Lt else bound
    if isinstance(left, ast.Call) and ast.unparse(left.func) == "abs":  # smooth without the kink
        return Limit(label, Expression(left.args[0], variables), -upper, upper)
    return Limit(label, quantity, upper=upper)


def _compares_options(tree: ast.Compare, variables: Mapping[str, Variable]) -> bool:
    if isinstance(tree.ops[0], ast.NotEq):
        return True
    return isinstance(tree.ops[0], ast.Eq) and any(
        (isinstance(side, ast.Constant) and isinstance(side.value, str | bool))
        or (isinstance(side, ast.Name) and isinstance(variables.get(side.id), Choice))
        for side in (tree.left, tree.comparators[0])
    )
