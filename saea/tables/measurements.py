"""Read the columns of a table file, for the `data` of a problem."""

import math
import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.files import read_up_to
from saea.notation import AmbiguousNumberError, decimal_marks, read_number
from saea.problem.data import contents
from saea.tables.cells import is_blank, is_comment, is_empty
from saea.tables.columns import match_columns, without_unit
from saea.tables.read import MAX_BYTES, Table, read_table


@contents.register(str)
@contents.register(os.PathLike)
def read_measurements(path: str | os.PathLike[str], wanted: Sequence[str]) -> Any:
    """A table's columns by name, or the array in a file of nothing but numbers."""
    path = Path(path).expanduser()
    if not wanted:
        with suppress(OSError, ValueError), warnings.catch_warnings(action="ignore"):
            return np.loadtxt(read_up_to(path, MAX_BYTES, "table").decode("utf-8-sig").splitlines())
    return _read_columns(read_table(path, wanted), wanted)


def _read_columns(table: Table, wanted: Sequence[str]) -> dict[str, Any]:
    """Each column by its title without a unit, or as `wanted` spells it.

    In place of a column that is not all numbers stands the error that says why.
    """
    titles = [without_unit(title) for title in table.header]
    names = [
        bare if bare and titles.count(bare) == 1 else title
        for bare, title in zip(titles, table.header, strict=True)
    ]
    for name, (index, *others) in match_columns(table.header, wanted).items():
        if others:
            raise InputError(
                f"{table.name} has more than one column that could be {name}: "
                f"{table.header[index]!r} and {table.header[others[0]]!r}. Rename one"
            )
        names[index] = name
    rows = [row for row in table.rows if not is_comment(row[1][0])]
    if rows and _is_units(rows[0][1]):
        del rows[0]
    marks = decimal_marks(cell for _, cells in rows for cell in cells)
    mark = marks.pop() if len(marks) == 1 else None
    columns: dict[str, Any] = {}
    for index, name in enumerate(names):
        cells = [(number, row[index]) for number, row in rows]
        while cells and is_empty(cells[-1][1]):  # a column may be shorter than its neighbours
            cells.pop()
        try:
            columns[name] = [_number(table, name, *cell, mark) for cell in cells]
        except InputError as error:
            columns[name] = error
    return {name: column for name, column in columns.items() if name}


def _is_units(cells: list[Any]) -> bool:
    """Whether a row under the header has words and no number, as one of "s" and "m/s2" has."""
    texts = [str(cell) for cell in cells if not is_blank(cell)]
    return bool(texts) and all(read_number(text, ".") is None for text in texts)


def _number(table: Table, name: str, row: int, cell: Any, mark: str | None) -> float:
    where = f"{table.name}, {table.unit} {row}: {name}"
    try:
        value = read_number(cell, mark, table.likely_decimal) if isinstance(cell, str) else cell
    except AmbiguousNumberError:
        raise InputError(
            f"{where} is {cell.strip()}, and the table does not show whether that mark is decimal. "
            "Save it with decimal points and commas between the cells, or as .xlsx"
        ) from None
    if isinstance(value, int | float) and math.isfinite(value):
        return float(value)
    shown = "empty" if is_empty(cell) else f"{str(cell)!r:.60}"
    raise InputError(f"{where} is {shown}. Write a number alone there, or remove the row")
