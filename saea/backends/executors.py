"""Run jobs on a concurrent.futures.Executor or a Dask client."""

import re
import shutil
import time
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from saea.backends.backend import Finished, Job, Simulator, tell
from saea.backends.launcher import Launcher
from saea.backends.pool import Pool, scratch_folder, told, unexpected
from saea.backends.tickets import PENDING, Ticket
from saea.errors import InputError, SaeaError
from saea.record import Cause
from saea.simulators.outcome import Outcome
from saea.system import host

_CONNECTING = 20  # seconds to wait for a scheduler to answer
_STARTING = 600  # seconds to wait for a scheduler's file
_IDLE = 5.0  # seconds between two looks at whether a cluster has any worker


def connect(address: str) -> Any:
    """A Dask client of the scheduler at this address, or in this scheduler file."""
    try:
        from distributed import Client
    except ImportError:
        raise SaeaError('A scheduler needs Dask: pip install "saea[dask]".') from None
    file = Path(address)
    is_address = re.search(r"://|:\d+$", address) or not (file.suffix or file.parent.name)
    if is_address and not file.is_file():
        where = {"address": address}
        remedy = "Give the address that `dask scheduler` prints, such as tcp://node1:8786."
    else:
        _await_file(file)
        where = {"scheduler_file": address}
        remedy = "If that file is of a scheduler that has ended, delete it and start a new one."
    try:
        return Client(**where, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SaeaError(f"No Dask scheduler answers at {address} ({error}). {remedy}") from None


def _await_file(file: Path) -> None:
    """A scheduler that was started just now has not made it yet, or not filled it."""

    def is_written() -> bool:
        return file.is_file() and file.stat().st_size > 0

    deadline = time.monotonic() + _STARTING
    if not is_written():
        tell(f"Waiting for a Dask scheduler to write {file}.")
    while not is_written():
        if time.monotonic() > deadline:
            raise SaeaError(
                f"There is still no address in {file} after {_STARTING / 60:g} minutes. Give the "
                "path that `dask scheduler --scheduler-file` was given."
            )
        time.sleep(0.2)


def _is_dask(executor: Any) -> bool:
    return hasattr(executor, "nthreads") and hasattr(executor, "scheduler_info")


class OnExecutor(Pool):
    """A pool whose threads hand their jobs on."""

    def __init__(
        self, simulator: Simulator, workers: int | None, runs: Path | None, executor: Any
    ) -> None:
        if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
            raise InputError(
                "executor must be a saea.Slurm(...), a Dask client or a concurrent.futures."
                f"Executor, not {executor!r}. For a Dask cluster, pass Client(cluster)."
            )
        super().__init__(simulator, workers, runs, isolate=False)
        self._executor = executor
        self._futures: dict[str, Future[Outcome]] = {}
        self._client = getattr(executor, "_client", executor)  # of client.get_executor()
        self._counted, self._is_told = time.monotonic(), False

    @property
    def slots(self) -> int:
        """As many as it runs at once just now; at least 1, which wakes an adaptive cluster."""
        if self._workers or not _is_dask(self._client):
            return self._workers or getattr(self._client, "_max_workers", None) or 1
        return self._dask_threads() or 1

    def _dask_threads(self) -> int | None:
        with suppress(Exception):  # the scheduler is gone, which the next task will report
            return sum(self._client.nthreads().values())
        return None

    def wait(self, timeout: float | None = None) -> Finished:
        if _is_dask(self._client) and time.monotonic() > self._counted + _IDLE:
            self._counted, is_empty = time.monotonic(), self._dask_threads() == 0
            if is_empty and not self._is_told:
                tell("The Dask cluster has no workers. The study waits until one joins.")
            self._is_told = is_empty
        return super().wait(timeout)

    def _run(self, job: Job, ticket: Ticket) -> Outcome:
        options = {"pure": False} if _is_dask(self._executor) else {}  # or equal calls are merged
        try:
            future = self._executor.submit(
                _Task.run, _Task(self._simulator, job, ticket), **options
            )
            self._futures[job.name] = future
            return future.result()
        except BaseException as error:
            return explain(self._executor, error)
        finally:
            self._futures.pop(job.name, None)

    def _stop(self) -> None:
        for future in list(self._futures.values()):
            with suppress(Exception):  # the executor may be gone already
                future.cancel()


class _Task:
    """What a worker gets. It is opaque, since Dask looks inside tuples and dataclasses for keys."""

    def __init__(self, simulator: Simulator, job: Job, ticket: Ticket) -> None:
        self._simulator, self._job, self._ticket = simulator, job, ticket

    def run(self) -> Outcome:
        ticket = self._ticket
        shares_the_disk = ticket.runs is None or (ticket.runs / PENDING).is_dir()
        if not shares_the_disk:
            ticket = Ticket(ticket.name, scratch_folder(self._simulator))
            ticket.issue()
        with closing(Launcher(self._simulator, isolate=False)) as launcher:
            outcome = launcher.run(self._job, ticket)
        if shares_the_disk or not ticket.runs:
            return outcome
        pruned = self._simulator.prunes(outcome) or not outcome.folder
        shutil.rmtree(ticket.runs if pruned else ticket.runs / PENDING, ignore_errors=True)
        return outcome._replace(folder="" if pruned else f"{host()}:{outcome.folder}")


def explain(executor: Any, error: BaseException) -> Outcome:
    """The outcome of a task that raised."""
    if _is_dask(executor) and executor.status != "running":
        return Outcome(Cause.SETUP, f"the Dask scheduler is gone ({told(error)})")
    if type(error).__name__ == "KilledWorker" or isinstance(error, CancelledError | OSError):
        return Outcome(Cause.MACHINE, f"the worker was lost ({told(error)})")
    if isinstance(error, BrokenExecutor):
        advice = "With workers=N and no executor, a crash fails only its own design."
        return Outcome(Cause.SETUP, f"the executor can run no more tasks ({told(error)})", advice)
    return unexpected(error)
