"""Values as people read them."""

import math
from collections.abc import Iterable
from numbers import Integral, Real


def show(value: object, digits: int = 4) -> str:
    """A value for reading: numbers rounded, and nothing for a missing one."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return "" if value is None else str(value)
    if isinstance(value, Integral):
        return str(value)
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 10**digits <= abs(float(value)) + 0.5 < 1e7 else f"{value:.{digits}g}"


def sentence(words: str) -> str:
    """With a capital and a full stop."""
    return f"{words[0].upper()}{words[1:].rstrip('.')}." if words else ""


def count(n: int, noun: str) -> str:
    """'1 run' or '1,200 runs'."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def amount(cost: float) -> str:
    """A number of runs that may be a fraction: '1,200' or '39.85'."""
    return f"{cost:,.2f}".rstrip("0").rstrip(".")


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def percent(share: float) -> str:
    """'42 %', but '1.3 %' and '99.7 %' near the ends."""
    return f"{round(100 * share, 0 if 0.1 <= share <= 0.99 else 1) + 0.0:g} %"
