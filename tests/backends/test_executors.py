import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import saea
from saea.backends import executors
from saea.backends.backend import Job
from saea.backends.opening import open_backend
from saea.cli.main import app
from saea.record import Cause
from saea.simulators.function import Function


def one(simulator, executor, folder=None):
    if not isinstance(simulator, Function | saea.Command):
        simulator = Function(simulator)
    workers = open_backend(simulator, executor=executor, runs=folder)
    workers.submit(Job("job-1", 1, {"x": 1.5}))
    [(job, outcome)] = workers.wait(90)
    workers.release(job)
    workers.close()
    return outcome


def test_threads_need_no_pickling_and_the_executor_stays_open():
    lock = threading.Lock()
    with ThreadPoolExecutor(3) as threads:
        assert open_backend(Function(dict), executor=threads).slots == 3
        outputs = one(lambda design: {"f": lock.locked(), "pid": os.getpid()}, threads).outputs
        assert outputs == {"f": False, "pid": os.getpid()}
        assert threads.submit(abs, -1).result() == 1
    assert one(dict, threads).cause is Cause.SETUP


def test_a_process_pool_takes_a_lambda_and_says_when_it_is_dead():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert one(lambda design: {"f": design["x"]}, pool).outputs == {"f": 1.5}
        outcome = one(lambda design: os._exit(1), pool)
    assert outcome.cause is Cause.SETUP and "can run no more tasks" in outcome.reason


def test_what_is_no_executor_is_refused():
    with pytest.raises(saea.InputError, match="executor must be"):
        open_backend(Function(dict), executor=ThreadPoolExecutor)


class Elsewhere(ThreadPoolExecutor):
    """Runs each task in a new process, while the coordinator's folder is out of sight."""

    def __init__(self, hidden):
        super().__init__(1)
        self.hidden = hidden

    def submit(self, task, payload):
        return super().submit(self.apart, pickle.dumps((task, payload)))

    def apart(self, message):
        script = "import pickle, sys; task, x = pickle.load(sys.stdin.buffer)\n"
        script += "pickle.dump(task(x), sys.stdout.buffer)"
        away = self.hidden.rename(self.hidden.with_name("away"))
        try:
            env = os.environ | {"TMPDIR": str(away.parent)}
            argv = [sys.executable, "-c", script]
            return pickle.loads(subprocess.check_output(argv, input=message, env=env))
        finally:
            away.rename(self.hidden)


def test_workers_that_share_no_disk(problem, tmp_path, monkeypatch):
    base = tmp_path / "study"
    (base / "mesh").mkdir(parents=True)
    (base / "deck").write_text("{{x}}")
    (base / "far_helper.py").write_text("K = 2")
    (base / "far_model.py").write_text(
        "from far_helper import K\ndef f(d): return {'f': K}\n"
        "def where(d): return {'file': __file__}"
    )
    (base / "s.py").write_text(
        "from far_helper import K; print('f =', K * float(open('deck').read()))"
    )
    monkeypatch.syspath_prepend(base)
    line, options = ["{{python}}", "s.py"], {"base": base, "templates": "deck"}
    with Elsewhere(base) as far:
        outcome = one(saea.Command(line, problem, **options), far, base / "runs")
        assert outcome.outputs == {"f": 3}
        assert Path(outcome.folder.partition(":")[2], "stdout.log").exists()
        assert one(__import__("far_model").f, far, base / "runs").outputs == {"f": 2}
        installed = shutil.copytree(base, tmp_path / "installed")
        monkeypatch.setenv("PYTHONPATH", str(installed))
        where = one(__import__("far_model").where, far, base / "runs").outputs["file"]
        assert where == str(installed / "far_model.py")
        outcome = one(saea.Command(line, problem, **options, links="mesh"), far, base / "runs")
        assert outcome.cause is Cause.SETUP and "disk that the workers share" in outcome.reason


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    from distributed import LocalCluster

    environment = dict(os.environ)  # Dask writes its thread settings into this process's too
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    options["local_directory"] = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        executors.connect(cluster.scheduler_address) as client,
    ):
        yield client
    os.environ.clear()
    os.environ.update(environment)


def test_dask_does_not_merge_equal_calls(client):
    simulator = Function(lambda design: {"f": time.time_ns(), **design})
    workers = open_backend(simulator, executor=client)
    assert workers.slots == 2
    outputs = []
    for _ in range(2):
        workers.submit(Job("job-1", 1, {"key": "a", "priority": 2}))
        [(job, outcome)] = workers.wait(90)
        outputs.append(outcome.outputs)
        workers.release(job)
    assert outputs[0]["f"] != outputs[1]["f"] and outputs[0]["key"] == "a"


