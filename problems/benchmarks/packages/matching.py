"""scikit-rf: three lengths of line and a shorted stub match an antenna from 1.6 to 2.6 GHz."""

import numpy as np
import skrf
from skrf.media import DefinedGammaZ0

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

BOUNDS = [(20, 120)] * 4 + [(2, 50)] * 4  # ohms, then mm


def matching() -> Benchmark:
    """The worst reflection in the band against the length of the lines."""
    band = skrf.Frequency(1.6, 2.6, 21, "GHz")
    medium = DefinedGammaZ0(band, z0_port=50, z0=50, gamma=0.2 + 1j * band.w / 2e8)
    impedance = 15 + 1j * (band.w * 2e-9 - 1 / (band.w * 2.5e-12))
    antenna = medium.load((impedance - 50) / (impedance + 50))

    def simulate(x: Array) -> list[float]:
        ohms, lengths = x.reshape(2, 4)
        *lines, stub = (medium.line(mm, "mm", z0=z) for z, mm in zip(ohms, lengths, strict=True))
        shunt = medium.shunt(stub ** medium.short())
        reflection = skrf.network.cascade_list([*lines[:2], shunt, lines[2], antenna]).s
        return [np.abs(reflection).max(), lengths.sum()]

    return continuous(simulate, BOUNDS)
