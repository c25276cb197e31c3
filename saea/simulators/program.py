"""An external program as the simulator."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from saea.durations import seconds
from saea.errors import InputError, SaeaError
from saea.record import Cause, Design
from saea.simulators import dakota
from saea.simulators import templates as fills
from saea.simulators.assets import digest
from saea.simulators.inputs import DESIGN_FILE, Inputs, Names, listed, split
from saea.simulators.outcome import Outcome
from saea.simulators.verdict import Rules

if TYPE_CHECKING:
    from saea.problem.problem import Problem

COMMAND_FILE = "command.txt"  # in each run folder, to run it again by hand


class Launch(NamedTuple):
    """What to start in a prepared folder. The receipt repeats `note`, which is JSON."""

    argv: list[str]
    env: dict[str, str]
    stdin: str
    note: str


class Program:
    """Prepares a run's folder and reads its outputs. `saea.Command` explains the arguments."""

    def __init__(
        self,
        command: str | Sequence[Any],
        problem: "Problem",
        *,
        base: str | os.PathLike[str] = ".",
        templates: Names = (),
        files: Names = (),
        links: Names = (),
        stdin: str | None = None,
        env: Mapping[str, Any] | None = None,
        shell: bool = False,
        timeout: float | str | None = None,
        protocol: Literal["dakota"] | None = None,
        parameters: str | None = None,
        keep: Literal["all", "failed", "none"] = "all",
        **reading: Any,  # the arguments of `Rules`
    ) -> None:
        if keep not in ("all", "failed", "none"):
            raise InputError(f'keep must be "all", "failed" or "none", not {keep!r}.')
        if protocol not in (None, "dakota"):
            raise InputError(f'protocol must be "dakota" or left out, not {protocol!r}.')
        if protocol is None and (parameters or reading.get("responses")):
            raise InputError('protocol must be "dakota" for parameters and responses to apply.')
        self.timeout, self.keep = seconds(timeout, "timeout"), keep
        self._stdin = stdin
        self._env = {name: fills.spell(name, value) for name, value in (env or {}).items()}
        self.rules = Rules(problem, protocol == "dakota", **reading)
        argv = split(command, shell)
        self._parameters = (parameters or "params.in") if protocol else None
        self._groups = {name: dakota.group(each) for name, each in problem.variables.items()}
        if self._parameters:
            both = [self._parameters, self.rules.results[0]]
            argv = [f"{argv[0].rstrip()} {shlex.join(both)}"] if shell else [*argv, *both]
            self._env |= {"DAKOTA_PARAMETERS_FILE": both[0], "DAKOTA_RESULTS_FILE": both[1]}
        named = {"templates": listed(templates), "files": listed(files), "links": listed(links)}
        written = [*self.rules.files, DESIGN_FILE, *listed(self._parameters)]
        self.inputs = Inputs(argv, shell, Path(base).resolve(), named, stdin, written)
        self.unused = self._check_placeholders(problem)

    def _check_placeholders(self, problem: "Problem") -> list[str]:
        """Returns the variables that no placeholder passes on."""
        samples: dict[str, list[Any]] = {name: [] for name in fills.BUILT_IN}
        for name, variable in problem.variables.items():
            samples[name] = list(getattr(variable, "options", ())) or [variable.low, variable.high]  # type: ignore[union-attr]
        self.texts = [  # all that may hold placeholders, each with where it stands
            *(("command", word) for word in self.inputs.argv),
            *((f"templates: {name}", text) for name, text in self.inputs.texts().items()),
            *((f"env.{name}", value) for name, value in self._env.items()),
            *(("results", name) for name in self.rules.files),
            ("stdin", self._stdin or ""),
        ]
        used = {name for where, text in self.texts for name in fills.check(text, where, samples)}
        for name, asset in self.inputs.files.items():
            text = fills.decode(asset.content or b"").replace("\0", "")
            for found in fills.placeholders(text, name, samples):
                if found.name in problem.variables and found.name not in used:
                    raise InputError(
                        f"templates: {name} holds {{{{{found.name}}}}}, which would reach the "
                        f'solver unfilled. List it under templates = ["{name}"].'
                    )
        return [] if self._parameters else [name for name in problem.variables if name not in used]

    def fingerprint(self) -> dict[str, str]:
        """A hash of each part that the results depend on, by a name to show to the user."""
        settings = self.inputs.spelling(), self._stdin, sorted(self._env.items())
        parts = {"command": digest(repr(settings)), "results": digest(repr(self.rules.results))}
        if self.rules.responses:  # their order gives unlabelled values their meaning
            parts["responses"] = digest(repr(self.rules.responses))
        for name, (pattern, file) in self.rules.patterns.items():
            parts[f"pattern {name}"] = digest(repr((pattern.pattern, file)))
        return parts | self.inputs.fingerprint()

    def prepare(self, design: Design, id: int, folder: Path) -> Launch:
        """Fill the run's folder. Raises SaeaError if the set-up is broken."""
        values = {"run_id": id, "run_dir": folder, "study_dir": self.inputs.base}
        values |= {"python": sys.executable, **design}
        env = {name: fills.fill(value, values) for name, value in self._env.items()}
        env = {**os.environ, "PWD": str(folder), **env}
        (folder / DESIGN_FILE).write_text(json.dumps(design, indent=2) + "\n")
        argv = self.inputs.place(folder, values)
        argv[0] = _locate(argv[0], folder, env)
        (folder / COMMAND_FILE).write_bytes(fills.encode(f"{shlex.join(argv)}\n"))
        if self._parameters and self.rules.responses:
            text = dakota.parameters(design, self._groups, self.rules.responses, id)
            (folder / fills.fill(self._parameters, values)).write_bytes(fills.encode(text))
        stdin = fills.fill(self._stdin, values) if self._stdin else os.devnull
        if stdin in self.inputs.scripts:
            stdin = str(self.inputs.scripts[stdin].source)
        if not (folder / stdin).exists():
            raise SaeaError(
                f"stdin: there is no {stdin}. Name a template or a file beside the study."
            )
        note = {
            "folder": str(folder),
            "program": "the command" if self.inputs.shell else argv[0],
            "timeout": self.timeout,
            "files": self.rules.note(folder, values),
        }
        return Launch(argv, env, stdin, json.dumps(note))

    def read(self, receipt: dict[str, Any], runs: Path) -> Outcome:
        """The outcome of the attempt that left this receipt. The study may have moved since."""
        return self.rules.judge(receipt, runs / Path(receipt["note"]["folder"]).name)

    def prunes(self, outcome: Outcome) -> bool:
        """Whether the attempt's folder is to be deleted once the outcome is stored."""
        if self.keep == "failed":
            return outcome.cause is None
        return self.keep == "none" and outcome.cause is not Cause.SETUP


def _locate(program: str, folder: Path, env: Mapping[str, str]) -> str:
    """The program's path: on the PATH, or else in the run folder."""
    if "/" not in program and (found := shutil.which(program, path=env.get("PATH"))):
        return os.path.abspath(found)  # noqa: PTH100  (its links may matter, as a venv's do)
    if not (local := folder / Path(program).expanduser()).is_file():
        spaced = " Each argument is an item of its own in the list." * (" " in program)
        raise SaeaError(
            f"there is no program {program!r} on the PATH of {os.uname().nodename} or beside the "
            f"study file. Install it, load its module, or give its full path.{spaced}"
        )
    return str(local)
