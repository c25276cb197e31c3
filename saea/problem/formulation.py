"""From the user's formulas to goals and limits: what each name stands for, and in which cases."""

import ast
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, cast

from saea.checks import suggestion
from saea.errors import InputError
from saea.problem.activity import Activity, Guard
from saea.problem.cases import Across, Scope, Values, split
from saea.problem.constraints import Limit, check_types, read_constraint, without_tolerance
from saea.problem.data import Datum
from saea.problem.derived import Derived
from saea.problem.objective import Objective
from saea.problem.quantities import Expression, FunctionQuantity
from saea.problem.shapes import check_shapes
from saea.problem.syntax import (
    REDUCTIONS,
    is_condition,
    names_in,
    nodes,
    parse,
    substituted,
    takes_curves,
)
from saea.problem.variables import Array, Choice, Sizes, Variable
from saea.record import Design
from saea.text import listing

_NO_RUN = Scope(cases=())


class Formulation:
    """Reads a problem's formulas. Give it the data, then the derived values, then the objectives.

    `settings` has what each case sets, together with the last fidelity. Without cases, its only
    key is "". `every_setting` has those of the other fidelities too.
    """

    def __init__(
        self,
        variables: Mapping[str, Variable],
        settings: Mapping[str, Values],
        every_setting: Sequence[Values],
        taken: Iterable[str],
    ) -> None:
        self._variables, self._settings, self._every_setting = variables, settings, every_setting
        self._cases = {case: one for case, one in settings.items() if case}
        self._set = {key: _as_variable([x[key] for x in every_setting]) for key in every_setting[0]}
        self.inputs = {**variables, **self._set}  # all that is known before a run
        self._conditional = [name for name, one in variables.items() if one.when]
        self._derived: dict[str, ast.expr] = {}
        self._data: list[str] = []
        self.defined: dict[str, ast.expr] = {}  # the names that stand for a tree
        if "pi" not in {*self.inputs, *taken}:
            self.defined["pi"] = ast.Constant(math.pi)
        self.hints: dict[str, str] = {}  # by name, why the simulator may not give such an output

    # Names

    def names_in(self, text: str, known: Iterable[str] = ()) -> list[str]:
        """Those that a formula reads. One that cannot be read is refused later."""
        with suppress(InputError):
            return names_in(parse(without_tolerance(text), [*self._known(text), *known]))
        return []

    def _known(self, text: str) -> list[str]:
        """The names that need no backticks, which `hot-1.gain` would otherwise."""
        odd = [case for case in self._cases if not case.isidentifier() and f"{case}." in text]
        found = [re.findall(rf"{re.escape(case)}(?:\.\w+)+", text) for case in odd]
        return [*self.inputs, *self.defined, *(name for some in found for name in some)]

    def _meanings(self, text: str) -> dict[str, ast.expr]:
        """`defined`, and what `fast.name` stands for in `text` where `name` is no output."""
        meanings = dict(self.defined)
        for name in self.names_in(text) if self._cases else ():
            case, rest = split(name, self._cases)
            if case and name not in self.inputs and (rest in self.inputs or rest in self.defined):
                tree = self.defined.get(rest) or ast.Name(rest)
                meanings.setdefault(name, self._in_case(tree, case))
        return meanings

    def _in_case(self, tree: ast.expr, case: str) -> ast.expr:
        def meaning(node: ast.Name) -> ast.expr:
            if node.id in self._set:
                return ast.Constant(self._settings[case][node.id])
            if node.id in self._variables or split(node.id, self._cases)[0]:
                return node
            return ast.Name(f"{case}.{node.id}", getattr(node, "ctx", ast.Load()))

        return substituted(tree, meaning)

    def _parse(self, text: str) -> ast.expr:
        return parse(text, self._known(text), self._meanings(text))

    def _checked(self, tree: ast.expr, text: str) -> ast.expr:
        check_types(tree, text, self.inputs)
        check_shapes(tree, text, self.inputs)
        return tree

    def _before_a_run(self, text: str, what: str, allowed: Iterable[str], kinds: str) -> ast.expr:
        try:
            tree = self._checked(self._parse(text), text)
        except InputError as error:
            raise InputError(f"{what}: {error}") from None
        for name in names_in(tree):
            if name not in allowed:
                hint = suggestion(name, {*allowed, *self.defined})
                raise InputError(f"{what} names {name!r}, but can read only {kinds}.{hint}")
        return tree

    # What is known before a run

    def add_data(self, data: Mapping[str, Array]) -> None:
        self._data = list(data)
        for name, values in data.items():
            self.defined[name] = ast.Constant(cast(Any, Datum(name, values)))

    def add_derived(self, texts: Mapping[str, str]) -> Derived:
        def uses(text: str) -> list[str]:
            return [split(name, self._cases)[1] for name in self.names_in(text, texts)]

        kinds = "variables, data, other derived values and the values of cases and fidelities"
        for name in _in_order({name: uses(text) for name, text in texts.items()}, "derived values"):
            tree = self._before_a_run(texts[name], f"derived value {name!r}", self.inputs, kinds)
            self.defined[name] = self._derived[name] = tree
        return Derived({name: self._derived[name] for name in texts}, self.inputs)

    def activity(self) -> Activity:
        trees = {}
        for name in self._conditional:
            text, what = str(self._variables[name].when), f"the `when` of {name!r}"
            tree = self._before_a_run(text, what, self._variables, "other variables")
            is_flag = isinstance(tree, ast.Name) and _is_flag(self._variables[tree.id])
            if not (names_in(tree) and (is_condition(tree) or is_flag)):
                raise InputError(
                    f"{what} is {text!r}, which is no condition on other variables; write one like "
                    '"hole == \'round\'" or "ribs > 2"'
                )
            trees[name] = ast.BoolOp(ast.And(), [tree]) if is_flag else tree
        order = _in_order({name: names_in(x) for name, x in trees.items()}, "`when` conditions")
        guarded = {name: Guard(trees[name], self._conditional).condition(False) for name in order}
        return Activity({name: Expression(x, self.inputs) for name, x in guarded.items()})

    def finite_rules(self) -> list[Limit]:
        """No design is run for which a derived value is infinite or NaN."""
        risky, seen = {}, set[ast.expr]()
        for name, tree in self._derived.items():  # each comes after those that it uses
            own = set(nodes(tree)) - seen
            seen |= own
            if any(map(_may_be_undefined, own)):
                risky[name] = tree
        if not risky:
            return []
        zeros = [ast.BinOp(ast.Constant(0), ast.Mult(), tree) for tree in risky.values()]
        tree = ast.BoolOp(
            ast.And(), [ast.Compare(x, [ast.LtE()], [ast.Constant(1)]) for x in zeros]
        )
        rule = Limit(f"{listing(risky)} must be finite", Expression(tree, self.inputs))
        everywhere = {str(i): one for i, one in enumerate(self._every_setting)}
        return self._without_runs(self._guarded(rule), everywhere)

    # Objectives

    def goal(self, name: str, objective: Objective) -> tuple[Expression, Scope, Expression | None]:
        """The quantity behind an objective, its scope, and the condition under which it has a
        value, if there is one. Later formulas may use its name."""
        if objective.expression is not None:
            tree = self.defined[name] = self._parse(objective.expression)
        elif name in self.inputs or name in self.defined:
            tree = self.defined.get(name) or ast.Name(name)
        else:
            tree = self._read_key(name)
        self._checked(tree, name)
        if is_condition(tree) or set(names_in(tree)) <= self._set.keys():
            raise InputError(f"objective {name!r} must be a number that depends on the design")
        guard = Guard(tree, self._conditional)
        own, scope = self._scoped(guard.number(), self._weights(name, objective))
        is_whole = objective.expression is None and name not in self._derived
        is_whole &= not any(split(one, self._cases)[0] for one in names_in(tree))
        goal = Expression(own, self.inputs, name if is_whole else "")
        condition = guard.exists()
        exists = Expression(condition, self.inputs) if condition else None
        if goal.simulated:
            return goal, scope, exists
        if self._set.keys() & goal.names:
            settings = {case: self._settings[case] for case in scope.cases}
            goal = goal.over(Across(settings, objective.sign, scope.weights))
        return goal, _NO_RUN, exists

    def _read_key(self, key: str) -> ast.expr:
        """An objective's key as a formula, or else as an output's name, such as "mass (kg)"."""
        try:
            tree = self._parse(key)
            if not _ends_in_a_unit(key, tree, self.inputs):
                check_shapes(tree, key, self.inputs)
                return tree
        except InputError as error:
            words = set(re.findall(r"[\w.]+", key))
            if re.search(r"\w[(\[]|[-+*/]", key) and words.intersection(self._data):
                raise  # what works on data is meant as a formula
            if set(re.findall(r"(\w+)\(", key)) & {*REDUCTIONS, "interp"}:
                self.hints[key] = f", and it is no formula either: {error}"
        self.defined[key] = ast.Name(key)
        return self.defined[key]

    def _weights(self, name: str, objective: Objective) -> dict[str, float] | None:
        given = objective.cases
        if given is None:
            return None
        if not self._cases:
            raise InputError(
                f"objective {name!r} is a mean over cases, but the problem has none. Add cases, "
                "or for the mean of a curve write mean(...)"
            )
        weights = dict.fromkeys(self._cases, 1.0) if isinstance(given, str) else given
        for case in weights:
            if case not in self._cases:
                raise InputError(
                    f"objective {name!r} weighs {case!r}, but the cases are "
                    f"{listing(self._cases)}.{suggestion(str(case), self._cases)}"
                )
        total = sum(weights.values())
        return {case: weights[case] / total for case in self._cases if weights.get(case)}

    def _scoped(
        self, tree: ast.expr, weights: Mapping[str, float] | None = None
    ) -> tuple[ast.expr, Scope]:
        """A tree for one run, and the cases in which it is worked out."""
        if not self._cases:
            return tree, Scope()
        alike = [key for key in self._set if len({x[key] for x in self._cases.values()}) == 1]
        names = [name for name in names_in(tree) if name not in (*self._variables, *alike)]
        self.hints |= {name: hint for name in names if (hint := self._misspelt(name))}
        cases = [split(name, self._cases)[0] for name in names]
        named = tuple(dict.fromkeys(filter(None, cases)))
        if not (named and all(cases)):
            shares = tuple(weights.values()) if weights else None
            return tree, Scope(tuple(weights or self._cases), shares, named)

        def plain(node: ast.Name) -> ast.expr:  # it is worked out in the first case that it names
            case, rest = split(node.id, self._cases)
            is_own = case == named[0] and node.id not in self._variables
            return ast.Name(rest, getattr(node, "ctx", ast.Load())) if is_own else node

        return substituted(tree, plain), Scope(named[:1], None, named[1:])

    def _misspelt(self, name: str) -> str:
        case, _, rest = name.partition(".")
        hint = suggestion(case, self._cases) if rest and case not in self._cases else ""
        return hint and f", and {case!r} is no case.{hint}"

    # Constraints

    def limits(self, text: str, known: Iterable[str] = ()) -> list[Limit]:
        """Those that a constraint sets. The `known` names need no backticks."""
        text = text.strip()
        found = []
        meanings, known = self._meanings(text), [*self._known(text), *known]
        for limit in map(self._guarded, read_constraint(text, self.inputs, meanings, known)):
            tree, scope = self._scoped(cast(Expression, limit.quantity).tree)
            found.append(replace(limit, quantity=Expression(tree, self.inputs), scope=scope))
        if all(self._set.keys() >= set(cast(Expression, x.quantity).names) for x in found):
            raise InputError(f"constraint {text!r} names no variable and no output")
        return [part for limit in found for part in self._without_runs(limit, self._settings)]

    def _guarded(self, limit: Limit) -> Limit:
        """The limit, which holds where its quantity needs an inactive variable."""
        tree = cast(Expression, limit.quantity).tree
        guard = Guard(tree, self._conditional)
        if not guard.needed:
            return limit
        if is_condition(tree):
            tree = guard.condition(undecided=True)
        elif exists := guard.exists():
            tree = ast.IfExp(exists, guard.number(), ast.Constant(_well_within(limit)))
        else:
            tree = guard.number()
        return replace(limit, quantity=Expression(tree, self.inputs))

    def _without_runs(self, limit: Limit, settings: Mapping[str, Values]) -> list[Limit]:
        """A rule that reads the cases' values limits the largest and the smallest over them."""
        quantity = cast(Expression, limit.quantity)
        if quantity.simulated:
            return [limit]
        settings = _distinct(settings, quantity.names)
        if not any(settings.values()):
            return [replace(limit, scope=_NO_RUN)]
        sides = {1.0: (-math.inf, limit.upper), -1.0: (limit.lower, math.inf)}
        return [
            Limit(limit.label, quantity.over(Across(settings, sign)), *bounds, _NO_RUN)
            for sign, bounds in sides.items()
            if any(map(math.isfinite, bounds))
        ]

    def function_limit(
        self, function: Callable[..., Any], label: str, designs: list[Design], derived: Derived
    ) -> Limit:
        """The function is tried on the `designs`, with the cases in turn."""
        settings = list(self._settings.values())
        count = max(len(designs), len(settings))
        probes = [designs[i % len(designs)] | settings[i % len(settings)] for i in range(count)]
        quantity = FunctionQuantity(function, label, probes, derived if self._derived else None)
        for name in quantity.outputs:
            if split(name, self._cases)[0]:
                raise InputError(
                    f"constraint {label} reads {name!r}, but a function gets one run at a time, "
                    "under plain names. Test the case's values in it, or write it as a formula"
                )
        if quantity.simulated:
            return Limit(label, quantity, scope=Scope(tuple(self._settings)))
        if self._set:
            quantity.across = Across(self._settings)
        return Limit(label, quantity, scope=_NO_RUN)


