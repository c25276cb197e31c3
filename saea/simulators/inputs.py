"""What goes into a run: the command line, templates, support files and scripts."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any

from saea.checks import suggestion
from saea.errors import InputError
from saea.simulators import templates as fills
from saea.simulators.assets import Asset, digest, files_in
from saea.simulators.source import local_imports
from saea.system import BATCH, WINDOWS, has_a_folder, on_the_path, plain_name, program_file

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
STREAMS = ("stdout", "stderr")
DESIGN_FILE = "design.json"
COMMAND_FILE = "command.txt"  # in each run folder, to run it again by hand
STEPS_FILE = ".steps.json"  # which steps ran there, and the files that each wrote
_SCRIPTS = ".bash .csh .jar .jl .js .ksh .lua .m .pl .ps1 .py .r .rb .sh .tcl .wls .zsh"
_WINDOWS_CODE = (*BATCH, ".exe", ".vbs") if WINDOWS else ()
# What a wildcard must not catch: hidden files, and a study's own, which change as it runs.
_OURS = re.compile(r"^\.|\.(runs|db|db[-.]\w+|html|toml)$")
_PLACEHOLDER = re.compile(r"""\{\{\s*("\{\{"|[^{}\s][^{}]*?)\s*\}\}""")
_OPERATOR = re.compile(r"\d?[<>|&]+\d?")
_SHELL_SYNTAX = re.compile(r"""\{\{.*?\}\}|\\.|'[^']*'|"(?:\\.|[^"\\])*"|([<>|&;]+|\$[\w({]+)""")


def logs_of(step: str) -> dict[str, str]:
    """The file of each stream: stdout.log, or mesh.stdout.log for a step."""
    return {stream: f"{step}.{stream}.log" if step else f"{stream}.log" for stream in STREAMS}


def is_log(name: str) -> bool:
    return bool(re.fullmatch(r"([^/]+\.)?std(out|err)\.log", name))


def listed(names: Names | None) -> list[str]:
    """One name or several, as a list."""
    if isinstance(names, str | os.PathLike):
        return [str(names)]
    return list(map(str, names or ()))


def _words(line: str, operators: bool) -> list[str]:
    """Split as a shell would. With `operators`, | and > are words even with no space around."""
    # A placeholder is part of one word, whatever it holds, so a number stands in for it meanwhile.
    insides = _PLACEHOLDER.findall(line)
    line = _PLACEHOLDER.sub(lambda found: f"\0{insides.index(found[1])}\0", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=operators and "<>|&;")
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if WINDOWS else "\\"  # there it parts folders

    def restore(found: re.Match[str]) -> str:
        return "{{" + insides[int(found[1])] + "}}"

    return [re.sub(r"\0(\d+)\0", restore, word) for word in lexer]


def split(command: str | Sequence[Any], shell: bool) -> list[str]:
    """The command as arguments; for a shell, as one script."""
    is_list = isinstance(command, list | tuple)
    parts = command if is_list else [command]
    if not all(isinstance(part, str | int | float | Path) for part in parts):
        raise InputError(f'command: expected a list such as ["solver", "deck"], not {command!r}.')
    words = list(map(str, parts))
    if shell:
        if len(words) != 1:
            raise InputError('command: with shell = true, give one string: "solver in > out".')
        return words
    try:
        words = words if is_list else _words(str(command), False)
    except ValueError as error:
        raise InputError(f"command: {str(error).lower()} in {command!r}.") from None
    if not words or not words[0].strip():
        raise InputError('command is empty. Give the program and its arguments: ["solver", "in"].')
    if is_list:
        operators = [each for each in words if _OPERATOR.fullmatch(each)]
    else:  # the pattern steps over placeholders and what is quoted
        operators = [each for each in _SHELL_SYNTAX.findall(str(command)) if each]
    if operators:
        raise InputError(
            f"command: {operators[0]!r} needs a shell. Write the command as one string and set "
            'shell = true. Output is kept without it, and stdin = "FILE" feeds a file in.'
        )
    return words


