"""The report's evidence: progress, limits, spending, failures and models."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from saea.errors import SaeaError
from saea.report import plots, scales
from saea.report.page import Panel, Section
from saea.results import accounts, diagnostics, hypervolume
from saea.results.advice import RELIABLE
from saea.results.analysis import Analysis
from saea.results.columns import has_several_runs
from saea.results.predictions import sensitivity
from saea.text import count, percent, show

CURVE_POINTS = 300  # more would not show on a plot
PARITY_POINTS = 400  # per model, evenly spread over the study
DRIVERS = 5  # variables listed per model
# With one objective there is a best run, and no front.
FOR_ONE_OBJECTIVE = {
    "Kept off the front by it alone": "Better runs that break only it",
    "Least room on the front": "Room at the best run",
    "On the front": "At the best run",
}
FOR_NONE = {"Least room on the front": "Least room where all are met"}


def evidence(study: Analysis) -> list[Section]:
    """Those that have anything to show."""
    sections = (make(study) for make in (_progress, _limits, _spending, _failures, _models))
    return [section for section in sections if section.panels or section.note]


def _progress(study: Analysis) -> Section:
    title, rows = "Progress", study.finished_rows
    names, assessment = list(study.problem.objectives), study.assessment
    counts = np.unique(np.linspace(1, len(rows), CURVE_POINTS).astype(int))
    if not np.isfinite(assessment.violation).any():
        return Section(title)
    base = study.baseline_row
    marked = [] if base is None or np.isinf(assessment.violation[base]) else [base]
    if not (names and assessment.feasible.any()):
        level = assessment.violation[marked]
        y, label = np.minimum.accumulate(assessment.violation[rows])[counts - 1], "Least violation"
        note = (
            "How far the nearest miss is from feasible: the sum over the constraints that it "
            "breaks, each in standard deviations. Zero is feasible."
        )
    elif len(names) == 1:
        y, label = diagnostics.progress(study, counts), f"Best {names[0]}"
        note, level = "The best feasible value so far.", assessment.objectives[marked, 0]
    else:
        y, label = 100 * diagnostics.progress(study, counts), "Hypervolume, % of the latest"
        point = ", ".join(f"{name} = {show(x, 6)}" for name, x in study.reference.items())
        reference = study.problem.signs * list(study.reference.values())
        volume = hypervolume.hypervolume(assessment.F[study.front_rows], reference)
        F = assessment.F[np.append(marked, study.front_rows).astype(int)]
        level = np.zeros(len(marked))  # an infeasible baseline covers nothing
        if study.eligible[marked].any():
            level = 100 * hypervolume.shares(F, reference, np.array([1]))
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
    log = len(names) == 1 and scales.wants_log(y) and bool((level > 0).all())
    x, x_title = counts, "Finished runs"
    if has_several_runs(study.problem):
        x = study.spent_by[rows][counts - 1]
        x_title = "Cost, in runs of the last fidelity" if study.problem.fidelities else x_title
    baseline = float(level[0]) if marked else None
    figure = plots.convergence({label: (x, y)}, label, x_title, log, steps=True, baseline=baseline)
    figure["layout"]["height"] = 280
    return Section(title, [Panel(figure)], note)


def _limits(study: Analysis) -> Section:
    panels, is_met = [], len(study.front_rows) > 0
    has_front = is_met and bool(study.problem.objectives)
    best = "much of the front" if len(study.problem.objectives) > 1 else "the best run"
    if len(study.assessment.misses):
        note = "None of these is feasible. They come closest, the nearest first."
        shown = study.table(study.assessment.misses)[["id", *study.problem.objectives, "reason"]]
        panels.append(
            Panel(
                shown.rename(columns={"id": study.unit.capitalize(), "reason": "Reason"}),
                "Nearest misses",
                note,
            )
        )
    if study.problem.constraints and np.isfinite(study.assessment.violation).any():
        note = f"A constraint binds where {best} lies against it: easing it may give better designs"
        table = _worded(study, diagnostics.constraints(study))
        panels.append(Panel(table, "Constraints", f"{note}." if has_front else ""))
    if cases := accounts.binding(study):
        among = "the best designs" if is_met else "the nearest misses"
        note = f"The case that gives each objective, or comes nearest to each limit, among {among}."
        panels.append(Panel(_with_percent(cases), "Which case binds", note))
    if has_front and study.problem.space.d:
        note = f"Where {best} sits at a bound, a wider range may give better designs."
        panels.append(Panel(_worded(study, diagnostics.bounds(study)), "Variables", note))
    return Section("What limits the designs", panels)


def _worded(study: Analysis, rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    if len(study.problem.objectives) > 1:
        return table
    if not study.problem.objectives:
        table = table.drop(columns="Binds", errors="ignore")
    table = table.rename(columns=FOR_ONE_OBJECTIVE if study.problem.objectives else FOR_NONE)
    return table[[title for title in table.columns if "front" not in title.lower()]]


def _spending(study: Analysis) -> Section:
    panels = []
    for by in ("case", "fidelity"):
        if study.paid_runs and (rows := accounts.spending(study, by)):
            panels.append(Panel(_with_percent(rows), f"By {by}", across=2))
    if rows := accounts.source_gains(study):
        note = "The gain is the share by which a source cuts the models' held-out error."
        panels.append(Panel(_with_percent(rows), "What the sources gave", note, across=2))
    return Section("What was spent", panels)


def _with_percent(rows: list[dict[str, Any]]) -> pd.DataFrame:
    for row in rows:
        for title in row.keys() & {"Share", "Gain"}:
            row[title] = "too early to say" if row[title] is None else percent(row[title])
    return pd.DataFrame(rows)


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
    but = ", but for the predicted yields" if study.yields else ""
    note = (
        f"Only this section and the sweeps show predictions; all else is measured{but}. "
        "Each point is a run as predicted by a model that was not fitted to it, so a "
        "good model lies on the diagonal. The bars are each variable's share of the output's "
        "variance over all allowed designs."
    )
    return Section(title, [*panels, _gates(study)], note) if panels else Section(title)


def _model_panels(study: Analysis) -> Iterator[Panel]:
    predictor = study.predictor
    held_out, ids, shares = (
        predictor.held_out(),
        predictor.held_out_ids(),
        sensitivity(study, "share"),
    )
    across = 3 if len(held_out) in (1, 2, 3, 5, 6, 9) else 4  # whichever fills the rows better
    verdicts = zip(predictor.responses, predictor.errors, predictor.valid, strict=True)
    for name, error, passed in verdicts:
        if name not in held_out:  # computed from the variables, not modelled
            continue
        truth, predicted = held_out[name]
        step = math.ceil(len(truth) / PARITY_POINTS)
        badge = ("Reliable", "good") if error < RELIABLE else ("Rough", "fair")
        note = f"Median error {show(np.median(np.abs(predicted - truth)), 2)}."
        if refits := [one.passed for one in study.refits if one.response == name]:
            note += f" Failed {refits.count(False):,} of {count(len(refits), 'check')}."
        drivers = shares[name].nlargest(DRIVERS).items()
        is_baseline = np.array(ids[name]) == study.baseline_id
        kept = is_baseline | (np.arange(len(truth)) % step == 0)
        yield Panel(
            plots.parity(truth[kept], predicted[kept], np.flatnonzero(is_baseline[kept]).tolist()),
            name,
            note,
            across,
            badge if passed else ("Not trusted", "poor"),
            [(str(variable), share) for variable, share in drivers if share >= 0.005],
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
