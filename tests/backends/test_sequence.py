"""Runs of several steps that are stopped early, or killed on the way."""

import signal
from pathlib import Path

import psutil
import pytest

import saea
from saea.record import Cause
from tests.backends.test_tickets import kill, outcome_of, resume

WAIT = "echo $$ >> ../starts; until test -e ../go; do sleep 0.02; done"


@pytest.fixture
def three(problem, tmp_path):
    """Makes a simulator whose second step waits for runs/go. Each step logs that it ran."""

    def make(solve="echo 1 >> log", **keys):
        scripts = {
            "mesh": "echo 2 > mesh; echo g = 7",
            "solve": f"mkdir sub; {solve}; {WAIT}",
            "post": "echo F: $(cat mesh)$(wc -l < log)",
        }
        steps = [{"name": x, "command": f"echo {x} >> ../ran; {y}"} for x, y in scripts.items()]
        keys = {"patterns": {"f": "F:"}} | keys
        return saea.Command(problem, steps=steps, shell=True, base=tmp_path, **keys)

    make.ran = lambda: (tmp_path / "runs/ran").read_text().split()
    make.go = lambda: (tmp_path / "runs/go").touch()
    return make


def test_the_steps_go_on_without_a_coordinator(three, coordinator, tmp_path, pids, until):
    first = coordinator(three())
    pids(tmp_path / "runs/starts")
    kill(first)
    three.go()
    until((tmp_path / "runs/.pending/job-1.receipt").exists)
    outcome = outcome_of(resume(three(patterns={"f": "F:", "h": "g ="}), tmp_path))
    assert outcome.outputs == {"g": 7, "h": 7, "f": 21}  # by the rules as they now are
    assert three.ran() == ["mesh", "solve", "post"]


@pytest.mark.parametrize("victim", ["solver", "supervisor", "all", "ctrl-c"])
def test_a_kill_repeats_no_finished_step(three, coordinator, tmp_path, pids, victim):
    first = coordinator(three()) if victim == "all" else resume(three(), tmp_path)
    solver = psutil.Process(*pids(tmp_path / "runs/starts"))
    if victim == "ctrl-c":
        assert first.close() == []
    else:
        for each in {"solver": [solver], "supervisor": [solver.parent()]}.get(victim, ()):
            each.send_signal(signal.SIGKILL)
    if victim == "all":
        kill(first)
        solver.parent().kill()
    workers = first if victim in ("solver", "supervisor") else resume(three(), tmp_path)
    pids(tmp_path / "runs/starts", 2)
    three.go()
    outcome = outcome_of(workers)
    assert outcome.outputs == {"g": 7, "f": 21}  # nothing is left of the step that was cut off
    assert three.ran() == ["mesh", "solve", "solve", "post"]
    assert Path(outcome.folder).name == "0001" and not (tmp_path / "runs/.pending").exists()


def test_a_folder_that_cannot_be_put_back_is_not_used(three, tmp_path, pids):
    workers = resume(three("echo 1 > log; sed -i s/^/1/ mesh"), tmp_path)
    psutil.Process(*pids(tmp_path / "runs/starts")).kill()
    pids(tmp_path / "runs/starts", 2)
    three.go()
    outcome = outcome_of(workers)
    assert outcome.outputs["f"] == 121 and Path(outcome.folder).name == "0001-2"


def test_lasting_trouble_is_reported(three, tmp_path):
    outcome = outcome_of(resume(three("echo no licence; exit 1", retry_if="licence"), tmp_path))
    assert outcome.cause is Cause.MACHINE and outcome.reason.startswith("step solve: retry_if")
    assert three.ran() == ["mesh", "solve", "solve", "solve"]
