"""Outputs from a solver's tables: the columns under a header, or rows of a name and a value."""

import math
import re
from array import array
from collections.abc import Collection, Sequence
from itertools import dropwhile

from saea.curves import MOST_VALUES, Curve, last_row, left_out
from saea.notation import AmbiguousNumberError, decimal_marks, read_number
from saea.problem.units import rescaled, unit_in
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


def read_table(
    log: Log, names: Sequence[str], suffixes: Suffixes = None, curves: Collection[str] = ()
) -> Fields:
    """The columns of each table with one of the names, and rows that have a name and a value.

    Of a table that is too large for a run, only the `curves` are whole. The rest is its last row.
    """
    blocks = find_tables(log, names, _RECENT) if names else []
    tables = {tuple(block.header.titles): _TableReader(block, suffixes, curves) for block in blocks}
    if any(table.columns and table.block.length > _RECENT for table in tables.values()):
        find_tables(log, names, _RECENT, lambda x, row: tables[tuple(x.header.titles)].take(row))
    else:
        for table in tables.values():
            for row in table.block.rows:
                table.take(row)
    fields: Fields = {}
    for titles, table in tables.items():
        for name, field in table.fields().items():
            earlier = fields.get(name, field)
            values = earlier.value, field.value
            first, second = values if name in curves else map(last_row, values)
            if first != second and earlier is not field:
                field = doubtful(", ".join(titles), "is in a second table too")
            fields[name] = field
    if missing := [name for name in names if name not in fields]:
        fields = _read_pairs(log, missing, suffixes) | fields
    return fields


class _TableReader:
    """A block's last row, and the `columns` that are gathered whole by `take`, by their place."""

    def __init__(self, block: Block, suffixes: Suffixes, curves: Collection[str]) -> None:
        self.block, self._suffixes = block, suffixes
        self.columns: dict[int, array[float]] = {}
        cells = block.row(block.rows[-1])
        rows = [split(line, block.header.separator) for line in block.rows]
        self._names, self._decimal = _column_names(block), _decimal_mark(rows)
        self._last = list(map(self._last_field, range(len(cells)), cells))
        needed = [i for i, name in enumerate(self._names[: len(cells)]) if name in curves]
        numeric = [i for i, field in enumerate(self._last) if type(field.value) is float]
        self._doubt, self._by_node = _doubt(block, rows), _doubt_of_nodes(block, rows)
        if self._doubt:
            return
        whole = {*needed, *numeric}
        if self._by_node or block.length == 1 or block.length * len(whole) > MOST_VALUES:
            whole = set(needed)
        if block.length * len(whole) <= MOST_VALUES:
            self.columns = {index: array("d") for index in whole}
        self._too_long = whole - self.columns.keys()

    def _last_field(self, index: int, cell: str) -> Field:
        field, title = _cell(cell, self._decimal, self._suffixes), self.block.header.titles[index]
        below = unit_in("".join(self.block.units[index : index + 1]))
        is_name = title == self._names[index]  # the (out) of v(out) is no unit
        return field._replace(unit=field.unit or ("" if is_name else _unit_of(title)) or below)

    def take(self, line: str) -> None:
        """Add a row to the columns. A cell that holds no number is NaN."""
        try:
            cells = self.block.row(line)
        except Unreadable:
            cells = []
        for index, column in self.columns.items():
            column.append(self._number(cells[index], index) if index < len(cells) else math.nan)

    def _number(self, cell: str, index: int) -> float:
        if self._decimal is None:
            try:
                return float(cell)  # the usual case, kept quick
            except ValueError:
                pass
        value, unit, _ = _cell(cell, self._decimal, self._suffixes)
        if unit:
            value = rescaled(value, unit, self._last[index].unit)
        return float(value) if isinstance(value, float | bool) else math.nan

    def fields(self) -> Fields:
        if self._doubt:
            return dict.fromkeys(self.block.header.columns, self._doubt)
        fields = dict(zip(self._names, self._last, strict=False))
        if self._by_node:  # its last row means nothing, but it is a curve over the nodes
            fields = dict.fromkeys(self.block.header.columns, self._by_node)
        for index, column in sorted(self.columns.items()):
            curve = Curve(column, is_column=not self._by_node)
            fields[self._names[index]] = Field(curve, self._last[index].unit)
        for index in self._too_long:
            fields[self._names[index]] = Field(left_out(self.block.length))
        return fields


def _column_names(block: Block) -> list[str]:
    """The titles, with the wanted names in place of those that they fit."""
    titles, _, columns = block.header
    names = list(titles)
    for name, (column, *others) in columns.items():
        if others:
            raise Unreadable(
                f"has more than one column that could be {name}: "
                f"{titles[column]!r} and {titles[others[0]]!r}. Use a whole title, or a pattern"
            )
        names[column] = name
    return names


def _unit_of(title: str) -> str:
    match = _UNIT_IN_TITLE.search(title)
    return unit_in(match[0].strip()[1:-1]) if match else ""


def _doubt(block: Block, rows: list[list[str]]) -> Field | None:
    """Why the last row may not be the result."""
    if block.stray:
        return doubtful(block.stray, "is in a table whose last rows may be another's, after")
    labels = [row[0] for row in rows if row]
    label = labels[-1]
    is_odd = any(map(is_value, labels)) and not is_value(label) and not _FINAL.match(label)
    remarks = [new for new, old in zip(rows[-1], rows[0], strict=False) if not old]
    if len(rows) > 1 and (is_odd or any(map(_STATISTIC.fullmatch, [label, *remarks]))):
        return doubtful(block.rows[-1], "is in a table that ends in a summary or a footer")
    return None


def _doubt_of_nodes(block: Block, rows: list[list[str]]) -> Field | None:
    labels = {row[0] for row in rows if row}
    if re.match(r"(node|elem\w*), set ", block.header.titles[0]) and len(labels) > 1:
        return doubtful(block.rows[-1], "has a row for each of several nodes or elements, the last")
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
