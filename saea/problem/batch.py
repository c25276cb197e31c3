"""What formulas do with curves, for many designs at once.

A value is a number per design, of shape () or (n,), or it is `Curves`. Nothing here raises. Where
an operation makes no sense for a design, its result is NaN and `complain` is told why, in a text
where {0}, {1} and {2} stand for the operands.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saea.problem.variables import Array, Indices, Mask
from saea.text import count

Complain = Callable[[str], None]


@dataclass(frozen=True)
class Curves:
    """A curve for each of n designs, or one for all of them. A field has further axes."""

    values: Array  # (n or 1, length, ...)
    lengths: Indices | None = None  # (n,), if they differ; the rest of a row is then padding
    is_number: bool = False  # an array of one element, which serves as a number too

    @classmethod
    def of(cls, values: Array) -> "Curves":
        """One curve for all designs."""
        return cls(values[None], is_number=values.size == 1)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    @property
    def counts(self) -> Indices:
        """The length in each row."""
        return np.array(self.shape[:1]) if self.lengths is None else self.lengths

    @property
    def filled(self) -> Mask:
        """(n or 1, length): what is no padding."""
        if self.lengths is None:
            return np.ones((1, self.shape[0]), dtype=bool)
        return np.arange(self.shape[0]) < self.lengths[:, None]

    def flat(self) -> "Curves":
        if len(self.shape) == 1:
            return self
        lengths = None if self.lengths is None else self.lengths * math.prod(self.shape[1:])
        return replace(self, values=self.values.reshape(len(self.values), -1), lengths=lengths)

    def size(self) -> str:
        """For messages: "15 values", or "3 x 4 values"."""
        if len(self.shape) == 1:
            return count(self.shape[0], "value")
        return f"{' x '.join(map(str, self.shape))} values"


def _by_row(numbers: Any, ndim: int) -> Any:
    """A number per design, shaped to go with an array of `ndim` axes."""
    return np.reshape(numbers, (-1,) + (1,) * (ndim - 1))


def _void(values: Array, rows: Mask) -> Array:
    """`values`, with NaN throughout these rows."""
    return np.where(_by_row(rows, values.ndim), np.nan, values) if rows.any() else values


def not_a_curve(complain: Complain, operand: int = 0) -> float:
    complain(
        f"{{{operand}}} is one number where a curve is needed. Have the simulator give an array or "
        "a table's column under that name, or use the number as it is"
    )
    return math.nan


def as_number(value: Any, complain: Complain) -> Any:
    """A curve of one value is that number."""
    if not isinstance(value, Curves):
        return value
    flat = value.flat()
    if (flat.counts != 1).any():
        complain(too_many(value.size()))
    return _void(flat.values[:, 0], flat.counts != 1)


def too_many(size: str) -> str:
    return (
        f"{{0}} is a curve of {size} where one number is needed. Reduce it with max, min, mean, "
        "sum or rms, or take one value with an index or interp. To limit every value, limit the "
        "max or the min"
    )


def mismatch(sizes: dict[int, str]) -> str:
    (i, first), (j, second) = sizes.items()
    return (
        f"the lengths differ: {{{i}}} has {first} and {{{j}}} has {second}. Bring them onto one "
        "grid with interp(new_x, x, y), or cut them alike"
    )


def align(curves: dict[int, Curves], complain: Complain) -> list[Curves] | None:
    """The curves, by their place among the operands, in one shape; None if they have none."""
    if any(len(one.shape) == 1 for one in curves.values()):
        curves = {place: one.flat() for place, one in curves.items()}
    (i, first), *others = curves.items()
    if not others:
        return [first]
    unlike = np.zeros(1, dtype=bool)
    for j, other in others:
        differs = (first.counts != other.counts) | (first.shape[1:] != other.shape[1:])
        if differs.any():
            complain(mismatch({i: first.size(), j: other.size()}))
        unlike = unlike | differs
    if unlike.all():
        return None
    if all(one.lengths is None for one in curves.values()):
        return list(curves.values())
    width = min(one.shape[0] for one in curves.values())
    lengths = np.where(unlike, 1, first.counts)
    return [Curves(_void(one.values[:, :width], unlike), lengths) for one in curves.values()]


def elementwise(function: Callable[..., Any], operands: Sequence[Any], complain: Complain) -> Any:
    """`function` of each element of the curves. A number goes with every element."""
    curves = {i: one for i, one in enumerate(operands) if isinstance(one, Curves)}
    if not curves:
        return function(*operands)
    proper = {i: one for i, one in curves.items() if not one.is_number}
    aligned = align(proper or curves, complain)
    if aligned is None:
        return math.nan
    arrays = dict(zip(proper or curves, (one.values for one in aligned), strict=True))
    ndim = aligned[0].values.ndim
    arguments = [
        arrays[i] if i in arrays else _by_row(as_number(one, complain), ndim)
        for i, one in enumerate(operands)
    ]
    values, lengths = np.asarray(function(*arguments), dtype=float), aligned[0].lengths
    return Curves(values, lengths, is_number=not proper)


def reduce_curves(name: str, curves: Any, complain: Complain) -> Any:
    """One of `syntax.REDUCTIONS`, over all the elements."""
    if not isinstance(curves, Curves):
        return not_a_curve(complain)
    flat = curves.flat()

    def padded(values: Array, neutral: float) -> Array:
        return values if flat.lengths is None else np.where(flat.filled, values, neutral)

    def rms(values: Array) -> Any:
        values = padded(values, 0)
        return np.sqrt(np.einsum("ij,ij->i", values, values) / flat.counts)

    if name == "max":
        return padded(flat.values, -np.inf).max(axis=1)
    if name == "min":
        return padded(flat.values, np.inf).min(axis=1)
    if name == "rms":
        return rms(flat.values)
    total = padded(flat.values, 0).sum(axis=1)
    if name == "sum":
        return total
    mean = total / flat.counts
    return mean if name == "mean" else rms(flat.values - mean[:, None])


def take(curves: Curves, index: Any, complain: Complain) -> Any:
    """The element at `index`, or those at a curve of indices. Negative ones count from the end."""
    many = isinstance(index, Curves) and not index.is_number
    if many and np.isin(index.values, (0, 1)).all():  # true and false, or a column of flags
        if math.prod(index.shape) > 2:
            return select(curves, index, complain)
        if curves.shape[0] == 2:
            complain("{1} could be indices or a mask. Write {0}[{1} == 1] for a mask")
            return math.nan
    wanted = index.flat().values if many else _by_row(as_number(index, complain), 2)
    lengths = curves.counts[:, None]
    valid = (wanted == np.rint(wanted)) & (-lengths <= wanted) & (wanted < lengths)
    wrong = np.broadcast_to(wanted, valid.shape)[~valid & ~np.isnan(wanted)]
    if wrong.size:
        length = curves.shape[0]
        complain(
            f"{{0}} has {curves.size()}, so the index {wrong[0]:g} is out of its range. Use a "
            f"whole number from 0 to {length - 1}, or from -1 for the last to {-length}"
        )
    places = np.where(valid, wanted, 0).astype(int) % lengths
    values = curves.values[np.arange(len(curves.values))[:, None], places]
    values = np.where(valid.reshape(valid.shape + (1,) * (values.ndim - 2)), values, np.nan)
    if many:
        return Curves(values, index.flat().lengths)
    if values.ndim == 2:
        return values[:, 0]
    return Curves(values[:, 0], is_number=values[0].size == 1)


def cut(curves: Curves, bounds: Sequence[Any], complain: Complain) -> Any:
    """The slice start:stop:step, where None is a bound that was left out."""
    given = {i: as_number(one, complain) for i, one in enumerate(bounds) if one is not None}
    table = np.column_stack(np.broadcast_arrays(curves.counts, *given.values()))
    kinds, kind_of_row = table[:1], np.zeros(1, dtype=int)  # rows that are cut alike
    if (table != table[0]).any():
        kinds, kind_of_row = np.unique(table, axis=0, return_inverse=True)
    pieces = []
    for kind, (length, *numbers) in enumerate(kinds.tolist()):
        named = dict(zip(given, numbers, strict=True))
        rows = curves.values
        if len(kinds) > 1 and len(rows) > 1:
            rows = rows[kind_of_row == kind]
        piece = rows[:, :0]
        if all(float(x).is_integer() for x in numbers) and named.get(2) != 0:
            chosen = slice(*(int(named[i]) if i in named else None for i in range(3)))
            piece = rows[:, : int(length)][:, chosen]
        if not piece.size:
            complain(
                f"the slice takes nothing from the {curves.size()} of {{0}}. Its bounds are whole "
                "numbers that count values from 0; to select by value, use a mask such as y[x > 2]"
            )
            piece = np.full_like(rows[:, :1], np.nan)
        pieces.append(piece)
    if len(pieces) == 1:
        return Curves(pieces[0])
    lengths = np.array([piece.shape[1] for piece in pieces])
    values = np.zeros((len(table), lengths.max(), *curves.shape[1:]))
    for kind, piece in enumerate(pieces):
        values[kind_of_row == kind, : lengths[kind]] = piece
    return Curves(values, lengths[kind_of_row])


def select(curves: Curves, mask: Any, complain: Complain) -> Any:
    """The elements where `mask` is 1. Of a field, a curve selects along the first axis."""
    if not isinstance(mask, Curves):
        return not_a_curve(complain, 1)
    if len(mask.shape) > 1 or curves.shape[0] != mask.shape[0] or curves.lengths is not None:
        aligned = align({0: curves, 1: mask}, complain)
        if aligned is None:
            return math.nan
        curves, mask = (one.flat() for one in aligned)
    elif mask.lengths is not None:
        mask = Curves(_void(mask.values, mask.lengths != curves.shape[0]))
    keep = (mask.values == 1) & mask.filled
    unknown = (np.isnan(mask.values) & mask.filled).any(axis=1)
    empty = ~keep.any(axis=1)
    if (empty & ~unknown).any():
        complain(
            f"the mask {{1}} is empty: it holds for none of the {mask.size()}{{ranges}}. Widen "
            "it, and check its units"
        )
    keep[empty, 0] = True
    if len(keep) == 1:
        return Curves(_void(curves.values.compress(keep[0], axis=1), empty | unknown))
    lengths = keep.sum(axis=1)
    packed = Curves(np.zeros((len(keep), lengths.max(), *curves.shape[1:])), lengths)
    packed.values[packed.filled] = np.broadcast_to(curves.values, (len(keep), *curves.shape))[keep]
    packed.values[empty | unknown] = np.nan
    return packed


def along(axis: int, curves: Curves, choose: Callable[[Curves], Any]) -> Any:
    """`choose`, which works on the first axis of a field, applied to a later one."""
    chosen = choose(Curves(np.moveaxis(curves.values, axis + 1, 1)))
    if not isinstance(chosen, Curves) or chosen.lengths is not None:
        return math.nan
    values = chosen.values
    if values.ndim == curves.values.ndim:
        values = np.moveaxis(values, 1, axis + 1)
    return Curves(values, curves.lengths)
