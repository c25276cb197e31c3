"""A function that prints must not fail because nobody is left to read it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class _Forgiving:
    """A stream that goes to the null device once its terminal or pipe has closed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError:
            discard_output(self._stream.fileno())
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            discard_output(self._stream.fileno())


def discard_output(descriptor: int) -> None:
    """This also holds for compiled code, and for the programs that are started from now on."""
    with open(os.devnull, "wb") as null:  # noqa: PTH123
        os.dup2(null.fileno(), descriptor)


@contextmanager
def forgiving_output() -> Iterator[None]:
    out, err = sys.stdout and _Forgiving(sys.stdout), sys.stderr and _Forgiving(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield
