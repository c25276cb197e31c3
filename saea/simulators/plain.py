"""Whatever a function returns, in the types that JSON has."""

from contextlib import suppress
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import Any

_PLAIN = frozenset((float, bool, str, type(None)))
_DEPTH = 8  # of nested outputs; it ends a cycle


def plain(value: Any, depth: int = _DEPTH) -> Any:
    """A copy of the value in the types that JSON has. It never raises: the rest becomes text."""
    if type(value) is dict:  # the usual case, kept quick
        for name, each in value.items():
            if type(each) not in _PLAIN or type(name) is not str:
                break
        else:
            return value.copy()
    if type(value) in _PLAIN:
        return value
    if depth or type(value) is int:
        with suppress(Exception):
            return _convert(value, depth - 1)
    try:
        return str(value)[:1000]
    except Exception:
        return f"<{type(value).__name__}>"


def _convert(value: Any, depth: int) -> Any:
    if isinstance(value, str):  # such as a member of a StrEnum, or NumPy's
        return str(value)
    if isinstance(value, int | float):
        number = float(value)  # raises for an integer that no model could take
        return int(value) if isinstance(value, int) else number
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, SimpleNamespace):
        value = vars(value)
    elif is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if hasattr(value, "items"):
        return {
            str(name): "..." if each is value else plain(each, depth)
            for name, each in value.items()
        }
    if isinstance(value, list | tuple):
        return ["..." if each is value else plain(each, depth) for each in value]
    if hasattr(value, "tolist"):  # arrays, tensors and their scalars
        with suppress(Exception):
            if type(listed := value.tolist()) is not type(value):
                return plain(listed, depth)
    return float(value)
