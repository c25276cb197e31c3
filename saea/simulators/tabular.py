"""Outputs from a solver's tables: the last row under a header, or rows of a name and a value."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from saea.notation import AmbiguousNumberError, decimal_marks, read_number
from saea.problem.units import unit_in
from saea.simulators import headers
from saea.simulators.blocks import Block, find_tables, is_value
from saea.simulators.fields import (
    Field,
    Fields,
    Suffixes,
    Unreadable,
    doubtful,
    whole_field,
)
from saea.simulators.headers import COMMENT, SEPARATORS, any_of, folded, split
from saea.simulators.logs import Log
from saea.tables.columns import match_columns

_RECENT = 200  # rows that are kept, which show the decimal mark
_FINAL = re.compile(r"final|converged|result|last|optim", re.IGNORECASE)
_STATISTIC = re.compile(r"(mean|avg|average|median|st\.?d\w*|(min|max)(imum)?)\W*", re.IGNORECASE)
_UNIT_IN_TITLE = re.compile(r"(?:\[[^][]+\]|\((?:[^()]|\([^()]*\))+\))(?=,|$)")


def read_table(log: Log, names: Sequence[str], suffixes: Suffixes = None) -> Fields:
    """The last row of each table with one of the names, and rows that have a name and a value."""
    fields: Fields = {}
    for block in find_tables(log, names, _RECENT) if names else ():
        for name, field in _last_row(block, suffixes).items():
            earlier = fields.get(name, field)
            if earlier.value != field.value and earlier is not field:
                field = doubtful(", ".join(block.header.titles), "is in a second table too")
            fields[name] = field
    if missing := [name for name in names if name not in fields]:
        fields = _read_pairs(log, missing, suffixes) | fields
    return fields


def _last_row(block: Block, suffixes: Suffixes) -> Fields:
    titles, separator, columns = block.header
    cells = block.row(block.rows[-1])
    rows = [split(line, separator) for line in block.rows]
    names = list(titles)
    for name, (column, *others) in columns.items():
        if others:
            raise Unreadable(
                f"has more than one column that could be {name}: "
                f"{titles[column]!r} and {titles[others[0]]!r}. Use a whole title, or a pattern"
            )
        names[column] = name
    if doubt := _doubt(block, rows):
        return dict.fromkeys(columns, doubt)
    decimal = _decimal_mark(rows)
    fields = {}
    for index, (name, title, cell) in enumerate(zip(names, titles, cells, strict=False)):
        field = _cell(cell, decimal, suffixes)
        below = unit_in("".join(block.units[index : index + 1]))
        beside = _unit_of(title) if title != name else ""  # the (out) of v(out) is no unit
        fields[name] = field._replace(unit=field.unit or beside or below)
    return fields


def _unit_of(title: str) -> str:
    match = _UNIT_IN_TITLE.search(title)
    return unit_in(match[0].strip()[1:-1]) if match else ""


def _doubt(block: Block, rows: list[list[str]]) -> Field | None:
    """Why the last row may not be the result."""
    if block.stray:
        return doubtful(block.stray, "is in a table whose last rows may be another's, after")
    labels = [row[0] for row in rows if row]
    if re.match("(node|elem\\w*), set ", block.header.titles[0]) and len(set(labels)) > 1:
        return doubtful(block.rows[-1], "has a row for each of several nodes or elements, the last")
    label = labels[-1]
    is_odd = any(map(is_value, labels)) and not is_value(label) and not _FINAL.match(label)
    remarks = [new for new, old in zip(rows[-1], rows[0], strict=False) if not old]
    if len(rows) > 1 and (is_odd or any(map(_STATISTIC.fullmatch, [label, *remarks]))):
        return doubtful(block.rows[-1], "is in a table that ends in a summary or a footer")
    return None


def _decimal_mark(rows: list[list[str]]) -> str | None:
    return "," if decimal_marks(cell for row in rows for cell in row) == {","} else None


def _cell(text: str, decimal: str | None, suffixes: Suffixes) -> Field:
    try:
        number = read_number(text[:400], decimal, ".")
    except AmbiguousNumberError:
        return doubtful(text, "may have a decimal comma", "Have the solver print a decimal point")
    return whole_field(text, suffixes) if number is None else Field(float(number))


def _read_pairs(log: Log, names: Sequence[str], suffixes: Suffixes) -> Fields:
    """Rows of a name, a value and perhaps a unit. The last window that has any is read."""
    mention = any_of(names)
    text = next((text for text, _ in log.windows() if mention.search(folded(text))), "")
    lines = text.split("\n")
    if len(lines) > 10 * _RECENT:
        named = [line for line in lines if mention.match(folded(line).lstrip(' \t",;|'))]
        lines = lines[:_RECENT] + named[-10 * _RECENT :]
    lines = [line for line in lines if not COMMENT.match(line) and len(line) < 10_000]
    named = [line for line in lines if mention.match(folded(line).lstrip(' \t",;|'))]

    def count(mark: str) -> int:
        rows = [_filled(line, mark) for line in named]
        return len(match_columns([row[0] for row in rows if _is_pair(row, mark)], names))

    mark = max(SEPARATORS, key=count)
    if not count(mark):
        return {}
    rows = [row for row in (_filled(line, mark) for line in lines) if len(row) > 1]
    decimal = _decimal_mark(rows)
    fields: Fields = {}
    titles: list[str] = []
    for row in rows:
        if not any(map(is_value, row)):
            titles = row if len(row) > 2 else titles
            fields[row[0]] = Field(row[1])
        elif _is_pair(row, mark):
            fields[row[0]] = _pair(row, titles, mark, decimal, suffixes)
    labels = list(fields)
    for name, (index, *others) in match_columns(labels, names).items():
        field = fields.pop(labels[index], Field(""))
        beside = _unit_of(labels[index]) if labels[index] != name else ""
        fields[name] = field._replace(unit=field.unit or beside)
        if others:
            fields[name] = doubtful(labels[others[0]], f"could be {labels[index]!r} or")
    return fields


def _filled(line: str, mark: str) -> list[str]:
    """A row from its first cell that is not empty. Among spaces, a wide gap ends a name."""
    if mark == " ":
        name, *rest = re.split(r"\s{2,}", line.strip(), maxsplit=1)
        if rest and not any(map(is_value, name.split())):
            return [name, *rest[0].split()]
    return list(dropwhile(lambda cell: not cell, headers.titles_in(line, mark)))


def _is_pair(row: list[str], mark: str) -> bool:
    if len(row) < 2 or is_value(row[0]) or not any(map(is_value, row)):
        return False
    if len(row) == 3 and is_value(row[1]):
        return True
    return mark != " " or all(is_value(cell) or unit_in(cell) for cell in row[1:])


def _pair(
    row: list[str], titles: list[str], mark: str, decimal: str | None, suffixes: Suffixes
) -> Field:
    """The one number beside a name, or the one that the titles above call the final value."""
    places = [index for index, cell in enumerate(row) if is_value(cell)]
    if len(row) == len(titles):
        final = [index for index, title in enumerate(titles) if index and _FINAL.match(title)]
        value = [index for index, title in enumerate(titles) if title.lower() == "value"]
        places = final or value or places
    if len(places) > 1:
        remedy = "Choose one with a pattern"
        if mark == "," and len(row) != len(titles):
            remedy += ". If it has decimal commas, separate the cells with semicolons"
        return doubtful(mark.join(row), "has several numbers beside it", remedy)
    field = _cell(row[places[0]], decimal, suffixes)
    units = [unit for cell in row[1:] if (unit := unit_in(cell)) == cell.strip("[]()")]
    return field._replace(unit=field.unit or next(filter(None, units), ""))
