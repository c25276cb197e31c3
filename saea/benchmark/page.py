"""A comparison as one offline page."""

from itertools import groupby
from pathlib import Path

import pandas as pd

from saea.benchmark.measures import checkpoints
from saea.benchmark.problems import Benchmark
from saea.benchmark.tables import Records, readable
from saea.report import plots
from saea.report.page import Panel, Section, write_page

REFERENCE_POINTS = 1500  # of the true front, shared among its panels: enough to see its shape


def write_comparison(
    path: Path, records: Records, summary: pd.DataFrame, tests: pd.DataFrame, note: str
) -> Path:
    sections = [Section("Summary", [Panel(readable(summary))], note)]
    for benchmark, runs in groupby(records, lambda run: run.benchmark):
        sections.append(_problem(benchmark, {run: records[run] for run in runs}))
    if len(tests):
        legend = "a_wins is the share of pairs of runs in which method a does better than b."
        sections.append(Section("Rank tests", [Panel(tests)], legend))
    methods = ", ".join(summary["method"].unique())
    return write_page(path, "Comparison of methods", sections, methods)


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
    fronts = plots.fronts(typical, names, benchmark.front[::stride])
    panels = [
        Panel(plots.convergence(volumes, "Hypervolume", log=False), "Hypervolume", across=2),
        Panel(plots.convergence(distances, "IGD+", log=True), "IGD+", across=2),
        Panel(fronts, "The front of each method's median run"),
    ]
    note = f"{n} variables and {m} objectives. Lines are medians, and bands span the quartiles."
    return Section(benchmark.name, panels, note)
