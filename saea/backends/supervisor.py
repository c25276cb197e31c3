"""Watch over one run, so that its timeout and its result do not depend on the coordinator.

A process of its own, this starts an external command, waits for it and writes a receipt. It starts
once per run, without site-packages, so it imports little. Only for a run of several steps does it
load anything of saea's: sequence.py. Python workers use the same functions on themselves.
tickets.py describes the files. Windows has a supervisor and an `end_tree` of its own: windows.py.
"""

# Importing pathlib would double the start-up time.
# ruff: noqa: PTH105, PTH109, PTH116, PTH123

import marshal
import os
import signal
import sys
import time
from _thread import get_ident, start_new_thread

TYPE_CHECKING = False  # importing typing would slow the start too
if TYPE_CHECKING:
    from typing import Any

    from psutil import Process

BEAT = 0.25  # seconds between signs of life, and so the delay before a cancelled run ends
GRACE = 2.0  # seconds from SIGTERM to SIGKILL, for a solver to hand back its licence or its job
_SIGNAL_LAG = 1.0  # seconds that a signal to all of a job's processes may take from one to the next
_PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "win32":
    from saea.system import host, patiently
else:  # the same, since importing saea would slow the start

    def host() -> str:
        return os.uname().nodename

    def patiently(action: "Any") -> "Any":
        return action()


def claim(ticket: str) -> None:
    """Become the ticket's owner. Raises FileExistsError when it has one."""
    with patiently(lambda: open(f"{ticket}.owner", "x", encoding="utf-8")) as file:
        file.write(f"{host()} {os.getpid()} {time.time()}")


def beat(ticket: str) -> bool:
    """Give a sign of life, and say whether the run is still wanted."""
    try:
        os.stat(f"{ticket}.wanted")
        os.utime(f"{ticket}.owner")
    except OSError as error:  # a network disk that is away for a moment cancels nothing
        return not isinstance(error, FileNotFoundError)
    return True


def write_whole(ticket: str, suffix: str, text: str) -> None:
    """Write one of the ticket's files, so that no reader sees half of it."""
    with open(f"{ticket}.part", "w") as file:
        file.write(text)
    patiently(lambda: os.replace(f"{ticket}.part", f"{ticket}.{suffix}"))


def adopt_orphans() -> None:
    """Keep descendants that detach themselves in this process's tree, where the system can."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def is_alive(process: "Process") -> bool:
    """Linux calls a process a zombie once its main thread has ended, though others may work on."""
    import psutil

    return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1


def end_tree(leader: int, grace: float = GRACE, inside: str = "") -> None:
    """End a session's processes and their descendants, except the caller.

    With `inside`, spare those whose working directory is not in that folder.
    """
    from contextlib import suppress

    import psutil

    def members() -> set[psutil.Process]:
        found = set()
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid and os.getsid(pid) == leader:
                    process = psutil.Process(pid)
                    if not inside or f"{process.cwd()}/".startswith(f"{inside}/"):
                        found |= {process, *process.children(recursive=True)}
        return {process for process in found if process.pid != os.getpid()}

    def living(processes: set[psutil.Process], send: int = 0) -> set[psutil.Process]:
        alive = set()
        # Parents first, or a script would see its child die and exit without running its trap.
        # The leader dies at once, or it might report its own ending as a result.
        for process in sorted(processes, key=lambda each: (each.create_time(), each.pid)):
            with suppress(psutil.Error):
                if is_alive(process):
                    process.send_signal(signal.SIGKILL if process.pid == leader else send)
                    alive.add(process)
        return alive

    deadline = time.monotonic() + grace
    left = living(members(), signal.SIGTERM)
    while (left := living(left)) and time.monotonic() < deadline:
        time.sleep(0.02)
    # Look again after each round, for what was forked meanwhile; give up on the unkillable.
    while (left := living(left | members(), signal.SIGKILL)) and time.monotonic() < deadline + 5:
        time.sleep(0.02)


def _traps_sigterm(pid: int) -> bool:
    """Whether the process or any of its descendants has a handler for it. Only Linux tells."""
    try:
        with open(f"/proc/{pid}/status") as file:
            caught = int(file.read().partition("SigCgt:")[2].split()[0], 16)
        with open(f"/proc/{pid}/task/{pid}/children") as file:
            children = list(map(int, file.read().split()))
    except OSError:
        return sys.platform != "linux"
    return bool(caught >> (signal.SIGTERM - 1) & 1) or any(map(_traps_sigterm, children))


class Supervisor:
    """Owns a ticket, and runs one command after another in the working directory."""

    _why = ""  # "timeout" or "cancelled", once the run is to end; the first counts

    def __init__(self, ticket: str) -> None:
        self._ticket, self._deadline = ticket, float("inf")
        claim(ticket)
        start_new_thread(self._watch, ())

    def _watch(self) -> None:
        while (wanted := beat(self._ticket)) and (left := self._deadline - time.monotonic()) > 0:
            self._pause(min(BEAT, left))
        self._why = self._why or ("timeout" if wanted else "cancelled")

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def execute(
        self, argv: "Any", env: dict[str, str], streams: list[str], timeout: float, note: str
    ) -> str | None:
        """The command's receipt, which repeats the JSON of `note`. None if it was cancelled."""
        raise NotImplementedError

    def _receipt(
        self, ended: str, status: int, error: int, seconds: float, note: str
    ) -> str | None:
        facts = f'"ended": "{ended}", "status": {status}, "errno": {error}, "seconds": {seconds}'
        return None if ended == "cancelled" else f'{{{facts}, "note": {note}}}'


