"""Running every method on every problem with every seed, and the tables that come of it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from textwrap import fill
from typing import Any

from rich.console import Console
from rich.progress import track

from saea.benchmark import tables
from saea.benchmark.cache import RunCache, code_hash
from saea.benchmark.measures import Measures, rank_tests
from saea.benchmark.page import write_comparison
from saea.benchmark.parallel import measure_all
from saea.benchmark.problems import benchmarks
from saea.benchmark.runs import PYMOO, BenchmarkRun
from saea.checks import whole
from saea.errors import InputError
from saea.report.page import free_name
from saea.search.settings import METHODS, Settings
from saea.tables.write import write_table

ALL_METHODS = (*METHODS, PYMOO)
METHOD_NAMES = {name: name for name in ALL_METHODS} | {"pymoo": PYMOO}
MAX_SEEDS = 1000
TABLES = ("summary", "runs", "tests", "convergence")  # each is written as NAME.csv
PAGE = "compare.html"
FINISHED = "finished-runs"


class Comparison:
    """What `compare` found, as DataFrames. Every figure is from true evaluations."""

    def __init__(self, records: tables.Records, reused: int = 0) -> None:
        self.records = records
        self.reused = reused  # how many of the runs were found finished in the folder
        rows = tables.progress(records)
        final = rows[rows["evaluations"] == rows["budget"]]
        self.convergence = rows.drop(columns=tables.COSTS)  # a row per run and checkpoint
        self.runs = final.drop(columns="evaluations").reset_index(drop=True)  # a row per run
        self.tests = rank_tests(self.runs)  # a row per problem and pair of methods
        self.summary = tables.summary(self.runs, self.tests)  # a row per problem and method
        run = next(iter(records))
        self.note = tables.note(self.runs, self.tests, run.settings.population_for(run.budget))

    def __repr__(self) -> str:
        return f"{tables.aligned(tables.readable(self.summary))}\n\n{fill(self.note, 80)}"

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write the tables as CSV and the plots as one offline page, whose path is returned."""
        home = _claim(folder)
        for name in TABLES:
            table = getattr(self, name)
            write_table(home / f"{name}.csv", list(table), table.to_dict("split")["data"])
        page = free_name(home / PAGE)
        return write_comparison(page, self.records, self.summary, self.tests, self.note)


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
    """Run the `methods` on `problems` such as "zdt1", or the suites "zdt" and "dtlz".

    Each run makes `budget` true evaluations with the given `settings`, and the seeds are 0 to
    `seeds` - 1. `variables` and `objectives` resize the problems; ZDT always has two objectives.
    `workers` runs go at once (by default one per core). The folder `out` gets the tables, the
    page and each finished run, which a later call uses again unless the code has changed.

    >>> compare("zdt1", methods="nsga2", budget=20, seeds=2, workers=1).runs["seed"].tolist()
    [0, 1]
    """
    budget, seeds = whole(budget, "budget", 1), whole(seeds, "seeds", 1, MAX_SEEDS)
    workers = _cores() if workers is None else whole(workers, "workers", 1)
    if not isinstance(settings, Settings):
        settings = Settings.of(**settings or {})
    chosen = _methods(methods)
    plan = [
        BenchmarkRun(benchmark, method, seed, budget, settings)
        for benchmark in benchmarks(problems, variables, objectives)
        for method in chosen
        for seed in range(seeds)
    ]
    cache = None if out is None else RunCache(_claim(out) / FINISHED, code_hash())
    records: dict[Any, Any] = {run: cache.load(run, Measures) if cache else None for run in plan}
    todo = [run for run in plan if records[run] is None]

    console = Console(stderr=True)
    quiet = not (progress and console.is_terminal)
    with closing(measure_all(todo, min(workers, len(todo) or 1))) as finished:
        shown = track(finished, "Runs", len(todo), console=console, transient=True, disable=quiet)
        for run, record in shown:
            records[run] = record
            if cache:
                cache.save(run, record)

    comparison = Comparison(records, reused=len(plan) - len(todo))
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


def _cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
