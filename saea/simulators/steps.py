"""One command of a run, and the keys that it takes. A plain command is a run's only step."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any, Literal

from saea import system
from saea.checks import suggestion
from saea.durations import seconds
from saea.errors import InputError, SaeaError
from saea.simulators import cmd, dakota
from saea.simulators import shell as shells
from saea.simulators import templates as fills
from saea.simulators.inputs import listed, split
from saea.simulators.verdict import Rules

MAX_STEPS = 50
PLACED = ("templates", "files", "links")  # in the folder before the first step, whoever lists them
_NAME = re.compile(r"\w[\w .-]{0,39}(?<![ .])")  # it is part of a file's name
_ADDED_UP = ("fail_if", "retry_if")
_DEFAULTS = ("shell", "ok_exit", "ignore_errors", "suffixes", "units", "stop_early")
_OF_ONE = ("command", "stdin", "protocol", "parameters", "responses", "aprepro", "verbatim")

Keys = Mapping[str, Any]


class Step:
    """`saea.Command` explains the arguments. The name of a plain command is ""."""

    def __init__(
        self,
        name: str,
        rules: Rules,
        *,
        command: str | Sequence[Any],
        stdin: str | None = None,
        env: Mapping[str, Any] | None = None,
        shell: bool = False,
        timeout: float | str | None = None,
        protocol: Literal["dakota"] | None = None,
        parameters: str | None = None,
        aprepro: bool = False,
        verbatim: bool = False,
        stop_early: bool = True,
    ) -> None:
        if protocol is None and (parameters or aprepro or verbatim):
            raise InputError(dakota.ONLY_WITH_THE_PROTOCOL)
        self.name, self.rules, self.timeout = name, rules, seconds(timeout, "timeout")
        self.stdin, self.shell, self.aprepro, self.stop_early = stdin, shell, aprepro, stop_early
        self.env = {
            key: str(int(value) if isinstance(value, bool) else value)
            for key, value in (env or {}).items()
        }
        self.argv = split(command, shell)
        self.parameters = (parameters or "params.in") if protocol else None
        if self.parameters:
            both = self.parameters, rules.results[0]
            self.argv = dakota.call(self.argv, shell, *both, verbatim)
            self.env |= {"DAKOTA_PARAMETERS_FILE": both[0], "DAKOTA_RESULTS_FILE": both[1]}

    @property
    def key(self) -> str:
        """What stands before one of its keys in a message."""
        return _prefix(self.name)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name the step in an error of a run."""
        try:
            yield
        except SaeaError as error:
            raise type(error)(f"step {self.name}: {error}" if self.name else str(error)) from None

    @property
    def written(self) -> list[str]:
        """The files of results and parameters, which runs must not share."""
        return [*self.rules.files, *listed(self.parameters)]

    def texts(self) -> list[tuple[str, str]]:
        """What carries values to its program, each with where it stands."""
        return [
            *((f"{self.key}command", word) for word in self.argv),
            *((f"{self.key}env.{name}", value) for name, value in self.env.items()),
            (f"{self.key}stdin", self.stdin or ""),
        ]

    def command(self, values: Mapping[str, Any], scripts: Collection[str]) -> list[str]:
        """The command, filled but for the words that name `scripts`."""
        shell = cmd.shell() if system.WINDOWS else ["/bin/sh", "-c"]
        argv = [*shell, *self.argv] if self.shell else self.argv
        filled = [word if word in scripts else fills.fill(word, values) for word in argv]
        if shells.is_script(argv):
            filled[:3] = shells.command(filled[0], argv[2], values)
        elif system.WINDOWS and cmd.is_script(argv) and (self.shell or argv[-1] not in scripts):
            filled[-1] = cmd.script(argv[-1], values)
        return filled

    def check_values(self, values: Mapping[str, Any], scripts: Mapping[str, str]) -> None:
        """Raise InputError if one of these would not stay text. `scripts` is as in an `Order`."""
        first, *rest = self.command(values, ())
        if system.WINDOWS:
            cmd.command_line([scripts.get(first) or system.on_the_path(first) or first, *rest])


@dataclass(frozen=True)
class Order:
    """A step, filled in for one run. Its program is looked for only where and when it starts."""

    step: Step
    argv: list[str]
    env: dict[str, str]  # beyond that of the machine
    stdin: str | None
    parameters: dict[str, str]  # the text of Dakota's file, by its name
    path: str  # the study's folder, if that is to be on the PATH
    scripts: dict[str, str]  # the path of each of the user's scripts, by the word that names it

    def resolved(self, word: str, made: Collection[str]) -> str:
        """A script runs where it is, unless an earlier step has made a file of its name."""
        return word if system.plain_name(word) in made else self.scripts.get(word, word)

    def command(self, folder: Path, env: Mapping[str, str], made: Collection[str]) -> list[str]:
        """Raises SaeaError if there is no such program."""
        words = [self.resolved(word, made) for word in self.argv]
        first, *rest = self.argv if self.step.shell else words
        return [_locate(first, folder, env), *rest]

    def check_program(self, folder: Path, inherited: Mapping[str, str]) -> None:
        """As `command`, ahead of time. One with a path, such as ./solver, may yet be made."""
        if not system.has_a_folder(self.argv[0]):
            self.command(folder, {**inherited, **self.env}, ())


