"""PyNite: a pitched portal frame of steel tubes with a tie, under snow and wind."""

import numpy as np
from Pynite import FEModel3D

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

MEMBERS = ("AB", "BC", "CD", "DE", "BD")  # a column, two rafters, a column, and the tie
BOUNDS = [*[(0.12, 0.5)] * 4, (0.03, 0.15), (0.5, 4)]  # the diameters and the rise, in m
SPAN, EAVES = 14, 5
YOUNG, ALLOWED = 210e9, 200e6


def frame() -> Benchmark:
    """Mass against the largest movement of a joint, within the allowed stress."""

    def simulate(x: Array) -> list[float]:
        diameters, rise = x[:5], x[5]
        areas = np.pi / 4 * diameters**2 * (1 - 0.94**2)
        inertias = np.pi / 64 * diameters**4 * (1 - 0.94**4)
        model = FEModel3D()
        model.add_material("steel", YOUNG, 81e9, 0.3, 7850)
        joints = (0, 0), (0, EAVES), (SPAN / 2, EAVES + rise), (SPAN, EAVES), (SPAN, 0)
        for name, place in zip("ABCDE", joints, strict=True):
            model.add_node(name, *place, 0)
            model.def_support(name, name in "AE", name in "AE", True, True, True, name == "A")
        for name, area, inertia in zip(MEMBERS, areas, inertias, strict=True):
            model.add_section(name, area, inertia, inertia, 2 * inertia)
            model.add_member(name, *name, "steel", name)
        model.add_member_dist_load("BC", "FY", -6e3, -6e3)
        model.add_member_dist_load("CD", "FY", -3e3, -3e3)
        model.add_node_load("B", "FX", 4e3 * (EAVES / 2 + rise))
        model.analyze_linear(check_stability=False, sparse=False)
        members = [model.members[name] for name in MEMBERS]
        ends = np.abs([member.f()[[0, 5, 11], 0] for member in members])  # force, two moments
        stress = ends[:, 0] / areas + ends[:, 1:].max(axis=1) * diameters / 2 / inertias
        moved = max(np.hypot(n.DX["Combo 1"], n.DY["Combo 1"]) for n in model.nodes.values())
        mass = 7850 * areas @ [member.L() for member in members]
        return [mass, 1e3 * moved, stress.max() / ALLOWED - 1]

    return continuous(simulate, BOUNDS, n_constr=1)
