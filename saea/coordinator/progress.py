"""What a running study shows: a bar on a terminal, one line in a notebook, else plain lines."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

from saea.history.status import ProgressLine
from saea.record import Run, Status

QUIET_START = 2.0  # seconds; a call from Python that ends sooner shows nothing
_NOTEBOOK_PAUSE = 0.5  # seconds between two updates of a notebook's line


def say(text: str, stream: TextIO, end: str = "\n") -> None:
    """Print. A closed pipe or a narrow encoding must not end a study."""
    with suppress(OSError, ValueError):
        print(text, end=end, file=stream, flush=True)


def notify(text: str) -> None:
    say(text, sys.stderr)


class Lines:
    """A line per finished run, for a log."""

    def __init__(self, stream: TextIO, line: Callable[[], ProgressLine]) -> None:
        self._stream, self._line = stream, line

    def finished(self, run: Run) -> None:
        verdict = "ok" if run.status is Status.OK else f"{run.status} ({run.reason})"
        when = time.strftime("%H:%M:%S")
        say(f"{when} run {run.key} {verdict} in {run.seconds:.3g} s; {self._line()}", self._stream)

    def close(self) -> None:
        pass


class NotebookLine:
    def __init__(self, stream: TextIO, line: Callable[[], ProgressLine], delay: float) -> None:
        self._stream, self._line = stream, line
        self._due, self._shown = time.monotonic() + delay, False

    def finished(self, run: Run) -> None:
        if time.monotonic() >= self._due:
            self._due, self._shown = time.monotonic() + _NOTEBOOK_PAUSE, True
            say(f"\r{self._line()!s:80}", self._stream, end="")

    def close(self) -> None:
        if self._shown:
            say(f"\r{self._line()!s:80}", self._stream)


class Bar:
    """Redrawn by a thread of Rich's, so that it moves while the simulator has this one."""

    def __init__(self, stream: TextIO, line: Callable[[], ProgressLine], delay: float) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        self._line, self._due, self._spinner = line, time.monotonic() + delay, Spinner("dots")
        self._live = Live(
            console=Console(file=stream),
            get_renderable=self._draw,
            redirect_stdout=sys.stdout.isatty(),
            redirect_stderr=sys.stderr.isatty(),
        )
        self._live.start()

    def _draw(self) -> Any:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        if time.monotonic() < self._due:
            return Group()
        line, row = self._line(), Table.grid(padding=(0, 1))
        bar = ProgressBar(line.budget, line.done, width=16)
        row.add_row(self._spinner if line.running else " ", bar, str(line))
        return row

    def finished(self, run: Run) -> None:
        if run.cause and time.monotonic() >= self._due:
            self._live.console.out(
                f"run {run.key} failed: {run.reason}", style="dim", highlight=False
            )

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()


def display(
    progress: bool | TextIO | None, line: Callable[[], ProgressLine]
) -> Lines | NotebookLine | Bar | None:
    """With None, only a long run shows, and only to someone who is watching."""
    if progress is False:
        return None
    notebook = "ipykernel" in sys.modules
    default = sys.stdout if notebook else sys.stderr
    stream = default if progress is None or progress is True else progress
    delay = QUIET_START if progress is None else 0.0
    if notebook:
        return NotebookLine(stream, line, delay)
    if stream is not None and stream.isatty():
        return Bar(stream, line, delay)
    return None if progress is None else Lines(stream, line)
