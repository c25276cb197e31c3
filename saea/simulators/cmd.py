"""A command for cmd, the shell of Windows, which also runs batch files: its values stay text.

Within double quotes, cmd takes every character as itself but those of `_NEVER_TEXT`. For these it
has no escape that holds both on its command line and in a batch file, so they are refused.
"""

import ntpath
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from saea.errors import InputError
from saea.simulators.templates import fill
from saea.system import BATCH

_LONGEST = 8191  # characters in a command of cmd's
_NEVER_TEXT = re.compile(r'["%!\x00-\x08\x0a-\x1f]')
_PLAIN = re.compile(r"[\w#$*+./:?@\\-]+")  # a batch file also splits its arguments at , ; and =
_VALUE = "\0"  # marks a value's place: no command can hold this character
_WORD = re.compile(r"""(?:\^.|"[^"]*"?|[^\s"&|<>()'`])+""")
_QUOTED = re.compile(r'\^.|("[^"]*"?)')
_REMEDY = 'Pass it in a template or in env = { NAME = "{{...}}" }, or call an .exe with no shell.'


def shell() -> list[str]:
    """What stands before a script: no start-up commands from the registry, and no !variables!."""
    program = ntpath.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return [program, "/d", "/e:on", "/v:off", "/c"]


def _start(argv: Sequence[str]) -> int:
    """In ["cmd", "/c", ...], the place of what is to be run. For another program, 0."""
    if PureWindowsPath(argv[0]).name.lower() not in ("cmd", "cmd.exe"):
        return 0
    return next((at for at, word in enumerate(argv, 1) if word.lower() == "/c"), 0)


def is_script(argv: Sequence[str]) -> bool:
    """Whether these arguments spell out a command of cmd's: ["cmd", "/c", SCRIPT]."""
    return 0 < _start(argv) == len(argv) - 1


def is_batch(program: str) -> bool:
    return program.rstrip(". ").lower().endswith(BATCH)  # Windows ignores such an end of a name


def _checked(value: str) -> str:
    if found := _NEVER_TEXT.search(value):
        raise InputError(
            f"command: {value!r} cannot stay text in cmd or a batch file, which would interpret "
            f"its {found[0]!r}. {_REMEDY}"
        )
    return value


def _closable(text: str) -> str:
    """The text, fit to stand before a closing quote, which a program would take \\" not to be."""
    return text + "\\" * (len(text) - len(text.rstrip("\\")))


def quote(value: str) -> str:
    """One argument. Raises InputError if it cannot stay text."""
    return value if _PLAIN.fullmatch(value) else f'"{_closable(_checked(value))}"'


def script(template: str, values: Mapping[str, Any]) -> str:
    """The filled script. A word that holds a value with spaces or signs is quoted as a whole."""
    awkward: list[str] = []

    def set_aside(value: str) -> str:
        if _PLAIN.fullmatch(value) and not value.endswith("\\"):  # it means itself everywhere
            return value
        awkward.append(_checked(value))
        return _VALUE

    def restore(word: re.Match[str]) -> str:
        text = word[0]
        if _VALUE not in text:
            return text
        if '"' not in text and "^" not in text:
            text = f'"{text}"'
        unquoted = _QUOTED.sub(lambda found: "" if found[1] else found[0], text)
        if _VALUE in unquoted or '\\"' in marked[: word.end() - 1]:
            raise InputError(
                f'command: {awkward[0]!r} cannot stay text beside ^ or a quote, or after \\". Put '
                "its whole word between double quotes, or move the lines to a batch file."
            )
        text = re.sub(_VALUE, lambda _: awkward.pop(0), text)
        return f'{_closable(text[:-1])}"' if text.endswith('"') else text

    marked = fill(template.strip(), values, set_aside)
    if "\n" in marked:
        raise InputError(
            "command: cmd would run only the first of these lines. Join them with &&, or move them "
            "to a batch file."
        )
    return _WORD.sub(restore, marked)


def command_line(argv: Sequence[str]) -> str | None:
    """The line that starts a batch file or cmd; None for any other program.

    cmd does not split its line as programs do, so the usual quoting would not protect a value.
    """
    if is_batch(argv[0]):
        argv, is_whole = [*shell(), *argv], False
    elif _start(argv):
        is_whole = is_script(argv) and not os.path.isfile(argv[-1])  # noqa: PTH113
    else:
        return None
    program, *switches, _ = argv[: _start(argv)]
    inner = argv[-1] if is_whole else " ".join(map(quote, argv[_start(argv) :]))
    line = " ".join([f'"{program}"', *switches, "/s /c", f'"{inner}"'])  # /s drops these quotes
    if len(line) > _LONGEST:
        raise InputError(
            f"command: it has {len(line)} characters, and cmd takes {_LONGEST}. Pass the values in "
            "a template."
        )
    return line
