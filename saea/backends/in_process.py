"""Call a function in the coordinator's own thread."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from saea.backends.backend import Finished, Job, collect
from saea.backends.tickets import Ticket, tidy
from saea.simulators.function import Function, call


class InProcess:
    """A backend that does the work inside `wait`."""

    slots = 1

    def __init__(self, simulator: Function, runs: Path | None) -> None:
        self._simulator, self._runs = simulator, runs
        self._queue: deque[Job] = deque()

    def submit(self, job: Job) -> None:
        self._queue.append(job)

    def wait(self, timeout: float | None = None) -> Finished:
        if not self._queue or timeout == 0:
            return []
        job = self._queue.popleft()
        if self._runs is None:
            return [(job, call(self._simulator.function, job.design))]
        ticket = Ticket(job.name, self._runs)
        with suppress(OSError):
            ticket.issue()
        if not (outcome := collect(self._simulator, job, ticket)):
            outcome = call(self._simulator.function, job.design)
            ticket.publish(outcome)  # a commit waits for the disk, and a kill may come meanwhile
        return [(job, outcome)]

    def release(self, job: Job) -> None:
        if self._runs:
            Ticket(job.name, self._runs).discard()

    def close(self, leave: bool = False) -> Finished:
        tidy(self._runs)
        return []
