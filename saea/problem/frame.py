"""Designs and their outputs seen by name, a column at a time: what expressions read."""

import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from saea.curves import Curve
from saea.problem.variables import Array
from saea.record import Design, Evaluation

ARRAYS = frozenset({Curve, list, tuple, np.ndarray})  # the types that a curve may have


def number(value: Any) -> float:
    """An output as a float; NaN if it is no number. A table's column is its last row."""
    if type(value) is float or isinstance(value, numbers.Real | np.bool_):
        return float(value)
    curve = as_array(value)
    if curve is not None and (curve.size == 1 or (curve.size and is_column(value))):
        return float(curve.flat[-1])
    return math.nan


def is_column(value: Any) -> bool:
    return isinstance(value, Curve) and value.is_column


def as_array(value: Any) -> Array | None:
    """An output as a read-only array, if it is a curve. A gap, as JSON has for NaN, is NaN."""
    if type(value) not in ARRAYS:
        return None
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            return None
        array = np.atleast_1d(array.astype(float, copy=False)).view()
    except (TypeError, ValueError, OverflowError):
        return None
    array.flags.writeable = False
    return array


def _for_a_function(value: Any) -> Any:
    if is_column(value):
        return number(value)
    array = as_array(value)
    return value if array is None else array


def row_of(design: Design, outputs: Mapping[str, Any]) -> dict[str, Any]:
    """What a constraint that is a function gets."""
    row = {**outputs, **design}
    if not ARRAYS.isdisjoint(map(type, outputs.values())):
        row |= {name: _for_a_function(x) for name, x in outputs.items() if name not in design}
    return row


def _numbers(values: Any) -> Array:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.astype(float, copy=False)
    return np.fromiter(values if set(map(type, values)) == {float} else map(number, values), float)


class RunFrame:
    """Runs of the simulator. A name that is no variable's is an output's."""

    def __init__(self, designs: Sequence[Design], outputs: Sequence[Mapping[str, Any]]) -> None:
        self._designs, self._outputs = designs, outputs
        self.n = len(designs)

    @classmethod
    def of(cls, evaluations: Sequence[Evaluation]) -> "RunFrame":
        return cls([one.design for one in evaluations], [one.outputs for one in evaluations])

    def values(self, name: str) -> Any:
        rows = self._designs if self.n and name in self._designs[0] else self._outputs
        return [row.get(name) for row in rows]

    def numbers(self, name: str) -> Array:
        return _numbers(self.values(name))

    def rows(self) -> Iterator[dict[str, Any]]:
        return map(row_of, self._designs, self._outputs)


class CandidateFrame:
    """Designs that have not been run."""

    def __init__(self, columns: Mapping[str, Any], n: int) -> None:
        self._columns = columns
        self.n = n

    def values(self, name: str) -> Any:
        return self._columns[name] if name in self._columns else np.full(self.n, np.nan)

    def numbers(self, name: str) -> Array:
        return _numbers(self.values(name))

    def rows(self) -> Iterator[dict[str, Any]]:
        lists = [column.tolist() for column in self._columns.values()]
        return (dict(zip(self._columns, row, strict=True)) for row in zip(*lists, strict=True))


class CrossedFrame:
    """All the rows of a frame under the first of the `settings`, then under the next, and so on."""

    def __init__(self, frame: "Frame", settings: Sequence[Mapping[str, Any]]) -> None:
        self._frame, self._settings = frame, settings
        self.n: int = frame.n * len(settings)

    def values(self, name: str) -> Any:
        if name not in self._settings[0]:
            return np.tile(np.asarray(self._frame.values(name), dtype=object), len(self._settings))
        return np.array([one[name] for one in self._settings], dtype=object).repeat(self._frame.n)

    def numbers(self, name: str) -> Array:
        if name not in self._settings[0]:
            return np.tile(self._frame.numbers(name), len(self._settings))
        return _numbers([one[name] for one in self._settings]).repeat(self._frame.n)

    def rows(self) -> Iterator[dict[str, Any]]:
        rows = list(self._frame.rows())
        return ({**row, **one} for one in self._settings for row in rows)


Frame = RunFrame | CandidateFrame | CrossedFrame
