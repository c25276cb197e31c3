"""The models of a finished or running study, for people: predictions and how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saea.errors import InputError
from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.variables import Array, Mask
from saea.record import Design, Evaluation
from saea.search.archive import Archive
from saea.search.fitting import fit_to_archive
from saea.search.offsets import stand_in
from saea.search.optimiser import one_thread
from saea.search.settings import Settings
from saea.search.state import ModelState
from saea.search.surrogates import NOISY
from saea.surrogate.gates import MIN_DESIGNS
from saea.surrogate.gp import GaussianProcess

_Z_95 = 1.96
_OVERFIT = 7.0  # doubles the error bars at 50 designs; experiments/coverage.py measures the result
_BEYOND = 0.1  # box widths: how far outside the bounds and all runs a design is still predicted
_SHUFFLED = 200  # designs on which a variable's influence is measured


def widening(gp: GaussianProcess) -> float:
    """The factor by which a model's real errors exceed its error bars:

        (1 + overfit / sqrt(n)) max(1, rms of (leave-one-out error / its error bar))

    The mean is over the designs that the model knows least, as a new design will be one of those.
    Even these errors flatter it, because its hyperparameters have seen all n designs: hence the
    first factor.
    """
    errors, variances = gp.remote_errors()
    surprise = np.sqrt(np.mean(errors**2 / variances))
    return float((1 + _OVERFIT / np.sqrt(len(gp.z))) * max(surprise, 1))


@dataclass(frozen=True)
class Prediction:
    """A row per design and a column per response, in the user's signs and units."""

    mean: Array
    low: Array  # a measurement falls between low and high about 95 % of the time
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
        X = space.encode([stand_in(archive.problem, design) for design in designs])
        offsets = archive.offsets(designs)
        U = surrogates.data.unclipped(X, offsets)
        for design, u in zip(designs, U, strict=True):
            if not (archive.offsets.express(design) and (np.abs(u - 0.5) <= 0.5 + _BEYOND).all()):
                raise InputError(f"cannot predict a design where {archive.problem.allows(design)}")
        with one_thread():
            mean, bar = self._interval(U)
        frame = RunFrame(designs, [{}] * len(designs))
        Y = np.array([surrogates.responses_at(X, z, frame) for z in (mean, mean - bar, mean + bar)])
        middle, *ends = Y * archive.responses.signs
        near = surrogates.data.near(X, self._gates, offsets)
        low, high = np.sort(ends, axis=0)
        return Prediction(middle, low, high, near, self._gates.valid(self.errors))

    def _interval(self, U: Array) -> tuple[Array, Array]:
        """The middle of each model's interval for z, and half its width."""
        surrogates, edge = self._surrogates, np.clip(U, 0, 1)
        mean, variance = surrogates.at_inputs(edge)
        bar = np.zeros_like(mean)
        for i, gp in enumerate(surrogates.gps):
            bar[i] = _Z_95 * np.sqrt(widening(gp) ** 2 * variance[i] + gp.cov.noise)
        # The models end at their box. Beyond it, go on as they come up to it, give or take as much.
        outside = (edge != U).any(axis=1)
        step = mean[:, outside] - surrogates.at_inputs((2 * edge - U)[outside])[0]
        mean[:, outside] += step
        bar[:, outside] += np.abs(step)
        return mean, bar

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
        rows = rng.choice(surrogates.data.rows, _SHUFFLED)
        X, offsets = self._archive.X[rows], self._archive.offsets_of(rows)
        changes = []
        with one_thread():
            before = surrogates.mean(X, offsets)
            for column in np.eye(X.shape[1], dtype=bool):
                after = surrogates.mean(np.where(column, rng.permutation(X), X), offsets)
                changes.append(((after - before) ** 2).mean(axis=1))
        shares = np.transpose(changes / (np.sum(changes, axis=0) + 1e-300)).tolist()
        return {
            self.responses[j]: dict(zip(self._archive.space.names, row, strict=True))
            for j, row in zip(surrogates.data.modelled, shares, strict=False)
        }

    def noise(self, designs: Sequence[Design]) -> tuple[Array, Array]:
        """At designs within the bounds: each response without its noise, and the noise's standard
        deviation, which is 0 where the model sees none."""
        surrogates, X = self._surrogates, self._archive.space.encode(designs)
        with one_thread():
            z = surrogates.mean(X)
        deviation = np.zeros_like(z)
        for i, gp in enumerate(surrogates.gps):
            if gp.cov.noise > NOISY:
                deviation[i] = np.sqrt(gp.cov.noise)
        low, middle, high = (surrogates.responses_at(X, z + k * deviation) for k in (-1, 0, 1))
        return middle * self._archive.responses.signs, (high - low) / 2
