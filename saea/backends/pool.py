"""Run several designs at once, here or on an executor. A light thread waits on each."""

import os
import shutil
import tempfile
import time
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from saea.backends import executors, supervisor
from saea.backends.tickets import Ticket
from saea.backends.workers import Finished, recover
from saea.record import Design
from saea.simulators.function import Function
from saea.simulators.outcome import PENDING, Outcome, Simulator

_CLOSING = supervisor.GRACE + 8  # the longest that close() waits for runs to end


def perform(simulator: Simulator, design: Design, ticket: Ticket) -> Outcome:
    """Collect the run that was started for this ticket, or else make an attempt."""
    while True:
        if outcome := recover(simulator, ticket):
            return outcome
        if not ticket.wanted:
            return Outcome("trouble", reason="the run was cancelled")
        ticket.reset()
        with suppress(FileExistsError):  # a task from before a restart got in first: follow it
            return simulator.attempt(design, ticket)


def _task(payload: "_Payload") -> Outcome:
    """What an executor's worker runs. It may not see the coordinator's disk."""
    simulator, ticket = copy(payload.simulator), payload.ticket
    apart = ticket.runs is not None and not (ticket.runs / PENDING).is_dir()
    try:
        if apart:
            ticket = Ticket(ticket.id, _scratch(simulator), ticket.key)
            ticket.issue()
        outcome = perform(simulator, payload.design, ticket)
    except OSError as error:
        return _disk_fault(error)
    finally:
        simulator.close()
    if apart and ticket.runs:
        pruned = simulator.prunes(outcome) or not outcome.folder
        shutil.rmtree(ticket.runs if pruned else ticket.runs / PENDING, ignore_errors=True)
        outcome.folder = "" if pruned else f"{os.uname().nodename}:{outcome.folder}"
    return outcome


class _Payload:
    """One opaque argument: Dask looks inside tuples and dataclasses for keys of its own."""

    def __init__(self, simulator: Simulator, design: Design, ticket: Ticket) -> None:
        self.simulator, self.design, self.ticket = simulator, design, ticket


def _scratch(simulator: Simulator) -> Path | None:
    """A place for run folders when the study gives none. A function needs none."""
    return None if isinstance(simulator, Function) else Path(tempfile.mkdtemp(prefix="saea-runs-"))


def _disk_fault(error: OSError) -> Outcome:
    lasting = isinstance(error, PermissionError | NotADirectoryError | FileExistsError)
    return Outcome("broken" if lasting else "trouble", reason=f"cannot prepare the run: {error}")


class Pool:
    """See workers.Workers."""

    def __init__(
        self, simulator: Simulator, count: int | None, executor: Any, folder: Path | None
    ) -> None:
        if executor is not None:
            executors.check(executor)
        self._simulator = copy(simulator)  # with worker processes of its own
        if isinstance(self._simulator, Function) and executor is None:
            self._simulator.isolate()
        self._count, self._executor = count, executor
        self._runs = folder.absolute() if folder else _scratch(simulator)
        self._fingerprint = simulator.fingerprint() if folder else {}
        self._done: SimpleQueue[tuple[int, Outcome]] = SimpleQueue()
        self._threads: dict[int, Thread] = {}  # of the designs that are out
        self._futures: dict[int, Future[Outcome]] = {}
        self._tickets: dict[int, Ticket] = {}  # until their outcomes are stored
        self._to_prune: dict[int, str] = {}
        self._open = True

    @property
    def count(self) -> int:
        return self._count or (1 if self._executor is None else executors.size(self._executor))

    def submit(self, id: int, design: Design, attempt: int = 0) -> None:
        ticket = self._tickets[id] = Ticket.of(id, self._runs, design, attempt, self._fingerprint)
        self._threads[id] = Thread(target=self._run, args=(dict(design), ticket), daemon=True)
        try:
            ticket.issue()
        except OSError as error:
            self._threads[id] = Thread(target=self._done.put, args=[(id, _disk_fault(error))])
        self._threads[id].start()

    def _run(self, design: Design, ticket: Ticket) -> None:
        try:
            if self._executor is None:
                outcome = perform(self._simulator, design, ticket)
            else:
                payload = _Payload(self._simulator, design, ticket)
                future = self._futures[ticket.id] = executors.submit(self._executor, _task, payload)
                outcome = future.result()
        except BaseException as error:
            if self._executor is None and isinstance(error, OSError):
                outcome = _disk_fault(error)
            else:
                outcome = executors.explain(self._executor, error)
        self._done.put((ticket.id, outcome))

    def wait(self, timeout: float | None = None) -> Finished:
        finished: Finished = []
        with suppress(Empty):
            while self._threads:
                id, outcome = self._done.get(not finished, timeout)
                finished.append((id, outcome))
                self._threads.pop(id, None)
                self._futures.pop(id, None)
                if outcome.folder and self._simulator.prunes(outcome):
                    self._to_prune[id], outcome.folder = outcome.folder, ""
        return finished

    def stored(self, id: int) -> None:
        self._tickets.pop(id, Ticket(id, self._runs)).discard()
        if folder := self._to_prune.pop(id, ""):
            shutil.rmtree(folder, ignore_errors=True)
        if not self._tickets and not self._open:
            self._tidy()

    def close(self, leave: bool = False) -> Finished:
        finished = self.wait(0)
        self._open = False
        if leave and self._threads:
            return finished
        for id in self._threads:
            with suppress(OSError):
                self._tickets[id].cancel()
        for future in list(self._futures.values()):
            with suppress(Exception):  # the executor may be gone already
                future.cancel()
        self._simulator.close()
        if self._executor is None:
            deadline = time.monotonic() + _CLOSING
            for thread in self._threads.values():
                thread.join(max(deadline - time.monotonic(), 0))
        finished += [each for each in self.wait(0) if each[1].kind in ("ok", "failed")]
        self._threads.clear()
        if not self._tickets:
            self._tidy()
        return finished

    def _tidy(self) -> None:
        """Leave no empty folders behind."""
        with suppress(OSError):
            if self._runs:
                (self._runs / PENDING).rmdir()
                self._runs.rmdir()
