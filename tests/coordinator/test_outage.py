import errno
import math
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import saea
from saea import SetupError
from tests.rig import GOALS, X, answer, counted, crash, mend, retired, run, statuses, until


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("share", [0.3, 0.7])
@pytest.mark.parametrize("how", [crash, lambda: {"cost": math.nan}, lambda: {"cost": 1.0}])
def test_a_crash_region_is_no_broken_setup_and_costs_no_extra_run(share, how):
    for seed in range(10):
        simulate, calls = counted(lambda call, design: design["y"] < share and how())
        result = run(simulate, 80, seed=seed)
        assert len(calls) == len(result.records) == 80
        assert statuses(result) == ["failed" if one["y"] < share else "ok" for one in calls]


@pytest.mark.parametrize("method", ["saea", "nsga2"])
def test_every_early_run_failing_stops_and_spoils_nothing(method, tmp_path):
    simulate, calls = counted(lambda call, design: crash("no licence for MESHER"))
    options = {"method": method, "path": tmp_path / "a.db"}
    for sitting in (1, 2):
        with pytest.raises(SetupError, match=r"(?s)no licence for MESHER.*Refunded: 10") as caught:
            run(simulate, 16, **options)
        assert len(calls) == 10 * sitting and statuses(caught.value.result) == ["pending"]
    mend(simulate)
    mended = run(simulate, 16, **options)
    pd.testing.assert_frame_equal(mended.evaluations, run(answer, 16, method=method).evaluations)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("fault", "limit"),
    [
        (lambda call, design: crash(f"cannot open /scratch/{'ab'[call % 2]} at {call} s"), 20),
        (lambda call, design: crash(["mesh", "solver"][call % 2]), 20),
        (lambda call, design: {"cost": 1, "waste": 1}, 20),
        (lambda call, design: [1, 2], 4),
    ],
)
def test_how_many_early_failures_it_takes(fault, limit):
    simulate, calls = counted(fault)
    with pytest.raises(SetupError):
        run(simulate, 500)
    assert len(calls) == limit


def test_a_budget_that_ends_with_no_success_is_refunded_too():
    with pytest.raises(SetupError, match="3 of 3 failed"):
        run(lambda design: crash(), 3)


def test_patience_outwaits_a_problem_that_nearly_always_fails():
    simulate, _ = counted(lambda call, design: call <= 30 and crash())
    assert statuses(run(simulate, 40, patience=40)).count("failed") == 30


def test_a_known_good_result_tells_early_failures_from_a_broken_setup():
    good = {"x": 0.5, "y": 0.5}
    simulate, calls = counted(lambda call, design: design != good and crash())
    result = run(simulate, 12, initial=[good | answer(good)])
    assert statuses(result).count("failed") == 12 and calls.count(good) == 1


def test_a_misspelt_output_is_named_at_once(tmp_path):
    simulate, calls = counted(lambda call, design: call == 2 and crash())
    with pytest.raises(SetupError, match=r"(?s)never gave 'Loss'.*cost, loss, heat.*'loss'"):
        run(simulate, 100, saea.Problem(X, {"cost": "min", "Loss": "min"}), path=tmp_path / "a.db")
    assert len(calls) == 4
    assert statuses(run(simulate, 12, path=tmp_path / "a.db")) == ["ok"] * 12


def test_a_mended_function_needs_no_say_about_runs_that_never_worked(tmp_path):
    with pytest.raises(SetupError, match=r"(?s)4 of 4.*NameError"):
        run(lambda design: undefined, 100, path=tmp_path / "a.db")  # noqa: F821
    assert statuses(run(answer, 5, path=tmp_path / "a.db")) == ["ok"] * 5


def test_what_is_certainly_broken_stops_at_the_first_run():
    calls = []
    with pytest.raises(SetupError, match="returned 3 values"):
        saea.minimize(lambda x: calls.append(x) or [1, 2, 3], bounds=[(0, 1)], n_obj=2, budget=50)
    assert len(calls) == 1


