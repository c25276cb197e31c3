"""Make attempts on this machine: a program under a supervisor, or a function."""

import errno
import marshal
import os
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from saea.backends import supervisor
from saea.backends.backend import CANCELLED, Job, Simulator, collect
from saea.backends.native import native
from saea.backends.processes import Processes
from saea.backends.sequence import Checkpoint, StepSequence
from saea.backends.tickets import PENDING, Ticket
from saea.errors import SaeaError
from saea.record import Cause
from saea.simulators.assets import digest
from saea.simulators.function import Function, call
from saea.simulators.outcome import Outcome, died
from saea.simulators.program import Program
from saea.simulators.templates import NoValueError
from saea.system import host

SUPERVISOR = native.SUPERVISOR
RESUMPTIONS = 2  # of a run from its last good step, before the machine's trouble is reported
_LABEL = 60  # characters of a label in a folder's name; old solvers cut long paths short


class Launcher:
    """Threads may share one. With `isolate`, a function always runs in worker processes.

    `in_a_job` is for a scheduler's job, whose processes all end together: another job, on any host,
    goes on from its checkpoint.
    """

    def __init__(self, simulator: Simulator, isolate: bool, in_a_job: bool = False) -> None:
        self._simulator, self._in_a_job, self._processes = simulator, in_a_job, None
        if isinstance(simulator, Function) and (isolate or simulator.needs_a_process):
            self._processes = Processes(simulator)

    def run(self, job: Job, ticket: Ticket) -> Outcome:
        """Collect the attempt that was started for this job, or else make one."""
        resumptions = 0
        try:
            while not (outcome := collect(self._simulator, job, ticket)):
                if not ticket.wanted:
                    return CANCELLED
                ticket.reset()
                with suppress(FileExistsError):  # a task from before a restart got in first
                    outcome = self._attempt(job, ticket)
                    can_go_on = outcome.cause is Cause.MACHINE and ticket.has_a_checkpoint
                    if self._in_a_job or not can_go_on or resumptions == RESUMPTIONS:
                        return outcome
                    resumptions += 1
        except OSError as error:
            return disk_fault(error)
        return outcome

    def _attempt(self, job: Job, ticket: Ticket) -> Outcome:
        if isinstance(self._simulator, Program):
            return _supervised(self._simulator, job, ticket, self._in_a_job)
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


def _supervised(program: Program, job: Job, ticket: Ticket, in_a_job: bool) -> Outcome:
    assert ticket.runs
    try:
        folder, work = prepare(program, job, ticket, in_a_job)
    except SaeaError as error:
        return Outcome(Cause.ERROR if isinstance(error, NoValueError) else Cause.SETUP, str(error))
    null = subprocess.DEVNULL
    process = native.detach(SUPERVISOR, cwd=folder, stdin=subprocess.PIPE, stdout=null, stderr=null)
    process.communicate(work)
    status = process.returncode
    if receipt := ticket.follow():
        return program.read(receipt, ticket.runs)
    reason = "the run was ended"
    if failure := died("the run's supervisor", status):
        reason = failure.reason
    elif status > 1 and status in errno.errorcode:  # Windows gives 1 to a process that is killed
        reason = f"the run's result could not be written ({os.strerror(status)})"
    return Outcome(Cause.MACHINE, reason, folder=str(folder))


def prepare(
    program: Program, job: Job, ticket: Ticket, in_a_job: bool = False
) -> tuple[Path, bytes]:
    """The run's folder, ready, and the stdin for `SUPERVISOR` in that folder.

    Raises SaeaError if the set-up is broken, or a placeholder has no value for the design.
    """
    assert ticket.runs
    is_plain = not program.steps[0].name
    signature = "" if is_plain else _signature(program, in_a_job)
    start = None if is_plain else Checkpoint.find(ticket.path, ticket.runs, signature)
    folder = ticket.runs / start.folder if start else _fresh_folder(ticket.runs, job)
    try:
        shared = start.shared if start else None
        plan = program.prepare(job.design, job.id, folder, job.case, job.fidelity, shared)
        # A plain command needs no verdict before its end, so its supervisor starts without saea.
        sequence = StepSequence(plan, job.stop, signature, start)
        work: Any = tuple(plan.launch(folder, os.environ)) if is_plain else pickle.dumps(sequence)
    except SaeaError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    # From the run's folder, so that the run ends well even if the study is moved meanwhile.
    from_there = os.path.join(os.pardir, PENDING, ticket.name)  # noqa: PTH118
    libraries = [*map(os.path.abspath, sys.path), str(Path(supervisor.__file__).parents[2])]
    return folder, marshal.dumps((libraries, from_there, work))


def _signature(program: Program, in_a_job: bool) -> str:
    """It has the host, since on another the solver of a lost supervisor may still be at work."""
    where = "" if in_a_job else host()
    return digest(repr((program.fingerprint(), program.rules.digest, where)))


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
