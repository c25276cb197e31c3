"""Cases with mixed variables, crash regions and noise."""

from typing import Any

import numpy as np

from problems.benchmarks.simulation import Array, Categories, Range, continuous, simulated
from problems.benchmarks.synthetic import interior
from saea.benchmark import Benchmark

NOISE = 0.05
ALONG = np.linspace(0, 1, 500)


def zdt1(position: Any, distance: Any) -> list[Any]:
    """ZDT1's objectives, given the position along the front and the distance from it."""
    return [position, 1 + distance - np.sqrt(position * (1 + distance))]


def disc_brake() -> Benchmark:
    """Ray and Liew's (2002) disc brake: mass against stopping time, with radii in steps.

    The limits on pressure, temperature and torque are folded into one.
    """

    def simulate(design: list[float]) -> list[float]:
        inner, outer, force, surfaces = design
        squares, cubes = outer**2 - inner**2, outer**3 - inner**3
        loads = (
            force / (3.14 * squares) / 0.4,
            2.22e-3 * force * cubes / squares**2,
            900 / (2.66e-2 * force * surfaces * cubes / squares),
        )
        mass, time = 4.9e-5 * squares * (surfaces - 1), 9.82e6 * squares / force / surfaces / cubes
        return [mass, time, 1 - (outer - inner) / 20, max(loads) - 1]

    # Steps that never coincide, so that the disc always has an area.
    radii = [Range(55, 80, step=0.5), Range(75.25, 110.25, step=0.5)]
    return simulated(simulate, [*radii, Range(1000, 3000), Range(2, 11, integer=True)], n_constr=2)


MATERIALS = {  # stiffness (GPa), allowed stress (MPa), price per litre
    "aluminium": (70, 160, 7.0),
    "steel": (210, 140, 9.5),
    "titanium": (115, 500, 60.0),
    "iron": (120, 70, 4.5),
    "spring steel": (205, 420, 14.0),
}
SECTIONS = {  # area and second moment as shares of the solid rectangle's, and a price factor
    "box": (0.36, 0.59, 1.5),
    "solid": (1.0, 1.0, 1.0),
    "tee": (0.28, 0.25, 1.1),
    "i-beam": (0.28, 0.53, 1.35),
}


def stepped_beam() -> Benchmark:
    """A cantilever of four segments: price against tip deflection, under a stress limit."""
    arms, load = np.array([2000, 1500, 1000, 500]), 2e4  # mm from each segment's root to the tip

    def simulate(design: list[Any]) -> list[float]:
        heights, widths = np.array(design[:4]), 10 * np.array(design[4:8])
        (young, allowed, price), (area, moment, work) = MATERIALS[design[8]], SECTIONS[design[9]]
        inertia = moment * widths * heights**3 / 12
        deflection = load / (3e3 * young) * ((arms**3 - (arms - 500) ** 3) / inertia).sum()
        stress = (load * arms * heights / 2 / inertia).max()
        litres = area * 500e-6 * heights @ widths
        return [price * work * litres, deflection, stress / allowed - 1]

    sizes = [Range(80, 240, step=5)] * 4 + [Range(3, 12, integer=True)] * 4
    return simulated(
        simulate, [*sizes, Categories(tuple(MATERIALS)), Categories(tuple(SECTIONS))], n_constr=1
    )


def mixed_zdt() -> Benchmark:
    """ZDT1 in which one category moves the optimum and the best other changes along the front."""
    moves = {"a": (0.2, 0.7, 0.12), "b": (0.8, 0.3, 0.3), "c": (0.35, 0.6, 0), "d": (0.6, 0.2, 0.2)}
    tilts = {"p": (0, 0.4), "q": (0.35, 0.35), "r": (0.4, 0), "s": (0.25, 0.6), "t": (0.5, 0.2)}

    def simulate(design: list[Any]) -> list[float]:
        *numbers, move, tilt = design
        x = np.array(numbers) / [1, 1, 1, 1, 10, 10, 20, 1, 1]
        *centre, offset = moves[move]
        bowl = ((x[1:] - [*centre, 0.72, 0.3, 0.8, 0.35, 0.25, 0.65]) ** 2).sum()
        return zdt1(x[0], 2 * bowl + offset + np.interp(x[0], [0, 1], tilts[tilt]))

    front = np.column_stack(zdt1(ALONG, 0.4 * np.minimum(ALONG, 1 - ALONG)))
    integers = [Range(0, high, integer=True) for high in (10, 10, 20)]
    numbers = [Range()] * 4 + integers + [Range(0, 1, step=0.05)] * 2
    return simulated(
        simulate, [*numbers, Categories(tuple(moves)), Categories(tuple(tilts))], front=front
    )


def crashing(centre: Array, edge: Any, nearest: Array) -> Benchmark:
    """ZDT1 with a bowl about `centre`, which crashes where `edge(x) < 0`.

    `nearest` is how close to the centre a design can run, at each position in ALONG.
    """

    def simulate(x: Array) -> list[float]:
        return zdt1(x[0], 3 * ((x[1:] - centre) ** 2).sum()) if edge(x) >= 0 else [np.nan]

    return continuous(
        simulate,
        [(0, 1)] * (len(centre) + 1),
        front=np.column_stack(zdt1(ALONG, 3 * nearest**2)),
        edge=edge,
    )


def crash_wall() -> Benchmark:
    """30 % of the box crashes, beyond a slanted wall that hides the whole apparent front."""
    centre = np.array([0.8, 0.75, 0.85, 0.3, 0.6])
    wall = 1.776  # the sum of three uniform numbers exceeds this three times in ten

    def edge(x: Array) -> float:
        return (wall - x[1:4].sum()) / np.sqrt(3)

    return crashing(centre, edge, np.full_like(ALONG, -edge(np.r_[0, centre])))


def crash_pockets() -> Benchmark:
    """A ball that crashes covers the middle of the apparent front; a far corner crashes too."""
    ball, radius = np.array([0.45, 0.45, 0.55, 0.35, 0.4]), 0.35

    def edge(x: Array) -> float:
        return min(np.linalg.norm(x - ball) - radius, (1.4 - x[3] - x[4]) / np.sqrt(2))

    return crashing(ball[1:], edge, np.sqrt(np.maximum(radius**2 - (ALONG - ball[0]) ** 2, 0)))


def noisy_zdt() -> Benchmark:
    """Interior ZDT2, with noise of 5 % of the front's extent on each objective."""
    return interior("zdt2", 6, seed=11, noise=lambda row: NOISE)


def noisy_truss() -> Benchmark:
    """Cheng and Li's (1999) four-bar truss: volume against displacement, each 5 % off its value."""
    root = np.sqrt(2)

    def simulate(areas: Array) -> list[float]:
        volume = 200 * areas @ [2, root, root, 1]
        return [volume, 0.01 * (1 / areas) @ [2, 2 * root, -2 * root, 2]]

    bounds = [(1, 3), (root, 3), (root, 3), (1, 3)]
    return continuous(simulate, bounds, noise=lambda row: NOISE * np.abs(row))
