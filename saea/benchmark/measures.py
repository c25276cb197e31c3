"""How close a run came to the true front, and which method came closer."""

from dataclasses import dataclass
from itertools import combinations

import moocore
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from saea.benchmark.problems import Benchmark
from saea.problem.variables import Array
from saea.results.hypervolume import growth, hypervolume

CHECKPOINTS = 50  # points on a convergence curve
SIGNIFICANCE = 0.05
MEASURES = ("hypervolume", "gap", "igd_plus")


def checkpoints(budget: int) -> NDArray[np.int_]:
    return np.unique(np.ceil(np.linspace(0, budget, CHECKPOINTS + 1)[1:]).astype(int))


@dataclass(frozen=True)
class Measures:
    """What is kept of a run. A curve has the measure of all evaluations up to each checkpoint."""

    hypervolume: list[float]
    gap: list[float]
    igd_plus: list[float]
    front: list[list[float]]
    predictions: int
    seconds: float


def measure(benchmark: Benchmark, F: Array, predictions: int, seconds: float) -> Measures:
    """Score the objectives F of a run's true evaluations, given in order."""
    counts = checkpoints(len(F))
    volume, gap = gap_curve(benchmark, F, counts)
    scaled, true = benchmark.scale(F), benchmark.scale(benchmark.front)
    igd_plus = [moocore.igd_plus(moocore.filter_dominated(scaled[:n]), true) for n in counts]
    front = moocore.filter_dominated(F).tolist()
    return Measures(volume.tolist(), gap.tolist(), igd_plus, front, predictions, seconds)


def gap_curve(
    benchmark: Benchmark, F: Array, counts: NDArray[np.int_], exact: bool = False
) -> tuple[Array, Array]:
    """For each count n, the hypervolume of F[:n] and its gap, 1 - hypervolume / the true front's.

    Rows of NaN add nothing. Above four objectives the curve is a quick estimate, unless `exact`.
    """
    scaled, reference = benchmark.scale(F), np.full(F.shape[1], benchmark.reference)
    if exact:
        volume = np.array([hypervolume(scaled[:n], reference) for n in counts])
    else:
        volume = growth(scaled, reference, counts)
    return volume, 1 - volume / benchmark.volume


def rank_tests(runs: pd.DataFrame) -> pd.DataFrame:
    """A two-sided Mann-Whitney test of each pair of methods on each problem.

    Runs are ranked by gap and, where that ties (as at 100 %), by IGD+. `p_holm` is corrected for
    all the rows together, and `better` is empty unless it is significant.
    """
    rows = []
    for problem, group in runs.groupby("problem", sort=False):
        ranks = group.groupby(["gap", "igd_plus"]).ngroup()
        for a, b in combinations(group["method"].unique(), 2):
            x, y = ranks[group["method"] == a], ranks[group["method"] == b]
            tied = len({*x, *y}) < len(x) + len(y)
            u, p = mannwhitneyu(x, y, method="asymptotic" if tied else "exact")
            rows.append((problem, a, b, 1 - u / (len(x) * len(y)), p))
    tests = pd.DataFrame(rows, columns=["problem", "a", "b", "a_wins", "p"])
    tests["p_holm"] = holm(tests["p"].to_numpy(float))
    leader = tests["a"].where(tests["a_wins"] > 0.5, tests["b"])
    return tests.assign(better=leader.where(tests["p_holm"] < SIGNIFICANCE, ""))


def holm(p: Array) -> Array:
    """Holm's step-down correction, which bounds the chance of any false finding."""
    order = np.argsort(p)
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]
