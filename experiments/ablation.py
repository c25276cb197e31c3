"""What each part of the default method contributes: some cases with that part taken out.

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

import numpy as np
import pandas as pd

from experiments.publish import output
from experiments.suite import curves
from experiments.suite.methods import Method, stored_run
from experiments.suite.scoring import RATIO_CAP
from saea.search import acquisition, assisted, fitting, incumbents, infill, moves, settings, sweeps
from saea.search.incumbents import ReferenceBox
from saea.surrogate import kernel, tuning
from saea.surrogate.gates import Gates

# Real and made-up cases that between them have pieces, ripples, floors, crashes and steps.
CASES = [
    *("zdt3", "zdt6", "dtlz7", "osy", "airfoil", "amplifier", "dtlz1-shifted", "crash-wall"),
    *("spur-gears", "valve-spring", "heat-exchanger", "two-tanks", "fan-beam", "singlet"),
]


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


def setting(module: object, **values: object) -> Callable[[], AbstractContextManager]:
    return lambda: patch.multiple(module, **values)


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
    "directions": setting(tuning, DIRECTION_PENALTY=1e9),
    "the fine basis": lambda: pinned({kernel.FINE: -30.0}),
    "the crash model": setting(fitting, fit_crashes=lambda *_: None),
    "the narrow start": setting(assisted, NARROWEST=1, WIDEST=1),
    "NSGA-II on the models": setting(infill, GENERATIONS=0),
    "the gradient polish": setting(infill, MAX_POLISHED=0),
    "the wide move": setting(moves, MOVES=(moves.LOCAL, moves.GLOBAL)),
    "the local move": setting(moves, MOVES=(moves.GLOBAL, moves.WIDE)),
    "the moves' credit": setting(moves, LEARNING=0),
    "annealing": setting(moves, ANNEALED=1),
    "sweeps": setting(sweeps, SHARE=0),
    "the box of the predicted front": setting(ReferenceBox, holding=lambda box, _: box),
    "stretched boxes": setting(moves, STRETCHED=0),
    "alpha-dominance": lambda: together(
        patch.object(incumbents, "ALPHA", 0), patch.object(acquisition, "SHEAR", 0)
    ),
    "floors": setting(incumbents, FLOOR_REPEATS=10**9),
    "wider error bars far from the data": setting(acquisition, MAX_INFLATION=0),
    "error bars measured at two deviations": setting(acquisition, DEPTH=1),
    "growing weights of limits": setting(acquisition, WEIGHT_GROWTH=1),
    "repairing moves": setting(acquisition, LOCAL=None),
    "both gates": setting(settings, _DEFAULT_GATES=Gates(1e9, 1e9)),
}


def gap_curve(part: str, name: str, seed: int, out: Path) -> curves.Curve:
    with WITHOUT[part]():
        run = stored_run(Method("saea"), name, seed, out if part == "nothing" else out / part)
    return curves.curve_of(run, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    args, gaps, rows = parser.parse_args(), {}, []
    for part in WITHOUT:
        with Pool(args.jobs) as pool:  # new processes, so that no part's cached prior lives on
            jobs = product([part], CASES, range(args.seeds), [args.out])
            found = [one.gap for one in pool.starmap(gap_curve, jobs, chunksize=1)]
        early_and_final = [(gap[len(gap) // 3 - 1], gap[-1]) for gap in found]
        gaps[part] = np.log(early_and_final).reshape(len(CASES), args.seeds, 2).mean(axis=1)
        losses = np.clip(gaps[part] - gaps["nothing"], -np.log(RATIO_CAP), np.log(RATIO_CAP))
        (early, final), worst = np.exp(losses.mean(axis=0)), losses[:, 1].argmax()
        suffers = f"{CASES[worst]}, {np.exp(losses[worst, 1]):.1f}"
        rows.append((part, f"{final:.2f}", f"{early:.2f}", suffers))
        print(*rows[-1], sep=" | ", flush=True)
    columns = ["without", "final gap", "early gap", "the case that suffers most"]
    output(pd.DataFrame(rows[1:], columns=columns), "ablation")


if __name__ == "__main__":
    main()
