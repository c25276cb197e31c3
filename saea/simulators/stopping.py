"""Whether a run has broken a limit after an early step, so that the later ones are not worth it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from saea.problem.units import convert
from saea.record import Design, Outputs

if TYPE_CHECKING:
    from saea.problem.problem import Problem


@dataclass(frozen=True)
class StopRule:
    """Plain values, which can go to any machine. The coordinator makes one for each job."""

    stored: dict[str, Any]  # the study's `Problem.to_dict`
    final_after: dict[str, int]  # the outputs that may stop a run, each from which step on
    units: dict[str, str]  # the study's

    @cached_property
    def _problem(self) -> "Problem":
        from saea.problem.problem import Problem  # NumPy is loaded only for a run that needs it

        return Problem.from_dict(self.stored)

    def broken(
        self, step: int, inputs: Design, outputs: Outputs, units: Mapping[str, str], case: str
    ) -> str | None:
        """The limit that these outputs break, in words. One in an unknown unit breaks none."""
        outputs = convert(outputs, units, self.units, ()).outputs
        certain = {
            name: outputs[name]
            for name, first in self.final_after.items()
            if first <= step and name in outputs
            if not isinstance(outputs[name], str) and (name in self.units or not units.get(name))
        }
        if not certain:
            return None
        from saea.problem.evaluation import broken_limit

        return broken_limit(self._problem, inputs, certain, case)
