"""Refuse, before any run, a formula whose curves cannot fit whatever the simulator gives."""

import ast
from collections.abc import Collection

import numpy as np

from saea.errors import InputError
from saea.problem import batch
from saea.problem.calculation import Calculation
from saea.problem.data import Datum
from saea.problem.frame import CandidateFrame
from saea.problem.syntax import (
    function_of,
    is_condition,
    is_reduction,
    nodes,
    operands,
    spell,
    takes_curves,
)
from saea.text import count

_NUMBER = 0  # in place of a curve's size. None stands for a size that only a run can show.


class _Misfit(Exception):
    """Its text is as for `batch.Complain`."""


def _refuse(template: str) -> None:
    raise _Misfit(template)


def check_shapes(tree: ast.expr, text: str, variables: Collection[str]) -> None:
    every = nodes(tree)
    if not any(takes_curves(x) or isinstance(getattr(x, "value", 0), Datum) for x in every):
        return
    sizes: dict[ast.expr, int | None] = {}
    fixed: dict[ast.expr, bool] = {}  # whether it is made of data and constants alone
    calculation = Calculation(CandidateFrame({}, 1), set(every), {}, True)
    for node in every:
        fixed[node] = not isinstance(node, ast.Name) and all(map(fixed.get, operands(node)))
        try:
            sizes[node] = _size(node, [sizes[one] for one in operands(node)], variables)
        except _Misfit as misfit:
            parts = map(spell, operands(node))
            raise InputError(f"in {text!r}, {str(misfit).format(*parts)}") from None
        is_value = not isinstance(node, ast.Slice | ast.Tuple)
        if fixed[node] and is_value and not isinstance(getattr(node, "value", 0), str):
            with np.errstate(all="ignore"):
                value = calculation.value(node)
            if calculation.complaint:
                raise InputError(calculation.complaint)
            sizes[node] = value.values.size if isinstance(value, batch.Curves) else _NUMBER
    if (size := sizes[tree] or 0) > 1:
        culprit = tree
        while is_condition(culprit):
            culprit = next(one for one in operands(culprit) if sizes[one] == size)
        raise InputError(f"in {text!r}, {batch.too_many(f'{size} values').format(spell(culprit))}")


def _size(node: ast.expr, below: list[int | None], variables: Collection[str]) -> int | None:
    if isinstance(node, ast.Name):
        return _NUMBER if node.id in variables else None
    if isinstance(node, ast.Slice | ast.Tuple):
        return None
    if not takes_curves(node):
        return _common(dict(enumerate(below)))
    is_interp = function_of(node) == "interp"
    curves = {1: below[1], 2: below[2]} if is_interp else {0: below[0]}
    if isinstance(node, ast.Subscript) and is_condition(node.slice):
        curves[1] = below[1]
    for place, size in curves.items():
        if size == _NUMBER:
            _refuse(
                f"{{{place}}} is one number where a curve is needed. Only an output or data can "
                "be a curve, and an objective's name stands for its value"
            )
    if is_interp:
        _common(curves)
        return below[0]
    return _NUMBER if is_reduction(node) else None


def _common(sizes: dict[int, int | None]) -> int | None:
    """The size of what comes of working on these element by element."""
    longer = {size: place for place, size in sizes.items() if size and size > 1}
    if len(longer) > 1:
        two = list(longer.items())[:2]
        _refuse(batch.mismatch({place: count(size, "value") for size, place in two}))
    if not longer and None in sizes.values():
        return None
    return max((size or 0 for size in sizes.values()), default=_NUMBER)
