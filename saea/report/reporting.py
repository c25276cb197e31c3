"""The report on a study: plain answers first, then the evidence."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from saea.errors import SaeaError
from saea.report import exploring, plots
from saea.report.page import Panel, Section, write_page
from saea.results import findings, hypervolume, summary
from saea.text import count, show

if TYPE_CHECKING:
    from saea.api.result import Result

CURVE_POINTS = 300  # more would not show on a plot
PARITY_POINTS = 400  # per model, evenly spread over the study
RELIABLE = 0.1  # of the variance: a validation error below it is small next to the trade-off
DRIVERS = 5  # variables listed per model


def write_report(result: "Result", path: str | os.PathLike[str]) -> Path:
    found, objectives = summary.answers(result), result.problem.objectives
    drawn = np.isfinite(result.assessment.violation).any()
    figures = exploring.front_figures(result) if drawn else []
    for figure in figures:
        figure["layout"] |= {"showlegend": False}
        if "scene" not in figure["layout"]:
            figure["layout"] |= {"dragmode": "select", "selectdirection": "d"}
    spans = [findings.span(column) if len(set(column)) > 1 else "" for column in result.F.T]
    sections = [_progress(result), _limits(result), _failures(result), _models(result)]
    return write_page(
        path,
        result.name or "Optimisation study",
        [section for section in sections if section.panels or section.note],
        f"{found.status} Written {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}.",
        template="study.html",
        found=found,
        chosen=None if found.row is None else summary.parts(result, found.row),
        objectives=objectives,
        spans=dict(zip(objectives, spans, strict=True)),
        needed=result.problem.outputs,
        fronts=figures,
        runs=exploring.runs(result, found.row, Path(path).expanduser().absolute().parent),
    )


def _progress(result: "Result") -> Section:
    title, rows = "Progress", findings.finished_rows(result)
    names, assessment = list(result.problem.objectives), result.assessment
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
        y, label = findings.progress(result, counts), f"Best {names[0]}"
        note = "The best feasible value so far."
    else:
        y, label = findings.progress(result, counts), "Hypervolume, % of the latest"
        y = 100 * y / (y[-1] or 1)
        point = ", ".join(f"{name} = {show(x, 6)}" for name, x in result.reference.items())
        estimated = " The curve is an estimate." * (len(names) in hypervolume.EXACT_UP_TO)
        note = (
            "Hypervolume measures how much of the trade-off the front covers; a curve that has "
            f"levelled off means that new runs add little. It stands at "
            f"{show(result.hypervolume(), 6)}, from the reference point {point}.{estimated}"
        )
    log = len(names) == 1 and plots.wants_log(y)
    figure = plots.convergence({label: (counts, y)}, label, "Finished runs", log, steps=True)
    figure["layout"]["height"] = 280
    return Section(title, [Panel(figure)], note)


def _limits(result: "Result") -> Section:
    panels, has_front = [], len(result.front_rows) > 0
    if len(misses := result.nearest_misses):
        note = "None of these is feasible. They come closest, the nearest first."
        shown = misses[["id", *result.problem.objectives, "reason"]]
        panels.append(Panel(shown.rename(columns={"id": "Run"}), "Nearest misses", note))
    if result.problem.constraints and np.isfinite(result.assessment.violation).any():
        note = (
            "A constraint binds where the front runs along it: easing it may give better designs."
        )
        panels.append(
            Panel(pd.DataFrame(findings.constraints(result)), "Constraints", note * has_front)
        )
    if has_front and result.problem.space.d:
        note = "Where much of the front sits at a bound, a wider range may give better designs."
        panels.append(Panel(pd.DataFrame(findings.bounds(result)), "Variables", note))
    return Section("What limits the designs", panels)


def _failures(result: "Result") -> Section:
    groups = pd.DataFrame(findings.failures(result))
    if groups.empty:
        return Section("")
    note = "Reasons that differ only in numbers or paths count as one."
    return Section("Failed runs", [Panel(groups)], note)


def _models(result: "Result") -> Section:
    title = "How far to trust the models"
    if not len(findings.finished_rows(result)):
        return Section(title)
    try:
        panels = list(_model_panels(result))
    except SaeaError as error:
        return Section(title, note=f"There are no models yet: {error}")
    note = (
        "Only this section shows predictions; all above is measured. Each point is a run as "
        "predicted by a model that was not fitted to it, so a good model lies on the diagonal. "
        "The bars show which variables drive the output."
    )
    return Section(title, [*panels, _gates(result)] if panels else [], note * bool(panels))


def _model_panels(result: "Result") -> Iterator[Panel]:
    predictor = result.predictor
    held_out, influence = predictor.held_out(), predictor.influence()
    valid = predictor.predict([]).valid
    across = 4 if len(held_out) > 3 and len(held_out) not in (5, 6, 9) else 3
    for name, error, passed in zip(predictor.responses, predictor.errors, valid, strict=True):
        if name not in held_out:  # computed from the variables, not modelled
            continue
        truth, predicted = held_out[name]
        step = -(-len(truth) // PARITY_POINTS)
        badge = ("Reliable", "good") if error < RELIABLE else ("Rough", "fair")
        note = f"Median error {show(np.median(np.abs(predicted - truth)), 2)}."
        if refits := [one.passed for one in result.refits if one.response == name]:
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


def _gates(result: "Result") -> Panel:
    if result.method == "nsga2":
        note = "The method nsga2 uses no models. Those above are for this report alone."
        return Panel(None, "The two gates", note)
    outcomes = {
        "predictions": "Both gates passed, and a prediction stood in for a run during the search",
        "distance_refusals": "The distance gate refused: no evaluated design was near enough",
        "validation_refusals": "The validation gate refused: the held-out error was too large",
    }
    rows = [{"Outcome": text, "Times": result.counts.get(key, 0)} for key, text in outcomes.items()]
    note = "The search leans on a prediction only where both pass. No result rests on one."
    return Panel(pd.DataFrame(rows), "The two gates", note)
