"""Arrays of numbers in little room. `unpack` in explorer.js reads them."""

from base64 import b64encode

import numpy as np

from saea.problem.variables import Array

Packed = tuple[float, str]


def pack(values: Array) -> Packed:
    """The value nearest to 0, and the float32 offsets from that.

    Offsets keep both the detail of a narrow band at 2.4 GHz and the small end of a log axis.
    """
    known = values[np.isfinite(values)]
    base = float(known[np.abs(known).argmin()]) if known.size else 0.0
    with np.errstate(over="ignore"):
        return base, b64encode((values - base).astype("<f4").tobytes()).decode()
