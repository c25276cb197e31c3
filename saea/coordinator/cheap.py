"""A study in memory with a very cheap function: run the planned designs, then record them at once.

They are the designs that would be handed out one at a time, so only the speed differs.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from saea.coordinator.outage import OutageDetector
from saea.coordinator.proposer import Proposer
from saea.coordinator.signals import Signals
from saea.coordinator.timing import Timing
from saea.history.history import History
from saea.problem.evaluation import judge
from saea.record import Design, Outputs, Proposal, Run, RunKey
from saea.simulators.function import Function, call
from saea.simulators.outcome import Outcome

Many = Callable[[list[Design]], list[Outputs]]

_STRETCH = 0.1  # seconds of work between two looks: the most that an interruption can cost
_CHEAP = _STRETCH / 10
_NUMBERS = frozenset((float, int, bool))


class CheapRuns(NamedTuple):
    last: int  # the id of the last run that was recorded, or 0
    odd: tuple[RunKey, Outcome] | None = None  # a run that is out, and is still to be judged


@dataclass
class CheapCalls:
    simulator: Function
    many: Many | None  # its vectorised form, if it has one
    history: History
    proposer: Proposer
    outage: OutageDetector
    timing: Timing
    signals: Signals

    def run(self, budget: float) -> CheapRuns | None:
        """Evaluate the planned designs that fit in the budget. None if this is no time to."""
        history, proposer, timing = self.history, self.proposer, self.timing
        room = int(budget - history.spent)
        if timing.last_run > _CHEAP or room <= 0:
            return None
        if history.writer or history.queued or history.out or history.streak.runs:
            return None
        proposer.prepare(1, budget)
        planned = proposer.plan[: min(room, int(_STRETCH / max(timing.last_run, 1e-9)))]
        if len(planned) < 2 or self.signals.caught:
            return None
        if self.many and self._at_once(self.many, planned):
            return CheapRuns(history.last_id)
        return self._one_by_one(planned, budget)

    def _one_by_one(self, planned: list[Proposal], budget: float) -> CheapRuns:
        """Up to the first outcome that is no plain result. An interrupted run stays out."""
        function, signals, timing = self.simulator.function, self.signals, self.timing
        plain, began, is_out = list[Outcome](), time.monotonic(), False
        try:
            for proposal in planned:
                is_out = True
                with signals.interruptible:
                    outcome = call(function, proposal.design)
                if not self._is_plain(proposal.design, outcome):
                    break
                plain.append(outcome)
                is_out = False
                if signals.caught or timing.overdue or time.monotonic() > began + _STRETCH:
                    break
        finally:
            if seconds := [one.seconds for one in plain]:
                timing.paid(sum(seconds), len(plain))
                self._record([one.outputs for one in plain], seconds, began)
            last = self.history.last_id if plain else 0
            keys = self.proposer.take_new(1, budget) if is_out else []
        return CheapRuns(last, (keys[0], outcome) if keys else None)

    def _is_plain(self, design: Design, outcome: Outcome) -> bool:
        history, outputs = self.history, outcome.outputs
        if outcome.cause or not _NUMBERS.issuperset(map(type, outputs.values())):
            return False
        return not history.problem.fault(design, outputs) and history.penalties.are_plain([outputs])

    def _record(self, results: list[Outputs], seconds: list[float], began: float) -> None:
        plan = self.proposer.plan
        self.history.add_results(plan[: len(results)], results, seconds)
        del plan[: len(results)]
        self.outage.succeeded(RunKey(self.history.last_id), began, len(results))

    def _at_once(self, many: Many, planned: list[Proposal]) -> bool:
        history, timing, began = self.history, self.timing, time.monotonic()
        try:
            with self.signals.interruptible:
                results = many([one.design for one in planned])
        except Exception:  # only one call for each can show which design is at fault
            self.many = None
            return False
        ended = time.monotonic()
        timing.paid(ended - began, len(planned))
        finite = math.isfinite(sum(chain.from_iterable(map(dict.values, results))))
        if finite and history.penalties.are_plain(results):
            self._record(results, [timing.last_run] * len(results), ended)
            return True
        del self.proposer.plan[: len(planned)]
        for (design, origin, _, _), outputs in zip(planned, results, strict=True):
            run = judge(history.problem, design, Run(0, outputs=outputs, seconds=timing.last_run))
            run = history.finish(history.add(design, origin, run))
            if run.cause:
                self.outage.failed_at(run.key, began, ended)
            else:
                self.outage.succeeded(run.key, ended)
        return True
