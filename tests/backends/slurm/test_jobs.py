"""The backend, on a real Slurm. A backend that is left behind stands for a killed coordinator."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

import saea
from saea.backends.backend import WITHDRAWN, Job
from saea.backends.opening import open_backend
from saea.backends.slurm import endings
from saea.record import Cause
from saea.simulators.function import Function
from tests.backends.slurm.cluster import CPUS, NODE

LOGGED = "echo $$ >> ../../starts"
GATED = f"{LOGGED}; until test -e ../../go; do sleep .05; done; echo f = 1"
# It ends well, with half a result, when it is told to give up.
OBLIGING = f"trap 'echo f = 0.5; exit 0' TERM; {GATED}"
FORGETFUL = '"$real" "$@" | grep -E "[|](PENDING|RUNNING|COMPLETING)[|]"; true'


@pytest.fixture
def job():
    return Job(f"1-{os.urandom(8).hex()}", 1, {"x": 1.5})


@pytest.fixture
def submit(slurm, job, tmp_path):
    def start(simulator, *options, runs="runs", job=job, **keys):
        executor = saea.Slurm(options=options, **{"poll": 0.6} | keys)
        backend = open_backend(simulator, 2, executor, tmp_path / runs)
        backend.submit(job)
        return backend

    return start


@pytest.fixture
def starts(tmp_path, pids):
    return lambda count=1: len(pids(tmp_path / "starts", count))


def outcome_of(backend):
    [(_, outcome)] = backend.wait(90)
    return outcome


def go():
    Path("go").touch()


def test_odd_text_stays_text_and_nothing_is_left(slurm, submit, command, job, tmp_path):
    text = 'a b\'; touch $(pwd)/hit "%j"'
    lines = "echo f = $SOLVER; echo cores = $SLURM_CPUS_PER_TASK; scontrol show job $SLURM_JOB_ID"
    simulator = command(f"{lines} > {tmp_path}/shown", keep="none")
    job = job._replace(design={"x": 1.5, "n": 3, "note": text})
    options = "-c {{n}}", "--comment={{note}}"
    backend = submit(
        simulator, *options, runs="it's 5%j | $x", job=job, time="90s", setup="export SOLVER=7"
    )
    outcome = outcome_of(backend)
    assert (outcome.outputs, outcome.folder) == ({"f": 7, "cores": 3}, "")
    shown = Path("shown").read_text()
    assert f"Comment={text}" in shown and "TimeLimit=00:02:00" in shown
    backend.release(job)
    backend.close()
    assert {path.name for path in tmp_path.iterdir()} == {"bin", "shown"}


MODEL = """
import os, signal
def simulate(design):
    print("meshing")
    if design["x"] > 2:
        os.kill(os.getpid(), signal.SIGSEGV)
    return {"f": [1.0, 2.0], "job": int(os.environ["SLURM_JOB_ID"]), "cwd": os.getcwd()}
