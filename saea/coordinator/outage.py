"""Tell designs that fail from a set-up that is broken, and refund what the set-up spoiled.

The rule: the set-up is in doubt when more designs fail in a row than bad luck explains. If a share
p of the study's runs fail, n in a row do so with the chance p^n. Until a run has worked, p is
unknown, and the limit is a share of the budget.

The rule holds for the whole study, and for each case and fidelity, which may break alone.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from saea.coordinator.diagnosis import diagnosis, points_to_a_mistake
from saea.coordinator.proposer import Proposer
from saea.history.contents import Retirement, Streak
from saea.history.history import History, fidelity_name
from saea.record import Cause, Run, RunKey, Status

# Limits on the failures in a row, as (least, most).
_EARLY = (10, 20)  # where 70 % of the box crashes, 20 random designs all fail once in 1,250 studies
_EARLY_MISTAKE = 4  # when the failures point to a mistake in the code or in a name
_UNLIKELY, _LATER = 1e-5, (8, 25)  # a check is a run beyond the budget, so it must be rare
_UNLIKELY_AT_END, _AT_END = 1e-3, (3, 25)  # here a streak can grow no longer


class RunGroup(NamedTuple):
    """The runs of one fidelity in one case, or with None in any."""

    case: str | None
    fidelity: str

    def holds(self, run: Run) -> bool:
        return self.case in (None, run.case) and self.fidelity == run.fidelity


@dataclass
class _Tally:
    """How the runs of a group have fared."""

    ok: int = 0
    failed: int = 0
    worked: bool = False
    streak: list[RunKey] = field(default_factory=list)


class OutageDetector:
    """Follows `history.streak`, the failures since the last success, and the streak of each group.

    With several workers, a run that began before an outage can end well in the middle of it. So a
    failure stays a suspect until a run that started after it has worked.
    """

    def __init__(self, history: History, proposer: Proposer, patience: int | None) -> None:
        self._history, self._proposer, self._patience = history, proposer, patience
        self._tallies: dict[RunGroup, _Tally] = defaultdict(_Tally)
        self._doubted: RunGroup | None = None  # if it is a group that is in doubt
        self._worked = False
        failed = history.own(Status.FAILED)
        self.failed = len(failed)
        self._recall([*history.own(Status.OK), *failed])
        if (streak := history.streak).runs:
            still_failed = {run.key for run in failed}
            runs = tuple(key for key in streak.runs if key in still_failed)
            users = [key.trial for key in history.queued]  # these are not the search's to drop
            history.streak = replace(streak, runs=runs, last_trial=max([streak.last_trial, *users]))
        self._suspects: dict[RunKey, float] = {}  # when each ended
        self._began = -math.inf  # when the first run of the streak started

    def _recall(self, runs: list[Run]) -> None:
        """Tally the stored runs, in the order in which they were made."""
        retired = self._history.retired if self._history.has_several_runs else []
        checks = [one.run for one in retired if one.why is Retirement.CHECK and not one.run.cause]
        ordered = [(run, 1) for run in runs] + [(run, 0) for run in checks]
        for run, n in sorted(ordered, key=lambda pair: pair[0].number):
            if run.cause:
                self._tally_failure(run.key)
                continue
            has_worked = self._tallies[RunGroup(run.case, run.fidelity)].worked
            self._tally_success(run.key, n, worked=has_worked or not n or self._gave_all(run))

    def _tallies_of(self, key: RunKey) -> list[_Tally]:
        tallies = [self._tallies[RunGroup(key.case, key.fidelity)]]
        if key.case and self._history.problem.fidelities:
            tallies.append(self._tallies[RunGroup(None, key.fidelity)])
        return tallies

    def _tally_success(self, key: RunKey, n: int, worked: bool = True) -> None:
        self._worked |= worked
        for tally in self._tallies_of(key):
            tally.ok += n
            tally.worked |= worked
            tally.streak.clear()

    def _tally_failure(self, key: RunKey) -> None:
        for tally in self._tallies_of(key):
            tally.failed += 1
            tally.streak.append(key)

    def succeeded(self, key: RunKey, started: float, n: int = 1) -> None:
        self._tally_success(key, n)
        if not (self._suspects or self._history.streak.runs):
            return
        suspects = list(map(self._history.run, self.suspects))
        self._suspects = {key: end for key, end in self._suspects.items() if end > started}
        if self._history.streak.runs:
            self._history.streak = Streak()
        # Machine trouble at each try of one design, and of no other, is that design's fault.
        troubled = [run for run in suspects if run.cause is Cause.MACHINE]
        for run in troubled if _designs(troubled) == 1 else ():
            if run.key not in self._suspects:
                self._history.put(run._replace(cause=Cause.ERROR))

    def failed_at(self, key: RunKey, started: float, ended: float) -> None:
        history = self._history
        if not history.streak.runs:
            history.streak = Streak((), history.last_id, len(history.refits), history.search)
            self._began = started
        history.streak = replace(history.streak, runs=(*history.streak.runs, key))
        self.failed += 1
        self._tally_failure(key)
        self._suspects[key] = ended

    def in_doubt(self, budget: float, ending: bool = False) -> bool:
        """Whether too many designs have failed in a row. With `ending`, no more runs will come."""
        history, self._doubted = self._history, None
        keys = self.suspects if ending else list(history.streak.runs)
        if keys and self._too_many(keys, self._worked, budget, ending):
            return True
        for group, tally in self._tallies.items() if history.has_several_runs else ():
            if not tally.streak:
                continue
            # The study has a front without a coarse fidelity, so a failure or two may stand.
            is_due = ending and (not group.fidelity or len(tally.streak) >= _AT_END[0])
            designs = budget / len(history.problem.needed_cases)
            if self._too_many(tally.streak, tally.worked, designs, is_due):
                self._doubted = group
                return True
        return False

    def _too_many(self, keys: list[RunKey], worked: bool, budget: float, ending: bool) -> bool:
        runs = list(map(self._history.run, keys))
        return _designs(runs) >= (self._patience or self._limit(runs, worked, budget, ending))

    def _limit(self, runs: list[Run], worked: bool, budget: float, ending: bool) -> float:
        machine = any(run.cause is Cause.MACHINE for run in runs)
        if ending and (machine or not worked):
            return 1
        if not worked:
            if machine or points_to_a_mistake(self._history, runs):
                return _EARLY_MISTAKE
            return min(max(budget // 4, _EARLY[0]), _EARLY[1])
        p = max(
            self._failing_share(group, runs) for group in {RunGroup(*run.key[1:]) for run in runs}
        )
        chance, (least, most) = (_UNLIKELY_AT_END, _AT_END) if ending else (_UNLIKELY, _LATER)
        return min(max(math.log(chance) / math.log(p), least), most)

    def _failing_share(self, group: RunGroup, streak: list[Run]) -> float:
        """Before the streak, by Laplace's rule of succession."""
        tally = self._tallies[group]
        failed = tally.failed - sum(map(group.holds, streak))
        return (failed + 1) / (tally.ok + failed + 2)

    def awaits(self, started: float) -> bool:
        """Whether a run under way can still show that the set-up works.

        Failures tend to be quick, so with many workers they all arrive before any success.
        """
        return bool(self._doubted) or not self._worked or started > self._began

    @property
    def suspects(self) -> list[RunKey]:
        of_a_group = self._tallies[self._doubted].streak if self._doubted else []
        return list(dict.fromkeys([*self._history.streak.runs, *self._suspects, *of_a_group]))

    def _streak(self) -> list[Run]:
        keys = self._tallies[self._doubted].streak if self._doubted else self.suspects
        return list(map(self._history.run, keys))

    @property
    def where(self) -> str:
        """The group that is in doubt, as words to follow a verb."""
        if not self._doubted:
            return ""
        case, fidelity = self._doubted
        name = fidelity_name(self._history.problem, fidelity)
        return (f" in case {case}" if case else "") + (f" at fidelity {name}" if name else "")

    def _gave_all(self, run: Run) -> bool:
        return not self._history.fault(run)

    def proven(self) -> Run | None:
        """The quickest run that worked and is like the last failure; rather not an added one."""
        history, last = self._history, self._streak()[-1]

        def preference(run: Run) -> tuple[bool, bool, bool, float]:
            return run.fidelity != last.fidelity, run.case != last.case, run.added, run.seconds

        ok = [run for run in history.all_runs() if run.status is Status.OK and run.excluded is None]
        for run in sorted(filter(self._doubted.holds, ok) if self._doubted else ok, key=preference):
            if self._gave_all(run) and not history.refusal(run.trial):
                return run
        return None

    def diagnosis(self) -> str:
        """What to say when no run has worked."""
        return diagnosis(self._history, self._streak(), self.where)

    def refund(self) -> int:
        """Undo the suspects, and what the search made of them. Returns their number."""
        history, streak, suspects = self._history, self._history.streak, self.suspects
        for key in suspects:
            if key in streak.runs and key.trial > streak.last_trial:  # chosen during the outage
                history.remove([key], Retirement.REFUNDED)
            else:
                history.requeue(key, Retirement.REFUNDED)
        if streak.runs:
            self._proposer.rewind(streak)
        self.failed -= len(suspects)
        history.streak, self._suspects, self._doubted = Streak(), {}, None
        return len(suspects)


def _designs(runs: list[Run]) -> int:
    return len({run.trial for run in runs})
