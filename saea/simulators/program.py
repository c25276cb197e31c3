"""An external program, or several in turn, as the simulator."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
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
from saea.system import variable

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
        samples = problem.input_samples()
        self._variables = list(problem.variables)
        # Enough of the problem to work out a run's inputs, and nothing that cannot be pickled.
        self._stored: dict[str, Any] | None = None
        if problem.derived or problem.optional or problem.cases or problem.fidelities:
            self._stored = problem.to_dict() | {"constraints": []}
        is_dakotas = any(step.parameters for step in self.steps)
        self.groups = dakota.groups(problem.variables, samples) if is_dakotas else {}
        built_in = {name: [value] for name, value in self._built_in(1, self.inputs.base).items()}
        self._samples: dict[str, list[Any]] = built_in | self.rules.names.options | samples
        self._settings = {
            (case, fidelity): problem.settings(case, fidelity)
            for case in problem.cases or [""]
            for fidelity in ["", *problem.coarse]
        }
        self._placeholders = self._check_placeholders()
        self.used = _behind(
            problem, {x for one in self._placeholders for x in one.names(self._samples)}
        )
        self.unused = [name for name in problem.variables if name not in self.used]
        self._refuse_unfilled(self._samples.keys() - self.used - {*fills.BUILT_IN})
        self.notes = self._notes(problem)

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

    def _built_in(self, id: int, folder: Path, case: str = "", fidelity: str = "") -> Design:
        values = id, str(folder), str(self.inputs.base), sys.executable
        names = self.rules.names.given(case, fidelity)
        return dict(zip(fills.BUILT_IN, values, strict=True)) | names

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
        scripts = {word: str(asset.source) for word, asset in self.inputs.scripts.items()}
        for i in range(max(map(len, samples.values()))):  # a shell may refuse a value
            values = {name: options[i % len(options)] for name, options in samples.items()}
            for step in self.steps:
                with blaming(step.name), suppress(fills.NoValueError):
                    step.check_values(values, scripts)
        for name, group in self.groups.items():
            spec = dakota.REAL_FORMAT if group is dakota.Group.CONTINUOUS else None
            found.append(fills.Placeholder(name, spec))
        return found

    def _refuse_unfilled(self, unused: set[str]) -> None:
        """A Dakota driver may fill such a file itself."""
        for name, asset in self.inputs.files.items() if unused and not self.groups else ():
            text = fills.decode(asset.content or b"").replace("\0", "")
            for found in fills.placeholders(text, name, self._samples):
                if unused.intersection(found.names(self._samples)):
                    raise InputError(
                        f"templates: {name} holds {found}, which would reach the "
                        f'solver unfilled. List it under templates = ["{name}"].'
                    )

    def as_run(self, problem: "Problem") -> "Problem":
        """The problem, with a search that proposes only values which the formats show exactly.

        `minimize` and `saea run` call this. It is needed only for a loop of your own.
        """
        from saea.simulators.precision import roundings

        return problem.rounded(roundings(problem, self._placeholders, self._samples))

    def _notes(self, problem: "Problem") -> list[str]:
        """What is allowed, but may be a mistake."""
        from saea.simulators.precision import coarse_formulas

        notes = coarse_formulas(problem, self._placeholders, self._samples)
        kinds = {
            "case": [name for values in problem.cases.values() for name in values],
            "fidelity": [name for one in problem.fidelities.values() for name in one.set],
        }
        for kind in self.rules.names.options if not self.reads_design_file() else ():
            if self.used.isdisjoint([kind, *kinds[kind]]):
                notes.append(
                    f"No template or argument holds a value that the {kind} sets. Unless the "
                    f"solver reads {DESIGN_FILE}, every {kind} will give the same."
                )
        return notes

    def reads_design_file(self) -> bool:
        """Whether its commands, decks or scripts name that file."""
        assets = [*self.inputs.code, *self.inputs.files.values()]
        in_files = any(DESIGN_FILE.encode() in (asset.content or b"") for asset in assets)
        return in_files or any(DESIGN_FILE in text for _, text in self.texts)

    def steps_naming(self, output: str) -> list[int]:
        """The places of the steps whose commands, decks or scripts name this output."""
        word = re.compile(rf"(?<!\w){re.escape(output)}(?![\w.])")
        texts = (
            [
                *step.argv,
                *step.rules.promised,
                *self.inputs.texts_for(step.argv, step.shell, step.stdin),
            ]
            for step in self.steps
        )
        return [index for index, own in enumerate(texts) if any(map(word.search, own))]

    def check_parallel(self) -> None:
        """Raise InputError if two runs at once could write one file of results or parameters."""
        linked = [Path(name) for name in self.inputs.links]
        varied = {name for name in self._variables if len(set(self._samples[name])) > 1}
        values = {name: options[0] for name, options in self._samples.items()}
        for name in (name for step in self.steps for name in step.written):
            named = {each.formula for each in fills.placeholders(name, "results", values)}
            ids = [1] if varied and named >= varied else [1, 2]  # no two trials have one design
            places: list[Path] = []
            for id, (run, settings) in product(ids, self._settings.items()):
                folder = Path("/study/runs", str(len(places)))
                filled = fills.fill(name, values | self._built_in(id, folder, *run) | settings)
                path = Path(os.path.normpath(folder / filled))
                in_a_link = any(path.is_relative_to(folder / link) for link in linked)
                places.append(path.relative_to(folder) if in_a_link else path)
            if len(set(places)) < len(places):
                marks = " and ".join(f"{{{{{x}}}}}" for x in ["run_id", *self.rules.names.options])
                raise InputError(
                    f"results: several workers would all write {name}. Keep it in the run folder "
                    f"and out of any link, put {marks} in its name, or set workers = 1."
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
        values = self._built_in(id, folder, case, fidelity) | design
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
            env = {variable(name): fills.fill(text, values) for name, text in step.env.items()}
            stdin = step.stdin and fills.fill(step.stdin, values)
            parameters, path = {}, str(self.inputs.base) if step.parameters else ""
            if step.parameters and (responses := step.rules.responses):
                text = dakota.parameters(
                    values, self.groups, self._variables, responses, id, step.aprepro
                )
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


def _behind(problem: "Problem", names: set[str]) -> set[str]:
    """The names, and those from which the derived values among them are computed."""
    from saea.problem.syntax import names_in

    return names.union(*(names_in(problem.constants[x]) for x in names & problem.derived.keys()))
