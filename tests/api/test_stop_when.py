"""A study ends at the first feasible design that meets its target."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import saea
from saea.errors import InputError
from saea.history.status import read_status
from tests.results.corners import CORNERS, complete, result_of
from tests.rig import (
    GOALS,
    LOADS,
    MESHES,
    PROBLEM,
    X,
    answer,
    counted,
    loaded,
    run,
    statuses,
    until,
)

LIMITED = saea.Problem(X, GOALS, "heat >= 0.5")


def test_it_ends_at_the_first_feasible_design_and_says_why_nothing_more_runs(tmp_path, capsys):
    path, (simulate, calls) = tmp_path / "s.db", counted()
    queued, first = [{"x": 0.05, "y": 0.1}, {"x": 0.5, "y": 0.5}, {"x": 0.05, "y": 0.9}], 3
    for where in (None, path):
        result = run(simulate, 60, LIMITED, stop_when="cost <= 0.1", initial=queued, path=where)
        assert result.met == result.pick()["id"] == len(result.evaluations) == first
    assert read_status(path).state == "finished" and not capsys.readouterr().err

    assert run(simulate, 90, LIMITED, path=path).met == first and len(calls) == 2 * first
    assert f"Nothing more is run, since run {first} meets cost <= 0.1" in capsys.readouterr().err
    later = run(simulate, 90, LIMITED, path=path, baseline={"x": 1, "y": 1})
    assert len(later.evaluations) == later.baseline["id"] == first + 1
    assert len(run(simulate, 70, LIMITED, path=path, stop_when=False).evaluations) == 70


def test_runs_under_way_finish(tmp_path):
    others_began, queued = threading.Barrier(3), [{"x": x, "y": 0} for x in (0.0, 0.5, 0.6, 0.7)]

    def simulate(design):
        others_began.wait(60)
        if design["x"]:
            until(lambda: read_status(tmp_path / "s.db").ok)
        return answer(design)

    with ThreadPoolExecutor(3) as pool:
        options = {"initial": queued, "executor": pool, "workers": 3, "path": tmp_path / "s.db"}
        result = run(simulate, 20, stop_when="cost <= 0", **options)
    assert statuses(result) == ["ok", "ok", "ok", "pending"] and result.met == 1


def test_a_penalty_does_not_meet_it():
    simulate, _ = counted(lambda call, design: call == 5 and {"cost": -1e30, "loss": 1.0})
    result = run(simulate, 8, stop_when="cost < 0")
    assert (result.met, len(result.evaluations)) == (None, 8)
    assert "No feasible run meets cost < 0 yet" in repr(result)


def test_a_name_that_no_run_gives_is_told_once(capsys):
    result = run(answer, 5, stop_when=["cost <= 2", "haet <= 2"])
    words = "stop_when names 'haet', which is no output. Did you mean 'heat'?"
    assert capsys.readouterr().err.count(words) == 1 and words in repr(result)


@pytest.mark.parametrize("given", ["cost", "cost <=", 1e-4, True, lambda row: True])
def test_what_is_no_condition_is_refused(given):
    with pytest.raises(InputError, match="stop_when"):
        saea.Study(PROBLEM, stop_when=given)


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("power <= 0.46", 2),  # the mean is 0.45, and the worst 0.495
        ("power <= 0.44", None),
        ("heat <= 0.9", None),
        ("slow.heat <= 0.9", 2),
        ("gain >= 0.9 and x < 1", 3),
    ],
)
def test_an_objective_counts_combined_and_an_output_in_every_case(text, met):
    runs = [(0.1, "slow", ""), *complete(0.5, 0.6)]
    assert result_of(CORNERS, runs, stop_when=[text]).met == met


def test_a_formula_of_a_curve():
    def simulate(design):
        return answer(design) | {"trace": np.array([0, design["y"], 0])}

    result = run(simulate, 40, stop_when="max(trace) <= 0.1")
    assert list(result.evaluations.y <= 0.1).index(True) + 1 == result.met == len(result.records)


def test_ask_gives_nothing_once_it_is_met():
    study = saea.Study(PROBLEM, seed=1, method="nsga2", stop_when="loss <= 0.3")
    while trials := study.ask():
        study.tell(trials[0], answer(trials[0].design))
    assert study.result().met == len(study.evaluations) > 1
    study.exclude(study.result().met)
    assert study.ask()


@pytest.mark.parametrize("method", ["saea", "saea-classic", "nsga2"])
def test_limits_alone_end_at_the_first_design_that_meets_them(method, tmp_path):
    problem = saea.Problem(X, constraints=["loss <= 0.2", "cost <= 0.7"])
    result = run(answer, 200, problem, method=method, path=tmp_path / "s.db")
    table = saea.load(tmp_path / "s.db").evaluations
    assert list(table.feasible) == [False] * (len(table) - 1) + [True]
    assert result.pick()["id"] == result.met == len(table) and result.F.shape == (1, 0)
    assert "front" not in repr(result) + str(read_status(tmp_path / "s.db"))
    assert f"{table.loss.iloc[-1]:.4g}" in result._repr_html_()
    assert result.export(tmp_path / "all.csv") == len(table) and result.plot().data
    assert saea.Study(problem).add(tmp_path / "all.csv").added == len(table)
    for ask in (result.hypervolume, lambda: result.pick(weights=[1])):
        with pytest.raises(InputError, match="no objectives"):
            ask()


def test_a_problem_needs_an_objective_or_a_limit_on_an_output():
    with pytest.raises(InputError, match="nothing to seek"):
        saea.Problem(X, constraints="x <= y")


def test_with_cases_and_fidelities_only_a_whole_design_meets_it():
    limits = ["loss <= 0.4", "cost <= 0.75"]
    problem = saea.Problem(X, constraints=limits, cases=LOADS, fidelities=MESHES)
    result = run(loaded, 30, problem, method="saea")
    own = result.runs.query(f"id == {result.met} and fidelity == 'fine'")
    assert sorted(own.case) == sorted(LOADS) and own.loss.max() <= 0.4
    assert result.runs.id.iloc[-1] == result.met
    assert list(result.sensitivity()) == ["loss", "cost"]
    assert "_predicted" not in result.predict({"x": 0.5, "y": 0.5})


def test_with_tolerances_it_takes_enough_yield_too():
    problem = saea.Problem({"x": saea.Real(0, 1, tolerance=0.15)}, constraints="0.4 <= cost <= 0.7")
    first = [{"x": x} for x in (0.41, 0.1, 0.9, 0.25, 0.8, 0.69)]
    result = run(lambda d: {"cost": d["x"]}, 30, problem, method="saea", initial=first)
    assert result.evaluations.feasible[0] and result.met == len(result.records) > len(first)
    assert 0.48 < result.pick()["x"] < 0.62  # 1.645 deviations from each limit
