"""A study without a simulator: write a sheet of designs, and read it back with the results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from saea.curves import last_rows
from saea.errors import InputError
from saea.problem.problem import Problem
from saea.record import Evaluation, Status
from saea.results.columns import Columns
from saea.tables.exporting import write_columns
from saea.tables.importing import Changes, changes_of
from saea.tables.layout import output_titles
from saea.tables.merging import corrected, plan
from saea.tables.outdated import drop_outdated
from saea.tables.rounding import could_be_rounded, is_negligible, same, same_design
from saea.tables.rows import Sheet, SheetRow
from saea.text import listing, show

_CORRECT = "To replace what was told, add --correct (in Python, correct=True)."


def write_sheet(target: Path, problem: Problem, asked: Sequence[Evaluation]) -> None:
    """Write the designs, with empty columns for their results."""
    columns: Columns = {"id": [one.id for one in asked]}
    columns |= {name: [one.design[name] for one in asked] for name in problem.variables}
    for name, title in output_titles(problem).items():
        columns[title] = [last_rows(one.outputs, problem.curves).get(name) for one in asked]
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
    retired: Sequence[Evaluation] = (),
    *,
    as_run: bool = False,
    correct: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Changes:
    """What a filled-in sheet says of the `known` runs.

    With `as_run`, the designs in the sheet replace those that were asked for. With `correct`, its
    results replace those that were told before, even if they repeat `retired` ones.
    """
    table = Sheet(source, problem, sheet, decimal)
    if "id" in table.layout.reserved:  # here the ids are the study's, and no output
        table.layout.extra.pop("id", None)
        for row in table.rows:
            row.outputs.pop("id", None)
    runs = {run.id: run for run in known}
    if not correct:
        drop_outdated(table, runs, retired)
    _identify(table, runs, as_run=as_run)
    if as_run:
        current = _adopt_designs(table, runs, correct=correct)
    else:
        current = runs
        _keep_designs(table, runs)
    planned = plan(table, current.values())
    faults = []
    for row in planned.conflicts:
        planned.pairs[row] = corrected(problem, row, current[row.id])
        faults.append(f"{row.where}: id {row.id} already has {_difference(row, current[row.id])}")
    if not correct:
        table.refuse(
            faults, f"{_CORRECT} To keep both as repeated measurements, use `saea import`."
        )
    return changes_of(table, planned, runs)


def _identify(sheet: Sheet, runs: dict[int, Evaluation], *, as_run: bool) -> None:
    """Check each row's id, and find by its design that of a row which has none."""
    has_ids, variables = "id" in sheet.layout.reserved, sheet.problem.variables
    named = {row.id for row in sheet.rows}
    others = [run for run in runs.values() if run.id not in named and not run.added]
    faults = []
    for row in sheet.rows:
        if row.id is not None:
            if row.id not in runs:
                faults.append(
                    f"{row.where}: the study has no id {row.id!r}. Is this its sheet? "
                    "For a run of your own, leave the id empty"
                )
            continue
        alike = others
        for name, value in row.design.items():
            alike = [r for r in alike if could_be_rounded(value, r.design[name], variables[name])]
        alike = [run for run in alike if same_design(row.design, run.design)] or alike
        waiting = [run for run in alike if run.status == Status.PENDING]
        ids = [run.id for run in (waiting if waiting or has_ids else alike)]
        if len(ids) == 1:
            row.id = ids[0]
        elif ids:
            faults.append(f"{row.where} could be id {listing(ids)}. Give its id")
        elif not (has_ids or as_run):
            faults.append(
                f"{row.where} is no design that the study asked for. Put the id column back, or "
                "add the run with `saea import`"
            )
    sheet.refuse(faults)


def _moved(sheet: Sheet, row: SheetRow, run: Evaluation) -> dict[str, Any]:
    """The values of the row's design that are noticeably not the run's."""
    return {
        name: row.design[name]
        for name, variable in sheet.problem.variables.items()
        if not is_negligible(row.design[name], run.design[name], variable)
    }


def _keep_designs(sheet: Sheet, runs: dict[int, Evaluation]) -> None:
    """Refuse a design that was changed, and name the variables that were rounded coarsely."""
    rounded: dict[str, Any] = {}
    for row in sheet.rows:
        if row.id in runs and runs[row.id].status == Status.PENDING:
            rounded |= _moved(sheet, row, runs[row.id])
    faults = []
    for row, names in sheet.link(runs).items():
        asked = runs[row.id].design
        parts = "; ".join(f"{n} is {row.design[n]!r}, not {show(asked[n], 9)}" for n in names[:3])
        faults.append(f"{row.where}: the design of id {row.id} was changed ({parts})")
    sheet.refuse(
        faults,
        "If the sheet shows what was really run, add --as-run (in Python, as_run=True). If not, "
        "put the values back: `saea ask --pending` writes them again.",
    )
    if rounded:
        sheet.notes.append(
            f"The sheet rounds {listing(rounded)}; the designs are recorded as they were asked "
            "for. If the rounded values were run, tell it again with --as-run --correct."
        )


def _adopt_designs(
    sheet: Sheet, runs: dict[int, Evaluation], *, correct: bool
) -> dict[int, Evaluation]:
    """The runs, each with the design of the first row that has its id."""
    runs = dict(runs)
    faults, seen = [], set()
    for row in sheet.rows:
        values = _moved(sheet, row, runs[row.id]) if row.id in runs else {}
        if values and row.id in seen:
            row.id = None  # a second run, at another design
        elif values:
            run = runs[row.id] = replace(runs[row.id], design=runs[row.id].design | values)
            if run.status != Status.PENDING and not correct:
                faults.append(f"{row.where}: id {row.id} was told with another design")
            if why := sheet.problem.allows(run.design):
                sheet.notes.append(f"Id {run.id} stays off the front: {why}.")
        seen.add(row.id)
    sheet.refuse(faults, _CORRECT)
    sheet.link(runs)
    return runs


def _difference(row: SheetRow, run: Evaluation) -> str:
    differing = [
        f"{name} = {run.outputs[name]!r}, not {value!r}"
        for name, value in row.outputs.items()
        if name in run.outputs and not same(run.outputs[name], value)
    ]
    return listing(differing, 3) or f"the status {run.status}"
