"""SIGKILL a study's coordinator, or its workers, at random moments, and count what that costs.

Studies of 40 runs follow one another until the kills are used up, so kills also land while a study
is being created and wound up. The simulator's own log is the witness of what was paid for.

Run from the project's root: python -m experiments.faults
"""

import argparse
import multiprocessing
import random
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

import saea
from experiments import sleepers
from experiments.publish import publish

BUDGET, SHORTEST, LONGEST = 40, 0.1, 0.5
LIFE = 1.5  # seconds; the time to the next kill is uniform up to this
CASES = [  # who is killed, the simulator, workers
    ("coordinator", sleepers.command, 4),
    ("coordinator", sleepers.function, 2),
    ("coordinator", sleepers.function, 1),
    ("workers", sleepers.command, 4),
    ("workers", sleepers.function, 4),
]


def optimise(simulator: Any, seed: int, workers: int, path: Path | None) -> Any:
    options = {"budget": BUDGET, "seed": seed, "workers": workers, "path": path, "progress": False}
    return saea.minimize(simulator, sleepers.PROBLEM, **options)


def kill_a_worker(coordinator: int, rng: random.Random) -> bool:
    """A Python worker, a solver, or the process that watches over a solver."""
    with suppress(psutil.Error, IndexError):
        family = psutil.Process(coordinator).children(recursive=True)
        alive = [one for one in family if one.status() != psutil.STATUS_ZOMBIE]
        watchers = [one for one in alive if one.ppid() == coordinator]
        solvers = [one for one in alive if one.parent() in watchers]
        rng.choice(watchers + solvers).kill()
        return True
    return False


def finished(path: Path, tally: Counter[str]) -> set[Any]:
    """The results in the store, which must open whenever it exists."""
    if not path.exists():
        return set()
    try:
        records = saea.load(path).records
        with closing(sqlite3.connect(path)) as db:
            tally["Unreadable"] += db.execute("PRAGMA integrity_check").fetchone() != ("ok",)
    except saea.SaeaError:
        tally["Unreadable"] += 1
        return set()
    return {(one.id, *one.outputs.values()) for one in records if one.status == "ok"}


def one_study(case: tuple[str, Any, int], seed: int, kills: int, folder: Path) -> Counter[str]:
    victim, make, workers = case
    log, path, rng = folder / "log", folder / "study.db", random.Random(seed)
    arguments = (make(log, SHORTEST, LONGEST), seed, workers, path)
    tally, seen, process = Counter(Studies=1), set(), None
    while not (process and process.exitcode == 0):
        if not (process and process.is_alive()):
            # Forked, so that the kills fall on work and not on imports.
            process = multiprocessing.get_context("fork").Process(target=optimise, args=arguments)
            process.start()
        process.join(rng.uniform(0, LIFE) if tally["Kills"] < kills else None)
        if process.exitcode:
            raise SystemExit(f"the coordinator ended with {process.exitcode}")
        if process.is_alive() and victim == "workers":
            tally["Kills"] += kill_a_worker(process.pid, rng)
        elif process.is_alive():
            process.kill()
            process.join()
            tally["Kills"] += process.exitcode != 0
        seen |= finished(path, tally)
    records = saea.load(path).records
    events = sleepers.events(log)
    ends = events[events.event == "end"].design.value_counts()
    stored = {tuple(one.design.values()) for one in records if one.status == "ok"}
    paid = {tuple(map(float, key.split("_"))) for key in ends.index}
    tally["Lost"] += len(seen - finished(path, tally)) + len(paid - stored)
    tally["Paid twice"] += int((ends - 1).sum())
    tally["Cut short"] += int((events.event == "start").sum() - ends.sum())
    tally["Off budget"] += len(records) != BUDGET or len(stored) != BUDGET
    if workers == 1:
        unbroken = optimise(make(folder / "unbroken", 0, 0), seed, 1, None).records
        tally["Differing"] += [one.design for one in unbroken] != [one.design for one in records]
    return tally


def measure(case: tuple[str, Any, int], kills: int) -> dict[str, object]:
    total: Counter[str] = Counter()
    for seed in count(1):
        with tempfile.TemporaryDirectory() as folder:
            total.update(one_study(case, seed, kills - total["Kills"], Path(folder)))
        if total["Kills"] >= kills:
            break
    victim, make, workers = case
    columns = ("Kills", "Studies", "Unreadable", "Lost", "Paid twice", "Off budget", "Cut short")
    row = {"Killed": victim, "Simulator": make.__name__, "Workers": workers}
    row |= {name: total[name] for name in columns}
    print(row := row | {"Differing": total["Differing"] if workers == 1 else "n/a"}, flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills = parser.parse_args().kills
    optimise(lambda design: {"f1": design["x1"], "f2": design["x2"]}, 0, 1, None)  # the imports
    publish("benchmarks.md", "faults", pd.DataFrame([measure(case, kills) for case in CASES]))
