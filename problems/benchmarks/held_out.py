"""The cases set aside for the final score. Do not read, run or plot them while tuning."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pymoo.problems import get_problem

from problems.benchmarks.simulation import Array, continuous, from_pymoo
from problems.benchmarks.synthetic import directions, interior, shifted
from saea.benchmark import Benchmark


def first() -> Benchmark:
    """pvlib: three fields of panels and a battery supply a site, on twelve clear days.

    Price against the share of the demand that is bought in, on a limited plot of land.
    """
    import pvlib

    days = pd.date_range("2021-01-01", periods=12, freq="MS", tz="UTC") + pd.Timedelta(days=14)
    hours = np.arange(24) + 0.5
    times = pd.DatetimeIndex([day + pd.Timedelta(hours=h) for day in days for h in hours])
    site = pvlib.location.Location(42, 0, altitude=200)
    sun = site.get_solarposition(times)
    sky = site.get_clearsky(times, model="simplified_solis", solar_position=sun)
    zenith, azimuth = sun[["apparent_zenith", "azimuth"]].to_numpy().T
    ghi, dni, dhi = sky[["ghi", "dni", "dhi"]].to_numpy().T
    demand = 20 + 40 * np.exp(-((hours - 8) ** 2) / 4) + 55 * np.exp(-((hours - 17) ** 2) / 6)  # kW

    def simulate(x: Array) -> list[float]:
        fields, (inverter, battery) = x[:-2].reshape(3, 4), x[-2:]
        direct = np.zeros(len(times))
        for peak, tilt, facing, cover in fields:
            light = pvlib.irradiance.get_total_irradiance(
                tilt, facing, zenith, azimuth, dni, ghi, dhi
            )
            shade = pvlib.shading.shaded_fraction1d(
                zenith, azimuth, facing - 90, tilt, collector_width=1, pitch=1 / cover
            )
            sunlight = light["poa_diffuse"] + light["poa_direct"] * (1 - shade)
            cell = pvlib.temperature.faiman(sunlight, 18)
            direct += pvlib.pvsystem.pvwatts_dc(sunlight, cell, peak, -0.004)
        surplus = pvlib.inverter.pvwatts(direct, inverter).reshape(12, 24) - demand
        spare, short = np.maximum(surplus, 0).sum(axis=1), np.maximum(-surplus, 0).sum(axis=1)
        bought = np.maximum(short - 0.9 * np.minimum(spare, battery), 0).mean() / demand.sum()
        land = (fields[:, 0] / 0.2 / fields[:, 3]).sum()  # square metres
        price = 0.7 * fields[:, 0].sum() + 0.2 * inverter + 0.3 * battery + 0.02 * land
        return [price, bought, land / 2000 - 1]

    field = [(5, 100), (5, 70), (70, 290), (0.2, 0.9)]
    return continuous(simulate, [*field * 3, (20, 250), (0, 500)], n_constr=1)


def second() -> Benchmark:
    """Shifted DTLZ4: nearly all of the box maps to one corner of the front."""
    return shifted("dtlz4", 8, 3, seed=21)


def third() -> Benchmark:
    """WFG9: deceptive, multimodal and not separable."""
    rays = directions(2)
    front = [2, 4] * rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return from_pymoo(get_problem("wfg9", n_var=8, n_obj=2), front=front)


def fourth() -> Benchmark:
    """Rotated, ill-conditioned ZDT3 in 20 variables: a front in five pieces."""
    case = interior("zdt3", 20, seed=23, rotate=True, condition=30)
    return replace(case, front=get_problem("zdt3").pareto_front(n_points=500))
