"""Designs and runs as named columns: the layouts behind tables, exports, picks and the page."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from saea.curves import Curve, for_user, last_rows
from saea.problem.assessment import Assessment
from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.syntax import names_in
from saea.problem.variables import Array, Choice, Real
from saea.record import RESERVED, Evaluation, Outputs, RunKey, Status

Columns = dict[str, list[Any]]
RUN_COLUMNS = ("case", "fidelity", "cost", "seconds", "folder")
YIELD_COLUMNS = ("yield_predicted", "yield_measured")
RUN_PREFIX = "run."  # before one of RUN_COLUMNS whose name the user has taken
_TYPES_WHEN_EMPTY = {"id": int, "origin": str, "status": str, "feasible": bool, "reason": str}


def has_several_runs(problem: Problem) -> bool:
    """Whether a design may have more than one run."""
    return bool(problem.cases or problem.fidelities)


def runs_of(problem: Problem, records: Iterable[Evaluation]) -> list[Evaluation]:
    """Each run of these designs by itself. A run among them stands for itself."""
    if not has_several_runs(problem):
        return list(records)
    runs = chain.from_iterable(one.runs or [one] for one in records)
    return [run for run in runs if run.status != Status.PARTIAL]


def own_runs(problem: Problem, records: Iterable[Evaluation]) -> dict[RunKey, Evaluation]:
    """The runs with their own outputs alone, as a table has them."""
    return {key_of(run): as_measured(problem, run) for run in runs_of(problem, records)}


def as_measured(problem: Problem, run: Evaluation) -> Evaluation:
    """A run without the values of its case and the outputs of other cases."""
    if not has_several_runs(problem):
        return run
    settings = problem.settings(run.case, run.fidelity)
    own = {k: x for k, x in run.outputs.items() if k not in settings and not problem.split(k)[0]}
    return replace(run, outputs=own)


def key_of(run: Evaluation) -> RunKey:
    return RunKey(run.id, run.case, run.fidelity)


def fidelity_name(problem: Problem, fidelity: str) -> str:
    """As people know it: a run of the truth has the last fidelity's name."""
    return fidelity or next(reversed(problem.fidelities), "")


def setting_names(problem: Problem) -> list[str]:
    """The values that cases and fidelities set."""
    return list(problem.settings(next(iter(problem.cases), ""), ""))


def derived_of_a_design(problem: Problem) -> list[str]:
    """The derived values that are the same in every case."""
    of_cases = set(next(iter(problem.cases.values()), ()))
    return [x for x in problem.derived if of_cases.isdisjoint(names_in(problem.constants[x]))]


def tabulate(
    problem: Problem,
    records: Sequence[Evaluation],
    assessment: Assessment,
    yields: Mapping[str, Array],
) -> Columns:
    """A row per design: `id`, variables, derived values, objectives, other outputs, the rest.

    Values are native, and None where absent. An output whose name is taken is `output.NAME`.
    The column of a results table is its last row, unless a formula takes it whole.
    """
    curves = {f"{case}.{name}" for case in problem.cases for name in problem.curves}
    curves.update(problem.curves)
    outputs = [last_rows(one.outputs, curves) for one in records]
    columns = {"id": [one.id for one in records]} | _designs(
        problem, records, derived_of_a_design(problem)
    )
    objectives = dict(zip(problem.objectives, assessment.objectives.T, strict=True))
    rest: Columns = {name: _cells(shares) for name, shares in yields.items() if name not in columns}
    rest |= {
        "origin": [one.origin for one in records],
        "status": [str(one.status) for one in records],
        "feasible": assessment.feasible.tolist(),
        "reason": [one.reason for one in records],
    }
    needed = _needed(problem)
    if problem.cases:
        needed = [
            f"{case}.{name}"
            for name in needed
            for case in problem.needed_cases
            if name in problem.outputs_in(case)
        ]
    return _with_results(problem, columns, objectives, outputs, needed, rest) | rest


def tabulate_runs(problem: Problem, runs: Sequence[Evaluation], *, details: bool) -> Columns:
    """A row per run. With `details`, all of `RUN_COLUMNS`; else those that tell runs apart."""
    outputs = [last_rows(as_measured(problem, run).outputs, problem.curves) for run in runs]
    frame, objectives = RunFrame.of(runs), {}
    for name, goal, scope in zip(problem.objectives, problem.goals, problem.scopes, strict=True):
        if not (scope.reads or problem.split(name)[0]):
            counts = [run.case in scope.cases for run in runs]
            objectives[name] = np.where(counts, goal(frame), np.nan)
    columns = _with_results(
        problem, tabulate_inputs(problem, runs), objectives, outputs, _needed(problem), RESERVED
    )
    columns |= {
        "origin": [run.origin for run in runs],
        "status": [str(run.status) for run in runs],
        "reason": [run.reason for run in runs],
    }
    return with_run_columns(problem, runs, columns, details=details)


