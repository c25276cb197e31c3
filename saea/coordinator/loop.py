"""Keep the workers busy until the budget is spent, storing each design and each result at once."""

import math
import signal
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from saea.api.study import Study
from saea.backends.workers import Finished, InProcess, open_workers, runs_folder
from saea.coordinator import recovery
from saea.coordinator.options import Options
from saea.coordinator.pace import Pace
from saea.coordinator.referee import Referee
from saea.coordinator.signals import Signals
from saea.coordinator.slip import Slip
from saea.coordinator.sprint import Sprint
from saea.coordinator.terminal import Tally, display, notify
from saea.errors import InputError
from saea.history.lock import StudyInUse
from saea.history.store import StoreError
from saea.record import Evaluation
from saea.simulators.outcome import Simulator
from saea.text import count

NO_BUDGET = "give a budget: the number of times that the simulator may run"
COMMIT_PAUSES = (1.0, 2.0, 4.0)  # seconds before each further try at a commit that failed
_POLL = 0.2  # seconds between looks for a signal or a request to stop
# A design is chosen ahead, without the result that frees its worker, only if choosing it then
# would idle the worker for more than this share of a run.
_IDLE_SHARE = 0.01


class Loop:
    """One sitting of a study. `only` limits it to these queued designs, whatever the budget."""

    def __init__(
        self, study: Study, simulator: Simulator, options: Options, only: set[int] | None = None
    ) -> None:
        self._study, self._simulator, self._options, self._only = study, simulator, options, only
        ledger, self._proposer = study.ledger, study.proposer
        self._ledger = ledger
        if only is None and ledger.meta["budget"] is None:
            raise InputError(NO_BUDGET)
        self._budget: int = ledger.meta["budget"] if only is None else ledger.spent + len(only)
        self._referee = Referee(ledger, self._proposer, options)
        self._pace, self._signals = Pace(ledger, options.max_time), Signals()
        self._backlog: deque[int] = deque()  # handed out, and not yet with a worker
        self._running: dict[int, float] = {}  # when each started
        self._slip = Slip(ledger, study.path) if study.path else None
        self._slots = 1
        self._stopped = ""  # why nothing new starts
        self.exhausted = False
        self._recovery_due = recovery.AFTER if study.path is None else math.inf
        self.recovery: Path | None = None

    @property
    def signal(self) -> int | None:
        """What interrupted the sitting, if anything did."""
        return self._signals.caught

    def run(self, many: Any = None) -> None:
        """Raises SetupError or StoreError. An interruption returns, and shows in `signal`.

        `many` is the simulator's vectorised form, if it has one.
        """
        ledger, options, path = self._ledger, self._options, self._study.path
        folder = runs_folder(path) if path else None
        self._workers = open_workers(self._simulator, options.workers, options.executor, folder)
        self._in_process = isinstance(self._workers, InProcess)
        simple = self._in_process and not (options.batch or options.retries)
        many = many if simple else None
        self._sprint = Sprint(many, self._study, self._referee.watch, self._pace, self._signals)
        self._display = display(options.progress, self._tally)
        ledger.set_meta(stopped="", error="")
        with self._signals:
            orderly = False
            try:
                try:
                    self._resume()
                    while not self.signal and self._step():
                        pass
                except KeyboardInterrupt:
                    self._signals.caught = self.signal or signal.SIGINT
                orderly = True
            finally:
                self._wind_up(orderly)
        if self._referee.broken:
            raise self._referee.error()

    def _resume(self) -> None:
        """Take up what the last sitting left out."""
        ledger, noted = self._ledger, self._slip.read() if self._slip else []
        self._running.update({id: time.monotonic() for id, _ in noted})
        self._settle(noted)
        if self._only is None:
            waiting = [id for id in sorted(ledger.out) if self._proposer.admits(id)]
            self._backlog = deque(waiting[: max(self._budget - ledger.done, 0)])

    def _step(self) -> bool:
        """Start one run or await one. False when nothing is left to do."""
        referee = self._referee
        self._slots = max(self._workers.count, 1)
        going = not self._stopping() and referee.checking is None
        if going and referee.watch.alarmed(self._budget):
            self._doubt()
        elif going and (last := self._sprint.run(self._room)):
            self._after([last])
        elif going and len(self._running) < self._slots and self._start_one():
            self._collect(_POLL if self._in_process else 0)
        elif self._running:
            if going:
                self._think_ahead()
            self._collect(_POLL)
        elif going and not self.signal and referee.watch.alarmed(self._budget, ending=True):
            self._doubt()
        else:
            return False
        return True

    def _stopping(self) -> bool:
        writer = self._ledger.writer
        if self._stopped:
            return True
        if self._referee.broken:
            self._stopped = "The simulator is not working."
        elif self._pace.overdue:
            self._stopped = f"The time limit (max_time = {self._options.max_time:g} s) ran out."
        elif writer and writer.asked_to_stop():
            self._stopped = "It was asked to stop."
        if self._stopped and self._running:
            notify(f"{self._stopped} Waiting for {count(len(self._running), 'run')} to finish.")
        return bool(self._stopped)

    @property
    def _room(self) -> int:
        return self._budget - self._ledger.spent

    def _start_one(self) -> bool:
        batch = self._options.batch
        if not (self._backlog or self.exhausted or (batch and self._running)) and self._room > 0:
            wanted = min((self._slots if batch is True else batch) or 1, self._room)
            self._backlog.extend(self._proposer.take(wanted, self._room, self._only))
            self.exhausted = not self._backlog
        if not self._backlog or self.signal:
            return False
        self._submit(self._backlog.popleft())
        return True

    def _doubt(self) -> None:
        if any(map(self._referee.watch.awaits, self._running.values())):
            self._collect(_POLL)
            return
        self._referee.doubt()
        if self._referee.checking is not None:
            self._submit(self._referee.checking)

    def _submit(self, id: int) -> None:
        self._running[id] = time.monotonic()
        self._summarise()
        self._commit()
        self._workers.submit(id, self._ledger.runs[id].design, self._ledger.attempts[id])

    def _think_ahead(self) -> None:
        """While all workers are busy, choose the design for the next that comes free."""
        proposer = self._proposer
        waiting = self._backlog or self._ledger.queued or proposer.plan
        if self._slots == 1 or self._options.batch or self._only or waiting or self.exhausted:
            return
        typical = self._pace.typical_run or time.monotonic() - min(self._running.values())
        if self._room > 0 and proposer.seconds > _IDLE_SHARE * typical:
            proposer.prepare(1, self._room)
            self.exhausted = not proposer.plan

    def _collect(self, timeout: float) -> None:
        self._summarise()
        self._commit()
        if not self._in_process:
            self._settle(self._workers.wait(timeout))
            return
        with self._signals.exposure:
            finished = [] if self.signal else self._workers.wait(timeout)
        if finished and self._slip and not self.signal:
            self._slip.write(*finished[0])
        self._settle(finished)

    def _settle(self, finished: Finished) -> None:
        """A signal may have reached the simulator too, so a failure that comes with one is void."""
        if not finished:
            return
        referee, ledger, checked = self._referee, self._ledger, self._referee.checking
        again = []
        for id, outcome in finished:
            if referee.settle(id, outcome, self._running.pop(id), doubtful=bool(self.signal)):
                again.append(id)
            self._pace.paid(outcome.seconds)
        self._backlog.extendleft(id for id in again if id != checked)
        self._commit()
        for id, _ in finished:
            self._workers.stored(id)
        runs = [ledger.runs[id] for id, _ in finished if id != checked and id in ledger.runs]
        self._after([run for run in runs if run.status != "pending"])
        if checked in again and not self._stopped:
            self._submit(checked)

    def _after(self, runs: list[Evaluation]) -> None:
        if self._pace.cost > self._recovery_due:
            self.keep_recovery()
        if self._display:
            self._ledger.summarise()
            for run in runs:
                self._display.finished(run)

    def keep_recovery(self) -> None:
        """Give a study without a path a file from here on."""
        self._recovery_due = math.inf
        if self._ledger.writer is None:
            self._ledger.set_meta(simulator=self._simulator.fingerprint())
            self.recovery = recovery.keep(self._study)
            kept = f"the results are being kept in {self.recovery}"
            notify(f"No path= was given, so {kept if self.recovery else 'nothing is stored'}.")

    def _summarise(self, now: bool = False) -> None:
        if self._display or self._ledger.writer:
            self._ledger.summarise(now)

    def _commit(self) -> None:
        ledger = self._ledger
        if ledger.writer is None or not ledger.changed:
            return
        left = self._tally().left
        ledger.set_meta(
            sitting={"running": len(self._running), "ends": left and time.time() + left}
        )
        for pause in COMMIT_PAUSES:
            with suppress(StoreError):
                ledger.commit()
                return
            time.sleep(pause)
        ledger.commit()

    def _wind_up(self, orderly: bool) -> None:
        """After an error, running work is left to be collected by the next sitting."""
        ledger = self._ledger
        ending = self._stopped = self._ending() if orderly else "An error ended it."
        try:
            finished = self._workers.close(leave=not orderly and self._study.path is not None)
            self._settle([one for one in finished if one[0] in self._running])
            self._running.clear()
            ledger.set_meta(stopped=ending, error=self._referee.broken)
            self._summarise(now=True)
            ledger.commit()
            if self._slip and orderly:
                self._slip.remove()
        except (StoreError, StudyInUse) as error:
            self.recovery = recovery.keep(self._study)
            raise StoreError(f"{error}. {recovery.advice(self.recovery)}") from error
        finally:
            if self._display:
                self._display.close()

    def _ending(self) -> str:
        if self.signal and not self._referee.broken:
            return f"Interrupted by {'Ctrl-C' if self.signal == signal.SIGINT else 'SIGTERM'}."
        if self._ledger.done >= (self._ledger.meta["budget"] or math.inf):
            return "The budget is spent."
        if self._stopped or self._only is not None:
            return self._stopped or "The retried runs have finished."
        return "Every design has been tried."

    def _tally(self) -> Tally:
        front = self._ledger.meta.get("summary", {}).get("front", 0)
        left = None if self._stopped else self._pace.left(self._budget, self._slots)
        failed = self._referee.watch.failed
        return Tally(self._ledger.done, self._budget, len(self._running), failed, front, left)
