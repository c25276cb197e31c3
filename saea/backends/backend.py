"""What every backend does: submit, poll, cancel, and find again what an earlier one started."""

import sys
from typing import NamedTuple, Protocol, runtime_checkable

from saea.backends.tickets import Ticket
from saea.record import Cause, Design
from saea.simulators.function import Function
from saea.simulators.outcome import Outcome
from saea.simulators.program import Program
from saea.simulators.stopping import StopRule

Simulator = Function | Program
CANCELLED = Outcome(Cause.MACHINE, "the run was cancelled")
WITHDRAWN = Outcome(Cause.MACHINE, "the run was taken out of the queue")  # no attempt was made


class Job(NamedTuple):
    """One attempt. Its name is stored before it starts, so that it can be found again."""

    name: str
    id: int  # of the trial; it names the run's folder
    design: Design  # all that the simulator gets: `problem.inputs(...)`
    may_start: bool = True  # else it is only collected, if it had been started
    label: str = ""  # its case and fidelity, for the folder's name: "fast-coarse"
    case: str = ""
    fidelity: str = ""
    stop: StopRule | None = None  # without one, a run goes through all its steps


Finished = list[tuple[Job, Outcome]]


class Backend(Protocol):
    @property
    def slots(self) -> int:
        """How many jobs can run at once."""

    def submit(self, job: Job) -> None:
        """Start a job, or take it over from an earlier coordinator."""

    def wait(self, timeout: float | None = None) -> Finished:
        """What has finished, once anything has. Empty after the timeout or with nothing out."""

    def release(self, job: Job) -> None:
        """Its outcome is stored: prune its folder, and never collect it again."""

    def close(self, leave: bool = False) -> Finished:
        """End running jobs, or leave them to be collected. Returns what had finished."""


@runtime_checkable
class Queueing(Protocol):
    """A backend whose jobs wait their turn before they run."""

    @property
    def waiting(self) -> int:
        """How many of the jobs that are out have not started."""

    def withdraw(self) -> None:
        """Take back those jobs. Each ends as `WITHDRAWN`, unless it starts first."""


def collect(simulator: Simulator, job: Job, ticket: Ticket) -> Outcome | None:
    """The outcome of the job as far as it was started earlier. None means: make an attempt."""
    if ticket.runs and (receipt := ticket.follow()):
        outcome = simulator.read(receipt, ticket.runs)
        if outcome.is_about_the_design:  # other trouble may have passed since
            return outcome
    return None if job.may_start else CANCELLED


def tell(text: str) -> None:
    """Say why nothing is happening."""
    print(text, file=sys.stderr, flush=True)
