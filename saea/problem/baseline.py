"""Today's design, of which the user may give only some values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from saea.checks import suggestion
from saea.errors import InputError
from saea.problem.problem import Problem
from saea.problem.variables import Choice
from saea.record import Design
from saea.text import listing, show


def read_baseline(problem: Problem, given: Any) -> dict[str, Any]:
    """The values that are given, checked and by name. False stands for no baseline."""
    variables = problem.variables
    if given is False:
        return {}
    if hasattr(given, "to_dict") and np.ndim(given) == 1:  # a row of results
        given = problem.design(given.to_dict())
    elif isinstance(given, list | tuple | np.ndarray) and len(given) == len(variables):
        given = dict(zip(variables, given, strict=True))
    if not isinstance(given, Mapping):
        raise InputError(
            f"baseline is a dict of values by name, or the values of {listing(variables)}; got "
            f"{given!r:.80}"
        )
    values = {}
    for name, value in given.items():
        if name not in variables:
            hint = suggestion(str(name), variables) or f" They are {listing(variables)}."
            raise InputError(f"The baseline gives {name!r}, which is no variable.{hint}")
        variable = variables[name]
        values[name] = variable.native(value, f"the baseline's {name}")
        if isinstance(variable, Choice) and not variable.contains(values[name]):
            raise InputError(
                f"the baseline's {name} is {value!r}, which is not one of {list(variable.options)}."
                f' If that is meant, add it to the choices; the constraint "{name} != {value!r}" '
                "keeps the search from it"
            )
    values = {name: x for name, x in values.items() if not (x is None and variables[name].when)}
    if values:
        _check(problem, values)
    return values


def baseline_design(problem: Problem, values: Mapping[str, Any]) -> Design:
    """A number that is not given lies in the middle of its range, and a choice is its first."""
    usual = problem.space.filled(problem.centre())
    for name, variable in problem.variables.items():
        if isinstance(variable, Choice):
            usual[name] = variable.options[0]
    return problem.space.rounded(problem.design(usual | dict(values)))


def assumed(problem: Problem, values: Mapping[str, Any], design: Design) -> list[str]:
    """The variables of the design that vary, and that the user gave no value."""
    return [x for x in problem.space.names if x not in values and design[x] is not None]


def remarks(problem: Problem, values: Mapping[str, Any], design: Design) -> list[str]:
    """What the user may not expect of this baseline."""
    lines = []
    if names := assumed(problem, values, design):
        taken = listing(f"{name} = {show(design[name], 6)}" for name in names)
        lines.append(f"The baseline leaves out some variables, and is taken to have {taken}.")
    if why := problem.allows(design):
        lines.append(f"The baseline is run, but cannot be recommended: {why}.")
    return lines


def _check(problem: Problem, values: Mapping[str, Any]) -> None:
    """The user may break a rule, but a value that is only assumed must not."""
    design = baseline_design(problem, values)
    guessed = assumed(problem, values, design)
    for name, condition in problem.space.activity.conditions.items():
        parents = [x for x in condition.names if x in guessed]
        if name in values and design[name] is None and parents:
            raise InputError(
                f"the baseline gives {name}, which exists only when "
                f"{problem.variables[name].when}; give {listing(parents)} too"
            )
    for rule in problem.broken_rules(design):
        if involved := [x for x in guessed if x in getattr(rule.quantity, "names", guessed)]:
            raise InputError(
                f"the baseline leaves out {listing(involved)}, and with the usual values it "
                f"breaks the rule {rule.label!r}; give today's values"
            )
        if rule.label not in problem.constraints:
            raise InputError(f"the baseline cannot be run, since {rule.label}; mend its values")
