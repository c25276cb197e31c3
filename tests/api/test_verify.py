import signal
from pathlib import Path

import numpy as np
import pytest

import saea
from saea.history.status import read_status
from tests.rig import GOALS, LOADS, X, counted, crash, loaded, run

PATH = Path("a.db")
BUILT = X | {"x": saea.Real(0, 1, tolerance=0.3)}


def problem(constraints=("heat <= 1.55",), variables=BUILT):
    return saea.Problem(variables, GOALS, constraints, cases=LOADS)


@pytest.fixture(autouse=True)
def simulator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate, calls = counted()
    run(simulate, 3, problem(), initial=[{"x": 1, "y": 0.5}], path=PATH)
    calls.clear()
    return simulate, calls


def test_copies_run_in_every_case_outside_the_budget_and_the_front(simulator):
    simulate, calls = simulator
    before = saea.load(PATH)
    with saea.Study(problem(), PATH) as study:
        found = study.verify(before.pick(), simulate, 40)
    x = np.array([one["x"] for one in calls if one["load"] == 1])
    assert len(calls) == 120 and x.max() > 1 and 0.07 < x.std() < 0.13
    assert (found.built, found.missed) == (40, {"heat <= 1.55": (x > 1.05).sum()})
    after, status = saea.load(PATH), read_status(PATH)
    assert (after.records, after.stopped) == (before.records, before.stopped)
    assert (status.done, status.ok, status.verified, status.state) == (3, 3, 120, "finished")
    assert after.measured_yield(1) == found
    assert saea.load(PATH, problem(["heat <= 9"])).measured_yield(1).passed == 40


def test_a_verification_resumes_and_grows_and_is_no_part_of_a_run(simulator):
    simulate, calls = simulator
    simulate.script[0] = lambda call, design: call == 5 and signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), saea.Study(problem(), PATH, on_change="keep") as study:
        study.verify(1, simulate, 4)
    assert read_status(PATH).to_verify == 8
    run(simulate, 3, problem(), path=PATH)
    assert len(calls) == 5
    with saea.Study(problem(), PATH) as study:
        assert [study.verify(1, simulate, n).built for n in (4, 4, 6)] == [4, 4, 6]
    assert len(calls) == 19 and len({tuple(one.values()) for one in calls}) == 18


def test_a_copy_that_crashes_or_breaks_a_rule_is_a_miss(simulator):
    simulate, calls = simulator
    simulate.script[0] = lambda call, design: design["x"] < 0.9 and crash()
    with saea.Study(problem(["x <= 1.05"]), PATH, on_change="keep") as study:
        found = study.verify(1, simulate, 30)
    crashed = sum(one["x"] < 0.9 for one in calls)
    assert max(one["x"] for one in calls) <= 1.05 and len(calls) == 3 * found.passed + crashed
    assert found.missed == {"failed": crashed, "x <= 1.05": 30 - found.passed - crashed}


def test_without_a_simulator_the_copies_are_asked_for():
    with saea.Study(problem(), PATH) as study:
        assert study.verify(1, n=2) is None
        for trial in study.ask(6):
            study.tell(trial, loaded(trial.design))
        assert study.verify(1, n=2).built == 2 and len(study.result().records) == 1


def test_another_tolerance_or_simulator_is_never_mixed_in(simulator):
    with saea.Study(problem(), PATH) as study:
        study.verify(1, simulator[0], 2)
        with pytest.raises(saea.StudyChanged):
            study.verify(1, loaded, 3)
    tighter = problem(variables=X | {"x": saea.Real(0, 1, tolerance=0.1)})
    assert saea.load(PATH, tighter).measured_yield(1) is None


def test_what_cannot_be_verified_is_refused():
    with saea.Study(problem(), PATH) as study:
        study.verify(1, n=1)
        for arguments, error in [
            ({"trial": 9}, "no run 9"),
            ({"trial": 2}, "a copy of design 1"),
            ({"trial": 1, "n": 10**9}, "limit"),
            ({"trial": 1, "worker": 2}, "takes no worker"),
        ]:
            with pytest.raises(saea.InputError, match=error):
                study.verify(**arguments)
        study.exclude(1, case="light")
        with pytest.raises(saea.InputError, match="no full result"):
            study.verify(1)
    with saea.Study(problem(variables=X), PATH) as study, pytest.raises(saea.InputError):
        study.verify(1)


@pytest.mark.parametrize("digits", [0, 2])
def test_a_deck_must_show_the_scatter(digits):
    line = ["sh", "-c", f"echo cost = 1; echo loss = 1; echo heat = {{{{x:.{digits}f}}}}"]
    with saea.Study(problem(), PATH, on_change="keep") as study:
        if digits:
            assert study.verify(1, saea.Command(line, problem()), 1).passed == 1
        else:
            with pytest.raises(saea.InputError, match="x with too few digits"):
                study.verify(1, saea.Command(line, problem()), 1)
