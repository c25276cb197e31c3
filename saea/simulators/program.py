"""An external program as the simulator."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from saea.checks import suggestion
from saea.durations import seconds
from saea.errors import InputError, SaeaError
from saea.record import Cause, Design
from saea.simulators import dakota
from saea.simulators import templates as fills
from saea.simulators.assets import digest
from saea.simulators.inputs import DESIGN_FILE, Inputs, split
from saea.simulators.outcome import Outcome
from saea.simulators.readers import STRUCTURED
from saea.simulators.verdict import Rules, compiled

if TYPE_CHECKING:
    from saea.problem.problem import Problem

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
COMMAND_FILE = "command.txt"  # in each run folder, to run it again by hand


class Launch(NamedTuple):
    """What to start in a prepared folder. The receipt repeats `note`, which is JSON."""

    argv: list[str]
    env: dict[str, str]
    stdin: str
    note: str


def _listed(names: Names | None) -> list[str]:
    return [
        str(each) for each in ([names] if isinstance(names, str | os.PathLike) else names or ())
    ]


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
        results: Names | None = None,
        patterns: Mapping[str, str | Mapping[str, str]] | None = None,
        protocol: Literal["dakota"] | None = None,
        parameters: str | None = None,
        responses: Sequence[str] | None = None,
        ok_exit: int | Sequence[int] | Literal["any"] | None = None,
        fail_if: Names = (),
        retry_if: Names = (),
        keep: Literal["all", "failed", "none"] = "all",
    ) -> None:
        if keep not in ("all", "failed", "none"):
            raise InputError(f'keep must be "all", "failed" or "none", not {keep!r}.')
        if protocol not in (None, "dakota"):
            raise InputError(f'protocol must be "dakota" or left out, not {protocol!r}.')
        if protocol is None and (parameters or responses):
            raise InputError('protocol must be "dakota" for parameters and responses to apply.')
        self.timeout, self.keep = seconds(timeout, "timeout"), keep
        self._stdin = stdin
        self._env = {name: fills.spell(name, value) for name, value in (env or {}).items()}
        names, required = _outputs(problem)
        results = _listed(results) or ["results.out" if protocol else "stdout"]
        argv = split(command, shell)
        self._parameters = (parameters or "params.in") if protocol else None
        self._groups = {name: dakota.group(each) for name, each in problem.variables.items()}
        if self._parameters:
            responses = _responses(responses, problem, {*(patterns or ())}, len(results) > 1)
            both = [self._parameters, results[0]]
            argv = [f"{argv[0].rstrip()} {shlex.join(both)}"] if shell else [*argv, *both]
            self._env |= {"DAKOTA_PARAMETERS_FILE": both[0], "DAKOTA_RESULTS_FILE": both[1]}
        logs = [name for name in results if not (protocol or name.lower().endswith(STRUCTURED))]
        searched = logs[0] if logs else "stdout"
        if ok_exit is None:
            ok_exit = "any" if protocol else 0
        self.rules = Rules(
            names,
            required,
            results,
            {name: _pattern(name, given, searched) for name, given in (patterns or {}).items()},
            responses,
            _statuses(ok_exit),
            [compiled("fail_if", each) for each in _listed(fail_if)],
            [compiled("retry_if", each) for each in _listed(retry_if)],
        )
        listed = {"templates": _listed(templates), "files": _listed(files), "links": _listed(links)}
        written = [*self.rules.files, DESIGN_FILE, *_listed(self._parameters)]
        self.inputs = Inputs(argv, shell, Path(base).resolve(), listed, stdin, written)
        self.unused = self._check_placeholders(problem)

    def _check_placeholders(self, problem: "Problem") -> list[str]:
        """Returns the variables that no placeholder passes on."""
        samples: dict[str, list[Any]] = {name: [] for name in fills.BUILT_IN}
        for name, variable in problem.variables.items():
            samples[name] = list(getattr(variable, "options", ())) or [variable.low, variable.high]  # type: ignore[union-attr]
        texts = [
            *(("command", word) for word in self.inputs.argv),
            *((f"templates: {name}", text) for name, text in self.inputs.texts().items()),
            *((f"env.{name}", value) for name, value in self._env.items()),
            *(("results", name) for name in self.rules.files),
            ("stdin", self._stdin or ""),
        ]
        used = {name for where, text in texts for name in fills.check(text, where, samples)}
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


def _outputs(problem: "Problem") -> tuple[list[str], list[str]]:
    """The names to look for, and those of them that every good run must give."""
    quantities = [*problem.goals, *(limit.quantity for limit in problem.limits)]
    aliases = [one.alias for one in problem.goals if one.alias and one.simulated]
    certain = [one for one in quantities if one.plain or not getattr(one, "alias", True)]
    required = [name for one in certain for name in one.outputs]
    return list(dict.fromkeys([*problem.outputs, *aliases])), list(dict.fromkeys(required))


def _responses(
    given: Sequence[str] | None, problem: "Problem", patterned: set[str], more_files: bool
) -> list[str]:
    needed = [name for name in problem.outputs if name not in patterned]
    responses = list(given or needed)
    if not more_files and (absent := [name for name in needed if name not in responses]):
        raise InputError(
            f"responses lacks {absent[0]!r}, which the study uses."
            f"{suggestion(absent[0], responses)} List what the driver writes, in its order."
        )
    if spaced := [name for name in (*problem.variables, *responses) if len(name.split()) > 1]:
        raise InputError(
            f"protocol: Dakota's files allow no space in a name. Rename {spaced[0]!r}."
        )
    return responses


def _statuses(given: Any) -> list[int] | None:
    statuses = list(given) if isinstance(given, list | tuple | range) else [given]
    if given != "any" and not (statuses and all(type(each) is int for each in statuses)):
        raise InputError(f'ok_exit must be exit statuses, such as [0, 2], or "any"; got {given!r}.')
    return None if given == "any" else statuses


def _pattern(name: str, given: str | Mapping[str, str], default_file: str) -> tuple[Any, str]:
    table = {"pattern": given} if isinstance(given, str) else given
    return compiled(f"patterns.{name}", table["pattern"]), table.get("file") or default_file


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
