"""What a job does on its node: make the run as a local worker would, and leave a report."""

import json
import os
import pickle
import shlex
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread

import psutil

from saea.backends import supervisor
from saea.backends.launcher import Launcher
from saea.backends.pool import unexpected
from saea.backends.sequence import Checkpoint
from saea.backends.slurm import files
from saea.backends.slurm.endings import LATE, state_in
from saea.backends.tickets import Ticket
from saea.record import Cause
from saea.simulators.inputs import logs_of
from saea.simulators.logs import Log
from saea.simulators.outcome import Outcome

_START = "import sys; sys.path[:] = sys.argv[3:]; from saea.backends.slurm.node import main; main()"
_ON_ERROR = """trap 'echo "This line of setup failed: $BASH_COMMAND" >&2; exit 1' ERR"""
_ENDING = supervisor.GRACE + 2  # seconds for a run to end, once it is told to


def script(setup: Sequence[str], ticket: Ticket) -> str:
    """The job's script. Its Python ignores the PYTHONHOME that a solver's module may set."""
    libraries = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[3])]
    start = [sys.executable, "-I", "-c", _START, str(ticket.runs), ticket.name, *libraries]
    return "\n".join(["#!/bin/bash", _ON_ERROR, *setup, f"exec {shlex.join(start)}\n"])


def main() -> None:
    ticket, id = Ticket(sys.argv[2], Path(sys.argv[1])), int(os.environ["SLURM_JOB_ID"])
    task = _await_task(ticket)
    if os.environ.get("SLURM_RESTART_COUNT", "0") != "0":  # what its last start left is in doubt
        for suffix in ("report", "receipt"):
            files.path(ticket, suffix).unlink(missing_ok=True)
    _doubt_checkpoint(ticket)
    with suppress(OSError):
        os.chdir(task.cwd)
    with closing(Launcher(task.simulator, isolate=True, in_a_job=True)) as launcher:
        outcome = _watched(launcher, task, ticket)
        if files.path(ticket, "task").exists():  # or else the run has been discarded
            files.write_report(ticket, files.Report(id, files.rules_of(task.simulator), outcome))


def _await_task(ticket: Ticket) -> files.Task:
    deadline, file = time.monotonic() + LATE, files.path(ticket, "task")
    while not file.exists():
        if time.monotonic() > deadline:
            raise SystemExit(f"The study no longer wants this run, or this node cannot see {file}.")
        time.sleep(supervisor.BEAT)
    return pickle.loads(file.read_bytes())


def _doubt_checkpoint(ticket: Ticket) -> None:
    """In the grace time of a pre-emption, Slurm signals only what srun started.

    A solver may then exit 0 with half a result, and its step pass for a good one.
    """
    file = files.path(ticket, "checkpoint")
    if ticket.runs and ticket.has_a_checkpoint:
        with suppress(OSError, ValueError, TypeError):
            found = Checkpoint(*json.loads(file.read_text()))
            names = [name for step in found.steps for name in logs_of(step["step"]).values()]
            if any(state_in(Log(ticket.runs / found.folder / name).tail) for name in names):
                file.unlink()


def _watched(launcher: Launcher, task: files.Task, ticket: Ticket) -> Outcome:
    """Make the run, and end it if Slurm ends the job or the study gives the run up."""
    outcomes: list[Outcome] = []
    signals: list[int] = []

    def run() -> None:
        try:
            outcomes.append(launcher.run(task.job, ticket))
        except Exception as error:
            outcomes.append(unexpected(error))

    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    started, thread = time.monotonic(), Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive() and not signals and _is_wanted(ticket):
        thread.join(supervisor.BEAT)
    if outcomes and not signals:
        return outcomes[0]
    seconds = time.monotonic() - started
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            child.terminate()
    thread.join(_ENDING)
    if not outcomes:
        return Outcome(Cause.MACHINE, "the job was ended", seconds=seconds)
    if not signals and outcomes[0].is_about_the_design:
        return outcomes[0]
    ticket.reset()  # so that the next job need not wait for a sign of life, and trusts no receipt
    return Outcome(Cause.MACHINE, "the job was ended", folder=outcomes[0].folder, seconds=seconds)


def _is_wanted(ticket: Ticket) -> bool:
    """A network disk that is away for a moment cancels nothing."""
    with suppress(OSError):
        return ticket.wanted
    return True
