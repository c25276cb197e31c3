"""Watch what the simulator depends on while it runs, to tell its counters and logs from edits.

What a run changes is the simulator's own state, and never counts as an edit. A value in memory can
only be changed by a run. A file is state if it appears, grows, or changes with the first runs.
"""

from dataclasses import replace
from pathlib import Path

from saea.backends.backend import Simulator
from saea.history.history import History
from saea.simulators.assets import content_hash, stamp
from saea.simulators.fingerprint import fingerprint


class DependencyWatch:
    """Compares with `history.setup.dependencies`, which hold from the coordinator's start."""

    def __init__(self, history: History, simulator: Simulator) -> None:
        self._history, self._simulator = history, simulator
        self._hashes = history.setup.dependencies
        self._files = fingerprint(simulator, history.problem, unread=self._hashes).files
        watched = self._files.keys() - set(history.setup.state)
        self._stamps = {name: stamp(self._files[name]) for name in watched}
        self._has_seen_a_run = False

    def edited(self, a_run_ended: bool = False, ending: bool = False) -> Path | None:
        """Note what has turned out to be state. Returns a file that someone else has changed."""
        first = not self._has_seen_a_run
        self._has_seen_a_run |= a_run_ended
        state, edited = set(), None
        for name, before in list(self._stamps.items()):
            path = self._files[name]
            if (now := stamp(path)) == before:
                continue
            if first or not now or self._has_only_grown(name, before[1], now[1]):
                state.add(name)
                del self._stamps[name]
            elif content_hash(path) != self._hashes.get(name):
                edited = path
            else:
                self._stamps[name] = now
        if ending or (first and a_run_ended):
            found = fingerprint(self._simulator, self._history.problem, unread=self._files).found
            state |= {name for name, one in found.items() if self._hashes.get(name) != one}
        setup = self._history.setup
        if not state.issubset(setup.state):
            self._history.setup = replace(setup, state=sorted({*setup.state, *state}))
        return edited

    def _has_only_grown(self, name: str, old_size: int, size: int) -> bool:
        return size > old_size and content_hash(self._files[name], old_size) == self._hashes[name]
