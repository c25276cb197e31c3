"""How fast a study goes, and how long it still needs."""

import math
import time
from collections.abc import Callable


class Timing:
    """All times are in seconds. `done` gives the work so far, which took `seconds_before`."""

    def __init__(
        self, done: Callable[[], float], seconds_before: float, max_time: float | None
    ) -> None:
        self._done = done
        self._started, self._done_before = time.monotonic(), done()
        self._deadline = self._started + (max_time or math.inf)
        self._cost_before = seconds_before
        self.cost = 0.0  # of the simulator's work under this coordinator
        self.last_run = math.inf

    def paid(self, seconds: float, runs: int = 1) -> None:
        self.cost += seconds
        self.last_run = seconds / runs

    @property
    def overdue(self) -> bool:
        return time.monotonic() >= self._deadline

    @property
    def typical_run(self) -> float:
        return (self._cost_before + self.cost) / max(self._done(), 1)

    def left(self, budget: float, workers: int) -> float | None:
        now, done = time.monotonic(), self._done()
        if done - self._done_before >= 4 * workers:  # so the runs under way hardly bias the rate
            left = (budget - done) * (now - self._started) / (done - self._done_before)
        else:
            left = math.ceil((budget - done) / workers) * self.typical_run
        return max(min(left, self._deadline - now), 0) or None
