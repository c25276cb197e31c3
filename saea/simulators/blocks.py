"""Find the tables in a solver's file, a line at a time.

Text among the rows is a header, a footer or a message, and the rows that follow it show which.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from saea.problem.units import unit_in
from saea.simulators import headers
from saea.simulators.fields import (
    Unreadable,
    value_of,
)
from saea.simulators.headers import COMMENT, Header, any_of, folded, split
from saea.simulators.logs import Log
from saea.tables.columns import match_columns

_HEADER_LINES = 8  # how far above its first row a header may be
_OFTEN = 100  # times that a kind of line was no row, after which it is not looked at again
_SHAPES = 10_000  # kinds of line that are remembered
_NO_DIGITS = str.maketrans("", "", "0123456789+-. ")
_DRAWING = " \t\f,;|-=+_:"  # a line of nothing else is blank or a rule
_NUMERIC = re.compile(r"[+\-\u2212]?[.,]?\d")
_NO_VALUE = re.compile(r"\*{3,}|[+-]?(nan|inf)\S*|n/?a|null|none|failed|diverged", re.IGNORECASE)
_ANY_VALUE = re.compile(r"\d|\*\*\*|nan|inf|true|false", re.IGNORECASE)
_ROW_START = re.compile(r"\n[ \t(|+.-]*+\d")


@dataclass
class Block:
    """A table in a solver's file. `rows` are its lines, or only the last of them."""

    header: Header
    rows: deque[str]
    units: list[str]  # the line under the header, if that has no numbers
    stray: str = ""  # text after which the rows may be another table's
    length: int = 0  # the number of all its rows

    def cells(self) -> list[list[str]]:
        """The rows as wide as the header, as text."""
        return [self.row(line) for line in self.rows]

    def row(self, line: str) -> list[str]:
        """Raises Unreadable unless the line has a cell for each title."""
        cells = split(line, self.header.separator)
        if not _fits(cells, self.header.titles):
            raise Unreadable(
                f"has {len(cells)} cells in the row {line.strip()[:100]!r}, and "
                f"{len(self.header.titles)} columns. If the row is whole, read it with a pattern"
            )
        return cells[: len(self.header.titles)]


OnRow = Callable[[Block, str], None]


