"""Keep the workers busy until the budget is spent, storing each design and each result at once."""

import math
import signal
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from saea.backends import tickets
from saea.backends.backend import WITHDRAWN, Finished, Job, Queueing, Simulator
from saea.backends.in_process import InProcess
from saea.backends.opening import open_backend
from saea.backends.streams import forgiving_output
from saea.coordinator import recovery
from saea.coordinator.cheap import CheapCalls, Many
from saea.coordinator.failures import FailurePolicy
from saea.coordinator.options import Options
from saea.coordinator.outage import OutageDetector
from saea.coordinator.progress import display, notify
from saea.coordinator.proposer import Proposer
from saea.coordinator.signals import Signals
from saea.coordinator.stopping import EarlyStops
from saea.coordinator.target import TargetWatch
from saea.coordinator.timing import Timing
from saea.coordinator.watch import DependencyWatch
from saea.errors import InputError
from saea.history.baseline import queue_baseline
from saea.history.contents import runs_folder
from saea.history.costs import exact
from saea.history.history import History
from saea.history.lock import StudyInUse
from saea.history.status import ProgressLine
from saea.history.store import StoreError
from saea.record import Run, RunKey
from saea.simulators.assets import changed_while_running
from saea.simulators.fingerprint import fingerprint
from saea.simulators.function import Function
from saea.simulators.outcome import Outcome
from saea.text import count

if TYPE_CHECKING:
    from saea.report.live import LivePage

NO_BUDGET = "give a budget: the number of times that the simulator may run"
COMMIT_PAUSES = (1.0, 2.0, 4.0)  # seconds before each further try at a commit that failed
_POLL = 0.2  # seconds between looks for a signal or a request to stop
# A design is chosen ahead, without the result that frees its worker, only if choosing it then
# would idle the worker for more than this share of a run.
_IDLE_SHARE = 0.01


