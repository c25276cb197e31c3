"""Each case and fidelity of a design is a run of its own."""

import errno
import io
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import saea
from saea import SetupError
from saea.history.history import History
from saea.history.status import read_status
from tests.rig import (
    GOALS,
    LOADED,
    LOADS,
    MESHES,
    X,
    counted,
    crash,
    loaded,
    mend,
    propose_every_run,
    retired,
    run,
    runs_of,
    statuses,
)

MESHED = saea.Problem(X, GOALS, fidelities=MESHES)
MANY = saea.Problem(X, GOALS, cases={f"c{i}": {"load": i} for i in range(30)})
POINT = {"x": 0.5, "y": 0.5}


@pytest.fixture(autouse=True)
def every_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    propose_every_run(monkeypatch)


def meshed(cost, **more):
    return saea.Problem(
        X, GOALS, fidelities=MESHES | {"coarse": saea.Fidelity({"mesh": 8}, cost)}, **more
    )


def test_a_command_runs_each_case_in_a_folder_of_its_own():
    line = ["sh", "-c", "echo cost = {{x}}; echo loss = {{load * mesh}}"]
    problem = meshed(0.5, cases={"light": LOADS["light"], "heavy": LOADS["heavy"]})
    result = run(saea.Command(line, problem), 3, problem, workers=3, path="a.db")
    assert {Path(one.folder).name: one.outputs["loss"] for one in runs_of(result)} == {
        "0001-light-coarse": 8, "0001-heavy-coarse": 24, "0001-light": 2, "0001-heavy": 6
    }  # fmt: skip
    assert result.F[:, 1].tolist() == [6] and saea.load("a.db").records == result.records


@settings(max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([0.1, 1 / 3, 0.07, 0.99]), st.integers(1, 9), st.integers(1, 4), st.booleans()
)
def test_the_budget_is_filled_and_never_exceeded(cost, budget, workers, batch):
    simulate, calls = counted()
    with ThreadPoolExecutor(workers) as pool:
        result = run(simulate, budget, meshed(cost), executor=pool, workers=workers, batch=batch)
    spent = sum(cost if one["mesh"] == 8 else 1 for one in calls)
    assert budget - 1 < spent <= budget + 1e-8 and result.stopped == "The budget is spent."
    assert sum(one.cost for one in runs_of(result)) == pytest.approx(spent)


def test_tenths_add_up_to_whole_runs(capsys):
    simulate, calls = counted()
    run(simulate, 11, meshed(0.1), path="a.db")
    status = read_status(Path("a.db"))
    assert (len(calls), status.done, status.coarse) == (20, 11, {"coarse": 10})
    run(simulate, 12, meshed(0.1), path="a.db")
    status = read_status(Path("a.db"))
    assert status.state == "finished" and 11 < status.done < 12
    assert f"{status.done}/12 done" in str(status)
    assert "Go on" not in capsys.readouterr().err


def test_a_fidelity_without_a_cost_gets_that_of_its_times_and_charges_stay():
    with saea.Study(meshed(None), "a.db") as study:
        for seconds in (2, 50, 4, 50, 1e-6, 1e9, 1):
            study.tell(study.ask()[0], loaded(POINT), seconds=seconds)
    costs = [0.1, 1, 0.04, 1, 0.06, 1, 0.01]
    assert [one.cost for one in runs_of(saea.load("a.db", meshed(0.5)))] == costs


