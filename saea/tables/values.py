"""Read one cell as a number, a choice or text, in the light of its table and its variable."""

import contextlib
import datetime
import json
import re
import unicodedata
from decimal import Decimal
from pathlib import Path
from typing import Any

from saea.checks import finite
from saea.curves import MOST_VALUES, Curve, compact
from saea.errors import InputError
from saea.notation import TRUTHS, AmbiguousNumberError, decimal_marks, read_number
from saea.problem.frame import as_array
from saea.problem.problem import Problem
from saea.problem.variables import Binary, Choice
from saea.record import Design
from saea.tables.cells import Text, is_blank, is_empty
from saea.tables.columns import fold
from saea.tables.layout import Layout
from saea.tables.measurements import read_measurements
from saea.tables.read import Table
from saea.text import listing

_DECIMALS = {None: None, ".": ".", "point": ".", ",": ",", "comma": ","}
_TABLE_FILES = (".csv", ".tsv", ".txt", ".dat", ".xlsx")
_NUMBER_ALONE = "Write the number alone, in the study's units"
HOW_TO_GIVE_A_CURVE = "as [1.5, 2, 2.5], or name a table file that has it as a column"


class CellReader:
    """The reader of one table's cells. `column` is a cell's index in its row."""

    def __init__(self, table: Table, problem: Problem, layout: Layout, decimal: str | None) -> None:
        if decimal not in _DECIMALS:
            raise InputError(f"The decimal mark is 'point' or 'comma', got {decimal!r}.")
        self.table, self.problem, self.layout = table, problem, layout
        self._marks = self._find_marks(_DECIMALS[decimal])

    def _find_marks(self, given: str | None) -> dict[int, tuple[str | None, str | None]]:
        """The known and the likely decimal mark of each column: its own, else the table's."""
        layout, rows = self.layout, self.table.rows
        variables = self.problem.variables
        read = [
            i for name, i in layout.variables.items() if not isinstance(variables[name], Choice)
        ]
        read += [*layout.needed.values(), *layout.settings.values()]
        shown = [
            decimal_marks(cells[i] for _, cells in rows) for i in range(len(self.table.header))
        ]
        firm = set[str]().union(*(shown[i] for i in read))
        weak = firm or set[str]().union(*shown) or set(self.table.likely_decimal or "")
        if layout.own:  # saea wrote some of the numbers, and a person the others
            firm = set()

        def only(marks: set[str]) -> str | None:
            return next(iter(marks)) if len(marks) == 1 else None

        return {i: (given or only(own or firm), only(own or weak)) for i, own in enumerate(shown)}

    def text(self, cell: Any) -> str:
        """The cell as text. What saea wrote stays as it is; what was typed is tidied."""
        text = str(cell) if isinstance(cell, Text) else str(cell).strip()
        return text if self.layout.own else unicodedata.normalize("NFC", text).replace("\xa0", " ")

    def number(self, name: str, cell: Any, column: int, remedy: str = _NUMBER_ALONE) -> Any:
        value = cell
        if isinstance(cell, str):
            try:
                value = read_number(cell, *self._marks[column])
            except AmbiguousNumberError as error:
                raise InputError(f"{name} = {cell.strip()} {error}") from None
        if isinstance(value, int | float):
            return value
        if isinstance(value, Decimal):
            return float(value)
        if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
            remedy = "The spreadsheet took it for a date or time: format the cell as a number"
        elif str(cell).startswith("="):
            remedy = "Open the file in a spreadsheet and save it, so that formulas have values"
        raise InputError(f"{name} is {str(cell)!r:.60}, not a number. {remedy}")

    def curve(self, name: str, cell: Any, column: int) -> Any:
        """A list such as [1.5, 2, 2.5], or a table file with a column of this name.

        What a formula takes whole may also be one number.
        """
        if isinstance(cell, str) and cell.lstrip().startswith("["):
            cell = _list_in(name, cell.strip())
        elif isinstance(cell, str) and cell.strip().lower().endswith(_TABLE_FILES):
            cell = _column_in(Path(self.table.name).parent / cell.strip(), name)
        if not isinstance(cell, list | tuple | Curve):
            return self.number(name, cell, column, f"Write a curve {HOW_TO_GIVE_A_CURVE}")
        if (values := as_array(cell)) is None:
            raise InputError(f"{name} is {cell!r:.60}, not numbers in rows of one length")
        if values.size > MOST_VALUES:
            raise InputError(
                f"{name} has {values.size:,} values, and a run may have {MOST_VALUES:,}"
            )
        curve = compact(cell)
        return curve if isinstance(curve, Curve) else compact(values.tolist())

    def design(self, cells: list[Any], *, foreign: bool) -> Design:
        """A fixed or an inactive variable needs no value. A `foreign` design may lack any."""
        problem, values, as_built = self.problem, {}, {}
        has_any = foreign and not all(is_blank(cells[i]) for i in self.layout.variables.values())
        optional = problem.variables if has_any else problem.optional
        for name, i in self.layout.variables.items():
            try:
                values[name] = self._variable(name, cells[i], i)
            except InputError:
                if self.layout.own and name in problem.toleranced and not is_blank(cells[i]):
                    # A copy for `saea verify` has fractions even of a whole number.
                    as_built[name] = finite(self.number(name, cells[i], i), name)
                    values[name] = round(as_built[name])
                elif not (is_blank(cells[i]) and name in optional):
                    raise
        if foreign:
            fixed = problem.space.fixed
            return {name: values.get(name, fixed.get(name)) for name in self.layout.variables}
        return (problem.design(values) if problem.optional else values) | as_built

    def _variable(self, name: str, cell: Any, column: int) -> Any:
        variable = self.problem.variables[name]
        if isinstance(variable, Choice):
            return self.choice(name, variable, cell, column)
        try:
            return variable.native(self.number(name, cell, column), name)
        except InputError:
            if is_blank(cell):
                raise _no_value(name, cell) from None
            raise

    def choice(self, name: str, variable: Choice, cell: Any, column: int) -> Any:
        options = variable.options
        if isinstance(cell, Text) and cell in options:
            return str(cell)
        text = "" if cell is None else str(cell).strip()
        spelt = {one: "" if one is None else str(one) for one in options}
        if isinstance(cell, str) or cell is None:
            for likeness in (str, fold):
                alike = [one for one in options if likeness(spelt[one]) == likeness(text)]
                if len(alike) > 1 and likeness is str:  # 1 and "1": text would carry a mark
                    alike = [one for one in alike if not isinstance(one, str)]
                if alike:
                    break
        else:
            alike = [one for one in options if one == cell]
        if not alike:  # a spreadsheet makes 7 of "007", and 2,5 of 2.5
            value = self.extra(text, column, keep_zeros=False)
            numbers = {one: read_number(spelt[one], ".") for one in options}
            alike = [one for one in options if numbers[one] is not None and numbers[one] == value]
        if len(alike) > 1:
            raise InputError(
                f"{name} = {text} could be {listing(map(repr, alike))}. Spell it as text"
            )
        if alike:
            return alike[0]
        if is_blank(cell) and None not in options:
            hint = "; pandas reads such a choice as missing unless keep_default_na=False"
            hidden = self.table.from_python and any(map(is_blank, options))
            raise _no_value(name, cell, hint if hidden else "")
        letters = {letter for letter in "".join(spelt.values()) if not letter.isascii()}
        if letters and not text.isascii() and letters.isdisjoint(text):
            raise InputError(
                f"{name} = {text!r} is none of {listing(map(repr, options))}. If its letters look "
                "wrong here, save the file as UTF-8 CSV or .xlsx"
            )
        numeric = isinstance(variable, Binary) or not any(isinstance(x, str) for x in options)
        if isinstance(cell, str):
            cell = self.extra(text, column) if numeric else text
        return variable.native(cell, name)

    def extra(self, cell: Any, column: int, *, keep_zeros: bool = True) -> Any:
        """A cell that nothing depends on: a number where it plainly is one, else as it stands."""
        if not isinstance(cell, str):
            is_plain = isinstance(cell, int | float | list | dict | tuple | Curve)
            return compact(cell) if is_plain else str(cell)
        text = self.text(cell)
        if isinstance(cell, Text) or (keep_zeros and self.table.from_python):
            return text
        if self.layout.own and text.startswith(("[", "{")):
            with contextlib.suppress(ValueError):
                return compact(json.loads(text))
        with contextlib.suppress(AmbiguousNumberError):
            number = read_number(text, *self._marks[column])
            if number is not None and not (keep_zeros and re.match(r"0\d|\d+[dD]\d", text)):
                return number
        return TRUTHS.get(text.lower(), text)


def _list_in(name: str, text: str) -> Any:
    """A list as JSON has it, or a flat one as people and NumPy write it: [.5, 1] or [0.5 1. ]."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    separator = next((mark for mark in ",;" if mark in text), None)
    if text.endswith("]"):
        with contextlib.suppress(ValueError):
            return [float(word) for word in text[1:-1].split(separator)]
    raise InputError(
        f"{name} is {text!r:.40}, which is no whole list such as [1.5, 2, 2.5]. Use commas and "
        "decimal points. A spreadsheet cuts a cell at 32,767 characters: name a table file instead"
    )


def _column_in(path: Path, name: str) -> list[float]:
    try:
        columns = read_measurements(path, [name])
    except InputError as error:
        raise InputError(str(error).rstrip(".")) from None
    if isinstance(columns[name], InputError):
        raise columns[name]
    return list(columns[name])


def _no_value(name: str, cell: Any, hint: str = "") -> InputError:
    shown = "empty" if is_empty(cell) else repr(cell)
    return InputError(f"{name} is {shown}{hint}. Give every variable a value, or remove the row")
