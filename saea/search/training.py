"""What the models are fitted to: some rows of the archive, as inputs in a unit box."""

from dataclasses import dataclass

import numpy as np

from saea.problem.frame import CandidateFrame, Frame
from saea.problem.variables import Array, Indices, Mask
from saea.search.archive import Archive
from saea.surrogate.gates import MIN_DESIGNS, Gates

_LATEST = 0.1  # share of a limited training set kept for the latest designs, lest they repeat
_BEST = 0.5  # and for the best
_GOLDEN = 0.6180339887498949  # its multiples, modulo 1, spread evenly
_HALVING = 3.0  # the design of rank r, from 0, has the weight 1 / (1 + r / this)


def training_rows(archive: Archive, ranked: Indices, most: int) -> Indices:
    """Every finished row or, of too many, the latest, the best and an even draw of the rest."""
    rows = np.flatnonzero(archive.finished)
    if len(rows) <= most:
        return rows
    drawn = rows[np.argsort(archive.ids[rows] * _GOLDEN % 1)]
    wanted = np.concatenate([rows[-int(_LATEST * most) :], ranked[: int(_BEST * most)], drawn])
    firsts = np.sort(np.unique(wanted, return_index=True)[1])
    return np.sort(wanted[firsts[:most]])


@dataclass(frozen=True)
class Query:
    """The points at which models are asked: designs, each in a load case."""

    X: Array
    cases: Indices
    U: Array
    frame: Frame  # their variables by name, if a formula reads any


class TrainingSet:
    """Some `rows` of the archive. Their inputs U lie in a unit box, which holds the bounds and
    also the earlier results outside them.

    Wherever a method takes `offsets`, None stands for those of the designs that can be run now.
    """

    def __init__(self, archive: Archive, rows: Indices) -> None:
        self.archive, self.rows = archive, rows
        self.modelled: list[int] = np.flatnonzero(archive.responses.simulated).tolist()
        self.offsets = archive.offsets
        features = self._features(archive.X[rows], archive.offsets_of(rows))
        self._corner = features.min(axis=0, initial=0)
        self._width = features.max(axis=0, initial=1) - self._corner
        self._complete = features[archive.complete[rows]]
        self.U, self.Y = self._scaled(features, archive.cases[rows]), archive.Y[rows]
        self.known = ~np.isnan(self.Y.T)  # for each response, which rows gave it

    @property
    def enough(self) -> bool:
        """Whether models can be fitted."""
        sizes = [len(self.rows), *self.known[self.modelled].sum(axis=1)]
        return bool(self.archive.space.d and min(sizes) >= MIN_DESIGNS)

    def weights(self, ranked: Indices) -> Array:
        """How much each row matters: the search will go on near the best. They sum to 1."""
        weights = 1 / (1 + self.archive.ranks(ranked)[self.rows] / _HALVING)
        return weights / weights.sum()

    def own_points(self) -> Query:
        """The rows themselves."""
        X, cases = self.archive.X[self.rows], self.archive.cases[self.rows]
        return Query(X, cases, self.U, CandidateFrame({}, len(X)))

    def points(self, X: Array, offsets: Array | None = None, cases: Indices | None = None) -> Query:
        """Their U is held within the box."""
        cases = np.zeros(len(X), dtype=int) if cases is None else cases
        U = np.minimum(np.maximum(self.unclipped(X, offsets, cases), 0), 1)
        return Query(X, cases, U, self._frame(X, cases))

    def crossed(self, points: Query, cases: Indices) -> Query:
        """All the designs in the first of the `cases`, then all in the second, and so on."""
        n, inputs = len(points.X), self.archive.case_inputs
        X, U = np.tile(points.X, (len(cases), 1)), np.tile(points.U, (len(cases), 1))
        cases = np.repeat(cases, n)
        U[:, U.shape[1] - inputs.shape[1] :] = inputs[cases]
        return Query(X, cases, U, self._frame(X, cases))

    def _frame(self, X: Array, cases: Indices) -> Frame:
        archive = self.archive
        if not archive.responses.mix_in_variables:
            return CandidateFrame({}, len(X))
        columns = archive.space.columns(X, rounded=False)
        settings = [archive.problem.settings(name) for name in archive.case_names]
        for key in settings[0]:
            columns[key] = np.array([one[key] for one in settings], dtype=object)[cases]
        return CandidateFrame(columns, len(X))

    def unclipped(self, X: Array, offsets: Array | None, cases: Indices) -> Array:
        return self._scaled(self._features(X, offsets), cases)

    def _scaled(self, features: Array, cases: Indices) -> Array:
        U, inputs = (features - self._corner) / self._width, self.archive.case_inputs
        return np.hstack([U, inputs[cases]]) if inputs.size else U

    def _features(self, X: Array, offsets: Array | None) -> Array:
        features = self.archive.space.features(X)
        if not self.offsets.width:
            return features
        if offsets is None:
            offsets = np.tile(self.offsets.current, (len(X), 1))
        return np.hstack([features, offsets])

    def near(self, X: Array, gates: Gates, offsets: Array | None = None) -> Mask:
        """The distance gate, against the rows that gave every response."""
        d = self.archive.space.d + self.offsets.variables
        return gates.near(self._features(X, offsets), self._complete, d)
