"""Sources: earlier studies and coarse fidelities. To the models they are the same thing.

A source has models of its own. What they predict of a response is one more input of that
response's model here: its *guide*. The likelihood then gives the guide the weight that it earns.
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
from saea.search.archive import Archive
from saea.search.cases import CaseArchive
from saea.search.fitting import fit, retune
from saea.search.learning import Knowledge, learn
from saea.search.state import ModelState
from saea.search.surrogates import Surrogates
from saea.search.training import Query, TrainingSet
from saea.surrogate.gates import MIN_DESIGNS

_MARGIN = 0.15  # of the range of a source's values: its predictions may pass them by this much
_FEW_RUNS = 30  # about the most that are fitted to measure what a source has helped
_NO_ERROR = 1e-3  # in z; an error below this cannot be bettered


@dataclass(frozen=True, eq=False)
class Source:
    """A `training.Guide`."""

    label: str
    knowledge: Knowledge
    lacks: list[int] = field(default_factory=list)  # the columns of X that it knows nothing of
    growing: bool = False  # a coarse fidelity, whose front will yet improve

    def predict(self, i: int, points: Query, with_variance: bool) -> tuple[Array, Array]:
        """The guide of direct model i, and its variance."""
        surrogates = self.knowledge.surrogates
        cases = points.cases if surrogates.data.archive.case_inputs.size else None
        own = surrogates.data.points(points.X, cases=cases)
        z, variance = surrogates.of_one(i, own, with_variance)
        gp, model = surrogates.gps[i], surrogates.models[i]
        if model is not gp:  # the direct model's scale suits a direct model best
            y = model.transform.inverse(np.array([z, z + np.sqrt(variance)]))
            z, above = gp.transform.forward(y)
            variance = (above - z) ** 2
        span = (1 + 2 * _MARGIN) * np.ptp(gp.z) or np.inf
        middle = (gp.z.min() + gp.z.max()) / 2
        return np.clip(0.5 + (z - middle) / span, 0, 1), variance / span**2

    def __call__(self, i: int, points: Query) -> Array:
        return self.predict(i, points, with_variance=False)[0]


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
    """From 0 to 1: the mean over the responses of their rank correlation with its guide."""
    surrogates, found = knowledge.surrogates, []
    column = surrogates.data.column_of(source)
    for gp in surrogates.gps:
        if np.ptp(gp.U[:, column]) and np.ptp(gp.z):
            ranks = np.argsort(np.argsort([gp.U[:, column], gp.z]))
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
        data, state, X = TrainingSet(archive, few, guides), ModelState(), archive.X[others]
        retune(data, few, state)
        models = fit(data, state)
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
