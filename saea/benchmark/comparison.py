"""Running every method on every problem with every seed, and the tables that come of it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import fill
from typing import Any

import joblib
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from saea.benchmark import tables
from saea.benchmark.cases import cases
from saea.benchmark.measures import MEASURES, checkpoints, rank_tests
from saea.benchmark.page import write_comparison
from saea.benchmark.parallel import measure_all
from saea.benchmark.runs import PYMOO, Record, Run
from saea.checks import whole
from saea.errors import InputError
from saea.problem.problem import check_size
from saea.search.settings import METHODS, Settings
from saea.tables.write import write_table

ALL_METHODS = (*METHODS, PYMOO)
METHOD_NAMES = {name: name for name in ALL_METHODS} | {"pymoo": PYMOO}
MAX_SEEDS = 1000
TABLES = ("summary", "runs", "tests", "convergence")  # each is written as NAME.csv
PAGE = "compare.html"
FINISHED = "finished-runs"


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. Every figure is from true evaluations."""

    records: dict[Run, Record]
    reused: int = 0  # how many of the runs were found finished in the folder

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run, with its final measures."""
        return pd.DataFrame(
            _labels(run)
            | {name: record[name][-1] for name in MEASURES}
            | {name: record[name] for name in ("predictions", "seconds")}
            for run, record in self.records.items()
        )

    @cached_property
    def convergence(self) -> pd.DataFrame:
        """Each run's measures against the number of true evaluations."""
        return pd.DataFrame(
            _labels(run) | {"evaluations": n} | {name: record[name][i] for name in MEASURES}
            for run, record in self.records.items()
            for i, n in enumerate(checkpoints(run.budget).tolist())
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per problem and method: medians and quartiles over the seeds."""
        return tables.summary(self.runs, self.tests)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A rank test for each pair of methods on each problem, with Holm's correction."""
        return rank_tests(self.runs)

    @property
    def note(self) -> str:
        """How to read the summary."""
        run = next(iter(self.records))
        return tables.note(self.runs, self.tests, run.settings.population_for(run.budget))

    def __repr__(self) -> str:
        return f"{tables.aligned(tables.readable(self.summary))}\n\n{fill(self.note, 80)}"

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write the tables as CSV and the plots as one offline page, whose path is returned."""
        home = _claim(folder)
        for name in TABLES:
            table = getattr(self, name)
            write_table(home / f"{name}.csv", list(table), table.to_dict("split")["data"])
        return write_comparison(home / PAGE, self.records, self.summary, self.tests, self.note)


def compare(
    problems: str | Iterable[str],
    *,
    budget: int = 300,
    seeds: int = 11,
    methods: str | Iterable[str] = ALL_METHODS,
    variables: int | None = None,
    objectives: int | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Run the methods on problems such as "zdt1", or the suites "zdt" and "dtlz".

    The seeds are 0 to `seeds` - 1, and `workers` runs go at once (by default one per core). With
    `out`, each finished run is kept in that folder and used again by any later call that asks for
    exactly that run; the tables and the page are written there too.
    """
    budget, seeds = whole(budget, "budget"), whole(seeds, "seeds")
    check_size(seeds, "seeds", 1, MAX_SEEDS)
    if workers is None:
        workers = joblib.cpu_count() if os.name == "posix" else 1
    for name, value in (("budget", budget), ("workers", whole(workers, "workers"))):
        if value < 1:
            raise InputError(f"{name} must be at least 1, got {value}.")
    if not isinstance(settings, Settings):
        settings = Settings.of(**settings or {})
    chosen = _methods(methods)
    plan = [
        Run(case, method, seed, budget, settings)
        for case in cases(problems, variables, objectives)
        for method in chosen
        for seed in range(seeds)
    ]
    kept = None if out is None else _claim(out) / FINISHED
    records = {run: record for run in plan if kept and (record := run.load(kept))}
    todo = [run for run in plan if run not in records]

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    quiet = not (progress and console.is_terminal)
    with (
        Progress(*columns, console=console, transient=True, disable=quiet) as bar,
        closing(measure_all(todo, min(int(workers), len(todo)))) as finished,
    ):
        task = bar.add_task("Runs", total=len(plan), completed=len(records))
        for run, record in finished:
            records[run] = record
            if kept:
                run.save(kept, record)
            bar.advance(task)

    comparison = Comparison({run: records[run] for run in plan}, len(plan) - len(todo))
    if out is not None:
        comparison.write(out)
    return comparison


def _methods(methods: str | Iterable[str]) -> list[str]:
    names = [methods] if isinstance(methods, str) else methods
    chosen = list(dict.fromkeys(METHOD_NAMES.get(name, name) for name in names))
    if not chosen or not set(chosen) <= set(ALL_METHODS):
        raise InputError(f"Choose methods from {', '.join(ALL_METHODS)}; got {chosen}.")
    return chosen


def _claim(folder: str | os.PathLike[str]) -> Path:
    """Make the folder, unless the files that would be replaced in it are not a comparison's."""
    home = Path(folder).expanduser()
    try:
        if not (home / FINISHED).is_dir():
            for name in (PAGE, *(f"{table}.csv" for table in TABLES)):
                if (home / name).exists():
                    raise InputError(f"{home / name} would be overwritten. Give another folder.")
        (home / FINISHED).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {home}: {error.strerror}. Give another folder.") from None
    return home


def _labels(run: Run) -> dict[str, Any]:
    case = run.case
    size = {"variables": case.variables, "objectives": case.objectives, "budget": run.budget}
    return {"problem": case.name, **size, "method": run.method, "seed": run.seed}
