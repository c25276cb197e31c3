"""Worker processes, and runs that outlive their coordinator."""

import faulthandler
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

import saea
from saea.backends import tickets
from saea.backends.backend import Job
from saea.backends.opening import open_backend, run_once
from saea.record import Cause
from saea.simulators.function import Function

GATE = """
import os, pathlib, time
here = pathlib.Path(__file__).parent
print(os.getpid(), file=open(here / "starts", "a"), flush=True)
while not (here / "go").exists():
    time.sleep(0.05)
print("f = 1")
"""


@pytest.fixture(params=["command", "function"])
def gated(request, command, tmp_path):
    """Makes a simulator whose solver logs its pid, and prints f = 1 once the file `go` exists."""
    script = tmp_path / "gate.py"
    script.write_text(GATE)
    (tmp_path / "solve.bat").write_text("@%1 %2")

    def simulate(design):
        subprocess.run([sys.executable, script], check=True)
        return {"f": 1}

    if request.param == "command":
        return lambda timeout=None: command(["solve", "{{python}}", "gate.py"], timeout=timeout)
    return lambda timeout=None: Function(simulate, timeout)


@pytest.fixture
def orphan(coordinator, tmp_path, pids):
    """Starts a run and kills its coordinator. Returns the solver's pid."""

    def start(simulator, **options):
        first = coordinator(simulator, **options)
        [pid] = pids(tmp_path / "starts")
        first.kill()
        first.wait()
        return pid

    return start


def resume(simulator, tmp_path):
    workers = open_backend(simulator, 2, runs=tmp_path / "runs")
    workers.submit(Job("job-1", 1, {"x": 1.5}))
    return workers


def outcome_of(workers):
    [(job, outcome)] = workers.wait(60)
    workers.release(job)
    workers.close()
    return outcome


def test_a_live_run_is_waited_for(gated, orphan, tmp_path, pids):
    pid = orphan(gated())
    workers = resume(gated(), tmp_path)
    assert workers.wait(1) == []
    (tmp_path / "go").touch()
    assert outcome_of(workers).outputs == {"f": 1}
    assert pids(tmp_path / "starts") == [pid]


def test_the_timeout_holds_without_a_coordinator(gated, orphan, tmp_path, pids, until, gone):
    pid = orphan(gated(5))
    until(lambda: gone(pid))
    assert outcome_of(resume(gated(5), tmp_path)).reason == "timeout: no result after 5 s"
    assert pids(tmp_path / "starts") == [pid]


def test_a_job_that_no_longer_counts_is_ended(gated, orphan, tmp_path, until, gone):
    pid = orphan(gated())
    tickets.discard_all(tmp_path / "runs", {"job-1"})
    assert until(lambda: gone(pid))


def test_closing_ends_running_work_and_blames_no_design(gated, tmp_path, pids, gone):
    workers = resume(gated(), tmp_path)
    [pid] = pids(tmp_path / "starts")
    assert workers.close() == [] and gone(pid)


@pytest.mark.parametrize("gated", ["command"], indirect=True)
def test_a_killed_supervisor_is_trouble_and_leaves_no_solver(gated, tmp_path, pids, until, gone):
    workers = resume(gated(), tmp_path)
    [pid] = pids(tmp_path / "starts")
    psutil.Process(int((tmp_path / "runs/.pending/job-1.owner").read_text().split()[1])).kill()
    assert outcome_of(workers)[:2] == (Cause.MACHINE, "the run was ended")
    assert until(lambda: gone(pid))


@pytest.mark.parametrize("gated", ["function"], indirect=True)
def test_a_timeout_ends_the_function_and_what_it_started(gated, tmp_path, pids, gone):
    assert run_once(gated(5), {}, tmp_path / "runs").reason == "timeout: no result after 5 s"
    assert gone(*pids(tmp_path / "starts"))


def test_a_crash_costs_only_its_own_design():
    def simulate(design):
        if design["crash"]:
            faulthandler._read_null()
        return {"prefix": sys.prefix}

    workers = open_backend(Function(simulate), 2)
    for id in (0, 1):
        workers.submit(Job(f"job-{id}", id, {"crash": id}))
    outcomes = {job.id: outcome for _ in range(2) for job, outcome in workers.wait()}
    workers.close()
    assert outcomes[0].outputs == {"prefix": sys.prefix}
    assert outcomes[1].cause is Cause.ERROR and "access violation" in outcomes[1].reason
    assert "in simulate" in outcomes[1].message


def test_what_a_worker_prints_is_seen_once(problem, capsys):
    def simulate(design):
        print("ΔT → 0")
        print("a warning", file=sys.stderr)
        return {"f": design["x"]}

    saea.minimize(simulate, problem, budget=3, timeout=60, method="nsga2", progress=False)
    assert capsys.readouterr() == (3 * "ΔT → 0\n", 3 * "a warning\n")


def test_a_worker_may_run_commands_though_nothing_can_leave_its_job(command):
    solver = command("echo f = {{x}}")
    assert run_once(Function(lambda x: solver(x), timeout=60), {"x": 2.0}).outputs == {"f": 2}


def test_a_file_that_is_open_for_a_moment_is_waited_for(tmp_path):
    ticket = tickets.Ticket("job-1", tmp_path)
    ticket.issue()
    threading.Timer(0.2, Path(f"{ticket.path}.wanted").open().close).start()  # noqa: SIM115
    ticket.cancel()
    assert not ticket.wanted
