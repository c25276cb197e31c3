"""The archive: every true evaluation, as arrays.

X  (n, d)  designs in the unit cube; earlier results may lie outside it
Y  (n, r)  their `responses`

With load cases a row is one run, and `cases.CaseArchive` has the designs.
"""

from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import Any

import numpy as np

from saea.evolution.sorting import best_first
from saea.problem.cases import MAX_CASES
from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.variables import Array, Indices, Mask
from saea.record import UNINFORMATIVE, Cause, Evaluation, Status
from saea.search.decomposition import Readings
from saea.search.offsets import Offsets, case_inputs, stand_in
from saea.search.responses import Responses
from saea.surrogate.gates import MIN_DESIGNS

_SAME = 1e-10  # designs closer than this in every coordinate are one design
_TOO_FAR = 10.0  # box widths; a design further out would squash the box in the models' eyes
_FLAGS = ("believed", "stopped", "complete", "finished", "crashed", "pending", "allowed", "former")
# A run that failed for one of these causes ended well, so its other outputs may be believed.
_PARTIAL = (Cause.MISSING, Cause.INVALID)
_WILD = 2.0  # ranges of the good runs' values; a failed run's value further from them has diverged


class Archive:
    """Follows a list of evaluations, converting only what is new or has changed.

    If they are runs of these load `cases`, the models get further inputs that say which.
    """

    def __init__(self, problem: Problem, cases: Sequence[str] = ("",)) -> None:
        self.case_names, self.case_inputs = list(cases), case_inputs(problem, cases)
        self._case_numbers = {name: i for i, name in enumerate(cases)}
        self.problem, self.space, self.domain = problem, problem.space, problem.domain
        self.responses = Responses(problem)
        self.evaluations: list[Evaluation] = []
        self.readings = Readings()
        self._keys: dict[bytes, int] = {}  # each design's first row
        # Room for more rows than there are; the public arrays are views of the used part.
        self._room = {name: np.empty(0, dtype=bool) for name in _FLAGS}
        self._room |= {name: np.empty(0, dtype=int) for name in ("ids", "cases")}
        self._room["X"] = np.empty((0, self.space.d))
        self._room["Y"] = np.empty((0, len(self.responses.names)))
        self._former: list[Evaluation] = []
        self.offsets = Offsets(problem, [])
        self.update([])

    def update(self, evaluations: Sequence[Evaluation]) -> None:
        evaluations = evaluations if isinstance(evaluations, list) else list(evaluations)
        mine, kept = self.evaluations, min(len(self.evaluations), len(evaluations))
        mine += evaluations[kept:]
        if mine != evaluations:  # quick while they are the same objects
            kept = next(compress(count(), map(ne, mine, evaluations)), kept)
            mine[kept:] = evaluations[kept:]
            while self._keys and next(reversed(self._keys.values())) >= kept:
                self._keys.popitem()
        for name, old in self._room.items():
            if len(mine) > len(old):
                self._room[name] = np.empty((2 * len(mine), *old.shape[1:]), old.dtype)
                self._room[name][:kept] = old[:kept]
        rows = {name: array[: len(mine)] for name, array in self._room.items()}
        if len(mine) > kept:
            for name, values in self._convert(mine[kept:]).items():
                rows[name][kept:] = values
            for i, key in enumerate(_keys(self.space.as_read(rows["X"][kept:])), kept):
                if not rows["former"][i]:
                    self._keys.setdefault(key, i)
        self.ids: Indices = rows["ids"]  # no two rows have the same
        self.cases: Indices = rows["cases"]  # places in `case_names`
        self.X: Array = rows["X"]
        self.Y = _without_diverged(rows["Y"], rows["believed"], self.responses.simulated)
        self.complete: Mask = rows["complete"]  # it ran well and gave every response
        self.stopped: Mask = rows["stopped"]  # by a limit, after an early step
        if self.stopped.any():
            self._stand_in_for_later_steps()
        self.finished: Mask = rows["finished"]  # well or not, and it says something of its design
        self.crashed: Mask = rows["crashed"]  # failed, and not just an old row with gaps
        self.pending: Mask = rows["pending"]
        self.allowed: Mask = rows["allowed"]  # within the bounds and the rules
        self.former: Mask = rows["former"]  # X holds only its stand-in: see `offsets`
        former = [mine[i] for i in np.flatnonzero(self.former & self.finished)]
        if former != self._former:
            self._former = former
            self.offsets = Offsets(self.problem, [one.design for one in former])

    def _stand_in_for_later_steps(self) -> None:
        """While nearly all runs stop early, the search must get past that limit with no model of
        the later outputs. So until then, these are taken to be alike and within their limits."""
        unknown = self.responses.simulated & ((~np.isnan(self.Y)).sum(axis=0) < MIN_DESIGNS)
        gaps = np.isnan(self.Y) & unknown & self.stopped[:, None]
        known = np.nansum(self.Y, axis=0) / np.maximum((~np.isnan(self.Y)).sum(axis=0), 1)
        self.Y = np.where(gaps, np.clip(known, self.responses.lower, self.responses.upper), self.Y)
        self.complete = self.complete | (gaps.any(axis=1) & ~np.isnan(self.Y).any(axis=1))

    def _convert(self, new: Sequence[Evaluation]) -> dict[str, Any]:
        frame, status = RunFrame.of(new), np.array([one.status for one in new], dtype=object)
        X, Y = self.space.encode([one.design for one in new]), self._responses_in(frame)
        former: Mask = np.any(np.isnan(X), axis=1)
        if former.any():
            stand_ins = [stand_in(self.problem, one.design) for one in compress(new, former)]
            X[former] = self.space.encode(stand_ins)
        placed, pending = (np.abs(X - 0.5) <= _TOO_FAR).all(axis=1), status == Status.PENDING
        X[~placed], Y[~placed | pending] = -1, np.nan
        finished, crashed = placed & ~pending, placed & (status == Status.FAILED)
        for i in np.flatnonzero(crashed).tolist():
            if new[i].cause not in _PARTIAL:
                Y[i] = np.nan
            if new[i].cause in UNINFORMATIVE:
                finished[i] = crashed[i] = False
            elif new[i].added:
                crashed[i] = np.isnan(Y[i, self.responses.simulated]).all()
        allowed = ~former & (np.abs(self.space.snap(X) - X) < _SAME).all(axis=1)
        for rule in self.domain.rules:
            allowed &= rule.margin(rule.quantity(frame)) <= 0
        good = status == Status.OK
        complete = good & ~np.isnan(Y).any(axis=1)
        ids, cases = np.array([one.id for one in new]), np.zeros(len(new), dtype=int)
        if self.case_names != [""]:  # a case need not give every response
            cases = np.array([self._case_numbers[one.case] for one in new])
            complete, ids = good, ids * MAX_CASES + cases
        stopped, running = status == Status.STOPPED, placed & pending & ~former
        flags = good | stopped, stopped, complete, finished, crashed, running, allowed, former
        return dict(zip(_FLAGS, flags, strict=True), ids=ids, cases=cases, X=X, Y=Y)

    def _responses_in(self, runs: RunFrame) -> Array:
        return self.responses.of(runs)

    def offsets_of(self, rows: Indices) -> Array:
        return self.offsets([self.evaluations[i].design for i in rows])

    @property
    def runs_made(self) -> list[Evaluation]:
        return self.evaluations

    @property
    def tried(self) -> Array:
        """The rows of X that have been run as they stand, or are running."""
        return self.X[~self.former]

    def untried(self, X: Array, besides: Array | None = None) -> Array:
        """The rows of X that are not in the archive, in `besides`, or further up in X."""
        keys = self._keys_of(X)
        firsts = dict(zip(reversed(keys), reversed(range(len(X))), strict=True))
        others = self._keys_of(besides) if besides is not None and len(besides) else []
        for key in [*filter(self._keys.__contains__, firsts), *others]:
            firsts.pop(key, None)
        return X[sorted(firsts.values())]

    def is_untried(self, X: Array) -> Mask:
        return np.array([key not in self._keys for key in self._keys_of(X)], dtype=bool)

    def _keys_of(self, X: Array) -> list[bytes]:
        """The keys that these designs will have when they come back from the simulator."""
        return _keys(self.space.unit(self.space.codes(X)))

    def ranks(self, ranked: Indices) -> Indices:
        """Each row's place in `ranked`. The rows that are not in it come last."""
        ranks = np.full(len(self.X), len(ranked))
        ranks[ranked] = np.arange(len(ranked))
        return ranks

    def ranked(self) -> tuple[Indices, Array]:
        """The rows that may be on the front, in NSGA-II's order, and their violations."""
        rows = np.flatnonzero(self.complete & self.allowed)
        violation = self.responses.violation(self.Y[rows])
        order = best_first(self.Y[rows, : self.responses.m], violation)
        return rows[order], violation[order]


def _without_diverged(Y: Array, good: Mask, simulated: Mask) -> Array:
    """Y, less the failed runs that have a value far from those of all `good` runs."""
    failed = np.flatnonzero(~good)
    failed = failed[~np.isnan(Y[failed][:, simulated]).all(axis=1)]
    if not len(failed):
        return Y
    believed = Y.copy()
    for y in Y.T[simulated]:
        usual = y[good & ~np.isnan(y)]
        if len(usual) >= MIN_DESIGNS:
            reach = _WILD * np.ptp(usual)
            wild = (y[failed] < usual.min() - reach) | (y[failed] > usual.max() + reach)
            believed[failed[wild]] = np.nan
    return believed


def _keys(X: Array) -> list[bytes]:
    """Equal for designs that differ only by the rounding of the trip through the user's units."""
    if not X.shape[1]:
        return [b""] * len(X)
    cells = np.ascontiguousarray(np.rint(X / _SAME).astype(np.int64))
    return cells.view(f"V{8 * X.shape[1]}").ravel().tolist()
