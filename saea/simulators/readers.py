"""Outputs from a solver's text. Of repeated values the last counts, even when it is no number."""

import csv
import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from saea.notation import TRUTHS, AmbiguousNumberError, decimal_marks, plain_number, read_number
from saea.record import Outputs as Outputs
from saea.tables.columns import match_columns
from saea.tables.read import HEADER_DEPTH, SEPARATORS

_JSON, _CSV = (".json", ".jsonl"), (".csv", ".tsv")
STRUCTURED = _JSON + _CSV
_EXTRAS = 100  # outputs that the study does not name; a chatty log must not flood the table
# Where Fortran drops the E of a three-digit exponent: 0.25-100.
_NO_E = re.compile(r"(\.\d+)([+-]\d{3})$")
_NAME = r"[^\W\d][\w.:/@#%()\[\]-]*"
_SPACE = r"[^\S\n]*"
# A value runs to the next space. A digit after that space makes it a list or a split number.
_VALUE = r"""("[^"\n]*"|\S+(?:[^\S\n]+[+-]?\.?\d\S*(?!\S))?|)"""
_SAME_LINE, _LATER_LINE = re.compile(r"(?:(?<!\n).*)?"), re.compile(r"\s*.*")
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class Unreadable(Exception):
    """The results are there but make no sense."""


def as_text(data: bytes) -> str:
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    return _COLOUR.sub("", text)


def value_of(text: str) -> Any:
    """A number or truth value if the whole text is one; otherwise the text, so 10u is not 10."""
    text = text.strip()
    number = plain_number(_NO_E.sub(r"\1e\2", text.replace("\u2212", "-")))
    return TRUTHS.get(text.lower(), text[:200]) if number is None else number


def _field(text: str) -> Any:
    return value_of(text.rstrip(",;").strip('"'))


def read_lines(text: str, names: Collection[str]) -> Outputs:
    """Lines that start with `name = value`. A wanted name may also follow such a pair."""
    wanted = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    equals = rf"{_SPACE}=(?!=){_SPACE}(?={_VALUE})"
    first = re.compile(rf"^{_SPACE}({wanted}|{_NAME}){equals}(.*)", re.MULTILINE)
    later = re.compile(rf"[\d.,;][^\S\n]+({wanted}){equals}")
    found = {}
    for name, value, rest in (match.groups() for match in first.finditer(text)):
        found[name] = value
        if "=" in rest:
            found.update(later.findall(rest))
    return {name: _field(value) for name, value in found.items()}


def read_pattern(text: str, pattern: re.Pattern[str]) -> Any:
    """The last match's first group, or else the word after it. None without a match."""
    value = None
    for match in pattern.finditer(text):
        after = _LATER_LINE if match[0].endswith("\n") and not pattern.groups else _SAME_LINE
        rest = after.match(text, match.end())[0]  # type: ignore[index]
        if (match[0] + rest).rstrip().endswith("failed!"):  # ngspice quotes the measurement
            value = "failed!"
        elif not pattern.groups:
            value = re.match(rf"[\s:=]*{_VALUE}", rest)[1]  # type: ignore[index]
        elif (value := match[1] or "") and match.end(1) == match.end():
            # The group may stop short of a suffix, an exponent or a decimal comma: 10u, 1D3, 1,5.
            value += re.match(r"(?:[^\W\d_][\w+-]*|[,.]\d\S*)?", rest)[0]  # type: ignore[index]
    return None if value is None else _field(value)


def read_json(text: str) -> Outputs:
    """An object, or the last of a list or of lines of them. Nested names are joined by dots."""
    decoder, position, text = json.JSONDecoder(), 0, text.strip()
    try:
        while True:
            data, position = decoder.raw_decode(text, position)
            if position == len(text):
                break
            position = len(text) - len(text[position:].lstrip())
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"is not valid JSON ({error})") from None
    if isinstance(data, list) and data:
        data = data[-1]
    if not isinstance(data, dict):
        raise Unreadable('holds no JSON object such as {"mass": 1.5}')
    return _flatten(data, "")


