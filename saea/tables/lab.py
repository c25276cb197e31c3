"""A study without a simulator: write a sheet of designs, and read it back with the results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from saea.errors import InputError
from saea.problem.problem import Problem
from saea.record import Evaluation
from saea.results.columns import Columns
from saea.tables.exporting import write_columns
from saea.tables.importing import Changes, changes_of
from saea.tables.layout import load_table, output_titles
from saea.tables.merging import link, plan, updated
from saea.tables.rounding import could_be_rounded, is_negligible, same
from saea.tables.rows import Row, Sheet
from saea.text import listing, show


def write_sheet(target: Path, problem: Problem, asked: Sequence[Evaluation]) -> None:
    """Write the designs, with empty columns for their results."""
    columns: Columns = {"id": [one.id for one in asked]}
    columns |= {name: [one.design[name] for one in asked] for name in problem.variables}
    for name, title in output_titles(problem).items():
        columns[title] = [one.outputs.get(name) for one in asked]
    columns |= {"status": [None] * len(asked), "reason": [one.reason for one in asked]}
    try:
        write_columns(target, problem, columns, range(len(asked)))
    except InputError as error:
        raise InputError(
            f"{error} The designs are kept: `saea ask --pending` lists them."
        ) from None


def tell(
    source: Any,
    problem: Problem,
    known: Sequence[Evaluation],
    *,
    as_run: bool = False,
    correct: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Changes:
    """What a filled-in sheet says of the `known` runs.

    With `as_run`, the designs in the sheet replace those that were asked for. With `correct`, its
    results replace those that were told before.
    """
    table = Sheet(load_table(source, problem, sheet), problem, decimal)
    table.layout.extra.pop("id", None)
    for row in table.rows:
        if "id" in table.layout.reserved:
            row.outputs.pop("id", None)
    _identify(table, known, as_run=as_run)
    changes = link(table, known)
    by_id = {one.id: one for one in known}
    if as_run:
        by_id |= _adopt_designs(table, by_id, correct=correct)
    else:
        _refuse_changes(table, by_id, changes)
        _note_coarse_rounding(table)

    planned = plan(table, list(by_id.values()))
    if not correct:
        table.refuse(
            [f"{row.where}: id {row.id} already has {_results(row)}" for row in planned.conflicts],
            "To replace what was told, add --correct (in Python, correct=True). To keep both as "
            "repeated measurements, use `saea import`.",
        )
    planned.changed += [(by_id[r.id], updated(problem, r, by_id[r.id])) for r in planned.conflicts]
    before = {one.id: one for one in known}
    planned.changed += [(before[one.id], one) for one in planned.known if one is not before[one.id]]
    planned.known = [one for one in planned.known if one is before[one.id]]
    return changes_of(table, planned)


def _identify(sheet: Sheet, known: Sequence[Evaluation], *, as_run: bool) -> None:
    """Check each row's id, and find by its design that of a row which has none."""
    ids = [one.id for one in known]
    named = {row.id for row in sheet.rows if row.id in ids}
    others = [one for one in known if one.id not in named and not one.added]
    faults = []
    for row in sheet.rows:
        if row.id is not None:
            if row.id not in ids:
                faults.append(
                    f"{row.where}: the study has no id {row.id!r}. Is this its sheet? "
                    "For a run of your own, leave the id empty"
                )
            continue
        for likeness in (same, could_be_rounded):
            alike = [
                one
                for one in others
                if all(likeness(value, one.design[name]) for name, value in row.design.items())
            ]
            if alike := [one for one in alike if one.status == "pending"] or alike:
                break
        has_ids = "id" in sheet.layout.reserved
        if len(alike) == 1 and (alike[0].status == "pending" or not has_ids):
            row.id = alike[0].id
        elif len(alike) > 1 and (alike[0].status == "pending" or not has_ids):
            faults.append(f"{row.where} could be id {listing(o.id for o in alike)}. Give its id")
        elif not (has_ids or as_run):
            faults.append(
                f"{row.where} is no design that the study asked for. Put the id column back, or "
                "add the run with `saea import`"
            )
    sheet.refuse(faults)


def _refuse_changes(
    sheet: Sheet, by_id: dict[int, Evaluation], changes: dict[int, list[str]]
) -> None:
    faults = []
    for index, names in changes.items():
        row = sheet.rows[index]
        asked = by_id[row.id].design
        parts = [f"{n} is {row.design[n]!r}, not {show(asked[n], 9)}" for n in names]
        faults.append(
            f"{row.where}: the design of id {row.id} was changed ({'; '.join(parts[:3])})"
        )
    sheet.refuse(
        faults,
        "If the sheet shows what was really run, add --as-run (in Python, as_run=True). If not, "
        "put the values back: `saea ask --pending` writes them again.",
    )


def _coarse(sheet: Sheet, row: Row, trial: Evaluation) -> dict[str, Any]:
    """The row's values that are noticeably not the trial's."""
    return {
        name: row.design[name]
        for name, variable in sheet.problem.variables.items()
        if not is_negligible(row.design[name], trial.design[name], variable)
    }


def _note_coarse_rounding(sheet: Sheet) -> None:
    waiting = [(r, r.trial) for r in sheet.rows if r.trial and r.trial.status == "pending"]
    if names := dict.fromkeys(name for pair in waiting for name in _coarse(sheet, *pair)):
        sheet.notes.append(
            f"The sheet rounds {listing(names)}; the designs are recorded as they were asked for. "
            "If the rounded values were run, tell it again with --as-run --correct."
        )


def _adopt_designs(
    sheet: Sheet, by_id: dict[int, Evaluation], *, correct: bool
) -> dict[int, Evaluation]:
    """Give each trial the design in its row, and return the trials that this changes."""
    adopted: dict[int, Evaluation] = {}
    faults, seen = [], set()
    for row in sheet.rows:
        if row.id is None:
            continue
        trial = adopted.get(row.id, by_id[row.id])
        if values := _coarse(sheet, row, trial):
            if row.id in seen:  # a second run, at another design
                row.trial = None
                continue
            if trial.status != "pending" and not correct:
                faults.append(f"{row.where}: id {row.id} was told with another design")
            trial = adopted[trial.id] = replace(trial, design=trial.design | values)
            if why := sheet.problem.allows(trial.design):
                sheet.notes.append(f"Id {trial.id} stays off the front: {why}.")
        row.trial = trial
        seen.add(row.id)
    sheet.refuse(faults, "To replace what was told, add --correct (in Python, correct=True).")
    return adopted


def _results(row: Row) -> str:
    """Where the row's trial differs from it."""
    assert row.trial
    told = row.trial.outputs
    differing = [
        f"{name} = {told[name]!r}, not {value!r}"
        for name, value in row.outputs.items()
        if name in told and not same(told[name], value)
    ]
    return listing(differing, 3) or f"the status {row.trial.status}"
