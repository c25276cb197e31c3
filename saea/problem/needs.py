"""What a run of one case must give, and why its outputs fall short."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from saea.problem.cases import Scope, Values, split
from saea.problem.faults import explain, unusable
from saea.problem.frame import RunFrame, number
from saea.problem.quantities import Expression, Quantity
from saea.record import Cause, Design, Failure


class Needs:
    """`hints` are by name, and go with the words that such an output is missing."""

    def __init__(
        self, case: str, scoped: Iterable[tuple[Quantity, Scope]], hints: Mapping[str, str]
    ) -> None:
        self._hints = hints
        own: dict[str, Quantity] = {}
        self.joint: list[Quantity] = []  # those of this case that need other runs as well
        self.borrowed: dict[str, tuple[str, str]] = {}  # what they read there: its case and name
        self._lent: list[str] = []  # outputs of this run that such quantities read
        for quantity, scope in scoped:
            is_here = case in scope.cases
            if not scope.reads:
                own |= {quantity.text: quantity} if is_here or not quantity.simulated else {}
                continue
            self.joint += [quantity] if is_here else []
            for name in quantity.outputs:
                source, plain = split(name, scope.reads)
                if source and is_here:
                    self.borrowed[name] = source, plain
                if source == case or (is_here and not source):
                    self._lent.append(plain)
        self._plain = {name: one for name, one in own.items() if one.plain and one.simulated}
        self._formulas = [one for one in own.values() if not one.plain]
        names = [*(name for one in own.values() for name in one.outputs), *self._lent]
        self.outputs = tuple(dict.fromkeys(names))

    def fault(self, design: Design, outputs: Mapping[str, Any]) -> Failure | None:
        for name, quantity in self._plain.items():
            value = outputs.get(name)
            if math.isfinite(value if type(value) is float else number(value)):
                continue
            if name not in outputs:
                return self._missing(name)
            return Failure(Cause.INVALID, explain(quantity, number(value), design, outputs))
        for name in self._lent:
            if name not in outputs:
                return self._missing(name)
            if not isinstance(outputs[name], str) and (why := unusable(name, outputs[name])):
                return Failure(Cause.INVALID, why)
        return self.fault_of(self._formulas, design, outputs)

    def fault_of(
        self, quantities: Sequence[Quantity], design: Design, outputs: Mapping[str, Any]
    ) -> Failure | None:
        for quantity in quantities:
            if missing := quantity.missing(design, outputs):
                return self._missing(missing[0])
            value = quantity(RunFrame([design], [outputs]))[0]
            if not math.isfinite(value):
                return Failure(Cause.INVALID, explain(quantity, value, design, outputs))
        return None

    def _missing(self, name: str) -> Failure:
        return Failure(Cause.MISSING, f"missing output {name!r}{self._hints.get(name, '')}")

    def misfits_alike(self, runs: Sequence[tuple[Design, Mapping[str, Any]]]) -> bool:
        for quantity in [*self._plain.values(), *self._formulas]:
            if isinstance(quantity, Expression) and not any(quantity.missing(*x) for x in runs):
                complaints = {quantity.complaint(*run) for run in runs}
                values = quantity(RunFrame(*zip(*runs, strict=True)))
                if len(complaints) == 1 and None not in complaints and np.isnan(values).all():
                    return True
        return False


def fault_of_trial(
    needs: Mapping[str, Needs],
    settings: Callable[[str], Values],
    design: Design,
    outputs: Mapping[str, Any],
) -> Failure | None:
    """The first fault in a trial's outputs, which are named like `fast.gain`."""
    by_case: dict[str, dict[str, Any]] = {case: {} for case in ("", *needs)}
    for name, value in outputs.items():
        case, plain = split(name, needs)
        by_case[case][plain] = value
    for case, one in needs.items():
        own = by_case[case] | settings(case)
        borrowed = {name: outputs[name] for name in one.borrowed if name in outputs}
        if fault := one.fault(design, own) or one.fault_of(one.joint, design, own | borrowed):
            return fault._replace(reason=f"{case}: {fault.reason}")
    return None
