"""NeuralFoil, through the worked study's function."""

import numpy as np

from problems.airfoil.airfoil import simulate as analyse
from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark

BOUNDS = {
    **{f"upper_{i}": (0.10, 0.40) for i in range(8)},
    "lower_0": (-0.25, -0.05),
    **{f"lower_{i}": (-0.25, 0.15) for i in range(1, 8)},
}


def airfoil() -> Benchmark:
    """Cruise drag against greatest lift, with limits on thickness and pitching moment."""

    def simulate(x: Array) -> list[float]:
        try:
            out = analyse(dict(zip(BOUNDS, x, strict=True)))
        except ValueError:
            return [np.nan]
        thickness = [1 - out["thickness"] / 0.12, 1 - out["rear_thickness"] / 0.015]
        return [out["drag_counts"], -out["max_lift"], *thickness, -out["moment"] / 0.08 - 1]

    return continuous(simulate, list(BOUNDS.values()), n_constr=3)
