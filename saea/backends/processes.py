"""Worker processes for a Python function, one design each at a time.

They are plain subprocesses apart from the terminal. So one can die without its neighbours, Ctrl-C
does not reach them, they start inside Dask's daemons, and they inherit the environment unchanged.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from math import inf
from multiprocessing.connection import Pipe
from threading import Event, Lock

from saea.backends import supervisor
from saea.backends.native import native
from saea.backends.tickets import Ticket
from saea.record import Cause, Design
from saea.simulators.function import Function
from saea.simulators.outcome import Outcome, died, timed_out

_START = "import sys; sys.path[:] = sys.argv[3:]; from saea.backends.serve import serve; serve()"
_SILENCE = 30  # seconds, after which an idle worker that does not answer is replaced


class Processes:
    """Starts a worker for each thread that finds none idle."""

    def __init__(self, simulator: Function) -> None:
        simulator.pickled()  # now, so that a function that cannot be sent is refused at once
        self._simulator = simulator
        self._lock = Lock()
        self._idle: list[_Worker] = []
        self._closed = Event()

    def attempt(self, design: Design, ticket: Ticket) -> Outcome:
        with self._lock:
            worker = self._idle.pop() if self._idle else None
        if worker and not worker.answers():  # it died idle, at no design's cost
            worker.end()
            worker = None
        worker = worker or _Worker(self._simulator, self._closed)
        outcome = worker.attempt(design, ticket)
        with self._lock:
            if reusable := worker.process.returncode is None and not self._closed.is_set():
                self._idle.append(worker)
        if not reusable:
            worker.end()
        return outcome

    def close(self) -> None:
        with self._lock:
            self._closed.set()  # the thread that waits on a busy worker ends it
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.pipe.close()
        for worker in idle:  # let each run its exit handlers
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(supervisor.GRACE)
            worker.end()


class _Worker:
    """The coordinator's end of one process."""

    def __init__(self, simulator: Function, closed: Event) -> None:
        self._simulator, self._closed, self._loaded = simulator, closed, False
        cwd = simulator.cwd
        self._crash_log = tempfile.TemporaryFile()  # noqa: SIM115
        self.pipe, theirs = Pipe()
        self._relays = native.relays()
        with theirs:
            files = native.handles(theirs.fileno(), self._crash_log.fileno())
            self.process = native.detach(
                [native.PYTHON, "-c", _START, *map(str, files), *map(os.path.abspath, sys.path)],
                files,
                stdin=subprocess.DEVNULL,
                cwd=cwd if cwd and cwd.is_dir() else None,
                **{name: relay.file for name, relay in self._relays.items()},
            )

    def answers(self) -> bool:
        """Whether it lives. Its exit status would not do: that comes some time after a kill."""
        try:
            self.pipe.send(None)
            self._receive(time.monotonic() + _SILENCE)
        except (EOFError, OSError):
            return False
        return True

    def attempt(self, design: Design, ticket: Ticket) -> Outcome:
        timeout = self._simulator.timeout
        started = inf  # imports are not on the design's clock
        with suppress(EOFError, OSError):
            if not self._loaded:
                self.pipe.send((self._simulator.pickled(), timeout, sys.argv))
                if (answer := self._receive(inf)).cause:
                    self._kill()
                    return answer
                self._loaded = True
            started = time.monotonic()
            self.pipe.send((design, ticket))
            return self._receive(started + (timeout or inf))
        seconds = max(time.monotonic() - started, 0)
        self._kill()
        if ticket.runs and (receipt := ticket.follow()):  # it finished just before it died
            return self._simulator.read(receipt, ticket.runs)
        status = self.process.returncode
        cause, reason = Cause.ERROR, f"the function ended its process (exit {status})"
        if seconds >= (timeout or inf):  # so it was we who ended it
            cause, reason = timed_out(timeout)
        elif self._closed.is_set():
            cause, reason = Cause.MACHINE, "the run was cancelled"
        elif failure := died("the worker process", status):
            cause, reason = failure
        if cause is Cause.ERROR and not self._loaded:
            cause, reason = Cause.SETUP, f"while it was being loaded, {reason}"
        self._crash_log.seek(0)
        message = self._crash_log.read(4000).decode(errors="replace").strip()
        return Outcome(cause, reason, message, seconds=seconds)

    def _receive(self, deadline: float) -> Outcome:
        """Raises EOFError when none will come. A process that it forked may hold the pipe open."""
        while not self.pipe.poll(max(min(supervisor.BEAT, deadline - time.monotonic()), 0)):
            over = self._closed.is_set() or time.monotonic() >= deadline
            if over or self.process.poll() is not None:
                raise EOFError
            for relay in self._relays.values():
                relay.pass_on()
        for relay in self._relays.values():
            relay.drain()
        return self.pipe.recv()

    def _kill(self) -> None:
        with suppress(subprocess.TimeoutExpired):  # one that is dying keeps its own exit status
            self.process.wait(0.05)
        native.end_tree(self.process.pid)
        self.process.wait()

    def end(self) -> None:
        self._kill()
        self.pipe.close()
        self._crash_log.close()
        for relay in self._relays.values():
            relay.close()
