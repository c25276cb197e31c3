"""The front as figures, and the runs as data for the page's linked views."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np

from saea.problem.variables import Array, Choice, Mask
from saea.report import plots
from saea.results import findings, summary
from saea.results.choice import choose

if TYPE_CHECKING:
    from saea.api.result import Result

LABELS = {
    "front": "on the front",
    "dominated": "feasible, dominated",
    "infeasible": "infeasible",
    "failed": "failed",
    "pending": "pending",
}
COLOURS = {
    "front": plots.COLOURS[0],
    "dominated": plots.GREY,
    "infeasible": "#d9a066",
    "failed": "#d1344b",
    "pending": "#9b7fe0",
    "miss": "#a8551a",
}
_MARKERS: dict[str, dict[str, Any]] = {  # in the order of drawing
    "infeasible": {"symbol": "circle-open", "size": 6, "opacity": 0.8},
    "dominated": {"size": 6, "opacity": 0.7},
    "front": {"size": 9, "line": {"color": "white", "width": 0.5}},
}
_CHOSEN = {"symbol": "diamond", "size": 15, "line": {"color": "white", "width": 1.5}}
CRAMPED = 0.4  # a front that fills less of an axis than this is shown close up
LONGEST_VALUE = 300  # characters of an output that is text or a list


def front_figures(result: "Result") -> list[plots.Figure]:
    """The objectives in pairs, and also in space if there are three; one goes against the run."""
    assessment, objectives = result.assessment, result.problem.objectives
    kinds, ids = np.array(findings.kinds(result)), np.array(result.columns["id"], dtype=int)
    values, focus = assessment.objectives, _focus(result)
    drawn = np.isfinite(assessment.violation)
    axes = [
        _axis(f"{name} ({one.direction})", column[drawn], column[focus])
        for (name, one), column in zip(objectives.items(), values.T, strict=True)
    ]
    if len(objectives) == 1:
        values, axes = np.column_stack([ids, values]), [plots.Axis("Run"), *axes]
    groups = [
        (LABELS[kind], np.flatnonzero(drawn & (kinds == kind)), marker | {"color": COLOURS[kind]})
        for kind, marker in _MARKERS.items()
    ]
    groups.append(("nearest miss", assessment.misses, {"color": COLOURS["miss"], "size": 10}))
    if focus.any():
        row = np.array([choose(result).row])
        groups.append(("recommended", row, _CHOSEN | {"color": "#14a06b"}))
    sets = [
        plots.Points(name, values[rows], marker, ids[rows].tolist())
        for name, rows, marker in groups
        if len(rows)
    ]
    return [plots.pairs(sets, axes), *([plots.space(sets, axes)] if len(axes) == 3 else [])]


def _focus(result: "Result") -> Mask:
    """The runs that a close-up frames: the front or, with one objective, the better half."""
    F, feasible = result.assessment.F, result.assessment.feasible
    if F.shape[1] > 1 or not feasible.any():
        return result.assessment.front
    return feasible & (F[:, 0] <= np.median(F[feasible]))


def _axis(title: str, values: Array, focus: Array) -> plots.Axis:
    """Early runs can be so bad that they would squeeze the front into a corner."""
    log = plots.wants_log(values)
    values, focus = (x[np.isfinite(x)] for x in (values, focus))
    if log:
        values, focus = np.log10(values), np.log10(focus)
    if not len(focus) or not 0 < (width := np.ptp(focus)) < CRAMPED * np.ptp(values):
        return plots.Axis(title, log)
    low = max(focus.min() - 0.6 * width, values.min()) - 0.08 * width
    high = min(focus.max() + 0.6 * width, values.max()) + 0.08 * width
    return plots.Axis(title, log, (float(low), float(high)))


def runs(result: "Result", chosen: int | None, home: Path) -> dict[str, Any]:
    """Everything that the page shows of each run, a list per field. The page lies in `home`."""
    problem, records = result.problem, result.records
    roles = dict.fromkeys(problem.objectives, "objective")
    roles |= {name: "variable" for name in problem.variables if name not in roles}
    roles |= dict.fromkeys(summary.other_outputs(result), "output")
    kinds, assessment = findings.kinds(result), result.assessment
    places = np.array([findings.KINDS.index(kind) for kind in kinds], dtype=float)
    order = np.lexsort([assessment.F[:, 0], assessment.violation, places])
    return {
        "columns": [_column(result, name, role) for name, role in roles.items()],
        "ids": result.columns["id"],
        "kinds": kinds,
        "ranks": np.argsort(order).tolist(),
        "labels": LABELS,
        "colours": COLOURS,
        "origins": result.columns["origin"],
        "notes": [result.shortfall(row) for row in range(len(records))],
        "folders": [_link(one.folder, home) if one.folder else None for one in records],
        "seconds": [round(one.seconds, 2) for one in records],
        "chosen": chosen,
    }


def _link(folder: str, home: Path) -> tuple[str, str]:
    """Text and address. A folder beside the page is relative, so that they can move together."""
    path = Path(folder).absolute()
    if path.is_relative_to(home):
        return str(path.relative_to(home)), f"./{quote(path.relative_to(home).as_posix())}"
    return folder, path.as_uri()


def _column(result: "Result", name: str, role: str) -> dict[str, Any]:
    """A choice is sent as the indices of its options, so that it can be brushed like a number."""
    variable, values = result.problem.variables.get(name), result.columns[name]
    axis = role != "output" or name in result.problem.outputs
    column = {"name": name, "role": role, "axis": axis and name not in result.problem.space.fixed}
    if isinstance(variable, Choice):
        index = {option: i for i, option in enumerate(dict.fromkeys([*variable.options, *values]))}
        return column | {"values": [index[x] for x in values], "options": list(map(str, index))}
    known = list(map(_is_number, values))
    numbers = np.array([x if ok else np.nan for x, ok in zip(values, known, strict=True)], float)
    column["values"] = [
        x if ok or x is None else str(x)[:LONGEST_VALUE]
        for x, ok in zip(values, known, strict=True)
    ]
    if variable:
        log = variable.log and bool((numbers > 0).all())
        return column | {"bounds": [variable.low, variable.high], "log": log}
    view = _axis(name, numbers, numbers[_focus(result)])
    return column | {"bounds": [], "log": view.log, "closeUp": view.span}


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))
