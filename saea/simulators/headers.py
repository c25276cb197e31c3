"""Split a solver's table into titles and cells. Each program lays its header out differently."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from saea.simulators.fields import Unreadable, value_of
from saea.tables.columns import match_columns

SEPARATORS = (",", ";", "\t", "|", " ")  # on a tie, the earlier wins. " " is any run of spaces.
COMMENT = re.compile(r"\s*(?:#|%|!|//)[#%!\s]*")

_WORDS = re.compile(r'"[^"]*"|[^\s"]+')
_AROUND_A_VECTOR = re.compile(r"(?<![a-z])\(|\)")  # and not the one in nan(ind)
_WIDE_GAP = re.compile(r"\s{2,}|\t|(?<=\)) (?=[^\s(])")  # between titles that have spaces
_BRACKETED = re.compile(r"\([^()\"]+\)|\[[^][]+\]")
_PLACE = re.compile(r", (?:set |Point\b|\w+ Probe\b).*")  # where COMSOL or CalculiX took a value
_TECPLOT = re.compile(r"^\s*VARIABLES\s*=", re.IGNORECASE | re.MULTILINE)
_TECPLOT_FILE = re.compile(
    r"""(?:\s*+(?:\#|TITLE\s*=|FILETYPE\s*=).*\n)*+
        \s*VARIABLES\s*=\s*(?:"|[a-z].*\n\s*(?:ZONE\b|[+-]?\.?\d))""",
    re.IGNORECASE | re.VERBOSE,
)
_NOT_BY_ROWS = re.compile(r"\b(?:F|DATAPACKING|ZONETYPE)\s*=\s*(?:BLOCK|FE)", re.IGNORECASE)
_CALCULIX = re.compile(
    r" (?P<what>[a-z][a-z ]+?) *(?:\((?P<parts>.*)\))? *for set (?P<set>\S+) and"
)


class Header(NamedTuple):
    titles: list[str]
    separator: str  # of the rows below
    columns: dict[str, list[int]]  # those that each wanted name fits; more than one is a tie


def split(line: str, separator: str) -> list[str]:
    """A row's cells. Among spaces, the brackets around a vector are dropped."""
    if separator == " ":
        return [word.strip('"') for word in _WORDS.findall(_AROUND_A_VECTOR.sub(" ", line))]
    if separator == "|":
        line = line.strip().strip("|")
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _words(line: str) -> list[str]:
    """Titles between spaces. In `t (s) (x y) v(out)`, (s) is a unit and (x y) two titles."""
    titles: list[str] = []
    for word in _WORDS.findall(line):
        if titles and _BRACKETED.fullmatch(word) and not _BRACKETED.fullmatch(titles[-1]):
            titles[-1] += f" {word}"
        elif word.count("(") != word.count(")"):
            titles.append(word.strip("()"))
        else:
            titles.append(word)
    return [title.strip('"') for title in titles if title.strip(",")]


def titles_in(line: str, separator: str) -> list[str]:
    """The cells of a line of text, which may be a comment."""
    if comment := COMMENT.match(line):
        line = line[comment.end() :]
    return _words(line) if separator == " " else split(line, separator)


def folded(text: str) -> str:
    """The text as `any_of` searches it."""
    return unicodedata.normalize("NFKC", text).casefold()


def any_of(names: Sequence[str]) -> re.Pattern[str]:
    """Finds the names as words in folded text, with any spacing."""
    choices = []
    for name in names:
        first, *rest = map(re.escape, re.split(r"[\s_]+", folded(name)))
        choices.append(r"[\s_]+".join([rf"{first}(?<![^\W_]{first})", *rest]))
    return re.compile(rf"(?:{'|'.join(choices)})(?![^\W_])")


def possible_headers(line: str, names: Sequence[str]) -> list[Header]:
    """Each way to see the line as a header with some of the names, the one with most first."""
    if comment := COMMENT.match(line):
        line = line[comment.end() :]
    ways = [(split(line, mark), mark) for mark in SEPARATORS[:-1] if mark in line]
    ways += [([title.strip('"') for title in _WIDE_GAP.split(line.strip())], " ")]
    ways += [(_words(line), " ")]
    if len(ways[-2][0]) == 1:  # the one cell of a row may hold a space or a decimal comma
        ways.insert(-2, (ways[-2][0], ";"))
    headers = []
    for titles, separator in ways:
        columns = match_columns([_PLACE.sub("", title) for title in titles], names)
        columns |= {name: [titles.index(name)] for name in names if titles.count(name) == 1}
        if columns and not _is_a_name_and_a_value(titles, columns):
            headers.append(Header(titles, separator, columns))
    return sorted(headers, key=lambda header: -len(header.columns))


def _is_a_name_and_a_value(cells: list[str], columns: dict[str, list[int]]) -> bool:
    first = next((index for index, cell in enumerate(cells) if cell), 0)
    beside = "".join(cells[first + 1 : first + 2]).replace(",", "")
    return [first] in columns.values() and not isinstance(value_of(beside), str)


def is_tecplot(head: str) -> bool:
    """Whether a file that starts so is Tecplot's, in which `I = 20` is no output."""
    return bool(_TECPLOT_FILE.match(head))


def from_tecplot(lines: Iterable[str]) -> Iterator[str]:
    """The lines as a plain table. Titles may take several lines, and commas count as spaces."""
    titles: list[str] = []
    for line in lines:
        if _NOT_BY_ROWS.search(line):
            raise Unreadable(
                f"is not a row per point: {line.strip()[:100]!r}. "
                "Write an ordered zone with DATAPACKING=POINT, or use a pattern"
            )
        if start := _TECPLOT.match(line):
            titles = re.findall(r'"[^"]*"|[^\s",\\]+', line[start.end() :])
        elif titles and line.lstrip(" \t,").startswith('"'):
            titles += re.findall(r'"[^"]*"', line)
        elif not titles:
            yield line.replace(",", " ")
        elif re.match(r"\s*[+-]?\.?\d", line):
            yield " ".join(titles)
            yield line.replace(",", " ")
            titles = []


def is_calculix(head: str) -> bool:
    """Whether a file that starts so is the .dat of CalculiX."""
    return bool(_CALCULIX.search(head))


def from_calculix(lines: Iterable[str]) -> Iterator[str]:
    """The lines with plain headers: "displacements (vx,vy,vz) for set TIP" has `vz, set TIP`."""
    for line in lines:
        if not (match := _CALCULIX.match(line)):
            yield line
            continue
        parts = [part.strip() for part in (match["parts"] or match["what"]).split(",")]
        if not match["what"].startswith("total") and not parts[0].startswith("elem"):
            parts.insert(0, "node")
        elif parts[-1].startswith("elem"):  # as in "volume (element, volume)"
            parts.append(match["what"])
        yield " ".join(f'"{part}, set {match["set"]}"' for part in parts)
