"""Multi-objective optimisation of expensive simulators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from saea import benchmark as benchmark
    from saea import ga as ga
    from saea.api.command import Command as Command
    from saea.api.minimize import minimize as minimize
    from saea.api.result import Result as Result
    from saea.api.study import Study as Study
    from saea.api.study import load as load
    from saea.backends.slurm.request import Slurm as Slurm
    from saea.errors import InputError as InputError
    from saea.errors import SaeaError as SaeaError
    from saea.errors import SetupError as SetupError
    from saea.history.changes import StudyChanged as StudyChanged
    from saea.history.lock import StudyInUse as StudyInUse
    from saea.problem.cases import Fidelity as Fidelity
    from saea.problem.objective import Objective as Objective
    from saea.problem.problem import Problem as Problem
    from saea.problem.variables import Binary as Binary
    from saea.problem.variables import Choice as Choice
    from saea.problem.variables import Integer as Integer
    from saea.problem.variables import Real as Real
    from saea.problem.variables import Sizes as Sizes
    from saea.record import Trial as Trial
    from saea.search.settings import Settings as Settings

# Names are imported on first use, so that the command line and worker processes start at once.
_HOMES = {
    "errors": ("InputError", "SaeaError", "SetupError"),
    "api.command": ("Command",),
    "backends.slurm.request": ("Slurm",),
    "api.problem": ("Problem",),
    "problem.cases": ("Fidelity",),
    "problem.objective": ("Objective",),
    "problem.variables": ("Binary", "Choice", "Integer", "Real", "Sizes"),
    "search.settings": ("Settings",),
    "history.lock": ("StudyInUse",),
    "history.changes": ("StudyChanged",),
    "api.minimize": ("minimize",),
    "api.result": ("Result",),
    "api.study": ("Study", "load"),
    "record": ("Trial",),
}
_PACKAGES = ("benchmark", "ga")
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"saea.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"saea.{home}"), name)
    raise AttributeError(f"module 'saea' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
