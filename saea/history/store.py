"""One study in one SQLite file. docs/file-format.md describes the tables.

The rollback journal is used because WAL does not work on network file systems.
"""

import hashlib
import json
import math
import os
import sqlite3
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from saea.curves import from_json, to_json
from saea.errors import InputError, SaeaError
from saea.history import format1
from saea.history.connections import open_to_read, open_to_write
from saea.history.contents import (
    Contents,
    Progress,
    Retired,
    Retirement,
    SearchState,
    Setup,
    Streak,
)
from saea.record import Cause, Evaluation, ReadingRules, Refit, Run, RunKey, Status, Trial
from saea.system import patiently, plain_name

FORMAT = 2
_APPLICATION_ID = int.from_bytes(b"saea")
_WRITER_WAIT = 1.0  # seconds between two tries at a commit that a reader holds up

_PARTS = ("setup", "progress", "search", "streak")  # of the contents, each a row of `meta`
_RUN = ", ".join(f"[{name}]" for name in Run._fields)
_JSON = ("design", "outputs", "function_values", "units", "settled")  # the columns that hold dicts
_TYPES: dict[str, set[type]] = {  # of the other columns that do not hold text
    **{name: {int} for name in ("id", "trial", "added", "copy_of", "number")},
    **{name: {int, float} for name in ("seconds", "cost")},
    **{name: {str, type(None)} for name in ("cause", "excluded")},
}
_KINDS = {"status": Status, "cause": Cause, "added": bool}
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE trials (id INTEGER PRIMARY KEY, design, origin, copy_of)",
    f'CREATE TABLE runs ({_RUN}, UNIQUE (trial, "case", fidelity))',
    f"CREATE TABLE retired (design, origin, copy_of, why, detail, {_RUN})",
    "CREATE TABLE refits (evaluations, response, error, passed)",
    'CREATE TABLE sources (source, id, "case", design, outputs, status, cause)',
    "CREATE TABLE curves (hash TEXT PRIMARY KEY, doubles BLOB NOT NULL)",
)


class StoreError(SaeaError):
    """The study's file cannot be read or written."""


@dataclass(frozen=True)
class Owner:
    """The one process that may write."""

    host: str
    pid: int
    since: float


