import io
import os
import signal
import sqlite3
import sys
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import saea
from saea.coordinator import loop, progress, recovery
from saea.history.lock import request_stop
from saea.history.status import read_status
from saea.history.store import StoreError
from tests.rig import X, answer, counted, crash, designs, run, statuses, until


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(3) as threads:
        yield threads


def test_a_design_is_stored_before_it_starts_and_its_result_as_it_ends():
    def look(call, design):
        stored = saea.load("a.db")
        seen.append(
            (statuses(stored), designs(stored)[-1] == design, read_status(Path("a.db")).running)
        )

    seen = []
    run(counted(look)[0], 3, path="a.db")
    assert seen == [(["ok"] * i + ["pending"], True, 1) for i in range(3)]


@pytest.mark.parametrize("method", ["saea", "nsga2"])
def test_a_free_worker_does_not_wait_for_a_slow_one(method, pool):
    simulate, calls = counted(
        lambda call, design: call == 1 and not until(lambda: len(calls) == 16)
    )
    result = run(simulate, 16, executor=pool, method=method)
    assert statuses(result) == ["ok"] * 16
    assert len({tuple(one.values()) for one in calls}) == len(calls) == 16


@pytest.mark.parametrize("method", ["saea", "nsga2"])
def test_batches_repeat_whatever_the_finishing_order_and_across_a_restart(method, pool):
    def slow_if(name):
        return lambda design: time.sleep(0.02 * design[name]) or answer(design)

    options = {"method": method, "executor": pool, "workers": 3, "batch": True}
    first = designs(run(slow_if("x"), 18, **options))
    assert designs(run(slow_if("y"), 18, **options)) == first
    simulate, _ = counted(lambda call, design: call == 14 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        run(simulate, 18, method=method, batch=3, path="a.db")
    assert designs(run(simulate, 18, path="a.db", **options)) == first


def test_a_segfault_in_a_worker_fails_that_one_design():
    def simulate(design):
        if design["x"] == 0.5:
            import faulthandler

            faulthandler.disable()
            os.kill(os.getpid(), signal.SIGSEGV)
        return {"cost": design["x"], "loss": design["y"]}

    result = run(simulate, 6, workers=2, initial=[[0.5, 0.5]])
    assert statuses(result) == ["failed"] + ["ok"] * 5 and "SIGSEGV" in result.records[0].reason


def test_ctrl_c_without_a_path_hands_over_what_was_paid_for(capsys):
    simulate, _ = counted(lambda call, design: call == 4 and signal.raise_signal(signal.SIGINT))
    result = run(simulate, 10)
    assert statuses(result) == ["ok"] * 3 + ["pending"] and not any(Path().iterdir())
    assert "Interrupted by Ctrl-C. 3 of 10 done. Go on with initial=" in capsys.readouterr().err
    assert statuses(run(simulate, 7, initial=result.evaluations)) == ["ok"] * 10
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_failure_that_ctrl_c_caused_is_not_recorded():
    def swallow(call, design):
        try:
            return call == 2 and signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            crash()

    assert statuses(run(counted(swallow)[0], 5)) == ["ok", "pending"]


def test_ctrl_c_while_a_result_is_being_stored_waits_for_it():
    def judge(row):
        heat = row["heat"]
        if signals:
            signal.raise_signal(signals.pop())
        return heat - 9

    signals = [signal.SIGINT]
    problem = saea.Problem(X, {"cost": "min"}, [judge])
    with pytest.raises(KeyboardInterrupt):
        run(answer, 5, problem, path="a.db")
    assert statuses(saea.load("a.db")) == ["ok"]


def test_sigterm_without_a_path_leaves_a_file_and_exits(capsys):
    simulate, _ = counted(lambda call, design: call == 4 and signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        run(simulate, 10)
    (file,) = map(str, Path().iterdir())
    assert file in capsys.readouterr().err
    assert designs(run(simulate, 10, path=file)) == designs(run(answer, 10))


def test_a_costly_call_without_a_path_keeps_a_recovery_file(monkeypatch, capsys):
    def look(call, design):
        time.sleep(0.02)
        if call == 5:
            stored.extend(statuses(saea.load(*Path().glob("*.db"))))

    stored = []
    monkeypatch.setattr(recovery, "AFTER", 0.05)
    simulate, _ = counted(look)
    result = run(simulate, 6)
    (file,) = map(str, Path().iterdir())
    assert file in capsys.readouterr().err
    assert stored == ["ok"] * 4 + ["pending"] and saea.load(file).records == result.records


def test_an_unexpected_error_carries_the_results(monkeypatch):
    def sabotage(call, design):
        if call == 3:
            monkeypatch.setattr("saea.search.optimiser.Optimiser.propose", lambda *_: crash("bug"))

    with pytest.raises(RuntimeError, match="bug") as caught:
        run(counted(sabotage)[0], 9, method="saea")
    assert statuses(caught.value.result) == ["ok"] * 3


def test_max_time_lets_the_running_work_finish_and_returns(capsys):
    result = run(lambda design: time.sleep(0.05) or answer(design), 1000, max_time=0.1)
    assert set(statuses(result)) <= {"ok"} and len(result.records) <= 2
    assert "max_time" in result.stopped and "Go on" in capsys.readouterr().err


def test_a_request_to_stop_lets_running_work_finish_and_is_then_forgotten(
    pool, tmp_path, monkeypatch
):
    said = io.StringIO()  # capsys loses what is written while it is being read
    monkeypatch.setattr(sys, "stderr", said)

    def hold(call, design):
        if call == 3:
            request_stop(tmp_path / "a.db")
        until(lambda: "Waiting for 3 runs" in said.getvalue())

    simulate, _ = counted(hold)
    assert statuses(run(simulate, 9, executor=pool, path="a.db")) == ["ok"] * 3
    request_stop(tmp_path / "a.db")
    assert statuses(run(simulate, 9, executor=pool, path="a.db")) == ["ok"] * 9


def test_results_are_rescued_when_the_store_s_disk_is_full(monkeypatch):
    def limited(*arguments, **options):
        connections.append(connect(*arguments, **options))
        return connections[-1]

    def fill(call, design):
        if call == 3:
            connections[-1].execute("PRAGMA max_page_count = 1")
            return answer(design) | {"log": "x" * 100_000}
        return None

    connections, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", limited)
    monkeypatch.setattr(loop, "COMMIT_PAUSES", (0.0,))
    simulate, calls = counted(fill)
    with pytest.raises(StoreError, match=r"disk is full.*saea-recovery"):
        run(simulate, 6, path="a.db")
    assert statuses(saea.load("a.db")) == ["ok", "ok", "pending"]
    next(Path().glob("saea-recovery-*.db")).replace("a.db")
    assert statuses(run(simulate, 6, path="a.db")) == ["ok"] * 6 and len(calls) == 6


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_only_a_long_run_on_a_terminal_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_START", 0)
    run(answer, 3)
    assert capsys.readouterr() == ("", "")
    for quiet, shown in ((0, True), (1e9, False)):
        monkeypatch.setattr(progress, "QUIET_START", quiet)
        monkeypatch.setattr(sys, "stderr", Terminal())
        front = len(run(counted(lambda call, design: call == 2 and crash())[0], 5).front)
        assert (f"5/5 done, 0 running, 1 failed, front {front}" in sys.stderr.getvalue()) == shown


def test_a_notebook_gets_one_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    run(answer, 5, progress=True)
    out = capsys.readouterr().out
    assert out.count("\n") == 1 and out.split("\r")[-1].startswith("5/5 done")


def test_a_log_gets_plain_lines_with_the_time_left():
    log = io.StringIO()

    def fault(call, design):
        time.sleep(0.01)
        return crash() if call == 2 else call == 4 and signal.raise_signal(signal.SIGINT)

    run(counted(fault)[0], 1000, progress=log)
    lines = log.getvalue().splitlines()
    assert len(lines) == 3 and "\x1b" not in log.getvalue() and lines[2].endswith(" left")
    assert "run 2 failed (RuntimeError: solver diverged)" in lines[1]
    assert "2/1000 done, 0 running, 1 failed, front 1" in lines[1]


def test_a_closed_pipe_does_not_end_a_study():
    read, write = os.pipe()
    os.close(read)
    with io.TextIOWrapper(open(write, "wb", buffering=0), write_through=True) as pipe:  # noqa: PTH123
        assert len(run(answer, 4, progress=pipe).records) == 4
