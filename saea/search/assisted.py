"""`saea`, the default method: Bayesian optimisation, with NSGA-II searching on the models."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator

from saea.problem.target import Target
from saea.problem.variables import Array
from saea.record import Evaluation, Origin, Proposal
from saea.search import infill, moves, sampling, sweeps
from saea.search.acquisition import Acquisition
from saea.search.archive import Archive
from saea.search.learning import Knowledge, learn, narrowed
from saea.search.pace import Pace
from saea.search.settings import Settings
from saea.search.sources import Source, agreement, along_fronts
from saea.search.state import AssistedState
from saea.surrogate.gates import Gates

MIN_START, MAX_START = 8, 20  # the start has two designs per variable, within these limits
SOURCE_SEEDS = 40  # of each source's best designs, from which a search starts as well
FROM_SOURCES = 4  # first designs; the fewest to which a model can be fitted
CLEAR_LEAD = 0.7  # the share of pairs in which one of those ranks above one of the hypercube
WITH_SOURCES = 6  # designs, after which the start ends if most models build on a source
# The start keeps to a middle share of each range: designs near the bounds are mostly wild, and
# mislead the models. The share is START_SPREAD / d, as the box's corners recede with each variable.
START_SPREAD, NARROWEST, WIDEST = 3.5, 0.2, 0.7
BARREN = 3  # runs that fail, and as many more for each that works, show the middle to be no good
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
        target: Target | None = None,
        final: bool = True,
    ) -> None:
        self.target, self.final = target, final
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
        led = self._on_source_fronts(rng)[:n]
        X = np.vstack([led, self._start(n - len(led), led, pace.budget, rng)])
        origins = [Origin.SOURCE] * len(led) + [Origin.INITIAL] * (len(X) - len(led))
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
            drawn, population = portfolio.draw(rng), self.state.population
            acquisition = Acquisition(surrogates, incumbents, X, drawn, rng, population)
            # 3. If the search has stalled, test the models now and then.
            new, origin = X[:0], Origin.SWEEP
            if portfolio.wants_a_test(rng) and rng.random() < sweeps.share(surrogates):
                new = sweeps.sweep(acquisition, rng)
            # 4. Or else run NSGA-II, and maximise the acquisition from its population.
            if not len(new):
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
            theirs = [
                rng.permutation(x.knowledge.incumbents.elite)[:SOURCE_SEEDS] for x in self.sources
            ]
            candidates = infill.maximise(acquisition, np.vstack([seeds, *theirs]), radius, rng)
        else:
            candidates = seeds[np.argsort(-acquisition(seeds))] if len(seeds) else seeds
        X = infill.greedy_batch(acquisition, candidates, n, rng)
        if not objectives.all():
            return X, Origin.VALIDATION_GATE
        state.population = np.vstack([seeds, X])
        return X, move.origin

    def _on_source_fronts(self, rng: Generator) -> Array:
        """The first designs of a study that has sources."""
        archive = self.archive
        lacking = FROM_SOURCES - archive.finished.sum() - archive.pending.sum()
        if not self.sources or lacking <= 0:
            return archive.X[:0]
        return archive.untried(along_fronts(self.sources, archive, FROM_SOURCES, rng))[:lacking]

    def _start_size(self, budget: float | None) -> int:
        usual = _usual_start(self.archive.space.d)
        return self.settings.initial_designs or min(usual, max(int(budget or 1000) // 3, 5))

    def _start(self, n: int, besides: Array, budget: float | None, rng: Generator) -> Array:
        """Up to `n` designs of a Latin hypercube, unless enough is known or pending."""
        archive = self.archive
        known = archive.finished.sum()
        lacking = self._start_size(budget) - known - archive.pending.sum() - len(besides)
        if lacking <= 0 or n <= 0 or self._sources_lead():
            return archive.X[:0]
        wanted, good = lacking if known else max(lacking, n), archive.complete.sum()
        if known - good >= BARREN * (good + 1):
            return sampling.start(archive, min(n, wanted), rng, besides)
        X = archive.untried(self.state.start, besides)[:wanted]
        if len(X) < min(n, wanted):
            X = sampling.start(archive, wanted, rng, besides, _start_width(archive.space.d, wanted))
        self.state.start = X[n:]
        return X[:n]

    def _sources_lead(self) -> bool:
        """Whether the hypercube need not go on: the sources have taught the models what it would,
        or the designs from their fronts have beaten its own."""
        if not self.sources or self.settings.initial_designs or not self.knowledge:
            return False
        if any(x.growing and agreement(x, self.knowledge) >= CLEAR_LEAD for x in self.sources):
            return True
        archive, surrogates = self.archive, self.knowledge.surrogates
        mostly_guided = 2 * len(surrogates.guides) > len(surrogates.gps)
        if mostly_guided and archive.finished.sum() >= WITH_SOURCES:
            return True
        ranks = archive.ranks(self.knowledge.incumbents.rows)
        origins = np.array([one.origin for one in archive.evaluations])
        led, drawn = (
            ranks[archive.finished & (origins == x)] for x in (Origin.SOURCE, Origin.INITIAL)
        )
        return bool(len(led) and len(drawn) and np.mean(led[:, None] < drawn) >= CLEAR_LEAD)


def _usual_start(d: int) -> int:
    return min(max(2 * d, MIN_START), MAX_START)


def _start_width(d: int, designs: int) -> float:
    """A start with more designs than usual gets more room."""
    narrow = max(START_SPREAD / max(d, 1), NARROWEST)
    return min(narrow * max(designs / _usual_start(d), 1), WIDEST)
