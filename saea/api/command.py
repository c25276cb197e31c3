"""An external program as the simulator."""

import shutil
from pathlib import Path

from saea.backends.opening import run_once
from saea.curves import for_user, last_row
from saea.problem.problem import Problem
from saea.record import Design, Outputs
from saea.simulators.program import Program


class Command(Program):
    """Runs a program once per design, each time in a fresh folder. Pass it to `minimize`.

    Args:
        command: The program and its arguments. `{{name}}` stands for a variable's value.
        problem: The problem whose variables go in and whose outputs are read.
        steps: Several commands in turn, in place of `command`. Each is a dict with a `name`, a
            `command` and any of the other keywords.
        base: The folder that paths are relative to.

    The other keywords are the keys of `[simulator]` in a study file, such as `templates`, `files`,
    `results`, `patterns` and `timeout`.

    Example:
        >>> import saea
        >>> problem = saea.Problem({"x": saea.Real(0, 2)}, {"area": "max"})
        >>> saea.Command(["echo", "area = {{x}}"], problem)({"x": 1.5})
        {'area': 1.5}
        >>> write = {"name": "write", "command": "echo area = {{2 * x}} > out", "shell": True}
        >>> saea.Command(problem, steps=[write, {"command": ["cat", "out"]}])({"x": 1.5})
        {'area': 3.0}
    """

    def __call__(self, design: Design, case: str = "", fidelity: str = "") -> Outputs:
        """Run one design in a temporary folder, which is kept only if the run fails.

        Args:
            design: The variables. Fixed, inactive and derived values are filled in.
            case: The load case, if the problem has cases.
            fidelity: By default the last.
        """
        outcome = run_once(self, self._inputs(design, case, fidelity), None, case, fidelity)
        if outcome.cause:
            where = f" (see {outcome.folder})" if outcome.folder else ""
            raise RuntimeError(f"{outcome.reason}{where}\n{outcome.message}".strip())
        if outcome.folder:
            shutil.rmtree(Path(outcome.folder).parent, ignore_errors=True)
        whole = self.rules.reading_rules().columns
        return {
            name: value if name in whole else for_user(last_row(value))
            for name, value in outcome.outputs.items()
        }

    def _inputs(self, design: Design, case: str, fidelity: str) -> Design:
        """A design that holds every input already, as one from `ask` does, stays as it is."""
        if self._stored is None:
            return design
        problem = Problem.from_dict(self._stored)
        is_whole = all(design.get(name) is not None for name in problem.input_names)
        needs_a_case = problem.cases and "case" in self.used
        if is_whole and not (case or fidelity or needs_a_case):
            return design
        return problem.inputs(problem.design(design), case, fidelity)
