"""Tell a number that a spreadsheet rounded from one that a person changed."""

import math
from collections.abc import Hashable, Mapping
from decimal import Decimal
from typing import Any

from saea.problem.variables import Choice, Variable

# What reading and writing as text may cost a float, in pandas or with Excel's 15 digits.
NOISE = 1e-11
# A rounding this small, as a share of the variable's range, makes no difference to a design.
NEGLIGIBLE = 1e-3
_SLACK = 1 + 1e-3  # a true value that lies on the half-way mark may be rounded either way


def same(a: Any, b: Any) -> bool:
    """Whether two values are equal but for the last few bits."""
    return a == b or (_is_number(a) and _is_number(b) and math.isclose(a, b, rel_tol=NOISE))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _digits(shown: float) -> tuple[int, int]:
    """The decimal places and the significant digits that a number shows."""
    _, digits, exponent = Decimal(f"{shown:.15g}").normalize().as_tuple()
    return max(0, -int(exponent)), max(2, len(digits))


def _within(shown: float, true: float, places: int, digits: int) -> bool:
    """Whether rounding to that many places, or to that many digits, can give `shown`."""
    lead = Decimal(true).adjusted() if true else -places
    return abs(shown - true) <= _SLACK * max(10.0**-places, 10.0 ** (lead + 1 - digits)) / 2


def could_be_rounded(shown: Any, true: Any) -> bool:
    """Whether `true` gives `shown` in some number format."""
    return same(shown, true) or (
        _is_number(shown) and _is_number(true) and _within(shown, true, *_digits(shown))
    )


def is_negligible(shown: Any, true: Any, variable: Variable | None) -> bool:
    """Whether two values differ too little to matter; without a variable, by their own size."""
    if same(shown, true):
        return True
    if isinstance(variable, Choice) or not could_be_rounded(shown, true):
        return False
    scale = abs(true)
    if variable is not None and variable.low < variable.high:
        low, high = variable.low, variable.high
        scale = scale * math.log(high / low) if variable.log else high - low
    return abs(shown - true) <= NEGLIGIBLE * scale


def changed_cells(
    cells: Mapping[tuple[Hashable, str], tuple[Any, Any]], variables: Mapping[str, Variable]
) -> set[tuple[Hashable, str]]:
    """Which of the cells, (row, column) -> (shown, true), no number format explains.

    A format applies to a whole column. So 3 for 2.537 is a rounding among other whole numbers, but
    a change beside 4.128. A column with only one rounded cell is held against the whole table.
    """
    changed, doubtful = set(), []
    for at, (shown, true) in cells.items():
        variable = variables.get(at[1])
        if not is_negligible(shown, true, variable):
            if could_be_rounded(shown, true) and not isinstance(variable, Choice):
                doubtful.append(at)
            else:
                changed.add(at)
    if not doubtful:
        return changed

    finest: dict[str | None, tuple[int, int]] = {}
    rounded = dict.fromkeys((name for _, name in cells), 0)
    for at, (shown, true) in cells.items():
        if at not in changed and _is_number(shown):
            places, digits = _digits(shown)
            rounded[at[1]] += not same(shown, true)
            for scope in (at[1], None):
                most = finest.get(scope, (0, 0))
                finest[scope] = max(most[0], places), max(most[1], digits)
    for at in doubtful:
        if not _within(*cells[at], *finest[at[1] if rounded[at[1]] > 1 else None]):
            changed.add(at)
    return changed
