"""`nsga2`, and `saea-classic`: the same generations with predictions for some of the offspring.

The classic method is that of Ray, Isaacs and Smith. After K true generations, models are fitted
every S generations to a share alpha of the archive and validated on the rest.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from saea.evolution.sorting import best_first
from saea.problem.variables import Array, Indices
from saea.record import Evaluation, Origin, Proposal
from saea.search import fitting, sampling
from saea.search.archive import Archive
from saea.search.cases import CaseArchive
from saea.search.pace import Pace
from saea.search.scheduling import CaseScheduler, in_every_case
from saea.search.settings import Settings
from saea.search.state import GenerationState
from saea.search.surrogates import Surrogates
from saea.search.training import TrainingSet
from saea.surrogate.gates import MIN_DESIGNS, Gates, nearest, validation_error

_MAX_ARCHIVE = 1000  # the latest evaluations that a refit uses; a fit costs their cube


class Generations:
    """Hands out one generation's true evaluations after another."""

    def __init__(self, archive: Archive, settings: Settings, gates: Gates, classic: bool) -> None:
        self.archive, self.settings, self.gates, self.classic = archive, settings, gates, classic
        self._none = none = np.empty((0, archive.space.d))
        self.state = GenerationState(none, none, np.empty(0, int), np.empty(0, bool))
        self._surrogates: Surrogates | None = None

    def batch(self, budget: int | None) -> int:
        if self.archive.problem.cases:
            return 1
        usual = 1 if self.classic else self.settings.population_for(budget)
        return len(self.state.queue) or usual

    def update(self, runs: Sequence[Evaluation]) -> None:
        self.archive.update(runs)

    def propose(self, n: int, pace: Pace, seed: int) -> list[Proposal]:
        """With load cases, each design is run in all of them, one design after another."""
        archive = self.archive
        if not isinstance(archive, CaseArchive):
            return self._designs(n, pace.budget, seed)
        scheduler, cases = CaseScheduler(archive), len(archive.problem.needed_cases)
        wanted = math.ceil((n - scheduler.lacking().sum()) / cases)
        new = self._designs(wanted, self._in_designs(pace.budget), seed) if wanted > 0 else []
        return in_every_case(scheduler, new, n)

    def _in_designs(self, budget: float | None) -> float | None:
        return budget and budget / len(self.archive.problem.needed_cases)

    def _designs(self, n: int, budget: float | None, seed: int) -> list[Proposal]:
        state, X, origins = self.state, self._none, []
        checked, idle = False, 0  # idle: generations in a row that needed no true evaluation
        while len(X) < n:
            if not len(state.queue):
                stalled = idle > self.settings.retrain_every
                if not self._advance(self.settings.population_for(budget), seed, X, stalled):
                    break
                checked, idle = True, idle + 1
                continue
            wanted, idle = n - len(X), 0
            head, state.queue = state.queue[:wanted], state.queue[wanted:]
            if not checked:  # results may have been added since the queue was made
                head = head[self.archive.is_untried(head)]
            X = np.vstack([X, head])
            origins += [state.origin] * len(head)
        return list(map(Proposal, self.archive.space.designs(X), map(str, origins)))

    def _advance(self, size: int, seed: int, taken: Array, stalled: bool) -> bool:
        """Select survivors and queue what must be evaluated next. False if nothing is untried."""
        state, archive = self.state, self.archive
        rng = np.random.default_rng([seed, state.generation, len(archive.X) + len(taken)])
        parents = self._select(size)
        since = state.generation - self.settings.true_generations
        modelling = self.classic and since >= 0
        if modelling and since % self.settings.retrain_every == 0:
            if len(state.predicted):
                self._queue(archive.untried(state.predicted, taken), Origin.PREDICTED_SURVIVOR)
                state.predicted = self._none
                return True
            self._refit(rng)
        state.generation += 1
        if not len(parents):
            self._queue(sampling.start(archive, size, rng, taken), Origin.INITIAL)
            return bool(len(state.queue))
        operators = self.settings.operators(archive.space.d)
        besides = np.vstack([taken, state.predicted])
        X = sampling.children(archive, parents, size, operators, rng, besides)
        self._queue(X, Origin.OFFSPRING)
        if modelling and not stalled and self._models():
            self._apply_gates(X)
        return bool(len(X) or len(state.predicted))

    def _queue(self, X: Array, origin: Origin) -> None:
        self.state.queue, self.state.origin = X, origin

    def _select(self, size: int) -> Array:
        """The population, best first, from its members and the results that have come since."""
        state, archive, responses = self.state, self.archive, self.archive.responses
        competed = np.zeros(archive.ids.max(initial=0) + 1, dtype=bool)
        competed[: len(state.competed)] = state.competed[: len(competed)]
        competed[state.members[state.members < len(competed)]] = False
        rows = np.flatnonzero(archive.complete & archive.allowed & ~competed[archive.ids])
        competed[archive.ids[rows]] = True
        X, Y = np.clip(archive.X[rows], 0, 1), archive.Y[rows]
        models = self._models() if len(state.predicted) else None
        if models:
            guesses = models.predict(state.predicted)
            known = ~np.isnan(guesses).any(axis=1)
            X, Y = np.vstack([X, state.predicted[known]]), np.vstack([Y, guesses[known]])
        order = best_first(Y[:, : responses.m], responses.violation(Y))[:size]
        true = order < len(rows)
        state.members, state.predicted = archive.ids[rows[order[true]]], X[order[~true]]
        state.competed = competed
        return X[order]

    def _apply_gates(self, X: Array) -> None:
        """Offspring that pass both gates join with predictions; the others stay in the queue."""
        state, archive, features = self.state, self.archive, self.archive.space.features
        if not self.gates.valid(state.errors).all():
            self.gates.validation_refusals += len(X)
            self._queue(X, Origin.VALIDATION_GATE)
            return
        known = archive.X[archive.complete & ~archive.former]
        near = self.gates.near(features(X), features(known), archive.space.d)
        state.predicted = np.vstack([state.predicted, X[near]])
        self._queue(X[~near], Origin.DISTANCE_GATE)

    def _refit(self, rng: np.random.Generator) -> None:
        archive, state = self.archive, self.state
        rows = np.flatnonzero(archive.complete)[-_MAX_ARCHIVE:]
        count = min(round(self.settings.training_fraction * len(rows)), len(rows) - 1)
        if count < MIN_DESIGNS:
            return
        fitted = rows[representatives(archive.space.features(archive.X[rows]), count, rng)]
        data = TrainingSet(archive, fitted)
        if not data.enough:
            return
        tuning_rows = rng.permutation(fitted)[: fitting.MAX_TUNED]
        if fitting.tuning_is_due(archive, state.models):
            fitting.retune(data, tuning_rows, state.models)
        surrogates = fitting.fit(data, state.models)
        held_out, errors = np.setdiff1d(rows, fitted), np.zeros_like(surrogates.errors)
        predicted = surrogates.mean(archive.X[held_out], archive.offsets_of(held_out))
        for j, gp, z in zip(data.modelled, surrogates.gps, predicted, strict=True):
            errors[j] = validation_error(gp.transform.forward(archive.Y[held_out, j]), z)
        state.fitted, state.errors = archive.ids[fitted], errors
        self._surrogates = replace(surrogates, errors=errors)
        self.gates.refits += self._surrogates.validations(self.gates)

    def _models(self) -> Surrogates | None:
        """The models of the last refit, built again after a restart."""
        archive, state = self.archive, self.state
        if fitting.outdated(archive, state.models):
            return None
        if self._surrogates is None and state.fitted is not None:
            data = TrainingSet(archive, np.flatnonzero(np.isin(archive.ids, state.fitted)))
            if data.enough:
                self._surrogates = fitting.fit(data, state.models)
        return self._surrogates


def representatives(points: Array, count: int, rng: np.random.Generator) -> Indices:
    """The points nearest to the centres of `count` k-means clusters, in order."""
    from sklearn.cluster import KMeans  # slow to import, and only this method needs it

    clusters = KMeans(count, init="random", n_init=1, random_state=rng.integers(2**31))
    with warnings.catch_warnings(action="ignore"):  # repeated designs leave clusters empty
        centres = clusters.fit(points).cluster_centers_
    return np.unique(nearest(centres, points)[0])
