"""A Python function as the simulator."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from saea.durations import seconds
from saea.errors import SaeaError
from saea.record import Design
from saea.simulators.outcome import SHORTAGES, Outcome, plain

if TYPE_CHECKING:
    from saea.backends.processes import Processes
    from saea.backends.tickets import Ticket
    from saea.simulators.parcel import Parcel


def call(function: Callable[[Design], Any], design: Design) -> Outcome:
    """Call the function here and now. Only KeyboardInterrupt and its like get through."""
    started = perf_counter()
    try:
        returned = function(design.copy())
    except (Exception, SystemExit) as error:
        outcome = raised(error)
        outcome.seconds = perf_counter() - started
        return outcome
    took = perf_counter() - started
    outputs = plain(returned)
    if type(outputs) is dict:
        return Outcome("ok", outputs, "", "", "", took)
    reason = f"the function returned {outputs!r:.60}, not a dict of outputs by name"
    return Outcome("failed", {} if outputs is None else {"returned": outputs}, reason, seconds=took)


def raised(error: BaseException) -> Outcome:
    import traceback

    reason = " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())[:300]
    frames = error.__traceback__ and error.__traceback__.tb_next  # from the user's function on
    message = "".join(traceback.format_exception(type(error), error, frames)).strip()
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in SHORTAGES):
        return Outcome("trouble", {}, reason, message)
    if isinstance(error, SaeaError):  # such as an array of the wrong length
        reason, _, message = str(error).partition("\n")
        return Outcome("broken", {}, reason, message)
    return Outcome("broken" if isinstance(error, ImportError) else "failed", {}, reason, message)


class Function:
    """`function(design) -> dict`. With a timeout or a `cwd`, it runs in processes of its own."""

    def __init__(
        self,
        function: Callable[[Design], Any],
        timeout: float | str | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.function = function
        self.timeout = seconds(timeout, "timeout")
        self.cwd = cwd
        self._parcel: Parcel | None = None
        self._processes: Processes | None = None

    def __call__(self, design: Design) -> Any:
        return self.function(design)

    @property
    def isolated(self) -> bool:
        return not (self.timeout is None and self.cwd is None and self._processes is None)

    def fingerprint(self) -> dict[str, str]:
        from saea.simulators.source import trace

        return trace(self.function).fingerprint

    def pack(self) -> "Parcel":
        """The function as it is now, in a form to send. Raises InputError if it has none."""
        from saea.simulators.parcel import Parcel

        self._parcel = self._parcel or Parcel(self.function)
        return self._parcel

    def isolate(self) -> "Processes":
        """From now on, call the function in worker processes."""
        from saea.backends.processes import Processes

        self._processes = self._processes or Processes(self.pack(), self.timeout, self.cwd)
        return self._processes

    def attempt(self, design: Design, ticket: "Ticket") -> Outcome:
        if self.isolated:
            return self.isolate().attempt(design, ticket)
        with ticket.held():
            outcome = call(self.function, design)
            ticket.publish(asdict(outcome))
        return outcome

    def collect(self, receipt: dict[str, Any]) -> Outcome:
        return Outcome(**receipt)

    def prunes(self, outcome: Outcome) -> bool:
        return False

    def close(self) -> None:
        if self._processes:
            self._processes.close()

    def __copy__(self) -> "Function":
        twin = Function(self.function, self.timeout, self.cwd)
        twin._parcel = self._parcel
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """Any pickler can carry a lambda or a notebook's function in this form."""
        return _arrive, (self.pack(), self.timeout, self.cwd)


def _arrive(parcel: "Parcel", timeout: float | None, cwd: Path | None) -> Function:
    function = Function(parcel, timeout, cwd)
    function._parcel = parcel
    return function
