"""One study in one SQLite file. Values are JSON; docs/file-format.md describes the tables.

The rollback journal is used because WAL does not work on network file systems.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from saea.errors import InputError, SaeaError

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"saea")
_READER_WAIT = 60.0  # seconds; a commit takes milliseconds
_WRITER_WAIT = 1.0  # seconds between two tries at a commit that a reader holds up

_RUN = """design TEXT NOT NULL, outputs TEXT NOT NULL, status TEXT NOT NULL, origin TEXT NOT NULL,
    reason TEXT NOT NULL, added INTEGER NOT NULL, folder TEXT NOT NULL, seconds REAL NOT NULL,
    notes TEXT NOT NULL"""
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE evaluations (id INTEGER PRIMARY KEY, {_RUN});
CREATE TABLE retired (id INTEGER NOT NULL, {_RUN}, why TEXT NOT NULL);
CREATE TABLE refits (evaluations INTEGER, response TEXT, error REAL, passed INTEGER);
CREATE TABLE cache (key TEXT PRIMARY KEY, value BLOB NOT NULL);
"""


class StoreError(SaeaError):
    """The study's file cannot be read or written."""


class Row(NamedTuple):
    """One run. `status` is queued, pending, ok or failed."""

    id: int
    design: dict[str, Any]
    outputs: dict[str, Any]
    status: str
    origin: str
    reason: str
    added: bool
    folder: str
    seconds: float
    notes: dict[str, Any]


def _pack(row: Row) -> list[Any]:
    def cell(value: Any) -> Any:
        if isinstance(value, str):  # a solver's words may hold bytes that are no text
            return value.encode(errors="backslashreplace").decode()
        return json.dumps(value) if isinstance(value, dict) else value

    return [cell(value) for value in row]


def _unpack(cells: tuple[Any, ...]) -> Row:
    id, design, outputs, status, origin, reason, added, folder, seconds, notes = cells
    design, outputs, notes = json.loads(f"[{design},{outputs},{notes}]")
    return Row(id, design, outputs, status, origin, reason, bool(added), folder, seconds, notes)


