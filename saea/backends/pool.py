"""Run several jobs at once on this machine. A light thread waits on each."""

import shutil
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from saea.backends import supervisor
from saea.backends.backend import Finished, Job, Simulator
from saea.backends.launcher import Launcher, disk_fault
from saea.backends.tickets import Ticket, tidy
from saea.errors import SaeaError
from saea.record import Cause
from saea.simulators.function import Function
from saea.simulators.outcome import Outcome

_CLOSING = supervisor.GRACE + 8  # the longest wait for cancelled runs to end
_PATIENCE = 0.5  # seconds of one wait, which Ctrl-C does not interrupt on Windows


def scratch_folder(simulator: Simulator) -> Path | None:
    """A place for run folders when the study gives none. A function needs none."""
    return None if isinstance(simulator, Function) else Path(tempfile.mkdtemp(prefix="saea-runs-"))


class Pool:
    """A backend in which each job has a process of its own."""

    def __init__(
        self, simulator: Simulator, workers: int | None, runs: Path | None, isolate: bool = True
    ) -> None:
        self._launcher = Launcher(simulator, isolate)
        self._simulator, self._workers = simulator, workers
        self._runs = runs or scratch_folder(simulator)
        self._done: SimpleQueue[tuple[Job, Outcome]] = SimpleQueue()
        self._threads: dict[str, Thread] = {}  # of the jobs that are out
        self._to_prune: dict[str, str] = {}
        self._open = True

    @property
    def slots(self) -> int:
        return self._workers or 1

    def _run(self, job: Job, ticket: Ticket) -> Outcome:
        return self._launcher.run(job, ticket)

    def _stop(self) -> None:
        """End the jobs that are out. Their tickets are cancelled already."""
        self._launcher.close()
        deadline = time.monotonic() + _CLOSING
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def submit(self, job: Job) -> None:
        ticket = Ticket(job.name, self._runs)
        self._threads[job.name] = Thread(target=self._report, args=(job, ticket), daemon=True)
        try:
            ticket.issue()
        except OSError as error:
            self._threads[job.name] = Thread(target=self._done.put, args=[(job, disk_fault(error))])
        self._threads[job.name].start()

    def _report(self, job: Job, ticket: Ticket) -> None:
        try:
            self._done.put((job, self._run(job, ticket)))
        except BaseException as error:  # or the coordinator would wait for ever
            self._done.put((job, unexpected(error)))

    def wait(self, timeout: float | None = None) -> Finished:
        finished: Finished = []
        while timeout is None and self._threads and not finished:
            finished = self.wait(_PATIENCE)
        with suppress(Empty):
            while self._threads:
                job, outcome = self._done.get(not finished, timeout)
                del self._threads[job.name]
                if outcome.folder and self._simulator.prunes(outcome):
                    self._to_prune[job.name] = outcome.folder
                    outcome = outcome._replace(folder="")
                finished.append((job, outcome))
        return finished

    def release(self, job: Job) -> None:
        Ticket(job.name, self._runs).discard()
        if folder := self._to_prune.pop(job.name, ""):
            shutil.rmtree(folder, ignore_errors=True)
        if not self._open:
            tidy(self._runs)

    def close(self, leave: bool = False) -> Finished:
        finished, self._open = self.wait(0), False
        if leave and self._threads:
            return finished
        for name in self._threads:
            with suppress(OSError):
                Ticket(name, self._runs).cancel()
        self._stop()
        finished += [(job, outcome) for job, outcome in self.wait(0) if outcome.is_about_the_design]
        self._threads.clear()
        tidy(self._runs)
        return finished


def unexpected(error: BaseException) -> Outcome:
    """An error in saea's part of a run. A simulator's own errors never come this far."""
    if isinstance(error, SaeaError):
        return Outcome(Cause.SETUP, str(error))
    details = "".join(traceback.format_exception(error))
    return Outcome(Cause.SETUP, f"the workers cannot run the simulator ({told(error)})", details)


def told(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]
