"""tmm: a window's coating of two silver films between three oxides."""

import numpy as np
from tmm import coh_tmm

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

BOUNDS = [(5, 90), (4, 22), (20, 140), (4, 22), (5, 90)]  # nm
VISIBLE, INFRARED = (450, 500, 550, 600, 650), (800, 1000, 1400)


def coating() -> Benchmark:
    """The light that passes against the sun's heat that does, with little tint."""

    def passed(x: Array, wavelength: float) -> float:
        energy = 1240 / wavelength  # eV
        silver = np.sqrt(4 - 9.0**2 / (energy**2 + 0.08j * energy))  # Drude
        indices = [1, 2.1, silver, 2.1, silver, 2.1, 1.52]
        return coh_tmm("s", indices, [np.inf, *x, np.inf], 0, wavelength)["T"]

    def simulate(x: Array) -> list[float]:
        light, heat = ([passed(x, each) for each in band] for band in (VISIBLE, INFRARED))
        return [-np.mean(light), np.mean(heat), np.ptp(light) / 0.15 - 1, 1 - np.mean(light) / 0.5]

    return continuous(simulate, BOUNDS, n_constr=2)