class Store:
    """An open study file, of any format. A reader sees it as it was when it was opened.

    A writer reads and writes inside `transaction()`.
    """

    def __init__(self, path: Path, mode: str = "r") -> None:
        """`mode` is "r" to read, "w" to write, or "x" to begin a new file."""
        self.path, self._writing = path, mode != "r"
        self._home = os.path.join(path.absolute().parent, "")  # noqa: PTH118
        if mode != "x" and not path.is_file():
            raise InputError(f"there is no study at {path}")
        with self.explained():
            self._db = (
                open_to_write(path, create=mode == "x") if self._writing else open_to_read(path)
            )
            try:
                if mode != "x":
                    self._check()
                if self._writing:  # EXTRA also syncs the journal's deletion, which is the commit
                    self._db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
                    self._db.execute(f"PRAGMA busy_timeout = {_WRITER_WAIT * 1000:.0f}")
            except BaseException:
                self.close()
                raise

    @staticmethod
    def create(path: Path, contents: Contents) -> None:
        """Write a new study. The file appears whole or not at all."""
        draft = path.with_name(f"{path.name}.new")
        for leftover in (draft, Path(f"{draft}-journal"), Path(f"{path}-journal")):
            leftover.unlink(missing_ok=True)
        with closing(Store(draft, "x")) as store, store.transaction():
            store.write_all(contents)
        patiently(lambda: draft.replace(path))

    @property
    def format(self) -> int:
        return self._db.execute("PRAGMA user_version").fetchone()[0]

    def _check(self) -> None:
        if self._db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path} is not a saea study; choose another path")
        if self.format > FORMAT:
            raise StoreError(
                f"{self.path} has format {self.format}, and this saea reads formats up to "
                f"{FORMAT}; upgrade saea"
            )

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
                raise InputError(f"{self.path} is not a saea study; choose another path") from None
            verb = "write" if self._writing else "read"
            raise StoreError(f"cannot {verb} {self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One atomic change. It outwaits any reader."""
        with self.explained():
            try:
                self._begin()
                yield
                self._db.execute("COMMIT")
            finally:
                self._db.rollback()

    def _begin(self) -> None:
        while True:
            try:
                self._db.execute("BEGIN EXCLUSIVE")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise

    def close(self) -> None:
        self._db.close()

    # Reading

    def owner(self) -> Owner | None:
        stored = self._meta("owner")
        return Owner(**stored) if stored else None

    def read(self, brief: bool = False) -> Contents:
        """`brief` may leave out outputs, retired runs, sources, and all trials but copies."""
        contents = format1.read(self._db, self.path) if self.format == 1 else self._read(brief)
        for n, response, error, passed in self._db.execute("SELECT * FROM refits ORDER BY rowid"):
            error = math.nan if error is None else error  # SQLite stores NaN as NULL
            contents.refits.append(Refit(n, response, error, bool(passed)))
        return contents

    def _read(self, brief: bool) -> Contents:
        setup, progress, search, streak = map(self._meta, _PARTS)
        setup["reading"] = ReadingRules(**setup["reading"])
        streak["runs"] = tuple(RunKey(*key) for key in streak["runs"])
        streak["search"] = SearchState(**streak["search"])
        contents = Contents(
            Setup(**setup), Progress(**progress), SearchState(**search), Streak(**streak)
        )
        columns = _RUN.replace("[outputs]", "'{}' AS outputs") if brief else _RUN
        for run in self._runs(f"SELECT {columns} FROM runs ORDER BY trial, rowid"):
            contents.runs.setdefault(run.trial, []).append(run)
        trials = self._rows(f"SELECT * FROM trials {'WHERE copy_of' if brief else ''} ORDER BY id")
        contents.trials = {row[0]: Trial(*row) for row in trials}
        if brief:
            return contents
        runs = self._runs(f"SELECT {_RUN} FROM retired ORDER BY rowid")
        rows = self._rows("SELECT design, origin, copy_of, why, detail FROM retired ORDER BY rowid")
        for run, (*trial, why, detail) in zip(runs, rows, strict=True):
            contents.retired.append(Retired(Trial(run.trial, *trial), run, Retirement(why), detail))
        contents.sources = self._read_sources()
        return contents

    def _read_sources(self) -> dict[str, list[Evaluation]]:
        """The rows of a design's cases come before its own."""
        sources: dict[str, list[Evaluation]] = {}
        runs: list[Evaluation] = []
        rows = self._rows("SELECT * FROM sources ORDER BY rowid")
        for label, id, case, design, outputs, status, cause in rows:
            one = Evaluation(id, design, outputs, status, cause=cause, case=case)
            if case:
                runs.append(one)
            else:
                sources.setdefault(label, []).append(replace(one, runs=tuple(runs)))
                runs.clear()
        return sources

    def _meta(self, key: str) -> Any:
        found = self._db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        return json.loads(found[0]) if found else None

    def _runs(self, query: str) -> Iterator[Run]:
        return map(Run._make, self._rows(query))

    def _rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        """The inverse of `_cell`, a column at a time, which is quicker."""
        found = self._db.execute(query)
        names = [one[0] for one in found.description]
        return zip(*map(self._column, names, zip(*found, strict=True)), strict=True)

    def _column(self, name: str, cells: Sequence[Any]) -> Iterable[Any]:
        if name in _JSON:
            cells = from_json(f"[{','.join(cells)}]", cache(self._get_values))  # equal ones shared
        if not set(map(type, cells)) <= _TYPES.get(name, {dict if name in _JSON else str}):
            raise ValueError(f"the column {name} holds a value of the wrong kind")
        if name == "folder":
            return [
                self._home + x[2:].replace("/", os.sep) if x.startswith("./") else x for x in cells
            ]
        if kind := _KINDS.get(name):
            return [None if cell is None else kind(cell) for cell in cells]
        return cells

    def _get_values(self, key: str) -> "array[float]":
        [(doubles,)] = self._db.execute("SELECT doubles FROM curves WHERE hash = ?", [key])
        return array("d", doubles)

    # Writing

    def _put_values(self, values: "array[float]") -> str:
        """Store a curve's values, unless the file has them already. Returns their key."""
        key = hashlib.sha256(values).hexdigest()[:32]
        self._db.execute("INSERT OR IGNORE INTO curves VALUES (?, ?)", [key, memoryview(values)])
        return key

    def set_owner(self, owner: Owner | None) -> None:
        self._insert("meta", [("owner", json.dumps(owner and asdict(owner)))])

    def write_all(self, contents: Contents) -> None:
        """Make the file hold `contents` in the current format, whatever it held."""
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'meta'"
        for (table,) in self._db.execute(tables).fetchall():
            self._db.execute(f'DROP TABLE "{table}"')
        for statement in _SCHEMA:
            self._db.execute(statement)
        self._db.execute("DELETE FROM meta WHERE key != 'owner'")
        self.write(contents, contents.trials, None)

    def write(self, contents: Contents, trials: Collection[int], saved: Contents | None) -> None:
        """Write these `trials` with their runs, and whatever else is not as it was `saved`."""
        for part in _PARTS:
            if (value := getattr(contents, part)) is not getattr(saved, part, None):
                self._insert("meta", [(part, json.dumps(value, default=vars))])

        for table, column in (("trials", "id"), ("runs", "trial")):
            self._db.executemany(f"DELETE FROM {table} WHERE {column} = ?", zip(trials))
        kept = [contents.trials[id] for id in sorted(trials) if id in contents.trials]
        self._insert("trials", [(one.id, one.design, one.origin, one.copy_of) for one in kept])
        self._insert("runs", [self._cells(run) for one in kept for run in contents.runs[one.id]])

        for trial, run, why, detail in contents.retired[len(saved.retired) if saved else 0 :]:
            row = trial.design, trial.origin, trial.copy_of, why, detail, *self._cells(run)
            self._insert("retired", [row])

        if saved is None or contents.sources is not saved.sources:
            self._write_sources(contents.sources)

        same = (
            saved.refits if saved and contents.refits[: len(saved.refits)] == saved.refits else []
        )
        self._db.execute("DELETE FROM refits WHERE rowid > ?", [len(same)])
        new = contents.refits[len(same) :]
        self._insert("refits", [(x.evaluations, x.response, x.error, x.passed) for x in new])

    def write_runs(self, runs: Iterable[Run]) -> None:
        """Write single runs of stored trials. Each keeps its place among its trial's."""
        marks = ", ".join("?" * len(Run._fields))
        place = 'SELECT rowid FROM runs WHERE (trial, "case", fidelity) = (?, ?, ?)'
        self._db.executemany(
            f"REPLACE INTO runs (rowid, {_RUN}) VALUES (({place}), {marks})",
            [[*run.key, *map(self._cell, self._cells(run))] for run in runs],
        )

    def _write_sources(self, sources: dict[str, list[Evaluation]]) -> None:
        self._db.execute("DELETE FROM sources")
        for label, evaluations in sources.items():
            rows = [row for one in evaluations for row in (*one.runs, one)]
            self._insert(
                "sources",
                [(label, x.id, x.case, x.design, x.outputs, x.status, x.cause) for x in rows],
            )

    def _cells(self, run: Run) -> Run:
        """A folder beside the study is stored relative to it, so that they can move together."""
        if run.folder.startswith(self._home):
            return run._replace(folder=f"./{plain_name(run.folder.removeprefix(self._home))}")
        return run

    def _insert(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        if cells := [list(map(self._cell, row)) for row in rows]:
            marks = ", ".join("?" * len(cells[0]))
            self._db.executemany(f"REPLACE INTO {table} VALUES ({marks})", cells)

    def _cell(self, value: Any) -> Any:
        if isinstance(value, str):  # a solver's words may hold bytes that are no text
            return value.encode(errors="backslashreplace").decode()
        return to_json(value, self._put_values) if isinstance(value, dict) else value


@contextmanager
def reading(path: Path) -> Iterator[Store]:
    """A consistent, read-only view. Keep it short: a commit waits for it."""
    with closing(Store(path)) as store, store.explained(), damage_explained(path):
        yield store


@contextmanager
def damage_explained(path: Path) -> Iterator[None]:
    """Around code that trusts what the file holds."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, StopIteration) as error:
        raise StoreError(
            f"{path} is damaged ({type(error).__name__}: {error!s:.200}), and was left as it is. "
            "Put a backup in its place, or import an export into a new study"
        ) from error
