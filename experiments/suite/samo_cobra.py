"""saea on three quarters of SAMO-COBRA's budget, against its published mean hypervolumes.

    python -m experiments.suite.samo_cobra [--seeds 10]

Functions, bounds, reference points and budgets are those in the authors' repository,
RoydeZomer/SAMO-COBRA; pymoo's OSY and SRN are the same problems.
"""

import argparse

import moocore
import numpy as np
import pandas as pd
from pymoo.problems import get_problem

from experiments.publish import output
from experiments.suite.methods import Method, run
from experiments.suite.scoring import usable
from problems.benchmarks.simulation import from_pymoo

PUBLISHED = {  # evaluations, reference point, mean hypervolume
    "osy": (240, (0, 386), 100_577),
    "srn": (80, (301, 72), 62_385),
}


def compare(name: str, method: str, seeds: int) -> dict[str, str]:
    budget, reference, published = PUBLISHED[name]
    ours, benchmark = Method(method, budget * 3 // 4), from_pymoo(get_problem(name))
    runs = [np.array(run(ours, benchmark, seed).rows) for seed in range(seeds)]
    volumes = [moocore.hypervolume(rows[usable(rows, 2), :2], ref=reference) for rows in runs]
    return {
        "problem": name.upper(),
        "evaluations": f"{ours.budget}",
        "mean hypervolume": f"{np.mean(volumes):,.0f}",
        "worst seed": f"{min(volumes):,.0f}",
        "SAMO-COBRA": f"{published:,} at {budget}",
        "difference": f"{np.mean(volumes) / published - 1:+.2%}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="saea")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--publish", metavar="NAME", help="fill this table in docs/benchmarks.md")
    args = parser.parse_args()
    output(pd.DataFrame(compare(name, args.method, args.seeds) for name in PUBLISHED), args.publish)
