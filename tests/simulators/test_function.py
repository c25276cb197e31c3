import ctypes
import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import namedtuple
from dataclasses import make_dataclass
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from saea import InputError
from saea.backends.backend import Job
from saea.backends.opening import open_backend, run_once
from saea.curves import Curve
from saea.record import Cause
from saea.simulators.function import Function, call


def finish(workers, designs):
    for id, design in enumerate(designs):
        workers.submit(Job(f"job-{id}", id, design))
    outcomes = {}
    while len(outcomes) < len(designs):
        for job, outcome in workers.wait():
            outcomes[job.id] = outcome
            workers.release(job)
    return [outcomes[id] for id in range(len(designs))]


def test_one_worker_is_the_calling_process_and_imports_nothing_heavy():
    script = """
import os, sys
from saea.backends.opening import open_backend, run_once
from saea.backends.backend import Job
from saea.simulators.function import Function
workers = open_backend(Function(lambda design: {"pid": os.getpid()}))
workers.submit(Job("job-1", 1, {}))
assert workers.wait()[0][1].outputs == {"pid": os.getpid()}
print({"cloudpickle", "distributed", "loky", "numpy", "psutil", "subprocess"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    "returned",
    [
        {"f": np.float32(1.5), "n": np.int64(2), "v": np.array([1, 2]), "on": np.True_},
        pd.Series({"f": np.float64(1.5), "n": np.array(2), "v": (1, 2), "on": True}),
        namedtuple("Outputs", "f n v on")(1.5, 2, [1, 2], True),
        make_dataclass("Outputs", ["f", "n", "v", "on"])(Fraction(3, 2), 2, [1, 2], True),
        SimpleNamespace(f=1.5, n=2, v=[1, 2], on=True),
    ],
)
def test_outputs_become_plain(returned):
    outputs = call(lambda design: returned, {}).outputs
    assert outputs == {"f": 1.5, "n": 2, "v": [1, 2], "on": True}
    assert list(map(type, outputs.values())) == [float, int, Curve, bool]


def test_no_output_is_so_awkward_as_to_lose_the_others():
    class Awkward:
        items = tolist = __float__ = __str__ = lambda self: 1 / 0

    returned = {"f": 1.5, "odd": Awkward(), "class": dict, "big": 10**5000, "q": Fraction(10**400)}
    returned |= {"self": returned, "loop": [returned]}
    outputs = json.loads(json.dumps(call(lambda design: returned, {}).outputs))
    assert outputs["f"] == 1.5
    assert {type(outputs[name]) for name in ("odd", "class", "big", "q", "self")} == {str}


def test_the_function_shares_no_dict_with_the_study():
    design, reused = {"x": 1}, {"f": 1}
    outcome = call(lambda given: given.clear() or reused, design)
    reused["f"] = 2
    assert (design, outcome.outputs) == ({"x": 1}, {"f": 1})


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (ValueError("no mesh"), Cause.ERROR),
        (SystemExit("no mesh"), Cause.ERROR),
        (OSError(errno.ENOSPC, "no mesh"), Cause.MACHINE),
        (MemoryError("no mesh"), Cause.MACHINE),
        (ModuleNotFoundError("no mesh"), Cause.SETUP),
        (InputError("no mesh"), Cause.SETUP),
        (NameError("no mesh"), Cause.BUG),
        (TypeError("no mesh"), Cause.ERROR),
    ],
)
def test_exceptions(error, cause):
    def simulate(design):
        raise error

    outcome = call(simulate, {})
    assert outcome.cause == cause and "no mesh" in outcome.reason


def test_a_wrong_return_and_an_interrupt():
    assert "returned [1, 2], not a dict" in call(lambda design: [1, 2], {}).reason
    causes = [call(one, {}).cause for one in (lambda: 1, list, lambda d: None, lambda d: np.nan)]
    assert causes == [Cause.BUG, Cause.BUG, Cause.ERROR, Cause.ERROR]
    with pytest.raises(KeyboardInterrupt):
        call(lambda design: signal.default_int_handler(2, None), {})


def test_a_death_costs_only_its_own_design(tmp_path):
    go = tmp_path / "go"

    def simulate(design):
        if design["end"] == "segfault":
            ctypes.string_at(0)
        if design["end"] == "exit":
            os._exit(3)
        if design["end"] == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        while not go.exists():
            time.sleep(0.01)
        return {"pid": os.getpid()}

    workers = open_backend(Function(simulate), 4, runs=tmp_path / "runs")
    workers.submit(Job("job-9", 9, {"end": "well"}))
    segfault, exited, killed = finish(workers, [{"end": e} for e in ("segfault", "exit", "killed")])
    assert (segfault.cause, exited.cause, killed.cause) == (Cause.ERROR, Cause.ERROR, Cause.MACHINE)
    assert "SIGSEGV" in segfault.reason and "in simulate" in segfault.message
    assert "exit 3" in exited.reason
    go.touch()
    [(_, neighbour)] = workers.wait()
    assert neighbour.cause is None
    assert finish(workers, [{"end": "well"}])[0].outputs == neighbour.outputs  # the same process
    workers.close()


def test_a_worker_killed_while_idle_costs_nothing(gone):
    workers = open_backend(Function(lambda design: {"pid": os.getpid()}), 2)
    first = finish(workers, [{}])[0].outputs["pid"]
    os.kill(first, signal.SIGKILL)  # it is still dying when the next design comes
    second = finish(workers, [{}])[0].outputs["pid"]
    workers.close()
    assert second != first and gone(second)


def test_a_timeout_ends_the_function_and_what_it_started(tmp_path, gone, pids):
    def simulate(design):
        signal.signal(signal.SIGTERM, lambda *_: None)
        child = subprocess.Popen(["sleep", "99"], start_new_session=True)
        (tmp_path / "pids").write_text(f"{os.getpid()}\n{child.pid}\n")
        child.wait()
        return {"f": 1}

    outcome = run_once(Function(simulate, timeout=0.5), {}, tmp_path / "runs")
    assert (outcome.cause, outcome.reason) == (Cause.ERROR, "timeout: no result after 0.5 s")
    assert gone(*pids(tmp_path / "pids", 2))
    assert not (tmp_path / "runs").exists()


def test_workers_inherit_the_environment_unchanged(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    outcome = run_once(Function(lambda design: dict(os.environ), timeout=60), {})
    assert {name: outcome.outputs.get(name) for name in os.environ} == dict(os.environ)
    assert not any("THREADS" in name for name in outcome.outputs.keys() - os.environ.keys())


def test_a_notebooks_function_and_a_script_with_no_main_guard(tmp_path):
    script = """
