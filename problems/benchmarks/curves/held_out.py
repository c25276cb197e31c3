"""The problems with formulas that are set aside. Do not read, run or plot them while tuning."""

from typing import Any

import numpy as np
from scipy.linalg import solve_banded

from problems.benchmarks.curves.definition import CurveProblem, rms
from saea import Real


def antenna() -> CurveProblem:
    """A symmetric line of ten radiators: low side lobes against a narrow beam."""
    angle = np.linspace(0, 90, 181)  # degrees from broadside

    def simulate(**x: float) -> dict[str, Any]:
        feeds = np.array([x[f"feed{i}"] for i in range(5)])
        gaps = np.array([x[f"gap{i}"] for i in range(5)])  # wavelengths
        places = np.cumsum(gaps) - gaps[0] / 2
        field = np.cos(2 * np.pi * np.outer(np.sin(np.radians(angle)), places)) @ feeds
        power = (field / feeds.sum()) ** 2
        return {"angle": angle, "db": 10 * np.log10(power + 1e-5)}

    return CurveProblem(
        {f"feed{i}": Real(0.2, 1) for i in range(5)}
        | {f"gap{i}": Real(0.4, 0.8) for i in range(5)},
        simulate,
        {"max(db[angle >= 14])": "min", "interp(4, angle, db)": "min"},
        lambda angle, db: [db[angle >= 14].max(), np.interp(4, angle, db)],
    )


def fin() -> CurveProblem:
    """An aluminium fin that carries three chips. A longer fin has more cells."""
    chips = {0.1: 9, 0.45: 14, 0.8: 6}  # watts, by the place along the fin
    width, conductivity, film = 0.1, 170, 45

    def simulate(length: float, **thickness: float) -> dict[str, Any]:
        cells = round(length)  # of about a millimetre
        step = 1e-3 * length / cells
        place = (np.arange(cells) + 0.5) / cells
        thick = 1e-3 * np.interp(place, np.linspace(0, 1, 8), list(thickness.values()))
        heat = np.zeros(cells)
        for centre, watts in chips.items():
            spread = np.exp(-(((place - centre) * length / 4) ** 2))
            heat += watts * spread / spread.sum()
        links = conductivity * width * (thick[1:] + thick[:-1]) / (2 * step)
        before, after = np.append(0, links), np.append(links, 0)
        cooling = 2 * film * width * step * (1.3 - 0.6 * place)
        rise = solve_banded((1, 1), [-before, before + after + cooling, -after], heat)
        return {
            "temperature": 25 + rise,
            "gradient": np.diff(rise) / (1e3 * step),
            "grams": 2.7e6 * width * step * thick.sum(),
        }

    return CurveProblem(
        {"length": Real(60, 200)} | {f"t{i}": Real(0.3, 4) for i in range(8)},
        simulate,
        {"max(temperature)": "min", "grams": "min"},
        lambda temperature, gradient, grams: [
            temperature.max(),
            grams,
            np.abs(gradient).max() - 0.4,
        ],
        ["max(abs(gradient)) <= 0.4"],
    )


def battery() -> CurveProblem:
    """A cell with two RC pairs under pulses, fitted to made-up voltages with 1 mV of noise."""
    seconds = np.arange(5, 3600, 10.0)
    switches = np.arange(0, 3600, 300)
    changes = 4.0 * (-1) ** np.arange(len(switches))  # amperes: on, off, on, ...
    since = np.maximum(seconds[:, None] - switches, 0)

    def simulate(
        capacity: float, r0: float, r1: float, tau1: float, r2: float, tau2: float, knee: float
    ) -> dict[str, Any]:
        charge = 1 - since @ changes / (3600 * capacity)
        resting = 3.4 + 0.5 * charge + 0.3 * charge**3 - 0.6 * np.exp(-knee * charge)
        ohms = r0 * (since > 0) - r1 * np.expm1(-since / tau1) - r2 * np.expm1(-since / tau2)
        return {"volts": resting - ohms @ changes}

    noise = np.random.default_rng(2).normal(0, 1e-3, len(seconds))
    seen = simulate(2.35, 0.031, 0.014, 22, 0.024, 260, 11)["volts"] + noise
    return CurveProblem(
        {
            "capacity": Real(2.1, 3.2),
            "r0": Real(0.005, 0.08),
            "r1": Real(0.002, 0.05),
            "tau1": Real(5, 80, log=True),
            "r2": Real(0.002, 0.05),
            "tau2": Real(100, 1500, log=True),
            "knee": Real(5, 25),
        },
        simulate,
        {"rms(volts - seen)": "min"},
        lambda volts: [rms(volts - seen)],
        data={"seen": seen},
    )


HELD_OUT = {make.__name__: make for make in (antenna, fin, battery)}
