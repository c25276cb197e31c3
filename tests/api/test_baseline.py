"""Today's design: run first and in full, whatever it is, and the measure of the others."""

import pytest

import saea
from saea.errors import InputError
from tests.rig import (
    GOALS,
    LOADS,
    MESHES,
    PROBLEM,
    X,
    answer,
    counted,
    crash,
    designs,
    loaded,
    mend,
    run,
    runs_of,
    statuses,
)

TODAY = {"x": 0.8, "y": 0.5}
HOLED = {
    "diameter": saea.Real(4, 20),
    "hole": saea.Choice(["none", "round"]),
    "bore": saea.Real(1, 3, when="hole == 'round'"),
    "length": saea.Real(1, 100, log=True),
}


@pytest.mark.parametrize("method", ["saea", "nsga2"])
def test_it_runs_first_within_the_budget_and_each_objective_is_compared_with_it(method):
    simulate, calls = counted()
    result = run(simulate, 8, baseline=TODAY, initial=[{"x": 0.4, "y": 0.0}], method=method)
    assert calls[:2] == [TODAY, {"x": 0.4, "y": 0.0}] and len(calls) == 8
    assert (result.baseline["origin"], result.baseline["cost"]) == ("baseline", 0.8)
    pick = result.pick(where="x == 0.4")
    assert pick["cost_change"] == pytest.approx(-0.4)
    assert pick["loss_change_percent"] == pytest.approx(100 * (0.36 / 0.54 - 1))
    assert "(baseline 0.54)" in repr(result) and "Against the baseline" in result._repr_html_()


@pytest.mark.parametrize(
    ("direction", "today", "best", "words"),
    [
        ("min", 4, 3, "-25 %, better"),
        ("max", 4, 5, "+25 %, better"),
        ("max", -4, -3, "+25 %, better"),
        ("min", 0, -2, "-2, better"),
        ("min", 1, -2, "-3, better"),
    ],
)
def test_a_change_is_a_share_only_where_that_means_something(direction, today, best, words):
    problem = saea.Problem({"x": saea.Sizes([today, best])}, {"f": direction})
    result = run(lambda d: {"f": d["x"]}, 2, problem, baseline=[today])
    assert f"{words} (baseline {today})" in repr(result)


def test_what_it_leaves_out_is_assumed_aloud_and_outlasts_new_bounds(tmp_path, capsys):
    def go(variables, budget):
        problem = saea.Problem(variables, {"f": "min"})
        options = {"baseline": {"diameter": 10}, "path": tmp_path / "s.db"}
        return run(lambda d: {"f": d["diameter"]}, budget, problem, **options)

    first = go(HOLED, 2)
    assert designs(first)[0] == {
        "diameter": 10, "hole": "none", "bore": None, "length": pytest.approx(10)
    }  # fmt: skip
    for text in (capsys.readouterr().err, repr(first)):
        assert "taken to have hole = none, length = 10" in text
    assert go(HOLED | {"length": saea.Real(1, 50)}, 3).baseline["id"] == 1
    assert go(HOLED | {"length": saea.Real(5, 5)}, 4).baseline["length"] == 5