import multiprocessing
from saea.backends.opening import open_backend, run_once
from saea.backends.backend import Job
from saea.simulators.function import Function
print("started")
scale = 3
class Model:
    def run(self, x):
        with multiprocessing.Pool(1) as pool:
            return scale * pool.apply(abs, [x])
workers = open_backend(Function(lambda design: {"f": Model().run(design["x"])}), 2)
workers.submit(Job("job-1", 1, {"x": -2}))
print(workers.wait()[0][1].outputs)
workers.close()
"""
    (tmp_path / "script.py").write_text(script)
    for argv in (["-c", script], ["script.py"]):
        done = subprocess.run([sys.executable, *argv], cwd=tmp_path, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == ("started\n{'f': 6}\n", "")


def test_what_cannot_be_sent_is_refused_at_once():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to a worker"):
        open_backend(Function(lambda design: {"f": lock.locked()}), 2)


def test_a_module_edited_in_mid_study_is_not_mixed_in(tmp_path, monkeypatch):
    (tmp_path / "edited_model.py").write_text("def simulate(design): return {'f': 1}")
    monkeypatch.syspath_prepend(tmp_path)
    workers = open_backend(Function(__import__("edited_model").simulate), 2)
    (tmp_path / "edited_model.py").write_text("def simulate(design): return {'f': 22}")
    [outcome] = finish(workers, [{}])
    workers.close()
    assert outcome.cause is Cause.SETUP and "edited_model.py changed" in outcome.reason
