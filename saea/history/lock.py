"""One writer per study, on any host, and no lock that outlives its process.

Three layers. The writer holds the operating system's lock on NAME.db.lock, through SQLite, so it
ends with the process and is not inherited by children. Some cluster file systems keep such locks
per host, so the writer also touches that file every few seconds, and another host watches it
before taking over. Last, each commit checks that the store still names this writer as its owner.
"""

import os
import socket
import sqlite3
import threading
import time
import weakref
from contextlib import closing, suppress
from pathlib import Path

from saea.errors import SaeaError
from saea.history.connections import uri_of
from saea.history.contents import Contents
from saea.history.store import Owner, Store, StoreError, reading
from saea.system import WINDOWS

HEARTBEAT = 2.0  # seconds
SILENCE = 20.0  # a writer on another host that has been silent for this long is dead
_CLOCK_SKEW = 600.0  # a heartbeat older than this is not worth watching
_PROBE = 0.5  # seconds to wait for the lock, since `saea status` holds it for a moment


class StudyInUse(SaeaError):
    """Another process is writing to this study."""


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}.{suffix}")


def _in_use(path: Path, owner: Owner | None) -> StudyInUse:
    if owner and (owner.host, owner.pid) == (socket.gethostname(), os.getpid()):
        return StudyInUse(
            f"{path} is already open in this process; close() that Study first, or read the "
            "results with saea.load"
        )
    who = f"process {owner.pid} on {owner.host}" if owner else "another process"
    return StudyInUse(
        f"{path} is in use by {who}, which is still running, and a study takes one writer at a "
        "time. Wait for it or end it with `saea stop`; status, report and export work meanwhile"
    )


def _stored_owner(path: Path) -> Owner | None:
    if not _holds_study(path):
        return None
    with reading(path) as store:
        return store.owner()


def _holds_study(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _take(file: Path) -> sqlite3.Connection | None:
    """The system's lock on `file`; None if another holds it."""
    while True:
        db = sqlite3.connect(file, timeout=_PROBE, isolation_level=None, check_same_thread=False)
        try:
            db.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            db.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                return None
            if file.exists():
                raise
        if file.exists():  # else the last holder removed it while we waited
            return db
        db.close()


def _last_beat(file: Path) -> float:
    """Opening the file gets past NFS's cache of times. It would also drop our own lock on it."""
    try:
        with file.open("rb") as opened:
            return os.fstat(opened.fileno()).st_mtime
    except FileNotFoundError:
        return 0.0


def _beats(file: Path) -> bool:
    """Watch the heartbeat of a writer on another host. No two clocks need agree closely."""
    first = _last_beat(file)
    deadline = time.monotonic() + SILENCE
    while time.time() - first < _CLOCK_SKEW and time.monotonic() < deadline:
        time.sleep(HEARTBEAT / 10)
        if (latest := _last_beat(file)) != first:
            return latest > 0
    return False


def _elsewhere(owner: Owner | None) -> bool:
    return owner is not None and owner.host != socket.gethostname()


class _Hold:
    """What a writer holds. It is apart from Writer so that dropping one lets go of it."""

    def __init__(self, path: Path, lock: sqlite3.Connection) -> None:
        self.owner = Owner(socket.gethostname(), os.getpid(), time.time())
        self.files = [_beside(path, "stop"), _beside(path, "lock")]
        self.lock, self.released = lock, threading.Event()
        self.store: Store | None = None

    def beat(self, file: Path) -> None:
        while not self.released.wait(HEARTBEAT):
            with suppress(OSError):
                os.utime(file)

    def release(self) -> None:
        if os.getpid() != self.owner.pid:  # a forked child leaves its parent's lock alone
            return
        self.released.set()
        if self.store:
            with suppress(SaeaError), closing(self.store), self.store.transaction():
                if (owner := self.store.owner()) == self.owner:
                    self.store.set_owner(None)
                elif owner:
                    self.files.clear()  # they are the new owner's
        # Deleting the lock's file is safe only while no other writer can have it: on POSIX while
        # we hold the lock, and on Windows, which deletes no open file, whenever it succeeds.
        if WINDOWS:
            self.lock.close()
        for file in self.files:
            with suppress(OSError):
                file.unlink()
        self.lock.close()


class Writer:
    """The right to write a study, which is created with `contents` if it does not exist."""

    def __init__(self, path: Path, contents: Contents) -> None:
        self.path, self._stop, file = path, _beside(path, "stop"), _beside(path, "lock")
        try:
            last = _stored_owner(path)
            if _elsewhere(last) and _beats(file):
                raise _in_use(path, last)
            path.parent.mkdir(parents=True, exist_ok=True)
            if (lock := _take(file)) is None:
                raise _in_use(path, _stored_owner(path))
            hold = _Hold(path, lock)
            self.owner, self.close = hold.owner, weakref.finalize(self, hold.release)
            try:
                self._stop.unlink(missing_ok=True)
                os.utime(file)
                threading.Thread(target=hold.beat, args=[file], daemon=True).start()
                if not _holds_study(path):
                    Store.create(path.resolve(), contents)
                self.store = hold.store = Store(path, "w")
                with self.store.transaction():
                    if _elsewhere(now := self.store.owner()) and now != last:
                        raise _in_use(path, now)
                    self.store.set_owner(self.owner)
            except BaseException:
                self.close()
                raise
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"cannot write {path}: {error}") from error

    def check(self) -> None:
        """Call inside each transaction that writes."""
        if (owner := self.store.owner()) != self.owner:
            raise _in_use(self.path, owner)

    def asked_to_stop(self) -> bool:
        return self._stop.exists()


def is_live(path: Path, owner: Owner | None) -> bool:
    """Whether `owner`, as the store names it, is still at work. Changes nothing."""
    file = _beside(path, "lock")
    if not owner or not file.exists():
        return False
    try:
        with closing(sqlite3.connect(uri_of(file, "ro"), uri=True, timeout=0)) as db:
            db.execute("PRAGMA user_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorname == "SQLITE_BUSY"
    return _elsewhere(owner) and time.time() - _last_beat(file) < SILENCE


def request_stop(path: Path) -> None:
    """Ask the coordinator to start nothing new. A later coordinator ignores the request."""
    try:
        _beside(path, "stop").touch()
    except OSError as error:
        raise StoreError(f"cannot ask {path} to stop: {error}") from error
