"""Quantities: numbers computed from a design and its outputs, by an expression or a function."""

import ast
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.problem.batch import Curves
from saea.problem.calculation import Calculation
from saea.problem.cases import Across
from saea.problem.data import Datum
from saea.problem.frame import (
    ARRAYS,
    CandidateFrame,
    Frame,
    RunFrame,
    as_array,
    is_column,
    number,
)
from saea.problem.syntax import (
    function_of,
    is_condition,
    is_whole_column,
    nodes,
    operands,
    shared_in,
    spell,
    takes_curves,
)
from saea.problem.variables import Array
from saea.record import Design

_AT_ONCE = 1_000_000  # elements of a curve of the data, times designs: 8 MB for each operand


class Expression:
    """A quantity given as text, or a part of one. That of a condition is its margin.

    `alias` is the name of an output that, where the simulator gives one, is the value itself:
    the objective "L/D" may be an output or a quotient.
    """

    across: Across | None = None

    def __init__(self, tree: ast.expr, variables: Collection[str], alias: str = "") -> None:
        self.tree, self.alias, self._variables = tree, alias, variables
        self.text = spell(tree)
        self._shared = shared_in(tree)
        every = nodes(tree)
        self.names = list(dict.fromkeys(x.id for x in every if isinstance(x, ast.Name)))
        self.outputs = [name for name in self.names if name not in variables]
        self.simulated = bool(self.outputs)
        self.plain = isinstance(tree, ast.Name)
        self._reads = [x for x in every if isinstance(x, ast.Name) and x.id not in variables]
        # The outputs inside a reduction, `interp` or a subscript. Some may prove to be numbers.
        self.curves = list(dict.fromkeys(x.id for x in self._reads if is_whole_column(x)))
        constants = [getattr(node, "value", None) for node in every]
        self.data = {one.name: one.values for one in constants if isinstance(one, Datum)}
        self._has_conditions = any(is_condition(x) or isinstance(x, ast.IfExp) for x in every)
        self.over_curves = bool(self.curves) or any(map(takes_curves, every))
        self.over_curves |= any(values.ndim for values in self.data.values())

    def __call__(self, frame: Frame, supplied: Mapping[str, Array] | None = None) -> Array:
        """The value in each row; NaN where there is none.

        `supplied` holds the values of parts, by their `key`, in the shape (n,) or (n, length, ...).
        """
        if self.across:
            return self.across(self.in_one_case, frame)
        return self.in_one_case(frame, supplied)

    def over(self, across: Across) -> "Expression":
        """The same quantity, combined over the values of the cases."""
        combined = copy(self)
        combined.across = across
        return combined

    def in_one_case(self, frame: Frame, supplied: Mapping[str, Array] | None = None) -> Array:
        if self.plain and not supplied:
            return frame.numbers(self.text)
        with np.errstate(all="ignore"):
            if supplied or not (self.over_curves or self._hides_a_curve(frame)):
                value = self._result(self._calculation(frame, supplied or {}), frame.n)
            else:
                value = np.concatenate([[], *(self._result(*x) for x in self._pieces(frame))])
        if self.alias:
            given = frame.numbers(self.alias)
            return np.where(np.isnan(given), value, given)
        return value

    def _hides_a_curve(self, frame: Frame) -> bool:
        """Whether a condition meets a curve, for which it would quietly fail as it does for NaN."""
        columns = map(frame.values, self.outputs) if self._has_conditions else ()
        return any(
            type(value) in ARRAYS and not is_column(value)
            for column in columns
            if not ARRAYS.isdisjoint(map(type, column))
            for value in column
        )

    def _result(self, calculation: Calculation, n: int) -> Array:
        return np.broadcast_to(calculation.result(self.tree), n).astype(float)

    def _calculation(self, frame: Frame, supplied: Mapping[str, Array]) -> Calculation:
        given = {
            node: Curves(values) if values.ndim > 1 else values
            for key, values in supplied.items()
            for node in self._nodes_by_key.get(key, ())
        }
        return Calculation(frame, self._shared, given, self.over_curves)

    def _pieces(self, frame: Frame, singly: bool = False) -> Iterator[tuple[Calculation, int]]:
        """Calculations of a few rows each, and their number. A run with curves is on its own."""
        columns = {name: frame.values(name) for name in self.names}
        types = {type(value) for name in self.outputs for value in columns[name]}
        singly = singly or not types.isdisjoint(ARRAYS)
        longest = max((values.size for values in self.data.values()), default=1)
        step = 1 if singly else max(_AT_ONCE // longest, 1)
        for start in range(0, frame.n, step):
            n = min(step, frame.n - start)
            piece = CandidateFrame({name: x[start : start + n] for name, x in columns.items()}, n)
            given: dict[ast.expr, Curves] = {}
            for node in self._reads:
                value = columns[node.id][start]
                if is_column(value) and not is_whole_column(node):
                    continue
                if (array := as_array(value)) is not None and array.size:
                    given[node] = Curves(array[None]) if is_column(value) else Curves.of(array)
            yield Calculation(piece, self._shared, given, True), n

    def values(self, frame: Frame) -> Iterator[Array]:
        """What it comes to in one row after another: a curve, or a number of shape ()."""
        for calculation, _ in self._pieces(frame, singly=True):
            with np.errstate(all="ignore"):
                value = calculation.value(self.tree)
            yield value.values[0] if isinstance(value, Curves) else np.reshape(value, ())

    @cached_property
    def parts(self) -> list["Expression"]:
        """Its operands, from left to right. Those of a subscript are the curve and the indices."""
        return [Expression(node, self._variables) for node in _parts(self.tree)]

    @property
    def operation(self) -> str:
        """A function's name, or that of the node or its operator in `ast`: "rms", "Sub", "Name"."""
        return function_of(self.tree) or type(getattr(self.tree, "op", self.tree)).__name__

    @cached_property
    def key(self) -> str:
        """Equal for equal parts, in any formula. The curve v is "v[:]" and its last row "v"."""
        return _key(self.tree)

    @cached_property
    def _nodes_by_key(self) -> dict[str, list[ast.expr]]:
        found: dict[str, list[ast.expr]] = {}
        for node in nodes(self.tree):
            found.setdefault(_key(node), []).append(node)
        return found

    def missing(self, design: Design, outputs: Mapping[str, Any]) -> list[str]:
        return [] if self.alias in outputs else [n for n in self.outputs if n not in outputs]

    def lacks(self, design: Design, outputs: Mapping[str, Any]) -> bool:
        return bool(self.missing(design, outputs))

    def complaint(self, design: Design, outputs: Mapping[str, Any]) -> str | None:
        """How the formula and the curves of this run do not fit, with the remedy."""
        calculation, _ = next(self._pieces(RunFrame([design], [outputs])))
        with np.errstate(all="ignore"):
            calculation.result(self.tree)
            return calculation.complaint


def _parts(node: ast.expr) -> Iterator[ast.expr]:
    for operand in operands(node):
        yield from _parts(operand) if isinstance(operand, ast.Slice | ast.Tuple) else [operand]


def _key(tree: ast.expr) -> str:
    whole: dict[ast.expr, bool] = {}  # whether its text alone would mean the last row of a column
    for node in nodes(tree):
        below = not takes_curves(node) and any(whole[one] for one in operands(node))
        whole[node] = below or is_whole_column(node)
    if not whole[tree]:
        return spell(tree)
    return f"{tree.id}[:]" if isinstance(tree, ast.Name) else f"({spell(tree)})[:]"


class _WatchedRow(dict[str, Any]):
    """A row that notes the names it was asked for in vain."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        super().__init__(row)
        self.lacking: list[str] = []

    def __missing__(self, name: str) -> Any:
        self.lacking.append(name)
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            self.lacking.append(name)
        return super().get(name, default)


class FunctionQuantity:
    """A quantity given as a function of one dict. True counts as -1 and False as 1.

    Trying it on `probes` shows whether it reads outputs. `derived` adds values to a frame's rows.
    """

    plain = False
    curves: Sequence[str] = ()
    across: Across | None = None

    def __init__(
        self,
        function: Callable[[dict[str, Any]], Any],
        text: str,
        probes: Sequence[Design],
        derived: Callable[[Frame], list[dict[str, Any]]] | None = None,
    ) -> None:
        self.function, self.text, self._derived = function, text, derived
        self.error = ""  # what the latest call raised
        rows = self._rows(RunFrame(probes, [{}] * len(probes)))
        for row in rows:
            self._value(row, strict=True)
        self.outputs = list(dict.fromkeys(name for row in rows for name in row.lacking))
        self.simulated = bool(self.outputs)

    def _rows(self, frame: Frame) -> list[_WatchedRow]:
        rows = list(map(_WatchedRow, frame.rows()))
        for row, more in zip(rows, self._derived(frame) if self._derived else (), strict=False):
            row.update(more)
        return rows

    def _value(self, row: _WatchedRow, strict: bool = False) -> float:
        self.error = ""
        try:
            with np.errstate(all="ignore"):
                value = self.function(row)
            if isinstance(value, bool | np.bool_):
                return -1.0 if value else 1.0
            if math.isnan(number(value)) and not isinstance(value, float):
                raise TypeError(f"it returned {value!r:.80}, not one number")
            return number(value)
        except Exception as error:
            if strict and not row.lacking and not isinstance(error, ArithmeticError | ValueError):
                blank = ". An inactive variable is None" if "NoneType" in str(error) else ""
                raise InputError(
                    f"constraint {self.text} failed ({error}). It gets one dict of variables and "
                    f"outputs, and returns a number (feasible at <= 0) or True for feasible{blank}"
                ) from error
            self.error = f"{type(error).__name__}: {error}"
            return math.nan

    def __call__(self, frame: Frame) -> Array:
        return self.across(self.in_one_case, frame) if self.across else self.in_one_case(frame)

    def in_one_case(self, frame: Frame) -> Array:
        values, lacking = [], []
        for row in self._rows(frame):
            values.append(self._value(row))
            lacking += row.lacking
        if lacking and not self.simulated:
            raise InputError(
                f"constraint {self.text} reads the output {lacking[0]!r} only now and then, so it "
                "was taken for a rule on variables; make it read its outputs on every call"
            )
        return np.array(values, dtype=float)

    def missing(self, design: Design, outputs: Mapping[str, Any]) -> list[str]:
        [row] = self._rows(RunFrame([design], [outputs]))
        return row.lacking if math.isnan(self._value(row)) else []

    def lacks(self, design: Design, outputs: Mapping[str, Any]) -> bool:
        """Whether it asks for an output in vain, even if it has a default for that."""
        [row] = self._rows(RunFrame([design], [outputs]))
        self._value(row)
        return bool(row.lacking)


Quantity = Expression | FunctionQuantity
