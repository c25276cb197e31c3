"""Functions that a study file names as "module:name"."""

import importlib
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import chdir
from functools import reduce
from pathlib import Path
from typing import Any

from saea.checks import suggestion
from saea.errors import InputError

REFERENCE = re.compile(r"\s*([\w./~-]+)\s*:\s*([^\W\d][\w.]*)\s*")
_loaded: dict[str, Path] = {}  # the modules that came from beside a study file, and its folder
_added: list[str] = []  # the folders that were put on sys.path for them


def forget() -> None:
    """Another study may have its own module of the same name, or an edited one."""
    while _loaded:
        sys.modules.pop(_loaded.popitem()[0], None)
    sys.path[:] = [each for each in sys.path if each not in _added]
    _added.clear()


def load_function(reference: str, base: Path) -> Callable[..., Any]:
    """Import it from beside the study file, or else from where Python looks."""
    match = REFERENCE.fullmatch(reference)
    if not match:
        raise InputError(f'expected "module:name", such as "model:simulate"; got {reference!r}.')
    name, attribute = match.groups()
    root = base
    if name.endswith(".py") or "/" in name:
        path = (base / Path(name).expanduser()).resolve()
        root, name = path.parent, path.stem
    if set(_loaded.values()) - {base}:
        forget()
    before = set(sys.modules)
    if str(root) not in sys.path:
        _added.append(str(root))
    sys.path[:] = [str(root), *(each for each in sys.path if each != str(root))]
    importlib.invalidate_caches()
    try:
        with chdir(base):
            module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(_cannot_import(name, root, error)) from error
    finally:
        for new in set(sys.modules) - before:
            top = root / new.partition(".")[0]
            if top.is_dir() or top.with_suffix(".py").is_file():
                _loaded[new] = base
    local, imported = root / f"{name}.py", Path(getattr(module, "__file__", None) or "")
    if local.is_file() and imported.resolve() != local.resolve():
        raise InputError(f"Python already has another module called {name}. Rename {local}.")
    try:
        function = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = suggestion(attribute, dir(module))
        raise InputError(f"{name} has no {attribute!r}.{hint}") from None
    if not callable(function):
        raise InputError(f"{reference} is {function!r:.60}, not a function.")
    return function


def _cannot_import(name: str, root: Path, error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
        hint = suggestion(name, [file.stem for file in root.glob("*.py")])
        return f"there is no {name}.py in {root}, and no such module is installed.{hint}"
    frames = [one for one in traceback.extract_tb(error.__traceback__) if str(root) in one.filename]
    where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    remedy = f"Install {error.name}." if isinstance(error, ModuleNotFoundError) else "Mend it."
    return f"importing {name} failed{where}: {type(error).__name__}: {error}. {remedy}"
