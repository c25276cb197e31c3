"""AeroSandbox: a glider's wing of two panels, by the vortex-lattice method."""

import aerosandbox as asb
import numpy as np

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

BOUNDS = {
    "half_span": (4, 10),  # m
    "kink": (0.3, 0.8),  # of the half span
    "root_chord": (0.5, 1.5),
    "kink_chord": (0.4, 1.3),
    "tip_chord": (0.15, 0.9),
    "root_angle": (2, 12),  # degrees
    "kink_angle": (0, 12),
    "tip_angle": (-4, 10),
}
WEIGHT, SPEED, STRIPS = 4000, 30, 4  # N; m/s; in a panel


def wing() -> Benchmark:
    """Drag against the bending at the root. It must lift the weight, and stall nowhere."""
    foil, flight = asb.Airfoil("naca0012"), asb.OperatingPoint(velocity=SPEED)
    pressure = flight.dynamic_pressure()

    def simulate(x: Array) -> list[float]:
        stations, chords = x[0] * np.array([0, x[1], 1]), x[2:5]
        sections = [
            asb.WingXSec([-chord / 4, y, 0], chord, twist, foil)
            for y, chord, twist in zip(stations, chords, x[5:], strict=True)
        ]
        plane = asb.Airplane(wings=[asb.Wing(xsecs=sections, symmetric=True)])
        lattice = asb.VortexLatticeMethod(
            plane,
            flight,
            spanwise_resolution=STRIPS,
            spanwise_spacing_function=np.linspace,
            chordwise_resolution=1,
        )
        out = lattice.run()
        lift = lattice.forces_geometry[:, 2]
        local = lift / lattice.areas / pressure
        drag = out["D"] + pressure * lattice.areas @ (0.007 + 0.004 * local**2)
        bending = lift @ np.abs(lattice.vortex_centers[:, 1]) / 2
        return [drag, bending, 1 - out["L"] / WEIGHT, local.max() / 0.9 - 1]

    return continuous(simulate, list(BOUNDS.values()), n_constr=2)
