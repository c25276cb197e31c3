"""The tables on the bit-string GA in docs/benchmarks.md.

python -m experiments.ga [schemata] [deception] [royal_roads] [line_fit]
"""

import sys

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.linalg import expm
from scipy.optimize import brentq
from scipy.stats import binom, sem

from experiments.publish import publish
from problems import bitstrings
from saea import ga

PAIRS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def schemata(seeds=1000):
    """Each schema's mean count on x squared, beside the mean bound from the generation before."""
    rates = {"crossover": 0.7, "mutation": 0.01}
    watched = [ga.Schema(pattern) for pattern in ("1****", "111**", "1***1", "0****")]
    shown = (1, 2, 4, 8)
    seen = np.zeros((len(watched), len(shown), seeds, 2))
    for seed in range(seeds):
        populations = ga.maximize(
            bitstrings.x_squared, 5, seed=seed, population=30, generations=max(shown),
            vectorized=True, keep_populations=True, **rates,
        ).populations  # fmt: skip
        values = bitstrings.x_squared(populations)
        for i, schema in enumerate(watched):
            for j, t in enumerate(shown):
                bound = schema.lower_bound(populations[t - 1], values[t - 1], **rates)
                seen[i, j, seed] = schema.count(populations[t]), bound
    rows = []
    for schema, cells in zip(watched, seen, strict=True):
        row = {"schema": f"`{schema}`", "start": f"{30 / 2**schema.order:.2f}"}
        for t, cell in zip(shown, cells, strict=True):
            row[f"generation {t}"] = "{:.2f} ({:.2f})".format(*cell.mean(axis=0))
        rows.append(row)
    return pd.DataFrame(rows)


def endless_population_is_misled(fitness, shares):
    """Iterate the exact shares of 00, 01, 10 and 11 under certain crossover and no mutation."""
    for _ in range(5000):
        shares = shares * fitness / (shares @ fitness)
        shares += (shares[0] * shares[3] - shares[1] * shares[2]) * np.array([-1, 1, 1, -1])
    return shares[3] < 0.5


def is_misled(function, population, seed):
    """Run the GA until one string is left: is it another than 11?"""
    rng = np.random.default_rng(seed)
    while (population != population[0]).any():
        population = ga.maximize(
            function, 2, seed=rng, population=population, crossover=1, mutation=0,
            generations=40, vectorized=True, keep_populations=True,
        ).populations[-1]  # fmt: skip
    return not population.all()


def with_00(share):
    return np.array([share, *[(1 - share) / 3] * 3])


def deception(seeds=40):
    """How often 11 fails to take over, by the starting share of 00."""
    rows = []
    kinds = [
        ("I", bitstrings.deceptive_i, bitstrings.TYPE_I),
        ("II", bitstrings.deceptive_ii, bitstrings.TYPE_II),
    ]
    for kind, function, fitness in kinds:
        for size in (60, 600):
            row = {"type": kind, "population": size}
            for share in (0.1, 0.25, 0.4, 0.55, 0.7, 0.85):
                start = np.repeat(PAIRS, np.rint(size * with_00(share)).astype(int), axis=0)
                misled = sum(is_misled(function, start, seed) for seed in range(seeds))
                row[f"{share:.0%}"] = f"{misled / seeds:.0%}"
            rows.append(row)
        endless = {"type": kind, "population": "endless"}
        for column in list(row)[2:]:
            misled = endless_population_is_misled(fitness, with_00(int(column[:-1]) / 100))
            endless[column] = f"{misled:.0%}"

        def side(share, fitness=fitness):
            return endless_population_is_misled(fitness, with_00(share)) - 0.5

        edge = f"{brentq(side, 0.01, 0.99, xtol=1e-4):.1%}" if side(0.99) > 0 else "never"
        rows.append(endless | {"misled above": edge})
    return pd.DataFrame(rows).fillna("")


