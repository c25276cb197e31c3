"""The problems with formulas on which the method may be tuned."""

from typing import Any

import numpy as np

from problems.benchmarks.curves.definition import CurveProblem, rms
from saea import Real


def damper() -> CurveProblem:
    """Two tuned masses on a lightly damped structure. The resonances move with the design."""
    s = 1j * np.linspace(0.6, 1.4, 161)  # frequencies, over the bare structure's own

    def simulate(**x: float) -> dict[str, Any]:
        stiffness = s**2 + 2 * 0.01 * s + 1
        strokes = []
        for i in "12":
            mass, tune, zeta = x[f"mass{i}"], x[f"tune{i}"], x[f"zeta{i}"]
            link = 2 * zeta * tune * s + tune**2
            stiffness = stiffness + mass * s**2 * link / (s**2 + link)
            strokes.append(s**2 / (s**2 + link))
        return {
            "sway": np.abs(1 / stiffness),
            "stroke": np.abs(np.concatenate([stroke / stiffness for stroke in strokes])),
            "mass": x["mass1"] + x["mass2"],
        }

    return CurveProblem(
        {
            "mass1": Real(0.005, 0.05),
            "tune1": Real(0.75, 1.0),
            "zeta1": Real(0.02, 0.3),
            "mass2": Real(0.005, 0.05),
            "tune2": Real(0.9, 1.2),
            "zeta2": Real(0.02, 0.3),
        },
        simulate,
        {"max(sway)": "min", "mass": "min"},
        lambda sway, stroke, mass: [sway.max(), mass, stroke.max() - 45],
        ["max(stroke) <= 45"],
    )


def pid() -> CurveProblem:
    """The step response of a PID loop round three lags. The time step shrinks with the gain."""

    def simulate(kp: float, ti: float, td: float, weight: float) -> dict[str, Any]:
        lag = td / 8  # of the derivative's filter
        # The states are the three lags, the error's integral, and the filtered output.
        control = kp * np.array([0, 0, -1 - td / lag, 1 / ti, td / lag])
        A = np.array(
            [
                control - [1, 0, 0, 0, 0],
                [2, -2, 0, 0, 0],
                [0, 4, -4, 0, 0],
                [0, 0, -1, 0, 0],
                [0, 0, 1 / lag, 0, -1 / lag],
            ]
        )
        settled = np.linalg.solve(A, -np.array([kp * weight, 0, 0, 1, 0]))
        rates, modes = np.linalg.eig(A)
        t = 12 * np.linspace(0, 1, int(80 + 30 * kp)) ** 1.5
        decay = modes * np.linalg.solve(modes, settled) @ np.exp(np.outer(rates, t))
        states = settled[:, None] - decay.real
        return {"t": t, "y": states[2], "u": control @ states + kp * weight}

    def reduce(t: Any, y: Any, u: Any) -> list[float]:
        error = np.abs(np.interp(times, t, y) - 1).mean()
        return [error, np.abs(u).max(), y.max() - 1.05, np.abs(y[t > 6] - 1).max() - 0.02]

    times = np.linspace(0, 12, 121)
    return CurveProblem(
        {
            "kp": Real(0.3, 6, log=True),
            "ti": Real(0.7, 6, log=True),
            "td": Real(0.05, 1),
            "weight": Real(0, 1),
        },
        simulate,
        {"mean(abs(interp(times, t, y) - 1))": "min", "max(abs(u))": "min"},
        reduce,
        ["max(y) <= 1.05", "max(abs(y[t > 6] - 1)) <= 0.02"],
        {"times": times},
    )


def coating() -> CurveProblem:
    """Six thin films on glass that should pass visible light and reflect the near infrared."""
    wavelength = np.linspace(420, 1100, 137)  # nm
    indices, glass = [1.38, 2.3] * 3, 1.52  # from the air inwards

    def simulate(**thickness: float) -> dict[str, Any]:
        admittance = np.full(len(wavelength), glass, dtype=complex)
        for n, d in reversed(list(zip(indices, thickness.values(), strict=True))):
            phase = 2 * np.pi * n * d / wavelength
            cos, sin = np.cos(phase), 1j * np.sin(phase)
            admittance = n * (admittance * cos + n * sin) / (n * cos + admittance * sin)
        reflected = np.abs((1 - admittance) / (1 + admittance)) ** 2
        return {"nm": wavelength, "reflected": reflected}

    return CurveProblem(
        {f"d{i}": Real(40, 200) if i % 2 else Real(50, 140) for i in range(1, 7)},
        simulate,
        {"max(reflected[nm < 680])": "min", "mean(reflected[nm > 820])": "max"},
        lambda nm, reflected: [reflected[nm < 680].max(), -reflected[nm > 820].mean()],
    )


