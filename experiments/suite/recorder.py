"""The one door through which every method reaches a case."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from problems.benchmarks.simulation import Array, Simulation


class Recorder:
    """Logs each design with its noise-free row, and hands the method the noisy one."""

    def __init__(self, simulation: Simulation, seed: int, reference: Array | None = None) -> None:
        self.simulation = simulation
        self.reference = reference  # the point that hypervolumes are scored from, for BoTorch
        self.designs: list[list[Any]] = []
        self.rows: list[Array] = []
        self.seconds = 0.0  # this process's CPU time inside the simulator
        self._rng = np.random.default_rng([seed, 1])  # apart from a method's stream of that seed

    def __call__(self, design: Sequence[Any]) -> Array:
        start = time.process_time()
        row = self.simulation.evaluate(design)
        self.designs.append(list(design))
        self.rows.append(row)
        if self.simulation.noise:
            row = row + self.simulation.noise(row) * self._rng.normal(size=len(row))
        self.seconds += time.process_time() - start
        return row
