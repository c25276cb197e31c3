"""Write a table as CSV, TSV or xlsx: every digit kept, and no text that can become a formula."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from saea.curves import Curve, left_out
from saea.errors import InputError
from saea.files import replacing
from saea.notation import AMBIGUOUS
from saea.tables.cells import guard

_SEPARATOR_OF_SUFFIX = {".csv": ",", ".tsv": "\t"}
SHEET = "saea"
LONGEST_CELL = 32_767  # characters in a workbook; openpyxl cuts off the rest without a word

# What XML cannot hold, and text that looks like the format's escape for it.
_XML_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def check_target(path: Path) -> None:
    """Raise unless a table can have this name."""
    if path.suffix.lower() not in (*_SEPARATOR_OF_SUFFIX, ".xlsx"):
        raise InputError(f"Cannot write a table to {path}: end its name in .csv, .tsv or .xlsx.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write the format that the name ends in. The file appears whole or not at all."""
    check_target(path)
    with replacing(path, "If a spreadsheet has it open, close it.") as draft:
        if separator := _SEPARATOR_OF_SUFFIX.get(path.suffix.lower()):
            _write_text(draft, [header, *rows], separator)
        else:
            _write_workbook(draft, header, rows)


def _spell(value: Any, separator: str) -> str:
    if isinstance(value, float):
        text = float.__repr__(value)
        # Between tabs, 1.234 could be a thousand and more; 1.2340 cannot.
        return text + "0" if separator != "," and AMBIGUOUS.fullmatch(text) else text
    if isinstance(value, str):
        return guard(value)
    if isinstance(value, list | dict | Curve):
        return json.dumps(value, default=Curve.tolist).replace(";", r"\u003b")
    return "" if value is None else str(value)


def _write_text(path: Path, rows: list[Sequence[Any]], separator: str) -> None:
    texts = (value for row in rows for value in row if isinstance(value, str))
    # Excel reads UTF-8 only after a byte-order mark, which scripts trip over: add it if needed.
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        cells = ([_spell(value, separator) for value in row] for row in rows)  # curves are long
        csv.writer(file, delimiter=separator).writerows(cells)


def _within_a_cell(value: Any) -> str:
    """A curve or a list as text, or else a mark that says it was left out."""
    is_hopeless = isinstance(value, Curve) and len(value) > LONGEST_CELL
    if is_hopeless or len(text := _spell(value, ",")) > LONGEST_CELL:
        return left_out(len(value))
    return text


def _write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def to_cell(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            cell = WriteOnlyCell(sheet, _spell(value, ","))  # given a float, it keeps 16 digits
            cell.data_type = "n"
            return cell
        text = value if isinstance(value, str) else _within_a_cell(value)
        text = text.encode(errors="backslashreplace").decode()
        cell = WriteOnlyCell(sheet, _XML_ESCAPED.sub(lambda m: f"_x{ord(m[0]):04X}_", text))
        cell.data_type = "s"
        if isinstance(value, str) and guard(value) != value:
            cell.quotePrefix = True  # a spreadsheet's hidden apostrophe: still text after an edit
        return cell

    with path.open("wb") as file:
        book = Workbook(write_only=True)
        sheet = book.create_sheet(SHEET)
        sheet.freeze_panes = "A2"
        for column, title in enumerate(header, 1):
            sheet.column_dimensions[get_column_letter(column)].width = max(13, len(title) + 2)
        for row in (header, *rows):
            sheet.append([to_cell(value) for value in row])
        book.save(file)