class Coordinator:
    """One call of `minimize` or `saea run`. `only` limits it to these runs, whatever the budget."""

    def __init__(
        self,
        history: History,
        simulator: Simulator,
        options: Options,
        only: set[RunKey] | None,
        page: "LivePage | None" = None,
    ) -> None:
        budget: float | None = history.setup.budget
        if only is not None:
            budget = exact(history.spent + sum(history.run(x).cost for x in only & history.queued))
        if budget is None:
            raise InputError(NO_BUDGET)
        for line in queue_baseline(history) if only is None else ():
            notify(line)
        self._history, self._simulator, self._options = history, simulator, options
        self._budget, self._only, self._page = budget, only, page
        self._proposer = Proposer(history)
        self._outage = OutageDetector(history, self._proposer, options.patience)
        self._policy = FailurePolicy(history, self._outage, options.retries)
        self._early_stops, self._target = EarlyStops(history, simulator), TargetWatch(history)
        # The copies that measure a yield are outside the study's budget, and have their own count.
        self._copies = only if only and all(history.trials[x.trial].copy_of for x in only) else None
        self._failed_before = self._outage.failed if self._copies else 0
        seconds = 0 if self._copies else sum(run.seconds for run in history.all_runs() if run.cost)
        self._timing, self._signals = Timing(self._done, seconds, options.max_time), Signals()
        self._backlog: deque[RunKey] = deque()  # handed out, and not yet with the backend
        self._running: dict[str, tuple[Run, float]] = {}  # by job, each with when it started
        self._started: set[str] = set()  # the jobs that were not taken over
        self._watch = DependencyWatch(history, simulator) if history.writer else None
        self._slots = 1
        self._stopped = ""  # why nothing new starts
        self._recovery_due = math.inf if history.path else recovery.AFTER
        self.exhausted = False  # whether the method has no run to offer, until another ends
        self.recovery: Path | None = None

    @property
    def signal(self) -> int | None:
        """What interrupted the study, if anything did."""
        return self._signals.caught

    def run(self, many: Many | None = None) -> None:
        """Raises SetupError or StoreError. An interruption returns, and shows in `signal`.

        `many` is the simulator's vectorised form, if it has one.
        """
        history, options = self._history, self._options
        runs = history.path and runs_folder(history.path)
        self._backend = open_backend(self._simulator, options.workers, options.executor, runs)
        self._in_process = isinstance(self._backend, InProcess)
        self._queue = self._backend if isinstance(self._backend, Queueing) else None
        self._cheap = self._cheap_calls(None if options.retries else many)
        self._display = display(options.progress, self._progress_line)
        if not self._copies:  # these do not change how the study itself ended
            history.progress = replace(history.progress, stopped="", error="", met=False)
        with self._signals, forgiving_output():
            orderly = False
            try:
                try:
                    self._resume(runs)
                    while not self.signal and self._step():
                        pass
                except KeyboardInterrupt:
                    self._signals.caught = self.signal or signal.SIGINT
                orderly = True
            finally:
                self._wind_up(orderly)
        if self._policy.broken:
            raise self._policy.error()

    def _cheap_calls(self, many: Many | None) -> CheapCalls | None:
        """None where each run must be seen to before the next."""
        history, simulator, options = self._history, self._simulator, self._options
        if not (self._in_process and isinstance(simulator, Function) and history.problem.is_plain):
            return None
        if options.batch or history.target or self._only or (options.progress and not many):
            return None
        return CheapCalls(
            simulator, many, history, self._proposer, self._outage, self._timing, self._signals
        )

    def _resume(self, runs: Path | None) -> None:
        """End the jobs that no longer count, and take up the runs that are still out."""
        history = self._history
        if runs:
            over = [run for run in history.all_runs() if run.finished]
            over += [one.run for one in history.retired]
            tickets.discard_all(runs, {run.job for run in over})
        total = history.done
        for key in sorted(self._mine(history.out)):
            run = history.run(key)
            if run.job or self._proposer.admits(key):
                total = exact(total + run.cost)
                if total <= self._budget:
                    self._backlog.append(key)

    def _mine(self, keys: set[RunKey]) -> set[RunKey]:
        """The copies that measure a yield are run only when they are asked for."""
        if self._only is not None:
            return keys & self._only
        return {key for key in keys if not self._history.trials[key.trial].copy_of}

    def _step(self) -> bool:
        """Start one run or await one. False when nothing is left to do."""
        self._slots = self._backend.slots
        going = not self._stopping() and not self._policy.check
        if going and self._outage.in_doubt(self._budget):
            self._check_the_setup()
        elif going and self._cheap and (made := self._cheap.run(self._budget)):
            self._after(self._history.runs.get(made.last, []) if self._display else [])
            if made.odd:
                self._enter_one(*made.odd)
        elif going and len(self._running) < self._slots and self._start_one():
            self._collect(_POLL if self._in_process else 0)
        elif self._running:
            if going:
                self._think_ahead()
            self._collect(_POLL)
        elif going and not self.signal and self._outage.in_doubt(self._budget, ending=True):
            self._check_the_setup()
        else:
            return False
        return True

    def _stopping(self) -> bool:
        writer = self._history.writer
        if self._stopped:
            return True
        if self._policy.broken:
            self._stopped = "The simulator is not working."
        elif self._timing.overdue:
            self._stopped = f"The time limit (max_time = {self._options.max_time:g} s) ran out."
        elif writer and writer.asked_to_stop():
            self._stopped = "It was asked to stop."
        if self._stopped and (running := self._progress_line().running):
            notify(f"{self._stopped} Waiting for {count(running, 'run')} to finish.")
        if self._stopped and self._queue:
            self._queue.withdraw()
        return bool(self._stopped)

    def _start_one(self) -> bool:
        batch = self._options.batch
        if not (self._backlog or self.exhausted or (batch and self._running)):
            self._backlog.extend(self._take((self._slots if batch is True else batch) or 1))
            self.exhausted = not self._backlog
        if not self._backlog or self.signal:
            return False
        self._submit(self._backlog.popleft())
        return True

    def _take(self, n: int) -> list[RunKey]:
        history, proposer = self._history, self._proposer
        keys = []
        if self._only is None and self._target.is_met:
            return proposer.take_queued(history.queued_baseline, n, self._budget)
        if history.queued:
            keys = proposer.take_queued(self._mine(history.queued), n, self._budget)
        if self._only is None and history.spent < self._budget:
            keys += proposer.take_new(n - len(keys), self._budget)
        return keys

    def _check_the_setup(self) -> None:
        if any(self._outage.awaits(started) for _, started in self._running.values()):
            self._collect(_POLL)
            return
        self._policy.start_check()
        if self._policy.check:
            self._submit(self._policy.check.key)

    def _submit(self, key: RunKey) -> None:
        history, check = self._history, self._policy.check
        run = check if check and check.key == key else history.run(key)
        inputs = history.problem.inputs(history.trials[key.trial].design, key.case, key.fidelity)
        may_start = not (run.job and history.refusal(key.trial))  # the bounds may have moved
        if not run.job:
            run = history.name_job(run)
            self._started.add(run.job)
        self._running[run.job] = run, time.monotonic()
        self._commit()
        stop = None if run is check else self._early_stops.rule(key)
        self._backend.submit(
            Job(run.job, key.trial, inputs, may_start, key.label, key.case, key.fidelity, stop)
        )

    def _think_ahead(self) -> None:
        """While all workers are busy, choose the design for the next that comes free."""
        proposer = self._proposer
        waiting = self._backlog or proposer.plan or self._mine(self._history.queued)
        if self._slots == 1 or self._options.batch or self._only or waiting or self.exhausted:
            return
        longest = time.monotonic() - min(started for _, started in self._running.values())
        is_slow = proposer.seconds > _IDLE_SHARE * (self._timing.typical_run or longest)
        if is_slow and self._history.spent < self._budget and not self._target.is_met:
            proposer.prepare(1, self._budget)
            self.exhausted = not proposer.plan

    def _collect(self, timeout: float) -> None:
        self._commit()
        if self._page:
            self._page.refresh((len(self._started), len(self._running)))
        if not self._in_process:
            self._enter(self._backend.wait(timeout))
            return
        with self._signals.interruptible:
            finished = [] if self.signal else self._backend.wait(timeout)
        self._enter(finished)

    def _enter_one(self, key: RunKey, outcome: Outcome) -> None:
        """A run that was made without the backend."""
        run = self._history.name_job(self._history.run(key))
        self._running[run.job] = run, time.monotonic() - outcome.seconds
        self._enter([(Job(run.job, key.trial, {}), outcome)])

    def _enter(self, finished: Finished) -> None:
        """Store what has finished, and only then let the backend forget it."""
        history, policy, results, checked = self._history, self._policy, [], False
        for job, outcome in finished:
            run, started = self._running.pop(job.name)
            if outcome is WITHDRAWN:  # it stays pending, for the next coordinator
                continue
            run = history.judged(outcome.onto(run))
            self._timing.paid(run.seconds)
            self._target.see([run.trial])
            self.exhausted = False
            if run.cause and self.signal:  # the signal may have reached the simulator too
                continue
            if policy.check and job.name == policy.check.job:
                policy.enter_check(run, started)
                checked = True
            elif (run := policy.enter(run, started)).finished:
                results.append(run)
                self._early_stops.enter(run)
            elif not policy.broken and self._proposer.admits(run.key):
                self._backlog.appendleft(history.hand_out(run.key).key)
            self._watch_dependencies(a_run_ended=job.name in self._started)
        self._commit(summarise=False)
        for job, _ in finished:
            self._backend.release(job)
        self._after(results)
        if checked and policy.check and not self._stopped:
            self._submit(policy.check.key)

    def _watch_dependencies(self, a_run_ended: bool = False, ending: bool = False) -> None:
        if self._watch and (file := self._watch.edited(a_run_ended, ending)) and not ending:
            self._policy.stop(changed_while_running(file))

    def _after(self, runs: list[Run]) -> None:
        if self._timing.cost > self._recovery_due:
            self.keep_recovery()
        if self._display:
            self._history.summarise()
            for run in runs:
                self._display.finished(run)

    def keep_recovery(self) -> None:
        """Give a study without a path a file from here on."""
        history, self._recovery_due = self._history, math.inf
        if history.writer is None:
            history.tie_to(fingerprint(self._simulator, history.problem))
            self._watch = DependencyWatch(history, self._simulator)
            self.recovery = recovery.keep(history, self._proposer)
            kept = f"the results are being kept in {self.recovery}"
            notify(f"No path= was given, so {kept if self.recovery else 'nothing is stored'}.")

    def _commit(self, summarise: bool = True) -> None:
        history = self._history
        if history.writer is None:
            return
        if summarise:
            history.summarise()
        if not history.changed and self._waiting == history.progress.waiting:
            return
        line = self._progress_line()
        ends = line.left and time.time() + line.left
        history.progress = replace(
            history.progress, running=line.running, waiting=line.waiting, ends=ends
        )
        for pause in COMMIT_PAUSES:
            with suppress(StoreError):
                history.commit()
                return
            time.sleep(pause)
        history.commit()

    def _wind_up(self, orderly: bool) -> None:
        """After an error, running jobs are left for the next coordinator to collect."""
        history = self._history
        is_spent = orderly and self._is_spent()
        is_met = orderly and not (self._copies or self.signal or self._policy.broken)
        is_met = is_met and self._target.is_met
        ending = self._stopped = self._ending(is_spent, is_met) if orderly else "An error ended it."
        try:
            finished = self._backend.close(leave=not orderly and history.path is not None)
            self._enter([(job, outcome) for job, outcome in finished if job.name in self._running])
            self._running.clear()
            self._watch_dependencies(ending=True)
            history.progress = replace(history.progress, running=0, waiting=0, ends=None)
            if not self._copies:
                spent = (history.setup.budget or 0) if is_spent else 0
                history.progress = replace(
                    history.progress,
                    stopped=ending,
                    error=self._policy.broken,
                    spent_budget=spent,
                    met=is_met,
                )
            if is_spent and self._only is None and (left := len(history.queued_baseline)):
                notify(
                    f"The baseline waits for {count(left, 'run')}. Raise the budget to make room."
                )
            if history.writer or self._display:
                history.summarise(now=True)
            history.commit()
        except (StoreError, StudyInUse) as error:
            self.recovery = recovery.keep(history, self._proposer)
            raise StoreError(f"{error}. {recovery.advice(self.recovery)}") from error
        finally:
            if self._display:
                self._display.close()

    def _is_spent(self) -> bool:
        """What is left may be too little for another design, and of no use to the method."""
        history = self._history
        left = (history.setup.budget or math.inf) - history.done
        return left <= 0 or (self.exhausted and left < len(history.problem.needed_cases))

    def _ending(self, is_spent: bool, is_met: bool) -> str:
        if self.signal and not self._policy.broken:
            return f"Interrupted by {'Ctrl-C' if self.signal == signal.SIGINT else 'SIGTERM'}."
        if is_met:
            return self._target.ending
        if is_spent:
            return "The budget is spent."
        if self._stopped or self._only is not None:
            return self._stopped or "The retried runs have finished."
        return "Every design has been tried."

    def _done(self) -> float:
        history, copies = self._history, self._copies
        return len(copies - history.queued - history.out) if copies else history.done

    @property
    def _waiting(self) -> int:
        return min(self._queue.waiting, len(self._running)) if self._queue else 0

    def _progress_line(self) -> ProgressLine:
        total = len(self._copies) if self._copies else self._budget
        failed = self._outage.failed - self._failed_before
        front = self._history.progress.front if self._history.problem.objectives else None
        left = None if self._stopped else self._timing.left(total, self._slots)
        waiting = self._waiting
        running = len(self._running) - waiting
        return ProgressLine(self._done(), total, running, failed, front, left, waiting)