def tabulate_inputs(problem: Problem, runs: Sequence[Evaluation]) -> Columns:
    """`id`, and all that the simulator gets in each run."""
    settings = [problem.settings(run.case, run.fidelity) for run in runs]
    columns = {"id": [run.id for run in runs]} | _designs(problem, runs, problem.derived)
    return columns | {name: [one[name] for one in settings] for name in setting_names(problem)}


def with_run_columns(
    problem: Problem, runs: Sequence[Evaluation], columns: Columns, *, details: bool
) -> Columns:
    """The columns with the case and the fidelity after `id`, and the other details at the end."""
    first: Columns = {}
    last: Columns = {}
    if details or problem.cases:
        first["case"] = [run.case for run in runs]
    if details or problem.fidelities:
        first["fidelity"] = [fidelity_name(problem, run.fidelity) for run in runs]
    if details:
        last["cost"] = [0.0 if run.added else float(run.cost) for run in runs]
        last["seconds"] = [run.seconds for run in runs]
        last["folder"] = [run.folder for run in runs]

    def titled(named: Columns) -> Columns:
        return {RUN_PREFIX + k if k in columns else k: cells for k, cells in named.items()}

    return {"id": columns["id"]} | titled(first) | columns | titled(last)


def _designs(problem: Problem, records: Sequence[Evaluation], derived: Collection[str]) -> Columns:
    designs = [one.design for one in records]
    columns = {name: [design[name] for design in designs] for name in problem.variables}
    if derived:
        settings = [problem.settings(one.case, one.fidelity) for one in records]
        values = problem.derive(RunFrame(designs, settings)) if records else []
        columns |= {name: [one[name] for one in values] for name in derived}
    return columns


def _needed(problem: Problem) -> list[str]:
    needed = [name for goal in problem.goals if not goal.alias for name in goal.outputs]
    needed += [name for limit in problem.limits for name in limit.quantity.outputs]
    return [problem.split(name)[1] for name in needed]


def _with_results(
    problem: Problem,
    columns: Columns,
    objectives: Mapping[str, Array],
    outputs: Sequence[Outputs],
    needed: Sequence[str],
    reserved: Collection[str],
) -> Columns:
    """The columns, then the objectives, the `needed` outputs and all others."""
    columns, shown = dict(columns), set()  # outputs that are objectives
    for name, values in objectives.items():
        if name in columns:
            continue
        columns[name] = _cells(values)
        if problem.objectives[name].expression in (None, name):
            shown.add(name)
            pairs = zip((row.get(name) for row in outputs), columns[name], strict=True)
            columns[name] = [_as_given(given, value) for given, value in pairs]
    given_names = dict.fromkeys(chain.from_iterable(outputs))
    for name in dict.fromkeys([*needed, *given_names]):
        if name not in shown:
            title = name
            while title in columns or title in reserved or (title != name and title in given_names):
                title = f"output.{title}"
            columns[title] = [row.get(name) for row in outputs]
    return columns


def _as_given(output: Any, objective: float | None) -> Any:
    """A whole number stays one, and an output shows even where it is no objective's value yet."""
    return output if type(output) is int or (objective is None and _is_float(output)) else objective


def _is_float(value: Any) -> bool:
    return type(value) is float and not math.isnan(value)


def _cells(values: Array) -> list[Any]:
    return [None if math.isnan(x) else x for x in values.tolist()]


def as_frame(problem: Problem, columns: Columns) -> Any:
    """The columns as a pandas DataFrame."""
    import pandas as pd

    def dtype(name: str) -> type | None:
        variable = problem.variables.get(name)
        if isinstance(variable, Choice) and len(set(map(type, variable.options))) > 1:
            return object  # or 1 would become 1.0, and None NaN
        if variable is None and all(value is None for value in columns[name]):
            return _TYPES_WHEN_EMPTY.get(name, float)
        return float if type(variable) is Real else None

    def series(name: str) -> Any:
        cells = columns[name]
        if {Curve, list, dict}.isdisjoint(map(type, cells)):
            return pd.Series(cells, dtype=dtype(name))
        return pd.Series(np.fromiter(map(for_user, cells), object, len(cells)))

    return pd.DataFrame({name: series(name) for name in columns})
