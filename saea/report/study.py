"""A study as HTML: the summary for a notebook, and the report, which adds the evidence."""

import os
from datetime import datetime
from pathlib import Path

import numpy as np

from saea.report import explorer
from saea.report.curves import curve_section
from saea.report.page import render, write_page
from saea.report.runs import run_data
from saea.report.sections import evidence
from saea.report.sweeps import sweep_section
from saea.results import diagnostics
from saea.results.analysis import Analysis
from saea.results.baseline import changes
from saea.results.columns import YIELD_COLUMNS
from saea.results.summary import ResultSummary


def notebook_html(study: Analysis) -> str:
    summary, problem = ResultSummary(study), study.problem
    shown = ["id", *dict.fromkeys([*problem.objectives, *problem.variables])]
    shown += YIELD_COLUMNS if study.yields else ()
    if not problem.objectives:
        shown += [name for name in study.columns if problem.split(name)[1] in problem.outputs]
    if len(study.front_rows):
        table = study.table(study.front_rows)[shown]
    else:
        table = study.table(study.assessment.misses)[[*shown, "reason"]]
    row = summary.row
    gained = {} if row is None or row == study.baseline_row else changes(study, row)
    context = {"summary": summary, "table": table, "unit": study.unit, "changes": gained}
    return render("notebook.html", name=study.name, has_front=bool(problem.objectives), **context)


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
    runs = run_data(study, summary.row, Path(path).expanduser().absolute().parent)
    best_first = sorted(range(len(study.records)), key=lambda row: runs["ranks"][row])
    best_first.sort(key=lambda row: row not in (summary.row, study.baseline_row))
    best_first.sort(key=lambda row: row != summary.row)
    curves = curve_section(study, best_first)
    following = not study.stopped and study.budget is not None
    written = f"Written {datetime.now().astimezone():%Y-%m-%d %H:%M:%S %Z}."
    if following:
        written += " The study has not ended, and this page follows it."
    return write_page(
        path,
        study.name or "Optimisation study",
        evidence(study),
        f"{summary.status} {written}",
        template="study.html",
        following=following,
        summary=summary,
        objectives=objectives,
        spans=dict(zip(objectives, spans, strict=True)),
        columns={column["name"]: column for column in runs["columns"]},
        has_nominal_front=bool(len(explorer.only_nominal(study))),
        fronts=figures,
        runs=runs,
        curves=curves and vars(curves),
        sweeps=sweep_section(study, best_first),
    )
