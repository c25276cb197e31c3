"""With coarse fidelities, which one the next run is made at.

Each coarse fidelity has a search of its own, and is a source for the search of the truth. It may
spend a little at first, and more with each true run that agrees with it. Besides, a design that is
chosen for the truth is first run coarsely if that would remove more doubt for its cost.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from saea.record import Evaluation, Proposal
from saea.search.assisted import Assisted
from saea.search.learning import Knowledge
from saea.search.pace import SLACK, Pace
from saea.search.sources import Source, agreement
from saea.search.state import AssistedState
from saea.surrogate.cokriging import CoKriging

# Shares of the budget.
FIRST_SHARE = 0.08  # what the coarse searches spend on trust alone
SHARE_PER_RUN = 0.04  # and with each true run, if they agree fully
SEARCH_SHARE = 0.14  # at most
LAST_SHARE = 0.25  # in which it is too late for them
TOGETHER = 3  # runs of a coarse search that are chosen on one fit of its models
MAX_SEARCHED = 400  # runs of one coarse search; the models hold no more
MAX_CHECKS = 2  # coarse runs of designs that were chosen for the truth, between two true runs
_UNKNOWN_BUDGET = 100
_UNKNOWN_COST = 0.1


class MultiFidelity:
    """The default method, on the `truth` and on each `coarse` fidelity by name."""

    def __init__(self, truth: Assisted, coarse: Mapping[str, Assisted]) -> None:
        self.truth, self.coarse, self._earlier = truth, coarse, truth.sources
        self.costs: Mapping[str, float] = {}
        truth.state.coarse = [one.state for one in coarse.values()]

    @property
    def state(self) -> AssistedState:
        return self.truth.state

    @state.setter
    def state(self, state: AssistedState) -> None:
        self.truth.state = state
        for method, own in zip(self.coarse.values(), state.coarse, strict=True):
            method.state = own

    def batch(self, budget: int | None) -> int:
        return 1

    def update(self, runs: Sequence[Evaluation]) -> None:
        for name, method in {"": self.truth, **self.coarse}.items():
            method.update([run for run in runs if run.fidelity == name])

    def connect(self) -> list[Source]:
        """Let the coarse fidelities that have models guide the truth."""
        known = {name: method.knowledge for name, method in self.coarse.items()}
        sources = [
            Source(name, knowledge, growing=True) for name, knowledge in known.items() if knowledge
        ]
        self.truth.sources = [*self._earlier, *sources]
        return sources

    def propose(self, n: int, pace: Pace, seed: int) -> list[Proposal]:
        sources, runs = {one.label: one for one in self.connect()}, list[Proposal]()
        for name in self.coarse:
            found = self._search(name, sources.get(name), n - len(runs), pace, seed)
            runs, pace = runs + found, pace.after(self._cost(name) * len(found))
        count = int(min(n - len(runs), pace.room + SLACK))
        for proposal in self.truth.propose(count, pace, seed) if count > 0 else []:
            fidelity = self._best_fidelity(proposal, sources.values(), pace)
            runs.append(proposal._replace(fidelity=fidelity))
            pace = pace.after(self._cost(fidelity))
        return runs

    def _search(
        self, name: str, source: Source | None, n: int, pace: Pace, seed: int
    ) -> list[Proposal]:
        """The runs that are due to a coarse fidelity's own search."""
        method, cost, target = self.coarse[name], self._cost(name), self.truth.target
        if source and target and len(source.knowledge.incumbents.meeting(target)):
            return []
        runs_per_share = (pace.budget or _UNKNOWN_BUDGET) / len(self.coarse) / cost
        made, most = len(method.archive.runs_made), min(SEARCH_SHARE * runs_per_share, MAX_SEARCHED)
        due = np.ceil(min(self._earned(source) * runs_per_share, most) - made)
        count = int(min(due, max(n, TOGETHER), (pace.room - 1) / cost))
        if min(n, count) <= 0 or pace.left < LAST_SHARE:
            return []
        return [
            one._replace(fidelity=name) for one in method.propose(count, Pace(most, made), seed)
        ]

    def _cost(self, name: str) -> float:
        return self.costs.get(name, _UNKNOWN_COST) if name else 1

    def _earned(self, source: Source | None) -> float:
        """The share of the budget that its search may have spent by now."""
        knowledge = self.truth.knowledge if source else None
        if not (source and knowledge):
            return FIRST_SHARE
        runs = len(knowledge.surrogates.data.rows)
        return FIRST_SHARE + SHARE_PER_RUN * runs * agreement(source, knowledge) ** 2

    def _best_fidelity(self, proposal: Proposal, sources: Iterable[Source], pace: Pace) -> str:
        """The one that removes most doubt for its cost. A true run removes all, and costs 1."""
        archive, knowledge, worth = self.truth.archive, self.truth.knowledge, {"": 1.0}
        X = archive.space.encode([proposal.design])
        if not knowledge or not archive.is_untried(X)[0]:
            return ""
        latest = max(run.number for run in archive.runs_made)
        for source in sources:
            cost, own = self._cost(source.label), self.coarse[source.label].archive
            checks = sum(run.number > latest for run in own.runs_made)
            if checks < MAX_CHECKS and pace.remaining - cost >= 1 and own.is_untried(X)[0]:
                worth[source.label] = _share_of_doubt(source, knowledge, proposal) / cost
        return max(worth, key=worth.__getitem__)


def _share_of_doubt(source: Source, knowledge: Knowledge, proposal: Proposal) -> float:
    """The share of the variance of a run's responses that a run of the source would remove."""
    surrogates, data, own = knowledge.surrogates, knowledge.surrogates.data, 0.0
    case = np.array([data.archive.case_names.index(proposal.case)])
    points, whole = data.points(data.archive.space.encode([proposal.design]), cases=case), 1e-300
    for i, model in enumerate(surrogates.gps):
        U = surrogates.inputs(i, points)
        whole += model.predict(U)[1].item()
        if isinstance(model, CoKriging) and surrogates.guides[i] is source:
            own += model.source_variance(U).item()
    return own / whole
