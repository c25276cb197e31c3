"""Which runs go out next: queued ones, then those that the optimiser wants."""

import math
import time
from base64 import b64decode, b64encode
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from saea.coordinator.progress import notify
from saea.history.contents import Retirement, SearchState, Streak
from saea.history.costs import exact
from saea.history.history import History
from saea.record import Proposal, Run, RunKey, Status
from saea.search.settings import Settings

if TYPE_CHECKING:
    from saea.search.optimiser import Optimiser


def stored_settings(history: History) -> Settings:
    known = {field.name for field in fields(Settings)}  # a study outlives the names of settings
    return Settings(**{key: x for key, x in history.setup.settings.items() if key in known})


class Proposer:
    """The optimiser, and its `plan`: runs that it has chosen and that are not yet handed out.

    Both are saved in the commit that stores the runs, so that a resumed study repeats.
    `budget`, in any method, is the total that the study's runs may cost.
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
        saved = b64decode(search.state) or None, search.counts
        return Optimiser(
            history.problem, *chosen, *saved, history.usable_sources, history.target or None
        )

    def prune(self) -> None:
        """Take from the plan what the study has by now."""
        self.plan = [one for one in self.plan if self._trial_for(one) is not None]

    def _trial_for(self, proposal: Proposal) -> int | None:
        """The trial that the run would join, 0 for a new one, or None if it is not needed."""
        history = self._history
        ids = history.trials_of(proposal.design)
        for id in ids:
            lacks = history.lacks(RunKey(id, proposal.case, proposal.fidelity))
            if lacks and not history.is_ruled_out(id):
                return id
        return None if ids else 0

    def prepare(self, n: int, budget: float) -> None:
        """Plan n runs, or as many as fit if the method would choose them together anyway."""
        history = self._history
        optimiser = self._optimiser = self._optimiser or self._restore()
        if self.plan:
            return
        self._optimiser = None  # one that is interrupted starts again from what was saved
        began, room = time.monotonic(), exact(budget - history.spent)
        costs = {name: history.cost_of(name) for name in history.problem.coarse}
        if room < math.inf:
            most = int(exact(room / min([1, *costs.values()])))
            n = min(max(n, optimiser.batch), most)
        self.plan = [*optimiser.propose(history.evaluations, n, room, costs)] if n > 0 else []
        self._optimiser, self.seconds = optimiser, time.monotonic() - began
        history.refits += optimiser.take_refits()
        history.search = SearchState(counts=optimiser.counts)
        if history.writer:
            self.save()

    def save(self) -> None:
        if self._optimiser:
            state = b64encode(self._optimiser.state()).decode()
            self._history.search = replace(self._history.search, state=state, plan=[*self.plan])

    def take_queued(self, among: set[RunKey], n: int, budget: float) -> list[RunKey]:
        """Hand out up to n of these queued runs, the baseline's first."""
        history, taken = self._history, list[RunKey]()
        for key in sorted(among, key=lambda key: (key.trial != history.setup.baseline_id, key)):
            if len(taken) == n:
                break
            if key not in history.queued or not self._fits(history.run(key).cost, budget):
                continue
            if history.is_ruled_out(key.trial) and not history.retried(key):
                history.put(history.run(key)._replace(status=Status.SKIPPED))
            elif self.admits(key):
                taken.append(history.hand_out(key).key)
        return taken

    def take_new(self, n: int, budget: float) -> list[RunKey]:
        """Hand out n of the optimiser's runs; fewer if none is left, or none fits."""
        taken: list[RunKey] = []
        while len(taken) < n:
            is_fresh, before = bool(self._optimiser) and not self.plan, len(taken)
            self.prepare(n - len(taken), budget)
            if not self.plan:
                break
            while self.plan and len(taken) < n:
                if key := self._hand_out(self.plan.pop(0), budget):
                    taken.append(key)
            if is_fresh and len(taken) == before:
                break
        return taken

    def _hand_out(self, proposal: Proposal, budget: float) -> RunKey | None:
        """A plan is made ahead, so a run of it may no longer be needed, or fit."""
        history, (design, origin, case, fidelity) = self._history, proposal
        id = self._trial_for(proposal) if history.has_several_runs else 0
        cost = history.cost_of(fidelity)
        if id is None or not self._fits(cost, budget):
            return None
        run = Run(id, Status.PENDING, case=case, fidelity=fidelity, cost=cost)
        return (history.put(run) if id else history.add(design, origin, run)).key

    def _fits(self, cost: float, budget: float) -> bool:
        return exact(self._history.spent + cost) <= budget

    def admits(self, key: RunKey) -> bool:
        """Whether the problem still allows this run. If not, it is withdrawn."""
        history, trial = self._history, self._history.trials[key.trial]
        if history.is_prescribed(trial.id):
            return True
        design = history.problem.space.rounded(trial.design)
        why = history.problem.allows(design)
        has_results = any(run.finished for run in history.runs[key.trial])
        if design != trial.design and not (why or has_results):  # the deck rounds it
            if history.trials_of(design):
                why = "as the deck rounds it, the study has it already"
            else:
                history.redesign(key.trial, design)
        if why:
            history.remove([key], Retirement.WITHDRAWN, why)
            if key.trial not in history.trials:
                notify(f"Design {key.trial} is withdrawn without being run: {why}.")
            elif all(run.finished for run in history.runs[key.trial]):
                notify(f"The remaining runs of design {key.trial} are withdrawn: {why}.")
        return not why

    def rewind(self, streak: Streak) -> None:
        """Forget what the search has learned since the streak began."""
        self._history.search = streak.search
        del self._history.refits[streak.refits :]
        self._optimiser, self.plan = None, []