class Inputs:
    """Read once. A script runs where it is, and must not change; the rest is copied or linked."""

    def __init__(
        self,
        base: Path,
        named: Mapping[str, Sequence[str]],
        written: Collection[str],
        logs: Collection[str],
    ) -> None:
        """`named` has the templates, files and links, and `written` what a run produces."""
        self.base, self._logs = base, logs
        self._written = {*logs, *map(plain_name, written)}
        self._for_a_shell: list[str] = []  # the scripts that must be found in the run folder
        self.templates: dict[str, Asset] = {}
        self.files: dict[str, Asset] = {}
        self.links: dict[str, Asset] = {}
        self.scripts: dict[str, Asset] = {}  # by the word of the command that names each
        self._imported: dict[str, Asset] = {}  # the modules that Python scripts import
        self.taken: dict[str, Path] = {}  # what each name in a run folder comes from
        for key, assets in (("templates", self.templates), ("links", self.links)):
            for name, source in self._expand(key, named[key]):
                self._add(assets, key, name, source)
        for name, source in self._expand("files", named["files"]):
            if name not in self._written:  # such as the results of a run by hand
                self._add(self.files, "files", name, source)

    def _expand(self, key: str, patterns: Sequence[str]) -> Iterator[tuple[str, Path]]:
        """Each file with its name in a run folder. One from elsewhere goes to the folder's top."""
        for pattern in patterns:
            path = Path(os.path.normpath(self.base / Path(pattern).expanduser()))
            root = next(filter(Path.is_dir, path.parents))  # its [brackets] are no wildcard
            matches = [path] if path.exists() else sorted(root.glob(str(path.relative_to(root))))
            if not matches:
                beside = [each.name for each in path.parent.glob("*")]
                raise InputError(
                    f"{key}: there is no {path}.{suggestion(path.name, beside)} "
                    "Paths are relative to the study file."
                )
            for match in matches:
                if self.base.is_relative_to(match):
                    raise InputError(f"{key}: {pattern!r} holds the study itself. Name the files.")
                top = self.base if match.is_relative_to(self.base) else match.parent
                caught = match != path and top == self.base  # by a wildcard, beside the study
                if caught and _OURS.search(match.relative_to(top).parts[0]):
                    continue
                for file in [match] if key == "links" else files_in(match):
                    yield file.relative_to(top).as_posix(), file

    def _add(self, assets: dict[str, Asset], key: str, name: str, source: Path) -> None:
        if name in self._logs or (key == "links" and name in self._written):
            raise InputError(f"{key}: each run writes a {name} of its own. Leave this one out.")
        if self.taken.get(name) == source:
            return  # a template in a folder that is copied
        above = [parent.as_posix() for parent in Path(name).parents]
        below = [other for other in self.taken if key == "links" and other.startswith(f"{name}/")]
        if clash := [self.taken[other] for other in (name, *above, *below) if other in self.taken]:
            raise InputError(
                f"{key}: {source} and {clash[0]} would share a place in the run folder. "
                "Rename one, or list the folder under files, not links."
            )
        try:
            assets[name] = Asset.read(name, source, *([inf] if key == "templates" else []))
        except OSError as error:
            raise InputError(f"{key}: cannot read {source}: {error.strerror}.") from None
        self.taken[name] = source

    def take_in(self, argv: list[str], shell: bool, stdin: str | None) -> None:
        """Add the files beside the study that a command names."""
        words = _words_naming_files(argv, shell, stdin)
        for index, word in enumerate(words):
            path = Path(fills.fill(word, {"study_dir": self.base}))
            if index == 0 and (program := program_file(self.base / path)):
                path = path.with_name(program.name)
            name, source = plain_name(path), Path(os.path.normpath(self.base / path))
            redirected = shell and index and words[index - 1].endswith(">")
            if redirected or name in self._written or not os.path.isfile(source):  # noqa: PTH113
                continue
            if any(Path(name).is_relative_to(other) for other in self.taken):
                continue
            if index == 0 and not has_a_folder(word) and on_the_path(word):
                continue
            inside = source.is_relative_to(self.base) and not name.startswith("..")
            if _is_script(source, inside, index == 0):
                self._add_script(word, source, inside)
                self._for_a_shell += [word] if shell else []
            elif inside and not path.is_absolute():
                self._add(self.files, "command", name, source)
            elif name.startswith("..") and not shell:
                self._add_script(word, source, inside)

    def _add_script(self, word: str, source: Path, inside: bool) -> None:
        top = self.base if inside else source.parent
        self.scripts[word] = Asset.read(source.relative_to(top).as_posix(), source)
        for module in local_imports(source, source.parent)[1:] if source.suffix == ".py" else ():
            name = module.relative_to(top).as_posix()
            self._imported[name] = Asset.read(name, module)

    @property
    def code(self) -> list[Asset]:
        """The scripts, and the modules that they import."""
        return [*self.scripts.values(), *self._imported.values()]

    def texts(self) -> dict[str, str]:
        return {name: fills.decode(each.content or b"") for name, each in self.templates.items()}

    def texts_for(self, argv: list[str], shell: bool, stdin: str | None) -> list[str]:
        """The scripts and files that a command names, also without their ending, as `ccx deck`."""
        words = set(_words_naming_files(argv, shell, stdin))
        assets = [asset for word, asset in self.scripts.items() if word in words]
        if any(asset.source.suffix == ".py" for asset in assets):
            assets += self._imported.values()
        for name, asset in (self.templates | self.files).items():
            if not {name, name.rpartition(".")[0]}.isdisjoint(map(plain_name, words)):
                assets.append(asset)
        return [fills.decode(asset.content or b"") for asset in assets]

    def fingerprint(self) -> dict[str, str]:
        kinds = {
            "script": self.scripts | self._imported,
            "template": self.templates,
            "file": self.files | self.links,
        }
        return {
            f"{kind} {asset.name}": asset.digest
            for kind, assets in kinds.items()
            for asset in assets.values()
        }

    def spelling(self, argv: list[str]) -> str:
        """A hash of the command that stays the same when the study's folder moves."""
        words = [word.replace(str(self.base), "{{study_dir}}") for word in argv]
        return digest(repr(["{{python}}" if word == sys.executable else word for word in words]))

    def place(self, folder: Path, values: Mapping[str, Any]) -> None:
        """Fill the run folder."""
        for name, text in self.texts().items():
            self.templates[name].copy_to(folder, fills.encode(fills.fill(text, values)))
        for asset in self.files.values():
            asset.copy_to(folder)
        for asset in self.links.values():
            asset.link_to(folder)

    def reach(self, folder: Path) -> dict[str, str]:
        """The path of each script for a run in this folder, by the word that names it."""
        for asset in self._imported.values():
            if asset.name not in self.taken:
                asset.reach(folder)
        scripts = {word: str(asset.reach(folder)) for word, asset in self.scripts.items()}
        for asset in map(self.scripts.__getitem__, self._for_a_shell):
            if not (folder / asset.name).exists():
                asset.link_to(folder)
        return scripts


def _words_naming_files(argv: list[str], shell: bool, stdin: str | None) -> list[str]:
    try:
        words = _words(argv[0], True) if shell else argv
    except ValueError:  # the shell knows more syntax than shlex does
        words = argv[0].split()
    return [*words, *listed(stdin)]


def _is_script(path: Path, inside: bool, first: bool) -> bool:
    """Whether a file is the user's code. An installed solver is not, nor is a data file."""
    if path.suffix.lower() in _SCRIPTS.split():
        return True
    if path.suffix.lower() in _WINDOWS_CODE:
        return inside or path.suffix.lower() != ".exe"
    with path.open("rb") as file:
        start = file.read(4)
    return start.startswith(b"#!") or (inside and (first or start == b"\x7fELF"))
