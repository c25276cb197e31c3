"""Tell designs that fail from a set-up that is broken, and refund what the set-up spoiled.

The rule: the set-up is in doubt when more runs fail in a row than bad luck explains. If a share p
of the study's runs fail, n in a row do so with the chance p^n. Until a run has worked, p is
unknown, and the limit is a share of the budget.
"""

import math
from dataclasses import replace
from difflib import get_close_matches

from saea.coordinator.proposer import Proposer
from saea.history.contents import Retirement, Streak
from saea.history.history import History
from saea.record import Cause, Run, RunKey, Status
from saea.text import listing

# Limits on the failures in a row, as (least, most).
_EARLY = (10, 20)  # where 70 % of the box crashes, 20 random designs all fail once in 1,250 studies
_EARLY_MISTAKE = 4  # when the failures point to a mistake in the code or in a name
_UNLIKELY, _LATER = 1e-5, (8, 25)  # a check is a run beyond the budget, so it must be rare
_UNLIKELY_AT_END, _AT_END = 1e-3, (3, 25)  # here a streak can grow no longer


class OutageDetector:
    """Follows `history.streak`: the failures since the last success.

    With several workers, a run that began before an outage can end well in the middle of it. So a
    failure stays a suspect until a run that started after it has worked.
    """

    def __init__(self, history: History, proposer: Proposer, patience: int | None) -> None:
        self._history, self._proposer, self._patience = history, proposer, patience
        ok, failed = history.own(Status.OK), {run.key for run in history.own(Status.FAILED)}
        self.ok, self.failed = len(ok), len(failed)
        self._worked = any(map(self._gave_all, ok))
        if (streak := history.streak).runs:
            runs = tuple(key for key in streak.runs if key in failed)
            users = [key.trial for key in history.queued]  # these are not the search's to drop
            history.streak = replace(streak, runs=runs, last_trial=max([streak.last_trial, *users]))
        self._suspects: dict[RunKey, float] = {}  # when each ended
        self._began = -math.inf  # when the first run of the streak started

    def succeeded(self, started: float, n: int = 1) -> None:
        self.ok += n
        self._worked = True
        if self._suspects:
            self._suspects = {key: end for key, end in self._suspects.items() if end > started}
        if self._history.streak.runs:
            self._history.streak = Streak()

    def failed_at(self, key: RunKey, started: float, ended: float) -> None:
        history = self._history
        if not history.streak.runs:
            history.streak = Streak((), history.last_id, len(history.refits), history.search)
            self._began = started
        history.streak = replace(history.streak, runs=(*history.streak.runs, key))
        self.failed += 1
        self._suspects[key] = ended

    def in_doubt(self, budget: int, ending: bool = False) -> bool:
        """Whether too many runs have failed in a row. With `ending`, no more runs will come."""
        length = len(self.suspects if ending else self._history.streak.runs)
        return length > 0 and length >= (self._patience or self._limit(length, budget, ending))

    def _limit(self, length: int, budget: int, ending: bool) -> float:
        runs = self._streak()
        causes = {run.cause for run in runs}
        if ending and (Cause.MACHINE in causes or not self._worked):
            return 1
        if not self._worked:
            mistake = Cause.MACHINE in causes or runs[0].cause is Cause.BUG or self._misspelt(runs)
            if mistake or self._misfit(runs):
                return _EARLY_MISTAKE
            return min(max(budget // 4, _EARLY[0]), _EARLY[1])
        before = self.failed - length
        p = (before + 1) / (self.ok + before + 2)  # Laplace's rule of succession
        chance, (least, most) = (_UNLIKELY_AT_END, _AT_END) if ending else (_UNLIKELY, _LATER)
        return min(max(math.log(chance) / math.log(p), least), most)

    def awaits(self, started: float) -> bool:
        """Whether a run under way can still show that the set-up works.

        Failures tend to be quick, so with many workers they all arrive before any success.
        """
        return not self._worked or started > self._began

    @property
    def suspects(self) -> list[RunKey]:
        return list(dict.fromkeys([*self._history.streak.runs, *self._suspects]))

    def _streak(self) -> list[Run]:
        return list(map(self._history.run, self._history.streak.runs))

    def _gave_all(self, run: Run) -> bool:
        return not self._history.problem.fault(self._history.trials[run.trial].design, run.outputs)

    def _never_given(self, runs: list[Run]) -> list[str]:
        """The needed outputs that runs which gave others never gave."""
        given = {name for run in runs for name in run.outputs}
        return [name for name in self._history.problem.outputs if given and name not in given]

    def _misspelt(self, runs: list[Run]) -> dict[str, str]:
        """For each output that was never given, one with nearly its name that was."""
        needed = self._history.problem.outputs
        spare = {name.lower(): name for run in runs for name in run.outputs if name not in needed}
        return {
            name: spare[close[0]]
            for name in self._never_given(runs)
            if (close := get_close_matches(name.lower(), spare, 1, cutoff=0.75))
        }

    def _misfit(self, runs: list[Run]) -> bool:
        """Whether a formula does not fit the simulator's curves, whatever the design."""
        trials = self._history.trials
        results = [(trials[x.trial].design, x.outputs) for x in runs if x.cause is Cause.INVALID]
        return len(results) >= _EARLY_MISTAKE and self._history.problem.misfits_alike(results)

    def proven(self) -> Run | None:
        """The quickest run that worked before; rather the study's own than an added one."""
        history = self._history
        ok = [run for run in history.all_runs() if run.status is Status.OK and run.excluded is None]
        for run in sorted(ok, key=lambda run: (run.added, run.seconds)):
            if self._gave_all(run) and not history.problem.allows(history.trials[run.trial].design):
                return run
        return None

    def diagnosis(self) -> str:
        """What to say when no run has worked."""
        runs = self._streak()
        lines = [f"No run has worked: {len(runs)} of {len(runs)} failed."]
        if names := self._never_given(runs):
            given = listing(dict.fromkeys(name for run in runs for name in run.outputs), 20)
            lines.append(f"The simulator never gave {listing(map(repr, names))}. It gave: {given}.")
            lines += [f"Is {new!r} meant by {old!r}?" for old, new in self._misspelt(runs).items()]
        lines.append(quote(f"Run {runs[-1].trial}", runs[-1]))
        if self._misfit(runs):
            lines.append("These runs fail alike, so mend the formula or what the simulator gives.")
        lines.append(
            "If the set-up is sound and most designs do fail, add a design that is known to work, "
            f"or wait longer: patience={4 * len(runs)} in Python, --patience {4 * len(runs)} for "
            "`saea run`."
        )
        return "\n".join(lines)

    def refund(self) -> int:
        """Undo the suspects, and what the search made of them. Returns their number."""
        history, streak, suspects = self._history, self._history.streak, self.suspects
        for key in suspects:
            if key in streak.runs and key.trial > streak.last_trial:  # chosen during the outage
                history.drop([key.trial], Retirement.REFUNDED)
            else:
                history.requeue(key, Retirement.REFUNDED)
        if streak.runs:
            self._proposer.rewind(streak)
        self.failed -= len(suspects)
        history.streak, self._suspects = Streak(), {}
        return len(suspects)


def quote(who: str, run: Run) -> str:
    """A failure in the solver's own words."""
    lines = [f"{who}: {run.reason}", *(f"  | {line}" for line in run.message.splitlines())]
    if run.folder:
        lines.append(f"  Its folder is {run.folder}")
    return "\n".join(lines)
