"""A command for a shell: its values stay text, and a pipe hides no failure.

A value that a shell would interpret never enters the script. It is assigned to a variable ahead of
it, and the script gets a reference, which a shell expands and does not parse. `_Scan` only chooses
how that reference is quoted, so no mistake of its can get a value executed.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any

from saea.errors import InputError
from saea.simulators.templates import fill

_LIKE_DASH = ("+B", "-O", "xpg_echo", "-O", "expand_aliases")  # no {a,b}, and echo knows \n
_PIPES = Path(__file__).with_name("pipes.bash")
_VALUE = "\0"  # marks a value's place: no command can hold this character
_IN_COMMANDS = re.compile(
    r"""\\. | '[^']*'? | (?<![^\s;&|(])\#[^\n]*  # escaped, quoted, or a comment
    | \(\([^()]*\)\) | \[\[\ .*?\ \]\] | <<< | >\| | \|\|  # what only looks like the tokens below
    | <<-?[ \t]*(?P<tag>[^\s;&|<>()]+) | && | ["`()|\n\0]""",
    re.VERBOSE | re.DOTALL,
)
_IN_TEXT = re.compile(r"""\\. | \$\( | ["`\0]""", re.VERBOSE | re.DOTALL)


class _Quoting(Enum):
    ORDINARY = auto()  # bare, or within double quotes
    SINGLE = auto()
    DOCUMENT = auto()  # a here-document
    FROZEN = auto()  # where no reference is expanded


_REFERENCES = {
    _Quoting.ORDINARY: '${NAME+"$NAME"}',  # one word, within double quotes or not
    _Quoting.SINGLE: "'\"$NAME\"'",
    _Quoting.DOCUMENT: "${NAME}",
}


class _Scan:
    """Finds how each value's place is quoted, whether there is a pipe, and the && after one."""

    def __init__(self, script: str) -> None:
        self._script, self._at = script, 0
        self.quoting: dict[int, _Quoting] = {}  # by position; ORDINARY if it is not listed
        self.piped = False
        self.ands: list[int] = []  # the position after each
        self._commands("")

    def _next(self, pattern: re.Pattern[str], end: int = sys.maxsize) -> re.Match[str] | None:
        token = pattern.search(self._script, self._at, end)
        if token:
            self._at = token.end()
        return token

    def _mark(self, start: int, end: int, quoting: _Quoting) -> None:
        places = [at for at in range(start, end) if self._script[at] == _VALUE]
        self.quoting |= dict.fromkeys(places, quoting)

    def _commands(self, closer: str) -> None:
        tags: list[str] = []  # of the here-documents that start on the next line
        while (token := self._next(_IN_COMMANDS)) and token[0] != closer:
            if token["tag"]:
                tags.append(token["tag"])
            elif token[0] == "\n":
                while tags:
                    self._document(tags.pop(0))
            elif token[0].startswith("'"):
                self._mark(*token.span(), _Quoting.SINGLE)
            elif token[0].startswith("\\"):
                self._mark(*token.span(), _Quoting.FROZEN)
            elif token[0] == '"':
                self._text('"', len(self._script), _Quoting.ORDINARY)
            elif token[0] in ("(", "`"):
                self._commands(token[0].replace("(", ")"))
            elif token[0] == "|":
                self.piped = True
            elif token[0] == "&&" and self.piped:
                self.ands.append(token.end())

    def _text(self, closer: str, end: int, quoting: _Quoting) -> None:
        while (token := self._next(_IN_TEXT, end)) and token[0] != closer:
            if token[0] in ("$(", "`"):
                self._commands(token[0].replace("$(", ")"))
            else:
                self._mark(*token.span(), quoting if token[0] == _VALUE else _Quoting.FROZEN)

    def _document(self, tag: str) -> None:
        word = re.sub(r"""['"\\]""", "", tag)
        last_line = re.compile(rf"^\t*{re.escape(word)}$|\Z", re.MULTILINE)
        end = next(last_line.finditer(self._script, self._at)).end()
        if word == tag:
            self._text("", end, _Quoting.DOCUMENT)
        else:
            self._mark(self._at, end, _Quoting.FROZEN)
        self._at = end


def is_script(argv: Sequence[str]) -> bool:
    """Whether these arguments spell out a shell command: ["sh", "-c", SCRIPT, ...]."""
    return len(argv) > 2 and Path(argv[0]).name in ("sh", "bash") and argv[1] == "-c"


def command(program: str, template: str, values: Mapping[str, Any]) -> list[str]:
    """What runs this script in sh or in bash. Raises InputError if a value cannot stay text."""
    words: list[str] = []

    def set_aside(word: str) -> str:
        if shlex.quote(word) == word:  # it means itself everywhere
            return word
        words.append(word)
        return _VALUE

    script = fill(template, values, set_aside)
    scan, pieces = _Scan(script), list(script)
    opening: list[str] = []
    places = [at for at, character in enumerate(script) if character == _VALUE]
    for at, word in zip(places, words, strict=True):
        quoting, name = scan.quoting.get(at, _Quoting.ORDINARY), f"saea_{len(opening) + 1}"
        after_dollar = script.endswith("$", 0, at) and not script.endswith("\\$", 0, at)
        if quoting is _Quoting.FROZEN or (after_dollar and quoting is not _Quoting.SINGLE):
            raise InputError(
                f"command: {word!r} cannot stay text after \\ or $, or in a here-document with a "
                "quoted delimiter. Write <<END without quotes, or move the lines to a template."
            )
        opening.append(f"{name}={shlex.quote(word)}")
        pieces[at] = _REFERENCES[quoting].replace("NAME", name)
    shell = [program]
    if scan.piped and (bash := _as_bash(program)):
        shell = bash
        opening.append(f". {shlex.quote(str(_PIPES))}")
        for at in scan.ands:
            pieces[at - 1] += " saea_pipe &&"
        pieces.append("\n\nsaea_pipe")
    return [*shell, "-c", "; ".join([*opening, "".join(pieces)])]


def _as_bash(program: str) -> list[str]:
    """This shell, or bash in its place: only bash tells how each program of a pipe ended."""
    if sys.platform == "darwin" or Path(shutil.which(program) or "").resolve().name == "bash":
        return [program]
    found = shutil.which("bash") or shutil.which("bash", path=os.defpath)
    return [found, *_LIKE_DASH] if found else []
