"""Whole studies from the command line."""

import subprocess
import sys

import psutil
import pytest

import saea

STUDY = """
budget = 6
workers = 2
seed = 1
[variables]
x = { low = 0, high = 1 }
[objectives]
f = "min"
g = "min"
[simulator]
command = ["solve.bat", "{{python}}", "{{run_id}}", "{{x}}"]
"""
MODEL = """
import os, pathlib, sys, time
here, id, x = pathlib.Path(__file__).parent, int(sys.argv[1]), float(sys.argv[2])
assert os.path.exists("design.json")
(here / f"started-{id}-{os.getpid()}").touch()
while len(list(here.glob("started-*"))) > 2 and not (here / "go").exists():
    time.sleep(0.05)
print(f"f = {x}\\ng = {1 - x}")
"""
# Presses Ctrl-C in another process's console.
CTRL_C = """
import ctypes, sys
kernel = ctypes.WinDLL("kernel32")
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""
SAEA = [sys.executable, "-m", "saea"]


@pytest.fixture
def start(until):
    """Starts a study in a folder. Returns its coordinator once two runs are at the gate."""
    started = []

    def one(folder):
        (folder / "s.toml").write_text(STUDY)
        (folder / "model.py").write_text(MODEL)
        (folder / "solve.bat").write_text('@%1 "%~dp0model.py" %2 %3')
        with (folder / "log").open("w") as log:
            own_console = subprocess.CREATE_NO_WINDOW
            argv = [*SAEA, "run", folder / "s.toml"]
            process = subprocess.Popen(argv, stdout=log, stderr=log, creationflags=own_console)
        started.append(process)
        until(lambda: process.poll() is not None or len(at_work(folder)) == 2 < len(runs(folder)))
        assert process.poll() is None, (folder / "log").read_text()
        return process

    yield one
    for process in started:
        process.kill()
        process.wait()


def runs(folder):
    """The design's id and the solver's pid, for each start."""
    return sorted(tuple(map(int, file.name.split("-")[1:])) for file in folder.glob("started-*"))


def at_work(folder):
    return [pid for _, pid in runs(folder) if psutil.pid_exists(pid)]


def saea_says(*words):
    done = subprocess.run([*SAEA, *words], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def finish(folder):
    (folder / "go").touch()
    status, said = saea_says("run", folder / "s.toml")
    assert status == 0, said
    table = saea.load(folder / "s.db").evaluations
    assert list(table["status"]) == 6 * ["ok"] and list(table["f"]) == list(table["x"])
    assert [file.name for file in folder.glob("s.db*")] == ["s.db"]
    assert (folder / "s.html").exists()


@pytest.mark.parametrize("place", ["tmp_path", "share"])
def test_a_killed_study_loses_and_repeats_nothing(start, request, place):
    folder = request.getfixturevalue(place)
    first = start(folder)
    assert "running" in saea_says("status", folder / "s.db")[1].lower()
    with pytest.raises(saea.StudyInUse):
        saea.Study(path=folder / "s.db")
    first.kill()
    first.wait()
    finish(folder)
    ids = [id for id, _ in runs(folder)]
    assert len(ids) == len(set(ids)) == 6


def test_ctrl_c_ends_the_runs_and_costs_no_budget(start, tmp_path):
    first = start(tmp_path)
    subprocess.run([sys._base_executable, "-c", CTRL_C, str(first.pid)], check=True)
    assert first.wait(120) == 130
    assert "Ctrl-C" in (tmp_path / "log").read_text() and not at_work(tmp_path)
    finish(tmp_path)


def test_an_export_that_is_open_elsewhere_is_kept(problem, tmp_path):
    saea.minimize(lambda d: {"f": d["x"]}, problem, budget=2, path=tmp_path / "s.db")
    assert saea_says("export", tmp_path / "s.db", tmp_path / "s.csv")[0] == 0
    with (tmp_path / "s.csv").open():
        status, said = saea_says("export", tmp_path / "s.db", tmp_path / "s.csv")
    assert status == 1 and "close it there" in said
    assert sorted(file.name for file in tmp_path.glob("*.*")) == ["s.csv", "s.db"]