class _PosixSupervisor(Supervisor):
    def __init__(self, ticket: str) -> None:
        self._main, self._pid = get_ident(), 0
        self._waiting = self._traps = self._terminated = False
        numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
        for number in numbers:
            signal.signal(number, self._interrupt)
        adopt_orphans()
        # The watching thread inherits this mask. Else it would get a signal that comes while this
        # one starts a command, and nothing would interrupt wait().
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
        super().__init__(ticket)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _interrupt(self, number: int, _: object) -> None:
        self._terminated |= number != signal.SIGINT and self._why != "timeout"
        self._why = self._why or "cancelled"
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)
        self._traps = self._traps or bool(self._pid and _traps_sigterm(self._pid))

    def _watch(self) -> None:
        super()._watch()
        while True:  # a signal that comes just before wait() does not interrupt it
            signal.pthread_kill(self._main, signal.SIGINT)
            time.sleep(GRACE)

    def execute(
        self, argv: list[str], env: dict[str, str], streams: list[str], timeout: float, note: str
    ) -> str | None:
        if self._why:
            end_tree(os.getpid())
            return None
        started = time.monotonic()
        self._deadline, self._traps = started + timeout, False
        status, error, seconds = 0, 0, None
        try:
            self._waiting = True
            self._pid = _spawn(argv, env, streams)
            while (done := os.wait())[0] != self._pid:  # the others are adopted orphans
                pass
            status, seconds = os.waitstatus_to_exitcode(done[1]), time.monotonic() - started
            self._deadline = float("inf")
            # When an allocation ends, a solver that traps SIGTERM may exit 0 with half a result
            # before the signal gets here. So may, in a moment, a script whose solver has just
            # died, since Slurm signals children first. So wait for it.
            share = 1 / 2 if self._traps else 1 / 20 if "SLURM_JOB_ID" in os.environ else 0
            time.sleep(min(share * seconds, _SIGNAL_LAG))
            self._waiting = False
        except OSError as failure:
            self._waiting = False
            error, seconds = failure.errno or -1, time.monotonic() - started
        except KeyboardInterrupt:
            pass
        self._pid = 0
        ended = "cancelled" if self._terminated else self._why if seconds is None else "exit"
        seconds = seconds or time.monotonic() - started
        if ended != "exit" or status < 0:
            end_tree(os.getpid())
        return self._receipt(ended, status, error, seconds, note)


def _spawn(argv: list[str], env: dict[str, str], streams: list[str]) -> int:
    write = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    modes = enumerate(zip(streams, (os.O_RDONLY, write, write), strict=True))
    return os.posix_spawn(
        argv[0],
        argv,
        env,
        file_actions=[(os.POSIX_SPAWN_OPEN, number, *each, 0o666) for number, each in modes],
        setpgroup=0,  # so that a script's `kill 0` does not reach this process
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
    )


def _supervise(supervisor: Supervisor, ticket: str, work: "tuple[Any, ...] | bytes") -> None:
    """`work` is a `Launch` as a plain tuple, or a pickled `StepSequence`."""
    if isinstance(work, tuple):
        receipt = supervisor.execute(*work)
    else:
        import json
        import pickle

        try:
            receipt = pickle.loads(work).run(supervisor.execute, ticket)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # such as a machine on which saea cannot be imported
            reason = f"the supervisor cannot run the steps ({type(error).__name__}: {error})"
            receipt = json.dumps({"refused": reason, "note": {"folder": os.getcwd()}})
    if receipt:
        write_whole(ticket, "receipt", receipt)


def main(kind: type[Supervisor]) -> int:
    """Do the work that is on stdin. Returns 0, or the errno for which no receipt was left."""
    libraries, ticket, work = marshal.load(sys.stdin.buffer)
    sys.path += libraries  # where saea is, and psutil, should there be a tree to end
    try:
        _supervise(kind(ticket), ticket, work)
    except OSError as failure:
        return failure.errno or 1
    return 0


def run() -> None:
    """The life of a supervisor on POSIX."""
    os._exit(main(_PosixSupervisor))