@pytest.mark.parametrize(
    ("baseline", "words"),
    [
        ({"diamter": 10}, "Did you mean 'diameter'"),
        ({"diameter": "ten"}, "baseline's diameter must be a finite number"),
        ({"hole": "rund"}, "not one of"),
        ({"bore": 2}, "give hole too"),
        ({"diameter": 19}, "leaves out length.*breaks the rule"),
        ({"diameter": 0, "length": 1}, "cannot be run"),
        ("today", "is a dict"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(baseline, words, tmp_path):
    rule, derived = "diameter + length <= 25", {"slenderness": "length / diameter"}
    problem = saea.Problem(HOLED, {"f": "min"}, rule, derived=derived)
    with pytest.raises(InputError, match=words):
        saea.Study(problem, tmp_path / "s.db", baseline=baseline)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("today", [{"x": -0.5, "y": 0.0}, {"x": 0.0, "y": 0.0}])
def test_outside_the_bounds_or_the_rules_it_is_run_but_never_recommended(today, tmp_path):
    problem = saea.Problem(X, GOALS, "x + y >= 0.1")
    simulate, calls = counted()
    result = run(simulate, 6, problem, baseline=today, path=tmp_path / "s.db")
    assert calls[0] == today and not result.baseline["feasible"]
    assert 1 not in list(result.front.id) and result.pick()["cost_change"] > 0
    assert "It is infeasible" in repr(result)


def test_a_failed_one_is_not_repeated_until_it_is_retried(tmp_path):
    path = tmp_path / "s.db"
    simulate, calls = counted(lambda call, design: call == 1 and crash())
    run(simulate, 3, baseline=TODAY, path=path, on_change="keep")
    result = run(simulate, 4, path=path, on_change="keep")
    assert calls.count(TODAY) == 1 and "cost_change" not in result.pick()
    assert "It failed, so nothing is compared with it: RuntimeError" in repr(result)
    mend(simulate)
    with saea.Study(path=path) as study:
        study.retry()
    assert "cost_change" in run(simulate, 4, path=path, on_change="keep").pick()


def test_one_that_is_among_the_runs_costs_nothing():
    simulate, calls = counted()
    result = run(simulate, 3, baseline=TODAY, initial=[TODAY | answer(TODAY)])
    assert TODAY not in calls and len(calls) == 3 and result.baseline["id"] == 1
    assert run(answer, 3, baseline=result.pick()).baseline["x"] == result.pick()["x"]


def test_added_later_it_waits_for_room_and_can_be_changed_or_taken_back(tmp_path, capsys):
    path = tmp_path / "s.db"
    run(answer, 3, path=path)
    assert statuses(run(answer, 3, path=path, baseline=TODAY))[3:] == ["pending"]
    assert "The baseline waits for 1 run. Raise the budget" in capsys.readouterr().err
    other = TODAY | {"x": 0.7}
    result = run(answer, 5, path=path, baseline=other)
    assert designs(result)[3] == other and TODAY not in designs(result)
    assert saea.load(path).baseline["id"] == 4
    assert run(answer, 5, path=path, baseline=False).baseline is None


def test_it_is_run_in_every_case_at_the_truth_also_in_a_case_that_comes_later(tmp_path):
    def go(cases, budget):
        problem = saea.Problem(X, GOALS, "heat <= 1", cases=cases, fidelities=MESHES)
        return run(loaded, budget, problem, baseline=TODAY, path=tmp_path / "s.db", method="saea")

    first = go(LOADS, 4).runs[:3]
    assert set(first.case) == set(LOADS)
    assert (set(first.id), set(first.fidelity)) == ({1}, {"fine"})
    result = go(LOADS | {"storm": {"load": 9}}, 6)
    assert [one.case for one in runs_of(result) if one.id == 1][3:] == ["storm"]
    assert result.baseline["loss"] == pytest.approx(0.54 * 9 + 0.02)


def test_no_early_step_stops_it_and_one_that_was_stopped_is_run_in_full(tmp_path):
    problem = saea.Problem({"x": saea.Real(0, 1)}, {"sag": "min"}, "mass <= 0.5")
    steps = [{"command": ["echo", "mass = {{x}}"]}, {"command": ["echo", "sag = 2"]}]
    command, path = saea.Command(problem, steps=steps), tmp_path / "s.db"
    first = run(command, 2, problem, baseline={"x": 0.9}, initial=[{"x": 0.8}], path=path)
    assert statuses(first)[:2] == ["stopped", "ok"]
    assert run(command, 3, problem, baseline={"x": 0.8}, path=path).baseline["sag"] == 2


def test_a_lab_gets_it_first_and_it_stays_the_baseline_as_it_was_built(tmp_path):
    with saea.Study(PROBLEM, tmp_path / "s.db", baseline=TODAY, seed=1) as study:
        assert "has not been run yet" in repr(study.result())
        assert study.ask_table(tmp_path / "next.csv", 2)[0].design == TODAY
        study.tell_table([{"id": 1, "x": 0.81, "y": 0.5, "cost": 1, "loss": 2}], as_run=True)
    with saea.Study(PROBLEM, tmp_path / "s.db", baseline=TODAY) as study:
        assert study.ask()[0].origin != "baseline" and study.result().baseline["x"] == 0.81
