"""Give a very cheap, vectorised pymoo problem many designs in one call.

They are the designs that would run one at a time, so only the speed differs.
"""

import time
from typing import Any

from saea.api.study import Study
from saea.coordinator.pace import Pace
from saea.coordinator.signals import Signals
from saea.coordinator.trouble import Watch
from saea.record import Evaluation

_CALL = 0.1  # seconds of work in one call: the most that an interruption can cost
_CHEAP = _CALL / 10


class Sprint:
    """`many(designs)` returns their outputs; it is None if the problem has no such form."""

    def __init__(self, many: Any, study: Study, watch: Watch, pace: Pace, signals: Signals) -> None:
        self._many, self._ledger, self._proposer = many, study.ledger, study.proposer
        self._watch, self._pace, self._signals = watch, pace, signals

    def run(self, room: int) -> Evaluation | None:
        """Evaluate up to `room` planned designs and return the last; None if this is no time to."""
        ledger, proposer, watch = self._ledger, self._proposer, self._watch
        if not self._many or self._pace.last_run > _CHEAP or room <= 0:
            return None
        if ledger.writer or ledger.queued or ledger.out or watch.streak:
            return None
        proposer.prepare(1, room)
        planned = proposer.plan[: min(room, int(_CALL / max(self._pace.last_run, 1e-9)))]
        if len(planned) < 2 or self._signals.caught:
            return None
        began = time.monotonic()
        try:
            with self._signals.exposure:
                results = self._many([design for design, _ in planned])
        except Exception:  # only one call for each can show which design is at fault
            self._many = None
            return None
        ended = time.monotonic()
        self._pace.paid(ended - began, len(planned))
        runs = ledger.add_results(proposer.pop(len(planned)), results, self._pace.last_run)
        ok = [i for i, run in enumerate(runs) if not run.reason]
        if ok:
            watch.succeeded(ended, len(ok))
            watch.failed += ok[-1] + 1 - len(ok)
        for run in runs[ok[-1] + 1 if ok else 0 :]:
            watch.failed_at(run.id, began, ended)
        return runs[-1]
