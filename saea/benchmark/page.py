"""A comparison as one offline page."""

from functools import partial
from itertools import groupby
from pathlib import Path

import pandas as pd

from saea.benchmark.measures import checkpoints
from saea.benchmark.problems import Benchmark
from saea.benchmark.tables import Records, readable
from saea.report import plots
from saea.report.page import Panel, Section, write_page
from saea.text import percent

REFERENCE_POINTS = 1500  # of the true front, shared among its panels: enough to see its shape
HEADINGS = {
    "problem": "Problem",
    "method": "Method",
    "hypervolume gap %": "Hypervolume missing, %",
    "IGD+": "Distance from the true front (IGD+)",
    "predictions": "Designs judged by a model",
    "beats": "Clearly beats",
    "a": "First method",
    "b": "Second method",
    "a_wins": "The first wins",
    "p": "p-value",
    "p_holm": "p-value, corrected",
    "better": "Clearly better",
}


def write_comparison(
    path: Path, records: Records, summary: pd.DataFrame, tests: pd.DataFrame, note: str
) -> Path:
    sections = [Section("Summary", [_summary(summary)], note)]
    for benchmark, runs in groupby(records, lambda run: run.benchmark):
        sections.append(_problem(benchmark, {run: records[run] for run in runs}))
    if len(tests):
        sections.append(_rank_tests(tests))
    methods = ", ".join(summary["method"].unique())
    return write_page(path, "Comparison of methods", sections, methods)


def _summary(summary: pd.DataFrame) -> Panel:
    """Marks each problem's best median gap and, where that ties, IGD+."""
    ranks = summary.groupby(["gap", "igd_plus"], dropna=False).ngroup()
    by_problem = ranks.groupby(summary["problem"])
    is_best = (ranks == by_problem.transform("min")) & (ranks < by_problem.transform("max"))
    table = readable(summary).rename(columns=HEADINGS)
    table.loc[is_best, "Method"] += " (best)"
    note = "Best means the best median. The last column says whether its lead is more than chance."
    return Panel(table, note=note if is_best.any() else "", marked=is_best[is_best].index.tolist())


def _rank_tests(tests: pd.DataFrame) -> Section:
    words = {
        "a_wins": tests["a_wins"].map(percent),
        "better": tests["better"].replace("", "neither"),
    }
    note = "Each run of the first method is set against each run of the second."
    return Section("Rank tests", [Panel(tests.assign(**words).rename(columns=HEADINGS))], note)


def _problem(benchmark: Benchmark, records: Records) -> Section:
    n, m = benchmark.problem.n_var, benchmark.problem.n_obj
    x = checkpoints(next(iter(records)).budget)
    volumes, distances, typical = {}, {}, {}
    for method, runs in groupby(records, lambda run: run.method):
        ranked = [records[run] for run in runs]
        ranked.sort(key=lambda record: (record.gap[-1], record.igd_plus[-1]))
        volumes[method] = x, [record.hypervolume for record in ranked]
        distances[method] = x, [record.igd_plus for record in ranked]
        typical[method] = ranked[len(ranked) // 2].front
    names = [f"f{i + 1}" for i in range(m)]
    stride = 1 + len(benchmark.front) * max(m - 2, 1) ** 2 // REFERENCE_POINTS
    fronts = partial(plots.fronts, typical, names, benchmark.front[::stride])
    panels = [
        Panel(plots.convergence(volumes, "Hypervolume", log=False), "Hypervolume", across=2),
        Panel(plots.convergence(distances, "IGD+", log=True), "IGD+", across=2),
        Panel(
            fronts(flat=True), "The front of each method's median run", across=2 if m == 3 else 1
        ),
    ]
    if m == 3:
        panels.append(Panel(fronts(), "The same in space", across=2))
    note = f"{n} variables and {m} objectives. Lines are medians, and bands span the quartiles."
    return Section(benchmark.name, panels, note)
