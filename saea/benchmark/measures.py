"""How close a run came to the true front, and which method came closer."""

from functools import cache
from itertools import combinations

import moocore
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from saea.benchmark.cases import Case
from saea.problem.variables import Array
from saea.results.hypervolume import growth, hypervolume

REFERENCE = 1.1  # with the true front scaled to span 0 to 1; past 1, so that its ends count
CHECKPOINTS = 50  # points on a convergence curve
SIGNIFICANCE = 0.05
MEASURES = ("hypervolume", "gap", "igd_plus")


def checkpoints(budget: int) -> NDArray[np.int_]:
    return np.unique(np.ceil(np.linspace(0, budget, CHECKPOINTS + 1)[1:]).astype(int))


def curves(case: Case, F: Array) -> dict[str, Array]:
    """Each measure of all the true evaluations so far, at each checkpoint.

    The gap is the share of the true front's hypervolume that is still missing.
    """
    front, low, span, whole = _scaled_front(case)
    scaled, counts = (F - low) / span, checkpoints(len(F))
    volume = growth(scaled, np.full(case.objectives, REFERENCE), counts)
    distance = [moocore.igd_plus(moocore.filter_dominated(scaled[:n]), front) for n in counts]
    return dict(zip(MEASURES, (volume, 1 - volume / whole, np.array(distance)), strict=True))


@cache
def _scaled_front(case: Case) -> tuple[Array, Array, Array, float]:
    front = case.front()
    low, span = front.min(axis=0), np.ptp(front, axis=0)
    scaled = (front - low) / span
    return scaled, low, span, hypervolume(scaled, np.full(case.objectives, REFERENCE))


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
