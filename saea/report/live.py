"""Keeps the page of a running study fresh."""

import time
from collections.abc import Callable
from pathlib import Path

from saea.results.analysis import Analysis

SHARE = 0.03  # of a study's time that its page may take
LEAST_PAUSE = 2.0  # seconds; a study that ends sooner is never held up


class LivePage:
    """Rewrites the page when there is news and it has waited its turn. It raises no error.

    Args:
        usual: The page's usual name, as for `free_name`.
        result: Gives the study as it stands.
        say: Takes a line for the user: where the page is, or why there is none.
        clock: Gives seconds.
    """

    def __init__(
        self,
        usual: Path,
        result: Callable[[], Analysis],
        say: Callable[[str], object],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._usual, self._result, self._say, self._clock = usual, result, say, clock
        self._due = clock() + LEAST_PAUSE
        self._shown: object = object()  # the news that the page has
        self._has_failed = False
        self.path: Path | None = None  # once it has been written

    def refresh(self, news: object) -> None:
        """Call this often. `news` is any value that changes when the study does."""
        if news != self._shown and self._clock() >= self._due and self._write():
            self._shown = news

    def close(self) -> None:
        """Tell an open page that the study has ended, where no final report will."""
        if self.path:
            self._write()

    def _write(self) -> bool:
        start = self._clock()
        try:
            from saea.report.page import free_name
            from saea.report.study import write_report

            start = self._clock()  # the final report would have paid for the imports
            path = write_report(self._result(), free_name(self._usual))
            if path != self.path:
                self.path = path
                self._say(f"To watch, open {path}")
        except Exception as error:  # whatever it is, the study matters more
            if not self._has_failed:
                self._has_failed = True
                self._say(f"The study goes on, but its page is not up to date: {error}")
            return False
        finally:
            now = self._clock()
            self._due = now + max((now - start) / SHARE, LEAST_PAUSE)
        return True
