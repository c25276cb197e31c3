"""FLORIS: six 5 MW turbines steer their wakes past those behind them."""

from functools import cache

import numpy as np
from floris import FlorisModel

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

EAST = [0, 100, 600, 750, 1250, 1350, 1900, 2000]  # m; the wind is from the west
NORTH = [0, 260, 20, 230, -25, 270, 10, 250]


@cache
def farm_for(designs: int) -> FlorisModel:
    """A farm that works out this many settings at once, each as one of its wind conditions."""
    settings = FlorisModel.get_defaults()
    for effect in ("secondary_steering", "yaw_added_recovery", "transverse_velocities"):
        settings["wake"][f"enable_{effect}"] = False
    settings["farm"] |= {"layout_x": EAST, "layout_y": NORTH}
    wind = {"wind_directions": 270.0, "wind_speeds": 9.0, "turbulence_intensities": 0.06}
    settings["flow_field"] |= {key: [value] * designs for key, value in wind.items()}
    return FlorisModel(settings)


def wind_farm() -> Benchmark:
    """The farm's power against the root mean square of the yaw angles, which stands for wear."""

    def simulate(x: Array) -> Array:
        yaws = np.pad(np.atleast_2d(x), [(0, 0), (0, 2)])  # the last two shade nobody
        farm = farm_for(len(yaws))
        farm.set_operation(yaw_angles=yaws)
        farm.run()
        return np.squeeze([-farm.get_farm_power() / 1e6, np.sqrt(np.mean(yaws**2, axis=1))])

    return continuous(simulate, [(-25, 35)] * 6, vectorised=True)
