"""An external program, or several in turn, as the simulator."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from saea.durations import seconds
from saea.errors import InputError
from saea.record import Cause, Design
from saea.simulators import dakota
from saea.simulators import templates as fills
from saea.simulators.assets import digest
from saea.simulators.inputs import COMMAND_FILE as COMMAND_FILE
from saea.simulators.inputs import DESIGN_FILE, Inputs, listed, logs_of
from saea.simulators.outcome import Outcome
from saea.simulators.plan import RunPlan
from saea.simulators.run_rules import RunRules
from saea.simulators.steps import PLACED, Order, Step, blaming, chosen, keys_by_step

if TYPE_CHECKING:
    from saea.problem.problem import Problem


class Program:
    """Prepares a run's folder and reads its outputs. `saea.Command` explains the arguments."""

    def __init__(
        self,
        command: "str | Sequence[Any] | Problem | None" = None,
        problem: "Problem | None" = None,
        *,
        steps: Sequence[Mapping[str, Any]] | None = None,
        base: str | os.PathLike[str] = ".",
        timeout: float | str | None = None,
        keep: Literal["all", "failed", "none"] = "all",
        **keys: Any,  # the other keys of [simulator]
    ) -> None:
        from saea.problem.problem import Problem

        if problem is None and isinstance(command, Problem):
            command, problem = None, command
        if not isinstance(problem, Problem):
            raise InputError(
                "a command needs its problem: saea.Command(command, problem), or "
                "saea.Command(problem, steps=[...])."
            )
        if keep not in ("all", "failed", "none"):
            raise InputError(f'keep must be "all", "failed" or "none", not {keep!r}.')
        self.timeout, self.keep = seconds(timeout, "timeout"), keep
        keys |= {"command": command, "steps": steps}
        self.rules, by_step = RunRules(problem, keys), keys_by_step(keys)
        self.steps: list[Step] = []
        for name, own in by_step.items():
            with blaming(name):
                self.steps.append(Step(name, self.rules.steps[name], **chosen(own, Step)))
        self.inputs = self._read_inputs(Path(base).resolve(), by_step)
        self._groups = {name: dakota.group(each) for name, each in problem.variables.items()}
        self._samples = self._sample(problem)
        self._placeholders = self._check_placeholders()
        used = {name for each in self._placeholders for name in each.names(self._samples)}
        self.unused = [name for name in problem.variables if name not in used]
        self._refuse_unfilled()

    def _read_inputs(self, base: Path, by_step: Mapping[str, Mapping[str, Any]]) -> Inputs:
        named = {
            key: list(dict.fromkeys(x for own in by_step.values() for x in listed(own.get(key))))
            for key in PLACED
        }
        written = [DESIGN_FILE, *(name for step in self.steps for name in step.written)]
        logs = [log for step in self.steps for log in logs_of(step.name).values()]
        inputs = Inputs(base, named, written, logs)
        for step in self.steps:
            with blaming(step.name):
                inputs.take_in(step.argv, step.shell, step.stdin)
        return inputs

    def _built_in(self, id: int, folder: Path) -> dict[str, Any]:
        values = id, str(folder), str(self.inputs.base), sys.executable
        return dict(zip(fills.BUILT_IN, values, strict=True))

    def _sample(self, problem: "Problem") -> dict[str, list[Any]]:
        """The values on which placeholders are tried: each option, or else both bounds."""
        samples = {name: [value] for name, value in self._built_in(1, self.inputs.base).items()}
        for name, variable in problem.variables.items():
            samples[name] = list(getattr(variable, "options", ())) or [variable.low, variable.high]  # type: ignore[union-attr]
        return samples

    def _check_placeholders(self) -> list[fills.Placeholder]:
        """Returns those that carry the design to the solver."""
        samples = self._samples
        self.texts = [  # all that may hold placeholders, each with where it stands
            *(text for step in self.steps for text in step.texts()),
            *((f"templates: {name}", text) for name, text in self.inputs.texts().items()),
            *(("results", name) for name in self.rules.files),
        ]
        found = []
        for where, text in self.texts:
            filled = fills.check(text, where, samples)
            if where != "results":  # the name of such a file is no input
                found += filled
        for i in range(max(map(len, samples.values()))):  # a shell may refuse a value
            values = {name: options[i % len(options)] for name, options in samples.items()}
            for step in self.steps:
                with blaming(step.name), suppress(fills.NoValueError):
                    step.command(values, ())
        is_dakotas = any(step.parameters for step in self.steps)
        for name, group in self._groups.items() if is_dakotas else ():
            spec = dakota.REAL_FORMAT if group is dakota.Group.CONTINUOUS else None
            found.append(fills.Placeholder(name, spec))
        return found

    def _refuse_unfilled(self) -> None:
        """A Dakota driver may fill such a file itself, and then no variable is unused."""
        for name, asset in self.inputs.files.items() if self.unused else ():
            text = fills.decode(asset.content or b"").replace("\0", "")
            for found in fills.placeholders(text, name, self._samples):
                if set(found.names(self._samples)).intersection(self.unused):
                    raise InputError(
                        f"templates: {name} holds {found}, which would reach the "
                        f'solver unfilled. List it under templates = ["{name}"].'
                    )

    def as_run(self, problem: "Problem") -> "Problem":
        """The problem, with a search that proposes only values which the formats show exactly.

        `minimize` and `saea run` call this. It is needed only for a loop of your own.
        """
        from saea.simulators.precision import roundings

        return problem.rounded(roundings(problem.variables, self._placeholders))

    def check_parallel(self) -> None:
        """Raise InputError if two runs at once could write one file of results or parameters."""
        linked = [Path(name) for name in self.inputs.links]
        varied = [name for name, values in self._samples.items() if len(set(values)) > 1]
        values = {name: options[0] for name, options in self._samples.items()}
        for name in (name for step in self.steps for name in step.written):
            places = set()
            for id in (1, 2):
                folder = Path("/study/runs", str(id))
                path = folder / fills.fill(name, values | self._built_in(id, folder))
                path = Path(os.path.normpath(path))
                in_a_link = any(path.is_relative_to(folder / link) for link in linked)
                places.add(path.relative_to(folder) if in_a_link else path)
            named = {each.formula for each in fills.placeholders(name, "results", values)}
            if len(places) == 1 and not (varied and named.issuperset(varied)):
                raise InputError(
                    f"results: several workers would all write {name}. Keep it in the run folder "
                    "and out of any link, put {{run_id}} in its name, or set workers = 1."
                )

    def fingerprint(self) -> dict[str, str]:
        """A hash of each part that the results depend on, by a name to show to the user."""
        parts = {}
        for number, step in enumerate(self.steps, 1):
            which = f" of step {number}" if len(self.steps) > 1 else ""
            settings = self.inputs.spelling(step.argv), step.stdin, sorted(step.env.items())
            parts[f"command{which}"] = digest(repr(settings))
            if step.aprepro:
                parts[f"aprepro{which}"] = digest("aprepro")
        return parts | self.rules.fingerprint() | self.inputs.fingerprint()

    def prepare(
        self,
        design: Design,
        id: int,
        folder: Path,
        case: str = "",
        fidelity: str = "",
        shared: dict[str, Any] | None = None,
    ) -> RunPlan:
        """Fill the run's folder. Raises SaeaError if the set-up is broken.

        To go on with a folder that was filled before, give the `shared` of its plan.
        """
        values = self._built_in(id, folder) | design
        if shared is None:
            (folder / DESIGN_FILE).write_text(json.dumps(design, indent=2) + "\n")
            self.inputs.place(folder, values)
            files = self.steps[-1].rules.note(folder, values, "") if self.rules.shared else {}
            shared = {file: files[file] for file in self.rules.shared}
        scripts = self.inputs.reach(folder)
        orders = [self._order(step, values, id, scripts) for step in self.steps]
        return RunPlan(orders, self.rules, design, values, case, fidelity, self.timeout, shared)

    def _order(self, step: Step, values: Design, id: int, scripts: dict[str, str]) -> Order:
        with step.blamed():
            env = {name: fills.fill(value, values) for name, value in step.env.items()}
            stdin = step.stdin and fills.fill(step.stdin, values)
            parameters, path = {}, str(self.inputs.base) if step.parameters else ""
            if step.parameters and (responses := step.rules.responses):
                text = dakota.parameters(values, self._groups, responses, id, step.aprepro)
                parameters[fills.fill(step.parameters, values)] = text
            return Order(step, step.command(values, scripts), env, stdin, parameters, path, scripts)

    def read(self, receipt: dict[str, Any], runs: Path) -> Outcome:
        """The outcome of the attempt that left this receipt. The study may have moved since."""
        return self.rules.judge(receipt, runs / Path(receipt["note"]["folder"]).name)

    def prunes(self, outcome: Outcome) -> bool:
        """Whether the attempt's folder is to be deleted once the outcome is stored."""
        if self.keep == "failed":
            return outcome.cause is None
        return self.keep == "none" and outcome.cause is not Cause.SETUP
