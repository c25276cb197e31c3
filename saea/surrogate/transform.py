"""The transform of a response, z = (asinh((y - anchor) / unit) - mean) / deviation.

With a large unit it is linear. With the anchor beyond the values it is a shifted logarithm, and
with the anchor among them it tames both tails.
"""

from typing import NamedTuple

import numpy as np

from saea.problem.variables import Array

_LINEAR_UNIT = 8  # interquartile ranges: within this, asinh is nearly straight
_UNBENT = 1e12  # interquartile ranges: within this, asinh is straight to the last digit
_REACH = 1.5  # e-folds beyond the values seen; further out, an exponential would run away
_HUGE = 1e150  # squares of larger values overflow
LARGEST = 1e303  # larger responses count as this, which leaves room for their sums and units
_FIRST = 10  # values; about as many as a start has
_RESOLUTION = 1e-6  # of the usual gap between two values; a smaller difference is rounding


class Transform(NamedTuple):
    """Its fields are numbers, or columns that transform a response per row."""

    anchor: Array
    unit: Array
    mean: Array
    deviation: Array
    lowest: Array  # beyond these values of the asinh, the inverse goes on in a straight line
    highest: Array

    @classmethod
    def fitted(cls, y: Array, anchor: float, unit: float) -> "Transform":
        bent = np.arcsinh(ratio(y, anchor, unit))
        deviation = bent.std() if np.ptp(bent) else 1e-12 * max(abs(bent[0]), 1e-100)
        reach = bent.min(initial=0) - _REACH, bent.max(initial=0) + _REACH
        return cls(*np.array([anchor, unit, bent.mean(), deviation, *reach]))

    @classmethod
    def by_row(cls, y: Array, unit: Array) -> "Transform":
        """For each row of `y`, with its anchor at zero."""
        bent = np.arcsinh(y / unit)
        low, high = bent.min(axis=1, keepdims=True), bent.max(axis=1, keepdims=True)
        deviation = np.maximum(bent.std(axis=1, keepdims=True), 1e-12 * np.abs(high) + 1e-100)
        mean = bent.mean(axis=1, keepdims=True)
        return cls(np.zeros_like(unit), unit, mean, deviation, low - _REACH, high + _REACH)

    @classmethod
    def linear(cls, y: Array) -> "Transform":
        """z is y less its median, in interquartile ranges."""
        middle, unit = linear_start(y)
        quartiles = unit / _LINEAR_UNIT
        unit = min(float(quartiles) * _UNBENT, LARGEST)
        return cls(*np.array([middle, unit, 0, quartiles / unit, 0, 0]))

    def forward(self, y: Array) -> Array:
        return (np.arcsinh(ratio(y, self.anchor, self.unit)) - self.mean) / self.deviation

    def log_slopes(self, y: Array) -> Array:
        """log(dy / dz), which makes the likelihoods of models with other transforms comparable."""
        root = np.hypot(1, ratio(y, self.anchor, self.unit))
        return np.log(self.deviation) + np.log(self.unit) + np.log(root)

    def inverse(self, z: Array) -> Array:
        bent = z * self.deviation + self.mean
        held = np.minimum(np.maximum(bent, self.lowest), self.highest)
        with np.errstate(over="ignore"):
            y = self.anchor + self.unit * (np.sinh(held) + np.cosh(held) * (bent - held))
        return np.minimum(np.maximum(y, -LARGEST), LARGEST)


def ratio(y: Array, anchor: float | Array, unit: float | Array, most: float = _HUGE) -> Array:
    """(y - anchor) / unit, held between -most and most."""
    with np.errstate(over="ignore"):
        return np.minimum(np.maximum((y - anchor) / unit, -most), most)


def usual_gap(y: Array) -> float:
    """A small but real difference between two values of a response, in the order of their runs.

    A search crowds its designs where the values are best, often on a bound, until most values
    differ by rounding alone. So only the first values say what a real difference is.
    """
    gaps = np.sort(np.diff(np.sort(y[:_FIRST])))
    return float(gaps[len(gaps) // 4])


def resolution(y: Array) -> float:
    return _RESOLUTION * usual_gap(y)


def linear_start(y: Array) -> tuple[float, float]:
    """The anchor and unit that leave all but wild outliers as they are."""
    low, middle, high = np.quantile(y, [0.25, 0.5, 0.75])
    return middle, _LINEAR_UNIT * max(high - low or np.ptp(y) or abs(middle) or 1.0, usual_gap(y))


def log_start(y: Array) -> tuple[float, float]:
    """The anchor and unit of a logarithm that pulls in the longer tail."""
    side = 1.0 if y.mean() >= np.median(y) else -1.0
    lowest = (side * y).min()
    room = 0.3 * (np.median(side * y) - lowest)
    if room <= resolution(y):
        room = 0.03 * np.ptp(y)
    if 0 < lowest < room and (side * y < 1e-9 * room).sum() < max(2, len(y) // 10):
        room = lowest  # the plain logarithm
    return side * (lowest - room), max(room / 3, np.ptp(y) / _HUGE)
