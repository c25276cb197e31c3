"""How often the advice is right: the tables on it in docs/benchmarks.md.

python -m experiments.advice DIR [--tuning]

DIR keeps the studies, so empty it when the search has changed. The rules' thresholds were chosen
on the problems and seeds of --tuning, which prints its tables; the published ones use the others.
"""

import argparse
from dataclasses import replace
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
from pymoo.problems import get_problem

import saea
from experiments.publish import publish
from experiments.suite.recorder import Recorder
from problems.benchmarks.catalogue import GROUP_OF, load
from problems.benchmarks.simulation import Categories, Simulation, continuous, from_pymoo
from saea.results.advice import FIRST_RUNS, budget_advice
from saea.results.choice import choose
from saea.results.hypervolume import shares

PAYS = 0.02  # of the hypervolume, or of the first feasible runs' distance to the optimum
ARRIVED = 1e-9  # of that distance: halving less is no gain
NOISE_SHARES, NOISY_BUDGETS = (0.05, 0.2), [40, 80]
FIRST_BUDGETS = (25, 35, 30)  # by seed; each study is then doubled three times


def rosenbrock(x):
    return [np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)]


def branin(x):
    bowl = (x[1] - 5.1 * x[0] ** 2 / (4 * np.pi**2) + 5 * x[0] / np.pi - 6) ** 2
    return [bowl + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10]


def beale(x):
    return [np.sum((np.array([1.5, 2.25, 2.625]) - x[0] + x[0] * x[1] ** np.arange(1, 4)) ** 2)]


def styblinski_tang(x):
    return [np.sum(x**4 - 16 * x**2 + 5 * x) / 2]


def single(function, bounds, optimum=0.0):
    return continuous(function, bounds, n_obj=1).problem, optimum


def published(name, **size):
    problem = get_problem(name, **size)
    return from_pymoo(problem).problem, float(problem.pareto_front().min())


# Problems with one objective, and its least value.
SINGLE = {
    "rosenbrock-2": single(rosenbrock, [(-2, 2)] * 2),
    "branin": single(branin, [(-5, 10), (0, 15)], 5 / (4 * np.pi)),
    "bowl-5": single(lambda x: [np.sum((x - 0.3) ** 2)], [(-1, 1)] * 5),
    "kinks-3": single(lambda x: [np.abs(x - 0.3).sum()], [(-1, 1)] * 3),
    "ackley-4": published("ackley", n_var=4),
    "rastrigin-2": published("rastrigin", n_var=2),
    "g4": published("g4"),
    "g6": published("g6"),
    "rosenbrock-4": single(rosenbrock, [(-2, 2)] * 4),
    "beale": single(beale, [(-4.5, 4.5)] * 2),
    "styblinski-tang-3": single(styblinski_tang, [(-5, 5)] * 3, -3 * 39.16616570377142),
    "slope-6": single(lambda x: [np.sum(np.exp(x))], [(0, 1)] * 6, 6),
    "himmelblau": published("himmelblau"),
    "griewank-3": published("griewank", n_var=3),
    "zakharov-4": published("zakharov", n_var=4),
    "g9": published("g9"),
    "g24": published("g24"),
}
TUNING = [
    *(name for name, group in GROUP_OF.items() if group == "base"),
    *("zdt4-shifted", "disc-brake", "crash-pockets", "noisy-zdt"),
    *list(SINGLE)[:8],
]
TESTING = [
    name
    for name in [*GROUP_OF, *SINGLE]
    if name not in TUNING and GROUP_OF.get(name) in (None, "base", "wide", "untidy")
]
NOISY_TUNING = ["rosenbrock-2", "branin", "bowl-5", "zdt2-interior", "zdt3", "crash-pockets"]
NOISY_TUNING += ["disc-brake"]
NOISY_TESTING = ["himmelblau", "slope-6", "g24", "mixed-zdt", "crash-wall", "stepped-beam"]


def simulation_of(name: str) -> Simulation:
    return SINGLE[name][0] if name in SINGLE else load(name).problem


