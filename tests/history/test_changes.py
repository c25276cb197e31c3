import pytest

import saea
from saea.history.changes import StudyChanged
from tests.rig import GOALS, PROBLEM, X, answer, counted, designs, retired, run, statuses


@pytest.fixture
def path(tmp_path):
    run(answer, 10, path=tmp_path / "a.db")
    return tmp_path / "a.db"


def test_new_bounds_keep_old_runs_off_the_front_and_bind_new_ones(path, capsys):
    before = designs(saea.load(path))
    result = run(answer, 16, saea.Problem(X | {"x": saea.Real(0.5, 2)}, GOALS), path=path)
    assert designs(result)[:10] == before and min(one["x"] for one in before) < 0.5
    assert all(one["x"] >= 0.5 for one in designs(result)[10:]) and result.front.x.min() >= 0.5
    assert "variable x changed" in capsys.readouterr().err


def test_new_limits_directions_and_objectives_apply_to_stored_outputs(path):
    problem = saea.Problem(X, {"heat": "max"}, ["cost <= 0.5"])
    table = run(answer, 10, problem, path=path).evaluations
    assert list(table.feasible) == list(table.cost <= 0.5)
    assert list(saea.load(path).front.heat) == [table.heat[table.feasible].max()]


def test_load_judges_by_another_problem_without_writing(path):
    before = path.read_bytes()
    result = saea.load(path, saea.Problem(X, {"heat": "max"}))
    assert list(result.front.heat) == [result.evaluations.heat.max()]
    assert path.read_bytes() == before


def test_an_edited_function_constraint_is_judged_again(path):
    for limit in (0.7, 1.2):
        problem = saea.Problem(X, GOALS, [lambda row, limit=limit: row["heat"] <= limit])
        saea.Study(problem, path).close()
        table = saea.load(path).evaluations
        assert list(table.feasible) == list(table.heat <= limit)


def test_runs_that_lack_a_new_output_stay_off_the_front(path, capsys):
    with saea.Study(saea.Problem(X, {"cost": "min", "noise": "min"}), path) as study:
        assert study.result().front.empty and statuses(study.result()) == ["ok"] * 10
    assert "10 of 10 lack what it needs" in capsys.readouterr().err


def test_a_run_that_lacked_an_output_counts_once_that_is_not_needed(tmp_path):
    simulate, _ = counted(lambda call, design: call == 2 and {"cost": -1.0})
    assert statuses(run(simulate, 3, path=tmp_path / "a.db"))[1] == "failed"
    result = run(simulate, 3, saea.Problem(X, {"cost": "min"}), path=tmp_path / "a.db")
    assert list(result.front.id) == [2]


def test_a_new_variable_needs_the_value_that_it_had(path):
    wider = saea.Problem(X | {"ribs": saea.Integer(1, 9)}, GOALS)
    with pytest.raises(StudyChanged, match=r"previous=\{'ribs'"):
        run(answer, 12, wider, path=path)
    assert list(saea.load(path).problem.variables) == ["x", "y"]
    run(answer, 10, wider, path=path, previous={"ribs": 4})
    run(answer, 10, path=path)  # a variable that never varied may go, and come back
    assert list(run(answer, 12, wider, path=path).evaluations.ribs[:10]) == [4] * 10


def test_a_variable_that_varied_cannot_vanish(path):
    with pytest.raises(StudyChanged, match="no longer has y"):
        saea.Study(saea.Problem({"x": X["x"]}, GOALS), path)


@pytest.mark.parametrize("method", ["saea", "nsga2"])
def test_removed_choices_and_changed_types_carry_on(method, tmp_path):
    old = saea.Problem(X | {"m": saea.Choice(["a", "b", "c"])}, GOALS)
    new = saea.Problem({"m": saea.Choice(["b", "d"]), "x": saea.Integer(0, 9), "y": X["y"]}, GOALS)
    before = designs(run(answer, 12, old, path=tmp_path / "a.db", method=method))
    after = designs(run(answer, 15, new, path=tmp_path / "a.db", method=method))
    assert after[:12] == before and not any(map(new.allows, after[12:]))


def test_a_pending_design_that_new_bounds_forbid_is_never_run(tmp_path):
    with saea.Study(PROBLEM, tmp_path / "a.db", seed=1) as study:
        study.ask(6)
    simulate, calls = counted()
    run(simulate, 8, saea.Problem(X, GOALS, ["x >= 0.5"]), path=tmp_path / "a.db")
    assert len(calls) == 8 and min(one["x"] for one in calls) >= 0.5


def doubled(design):
    return {name: 2 * value for name, value in answer(design).items()}


def test_a_changed_simulator_never_mixes_silently(path):
    before = saea.load(path).records
    with pytest.raises(
        StudyChanged, match=r'(?s)10 results.*function source changed.*"keep".*"set-aside"'
    ):
        run(doubled, 12, path=path)
    assert saea.load(path).records == before
    assert run(doubled, 12, path=path, on_change="keep").records[:10] == before
    assert len(run(doubled, 13, path=path).records) == 13


def test_results_that_are_set_aside_are_a_study_of_their_own(path):
    before = saea.load(path).records
    for _ in range(2):  # the second time, nothing has changed
        result = run(doubled, 6, path=path, on_change="set-aside")
        assert [one.outputs for one in result.records] == [doubled(x) for x in designs(result)]
        assert len(result.records) == 6 and len(retired(path)) == 10
    assert run(answer, 10, path=path.with_name("a.aside-1.db")).records == before


def test_a_problem_that_does_not_fit_can_start_afresh(path):
    other = saea.Problem({"z": saea.Real(0, 1)}, {"z": "min"})
    with saea.Study(other, path, on_change="set-aside") as study:
        assert study.ask()[0].id == 1
    assert len(saea.load(path.with_name("a.aside-1.db")).records) == 10


FLAGGED = 'echo "cost = $1"; echo "loss = 1"; case $1 in 0.[5-9]*) echo "flag 7";; esac'


def flagging(**rules):
    return saea.Command(["sh", "-c", FLAGGED, "sh", "{{x}}"], PROBLEM, **rules)


def test_a_new_fail_if_judges_the_kept_runs_and_can_be_taken_back(tmp_path, capsys):
    before = run(flagging(), 6, path=tmp_path / "a.db")
    high = [one["x"] >= 0.5 for one in designs(before)]
    after = run(flagging(fail_if="flag 7"), 6, path=tmp_path / "a.db")
    assert [one.cause == "log" for one in after.records] == high and sum(high) == 3
    assert "now fail" in capsys.readouterr().err
    assert run(flagging(), 6, path=tmp_path / "a.db").records == before.records


def test_runs_without_a_folder_are_named_when_the_rules_change(tmp_path, capsys):
    run(flagging(keep="none"), 2, path=tmp_path / "a.db")
    run(flagging(keep="none", fail_if="flag 7"), 2, path=tmp_path / "a.db")
    assert "were not kept to be judged: 1, 2" in capsys.readouterr().err


def test_each_output_keeps_the_unit_that_it_first_had(tmp_path):
    script = "case $1 in 1) echo cost = 1.6 V;; 2) echo cost = 200 mV;; *) echo cost = 3 A;; esac"
    solver = saea.Command(
        ["sh", "-c", f"{script}; echo loss = $2", "sh", "{{run_id}}", "{{y}}"], PROBLEM
    )
    for budget in (1, 2, 3):
        first, *others = run(solver, budget, path=tmp_path / "a.db").records
    assert (first.outputs["cost"], others[0].outputs["cost"]) == (1.6, pytest.approx(0.2))
    assert others[1].status == "failed" and "A" in others[1].reason
