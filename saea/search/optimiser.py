"""Evaluations in, next designs out. No IO and no clock."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from types import MappingProxyType
from typing import Any

from threadpoolctl import ThreadpoolController

from saea.problem.problem import Problem
from saea.problem.target import Target
from saea.record import Evaluation, Proposal, Refit
from saea.search.assisted import Assisted
from saea.search.fidelities import MultiFidelity
from saea.search.generational import Generations
from saea.search.learning import archive_for
from saea.search.pace import SLACK, Pace
from saea.search.scheduling import CaseAssisted
from saea.search.settings import Settings, check_method
from saea.search.sources import earlier_study
from saea.search.state import dump, load
from saea.surrogate.gates import Gates

COUNTS = ("predictions", "distance_refusals", "validation_refusals")
_STATE_VERSION = 4  # raise it when a field of a state changes its meaning
Sources = Mapping[str, Sequence[Evaluation]]  # earlier results to learn from, by label
NO_SOURCES: Sources = MappingProxyType({})


@cache
def _thread_pools(with_sklearn: bool) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so it is done again only when k-means brings one."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Threads only slow matrices this small, and they would make results vary by machine."""
    return _thread_pools("sklearn" in sys.modules).limit(limits=1)


def runs_of(problem: Problem, evaluations: Sequence[Evaluation]) -> Sequence[Evaluation]:
    """An evaluation for each run, in the order in which they were made."""
    if not (problem.cases or problem.coarse):
        return evaluations
    return sorted((run for one in evaluations for run in one.runs), key=lambda run: run.number)


def default_method(
    problem: Problem,
    settings: Settings,
    gates: Gates,
    sources: Sources,
    target: Target | None = None,
) -> Assisted | MultiFidelity:
    kind = CaseAssisted if problem.cases else Assisted
    earlier = [earlier_study(label, problem, results) for label, results in sources.items()]
    truth = kind(archive_for(problem), settings, gates, [one for one in earlier if one], target)
    if not problem.coarse:
        return truth
    coarse = {
        name: kind(archive_for(problem), settings, Gates(gates.distance, gates.error), final=False)
        for name in problem.coarse
    }
    return MultiFidelity(truth, coarse)


class Optimiser:
    """One of the methods, on one problem. `budget` is a hint: it sizes and paces the search.

    To carry on from another optimiser, pass its `state()` and its `counts`. With load cases, a
    design that may meet the `target` is completed at once.
    """

    def __init__(
        self,
        problem: Problem,
        method: str = "saea",
        settings: Settings | None = None,
        seed: int = 0,
        budget: int | None = None,
        state: bytes | None = None,
        counts: Mapping[str, Any] | None = None,
        sources: Sources = NO_SOURCES,
        target: Target | None = None,
    ) -> None:
        check_method(method)
        self.budget, self._seed = budget, seed
        self._signature = json.dumps([_STATE_VERSION, method, problem.to_dict(), [*sources]])
        settings = settings or Settings()
        self._gates = replace(settings.gates(method), **(counts or {}))
        if method == "saea-classic":
            import sklearn.cluster  # noqa: F401  (now, so that its threads are limited too)
        self._threads = nullcontext if method == "nsga2" else one_thread
        self._problem = problem
        self._method: Generations | Assisted | MultiFidelity
        if method == "saea":
            with one_thread():
                self._method = default_method(problem, settings, self._gates, sources, target)
        else:
            self._method = Generations(
                archive_for(problem), settings, self._gates, method != "nsga2"
            )
        self._method.state = load(state or b"", self._signature) or self._method.state

    def propose(
        self,
        evaluations: Sequence[Evaluation],
        n: int,
        room: float = math.inf,
        costs: Mapping[str, float] | None = None,
    ) -> list[Proposal]:
        """`n` runs that are not among `evaluations`. There are fewer only when none is left
        untried, or when they would cost more than `room`. `costs` are those of the coarse
        fidelities, of whose runs there may be more.

        Unchanged evaluations are recognised, and cost almost nothing.
        """
        method, runs = self._method, runs_of(self._problem, evaluations)
        pace = Pace(self.budget, room=room)
        if not isinstance(method, Generations):
            pace = pace._replace(spent=sum(run.cost for run in runs if not run.added))
        if isinstance(method, MultiFidelity):
            method.costs = costs or {}
        else:
            n = int(min(n, room + SLACK))
            runs = [run for run in runs if not run.fidelity] if self._problem.coarse else runs
        with self._threads():
            method.update(runs)
            return method.propose(n, pace, self._seed) if n > 0 else []

    @property
    def batch(self) -> int:
        """How many designs the method would hand out now without wanting their results."""
        return self._method.batch(self.budget)

    @property
    def counts(self) -> dict[str, int]:
        """How many predictions stood in for true values, and how often each gate refused."""
        return {name: getattr(self._gates, name) for name in COUNTS}

    def take_refits(self) -> list[Refit]:
        """The validations since the last call."""
        refits, self._gates.refits = self._gates.refits, []
        return refits

    def state(self) -> bytes:
        """With this and the same evaluations, a new optimiser proposes the same designs."""
        return dump(self._method.state, self._signature)
