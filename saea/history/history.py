"""Everything that a study knows, in memory. `commit` writes what changed to its file, if any."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from saea.history.lock import Writer
from saea.history.store import Row, Store
from saea.problem.assessment import assess
from saea.problem.problem import Problem
from saea.record import Cause, Design, Evaluation, Status

# Counting the front costs O(n), so it may take only this share of the time.
_SUMMARY_SHARE = 0.02


class Ledger:
    """The runs by id, in order, and what else a study stores.

    A pending run is either `queued`, which costs nothing yet, or `out`. A run's `notes` may hold
    "message" (the solver's own words), "excluded" (why), "functions" (the values of constraints
    that are functions), "incomplete" (it failed only for what the problem asks of its outputs),
    "tries" (by kind of outcome) and "retried".
    """

    problem: Problem

    def __init__(self) -> None:
        self.path: Path | None = None  # of the file that it was read from
        self.writer: Writer | None = None
        self.meta: dict[str, Any] = {}
        self.runs: dict[int, Evaluation] = {}
        self.notes: dict[int, dict[str, Any]] = {}
        self.queued: set[int] = set()
        self.out: set[int] = set()
        self.retired: list[tuple[Row, str]] = []
        self.attempts: Counter[int] = Counter()  # retired runs by id
        self.refits: list[tuple[int, str, float, bool]] = []
        self.cache: dict[str, bytes] = {}
        self.added = 0
        self.functions: list[str] = []  # labels of constraints known by their stored values only
        self._masks: dict[int, Evaluation] = {}  # runs that show otherwise than they are stored
        self._summary_due = 0.0
        self._summarised = False
        self._mark_saved()

    def _mark_saved(self) -> None:
        self._changed_runs: set[int] = set()
        self._changed_meta: set[str] = set()
        self._changed_cache: set[str] = set()
        self._saved_retired, self._saved_refits = len(self.retired), len(self.refits)

    def read(self, store: Store, *, results_only: bool = False) -> None:
        with store.transaction():
            self.meta, self.refits, rows = store.meta(), store.refits(), store.rows()
            if not results_only:
                self.retired, self.cache = store.retired(), store.cache()
        self.path = store.path
        self.meta.pop("owner", None)
        self.attempts.update(row.id for row, _ in self.retired)
        for id, design, outputs, status, origin, reason, added, folder, seconds, notes in rows:
            shown = Status("pending" if status == "queued" else status)
            cause = Cause(notes["cause"]) if shown == "failed" and notes.get("cause") else None
            run = Evaluation(
                id, design, outputs, shown, origin, reason, added, folder, seconds, cause
            )
            self.put(run, notes, queued=status == "queued")
        self._mark_saved()

    def use_stored_problem(self) -> None:
        """Go by the stored problem, whose function constraints are known by their values."""
        self.problem = Problem.from_dict(self.meta["problem"])
        given = self.meta["problem"]["constraints"]
        self.functions = [one["function"] for one in given if isinstance(one, dict)]
        for id in self.notes if self.functions else ():
            self._mask(id)

    # Reading

    @property
    def evaluations(self) -> list[Evaluation]:
        """The runs as they count: an excluded one is a failure with no outputs."""
        return list((self.runs | self._masks if self._masks else self.runs).values())

    @property
    def spent(self) -> int:
        """What counts against the budget, with the runs that are out."""
        return len(self.runs) - self.added - len(self.queued)

    @property
    def done(self) -> int:
        return self.spent - len(self.out)

    @property
    def changed(self) -> bool:
        """Whether there is anything to commit."""
        unsaved = self._changed_runs or self._changed_meta or self._changed_cache
        return bool(unsaved) or len(self.retired) > self._saved_retired

    @property
    def last_id(self) -> int:
        return next(reversed(self.runs), 0)

    def note(self, id: int, key: str) -> Any:
        return self.notes.get(id, {}).get(key)

    def counted(self, status: str) -> list[Evaluation]:
        """The study's own runs of this status, but for excluded ones."""
        runs = [run for run in self.runs.values() if run.status == status and not run.added]
        return [run for run in runs if self.note(run.id, "excluded") is None]

    def refunded(self) -> set[int]:
        """The queued designs that have run before."""
        return {id for id in self.queued if self.attempts[id]}

    def row(self, id: int) -> Row:
        return as_row(self.runs[id], self.notes.get(id, {}), id in self.queued)

    # Changing

    def set_meta(self, **meta: Any) -> None:
        self.meta.update(meta)
        self._changed_meta.update(meta)

    def set_cache(self, cache: Mapping[str, bytes]) -> None:
        self.cache.update(cache)
        self._changed_cache.update(cache)

    def log(self, text: str) -> None:
        """Add a line to the history of changes."""
        stamp = time.strftime("%Y-%m-%d %H:%M:%S%z")
        self.set_meta(history=[*self.meta.get("history", ()), [stamp, text]])

    def put(self, run: Evaluation, notes: dict[str, Any] | None, queued: bool = False) -> None:
        """Add a run, or replace the one with its id."""
        id = run.id
        self._forget(id)
        self.runs[id] = run
        self.added += run.added
        if run.status == "pending":
            (self.queued if queued else self.out).add(id)
        if notes:
            self.notes[id] = notes
            self._mask(id)

    def amend(self, id: int, notes: Mapping[str, Any] | None = None, **fields: Any) -> None:
        """Change some fields and notes of a run. A note of None is removed."""
        merged = {**self.notes.get(id, {}), **(notes or {})}
        kept = {key: value for key, value in merged.items() if value is not None}
        self.put(replace(self.runs[id], **fields), kept, id in self.queued)

    def _forget(self, id: int) -> None:
        if id in self.runs:
            self.added -= self.runs[id].added
            self.queued.discard(id)
            self.out.discard(id)
            self.notes.pop(id, None)
            self._masks.pop(id, None)
        self._changed_runs.add(id)
        self._summarised = False

    def _mask(self, id: int) -> None:
        run, notes = self.runs[id], self.notes[id]
        if (why := notes.get("excluded")) is not None:
            reason = f"excluded: {why}" if why else "excluded"
            self._masks[id] = replace(
                run, outputs={}, status=Status.FAILED, reason=reason, cause=Cause.EXCLUDED
            )
        elif self.functions:
            self._masks[id] = replace(run, outputs=run.outputs | notes.get("functions", {}))

    def hand_out(self, design: Design, origin: str) -> int:
        id = self.last_id + 1
        self.put(Evaluation(id, design, {}, Status.PENDING, origin), None)
        return id

    def release(self, id: int) -> None:
        """Hand out a queued design."""
        self.put(self.runs[id], self.notes.get(id))

    def completed(
        self, id: int, outputs: dict[str, Any], reason: str, folder: str = "", seconds: float = 0.0
    ) -> Evaluation:
        """The run with this result. It has failed if there is a reason, or if outputs lack."""
        run, problem = self.runs[id], self.problem
        if problem.fault(run.design, outputs):
            outputs = {k: _number(x) if k in problem.outputs else x for k, x in outputs.items()}
        cause = Cause.ERROR if reason else None
        if not reason and (fault := problem.fault(run.design, outputs)):
            cause, reason = fault
        status = Status.FAILED if reason else Status.OK
        return Evaluation(
            id, run.design, outputs, status, run.origin, reason, False, folder, seconds, cause
        )

    def finish(self, run: Evaluation, message: str = "") -> None:
        notes = self.judged(run)
        self.put(run, notes | {"message": message} if message and run.reason else notes)

    def judged(self, run: Evaluation) -> dict[str, Any]:
        """The notes on a run that depend on the problem."""
        notes: dict[str, Any] = {}
        if values := self.problem.function_values(run.design, run.outputs):
            notes["functions"] = values
        if run.status == "failed" and (fault := self.problem.fault(run.design, run.outputs)):
            notes |= {"incomplete": True} if run.reason.startswith(fault.reason) else {}
        return notes

    def add_results(
        self, proposals: Sequence[tuple[Design, str]], results: Sequence[dict[str, Any]],
        seconds: float,
    ) -> list[Evaluation]:  # fmt: skip
        """`hand_out` and `finish` at far less cost, where a result is full if it is all finite."""
        ids = range(self.last_id + 1, self.last_id + 1 + len(results))
        runs = [
            Evaluation(id, design, outputs, Status.OK, origin, "", False, "", seconds)
            for id, (design, origin), outputs in zip(ids, proposals, results, strict=True)
        ]
        self.runs.update(zip(ids, runs, strict=True))
        self._changed_runs.update(ids)
        self._summarised = False
        if not math.isfinite(sum(chain.from_iterable(map(dict.values, results)))):
            for i, run in enumerate(runs):
                runs[i] = self.completed(run.id, run.outputs, "", "", seconds)
                self.finish(runs[i])
        return runs

    def retire(self, row: Row, why: str) -> None:
        """Keep a run that no longer counts. Nothing that was paid for is deleted."""
        self.retired.append((row, why))
        self.attempts[row.id] += 1

    def drop(self, ids: Iterable[int], why: str) -> None:
        for id in list(ids):
            self.retire(self.row(id), why)
            self._forget(id)
            del self.runs[id]

    def requeue(self, id: int, why: str, notes: dict[str, Any] | None = None) -> None:
        """Take a run off the budget, and put its design first in line."""
        self.retire(self.row(id), why)
        run = self.runs[id]
        self.put(Evaluation(id, run.design, origin=run.origin), notes, queued=True)

    def trim_refits(self, count: int) -> None:
        del self.refits[count:]
        self._saved_refits = min(self._saved_refits, count)

    def summarise(self, now: bool = False) -> None:
        """Note the size of the front, so that `saea status` need not compute it."""
        started = time.monotonic()
        if not self._summarised and (now or started >= self._summary_due):
            found = assess(self.problem, self.evaluations)
            self.set_meta(
                summary={"feasible": int(found.feasible.sum()), "front": int(found.front.sum())}
            )
            self._summarised = True
            self._summary_due = started + (time.monotonic() - started) / _SUMMARY_SHARE

    # Storing

    def move_to(self, path: Path) -> None:
        """Go on in a new file, which gets everything."""
        writer = Writer(path, self.meta)
        self.close()
        self.writer = writer
        self._changed_runs, self._changed_cache = set(self.runs), set(self.cache)
        self._saved_retired = self._saved_refits = 0
        self.commit()

    def commit(self) -> None:
        """Store all changes, or none. After an error they are still there to be stored."""
        if self.writer is None or not self.changed:
            return
        store = self.writer.store
        with store.transaction():
            self.writer.check()
            store.drop_rows(id for id in self._changed_runs if id not in self.runs)
            store.put_rows(self.row(id) for id in self._changed_runs if id in self.runs)
            store.put_meta({key: self.meta[key] for key in self._changed_meta})
            store.put_cache({key: self.cache[key] for key in self._changed_cache})
            store.put_refits(self._saved_refits, self.refits[self._saved_refits :])
            store.add_retired(self.retired[self._saved_retired :])
        self._mark_saved()

    def close(self) -> None:
        if self.writer:
            self.writer.close()
        self.writer = None


def as_row(run: Evaluation, notes: dict[str, Any], queued: bool = False) -> Row:
    notes = notes | {"cause": run.cause}
    result = (run.origin, run.reason, run.added, run.folder, run.seconds)
    return Row(run.id, run.design, run.outputs, "queued" if queued else run.status, *result, notes)


def _number(value: Any) -> Any:
    """The number in an array of one, or in text. Anything else stays as it is."""
    inner = value
    while isinstance(inner, list) and len(inner) == 1:
        inner = inner[0]
    try:
        return float(inner)
    except (TypeError, ValueError, OverflowError):
        return value
