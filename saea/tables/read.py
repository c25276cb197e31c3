"""Read a CSV, TSV or xlsx file into a header and rows, wherever in the file the table starts."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from saea.errors import InputError
from saea.files import read_up_to
from saea.notation import read_number
from saea.tables.cells import Text, is_comment, is_empty, unguard
from saea.tables.columns import match_columns, match_prefixed
from saea.tables.write import SHEET
from saea.text import listing

SEPARATORS = (",", ";", "\t", "|", " ")  # on a tie, the earlier wins
HEADER_DEPTH = 200  # rows of titles and instrument settings that may stand above the header
MAX_BYTES = 100_000_000  # far above any study: 5,000 runs of 33 numbers take 3 MB

_WORKBOOK, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A few accented letters cannot tell one old code page from the next, so only the commonest is read.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252"
_RULE = re.compile(r":?(-{3,}|={3,}|`{3}\w*):?")  # a line drawn in text, or a code fence

Rows = list[tuple[int, list[Any]]]


@dataclass(frozen=True)
class Table:
    """Rows as wide as the header, each with the number by which the user knows it."""

    name: str
    header: list[str]
    rows: Rows
    unit: str = "row"
    likely_decimal: str | None = None  # what the format suggests, where the numbers do not say
    has_more: bool = False  # the file also holds titles, formulas or other sheets
    from_python: bool = False  # a DataFrame or dicts, whose values have their types already


def read_table(path: Path, names: Sequence[str], sheet: str | None = None) -> Table:
    """Read the table under the row that holds most of `names`. Empty rows are left out.

    Without names, the header is a row of text above one of numbers.
    """
    try:
        data = read_up_to(path, MAX_BYTES, "table")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if not data.strip():
        raise InputError(f"{path} is empty.")
    if data.startswith(_OLD_WORKBOOK):
        raise InputError(f"{path} is an .xls workbook or has a password. Save it as plain .xlsx.")
    if data.startswith(_WORKBOOK):
        return _read_workbook(str(path), data, names, sheet)
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
    return _read_text(str(path), data, names)


def _titles(cells: Iterable[Any]) -> list[str]:
    filled = ("" if cell is None else cell for cell in cells)
    return [cell if isinstance(cell, Text) else str(cell).strip() for cell in filled]


def _find_header(rows: Rows, names: Sequence[str]) -> tuple[int, int]:
    """How many names the best row holds, and its index."""
    if not names:
        return _find_titles(rows)
    best = (0, 0)
    for index, (_, cells) in enumerate(rows[:HEADER_DEPTH]):
        titles = _titles(cells)
        count = len(match_columns(titles, names) | match_prefixed(titles, names))
        if count > best[0]:
            best = (count, index)
        if count == len(names):
            break
    return best


def _find_titles(rows: Rows) -> tuple[int, int]:
    """Where no name is known: the most numbers that a row has under a row without any."""
    texts = [_titles(cells) for _, cells in rows[:HEADER_DEPTH]]
    numbers = [sum(read_number(text, ".") is not None for text in row) for row in texts]
    found = [
        (numbers[index + 1], index)
        for index, (titles, below) in enumerate(pairwise(texts))
        if not numbers[index] and len(titles) >= len(below)
    ]
    return max(found, key=lambda one: one[0], default=(0, 0))


def encoding_hint(names: Iterable[str]) -> str:
    """What to add to the message that these names were not found."""
    return "" if "".join(names).isascii() else " If the file has that, save it as UTF-8 or .xlsx."


def _no_header(name: str, rows: Rows, names: Sequence[str]) -> InputError:
    first = ", ".join(_titles(rows[0][1]))[:100] if rows else ""
    columns = f"the study's columns ({listing(names, 12)})" if names else "its columns"
    return InputError(
        f"{name} has no header that names {columns}. "
        f"It starts with {first!r}. Put their names above the data.{encoding_hint(names)}"
    )


def _body(rows: Rows, header: list[str]) -> Rows:
    """The rows that say something: not empty, not a drawn line, not the header over again."""
    width = len(header)
    return [
        (number, (cells + [None] * (width - len(cells)))[:width])
        for number, cells in rows
        if not all(is_empty(cell) or _RULE.fullmatch(str(cell).strip()) for cell in cells)
        and (_titles(cells[:1]) != header[:1] or _titles(cells) != header)
    ]


def _split(name: str, lines: list[str], separator: str, start: int, *, trial: bool) -> Rows:
    """Split lines into cells. A trial reads only the top, and forgives stray quotes."""
    source = islice(lines, start, None)
    reader = csv.reader(
        (line.strip() + "\n" for line in source) if separator == " " else source,
        delimiter=separator,
        skipinitialspace=True,
        strict=not trial,
    )
    rows: Rows = []
    number = start + 1
    try:
        for cells in islice(reader, HEADER_DEPTH if trial else None):
            rows.append((number, [unguard(cell) if "'" in cell else cell for cell in cells]))
            number = start + reader.line_num + 1
    except csv.Error as error:
        if not trial:
            raise InputError(
                f"{name}, line {number}: a quotation mark is not closed at the end of its cell "
                f"({error}). Close it or remove it."
            ) from None
    return rows


def _read_text(name: str, data: bytes, names: Sequence[str]) -> Table:
    import chardet

    encoding = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS.split(), no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not a table that can be read. Save it as UTF-8 CSV or .xlsx.")
    lines = io.StringIO(data.decode(encoding), newline="").readlines()
    csv.field_size_limit(max(csv.field_size_limit(), len(data)))

    best, start, separator = 0, 0, ","
    for candidate in SEPARATORS:
        top = _split(name, lines, candidate, 0, trial=True)
        count, index = _find_header(top, names)
        if count > best:
            best, start, separator = count, top[index][0] - 1, candidate
        if names and best == len(names):
            break
    if not best:
        raise _no_header(name, _split(name, lines, ",", 0, trial=True), names)

    (_, titles), *rows = _split(name, lines, separator, start, trial=False)
    if separator == " ":
        titles = _spaced_titles(titles, lines[start], lines[start + 1 : start + 6])
        rows = [row for row in rows if not is_comment(lines[row[0] - 1])]
    header = _titles(titles)
    body = _body(rows, header)
    kept = {number for number, _ in body}
    _check_widths(name, [row for row in rows if row[0] in kept], header, separator)
    likely = "." if separator in (",", " ") else None
    return Table(name, header, body, "line", likely, has_more=start > 0)


def _spaced_titles(words: list[str], header: str, below: list[str]) -> list[str]:
    """The titles in a `header` line that has these `words`, given the first lines `below` it.

    A title may hold spaces, as `Total mass (kg)` does. Then there are more words than cells, and
    the line is cut at its wider gaps, or at every gap but before a unit, or where the cells start.
    """
    commented = words[0] in ("#", "%")
    if commented or not words[0]:
        del words[0]
    row = max(below, key=lambda line: len(line.split()), default="")
    starts = [cell.start() for cell in re.finditer(r"\S+", row)]
    if len(words) <= len(starts):
        return words
    header = header.replace(header.split()[0], " ", 1) if commented else header
    cuts = [re.split(gap, header.strip()) for gap in (r"\s{2,}", r"\s+(?![\s(\[])")]
    if commented and all(re.match(r" \S", header[start - 1 :]) for start in starts[1:]):
        cuts.append([header[start:end] for start, end in pairwise([0, *starts[1:], None])])
    return next((titles for titles in cuts if len(titles) == len(starts)), words)


def _check_widths(name: str, rows: Rows, header: list[str], separator: str) -> None:
    """Refuse a row whose cells may have slipped into their neighbours' columns."""
    rows = [row for row in rows if not is_comment(row[1][0])]
    width = len(header)
    named = max(index for index, title in enumerate(header) if title) + 1
    ragged = len({len(cells) for _, cells in rows}) > 1
    for number, cells in rows:
        if len(cells) > width:
            slipped = (ragged and separator == ",") or not all(map(is_empty, cells[named:]))
        else:
            slipped = len(cells) < width and separator == " "
        if slipped:
            cause = {
                ",": "Put quotes around a number or text that holds a comma, or save the table "
                "with semicolons.",
                " ": "With spaces between cells, none may be empty. Save the table as CSV.",
            }.get(separator, "Give every column a name.")
            raise InputError(
                f"{name}, line {number} has {len(cells)} cells under a header of {width}: "
                f"{separator.join(cells)[:100]!r}. {cause}"
            )