def _flatten(data: dict[str, Any], prefix: str) -> Outputs:
    flat: Outputs = {}
    for name, value in data.items():
        if isinstance(value, dict):
            flat = _flatten(value, f"{prefix}{name}.") | flat
        else:
            flat[prefix + name] = value_of(value) if isinstance(value, str) else value
    return flat


def read_csv(text: str, names: Sequence[str]) -> Outputs:
    """The last row under a header, or rows of a name and a value."""

    def count(cells: list[str]) -> int:
        return len(match_columns(cells, names))

    lines = [line for line in text.split("\n") if re.search(r"[^\s,;]", line)]
    if not lines:
        return {}
    del lines[HEADER_DEPTH:-HEADER_DEPTH]  # the middle of a long history
    tables = {mark: _cells(lines, mark) for mark in SEPARATORS}
    mark = max(tables, key=lambda mark: count([cell for row in tables[mark] for cell in row]))
    rows = tables[mark]
    header = max(rows, key=count)
    beside = len(header) > 1 and not isinstance(value_of(header[1].replace(",", "")), str)
    if count([row[0] for row in rows]) > count(header) or (count(header) == 1 and beside):
        rows = [row for row in rows if len(row) > 1]
        if mark == "," and any(row[2][:1].isdigit() for row in rows if len(row) > 2):
            raise Unreadable("has several numbers beside a name; it may have decimal commas")
        last = {row[0]: row[1] for row in rows}
        header, cells = list(last), list(last.values())
    elif not count(header):
        raise Unreadable(f"has no column called {', '.join(names)}; it starts {lines[0][:100]!r}")
    else:
        body = [row for row in rows[rows.index(header) :] if row != header and row[0][:1] != "#"]
        if not body:
            raise Unreadable("has no row of values under its header")
        cells = body[-1]
        needed = len(header) if header[-1] else len(header) - 1  # a line may end in a separator
        if len(cells) < needed or any(cells[len(header) :]):
            raise Unreadable(f"has {len(cells)} cells in its last row, and {len(header)} columns")
    titles = [title.lstrip("# ") for title in header]
    for name, (column, *others) in match_columns(header, names).items():
        if others:
            raise Unreadable(f"has more than one column that could be {name}")
        titles[column] = name
    decimal = "," if decimal_marks(cell for row in rows for cell in row) == {","} else None
    return {
        title: _cell(cell, decimal) for title, cell in zip(titles, cells, strict=False) if title
    }


def _cells(lines: list[str], mark: str) -> list[list[str]]:
    if mark == " ":
        return [re.sub(r"^\s*#\s+", "#", line).split() for line in lines]
    try:
        rows = csv.reader(lines, delimiter=mark, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise Unreadable(f"is not valid CSV ({error})") from None


def _cell(text: str, decimal: str | None) -> Any:
    try:
        number = read_number(text, decimal, ".")
    except AmbiguousNumberError:  # such as 1,234 alone, which stays text and so fails the run
        number = None
    return value_of(text) if number is None else float(number)


def read_results(name: str, text: str, names: Sequence[str]) -> Outputs:
    """Read a results file by the ending of its name."""
    if name.lower().endswith(_JSON):
        return read_json(text)
    if name.lower().endswith(_CSV) or (name.lower().endswith(".dat") and "=" not in text):
        return read_csv(text, names)
    return read_lines(text, names)


def trim(outputs: Outputs, names: Collection[str]) -> Outputs:
    """The wanted outputs, and the first of the others that hold one value."""
    extras = [
        name
        for name, value in outputs.items()
        if name not in names and name and value != "" and not isinstance(value, list)
    ]
    kept = {*names, *extras[:_EXTRAS]}
    return {name: value for name, value in outputs.items() if name in kept}