def _as_variable(values: list[Any]) -> Variable:
    """A variable with the values that the cases or the fidelities give to one name."""
    if any(isinstance(one, str) for one in values):
        return Choice(list(dict.fromkeys(values)))
    return Sizes(list(dict.fromkeys(int(x) if isinstance(x, bool) else x for x in values)))


def _may_be_undefined(node: ast.expr) -> bool:
    """Whether this one operation is any that a polynomial lacks."""
    match node:
        case ast.BinOp(_, ast.Div(), ast.Constant(int() | float() as divisor)):
            return not divisor
        case ast.BinOp(_, ast.Add() | ast.Sub() | ast.Mult()):
            return False
        case ast.BinOp(_, ast.Pow(), ast.Constant(int())):
            return False
    return isinstance(node, ast.BinOp | ast.Call | ast.Subscript)


def _is_flag(variable: Variable) -> bool:
    return isinstance(variable, Choice) and set(variable.options) <= {False, True}


def _distinct(settings: Mapping[str, Values], names: Sequence[str]) -> dict[str, Values]:
    """The values of these names, for the first of the cases that have them alike."""
    firsts: dict[tuple[Any, ...], Any] = {}
    for case, values in settings.items():
        firsts.setdefault(tuple((x, values[x]) for x in names if x in values), case)
    return {case: dict(values) for values, case in firsts.items()}


