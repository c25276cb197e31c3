"""python-control: a PID controller and a notch, on a drive with a flexible shaft and a delay."""

import control
import numpy as np

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

BOUNDS = {  # the first five are decimal logarithms
    "gain": (0, 2.5),
    "integral_time": (-1, 1),
    "derivative_time": (-1.5, 0),
    "filter": (1.3, 3),  # rad/s
    "notch": (1.4, 2.1),
    "depth": (0.02, 1),
    "width": (0.1, 1),
}
OMEGA = np.geomspace(0.1, 3000, 500)


def servo() -> Benchmark:
    """The worst response to a load against the noise in the drive, in dB. It must be robust."""
    flexible = control.tf([3600], [1, 4.8, 3600]) * control.tf(*control.pade(0.008, 2))
    plant = control.tf([1], [1, 1, 0]) * flexible
    response = plant(1j * OMEGA)

    def simulate(x: Array) -> list[float]:
        (gain, integral, derivative, corner, notch), (depth, width) = 10 ** x[:5], x[5:]
        zeros = gain * np.array([derivative, 1, 1 / integral])
        pid = control.tf(zeros, [corner**-2, 1.4 / corner, 1, 0])
        trap = control.tf(*([1, 2 * zeta * notch, notch**2] for zeta in (depth * width, width)))
        controller = pid * trap
        slowest = control.feedback(controller * plant).poles().real.max()
        action = controller(1j * OMEGA)
        sensitivity = np.abs(1 / (1 + action * response))
        noise = np.sqrt(np.trapezoid(np.abs(action * sensitivity) ** 2, OMEGA))
        peak = np.abs(response * sensitivity).max()
        return [*20 * np.log10([peak, noise]), sensitivity.max() / 1.7 - 1, slowest + 0.3]

    return continuous(simulate, list(BOUNDS.values()), n_constr=2)
