"""Designs and their outputs seen by name, a column at a time: what expressions read."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from saea.problem.variables import Array
from saea.record import Design, Evaluation


def number(value: Any) -> float:
    """An output as a float; NaN if it is no number."""
    return float(value) if isinstance(value, numbers.Real | np.bool_) else math.nan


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

    def rows(self) -> list[dict[str, Any]]:
        return [{**out, **design} for design, out in zip(self._designs, self._outputs, strict=True)]


class CandidateFrame:
    """Designs that have not been run."""

    def __init__(self, columns: Mapping[str, Any], n: int) -> None:
        self._columns = columns
        self.n = n

    def values(self, name: str) -> Any:
        return self._columns[name] if name in self._columns else np.full(self.n, np.nan)

    def numbers(self, name: str) -> Array:
        return _numbers(self.values(name))

    def rows(self) -> list[dict[str, Any]]:
        lists = [column.tolist() for column in self._columns.values()]
        return [dict(zip(self._columns, row, strict=True)) for row in zip(*lists, strict=True)]


Frame = RunFrame | CandidateFrame
