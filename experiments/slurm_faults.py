"""On a real Slurm: SIGKILL a coordinator with all its children, and keep 200 jobs in the queue.

The simulator's own log is the witness of what was paid for. sbatch is made to linger after it has
submitted, so that kills also land before a job's id is stored.

Run as root from the project's root, with Slurm installed: python -m experiments.slurm_faults
"""

import argparse
import multiprocessing
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

import saea
from experiments import faults, sleepers
from experiments.publish import publish
from tests.backends.slurm import cluster

LIFE = 2.0  # seconds; the time to the next kill is uniform up to this
QUEUED, QUEUE_BUDGET = 200, 240
KILLED = [
    (sleepers.command, faults.ZDT),
    (sleepers.function, faults.ZDT),
    (faults.steps, faults.LIMITED),
]


def optimise(simulator: Any, problem: Any, folder: Path, options: dict[str, Any]) -> None:
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    saea.minimize(simulator, problem, seed=1, path=folder / "study.db", progress=False, **options)


def start(*arguments: Any) -> Any:
    """Forked, so that the kills fall on work and not on imports."""
    process = multiprocessing.get_context("fork").Process(target=optimise, args=arguments)
    process.start()
    return process


def count_calls(folder: Path, name: str, linger: float = 0) -> None:
    script = f'{shutil.which(name)} "$@" || exit; echo >> {folder}/{name}.calls; sleep {linger}'
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def slurm(*argv: str) -> list[str]:
    return subprocess.check_output(argv, text=True).split()


def next_id() -> int:
    [id] = slurm("sbatch", "--parsable", "--hold", "--wrap=true")
    slurm("scancel", id)
    return int(id)


def kill_with_children(process: Any) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        parent.suspend()
        for one in [*parent.children(recursive=True), parent]:
            with suppress(psutil.Error):
                one.kill()
    process.join()


def account(folder: Path, problem: Any, budget: int, first_id: int) -> dict[str, int]:
    runs = faults.runs_of(saea.load(folder / "study.db"))
    events = sleepers.events(folder / "log")
    starts = events[events.event == "start"].design.value_counts()
    paid = {tuple(map(float, key.split("_"))) for key in starts.index}
    stored = {key for run in runs for key in faults.work_of(run, problem)}
    return {
        "Budget": budget,
        "Good runs": sum(run.status == "ok" for run in runs),
        "Stopped early": sum(run.status == "stopped" for run in runs),
        "Jobs": next_id() - first_id - 1,
        "Lost": len(paid - stored),
        "Started twice": int((starts - 1).sum()),
    }


def killed(make: Any, problem: Any, kills: int, folder: Path) -> dict[str, Any]:
    count_calls(folder, "sbatch", linger=0.3)
    options = {"budget": 2 * kills, "workers": 4, "executor": saea.Slurm(poll=3)}
    arguments = make(folder / "log", 1, 3), problem, folder, options
    rng, tally, first_id = random.Random(1), Counter[str](), next_id()
    while True:
        process = start(*arguments)
        process.join(rng.uniform(0, LIFE) if tally["Kills"] < kills else None)
        if process.exitcode:
            raise SystemExit(f"the coordinator ended with {process.exitcode}")
        if not process.is_alive():
            break
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children()
            tally["Inside sbatch"] += any(one.name() == "sbatch" for one in children)
        kill_with_children(process)
        tally["Kills"] += 1
    row = {"Simulator": make.__name__, "Workers": 4}
    row |= {name: tally[name] for name in ("Kills", "Inside sbatch")}
    return row | account(folder, problem, options["budget"], first_id)


def long_queue(folder: Path) -> dict[str, Any]:
    """No job starts until the queue is full, and then four run at once."""
    count_calls(folder, "squeue")
    executor = saea.Slurm(options=[f"--cpus-per-task={cluster.CPUS // 4}"])
    options = {"budget": QUEUE_BUDGET, "workers": QUEUED, "executor": executor}
    first_id, started, most = next_id(), time.monotonic(), 0
    slurm("scontrol", "update", "partition=main", "state=down")
    process = start(sleepers.command(folder / "log", 1, 3), faults.ZDT, folder, options)
    while process.is_alive():
        process.join(2)
        if most < QUEUED <= (most := max(most, len(slurm("squeue", "-ho%i")))):
            slurm("scontrol", "update", "partition=main", "state=up")
    minutes = (time.monotonic() - started) / 60
    queries = (folder / "squeue.calls").read_text().count("\n")
    print(f"At most {most} jobs at once; {queries} queries in {minutes:.1f} minutes")
    row = {"Simulator": "command", "Workers": QUEUED, "Kills": 0, "Inside sbatch": 0}
    return row | account(folder, faults.ZDT, QUEUE_BUDGET, first_id)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--publish", action="store_true", help="show the table in the docs")
    given = parser.parse_args()
    if reason := cluster.obstacle():
        raise SystemExit(reason)
    root = Path(tempfile.mkdtemp(prefix="saea-slurm-"))  # the cluster ends after this process
    environment = cluster.environment(cluster.start(root / "slurm", os.getpid()))
    os.environ.clear()
    os.environ.update(environment)
    faults.optimise(lambda x: {"f1": x["x1"], "f2": x["x2"]}, faults.ZDT, 0, 1, None)  # imports
    rows = []
    for make, problem in KILLED:
        rows.append(killed(make, problem, given.kills, Path(tempfile.mkdtemp(dir=root))))
        print(rows[-1], flush=True)
    rows.append(long_queue(Path(tempfile.mkdtemp(dir=root))))
    print(pd.DataFrame(rows).to_string(index=False))
    if given.publish:
        publish("benchmarks.md", "slurm_faults", pd.DataFrame(rows))
