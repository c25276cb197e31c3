"""Processes on Linux and macOS: each supervisor and worker leads a session of its own.

What a supervisor needs is in supervisor.py, which starts once per run and so imports no other file.
"""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from saea.backends import supervisor
from saea.backends.streams import Relay, discard_output
from saea.backends.supervisor import adopt_orphans as adopt_orphans
from saea.backends.supervisor import end_tree as end_tree

PYTHON = sys.executable
# Imported alone, it needs neither saea's imports nor, as a script would, compiling at each start.
_START = "import sys; sys.path += sys.argv[1:]; import supervisor; sys.path.pop(); supervisor.run()"
SUPERVISOR = [PYTHON, "-I", "-S", "-c", _START, str(Path(supervisor.__file__).parent)]


def detach(argv: list[str], handles: Sequence[int] = (), **options: Any) -> subprocess.Popen[bytes]:
    """Start Python where neither Ctrl-C nor the coordinator's end reaches it."""
    return subprocess.Popen(argv, pass_fds=handles, start_new_session=True, **options)


def handles(pipe: int, file: int) -> list[int]:
    """What to give `detach`, so that the new process can `take_over` a pipe and a file."""
    return [pipe, file]


def take_over(pipe: int, file: int) -> tuple[Connection, int]:
    for number in (pipe, file):
        os.set_inheritable(number, False)
    return Connection(pipe), file


def relays() -> dict[str, Relay]:
    """None is needed, since a worker writes to the coordinator's terminal itself."""
    return {}


def watch_parent() -> Callable[[], bool]:
    """A function that tells whether the process that started this one has ended."""
    parent = os.getppid()
    return lambda: os.getppid() != parent


def silence_closed_streams() -> None:
    """Before the function starts a program that would die of writing to one."""
    streams = select.poll()
    for descriptor in (1, 2):
        streams.register(descriptor, select.POLLHUP)
    for descriptor, _ in streams.poll(0):
        discard_output(descriptor)


def die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)
