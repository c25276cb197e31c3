"""Whole studies on a real Slurm."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

import saea
from saea.cli.main import app
from saea.history.status import read_status
from tests.backends.slurm.cluster import CPUS

# Two jobs fill the node.
STUDY = f"""
budget = 4
workers = 4
method = "nsga2"
variables.x = {{ low = 0, high = 1 }}
objectives.f = "min"
slurm = {{ poll = 0.6, options = ["-c{CPUS // 2}"] }}
[simulator]
shell = true
command = "echo $$ >> ../../starts; until test -e ../../go; do sleep .05; done; echo f = {{{{x}}}}"
"""


def saea_says(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).output


@pytest.fixture
def half_running(slurm, until, pids):
    """The process of `saea run`, once two of its jobs run and two wait."""
    slurm.have_the_cluster()
    Path("s.toml").write_text(STUDY)
    with subprocess.Popen([sys.executable, "-m", "saea", "run", "s.toml"]) as process:
        try:
            pids(Path("starts"), 2)
            until(lambda: len(slurm.jobs()) == 4)  # the status counts one before Slurm has it
            until(lambda: "2 running, 2 queued in Slurm" in str(read_status(Path("s.db"))))
            yield process
        finally:
            process.kill()


def finish():
    """Returns how often the solver was started in all."""
    Path("go").touch()
    saea_says("run", "s.toml")
    table = saea.load("s.db").evaluations
    assert list(table.f) == list(table.x) and len(table) == 4
    assert not Path("s.runs/.pending").exists()
    return Path("starts").read_text().count("\n")


def test_a_kill_of_the_coordinator_and_its_children_repeats_nothing(slurm, half_running):
    for process in [half_running, *psutil.Process(half_running.pid).children(recursive=True)]:
        with suppress(psutil.Error):
            process.kill()
    half_running.wait()
    assert finish() == len(slurm.jobs()) == 4


def test_ctrl_c_cancels_the_jobs_at_no_cost(slurm, half_running, until, pids, gone):
    half_running.send_signal(signal.SIGINT)
    assert half_running.wait() == 130
    assert not slurm.jobs("PENDING", "RUNNING")
    until(lambda: gone(*pids(Path("starts"))))
    assert read_status(Path("s.db")).done == 0
    assert finish() == 6


def test_a_stop_lets_the_running_jobs_finish_and_takes_the_others_back(slurm, half_running, until):
    saea_says("stop", "s.toml")
    until(lambda: len(slurm.jobs("CANCELLED")) == 2)
    Path("go").touch()
    assert half_running.wait() == 0
    found = read_status(Path("s.db"))
    assert (found.ok, found.failed, found.pending) == (2, 0, 2)


def test_a_refusal_stops_the_study_with_slurms_words(slurm, problem):
    slurm.wrap("sbatch", 'echo >> tried; exec "$real" "$@"')
    executor = saea.Slurm(options="--partition=nowhere")
    with pytest.raises(saea.SetupError, match="invalid partition specified: nowhere") as raised:
        saea.minimize(dict, problem, budget=50, workers=20, executor=executor)
    assert "failed" not in set(raised.value.result.evaluations.status)
    assert Path("tried").read_text() == "\n"


def test_check_runs_each_case_and_fidelity_as_a_job_of_its_own_size(slurm):
    Path("s.toml").write_text("""
        variables.x = { low = 0, high = 1 }
        objectives.f = "min"
        cases.hot = { load = 100 }
        fidelities = { coarse.set.cores = 2, fine.set.cores = 5 }
        slurm = { poll = 0.6, options = ["-c{{cores}}"] }
        simulator = { shell = true, command = "echo f = $(({{load}} + SLURM_CPUS_PER_TASK))" }
    """)
    said = saea_says("check", "s.toml")
    assert "102" in said and "105" in said and len(slurm.jobs()) == 2
