"""What each part of the default method contributes: the base cases with that part taken out.

    python -m experiments.ablation --out DIR

Finished runs in DIR are reused while the code and the libraries stay the same.
These studies are serial, so only tests/search/test_quality.py shows what believing is worth.
"""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from itertools import product
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from experiments.suite import curves
from experiments.suite.methods import Method, stored_run
from experiments.suite.scoring import geometric_mean, median_curve, score
from experiments.suite.tables import medians, output
from problems.benchmarks.catalogue import GROUPS
from saea.search import fitting, infill, moves, settings
from saea.search.surrogates import Surrogates
from saea.surrogate import kernel, tuning
from saea.surrogate.gates import Gates

SEEDS = 3
REAL = ("airfoil", "amplifier")


def together(*patches: AbstractContextManager) -> ExitStack:
    stack = ExitStack()
    for one in patches:
        stack.enter_context(one)
    return stack


def pinned(shared: dict[int, float], own: tuple[int, ...] = ()) -> ExitStack:
    """Hold some of the models' parameters at these values, and some variables' own at zero."""

    def held(prior: list[tuple], values: dict[int, float]) -> list[tuple]:
        return [
            (values[i], 1e-3, values[i], values[i]) if i in values else row
            for i, row in enumerate(prior)
        ]

    kernel.prior.cache_clear()
    return together(
        patch.object(kernel, "SHARED_PRIOR", held(kernel.SHARED_PRIOR, shared)),
        patch.object(kernel, "OWN_PRIOR", held(kernel.OWN_PRIOR, dict.fromkeys(own, 0.0))),
    )


WITHOUT: dict[str, Callable[[], AbstractContextManager]] = {
    "nothing": nullcontext,
    "the polynomial tail": lambda: together(
        pinned(dict.fromkeys((kernel.LINEAR, kernel.SQUARE, kernel.HIGHER), -30.0), own=(2, 3)),
        patch.object(tuning, "polynomial", lambda U, y: None),
    ),
    "input warps and output transforms": lambda: together(
        pinned({kernel.WARP: 0.0, kernel.SHIFT: 0.0, kernel.BEND: -12.0}, own=(1,)),
        patch.object(tuning, "log_start", tuning.linear_start),
    ),
    "NSGA-II on the models": lambda: patch.object(infill, "GENERATIONS", 0),
    "the gradient polish": lambda: patch.object(infill, "MAX_POLISHED", 0),
    "the wide move": lambda: patch.object(moves, "MOVES", (moves.LOCAL, moves.GLOBAL)),
    "the local move": lambda: patch.object(moves, "MOVES", (moves.GLOBAL, moves.WIDE)),
    "the moves' credit": lambda: patch.object(moves, "LEARNING", 0),
    "the crash model": lambda: patch.object(fitting, "fit_crashes", lambda *_: None),
    "believing pending designs": lambda: patch.object(
        Surrogates, "kriging_believer", lambda self, X: (self, self.data.Y[:0])
    ),
    "both gates": lambda: patch.object(settings, "_DEFAULT_GATES", Gates(1e9, 1e9)),
}


def gap_curve(part: str, name: str, seed: int, out: Path) -> curves.Curve:
    with WITHOUT[part]():
        run = stored_run(Method("saea"), name, seed, out if part == "nothing" else out / part)
    return curves.curve_of(run, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--jobs", type=int, default=1)
    args, recorded, rows = parser.parse_args(), curves.read(), []
    for part in WITHOUT:
        with Pool(args.jobs) as pool:  # new processes, so that no part's cached prior lives on
            jobs = product([part], GROUPS["base"], range(SEEDS), [args.out])
            found = iter(pool.starmap(gap_curve, jobs, chunksize=1))
        scores = {
            name: score(
                median_curve([next(found).gap for _ in range(SEEDS)]), medians(recorded[name])
            )
            for name in GROUPS["base"]
        }
        rows.append(
            {
                "without": part,
                "gap ratio": f"{geometric_mean(one.gap_ratio for one in scores.values()):.2f}",
                "evals ratio": f"{geometric_mean(one.evals_ratio for one in scores.values()):.2f}",
                "worst gap ratio": f"{min(one.gap_ratio for one in scores.values()):.2f}",
                **{f"{name} gap %": f"{100 * scores[name].gap:.1f}" for name in REAL},
            }
        )
    output(pd.DataFrame(rows), "ablation")


if __name__ == "__main__":
    main()
