"""What an outcome means for the study: a result, another try, or a set-up that must be mended."""

import time

from saea.coordinator.options import Options
from saea.coordinator.proposer import Proposer
from saea.coordinator.terminal import notify
from saea.coordinator.trouble import SetupError, Watch, quote
from saea.history.history import Ledger, as_row
from saea.record import Evaluation
from saea.simulators.outcome import Outcome
from saea.text import count

TROUBLE_RETRIES = 3  # after a lost worker or a full disk, beyond the user's `retries`


class Referee:
    """Enters outcomes in the ledger.

    `checking` is the id of a run that worked and is being repeated, to test the set-up.
    `broken` says why the set-up is taken to be broken; nothing new starts after that.
    """

    def __init__(self, ledger: Ledger, proposer: Proposer, options: Options) -> None:
        self._ledger, self._retries = ledger, options.retries
        self.watch = Watch(ledger, proposer, options.patience)
        self.checking: int | None = None
        self.broken = ""
        self._check_tries: dict[str, int] = {}
        self._refunded = 0

    def settle(self, id: int, outcome: Outcome, started: float, doubtful: bool) -> bool:
        """Whether the design is to run again. With `doubtful`, a failure is not believed."""
        ledger, notes = self._ledger, self._ledger.notes.get(id, {})
        reason = "" if outcome.kind == "ok" else outcome.reason or outcome.kind
        run = ledger.completed(id, outcome.outputs, reason, outcome.folder, outcome.seconds)
        if run.reason and doubtful:
            return False
        if id == self.checking:
            return self._settle_check(run, outcome)
        ledger.finish(run, outcome.message)
        tries = dict(notes.get("tries", {}))
        if not run.reason:
            self.watch.succeeded(started)
        elif outcome.kind == "broken" or self.broken:
            self._give_up(quote("The simulator cannot run", run, outcome.message))
            ledger.requeue(id, "refunded")
            self._refunded += 1
        elif self._try_again(outcome, tries):
            ledger.requeue(id, "tried again", {**notes, "tries": tries})
            ledger.release(id)
            return True
        elif notes.get("retried"):  # that it fails again is no sign of an outage
            self.watch.failed += 1
        else:
            self.watch.failed_at(id, started, time.monotonic(), outcome.kind == "trouble")
        return False

    def _try_again(self, outcome: Outcome, tries: dict[str, int]) -> bool:
        kind = "trouble" if outcome.kind == "trouble" else "failed"
        tries[kind] = tries.get(kind, 0) + 1
        return tries[kind] <= self._retries + (TROUBLE_RETRIES if kind == "trouble" else 0)

    def doubt(self) -> None:
        """Too many runs have failed: start a check, or give up if no design is known to work."""
        if (run := self.watch.proven()) is None:
            self._give_up(self.watch.diagnosis())
        else:
            notify(f"{self._streak()}. Repeating run {run.id}, which worked, as a check.")
            self.checking, self._check_tries = run.id, {}

    def _settle_check(self, run: Evaluation, outcome: Outcome) -> bool:
        self._ledger.retire(as_row(run, {"message": outcome.message}), "repeated as a check")
        if run.reason and outcome.kind != "broken" and self._try_again(outcome, self._check_tries):
            return True
        self.checking = None
        if run.reason:
            self._give_up(
                f"The simulator has stopped working. {self._streak()}, and so did a design that "
                f"worked before.\n{quote(f'Run {run.id}, repeated', run, outcome.message)}"
            )
        else:
            self.watch.clear()
        return False

    def _streak(self) -> str:
        n = len(self.watch.doubted)
        return f"{n} runs failed in a row" if n > 1 else "The last run failed"

    def _give_up(self, why: str) -> None:
        if not self.broken:
            self.broken = why
            self._refunded += self.watch.refund()

    def error(self) -> SetupError:
        return SetupError(
            f"{self.broken}\nRefunded: {count(self._refunded, 'failed run')}. Neither the budget "
            "nor the models are affected."
        )
