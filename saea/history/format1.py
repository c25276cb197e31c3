"""Read a study of format 1, in which a design and its one run shared a row."""

import hashlib
import json
import re
import sqlite3
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from saea.curves import Curve, compact
from saea.history.contents import (
    Contents,
    Progress,
    Retired,
    Retirement,
    SearchState,
    Setup,
    Streak,
    runs_folder,
)
from saea.record import Cause, Run, RunKey, Status, Trial

# Format 1 has no causes. These were its words for a results file that could not be read.
_UNREADABLE = re.compile(
    r"the run wrote no |[^:]+ (is stale: |is not valid (JSON|CSV)|holds no JSON|has no (column|row)"
    r"|has (several numbers|more than one column|\d+ (cells|values)|\S+ (in place|where a number)))"
)


def read(db: sqlite3.Connection, path: Path) -> Contents:
    """All but the refits, whose table has not changed, and the method's cache."""
    meta = {key: json.loads(value) for key, value in db.execute("SELECT * FROM meta")}
    chosen = {key: meta[key] for key in meta.keys() & Setup.__dataclass_fields__}
    setup = Setup(**chosen, log=meta.get("history", []))
    counted = meta.get("summary", {}) | (meta.get("sitting") or {})
    progress = Progress(meta["stopped"], meta.get("error", ""), **counted)
    contents = Contents(setup, progress, SearchState(counts=meta["counts"]))
    if (streak := meta.get("streak")) and streak["mark"]:
        runs, mark = tuple(map(RunKey, streak["ids"][streak["cleared"] :])), streak["mark"]
        before = SearchState(counts=mark["counts"])
        contents.streak = Streak(runs, mark["id"], mark["refits"], before)

    for *row, words in db.execute("SELECT * FROM retired ORDER BY rowid"):
        why = next(one for one in Retirement if words.startswith(one))
        detail = words.removeprefix(why).lstrip(": ")
        contents.retired.append(Retired(*_split(row, path), why, detail))
    contents.setup = replace(setup, retired_before_change=len(contents.retired))  # for all we know
    attempts = Counter(one.trial.id for one in contents.retired)
    for row in db.execute("SELECT * FROM evaluations ORDER BY id"):
        trial, run = _split(row, path)
        if run.status is Status.PENDING:
            identity = [trial.design, attempts[trial.id], setup.simulator]
            run = run._replace(job=_job_name(trial.id, identity))
        contents.trials[trial.id], contents.runs[trial.id] = trial, [run]
    return contents


def _split(row: Any, path: Path) -> tuple[Trial, Run]:
    id, design, outputs, status, origin, reason, added, folder, seconds, notes = row
    notes = json.loads(notes)
    cause = Cause.ERROR if status == "failed" else None
    if notes.get("incomplete"):
        cause = Cause.MISSING if reason.startswith("missing output") else Cause.INVALID
    elif cause and _UNREADABLE.match(reason):
        cause = Cause.UNREADABLE
    beside = path.absolute().parent.joinpath(*Path(folder).parts[-2:])
    if beside.parent.suffix == ".runs" and beside.is_dir():  # the study may have moved since
        folder = str(beside)
    outputs = {name: _as_stored_now(value) for name, value in json.loads(outputs).items()}
    run = Run(id, Status(status), outputs, seconds, cause, reason, folder=folder)
    return Trial(id, json.loads(design), origin), run._replace(
        message=notes.get("message", ""),
        cost=0 if added else 1,
        added=bool(added),
        excluded=notes.get("excluded"),
        function_values=notes.get("functions", {}),
    )


def _as_stored_now(value: Any) -> Any:
    """A list of numbers as a curve. Format 1 had no limit, so one that is too long stays a list."""
    return curve if type(value) is list and type(curve := compact(value)) is Curve else value


def _job_name(id: int, identity: list[Any]) -> str:
    """A run's ticket was named for its design, its attempt and its simulator."""
    return f"{id}-{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]}"


def hand_over_last_result(path: Path) -> None:
    """A function in the calling process left its result in NAME.db.last. Make that a receipt."""
    last = Path(f"{path.resolve()}.last")
    with suppress(OSError, ValueError):
        (id, identity, receipt), _ = json.JSONDecoder().raw_decode(last.read_text())
        (pending := runs_folder(path) / ".pending").mkdir(parents=True, exist_ok=True)
        (pending / f"{_job_name(id, identity)}.receipt").write_text(json.dumps(receipt))
        last.unlink()
