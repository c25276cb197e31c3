"""Tell a design that fails from a set-up that is broken, and refund what the set-up spoiled."""

import math
import re
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from saea.coordinator.proposer import Proposer
from saea.errors import SaeaError
from saea.history.history import Ledger
from saea.record import Evaluation
from saea.text import listing

if TYPE_CHECKING:
    from saea.api.result import Result

# Before anything has worked, a quarter of the budget may fail in a row, within these limits. Where
# 70 % of the box crashes, 20 random designs all fail once in 1,250 studies.
_EARLY = (10, 20)
_EARLY_MISTAKE = 4  # when each failure looks like the same slip in the code or in a name
_MISTAKE = re.compile(
    r"NameError|SyntaxError|TypeError: .*positional argument|the function returned (?!None|nan)"
)
# Later, a streak is checked once the study's own rate of failure makes it this unlikely. A check
# is a run beyond the budget, so it must be rare; but at the end, no streak can grow any longer.
_UNLIKELY, _LATER = 1e-5, (8, 25)
_UNLIKELY_AT_END, _SHORTEST_AT_END = 1e-3, 3


class SetupError(SaeaError):
    """The simulator cannot work until something is mended. `result` holds what it gave so far."""

    result: "Result | None" = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args


class Watch:
    """Follows the streak of failures. It is stored, so that a restart does not break it.

    `streak` holds the failures since the last success, of which the first `cleared` are known
    to be their designs' own. `suspects` also holds those that no run started since has outlived:
    with several workers, a run that began before an outage can end well in the middle of it.
    """

    def __init__(self, ledger: Ledger, proposer: Proposer, patience: int | None) -> None:
        self._ledger, self._proposer, self._patience = ledger, proposer, patience
        ok, failed = ledger.counted("ok"), {run.id for run in ledger.counted("failed")}
        self.ok, self.failed = len(ok), len(failed)
        self._worked = any(not ledger.problem.fault(run.design, run.outputs) for run in ok)
        stored = ledger.meta.get("streak") or {"ids": [], "cleared": 0, "mark": None}
        self.streak: list[int] = [id for id in stored["ids"] if id in failed]
        self._cleared: int = min(stored["cleared"], len(self.streak))
        self._mark: dict[str, Any] = stored["mark"]
        if self.streak:  # a design that the user has queued since is not the search's
            self._mark["id"] = max([self._mark["id"], *ledger.queued])
        self._suspects: dict[int, float] = {}  # when each ended
        self._began = -math.inf  # when the first run of the streak started
        self._machine_blamed = False

    def succeeded(self, started: float, n: int = 1) -> None:
        self.ok += n
        self._worked = True
        if self._suspects:
            self._suspects = {id: end for id, end in self._suspects.items() if end > started}
        if self.streak:
            self.streak, self._cleared, self._machine_blamed = [], 0, False
            self._ledger.set_meta(streak=None)

    def failed_at(self, id: int, started: float, ended: float, trouble: bool = False) -> None:
        if not self._open:
            self._mark, self._began = self._proposer.mark(), started
        self.failed += 1
        self.streak.append(id)
        self._suspects[id] = ended
        self._machine_blamed |= trouble
        self._save()

    def clear(self) -> None:
        """A design that worked before still does: the failures stand."""
        self._cleared, self._machine_blamed = len(self.streak), False
        self._suspects.clear()
        self._save()

    def _save(self) -> None:
        self._ledger.set_meta(
            streak={"ids": self.streak, "cleared": self._cleared, "mark": self._mark}
        )

    @property
    def _open(self) -> list[int]:
        return self.streak[self._cleared :]

    def alarmed(self, budget: int, ending: bool = False) -> bool:
        """Whether the streak is too long to be taken for bad luck."""
        length = len(self.streak) - self._cleared
        if not (length := max(length, len(self._suspects)) if ending else length):
            return False
        if self._patience is not None:
            return length >= self._patience
        if not self._worked and not self._cleared:
            return ending or length >= self._early_limit(budget)
        rate = (self.failed - length + 1) / (self.ok + self.failed - length + 2)
        if ending and (
            self._machine_blamed or (length >= _SHORTEST_AT_END and rate**length < _UNLIKELY_AT_END)
        ):
            return True
        return length >= min(max(math.log(_UNLIKELY, rate), _LATER[0]), _LATER[1])

    def awaits(self, started: float) -> bool:
        """Whether a run under way can still show that the set-up works.

        Failures tend to be quick, so with many workers they all arrive before any success.
        """
        return not self._worked or started > self._began

    @property
    def doubted(self) -> list[int]:
        return list(dict.fromkeys([*self._open, *self._suspects]))

    def _early_limit(self, budget: int) -> int:
        runs = [self._ledger.runs[id] for id in self.streak]
        if _MISTAKE.match(runs[0].reason) or self._misspelt(runs) or self._machine_blamed:
            return _EARLY_MISTAKE
        if self._never_seen(runs) and self._spare(runs):
            return _EARLY[0]
        usual = min(max(budget // 4, _EARLY[0]), _EARLY[1])
        kinds = {re.sub(r"\S*[\d/]\S*", "", run.reason) for run in runs}  # less numbers and paths
        # Failing in several ways, the simulator does respond to the design.
        return usual if len(kinds) == 1 else usual * 3 // 2

    def _never_seen(self, runs: list[Evaluation]) -> list[str]:
        """The needed outputs that runs which gave others never gave."""
        seen = {name for run in runs for name in run.outputs}
        return [name for name in self._ledger.problem.outputs if seen and name not in seen]

    def _spare(self, runs: list[Evaluation]) -> dict[str, str]:
        """The outputs that the problem has no use for, by their names in lower case."""
        needed = self._ledger.problem.outputs
        return {name.lower(): name for run in runs for name in run.outputs if name not in needed}

    def _misspelt(self, runs: list[Evaluation]) -> dict[str, str]:
        spare = self._spare(runs)
        return {
            name: spare[close[0]]
            for name in self._never_seen(runs)
            if (close := get_close_matches(name.lower(), spare, 1, cutoff=0.75))
        }

    def proven(self) -> Evaluation | None:
        """The cheapest design that worked before; rather the study's own than an added one."""
        problem = self._ledger.problem
        ok = [run for run in self._ledger.evaluations if run.status == "ok"]
        for run in sorted(ok, key=lambda run: (run.added, run.seconds)):
            if not (problem.fault(run.design, run.outputs) or problem.allows(run.design)):
                return run
        return None

    def diagnosis(self) -> str:
        """What to say when no run has worked."""
        runs = [self._ledger.runs[id] for id in self._open]
        last = runs[-1]
        lines = [f"No run has worked: {len(runs)} of {len(runs)} failed."]
        if names := self._never_seen(runs):
            given = listing(dict.fromkeys(name for run in runs for name in run.outputs), 20)
            lines.append(f"The simulator never gave {listing(map(repr, names))}. It gave: {given}.")
            lines += [f"Is {new!r} meant by {old!r}?" for old, new in self._misspelt(runs).items()]
        words = self._ledger.note(last.id, "message") or ""
        lines.append(quote(f"Run {last.id}", last, words))
        lines.append(
            "If the set-up is sound and most designs do fail, add a design that is known to work, "
            f"or wait longer: patience={4 * len(runs)} in Python, --patience {4 * len(runs)} for "
            "`saea run`."
        )
        return "\n".join(lines)

    def refund(self) -> int:
        """Undo the failures in doubt, and what the search made of them. Returns their number."""
        ledger, doubted = self._ledger, self.doubted
        for id in doubted:
            chosen_since = id in self._open and id > self._mark["id"]
            if chosen_since:
                ledger.drop([id], "refunded")
            else:
                ledger.requeue(id, "refunded")
        if self._open:
            self._proposer.rewind(self._mark)
        self.failed -= len(doubted)
        self.streak, self._suspects = self.streak[: self._cleared], {}
        self._save()
        return len(doubted)


def quote(who: str, run: Evaluation, message: str) -> str:
    """A failure in the solver's own words."""
    lines = [f"{who}: {run.reason}", *(f"  | {line}" for line in message.splitlines())]
    return "\n".join([*lines, f"  Its folder is {run.folder}"] if run.folder else lines)
