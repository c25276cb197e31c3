"""Variables that exist only `when` a condition holds, and formulas that name them.

An inactive variable is None. A number that is computed from one is absent too, unless it stands
in the branch of an if/else that is not taken. A comparison with an absent number is undecided: a
constraint counts it as met, and everything else as not met.
"""

import ast
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

from saea.problem.frame import CandidateFrame
from saea.problem.quantities import Expression
from saea.problem.syntax import (
    EXISTS,
    is_condition,
    names_in,
    nodes,
    operands,
    with_operands,
)
from saea.problem.variables import Mask


class Activity:
    """`conditions` are by variable, each after those that it names."""

    def __init__(self, conditions: Mapping[str, Expression]) -> None:
        self.conditions = dict(conditions)
        self.parents = list(dict.fromkeys(x for one in conditions.values() for x in one.names))

    def blank(self, columns: dict[str, Any], n: int) -> dict[str, Mask]:
        """Put None in `columns` where a variable is inactive. Returns those places by name."""
        frame, inactive = CandidateFrame(columns, n), {}
        verdicts: dict[str, Mask] = {}  # many variables may share a condition
        for name, condition in self.conditions.items():
            if condition.text not in verdicts:
                verdicts[condition.text] = ~(condition(frame) <= 0)
            inactive[name] = verdicts[condition.text]
            columns[name] = np.array(columns[name], dtype=object)
            columns[name][inactive[name]] = None
        return inactive


class Guard:
    """Rewrites a tree so that it allows for the `conditional` variables being inactive."""

    def __init__(self, tree: ast.expr, conditional: Collection[str]) -> None:
        self._tree, self._conditional = tree, conditional
        self._number, self._condition = cache(self._as_number), cache(self._as_condition)
        self._needs: dict[ast.expr, dict[Any, ast.expr]] = {}  # what must hold for it to exist
        self.needed = bool(conditional) and any(name in conditional for name in names_in(tree))
        for node in nodes(tree) if self.needed else ():  # operands first, so no recursion is deep
            self._number(node)

    def number(self) -> ast.expr:
        return self._number(self._tree) if self.needed else self._tree

    def exists(self) -> ast.expr | None:
        """The condition under which the number exists; None if it always does."""
        return _all(self._needs[self._tree]) if self.needed else None

    def condition(self, undecided: bool) -> ast.expr:
        """The tree as a condition, which comes to `undecided` where a number is absent."""
        return self._condition(self._tree, undecided) if self.needed else self._tree

    def _as_number(self, node: ast.expr) -> ast.expr:
        needs = self._needs[node] = {}
        if is_condition(node):
            return self._condition(node, False)
        if isinstance(node, ast.IfExp):
            test = self._condition(node.test, False)
            body, orelse = (_all(self._needs[one]) for one in (node.body, node.orelse))
            if body or orelse:
                needs[node] = ast.IfExp(test, body or ast.Constant(1), orelse or ast.Constant(1))
            return ast.IfExp(test, self._number(node.body), self._number(node.orelse))
        if isinstance(node, ast.Name) and node.id in self._conditional:
            needs[node.id] = ast.Call(ast.Name(EXISTS), [ast.Name(node.id)], [])
        for one in operands(node):
            needs |= self._needs[one]
        return with_operands(node, self._number)

    def _as_condition(self, node: ast.expr, undecided: bool) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            return with_operands(node, lambda one: self._condition(one, undecided))
        if isinstance(node, ast.UnaryOp) and is_condition(node):
            return _not(self._condition(node.operand, not undecided))
        if isinstance(node, ast.Compare):
            test = with_operands(node, self._number)
            exists = _all({k: x for one in operands(node) for k, x in self._needs[one].items()})
        else:
            test, exists = self._number(node), _all(self._needs[node])
        if exists is None:
            return test
        # Only `or` gets past a NaN, so "exists and test" is written by De Morgan's law.
        either = ast.BoolOp(ast.Or(), [_not(exists), test if undecided else _not(test)])
        return either if undecided else _not(either)


def added_while_inactive(tree: ast.expr, conditions: Mapping[str, Expression]) -> list[str]:
    """The variables without which a whole sum is absent, though its other terms are there.

    What stands in an if/else or beside an `or` is taken to be meant as it is written, and so is
    a comparison whose other side is absent too.
    """

    def terms(node: ast.expr) -> Iterator[ast.expr]:
        if not (isinstance(node, ast.IfExp) or isinstance(getattr(node, "op", None), ast.Or)):
            yield node
            yield from (term for one in operands(node) for term in terms(one))

    def needs(node: ast.expr) -> dict[str, str]:
        names = [one.id for one in terms(node) if isinstance(one, ast.Name)]
        return {conditions[name].text: name for name in names if name in conditions}

    def added(side: ast.expr) -> Iterator[tuple[str, str]]:
        for node in terms(side):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
                for one, other in permutations((node.left, node.right)):
                    own = needs(one).items() if names_in(other) else ()
                    yield from ((when, name) for when, name in own if when not in needs(other))

    found = []
    for node in terms(tree):
        for side, other in permutations(operands(node), 2) if isinstance(node, ast.Compare) else ():
            found += [name for when, name in added(side) if when not in needs(other)]
    return found


def _not(condition: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), condition)


def _all(conditions: Mapping[Any, ast.expr]) -> ast.expr | None:
    return ast.BoolOp(ast.And(), list(conditions.values())) if conditions else None
