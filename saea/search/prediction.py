"""The models of a finished or running study, for people: predictions and how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saea.errors import InputError
from saea.problem.problem import Problem
from saea.problem.variables import Array, Mask
from saea.record import Design, Evaluation
from saea.search.archive import Archive
from saea.search.fitting import fit_to_archive
from saea.search.optimiser import one_thread
from saea.search.settings import Settings
from saea.search.state import ModelState
from saea.surrogate.gates import MIN_DESIGNS

_Z_95 = 1.96
_SHUFFLED = 200  # designs on which a variable's influence is measured


@dataclass(frozen=True)
class Prediction:
    """A row per design and a column per response, in the user's signs and units."""

    mean: Array
    low: Array  # a measurement falls between low and high 95 % of the time, if the model is right
    high: Array
    near: Mask  # the distance gate, per design
    valid: Mask  # the validation gate, per response


class Predictor:
    """Fits the default method's models. Raises InputError if there are too few results."""

    def __init__(
        self, problem: Problem, evaluations: Sequence[Evaluation], settings: Settings | None = None
    ) -> None:
        self._archive = archive = Archive(problem)
        self._gates = (settings or Settings()).gates("saea")
        archive.update(evaluations)
        with one_thread():
            surrogates = fit_to_archive(archive, archive.ranked()[0], ModelState())
        if surrogates is None:
            raise InputError(
                f"models need a variable that is not fixed and {MIN_DESIGNS} successful "
                f"evaluations; there are {archive.complete.sum()}"
            )
        self._surrogates = surrogates
        self.responses, self.errors = archive.responses.names, surrogates.errors

    def predict(self, designs: Sequence[Design]) -> Prediction:
        archive, surrogates, space = self._archive, self._surrogates, self._archive.space
        X = space.encode(designs)
        for design, covered in zip(designs, surrogates.data.covers(X), strict=True):
            if not covered:
                raise InputError(f"cannot predict a design where {archive.problem.allows(design)}")
        with one_thread():
            mean, variance = surrogates.mean_and_variance(X)
        bar = _Z_95 * np.sqrt(variance + (surrogates.stack.noise if surrogates.stack else 0))
        Y = np.array([surrogates.responses_at(X, z) for z in (mean, mean - bar, mean + bar)])
        middle, *ends = Y * archive.responses.signs
        near = surrogates.data.near(X, self._gates)
        low, high = np.sort(ends, axis=0)
        return Prediction(middle, low, high, near, self._gates.valid(self.errors))

    def held_out(self) -> dict[str, tuple[Array, Array]]:
        """For each modelled response, the true values and what the other evaluations predict."""
        data, signs = self._surrogates.data, self._archive.responses.signs
        pairs = {}
        for j, gp in zip(data.modelled, self._surrogates.gps, strict=True):
            predicted = gp.transform.inverse(gp.leave_one_out()[0])
            pairs[self.responses[j]] = signs[j] * gp.y, signs[j] * predicted
        return pairs

    def influence(self) -> dict[str, dict[str, float]]:
        """For each modelled response, each variable's share of its variation over the designs.

        It is the mean squared change of the prediction when that variable alone is shuffled.
        """
        surrogates, rng = self._surrogates, np.random.default_rng(0)
        X = self._archive.X[rng.choice(surrogates.data.rows, _SHUFFLED)]
        changes = []
        with one_thread():
            before = surrogates.mean(X)
            for column in np.eye(X.shape[1], dtype=bool):
                after = surrogates.mean(np.where(column, rng.permutation(X), X))
                changes.append(((after - before) ** 2).mean(axis=1))
        shares = np.transpose(changes / (np.sum(changes, axis=0) + 1e-300)).tolist()
        return {
            self.responses[j]: dict(zip(self._archive.space.names, row, strict=True))
            for j, row in zip(surrogates.data.modelled, shares, strict=False)
        }
