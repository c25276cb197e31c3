"""The own CPU time of saea and of Optuna's GP sampler, in turn in one process, on one thread.

python -m experiments.suite.timing [--only CASE ...]
"""

import argparse

import pandas as pd

from experiments.publish import output
from experiments.suite.methods import Method, run
from experiments.suite.scoring import geometric_mean
from problems.benchmarks.catalogue import GROUP_OF, GROUPS, load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases = [name for name in GROUPS["base"] if name != "carside"]  # over ten minutes for Optuna
    parser.add_argument("--only", nargs="+", choices=GROUP_OF, default=cases, metavar="CASE")
    parser.add_argument("--budget", type=int, help="in place of each case's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--publish", metavar="NAME", help="fill this table in docs/benchmarks.md")
    args = parser.parse_args()
    methods = Method("saea", args.budget), Method("optuna-gp", args.budget)
    times = {name: [run(m, load(name), args.seed).seconds for m in methods] for name in args.only}
    times["geometric mean"] = [geometric_mean(each) for each in zip(*times.values(), strict=True)]
    rows = [
        {"case": name, "saea, s": f"{a:.2f}", "Optuna GP, s": f"{b:.1f}", "ratio": f"{b / a:.1f}"}
        for name, (a, b) in times.items()
    ]
    output(pd.DataFrame(rows), args.publish)


if __name__ == "__main__":
    main()
