"""CPU seconds to open, resume, import and export a study, from Python and the command line.

Run from the project's root: python -m experiments.storage_timing [--repeats N]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import saea
from experiments.publish import publish

SIZES = (500, 5000)
VARIABLES = [f"x{i}" for i in range(1, 31)]
OBJECTIVES = ["f1", "f2", "f3"]
PROBLEM = saea.Problem(dict.fromkeys(VARIABLES, saea.Real(0, 1)), dict.fromkeys(OBJECTIVES, "min"))
STUDY_FILE = "\n".join(
    ["seed = 1", "[variables]"]
    + [f"{name} = {{ low = 0, high = 1 }}" for name in VARIABLES]
    + ["[objectives]"]
    + [f'{name} = "min"' for name in OBJECTIVES]
)


def add(table: str) -> None:
    with saea.Study(PROBLEM, "s.db", seed=1) as study:
        study.add(table)


def resume(designs: int) -> None:
    with saea.Study(PROBLEM, "s.db") as study:
        study.ask(designs)


def export(table: str) -> None:
    saea.load("s.db").export(table)


# Each step: whether the study holds the evaluations beforehand, the call, and the command.
STEPS: dict[str, tuple[bool, Callable[[], object], str]] = {
    "Open to read": (True, lambda: saea.load("s.db"), "status s.toml"),
    "Resume": (True, lambda: resume(0), "ask s.toml --pending"),
    "Resume and choose a design": (True, lambda: resume(1), "ask s.toml"),
    "Import CSV": (False, lambda: add("../all.csv"), "import s.toml ../all.csv"),
    "Import xlsx": (False, lambda: add("../all.xlsx"), "import s.toml ../all.xlsx"),
    "Import CSV again": (True, lambda: add("../all.csv"), "import s.toml ../all.csv"),
    "Export CSV": (True, lambda: export("out.csv"), "export s.toml out.csv"),
    "Export xlsx": (True, lambda: export("out.xlsx"), "export s.toml out.xlsx"),
}


def prepare(folder: Path, size: int) -> None:
    """A study of random designs on three shifted bowls, and its exports."""
    X = np.random.default_rng(1).random((size, len(VARIABLES)))
    F = np.column_stack([((X - centre) ** 2).sum(axis=1) for centre in (0.2, 0.5, 0.8)])
    with saea.Study(PROBLEM, folder / "full.db", seed=1) as study:
        study.add(pd.DataFrame(np.hstack([X, F]), columns=VARIABLES + OBJECTIVES))
        for name in ("all.csv", "all.xlsx"):
            study.result().export(folder / name)


def cpu_seconds(folder: Path, filled: bool, action: Callable[[], object] | str) -> float:
    """User and system time of a call, or of a whole command, in a fresh copy of the study."""
    work = Path(tempfile.mkdtemp(dir=folder))
    (work / "s.toml").write_text(STUDY_FILE)
    if filled:
        shutil.copy(folder / "full.db", work / "s.db")
    os.chdir(work)
    before = sum(os.times()[:4])
    if isinstance(action, str):
        command = [sys.executable, "-m", "saea", *action.split()]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    else:
        action()
    return sum(os.times()[:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the least time is reported")
    repeats, home = parser.parse_args().repeats, Path.cwd()
    table = {"Step": list(STEPS)}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            prepare(Path(name), size)
            for index, interface in ((1, "Python"), (2, "command")):
                times = [
                    min(cpu_seconds(Path(name), step[0], step[index]) for _ in range(repeats))
                    for step in STEPS.values()
                ]
                table[f"{size:,}, {interface}"] = [f"{seconds:.2f}" for seconds in times]
            os.chdir(home)
    publish("benchmarks.md", "storage_timing", pd.DataFrame(table))


if __name__ == "__main__":
    main()