def _well_within(limit: Limit) -> float:
    if math.isinf(limit.lower):
        return limit.upper - (abs(limit.upper) if abs(limit.upper) > 1e-300 else 1)
    if math.isinf(limit.upper):
        return limit.lower + (abs(limit.lower) if abs(limit.lower) > 1e-300 else 1)
    return (limit.lower + limit.upper) / 2


def _in_order(uses: Mapping[str, Sequence[str]], what: str) -> list[str]:
    """The keys, each after the keys that it uses."""
    try:
        return [name for name in TopologicalSorter(uses).static_order() if name in uses]
    except CycleError as error:
        circle = " needs ".join(reversed(error.args[1]))
        raise InputError(f"the {what} go in a circle: {circle}. Take one of these out") from None


def _ends_in_a_unit(name: str, tree: ast.expr, variables: Mapping[str, Variable]) -> bool:
    """Whether a name only looks like a formula of curves: "mass[kg]", "Cd [1]", "rms (V)"."""
    if re.search(r"\w\s+[\[(][^\[(]*[\])]$", name) and any(map(takes_curves, nodes(tree))):
        return True
    match tree:
        case ast.Subscript(ast.Name(), ast.Name() | ast.BinOp() as unit):
            return not set(names_in(unit)) <= set(variables)
    return False
