"""The yield of a design: the share of its copies, built within the tolerances, that is feasible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saea.problem.assessment import assess
from saea.problem.problem import Problem
from saea.problem.variables import Array, Mask
from saea.record import Cause, Evaluation, Status
from saea.text import percent

NEARLY = 0.02  # about the error of a predicted yield, so designs this close are as good
_Z_95 = 1.96
_UNFINISHED = (Status.PENDING, Status.PARTIAL)
_NOT_THE_COPYS = (Cause.EXCLUDED, Cause.MACHINE, Cause.SETUP)


@dataclass(frozen=True)
class MeasuredYield:
    """Of `built` copies, `passed` met every constraint. `missed` counts the others by cause."""

    passed: int
    built: int
    missed: dict[str, int]  # by constraint, or "failed"; a copy may miss several

    @property
    def share(self) -> float:
        return self.passed / self.built

    @property
    def low(self) -> float:
        return _wilson(self.passed, self.built)

    @property
    def high(self) -> float:
        return 1 - _wilson(self.built - self.passed, self.built)

    def __str__(self) -> str:
        interval = f"95 % interval {percent(self.low)} to {percent(self.high)}"
        return f"{shown(self.share)} ({self.passed:,} of {self.built:,} copies; {interval})"


def shown(share: float) -> str:
    """Rounded down, so that a yield which misses its mark never seems to reach it."""
    return f"{math.floor(1000 * share + 1e-9) / 10:g} %"


def _wilson(k: int, n: int) -> float:
    """The low end of Wilson's interval: (k + z^2/2 - z sqrt(k (n - k) / n + z^2/4)) / (n + z^2)."""
    half = _Z_95 * math.sqrt(k * (n - k) / n + _Z_95**2 / 4)
    return (k + _Z_95**2 / 2 - half) / (n + _Z_95**2) if k else 0.0


def measure(problem: Problem, copies: Sequence[Evaluation]) -> MeasuredYield | None:
    """Judge a design's copies as built, which may lie outside the bounds. None if none is known."""
    found = assess(problem, copies)
    broken = found.margins > 0
    missing = broken.any(axis=1)
    ended = np.array([one.status not in _UNFINISHED for one in copies], dtype=bool)
    counts = np.array([one.cause not in _NOT_THE_COPYS for one in copies], dtype=bool)
    built = counts & (ended | missing)
    if not built.any():
        return None
    passed = built & np.isfinite(found.violation) & ~missing
    missed = dict(zip(problem.constraints, broken[built].sum(axis=0).tolist(), strict=True))
    missed["failed"] = int((built & ~passed & ~missing).sum())
    return MeasuredYield(
        int(passed.sum()), int(built.sum()), {k: n for k, n in missed.items() if n}
    )


@dataclass(frozen=True)
class Yields:
    """A value per design, NaN where there is none. Only feasible designs get a prediction."""

    least: float  # the problem's `min_yield`
    predicted: Array
    measured: dict[int, MeasuredYield]  # by row

    @property
    def shares(self) -> Array:
        """The measured yields."""
        shares = np.full(len(self.predicted), np.nan)
        shares[list(self.measured)] = [one.share for one in self.measured.values()]
        return shares

    @property
    def counted(self) -> Array:
        """The prediction, unless a measurement's interval rules it out: then the measured share."""
        counted = self.predicted.copy()
        for row, one in self.measured.items():
            if not one.low <= counted[row] <= one.high:
                counted[row] = one.share
        return counted

    def preferred(self, among: Mask) -> Mask:
        """Those that reach `least` or, if none does, have nearly the highest yield."""
        counted = np.where(among, self.counted, np.nan)
        if np.isnan(counted).all():
            return among
        highest = np.nanmax(counted)
        return counted >= (self.least if highest >= self.least else highest - NEARLY)

    def in_words(self, row: int) -> str:
        """'predicted yield of 97 %', and what was measured; empty if neither is known."""
        words = []
        if not np.isnan(self.predicted[row]):
            words.append(f"predicted yield of {shown(self.predicted[row])}")
        if row in self.measured:
            words.append(f"measured yield of {self.measured[row]}")
        return " and a ".join(words)
