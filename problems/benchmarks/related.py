"""Problems that have a coarse model and a predecessor. The method was not tuned on them.

Each takes a point of the unit cube, and gives two objectives to minimise and a constraint that is
met at <= 0. `cells` is its resolution. With `earlier`, it is last year's part.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.linalg import eigh, solve

from problems.benchmarks.simulation import Array


def along(values: Array, cells: int) -> Array:
    """Values at evenly spaced stations, taken at the middles of the cells."""
    return np.interp((np.arange(cells) + 0.5) / cells, np.linspace(0, 1, len(values)), values)


def mast(u: Array, cells: int, earlier: bool = False) -> list[float]:
    """A steel tube 30 m tall that carries a head: mass against the first frequency, in a wind."""
    head, wind = (900, 700) if earlier else (400, 1100)  # kg; Pa
    diameter, wall = along(0.3 + 1.2 * u[:6], cells), along(0.004 + 0.012 * u[6:], cells)
    area, inertia, step = np.pi * diameter * wall, np.pi * diameter**3 * wall / 8, 30 / cells
    masses = 7850 * area * step
    # The lever of each cell's top, where its mass is lumped, about the middle of each cell.
    levers = np.maximum(step * (np.arange(cells)[:, None] - np.arange(cells) + 0.5), 0)
    flexibility = (levers * step / (210e9 * inertia)) @ levers.T
    roots = np.sqrt(masses + head * (np.arange(cells) == cells - 1))
    hertz = eigh(roots[:, None] * flexibility * roots, eigvals_only=True)[-1] ** -0.5 / (2 * np.pi)
    forces = wind * (0.7 * diameter * step + 6 * (np.arange(cells) == cells - 1))
    stress = forces @ levers * diameter / (2 * inertia)
    return [masses.sum(), -hertz, stress.max() / 160e6 - 1]


def reactor(u: Array, cells: int, earlier: bool = False) -> list[float]:
    """A -> B -> C and A -> D in a tube with seven heated zones: yield against running cost."""
    activations = np.array([6500, 8000, 11000] if earlier else [6000, 9000, 10000])  # K
    rates = np.array([0.9, 0.25, 0.05] if earlier else [1.1, 0.18, 0.08])  # at 500 K, per minute
    kelvin, minutes = along(440 + 130 * u[:7], cells), 0.5 + 7.5 * u[7]
    a, b, d = 1.0, 0.0, 0.0
    for one in kelvin:  # implicit Euler steps
        k = minutes / cells * rates * np.exp(activations * (1 / 500 - 1 / one))
        a /= 1 + k[0] + k[2]
        b, d = (b + k[0] * a) / (1 + k[1]), d + k[2] * a
    heating = np.maximum(np.diff(kelvin, prepend=440), 0).sum()
    return [-b, minutes + heating / 30, d / 0.06 - 1]


def spreader(u: Array, cells: int, earlier: bool = False) -> list[float]:
    """A cooled plate of varying thickness under two chips: mass against the hotter chip's rise."""
    chips = [(0.35, 0.3, 24), (0.7, 0.75, 14)] if earlier else [(0.25, 0.35, 30), (0.7, 0.7, 10)]
    middles, step = (np.arange(cells) + 0.5) / cells, 0.12 / cells
    x, y = (one.ravel() for one in np.meshgrid(middles, middles, indexing="ij"))
    stations = [np.linspace(0, 1, 3)] * 2
    thickness = RegularGridInterpolator(stations, 3e-4 + 5e-3 * u.reshape(3, 3))((x, y))
    neighbours = np.isclose(np.hypot(x[:, None] - x, y[:, None] - y), 1 / cells)
    links = 170 * neighbours * (thickness[:, None] + thickness) / 2
    conductance = np.diag(links.sum(axis=1) + 90 * (1.5 - x) * step**2) - links
    shapes = np.array([np.exp(-((x - i) ** 2 + (y - j) ** 2) / 0.1**2) for i, j, _ in chips])
    shapes /= shapes.sum(axis=1, keepdims=True)
    rises = shapes @ solve(conductance, [watts for *_, watts in chips] @ shapes, assume_a="pos")
    return [2700 * step**2 * thickness.sum(), rises[0], rises[1] / 40 - 1]


class Related(NamedTuple):
    simulate: Callable[..., list[float]]
    d: int
    coarse: int  # cells
    fine: int


RELATED = {
    "mast": Related(mast, 10, coarse=6, fine=60),
    "reactor": Related(reactor, 8, coarse=7, fine=140),
    "spreader": Related(spreader, 9, coarse=5, fine=16),
}
