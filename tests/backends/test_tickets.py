"""Runs that outlive their coordinator."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from saea.backends import tickets
from saea.backends.workers import as_simulator, open_workers


@pytest.fixture(params=["command", "function"])
def gated(request, command, tmp_path):
    """Makes a simulator that logs its pid, and gives f = 1 once the file `go` exists."""
    starts, go = tmp_path / "starts", tmp_path / "go"

    def simulate(design):
        with starts.open("a") as file:
            file.write(f"{os.getpid()}\n")
        while not go.exists():
            time.sleep(0.01)
        return {"f": 1}

    script = f"echo $$ >> {starts}; until test -e {go}; do sleep 0.02; done; echo f = 1"
    simulator = command(script) if request.param == "command" else simulate
    return lambda timeout=None: as_simulator(simulator, timeout)


def resume(simulator, tmp_path, count=2, x=1.5):
    workers = open_workers(simulator, count, folder=tmp_path / "runs")
    workers.submit(1, {"x": x})
    return workers


def outcome_of(workers):
    [(id, outcome)] = workers.wait(60)
    workers.stored(id)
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
    kill(first)
    until(lambda: gone(pid))
    assert outcome_of(resume(gated(1), tmp_path)).reason == "timeout: no result after 1 s"
    assert pids(tmp_path / "starts") == [pid]


def test_an_outcome_is_offered_until_it_is_stored(gated, tmp_path, pids):
    (tmp_path / "go").touch()
    for _ in range(2):
        workers = resume(gated(), tmp_path)
        assert workers.wait(60)[0][1].kind == "ok"
        workers.close()
    assert len(pids(tmp_path / "starts")) == 1
    open_workers(gated(), 2, folder=tmp_path / "runs").stored(1)
    assert outcome_of(resume(gated(), tmp_path)).kind == "ok"
    assert len(pids(tmp_path / "starts")) == 2


def test_closing_ends_running_work_and_blames_no_design(gated, tmp_path, pids, gone):
    workers = resume(gated(), tmp_path)
    [pid] = pids(tmp_path / "starts")
    assert workers.close() == [] and gone(pid)
    (tmp_path / "go").touch()
    assert outcome_of(resume(gated(), tmp_path)).kind == "ok"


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
    assert (outcome.kind, Path(outcome.folder).name) == ("failed", "0001")
    assert "status 7" in outcome.reason


@pytest.mark.parametrize("gated", ["command"], indirect=True)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_supervisor_is_trouble_and_leaves_no_solver(gated, tmp_path, pids, gone, number):
    workers = resume(gated(), tmp_path)
    [pid] = pids(tmp_path / "starts")
    psutil.Process(pid).parent().send_signal(number)
    assert outcome_of(workers).kind == "trouble" and gone(pid)


@pytest.mark.parametrize("gated", ["command"], indirect=True)
@pytest.mark.parametrize("change", ["design", "simulator"])
def test_another_run_is_ended_not_collected(gated, command, tmp_path, pids, until, gone, change):
    resume(gated(), tmp_path).close(leave=True)
    [pid] = pids(tmp_path / "starts")
    if change == "simulator":
        assert outcome_of(resume(command("echo f = 2"), tmp_path)).outputs == {"f": 2}
    else:
        workers = resume(gated(), tmp_path, x=2.5)
        pids(tmp_path / "starts", 2)
        until(lambda: gone(pid))
        workers.close()
    until(lambda: gone(pid))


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
    ticket = tickets.Ticket.of(1, tmp_path)
    ticket.issue()
    Path(f"{ticket.path}.owner").write_text(f"{host} {os.getpid()} 0")
    assert ticket.follow() is None


def test_a_receipt_that_cannot_be_written_is_trouble(command, tmp_path):
    fill_disk = 'for t in ../.pending/*.owner; do ln -s /dev/full "${t%owner}part"; done'
    outcome = outcome_of(resume(command(f"echo f = 1; {fill_disk}"), tmp_path))
    assert outcome.kind == "trouble" and "No space left" in outcome.reason
