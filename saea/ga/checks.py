"""Checks of the arguments that users give."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from saea.errors import InputError

# Wide integers, so that a user's arithmetic on bits neither overflows nor turns into logic.
Bits = NDArray[np.int64]


def as_bits(bits: ArrayLike, length: int | None = None) -> Bits:
    """Text such as "10110", a list of such texts, or an array, with a string on the last axis."""
    try:
        array = np.asarray(bits)
        if array.dtype.kind == "U":
            array = np.array([list(text) for text in array.flat], int).reshape(*array.shape, -1)
    except ValueError:
        array = np.array(None)  # ragged, or not digits
    if array.ndim == 0 or not ((array == 0) | (array == 1)).all():
        raise InputError(f"expected strings of 0s and 1s, all of one length, got {bits!r:.80}")
    if length is not None and array.shape[-1] != length:
        raise InputError(f"expected strings of {length} bits, got {array.shape[-1]} bits")
    return array.astype(np.int64)


def check_chances(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise InputError(f"{name} must be a probability from 0 to 1, got {value!r}")
