"""The queue as it was last seen, and when to ask again."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from saea.backends.backend import tell
from saea.backends.slurm import controller
from saea.backends.slurm.controller import PREFIX, CommandFailed, Listed, Unanswered

_HURRY = 6  # times as often as `poll` is the most that the controller is asked
_REMINDER = 600  # seconds before it is said again that Slurm does not answer
_USUAL_WAITS = ("None", "Priority", "Resources", "Dependency", "BeginTime", "Cleaning", "Prolog")


class QueueView:
    """One query serves all jobs. The pause is shortest after news, and doubles up to `poll`.

    `is_fresh` says that the view can be acted on: the controller has answered since any doubt.
    """

    def __init__(self, poll: float, folder: Path) -> None:
        self._poll, self._folder = poll, str(folder)
        self._jobs: dict[str, list[Listed]] = defaultdict(list)  # by ticket, oldest first
        self._asked, self._pause = -math.inf, poll
        self._told = set(_USUAL_WAITS)
        self._complained = -math.inf
        self.is_fresh = self._has_complained = False

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._asked + self._pause

    def hurry(self, at_once: bool = False) -> None:
        self._pause = 0 if at_once else min(self._pause, self._poll / _HURRY)

    def ask(self) -> bool:
        """Whether the controller answered."""
        try:
            listing = controller.listing()
        except CommandFailed as error:
            self.doubt(error)
        else:
            self._take_in(listing)
        self._asked = time.monotonic()
        self._pause = min(max(2 * self._pause, self._poll / _HURRY), self._poll)
        return self.is_fresh

    def _take_in(self, listing: list[Listed]) -> None:
        if self._has_complained:
            tell("Slurm answers again.")
        self.is_fresh, self._has_complained = True, False
        self._jobs.clear()
        for listed in listing:
            if not listed.name.startswith(PREFIX):
                continue
            self._jobs[listed.name.removeprefix(PREFIX)].append(listed)
            is_held = listed.is_waiting and listed.reason not in self._told
            if is_held and self._is_ours(listed):
                self._told.add(listed.reason)
                tell(f"Job {listed.id} waits in the queue. Slurm's reason: {listed.reason}")

    def doubt(self, error: CommandFailed) -> None:
        if time.monotonic() > self._complained + _REMINDER:
            words = "".join(f"\n  | {line}" for line in str(error).splitlines())
            tell(f"Slurm does not answer. Nothing is lost, and saea keeps asking.{words}")
            self._complained, self._has_complained = time.monotonic(), True
        if self.is_fresh:
            self.hurry()
        self.is_fresh = False

    def add(self, name: str, id: int) -> None:
        """A job that was just submitted."""
        self._jobs[name].append(Listed(id, PREFIX + name, folder=self._folder))
        self.hurry()

    def names(self) -> list[str]:
        return list(self._jobs)

    def of(self, name: str) -> list[Listed]:
        return self._jobs.get(name, [])

    def live(self, name: str) -> list[Listed]:
        return [listed for listed in self.of(name) if not listed.has_ended]

    def _is_ours(self, listed: Listed) -> bool:
        """A copy of the study has jobs of the same names."""
        same = listed.folder == self._folder
        return same or Path(listed.folder).resolve() == Path(self._folder).resolve()

    def cancel(self, jobs: Collection[Listed], only_waiting: bool = False) -> bool:
        """Only those of this study. Returns whether Slurm answered."""
        ids = [listed.id for listed in jobs if self._is_ours(listed)]
        try:
            controller.cancel(ids, only_waiting)
        except CommandFailed as error:  # newer versions also object to a job that has just ended
            return not isinstance(error, Unanswered)
        if ids:
            self.hurry()
        return True
