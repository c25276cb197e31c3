"""With coarse fidelities, which one the next run is made at.

Each coarse fidelity has a search of its own, and is a source for the search of the truth. It may
spend a little at first, and more with each true run that agrees with it. Besides, a design that is
chosen for the truth is first run coarsely if that would remove more doubt for its cost.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from saea.record import Evaluation, Proposal
from saea.search.assisted import Assisted
from saea.search.learning import Knowledge
from saea.search.pace import Pace
from saea.search.sources import Source, agreement
from saea.search.state import AssistedState

FIRST_SHARE = 0.06  # of the budget: what the coarse searches spend on trust alone
SHARE_PER_RUN = 0.04  # and with each true run, if they agree fully
SEARCH_SHARE = 0.2  # at most
MAX_SHARE = 0.35  # with the coarse runs of designs chosen for the truth
MAX_SEARCHED = 400  # runs of one coarse search; the models hold no more
DOUBT = 1
_UNKNOWN_BUDGET = 100
_UNKNOWN_COST = 0.1
_STEP = 0.01  # of a guide, to find how a response follows it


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
        sources = [Source(name, knowledge) for name, knowledge in known.items() if knowledge]
        self.truth.sources = [*self._earlier, *sources]
        return sources

    def propose(self, n: int, pace: Pace, seed: int) -> list[Proposal]:
        sources, runs = {one.label: one for one in self.connect()}, list[Proposal]()
        budget = pace.budget or _UNKNOWN_BUDGET
        share = budget / len(self.coarse)  # the cost of which each may take its shares
        for name, method in self.coarse.items():
            cost, made = self._cost(name), len(method.archive.runs_made)
            most = min(SEARCH_SHARE * share / cost, MAX_SEARCHED)
            due = min(self._earned(sources.get(name)) * share / cost, most) - made
            count = int(min(np.ceil(due), n - len(runs), (pace.room - 1) / cost))
            if count > 0 and pace.remaining > budget / 4:
                found = method.propose(count, Pace(most, made), seed)
                runs += [one._replace(fidelity=name) for one in found]
                pace = pace.after(cost * len(found))
        count = int(min(n - len(runs), pace.room + 1e-9))
        for proposal in self.truth.propose(count, pace, seed) if count else []:
            runs.append(self._at_best_fidelity(proposal, sources, pace, share))
            pace = pace.after(self._cost(runs[-1].fidelity))
        return runs

    def _cost(self, name: str) -> float:
        return self.costs.get(name, _UNKNOWN_COST) if name else 1

    def _earned(self, source: Source | None) -> float:
        """The share of the budget that its search may have spent by now."""
        knowledge = self.truth.knowledge if source else None
        if not (source and knowledge):
            return FIRST_SHARE
        runs = len(knowledge.surrogates.data.rows)
        return FIRST_SHARE + SHARE_PER_RUN * runs * agreement(source, knowledge) ** 2

    def _at_best_fidelity(
        self, proposal: Proposal, sources: Mapping[str, Source], pace: Pace, share: float
    ) -> Proposal:
        knowledge, best, most = self.truth.knowledge, "", 1.0
        archive = self.truth.archive
        X = archive.space.encode([proposal.design])
        if not knowledge or not archive.is_untried(X)[0]:
            return proposal
        for name, source in sources.items():
            cost, own = self._cost(name), self.coarse[name].archive
            affordable = (len(own.runs_made) + 1) * cost <= MAX_SHARE * share
            if affordable and pace.remaining - cost >= 1 and own.is_untried(X)[0]:
                worth = DOUBT * _share_of_doubt(source, knowledge, proposal) / cost
                if worth > most:
                    best, most = name, worth
        return proposal._replace(fidelity=best)


def _share_of_doubt(source: Source, knowledge: Knowledge, proposal: Proposal) -> float:
    """The share of the variance of a run's responses that is the source's own:

    sum of slope^2 var(guide)  /  sum of (slope^2 var(guide) + var(z given the guide))
    """
    data, own, whole = knowledge.surrogates.data, 0.0, 1e-300
    case = np.array([data.archive.case_names.index(proposal.case)])
    points = data.points(data.archive.space.encode([proposal.design]), cases=case)
    column = list(data.guides).index(source) - len(data.guides)
    for i, gp in enumerate(knowledge.surrogates.gps):
        U = np.tile(data.guided(i, points), (2, 1))
        U[1, column] += _STEP if U[1, column] < 0.5 else -_STEP
        [z], [variance] = gp.alone.predict(U)
        passed_on = ((z[1] - z[0]) / _STEP) ** 2 * source.predict(i, points, True)[1][0]
        own, whole = own + passed_on, whole + passed_on + variance[0]
    return own / whole
