"""Lengths of time as people write them."""

import re
from contextlib import suppress
from datetime import time, timedelta
from math import inf
from typing import Any

from saea.errors import InputError

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+\.?\d*|\.\d+) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
_CLOCK = re.compile(r"((?P<d>\d+)-)?(?P<h>\d+):(?P<m>\d\d):(?P<s>\d\d)")  # Slurm's; 1:30 is unclear


def seconds(value: Any, what: str) -> float | None:
    """Seconds from a number, a timedelta, or text such as "1h 30min". None means no limit."""
    if value is None:
        return None
    total = 0.0
    text = str(value).strip().lower()
    if isinstance(value, timedelta):
        total = value.total_seconds()
    elif isinstance(value, str | time) and (clock := _CLOCK.fullmatch(text)):
        total = sum(int(n) * _UNITS[unit] for unit, n in clock.groupdict("0").items())
    elif re.fullmatch(f"(?:{_PART})+", text):
        total = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text))
    else:
        with suppress(ValueError):
            total = float(text)
    if not total > 0:
        raise InputError(
            f'{what} must be a number of seconds above zero, or text such as "90s", "20min", '
            f'"1h 30min" or "2d"; got {value!r}.'
        )
    return None if total == inf else float(total)
