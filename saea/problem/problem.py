"""What is to be optimised: variables, objectives and constraints."""

import ast
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import compress
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.problem.cases import (
    Fidelity,
    Scope,
    Values,
    check_labels,
    read_cases,
    read_fidelities,
    split,
)
from saea.problem.constraints import Limit
from saea.problem.data import read_data
from saea.problem.domain import Domain
from saea.problem.formulation import Formulation
from saea.problem.frame import CandidateFrame, CrossedFrame, RunFrame
from saea.problem.names import check_apart, check_names, check_size
from saea.problem.needs import Needs, fault_of_trial
from saea.problem.objective import Objective as Objective
from saea.problem.quantities import Expression, FunctionQuantity
from saea.problem.rounding import Rounding
from saea.problem.space import Space
from saea.problem.variables import KINDS, Array, Variable, samples_of, share
from saea.record import Design, Failure
from saea.text import listing

MAX_VARIABLES = 200
MAX_OBJECTIVES = 10
MAX_CONSTRAINTS = 50
MAX_DERIVED = 200
MIN_YIELD = 0.95  # unless the user says otherwise

Constraint = str | Callable[[dict[str, Any]], Any]


def as_list(constraints: Any) -> list[Any]:
    """One constraint may stand for a list of them."""
    single = isinstance(constraints, str) or not isinstance(constraints, Iterable)
    return [constraints] if single else list(constraints)


