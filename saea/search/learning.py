"""From an archive to all that a search goes by: the models, and the best designs so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from saea.evolution.sorting import best_first
from saea.problem.problem import Problem
from saea.problem.variables import Array, Indices
from saea.search import fitting
from saea.search.archive import Archive
from saea.search.cases import CaseArchive, CaseSurrogates
from saea.search.incumbents import Incumbents
from saea.search.state import ModelState
from saea.search.surrogates import Guide, Surrogates
from saea.search.tolerances import yield_violation

PROMISING = 80  # designs whose missing cases are predicted again at the next call
LATEST = 20  # and the latest designs, and the first, which show how bad a design can be
MAX_JUDGED = 300  # the best designs, whose yield is predicted


def archive_for(problem: Problem) -> Archive:
    return CaseArchive(problem) if problem.cases else Archive(problem)


@dataclass(frozen=True)
class Knowledge:
    surrogates: Surrogates
    incumbents: Incumbents
    ranked_runs: Indices  # the rows of the surrogates' own archive, the best first
    retuned: bool


def learn(archive: Archive, state: ModelState, guides: Sequence[Guide] = ()) -> Knowledge | None:
    """None while there are too few results."""
    tuned = state.hyperparameters
    if isinstance(archive, CaseArchive):
        ranked_runs = _ranked_runs(archive, state)
        models = fitting.fit_to_archive(archive.runs, ranked_runs, state, guides)
        if models is None:
            return None
        archive.believe(models, _worth_believing(archive, state))
        surrogates: Surrogates | None = CaseSurrogates.of(models, archive)
        ranked, violation = archive.ranked()
    else:
        ranked, violation = archive.ranked()
        surrogates, ranked_runs = fitting.fit_to_archive(archive, ranked, state, guides), ranked
    if surrogates is None or not archive.complete.any():
        return None
    if archive.problem.min_yield:
        ranked, violation = _ranked_with_yield(archive, surrogates, ranked, violation)
    if isinstance(archive, CaseArchive):
        state.promising = archive.ids[ranked[:PROMISING]]
    Y = archive.Y if isinstance(archive, CaseArchive) else surrogates.smoothed()
    incumbents = Incumbents(archive, Y, ranked, violation)
    return Knowledge(surrogates, incumbents, ranked_runs, state.hyperparameters is not tuned)


def narrowed(knowledge: Knowledge, rng: np.random.Generator) -> Surrogates:
    """The surrogates for a search: with load cases, they look only at those that bind."""
    surrogates = knowledge.surrogates
    if not isinstance(surrogates, CaseSurrogates):
        return surrogates
    return replace(surrogates, cases=surrogates.binding_near(knowledge.incumbents.elite, rng))


def _worth_believing(archive: CaseArchive, state: ModelState) -> Indices:
    rows = np.flatnonzero(archive.finished & ~archive.lost & ~archive.whole)
    if state.promising is None:
        return rows[-(PROMISING + 2 * LATEST) :]
    promising = rows[np.isin(archive.ids[rows], state.promising)]
    return np.unique(np.concatenate([rows[:LATEST], promising, rows[-LATEST:]]))


def _ranked_runs(archive: CaseArchive, state: ModelState) -> Indices:
    """The runs of the best designs: the first of each, then the second of each, and so on.

    A design's runs come in the order of how much they tell, so its last ones can be spared.
    """
    best = archive.ids[archive.ranked()[0]] if state.promising is None else state.promising
    places = dict(zip(best.tolist(), range(len(best)), strict=True))
    ranks = np.array([places.get(id, -1) for id in archive.ids.tolist()], dtype=int)
    rows = np.flatnonzero((ranks[archive.design_of] >= 0) & archive.runs.complete)
    rank = ranks[archive.design_of[rows]]
    rows, rank = rows[np.argsort(rank, kind="stable")], np.sort(rank)
    turn = np.arange(len(rows)) - np.searchsorted(rank, rank)
    return rows[np.argsort(turn, kind="stable")]


def _ranked_with_yield(
    archive: Archive, surrogates: Surrogates, ranked: Indices, violation: Array
) -> tuple[Indices, Array]:
    """The best rows, ranked again with the yield as one more limit."""
    assert archive.problem.min_yield
    ranked, violation = ranked[:MAX_JUDGED], violation[:MAX_JUDGED]
    missed = yield_violation(surrogates, archive.X[ranked], archive.problem.min_yield)
    violation = violation + missed
    order = best_first(archive.Y[ranked, : archive.responses.m], violation)
    return ranked[order], violation[order]
