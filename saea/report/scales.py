"""How a set of numbers is best shown: on which scale, how close up, and to how many digits."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from saea.problem.variables import Array

LOG_RATIO = 1e3  # positive values that span more than this read better on a log axis
ROUND_OFF = 1e-14  # of the larger values; what is smaller may be a zero that was computed
CRAMPED = 0.4  # a front that fills less of an axis than this is shown close up
HUGE = 1e300  # Plotly draws nothing much larger
PLAIN = (1e-4, 1e9)  # the sizes that read well without an exponent
DIGITS = 4


@dataclass(frozen=True)
class Axis:
    title: str
    log: bool = False
    span: tuple[float, float] | None = None  # the first view, in units or their decades, or all
    unit: float = 1  # values are drawn as multiples of this
    digits: int = DIGITS

    @property
    def label(self) -> str:
        unit = f", in units of {self.unit:g}" if self.unit != 1 else ""
        return self.title + unit + (", log scale" if self.log else "")


def fit_axis(title: str, values: ArrayLike, focus: ArrayLike = ()) -> Axis:
    """It starts close up on `focus`, if the other values would squeeze that into a corner."""
    every, near = _known(values), _known(focus)
    log, shown = wants_log(every), max(digits(every), min(digits(near), 2 * DIGITS))
    size = np.abs(near if len(near) else every).max(initial=0)
    unit = 10.0 ** math.floor(math.log10(size)) if size > HUGE and not log else 1
    every, near = (np.log10(x) if log else np.clip(x / unit, -HUGE, HUGE) for x in (every, near))
    width = np.ptp(near) if len(near) else 0
    if width == 0 or width >= CRAMPED * np.ptp(every):
        return Axis(title, log, None, unit, shown)
    low = max(near.min() - 0.6 * width, every.min()) - 0.08 * width
    high = min(near.max() + 0.6 * width, every.max()) + 0.08 * width
    return Axis(title, log, (float(low), float(high)), unit, shown)


def wants_log(values: ArrayLike) -> bool:
    """Whether the values are all positive and span many decades, not by outliers or round-off."""
    known = _known(values)
    if not len(known) or known.min() <= 0 or known.max() > HUGE:
        return False
    low, high = np.quantile(known, [0.05, 0.95])
    zeros, between, large = np.bincount(
        np.digitize(known, [high * ROUND_OFF, high * ROUND_OFF**0.5]), minlength=3
    )
    # Values that truly fall that low pass through the decades between.
    has_round_off = zeros and between < large // 4
    return bool(high / LOG_RATIO > low and not has_round_off)


def digits(values: ArrayLike) -> int:
    """The significant digits that show about a thousandth of the values' range."""
    halves = _known(values) / 2  # their range cannot overflow
    if not len(halves) or not (spread := np.ptp(halves)):
        return DIGITS
    size = np.abs(halves).max()
    needed = DIGITS + max(math.floor(math.log10(size / spread)), 0)
    return DIGITS if spread < 10 * ROUND_OFF * size else min(needed, 14)


def wants_exponent(values: ArrayLike) -> bool:
    """Whether a tenth of the values need one, zeros and round-off apart. Then all get one."""
    sizes = np.abs(_known(values))
    if not wants_log(sizes) and len(sizes):
        sizes = sizes[sizes > ROUND_OFF * np.quantile(sizes, 0.9)]
    return bool(((sizes < PLAIN[0]) | (sizes >= PLAIN[1])).sum() > 0.1 * len(sizes))


def _known(values: ArrayLike) -> Array:
    numbers = np.asarray(values, dtype=float)
    return numbers[np.isfinite(numbers)]
