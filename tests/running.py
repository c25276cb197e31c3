import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import saea
from saea import Command
from saea.backends.opening import run_once


@pytest.fixture
def problem():
    return saea.Problem({"x": saea.Real(0, 100)}, {"f": "min"})


@pytest.fixture
def command(problem, tmp_path):
    """Makes a Command beside tmp_path. Text is a shell script."""

    def make(line, problem=problem, **options):
        options.setdefault("shell", isinstance(line, str))
        return Command(line, problem, base=tmp_path, **options)

    return make


@pytest.fixture
def run(command, tmp_path):
    """The outcome of one design."""

    def one(line, design=None, **options):
        return run_once(command(line, **options), design or {"x": 1.5}, tmp_path / "runs")

    return one


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)
        return value

    return wait


@pytest.fixture
def pids(until):
    """Waits for a file to list this many process ids."""

    def read(path, count=1):
        until(lambda: path.exists() and path.read_text().count("\n") >= count)
        return [int(line) for line in path.read_text().split()]

    return read


@pytest.fixture
def gone():
    """Whether these processes have ended. A zombie holds its files until its last thread has."""

    def all_gone(*numbers):
        for number in numbers:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(number)
                if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                    return False
        return True

    return all_gone


@pytest.fixture
def coordinator(tmp_path):
    """Starts a process that submits x = 1.5 as design 1, for the test to kill.

    The simulator finds that process's id in $COORDINATOR.
    """
    started = []

    def start(simulator, folder="runs"):
        import pickle

        (tmp_path / "job.pickle").write_bytes(pickle.dumps(simulator))
        script = f"""
import os, pickle
from pathlib import Path
from saea.backends.opening import open_backend, run_once
from saea.backends.backend import Job
from saea.simulators.function import Function
from saea.record import Cause
os.environ["COORDINATOR"] = str(os.getpid())
simulator = pickle.loads(Path("job.pickle").read_bytes())
workers = open_backend(simulator, 2, runs={f"Path({folder!r})" if folder else None})
workers.submit(Job("job-1", 1, {{"x": 1.5}}))
workers.wait()
input()
"""
        argv = [sys.executable, "-c", script]
        started.append(subprocess.Popen(argv, cwd=tmp_path, stdin=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
