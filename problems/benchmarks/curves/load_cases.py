"""Problems with load cases. The method was not tuned on them."""

from itertools import product
from typing import Any

import numpy as np

from problems.benchmarks.curves.definition import CurveProblem
from saea import Real


def suspension() -> CurveProblem:
    """A quarter car on a random road, empty and laden, on soft and hard tyres, at two speeds."""
    hz = np.geomspace(0.3, 25, 120)
    s = 2j * np.pi * hz

    def simulate(body: float, tyre: float, speed: float, **x: float) -> dict[str, Any]:
        damper = 1 / (1 / (x["damping"] * s) + 1 / x["bush"])  # in series with its bush
        strut = x["spring"] + damper + x["inerter"] * s**2
        seat = x["cushion"] + x["foam"] * s
        rider = seat / (seat + 70 * s**2)  # its motion over the body's
        lift = strut / (strut + s**2 * (body + 70 * rider))  # the body's over the wheel's
        wheel = tyre / (tyre + 40 * s**2 + strut * (1 - lift))  # the wheel's over the road's
        road = 6.4e-7 * speed / hz**2  # the power spectrum of its height

        def rms(response: Any) -> float:
            return float(np.sqrt(np.trapezoid(np.abs(response) ** 2 * road, hz)))

        weight = 9.81 * (body + 110)
        return {
            "shake": rms(s**2 * wheel * lift * rider),
            "grip": rms(tyre * (1 - wheel)) / weight,
            "travel": 3 * rms(wheel * (1 - lift)) + 0.3 * weight / x["spring"],
            "sink": 687 / x["cushion"],
        }

    loads = product((250, 420), (1.6e5, 2.4e5), (15, 35))
    return CurveProblem(
        {
            "spring": Real(1e4, 6e4),
            "damping": Real(400, 5000),
            "bush": Real(3e4, 6e5),
            "inerter": Real(0, 40),
            "cushion": Real(8e3, 8e4),
            "foam": Real(100, 1500),
        },
        simulate,
        {"shake": "min", "grip": "min"},
        lambda shake, grip, travel, sink: [shake, grip, travel - 0.1, sink - 0.04],
        ["travel <= 0.1", "sink <= 0.04"],
        cases={
            f"road{i}": {"body": body, "tyre": tyre, "speed": speed}
            for i, (body, tyre, speed) in enumerate(loads)
        },
        averaged=["shake"],
    )


def network() -> CurveProblem:
    """Twelve pipes in a grid of nine nodes, fed from a corner, with a fire at one of them."""
    ends = [(i, i + 1) for i in range(9) if i % 3 < 2] + [(i, i + 3) for i in range(6)]
    incidence = np.array([np.eye(9)[a] - np.eye(9)[b] for a, b in ends])[:, 1:]
    lengths = np.array([300, 450, 350, 300, 500, 400, 250, 400, 550, 450, 300, 350])

    def simulate(fire: str, **bores: float) -> dict[str, Any]:
        bore = np.array(list(bores.values()))
        demand = 0.008 + 0.05 * (np.arange(1, 9) == int(fire))
        resistance, flow = 10.67 * lengths / (120**1.852 * bore**4.87), np.full(12, 0.01)
        for _ in range(60):  # Hazen-Williams, linearised about the last flows
            conductance = 1 / (resistance * (np.abs(flow) + 1e-7) ** 0.852)
            head = np.linalg.solve(incidence.T * conductance @ incidence, -demand)
            flow = (flow + conductance * (incidence @ head)) / 2
        speed = np.abs(flow) / (np.pi * bore**2 / 4)
        return {"price": lengths @ bore**1.5, "drop": -head.min(), "speed": speed.max()}

    return CurveProblem(
        {f"bore{i}": Real(0.08, 0.35) for i in range(12)},
        simulate,
        {"price": "min", "drop": "min"},
        lambda price, drop, speed: [price, drop, drop - 25, speed - 2.5],
        ["drop <= 25", "speed <= 2.5"],
        cases={f"fire{node}": {"fire": str(node)} for node in (2, 4, 5, 6, 7, 8)},
    )


def rotor() -> CurveProblem:
    """The blades of a small wind turbine, by blade elements, in four winds at a fixed speed."""
    radii = np.linspace(0.6, 3, 16)

    def simulate(wind: float, spin: float, **x: float) -> dict[str, Any]:
        stations = np.linspace(0.6, 3, 4)
        chord = np.interp(radii, stations, [x[f"chord{i}"] for i in range(4)])
        twist = np.radians(np.interp(radii, stations, [x[f"twist{i}"] for i in range(4)]))
        slowed = np.zeros(len(radii))  # the axial induction
        for _ in range(40):
            inflow = np.arctan2(wind * (1 - slowed), spin * radii)
            attack = inflow - twist
            lift = 1.3 * np.tanh((0.3 + 5.7 * attack) / 1.3) / (1 + (attack / 0.45) ** 4)
            drag = 0.01 + 1.6 * np.sin(attack) ** 4 + 0.02 * lift**2
            pressure = 0.6 * ((wind * (1 - slowed)) ** 2 + (spin * radii) ** 2)
            push = pressure * chord * (lift * np.cos(inflow) + drag * np.sin(inflow))
            loading = 3 * push / (0.6 * wind**2 * 2 * np.pi * radii)
            slowed += 0.3 * (np.clip(loading / (4 * np.maximum(1 - slowed, 0.6)), 0, 0.9) - slowed)
        pull = pressure * chord * (lift * np.sin(inflow) - drag * np.cos(inflow))
        kw = 3e-3 * spin * np.trapezoid(pull * radii, radii)
        return {"kw": kw, "bending": np.trapezoid(push * radii, radii), "peak": kw}

    return CurveProblem(
        {"spin": Real(8, 24)}
        | {f"chord{i}": Real(0.05, 0.5) for i in range(4)}
        | {f"twist{i}": Real(-3, 25) for i in range(4)},
        simulate,
        {"kw": "max", "bending": "min"},
        lambda kw, bending, peak: [-kw, bending, peak - 9, 0.3 - peak],
        ["peak <= 9", "peak >= 0.3"],
        cases={f"wind{wind}": {"wind": wind} for wind in (5, 7, 10, 14)},
        averaged=["kw"],
    )


LOAD_CASES = {make.__name__: make for make in (suspension, network, rotor)}
