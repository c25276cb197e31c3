"""A solver's text file, read in pieces, so that one of gigabytes needs little memory."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from saea.system import WINDOWS

WINDOW = 16 << 20  # bytes that are searched at once. A smaller file is searched whole.
OVERLAP = 1 << 20  # bytes that two windows share, so that no match falls between them
_SHOWN = 200  # characters of a line in a message
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class Log:
    """UTF-8 or UTF-16, with any line ends and without colour codes. A missing file is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size, start = 0, b""
        if path.is_file():
            self.size = path.stat().st_size
            start = self._bytes(0, 4)
        self._encoding: str = json.detect_encoding(start.removeprefix(b"\xef\xbb\xbf"))
        if self._encoding in ("utf-16", "utf-32"):  # a piece from the middle has no mark of order
            self._encoding += "-le" if start.startswith(b"\xff") else "-be"

    def _bytes(self, start: int, end: int) -> bytes:
        try:
            with self.path.open("rb") as file:
                file.seek(start)
                return file.read(end - start)
        except OSError:
            return b""

    def text(self, start: int = 0, end: int | None = None) -> str:
        """The text between two offsets in bytes; by default, all of it."""
        start = max(start - start % 4, 0)  # never within a character of UTF-16
        data = self._bytes(start, self.size if end is None else min(end, self.size))
        text = data.decode(self._encoding, errors="replace").removeprefix("\ufeff")
        if WINDOWS and self._encoding == "utf-8" and "\ufffd" in text[3 if start else 0 : -1]:
            text = data.decode("mbcs", errors="replace")  # the system's code page
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return _COLOUR.sub("", text) if "\x1b" in text else text

    @cached_property
    def head(self) -> str:
        """The start of the file, which shows what wrote it."""
        return self._last[0][:4096] if self.size <= WINDOW else self.text(0, 4096)

    @property
    def tail(self) -> str:
        """The last window."""
        return self._last[0]

    @cached_property
    def _last(self) -> tuple[str, int]:
        return self._window(self.size - WINDOW, self.size)

    def windows(self) -> Iterator[tuple[str, int]]:
        """Overlapping pieces from the end of the file back, each with where to start a search."""
        yield self._last
        start = self.size - WINDOW
        while start > 0:
            end = start - start % 4 + OVERLAP
            start = end - WINDOW
            yield self._window(start, end)

    def _window(self, start: int, end: int) -> tuple[str, int]:
        """Cut between lines, or between the words of an endless line."""
        text, first, margin = self.text(start, end), 0, OVERLAP // 16
        if end < self.size:
            cut = text.rfind("\n", -margin) + 1 or text.rfind(" ", -margin) + 1
            text = text[:cut] if cut else text
        if start > 0:
            first = text.find("\n", 0, margin) + 1 or text.find(" ", 0, margin) + 1 or 1
        return text, first

    def blocks(self) -> Iterator[str]:
        """Whole lines from the start on, many at a time. An endless line is cut short."""
        rest = ""
        for start in range(0, self.size, OVERLAP):
            text = self.tail if self.size <= OVERLAP else self.text(start, start + OVERLAP)
            block, newline, unfinished = text.rpartition("\n")
            if newline:
                yield rest + block
                rest = ""
            if len(rest) < OVERLAP:
                rest += unfinished
        yield rest

    def search(self, patterns: Sequence[re.Pattern[str]]) -> str:
        """A line that one of the patterns matches, or ""."""
        for text, first in self.windows() if patterns else ():
            for pattern in patterns:
                if match := pattern.search(text, first):
                    return line_at(text, match.start()) or pattern.pattern
        return ""


def line_at(text: str, position: int) -> str:
    """The line around a position, or the part of a long line that is near it."""
    before = text[max(position - _SHOWN, 0) : position].rpartition("\n")[2]
    after = text[position : position + _SHOWN].partition("\n")[0]
    return (before + after).strip()
