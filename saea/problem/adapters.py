"""Functions of arrays and pymoo problems, as named problems and their simulators."""

import math
import sys
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np

from saea.checks import whole
from saea.errors import InputError
from saea.problem.names import check_size
from saea.problem.problem import MAX_CONSTRAINTS, MAX_OBJECTIVES, MAX_VARIABLES, Problem
from saea.problem.variables import Array, Binary, Choice, Integer, Real, Variable
from saea.record import Design

_PYMOO_EQUALITY_TOLERANCE = 1e-4


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{i + 1}" for i in range(count)]


def _problem(variables: dict[str, Variable], n_obj: Any, n_ieq: Any, n_eq: int = 0) -> Problem:
    n_obj = whole(n_obj, "n_obj", 1, MAX_OBJECTIVES)
    n_ieq = whole(n_ieq, "n_constr", 0, MAX_CONSTRAINTS)

    def outputs(prefix: str, count: int) -> list[str]:  # a pymoo variable may be called f1 or g1
        return [f"output.{one}" if one in variables else one for one in _numbered(prefix, count)]

    constraints = [f"{name} <= 0" for name in outputs("g", n_ieq)]
    constraints += [f"{name} == 0 +- {_PYMOO_EQUALITY_TOLERANCE}" for name in outputs("h", n_eq)]
    return Problem(variables, dict.fromkeys(outputs("f", n_obj), "min"), constraints)


def _between(low: Any, high: Any, kind: type[Variable]) -> Variable:
    if kind is Binary:
        return Binary()
    real = Real(low, high)
    return Integer(math.ceil(real.low), math.floor(real.high)) if kind is Integer else real


def _kind(vtype: Any) -> type[Variable]:
    """What pymoo's `vtype` stands for. It may be a Python type, or a NumPy type in any spelling."""
    scalar = getattr(vtype, "vtype", vtype)  # pymoo's own classes of variables name theirs
    try:
        scalar = scalar if isinstance(scalar, type) else np.dtype(scalar).type
    except (TypeError, ValueError):
        raise InputError(
            f"vtype must be a type such as float, int or bool, got {vtype!r}. For variables of "
            "several types, give the pymoo problem `vars`"
        ) from None
    if issubclass(scalar, bool | np.bool_):
        return Binary
    return Integer if issubclass(scalar, Integral) else Real


def _box(bounds: Any, kind: type[Variable] = Real) -> dict[str, Variable]:
    try:
        pairs = np.array(bounds, dtype=float)
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(f"bounds must be a (low, high) pair per variable, got {bounds!r:.200}")
    check_size(len(pairs), "variables", 1, MAX_VARIABLES)
    variables: dict[str, Variable] = {}
    for name, (low, high) in zip(_numbered("x", len(pairs)), pairs.tolist(), strict=True):
        try:
            variables[name] = _between(low, high, kind)
        except InputError as error:
            raise InputError(f"bounds of {name}: {error}") from None
    return variables


class ArraySimulator:
    """Calls `fun(x)`, which returns the objectives and then the constraints."""

    def __init__(self, fun: Callable[[Array], Any], problem: Problem) -> None:
        self.wrapped = fun
        self._names = list(problem.variables)
        self._outputs = problem.outputs

    def __call__(self, design: Design) -> dict[str, Any]:
        answer = self.wrapped(np.array([design[name] for name in self._names], dtype=float))
        parts = answer if isinstance(answer, list | tuple) else [answer]  # (F, G) is welcome too
        try:
            values = np.concatenate([np.asarray(part, dtype=float).ravel() for part in parts])
        except (TypeError, ValueError):
            raise InputError(f"fun must return numbers, got {answer!r:.200}") from None
        if len(values) == 1 and np.isnan(values[0]):  # a lone NaN or None: the run failed
            values = np.full(len(self._outputs), np.nan)
        if len(values) != len(self._outputs):
            raise InputError(
                f"fun returned {len(values)} values, {values.tolist()!r:.200}, but n_obj + "
                f"n_constr is {len(self._outputs)}"
            )
        return dict(zip(self._outputs, values.tolist(), strict=True))