def test_timeouts_hold_inside_dask_tasks(client, command, tmp_path):
    assert "timeout" in one(Function(lambda design: time.sleep(99), 0.2), client).reason
    assert "timeout" in one(command(["sleep", "99"], timeout=0.2), client, tmp_path).reason


def test_env_overrides_the_thread_limit_that_dask_sets(client, command, tmp_path):
    simulator = command("echo f = $OMP_NUM_THREADS", env={"OMP_NUM_THREADS": 8})
    assert one(simulator, client, tmp_path).outputs == {"f": 8}


def test_a_run_outlives_its_dask_worker(client, command, tmp_path, pids):
    simulator = command("echo $$ >> ../starts; until test -e ../go; do sleep .02; done; echo f = 1")
    workers = open_backend(simulator, executor=client, runs=tmp_path)
    workers.submit(Job("job-1", 1, {"x": 1.5}))
    started = pids(tmp_path / "starts")
    os.kill(*client.run(os.getpid).values(), signal.SIGKILL)
    (tmp_path / "go").touch()
    assert workers.wait(90)[0][1].outputs == {"f": 1}
    assert pids(tmp_path / "starts") == started


def test_a_study_file_runs_on_a_scheduler(client, tmp_path):
    (tmp_path / "on_dask.py").write_text("import os\ndef f(d): return {'f': os.getppid()}")
    tables = "variables.x = { low = 0, high = 1 }\nobjectives.f = 'min'"
    (tmp_path / "s.toml").write_text(f"budget = 3\n{tables}\nsimulator.function = 'on_dask:f'")
    words = ["run", str(tmp_path / "s.toml"), "--scheduler", client.scheduler.address]
    CliRunner().invoke(app, words, catch_exceptions=False)
    assert list(saea.load(tmp_path / "s.db").evaluations.f) == [*client.run(os.getpid).values()] * 3


def test_a_task_that_keeps_losing_its_worker_is_trouble(client):
    from distributed import KilledWorker

    worker = type("Worker", (), {"address": "node1"})
    assert executors.explain(client, KilledWorker("task", worker, 3)).cause is Cause.MACHINE


def test_a_closed_client_is_a_broken_set_up(client):
    second = executors.connect(client.scheduler.address)
    second.close()
    outcome = one(dict, second)
    assert outcome.cause is Cause.SETUP and "scheduler is gone" in outcome.reason


def test_the_steps_of_a_run_outlive_their_dask_worker(client, problem, tmp_path, pids):
    waits = "echo $$ >> ../starts; until test -e ../go; do sleep .02; done"
    steps = [{"command": line} for line in ("echo $$ >> ../starts", waits, "echo f = 1")]
    simulator = saea.Command(problem, steps=steps, shell=True)
    workers = open_backend(simulator, executor=client, runs=tmp_path)
    workers.submit(Job("job-1", 1, {"x": 1.5}))
    started = pids(tmp_path / "starts", 2)
    os.kill(*client.run(os.getpid).values(), signal.SIGKILL)
    (tmp_path / "go").touch()
    assert workers.wait(90)[0][1].outputs == {"f": 1}
    assert pids(tmp_path / "starts") == started


def test_a_scheduler_file_that_is_not_there_yet_is_awaited(client, tmp_path, capsys, monkeypatch):
    file = tmp_path / "scheduler.json"
    texts = ["", f'{{"address": "{client.scheduler.address}"}}']  # Dask makes it, then fills it
    with monkeypatch.context() as patch:
        clock = SimpleNamespace(monotonic=time.monotonic)
        clock.sleep = lambda _: file.write_text(texts.pop(0))
        patch.setattr(executors, "time", clock)
        with executors.connect(str(file)) as second:
            assert second.scheduler.address == client.scheduler.address
    assert f"Waiting for a Dask scheduler to write {file}" in capsys.readouterr().err
    monkeypatch.setattr(executors, "_STARTING", 0)
    with pytest.raises(saea.SaeaError, match=r"still no .*misspelt\.json"):
        executors.connect(str(tmp_path / "misspelt.json"))


def test_a_cluster_without_workers_is_told_once_and_awaited(capsys, monkeypatch, tmp_path):
    from distributed import LocalCluster

    monkeypatch.setattr(executors, "_IDLE", 0)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, processes=False, protocol="tcp", **options) as cluster,
        executors.connect(cluster.scheduler_address) as client,
    ):
        workers = open_backend(Function(dict), 4, client)
        workers.submit(Job("job-1", 1, {"x": 1.5}))
        assert workers.wait(0.05) == workers.wait(0.05) == []
        assert capsys.readouterr().err.count("The Dask cluster has no workers") == 1
        cluster.scale(1)
        assert workers.wait(90)[0][1].outputs == {"x": 1.5}
