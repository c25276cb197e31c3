"""Runs that outlive their coordinator."""

import os
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from saea.backends import tickets
from saea.backends.backend import Job
from saea.backends.opening import open_backend
from saea.record import Cause
from saea.simulators.function import Function

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it is about Linux's threads")


@pytest.fixture(params=["command", "function"])
def gated(request, command, tmp_path):
    """Makes a simulator that logs its pid, and gives f = 1 once the file `go` exists.

    One with a timeout first kills its coordinator, which the test might be too late for.
    """
    starts, go = tmp_path / "starts", tmp_path / "go"

    def fatal(design):
        os.kill(int(os.environ["COORDINATOR"]), signal.SIGKILL)
        return simulate(design)

    def simulate(design):
        with starts.open("a") as file:
            file.write(f"{os.getpid()}\n")
        while not go.exists():
            time.sleep(0.01)
        return {"f": 1}

    script = f"echo $$ >> {starts}; until test -e {go}; do sleep 0.02; done; echo f = 1"
    if request.param == "command":
        killing = f"kill -KILL $COORDINATOR; {script}"
        return lambda timeout=None: command(killing if timeout else script, timeout=timeout)
    return lambda timeout=None: Function(fatal if timeout else simulate, timeout)


def resume(simulator, tmp_path, count=2):
    workers = open_backend(simulator, count, runs=tmp_path / "runs")
    workers.submit(Job("job-1", 1, {"x": 1.5}))
    return workers


def outcome_of(workers):
    [(job, outcome)] = workers.wait(60)
    workers.release(job)
    workers.close()
    return outcome


def kill(process):
    process.kill()
    process.wait()


def test_a_live_run_is_waited_for(gated, coordinator, tmp_path, pids, until, gone):
    first = coordinator(gated())
    [pid] = pids(tmp_path / "starts")
    kill(first)
    workers = resume(gated(), tmp_path)
    assert workers.wait(0.3) == []
    (tmp_path / "go").touch()
    assert outcome_of(workers).outputs == {"f": 1}
    assert pids(tmp_path / "starts") == [pid]
    until(lambda: gone(pid))
    assert not (tmp_path / "runs/.pending").exists()


def test_a_run_that_ended_meanwhile_is_collected(gated, coordinator, tmp_path, pids, until, gone):
    first = coordinator(gated())
    [pid] = pids(tmp_path / "starts")
    kill(first)
    (tmp_path / "go").touch()
    until(lambda: gone(pid))
    assert outcome_of(resume(gated(), tmp_path, count=1)).outputs == {"f": 1}
    assert pids(tmp_path / "starts") == [pid]


def test_the_timeout_holds_without_a_coordinator(gated, coordinator, tmp_path, pids, until, gone):
    first = coordinator(gated(1))
    [pid] = pids(tmp_path / "starts")
    assert first.wait() == -signal.SIGKILL
    until(lambda: gone(pid))
    assert outcome_of(resume(gated(1), tmp_path)).reason == "timeout: no result after 1 s"
    assert pids(tmp_path / "starts") == [pid]


def test_an_outcome_is_offered_until_it_is_stored(gated, tmp_path, pids):
    (tmp_path / "go").touch()
    for _ in range(2):
        workers = resume(gated(), tmp_path)
        assert workers.wait(60)[0][1].cause is None
        workers.close()
    assert len(pids(tmp_path / "starts")) == 1
    workers.release(Job("job-1", 1, {}))
    assert outcome_of(resume(gated(), tmp_path)).cause is None
    assert len(pids(tmp_path / "starts")) == 2


def test_closing_ends_running_work_and_blames_no_design(gated, tmp_path, pids, gone):
    workers = resume(gated(), tmp_path)
    [pid] = pids(tmp_path / "starts")
    assert workers.close() == [] and gone(pid)
    (tmp_path / "go").touch()
    assert outcome_of(resume(gated(), tmp_path)).cause is None


def test_the_true_exit_status_is_collected(command, coordinator, tmp_path, pids, until, gone):
    simulator = command(
        "echo $$ > ../pid; echo f = 1; until test -e ../go; do sleep .02; done; exit 7"
    )
    first = coordinator(simulator)
    [pid] = pids(tmp_path / "runs/pid")
    kill(first)
    (tmp_path / "runs/go").touch()
    until(lambda: gone(pid))
    outcome = outcome_of(resume(simulator, tmp_path))
    assert (outcome.cause, Path(outcome.folder).name) == (Cause.ERROR, "0001")
    assert "status 7" in outcome.reason


