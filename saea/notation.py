"""How numbers are written: by programs (1.5D+03), and by people in any country (1.234,5)."""

import re
from collections.abc import Iterable
from typing import Any

from saea.errors import InputError

TRUTHS = {"true": True, "false": False}

# The grammar has a decimal point. Text with a decimal comma is read with its marks swapped.
_PLAIN = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eEdD][+-]?\d+)?|(?ai:nan|inf|infinity))")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '])\d{3}(?:\1\d{3})*(?:\.\d*)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_WHOLE = re.compile(r"[+-]?\d{1,300}")
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 and 1,234: which mark is it?

# Full-width forms, the typographic minus, and what people put between thousands. Not NFKC, which
# would turn ten squared into 102.
_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u00a0\u202f\u2009\u2019", "-   '"
)


class AmbiguousNumberError(InputError):
    """A number such as 1,234, in a table that does not show which mark is the decimal one."""


def _tidy(text: str) -> str:
    return (text if text.isascii() else text.translate(_ASCII)).strip()


def _to_float(text: str) -> float:
    return float(text.replace("d", "e").replace("D", "e"))


def plain_number(text: str) -> float | None:
    """A number as programs print it, with a point and no thousands marks; otherwise None."""
    text = _tidy(text)
    return _to_float(text) if _PLAIN.fullmatch(text) else None


def _with_mark(text: str, mark: str) -> float | None:
    if mark == ",":
        text = text.translate(_SWAP_MARKS)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return plain_number(text)


def read_number(text: str, mark: str | None = None, likely: str | None = None) -> float | None:
    """The number that the text spells in any notation, or None.

    Only 1.234 and its like need more than the text. `mark` is the decimal mark where it is known.
    `likely` is a weaker sign: enough to read that mark as decimal, but not to drop the other one.
    """
    text = _tidy(text)
    if AMBIGUOUS.fullmatch(text):
        shown = text[-4]
        if mark is None and shown != likely:
            whole = text.replace(shown, "")
            raise AmbiguousNumberError(
                f"could be {whole} or {int(whole) / 1000:g}, and the table does not show which. "
                "Name the decimal mark: --decimal point or --decimal comma (in Python, "
                "decimal='.' or decimal=',')"
            )
        return _with_mark(text, mark or shown)
    if _PLAIN.fullmatch(text):
        return int(text) if "." not in text and _WHOLE.fullmatch(text) else _to_float(text)
    number = _with_mark(text, ".")
    return _with_mark(text, ",") if number is None else number


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that these cells prove to be in use: 2,5 and 1.234,5 prove the comma."""
    marks: set[str] = set()
    for text in (_tidy(cell) for cell in cells if type(cell) is str):
        if "," not in text and text.count(".") < 2 and ("." in marks or "." not in text):
            continue  # the usual case, and nothing new
        if not AMBIGUOUS.fullmatch(text):
            marks.update(mark for mark in {".", ","} - marks if _with_mark(text, mark) is not None)
    return marks
