"""The user's files that runs depend on, held to what they were when the study started."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from saea.errors import SaeaError
from saea.system import host, link

CARRIED = 16 * 2**20  # bytes: a file up to this size is read once and travels with the simulator


def digest(content: str | bytes) -> str:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


def files_in(path: Path) -> list[Path]:
    """The file itself, or those in the folder, less the caches that tools leave there."""
    if not path.is_dir():
        return [path]
    found = []
    for parent, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
        found += [Path(parent, name) for name in names]
    return sorted(filter(Path.is_file, found), key=lambda file: file.parts)  # alike on any system


def stamp(path: Path) -> list[int]:
    """Changes when the file, or any in the folder, is written. Empty when there is none."""
    stats = [file.stat() for file in files_in(path) if file.exists()]
    return [number for stat in stats for number in (stat.st_mtime_ns, stat.st_size)]


def content_hash(path: Path, size: int | None = None) -> str:
    """Of all in a folder, of a file, or of a file's first `size` bytes."""
    parts = []
    for file in files_in(path):
        hashed, left = hashlib.sha256(), file.stat().st_size if size is None else size
        with file.open("rb") as stream:
            while block := stream.read(min(left, 2**20)):
                hashed.update(block)
                left -= len(block)
        parts += [file.relative_to(path).as_posix(), hashed.hexdigest()]
    return digest("\n".join(parts))


def changed_while_running(path: Path) -> str:
    return (
        f"{path} changed while the study ran. Run the study again, and it will ask what to do "
        "with the earlier results."
    )


@dataclass(frozen=True, slots=True)
class Asset:
    """A file, or a folder that is only ever linked. `name` is its place in a run folder."""

    name: str
    source: Path
    digest: str
    stamp: list[int]
    mode: int
    content: bytes | None

    @classmethod
    def read(cls, name: str, source: Path, limit: float = CARRIED) -> "Asset":
        stat = source.stat()
        content = source.read_bytes() if source.is_file() and stat.st_size <= limit else None
        return cls(name, source, content_hash(source), stamp(source), stat.st_mode & 0o777, content)

    def verify(self) -> None:
        """Raise SaeaError unless the original is here and as it was."""
        if not self.source.exists():
            raise SaeaError(
                f"{self.source} is not there on {host()}. Linked folders and files "
                f"over {CARRIED >> 20} MB must be on a disk that the workers share."
            )
        if stamp(self.source) != self.stamp and content_hash(self.source) != self.digest:
            raise SaeaError(changed_while_running(self.source))

    def _target(self, folder: Path) -> Path:
        target = folder / self.name
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def copy_to(self, folder: Path, content: bytes | None = None) -> Path:
        """Write the file as it was, or with other content."""
        target = self._target(folder)
        if (content := self.content if content is None else content) is None:
            self.verify()
            shutil.copyfile(self.source, target)
        else:
            target.write_bytes(content)
        target.chmod(self.mode | 0o200)
        if content is self.content:  # make and its like go by age
            os.utime(target, ns=(self.stamp[0], self.stamp[0]))
        return target

    def reach(self, folder: Path) -> Path:
        """The original, or where its disk is not shared, a copy in the folder."""
        if self.content is not None and not self.source.exists():
            return self.copy_to(folder)
        self.verify()
        return self.source

    def link_to(self, folder: Path) -> None:
        if self.reach(folder) == self.source:
            target = self._target(folder)
            spelt = str(self.source)
            if self.source.is_relative_to(folder.resolve().parents[1]):  # they may move together
                spelt = os.path.relpath(self.source, target.parent.resolve())
            link(self.source, target, spelt)
