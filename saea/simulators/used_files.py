"""Find the files beside a study that its simulator uses without their being listed.

A file counts if the simulator's text names it, folder by folder. A script that is found in this
way is searched in its turn.
"""

import ast
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from saea.simulators.assets import files_in
from saea.simulators.source import local_imports, tidy
from saea.system import WINDOWS

_SEARCHED = 2**20  # bytes: a larger file is data, and names no others
_FOLDER_FILES = 1000  # a folder that is named, with more files than this, holds results
_NEVER = re.compile(r"^\.git$|^__pycache__$|\.(runs|log|html|db|db[-.]\w+)$")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_SEPARATORS = re.compile(r"""[\s/\\'"`=:,;<>|&(){}\[\]]+""")
# A name that the text writes to: after > or tee in a shell, or before a mode in Python.
_REDIRECTED = re.compile(r"""(?:>+|\btee\s+(?:-a\s+)?)\s*(?:"[^"\n]*"|\$\([^)]*\)|[^\s;|&])+""")
_OPENED = re.compile(r"""['"][^'"\n]+['"]\)?(?:,\s*(?:mode=)?|\.open\()['"][wax]b?['"]""")


def words_in(text: str, python: bool = False) -> set[str]:
    """What may be the name of a file or a folder. One that stands before a slash also has that."""
    targets = (_OPENED if python else _REDIRECTED).findall(text)
    written = set(_SEPARATORS.split(" ".join(targets)))
    pieces = [_COMMENT.sub("", text)]
    if python:
        with suppress(SyntaxError, ValueError):
            constants = [x for x in ast.walk(ast.parse(tidy(text))) if isinstance(x, ast.Constant)]
            pieces = [x.value for x in constants if isinstance(x.value, str)]
    if WINDOWS:  # %~dp0 is a batch file's own folder
        pieces = [re.sub(r"\\|%~dp0", "/", piece) for piece in pieces]
    words = {word for piece in pieces for word in [*_SEPARATORS.split(piece), *piece.split("/")]}
    folders = {word for piece in pieces for word in re.findall(r"[\w.-]+/", piece)}
    # What follows a > is surely a file if it has an ending or a folder, and is no comparison.
    files = {_SEPARATORS.split(x.strip("\"'"))[-1] for x in targets if "/" in x and not python}
    unwritten = words - files - {word for word in written if "." in word}
    return unwritten | {folder for folder in folders if folder[:-1] not in written}


def used_files(homes: Iterable[Path], words: set[str], choices: Collection[str]) -> dict[str, Path]:
    """The files under `homes` that `words` name, by their relative paths.

    A file that is named for one of the variables' `choices`, such as steel.csv, counts too.
    """
    found: dict[str, Path] = {}
    known, words = -1, set(map(os.path.normcase, words))
    while known < len(found):
        known = len(found)
        for home in homes:
            for file in _named(home, words, choices):
                if file not in found.values():
                    found.setdefault(file.relative_to(home).as_posix(), file)
                    words.update(map(os.path.normcase, _words_of(file)))
    return found


def _named(folder: Path, words: set[str], choices: Collection[str]) -> Iterator[Path]:
    with suppress(OSError):
        for entry in sorted(folder.iterdir()):
            name = os.path.normcase(entry.name)
            if _NEVER.search(entry.name) or not (name in words or entry.stem in choices):
                continue
            if entry.is_file() and not entry.with_suffix(".db").exists():  # not the study file
                yield from local_imports(entry, folder) if entry.suffix == ".py" else [entry]
            elif entry.is_dir() and (within := list(_named(entry, words, choices))):
                yield from within
            elif entry.is_dir() and name + os.sep in words:  # its files' names are computed
                files = files_in(entry)
                yield from files if len(files) <= _FOLDER_FILES else ()


def _words_of(file: Path) -> set[str]:
    with suppress(OSError):
        if file.stat().st_size <= _SEARCHED and b"\0" not in (content := file.read_bytes()):
            return words_in(content.decode(errors="replace"), python=file.suffix == ".py")
    return set()
