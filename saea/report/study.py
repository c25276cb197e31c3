"""A study as HTML: the summary for a notebook, and the report, which adds the evidence."""

import math
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from saea.errors import SaeaError
from saea.report import explorer, plots, scales
from saea.report.curves import curve_section
from saea.report.page import Panel, Section, render, write_page
from saea.report.runs import run_data
from saea.results import diagnostics, hypervolume
from saea.results.advice import RELIABLE
from saea.results.analysis import Analysis
from saea.results.summary import ResultSummary
from saea.text import count, show

CURVE_POINTS = 300  # more would not show on a plot
PARITY_POINTS = 400  # per model, evenly spread over the study
DRIVERS = 5  # variables listed per model
# With one objective there is a best run, and no front.
FOR_ONE_OBJECTIVE = {
    "Kept off the front by it alone": "Better runs that break only it",
    "Least room on the front": "Room at the best run",
    "On the front": "At the best run",
}


def notebook_html(study: Analysis) -> str:
    summary, problem = ResultSummary(study), study.problem
    shown = ["id", *dict.fromkeys([*problem.objectives, *problem.variables])]
    if len(study.front_rows):
        table = study.table(study.front_rows)[shown]
    else:
        table = study.table(study.assessment.misses)[[*shown, "reason"]]
    return render("notebook.html", name=study.name, summary=summary, table=table)


def write_report(study: Analysis, path: str | os.PathLike[str]) -> Path:
    summary, objectives = ResultSummary(study), study.problem.objectives
    drawn = np.isfinite(study.assessment.violation).any()
    figures = explorer.front_figures(study) if drawn else []
    for figure in figures:
        figure["layout"] |= {"showlegend": False}
        if "scene" not in figure["layout"]:
            figure["layout"] |= {"dragmode": "select"}
    front = study.assessment.objectives[study.front_rows]
    spans = [diagnostics.span(column) if len(set(column)) > 1 else "" for column in front.T]
    sections = [_progress(study), _limits(study), _failures(study), _models(study)]
    runs = run_data(study, summary.row, Path(path).expanduser().absolute().parent)
    best_first = sorted(range(len(study.records)), key=lambda row: runs["ranks"][row])
    curves = curve_section(study, sorted(best_first, key=lambda row: row != summary.row))
    following = not study.stopped and study.budget is not None
    written = f"Written {datetime.now().astimezone():%Y-%m-%d %H:%M:%S %Z}."
    if following:
        written += " The study has not ended, and this page follows it."
    return write_page(
        path,
        study.name or "Optimisation study",
        [section for section in sections if section.panels or section.note],
        f"{summary.status} {written}",
        template="study.html",
        following=following,
        summary=summary,
        objectives=objectives,
        spans=dict(zip(objectives, spans, strict=True)),
        columns={column["name"]: column for column in runs["columns"]},
        fronts=figures,
        runs=runs,
        curves=curves and vars(curves),
    )


def _progress(study: Analysis) -> Section:
    title, rows = "Progress", study.finished_rows
    names, assessment = list(study.problem.objectives), study.assessment
    counts = np.unique(np.linspace(1, len(rows), CURVE_POINTS).astype(int))
    if not np.isfinite(assessment.violation).any():
        return Section(title)
    if not assessment.feasible.any():
        y, label = np.minimum.accumulate(assessment.violation[rows])[counts - 1], "Least violation"
        note = (
            "How far the nearest miss is from feasible: the sum over the constraints that it "
            "breaks, each in standard deviations. Zero is feasible."
        )
    elif len(names) == 1:
        y, label = diagnostics.progress(study, counts), f"Best {names[0]}"
        note = "The best feasible value so far."
    else:
        y, label = 100 * diagnostics.progress(study, counts), "Hypervolume, % of the latest"
        point = ", ".join(f"{name} = {show(x, 6)}" for name, x in study.reference.items())
        reference = study.problem.signs * list(study.reference.values())
        volume = hypervolume.hypervolume(assessment.F[study.front_rows], reference)
        size = show(volume, 6)
        if y.any() and volume in (0, math.inf):
            size = "a size beyond the range of floating-point numbers"
        note = (
            "Hypervolume measures how much of the trade-off the front covers; a curve that has "
            f"levelled off means that new runs add little. It stands at {size}, "
            f"from the reference point {point}."
        )
        if len(names) in hypervolume.EXACT_UP_TO:
            note += " The curve is an estimate."
    log = len(names) == 1 and scales.wants_log(y)
    figure = plots.convergence({label: (counts, y)}, label, "Finished runs", log, steps=True)
    figure["layout"]["height"] = 280
    return Section(title, [Panel(figure)], note)


