"""The front as figures, and how each kind of run is named and drawn."""

from typing import Any

import numpy as np

from saea.problem.variables import Indices, Mask
from saea.report import plots
from saea.report.scales import Axis, fit_axis
from saea.results.analysis import Analysis, RunKind
from saea.results.choice import choose

COLOURS = {
    RunKind.FRONT: plots.COLOURS[0],
    RunKind.DOMINATED: plots.GREY,
    RunKind.LOW_YIELD: "#7fb8c9",
    RunKind.PARTIAL: "#c9c08a",
    RunKind.INFEASIBLE: "#d9a066",
    RunKind.FAILED: "#d1344b",
    RunKind.PENDING: "#9b7fe0",
    "miss": "#a8551a",
    "nominal": "#2b7f96",
    "baseline": plots.BASELINE["color"],
}
VIOLATION = "Violation"  # of the limits, each in standard deviations
_MARKERS: dict[RunKind, dict[str, Any]] = {  # in the order of drawing
    RunKind.INFEASIBLE: {"symbol": "circle-open", "size": 6, "opacity": 0.8},
    RunKind.LOW_YIELD: {"size": 6, "opacity": 0.7},
    RunKind.DOMINATED: {"size": 6, "opacity": 0.7},
    RunKind.FRONT: {"size": 9, "line": {"color": "white", "width": 0.5}},
}
_CHOSEN = {"symbol": "diamond", "size": 15, "line": {"color": "white", "width": 1.5}}


def labels(study: Analysis) -> dict[RunKind, str]:
    best, others = "on the front", "feasible, dominated"
    if len(study.problem.objectives) < 2:
        best, others = "best" if study.problem.objectives else "feasible", "feasible"
    words = {RunKind.FRONT: best, RunKind.DOMINATED: others}
    words |= {RunKind.LOW_YIELD: "too little yield", RunKind.PARTIAL: "partly run"}
    return {kind: words.get(kind, str(kind)) for kind in RunKind}


def only_nominal(study: Analysis) -> Indices:
    """The designs that would be best but for their yield."""
    return study.nominal_front_rows[~study.eligible[study.nominal_front_rows]]


def front_figures(study: Analysis) -> list[plots.Figure]:
    """The objectives in pairs, and also in space if there are three; one goes against the run.

    Without objectives, that is the violation.
    """
    assessment, objectives = study.assessment, study.problem.objectives
    kinds, ids = np.array(study.kinds), np.array(study.columns["id"], dtype=int)
    values, focus, names = assessment.objectives, focus_of(study), labels(study)
    drawn, unit = np.isfinite(assessment.violation), study.unit.capitalize()
    axes = [
        fit_axis(f"{name} ({one.direction})", column[drawn], column[focus])
        for (name, one), column in zip(objectives.items(), values.T, strict=True)
    ]
    if not objectives:
        values, axes = assessment.violation, [fit_axis(VIOLATION, assessment.violation)]
    if len(objectives) < 2:
        values, axes = np.column_stack([ids, values]), [Axis(unit), *axes]
    groups = [
        (names[kind], np.flatnonzero(drawn & (kinds == kind)), marker | {"color": COLOURS[kind]})
        for kind, marker in _MARKERS.items()
    ]
    hollow = {"symbol": "square-open", "size": 9, "color": COLOURS["nominal"]}
    groups.append(("best as drawn, with too little yield", only_nominal(study), hollow))
    groups.append(("nearest miss", assessment.misses, {"color": COLOURS["miss"], "size": 10}))
    if len(study.front_rows):
        row = np.array([choose(study).row])
        groups.append(("recommended", row, _CHOSEN | {"color": "#14a06b"}))
    if study.baseline_row is not None and drawn[study.baseline_row]:
        groups.append(("baseline", np.array([study.baseline_row]), plots.BASELINE))
    sets = [
        plots.Points(name, values[rows], marker, ids[rows].tolist(), unit)
        for name, rows, marker in groups
        if len(rows)
    ]
    figures = [plots.scatter_matrix(sets, axes)]
    if len(axes) == 3:
        figures.append(plots.scatter_3d(sets, axes))
    return figures


def focus_of(study: Analysis) -> Mask:
    """What a close-up frames: the baseline, and the front or one objective's better half."""
    F, feasible = study.assessment.F, study.assessment.feasible
    if F.shape[1] != 1 or not feasible.any():
        focus = np.isin(np.arange(len(F)), [*study.front_rows, *study.nominal_front_rows])
    else:
        focus = feasible & (
            F[:, 0] / 2 <= np.median(F[study.eligible] / 2)
        )  # halves cannot overflow
    if study.baseline_row is not None and focus.any():
        focus[study.baseline_row] = np.isfinite(study.assessment.violation[study.baseline_row])
    return focus & (F.shape[1] > 0)
