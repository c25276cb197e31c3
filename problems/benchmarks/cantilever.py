"""scikit-fem: a steel plate one metre long, clamped at one end and loaded at the other."""

import numpy as np
import skfem
from skfem.helpers import ddot, sym_grad
from skfem.models.elasticity import linear_stress

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

DEPTHS, THICKNESSES = [(0.04, 0.25)] * 7, [(0.006, 0.03)] * 7  # m, from the root to the tip
STATIONS = np.linspace(0, 1, 7)
YOUNG, POISSON, DENSITY, LOAD, STRESS_LIMIT = 210e9, 0.3, 7850, 8e3, 200e6
SLENDERNESS = 20  # depth over thickness, against buckling
hooke = linear_stress(YOUNG * POISSON / (1 - POISSON**2), YOUNG / (2 + 2 * POISSON))  # plane stress


@skfem.BilinearForm
def stiffness(u: skfem.DiscreteField, v: skfem.DiscreteField, w: dict) -> Array:
    return w["thickness"] * ddot(hooke(sym_grad(u)), sym_grad(v))


def cantilever() -> Benchmark:
    """Mass against tip deflection, with limits on von Mises stress and slenderness."""
    grid = skfem.MeshQuad.init_tensor(np.linspace(0, 1, 25), np.linspace(-1, 0, 5))
    along, across = grid.p
    element = skfem.ElementVector(skfem.ElementQuad1())

    def simulate(x: Array) -> list[float]:
        depths, thicknesses = np.split(x, 2)
        nodes = np.array([along, across * np.interp(along, STATIONS, depths)])
        basis = skfem.Basis(skfem.MeshQuad(nodes, grid.t), element, intorder=2)
        thickness = np.interp(np.asarray(basis.global_coordinates())[0], STATIONS, thicknesses)
        force = basis.zeros()
        force[basis.nodal_dofs[1, along == 1]] = -LOAD / 5
        clamped = basis.nodal_dofs[:, along == 0].ravel()
        matrix = stiffness.assemble(basis, thickness=thickness)
        moved = skfem.solve(*skfem.condense(matrix, force, D=clamped))
        (xx, xy), (_, yy) = hooke(sym_grad(basis.interpolate(moved)))
        mises = np.sqrt(xx**2 - xx * yy + yy**2 + 3 * xy**2)
        return [
            DENSITY * (thickness * basis.dx).sum(),
            1e3 * force @ moved / LOAD,
            mises.max() / STRESS_LIMIT - 1,
            (depths / thicknesses).max() / SLENDERNESS - 1,
        ]

    return continuous(simulate, DEPTHS + THICKNESSES, n_constr=2)
