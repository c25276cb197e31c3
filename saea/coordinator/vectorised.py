"""Give a very cheap, vectorised pymoo problem many designs in one call.

They are the designs that would run one at a time, so only the speed differs.
"""

import math
import time
from collections.abc import Callable
from itertools import chain

from saea.coordinator.outage import OutageDetector
from saea.coordinator.proposer import Proposer
from saea.coordinator.signals import Signals
from saea.coordinator.timing import Timing
from saea.history.history import History
from saea.problem.evaluation import judge
from saea.record import Design, Outputs, Run, RunKey

Many = Callable[[list[Design]], list[Outputs]]

_CALL = 0.1  # seconds of work in one call: the most that an interruption can cost
_CHEAP = _CALL / 10


class VectorisedCalls:
    """`many` is None if the problem has no such form."""

    def __init__(
        self, many: Many | None, history: History, proposer: Proposer, outage: OutageDetector
    ) -> None:
        self._many, self._history, self._proposer, self._outage = many, history, proposer, outage

    def run(self, budget: float, timing: Timing, signals: Signals) -> bool:
        """Evaluate the planned designs that fit in the budget. False if this is no time to."""
        history, proposer = self._history, self._proposer
        room = int(budget - history.spent)
        if not self._many or timing.last_run > _CHEAP or room <= 0:
            return False
        if history.writer or history.queued or history.out or history.streak.runs:
            return False
        proposer.prepare(1, budget)
        planned = proposer.plan[: min(room, int(_CALL / max(timing.last_run, 1e-9)))]
        if len(planned) < 2 or signals.caught:
            return False
        began = time.monotonic()
        try:
            with signals.interruptible:
                results = self._many([one.design for one in planned])
        except Exception:  # only one call for each can show which design is at fault
            self._many = None
            return False
        ended = time.monotonic()
        timing.paid(ended - began, len(planned))
        del proposer.plan[: len(planned)]
        finite = math.isfinite(sum(chain.from_iterable(map(dict.values, results))))
        if finite and history.penalties.are_plain(results):
            history.add_results(planned, results, timing.last_run)
            self._outage.succeeded(RunKey(history.last_id), ended, len(results))
            return True
        for (design, origin, _, _), outputs in zip(planned, results, strict=True):
            run = judge(history.problem, design, Run(0, outputs=outputs, seconds=timing.last_run))
            run = history.finish(history.add(design, origin, run))
            if run.cause:
                self._outage.failed_at(run.key, began, ended)
            else:
                self._outage.succeeded(run.key, ended)
        return True
