"""Send a function to another process, and be sure that it is the same function there."""

import importlib
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any

import cloudpickle

from saea.errors import InputError, SaeaError
from saea.record import Design
from saea.simulators.assets import Asset
from saea.simulators.source import import_root, local_imports, trace

_lock = Lock()  # around what is global: cloudpickle's registry, sys.path and sys.modules
_imported: dict[str, str] = {}  # the digest of each of the user's files that this process has read


class PickledFunction:
    """A function, with the user's own modules that it needs."""

    def __init__(self, function: Callable[[Design], Any]) -> None:
        self._modules: dict[str, Asset] = {}
        self._function: Callable[[Design], Any] | None = None
        by_value = []
        for module in trace(function).modules:
            if root := import_root(module):
                for file in local_imports(Path(module.__file__ or ""), root):
                    name = file.relative_to(root).as_posix()
                    self._modules[name] = Asset.read(name, file)
            else:  # loaded from a path, under a name that nobody else can import
                by_value.append(module)
        with _lock:
            try:
                for module in by_value:
                    cloudpickle.register_pickle_by_value(module)
                self._pickled = cloudpickle.dumps(function)
            except Exception as error:
                raise InputError(
                    f"The function cannot be sent to a worker process ({error}). Create that "
                    "object inside the function, or pass executor=ThreadPoolExecutor(n), or use "
                    "one worker and no timeout."
                ) from error
            finally:
                for module in by_value:
                    cloudpickle.unregister_pickle_by_value(module)

    def __call__(self, design: Design) -> Any:
        return self.open()(design)

    def open(self) -> Callable[[Design], Any]:
        """The function. Raises SaeaError when it cannot be had as it was packed."""
        if self._function is None:
            with _lock:
                self._provide_modules()
            try:
                self._function = pickle.loads(self._pickled)
            except (Exception, SystemExit) as error:
                raise SaeaError(
                    f"a worker cannot load the function ({error!r})\n{traceback.format_exc()}"
                ) from error
        return self._function

    def _provide_modules(self) -> None:
        """Make the modules importable: in place, or from copies where the disk is not shared."""
        new = [each for each in self._modules.values() if _imported.get(each.name) != each.digest]
        stale = any(each.name in _imported for each in new)  # from a worker's earlier study
        copies = None
        installed = not stale and all(map(_is_installed, self._modules.values()))
        for asset in self._modules.values() if new and not installed else ():
            if asset.source.exists():
                asset.verify()
                root = asset.source.parents[asset.name.count("/")]
            else:
                root = copies = copies or Path(tempfile.mkdtemp(prefix="saea-modules-"))
                asset.copy_to(root)
            if stale:
                name = asset.name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                sys.modules.pop(name, None)
            if sys.path[:1] != [str(root)]:
                sys.path.insert(0, str(root))
        _imported.update({each.name: each.digest for each in new})
        if new:
            importlib.invalidate_caches()


def _is_installed(asset: Asset) -> bool:
    """Whether this machine has the same module at another path, with whatever else it needs."""
    files = (Path(folder, asset.name) for folder in sys.path)
    found = next((file for file in files if file.is_file()), None)
    return not asset.source.exists() and found is not None and found.read_bytes() == asset.content