class PymooSimulator:
    """Evaluates a pymoo problem. `many` takes a list of designs, if the problem is vectorised."""

    def __init__(self, wrapped: Any, problem: Problem, objects: dict[str, dict[str, Any]]) -> None:
        self.wrapped = wrapped
        self._outputs = problem.outputs
        self._names = list(problem.variables)
        self._objects = objects
        sizes = {"F": wrapped.n_obj, "G": wrapped.n_ieq_constr, "H": wrapped.n_eq_constr}
        self._keys = [key for key, size in sizes.items() if size]
        self._mixed = bool(getattr(wrapped, "vars", None))
        kinds = [type(one) for one in problem.variables.values()]
        self._all_real = len(kinds) > 1 and set(kinds) == {Real}
        self.many = None if wrapped.elementwise or self._mixed else self._evaluate

    def __call__(self, design: Design) -> dict[str, Any]:
        return self._evaluate([design])[0]

    def _evaluate(self, designs: Sequence[Design]) -> list[dict[str, Any]]:
        if self._mixed:
            X = np.array([self._with_objects(design) for design in designs], dtype=object)
        elif self._all_real:  # the usual case, kept quick
            values = chain.from_iterable(map(itemgetter(*self._names), designs))
            X = np.fromiter(values, float, len(designs) * len(self._names)).reshape(
                len(designs), -1
            )
        else:
            X = np.array(list(map(itemgetter(*self._names), designs))).reshape(len(designs), -1)
        # All three are asked for, since a wrapper may fold G and H into F and then drop them.
        out = self.wrapped.evaluate(X, return_values_of=["F", "G", "H"], return_as_dictionary=True)
        parts = [np.reshape(out[key], (len(X), -1)) for key in self._keys]
        rows = np.hstack(parts).astype(float)
        return list(map(dict, map(zip, repeat(self._outputs), rows.tolist())))

    def _with_objects(self, design: Design) -> Design:
        return design | {name: found[design[name]] for name, found in self._objects.items()}


def from_arrays(
    fun: Callable[[Array], Any], bounds: Any, n_obj: int, n_constr: int = 0
) -> tuple[ArraySimulator, Problem]:
    problem = _problem(_box(bounds), n_obj, n_constr)
    return ArraySimulator(fun, problem), problem


def is_pymoo(candidate: Any) -> bool:
    module = sys.modules.get("pymoo.core.problem")  # whoever made one has imported it
    return module is not None and isinstance(candidate, module.Problem)


def from_pymoo(source: Any) -> tuple[PymooSimulator, Problem]:
    objects: dict[str, dict[str, Any]] = {}  # options that are neither text nor numbers, by label
    variables: dict[str, Variable] = {}
    if getattr(source, "vars", None):
        from pymoo.core import variable as kinds

        for name, one in source.vars.items():
            if not isinstance(one, kinds.Choice):
                variables[name] = _between(one.lb, one.ub, _kind(one))
            elif all(isinstance(x, str | int | float | np.generic | None) for x in one.options):
                variables[name] = Choice(one.options)
            else:
                objects[name] = {f"option {i + 1}": x for i, x in enumerate(one.options)}
                variables[name] = Choice(objects[name])
    elif _kind(source.vtype) is Binary:
        check_size(source.n_var, "variables", 1, MAX_VARIABLES)
        variables = {name: Binary() for name in _numbered("x", source.n_var)}
    elif source.xl is None or source.xu is None:
        raise InputError("this pymoo problem has no bounds; set its xl and xu")
    else:
        variables = _box(np.c_[source.xl, source.xu], _kind(source.vtype))
    problem = _problem(variables, source.n_obj, source.n_ieq_constr, source.n_eq_constr)
    return PymooSimulator(source, problem, objects), problem
