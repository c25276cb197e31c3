"""What a finished run means for the study: a result, another try, or a set-up to be mended."""

import time
from collections import Counter

from saea.coordinator.diagnosis import quote
from saea.coordinator.outage import OutageDetector
from saea.coordinator.progress import notify
from saea.curves import MOST_VALUES, size_left_out
from saea.errors import SetupError
from saea.history.contents import Retirement
from saea.history.history import History, job_name
from saea.record import Cause, Run, RunKey, Status
from saea.text import count

MACHINE_RETRIES = 3  # after a lost worker or a full disk, beyond the user's `retries`


class FailurePolicy:
    """Enters finished runs in the history.

    `check` is a repeat of a run that worked, which tests the set-up and is not counted.
    `broken` says why the set-up is taken to be broken; nothing new starts after that.
    """

    def __init__(self, history: History, outage: OutageDetector, retries: int) -> None:
        self._history, self._outage, self._retries = history, outage, retries
        self.check: Run | None = None
        self.broken = ""
        self._failures: Counter[tuple[RunKey, bool]] = Counter()
        self._refunded = 0
        self._too_long: set[str] = set()  # the outputs that the user was told of

    def enter(self, run: Run, started: float) -> Run:
        """Returns the run as it now stands in the history: queued, if it is to be tried again."""
        history = self._history
        run = history.finish(run)
        if run.status is Status.STOPPED:  # it says nothing of whether the later steps work
            return run
        if not run.cause:
            self._tell_of_long_curves(run)
            self._outage.succeeded(run.key, started)
            return run
        earlier = history.retried(run.key)
        hopeless = run.cause is Cause.SETUP or self.broken
        if hopeless:
            self._give_up(quote("The simulator cannot run", run))
        if not hopeless and self._deserves_another_try(run):
            history.requeue(run.key, Retirement.TRIED_AGAIN)
        elif earlier and earlier.status is Status.OK and earlier.excluded is None:
            history.retire(run, Retirement.RETRY_FAILED)
            history.put(earlier)
            notify(
                f"Run {run.key} failed this time ({run.reason}), so its earlier result stands. "
                "If that result is wrong, exclude it."
            )
            return run
        elif hopeless:
            history.requeue(run.key, Retirement.REFUNDED)
            self._refunded += 1
        elif earlier:  # that it fails again is no sign of an outage
            self._outage.failed += 1
        else:
            self._outage.failed_at(run.key, started, time.monotonic())
        return history.run(run.key)

    def _tell_of_long_curves(self, run: Run) -> None:
        for name, value in run.outputs.items():
            if type(value) is str and name not in self._too_long and (size := size_left_out(value)):
                self._too_long.add(name)
                notify(
                    f"Output {name!r} has {size:,} values, and is not stored: the curves of a run "
                    f"may have {MOST_VALUES:,} in all. No formula needs it, so the study goes on."
                )

    def _deserves_another_try(self, run: Run) -> bool:
        """The machine's failures and the design's are counted apart."""
        machine = run.cause is Cause.MACHINE
        self._failures[run.key, machine] += 1
        allowed = self._retries + (MACHINE_RETRIES if machine else 0)
        return self._failures[run.key, machine] <= allowed

    def start_check(self) -> None:
        """Too many runs have failed: set `check`, or give up if no design is known to work."""
        if (run := self._outage.proven()) is None:
            self._give_up(self._outage.diagnosis())
            return
        notify(f"{self._streak()}. Repeating run {run.key}, which worked, as a check.")
        self.check = Run(run.trial, case=run.case, fidelity=run.fidelity, job=job_name(run.trial))
        self.check = self.check._replace(number=self._history.last_number)
        del self._failures[run.key, False], self._failures[run.key, True]

    def enter_check(self, run: Run, started: float) -> None:
        """Leaves `check` set if it is to be tried again."""
        if not run.cause and (reason := self._history.penalties.verdict(run.outputs, run.case)):
            run = run._replace(status=Status.FAILED, cause=Cause.PENALTY, reason=reason)
        self._history.retire(run, Retirement.CHECK)
        self.check = None
        if not run.cause:
            self._outage.succeeded(run.key, started, n=0)
        elif run.cause is not Cause.SETUP and self._deserves_another_try(run):
            self.check = run._replace(job=job_name(run.trial))
        else:
            self._give_up(
                f"The simulator has stopped working. {self._streak()}, and so did a design that "
                f"worked before.\n{quote(f'Run {run.key}, repeated', run)}"
            )

    def _streak(self) -> str:
        n = len(self._outage.suspects)
        what = f"{n} runs failed in a row" if n > 1 else "The last run failed"
        return what + self._outage.where

    def stop(self, why: str) -> None:
        """End the study, though no run is at fault."""
        self.broken = self.broken or why

    def _give_up(self, why: str) -> None:
        if not self.broken:
            self.broken = why
            self._refunded += self._outage.refund()

    def error(self) -> SetupError:
        if not self._refunded:
            return SetupError(self.broken)
        return SetupError(
            f"{self.broken}\nRefunded: {count(self._refunded, 'failed run')}. Neither the budget "
            "nor the models are affected."
        )