def dose() -> CurveProblem:
    """A two-compartment model of an oral dose, fitted to made-up samples with 2 % of noise."""
    hours = np.geomspace(0.25, 48, 24)

    def simulate(ka: float, cl: float, v1: float, q: float, v2: float) -> dict[str, Any]:
        A = [[-ka, 0, 0], [ka, -(cl + q) / v1, q / v2], [0, q / v1, -q / v2]]
        rates, modes = np.linalg.eig(A)
        amounts = modes * np.linalg.solve(modes, [500, 0, 0]) @ np.exp(np.outer(rates, hours))
        return {"level": amounts[1].real / v1}

    noise = np.random.default_rng(1).normal(0, 0.02, len(hours))
    seen = simulate(1.3, 4.2, 22, 7.5, 61)["level"] * np.exp(noise)
    return CurveProblem(
        {
            "ka": Real(0.3, 4, log=True),
            "cl": Real(1, 12, log=True),
            "v1": Real(8, 80, log=True),
            "q": Real(1, 20, log=True),
            "v2": Real(20, 200, log=True),
        },
        simulate,
        {"rms(log(level / seen))": "min"},
        lambda level: [rms(np.log(level / seen))],
        data={"seen": seen},
    )


def converter() -> CurveProblem:
    """A buck converter from 48 V to 12 V at 10 A. Its outputs are plain numbers, not curves."""
    volts, amps, duty = 48, 10, 0.25

    def simulate(
        khz: float, uh: float, uf: float, high: float, low: float, copper: float, sink: float
    ) -> dict[str, Any]:
        swing = 1e3 * volts * duty * (1 - duty) / (uh * khz)  # of the coil's current
        squared = amps**2 + swing**2 / 12
        p_high = duty * squared * 0.06 / high + khz * (2.4e-3 + 9e-4 * high)
        p_low = (1 - duty) * squared * 0.06 / low + khz * 5e-4 * low
        p_coil = squared * 2e-3 * np.sqrt(uh) / copper + 2e-6 * uh * khz**1.3 * swing**2.2
        v_coil = 0.012 * copper * (uh * (amps + swing / 2) ** 2) ** 0.75
        t_sink = 40 + (p_high + p_low) * 45 / sink**0.7
        return {
            "p_high": p_high,
            "p_low": p_low,
            "p_coil": p_coil,
            "t_high": t_sink + 12 * p_high / np.sqrt(high),
            "t_low": t_sink + 12 * p_low / np.sqrt(low),
            "t_coil": 40 + 70 * p_coil / v_coil**0.67,
            "volume": v_coil + 0.02 * uf + sink,
            "ripple_c": 1e3 * swing / (8 * khz * uf),
            "ripple_r": swing * 0.5 / uf,
        }

    def reduce(**out: float) -> list[float]:
        efficiency = 120 / (120 + out["p_high"] + out["p_low"] + out["p_coil"])
        hottest = max(out["t_high"], out["t_low"], out["t_coil"])
        ripple = np.hypot(out["ripple_c"], out["ripple_r"])
        return [-efficiency, out["volume"], hottest, ripple - 0.03, hottest - 125]

    return CurveProblem(
        {
            "khz": Real(60, 800, log=True),
            "uh": Real(3, 60, log=True),
            "uf": Real(20, 400, log=True),
            "high": Real(1, 12),
            "low": Real(1, 20),
            "copper": Real(0.4, 2.5),
            "sink": Real(2, 40, log=True),
        },
        simulate,
        {
            "120 / (120 + p_high + p_low + p_coil)": "max",
            "volume": "min",
            "max(t_high, t_low, t_coil)": "min",
        },
        reduce,
        ["sqrt(ripple_c**2 + ripple_r**2) <= 0.03", "max(t_high, t_low, t_coil) <= 125"],
    )


TUNING = {make.__name__: make for make in (damper, pid, coating, dose, converter)}
