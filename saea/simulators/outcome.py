"""What one attempt at a design can come to."""

import errno
from signal import Signals
from typing import NamedTuple

from saea.record import Cause, Failure, Outputs, Run, Status

# Errors that say that the machine is short of something just now.
SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)
# Signals that a person, a scheduler or the out-of-memory killer sends. A crash raises others.
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT")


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


def timed_out(timeout: float | None) -> Failure:
    return Failure(Cause.ERROR, f"timeout: no result after {timeout:g} s")
