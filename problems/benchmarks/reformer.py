"""Cantera: an autothermal methane reformer and two shift reactors, each at equilibrium."""

import cantera as ct
import numpy as np

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

BOUNDS = {
    "steam": (0.5, 5),  # moles per mole of methane
    "oxygen": (0, 0.8),
    "preheat": (600, 1100),  # K
    "firing": (0, 250),  # kJ per mole of methane, through the reformer's wall
    "pressure": (5, 35),  # bar
    "quench": (0, 2),  # moles of steam added before the shift
    "first_shift": (570, 750),  # inlet, K
    "second_shift": (450, 600),
}
SHIFTING = ("H2", "H2O", "CO", "CO2")  # the shift catalyst leaves methane alone
STEAM_KJ, OXYGEN_KJ = 44.0, 60.0  # to raise a mole of steam, to separate a mole of oxygen
RECOVERED = 0.5  # of the heat that the coolers remove


def reformer() -> Benchmark:
    """Hydrogen yield against energy bought, with limits on temperature and carbon monoxide."""
    ct.suppress_thermo_warnings()  # one corner of the box, far from feasible, passes 3,500 K
    species = {one.name: one for one in ct.Species.list_from_file("gri30.yaml")}
    gas, shift = (
        ct.Solution(thermo="ideal-gas", species=[species[name] for name in names])
        for names in ((*SHIFTING, "CH4", "O2"), SHIFTING)
    )

    def fill(phase: ct.Solution, moles: Array, kelvin: float, bar: float) -> float:
        """Set the state, and return the stream's enthalpy in kJ."""
        phase.TPX = kelvin, 1e5 * bar, moles
        return phase.enthalpy_mole * moles.sum() / 1e6

    def react(phase: ct.Solution, moles: Array, heat: float = 0) -> Array:
        grams = moles @ phase.molecular_weights
        phase.HP = phase.h + 1e6 * heat / grams, phase.P
        phase.equilibrate("HP")
        return phase.X * grams / phase.mean_molecular_weight

    def simulate(x: Array) -> list[float]:
        steam, oxygen, preheat, firing, bar, quench, *inlets = x
        feed = np.array([0, steam, 0, 0, 1, oxygen])
        energy = firing - fill(gas, feed, 400, bar) + fill(gas, feed, preheat, bar)
        energy += STEAM_KJ * (steam + quench) + OXYGEN_KJ * oxygen
        stream = react(gas, feed, firing)[:4] + np.array([0, quench, 0, 0])
        hottest = kelvin = gas.T
        for inlet in inlets:
            cooling = fill(shift, stream, kelvin, bar) - fill(shift, stream, inlet, bar)
            energy -= cooling * (RECOVERED if cooling > 0 else 1)
            stream = react(shift, stream)
            kelvin = shift.T
        energy += 4 * stream[0] * np.log(35 / bar)  # compressing the hydrogen to 35 bar
        monoxide = stream[2] / (stream.sum() - stream[1])
        return [-stream[0], energy, hottest / 1200 - 1, monoxide / 0.005 - 1]

    return continuous(simulate, list(BOUNDS.values()), n_constr=2)
