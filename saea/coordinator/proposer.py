"""Which runs go out next: queued ones, then those of the optimiser's designs."""

import time
from base64 import b64decode, b64encode
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from saea.coordinator.progress import notify
from saea.history.contents import Retirement, SearchState, Streak
from saea.history.history import History
from saea.record import Proposal, Run, RunKey, Status
from saea.search.settings import Settings

if TYPE_CHECKING:
    from saea.search.optimiser import Optimiser

_HANDED_OUT = Run(0, Status.PENDING)


def stored_settings(history: History) -> Settings:
    known = {field.name for field in fields(Settings)}  # a study outlives the names of settings
    return Settings(**{key: x for key, x in history.setup.settings.items() if key in known})


class Proposer:
    """The optimiser, and its `plan`: designs that it has chosen and that are not yet handed out.

    Both are saved in the commit that stores the designs, so that a resumed study repeats.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self._optimiser: Optimiser | None = None
        self.plan: list[Proposal] = []
        self.seconds = 0.0  # that the last choice took

    def _restore(self) -> "Optimiser":
        """The optimiser as it was saved. Many commands need none, so it is imported late."""
        from saea.search.optimiser import Optimiser

        history, setup, search = self._history, self._history.setup, self._history.search
        rounded = history.problem.space.rounded
        self.plan = [Proposal(rounded(design), *rest) for design, *rest in search.plan]
        self.prune()
        chosen = setup.method, stored_settings(history), setup.seed, setup.budget
        return Optimiser(history.problem, *chosen, b64decode(search.state) or None, search.counts)

    def prune(self) -> None:
        """Take from the plan what the study has by now."""
        if self.plan:
            key = self._history.problem.key
            known = {key(trial.design) for trial in self._history.trials.values()}
            self.plan = [one for one in self.plan if key(one[0]) not in known]

    def prepare(self, n: int, most: int) -> None:
        """Plan n designs, or up to `most` if the method would choose them together anyway."""
        history = self._history
        optimiser = self._optimiser = self._optimiser or self._restore()
        if self.plan:
            return
        self._optimiser = None  # one that is interrupted starts again from what was saved
        began = time.monotonic()
        self.plan = [*optimiser.propose(history.evaluations, max(n, min(optimiser.batch, most)))]
        self._optimiser, self.seconds = optimiser, time.monotonic() - began
        history.refits += optimiser.take_refits()
        history.search = SearchState(counts=optimiser.counts)
        if history.writer:
            self.save()

    def save(self) -> None:
        if self._optimiser:
            state = b64encode(self._optimiser.state()).decode()
            self._history.search = replace(self._history.search, state=state, plan=[*self.plan])

    def take(self, n: int, most: int = 0, only: set[RunKey] | None = None) -> list[RunKey]:
        """Hand out n runs; fewer if no design is untried. `only` limits them to queued ones."""
        history = self._history
        runs: list[Run] = []
        for key in sorted(history.queued if only is None else history.queued & only):
            if len(runs) < n and self.admits(key):
                runs.append(history.hand_out(key))
        while len(runs) < n and only is None:
            self.prepare(n - len(runs), most - len(runs))
            if not self.plan:
                break
            for proposal in self.pop(n - len(runs)):
                runs.append(history.add(proposal.design, proposal.origin, _HANDED_OUT))
        return [run.key for run in runs]

    def pop(self, n: int) -> list[Proposal]:
        taken = self.plan[:n]
        del self.plan[:n]
        return taken

    def admits(self, key: RunKey) -> bool:
        """Whether the problem still allows this run. If not, its trial is withdrawn."""
        history = self._history
        given = history.trials[key.trial].design
        design = history.problem.space.rounded(given)
        why = history.problem.allows(design)
        if design != given and not why:  # the deck rounds it
            if any(trial.design == design for trial in history.trials.values()):
                why = "as the deck rounds it, the study has it already"
            else:
                history.redesign(key.trial, design)
        if why:
            history.drop([key.trial], Retirement.WITHDRAWN, why)
            notify(f"Design {key.trial} is withdrawn without being run: {why}.")
        return not why

    def rewind(self, streak: Streak) -> None:
        """Forget what the search has learned since the streak began."""
        self._history.search = streak.search
        del self._history.refits[streak.refits :]
        self._optimiser, self.plan = None, []
