"""Make attempts on this machine: a program under a supervisor, or a function."""

import marshal
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count
from math import inf
from pathlib import Path

from saea.backends import supervisor
from saea.backends.backend import CANCELLED, Job, Simulator, collect
from saea.backends.processes import Processes
from saea.backends.tickets import PENDING, Ticket
from saea.errors import SaeaError
from saea.record import Cause
from saea.simulators.function import Function, call
from saea.simulators.outcome import Outcome, killed
from saea.simulators.program import Program
from saea.simulators.templates import NoValueError

_LABEL = 60  # characters of a label in a folder's name; old solvers cut long paths short


class Launcher:
    """Threads may share one. With `isolate`, a function always runs in worker processes."""

    def __init__(self, simulator: Simulator, isolate: bool) -> None:
        self._simulator, self._processes = simulator, None
        if isinstance(simulator, Function) and (isolate or simulator.needs_a_process):
            self._processes = Processes(simulator)

    def run(self, job: Job, ticket: Ticket) -> Outcome:
        """Collect the attempt that was started for this job, or else make one."""
        try:
            while not (outcome := collect(self._simulator, job, ticket)):
                if not ticket.wanted:
                    return CANCELLED
                ticket.reset()
                with suppress(FileExistsError):  # a task from before a restart got in first
                    return self._attempt(job, ticket)
        except OSError as error:
            return disk_fault(error)
        return outcome

    def _attempt(self, job: Job, ticket: Ticket) -> Outcome:
        if isinstance(self._simulator, Program):
            return _supervised(self._simulator, job, ticket)
        if self._processes:
            return self._processes.attempt(job.design, ticket)
        with ticket.held():
            outcome = call(self._simulator.function, job.design)
            ticket.publish(outcome)
        return outcome

    def close(self) -> None:
        """End the worker processes. A program ends when its ticket is cancelled."""
        if self._processes:
            self._processes.close()


def disk_fault(error: OSError) -> Outcome:
    lasting = isinstance(error, PermissionError | NotADirectoryError | FileExistsError)
    return Outcome(Cause.SETUP if lasting else Cause.MACHINE, f"cannot prepare the run: {error}")


def _supervised(program: Program, job: Job, ticket: Ticket) -> Outcome:
    assert ticket.runs
    folder = _fresh_folder(ticket.runs, job)
    try:
        argv, env, stdin, note = program.prepare(job.design, job.id, folder)
    except SaeaError as error:
        shutil.rmtree(folder, ignore_errors=True)
        return Outcome(Cause.ERROR if isinstance(error, NoValueError) else Cause.SETUP, str(error))
    # From the run's folder, so that the run ends well even if the study is moved meanwhile.
    from_there = os.path.join(os.pardir, PENDING, ticket.name)  # noqa: PTH118
    libraries = list(map(os.path.abspath, sys.path))
    status = subprocess.run(
        [sys.executable, "-I", "-S", supervisor.__file__],
        input=marshal.dumps(
            (libraries, from_there, argv, env, stdin, program.timeout or inf, note)
        ),
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=False,
    ).returncode
    if receipt := ticket.follow():
        return program.read(receipt, ticket.runs)
    reason = "the run was ended"
    if status > 0:
        reason = f"the run's result could not be written ({os.strerror(status)})"
    elif status < 0:
        reason = killed("the run's supervisor", -status).reason
    return Outcome(Cause.MACHINE, reason, folder=str(folder))


def _fresh_folder(runs: Path, job: Job) -> Path:
    """RUNS/0007 or RUNS/0007-fast, then RUNS/0007-fast-2 for the next attempt."""
    label = re.sub(r"[^A-Za-z0-9_-]", "_", job.label)[:_LABEL]  # as any solver and disk take it
    name = f"{job.id:04}-{label}" if label else f"{job.id:04}"
    folder, numbers = runs / name, count(2)
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = runs / f"{name}-{next(numbers)}"
