"""Say why a quantity is no finite number in a run."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from saea.problem.frame import ARRAYS, as_array, is_column, number
from saea.problem.quantities import FunctionQuantity, Quantity
from saea.record import Design


def explain(quantity: Quantity, value: float, design: Design, outputs: Mapping[str, Any]) -> str:
    """`value` is what the quantity has just come to."""
    plainly = f"{quantity.text} is {value}"
    if isinstance(quantity, FunctionQuantity):
        return f"{plainly} ({quantity.error})" if quantity.error else plainly
    if quantity.alias in outputs and not quantity.plain:
        return unusable(quantity.alias, outputs[quantity.alias]) or plainly
    for name in quantity.outputs:
        given = outputs[name]
        at_fault = quantity.plain or name in quantity.curves or type(given) in ARRAYS
        if at_fault and (why := unusable(name, given)):
            return why
    if complaint := quantity.complaint(design, outputs):
        return complaint
    gaps = (_gaps(name, outputs[name]) for name in quantity.curves)
    return plainly + next(filter(None, gaps), "")


def unusable(name: str, given: Any) -> str | None:
    """What is wrong with an output that is neither a curve nor a finite number."""
    array = as_array(given)
    if array is None and not math.isfinite(number(given)):
        hint = ", not a plain number such as 1.5e-6" if isinstance(given, str) else ""
        if type(given) in ARRAYS:
            hint = ", not real numbers in rows of one length"
        shown = given if isinstance(given, float) else f"{given!r:.200}"
        return f"{name} is {shown}{hint}"
    if array is not None and not array.size:
        return f"{name} is {'a column' if is_column(given) else 'an array'} without values"
    return None


def _gaps(name: str, given: Any) -> str:
    array = as_array(given)
    if array is None or np.isfinite(array).all():
        return ""
    places = np.flatnonzero(~np.isfinite(array))
    return (
        f", as {name} is not finite at {len(places)} of its {array.size} values, first at index "
        f"{places[0]} ({array.flat[places[0]]}). Have the simulator give a number there, or leave "
        "that part out with a slice or a mask"
    )
