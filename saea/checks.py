"""Checks of the numbers and names that users give. Each message says what came and what fits."""

import math
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from numbers import Real
from typing import Any

from saea.errors import InputError


def finite(value: Any, what: str) -> float:
    """`value` as a float, or an error that calls it `what`."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{what} must be a finite number, got {value!r}")
    return number


def whole(value: Any, what: str, least: float = -math.inf, most: float = math.inf) -> int:
    """`value` as an int. 3 and 3.0 pass; True and "3" do not."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and least <= value <= most and abs(value) < math.inf and value == int(value):
        return int(value)
    span = ""
    if most < math.inf:
        span = f" from {least} to {most}"
    elif least > -math.inf:
        span = f" of at least {least}"
    raise InputError(f"{what} must be a whole number{span}, got {value!r}")


def in_order(given: Any, names: Sequence[str], what: str, default: Any = None) -> list[float]:
    """A number for each name, from a list or a dict. Only with a `default` may a dict lack some."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if hasattr(given, "keys"):
        known = set(given.keys()) <= set(names)
        values = [given.get(name, default) for name in names] if known else []
    if len(values) != len(names):
        raise InputError(
            f"{what}: give a number for each of {', '.join(names)}, in a dict or a list; "
            f"got {given!r}"
        )
    return [finite(x, f"{what}: {name}") for name, x in zip(names, values, strict=True)]


def suggestion(name: str, known: Collection[str]) -> str:
    """A hint to add to a message about an unknown name, if a known one is like it."""
    folded = {each.casefold(): each for each in known}
    close = get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""
