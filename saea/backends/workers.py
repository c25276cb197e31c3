"""Where simulators run: submit designs, wait for any, and say when an outcome is stored."""

import os
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from saea.durations import seconds
from saea.errors import InputError, SaeaError
from saea.record import Design
from saea.simulators.function import Function, call
from saea.simulators.outcome import PENDING, Outcome, Simulator

if TYPE_CHECKING:
    from saea.backends.tickets import Ticket

Finished = list[tuple[int, Outcome]]


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many designs can run at once."""

    def submit(self, id: int, design: Design, attempt: int = 0) -> None:
        """Start a design, or take over the run that an earlier coordinator started for it."""

    def wait(self, timeout: float | None = None) -> Finished:
        """What has finished, once anything has. Empty after the timeout or with nothing out."""

    def stored(self, id: int) -> None:
        """The outcome has been dealt with: prune its folder, and never collect it again."""

    def close(self, leave: bool = False) -> Finished:
        """End running work, or leave it to be collected. Returns what had finished."""


def recover(simulator: Simulator, ticket: "Ticket") -> Outcome | None:
    """The result of a run that was started earlier. Trouble may have passed since, so is none."""
    receipt = ticket.follow()
    outcome = simulator.collect(receipt) if receipt else None
    return outcome if outcome and outcome.kind in ("ok", "failed") else None


class InProcess:
    """Calls the function in wait(), in the calling thread."""

    count = 1

    def __init__(self, simulator: Function, folder: Path | None) -> None:
        self._simulator, self._function = simulator, simulator.function
        self._queue: deque[tuple[int, Design, int]] = deque()
        self._left = folder if folder and (folder / PENDING).is_dir() else None  # by other workers
        self._fingerprint = simulator.fingerprint() if self._left else {}

    def submit(self, id: int, design: Design, attempt: int = 0) -> None:
        self._queue.append((id, design, attempt))

    def wait(self, timeout: float | None = None) -> Finished:
        if not self._queue or timeout == 0:
            return []
        id, design, attempt = self._queue.popleft()
        if self._left:
            ticket = self._ticket(id, design, attempt, self._fingerprint)
            if outcome := recover(self._simulator, ticket):
                return [(id, outcome)]
        return [(id, call(self._function, design))]

    def stored(self, id: int) -> None:
        if self._left:
            self._ticket(id).discard()

    def _ticket(self, id: int, *identity: Any) -> "Ticket":
        from saea.backends.tickets import Ticket

        return Ticket.of(id, self._left, *identity)

    def close(self, leave: bool = False) -> Finished:
        return []


def runs_folder(db_path: Path) -> Path:
    """Where the study in this file keeps its run folders and tickets."""
    return db_path.with_suffix(".runs")


def as_simulator(simulate: Any, timeout: float | str | None = None) -> Simulator:
    """A function, a Function or a Command as a simulator. A timeout replaces its own."""
    if not (hasattr(simulate, "attempt") and hasattr(simulate, "fingerprint")):
        if not callable(simulate):
            raise InputError(
                f"The simulator must be a function of one design or a saea.Command, "
                f"not {simulate!r}."
            )
        return Function(simulate, timeout)
    if timeout is not None:
        from copy import copy

        simulate = copy(simulate)
        simulate.timeout = seconds(timeout, "timeout")
    return simulate


def open_workers(
    simulator: Simulator,
    count: int | None = None,
    executor: Any = None,
    folder: Path | None = None,
) -> Workers:
    """Workers for a simulator. `folder` holds run folders and the tickets that outlive us."""
    alone = executor is None and count in (None, 1)
    if alone and isinstance(simulator, Function) and not simulator.isolated:
        return InProcess(simulator, folder)
    if os.name != "posix":
        raise SaeaError("Commands, timeouts and parallel runs need Linux or macOS. Use WSL.")
    from saea.backends.pool import Pool

    return Pool(simulator, count, executor, folder)


def run_once(simulator: Simulator, design: Design, folder: Path | None = None) -> Outcome:
    """Evaluate one design outside any study."""
    workers = open_workers(simulator, folder=folder)
    try:
        workers.stored(0)
        workers.submit(0, design)
        return workers.wait()[0][1]
    finally:
        workers.close()
        workers.stored(0)
