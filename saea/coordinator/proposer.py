"""Which designs go out next: queued ones, then the optimiser's."""

import json
import time
from typing import TYPE_CHECKING, Any

from saea.coordinator.terminal import notify
from saea.history.history import Ledger
from saea.record import Design
from saea.search.settings import Settings

if TYPE_CHECKING:
    from saea.search.optimiser import Optimiser

_CACHED = ("state", "plan")


class Proposer:
    """The optimiser, and its `plan`: designs that it has chosen and that are not yet handed out.

    Both are cached in the commit that stores the designs, so that a resumed study repeats.
    """

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._settings = ledger, settings
        self._optimiser: Optimiser | None = None
        self.plan: list[tuple[Design, str]] = []
        self.seconds = 0.0  # that the last choice took

    @property
    def optimiser(self) -> "Optimiser":
        """Built from the cache on first use, since many commands need none."""
        from saea.search.optimiser import Optimiser

        ledger, meta = self._ledger, self._ledger.meta
        if self._optimiser is None:
            state = ledger.cache.get("state") or None
            self._optimiser = Optimiser(
                ledger.problem,
                meta["method"],
                self._settings,
                meta["seed"],
                meta["budget"],
                state,
                meta["counts"],
            )
            self.plan = [(x, why) for x, why in json.loads(ledger.cache.get("plan") or "[]")]
            self.prune()
        return self._optimiser

    def prune(self) -> None:
        """Take from the plan what the study has by now."""
        if self.plan:
            key = self._ledger.problem.key
            known = {key(run.design) for run in self._ledger.runs.values()}
            self.plan = [one for one in self.plan if key(one[0]) not in known]

    def prepare(self, n: int, most: int) -> None:
        """Plan n designs, or up to `most` if the method would choose them together anyway."""
        ledger, optimiser = self._ledger, self.optimiser
        if self.plan:
            return
        self._optimiser = None  # one that is interrupted starts again from the cache
        began = time.monotonic()
        self.plan = [*optimiser.propose(ledger.evaluations, max(n, min(optimiser.batch, most)))]
        self._optimiser, self.seconds = optimiser, time.monotonic() - began
        ledger.refits += [
            (int(one.evaluations), one.response, float(one.error), bool(one.passed))
            for one in optimiser.take_refits()
        ]
        ledger.set_meta(counts=dict(optimiser.counts))
        if ledger.writer:
            self.save()

    def save(self) -> None:
        if self._optimiser:
            cache = {"state": self._optimiser.state(), "plan": json.dumps(self.plan).encode()}
            self._ledger.set_cache(cache)

    def take(self, n: int, most: int = 0, only: set[int] | None = None) -> list[int]:
        """Hand out n designs, by id; fewer if no more are untried. `only` limits them to queued."""
        ledger = self._ledger
        ids: list[int] = []
        for id in sorted(ledger.queued if only is None else ledger.queued & only):
            if len(ids) < n and self.admits(id):
                ledger.release(id)
                ids.append(id)
        while len(ids) < n and only is None:
            self.prepare(n - len(ids), most - len(ids))
            if not self.plan:
                break
            ids += [ledger.hand_out(*one) for one in self.pop(n - len(ids))]
        return ids

    def pop(self, n: int) -> list[tuple[Design, str]]:
        taken = self.plan[:n]
        del self.plan[:n]
        return taken

    def admits(self, id: int) -> bool:
        """Whether a pending design may still be run. If not, it is withdrawn."""
        if why := self._ledger.problem.allows(self._ledger.runs[id].design):
            self._ledger.drop([id], f"withdrawn: {why}")
            notify(f"Design {id} is withdrawn without being run: {why}.")
        return not why

    def mark(self) -> dict[str, Any]:
        """Remember the search as it is now, for `rewind`."""
        ledger = self._ledger
        ledger.set_cache({f"marked {key}": ledger.cache.get(key, b"") for key in _CACHED})
        return {"id": ledger.last_id, "refits": len(ledger.refits), "counts": ledger.meta["counts"]}

    def rewind(self, mark: dict[str, Any]) -> None:
        """Forget what the search has learned since `mark`."""
        ledger = self._ledger
        ledger.set_cache({key: ledger.cache.get(f"marked {key}", b"") for key in _CACHED})
        ledger.trim_refits(mark["refits"])
        ledger.set_meta(counts=mark["counts"])
        self._optimiser, self.plan = None, []
