"""What is kept of a run, and the file of the peers' curves."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import moocore
import numpy as np

from experiments.suite.methods import RunLog
from experiments.suite.scoring import gaps, usable
from problems.benchmarks import catalogue
from problems.benchmarks.simulation import Array

RECORDED = Path(__file__).parents[1] / "results" / "peers.csv"


@dataclass(frozen=True)
class Curve:
    gap: Array  # after each evaluation
    failing: float = np.nan  # the share of the second half that failed
    edge: float = np.nan  # the median distance from the front's designs to the crash region


Curves = dict[str, dict[str, dict[int, Curve]]]  # by case, method and seed


def curve_of(log: RunLog, name: str) -> Curve:
    benchmark, rows = catalogue.load(name), np.array(log.rows)
    gap, simulation = gaps(benchmark, rows), benchmark.problem
    if simulation.edge is None:
        return Curve(gap)
    ok = np.flatnonzero(usable(rows, simulation.n_obj))
    front = ok[moocore.is_nondominated(rows[ok, : simulation.n_obj])]
    edge = np.median([simulation.edge(np.array(log.designs[i])) for i in front])
    return Curve(gap, np.isnan(rows[len(rows) // 2 :, 0]).mean(), edge)


def read(path: Path = RECORDED) -> Curves:
    curves: Curves = defaultdict(lambda: defaultdict(dict))
    for name, peer, seed, failing, edge, *cells in csv.reader(path.read_text().splitlines()[1:]):
        gap = np.array(list(accumulate(cells, lambda last, cell: cell or last)), dtype=float)
        curves[name][peer][int(seed)] = Curve(gap, float(failing), float(edge))
    return curves


def write(curves: Curves, path: Path = RECORDED) -> None:
    """A line per run and a column per evaluation; an empty cell repeats the one before it."""
    longest = max(catalogue.BUDGETS.values())
    lines = [["case", "peer", "seed", "failing", "edge", *range(1, longest + 1)]]
    for name, peers in sorted(curves.items()):
        for peer, runs in sorted(peers.items()):
            for seed, one in sorted(runs.items()):
                cells = ["" if a == b else f"{b:g}" for a, b in pairwise([None, *one.gap])]
                lines.append([name, peer, seed, f"{one.failing:.3g}", f"{one.edge:.3g}", *cells])
    with path.open("w") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)
