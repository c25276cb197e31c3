"""CoolProp: a propane heat pump with two stages, a flash tank and a subcooler."""

import CoolProp
import numpy as np

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

BOUNDS = {
    "evaporating": (255, 276),  # K
    "condensing": (325, 355),
    "middle": (0.15, 0.85),  # where the flash tank's temperature lies between those
    "superheat": (1, 15),
    "subcooling": (0.5, 30),
    "brine_drop": (1, 8),
}
BRINE, WATER_IN, WATER_OUT = 283.0, 308.0, 333.0  # K
DUTY = 1e5  # W


def heat_pump() -> Benchmark:
    """The coefficient of performance against price, with 2 K or more across each exchanger."""
    fluid = CoolProp.AbstractState("HEOS", "Propane")

    def saturated(kelvin: float, quality: float) -> tuple[float, float]:
        fluid.update(CoolProp.QT_INPUTS, quality, kelvin)
        return fluid.p(), fluid.hmass()

    def enthalpy(pressure: float, kelvin: float) -> float:
        fluid.update(CoolProp.PT_INPUTS, pressure, kelvin)
        return fluid.hmass()

    def compressed(pressure: float) -> float:
        """The work per kg to bring the fluid's present state to this pressure."""
        before, efficiency = fluid.hmass(), 0.8 - 0.02 * (pressure / fluid.p() - 2) ** 2
        fluid.update(CoolProp.PSmass_INPUTS, pressure, fluid.smass())
        return (fluid.hmass() - before) / max(efficiency, 0.3)

    def conductance(heat: Array, differences: Array) -> float:
        apart = np.maximum(differences, 0.2)
        return (np.diff(heat) / np.sqrt(apart[1:] * apart[:-1])).sum()

    def simulate(x: Array) -> list[float]:
        cold, hot, middle, superheat, subcooling, drop = x
        low, dry = saturated(cold, 1)
        high, dew = saturated(hot, 1)
        bubble = saturated(hot, 0)[1]
        between = cold + middle * (hot - subcooling - cold)
        tank, liquid = saturated(between, 0)
        vapour = saturated(between, 1)[1]
        outlet = enthalpy(high, hot - subcooling)
        suction, density = enthalpy(low, cold + superheat), fluid.rhomass()
        share = (vapour - outlet) / (vapour - liquid)  # of the flow, through the evaporator
        first = compressed(tank)
        mixed = share * (suction + first) + (1 - share) * vapour
        fluid.update(CoolProp.HmassP_INPUTS, mixed, tank)
        second = compressed(high)
        fluid.update(CoolProp.HmassP_INPUTS, mixed + second, high)
        flow = DUTY / (mixed + second - outlet)
        given = flow * (np.array([outlet, bubble, dew, mixed + second]) - outlet)
        water = WATER_IN + (WATER_OUT - WATER_IN) * given / DUTY
        above = [hot - subcooling, hot, hot, fluid.T()] - water
        taken = share * flow * (np.array([liquid, dry, suction]) - liquid)
        below = BRINE - drop * (1 - taken / taken[-1]) - [cold, cold, cold + superheat]
        power = flow * (share * first + second) + 0.05 * taken[-1] / drop**2
        area = (conductance(given, above) + conductance(taken, below)) / 1500
        price = 0.8 * area**0.8 + 150 * (share * flow / density) ** 0.8
        return [-DUTY / power, price, 1 - above.min() / 2, 1 - below.min() / 2]

    return continuous(simulate, list(BOUNDS.values()), n_constr=2)
