"""The last result of a function that runs in this process, noted before it is committed.

A commit waits some milliseconds for the disk, and a kill in that time would cost the run. Writing
the slip waits for nothing. Runs in other processes leave receipts of their own.
"""

import json
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from saea.backends.workers import Finished
from saea.history.history import Ledger
from saea.simulators.outcome import Outcome


class Slip:
    """NAME.db.last, while a sitting lasts."""

    def __init__(self, ledger: Ledger, path: Path) -> None:
        self._ledger, self._file = ledger, Path(f"{path.resolve()}.last")

    def _identity(self, id: int) -> list[Any]:
        ledger = self._ledger
        return [ledger.runs[id].design, ledger.attempts[id], ledger.meta.get("simulator")]

    def write(self, id: int, outcome: Outcome) -> None:
        values = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
        text = json.dumps([id, self._identity(id), values])
        # It is written over in place, since truncating a file can wait for the disk too.
        with suppress(OSError), self._file.open("r+" if self._file.exists() else "w") as file:
            file.write(text)

    def read(self) -> Finished:
        """The outcome on the slip, if its run is still out."""
        with suppress(OSError, ValueError, TypeError):
            (id, identity, values), _ = json.JSONDecoder().raw_decode(self._file.read_text())
            if id in self._ledger.out and identity == self._identity(id):
                return [(id, Outcome(**values))]
        return []

    def remove(self) -> None:
        with suppress(OSError):
            self._file.unlink()
