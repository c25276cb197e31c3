"""A design from `--set NAME=VALUE`, and another design that gives the rest."""

from collections.abc import Iterable, Mapping

from saea.checks import suggestion
from saea.errors import InputError
from saea.problem.problem import Problem
from saea.record import Design


def read_assignments(problem: Problem, texts: Iterable[str]) -> dict[str, str]:
    given = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or name not in problem.variables:
            hint = suggestion(name, problem.variables) if equals else ""
            raise InputError(f"--set takes a variable's NAME=VALUE, not {text!r}.{hint}")
        given[name] = value
    return given


def with_values(problem: Problem, start: Design, given: Mapping[str, str]) -> Design:
    design = problem.design(problem.space.filled(start) | dict(given))
    for name in given.keys() & problem.space.activity.conditions.keys():
        if design[name] is None:
            when = problem.variables[name].when
            raise InputError(f"{name} exists only when {when}. Use --set to meet that too.")
    return design
