"""Watch over one run, so that its timeout and its result do not depend on the coordinator.

Run as a script, this starts an external command, waits for it and writes a receipt. It starts
once per run, without site-packages, so it imports little and nothing of saea's. Python workers
use the same functions on themselves. tickets.py describes the files.
"""

# Importing pathlib would double the start-up time.
# ruff: noqa: PTH105, PTH116, PTH123

import marshal
import os
import signal
import sys
import time
from _thread import get_ident, start_new_thread

BEAT = 0.25  # seconds between signs of life, and so the delay before a cancelled run ends
GRACE = 2.0  # seconds from SIGTERM to SIGKILL, for a solver to hand back its licence or its job
_SIGNAL_LAG = 1.0  # seconds that a signal to all of a job's processes may take from one to the next
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_CHILD_SUBREAPER = 36


def claim(ticket: str) -> None:
    """Become the ticket's owner. Raises FileExistsError when it has one."""
    with open(f"{ticket}.owner", "x") as file:
        file.write(f"{os.uname().nodename} {os.getpid()} {time.time()}")


def beat(ticket: str) -> bool:
    """Give a sign of life, and say whether the run is still wanted."""
    try:
        os.stat(f"{ticket}.wanted")
        os.utime(f"{ticket}.owner")
    except OSError as error:  # a network disk that is away for a moment cancels nothing
        return not isinstance(error, FileNotFoundError)
    return True


def publish(ticket: str, receipt: str) -> None:
    with open(f"{ticket}.part", "w") as file:
        file.write(receipt)
    os.replace(f"{ticket}.part", f"{ticket}.receipt")


def adopt_orphans() -> None:
    """Keep descendants that detach themselves in this process's tree, where the system can."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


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
                if process.status() != psutil.STATUS_ZOMBIE:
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


def supervise(
    ticket: str,
    argv: list[str],
    env: dict[str, str],
    stdin: str,
    timeout: float,
    note: str,
) -> None:
    """Run argv in the working directory. The receipt repeats `note`, which is JSON."""
    ended: list[str] = []  # the first entry counts
    traps = False

    def interrupt(number: int, _: object) -> None:
        if number != signal.SIGINT and ended[:1] != ["timeout"]:
            ended.insert(0, "cancelled")
        raise KeyboardInterrupt

    def watch(main: int, pid: int) -> None:
        nonlocal traps
        while (wanted := beat(ticket)) and (left := started + timeout - time.monotonic()) > 0:
            time.sleep(min(BEAT, left))
            traps = traps or _traps_sigterm(pid)
        ended.append("timeout" if wanted else "cancelled")
        while True:  # a signal that comes just before wait() does not interrupt it
            signal.pthread_kill(main, signal.SIGINT)
            time.sleep(GRACE)

    for number in _STOPS:
        signal.signal(number, interrupt)
    adopt_orphans()
    claim(ticket)
    started = time.monotonic()
    status = error = 0
    seconds = None
    write = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    streams = [(stdin, os.O_RDONLY), ("stdout.log", write), ("stderr.log", write)]
    try:
        pid = os.posix_spawn(
            argv[0],
            argv,
            env,
            file_actions=[(os.POSIX_SPAWN_OPEN, n, *each, 0o666) for n, each in enumerate(streams)],
            setpgroup=0,  # so that a script's `kill 0` does not reach this process
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
        )
        start_new_thread(watch, (get_ident(), pid))
        while (done := os.wait())[0] != pid:  # the others are adopted orphans
            pass
        status, seconds = os.waitstatus_to_exitcode(done[1]), time.monotonic() - started
        ended.append("exit")
        # When an allocation ends, a solver that traps SIGTERM may exit 0 with half a result before
        # the signal gets here. So wait for it.
        time.sleep(min(seconds / 2, _SIGNAL_LAG) if traps else 0)
    except OSError as failure:
        error = failure.errno or -1
        ended.append("exit")
    except KeyboardInterrupt:
        ended.append("cancelled")
    for number in _STOPS:
        signal.signal(number, signal.SIG_IGN)
    seconds = seconds or time.monotonic() - started
    if ended[0] != "exit" or status < 0:
        end_tree(os.getpid())
    if ended[0] != "cancelled":
        facts = f'"ended": "{ended[0]}", "status": {status}, "errno": {error}, "seconds": {seconds}'
        publish(ticket, f'{{{facts}, "note": {note}}}')


if __name__ == "__main__":
    libraries, *arguments = marshal.load(sys.stdin.buffer)
    sys.path += libraries  # where psutil is, should there be a tree to end
    try:
        supervise(*arguments)
    except OSError as failure:
        os._exit(failure.errno or 1)
    os._exit(0)
