"""What ends a study before its budget: a feasible design that meets `stop_when`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from saea.checks import suggestion
from saea.errors import InputError
from saea.problem.assessment import Assessment, ByCase
from saea.problem.constraints import Limit, read_constraint
from saea.problem.frame import RunFrame
from saea.problem.problem import MAX_CONSTRAINTS, Problem, as_list
from saea.problem.variables import Array, Mask
from saea.record import Design, Evaluation, Status


def read_stop_when(given: Any) -> list[str]:
    """The conditions, all of which must hold. False stands for none."""
    texts = [] if given is False else as_list(given)
    if len(texts) > MAX_CONSTRAINTS or not all(isinstance(text, str) for text in texts):
        raise InputError(
            f"stop_when is text such as 'misfit <= 1e-4', or a list of up to {MAX_CONSTRAINTS} "
            f"such; got {given!r:.80}"
        )
    return [text.strip() for text in texts if text.strip()]


class Target:
    """Without `texts`, a problem that has no objective aims at its limits, and any other at none.

    A condition on objectives and variables goes by the objectives' values, with their cases
    combined. Any other must hold in every case, as a constraint does.
    """

    def __init__(self, problem: Problem, texts: Sequence[str]) -> None:
        self._problem, self.texts = problem, list(texts)
        self._named: list[Limit] = []  # all of them, where an objective's name is just a name
        self._on_objectives: list[Limit] = []
        self._in_cases: list[Limit] = []
        for text in texts:
            try:
                self._read(text)
            except InputError as error:
                raise InputError(f"stop_when: {error}") from None

    def _read(self, text: str) -> None:
        problem = self._problem
        in_cases = problem.read_limits(text, problem.objectives)
        known = [*problem.objectives, *problem.constants]
        known += [name for limit in in_cases for name in limit.quantity.outputs]
        named = read_constraint(text, problem.variables, problem.constants, known)
        self._named += named
        outputs = {name for limit in named for name in limit.quantity.outputs}
        if outputs and outputs <= problem.objectives.keys():
            self._on_objectives += named
        else:
            self._in_cases += in_cases

    def __bool__(self) -> bool:
        return bool(self.texts) or not self._problem.objectives

    def __str__(self) -> str:
        return " and ".join(self.texts) or "every limit"

    def met(self, evaluations: Sequence[Evaluation], assessment: Assessment) -> Mask:
        """The feasible designs that meet it."""
        met = assessment.feasible & bool(self)
        if not met.any():
            return met
        values = dict(zip(self._problem.objectives, assessment.objectives.T, strict=True))
        met &= _hold(self._on_objectives, [one.design for one in evaluations], values)
        by_case = ByCase(self._problem, evaluations)
        for limit in self._in_cases:
            met &= by_case.margin(limit)[0] <= 0
        return met

    def would_meet(self, designs: Sequence[Design], values: Mapping[str, Array]) -> Mask:
        """Whether feasible designs would, if their responses had these `values`, by name.

        A condition on anything else counts as missed.
        """
        return _hold(self._named, designs, values) & bool(self)

    def fault(self, evaluations: Sequence[Evaluation]) -> str:
        """Why the last of these that ran well cannot be judged. Empty if it can."""
        whole = [one for one in evaluations if one.status == Status.OK][-1:]
        runs = [run for one in whole for run in one.runs or [one] if not run.fidelity]
        for limit in self._in_cases if whole else ():
            for case in limit.scope.cases:
                run = next((one for one in runs if one.case == case), None)
                if run is None:
                    return f"stop_when needs the case {case}, in which no design is run."
                for name in limit.quantity.missing(run.design, run.outputs):
                    hint = suggestion(name, [*run.outputs, *run.design, *self._problem.objectives])
                    where = f" in {case}" if case else ""
                    return f"stop_when names {name!r}, which is no output{where}.{hint}"
        return ""


def _hold(limits: Sequence[Limit], designs: Sequence[Design], values: Mapping[str, Array]) -> Mask:
    rows = [{name: y[i] for name, y in values.items()} for i in range(len(designs))]
    frame, hold = RunFrame(designs, rows), np.ones(len(designs), dtype=bool)
    for limit in limits:
        hold &= limit.margin(limit.quantity(frame)) <= 0
    return hold
