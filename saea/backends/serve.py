"""The life of a worker process; processes.py is the other end.

When its coordinator dies, a worker finishes the design in hand if there is a ticket to leave the
result on, within the timeout. Then it exits.
"""

import faulthandler
import os
import sys
import time
from contextlib import suppress
from threading import Lock, Thread

from saea.backends import supervisor
from saea.backends.native import native
from saea.backends.streams import forgiving_output
from saea.backends.tickets import Ticket
from saea.errors import SaeaError
from saea.record import Cause, Design
from saea.simulators.function import call, raised
from saea.simulators.outcome import Outcome, timed_out
from saea.simulators.pickling import PickledFunction


def serve() -> None:
    pipe, crash_log = native.take_over(int(sys.argv[1]), int(sys.argv[2]))
    faulthandler.enable(crash_log, all_threads=False)
    native.adopt_orphans()
    server = _Server()
    with (
        forgiving_output(),
        suppress(EOFError, OSError),
    ):  # the coordinator is gone, perhaps in mid-message
        function, timeout, sys.argv = pipe.recv()
        try:
            function.open()
        except SaeaError as error:
            return pipe.send(raised(error))
        pipe.send(Outcome())
        while True:
            job = pipe.recv()  # None only asks for a sign of life
            pipe.send(server.run(function, timeout, *job) if job else Outcome())
    if server.is_orphaned():
        native.end_tree(os.getpid())
    return None


class _Server:
    def __init__(self) -> None:
        self.is_orphaned = native.watch_parent()
        self._lock = Lock()  # the patrol takes it for good, so that a run it ends has no result
        self._job: tuple[Ticket, float | None, float] | None = None
        self._null = os.open(os.devnull, os.O_WRONLY)
        Thread(target=self._patrol, daemon=True).start()

    def run(
        self, function: PickledFunction, timeout: float | None, design: Design, ticket: Ticket
    ) -> Outcome:
        self._job = ticket, timeout, time.monotonic()
        if timeout:  # the last resort, for compiled code that lets no other thread run
            late = timeout + 4 * supervisor.GRACE
            faulthandler.dump_traceback_later(late, exit=True, file=self._null)
        try:
            with ticket.held():
                outcome = call(function.open(), design)
                with self._lock:
                    ticket.publish(outcome)
                    self._job = None
        except OSError as error:
            outcome = Outcome(Cause.MACHINE, f"cannot prepare the run: {error}")
        self._job = None
        faulthandler.cancel_dump_traceback_later()
        with suppress(OSError):
            sys.stdout.flush()
        return outcome

    def _patrol(self) -> None:
        while True:
            time.sleep(supervisor.BEAT)
            with self._lock:
                if self.is_orphaned():
                    native.silence_closed_streams()
                if self.is_orphaned() and not self._worth_finishing():
                    native.end_tree(os.getpid())
                    native.die()

    def _worth_finishing(self) -> bool:
        if not self._job:
            return False
        ticket, timeout, started = self._job
        if timeout and (seconds := time.monotonic() - started) > timeout:
            ticket.publish(Outcome(*timed_out(timeout), seconds=seconds))
            return False
        return bool(ticket.runs) and ticket.wanted