class Store:
    """An open study file. Reads and writes belong inside `transaction()`."""

    def __init__(self, path: Path, *, write: bool = False) -> None:
        self.path = path
        self._write = write
        if not path.is_file():
            raise InputError(f"there is no study at {path}")
        with self._explained():
            # A reader opens for writing too, to roll back a commit that a kill cut short.
            self._db = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                uri=True,
                timeout=_READER_WAIT,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            with self._explained():
                self._check()
                self._db.execute("PRAGMA synchronous = FULL" if write else "PRAGMA query_only = ON")
                if write:
                    self._db.execute(f"PRAGMA busy_timeout = {_WRITER_WAIT * 1000:.0f}")
        except BaseException:
            self.close()
            raise

    @staticmethod
    def create(path: Path, meta: Mapping[str, Any]) -> None:
        """Write an empty study. The file appears whole or not at all."""
        draft = path.with_name(f"{path.name}.new")
        for leftover in (draft, Path(f"{draft}-journal"), Path(f"{path}-journal")):
            leftover.unlink(missing_ok=True)
        db = sqlite3.connect(draft)
        try:
            db.executescript(f"BEGIN; {_SCHEMA}")
            db.executemany("INSERT INTO meta VALUES (?, ?)", _encoded(meta))
            db.commit()
        finally:
            db.close()
        draft.replace(path)

    def _check(self) -> None:
        if self._db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path} is not a saea study; choose another path")
        if (version := self._db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise StoreError(
                f"{self.path} has format {version}, and this saea reads formats up to {FORMAT}; "
                "upgrade saea"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
                raise InputError(f"{self.path} is not a saea study; choose another path") from None
            verb = "write" if self._write else "read"
            raise StoreError(f"cannot {verb} {self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One consistent view, or one atomic change. A writer outwaits any reader."""
        with self._explained():
            try:
                self._begin()
                yield
                self._db.execute("COMMIT")
            finally:
                self._db.rollback()

    def _begin(self) -> None:
        while True:
            try:
                self._db.execute("BEGIN EXCLUSIVE" if self._write else "BEGIN")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise

    def meta(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT * FROM meta")}

    def get(self, key: str) -> Any:
        found = self._db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        return json.loads(found[0]) if found else None

    def rows(self) -> list[Row]:
        return list(map(_unpack, self._db.execute("SELECT * FROM evaluations ORDER BY id")))

    def retired(self) -> list[tuple[Row, str]]:
        """Runs that no longer count, each with why."""
        found = self._db.execute("SELECT * FROM retired ORDER BY rowid")
        return [(_unpack(cells[:-1]), cells[-1]) for cells in found]

    def refits(self) -> list[tuple[int, str, float, bool]]:
        found = self._db.execute("SELECT * FROM refits ORDER BY rowid")
        # SQLite stores NaN as NULL.
        return [(n, name, float("nan") if e is None else e, bool(ok)) for n, name, e, ok in found]

    def cache(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT * FROM cache"))

    def tally(self) -> dict[str, int]:
        """The number of runs of each status, with added and excluded results apart."""
        # SQLite's JSON functions refuse NaN. Quotes within a JSON string are escaped.
        query = """SELECT CASE WHEN added THEN 'added'
                               WHEN instr(notes, '"excluded": ') THEN 'excluded'
                               ELSE status END AS kind, count(*)
                   FROM evaluations GROUP BY kind"""
        return dict(self._db.execute(query))

    def failures(self) -> list[tuple[str, int, int]]:
        """Each reason for failure, how many runs had it and the last of them; commonest first."""
        query = """SELECT reason, count(*) AS n, max(id) FROM evaluations
                   WHERE status = 'failed' AND NOT added GROUP BY reason ORDER BY n DESC"""
        return self._db.execute(query).fetchall()

    def put_meta(self, meta: Mapping[str, Any]) -> None:
        self._db.executemany("REPLACE INTO meta VALUES (?, ?)", _encoded(meta))

    def put_rows(self, rows: Iterable[Row]) -> None:
        marks = ", ".join("?" * len(Row._fields))
        self._db.executemany(f"REPLACE INTO evaluations VALUES ({marks})", map(_pack, rows))

    def drop_rows(self, ids: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM evaluations WHERE id = ?", ([id] for id in ids))

    def add_retired(self, rows: Iterable[tuple[Row, str]]) -> None:
        marks = ", ".join("?" * (len(Row._fields) + 1))
        packed = ([*_pack(row), why] for row, why in rows)
        self._db.executemany(f"INSERT INTO retired VALUES ({marks})", packed)

    def put_refits(self, start: int, refits: Iterable[tuple[int, str, float, bool]]) -> None:
        """Keep the first `start` refits and append these."""
        self._db.execute("DELETE FROM refits WHERE rowid > ?", [start])
        self._db.executemany("INSERT INTO refits VALUES (?, ?, ?, ?)", refits)

    def put_cache(self, cache: Mapping[str, bytes]) -> None:
        self._db.executemany("REPLACE INTO cache VALUES (?, ?)", cache.items())

    def copy_to(self, path: Path) -> None:
        """Write a copy that belongs to no coordinator."""
        with self._explained():
            copy = sqlite3.connect(path, isolation_level=None)
            try:
                self._db.backup(copy)
                copy.execute("DELETE FROM meta WHERE key = 'owner'")
            finally:
                copy.close()

    def close(self) -> None:
        self._db.close()


def _encoded(meta: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(key, json.dumps(value)) for key, value in meta.items()]


@contextmanager
def reading(path: Path) -> Iterator[Store]:
    """A consistent, read-only view. Keep it short: a commit waits for it."""
    store = Store(path)
    try:
        with store.transaction():
            yield store
    finally:
        store.close()