def _locate(program: str, folder: Path, env: Mapping[str, str]) -> str:
    """The program's path: on the PATH, or else in the run folder."""
    if not system.has_a_folder(program) and (found := system.on_the_path(program, env.get("PATH"))):
        return os.path.abspath(found)  # noqa: PTH100  (its links may matter, as a venv's do)
    if not (local := system.program_file(folder / Path(program).expanduser())):
        spaced = " Each argument is an item of its own in the list." * (" " in program)
        raise SaeaError(
            f"there is no program {program!r} on the PATH of {system.host()} or beside the "
            f"study file. Install it, load its module, or give its full path.{spaced}"
        )
    return str(local)


@contextmanager
def blaming(step: str) -> Iterator[None]:
    """Name the step in an error that starts with one of its keys."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{_prefix(step)}{error}") from None


def _prefix(step: str) -> str:
    return f"steps.{step}." if step else ""


def keywords(function: Any) -> list[str]:
    return [
        key for key, one in signature(function).parameters.items() if one.kind is one.KEYWORD_ONLY
    ]


def chosen(keys: Keys, function: Any) -> dict[str, Any]:
    """Those of the keys that are the function's keywords."""
    return {key: keys[key] for key in keywords(function) if key in keys}


def keys_by_step(keys: Keys) -> dict[str, dict[str, Any]]:
    """Each step's keys by its name, with what it takes from those of the whole run."""
    known = [*keywords(Step), *keywords(Rules), *PLACED, "units"]
    _refuse_unknown(keys, [*known, "steps", "keep"], "")
    steps = keys.get("steps")
    if steps is None:
        if keys.get("command") is None:
            raise InputError('command is missing. Give it as ["solver", "deck"], or give steps.')
        return {"": dict(keys, timeout=None)}
    if own := [key for key in _OF_ONE if keys.get(key)]:
        raise InputError(f"{own[0]}: with steps, this key belongs in one of them. Move it there.")
    is_list = isinstance(steps, list | tuple) and all(isinstance(one, Mapping) for one in steps)
    if not is_list or not 1 <= len(steps) <= MAX_STEPS:
        raise InputError(
            f"steps: expected a list of 1 to {MAX_STEPS} tables, such as "
            f'[{{"name": "mesh", "command": ["gmsh", "part.geo"]}}], not {steps!r:.80}.'
        )
    found: dict[str, dict[str, Any]] = {}
    for number, step in enumerate(steps, 1):
        name = step.get("name") or str(number)
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"steps: name a step by up to 40 letters, digits, - or _, not {name!r}."
            )
        if system.is_a_device(name):
            raise InputError(f"steps: Windows allows no file {name}.stdout.log. Rename the step.")
        if name.casefold() in map(str.casefold, found):
            raise InputError(f"steps: two are named {name!r}. Give each a name of its own.")
        _refuse_unknown(step, [*known, "name"], f"steps.{name}.")
        if step.get("command") is None:
            raise InputError(f'steps.{name}.command: missing. Add command = ["solver", "deck"].')
        found[name] = _inheriting(step, keys, is_last=number == len(steps))
    return found


def _refuse_unknown(keys: Keys, known: list[str], where: str) -> None:
    for key in (key for key in keys if key not in known):
        hint = suggestion(str(key), known) or f" The keys are {', '.join(known)}."
        raise InputError(f"{where}{key}: unknown key.{hint}")


def _inheriting(step: Keys, run: Keys, is_last: bool) -> dict[str, Any]:
    """The files that the whole run names are read once it ends, and so with its last step."""
    keys = {key: run[key] for key in _DEFAULTS if key in run} | dict(step)
    if isinstance(step["command"], list | tuple) and "shell" not in step:
        keys.pop("shell", None)  # a list is no script
    keys |= {key: listed(run.get(key)) + listed(step.get(key)) for key in (*_ADDED_UP, *PLACED)}
    keys["env"] = {**(run.get("env") or {}), **(step.get("env") or {})}
    patterns = {
        name: given
        for name, given in (run.get("patterns") or {}).items()
        if is_last or isinstance(given, str) or not given.get("file")
    }
    keys["patterns"] = patterns | dict(step.get("patterns") or {})
    if is_last:
        keys["results"] = listed(step.get("results")) + listed(run.get("results"))
    return keys
