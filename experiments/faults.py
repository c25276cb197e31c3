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
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil

import saea
from experiments import sleepers
from experiments.publish import publish

BUDGET, SHORTEST, LONGEST = 40, 0.1, 0.5
LIFE = 1.5  # seconds; the time to the next kill is uniform up to this
ZDT = sleepers.PROBLEM
LOADED = saea.Problem(
    ZDT.variables, ZDT.objectives, cases={f"load{i}": {"load": i} for i in range(4)}
)
LIMITED = saea.Problem(ZDT.variables, ZDT.objectives, ["f1 <= 0.6"])
_SCRIPT = """echo "0 {key} start" >> "$0"; sleep {seconds}; {work}; echo "0 {key} end" >> "$0" """
_F1 = "echo f1 = {{x1}}"
_F2 = "echo f2 = {{1 - x1 + x2 + x3 + x4 + x5 + x6 + %s}}"


class Scenario(NamedTuple):
    victim: str
    make: Callable[[Path, float, float], Any]
    workers: int
    problem: saea.Problem = ZDT


def _sleeper(log: Path, shortest: float, longest: float, part: str, work: str) -> list[str]:
    """A command that logs itself under its design and this `part` of the design's work."""
    key = "_".join([*("{{" + name + "}}" for name in sleepers.NAMES), part])
    seconds = "{{" + f"{shortest} + {longest - shortest} * x6" + ":.3f}}"
    return ["sh", "-c", _SCRIPT.format(key=key, seconds=seconds, work=work), str(log)]


def cases(log: Path, shortest: float, longest: float) -> Any:
    work = f"{_F1}; {_F2 % 'load * x2'}"
    return saea.Command(_sleeper(log, shortest, longest, "{{load}}", work), LOADED)


def steps(log: Path, shortest: float, longest: float) -> Any:
    """A design that breaks the limit stops after the first of two steps."""
    lines = [
        _sleeper(log, shortest / 2, longest / 2, str(number), work)
        for number, work in enumerate([_F1, _F2 % 0])
    ]
    return saea.Command(LIMITED, steps=[{"command": line} for line in lines])


SCENARIOS = [
    Scenario("coordinator", sleepers.command, 4),
    Scenario("coordinator", sleepers.function, 2),
    Scenario("coordinator", sleepers.function, 1),
    Scenario("workers", sleepers.command, 4),
    Scenario("workers", sleepers.function, 4),
    Scenario("coordinator", cases, 4, LOADED),
    Scenario("coordinator", cases, 1, LOADED),
    Scenario("workers", cases, 4, LOADED),
    Scenario("coordinator", steps, 4, LIMITED),
    Scenario("workers", steps, 4, LIMITED),
]


def optimise(simulator: Any, problem: Any, seed: int, workers: int, path: Path | None) -> Any:
    options = {"budget": BUDGET, "seed": seed, "workers": workers, "path": path, "progress": False}
    return saea.minimize(simulator, problem, **options)


def runs_of(result: Any) -> list[Any]:
    return [run for one in result.records for run in one.runs or [one]]


def work_of(run: Any, problem: Any) -> list[tuple[float, ...]]:
    """The keys under which the simulator has logged what a stored run took."""
    key = tuple(problem.inputs(run.design, run.case).values())
    if problem is LIMITED:
        return [(*key, step) for step in range({"ok": 2, "stopped": 1}.get(run.status, 0))]
    return [key] if run.status == "ok" else []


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
        runs = runs_of(saea.load(path))
        with closing(sqlite3.connect(path)) as db:
            tally["Unreadable"] += db.execute("PRAGMA integrity_check").fetchone() != ("ok",)
    except saea.SaeaError:
        tally["Unreadable"] += 1
        return set()
    return {(x.id, x.case, *x.outputs.values()) for x in runs if x.status in ("ok", "stopped")}


def one_study(scenario: Scenario, seed: int, kills: int, folder: Path) -> Counter[str]:
    victim, make, workers, problem = scenario
    log, path, rng = folder / "log", folder / "study.db", random.Random(seed)
    arguments = (make(log, SHORTEST, LONGEST), problem, seed, workers, path)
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
    runs = runs_of(saea.load(path))
    events = sleepers.events(log)
    ends = events[events.event == "end"].design.value_counts()
    stored = {key for run in runs for key in work_of(run, problem)}
    paid = {tuple(map(float, key.split("_"))) for key in ends.index}
    tally["Lost"] += len(seen - finished(path, tally)) + len(paid - stored)
    tally["Paid twice"] += int((ends - 1).sum())
    tally["Cut short"] += int((events.event == "start").sum() - ends.sum())
    charged = [run for run in runs if run.status != "stopped"]
    is_filled = 0 <= BUDGET - len(charged) < len(problem.needed_cases)
    tally["Off budget"] += not is_filled or any(run.status != "ok" for run in charged)
    if workers == 1:
        unbroken = optimise(make(folder / "unbroken", 0, 0), problem, seed, 1, folder / "other.db")
        made = [[(run.design, run.case) for run in each] for each in (runs_of(unbroken), runs)]
        tally["Differing"] += made[0] != made[1]
    return tally


def measure(scenario: Scenario, kills: int) -> dict[str, object]:
    total: Counter[str] = Counter()
    for seed in count(1):
        with tempfile.TemporaryDirectory() as folder:
            total.update(one_study(scenario, seed, kills - total["Kills"], Path(folder)))
        if total["Kills"] >= kills:
            break
    victim, make, workers, _ = scenario
    columns = ("Kills", "Studies", "Unreadable", "Lost", "Paid twice", "Off budget", "Cut short")
    row = {"Killed": victim, "Simulator": make.__name__, "Workers": workers}
    row |= {name: total[name] for name in columns}
    print(row := row | {"Differing": total["Differing"] if workers == 1 else "n/a"}, flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--only", nargs="+", help="simulators, such as cases; nothing is published")
    given = parser.parse_args()
    optimise(lambda x: {"f1": x["x1"], "f2": x["x2"]}, ZDT, 0, 1, None)  # the imports
    chosen = [one for one in SCENARIOS if not given.only or one.make.__name__ in given.only]
    rows = [measure(one, given.kills) for one in chosen]
    if not given.only:
        publish("benchmarks.md", "faults", pd.DataFrame(rows))
