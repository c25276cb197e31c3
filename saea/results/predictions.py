"""The models' predictions as a table, in columns that cannot be mistaken for measurements."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from saea.errors import InputError
from saea.problem.problem import Problem
from saea.problem.variables import Array
from saea.record import Design
from saea.results.analysis import Analysis


def predict(study: Analysis, designs: Any) -> pd.DataFrame:
    checked = _designs(study.problem, designs)
    prediction = study.predictor.predict(checked)
    columns: dict[str, Any] = {}
    for j, name in enumerate(study.predictor.responses):
        if not name:  # what stands in for the objectives of a problem that has none
            continue
        columns[f"{name}_predicted"] = prediction.mean[:, j]
        columns[f"{name}_low"] = prediction.low[:, j]
        columns[f"{name}_high"] = prediction.high[:, j]
        columns[f"{name}_trusted"] = prediction.near & prediction.valid[j]
    for name, values in study.predictor.outputs(checked).items():
        if name not in study.predictor.responses:
            for end, rows in zip(("predicted", "low", "high"), values, strict=True):
                columns[f"{name}_{end}"] = _cells(rows)
    if study.problem.min_yield is not None:
        columns.setdefault("yield_predicted", study.predictor.yields(checked))
    columns |= {"near": prediction.near, "trusted": prediction.near & prediction.valid.all()}
    return pd.DataFrame(columns, index=designs.index if isinstance(designs, pd.DataFrame) else None)


def sensitivity(study: Analysis, kind: str) -> pd.DataFrame:
    if kind not in ("share", "first", "total"):
        raise InputError(f"kind is 'share', 'first' or 'total', got {kind!r}")
    predictor = study.predictor
    variables = pd.Index(study.problem.space.names, name="variable")
    table = pd.DataFrame(getattr(predictor.sensitivity, kind), variables, predictor.responses)
    table = table.drop(columns="", errors="ignore")
    verdicts = zip(predictor.responses, predictor.valid.tolist(), strict=True)
    valid = {name: passed for name, passed in verdicts if name}
    table.attrs = {
        "near": predictor.coverage,
        "valid": valid,
        "trusted": {name: valid[name] and predictor.is_covered for name in valid},
    }
    return table


def _cells(rows: Array) -> Any:
    """A number, or a curve as an array, for each design."""
    return rows if rows.ndim == 1 else np.fromiter(rows, object, len(rows))


def _designs(problem: Problem, given: Any) -> list[Design]:
    if isinstance(given, pd.DataFrame):
        given = given.to_dict("records")
    elif isinstance(given, Mapping | pd.Series) or not np.iterable(given):
        given = [given]
    rows = list(given)
    if rows and all(np.isscalar(row) or row is None for row in rows):
        rows = [[row] for row in rows] if len(problem.variables) == 1 else [rows]
    return [problem.design(_named(problem, row)) for row in rows]


def _named(problem: Problem, row: Any) -> Mapping[str, Any]:
    """A row of values is in the order of the variables, with or without the fixed ones."""
    if isinstance(row, Mapping | pd.Series):
        return dict(row)
    for names in (problem.variables, problem.space.names):
        if np.iterable(row) and len(row) == len(names):  # type: ignore[arg-type]
            return dict(zip(names, row, strict=True))
    raise InputError(
        f"a design is a dict, or the values of {', '.join(problem.variables)}; got {row!r}"
    )