def problem_of(simulation: Simulation) -> saea.Problem:
    def variable(kind):
        if isinstance(kind, Categories):
            return saea.Choice(kind.names)
        if kind.integer:
            return saea.Integer(kind.low, kind.high)
        return saea.Real(kind.low, kind.high, step=kind.step)

    return saea.Problem(
        {f"x{i}": variable(kind) for i, kind in enumerate(simulation.variables)},
        {f"f{i}": "min" for i in range(simulation.n_obj)},
        [f"g{i} <= 0" for i in range(simulation.n_constr)],
    )


def stages(
    folder: Path, name: str, simulation: Simulation, method: str, seed: int, budgets: list[int]
) -> list[saea.Result]:
    """One stored study, as it stood at the end of each of its rising budgets."""
    path, problem = folder / f"{method}.{name}.{seed}.db", problem_of(simulation)
    if not path.exists():
        unfinished, recorder = path.with_suffix(".part"), Recorder(simulation, seed)
        unfinished.unlink(missing_ok=True)
        for budget in budgets:
            with saea.Study(problem, unfinished, seed=seed, method=method, budget=budget) as study:
                while len(recorder.rows) < budget:
                    [trial] = study.ask()
                    row = recorder(problem.key(trial.design)).tolist()
                    study.tell(trial, dict(zip(problem.outputs, row, strict=True)))
        unfinished.rename(path)
    whole = saea.load(path)
    return [
        saea.Result(
            problem,
            whole.records[:budget],
            [one for one in whole.refits if one.evaluations < budget],
            budget=budget,
            method=method,
        )
        for budget in budgets
    ]


def doubled(folder: Path, name: str, method: str, seed: int) -> list[saea.Result]:
    budgets = [FIRST_BUDGETS[seed % 3] * 2**k for k in range(4)]
    return stages(folder, name, simulation_of(name), method, seed, budgets)


@cache
def quartile_range(name: str) -> np.ndarray:
    """Of each output, over random designs."""
    simulation = simulation_of(name)
    units = np.random.default_rng(0).random((200, simulation.n_var))
    rows = [simulation.evaluate(simulation.at(unit)) for unit in units]
    return np.ptp(np.nanquantile(rows, [0.25, 0.75], axis=0), axis=0)


def with_noise(name: str, share: float) -> Simulation:
    """The case with Gaussian noise on each output: this share of its interquartile range."""
    return replace(simulation_of(name), noise=lambda row: share * quartile_range(name))


def true_rows(result: saea.Result, simulation: Simulation) -> np.ndarray:
    """Each run's objectives without noise, and then its constraints."""
    return np.array([simulation.evaluate(result.problem.key(one.design)) for one in result.records])


def paid_off(name: str, early: saea.Result, later: saea.Result) -> bool:
    """Whether doubling the budget found a first feasible design or really gained."""
    feasible, n = later.assessment.feasible, len(early.records)
    if not feasible[:n].any():
        return bool(feasible.any())
    simulation, F = simulation_of(name), later.assessment.F
    if simulation.noise:
        F = true_rows(later, simulation)[:, : simulation.n_obj]
    F = np.where(feasible[:, None], F, np.inf)
    if name not in SINGLE:
        return 1 - shares(F, np.array(list(later.reference.values())), np.array([n]))[0] >= PAYS
    distance = F[:, 0] - SINGLE[name][1]
    distance /= np.median(distance[feasible][:FIRST_RUNS])
    before, after = distance[:n].min(), distance.min()
    return before - after >= PAYS or before > max(2 * after, ARRIVED)


def verdicts(folder: Path, names: list[str], seeds: list[int]) -> pd.DataFrame:
    """A row per study whose budget was then doubled."""
    return pd.DataFrame(
        {
            "name": name,
            "group": f"`{method}`, {'one objective' if name in SINGLE else 'several objectives'}",
            "verdict": budget_advice(early).verdict,
            "paid": paid_off(name, early, later),
            "exact": not simulation_of(name).noise,
            "smoothed": bool(early.smoothed),
        }
        for seed, method, name in product(seeds, ("saea", "nsga2"), names)
        if name in SINGLE or seed == seeds[0]  # the other problems take twice as long
        for early, later in pairwise(doubled(folder, name, method, seed))
    )


