"""Evaluations as named columns: the one layout behind tables, exports, picks and the page."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from saea.curves import Curve, for_user, last_rows
from saea.problem.assessment import Assessment
from saea.problem.problem import Problem
from saea.problem.variables import Choice, Real
from saea.record import RESERVED, Evaluation

Columns = dict[str, list[Any]]
_TYPES_WHEN_EMPTY = {"id": int, "origin": str, "status": str, "feasible": bool, "reason": str}


def tabulate(problem: Problem, records: Sequence[Evaluation], assessment: Assessment) -> Columns:
    """`id`, the variables, objectives and other outputs, then the rest of `RESERVED`.

    Values are native, and None where absent. An output whose name is taken is `output.NAME`.
    The column of a results table is its last row, unless a formula takes it whole.
    """
    designs = [one.design for one in records]
    outputs = [last_rows(one.outputs, problem.curves) for one in records]
    columns: Columns = {"id": [one.id for one in records]}
    columns |= {name: [design[name] for design in designs] for name in problem.variables}
    shown = set()  # outputs that are objectives
    for j, (name, objective) in enumerate(problem.objectives.items()):
        if name in columns:
            continue
        columns[name] = [None if math.isnan(x) else x for x in assessment.objectives[:, j].tolist()]
        if objective.expression in (None, name):
            shown.add(name)
            pairs = zip((row.get(name) for row in outputs), columns[name], strict=True)
            columns[name] = [given if type(given) is int else value for given, value in pairs]
    given_names = dict.fromkeys(chain.from_iterable(outputs))
    needed = [name for goal in problem.goals if not goal.alias for name in goal.outputs]
    needed += [name for limit in problem.limits for name in limit.quantity.outputs]
    for name in dict.fromkeys([*needed, *given_names]):
        if name not in shown:
            title = name
            while title in columns or title in RESERVED or (title != name and title in given_names):
                title = f"output.{title}"
            columns[title] = [row.get(name) for row in outputs]
    return columns | {
        "origin": [one.origin for one in records],
        "status": [str(one.status) for one in records],
        "feasible": assessment.feasible.tolist(),
        "reason": [one.reason for one in records],
    }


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
