"""With load cases, which run comes next.

A new design is run in one case, the one that tells most. Only a design that is run in all can reach
the front, so a share of the runs goes to *completing* the designs that would add most to it.
"""

import numpy as np
from scipy.special import expit

from saea.problem.target import Target
from saea.problem.variables import Array, Indices, Mask
from saea.record import Proposal
from saea.search.assisted import Assisted
from saea.search.cases import CaseArchive, in_cases
from saea.search.ehvi import LOGISTIC
from saea.search.learning import Knowledge
from saea.search.pace import Pace
from saea.surrogate.gates import MIN_DESIGNS

# Completing takes this share of the runs all along, so that a study can be stopped at any time.
STEADY_SHARE = 0.25
ENDGAME = 0.35  # the last share of the budget, when the best designs are known
ENDGAME_SHARE = 0.85  # of its runs
_LEAST_GAIN = 1e-5  # of the hypervolume of the front's box


class CaseScheduler:
    """Plans the runs of one call. `made` marks those that exist or are planned."""

    def __init__(self, archive: CaseArchive) -> None:
        self.archive, self.made = archive, archive.made.copy()
        self._runs_in = archive.made.sum(axis=0)  # each case
        self._open = archive.allowed & ~archive.lost  # the designs that can become whole

    def lacking(self) -> Mask:
        return ~self.made & self.archive.needed & self._open[:, None]

    def run_of(self, row: int, case: int) -> Proposal:
        self.made[row, case] = True
        self._runs_in[case] += 1
        known = self.archive.evaluations[row]
        return Proposal(known.design, known.origin, self.archive.runs.case_names[case])

    def first_runs(self, new: list[Proposal], knowledge: Knowledge | None) -> list[Proposal]:
        """New designs, each with its case."""
        archive, runs = self.archive, []
        if knowledge and new:
            worth = _worth(archive, knowledge, archive.space.encode([one.design for one in new]))
        for i, proposal in enumerate(new):
            case = int(worth[i].argmax()) if knowledge else self._least_known()
            self._runs_in[case] += 1
            runs.append(proposal._replace(case=archive.runs.case_names[case]))
        return runs

    def _least_known(self) -> int:
        """The case with the fewest runs; first among those of a response that lacks a model."""
        archive = self.archive
        cases = np.flatnonzero(archive.needed)
        for j in np.flatnonzero(archive.responses.simulated):
            if self._runs_in[archive.scopes[j]].sum() < MIN_DESIGNS:
                cases = archive.scopes[j]
        return int(cases[self._runs_in[cases].argmin()])

    def owed(self) -> Proposal | None:
        """A run without which one that has been made gives no value of a formula."""
        archive, lacking = self.archive, self.lacking()
        for cases, scope in zip(archive.scopes, archive.responses.scopes, strict=True):
            read = np.isin(archive.runs.case_names, scope.reads)
            found = np.argwhere(lacking & read & self.made[:, cases].any(axis=1, keepdims=True))
            if len(found):
                return self.run_of(*found[-1].tolist())
        return None

    def completing(
        self, knowledge: Knowledge | None, pace: Pace, target: Target | None
    ) -> Proposal | None:
        """A further run of a known design, if one is due and worth its cost."""
        archive, cost = self.archive, self.lacking().sum(axis=1)
        rows = np.flatnonzero((cost > 0) & (cost <= pace.remaining))
        if (
            knowledge
            and target
            and len(winners := np.intersect1d(rows, knowledge.incumbents.meeting(target)))
        ):
            return self._most_telling(int(winners[cost[winners].argmin()]), knowledge)
        done = self._open & (cost == 0)
        # With this little left, only a design that has been begun can still be finished.
        last_chance = pace.remaining <= archive.needed.sum() * (1 if done.any() else 2)
        if not (last_chance or self._is_due(pace)):  # only finish what has been begun
            rows = rows[self.made[rows].sum(axis=1) > 1]
        if not len(rows):
            return None
        row = _best_gain(knowledge, rows, done, cost) if knowledge else None
        if row is None and last_chance and not done.any():  # the nearest miss is better than none
            ranked = knowledge.incumbents.rows if knowledge else rows[:0]
            row = int(np.append(ranked[np.isin(ranked, rows)], rows[cost[rows].argmin()])[0])
        return None if row is None else self._most_telling(row, knowledge)

    def _most_telling(self, row: int, knowledge: Knowledge | None) -> Proposal:
        worth = _worth(self.archive, knowledge, self.archive.X[[row]])[0] if knowledge else 1
        return self.run_of(row, int(np.where(self.lacking()[row], worth, -1).argmax()))

    def _is_due(self, pace: Pace) -> bool:
        further = (self.made.sum(axis=1) - 1) @ [not one.added for one in self.archive.evaluations]
        in_endgame = max(ENDGAME - pace.left, 0) * (pace.budget or 0)
        return bool(
            further < STEADY_SHARE * pace.spent + (ENDGAME_SHARE - STEADY_SHARE) * in_endgame
        )


