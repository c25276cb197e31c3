"""A design that breaks a limit after an early step stops there, and never wrongly."""

import pytest

import saea
from tests.rig import run

PROBLEM = saea.Problem({"x": saea.Integer(1, 99)}, {"f": "min"}, ["mass <= 10"])


@pytest.fixture
def go(tmp_path):
    """Runs the given designs in order. Returns their statuses."""

    def statuses(mesh, solve, xs, budget, problem=PROBLEM, **keys):
        solve = f"echo {{{{x}}}} >> ../../solved; echo f = 1; {solve}"
        steps = [{"name": "mesh", "command": mesh}, {"name": "solve", "command": solve}]
        solver = saea.Command(problem, steps=steps, shell=True, base=tmp_path, **keys)
        initial = [{"x": x} for x in xs] or None
        statuses.result = run(solver, budget, problem, initial=initial, path=tmp_path / "a.db")
        return [str(one.status) for one in statuses.result.records]

    statuses.solved = lambda: list(map(int, (tmp_path / "solved").read_text().split()))
    return statuses


def test_a_stopped_design_is_infeasible_free_and_keeps_its_outputs(go):
    assert go("echo mass = {{x}}", "", [30, 2, 20, 3], 2) == ["stopped", "ok", "stopped", "ok"]
    assert go.solved() == [2, 3]
    first = go.result.evaluations.iloc[0]
    assert (first.mass, first.feasible) == (30, False)
    assert first.reason.startswith("after step mesh: misses mass <= 10")


def test_stop_early_can_be_turned_off(go):
    assert go("echo mass = {{x}}", "", [2, 30], 2, stop_early=False) == ["ok", "ok"]


def test_an_output_that_a_later_step_changes_stops_nothing(go):
    assert go("echo mass = {{x}}", "echo mass = 1", [30, 20], 2) == ["ok", "ok"]
    assert go.result.evaluations.feasible.all()


def test_a_whole_run_shows_that_an_output_is_final_and_the_study_remembers(go):
    assert go("echo mass = {{x}}", ": mass", [30], 1) == ["ok"]
    assert go("echo mass = {{x}}", ": mass", [20, 2], 2) == ["ok", "stopped", "ok"]


def test_designs_that_an_unforeseen_change_shows_to_be_stopped_wrongly_are_run_again(go, capsys):
    assert go("echo mass = {{x}}", "echo ma''ss = 1", [30, 2, 20], 3) == ["ok"] * 3
    assert sorted(go.solved()) == [2, 20, 30] and "run in full: 1" in capsys.readouterr().err


def test_a_whole_run_is_made_if_all_designs_stop(go, monkeypatch):
    monkeypatch.setattr("saea.coordinator.stopping._ON_TEXT_ALONE", 1)
    assert go("echo mass = {{x}}", "echo ma''ss = 1", [30, 20], 2) == ["ok"] * 2


def test_a_limit_is_judged_in_the_studys_unit(go):
    mesh = "[ {{x}} = 2 ] && echo mass = 2 kg || echo mass = {{x}}000 g"
    assert go(mesh, "", [2, 3, 30, 4], 3) == ["ok", "ok", "stopped", "ok"]


def test_a_stopped_run_is_read_again_by_a_new_pattern(go):
    mesh = "echo gross: {{x}} net: 1"
    assert go(mesh, "", [2, 30, 3], 2, patterns={"mass": "gross:"}) == ["ok", "stopped", "ok"]
    assert go(mesh, "", [], 3, patterns={"mass": "net:"}) == ["ok"] * 3


def test_only_the_limits_of_its_own_case_stop_a_run(go):
    cases = {"a": {"k": 100}, "b": {"k": 1}}
    problem = saea.Problem(PROBLEM.variables, {"f": "min"}, ["b.mass <= 10"], cases=cases)
    assert go("echo mass = {{k * x}}", "", [2, 30, 3], 5, problem) == ["ok", "stopped", "ok"]
    runs = go.result.runs
    assert list(runs.case[runs.status == "stopped"]) == ["b"]
