"""The search over load cases."""

from collections import Counter

import numpy as np
import pytest

from saea.problem.problem import Objective, Problem
from saea.problem.variables import Choice, Real
from saea.record import Status
from saea.search.offsets import case_inputs
from saea.search.optimiser import Optimiser
from saea.search.prediction import Predictor
from saea.search.responses import Responses
from tests.search.driving import Driver

BOX = {f"x{i}": Real(0, 1) for i in range(5)}
LOADS = {f"load{i}": {"load": load} for i, load in enumerate(np.linspace(0.5, 1, 8).tolist())}
CENTRE = np.array([0.3, 0.7, 0.4, 0.6, 0.2])


def bracket(load, **x):
    miss = np.sum((np.array(list(x.values())) - CENTRE) ** 2)
    return {"mass": np.log(0.01 + miss) + load, "stress": load * (1.5 - x["x0"]), "same": x["x1"]}


PROBLEM = Problem(BOX, {"mass": "min"}, ["stress <= 1"], cases=LOADS)
BEST = np.log(0.01 + 0.2**2) + 1  # at x0 = 0.5, under the largest load


@pytest.mark.parametrize("in_flight", [1, 5])
def test_the_runs_go_to_the_case_that_binds(in_flight):
    study = Driver(PROBLEM, bracket, budget=96).run(in_flight=in_flight)
    assert study.spent == 96
    assert study.front[0, 0] < BEST + 0.15  # twelve whole designs would not finish a start
    assert Counter(run.case for run in study.runs).most_common(1)[0][0] == "load7"


def test_a_study_that_is_stopped_early_has_a_front():
    assert len(Driver(PROBLEM, bracket, budget=1000).run(until=45).front)


@pytest.mark.parametrize("budget", [8, 9, 15, 16, 20, 30])
def test_any_budget_that_can_pay_for_a_whole_design_gives_one(budget):
    study = Driver(PROBLEM, bracket, budget).run()
    assert study.spent == budget
    assert any(one.status is Status.OK for one in study.evaluations)


@pytest.mark.parametrize("method", ["nsga2", "saea-classic"])
def test_the_other_methods_run_every_case(method):
    study = Driver(PROBLEM, bracket, budget=8 * 45, method=method).run(in_flight=3)
    assert [one.status for one in study.evaluations] == [Status.OK] * 45


def test_a_design_that_fails_in_one_case_gets_no_further_run():
    def crashing(load, **x):
        return {} if x["x1"] > 0.75 else bracket(load, **x)

    study = Driver(PROBLEM, crashing, budget=70).run()
    failed = [one for one in study.evaluations if one.status is Status.FAILED]
    assert failed
    assert {len(one.runs) for one in failed} == {1}
    assert len(study.front)


def test_a_space_of_few_designs_is_run_in_full():
    problem = Problem({"x0": Choice([0.2, 0.6, 0.9])}, {"mass": "min"}, cases=LOADS)
    assert Driver(problem, lambda x0, load: {"mass": x0 * load}, budget=100).run().spent == 3 * 8


def test_a_resumed_search_proposes_the_same():
    study = Driver(PROBLEM, bracket, budget=96).run(until=40)
    resumed = Optimiser(PROBLEM, seed=1, budget=96, state=study.optimiser.state())
    assert study.ask(3, resumed) == study.ask(3)


def test_a_limit_on_each_side_is_two_responses_and_an_objective_shares_its_own_side():
    problem = Problem(BOX, {"gain": "max"}, ["2 <= gain <= 5", "load0.ripple <= 1"], cases=LOADS)
    responses = Responses(problem)
    assert responses.names == ["gain", "gain (highest)", "load0.ripple"]
    assert (responses.signs * responses.upper).tolist() == [2, 5, 1]


def test_cases_with_like_values_are_alike_to_the_models():
    cases = {"a": {"t": 0, "deck": "p"}, "b": {"t": 10, "deck": "q"}, "c": {"t": 40, "deck": "p"}}
    problem = Problem(BOX, {"mass": "min"}, cases=cases)
    assert case_inputs(problem, list(cases)).tolist() == [[0, 0], [0.25, 1], [1, 0]]
    unnamed = Problem(BOX, {"mass": "min"}, cases={"a": {}, "b": {}, "c": {}})
    assert len(np.unique(case_inputs(unnamed, list("abc")), axis=0)) == 3


def test_means_single_cases_and_formulas_across_cases_are_predicted():
    objectives = {
        "stress": Objective("min", cases={"load0": 3, "load7": 1}),
        "spread": Objective("min", "load7.stress - load3.stress"),
        "max(same, 0.5) * load": "max",
    }
    problem = Problem(BOX, objectives, ["load2.same >= 0.1"], cases=LOADS)
    study = Driver(problem, bracket, budget=70).run()
    design = dict.fromkeys(BOX, 0.6)
    predictor = Predictor(problem, study.evaluations)
    truth = [0.9 * (3 * 0.5 + 1) / 4, 0.9 * (1 - LOADS["load3"]["load"]), 0.6 * 0.5, 0.6]
    assert predictor.predict([design]).mean[0] == pytest.approx(truth, abs=0.02)
    assert predictor.outputs([design])["load7.stress"][0] == pytest.approx([0.9], abs=0.02)
    assert len(study.front)
