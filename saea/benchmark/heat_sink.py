"""The demo problem: a plate-fin heat sink for a power module, in a duct with a fan.

The model is one-dimensional, with laminar flow between parallel plates and an evenly heated base.
"""

from math import exp, sqrt, tanh

from saea.problem.problem import Problem
from saea.problem.variables import Choice, Integer, Real
from saea.record import Design

POWER, INLET = 100, 25  # W, °C
WIDTH, BASE = 0.080, 0.004  # m
FAN_PRESSURE, FAN_FLOW = 40, 0.012  # Pa when blocked, m³/s when free, and a straight line between
METALS = {"aluminium": (200, 2700), "copper": (390, 8940)}  # W/(m K), kg/m³
DENSITY, VISCOSITY, CONDUCTIVITY, HEAT_CAPACITY = 1.16, 1.85e-5, 0.0263, 1007  # air, in SI units
NUSSELT = 7.54  # developed laminar flow between plates of even temperature, on twice the gap
END_LOSSES = 1.5  # velocity heads lost at the entry and the exit

DESCRIPTION = f"A heat sink for a {POWER} W power module: how light can it be, and how cool?"
PROBLEM = Problem(
    variables={
        "fins": Integer(12, 50),
        "fin_mm": Real(0.3, 2, step=0.05),
        "height_mm": Real(10, 60, step=0.5),
        "length_mm": Real(40, 140, step=1),
        "metal": Choice(list(METALS)),
    },
    objectives={"mass_g": "min", "base_degC": "min"},
    constraints=[
        "(80 - fins * fin_mm) / (fins - 1) >= 1",  # a gap that can be made
        "height_mm <= 80 * fin_mm",  # fins that do not bend
        "base_degC <= 80",
        "pressure_Pa <= 30",  # the fan stalls above this
    ],
)


def simulate(design: Design) -> dict[str, float]:
    fins = design["fins"]
    fin, height, length = (design[name] / 1000 for name in ("fin_mm", "height_mm", "length_mm"))
    metal_conductivity, metal_density = METALS[design["metal"]]
    gap = (WIDTH - fins * fin) / (fins - 1)
    opening = (fins - 1) * gap * height

    # The air's speed v is where the fan's pressure equals friction plus the end losses.
    a = END_LOSSES * DENSITY / 2
    b = 12 * VISCOSITY * length / gap**2 + FAN_PRESSURE * opening / FAN_FLOW
    flow = opening * (sqrt(b**2 + 4 * a * FAN_PRESSURE) - b) / (2 * a)

    h = NUSSELT * CONDUCTIVITY / (2 * gap)
    slenderness = height * sqrt(2 * h / (metal_conductivity * fin))
    area = (fins - 1) * length * (gap + 2 * height * tanh(slenderness) / slenderness)
    capacity = flow * DENSITY * HEAT_CAPACITY
    resistance = 1 / (capacity * (1 - exp(-h * area / capacity)))
    resistance += BASE / (metal_conductivity * WIDTH * length)
    return {
        "mass_g": 1000 * metal_density * length * (WIDTH * BASE + fins * fin * height),
        "base_degC": INLET + POWER * resistance,
        "pressure_Pa": FAN_PRESSURE * (1 - flow / FAN_FLOW),
    }
