"""Add earlier results to a study: all of a table, or none of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from saea.problem.problem import Problem
from saea.record import Evaluation, RunKey, Status
from saea.results.columns import has_several_runs, key_of, own_runs
from saea.tables.merging import Plan, judged, plan
from saea.tables.outdated import drop_outdated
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
    unit: str = "design"  # or "run", where a design has several

    def __repr__(self) -> str:
        parts = {
            f"{count(self.added, 'result')} added": self.added,
            f"{count(self.told, f'pending {self.unit}')} finished": self.told,
            f"{self.failed:,} of them failed": self.failed,
            f"{count(self.queued, self.unit)} queued to run": self.queued,
            f"{count(self.updated, 'run')} updated": self.updated,
            f"{count(self.known, 'row')} already in the study": self.known,
        }
        news = self.added or self.told or self.queued or self.updated
        said = ", ".join(text for text, number in parts.items() if number)
        if not news:
            said = f"Nothing new: {said}" if said else "Nothing new"
        lines = [f"{said}."]
        if self.waiting:
            lines.append(f"Still waiting for results: id {listing(self.waiting)}.")
        return "\n".join([*lines, *self.notes])


@dataclass(frozen=True)
class Changes:
    """What a table adds to a study. A new run has the id of the trial that it joins, or else 0."""

    new: list[Evaluation]
    changed: list[Evaluation]
    summary: Summary


def add(
    source: Any,
    problem: Problem,
    known: Sequence[Evaluation],
    sheet: str | None,
    decimal: str | None,
    retired: Sequence[Evaluation] = (),
) -> Changes:
    """What the rows of a table file, a DataFrame or a list of dicts add to the `known` runs.

    `retired` are the results that were retried or corrected. To repeat one says nothing new.
    """
    table = Sheet(source, problem, sheet, decimal)
    runs = own_runs(problem, known)
    drop_outdated(table, runs, retired)
    if table.layout.own:
        table.link(runs)
    planned = plan(table, runs.values())
    planned.new += planned.conflicts
    if planned.conflicts:
        table.notes.append(
            "Added as repeated measurements, since the study has other results under their ids: "
            f"{listing(row.where for row in planned.conflicts)}. To replace a result, use "
            "`saea tell --correct`."
        )
    return changes_of(table, planned, runs)


def changes_of(sheet: Sheet, planned: Plan, before: dict[RunKey, Evaluation]) -> Changes:
    """What a plan does to the runs as they were `before`."""
    new = []
    barred: list[str] = []
    outside: list[str] = []
    for row in planned.new:
        run, why = judged(sheet, row), sheet.problem.allows(row.design)
        if why:
            (outside if run.added else barred).append(f"{row.where} ({why})")
        if run.added or not why:
            new.append(run)
    paired = planned.pairs.values()
    changed = [run for run in paired if run != before[key_of(run)]]
    waiting = {key_of(run) for run in paired if run.status == Status.PENDING}
    finished = [run for run in changed if key_of(run) not in waiting]
    told = [run for run in finished if before[key_of(run)].status == Status.PENDING]
    added = [run for run in new if run.added]
    notes = sheet.notes
    if outside:
        notes.append(f"Kept for the models, but off the front: {listing(outside, 3)}.")
    if barred:
        notes.append(f"Not queued, as the study may not run them: {listing(barred, 3)}.")
    if short := [row for row in planned.new if row.left_out]:
        notes.append(
            f"The table lacks the values of {listing(sorted(short[0].left_out))}, which were too "
            f"many for a cell: {listing(row.where for row in short)}. A CSV export has them."
        )
    if sheet.layout.extra and (new or changed):
        notes.append(f"Kept as further outputs: {listing(sheet.layout.extra)}.")
    with_news = len(planned.new) + len(waiting | set(map(key_of, changed)))
    summary = Summary(
        added=len(added),
        queued=len(new) - len(added),
        told=len(told),
        failed=sum(run.status == Status.FAILED for run in added + told),
        updated=len(changed) - len(told),
        known=len(sheet.rows) + len(sheet.outdated) + sheet.idle - with_news,
        waiting=tuple(sorted({key.trial for key in waiting})),
        notes=tuple(notes),
        unit="run" if has_several_runs(sheet.problem) else "design",
    )
    return Changes(new, changed, summary)
