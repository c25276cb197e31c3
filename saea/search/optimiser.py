"""Evaluations in, next designs out. No IO and no clock."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from saea.problem.problem import Problem
from saea.record import Evaluation, Proposal, Refit
from saea.search.archive import Archive
from saea.search.assisted import Assisted
from saea.search.generational import Generations
from saea.search.settings import Settings, check_method
from saea.search.state import dump, load

COUNTS = ("predictions", "distance_refusals", "validation_refusals")
_STATE_VERSION = 3  # raise it when a field of a state changes its meaning


@cache
def _thread_pools(with_sklearn: bool) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so it is done again only when k-means brings one."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Threads only slow matrices this small, and they would make results vary by machine."""
    return _thread_pools("sklearn" in sys.modules).limit(limits=1)


class Optimiser:
    """One of the methods, on one problem. `budget` is a hint: it sizes and paces the search.

    To carry on from another optimiser, pass its `state()` and its `counts`.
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
    ) -> None:
        check_method(method)
        self.budget, self._seed = budget, seed
        self._signature = json.dumps([_STATE_VERSION, method, problem.to_dict()])
        self._archive, settings = Archive(problem), settings or Settings()
        self._gates = replace(settings.gates(method), **(counts or {}))
        classic = method == "saea-classic"
        if classic:
            import sklearn.cluster  # noqa: F401  (now, so that its threads are limited too)
        self._threads = nullcontext if method == "nsga2" else one_thread
        parts = self._archive, settings, self._gates
        self._method = Assisted(*parts) if method == "saea" else Generations(*parts, classic)
        self._method.state = load(state or b"", self._signature) or self._method.state

    def propose(self, evaluations: Sequence[Evaluation], n: int) -> list[Proposal]:
        """`n` designs that are not among `evaluations`; fewer only when none is left untried.

        Unchanged evaluations are recognised, and cost almost nothing.
        """
        with self._threads():
            self._archive.update(evaluations)
            X, origins = self._method.propose(n, self.budget, self._seed)
        return list(map(Proposal, self._archive.space.designs(X), map(str, origins)))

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
