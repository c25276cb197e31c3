"""The tables on ZDT and DTLZ in docs/benchmarks.md.

    python -m experiments.compare classic | pymoo | speed
    python -m experiments.compare table [--methods saea]

`table` runs the given methods and keeps the recorded runs of the others.
"""

import argparse
import time
from statistics import median

import pandas as pd

from experiments.publish import RESULTS, ROOT, publish, show
from saea import Settings
from saea.benchmark import compare, tables
from saea.benchmark.comparison import ALL_METHODS
from saea.benchmark.measures import rank_tests
from saea.benchmark.problems import benchmarks
from saea.benchmark.runs import PYMOO, BenchmarkRun

PAGE = "benchmarks.md"
SCRATCH = ROOT / "saea-compare"  # finished runs, so that an experiment can be resumed


def measure(problems, name, **options):
    return compare(problems, seeds=11, variables=10, out=SCRATCH / name, **options)


def classic(workers):
    """The published claim: saea-classic beats NSGA-II at equal true evaluations."""
    problems, methods = ["zdt1", "zdt2", "zdt3"], ["saea-classic", "nsga2"]
    found = measure(problems, "classic", budget=1000, methods=methods, workers=workers)
    publish(PAGE, "compare_classic", with_p(found))


def pymoo(workers):
    """Our NSGA-II beside pymoo's, in runs long enough for both to near the front."""
    options = {"budget": 5000, "settings": {"population": 50}, "workers": workers}
    found = measure(["zdt", "dtlz"], "pymoo", methods=["nsga2", PYMOO], **options)
    publish(PAGE, "compare_pymoo", with_p(found).drop(columns="predictions"))


def with_p(found):
    """The table of a comparison of two methods, with each problem's test in its first row."""
    table = tables.readable(found.summary)
    for title, column in (("p", "p"), ("p, corrected", "p_holm")):
        table[title] = [cell for p in found.tests[column] for cell in (f"{p:.2g}", "")]
    return table


def speed(repeats=5):
    """CPU time of whole runs on ZDT1, the two taking turns in one process."""
    (zdt1,) = benchmarks("zdt1", 30)
    rows = []
    for population, generations in ((100, 200), (1000, 30)):
        seconds = {"nsga2": [], PYMOO: []}
        for seed in range(repeats):
            for method, times in seconds.items():
                settings = Settings(population=population)
                run = BenchmarkRun(zdt1, method, seed, population * generations, settings)
                start = time.process_time()
                run.spend()
                times.append(time.process_time() - start)
        ours, theirs = map(median, seconds.values())
        rows.append(
            (population, generations, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}")
        )
    columns = ["population", "generations", "nsga2, s", "pymoo, s", "pymoo / nsga2"]
    publish(PAGE, "compare_speed", pd.DataFrame(rows, columns=columns))


def table(workers, methods):
    """All of ZDT and DTLZ. The tests are made afresh over the recorded and the new runs."""
    path = RESULTS / "compare_table.csv"
    runs = measure(["zdt", "dtlz"], "table", budget=300, methods=methods, workers=workers).runs
    order = {name: i for i, name in enumerate([*runs["problem"].unique(), *ALL_METHODS])}
    if path.exists():
        recorded = pd.read_csv(path)
        runs = pd.concat([runs, recorded[~recorded["method"].isin(runs["method"])]])
    runs = runs.sort_values(["problem", "method"], key=lambda names: names.map(order))
    runs.to_csv(path, index=False, float_format="%.6g")
    runs = pd.read_csv(path)
    tests = rank_tests(runs)
    show(PAGE, "compare_table", tables.readable(tables.summary(runs, tests)))
    score = [
        (a, b, *((pair["better"] == name).sum() for name in (a, "", b)))
        for (a, b), pair in tests.groupby(["a", "b"], sort=False)
    ]
    columns = ["method", "against", "wins", "no significant difference", "losses"]
    show(PAGE, "compare_score", pd.DataFrame(score, columns=columns))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("experiment", choices=["classic", "pymoo", "speed", "table"])
    parser.add_argument("--methods", nargs="+", default=ALL_METHODS)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    {
        "classic": lambda: classic(args.workers),
        "pymoo": lambda: pymoo(args.workers),
        "speed": speed,
        "table": lambda: table(args.workers, args.methods),
    }[args.experiment]()