@pytest.mark.parametrize(("method", "budget"), [("saea", 26), ("nsga2", 40), ("nsga2", 18)])
def test_an_outage_is_refunded_and_the_study_goes_on_as_if_there_was_none(method, budget, tmp_path):
    simulate, calls = counted(lambda call, design: call > 14 and crash("licence server is down"))
    options = {"method": method, "path": tmp_path / "a.db"}
    with pytest.raises(SetupError, match=r"(?s)worked before.*licence server is down.*same call"):
        run(simulate, budget, **options)
    assert len(calls) == min(14 + 8, budget) + 1 and calls[-1] in calls[:14]
    assert statuses(saea.load(tmp_path / "a.db")) == ["ok"] * 14 + ["pending"]
    mend(simulate)
    mended, unbroken = run(simulate, budget, **options), run(answer, budget, method=method)
    pd.testing.assert_frame_equal(mended.evaluations, unbroken.evaluations)
    assert saea.load(tmp_path / "a.db").refits == unbroken.refits


def test_a_streak_is_counted_across_a_restart(tmp_path):
    def fault(call, design):
        if call == 20:
            raise KeyboardInterrupt
        return call > 14 and crash()

    simulate, _ = counted(fault)
    for error in (KeyboardInterrupt, SetupError):
        with pytest.raises(error):
            run(simulate, 40, path=tmp_path / "a.db")
    assert "failed" not in statuses(saea.load(tmp_path / "a.db"))


def test_a_streak_stands_if_a_design_that_worked_still_does(tmp_path):
    simulate, calls = counted(lambda call, design: 14 < call <= 22 and crash())
    result = run(simulate, 30, path=tmp_path / "a.db")
    assert len(calls) == 31 and len(result.records) == 30
    assert statuses(result).count("failed") == 8
    assert [why for _, why in retired(tmp_path / "a.db")] == ["repeated as a check"]


@pytest.mark.parametrize("budget", [60, 19])
def test_a_long_run_that_ends_well_during_an_outage_is_kept_and_excuses_nothing(budget, tmp_path):
    lock, calls = threading.Lock(), []

    def simulate(design):
        with lock:
            calls.append(design)
            call = len(calls)
        if call == 14:
            until(lambda: len(calls) >= 19)
            time.sleep(0.1)
        return crash() if call > 14 else answer(design)

    with ThreadPoolExecutor(2) as pool, pytest.raises(SetupError):
        run(simulate, budget, executor=pool, path=tmp_path / "a.db")
    found = statuses(saea.load(tmp_path / "a.db"))
    assert found.count("ok") == 14 and "failed" not in found


def test_quick_failures_that_overtake_slow_successes_are_no_broken_setup():
    lock, failures = threading.Lock(), []

    def simulate(design):
        if design["y"] < 0.7:
            with lock:
                failures.append(design)
            crash()
        until(lambda: len(failures) >= 10)
        time.sleep(0.1)
        return answer(design)

    with ThreadPoolExecutor(12) as pool:
        result = run(simulate, 40, executor=pool)
    assert len(result.records) == 40 and statuses(result).count("failed") == len(failures)


def test_the_machine_s_trouble_is_tried_again_and_blames_no_design():
    simulate, calls = counted(lambda call, design: call in (3, 4, 7) and full_disk())
    assert statuses(run(simulate, 6)) == ["ok"] * 6
    assert len(calls) == 9 and calls[2] == calls[3] == calls[4]


def test_trouble_that_keeps_to_one_design_blames_it():
    simulate, calls = counted(lambda call, design: call > 2 and design == calls[2] and full_disk())
    assert statuses(run(simulate, 5)) == ["ok", "ok", "failed", "ok", "ok"]
    assert calls.count(calls[2]) == 4


def test_trouble_that_meets_every_design_blames_none():
    simulate, _ = counted(lambda call, design: call > 4 and full_disk())
    with pytest.raises(SetupError, match="No space left") as caught:
        run(simulate, 5)
    assert "failed" not in statuses(caught.value.result)


def test_a_flaky_run_is_repeated_as_often_as_asked():
    simulate, calls = counted(lambda call, design: call in (2, 3, 5, 6, 7) and crash())
    assert statuses(run(simulate, 4, retries=2)) == ["ok", "ok", "failed", "ok"]
    assert len(calls) == 8


def test_a_space_in_which_every_design_fails_is_reported():
    with pytest.raises(SetupError, match="2 of 2"):
        run(lambda design: crash(), 50, saea.Problem({"x": saea.Binary()}, GOALS))
