"""What is to be optimised: variables, objectives and constraints."""

import ast
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import numpy as np

from saea.checks import finite
from saea.errors import InputError
from saea.problem.constraints import Limit, check_types, read_constraint, without_tolerance
from saea.problem.data import Datum, read_data
from saea.problem.domain import Domain
from saea.problem.faults import explain
from saea.problem.frame import RunFrame, number
from saea.problem.quantities import Expression, FunctionQuantity
from saea.problem.rounding import Rounding
from saea.problem.shapes import check_shapes
from saea.problem.space import Space
from saea.problem.syntax import REDUCTIONS, is_condition, names_in, nodes, parse, takes_curves
from saea.problem.variables import KINDS, Binary, Variable
from saea.record import RESERVED, Cause, Design, Failure

MAX_VARIABLES = 200
MAX_OBJECTIVES = 10
MAX_CONSTRAINTS = 50
_DIRECTIONS = {"min": "min", "minimize": "min", "minimise": "min"}
_DIRECTIONS |= {"max": "max", "maximize": "max", "maximise": "max"}

Constraint = str | Callable[[dict[str, Any]], Any]


def as_list(constraints: Any) -> list[Any]:
    """One constraint may stand for a list of them."""
    single = isinstance(constraints, str) or not isinstance(constraints, Iterable)
    return [constraints] if single else list(constraints)


def check_size(count: int, what: str, least: int, most: int) -> None:
    if not least <= count <= most:
        raise InputError(f"saea takes {least} to {most} {what}, got {count}")


@dataclass(frozen=True)
class Objective:
    """An objective with more to it than a direction.

    `direction` is "min" or "max". `expression` computes it from variables and outputs. `worst`
    bounds the region of interest: the search spends nothing on the front beyond it.

    >>> cost = saea.Objective("min", expression="3 * mass + ribs", worst=40)
    """

    direction: str
    expression: str | None = None
    worst: float | None = None

    def __post_init__(self) -> None:
        direction = _DIRECTIONS.get(str(self.direction).strip().lower())
        if direction is None:
            raise InputError(f"a direction is 'min' or 'max', got {self.direction!r}")
        object.__setattr__(self, "direction", direction)
        if self.worst is not None:
            object.__setattr__(self, "worst", finite(self.worst, "worst"))
        if not isinstance(self.expression, str | None):
            raise InputError(f"an objective's expression is text, got {self.expression!r}")

    @property
    def sign(self) -> float:
        """What the objective is multiplied by to be minimised."""
        return 1.0 if self.direction == "min" else -1.0


