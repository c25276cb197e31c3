"""Add earlier results to a study: all of a table, or none of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from saea.problem.problem import Problem
from saea.record import Evaluation
from saea.tables.layout import load_table
from saea.tables.merging import Plan, add_new, link, plan
from saea.tables.rows import Sheet
from saea.text import count, listing


@dataclass(frozen=True, repr=False)
class Summary:
    """What became of the rows of a table. It prints as a few lines for the user."""

    added: int  # results that the study did not ask for
    queued: int  # designs to run
    told: int  # results of designs that were pending
    failed: int  # of those added and told
    updated: int  # known runs that the table says more about
    known: int  # nothing new
    waiting: tuple[int, ...]  # the ids of pending designs in the table that still lack results
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        parts = {
            f"{count(self.added, 'result')} added": self.added,
            f"{count(self.told, 'pending design')} finished": self.told,
            f"{self.failed:,} of them failed": self.failed,
            f"{count(self.queued, 'design')} queued to run": self.queued,
            f"{count(self.updated, 'run')} updated": self.updated,
            f"{count(self.known, 'row')} already in the study": self.known,
        }
        news = self.added or self.told or self.queued or self.updated
        said = ", ".join(text for text, number in parts.items() if number)
        lines = [f"{said}." if news else f"Nothing new: {said}." if said else "Nothing new."]
        if self.waiting:
            lines.append(f"Still waiting for results: id {listing(self.waiting)}.")
        return "\n".join([*lines, *self.notes])


@dataclass(frozen=True)
class Changes:
    """What a table adds to a study. New evaluations have no id yet; pending ones are to be run."""

    new: list[Evaluation]
    changed: list[Evaluation]
    summary: Summary


def add(
    source: Any,
    problem: Problem,
    known: Sequence[Evaluation],
    sheet: str | None,
    decimal: str | None,
) -> Changes:
    """What the rows of a table file, a DataFrame or a list of dicts add to the `known` runs."""
    table = Sheet(load_table(source, problem, sheet), problem, decimal)
    if table.layout.own:
        link(table, known)
    planned = plan(table, known)
    for row in planned.conflicts:
        add_new(problem, row, planned)
    if planned.conflicts:
        table.notes.append(
            "Added as repeated measurements, since the study has other results under their ids: "
            f"{listing(row.where for row in planned.conflicts)}. To replace a result, use "
            "`saea tell --correct`."
        )
    return changes_of(table, planned)


def changes_of(sheet: Sheet, planned: Plan) -> Changes:
    changed = [after for _, after in planned.changed]
    added = [one for one in planned.new if one.added]
    told = [new for old, new in planned.changed if old.status == "pending" != new.status]
    notes = sheet.notes
    if planned.outside:
        notes.append(f"Kept for the models, but off the front: {listing(planned.outside, 3)}.")
    if planned.barred:
        notes.append(f"Not queued, as the study may not run them: {listing(planned.barred, 3)}.")
    if sheet.layout.extra and (planned.new or changed):
        notes.append(f"Kept as further outputs: {listing(sheet.layout.extra)}.")
    summary = Summary(
        added=len(added),
        queued=len(planned.new) - len(added),
        told=len(told),
        failed=sum(one.status == "failed" for one in added + told),
        updated=len(changed) - len(told),
        known=sum(one.status != "pending" for one in planned.known) + planned.repeated,
        waiting=tuple(sorted(one.id for one in planned.known + changed if one.status == "pending")),
        notes=tuple(notes),
    )
    return Changes(planned.new, changed, summary)
