"""The runs as data for the page's linked views: a list per field, with an item per row."""

import math
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from saea.curves import Curve
from saea.problem.variables import Choice
from saea.report import scales
from saea.report.explorer import COLOURS, focus_of, labels
from saea.results import choice, summary
from saea.results.analysis import Analysis, RunKind
from saea.tables.cells import Text, guard

LONGEST_VALUE = 300  # characters of an output that is text or a list

Column = dict[str, Any]


def run_data(study: Analysis, chosen: int | None, home: Path) -> dict[str, Any]:
    """Everything that the page shows of each run. The page lies in `home`."""
    problem, records = study.problem, study.records
    roles = dict.fromkeys(problem.objectives, "objective")
    roles |= {name: "variable" for name in problem.variables if name not in roles}
    others = [name for name in summary.other_outputs(study) if _has_values(study.columns[name])]
    roles |= dict.fromkeys(others, "output")
    columns = [_column(study, name, role, study.columns[name]) for name, role in roles.items()]
    places = [list(RunKind).index(kind) for kind in study.kinds]
    order = np.lexsort([study.assessment.F[:, 0], study.assessment.violation, np.array(places)])
    notes = [study.shortfall(row) for row in range(len(records))]
    return {
        "columns": columns,
        "ids": study.columns["id"],
        "kinds": study.kinds,
        "ranks": np.argsort(order).tolist(),
        "labels": labels(study),
        "colours": COLOURS,
        "origins": study.columns["origin"],
        "notes": notes,
        "folders": [_link(one.folder, home) if one.folder else None for one in records],
        "seconds": [round(one.seconds, 2) for one in records],
        "chosen": chosen,
        "choice": _choice(study),
        "guarded": _guarded(study, columns, notes),
    }


def _has_values(values: list[Any]) -> bool:
    """Curves have figures in place of a column."""
    return any(x is not None and not _is_curve(x) for x in values)


def _is_curve(value: Any) -> bool:
    return isinstance(value, Curve | np.ndarray) or (
        isinstance(value, list) and len(value) > 1 and type(value[0]) in (int, float)
    )


def _column(study: Analysis, name: str, role: str, values: list[Any]) -> Column:
    """A choice is sent as the indices of its options, so that it can be limited like a number."""
    problem, variable = study.problem, study.problem.variables.get(name)
    counts = role != "output" or name in problem.outputs
    column: Column = {"name": name, "role": role, "unit": 1}
    column["axis"] = counts and name not in problem.space.fixed
    if role == "objective":
        column["direction"] = problem.objectives[name].direction
    if isinstance(variable, Choice):
        index = {option: i for i, option in enumerate(dict.fromkeys([*variable.options, *values]))}
        return column | {"values": [index[x] for x in values], "options": list(map(str, index))}
    numbers = np.array([x if _is_number(x) else np.nan for x in values], dtype=float)
    column["values"] = [x if x is None or _is_number(x) else str(x)[:LONGEST_VALUE] for x in values]
    column["scientific"] = scales.wants_exponent(numbers)
    if (smoothed := _smoothed(study, name)) is not None:
        column["smoothed"] = [x if math.isfinite(x) else None for x in smoothed.tolist()]
    if variable:
        bounds, log = [variable.low, variable.high], variable.log and not (numbers <= 0).any()
        return column | {"bounds": bounds, "log": log, "digits": scales.digits(numbers)}
    view = scales.fit_axis(name, numbers, numbers[focus_of(study)])
    scale = {"log": view.log, "closeUp": view.span, "unit": view.unit, "digits": view.digits}
    return column | scale | {"bounds": []}


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


def _smoothed(study: Analysis, name: str) -> np.ndarray | None:
    goals = zip(study.problem.goals, study.problem.objectives, strict=True)
    return study.smoothed.get({goal.text: title for goal, title in goals}.get(name, name))


def _choice(study: Analysis) -> dict[str, Any]:
    """What choice.js needs to choose as `choose` does."""
    feasible = study.assessment.feasible
    F, safe, wanted = choice.standing(study)
    return {
        "F": [point if is_in else None for point, is_in in zip(F.tolist(), feasible, strict=True)],
        "safe": np.flatnonzero(feasible & safe).tolist(),
        "wanted": np.flatnonzero(feasible & wanted).tolist(),
        "bulge": choice.BULGE,
        "end": choice.END,
        "tie": choice.TIE,
    }


def _guarded(study: Analysis, columns: list[Column], notes: list[str]) -> list[tuple[str, str]]:
    """The texts that must change to stay text in a spreadsheet, and what they become."""
    texts = {*notes, *(column["name"] for column in columns)}
    for column in columns:
        if "options" in column:  # of which -5 stays a number, and "-5" text
            options = study.problem.variables[column["name"]].options  # type: ignore[union-attr]
            texts |= set(column["options"]) - {str(x) for x in options if not isinstance(x, str)}
        else:
            texts |= {Text(x) for x in column["values"] if isinstance(x, str)}
    return sorted((text, safe) for text in texts if text and (safe := guard(text)) != text)


def _link(folder: str, home: Path) -> tuple[str, str]:
    """Text and address. A folder beside the page is relative, so that they can move together."""
    path = Path(folder).absolute()
    if path.is_relative_to(home):
        return str(path.relative_to(home)), f"./{quote(path.relative_to(home).as_posix())}"
    return folder, path.as_uri()