class Problem:
    """What to optimise: `variables` and `objectives` by name, under `constraints`.

    An objective is "min", "max" or an `Objective`. Its name is that of an output or a variable, or
    is an expression. A constraint is text, or a function of one dict of variables and outputs that
    returns a number (feasible at <= 0) or True for feasible. Without objectives, a study seeks one
    design that meets the constraints.

    `data` names measurements for the formulas: each a number, an array, or a table as a DataFrame,
    a dict or a file. The columns of the table `seen` are `seen.x`, `seen.y` and so on.

    `derived` names formulas of the variables, for the simulator and for other formulas. `cases`
    gives the values of each load case: a limit must hold in all, an objective is the worst unless
    it says otherwise, and `fast.gain` is one case's output. `fidelities` are `Fidelity`s by name,
    from the cheapest to the truth. `min_yield` is the share of a design's copies that should be
    feasible when variables have a tolerance, by default 0.95.

    >>> saea.Problem({"k": saea.Real(0, 1)}, {"rms(y - seen)": "min"}, data={"seen": [1, 2]}).curves
    ('y',)
    >>> saea.Problem({"span": saea.Real(1, 5)}, {"lift / drag": "max"}, ["2 <= mass <= 5"]).outputs
    ('lift', 'drag', 'mass')
    >>> loads = {"up": {"load": 5}, "down": {"load": -9}}
    >>> bar, radius = {"d": saea.Real(1, 5)}, {"r": "d / 2"}
    >>> rod = saea.Problem(bar, {"sag": "min"}, derived=radius, cases=loads)
    >>> rod.inputs({"d": 3.0}, "down")
    {'d': 3.0, 'load': -9, 'r': 1.5}
    """

    def __init__(
        self,
        variables: Mapping[str, Variable],
        objectives: Mapping[str, str | Objective] | None = None,
        constraints: Iterable[Constraint] | Constraint = (),
        data: Mapping[str, Any] | None = None,
        *,
        derived: Mapping[str, str] | None = None,
        cases: Mapping[str, Mapping[str, Any]] | None = None,
        fidelities: Mapping[str, Fidelity] | None = None,
        min_yield: float | None = None,
    ) -> None:
        check_names(variables, "variables", MAX_VARIABLES, "{'x': saea.Real(0, 1)}")
        objectives = {} if objectives is None else objectives
        check_names(objectives, "objectives", MAX_OBJECTIVES, "{'mass': 'min'}", least=0)
        for name, variable in variables.items():
            if not isinstance(variable, Variable):
                raise InputError(
                    f"variable {name!r} is {variable!r}; expected saea.Real, Integer, Sizes, "
                    "Choice or Binary"
                )
        self._given = as_list(constraints)
        check_size(len(self._given), "constraints", 0, MAX_CONSTRAINTS)
        self.variables = dict(variables)
        self.objectives = {name: _objective(name, one) for name, one in objectives.items()}
        self.signs = np.array([one.sign for one in self.objectives.values()])
        self.derived = {} if derived is None else _derived(derived)
        self.cases = {} if cases is None else read_cases(cases)
        self.fidelities = {} if fidelities is None else read_fidelities(fidelities)
        self.coarse = list(self.fidelities)[:-1]  # in runs, the last fidelity goes by ""
        check_labels(list(self.cases), self.coarse)
        self.toleranced = [name for name, one in self.variables.items() if one.tolerance]
        self.min_yield = _min_yield(min_yield, bool(self.toleranced))

        truth = {case: self.settings(case) for case in self.cases or [""]}
        coarse = [self.settings(case, fidelity) for case in truth for fidelity in self.coarse]
        taken = [*self.objectives, *self.derived]
        self._formulas = Formulation(self.variables, truth, [*truth.values(), *coarse], taken)
        self.data = {} if data is None else read_data(data, self._names_used())
        self._refuse_clashes([] if data is None else list(data.keys()))
        self._formulas.add_data(self.data)
        self.derive = self._formulas.add_derived(self.derived)
        self.constants = dict(self._formulas.defined)  # pi, data and derived values, as trees
        self.input_names = [*self._formulas.inputs, *self.derived]
        self.space = Space(self.variables, activity=self._formulas.activity())
        # The variables that a design may leave out.
        self.optional = list(dict.fromkeys([*self.space.fixed, *self.space.activity.conditions]))
        if self.derived:
            self.input_samples()  # which refuses a derived value that never is a number

        goals = [self._goal(name, one) for name, one in self.objectives.items()]
        self.goals, self.scopes = [goal for goal, _ in goals], [scope for _, scope in goals]
        limits = [limit for i, one in enumerate(self._given) for limit in self._limits(i, one)]
        rules = [one for one in limits if not one.quantity.simulated]
        self.domain = Domain(self.space, [*rules, *self._formulas.finite_rules()])
        self.limits = [one for one in limits if one.quantity.simulated]  # those on outputs
        if not (self.goals or self.limits):
            raise InputError(
                "there is nothing to seek. Give objectives, such as mass = 'min', or constraints "
                "on outputs, such as 'stress <= 200'"
            )
        self.constraints = tuple(dict.fromkeys(limit.label for limit in limits))
        quantities = [*self.goals, *(limit.quantity for limit in limits)]
        self.outputs = self._plainly(name for one in quantities for name in one.outputs)
        # Those of them inside a reduction, interp or a subscript, where a column counts whole.
        self.curves = self._plainly(name for one in quantities for name in one.curves)
        self._functions = [one for one in quantities if isinstance(one, FunctionQuantity)]

        scoped = [*goals, *((limit.quantity, limit.scope) for limit in self.limits)]
        counted = {case for _, scope in scoped for case in (*scope.cases, *scope.reads)}
        self.needed_cases = [case for case in truth if case in counted or not counted]
        self.needs = {case: Needs(case, scoped, self._formulas.hints) for case in self.needed_cases}

    def _plainly(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.split(name)[1] for name in names))

    def _names_used(self) -> list[str]:
        """Those in all the formulas."""
        texts = [one.expression or name for name, one in self.objectives.items()]
        texts += [one for one in self._given if isinstance(one, str)]
        texts += [*self.derived.values(), *(x.when for x in self.variables.values() if x.when)]
        names = []
        for i, text in enumerate(texts):
            names += self._formulas.names_in(text, [*self.derived, *list(self.objectives)[:i]])
        return [name for name in dict.fromkeys(names) if name not in self.variables]

    def _refuse_clashes(self, tables: list[str]) -> None:
        """A name in a formula must have one meaning."""
        for name in self.data:
            if name in self.variables or name in self.objectives:
                raise InputError(f"data {name!r} is named as a variable or objective; rename it")
        computed = [name for name, one in self.objectives.items() if one.expression is not None]
        for name in self.variables.keys() & computed:
            raise InputError(f"objective {name!r} has a variable's name; call it otherwise")
        check_apart(
            {
                "a variable": self.variables,
                "a derived value": self.derived,
                "data": self.data,
                "a value of the cases": next(iter(self.cases.values()), ()),
                "a value of the fidelities": self.settings(),
                "an objective with an expression": computed,
            }
        )
        check_apart({"a variable": self.variables, "a case": self.cases})
        check_apart({"data": tables, "a case": self.cases})
        columns = compress(("case", "fidelity"), (self.cases, self.fidelities))
        shown = [*self.variables, *self.objectives, *self.derived]
        check_apart({"a variable, objective or derived value": shown, "a column of runs": columns})

    def _probes(self, n: int) -> Array:
        """X on which formulas and functions are tried."""
        return np.random.default_rng(0).random((n, self.space.d))

    def _goal(self, name: str, objective: Objective) -> tuple[Expression, Scope]:
        goal, scope, exists = self._formulas.goal(name, objective)
        if exists:
            columns = self.space.columns(self._probes(1000))
            settings = [self.settings(case) for case in self.cases or [""]]
            if (exists(CrossedFrame(CandidateFrame(columns, 1000), settings)) > 0).any():
                x = next(x for x in exists.names if x in self.space.activity.conditions)
                raise InputError(
                    f"objective {name!r} has no value where {x} is inactive. Say what counts "
                    f"there, as in: ({x} if {self.variables[x].when} else 0)"
                )
        return goal, scope

    def _limits(self, index: int, given: Constraint | Limit) -> list[Limit]:
        if isinstance(given, Limit):
            return [given]
        if isinstance(given, str):
            goals = {goal.text: goal for goal in self.goals if not goal.across}
            return [
                replace(one, quantity=goals.get(one.quantity.text, one.quantity))
                for one in self.read_limits(given)
            ]
        if not callable(given):
            raise InputError(f"a constraint is text such as 'y <= 5' or a function, got {given!r}")
        label = f"constraint_{index + 1}"
        if (name := getattr(given, "__name__", "")).isidentifier():
            label += f"_{name}"
        designs = self.space.designs(self._probes(64))
        self._given[index] = self._formulas.function_limit(given, label, designs, self.derive)
        return [self._given[index]]

    def read_limits(self, text: str, known: Iterable[str] = ()) -> list[Limit]:
        """The limits that `text` would set as a constraint. `known` names need no backticks."""
        return self._formulas.limits(text, known)

    def rounded(self, roundings: Mapping[str, Rounding]) -> "Problem":
        """The same problem to store and to judge by, whose search knows how a deck rounds."""
        problem, domain = copy(self), copy(self.domain)
        problem.space = domain.space = Space(self.variables, roundings, self.space.activity)
        problem.domain = domain
        return problem

    def to_dict(self) -> dict[str, Any]:
        """The problem as plain JSON values. Of a function, only the label is kept."""
        optional = {
            "data": {name: values.tolist() for name, values in self.data.items()},
            "derived": dict(self.derived),
            "cases": {name: dict(values) for name, values in self.cases.items()},
            "fidelities": {name: asdict(one) for name, one in self.fidelities.items()},
            "min_yield": self.min_yield,
        }

        def function(limit: Limit) -> dict[str, Any]:
            cases = list(limit.scope.cases or self.needed_cases)  # a rule's value is in every run
            is_narrow = self.cases and cases != list(self.cases)
            return {"function": limit.label, **({"cases": cases} if is_narrow else {})}

        return {
            "variables": {
                name: {"kind": type(one).__name__.lower(), **_stored(one)}
                for name, one in self.variables.items()
            },
            "objectives": {name: _stored(one) for name, one in self.objectives.items()},
            "constraints": [one if isinstance(one, str) else function(one) for one in self._given],
            **{key: value for key, value in optional.items() if value},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Problem":
        """The inverse of `to_dict`. A function's values are read from the output of its label."""

        def variable(kind: str, **arguments: Any) -> Variable:
            return KINDS[kind](**arguments)

        def stand_in(function: str, cases: Sequence[str] = ()) -> Any:
            scope = Scope(tuple(cases or stored.get("cases") or [""]))
            return Limit(function, Expression(ast.Name(function), ()), scope=scope)

        return cls(
            {name: variable(**one) for name, one in stored["variables"].items()},
            {name: Objective(**one) for name, one in stored["objectives"].items()},
            [one if isinstance(one, str) else stand_in(**one) for one in stored["constraints"]],
            stored.get("data"),
            derived=stored.get("derived"),
            cases=stored.get("cases"),
            fidelities={name: Fidelity(**x) for name, x in stored.get("fidelities", {}).items()},
            min_yield=stored.get("min_yield"),
        )

    def design(self, values: Mapping[str, Any]) -> Design:
        """The variables among `values`, in order and in native types. Nothing is clipped.

        A fixed variable may be left out. An inactive one is None, whatever was given for it.
        """
        fixed, conditions = self.space.fixed, self.space.activity.conditions
        given = {name: values[name] for name in self.variables if name in values}
        given |= {name: value for name, value in fixed.items() if _is_blank(given.get(name))}
        if missing := [x for x in self.variables if x not in given and x not in conditions]:
            raise InputError(f"a design needs every variable; this one lacks {', '.join(missing)}")
        design = {
            name: None if name in conditions else one.native(given[name], name)
            for name, one in self.variables.items()
        }
        for name, condition in conditions.items():
            if condition(RunFrame([design], [{}]))[0] <= 0:
                variable, value = self.variables[name], given.get(name)
                if _is_blank(value) and not (
                    isinstance(value, str) and value in samples_of(variable)
                ):
                    raise InputError(f"this design lacks {self._active(name)}")
                design[name] = variable.native(value, name)
        return design

    def _active(self, name: str) -> str:
        return f"{name}, which it needs when {self.variables[name].when}"

    def settings(self, case: str = "", fidelity: str = "") -> Values:
        """The values that a case and a fidelity set. The last fidelity may be called ""."""
        values = dict(self.cases.get(case, ()))
        if chosen := self.fidelities.get(fidelity or next(reversed(self.fidelities), "")):
            values |= chosen.set
        return values

    def inputs(self, design: Design, case: str = "", fidelity: str = "") -> dict[str, Any]:
        """All that a simulator gets: the variables, the values that the case and the fidelity set,
        and the derived values. An inactive variable has the middle of its range."""
        if case not in (self.cases or [""]):
            raise InputError(f"case must be one of [{listing(self.cases)}], got {case!r}")
        if fidelity not in ("", *self.fidelities):
            raise InputError(
                f"fidelity must be one of [{listing(self.fidelities)}], got {fidelity!r}"
            )
        settings = self.settings(case, fidelity)
        inputs = self.space.filled(design) | settings
        if self.derived:
            own, filled = self.derive(RunFrame([design, inputs], [settings] * 2))
            inputs |= {name: (filled[name] or 0) if x is None else x for name, x in own.items()}
        return inputs

    @property
    def is_plain(self) -> bool:
        """Whether a simulator gets just the design, and a run is judged by its outputs alone."""
        more = self.cases, self.fidelities, self.derived, self.space.activity.conditions
        return not (any(more) or self._functions)

    def input_samples(self) -> dict[str, list[Any]]:
        """For each input, the values to try a deck on: all of a few, or the least and the most."""
        samples = {name: samples_of(one) for name, one in self.variables.items()}
        cases, fidelities = self.cases or [""], self.fidelities or [""]
        settings = [self.settings(case, fidelity) for case in cases for fidelity in fidelities]
        samples |= {key: list(dict.fromkeys(x[key] for x in settings)) for key in settings[0]}
        if self.derived:
            X = self._probes(max(256, len(settings)))
            designs = list(map(self.space.filled, self.space.designs(X)))
            rows = self.derive(RunFrame(designs, (settings * len(X))[: len(X)]))
            for name, text in self.derived.items():
                values = [row[name] for row in rows if row[name] is not None]
                if not values:
                    raise InputError(
                        f"derived value {name!r} is {text!r}, which is no finite number in any of "
                        f"{len(X)} designs. Mend it, or the bounds of its variables"
                    )
                samples[name] = [min(values), max(values)]
        return samples

    def split(self, name: str) -> tuple[str, str]:
        """("fast", "gain") for the output `fast.gain` of a trial. Any other has the case ""."""
        return split(name, self.cases)

    def outputs_in(self, case: str) -> tuple[str, ...]:
        """The outputs that the problem reads in a run of this case."""
        return self.needs[case].outputs if case in self.needs else ()

    def scatter(self, designs: Sequence[Design], normal: Array) -> list[Design]:
        """Copies of the designs as built: k of the first, then k of the next, and so on.

        `normal` holds standard normal draws: k rows, and a column for each of `toleranced`. The
        scattered values are floats, and may lie outside the bounds.
        """
        copies = []
        for design in designs:
            built = {
                name: (x + self.variables[name].deviation(np.array(float(x))) * z).tolist()
                for name, z in zip(self.toleranced, np.transpose(normal), strict=True)
                if (x := design[name]) is not None
            }
            copies += [
                design | {name: built[name][i] for name in built} for i in range(len(normal))
            ]
        return copies

    def key(self, design: Design) -> tuple[Any, ...]:
        """Equal for equal designs."""
        return tuple(design[name] for name in self.variables)

    def fault(
        self, design: Design, outputs: Mapping[str, Any], case: str = "", fidelity: str = ""
    ) -> Failure | None:
        """Why the `outputs` of a run are not all that its case needs; None if they are.

        Where there are cases and none is named, they are a trial's: `fast.gain` and so on.
        """
        if self.cases and not case:
            return fault_of_trial(self.needs, self.settings, design, outputs)
        needs = self.needs.get(case)
        return needs.fault(design, self.with_settings(outputs, case, fidelity)) if needs else None

    def with_settings(self, outputs: Mapping[str, Any], case: str, fidelity: str = "") -> Any:
        """A run's outputs as formulas see them. A value that is set hides an output of its name."""
        if not (self.cases or self.fidelities):
            return outputs
        return {**outputs, **self.settings(case, fidelity)}

    def misfits_alike(
        self, runs: Sequence[tuple[Design, Mapping[str, Any]]], case: str = ""
    ) -> bool:
        """Whether a formula fails on the curves of all these runs in the very same way.

        A complaint holds the lengths and ranges at fault, so then the design has no part in it.
        """
        case = case or self.needed_cases[0]
        seen = [(design, self.with_settings(outputs, case)) for design, outputs in runs]
        return case in self.needs and self.needs[case].misfits_alike(seen)

    def function_values(
        self, design: Design, outputs: Mapping[str, Any], case: str = "", fidelity: str = ""
    ) -> dict[str, float]:
        """The value of each constraint that is a function, by label."""
        if not self._functions:
            return {}
        frame = RunFrame([design], [self.with_settings(outputs, case, fidelity)])
        return {one.text: float(one(frame)[0]) for one in self._functions}

    def allows(self, design: Design) -> str | None:
        """Why `design` must not be simulated; None if it may be."""
        [design] = self.space.blanked([design])
        for name, condition in self.space.activity.conditions.items():
            if design[name] is None and condition(RunFrame([design], [{}]))[0] <= 0:
                return f"it lacks {self._active(name)}"
        for name, variable in self.variables.items():
            if not variable.contains(design[name]):
                return f"{name} = {design[name]!r} is outside {variable}"
        broken = self.broken_rules(design)
        return f"it breaks the rule {broken[0].label!r}" if broken else None

    def broken_rules(self, design: Design) -> list[Limit]:
        frame = RunFrame([design], [{}])
        return [one for one in self.domain.rules if not one.margin(one.quantity(frame))[0] <= 0]

    def centre(self) -> Design:
        """A design that obeys the rules, near the middle of the box."""
        X = self.domain.allowed(np.full((1, self.space.d), 0.5))
        if not len(X):
            X = self.domain.sample(100, np.random.default_rng(0))
        return self.space.designs(X[[np.linalg.norm(X - 0.5, axis=1).argmin()]])[0]

    def __repr__(self) -> str:
        directions = {name: one.direction for name, one in self.objectives.items()}
        named = {"derived": self.derived, "cases": self.cases, "fidelities": self.fidelities}
        more = "".join(f", {key}={value}" for key, value in named.items() if value)
        return f"Problem({self.variables}, {directions}, {list(self.constraints)}{more})"


def _stored(given: Variable | Objective) -> dict[str, Any]:
    fields = asdict(given) if isinstance(given, Objective) else given.arguments()
    if "cases" in fields and not fields["cases"]:  # so that earlier studies read as unchanged
        del fields["cases"]
    return {key: list(x) if isinstance(x, tuple) else x for key, x in fields.items()}


def _is_blank(value: Any) -> bool:
    """Whether this is how a table leaves a cell empty."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or str(value).strip() in ("", "<NA>")


def _derived(given: Any) -> dict[str, str]:
    check_names(given, "derived values", MAX_DERIVED, "{'radius': 'diameter / 2'}", least=0)
    for name, formula in given.items():
        if not isinstance(formula, str | int | float):
            raise InputError(
                f"derived value {name!r} is a formula in text, such as 'diameter / 2'; got "
                f"{formula!r:.80}"
            )
    return {name: str(formula) for name, formula in given.items()}


def _min_yield(given: Any, has_tolerances: bool) -> float | None:
    if given is None:
        return MIN_YIELD if has_tolerances else None
    if not 0 < (least := share(given, "min_yield")) < 1:
        raise InputError(f"min_yield must be above 0 and below 1, such as 0.95; got {given!r}")
    if not has_tolerances:
        raise InputError("min_yield needs a variable with a tolerance; give one, or leave it out")
    return least


def _objective(name: str, given: str | Objective) -> Objective:
    try:
        return given if isinstance(given, Objective) else Objective(given)
    except InputError as error:
        raise InputError(f"objective {name!r}: {error}") from None
