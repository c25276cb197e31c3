"""Packages' cases set aside for the final score. Do not read, run or plot them while tuning."""

import numpy as np

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark


def first() -> Benchmark:
    """Cantera: a gas turbine's burner of two stirred stages, with water and recycled exhaust.

    Nitric oxide against the fuel for a kg of hot gas. Each stage is at equilibrium but for the
    oxide, which forms at Zeldovich's rate, and the monoxide, which burns at Dryer and Glassman's.
    """
    import cantera as ct

    names = ("CH4", "O2", "N2", "H2O", "CO2", "CO", "H2", "OH", "O", "H")
    species = [one for one in ct.Species.list_from_file("gri30.yaml") if one.name in names]
    gas, pressure = ct.Solution(thermo="ideal-gas", species=species), 15e5

    def stream(kelvin: float, fractions: str, kg: float) -> ct.Quantity:
        gas.TPY = kelvin, pressure, fractions
        return ct.Quantity(gas, mass=kg, constant="HP")

    def simulate(x: Array) -> list[float]:
        fuel, early_fuel, early_air, steam, exhaust, *milliseconds = x
        air = "O2: 0.233, N2: 0.767"
        mixture = stream(500, "H2O: 1", steam) + stream(450, "N2: 6, CO2: 1, H2O: 1", exhaust)
        oxide, shares = 0.0, ((early_fuel, early_air), (1 - early_fuel, 1 - early_air))
        for (of_fuel, of_air), time in zip(shares, milliseconds, strict=True):
            mixture += stream(300, "CH4: 1", fuel * of_fuel) + stream(700, air, of_air)
            mixture.equilibrate("HP")
            phase = mixture.phase
            o, n2, o2, h2o = phase["O", "N2", "O2", "H2O"].concentrations  # kmol/m3
            oxide += 3.6e8 * np.exp(-38370 / phase.T) * o * n2 * time * mixture.volume
        burning = 2.2e9 * np.exp(-20130 / phase.T) * np.sqrt(h2o) * o2**0.25 * time
        ppm = 1e6 * oxide / mixture.moles
        limits = [1 - phase.T / 1750, 1 - burning / 1000, ppm / 50 - 1]
        return [ppm, fuel / mixture.mass + 1e-4 * sum(milliseconds), *limits]

    bounds = [(0.022, 0.04), (0.3, 0.95), (0.3, 0.95), (1e-3, 0.1), (1e-3, 0.2), (1, 8), (1, 20)]
    return continuous(simulate, bounds, n_constr=3)


def second() -> Benchmark:
    """fluids: a pumped main with four draw-offs. Price, power and the age of the water."""
    from fluids import one_phase_dP
    from fluids.fittings import contraction_sharp, diffuser_sharp

    lengths = np.array([900, 1400, 700, 1600])  # m
    flows, heights = np.array([120, 85, 50, 20]), np.array([5, 18, 9, 14])  # kg/s; m

    def simulate(x: Array) -> list[float]:
        bores, booster = x[:4], x[4]
        speeds = flows / (250 * np.pi * bores**2)
        pipes = zip(flows, bores, lengths, strict=True)
        drops = np.array([one_phase_dP(m, 1000, 1e-3, d, 2e-4, length) for m, d, length in pipes])
        for i in range(1, 4):
            step = contraction_sharp if bores[i] < bores[i - 1] else diffuser_sharp
            drops[i] += step(bores[i - 1], bores[i]) * 500 * speeds[i - 1 : i + 1].max() ** 2
        needed = (drops.cumsum() / 9810 + heights + 20 - booster * np.array([0, 0, 1, 1])).max()
        power = 9.81e-3 * (needed * flows[0] + booster * flows[2]) / 0.75
        price = 1.1 * lengths @ bores**1.5 + 15 * booster**0.6
        return [price, power, (lengths / speeds).sum() / 3600, needed / 90 - 1]

    bounds = [(0.18, 0.5), (0.15, 0.45), (0.12, 0.4), (0.08, 0.3), (0, 60)]
    return continuous(simulate, bounds, n_obj=3, n_constr=1)
