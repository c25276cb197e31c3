"""How Windows differs in its files and names. For its processes, see backends/native.py."""

import os
import shlex
import shutil
import stat
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TypeVar

WINDOWS = sys.platform == "win32"
BATCH = (".bat", ".cmd")
_PROGRAMS = (".com", ".exe", *BATCH)  # the endings that Windows can start, in its order
_DEVICES = ("con", "prn", "aux", "nul", *(f"{x}{n}" for x in ("com", "lpt") for n in range(1, 10)))
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.5, 1.0)  # seconds; a virus scanner soon lets go of a small file
T = TypeVar("T")


def host() -> str:
    if sys.platform != "win32":
        return os.uname().nodename
    import socket

    return socket.gethostname()


def patiently(action: Callable[[], T]) -> T:
    """Do something to a file. Windows refuses while another process has it open, so try again."""
    for pause in _PAUSES if WINDOWS else ():
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def plain_name(path: str | PurePath) -> str:
    """One spelling of a path on any system: with forward slashes, and without ./ or a/../"""
    return os.path.normpath(path).replace(os.sep, "/")


def relative(path: Path, start: Path) -> str:
    """The way from a folder to a path, with forward slashes. To another drive it is absolute."""
    with suppress(ValueError):
        return plain_name(os.path.relpath(path, start))
    return path.absolute().as_posix()


def is_a_device(name: str) -> bool:
    """Whether no file can have this name, whatever its ending."""
    return WINDOWS and name.partition(".")[0].strip().lower() in _DEVICES


def link(source: Path, target: Path, spelt: str) -> None:
    """Make `target` a symbolic link that reads `spelt`.

    On Windows that takes a privilege. Without it, each file gets a hard link, or else a copy.
    """
    try:
        target.symlink_to(spelt, source.is_dir())
    except OSError:
        if not WINDOWS:
            raise
    if not WINDOWS or target.exists():
        return
    target.unlink(missing_ok=True)  # a link that may not be followed, as from share to share
    if source.is_dir():
        shutil.copytree(source, target, copy_function=_link_or_copy)
    else:
        _link_or_copy(str(source), str(target))


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def is_link(path: Path) -> bool:
    """A junction of Windows counts too, though `Path.is_symlink` and `os.walk` overlook it."""
    if sys.platform == "win32":
        with suppress(OSError):
            if path.lstat().st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
                return True
    return path.is_symlink()


def has_a_folder(program: str) -> bool:
    return bool(os.path.dirname(program))  # noqa: PTH120  (which would drop a leading ./)


def program_file(path: Path) -> Path | None:
    """The file that is meant by a program's path. On Windows, solve may stand for solve.bat."""
    needs_an_ending = WINDOWS and path.suffix.lower() not in _PROGRAMS
    files = [Path(f"{path}{ending}") for ending in _PROGRAMS if needs_an_ending]
    return next(filter(os.path.isfile, [*files, path]), None)


def on_the_path(program: str, path: str | None = None) -> str | None:
    """As `shutil.which`, which on Windows would look in the working directory first."""
    if not WINDOWS:
        return shutil.which(program, path=path)
    folders = (os.environ.get("PATH", "") if path is None else path).split(os.pathsep)
    found = (program_file(Path(folder.strip('"'), program)) for folder in folders if folder)
    return next((str(file) for file in found if file and file.suffix.lower() in _PROGRAMS), None)


def variable(name: str) -> str:
    """A name as `os.environ` has it: to Windows, Path is PATH."""
    return name.upper() if WINDOWS else name


def typed(argv: Sequence[str]) -> str:
    """The arguments as a person would type them."""
    if not WINDOWS:
        return shlex.join(argv)
    from subprocess import list2cmdline

    words = (list2cmdline([word]) for word in argv)  # which quotes for spaces, but not for a shell
    return " ".join(f'"{x}"' if '"' not in x and set(x) & set("&|<>^()") else x for x in words)