class Problem:
    """What to optimise: `variables` and `objectives` by name, under `constraints`.

    An objective is "min", "max" or an `Objective`. Its name is that of an output or a variable, or
    is an expression. A constraint is text, or a function of one dict of variables and outputs that
    returns a number (feasible at <= 0) or True for feasible.

    `data` names measurements for the formulas: each a number, an array, or a table as a DataFrame,
    a dict or a file. The columns of the table `seen` are `seen.x`, `seen.y` and so on.

    >>> saea.Problem({"k": saea.Real(0, 1)}, {"rms(y - seen)": "min"}, data={"seen": [1, 2]}).curves
    ('y',)
    >>> saea.Problem({"span": saea.Real(1, 5)}, {"lift / drag": "max"}, ["2 <= mass <= 5"]).outputs
    ('lift', 'drag', 'mass')
    """

    def __init__(
        self,
        variables: Mapping[str, Variable],
        objectives: Mapping[str, str | Objective],
        constraints: Iterable[Constraint] | Constraint = (),
        data: Mapping[str, Any] | None = None,
    ) -> None:
        _check_names(variables, "variables", MAX_VARIABLES, "{'x': saea.Real(0, 1)}")
        _check_names(objectives, "objectives", MAX_OBJECTIVES, "{'mass': 'min'}")
        for name, variable in variables.items():
            if not isinstance(variable, Variable):
                raise InputError(
                    f"variable {name!r} is {variable!r}; expected saea.Real, Integer, Sizes, "
                    "Choice or Binary"
                )
        self._given = as_list(constraints)
        check_size(len(self._given), "constraints", 0, MAX_CONSTRAINTS)
        self.variables = dict(variables)
        self.space = Space(self.variables)
        self.objectives = {name: _objective(name, one) for name, one in objectives.items()}
        self.signs = np.array([one.sign for one in self.objectives.values()])
        self._defined: dict[str, ast.expr] = {}
        if "pi" not in {*variables, *objectives}:
            self._defined["pi"] = ast.Constant(math.pi)
        self.data = {} if data is None else read_data(data, self._names_used())
        for name, values in self.data.items():
            if name in variables or name in objectives:
                raise InputError(f"data {name!r} is named as a variable or objective; rename it")
            self._defined[name] = ast.Constant(cast(Any, Datum(name, values)))
        self.constants = dict(self._defined)  # pi and the data, as `syntax.parse` takes them
        self._not_formulas: dict[str, str] = {}  # why, for the keys that look like one
        self.goals = [self._goal(name, one) for name, one in self.objectives.items()]
        limits = [limit for i, one in enumerate(self._given) for limit in self._limits(i, one)]
        self.domain = Domain(self.space, [one for one in limits if not one.quantity.simulated])
        self.limits = [one for one in limits if one.quantity.simulated]  # those on outputs
        self.constraints = tuple(dict.fromkeys(limit.label for limit in limits))
        quantities = [*self.goals, *(limit.quantity for limit in limits)]
        self.outputs = tuple(dict.fromkeys(name for one in quantities for name in one.outputs))
        # Those of them inside a reduction, interp or a subscript, where a column counts whole.
        self.curves = tuple(dict.fromkeys(name for one in quantities for name in one.curves))
        self._functions = [one for one in quantities if isinstance(one, FunctionQuantity)]
        needed = {one.text: one for one in [*self.goals, *(one.quantity for one in self.limits)]}
        self._plain = {name: one for name, one in needed.items() if one.plain and one.simulated}
        self._derived = [one for one in needed.values() if not one.plain]

    def _names_used(self) -> list[str]:
        """Those in all the formulas. One that cannot be read is refused later."""
        texts = [one.expression or name for name, one in self.objectives.items()]
        texts += [without_tolerance(one) for one in self._given if isinstance(one, str)]
        names = []
        for i, text in enumerate(texts):
            with suppress(InputError):
                names += names_in(parse(text, [*self.variables, *list(self.objectives)[:i]]))
        return [name for name in dict.fromkeys(names) if name not in self.variables]

    def _goal(self, name: str, objective: Objective) -> Expression:
        """The quantity behind an objective. Later expressions may use its name."""
        known = [*self.variables, *self._defined]
        if objective.expression is not None:
            if name in self.variables:
                raise InputError(f"objective {name!r} has a variable's name; call it otherwise")
            tree = self._defined[name] = parse(objective.expression, known, self._defined)
        else:
            tree = ast.Name(name) if name in known else self._read_key(name, known)
        check_types(tree, name, self.variables)
        check_shapes(tree, name, self.variables)
        alias = name if objective.expression is None else ""
        goal = Expression(tree, self.variables, alias)
        if is_condition(tree) or not goal.names:
            raise InputError(f"objective {name!r} must be a number that depends on the design")
        return goal

    def _read_key(self, key: str, known: list[str]) -> ast.expr:
        """An objective's key as a formula, or else as an output's name, such as "mass (kg)"."""
        try:
            tree = parse(key, known, self._defined)
            if not _ends_in_a_unit(key, tree, self.variables):
                check_shapes(tree, key, self.variables)
                return tree
        except InputError as error:
            words = set(re.findall(r"[\w.]+", key))
            if re.search(r"\w[(\[]|[-+*/]", key) and words & self.data.keys():
                raise  # what works on data is meant as a formula
            if set(re.findall(r"(\w+)\(", key)) & {*REDUCTIONS, "interp"}:
                self._not_formulas[key] = f", and it is no formula either: {error}"
        self._defined[key] = ast.Name(key)
        return self._defined[key]

    def _limits(self, index: int, given: Constraint | Limit) -> list[Limit]:
        if isinstance(given, Limit):
            return [given]
        if isinstance(given, str):
            goals = {goal.text: goal for goal in self.goals}
            limits = read_constraint(given.strip(), self.variables, self._defined)
            return [
                replace(one, quantity=goals.get(one.quantity.text, one.quantity)) for one in limits
            ]
        if not callable(given):
            raise InputError(f"a constraint is text such as 'y <= 5' or a function, got {given!r}")
        label = f"constraint_{index + 1}"
        if (name := getattr(given, "__name__", "")).isidentifier():
            label += f"_{name}"
        probes = self.space.designs(np.random.default_rng(0).random((64, self.space.d)))
        limit = self._given[index] = Limit(label, FunctionQuantity(given, label, probes))
        return [limit]

    def rounded(self, roundings: Mapping[str, Rounding]) -> "Problem":
        """The same problem to store and to judge by, whose search knows how a deck rounds."""
        problem, domain = copy(self), copy(self.domain)
        problem.space = domain.space = Space(self.variables, roundings)
        problem.domain = domain
        return problem

    def to_dict(self) -> dict[str, Any]:
        """The problem as plain JSON values. Of a function, only the label is kept."""
        data = {name: values.tolist() for name, values in self.data.items()}
        return {
            "variables": {
                name: {"kind": type(one).__name__.lower(), **_arguments(one)}
                for name, one in self.variables.items()
            },
            "objectives": {name: asdict(one) for name, one in self.objectives.items()},
            "constraints": [
                one if isinstance(one, str) else {"function": one.label} for one in self._given
            ],
            **({"data": data} if data else {}),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Problem":
        """The inverse of `to_dict`. A function's values are read from the output of its label."""

        def variable(kind: str, **arguments: Any) -> Variable:
            return KINDS[kind](**arguments)

        def stand_in(function: str) -> Any:
            return Limit(function, Expression(ast.Name(function), ()))

        return cls(
            {name: variable(**one) for name, one in stored["variables"].items()},
            {name: Objective(**one) for name, one in stored["objectives"].items()},
            [one if isinstance(one, str) else stand_in(**one) for one in stored["constraints"]],
            stored.get("data"),
        )

    def design(self, values: Mapping[str, Any]) -> Design:
        """The variables among `values`, in order and in native types. Nothing is clipped."""
        if missing := [name for name in self.variables if name not in values]:
            raise InputError(f"a design needs every variable; this one lacks {', '.join(missing)}")
        return {name: one.native(values[name], name) for name, one in self.variables.items()}

    def key(self, design: Design) -> tuple[Any, ...]:
        """Equal for equal designs."""
        return tuple(design[name] for name in self.variables)

    def fault(self, design: Design, outputs: Mapping[str, Any]) -> Failure | None:
        """Why `outputs` are no full result; None if they are."""
        for name, quantity in self._plain.items():
            value = outputs.get(name)
            if math.isfinite(value if type(value) is float else number(value)):
                continue
            if name not in outputs:
                why = self._not_formulas.get(name, "")
                return Failure(Cause.MISSING, f"missing output {name!r}{why}")
            return Failure(Cause.INVALID, explain(quantity, number(value), design, outputs))
        for quantity in self._derived:
            if missing := quantity.missing(design, outputs):
                return Failure(Cause.MISSING, f"missing output {missing[0]!r}")
            value = quantity(RunFrame([design], [outputs]))[0]
            if not math.isfinite(value):
                return Failure(Cause.INVALID, explain(quantity, value, design, outputs))
        return None

    def misfits_alike(self, runs: Sequence[tuple[Design, Mapping[str, Any]]]) -> bool:
        """Whether a formula fails on the curves of all these runs in the very same way.

        A complaint holds the lengths and ranges at fault, so then the design has no part in it.
        """
        for quantity in [*self._plain.values(), *self._derived]:
            if isinstance(quantity, Expression) and not any(quantity.missing(*x) for x in runs):
                complaints = {quantity.complaint(*run) for run in runs}
                values = quantity(RunFrame(*zip(*runs, strict=True)))
                if len(complaints) == 1 and None not in complaints and np.isnan(values).all():
                    return True
        return False

    def function_values(self, design: Design, outputs: Mapping[str, Any]) -> dict[str, float]:
        """The value of each constraint that is a function, by label."""
        return {one.text: float(one(RunFrame([design], [outputs]))[0]) for one in self._functions}

    def allows(self, design: Design) -> str | None:
        """Why `design` must not be simulated; None if it may be."""
        for name, variable in self.variables.items():
            if not variable.contains(design[name]):
                return f"{name} = {design[name]!r} is outside {variable}"
        for rule in self.domain.rules:
            if not rule.margin(rule.quantity(RunFrame([design], [{}])))[0] <= 0:
                return f"it breaks the rule {rule.label!r}"
        return None

    def centre(self) -> Design:
        """A design that obeys the rules, near the middle of the box."""
        X = self.domain.allowed(np.full((1, self.space.d), 0.5))
        if not len(X):
            X = self.domain.sample(100, np.random.default_rng(0))
        return self.space.designs(X[[np.linalg.norm(X - 0.5, axis=1).argmin()]])[0]

    def __repr__(self) -> str:
        directions = {name: one.direction for name, one in self.objectives.items()}
        return f"Problem({self.variables}, {directions}, {list(self.constraints)})"


def _ends_in_a_unit(name: str, tree: ast.expr, variables: Mapping[str, Variable]) -> bool:
    """Whether a name only looks like a formula of curves: "mass[kg]", "Cd [1]", "rms (V)"."""
    if re.search(r"\w\s+[\[(][^\[(]*[\])]$", name) and any(map(takes_curves, nodes(tree))):
        return True
    match tree:
        case ast.Subscript(ast.Name(), ast.Name() | ast.BinOp() as unit):
            return not set(names_in(unit)) <= set(variables)
    return False


def _arguments(variable: Variable) -> dict[str, Any]:
    fields = {} if isinstance(variable, Binary) else asdict(variable)
    return {key: list(x) if isinstance(x, tuple) else x for key, x in fields.items()}


def _objective(name: str, given: str | Objective) -> Objective:
    try:
        return given if isinstance(given, Objective) else Objective(given)
    except InputError as error:
        raise InputError(f"objective {name!r}: {error}") from None


def _check_names(named: Any, what: str, most: int, example: str) -> None:
    if not isinstance(named, Mapping):
        raise InputError(f"{what} must be a dict such as {example}, got {named!r}")
    check_size(len(named), what, 1, most)
    for name in named:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"the names of {what} must be text, got {name!r}")
        if name in RESERVED:
            raise InputError(
                f"{name!r} is a column of every result ({', '.join(RESERVED)}); "
                f"give this one of the {what} another name"
            )
