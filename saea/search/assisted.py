"""`saea`, the default method: Bayesian optimisation, with NSGA-II searching on the models."""

import math

import numpy as np
from numpy.random import Generator

from saea.problem.variables import Array
from saea.record import Origin
from saea.search import fitting, infill, moves, sampling
from saea.search.acquisition import Acquisition
from saea.search.archive import Archive
from saea.search.incumbents import Incumbents
from saea.search.settings import Settings
from saea.search.state import AssistedState
from saea.surrogate.gates import Gates

MIN_START, MAX_START = 10, 20  # the start has two designs per variable, within these limits
POPULATION = 60  # of NSGA-II on the models
PARENTS = 12  # the best evaluations, which breed when a model is refused
CHILDREN = 40  # of theirs, per design wanted
MAX_SEARCHES = 8  # in one call; a larger batch takes several designs from each
Found = tuple[Array, Origin]  # the designs of one search


class Assisted:
    def __init__(self, archive: Archive, settings: Settings, gates: Gates) -> None:
        self.archive, self.settings, self.gates = archive, settings, gates
        scores = [move.first_score for move in moves.MOVES]
        self.state = AssistedState(archive.X[:0], scores, moves.FIRST_RADIUS)

    def batch(self, budget: int | None) -> int:
        return 1

    def propose(self, n: int, budget: int | None, seed: int) -> tuple[Array, list[str]]:
        """Up to `n` untried designs, and why each was chosen."""
        rng = np.random.default_rng([seed, len(self.archive.X)])
        X = self._start(n, budget, rng)
        origins: list[str] = [Origin.INITIAL] * len(X)
        if len(X) < n and self.archive.complete.any():
            for new, origin in self._infill(X, n, budget, rng):
                X = np.vstack([X, new])
                origins += [origin] * len(new)
        rest = sampling.fill_up(self.archive, X[:0], n - len(X), rng, X)
        return np.vstack([X, rest]), origins + [Origin.SPACE_FILLING] * len(rest)

    def _infill(self, X: Array, n: int, budget: int | None, rng: Generator) -> list[Found]:
        """What the models add to X, up to `n` designs in all."""
        archive, state = self.archive, self.state
        # 1. Fit a Gaussian process to each response.
        ranked, violation = archive.ranked()
        retuning = fitting.tuning_is_due(archive, state.models)
        surrogates = fitting.fit_to_archive(archive, ranked, state.models)
        if surrogates is None:
            return []
        if retuning:
            self.gates.refits += surrogates.validations(self.gates)
        # 2. Find the front, and credit the moves that have added to it.
        incumbents = Incumbents(archive, surrogates.smoothed(), ranked, violation)
        portfolio = moves.Portfolio(state, archive, budget)
        portfolio.credit(incumbents, rng)
        found = []
        per_search = math.ceil((n - len(X)) / MAX_SEARCHES)
        while len(X) < n:
            # 3. Draw a move, and build its acquisition function.
            move, exploration = portfolio.draw(rng)
            acquisition = Acquisition(surrogates, incumbents, X, move, exploration, rng)
            # 4. Run NSGA-II, and maximise the acquisition from its population.
            new, origin = self._search(acquisition, min(per_search, n - len(X)), rng)
            if not len(new):
                break
            X = np.vstack([X, new])
            found.append((new, origin))
        return found

    def _search(self, acquisition: Acquisition, n: int, rng: Generator) -> Found:
        """Up to `n` more designs. The validation gate acts here."""
        archive, state, move = self.archive, self.state, acquisition.move
        valid = self.gates.valid(acquisition.surrogates.errors)
        if not valid.all():
            self.gates.validation_refusals += n
        objectives = valid[: archive.responses.m]
        if objectives.all():
            size = self.settings.population or POPULATION
            seeds = infill.nsga2(acquisition, state.population, size, self.gates, rng)
        else:  # breed from true values instead
            operators = self.settings.operators(archive.space.d)
            parents, chosen = acquisition.incumbents.ranked[:PARENTS], acquisition.chosen
            seeds = sampling.children(archive, parents, n * CHILDREN, operators, rng, chosen)
        if objectives.any():
            radius = state.radius if move is moves.LOCAL else 1.0
            candidates = infill.maximise(acquisition, seeds, radius, rng)
        else:
            candidates = seeds[np.argsort(-acquisition(seeds))] if len(seeds) else seeds
        X = infill.greedy_batch(acquisition, candidates, n, rng)
        if not objectives.all():
            return X, Origin.VALIDATION_GATE
        state.population = np.vstack([seeds, X])
        return X, move.origin

    def _start(self, n: int, budget: int | None, rng: Generator) -> Array:
        """Up to `n` designs of a Latin hypercube, unless enough is known or pending."""
        archive, none = self.archive, self.archive.X[:0]
        usual = min(max(2 * archive.space.d, MIN_START), MAX_START)
        size = self.settings.initial_designs or min(usual, max((budget or 1000) // 3, 5))
        known = archive.finished.sum()
        lacking = size - known - archive.pending.sum()
        if lacking <= 0:
            return none
        wanted = lacking if known else max(lacking, n)
        X = archive.untried(self.state.start)[:wanted]
        if len(X) < min(n, wanted):
            X = sampling.start(archive, wanted, rng, none)
        self.state.start = X[n:]
        return X[:n]
