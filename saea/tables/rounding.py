"""Tell a number that a spreadsheet rounded from one that a person changed."""

import math
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

from saea.curves import Curve, last_row, last_rows
from saea.problem.variables import Choice, Variable
from saea.record import Design

# What reading and writing as text may cost a float, in pandas or with Excel's 15 digits.
NOISE = 1e-11
# A rounding this small, as a share of the variable's range, makes no difference to a design.
NEGLIGIBLE = 1e-3
_SLACK = 1 + 1e-3  # a true value that lies on the half-way mark may be rounded either way
Key = TypeVar("Key")


def same(a: Any, b: Any) -> bool:
    """Whether two values are equal but for the last few bits, or both NaN.

    Beside a number, a table's column is its last row.
    """
    if a == b or (a != a and b != b):
        return True
    if isinstance(a, Curve) and isinstance(b, Curve):
        return a.shape == b.shape and all(map(same, a, b))
    a, b = last_row(a), last_row(b)
    if isinstance(a, float) and isinstance(b, float) and not math.isfinite(a):
        return repr(a) == repr(b)
    return is_number(a) and is_number(b) and math.isclose(a, b, rel_tol=NOISE)


def same_design(a: Design, b: Design) -> bool:
    return a == b or all(same(value, b[name]) for name, value in a.items())


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _digits(shown: float) -> tuple[int, int]:
    """The decimal places and the significant digits that a number shows."""
    _, digits, exponent = Decimal(f"{shown:.15g}").normalize().as_tuple()
    return max(0, -int(exponent)), max(2, len(digits))


def _within(shown: float, true: float, places: int, digits: int) -> bool:
    """Whether rounding to that many places, or to that many digits, can give `shown`."""
    lead = Decimal(true).adjusted() if true else -places
    return abs(shown - true) <= _SLACK * max(10.0**-places, 10.0 ** (lead + 1 - digits)) / 2


def could_be_rounded(shown: Any, true: Any, variable: Variable | None) -> bool:
    """Whether `true` gives `shown` in some number format. A choice is never rounded."""
    numbers = is_number(shown) and is_number(true) and not isinstance(variable, Choice)
    return same(shown, true) or (numbers and _within(shown, true, *_digits(shown)))


def is_negligible(shown: Any, true: Any, variable: Variable | None) -> bool:
    """Whether two values differ too little to matter; without a variable, by their own size."""
    if same(shown, true):
        return True
    if isinstance(variable, Choice) or not could_be_rounded(shown, true, variable):
        return False
    scale = abs(true)
    if variable is not None and variable.low < variable.high:
        low, high = variable.low, variable.high
        scale = scale * math.log(high / low) if variable.log else high - low
    return abs(shown - true) <= NEGLIGIBLE * scale


def _is_shortened(shown: Any, true: Any) -> bool:
    """A spreadsheet saves 1.23456e-08 as 1.23E-08, whatever else its column holds."""
    return type(true) is float and "e" in repr(true) and same(shown, float(f"{true:.2e}"))


def _curves_in(cells: dict[str, Any]) -> list[str]:
    return [name for name, value in cells.items() if isinstance(value, Curve)]


def changed_cells(
    rows: Mapping[Key, tuple[dict[str, Any], dict[str, Any]]], variables: Mapping[str, Variable]
) -> dict[Key, list[str]]:
    """The cells that no number format explains, by row. Each row is (as shown, as it truly is).

    A format applies to a whole column. So 3 for 2.537 is a rounding among other whole numbers, but
    a change beside 4.128. A column with only one rounded cell is held against the whole table.
    """
    rows = {
        key: (shown, last_rows(true, but=_curves_in(shown))) for key, (shown, true) in rows.items()
    }

    @cache
    def finest_format(column: str | None) -> tuple[int, int]:
        """The most places and digits in a column or, for None, in the table."""
        numbers = [
            (shown[name], true[name])
            for shown, true in rows.values()
            for name in ([column] if column else shown)
            if is_number(shown.get(name))
            and could_be_rounded(shown[name], true.get(name), variables.get(name))
        ]
        if column and sum(not same(shown, true) for shown, true in numbers) < 2:
            return finest_format(None)
        places, digits = zip(*(_digits(shown) for shown, _ in numbers), strict=True)
        return max(places), max(digits)

    changed: dict[Key, list[str]] = {}
    for key, (shown, true) in rows.items():
        if shown == true:
            continue  # the usual case
        for name, value in shown.items():
            if name not in true or is_negligible(value, true[name], variables.get(name)):
                continue
            if _is_shortened(value, true[name]):
                continue
            possible = could_be_rounded(value, true[name], variables.get(name))
            if not (possible and _within(value, true[name], *finest_format(name))):
                changed.setdefault(key, []).append(name)
    return changed
