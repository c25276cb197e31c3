"""The report's explorer: the front as figures, and the runs as data for the linked views."""

import math
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from saea.problem.variables import Array, Choice, Mask
from saea.report import plots
from saea.results import summary
from saea.results.analysis import Analysis, RunKind
from saea.results.choice import choose

LABELS = {kind: str(kind) for kind in RunKind}
LABELS |= {RunKind.FRONT: "on the front", RunKind.DOMINATED: "feasible, dominated"}
COLOURS = {
    RunKind.FRONT: plots.COLOURS[0],
    RunKind.DOMINATED: plots.GREY,
    RunKind.INFEASIBLE: "#d9a066",
    RunKind.FAILED: "#d1344b",
    RunKind.PENDING: "#9b7fe0",
    "miss": "#a8551a",
}
_MARKERS: dict[RunKind, dict[str, Any]] = {  # in the order of drawing
    RunKind.INFEASIBLE: {"symbol": "circle-open", "size": 6, "opacity": 0.8},
    RunKind.DOMINATED: {"size": 6, "opacity": 0.7},
    RunKind.FRONT: {"size": 9, "line": {"color": "white", "width": 0.5}},
}
_CHOSEN = {"symbol": "diamond", "size": 15, "line": {"color": "white", "width": 1.5}}
CRAMPED = 0.4  # a front that fills less of an axis than this is shown close up
LONGEST_VALUE = 300  # characters of an output that is text or a list


def front_figures(study: Analysis) -> list[plots.Figure]:
    """The objectives in pairs, and also in space if there are three; one goes against the run."""
    assessment, objectives = study.assessment, study.problem.objectives
    kinds, ids = np.array(study.kinds), np.array(study.columns["id"], dtype=int)
    values, focus = assessment.objectives, _focus(study)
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
        row = np.array([choose(study).row])
        groups.append(("recommended", row, _CHOSEN | {"color": "#14a06b"}))
    sets = [
        plots.Points(name, values[rows], marker, ids[rows].tolist())
        for name, rows, marker in groups
        if len(rows)
    ]
    figures = [plots.scatter_matrix(sets, axes)]
    if len(axes) == 3:
        figures.append(plots.scatter_3d(sets, axes))
    return figures


def _focus(study: Analysis) -> Mask:
    """The runs that a close-up frames: the front or, with one objective, the better half."""
    F, feasible = study.assessment.F, study.assessment.feasible
    if F.shape[1] > 1 or not feasible.any():
        return study.assessment.front
    return feasible & (F[:, 0] <= np.median(F[feasible]))


def _axis(title: str, values: Array, focus: Array) -> plots.Axis:
    """Early runs can be so bad that they would squeeze the front into a corner."""
    log = plots.wants_log(values)
    values, focus = (x[np.isfinite(x)] for x in (values, focus))
    if log:
        values, focus = np.log10(values), np.log10(focus)
    width = np.ptp(focus) if len(focus) else 0
    if width == 0 or width >= CRAMPED * np.ptp(values):
        return plots.Axis(title, log)
    low = max(focus.min() - 0.6 * width, values.min()) - 0.08 * width
    high = min(focus.max() + 0.6 * width, values.max()) + 0.08 * width
    return plots.Axis(title, log, (float(low), float(high)))


def run_data(study: Analysis, chosen: int | None, home: Path) -> dict[str, Any]:
    """Everything that the page shows of each run, a list per field. The page lies in `home`."""
    problem, records = study.problem, study.records
    roles = dict.fromkeys(problem.objectives, "objective")
    roles |= {name: "variable" for name in problem.variables if name not in roles}
    roles |= dict.fromkeys(summary.other_outputs(study), "output")
    places = [list(RunKind).index(kind) for kind in study.kinds]
    order = np.lexsort([study.assessment.F[:, 0], study.assessment.violation, np.array(places)])
    return {
        "columns": [_column(study, name, role) for name, role in roles.items()],
        "ids": study.columns["id"],
        "kinds": study.kinds,
        "ranks": np.argsort(order).tolist(),
        "labels": LABELS,
        "colours": COLOURS,
        "origins": study.columns["origin"],
        "notes": [study.shortfall(row) for row in range(len(records))],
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


def _column(study: Analysis, name: str, role: str) -> dict[str, Any]:
    """A choice is sent as the indices of its options, so that it can be brushed like a number."""
    variable, values = study.problem.variables.get(name), study.columns[name]
    axis = role != "output" or name in study.problem.outputs
    column = {"name": name, "role": role, "axis": axis and name not in study.problem.space.fixed}
    if isinstance(variable, Choice):
        index = {option: i for i, option in enumerate(dict.fromkeys([*variable.options, *values]))}
        return column | {"values": [index[x] for x in values], "options": list(map(str, index))}
    numbers = np.array([x if _is_number(x) else np.nan for x in values], dtype=float)
    column["values"] = [x if x is None or _is_number(x) else str(x)[:LONGEST_VALUE] for x in values]
    if variable:
        log = variable.log and bool((numbers > 0).all())
        return column | {"bounds": [variable.low, variable.high], "log": log}
    view = _axis(name, numbers, numbers[_focus(study)])
    return column | {"bounds": [], "log": view.log, "closeUp": view.span}


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))
