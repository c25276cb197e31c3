"""Numbers from bit fields. The first bit is the most significant."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from saea.errors import InputError
from saea.ga.checks import as_bits


def to_int(bits: ArrayLike, gray: bool = False) -> Any:
    """The unsigned integer that `bits` code, in Gray code if `gray`; an array for a population.

    >>> to_int("110"), to_int("110", gray=True)
    (6, 4)
    """
    digits = as_bits(bits)
    if gray:
        digits = np.bitwise_xor.accumulate(digits, axis=-1)
    length = digits.shape[-1]
    # Past 31 bits a square would overflow int64 in silence, so Python's integers take over.
    weights = np.array([1 << k for k in reversed(range(length))], object if length > 31 else int)
    values = digits @ weights
    return int(values) if digits.ndim == 1 else values


def to_real(bits: ArrayLike, low: float, high: float, gray: bool = False) -> Any:
    """The number that `bits` code, of 2^length evenly spaced from `low` (all 0s) to `high`.

    >>> print(to_real("01", low=0, high=6))
    2.0
    """
    digits = as_bits(bits)
    if not digits.shape[-1]:
        raise InputError("a field needs at least one bit, got none")
    share = np.asarray(to_int(digits, gray) / (2 ** digits.shape[-1] - 1), dtype=float)
    return (1 - share) * low + share * high


def decode(
    bits: ArrayLike, fields: Sequence[tuple[int, float, float]], gray: bool = False
) -> NDArray[np.float64]:
    """The reals in consecutive `fields` of `bits`, each field given as (length, low, high).

    >>> decode("011", [(2, 0, 6), (1, -1, 1)])
    array([2., 1.])
    """
    ends = np.cumsum([length for length, _, _ in fields])
    pieces = np.split(as_bits(bits, ends[-1]), ends[:-1], axis=-1)
    values = [to_real(p, low, high, gray) for p, (_, low, high) in zip(pieces, fields, strict=True)]
    return np.stack(values, axis=-1)