def _fits(cells: list[str], titles: list[str]) -> bool:
    needed = len(titles) if titles[-1] else len(titles) - 1  # a line may end in a separator
    return len(cells) >= needed and not any(cells[len(titles) :])


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or stands where one could not be printed."""
    return bool(
        _NUMERIC.match(cell) or _NO_VALUE.fullmatch(cell) or value_of(cell) in (True, False)
    )


def _rises(earlier: str, later: str) -> bool:
    first, second = (value_of(cell.replace(",", ".")) for cell in (earlier, later))
    return type(first) is float and type(second) is float and second > first


class _Finder:
    """The state of `find_tables` between two lines."""

    def __init__(self, names: Sequence[str], keep: int | None, on_row: OnRow | None) -> None:
        self.names, self.keep, self.on_row = names, keep, on_row
        self.mention = any_of(names)
        self.blocks: dict[tuple[str, ...], Block] = {}  # by their titles
        self.open: Block | None = None
        self.texts: deque[str] = deque(maxlen=_HEADER_LINES)  # since the last row
        self.apart = False  # a blank line has come since the last row
        # A line's shape is what is left without its numbers. Few lines of a long file are new.
        self.row_shapes: set[str] = set()
        self.text_shapes: Counter[str] = Counter()

    def can_skip(self, lines: str) -> bool:
        """Whether these lines hold neither a header nor a row that matters."""
        if self.open and (len(self.texts) < _HEADER_LINES or _ROW_START.search(f"\n{lines}")):
            return False
        return not self.mention.search(folded("\n".join([*self.texts, lines])))

    def take(self, lines: Iterable[str]) -> None:
        for line in lines:
            shape = line.translate(_NO_DIGITS)
            if not line.strip(_DRAWING):
                self.apart = True
            elif self.open and not self.texts and shape in self.row_shapes:
                self._add(self.open, line)
                self.apart = False
            elif self.text_shapes[shape] > _OFTEN:
                self.texts.append(line)
            elif block := self._table_of(line):
                self._add(block, line)
                self.texts.clear()
                self.open, self.apart = block, False
                if len(self.row_shapes) < _SHAPES:
                    self.row_shapes.add(shape)
            else:
                if len(self.texts) == _HEADER_LINES and self._is_a_remark(self.texts[-1]):
                    self.texts.pop()  # any number of them may come under a header
                self.texts.append(line)
                if len(self.text_shapes) < _SHAPES and re.search(r"[^\W\d]{3}", shape):
                    self.text_shapes[shape] += 1

    def _add(self, block: Block, line: str) -> None:
        block.rows.append(line)
        block.length += 1
        if self.on_row:
            self.on_row(block, line)

    def _is_a_remark(self, line: str) -> bool:
        return bool(COMMENT.match(line)) and not self.mention.search(folded(line))

    def _table_of(self, line: str) -> Block | None:
        """The table that the line is a row of, if any."""
        if COMMENT.match(line):
            return None
        if block := self._start(line):
            self.row_shapes.clear()
            self.text_shapes.clear()
            block = self.blocks.setdefault(tuple(block.header.titles), block)
            block.stray = ""
            return block
        if not self.open or not self._is_row(self.open, line):
            return None
        if self.texts and not self._goes_on(self.open, line):
            self.open = None
        return self.open

    def _start(self, line: str) -> Block | None:
        """A new table, if some of the text above is a header for this line."""
        found, texts = [], list(self.texts)
        for index in reversed(range(len(texts))) if _ANY_VALUE.search(line) else ():
            if not self.mention.search(folded(texts[index])):
                continue
            for header in headers.possible_headers(texts[index], self.names):
                titles, separator, _ = header
                cells = split(line, separator)
                below = [text for text in texts[index + 1 :] if not COMMENT.match(text)]
                if separator != " ":  # only among spaces can prose be taken for a header
                    below = [text for text in below if not _NUMERIC.match(text)]
                are_titles = all(_fits(headers.titles_in(x, separator), titles) for x in below)
                if _fits(cells, titles) and _has_values(cells, header, self.names) and are_titles:
                    under = [headers.titles_in(text, separator) for text in texts[index + 1 :]]
                    units = next((row for row in under if _fits(row, titles)), [])
                    found.append(Block(header, deque(maxlen=self.keep), units))
        return max(found, key=self._likeness, default=None)

    def _likeness(self, block: Block) -> tuple[int, bool]:
        """Most names win, and then the nearest line, unless its V is a unit and not the name v."""
        titles, _, columns = block.header
        is_units = all(len(title) < 2 or unit_in(title) == title for title in titles)
        return len(columns), not is_units or bool({*titles} & {*self.names})

    def _is_row(self, block: Block, line: str) -> bool:
        """Whether the line is like the last row, though it may be cut short or have a label."""
        cells = split(line, block.header.separator) or [""]
        last = split(block.rows[-1], block.header.separator) or [""]
        pairs = list(zip(cells, last, strict=False))
        has_words = any(is_value(old) and new and not is_value(new) for new, old in pairs[1:])
        if is_value(cells[0]):
            return not has_words or _fits(cells, block.header.titles)
        if not is_value(last[0]):  # every row has a label
            return not has_words and bool(re.search(r"\d", line))
        return _fits(cells, block.header.titles) and not has_words and any(map(is_value, cells))

    def _goes_on(self, block: Block, line: str) -> bool:
        """Whether a row that comes after text may be the open table's."""
        titles, separator, _ = block.header
        cells, text = split(line, separator), self.texts[-1]
        words = headers.titles_in(text, separator)
        if words == titles:  # its header again, over a row that is cut short
            return True
        fits = _fits(cells, titles)
        is_header = len(words) == len(cells) and not any(map(is_value, words))
        if is_header and (not fits or (self.apart and separator != " ")):
            return False
        in_order = _rises(split(block.rows[-1], separator)[0], cells[0])
        if not is_header and (in_order or COMMENT.match(text)):
            return True
        if fits:
            block.stray = text
        return fits


def _has_values(cells: list[str], header: Header, names: Sequence[str]) -> bool:
    """Whether these cells are a row, and not prose with as many words."""
    wanted = [cells[index] for index, *_ in header.columns.values() if index < len(cells)]
    is_a_header = header.separator != " " and not any(map(is_value, header.titles))
    if [0] in header.columns.values() and match_columns(cells[:1], names):  # a name and a value
        return False
    return any(map(is_value, cells if is_a_header else wanted))


def find_tables(
    log: Log, names: Sequence[str], keep: int | None = None, on_row: OnRow | None = None
) -> list[Block]:
    """The tables that have a column with one of the names. A repeated header continues its table.

    Args:
        log: The file.
        names: The titles to look for, in any case and with any unit after them.
        keep: How many of each table's last rows to keep; by default, all.
        on_row: Gets every row as it is found, with its table.
    """
    finder = _Finder(names, keep, on_row)
    if headers.is_tecplot(log.head):
        finder.take(headers.from_tecplot(x for block in log.blocks() for x in block.split("\n")))
    else:
        lines = (
            x for block in log.blocks() if not finder.can_skip(block) for x in block.split("\n")
        )
        finder.take(headers.from_calculix(lines) if headers.is_calculix(log.head) else lines)
    return list(finder.blocks.values())
