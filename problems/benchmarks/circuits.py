"""Cases that ngspice simulates."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from problems.benchmarks.simulation import Array, continuous
from saea.benchmark import Benchmark
from saea.simulators.templates import fill

HERE = Path(__file__).parent
AMPLIFIER = {
    "w_in": (2, 100),  # um
    "w_load": (1, 50),
    "w_tail": (2, 50),
    "w_drive": (2, 200),
    "w_sink": (5, 150),
    "l_first": (0.35, 2),
    "l_second": (0.35, 2),
    "i_bias": (2, 100),  # uA
    "c_comp": (0.3, 6),  # pF
    "r_zero": (0.05, 4),  # kOhm
}
FILTER = {
    **dict.fromkeys(("c1", "c3", "c5"), (1, 9)),  # nF
    **dict.fromkeys(("l2", "l4"), (3, 15)),  # uH
    **dict.fromkeys(("c2", "c4"), (0.05, 2.5)),
}


def ngspice(deck: Path, names: dict[str, tuple[float, float]], x: Array) -> dict[str, float]:
    """What the deck prints. A measurement that failed is NaN: ngspice only leaves it out."""
    text = fill(deck.read_text(), dict(zip(names, x.tolist(), strict=True)))
    run = subprocess.run(
        ["ngspice", "-n", "-b"], input=text, capture_output=True, text=True, timeout=300
    )
    found = re.findall(r"^(\w+)\s*=\s*([-+.\de]+)\s*$", run.stdout, re.MULTILINE)
    return defaultdict(lambda: np.nan, {name: float(value) for name, value in found})


def op_amp(x: Array) -> dict[str, float]:
    return ngspice(HERE.parent / "amplifier" / "amplifier.cir", AMPLIFIER, x)


def amplifier() -> Benchmark:
    """Gain, bandwidth and power of the worked study's op-amp."""

    def simulate(x: Array) -> list[float]:
        out = op_amp(x)
        objectives = [-out["gain_db"], -out["ugbw_hz"] / 1e6, out["power_w"] * 1e3]
        overdrive = np.minimum(out["vov_in"], out["vov_drive"])
        return [*objectives, 1 - out["pm_deg"] / 60, 1 - out["gain_db"] / 60, 1 - overdrive / 0.1]

    return continuous(simulate, list(AMPLIFIER.values()), n_obj=3, n_constr=3)


def ladder_filter() -> Benchmark:
    """Worst loss in the pass band against least loss in the stop band: both have kinks."""

    def simulate(x: Array) -> list[float]:
        out = ngspice(HERE / "filter.cir", FILTER, x)
        return [out["pass_loss_db"], -out["stop_loss_db"], out["pass_loss_db"] / 3 - 1]

    return continuous(simulate, list(FILTER.values()), n_constr=1)
