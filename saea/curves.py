"""An output that is many numbers: a frequency response, a history, a stress per element."""

from array import array
from collections.abc import Iterable, Iterator
from typing import Any


class Curve:
    """Doubles in a row, never changed. `numpy.asarray(curve)` copies nothing.

    The column of a results table is a curve inside `max`, `interp`, an index and the like, and its
    last value elsewhere. It has `is_column` set.
    """

    __slots__ = ("is_column", "values")

    def __init__(self, values: Iterable[float] | bytes, is_column: bool = False) -> None:
        self.values, self.is_column = array("d", values), is_column

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        view = np.frombuffer(memoryview(self.values).toreadonly())
        return np.array(view, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[float]:
        return iter(self.values)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Curve):  # as bytes, NaN equals NaN
            return (self.is_column, bytes(self.values)) == (other.is_column, bytes(other.values))
        return isinstance(other, list) and self.values.tolist() == other

    def __repr__(self) -> str:
        return f"<curve of {len(self):,} values>"
