"""What the user passes as a simulator, in the form that a backend runs."""

from copy import copy
from typing import Any

from saea.backends.backend import Simulator
from saea.durations import seconds
from saea.errors import InputError
from saea.simulators.function import Function
from saea.simulators.program import Program


def as_simulator(simulate: Any, timeout: Any) -> Simulator:
    timeout = seconds(timeout, "timeout")
    if isinstance(simulate, Program):
        program = copy(simulate)
        program.timeout = timeout or program.timeout
        return program
    if not callable(simulate):
        raise InputError(
            f"The simulator must be a function of one design or a saea.Command, not {simulate!r}."
        )
    return Function(simulate, timeout)