def random_mutation_expectation(blocks=8, length=8):
    """The random-mutation climber's expected evaluations on R1, from its Markov chain.

    A block's count of 1s is a birth-death chain that stops when the block is full. Let flips come
    as a Poisson stream of rate 1: the blocks are then independent, and the expected number of
    flips equals the expected time until the last block is full.
    """
    ones = np.arange(length + 1)
    rates = np.diag(length - ones[:-1], 1) + np.diag(ones[1:], -1)
    rates[length] = 0
    generator = (rates - np.diag(rates.sum(axis=1))) / (blocks * length)
    start = binom.pmf(ones, length, 0.5)
    flips, _ = quad(lambda t: 1 - (start @ expm(generator * t))[-1] ** blocks, 0, np.inf)
    return 1 + flips  # the first string is evaluated too


def royal_roads(seeds=50, cap=256_000):
    """Evaluations until the optimum is first seen."""
    textbook = {"population": 128, "crossover": 0.7, "mutation": 0.006}
    textbook["generations"] = cap // 128 - 1
    searches = {
        "GA, roulette": (ga.maximize, textbook),
        "GA, expected number": (ga.maximize, textbook | {"reproduction": "expected-number"}),
        "GA, tournament": (ga.maximize, textbook | {"reproduction": "tournament"}),
        "steepest ascent": (ga.steepest_ascent, {"budget": cap}),
        "next ascent": (ga.next_ascent, {"budget": cap}),
        "random mutation": (ga.random_mutation, {"budget": cap}),
    }
    roads = {"R1": (bitstrings.royal_road_1, 64), "R2": (bitstrings.royal_road_2, 192)}
    rows = []
    for road, (fitness, best) in roads.items():
        for name, (search, options) in searches.items():
            runs = [
                search(fitness, 64, seed=seed, target=best, vectorized=True, **options)
                for seed in range(seeds)
            ]
            spent = np.array([run.found_at if run.fitness == best else cap for run in runs])
            solved = sum(run.fitness == best for run in runs)
            mean = f"{spent.mean():,.0f} ± {sem(spent):,.0f}"
            rows.append((
                road, name, f"{solved} of {seeds}",
                mean if solved == seeds else f"over {spent.mean():,.0f}",
                f"{np.median(spent):,.0f}" if solved > seeds / 2 else f"over {cap:,}",
            ))  # fmt: skip
        if road == "R1":
            expected = f"{random_mutation_expectation():,.0f}"
            rows.append((road, "random mutation, by its Markov chain", "", expected, ""))
    return pd.DataFrame(rows, columns=["road", "search", "solved", "mean", "median"])


def line_fit(seeds=50):
    """The worst distance from numpy.polyfit over the seeds, in steps of the coding."""
    exact = np.polyfit(bitstrings.LINE_X, bitstrings.LINE_Y, 1)
    steps = np.array([(high - low) / (2**n - 1) for n, low, high in bitstrings.LINE_FIELDS])
    rows = [("`numpy.polyfit`", *(f"{value:.4f}" for value in exact), "", "")]
    for reproduction, gray in (("tournament", True), ("tournament", False), ("roulette", True)):
        lines = []
        for seed in range(seeds):
            result = ga.minimize(
                lambda bits, gray=gray: bitstrings.line_error(bits, gray), 20, seed=seed,
                ceiling=bitstrings.LINE_CEILING, reproduction=reproduction, vectorized=True,
            )  # fmt: skip
            lines.append(ga.decode(result.bits, bitstrings.LINE_FIELDS, gray))
        off = (np.abs(lines - exact) / steps).max(axis=1)
        rows.append((
            f"{reproduction}, {'Gray' if gray else 'plain binary'} code",
            *(f"{value:.4f}" for value in np.median(lines, axis=0)),
            f"{(off <= 0.5).sum()} of {seeds}", f"{off.max():.2f}",
        ))  # fmt: skip
    columns = ["fit", "median slope", "median intercept", "within half a step", "worst, in steps"]
    return pd.DataFrame(rows, columns=columns)


if __name__ == "__main__":
    tables = {f.__name__: f for f in (schemata, deception, royal_roads, line_fit)}
    for name in sys.argv[1:] or tables:
        publish("benchmarks.md", f"ga_{name}", tables[name]())
