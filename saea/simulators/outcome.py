"""What one attempt at a design can come to."""

import errno
from signal import Signals
from typing import NamedTuple

from saea.record import Cause, Failure, Outputs, Run, Status

# Errors that say that the machine is short of something just now.
SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)
# Signals that a person, a scheduler or the out-of-memory killer sends. A crash raises others.
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT")
# Windows has no signals, but statuses from 2**31 up to those that stand for exit(-1) and its like.
_CRASHES = range(0x80000000, 0xF0000000)
_ON_WINDOWS = {
    0x40010004: (Cause.MACHINE, "was ended by a log-off or a shutdown"),
    0xC0000005: (Cause.ERROR, "crashed with an access violation"),
    0xC0000017: (Cause.MACHINE, "found no memory"),
    0xC000007B: (Cause.SETUP, "needs a DLL that is damaged or for another processor"),
    0xC00000FD: (Cause.ERROR, "crashed with a stack overflow"),
    0xC000012D: (Cause.MACHINE, "found no memory"),
    0xC0000135: (Cause.SETUP, "needs a DLL that is not on the PATH"),
    0xC0000139: (Cause.SETUP, "needs another version of a DLL"),
    0xC000013A: (Cause.MACHINE, "was ended by Ctrl-C or a closed console"),
    0xC0000142: (Cause.MACHINE, "could not start a DLL"),
    0xC000026B: (Cause.MACHINE, "was ended by a log-off or a shutdown"),
}


class Outcome(NamedTuple):
    """The fields are those of a `Run`. Without a cause, the simulator ended well."""

    cause: Cause | None = None
    reason: str = ""
    message: str = ""
    outputs: Outputs = {}  # noqa: RUF012
    folder: str = ""
    seconds: float = 0.0
    units: dict[str, str] = {}  # noqa: RUF012
    settled: dict[str, bool] = {}  # noqa: RUF012

    @property
    def stopped(self) -> bool:
        """Whether it broke a limit after an early step. The reason says which."""
        return self.cause is None and bool(self.reason)

    def onto(self, run: Run) -> Run:
        """The run that came to this. It is still to be judged, unless it is `Status.STOPPED`."""
        run = run._replace(**self._asdict())
        return run._replace(status=Status.STOPPED) if self.stopped else run

    @property
    def is_about_the_design(self) -> bool:
        """Whether another attempt should be expected to end alike."""
        return self.cause not in (Cause.MACHINE, Cause.SETUP)


def killed(who: str, number: int) -> Failure:
    """A death by this signal."""
    name = next((each.name for each in Signals if each == number), f"signal {number}")
    if name in _FROM_OUTSIDE:
        return Failure(Cause.MACHINE, f"{who} was killed from outside ({name})")
    return Failure(Cause.ERROR, f"{who} crashed ({name})")


def died(who: str, status: int) -> Failure | None:
    """The failure, if this status is not one that the process chose."""
    if status < 0:
        return killed(who, -status)
    if status in _CRASHES or status in _ON_WINDOWS:
        cause, what = _ON_WINDOWS.get(status, (Cause.ERROR, "crashed"))
        return Failure(cause, f"{who} {what} (status 0x{status:08X})")
    return None


def timed_out(timeout: float | None) -> Failure:
    return Failure(Cause.ERROR, f"timeout: no result after {timeout:g} s")
