"""Processes on Windows; posix.py says what each public function is for.

A supervisor or a worker has a hidden console of its own, so that neither Ctrl-C nor a closed
terminal reaches it. It puts itself in a job object. All that it starts is then in that job too,
cannot leave it, and ends with it.
"""

# ruff: noqa: E402

import sys

assert sys.platform == "win32"  # which also tells a type checker

import ctypes
import errno
import io
import msvcrt
import os
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from ctypes import wintypes
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saea.backends.streams import Relay
from saea.backends.supervisor import BEAT, GRACE, Supervisor, main

if TYPE_CHECKING:
    from multiprocessing.connection import PipeConnection

    import psutil

# A venv's python.exe only starts the real one, which would get neither our flags nor our handles.
PYTHON: str = getattr(sys, "_base_executable", sys.executable)
_START = "import sys; sys.path += sys.argv[1:]; import saea.backends.windows as w; w.run()"
SUPERVISOR = [PYTHON, "-I", "-S", "-c", _START, str(Path(__file__).parents[2])]

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
_THIS_PROCESS = wintypes.HANDLE(-1)
_SYNCHRONIZE = 0x100000
_PROCESS_ID_LIST, _EXTENDED_LIMITS = 3, 9  # classes of information on a job
_DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x400, 0x2000
_FIRST_TO_SHUT_DOWN, _NO_RETRY = 0x3FF, 1
# Seconds that `taskkill /t` may take from a solver to its supervisor. The solver's status does not
# tell that it was killed, so the receipt waits.
_KILL_LAG = 0.5


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("others", ctypes.c_byte * (124 if sys.maxsize > 2**32 else 92)),
    )


class _Members(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    _fields_ = (
        ("assigned", wintypes.DWORD),
        ("listed", wintypes.DWORD),
        ("pids", ctypes.c_size_t * 4096),
    )


def detach(argv: list[str], handles: Sequence[int] = (), **options: Any) -> subprocess.Popen[bytes]:
    if cwd := options.pop("cwd", None):  # wine can go to a share, but start no process on one
        code = argv.index("-c") + 1
        argv = argv.copy()
        argv[code] = f"import os; os.chdir({str(cwd)!a}); {argv[code]}"
    for handle in handles:
        os.set_handle_inheritable(handle, True)
    options["startupinfo"] = subprocess.STARTUPINFO(lpAttributeList={"handle_list": list(handles)})
    if sys.executable != PYTHON:  # Python takes its venv from this variable, and removes it
        options["env"] = os.environ | {"__PYVENV_LAUNCHER__": sys.executable}
    hidden = subprocess.CREATE_NO_WINDOW
    with suppress(PermissionError):  # the coordinator may be in a job that lets nothing leave
        leaving = hidden | subprocess.CREATE_BREAKAWAY_FROM_JOB
        return subprocess.Popen(argv, creationflags=leaving, **options)
    return subprocess.Popen(argv, creationflags=hidden, **options)


def handles(pipe: int, file: int) -> list[int]:
    return [pipe, msvcrt.get_osfhandle(file)]


def take_over(pipe: int, file: int) -> "tuple[PipeConnection, int]":
    from multiprocessing.connection import PipeConnection

    for handle in (pipe, file):
        os.set_handle_inheritable(handle, False)
    for stream in (sys.stdout, sys.stderr):  # as a `Relay` reads it, and so that no print fails
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    return PipeConnection(pipe), msvcrt.open_osfhandle(file, os.O_WRONLY)


def relays() -> dict[str, Relay]:
    """Nobody would see what a worker writes to its hidden console."""
    return {name: Relay(name) for name in ("stdout", "stderr")}


def watch_parent() -> Callable[[], bool]:
    parent = wintypes.HANDLE(_kernel.OpenProcess(_SYNCHRONIZE, False, os.getppid()))
    return lambda: not parent or _kernel.WaitForSingleObject(parent, 0) == 0


def silence_closed_streams() -> None:
    """A worker's streams are files, which stay open."""


def die() -> None:
    _kernel.TerminateProcess(_THIS_PROCESS, 1)


@cache
def _job() -> wintypes.HANDLE | None:
    """The job of this process and its descendants. None where Windows allows it no further job."""
    job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
    return job if job and _kernel.AssignProcessToJobObject(job, _THIS_PROCESS) else None


def _limit(flags: int) -> None:
    if job := _job():
        limits = _Limits(flags=flags)
        size = ctypes.sizeof(limits)
        _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), size)


def adopt_orphans() -> None:
    _limit(_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
    # A solver that crashes or lacks a DLL must end, and not wait for a click. It inherits this.
    msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)
    # At a log-off, end before the solver does, whose exit would be taken for the design's result.
    _kernel.SetProcessShutdownParameters(_FIRST_TO_SHUT_DOWN, _NO_RETRY)


