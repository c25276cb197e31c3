"""Hand a run from one coordinator to the next, through files.

A ticket is a path in RUNS/.pending, named for its job:

    TICKET.wanted   made by the coordinator; the run ends when it is gone
    TICKET.owner    "host pid time" of the process in charge, which touches it as a sign of life
    TICKET.receipt  JSON with any curves in base64, written in one step when the run ends
    TICKET.checkpoint   likewise after each step of a run but the last; see sequence.py
    TICKET.task, .job, .report   of a Slurm job; see slurm/node.py

The coordinator deletes them once the outcome is in the store.
"""

import os
import time
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import Any

from saea.backends import supervisor
from saea.curves import from_json, to_json
from saea.simulators.outcome import Outcome
from saea.system import host, patiently

PENDING = ".pending"  # the folder of tickets, within that of the runs
SILENCE = 90.0  # an owner on another host is dead after this long; NFS caches times for 60 s
_SUFFIXES = ("wanted", "receipt", "owner", "checkpoint", "part", "task", "job", "report")


@dataclass(frozen=True, slots=True)
class Ticket:
    """`runs` is None when nothing is kept on disk."""

    name: str
    runs: Path | None = None

    @property
    def path(self) -> str:
        return str(self.runs / PENDING / self.name) if self.runs else ""

    def _file(self, suffix: str) -> Path:
        return Path(f"{self.path}.{suffix}")

    def _has(self, suffix: str) -> bool:
        return patiently(self._file(suffix).exists)

    def _read(self, suffix: str) -> str:
        return patiently(lambda: self._file(suffix).read_text("utf-8"))

    def _delete(self, suffix: str) -> None:
        patiently(lambda: self._file(suffix).unlink(missing_ok=True))

    def issue(self) -> None:
        """Ask for this run."""
        if self.runs:
            (self.runs / PENDING).mkdir(parents=True, exist_ok=True)
            self._file("wanted").touch()

    def cancel(self) -> None:
        """End the run if it is still going. A receipt stays to be collected."""
        if self.runs:
            self._delete("wanted")

    def discard(self) -> None:
        """End the run if it is still going, and never collect it."""
        for suffix in _SUFFIXES if self.runs else ():
            with suppress(OSError):
                self._delete(suffix)

    def reset(self) -> None:
        """Forget an attempt that came to nothing."""
        for suffix in ("receipt", "owner") if self.runs else ():
            self._delete(suffix)

    @property
    def wanted(self) -> bool:
        return not self.runs or self._has("wanted")

    @property
    def has_a_checkpoint(self) -> bool:
        return bool(self.runs) and self._has("checkpoint")

    @property
    def promises_a_result(self) -> bool:
        """Whether the run has ended with a receipt, or was started and is still wanted."""
        return self._has("receipt") or (self.wanted and self._has("owner"))

    def follow(self) -> dict[str, Any] | None:
        """Wait while a live process owns the ticket, then return its receipt if it left one."""
        if not self.runs:
            return None
        touched, heard = 0, time.monotonic()
        while not self._has("receipt"):
            try:
                owner = self._read("owner").split()
                if touched != (touched := patiently(self._file("owner").stat).st_mtime_ns):
                    heard = time.monotonic()
            except FileNotFoundError:
                break
            here = len(owner) == 3 and owner[0] == host()
            alive = self._alive(int(owner[1]), float(owner[2])) if here else None
            if alive is False or (alive is None and time.monotonic() - heard > SILENCE):
                break
            time.sleep(supervisor.BEAT)
        try:
            return from_json(self._read("receipt"), b64decode)
        except (FileNotFoundError, ValueError):  # a power cut can leave it empty
            return None

    def _alive(self, pid: int, since: float) -> bool | None:
        """Whether the owner lives, if that can be told. A dead one's solver is ended."""
        import psutil

        from saea.backends.native import native

        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.create_time() > since + 1:  # a new holder of the number, or a new clock
                return None
            if supervisor.is_alive(process):
                return True
        native.end_tree(pid, inside=os.path.realpath(self.runs or "/nowhere"))
        return False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Own the ticket while this process does the work."""
        if not self.runs:
            yield
            return

        def keep_beating() -> None:
            while not done.wait(supervisor.BEAT):
                supervisor.beat(self.path)

        supervisor.claim(self.path)
        done = Event()
        Thread(target=keep_beating, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self._delete("owner")

    def publish(self, outcome: Outcome) -> None:
        """Leave a receipt if the disk allows. A live coordinator gets the outcome without it."""
        if self.runs:
            with suppress(OSError):
                supervisor.write_whole(self.path, "receipt", as_text(outcome._asdict()))


def as_text(value: Any) -> str:
    """The JSON of a ticket's file."""
    return to_json(value, lambda values: b64encode(values).decode())


def discard_all(runs: Path, names: Collection[str]) -> None:
    """Discard those of these tickets that are still there."""
    for file in (runs / PENDING).glob("*"):
        if file.stem in names:
            Ticket(file.stem, runs).discard()


def tidy(runs: Path | None) -> None:
    """Leave no empty folders behind."""
    if runs:
        with suppress(OSError):
            (runs / PENDING).rmdir()
            runs.rmdir()
