"""Problems whose variables scatter as built, for experiments/tolerances.py."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from problems.benchmarks import circuits, small
from problems.benchmarks.simulation import Array


@dataclass(frozen=True)
class Toleranced:
    """`simulate` gives a row per design: one or two objectives, then constraints (ok at <= 0)."""

    simulate: Callable[[Array], Array]
    bounds: dict[str, tuple[float, float]]
    n_obj: int
    tolerances: list[float]  # three standard deviations, in % of each value
    budget: int
    copies: int  # that a true yield is measured with
    log: bool = False  # whether the study's variables are on log scales

    def built(self, x: Array, normal: Array) -> Array:
        """The true constraints of a copy of the design for each row of standard normal draws."""
        return self.simulate(x * (1 + normal * self.tolerances / 300))[:, self.n_obj :]

    def passes(self, x: Array, normal: Array) -> Array:
        """Which of those copies meet every limit. One that fails to run is a miss."""
        return (self.built(x, normal) <= 0).all(axis=1)

    def true_yield(self, x: Array, seed: int) -> float:
        normal = np.random.default_rng(seed).normal(size=(self.copies, len(x)))
        return self.passes(x, normal).mean()


def amplifier(X: Array) -> Array:
    """The least power for 75 dB, 20 MHz and a phase margin of 60 degrees, on ngspice."""
    floors = {"gain_db": 75, "ugbw_hz": 2e7, "pm_deg": 60, "vov_in": 0.1, "vov_drive": 0.1}
    runs = [circuits.op_amp(x) for x in X]
    return np.array([[out["power_w"], *(1 - out[y] / floors[y] for y in floors)] for out in runs])


def spring(X: Array) -> Array:
    """Length against stress, with a rate that has a limit on either side."""
    return np.transpose(small.valve_spring.simulate(X))


def motor(X: Array) -> Array:
    """Mass against loss, whatever the magnets weigh."""
    return np.delete(np.transpose(small.motor.simulate(X)), 2, axis=1)


TOLERANCED = {
    "amplifier": Toleranced(amplifier, circuits.AMPLIFIER, 1, [3] * 10, 150, 1000, log=True),
    "spring": Toleranced(spring, small.valve_spring.bounds, 2, [1, 1, 2], 60, 20_000),
    "motor": Toleranced(motor, small.motor.bounds, 2, [1, 1, 10, 5, 3, 5, 5], 100, 20_000),
}