def _tree(leader: int, spared: Collection[int]) -> "list[psutil.Process]":
    """Oldest first. Only the leader itself can list those whose parents are gone."""
    import psutil

    pids, members = {leader}, _Members()
    if leader == os.getpid() and (job := _job()):
        size = ctypes.sizeof(members)
        _kernel.QueryInformationJobObject(job, _PROCESS_ID_LIST, ctypes.byref(members), size, None)
        pids.update(members.pids[: members.listed])
    else:
        with suppress(psutil.Error):
            pids.update(child.pid for child in psutil.Process(leader).children(recursive=True))
    found = []
    for pid in pids - {os.getpid(), *spared}:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            found.append((process.create_time(), pid, process))
    return [process for *_, process in sorted(found)]


def end_tree(leader: int, inside: str = "", spared: Collection[int] = ()) -> None:
    """End a process and its descendants, except the caller.

    `inside` is given for a leader that has died, whose job has ended with it.
    """
    import psutil

    deadline = time.monotonic() + 5  # then give up on the unkillable
    while not inside and (left := _tree(leader, spared)) and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        with suppress(psutil.Error):
            psutil.wait_procs(left, BEAT)


class WindowsSupervisor(Supervisor):
    def __init__(self, ticket: str) -> None:
        for number in (signal.SIGINT, signal.SIGBREAK):  # only a solver can send one to our console
            signal.signal(number, signal.SIG_IGN)
        adopt_orphans()
        super().__init__(ticket)

    def execute(
        self,
        argv: list[str] | str,
        env: dict[str, str],
        streams: list[str],
        timeout: float,
        note: str,
    ) -> str | None:
        """`argv` is one line if it is for cmd."""
        if self._why:
            end_tree(os.getpid())
            return None
        started = time.monotonic()
        self._deadline = started + timeout
        ended, status, error = "exit", 0, 0
        with ExitStack() as stack:
            try:
                needs_a_letter = isinstance(argv, str) and Path.cwd().drive.startswith("\\\\")
                spared = [stack.enter_context(_on_a_drive())] if needs_a_letter else []
                process = _spawn(argv, env, streams)
                while process.poll() is None and not self._why:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(BEAT / 5)
                seconds = time.monotonic() - started
                if process.returncode is None:
                    ended = self._why
                    _ask_to_end(process.pid, spared)
                    end_tree(os.getpid(), spared=spared)
                else:
                    status, self._deadline = process.returncode, float("inf")
                    time.sleep(min(seconds / 10, _KILL_LAG))
            except OSError as failure:
                error, seconds = failure.errno or -1, time.monotonic() - started
        return self._receipt(ended, status, error, seconds, note)


def _spawn(
    argv: list[str] | str, env: dict[str, str], streams: list[str]
) -> subprocess.Popen[bytes]:
    stdin, stdout, stderr = map(Path, streams)
    group = subprocess.CREATE_NEW_PROCESS_GROUP  # to which Ctrl-Break can be sent
    with stdin.open("rb") as given, stdout.open("ab") as out, stderr.open("ab") as err:
        return subprocess.Popen(
            argv, stdin=given, stdout=out, stderr=err, env=env, creationflags=group
        )


def _ask_to_end(group: int, spared: Collection[int]) -> None:
    """Ctrl-Break is the nearest that Windows has to SIGTERM."""
    _kernel.GenerateConsoleCtrlEvent(signal.CTRL_BREAK_EVENT, group)
    deadline = time.monotonic() + GRACE
    while _tree(os.getpid(), spared) and time.monotonic() < deadline:
        time.sleep(0.02)


@contextmanager
def _on_a_drive() -> Iterator[int]:
    """Reach the working directory, which is on a share, by a drive letter. Gives who holds it.

    cmd will not start in a folder such as \\\\server\\share. Its pushd lends a letter until popd. A
    cmd of its own does both, so that the letter comes back however the solver ends.
    """
    from saea.simulators import cmd

    script = 'pushd "%SAEA_SHARE%" && cd && set /p wait= & popd'
    program, *switches = cmd.shell()
    line = cmd.command_line([program, "/u", *switches, script])
    share, pipe = Path.cwd().drive, subprocess.PIPE
    env = os.environ | {"SAEA_SHARE": share}
    with subprocess.Popen(
        line or "", stdin=pipe, stdout=pipe, cwd=Path(program).parent, env=env, encoding="utf-16-le"
    ) as lender:
        assert lender.stdout
        if not (drive := lender.stdout.readline().strip()):
            raise OSError(errno.ENODEV, "no drive letter is to be had")
        with chdir(Path(drive, *Path.cwd().parts[1:])):
            yield lender.pid


def run() -> None:
    """The life of a supervisor."""
    status = main(WindowsSupervisor)
    _limit(0)  # what a solver has left in the background may serve other runs, as on Linux
    os._exit(status)
