"""A Python function as the simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from saea.curves import for_user
from saea.errors import SaeaError
from saea.record import Cause, Design
from saea.simulators.outcome import SHORTAGES, Outcome
from saea.simulators.plain import plain

if TYPE_CHECKING:
    from saea.simulators.pickling import PickledFunction

# A receipt for a study of format 1 has a kind in place of a cause.
_KINDS = {"ok": None, "failed": Cause.ERROR, "trouble": Cause.MACHINE, "broken": Cause.SETUP}


def call(function: Callable[[Design], Any], design: Design) -> Outcome:
    """Call the function here and now. Only KeyboardInterrupt and its like get through."""
    started = perf_counter()
    try:
        returned = function(design.copy())
    except (Exception, SystemExit) as error:
        return raised(error)._replace(seconds=perf_counter() - started)
    seconds = perf_counter() - started
    outputs = plain(returned)
    if type(outputs) is dict:
        return Outcome(None, "", "", outputs, "", seconds)
    gave_up = outputs is None or outputs != outputs  # None or NaN
    reason = f"the function returned {for_user(outputs)!r:.60}, not a dict of outputs by name"
    kept = {} if outputs is None else {"returned": outputs}
    return Outcome(Cause.ERROR if gave_up else Cause.BUG, reason, outputs=kept, seconds=seconds)


def raised(error: BaseException) -> Outcome:
    import traceback

    if isinstance(error, SaeaError):  # such as an array of the wrong length
        reason, _, message = str(error).partition("\n")
        return Outcome(Cause.SETUP, reason, message)
    frames = error.__traceback__ and error.__traceback__.tb_next  # from the user's function on
    cause = Cause.ERROR
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in SHORTAGES):
        cause = Cause.MACHINE
    elif isinstance(error, ImportError):
        cause = Cause.SETUP
    elif isinstance(error, NameError | SyntaxError) or (
        isinstance(error, TypeError) and not frames
    ):
        cause = Cause.BUG
    reason = " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())[:300]
    message = "".join(traceback.format_exception(type(error), error, frames)).strip()
    return Outcome(cause, reason, message)


@dataclass
class Function:
    """`function(design) -> dict`. With a timeout or a `cwd`, it needs a process of its own."""

    function: Callable[[Design], Any]
    timeout: float | None = None
    cwd: Path | None = None
    _pickled: "PickledFunction | None" = None

    @property
    def needs_a_process(self) -> bool:
        return self.timeout is not None or self.cwd is not None

    def fingerprint(self) -> dict[str, str]:
        """A hash of each part that the results depend on, by a name to show to the user."""
        from saea.simulators.source import trace

        return trace(self.function).fingerprint

    def pickled(self) -> "PickledFunction":
        """The function as it is now, in a form to send. Raises InputError if it has none."""
        from saea.simulators.pickling import PickledFunction

        self._pickled = self._pickled or PickledFunction(self.function)
        return self._pickled

    def read(self, receipt: dict[str, Any], runs: Path) -> Outcome:
        """The outcome of the attempt that left this receipt."""
        cause = _KINDS[receipt["kind"]] if "kind" in receipt else receipt["cause"]
        fields = {name: receipt[name] for name in Outcome._fields[1:] if name in receipt}
        return Outcome(cause and Cause(cause), **fields)

    def prunes(self, outcome: Outcome) -> bool:
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        """Any pickler can carry a lambda or a notebook's function in this form."""
        return Function, (self.pickled(), self.timeout, self.cwd, self.pickled())
