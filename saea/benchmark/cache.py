"""Finished runs in a folder. One is reused only by the code that made it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pymoo", "moocore")


def code_hash(files: Iterable[Path] = (), libraries: Iterable[str] = LIBRARIES) -> str:
    """A hash of saea's source, these further files, and the versions of these libraries."""
    sources = [*sorted(Path(__file__).parents[1].rglob("*.py")), *files]
    versions = " ".join(map(version, libraries)).encode()
    return sha256(b"".join(map(Path.read_bytes, sources)) + versions).hexdigest()


@dataclass(frozen=True)
class RunCache:
    """A file per run. The run's repr must hold all that it depends on, apart from the code."""

    folder: Path
    code: str  # from code_hash

    def load(self, run: object, kind: type) -> Any:
        """The saved dataclass of this kind; None if it is not there, or not whole."""
        try:
            return kind(**json.loads(self._path(run).read_bytes())["record"])
        except (FileNotFoundError, ValueError):
            return None

    def save(self, run: object, record: Any) -> None:
        self._path(run).write_text(json.dumps({"run": repr(run), "record": asdict(record)}))

    def _path(self, run: object) -> Path:
        key = sha256(f"{run!r} {self.code}".encode()).hexdigest()
        return self.folder / f"{run}.{key[:16]}.json"
