"""The best evaluations so far, and the box in which hypervolume is counted over them."""

from dataclasses import dataclass, replace

import numpy as np

from saea.problem.assessment import nondominated, spread
from saea.problem.target import Target
from saea.problem.variables import Array, Indices, Mask
from saea.search.archive import Archive
from saea.search.ehvi import EHVI, ehvi_over
from saea.search.sampling import farthest
from saea.surrogate.transform import ratio

ELITE = 3  # designs that the search starts from, at least
MARGIN = 0.15  # of the front's extent, from its worst values to the reference; less stunts its ends
STRETCH = 3.0  # extents, by which a stretched box may reach further
ALPHA = 0.01  # the least gain per unit lost that counts as a trade-off
FLOOR_REPEATS = 3  # a lowest value met this often is taken as the lowest possible


def alpha_mixed(F: Array) -> Array:
    """Scaled objectives for alpha-dominance: a tiny gain no longer makes up for a large loss."""
    return F + ALPHA * (F.sum(axis=1, keepdims=True) - F)


def core(front: Array) -> Mask:
    """The points of a front that stay on it under alpha-dominance."""
    if not len(front):
        return np.zeros(0, dtype=bool)
    return nondominated(alpha_mixed((front - front.min(axis=0)) / (np.ptp(front, axis=0) + 1e-300)))


@dataclass(frozen=True)
class ReferenceBox:
    """A front to improve on. Hypervolume is counted from `floor` up to `reference`."""

    front: Array
    ideal: Array
    extent: Array
    reference: Array
    floor: Array

    def scaled(self, F: Array) -> Array:
        return ratio(F, self.ideal, self.extent)

    def holding(self, predicted: Array) -> "ReferenceBox":
        """The box that also holds the front which these objectives would make."""
        F = np.vstack([self.front, np.maximum(predicted, self.floor)])
        F = F[core(F)]
        reference = F.max(axis=0) + MARGIN * np.ptp(F, axis=0)
        return replace(self, reference=np.maximum(self.reference, reference))

    def stretched(self, rng: np.random.Generator) -> "ReferenceBox":
        """A box in which the ends of the front are worth more, each by a random amount."""
        further = STRETCH * rng.random(len(self.extent)) * self.extent
        return replace(self, reference=self.reference + further)

    def ehvi(self, fantasies: Array, rng: np.random.Generator) -> EHVI:
        """Over the front and `fantasies`, the objectives believed of pending designs."""
        front = np.vstack([self.front, fantasies])
        if len(fantasies):
            front = front[nondominated(front)]
        reference, floor = self.scaled(self.reference), self.scaled(self.floor)
        return ehvi_over(self.scaled(front), reference, floor, rng)


class Incumbents:
    """From `Y`, the archive's responses less their noise, and `Archive.ranked`."""

    def __init__(self, archive: Archive, Y: Array, ranked: Indices, violation: Array) -> None:
        self.archive, self.rows, self.F = archive, ranked, Y[:, : archive.responses.m]
        self._seen = self.F[archive.complete]
        self.feasible = feasible = ranked[violation <= 0]
        self.front = feasible[nondominated(self.F[feasible])]  # rows
        best = self.front[core(self.F[self.front])]
        elite = np.append(best, ranked[~np.isin(ranked, self.front)])[: max(len(best), ELITE)]
        X = np.clip(archive.X, 0, 1)
        self.ranked = X[ranked]  # designs, in NSGA-II's order
        # The designs of the front's core; with the next best, if it is small.
        self.elite: Array = X[elite] if len(elite) else X[archive.complete]

    def spread_out(self, n: int) -> Array:
        """Up to `n` designs: far apart on the front, from its middle; then, if it is small, far
        apart among the best third of the rest."""
        best, X = self.front[core(self.F[self.front])], np.clip(self.archive.X, 0, 1)
        picks = self.rows[:1]
        if len(best):
            F = self.F[best] / spread(self.F[best])
            middle = np.linalg.norm(F - F.mean(axis=0), axis=1).argmin()
            picks = best[[middle, *farthest(F, F[[middle]], min(n, len(best)) - 1)]]
        good = np.setdiff1d(self.rows[: len(self.rows) // 3], picks)
        return X[
            np.append(picks, good[farthest(X[good], X[picks], min(n - len(picks), len(good)))])
        ]

    def meeting(self, target: Target) -> Indices:
        """The rows that would end the study, if they came out as believed."""
        archive, rows, responses = self.archive, self.feasible, self.archive.responses
        values = dict(zip(responses.names, (archive.Y[rows] * responses.signs).T, strict=True))
        return rows[target.would_meet([archive.evaluations[i].design for i in rows], values)]

    def gains(self, rows: Indices, before: Array, rng: np.random.Generator) -> Array:
        """The hypervolume that each of these rows adds to the objectives `before`."""
        box = replace(self.box(wide=False), front=before[nondominated(before)])
        F = box.scaled(self.F[rows]).T
        # The EHVI of a sure prediction is the hypervolume that it adds.
        return np.exp(np.minimum(box.ehvi(before[:0], rng).log(F, np.full_like(F, 1e-6)), 0))

    def box(self, wide: bool, floors: bool = True) -> ReferenceBox:
        """A `wide` box reaches to the worst values seen."""
        front, seen = self.F[self.front], self._seen
        m, lowest, deviation = seen.shape[1], seen.min(axis=0), spread(seen)
        if not len(front):
            far = seen.max(axis=0) + 3 * deviation
            return ReferenceBox(front, lowest, deviation, far, np.full(m, -np.inf))
        best = front[core(front)]
        few, worst = len(best) <= m, best.max(axis=0)  # a few points say little of the extent
        extent = np.maximum(np.ptp(best, axis=0), (0.3 if few else 0.02) * deviation)
        reference = worst + MARGIN * extent * (3 if few else 1)
        if wide:
            reference = np.maximum(np.maximum(reference, worst + extent), seen.max(axis=0))
        repeats = (seen - lowest <= 1e-4 * deviation).sum(axis=0)
        floor = np.where(floors & (repeats >= FLOOR_REPEATS) & (lowest < worst), lowest, -np.inf)
        return ReferenceBox(front, best.min(axis=0), extent, reference, floor)
