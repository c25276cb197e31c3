"""The files through which a coordinator and a job talk. Three stand beside the run's ticket:

    TICKET.task     what to run; it is there before the job is submitted
    TICKET.job      Slurm's id of the job, as soon as sbatch has given it
    TICKET.report   the outcome, as the node judged it while the solver's files were fresh

What a job prints, Slurm's last words to it included, is in RUNS/slurm/0007-ID.log.
"""

import pickle
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from saea.backends.backend import Job, Simulator
from saea.backends.supervisor import write_whole
from saea.backends.tickets import Ticket, as_text
from saea.curves import from_json
from saea.record import Cause
from saea.simulators.outcome import Outcome
from saea.simulators.program import Program

LOGS = "slurm"  # their folder, within that of the runs


class Task(NamedTuple):
    simulator: Simulator
    job: Job
    cwd: str  # the coordinator's


class Report(NamedTuple):
    id: int  # of the job that made it
    rules: str  # by which the outputs were read
    outcome: Outcome


def rules_of(simulator: Simulator) -> str:
    return simulator.rules.digest if isinstance(simulator, Program) else ""


def path(ticket: Ticket, suffix: str) -> Path:
    return Path(f"{ticket.path}.{suffix}")


def log(runs: Path, job: Job, id: int | str) -> Path:
    return runs / LOGS / f"{job.id:04}-{id}.log"


def write_task(ticket: Ticket, task: Task) -> None:
    """In one step, and not by way of TICKET.part, which a running job may be writing."""
    part = path(ticket, "task").with_name("task.part")
    part.write_bytes(pickle.dumps(task))
    part.replace(path(ticket, "task"))


def read_id(ticket: Ticket) -> int | None:
    with suppress(OSError, ValueError):
        return int(path(ticket, "job").read_text())
    return None


def write_report(ticket: Ticket, report: Report) -> None:
    write_whole(ticket.path, "report", as_text([report.id, report.rules, [*report.outcome]]))


def read_report(ticket: Ticket) -> Report | None:
    with suppress(OSError, ValueError):
        id, rules, (cause, *rest) = from_json(path(ticket, "report").read_text(), b64decode)
        outcome = Outcome(cause and Cause(cause), *rest)
        if outcome.folder and ticket.runs:  # the study may have moved since
            outcome = outcome._replace(folder=str(ticket.runs / Path(outcome.folder).name))
        return Report(id, rules, outcome)
    return None
