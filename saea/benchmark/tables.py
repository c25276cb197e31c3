"""The tables of a comparison: as numbers, and as people read it."""

from math import comb

import pandas as pd

from saea.benchmark.measures import MEASURES, SIGNIFICANCE, Measures, checkpoints
from saea.benchmark.runs import BenchmarkRun
from saea.text import count, show

ROW = ["problem", "variables", "objectives", "budget", "method"]
COSTS = ["predictions", "seconds"]

Records = dict[BenchmarkRun, Measures]


def progress(records: Records) -> pd.DataFrame:
    """A row per run and checkpoint, with the run's whole cost beside each."""
    rows = []
    for run, record in records.items():
        name, problem = run.benchmark.name, run.benchmark.problem
        labels = name, problem.n_var, problem.n_obj, run.budget, run.method, run.seed
        curves = checkpoints(run.budget), record.hypervolume, record.gap, record.igd_plus
        for point in zip(*curves, strict=True):
            rows.append((*labels, *point, record.predictions, record.seconds))
    return pd.DataFrame(rows, columns=[*ROW, "seed", "evaluations", *MEASURES, *COSTS])


def summary(runs: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """Medians and quartiles over the seeds, and the methods that each one significantly beats."""
    groups = runs.groupby(ROW, sort=False)
    table = groups.size().to_frame("seeds")
    for name in MEASURES:
        for suffix, share in (("", 0.5), ("_q1", 0.25), ("_q3", 0.75)):
            table[name + suffix] = groups[name].quantile(share)
    table = table.join(groups[COSTS].median()).reset_index()
    loser = tests["a"].where(tests["better"] == tests["b"], tests["b"])
    table["beats"] = [
        ", ".join(loser[(tests["problem"] == problem) & (tests["better"] == method)])
        for problem, method in zip(table["problem"], table["method"], strict=True)
    ]
    return table


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary as text, with each problem named once."""

    def spread(name: str, scale: float = 1) -> list[str]:
        rows = scale * summary[[name, f"{name}_q1", f"{name}_q3"]].to_numpy()
        return ["{} [{}, {}]".format(*(show(value, 3) for value in row)) for row in rows]

    sizes = summary[["problem", "variables", "objectives"]].to_numpy()
    titles = pd.Series([f"{name} ({n}, {m})" for name, n, m in sizes])
    columns = {
        "problem": titles.mask(titles.duplicated(), ""),
        "method": summary["method"],
        "hypervolume gap %": spread("gap", 100),
        "IGD+": spread("igd_plus"),
        "predictions": [f"{n:,.0f}" for n in summary["predictions"]],
        "beats": summary["beats"],
    }
    return pd.DataFrame(columns)


def aligned(table: pd.DataFrame) -> str:
    """A table as lines of plain text, never cut or wrapped."""
    columns = [[str(name), *map(show, table[name])] for name in table]
    padded = [[cell.ljust(max(map(len, cells))) for cell in cells] for cells in columns]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def note(runs: pd.DataFrame, tests: pd.DataFrame, population: int) -> str:
    seeds = runs["seed"].nunique()
    text = (
        f"Median [quartiles] of {count(seeds, 'seed')} after "
        f"{count(runs['budget'].iloc[0], 'true evaluation')}; lower is better. A problem is shown "
        "with its variables and objectives. The gap is the share of the true front's hypervolume "
        f"that is missing. NSGA-II and saea-classic have a population of {population}."
    )
    if len(tests):
        text += (
            f" Beats: a rank test on the gap, with ties decided by IGD+, at p < {SIGNIFICANCE} "
            f"after Holm's correction for {count(len(tests), 'test')}."
        )
        if 2 * len(tests) / comb(2 * seeds, seeds) >= SIGNIFICANCE:  # even if one method wins all
            text += " So few seeds cannot show a difference: use more."
    return text
