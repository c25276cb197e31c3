"""Sources: earlier studies and coarse fidelities. To the models they are the same thing.

A source has models of its own. The model of a response here builds on the source's model of it, by
co-kriging, as long as that explains the runs better than a model of the runs alone.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.variables import Array
from saea.record import Evaluation, Status
from saea.search import guiding
from saea.search.archive import Archive
from saea.search.cases import CaseArchive
from saea.search.fitting import fit, retune
from saea.search.learning import Knowledge, learn
from saea.search.state import ModelState
from saea.search.surrogates import Surrogates
from saea.search.training import Query, TrainingSet
from saea.surrogate.gates import MIN_DESIGNS
from saea.surrogate.gp import GaussianProcess

_MARGIN = 1.0  # in z: a source's predictions may pass its values by this much
_FEW_RUNS = 30  # about the most that are fitted to measure what a source has helped
_NO_ERROR = 1e-3  # in z; an error below this cannot be bettered


@dataclass(frozen=True, eq=False)
class Source:
    """A `surrogates.Guide`."""

    label: str
    knowledge: Knowledge
    lacks: list[int] = field(default_factory=list)  # the columns of X that it knows nothing of
    growing: bool = False  # a coarse fidelity, whose front will yet improve

    def model(self, i: int) -> GaussianProcess:
        gp = self.knowledge.surrogates.gps[i]
        assert isinstance(gp, GaussianProcess)  # a source builds on no other
        return gp

    def inputs(self, i: int, points: Query) -> Array:
        surrogates = self.knowledge.surrogates
        cases = points.cases if surrogates.data.archive.case_inputs.size else None
        theirs = surrogates.data.points(points.X, cases=cases)
        z = surrogates.of_one(i, theirs, with_variance=False)[0]
        gp, model = self.model(i), surrogates.models[i]
        if model is not gp:  # a composed model has a scale of its own
            z = gp.transform.forward(np.clip(model.transform.inverse(z), *_reach(gp)))
        return np.column_stack([points.U, theirs.U, z])


def _reach(gp: GaussianProcess) -> Array:
    """The values of y between which its transform holds: it may be a logarithm that soon ends."""
    return gp.transform.inverse(np.array([gp.z.min() - _MARGIN, gp.z.max() + _MARGIN]))


class _SourceArchive(Archive):
    """An objective may be known by its name alone. A response that is not known at all is a
    constant within its limits, which guides nothing."""

    def _responses_in(self, runs: RunFrame) -> Array:
        responses, Y = self.responses, super()._responses_in(runs)
        for j in np.flatnonzero(responses.simulated):
            if j < responses.m:
                named = responses.signs[j] * runs.numbers(responses.names[j])
                Y[:, j] = np.where(np.isnan(Y[:, j]) & np.isfinite(named), named, Y[:, j])
            if np.isfinite(Y[:, j]).sum() < MIN_DESIGNS:
                Y[:, j] = np.clip(0, responses.lower[j], responses.upper[j])
        return Y


def earlier_study(label: str, problem: Problem, evaluations: Sequence[Evaluation]) -> Source | None:
    """None if it has too few results. Its designs may lack variables, and its cases may differ."""
    if not evaluations:
        return None
    middle, shared = problem.centre(), evaluations[0].design
    runs = [run for one in evaluations for run in one.runs if not run.fidelity]
    archive: Archive
    if problem.cases and {run.case for run in runs} >= set(problem.needed_cases):
        archive, rows = CaseArchive(problem), [run for run in runs if run.case in problem.cases]
        archive.runs = _SourceArchive(problem, list(problem.cases))
    else:
        archive, rows = _SourceArchive(problem), _in_one_case(evaluations, runs)
    archive.update([replace(one, design=middle | one.design, added=True) for one in rows])
    knowledge = learn(archive, ModelState())
    lacks = [i for i, name in enumerate(problem.space.names) if name not in shared]
    return Source(label, knowledge, lacks) if knowledge else None


def _in_one_case(evaluations: Sequence[Evaluation], runs: list[Evaluation]) -> list[Evaluation]:
    """The runs of its commonest case, which stands for them all."""
    if not runs:
        return list(evaluations)
    case = Counter(run.case for run in runs if run.status is Status.OK).most_common(1)
    whole = {one.id: one.outputs for one in evaluations}
    chosen = [run for run in runs if case and run.case == case[0][0]]
    return [replace(run, outputs=whole[run.id] | run.outputs) for run in chosen]


def along_fronts(sources: Sequence[Source], archive: Archive, n: int, rng: Generator) -> Array:
    """Up to `n` designs far apart on each source's front; the sources take turns.

    A variable that a source lacks gets a random value.
    """
    fronts = [source.knowledge.incumbents.spread_out(n) for source in sources]
    for source, X in zip(sources, fronts, strict=True):
        X[:, source.lacks] = rng.random((len(X), len(source.lacks)))
    turns = np.concatenate([np.arange(len(X)) for X in fronts])
    return archive.domain.allowed(np.vstack(fronts)[np.argsort(turns, kind="stable")])


def agreement(source: Source, knowledge: Knowledge) -> float:
    """From 0 to 1: the mean over the responses of their rank correlation with its predictions."""
    surrogates, found = knowledge.surrogates, []
    data = surrogates.data
    for i, (j, gp) in enumerate(zip(data.modelled, surrogates.gps, strict=True)):
        theirs = source.inputs(i, data.own_points())[data.known[j], -1]
        if np.ptp(theirs) and np.ptp(gp.y):
            ranks = np.argsort(np.argsort([theirs, gp.y]))
            found.append(np.min(np.corrcoef(ranks)))
    return max(float(np.mean(found)), 0) if found else 0.0


def gains(sources: Sequence[Source], surrogates: Surrogates) -> dict[str, float]:
    """1 - (error with that source alone) / (error with none), and at least 0.

    A source helps most while runs are few. So the error is that with which models of a few of the
    runs predict the others: the mean one on the scale of z, in a geometric mean over the responses.
    """
    archive, rows = surrogates.data.archive, surrogates.data.rows
    few = rows[:: max(min(3, len(rows) // MIN_DESIGNS), len(rows) // _FEW_RUNS, 1)]
    others = np.setdiff1d(rows[archive.complete[rows]], few)

    def log_errors(guides: Sequence[Source]) -> Array:
        data, state, X = TrainingSet(archive, few), ModelState(), archive.X[others]
        retune(data, few, state)
        plain = fit(data, state)
        guiding.choose(plain, guides, few, state)
        models = guiding.build(plain, guides, state)
        z = models.at(data.points(X, archive.offsets_of(others), archive.cases[others]), False)[0]
        predicted, errors = models.responses_at(X, z), []
        for j, gp in zip(data.modelled, surrogates.gps, strict=True):
            # The scale may end near the lowest value.
            held = np.clip(predicted[:, j], gp.y.min(), gp.y.max())
            misses = np.abs(gp.transform.forward(held) - gp.transform.forward(archive.Y[others, j]))
            errors.append(np.nansum(misses) / len(others) + _NO_ERROR)
        return np.log(errors)

    if not (sources and surrogates.gps and len(others) and TrainingSet(archive, few).enough):
        return {source.label: 0.0 for source in sources}
    alone = log_errors([])
    ratios = {one.label: float(np.exp(np.mean(log_errors([one]) - alone))) for one in sources}
    return {label: max(1 - ratio, 0.0) for label, ratio in ratios.items()}
