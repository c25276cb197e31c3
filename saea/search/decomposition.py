"""A formula, taken apart into what is modelled and what is computed.

Arithmetic and reductions are computed. What they work on are the *parts*: outputs, and whatever
`interp`, an index, a slice or a mask makes of them. In `rms(interp(seen.i, i, v) - seen.v)` the
parts are `interp(seen.i, i, v)` and `seen.v`.

A long curve is thinned, and one whose length varies is resampled. So an element is known by its
*position*, which runs from 0 at the start of a curve to 1 at its end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from saea.problem.frame import CandidateFrame, Frame, RunFrame
from saea.problem.quantities import Expression, Quantity
from saea.problem.syntax import is_reduction, takes_curves
from saea.problem.variables import Array, Indices
from saea.record import Evaluation
from saea.surrogate.transform import LARGEST

MAX_PARTS = 30  # of one formula; each costs as much as a response
MAX_ELEMENTS = 200  # evenly spaced, of a longer curve; a prediction's cost grows with them
MAX_PEAKS = 100  # the best runs, whose largest or smallest element is kept as well
_EXTREMES = {"max": np.argmax, "min": np.argmin}


@dataclass(frozen=True)
class Stage:
    """A reduction, or a whole formula, and the parts that it reads other than by a reduction."""

    expression: Expression
    parts: list[Expression]

    @property
    def reduces(self) -> bool:
        return is_reduction(self.expression.tree)


def stages_of(formula: Quantity) -> list[Stage]:
    """In an order in which they can be computed; the last is the formula itself. There are none
    if nothing would be left to compute, or if it has too many parts."""
    if not isinstance(formula, Expression) or not formula.simulated:
        return []
    stages: dict[str, Stage] = {}

    def add(expression: Expression) -> None:
        parts, seen = [], set()
        reducing = is_reduction(expression.tree)
        waiting = list(expression.parts) if reducing else [expression]
        while waiting:
            one = waiting.pop()
            if one.key in seen or not (one.simulated or (reducing and one.data)):
                continue
            seen.add(one.key)
            if is_reduction(one.tree):
                if one.simulated and one.key not in stages:
                    add(one)
            elif takes_curves(one.tree) or not one.parts:
                parts.append(one)
            else:
                waiting += one.parts
        stages[expression.key] = Stage(expression, parts)

    add(formula)
    keys = {part.key for stage in stages.values() for part in stage.parts}
    return [] if formula.key in keys or len(keys) > MAX_PARTS else list(stages.values())


def variables_in(stages: Sequence[Stage]) -> list[str]:
    whole = stages[-1].expression
    return [name for name in whole.names if name not in whole.outputs]


class Readings:
    """What expressions come to in the runs. Each is worked out once for each run."""

    def __init__(self) -> None:
        self._runs: list[Evaluation] = []
        self._known: list[dict[str, Array]] = []

    def follow(self, runs: Sequence[Evaluation]) -> None:
        """Turn to these runs, and forget all others."""
        before = {id(run): known for run, known in zip(self._runs, self._known, strict=True)}
        self._runs, self._known = list(runs), [before.get(id(run), {}) for run in runs]

    def values(self, expression: Expression, rows: Indices) -> list[Array]:
        """A flat array for each of these rows of the runs."""
        return self._read(expression, rows, "ravel")

    def peaks(self, reduction: Expression, rows: Indices) -> list[Array]:
        """The position of the element that gives a `max` or a `min`."""
        return self._read(reduction.parts[0], rows, reduction.operation)

    def _read(self, expression: Expression, rows: Indices, what: str) -> list[Array]:
        key = f"{what} {expression.key}"
        new = [i for i in rows if key not in self._known[i]]
        frame = RunFrame.of([self._runs[i] for i in new])
        for i, values in zip(new, expression.values(frame), strict=True):
            if what in _EXTREMES:
                values = np.array(_EXTREMES[what](values) / max(values.size - 1, 1))
            self._known[i][key] = np.ravel(values)
        return [self._known[i][key] for i in rows]


def sampled(curves: Sequence[Array], positions: Array) -> Array:
    """(positions, curves), by linear interpolation."""
    values = np.empty((len(curves), len(positions)))
    lengths = np.array([len(curve) for curve in curves])
    for length in np.unique(lengths):
        places = np.round(positions * (length - 1), 6)  # on an element, not a rounding error off
        below, above = np.floor(places).astype(int), np.ceil(places).astype(int)
        rows = np.flatnonzero(lengths == length)
        low, high = (np.array([curves[i][at] for i in rows.tolist()]) for at in (below, above))
        with np.errstate(all="ignore"):
            values[rows] = low + (high - low) * (places - below)
    return np.where(np.isfinite(values), np.clip(values, -LARGEST, LARGEST), np.nan).T


def usual_length(curves: Sequence[Array]) -> int:
    return sorted(map(len, curves))[len(curves) // 2]


@dataclass(frozen=True)
class Sampling:
    """The positions at which a stage reads its curves, and the length that they stand for."""

    positions: Array
    length: int
    peaks: Array  # of a max or min, those at which the better runs have it; otherwise all

    @classmethod
    def of(cls, stage: Stage, readings: Readings, rows: Indices) -> "Sampling":
        """`rows` are the runs to go by, the best first."""
        length = max((usual_length(readings.values(x, rows)) for x in stage.parts), default=1)
        grid = np.linspace(0, 1, length)
        positions = peaks = grid[np.linspace(0, length - 1, min(length, MAX_ELEMENTS)).astype(int)]
        if stage.reduces and stage.expression.operation in _EXTREMES:
            better = rows[: min((len(rows) + 1) // 2, MAX_PEAKS)]
            found = np.concatenate(readings.peaks(stage.expression, better))
            peaks = np.unique(grid[np.rint(found * (length - 1)).astype(int)])
        return cls(np.union1d(positions, peaks), length, peaks)


@dataclass(frozen=True)
class Formula:
    """A response, as a function of its parts' values at some positions."""

    stages: Sequence[Stage]
    samplings: Sequence[Sampling]  # of each stage
    sign: float
    positions: Mapping[str, Array]  # of each part, by key: all that any formula reads
    constants: Mapping[str, Array]  # (positions, 1): the parts that no run has changed

    @property
    def modelled(self) -> list[str]:
        """The keys of the parts that need a model."""
        keys = dict.fromkeys(part.key for stage in self.stages for part in stage.parts)
        return [key for key in keys if key not in self.constants]

    def at_peaks(self) -> "Formula | None":
        """The same with each max and min over its peaks alone; None if that changes nothing.

        Elsewhere a curve may be too rough to predict, as at a moving notch, and give false peaks.
        """
        if all(len(one.peaks) == len(one.positions) for one in self.samplings):
            return None
        return replace(self, samplings=[replace(x, positions=x.peaks) for x in self.samplings])

    def columns(self, frame: Frame) -> dict[str, Array]:
        """The values of its variables."""
        columns = {name: frame.values(name) for name in variables_in(self.stages)}
        return {
            name: values if isinstance(values, np.ndarray) else np.fromiter(values, dtype=object)
            for name, values in columns.items()
        }

    def __call__(self, values: Mapping[str, Array], variables: Mapping[str, Array]) -> Array:
        """(draws, designs), from each part's values in the shape (draws, positions, designs)."""
        draws, _, n = next(iter(values.values())).shape
        columns = {name: np.tile(column, draws) for name, column in variables.items()}
        frame = CandidateFrame(columns, draws * n)
        reduced: dict[str, Array] = {}
        for stage, sampling in zip(self.stages, self.samplings, strict=True):
            supplied = dict(reduced)
            for key in (part.key for part in stage.parts):
                given = values[key] if key in values else self.constants[key][None]
                rows = given.transpose(0, 2, 1).reshape(-1, given.shape[1])
                if rows.shape[1] > len(sampling.positions):
                    rows = rows[:, np.searchsorted(self.positions[key], sampling.positions)]
                is_curve = stage.reduces and rows.shape[1] == len(sampling.positions)
                supplied[key] = rows if is_curve else rows[:, 0]
            result = stage.expression(frame, supplied)
            if stage.expression.operation == "sum":
                result *= sampling.length / len(sampling.positions)
            reduced[stage.expression.key] = result
        return self.sign * result.reshape(draws, n)
