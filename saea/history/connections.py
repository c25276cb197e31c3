"""Open an SQLite file so that a reader never writes to it.

A journal beside the file is that of a commit which was cut short or, where locks do not reach
across hosts, of one that is under way. Rolling the second kind back would lose results. So a reader
rolls back a copy, and leaves the original to the next writer.
"""

import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path, PurePath

_WAIT = 60.0  # seconds for another's lock; a commit takes milliseconds


def uri_of(path: PurePath, mode: str) -> str:
    """SQLite takes no host, so that of a network share goes into the path: file:////host/share."""
    place = path.as_uri().removeprefix("file:")
    return f"file:{place if place.startswith('///') else '//' + place}?mode={mode}"


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = uri_of(path.resolve(), mode)
    return sqlite3.connect(uri, _WAIT, isolation_level=None, check_same_thread=False, uri=True)


def open_to_write(path: Path, create: bool) -> sqlite3.Connection:
    return _connect(path, "rwc" if create else "rw")


def open_to_read(path: Path) -> sqlite3.Connection:
    """A connection that sees the last complete commit until it is closed."""
    while True:
        with ExitStack() as on_failure:
            db = on_failure.enter_context(closing(_connect(path, "ro")))
            try:
                db.executescript("BEGIN; PRAGMA user_version")
                on_failure.pop_all()
                return db
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                    raise
        with suppress(FileNotFoundError):  # the commit has ended meanwhile
            if copy := _rolled_back_copy(path.resolve()):
                return copy


def _rolled_back_copy(path: Path) -> sqlite3.Connection | None:
    """None if the files changed while they were copied."""
    files = path, Path(f"{path}-journal")
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shutil.copyfile(file, Path(folder, file.name))
        if any(file.read_bytes() != Path(folder, file.name).read_bytes() for file in files):
            return None
        memory = sqlite3.connect(":memory:", isolation_level=None)
        with closing(_connect(Path(folder, path.name), "rw")) as db:
            db.backup(memory)
    return memory