@pytest.mark.parametrize("gated", ["command"], indirect=True)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_supervisor_is_trouble_and_leaves_no_solver(gated, tmp_path, pids, gone, number):
    workers = resume(gated(), tmp_path)
    [pid] = pids(tmp_path / "starts")
    psutil.Process(pid).parent().send_signal(number)
    assert outcome_of(workers).cause is Cause.MACHINE and gone(pid)


@on_linux
@pytest.mark.parametrize("gated", ["command"], indirect=True)
def test_a_supervisor_hears_a_signal_whichever_thread_is_offered_it(gated, tmp_path, pids, gone):
    workers = resume(gated(), tmp_path)
    [pid] = pids(tmp_path / "starts")
    supervisor = psutil.Process(pid).parent()
    [watcher] = {thread.id for thread in supervisor.threads()} - {supervisor.pid}
    os.kill(watcher, signal.SIGTERM)  # it is for the whole process, but this thread comes first
    assert outcome_of(workers).cause is Cause.MACHINE and gone(pid)


@on_linux
def test_a_solver_whose_main_thread_has_ended_is_ended_too(command, tmp_path, pids, until, gone):
    script = """
import ctypes, os, threading, time
threading.Thread(target=time.sleep, args=[99]).start()
print(os.getpid(), file=open("../pid", "w"), flush=True)
ctypes.CDLL(None).pthread_exit(None)
"""
    workers = resume(command([sys.executable, "-c", script]), tmp_path)
    [pid] = pids(tmp_path / "runs/pid")
    until(lambda: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    assert not gone(pid)
    assert workers.close() == [] and gone(pid)


def test_a_job_that_no_longer_counts_is_ended(gated, coordinator, tmp_path, pids, until, gone):
    first = coordinator(gated())
    [pid] = pids(tmp_path / "starts")
    kill(first)
    tickets.discard_all(tmp_path / "runs", {"another"})
    assert tickets.Ticket("job-1", tmp_path / "runs").wanted
    tickets.discard_all(tmp_path / "runs", {"job-1"})
    assert until(lambda: gone(pid))


@pytest.mark.parametrize("count", [1, 2])
def test_a_job_that_may_not_start_is_only_collected(gated, tmp_path, pids, count):
    (tmp_path / "go").touch()
    first = resume(gated(), tmp_path, count)
    assert first.wait(60)[0][1].cause is None
    first.close()
    for cause in (None, Cause.MACHINE):
        workers = open_backend(gated(), count, runs=tmp_path / "runs")
        workers.submit(Job("job-1", 1, {"x": 1.5}, may_start=False))
        assert outcome_of(workers).cause is cause
    assert len(pids(tmp_path / "starts")) == 1


@pytest.mark.parametrize("gated", ["function"], indirect=True)
def test_an_orphan_with_nowhere_to_leave_a_result_exits(
    gated, coordinator, tmp_path, pids, until, gone
):
    first = coordinator(gated(), folder=None)
    [pid] = pids(tmp_path / "starts")
    kill(first)
    assert until(lambda: gone(pid))


@pytest.mark.parametrize("host", ["another-host", os.uname().nodename])
def test_a_silent_owner_elsewhere_or_with_a_reused_pid_is_given_up(tmp_path, monkeypatch, host):
    monkeypatch.setattr(tickets, "SILENCE", 0.1)
    ticket = tickets.Ticket("job-1", tmp_path)
    ticket.issue()
    Path(f"{ticket.path}.owner").write_text(f"{host} {os.getpid()} 0")
    assert ticket.follow() is None


def test_a_receipt_that_cannot_be_written_is_trouble(command, tmp_path):
    fill_disk = 'for t in ../.pending/*.owner; do ln -s /dev/full "${t%owner}part"; done'
    outcome = outcome_of(resume(command(f"echo f = 1; {fill_disk}"), tmp_path))
    assert outcome.cause is Cause.MACHINE and "No space left" in outcome.reason


def test_a_label_goes_into_the_name_of_the_folder(command, tmp_path):
    workers, names = open_backend(command("echo f = 1"), runs=tmp_path / "runs"), []
    for i, label in enumerate(["fast", "fast", "../125 °C"]):
        workers.submit(Job(f"job-{i}", 7, {"x": 1.5}, label=label))
        names.append(Path(workers.wait(60)[0][1].folder).name)
    assert names == ["0007-fast", "0007-fast-2", "0007-___125__C"]
