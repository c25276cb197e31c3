"""The measure: hypervolume gaps, and how two gap curves compare."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from problems.benchmarks.simulation import Array
from saea.benchmark import Benchmark
from saea.benchmark.measures import gap_curve

RATIO_CAP = 20  # so that no single case, nor a searched front's error, carries the mean
SMALLEST_GAP = 1e-4  # a method can pass a searched front


def usable(rows: Array, n_obj: int) -> Array:
    """Which rows neither failed nor break a constraint."""
    return np.isfinite(rows).all(axis=1) & (rows[:, n_obj:] <= 0).all(axis=1)


def gaps(benchmark: Benchmark, rows: Array) -> Array:
    """The gap after each evaluation, as it is recorded. Only usable rows count."""
    m = benchmark.problem.n_obj
    F = np.where(usable(rows, m)[:, None], rows[:, :m], np.nan)
    _, gap = gap_curve(benchmark, F, np.arange(1, len(F) + 1), exact=True)
    return np.maximum(gap, SMALLEST_GAP).round(5)


def median_curve(curves: Sequence[Array]) -> Array:
    return np.median(curves, axis=0)


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.log(list(values)).mean()))


def evaluations_to(gap: float, curve: Array) -> int | None:
    """How many evaluations the curve takes to come down to a gap, if it does."""
    reached = np.flatnonzero(curve <= gap)
    return int(reached[0]) + 1 if reached.size else None


def evals_ratio(ours: Array, theirs: Array) -> float:
    """Their evaluations over ours, at the worse of the two final gaps."""
    needed = evaluations_to(theirs[-1], ours)
    if needed is not None:
        return len(theirs) / needed
    return (evaluations_to(ours[-1], theirs) or len(theirs)) / len(ours)


@dataclass(frozen=True)
class Score:
    """A median curve against the best peer's, both cut to the shorter of the two."""

    gap: float
    peer: str
    peer_gap: float
    gap_ratio: float
    evals_ratio: float
    early_ratio: float  # after a third of the peers' budget, against whichever leads then


def score(ours: Array, peers: Mapping[str, Array]) -> Score:
    n = min(map(len, [ours, *peers.values()]))
    peer = min(peers, key=lambda name: peers[name][n - 1])

    def ratio(count: int) -> float:
        return min(min(curve[count - 1] for curve in peers.values()) / ours[count - 1], RATIO_CAP)

    theirs, early = peers[peer][:n], ratio(min(len(peers[peer]) // 3, n))
    return Score(ours[n - 1], peer, theirs[-1], ratio(n), evals_ratio(ours[:n], theirs), early)