def _best_gain(knowledge: Knowledge, rows: Indices, done: Mask, cost: Indices) -> int | None:
    """The row that adds most hypervolume, for its cost, to the designs that are `done`."""
    incumbents = knowledge.incumbents
    rows = rows[np.isin(rows, incumbents.feasible)]
    if not len(rows):
        return None
    before = incumbents.F[incumbents.feasible[done[incumbents.feasible]]]
    gains = incumbents.gains(rows, before, np.random.default_rng(0))
    return int(rows[(gains / cost[rows]).argmax()]) if gains.max() > _LEAST_GAIN else None


def _worth(archive: CaseArchive, knowledge: Knowledge, X: Array) -> Array:
    """(designs, cases): what a run would tell.

    That is the sum over the responses of their error bar, times the chance that the case counts.
    """
    models, responses = knowledge.surrogates, archive.responses
    points, worth = models.data.points(X), np.zeros((len(archive.needed), len(X)))
    for i, j in enumerate(models.data.modelled):
        cases, transform = archive.scopes[j], models.models[i].transform
        z, variance = in_cases(models, i, points, cases)
        std = np.sqrt(variance) + 1e-12
        if weights := responses.scopes[j].weights:
            counts = np.array(weights)[:, None]
        else:
            # A limit counts only if the case may break it.
            to_pass = z.max(axis=0)
            if j >= responses.m and np.isfinite(responses.upper[j]) and len(cases) > 1:
                to_pass = np.maximum(to_pass, transform.forward(responses.upper[j]))
            counts = 2 * expit(LOGISTIC * (z - to_pass) / std)
        worth[cases] += counts * std
    return np.where(archive.needed, worth.T, -1)


class CaseAssisted(Assisted):
    """The default method with load cases."""

    archive: CaseArchive

    def propose(self, n: int, pace: Pace, seed: int) -> list[Proposal]:
        scheduler, runs = CaseScheduler(self.archive), list[Proposal]()
        while len(runs) < n:
            run = scheduler.owed()
            if run is None and self.final:
                run = scheduler.completing(self.knowledge, pace.after(len(runs)), self.target)
            if run is None:
                break
            runs.append(run)
        if len(runs) < n:
            new = super().propose(n - len(runs), pace, seed)
            runs += scheduler.first_runs(new, self.knowledge)
        return runs + in_every_case(scheduler, [], n - len(runs))  # if no design is untried

    def _start_size(self, budget: float | None) -> int:
        """Every case gets a run, if the budget allows."""
        cases = int(self.archive.needed.sum())
        return max(super()._start_size(budget), min(cases, int(budget // 3)) if budget else cases)


def in_every_case(scheduler: CaseScheduler, new: list[Proposal], n: int) -> list[Proposal]:
    """Up to `n` runs that known designs lack, the latest design first, and then those of `new`."""
    found = np.argwhere(scheduler.lacking()[::-1])[:n].tolist()
    runs = [scheduler.run_of(len(scheduler.made) - 1 - row, case) for row, case in found]
    cases = scheduler.archive.problem.needed_cases
    return (runs + [one._replace(case=case) for one in new for case in cases])[:n]
