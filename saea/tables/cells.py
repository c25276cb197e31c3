"""What the text of a cell means: nothing, a comment or text, and how text is kept as text."""

import re
from typing import Any

from saea.notation import TRUTHS, read_number

_BLANKS = frozenset(
    {"", "na", "n/a", "n.a.", "null", "none", "<na>", "-", "--", "\u2013", "\u2014"}
    | {"*", ".", "\u2022"}  # Minitab's and JMP's
)
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|WERT!|NV)")

# Where a spreadsheet would start a formula: at the start of a cell, or after anything that
# another country's settings take for the end of one.
_FORMULA = r"""[ "']*[=+\-@\uff1d\uff0b\uff0d\uff20]"""
_UNGUARDED = re.compile(rf"(?<=[;\t\r\n])(?={_FORMULA})")
_GUARDED = re.compile(rf"(?<=[;\t\r\n])'(?={_FORMULA})")
_RISKY_START = re.compile(rf"[\s']|{_FORMULA}")


class Text(str):
    """Text that stays as it is, though it may look like a number or like nothing."""

    __slots__ = ()


def is_empty(cell: Any) -> bool:
    """Whether nothing at all was entered."""
    return cell is None or (type(cell) is str and not cell.strip())


def is_blank(cell: Any) -> bool:
    """Whether a cell is empty or says that there is no value, as n/a and #DIV/0! do."""
    if type(cell) is not str:
        return cell is None
    text = cell.strip()
    return text.lower() in _BLANKS or bool(_SPREADSHEET_ERROR.fullmatch(text))


def is_comment(cell: Any) -> bool:
    """Whether a row's first cell starts a comment. '#12' may be a run's label, so it does not."""
    return isinstance(cell, str) and cell.lstrip().startswith(("# ", "##", "% "))


def _looks_like_value(text: str) -> bool:
    """Whether this text, in a cell, would be read as something other than text."""
    return (
        is_blank(str(text))
        or text.lower() in TRUTHS
        or text.startswith(("[", "{"))
        or read_number(text, ".") is not None
    )


def guard(text: str) -> str:
    """Put apostrophes where a spreadsheet would see a formula, or `Text` would read as a value."""
    changes = isinstance(text, Text) and _looks_like_value(text)
    start = "'" if changes or _RISKY_START.match(text) or text != text.strip() else ""
    return start + _UNGUARDED.sub("'", text)


def unguard(cell: str) -> str:
    """Undo `guard`. Apostrophes that it would not have put there stay."""
    if "'" not in cell:
        return cell
    text = _GUARDED.sub("", cell)
    if text.startswith("'") and guard(Text(text[1:])).startswith("'"):
        return Text(text[1:])
    return text
