"""`saea`, the default method: Bayesian optimisation, with NSGA-II searching on the models."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator

from saea.problem.variables import Array
from saea.record import Evaluation, Origin, Proposal
from saea.search import infill, moves, sampling
from saea.search.acquisition import Acquisition
from saea.search.archive import Archive
from saea.search.learning import Knowledge, learn, narrowed
from saea.search.pace import Pace
from saea.search.settings import Settings
from saea.search.sources import Source, along_fronts
from saea.search.state import AssistedState
from saea.surrogate.gates import Gates

MIN_START, MAX_START = 10, 20  # the start has two designs per variable, within these limits
GUIDED_START = 6  # designs, where a source shows the way
POPULATION = 60  # of NSGA-II on the models
PARENTS = 12  # the best evaluations, which breed when a model is refused
CHILDREN = 40  # of theirs, per design wanted
MAX_SEARCHES = 8  # in one call; a larger batch takes several designs from each
Found = tuple[Array, Origin]  # the designs of one search


class Assisted:
    """The search at one fidelity. The results of the `final` one make the front."""

    def __init__(
        self,
        archive: Archive,
        settings: Settings,
        gates: Gates,
        sources: Sequence[Source] = (),
        final: bool = True,
    ) -> None:
        self.final = final
        self.archive, self.settings, self.gates, self.sources = archive, settings, gates, sources
        scores = [move.first_score for move in moves.MOVES]
        self.state = AssistedState(archive.X[:0], scores, moves.FIRST_RADIUS)

    def batch(self, budget: int | None) -> int:
        return 1

    def update(self, runs: Sequence[Evaluation]) -> None:
        self.archive.update(runs)
        self.__dict__.pop("knowledge", None)

    @cached_property
    def knowledge(self) -> Knowledge | None:
        """A Gaussian process for each response, and the front. It lasts until the next update."""
        knowledge = learn(self.archive, self.state.models, self.sources)
        if knowledge and knowledge.retuned:
            self.gates.refits += knowledge.surrogates.validations(self.gates)
        return knowledge

    def propose(self, n: int, pace: Pace, seed: int) -> list[Proposal]:
        """Up to `n` untried designs."""
        rng = np.random.default_rng([seed, len(self.archive.X)])
        X = self._start(n, pace.budget, rng)
        origins = [Origin.INITIAL] * len(X)
        if len(X) < n and self.knowledge:
            for new, origin in self._infill(self.knowledge, X, n, pace, rng):
                X = np.vstack([X, new])
                origins += [origin] * len(new)
        rest = sampling.fill_up(self.archive, X[:0], n - len(X), rng, X)
        origins += [Origin.SPACE_FILLING] * len(rest)
        designs = self.archive.space.designs(np.vstack([X, rest]))
        return list(map(Proposal, designs, map(str, origins)))

    def _infill(
        self, knowledge: Knowledge, X: Array, n: int, pace: Pace, rng: Generator
    ) -> list[Found]:
        """What the models add to X, up to `n` designs in all."""
        surrogates, incumbents = narrowed(knowledge, rng), knowledge.incumbents
        # 1. Credit the moves that have added to the front.
        portfolio = moves.Portfolio(self.state, self.archive, pace)
        portfolio.credit(incumbents, rng)
        found = []
        per_search = math.ceil((n - len(X)) / MAX_SEARCHES)
        while len(X) < n:
            # 2. Draw a move, and build its acquisition function.
            move, exploration = portfolio.draw(rng)
            acquisition = Acquisition(surrogates, incumbents, X, move, exploration, rng)
            # 3. Run NSGA-II, and maximise the acquisition from its population.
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

    def _start_size(self, budget: float | None) -> int:
        usual = min(max(2 * self.archive.space.d, MIN_START), MAX_START)
        if self.sources:
            usual = GUIDED_START
        return self.settings.initial_designs or min(usual, max(int(budget or 1000) // 3, 5))

    def _start(self, n: int, budget: float | None, rng: Generator) -> Array:
        """Up to `n` first designs, unless enough is known or pending.

        They are a Latin hypercube, or lie along the fronts of the sources.
        """
        archive, none = self.archive, self.archive.X[:0]
        known = archive.finished.sum()
        lacking = self._start_size(budget) - known - archive.pending.sum()
        if lacking <= 0:
            return none
        wanted = lacking if known else max(lacking, n)
        X = archive.untried(self.state.start)[:wanted]
        if len(X) < min(n, wanted):
            X = sampling.start(archive, wanted, rng, none)
            if self.sources:
                X = sampling.fill_up(
                    archive, along_fronts(self.sources, archive, X), wanted, rng, none
                )
        self.state.start = X[n:]
        return X[:n]