"""


def test_a_function_is_a_job_and_its_crash_is_the_designs(slurm, submit, job, tmp_path):
    notebook = {"__name__": "__main__"}
    exec(MODEL, notebook)
    backend = submit(Function(notebook["simulate"]))
    outputs, [id] = outcome_of(backend).outputs, slurm.jobs()
    assert (list(outputs["f"]), outputs["job"], outputs["cwd"]) == ([1, 2], id, str(tmp_path))
    backend.submit(Job(f"{job.name}b", 2, {"x": 3}))
    assert outcome_of(backend)[:2] == (Cause.ERROR, "the worker process crashed (SIGSEGV)")
    backend.release(job)
    assert Path(f"runs/slurm/0001-{id}.log").read_text() == "meshing\n"


def test_time_in_the_queue_is_no_part_of_a_timeout(slurm, submit, command, capsys):
    backend = submit(command("echo f = 1", timeout=1), "--hold")
    assert (backend.wait(1.2), backend.waiting) == ([], 1)
    assert "Slurm's reason: JobHeld" in capsys.readouterr().err
    slurm("scontrol", "release", *slurm.jobs())
    outcome = outcome_of(backend)
    assert outcome.outputs == {"f": 1} and outcome.seconds < 1


def test_the_time_limit_fails_the_design_even_once_it_is_forgotten(
    slurm, submit, command, starts, until
):
    def ends_now():
        """Slurm refuses a time that has passed by when the request reaches it."""
        with suppress(subprocess.CalledProcessError):
            slurm("scontrol", "update", f"job={slurm.jobs()[0]}", "EndTime=now")
            return True

    backend = submit(command(OBLIGING), time="1min")
    starts()
    until(ends_now)  # seen within 30 s
    outcome = outcome_of(backend)
    assert outcome[:2] == (Cause.ERROR, "timeout: the Slurm job reached its time limit of 0:01:00")
    assert not outcome.outputs and Path(outcome.folder, "stdout.log").exists()
    slurm.wrap("squeue", FORGETFUL)
    assert "time limit" in outcome_of(submit(command(OBLIGING))).reason
    assert starts() == len(slurm.jobs()) == 1


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_cancelling_is_the_machines_trouble(slurm, submit, command, starts, is_forgotten):
    if is_forgotten:
        slurm.wrap("squeue", FORGETFUL)
    backend = submit(command(OBLIGING))
    starts()
    assert (backend.wait(0.3), backend.waiting) == ([], 0)
    slurm("scancel", *slurm.jobs())
    assert outcome_of(backend)[:2] == (Cause.MACHINE, "the Slurm job was cancelled")


def test_so_is_cancelling_in_the_queue(slurm, submit, command):
    backend = submit(command(GATED), "--hold")
    slurm("scancel", *slurm.jobs())
    assert outcome_of(backend)[:2] == (Cause.MACHINE, "the Slurm job was cancelled")


@pytest.mark.parametrize("partition", ["main", "graceful"])
def test_so_is_pre_emption(slurm, submit, command, starts, partition):
    slurm.have_the_cluster()
    backend = submit(command(["srun", "sh", "-c", OBLIGING]), f"-p{partition}")
    starts()
    slurm("sbatch", "-purgent", f"-n{CPUS}", "--wrap=true")
    assert outcome_of(backend)[:2] == (Cause.MACHINE, "the Slurm job was pre-empted")


def test_so_is_a_failed_node(slurm, submit, command, starts, configuration):
    slurm.have_the_cluster()
    backend = submit(command(OBLIGING), "--no-requeue")
    starts()
    slurm("scontrol", "update", f"node={NODE}", "state=down", "reason=test")
    try:
        assert outcome_of(backend)[:2] == (Cause.MACHINE, "a node of the Slurm job failed")
    finally:
        os.kill(int(configuration.with_name("slurmd.pid").read_text()), signal.SIGHUP)


def steps(problem, tmp_path, first):
    lines = [first, ["sh", "-c", OBLIGING]]
    return saea.Command(problem, steps=[{"command": line} for line in lines], base=tmp_path)


def test_a_requeued_job_and_a_new_one_go_on_after_the_last_good_step(
    slurm, submit, problem, tmp_path, starts, until
):
    backend = submit(steps(problem, tmp_path, ["sh", "-c", LOGGED]))
    starts(2)
    [id] = slurm.jobs()
    slurm("scontrol", "requeue", id)
    until(lambda: backend.wait(0.1) or backend.waiting)
    slurm("scontrol", "update", f"job={id}", "StartTime=now+2")
    starts(3)
    slurm("scancel", id)
    until(lambda: backend.wait(0.1) or slurm.jobs()[1:])
    go()
    assert outcome_of(backend).outputs == {"f": 1}
    assert starts() == 4


def test_a_step_that_was_told_to_give_up_is_run_again(slurm, submit, problem, tmp_path, starts):
    backend = submit(steps(problem, tmp_path, ["srun", "sh", "-c", OBLIGING]))
    starts()
    slurm("scancel", "--signal=TERM", *slurm.jobs())  # as in a pre-emption's grace time
    starts(2)
    slurm("scancel", *slurm.jobs())
    go()
    assert outcome_of(backend).outputs == {"f": 1}
    assert starts() == 4


@pytest.mark.parametrize("lost", [[], ["job"], ["job", "task", "wanted"]])
def test_a_new_coordinator_finds_the_job_in_the_queue(slurm, submit, command, job, lost):
    submit(command(GATED), "--hold")
    assert Path(f"runs/.pending/{job.name}.job").read_text() == str(*slurm.jobs())
    for suffix in lost:
        Path(f"runs/.pending/{job.name}.{suffix}").unlink()
    backend = submit(command(GATED))
    assert (backend.wait(0.3), backend.waiting, len(slurm.jobs())) == ([], 1, 1)
    backend.close()
    assert slurm.jobs("CANCELLED") == slurm.jobs()


def test_it_follows_a_job_on_a_disk_it_cannot_write_and_cancels_all_that_it_inherits(
    slurm, submit, command, job
):
    submit(command(GATED), "--hold").submit(job._replace(name=f"{job.name}b"))
    Path("runs/.pending/task.part").mkdir()
    backend = submit(command(GATED))
    assert (backend.wait(0), backend.waiting) == ([], 1)
    backend.close()
    assert len(slurm.jobs("CANCELLED")) == 2


def test_it_reads_a_forgotten_job_by_its_own_rules(slurm, submit, command, job, until):
    line = "echo f = 1; echo total 2"
    submit(command(line))
    until(lambda: slurm.jobs("COMPLETED"))
    Path(f"runs/.pending/{job.name}.job").unlink()
    slurm.wrap("squeue", FORGETFUL)
    assert outcome_of(submit(command(line))).outputs == {"f": 1}
    assert outcome_of(submit(command(line, patterns={"f": r"total (\S+)"}))).outputs == {"f": 2}
    assert len(slurm.jobs()) == 1


def test_a_silent_controller_loses_and_repeats_nothing(
    slurm, submit, command, job, starts, configuration, monkeypatch, capsys, until
):
    slurm.have_the_cluster()
    Path("impatient.conf").write_text(f"{configuration.read_text()}MessageTimeout=1\n")
    backend = submit(command(GATED))
    starts()
    controller = int(configuration.with_name("slurmctld.pid").read_text())
    with monkeypatch.context() as patch:
        patch.setenv("SLURM_CONF", str(Path("impatient.conf").absolute()))
        os.kill(controller, signal.SIGSTOP)
        try:
            backend.submit(Job(f"{job.name}b", 2, {"x": 3}))
            go()
            assert backend.wait(0.5) == []
        finally:
            os.kill(controller, signal.SIGCONT)
    finished = []
    until(lambda: finished.extend(backend.wait(1)) or finished[1:])
    assert [outcome.outputs for _, outcome in finished] == [{"f": 1}] * 2
    assert starts() == 2
    assert "Slurm does not answer" in capsys.readouterr().err


def test_a_job_that_was_submitted_twice_runs_once(slurm, submit, command, starts):
    slurm.wrap("sbatch", 'script=$(cat); for _ in 1 2; do "$real" "$@" <<< "$script"; done')
    go()
    assert outcome_of(submit(command(GATED))).outputs == {"f": 1}
    assert starts() == 1


def test_a_report_that_shows_late_is_awaited(slurm, submit, command, job, until, monkeypatch):
    backend = submit(command("echo f = 1"))
    until(lambda: slurm.jobs("COMPLETED"))
    report = Path(f"runs/.pending/{job.name}.report")
    report.rename("unseen")
    assert backend.wait(0.7) == []
    Path("unseen").rename(report)
    assert outcome_of(backend).outputs == {"f": 1}
    report.unlink()
    monkeypatch.setattr(endings, "LATE", 0)
    assert outcome_of(submit(command("echo f = 2"))).outputs == {"f": 1}  # from the receipt


def test_a_line_of_setup_that_fails_is_a_broken_set_up(submit, command):
    outcome = outcome_of(submit(command(GATED), setup=["no-module load solver", "true"]))
    assert outcome.cause is Cause.SETUP
    assert "This line of setup failed: no-module load solver" in outcome.message


def test_one_query_serves_all_jobs_at_a_bounded_rate(slurm, submit, command, job, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "urgent")
    slurm.wrap("squeue", 'echo >> asked; exec "$real" "$@"')
    started = time.monotonic()
    backend = submit(command(GATED), "--hold", poll=6)
    for number in range(2, 21):
        backend.submit(job._replace(name=f"{job.name}{number}", id=number))
    assert (backend.wait(1.5), backend.waiting) == ([], 20)
    assert Path("asked").read_text().count("\n") <= 1 + time.monotonic() - started
    backend.withdraw()
    assert [outcome for _, outcome in backend.wait(90)] == [WITHDRAWN] * 20
    monkeypatch.delenv("SQUEUE_PARTITION")
    assert len(slurm.jobs("CANCELLED")) == 20


def test_a_queued_job_that_nobody_wants_is_cancelled_but_not_by_a_copy(slurm, submit, command, job):
    first = submit(command(GATED), "--hold")
    submit(command(GATED), runs="copy").close()
    [id] = slurm.jobs("PENDING")
    first.release(job)
    submit(command(GATED), "--hold", job=job._replace(name=f"{job.name}b"))
    assert slurm.jobs("CANCELLED") == [id]


def test_a_queue_in_another_format_is_not_taken_for_an_empty_one(slurm, submit, command, capsys):
    backend = submit(command(GATED), "--hold")
    slurm.wrap("squeue", 'exec "$real" -ho "%i %j"')
    assert (backend.wait(0.6), backend.waiting) == ([], 1)
    assert "does not keep to the format" in capsys.readouterr().err


def test_in_an_allocation_a_script_that_outlives_its_solver_has_no_result(run, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    outcome = run("sleep 4; (while kill -0 $$; do :; done; sleep .01; kill $PPID) & echo f = 0.5")
    assert outcome.cause is Cause.MACHINE


def test_without_slurm_the_remedy_is_given(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(saea.SaeaError, match=r"sbatch is not on the PATH.*login node"):
        open_backend(Function(dict), executor=saea.Slurm())


@pytest.mark.parametrize("words", ["oom-kill event(s) in StepId=7.batch", "oom_kill event in"])
def test_a_job_over_its_memory_fails_the_design(tmp_path, words):
    (tmp_path / "log").write_text(f"slurmstepd: error: Detected 1 {words}")
    outcome = endings.interruption(None, None, tmp_path / "log")
    assert outcome[:2] == (Cause.ERROR, "the Slurm job ran out of memory")
