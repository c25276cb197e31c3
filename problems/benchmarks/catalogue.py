"""Every case by group and name. A case is built, and its simulator imported, on first use."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
from pymoo.problems import get_problem

from problems.benchmarks import circuits, small, untidy
from problems.benchmarks.simulation import from_pymoo
from problems.benchmarks.synthetic import ctp4, interior, shifted
from saea.benchmark import Benchmark

FRONTS = Path(__file__).with_name("fronts")
PACKAGES = (
    *("wind_farm", "heat_pump", "air_cooler", "servo", "frame"),
    *("coating", "matching", "wing"),
)


def _lazy(module: str, function: str = "") -> Callable[[], Benchmark]:
    return lambda: getattr(import_module(f"{__package__}.{module}"), function or module)()


def _pymoo(name: str, **size: int) -> Callable[[], Benchmark]:
    return lambda: from_pymoo(get_problem(name, **size), vectorised=True)


def _held_out(module: str, count: int) -> dict[str, Callable[[], Benchmark]]:
    """The module's cases, under names that say nothing of them."""
    functions = ("first", "second", "third", "fourth", "fifth", "sixth")[:count]
    group = module.replace("_", "-")
    return {f"{group}-{i}": _lazy(module, function) for i, function in enumerate(functions, 1)}


GROUPS: dict[str, dict[str, Callable[[], Benchmark]]] = {
    "base": {
        "zdt1": _pymoo("zdt1", n_var=30),
        "zdt3": _pymoo("zdt3", n_var=10),
        "zdt6": _pymoo("zdt6", n_var=10),
        "zdt2-interior": lambda: interior("zdt2", 12, seed=1),
        "dtlz2": _pymoo("dtlz2", n_var=10, n_obj=3),
        "dtlz7": _pymoo("dtlz7", n_var=10, n_obj=3),
        "wfg4": _pymoo("wfg4", n_var=6, n_obj=2),
        "welded-beam": _pymoo("welded_beam"),
        "osy": _pymoo("osy"),
        "carside": _pymoo("carside"),
        "airfoil": _lazy("airfoil"),
        "amplifier": circuits.amplifier,
    },
    "wide": {
        "reformer": _lazy("reformer"),
        "cantilever": _lazy("cantilever"),
        "filter": circuits.ladder_filter,
        "zdt1-rotated": lambda: interior("zdt1", 12, seed=2, rotate=True, condition=100),
        "zdt4-shifted": lambda: shifted("zdt4", 4, 2, seed=3, reference=10),
        "dtlz1-shifted": lambda: shifted("dtlz1", 6, 3, seed=4, reference=100),
        "dtlz2-five": lambda: shifted("dtlz2", 9, 5, seed=5),
        "zdt1-sixty": lambda: interior("zdt1", 60, seed=6, condition=100),
    },
    "untidy": {
        "disc-brake": untidy.disc_brake,
        "stepped-beam": untidy.stepped_beam,
        "mixed-zdt": untidy.mixed_zdt,
        "crash-wall": untidy.crash_wall,
        "crash-pockets": untidy.crash_pockets,
        "noisy-zdt": untidy.noisy_zdt,
        "noisy-truss": untidy.noisy_truss,
    },
    "held-out": _held_out("held_out", 4),
    "small": {
        "spur-gears": small.spur_gears,
        "valve-spring": small.valve_spring,
        "absorber": small.absorber,
        "ball-bearing": small.ball_bearing,
        "heat-exchanger": small.heat_exchanger,
        "battery-cell": small.battery_cell,
        "motor": small.motor,
        "two-tanks": small.two_tanks,
        "hot-pipe": small.hot_pipe,
        "fan-beam": small.fan_beam,
        "singlet": small.singlet,
        "tuned-damper": small.tuned_damper,
    },
    "small-held-out": _held_out("small_held_out", 6),
    "islands": {"ctp4": ctp4, "mw1": _pymoo("mw1", n_var=4)},
    "packages": {name.replace("_", "-"): _lazy(f"packages.{name}", name) for name in PACKAGES},
    "packages-held-out": _held_out("packages_held_out", 2),
}
GROUP_OF = {name: group for group, cases in GROUPS.items() for name in cases}
BUDGETS = dict.fromkeys(GROUPS, 150) | {"small": 60, "small-held-out": 60}


def budget_of(name: str) -> int:
    """The evaluations that a case gets, and that its peers are recorded with."""
    return BUDGETS[GROUP_OF[name]]


@cache
def load(name: str) -> Benchmark:
    """The benchmark, with the front in its file if it has one."""
    benchmark, path = GROUPS[GROUP_OF[name]][name](), FRONTS / f"{name}.csv"
    front = np.loadtxt(path, delimiter=",") if path.exists() else benchmark.front
    return replace(benchmark, name=name, front=front)
