import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from saea.history import lock
from saea.history.contents import Contents, Setup
from saea.history.lock import StudyInUse, Writer, is_live
from saea.history.store import Owner, Store, reading

EMPTY = Contents(Setup({}, 0))
HOLDER = """
import os, sys, pathlib
from saea.history.contents import Contents, Setup
from saea.history.lock import Writer
writer = Writer(pathlib.Path(sys.argv[1]), Contents(Setup({}, 0)))
if os.fork():
    print("held", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.db"


def owner(path):
    with reading(path) as store:
        return store.owner()


def claim_from_another_host(path):
    with closing(Store(path, "w")) as store, store.transaction():
        store.set_owner(Owner("node17", os.getpid(), 1.0))


def test_a_second_writer_is_refused_and_a_killed_one_leaves_no_lock(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, path], **pipes) as holder:
        holder.stdout.readline()
        link = path.with_name("link.db")
        link.symlink_to(path)
        assert is_live(path, owner(path))
        with pytest.raises(StudyInUse, match=f"process {holder.pid} on"):
            Writer(link, EMPTY)
        holder.send_signal(signal.SIGKILL)  # its forked child lives on
        holder.wait()
        assert not is_live(path, owner(path))
        Writer(path, EMPTY).close()
    assert sorted(path.parent.iterdir()) == [path, link]


def test_one_process_cannot_open_a_study_twice_until_it_drops_the_first(path):
    first = Writer(path, EMPTY)
    with pytest.raises(StudyInUse, match="already open in this process"):
        Writer(path, EMPTY)
    assert is_live(path, first.owner)
    del first
    assert owner(path) is None
    Writer(path, EMPTY).close()


def test_a_writer_on_another_host_is_known_by_its_heartbeat(path, monkeypatch):
    """Where locks do not reach across hosts, the lock file is free and only its time changes."""
    Writer(path, EMPTY).close()
    claim_from_another_host(path)
    file, dead = Path(f"{path}.lock"), threading.Event()
    file.touch()

    def beat():
        while not dead.wait(0.01):
            os.utime(file)

    heart = threading.Thread(target=beat)
    heart.start()
    try:
        assert is_live(path, owner(path))
        with pytest.raises(StudyInUse, match="on node17"):
            Writer(path, EMPTY)
    finally:
        dead.set()
        heart.join()
    monkeypatch.setattr(lock, "SILENCE", 0.1)
    Writer(path, EMPTY).close()


def test_a_writer_keeps_beating(path, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT", 0.01)
    with closing(Writer(path, EMPTY)):
        assert lock._beats(Path(f"{path}.lock"))


def test_a_writer_that_was_taken_for_dead_may_write_no_more(path):
    with closing(Writer(path, EMPTY)) as writer:
        claim_from_another_host(path)
        with pytest.raises(StudyInUse, match="node17"), writer.store.transaction():
            writer.check()
    assert owner(path).host == "node17" and Path(f"{path}.lock").exists()
