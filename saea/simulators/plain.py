"""Whatever a function returns, as curves and the types that JSON has."""

import math
import sys
from contextlib import suppress
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import Any

from saea.curves import MOST_VALUES, Curve, compact, left_out

_PLAIN = frozenset((float, bool, str, type(None), Curve))
_DEPTH = 8  # of nested outputs; it ends a cycle


def plain(value: Any, depth: int = _DEPTH) -> Any:
    """A copy of the value in those types. It never raises: the rest becomes text."""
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
    if hasattr(value, "items") and not _is_numbered_series(value):
        return {
            str(name): "..." if each is value else plain(each, depth)
            for name, each in value.items()
        }
    if isinstance(value, list | tuple):
        if (curve := compact(value)) is not value:
            return curve
        return compact(["..." if each is value else plain(each, depth) for each in value])
    if (size := math.prod(getattr(value, "shape", ()))) > MOST_VALUES:
        return left_out(size)
    if size > 1 and _is_array_of_floats(value):  # the usual curve, kept quick
        return Curve(value.astype(float, copy=False).tobytes(), shape=value.shape)
    if hasattr(value, "tolist"):  # arrays, tensors and their scalars
        with suppress(Exception):
            if type(listed := value.tolist()) is not type(value):
                return plain(listed, depth)
    return float(value)


def _is_numbered_series(value: Any) -> bool:
    """Whether it is a pandas Series that is a row of values, and not values by name."""
    return hasattr(value, "tolist") and not all(isinstance(label, str) for label in value.index)


def _is_array_of_floats(value: Any) -> bool:
    """A subclass, such as a masked array, may hold more than its values."""
    numpy = sys.modules.get("numpy")  # whoever made an array has imported it
    return numpy is not None and type(value) is numpy.ndarray and value.dtype.kind == "f"