def test_an_interrupted_study_goes_on_with_the_same_runs():
    simulate, calls = counted(lambda call, design: call == 5 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        run(simulate, 9, LOADED, path="a.db")
    assert [one.status for one in runs_of(saea.load("a.db"))] == ["ok"] * 4 + ["pending"]
    result = run(simulate, 9, LOADED, path="a.db")
    assert statuses(result) == ["ok"] * 3 and len(calls) == 10 and calls[4] == calls[5]
    assert [one.number for one in runs_of(result)] == list(range(1, 10))


def test_a_failed_design_s_queued_runs_wait_until_it_is_retried():
    simulate, calls = counted(lambda call, design: call == 1 and crash())
    log = io.StringIO()
    run(simulate, 4, LOADED, initial=[POINT], path="a.db", progress=log)
    assert [one["x"] for one in calls].count(0.5) == 1 and read_status(Path("a.db")).queued == 0
    assert "run 1 (heavy) failed" in log.getvalue()
    with saea.Study(path="a.db") as study:
        assert study.retry() == [1]
    assert statuses(run(simulate, 6, LOADED, path="a.db")) == ["ok", "ok"] and len(calls) == 7


def test_a_design_that_fails_in_many_cases_is_no_broken_setup():
    simulate, calls = counted(lambda call, design: design["x"] > 0.6 and crash())
    with ThreadPoolExecutor(2) as pool:
        result = run(simulate, 90, MANY, executor=pool, batch=30)
    assert statuses(result) == ["failed", "ok", "failed"] and len(calls) == 90


def test_a_case_that_often_fails_is_no_broken_setup():
    simulate, calls = counted(lambda call, x: x["load"] == 3 and x["x"] > 0.3 and crash())
    assert statuses(run(simulate, 150, LOADED)).count("failed") > 30 and len(calls) == 150


@pytest.mark.parametrize(
    ("problem", "name", "value", "where"),
    [(LOADED, "load", 3, "in case heavy"), (MESHED, "mesh", 8, "at fidelity coarse"),
     (MESHED, "mesh", 2, "at fidelity fine")],
)  # fmt: skip
@pytest.mark.parametrize("budget", [6, 40])
def test_a_case_or_fidelity_that_never_works_is_a_broken_setup(problem, name, value, where, budget):
    simulate, _ = counted(lambda call, design: design[name] == value and crash("no such load"))
    with pytest.raises(SetupError, match=rf"(?s)No run has worked {where}.*no such load.*Refunded"):
        run(simulate, budget, problem, path="a.db")
    assert read_status(Path("a.db")).failed == 0
    mend(simulate)
    assert "failed" not in statuses(run(simulate, budget, problem, path="a.db"))


def test_a_fidelity_that_stops_working_is_noticed_though_the_other_works():
    simulate, calls = counted(lambda call, x: call > 30 and x["mesh"] == 2 and crash("no licence"))
    with pytest.raises(SetupError, match="8 runs failed in a row at fidelity fine"):
        run(simulate, 100, MESHED, path="a.db")
    assert calls[-1]["mesh"] == 2 and calls[-1] in calls[:30]
    assert read_status(Path("a.db")).failed == 0


def test_a_check_that_passed_is_not_repeated_at_the_next_start():
    simulate, calls = counted(lambda call, x: 60 < call <= 75 and x["load"] == 3 and crash())
    for _ in range(2):
        assert statuses(run(simulate, 75, LOADED, path="a.db")).count("failed") == 5
    assert len(calls) == 76


def test_an_outage_in_mid_design_keeps_its_good_runs():
    simulate, _ = counted(lambda call, design: call > 40 and crash("licence server is down"))
    with pytest.raises(SetupError, match="worked before"):
        run(simulate, 90, LOADED, path="a.db")
    assert [one.status for one in runs_of(saea.load("a.db"))] == ["ok"] * 40 + ["pending"]
    mend(simulate)
    assert statuses(run(simulate, 90, LOADED, path="a.db")) == ["ok"] * 30


def test_machine_trouble_that_keeps_to_one_design_is_learned_as_its_crash():
    def too_large(call, design):
        if design["x"] > 0.8:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")

    result = run(counted(too_large)[0], 10, LOADED, path="a.db")
    assert [one.cause for one in result.records] == [None, None, "error", None]
    assert [why for _, why in retired(Path("a.db"))] == ["tried again"] * 3


def test_all_cases_share_the_unit_of_an_output():
    script = "[ {{load}} = 1 ] && echo loss = 1.6 V || echo loss = 200 mV; echo cost = 1"
    result = run(saea.Command(["sh", "-c", script], LOADED), 3, LOADED, path="a.db")
    assert result.F.tolist() == [[1, 1.6]]


def test_a_trial_says_what_to_run_and_takes_its_result():
    with saea.Study(meshed(0.5, cases=LOADS), "a.db") as study:
        trials = study.ask(6)
        assert [(one.id, one.case, one.fidelity) for one in trials[2:4]] == [
            (1, "heavy", "coarse"), (1, "light", "fine")
        ]  # fmt: skip
        assert trials[3].design == {"x": 0.618, "y": 0.414, "load": 1, "mesh": 2}
        study.tell(trials[3], loaded(trials[3].design))
    with saea.Study(path="a.db") as study:
        assert len(study.pending) == 5
        with pytest.raises(saea.InputError, match=r"several runs: .*1 \(heavy-coarse\)"):
            study.tell(1, loaded(POINT))
        with pytest.raises(saea.InputError, match=r"no case 'heavvy'.*heavy"):
            study.tell(1, loaded(POINT), case="heavvy")
        with pytest.raises(saea.InputError, match=r"1 \(light\) has its result"):
            study.tell(trials[3], loaded(POINT))
        study.fail(1, "no mesh", case="usual", fidelity="coarse")
        for trial in study.pending:
            study.tell(trial, loaded(trial.design))
        assert study.result().F[0, 1] == loaded(trials[5].design)["loss"]


def test_one_case_can_be_excluded_and_retried_alone():
    simulate, calls = counted()
    run(simulate, 6, LOADED, path="a.db")
    with saea.Study(path="a.db") as study:
        study.exclude(1, case="usual")
        assert statuses(study.result()) == ["failed", "ok"]
        study.retry(1, 2)
        assert len(study.history.queued) == 1 + 3
    assert statuses(run(simulate, 6, LOADED, path="a.db")) == ["ok", "ok"] and len(calls) == 10


def test_cases_run_at_the_same_time():
    def simulate(design):
        inside.append(design)
        while len(inside) < 3:
            time.sleep(0.01)
        return loaded(design)

    inside = []
    with ThreadPoolExecutor(3) as pool:
        assert statuses(run(simulate, 3, LOADED, executor=pool, path="a.db")) == ["ok"]
    assert History.read(Path("a.db")).spent == 3
