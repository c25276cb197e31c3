"""An output that is many numbers: a frequency response, a history, a stress per element."""

import json
import math
import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

MOST_VALUES = 2_000_000  # in the curves of one run: 16 MB, all of which an open study holds
LONGEST_LIST = 10_000  # a user gets a list up to this length; a list takes four times the memory
_EXACT = 2**53  # a double holds every whole number below this
_DIMENSIONS = 8  # it ends a list that holds itself
_KINDS = {kind.__name__: kind for kind in (float, int, bool)}
_TAG = "$curve"
_LEFT_OUT = re.compile(r"<curve of (\d[\d,]{0,30}) values(, left out)?>")


class Curve(Sequence[Any]):
    """Doubles in a row, never changed. `numpy.asarray(curve)` copies nothing.

    The column of a results table is a curve inside `max`, `interp`, an index and the like, and its
    last value elsewhere. It has `is_column` set.

    NumPy and `tolist` give it the `shape` of the (nested) list that it was made of, and `tolist`
    the `kind` of its numbers too.
    """

    __slots__ = ("is_column", "kind", "shape", "values")

    def __init__(
        self,
        values: Iterable[float] | bytes,
        is_column: bool = False,
        shape: Sequence[int] = (),
        kind: type = float,
    ) -> None:
        is_ready = isinstance(values, array) and values.typecode == "d"
        self.values: array[float] = values if is_ready else array("d", values)  # type: ignore[assignment]
        self.is_column, self.kind = is_column, kind
        self.shape = tuple(shape) or (len(self.values),)

    def tolist(self) -> list[Any]:
        items: list[Any] = list(self)
        for size in reversed(self.shape[1:]):
            items = [items[start : start + size] for start in range(0, len(items), size)]
        return items

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        view = np.frombuffer(memoryview(self.values).toreadonly()).reshape(self.shape)
        return np.array(view, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values) if self.kind is float else map(self.kind, self.values)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(map(self.kind, self.values[index]))
        return self.kind(self.values[index])

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Curve):  # as bytes, NaN equals NaN
            alike = (self.is_column, self.shape, self.kind) == (
                other.is_column,
                other.shape,
                other.kind,
            )
            return alike and (
                self.values is other.values or bytes(self.values) == bytes(other.values)
            )
        return isinstance(other, list) and self.tolist() == other

    def __repr__(self) -> str:
        return f"<curve of {len(self):,} values>"


def compact(value: Any) -> Any:
    """A list of several numbers, or of equally long such lists, as a curve. All else is as it was.

    >>> compact([[1, 2], [3, 4]]), compact([1.5]), compact([1.5, "a"])
    (<curve of 4 values>, [1.5], [1.5, 'a'])
    """
    items, shape = [value], list[int]()
    while items and (kinds := set(map(type, items))) <= {list, tuple, Curve}:
        if Curve in kinds:
            items = [item.tolist() if type(item) is Curve else item for item in items]
        if len(set(map(len, items))) > 1 or len(shape) == _DIMENSIONS:
            return value
        shape.append(len(items[0]))
        if math.prod(shape) > MOST_VALUES:
            return left_out(math.prod(shape))
        items = list(chain.from_iterable(items))
    if len(items) < 2 or not (kinds == {bool} or kinds <= {int, float}):
        return value
    if int in kinds and any(abs(item) >= _EXACT for item in items if type(item) is int):
        return value
    return Curve(items, shape=shape, kind=float if float in kinds else kinds.pop())


def last_row(value: Any) -> Any:
    """The one number that a table's column stands for. All else is as it was."""
    return value[-1] if type(value) is Curve and value.is_column else value


def last_rows(outputs: dict[str, Any], but: Collection[str] = ()) -> dict[str, Any]:
    if Curve not in map(type, outputs.values()):  # the usual case, kept quick
        return outputs
    return {name: value if name in but else last_row(value) for name, value in outputs.items()}


def for_user(value: Any) -> Any:
    """An output with lists for its curves. A long row of numbers stays a curve, to save memory."""
    if type(value) is Curve:
        return value if len(value.shape) == 1 and len(value) > LONGEST_LIST else value.tolist()
    if type(value) is dict:
        return {name: for_user(each) for name, each in value.items()}
    return list(map(for_user, value)) if type(value) is list else value


# Curves for which there is no room


def left_out(size: int) -> str:
    """What stands in the place of a curve that is too long for a run, or for a cell."""
    return f"<curve of {size:,} values, left out>"


def size_left_out(value: Any) -> int:
    """The inverse of `left_out`, or of a curve's `repr`; 0 for any other value."""
    match = isinstance(value, str) and _LEFT_OUT.fullmatch(value)
    return int(match[1].replace(",", "")) if match else 0


def within_limit(outputs: dict[str, Any], needed: Collection[str]) -> dict[str, Any]:
    """The outputs, with as many curves as a run may have: first the needed, then the short."""
    curves = {name: value for name, value in outputs.items() if type(value) is Curve}
    room, outputs = MOST_VALUES, dict(outputs)
    for name in sorted(curves, key=lambda name: (name not in needed, len(curves[name]))):
        curve = curves[name]
        if len(curve) <= room:
            room -= len(curve)
        elif curve.is_column and name not in needed:
            outputs[name] = last_row(curve)
        else:
            outputs[name] = left_out(len(curve))
    return outputs


# Curves in JSON


def to_json(value: Any, put: Callable[["array[float]"], str]) -> str:
    """JSON in which each curve's values are the text that `put` gives for them."""

    def describe(curve: Curve) -> dict[str, Any]:
        return {_TAG: [put(curve.values), curve.is_column, curve.shape, curve.kind.__name__]}

    return json.dumps(value, default=describe)


def from_json(text: str, get: Callable[[str], "array[float] | bytes"]) -> Any:
    """The inverse of `to_json`, given the inverse of its `put`."""

    def revive(found: dict[str, Any]) -> Any:
        match found.get(_TAG):
            case [str(key), bool(is_column), list(shape), str(kind)]:
                curve = Curve(get(key), is_column, shape, _KINDS[kind])
                if len(curve) != math.prod(shape):
                    raise ValueError("a curve has lost some of its values")
                return curve
        return found

    return json.loads(text, object_hook=revive if _TAG in text else None)