def _limits(study: Analysis) -> Section:
    panels, has_front = [], len(study.front_rows) > 0
    best = "much of the front" if len(study.problem.objectives) > 1 else "the best run"
    if len(study.assessment.misses):
        note = "None of these is feasible. They come closest, the nearest first."
        shown = study.table(study.assessment.misses)[["id", *study.problem.objectives, "reason"]]
        panels.append(Panel(shown.rename(columns={"id": "Run"}), "Nearest misses", note))
    if study.problem.constraints and np.isfinite(study.assessment.violation).any():
        note = f"A constraint binds where {best} lies against it: easing it may give better designs"
        table = _worded(study, diagnostics.constraints(study))
        panels.append(Panel(table, "Constraints", f"{note}." if has_front else ""))
    if has_front and study.problem.space.d:
        note = f"Where {best} sits at a bound, a wider range may give better designs."
        panels.append(Panel(_worded(study, diagnostics.bounds(study)), "Variables", note))
    return Section("What limits the designs", panels)


def _worded(study: Analysis, rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    if len(study.problem.objectives) > 1:
        return table
    table = table.rename(columns=FOR_ONE_OBJECTIVE)
    return table[[title for title in table.columns if "front" not in title.lower()]]


def _failures(study: Analysis) -> Section:
    groups = pd.DataFrame(diagnostics.failures(study))
    if groups.empty:
        return Section("")
    note = "Reasons that differ only in numbers or paths count as one."
    return Section("Failed runs", [Panel(groups)], note)


def _models(study: Analysis) -> Section:
    title = "How far to trust the models"
    if not len(study.finished_rows):
        return Section(title)
    try:
        panels = list(_model_panels(study))
    except SaeaError as error:
        return Section(title, note=f"There are no models yet: {error}")
    note = (
        "Only this section shows predictions; all above is measured. Each point is a run as "
        "predicted by a model that was not fitted to it, so a good model lies on the diagonal. "
        "The bars show which variables drive the output."
    )
    return Section(title, [*panels, _gates(study)], note) if panels else Section(title)


def _model_panels(study: Analysis) -> Iterator[Panel]:
    predictor = study.predictor
    held_out, influence = predictor.held_out(), predictor.influence()
    valid = predictor.predict([]).valid
    across = 3 if len(held_out) in (1, 2, 3, 5, 6, 9) else 4  # whichever fills the rows better
    for name, error, passed in zip(predictor.responses, predictor.errors, valid, strict=True):
        if name not in held_out:  # computed from the variables, not modelled
            continue
        truth, predicted = held_out[name]
        step = math.ceil(len(truth) / PARITY_POINTS)
        badge = ("Reliable", "good") if error < RELIABLE else ("Rough", "fair")
        note = f"Median error {show(np.median(np.abs(predicted - truth)), 2)}."
        if refits := [one.passed for one in study.refits if one.response == name]:
            note += f" Failed {refits.count(False):,} of {count(len(refits), 'check')}."
        drivers = sorted(influence[name].items(), key=lambda item: -item[1])[:DRIVERS]
        yield Panel(
            plots.parity(truth[::step], predicted[::step]),
            name,
            note,
            across,
            badge if passed else ("Not trusted", "poor"),
            [(variable, share) for variable, share in drivers if share >= 0.005],
        )


def _gates(study: Analysis) -> Panel:
    if study.method == "nsga2":
        note = "The method nsga2 uses no models. Those above are for this report alone."
        return Panel(None, "The two gates", note)
    outcomes = {
        "predictions": "Both gates passed, and a prediction stood in for a run during the search",
        "distance_refusals": "The distance gate refused: no evaluated design was near enough",
        "validation_refusals": "The validation gate refused: the held-out error was too large",
    }
    rows = [{"Outcome": text, "Times": study.counts.get(key, 0)} for key, text in outcomes.items()]
    note = "The search leans on a prediction only where both pass. No result rests on one."
    return Panel(pd.DataFrame(rows), "The two gates", note)
