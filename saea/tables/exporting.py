"""Write a study's evaluations as a table, but never over something that the study lacks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from saea.errors import InputError
from saea.problem.problem import Problem
from saea.problem.variables import Choice
from saea.record import RESERVED, Cause, Evaluation, Status
from saea.results.columns import Columns, key_of, own_runs
from saea.tables.cells import Text, is_empty
from saea.tables.layout import run_columns
from saea.tables.merging import plan
from saea.tables.outdated import drop_outdated
from saea.tables.rows import Sheet, SheetRow
from saea.tables.write import check_target, write_table

_DATABASE = b"SQLite format 3\0"


def write_columns(path: Path, problem: Problem, columns: Columns, rows: Iterable[int]) -> None:
    """Write these rows so that each text reads back as the same text."""
    header = list(columns)
    of_run = {header[i] for i in run_columns(header, problem).values()}

    def marked(name: str, values: list[Any]) -> list[Any]:
        variable = problem.variables.get(name)
        if isinstance(variable, Choice):  # the options tell "6061" from 6061, unless both are one
            spelt = Counter("" if one is None else str(one) for one in variable.options)
            return [Text(x) if isinstance(x, str) and spelt[x] > 1 else x for x in values]
        if variable or name in RESERVED or name in of_run:
            return values
        return [Text(x) if x and isinstance(x, str) else x for x in values]

    cells = [marked(name, values) for name, values in columns.items()]
    write_table(path, header, ([column[row] for column in cells] for row in rows))


def check_replaceable(
    path: Path,
    problem: Problem,
    evaluations: Sequence[Evaluation],
    retired: Sequence[Evaluation] = (),
    *,
    force: bool,
) -> None:
    """Raise if writing a table to `path` would lose anything."""
    check_target(path)
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        if file.read(len(_DATABASE)) == _DATABASE:
            raise InputError(f"{path} is a study or another database. Choose another name.")
    if not force and (loss := _loss(path, problem, evaluations, retired)):
        raise InputError(
            f"{path} was left as it is, because {loss}. Choose another name, or replace the file "
            "with --force (in Python, force=True)."
        )


def _loss(
    path: Path, problem: Problem, evaluations: Sequence[Evaluation], retired: Sequence[Evaluation]
) -> str | None:
    """What the file holds that the study could not write again."""
    try:
        sheet = Sheet(path, problem, None, None)
    except InputError:
        return "it is not a table that this study can read"
    table = sheet.table
    if not sheet.layout.own:
        return "saea did not write it"
    runs = {key: _before_penalty(run) for key, run in own_runs(problem, evaluations).items()}
    read = len(sheet.rows) + sheet.idle
    drop_outdated(sheet, runs, retired)
    sheet.link(runs)
    excluded = {row for row in sheet.rows if row.run and row.run.cause == Cause.EXCLUDED}
    sheet.rows = [row for row in sheet.rows if not (row.origin and row in excluded)]
    planned = plan(sheet, runs.values())
    updated = any(run != runs[key_of(run)] for run in planned.pairs.values())
    if planned.new or planned.conflicts or updated or sheet.provisional:
        return "it holds entries that the study lacks (`saea tell` or `saea import` adds them)"
    unnamed = [index for index, title in enumerate(table.header) if not title]
    if unnamed[:1] == [0] and all(str(cells[0]).isdigit() for _, cells in table.rows):
        del unnamed[0]  # the row numbers that pandas writes
    beside = any(not is_empty(cells[index]) for _, cells in table.rows for index in unnamed)
    annotated = any(_says_more(row, old) for row, old in sheet.outdated.items())
    if table.has_more or beside or annotated or read < len(table.rows):
        return "it holds more than the study's table: remarks, formulas or sheets"
    return None


def _before_penalty(run: Evaluation) -> Evaluation:
    if run.cause is not Cause.PENALTY:
        return run
    return replace(run, status=Status.OK, cause=None, reason="")


def _says_more(row: SheetRow, run: Evaluation) -> bool:
    """Whether a row that repeats a run's numbers has a further cell, or other words."""
    return any(
        name not in run.outputs or (isinstance(value, str) and value != run.outputs[name])
        for name, value in row.outputs.items()
    )
