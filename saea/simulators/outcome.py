"""What a simulator is, and what one attempt at a design can come to."""

import errno
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from signal import Signals
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, Protocol

from saea.record import Design

if TYPE_CHECKING:
    from saea.backends.tickets import Ticket

# failed: the design's fault, to learn from. trouble: the machine's, worth another attempt.
# broken: the set-up's, so that no design can work until the user mends it.
Kind = Literal["ok", "failed", "trouble", "broken"]

PENDING = ".pending"  # the folder of tickets, within that of the runs
# Errors that say that the machine is short of something just now.
SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)
# Signals that a person, a scheduler or the out-of-memory killer sends. A crash raises others.
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT")
_PLAIN = frozenset((float, bool, str, type(None)))
_DEPTH = 8  # of nested outputs; it ends a cycle


@dataclass(slots=True)  # not frozen, which would double the cost of an in-process call
class Outcome:
    """`reason` is one line of saea's; `message` is the simulator's own last words."""

    kind: Kind
    outputs: dict[str, Any] = field(default_factory=dict)
    reason: str = ""
    message: str = ""
    folder: str = ""
    seconds: float = 0.0


class Simulator(Protocol):
    """A picklable way to evaluate designs: a Command or a Function."""

    timeout: float | None

    def fingerprint(self) -> dict[str, str]:
        """A hash of each part that the results depend on, by a name to show to the user."""

    def attempt(self, design: Design, ticket: "Ticket") -> Outcome:
        """Evaluate the design once, leaving a receipt on the ticket."""

    def collect(self, receipt: dict[str, Any]) -> Outcome:
        """The outcome of the attempt that left this receipt."""

    def prunes(self, outcome: Outcome) -> bool:
        """Whether the attempt's folder is to be deleted once the outcome is stored."""

    def close(self) -> None:
        """End the worker processes that this simulator started."""


def killed(who: str, number: int) -> tuple[Kind, str]:
    """The kind and reason of a death by this signal."""
    name = next((each.name for each in Signals if each == number), f"signal {number}")
    if name in _FROM_OUTSIDE:
        return "trouble", f"{who} was killed from outside ({name})"
    return "failed", f"{who} crashed ({name})"


def timed_out(timeout: float | None) -> str:
    return f"timeout: no result after {timeout:g} s"


def plain(value: Any, depth: int = _DEPTH) -> Any:
    """A copy of the value in the types that JSON has. It never raises: the rest becomes text."""
    if type(value) is dict:  # the usual case, kept quick
        for name, each in value.items():
            if type(each) not in _PLAIN or type(name) is not str:
                break
        else:
            return value.copy()
    if type(value) in _PLAIN:
        return value
    if depth or type(value) is int:
        with suppress(Exception):
            return _convert(value, depth - 1)
    try:
        return str(value)[:1000]
    except Exception:
        return f"<{type(value).__name__}>"


def _convert(value: Any, depth: int) -> Any:
    if isinstance(value, str):  # such as a member of a StrEnum, or NumPy's
        return str(value)
    if isinstance(value, int | float):
        number = float(value)  # raises for an integer that no model could take
        return int(value) if isinstance(value, int) else number
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, SimpleNamespace):
        value = vars(value)
    elif is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if hasattr(value, "items"):
        return {
            str(name): "..." if each is value else plain(each, depth)
            for name, each in value.items()
        }
    if isinstance(value, list | tuple):
        return ["..." if each is value else plain(each, depth) for each in value]
    if hasattr(value, "tolist"):  # arrays, tensors and their scalars
        with suppress(Exception):
            if type(listed := value.tolist()) is not type(value):
                return plain(listed, depth)
    return float(value)
