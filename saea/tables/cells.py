"""What the text of a cell means: a number in some country's notation, nothing, or text."""

import re
from collections.abc import Iterable
from typing import Any

from saea.errors import InputError

_BLANKS = frozenset(
    {"", "na", "n/a", "n.a.", "null", "none", "<na>", "-", "--", "\u2013", "\u2014"}
)
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|WERT!|NV)")
TRUTHS = {"true": True, "false": False}

# Full-width forms, the typographic minus, and what people put between thousands. Not NFKC, which
# would turn ten squared into 102.
_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u00a0\u202f\u2009\u2019", "-   '"
)
_WHOLE = re.compile(r"[+-]?\d{1,300}")
_PLAIN = re.compile(r"[+-]?(\d+(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 and 1,234
_NOTATIONS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+\{mark}?\d*|\{mark}\d+)(?:[eEdD][+-]?\d+)?"
        rf"|[1-9]\d{{0,2}}([\{other} '])\d{{3}}(?:\1\d{{3}})*(?:\{mark}\d*)?)"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ", '"), ",": str.maketrans(",dD", ".ee", ". '")}

# Where a spreadsheet would start a formula: at the start of a cell, or after anything that
# another country's settings take for the end of one.
_FORMULA = r"""[ "']*[=+\-@\uff1d\uff0b\uff0d\uff20]"""
_UNGUARDED = re.compile(rf"(?<=[;\t\r\n])(?={_FORMULA})")
_GUARDED = re.compile(rf"(?<=[;\t\r\n])'(?={_FORMULA})")
_RISKY_START = re.compile(rf"[\s']|{_FORMULA}")


class Text(str):
    """Text that stays as it is, though it may look like a number or like nothing."""

    __slots__ = ()


class AmbiguousNumberError(InputError):
    """A number such as 1,234, in a table that does not show which mark is the decimal one."""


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
    return isinstance(cell, str) and cell.lstrip().startswith(("# ", "##"))


def is_ambiguous(text: str) -> bool:
    """Whether the one mark in a number could be either a decimal or a thousands mark."""
    return bool(_EITHER.fullmatch(text))


def _tidy(text: str) -> str:
    return (text if text.isascii() else text.translate(_ASCII)).strip()


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that these cells prove to be in use: 2,5 and 1.234,5 prove the comma."""
    marks: set[str] = set()
    unproven = dict(_NOTATIONS)
    for cell in cells:
        if type(cell) is not str:
            continue
        text = _tidy(cell)
        if "," not in text and text.count(".") < 2 and ("." in marks or "." not in text):
            continue  # the usual case, and nothing new
        for mark, notation in list(unproven.items()):
            if notation.fullmatch(text) and not is_ambiguous(text):
                marks.add(mark)
                del unproven[mark]
    return marks


def read_number(text: str, mark: str | None = None, likely: str | None = None) -> float | None:
    """The number that the text spells, or None.

    Only 1.234 and its like need more than the text. `mark` is the decimal mark where it is known.
    `likely` is a weaker sign: enough to read that mark as decimal, but not to drop the other one.
    """
    text = _tidy(text)
    if is_ambiguous(text):
        if mark is None and text[-4] != likely:
            whole = text[:-4] + text[-3:]
            raise AmbiguousNumberError(
                f"could be {whole} or {int(whole) / 1000:g}, and the table does not show which. "
                "Name the decimal mark: --decimal point or --decimal comma (in Python, "
                "decimal='.' or decimal=',')"
            )
        tried = mark or text[-4]
    elif "." not in text and _PLAIN.fullmatch(text):
        return int(text) if _WHOLE.fullmatch(text) else float(text)
    else:
        tried = ".,"
    for decimal in tried:
        if found := _NOTATIONS[decimal].fullmatch(text):
            if found[1] or decimal == "," or "d" in text or "D" in text:
                text = text.translate(_TO_PYTHON[decimal])
            return float(text)
    return None


def looks_like_value(text: str) -> bool:
    """Whether this text, in a cell, would be read as something other than text."""
    return (
        is_blank(str(text))
        or text.lower() in TRUTHS
        or text.startswith(("[", "{"))
        or read_number(text, ".") is not None
    )


def guard(text: str) -> str:
    """Put apostrophes where a spreadsheet would see a formula, or `Text` would read as a value."""
    changes = isinstance(text, Text) and looks_like_value(text)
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
