"""Run a method on the benchmark's cases and score it against the best recorded peer.

    python -m experiments.suite.measure saea --out DIR

Finished runs in DIR are reused while the code and the libraries stay the same.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from experiments.publish import output
from experiments.suite import curves, tables
from experiments.suite.methods import Method, stored_run
from experiments.suite.peers import PEERS
from problems.benchmarks.catalogue import GROUP_OF, GROUPS


def setting(text: str) -> tuple[str, Any]:
    key, value = text.split("=", 1)
    return key, json.loads(value)


def arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("method", help=f"one of saea's methods, or of {', '.join(PEERS)}")
    add("--out", type=Path, required=True, metavar="DIR", help="holds each run's designs and rows")
    add("--group", nargs="+", choices=GROUPS, default=["base", "wide"])
    add("--only", nargs="+", choices=GROUP_OF, metavar="CASE", help="these cases, not the groups")
    add("--seeds", type=int, default=5)
    add("--first-seed", type=int, default=0)
    add("--jobs", type=int, default=1)
    add("--budget", type=int, help="in place of each case's own")
    add("--in-flight", type=int, default=1, help="designs out at once")
    add("--settings", nargs="+", type=setting, default=[], metavar="KEY=JSON")
    add("--against", metavar="METHOD", help="score against this, run with defaults, not the peers")
    add("--per-seed", action="store_true", help="show each seed's final gap")
    add("--publish", metavar="NAME", help="fill NAME-cases, -means, -crashes in docs/benchmarks.md")
    add("--plot", type=Path, metavar="PNG")
    add("--record", action="store_true", help="keep this peer's curves for later scores")
    args = parser.parse_args(argv)
    if args.method in PEERS and (args.settings or args.in_flight > 1):
        parser.error("the peers take neither --settings nor --in-flight")
    if args.record and (args.method not in PEERS or args.budget):
        parser.error("--record is for a peer with each case's own budget")
    return args


def one_run(job: tuple[Method, str, int, Path]) -> tuple[curves.Curve, float]:
    run = stored_run(*job)
    return curves.curve_of(run, job[1]), run.seconds


def main(argv: list[str] | None = None) -> None:
    args = arguments(argv)
    names = args.only or [name for group in args.group for name in GROUPS[group]]
    seeds = range(args.first_seed, args.first_seed + args.seeds)

    def measure(
        method: Method, names: list[str]
    ) -> tuple[dict[str, dict[int, curves.Curve]], dict[str, float]]:
        jobs = product([method], names, seeds, [args.out])
        with ProcessPoolExecutor(args.jobs) as pool:
            results = (pool.map if args.jobs > 1 else map)(one_run, jobs)
            found = {name: [next(results) for _ in seeds] for name in names}
        return (
            {name: {s: c for s, (c, _) in zip(seeds, found[name], strict=True)} for name in names},
            {name: np.median([seconds for _, seconds in found[name]]) for name in names},
        )

    method = Method(args.method, args.budget, args.in_flight, dict(args.settings))
    if args.record:
        for name in names:  # one by one, so that a recording of hours can be broken off
            ours, seconds = measure(method, [name])
            recorded = curves.read()
            recorded[name][method.name] |= ours[name]
            curves.write(recorded)
            print(f"Recorded {name}: {seconds[name]:.1f} CPU s a seed", flush=True)
        return
    ours, seconds = measure(method, names)
    recorded = curves.read()
    if args.against:
        theirs, _ = measure(Method(args.against, args.budget), names)
        recorded = {name: {args.against: theirs[name]} for name in names}
    label = method.label
    if any(label in recorded[name] for name in names):
        label += " (this run)"
    everything = {name: {label: ours[name], **recorded[name]} for name in names}
    for part, table in tables.report(everything, label, seconds, args.per_seed).items():
        output(table, f"{args.publish}-{part}" if args.publish else None)
    if args.plot:
        tables.plot(everything, label, args.plot)


if __name__ == "__main__":
    main()
