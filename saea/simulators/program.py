"""An external program as the simulator."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
        aprepro: bool = False,
        verbatim: bool = False,
        keep: Literal["all", "failed", "none"] = "all",
        **reading: Any,  # the arguments of `Rules`
    ) -> None:
        if keep not in ("all", "failed", "none"):
            raise InputError(f'keep must be "all", "failed" or "none", not {keep!r}.')
        if protocol not in (None, "dakota"):
            raise InputError(f'protocol must be "dakota" or left out, not {protocol!r}.')
        if protocol is None and (parameters or aprepro or verbatim or reading.get("responses")):
            raise InputError(
                'protocol must be "dakota" for parameters, responses, aprepro or verbatim to apply.'
            )
        self.timeout, self.keep = seconds(timeout, "timeout"), keep
        self._stdin, self._aprepro = stdin, aprepro
        self._env = {
            name: str(int(value) if isinstance(value, bool) else value)
            for name, value in (env or {}).items()
        }
        self.rules = Rules(problem, protocol == "dakota", **reading)
        argv = split(command, shell)
        self._parameters = (parameters or "params.in") if protocol else None
        self._groups = {name: dakota.group(each) for name, each in problem.variables.items()}
        if self._parameters:
            both = self._parameters, self.rules.results[0]
            argv = dakota.call(argv, shell, *both, verbatim)
            self._env |= {"DAKOTA_PARAMETERS_FILE": both[0], "DAKOTA_RESULTS_FILE": both[1]}
        named = {"templates": listed(templates), "files": listed(files), "links": listed(links)}
        written = [*self.rules.files, DESIGN_FILE, *listed(self._parameters)]
        self.inputs = Inputs(argv, shell, Path(base).resolve(), named, stdin, written)
        self._samples = self._sample(problem)
        self._placeholders = self._check_placeholders()
        used = {name for each in self._placeholders for name in each.names(self._samples)}
        self.unused = [name for name in problem.variables if name not in used]
        self._refuse_unfilled()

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
            *(("command", word) for word in self.inputs.argv),
            *((f"templates: {name}", text) for name, text in self.inputs.texts().items()),
            *((f"env.{name}", value) for name, value in self._env.items()),
            *(("results", name) for name in self.rules.files),
            ("stdin", self._stdin or ""),
        ]
        found = []
        for where, text in self.texts:
            filled = fills.check(text, where, samples)
            if where != "results":  # the name of such a file is no input
                found += filled
        for i in range(max(map(len, samples.values()))):  # a shell may refuse a value
            values = {name: options[i % len(options)] for name, options in samples.items()}
            with suppress(fills.NoValueError):
                self.inputs.command(values, {})
        for name, group in self._groups.items() if self._parameters else ():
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
        for name in [*self.rules.files, *listed(self._parameters)]:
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
        settings = self.inputs.spelling(), self._stdin, sorted(self._env.items())
        parts = {"command": digest(repr(settings))} | self.rules.fingerprint()
        if self._aprepro:
            parts["aprepro"] = digest("aprepro")
        return parts | self.inputs.fingerprint()

    def prepare(self, design: Design, id: int, folder: Path) -> Launch:
        """Fill the run's folder. Raises SaeaError if the set-up is broken."""
        values = self._built_in(id, folder) | design
        env = {name: fills.fill(value, values) for name, value in self._env.items()}
        env = {**os.environ, "PWD": str(folder), **env}
        (folder / DESIGN_FILE).write_text(json.dumps(design, indent=2) + "\n")
        argv = self.inputs.place(folder, values)
        argv[0] = _locate(argv[0], folder, env)
        if self._parameters:  # as Dakota does, so that a driver finds its helpers by name
            env["PATH"] = f"{folder}:.:{self.inputs.base}:{env.get('PATH', os.defpath)}"
        (folder / COMMAND_FILE).write_bytes(fills.encode(f"{shlex.join(argv)}\n"))
        if self._parameters and self.rules.responses:
            text = dakota.parameters(design, self._groups, self.rules.responses, id, self._aprepro)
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
