"""Load cases: designs that have been run in only some of them, and what the models make of those.

Each response has one model of all the runs, with the case's values as further inputs. So a run of
one design in one case teaches something of every case. A design's response is then the worst, or
the weighted mean, over its cases, with predictions for those that it has not been run in.

A *table* is (responses, designs, cases).
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from saea.evolution.variation import scatter
from saea.problem.cases import MAX_CASES
from saea.problem.problem import Problem
from saea.problem.variables import Array, Indices, Mask
from saea.record import Evaluation
from saea.search.archive import Archive
from saea.search.surrogates import Surrogates
from saea.search.training import Query

MAX_BINDING = 8  # cases of one response that a search looks at; its time grows with them
NEGLIGIBLE = 0.01  # in z: a case that is never worse than the binding ones by more is left out
_PROBES = 40  # designs scattered about the elite, on which the binding cases are found
_CRASH_CASES = 3  # those with the most crashes


class CaseArchive(Archive):
    """Follows a list of runs, and has a row for each design. `runs` has one for each run.

    A design is `complete` once it is `whole`, or once `believe` has filled its gaps.
    """

    def __init__(self, problem: Problem) -> None:
        self.runs = Archive(problem, list(problem.cases))
        names, scopes = self.runs.case_names, self.runs.responses.scopes
        self.needed = np.isin(names, problem.needed_cases)
        self.scopes = [np.array([names.index(case) for case in one.cases], int) for one in scopes]
        super().__init__(problem)

    def update(self, evaluations: Sequence[Evaluation]) -> None:
        runs = self.runs
        runs.update(evaluations)
        _, firsts, trials = np.unique(runs.ids // MAX_CASES, return_index=True, return_inverse=True)
        super().update([runs.evaluations[i] for i in np.sort(firsts).tolist()])
        self.design_of: Indices = np.argsort(np.argsort(firsts))[trials]  # each run's row
        self.made = self._by_case(np.ones(len(runs.X), dtype=bool))  # (designs, cases)
        self.out, good = self._by_case(runs.pending), self._by_case(runs.complete & ~runs.stopped)
        self.lost = (self.made & ~good & ~self.out)[:, self.needed].any(axis=1)  # never to be whole
        self.whole = good[:, self.needed].all(axis=1)
        self.finished = self._by_case(runs.finished).sum(axis=1) > 0
        self.crashed = self._by_case(runs.crashed).sum(axis=1) > 0
        self.pending = self.out.any(axis=1) & ~self.finished
        self._set_responses(self.table_of(runs.Y))

    @property
    def runs_made(self) -> list[Evaluation]:
        return self.runs.evaluations

    def _by_case(self, flags: Mask) -> Mask:
        marked = np.zeros((len(self.X), len(self.needed)), dtype=bool)
        marked[self.design_of, self.runs.cases] = flags
        return marked

    def table_of(self, Y: Array) -> Array:
        """From the runs' responses; NaN where there is none."""
        table = np.full((Y.shape[1], len(self.X), len(self.needed)), np.nan)
        table[:, self.design_of, self.runs.cases] = Y.T
        return table

    def _set_responses(self, table: Array) -> None:
        self.Y = self.Y.copy()
        for j in np.flatnonzero(self.responses.simulated):
            values, weights = table[j][:, self.scopes[j]], self.responses.scopes[j].weights
            self.Y[:, j] = values @ weights if weights else values.max(axis=1)
        self.complete = ~self.lost & (np.isnan(self.Y).sum(axis=1) == 0)

    def believe(self, models: Surrogates, rows: Indices) -> None:
        """Take the noise out of all runs, and predict the cases that these designs lack."""
        table = self.table_of(models.smoothed())
        lacking = (~self.made | self.out)[rows]
        rows, lacking = rows[lacking.any(axis=1)], lacking[lacking.any(axis=1)]
        points = models.data.points(self.X[rows], self.offsets_of(rows))
        for i, j in enumerate(models.data.modelled):
            cases, at = self.scopes[j], np.ix_(rows, self.scopes[j])
            z = in_cases(models, i, points, cases, with_variance=False)[0]
            predicted = models.models[i].transform.inverse(z).T
            table[j][at] = np.where(lacking[:, cases], predicted, table[j][at])
        self._set_responses(table)


def in_cases(
    models: Surrogates, i: int, points: Query, cases: Indices, with_variance: bool = True
) -> Array:
    """The mean and the variance of row i of z: (2, cases, designs)."""
    found = models.of_one(i, models.data.crossed(points, cases), with_variance)
    return np.reshape(found, (2, len(cases), len(points.X)))


@dataclass(frozen=True)
class CaseSurrogates(Surrogates):
    """Models of the runs that predict for whole designs. Row i of z goes by `cases[i]` alone."""

    cases: tuple[Indices, ...] = ()

    @classmethod
    def of(cls, models: Surrogates, archive: CaseArchive) -> "CaseSurrogates":
        cases = [archive.scopes[j] for j in models.data.modelled]
        if models.crash:
            crashes = np.bincount(archive.runs.cases[archive.runs.crashed])
            cases.append(
                np.argsort(-crashes, kind="stable")[: min(_CRASH_CASES, np.sum(crashes > 0))]
            )
        given = {field.name: getattr(models, field.name) for field in fields(models)}
        return cls(**given, cases=tuple(cases))

    def weights(self, i: int) -> Array | None:
        """Of the cases in a mean; None if the worst counts."""
        if i == len(self.gps):
            return None
        weights = self.data.archive.responses.scopes[self.data.modelled[i]].weights
        return np.array(weights) if weights else None

    def at(self, points: Query, with_variance: bool = True) -> Array:
        out, designs = np.empty((2, len(self.models), len(points.X))), np.arange(len(points.X))
        for i, (model, cases) in enumerate(zip(self.models, self.cases, strict=True)):
            mean, variance = in_cases(self, i, points, cases, with_variance)
            if (weights := self.weights(i)) is None:
                worst = mean.argmax(axis=0)
                out[:, i] = mean[worst, designs], variance[worst, designs]
            else:  # the cases of one design err together
                out[0, i] = model.transform.forward(weights @ model.transform.inverse(mean))
                out[1, i] = (weights @ np.sqrt(variance)) ** 2
        return out

    def _where_it_binds(self, i: int, points: Query) -> Query:
        return self.data.crossed(points, self.cases[i][:1])

    def binding_near(self, elite: Array, rng: np.random.Generator) -> tuple[Indices, ...]:
        """For each row of z, the few cases that are the worst around these designs."""
        space = self.data.archive.space
        X = np.vstack([elite[:_PROBES], scatter(rng.permutation(elite), _PROBES, space, rng)])
        points, binding = self.data.points(space.snap(X)), list(self.cases)
        for i, cases in enumerate(self.cases):
            if self.weights(i) is None and len(cases) > 1:
                z = in_cases(self, i, points, cases, with_variance=False)[0]
                binding[i] = cases[_covering(z)]
        return tuple(binding)


def _covering(z: Array) -> list[int]:
    """The fewest rows whose maximum comes close to that of all, chosen greedily."""
    shortfalls, chosen = z.max(axis=0) - z, list[int]()
    while len(chosen) < MAX_BINDING:
        chosen.append(int(shortfalls.sum(axis=1).argmin()))
        shortfalls = np.minimum(shortfalls, shortfalls[chosen[-1]])
        if shortfalls.max() <= NEGLIGIBLE:
            break
    return chosen