def _load_sheets(data: bytes, *, computed: bool) -> dict[str, list[list[Any]]]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, never values
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=computed)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs misstate them
            sheets[sheet.title] = [list(row) for row in sheet.iter_rows()]
    return sheets


def _value(cell: Any, computed: Any) -> Any:
    # A formula that no spreadsheet has worked out is no empty cell: its text stays.
    if computed.value is not None or computed.data_type == "str":
        cell = computed
    if not isinstance(cell.value, str) and cell.data_type != "inlineStr":
        return cell.value
    from openpyxl.utils.escape import unescape

    text = unescape(cell.value or "")
    if cell.style_array.quotePrefix and cell.parent.title == SHEET:
        return Text(text)
    return unguard(text)  # a spreadsheet that opens a CSV file keeps the apostrophes


def _read_workbook(name: str, data: bytes, names: Sequence[str], wanted: str | None) -> Table:
    try:
        sheets = _load_sheets(data, computed=False)
        cells = (cell for rows in sheets.values() for row in rows for cell in row)
        has_formulas = any(cell.data_type == "f" for cell in cells)
        computed = _load_sheets(data, computed=True) if has_formulas else sheets
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own
        raise InputError(
            f"{name} is damaged or is not an .xlsx workbook ({error}). Save it as .xlsx or CSV."
        ) from None
    tables = {
        title: [
            (number, list(map(_value, row, computed[title][number - 1])))
            for number, row in enumerate(rows, 1)
            if any(cell.value is not None for cell in row)
        ]
        for title, rows in sheets.items()
    }
    if wanted is not None and wanted not in tables:
        raise InputError(f"{name} has no sheet {wanted!r}, only {', '.join(map(repr, tables))}.")
    found = {t: _find_header(rows, names) for t, rows in tables.items() if wanted in (None, t)}
    best = max(count for count, _ in found.values())
    fitting = [title for title, (count, _) in found.items() if count == best]
    if not best:
        raise _no_header(name, tables[fitting[0]], names)
    if len(fitting) > 1:
        raise InputError(
            f"{name} has the study's columns on several sheets: {', '.join(map(repr, fitting))}. "
            "Choose one with --sheet NAME (in Python, sheet=)."
        )
    title = fitting[0]
    (_, titles), *rows = tables[title][found[title][1] :]
    width = max((len(cells) for _, cells in rows), default=0)
    header = _titles(titles) + [""] * (width - len(titles))
    other_sheets = any(tables[other] for other in tables if other != title)
    more = has_formulas or other_sheets or found[title][1] > 0
    return Table(name, header, _body(rows, header), has_more=more)