def budget_table(studies: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for group, some in [*studies.groupby("group", sort=False), ("All", studies)]:
        row = {"Studies": f"{group}: {len(some)}"}
        for verdict in ("Likely", "Perhaps", "Unlikely", "Too early to say"):
            paid = some.paid[some.verdict == verdict]
            row[verdict] = f"{paid.sum()} of {len(paid)}"
        rows.append(row)
    return pd.DataFrame(rows)


def regret(name: str, result: saea.Result, truth: np.ndarray, row: int) -> float:
    """How far a run truly falls short, in units of the problem's interquartile ranges.

    It is the most by which another truly feasible run beats it in every objective at once.
    """
    m = len(result.problem.objectives)
    F = truth[:, :m] / quartile_range(name)[:m]
    rivals = F[(truth[:, m:] <= 0).all(axis=1) & np.isfinite(F).all(axis=1)]
    return max(float((F[row] - rivals).min(axis=1).max()), 0)


def picks(folder: Path, names: list[str], seeds: list[int]) -> pd.DataFrame:
    """A row per noisy study: its pick, beside the one that the measurements alone would give."""
    rows = []
    for seed, name, share in product(seeds, names, NOISE_SHARES):
        simulation, label = with_noise(name, share), f"{name}~{100 * share:g}"
        for result in stages(folder, label, simulation, "saea", seed, NOISY_BUDGETS):
            naive = replace(result)
            naive.smoothed = {}
            truth = true_rows(result, simulation)
            row = {"name": name, "share": share, "named": bool(result.smoothed)}
            for way, study in {"measured": naive, "smoothed": result}.items():
                chosen = choose(study).row
                row[way] = regret(name, result, truth, chosen)
                row[f"{way} breaks"] = (truth[chosen, simulation.n_obj :] > 0).any()
            rows.append(row)
    return pd.DataFrame(rows)


def noise_table(noisy: pd.DataFrame, exact: pd.DataFrame) -> pd.DataFrame:
    named = f"{exact.smoothed.sum()} of {len(exact)}"
    rows = [["None", named, "", "", ""]]
    for (share, single), some in noisy.groupby(["share", noisy.name.isin(SINGLE)]):
        fair = some[~(some["measured breaks"] | some["smoothed breaks"])]
        rows.append(
            [
                f"{100 * share:g} %, {'one objective' if single else 'several objectives'}",
                f"{some.named.sum()} of {len(some)}",
                f"{100 * fair.measured.mean():.2f}, {100 * fair.smoothed.mean():.2f}",
                f"{(fair.smoothed < fair.measured).sum()}, {(fair.smoothed > fair.measured).sum()}",
                f"{some['measured breaks'].sum()}, {some['smoothed breaks'].sum()}",
            ]
        )
    columns = ["Noise", "Noise is named", "Mean regret %: measured, smoothed"]
    columns += ["Better, worse", "Truly infeasible: measured, smoothed"]
    return pd.DataFrame(rows, columns=columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    asked = parser.parse_args()
    asked.folder.mkdir(parents=True, exist_ok=True)
    seeds = [0, 1] if asked.tuning else [3, 4]
    studies = verdicts(asked.folder, TUNING if asked.tuning else TESTING, seeds)
    noisy = picks(asked.folder, NOISY_TUNING if asked.tuning else NOISY_TESTING, seeds)
    tables = {
        "advice_budget": budget_table(studies),
        "advice_noise": noise_table(noisy, studies[studies.exact]),
    }
    for name, table in tables.items():
        if asked.tuning:
            print(table.to_string(index=False))
        else:
            publish("benchmarks.md", name, table)


if __name__ == "__main__":
    main()
