"""Run several jobs at once on this machine, each in a process of its own."""

import time
from pathlib import Path

from saea.backends import supervisor
from saea.backends.backend import Job, Simulator
from saea.backends.launcher import Launcher
from saea.backends.pool import Pool
from saea.backends.tickets import Ticket
from saea.simulators.outcome import Outcome

_CLOSING = supervisor.GRACE + 8  # the longest wait for cancelled runs to end


class LocalWorkers(Pool):
    def __init__(self, simulator: Simulator, workers: int | None, runs: Path | None) -> None:
        self._launcher = Launcher(simulator, isolate=True)
        super().__init__(simulator, workers, runs)

    def _run(self, job: Job, ticket: Ticket) -> Outcome:
        return self._launcher.run(job, ticket)

    def _stop(self) -> None:
        self._launcher.close()
        deadline = time.monotonic() + _CLOSING
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))
