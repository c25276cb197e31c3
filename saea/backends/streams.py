"""A function that prints must be heard, and must not fail because nobody is left to read it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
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


class Relay:
    """A file for a worker's stdout or stderr, which is passed on to the coordinator's.

    A pipe would break with the coordinator, and fail the programs that the worker has started.
    """

    def __init__(self, stream: str) -> None:
        from tempfile import NamedTemporaryFile

        def shared(name: str, flags: int) -> int:  # with the handle that is to delete the file
            return os.open(name, flags | getattr(os, "O_TEMPORARY", 0))

        self._stream = stream
        self.file = NamedTemporaryFile(buffering=0, prefix="saea-")  # noqa: SIM115
        self._reader = open(  # noqa: SIM115
            self.file.name, encoding="utf-8", errors="replace", newline="", opener=shared
        )

    def pass_on(self) -> None:
        text, stream = self._reader.read().replace("\r\n", "\n"), getattr(sys, self._stream)
        if text and stream:
            encoding = getattr(stream, "encoding", None) or "utf-8"
            with suppress(OSError, ValueError):
                stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
                stream.flush()

    def drain(self) -> None:
        """Between two designs: pass on the rest, and empty the file."""
        self.pass_on()
        for end in (self.file, self._reader):
            end.seek(0)
        self.file.truncate()

    def close(self) -> None:
        self.pass_on()
        self._reader.close()
        self.file.close()


def discard_output(descriptor: int) -> None:
    """This also holds for compiled code, and for the programs that are started from now on."""
    with open(os.devnull, "wb") as null:  # noqa: PTH123
        os.dup2(null.fileno(), descriptor)


@contextmanager
def forgiving_output() -> Iterator[None]:
    out, err = sys.stdout and _Forgiving(sys.stdout), sys.stderr and _Forgiving(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield
