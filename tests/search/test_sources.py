"""Learning from earlier studies and from coarse fidelities."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from saea.problem.cases import Fidelity
from saea.problem.problem import Objective, Problem
from saea.problem.target import Target
from saea.problem.variables import Real
from saea.record import Evaluation, Status
from saea.search.optimiser import Optimiser
from saea.search.prediction import Predictor
from tests.search.driving import Driver

BOX = {f"x{i}": Real(0, 1) for i in range(6)}
CENTRE = np.array([0.3, 0.7, 0.4, 0.6, 0.2, 0.8])
PLAIN = Problem(BOX, {"f": "min"})
COARSE = {"coarse": Fidelity({"mesh": 1}, cost=0.05), "fine": Fidelity({"mesh": 0})}


def valley(mesh=0, load=1, **x):
    """A coarse mesh moves the optimum a little, and scales and shifts the values."""
    miss = np.array(list(x.values())) - CENTRE - 0.02 * mesh
    return {"f": load * (1 + mesh) * np.sqrt(0.01 + miss @ miss + 3 * miss.sum() ** 2) + mesh}


def unrelated(mesh=0, **x):
    return {"f": np.sin(5 * x["x0"]) - x["x1"]} if mesh else valley(**x)


@cache
def earlier(simulate):
    return Driver(PLAIN, lambda **x: simulate(mesh=1, **x), budget=60).run().evaluations


@cache
def cold():
    return Driver(PLAIN, valley, budget=15).run().front.min() - 0.1


def test_an_earlier_study_steers_the_start_and_the_models():
    sources = {"good": earlier(valley), "bad": earlier(unrelated)}
    study = Driver(PLAIN, valley, budget=15, sources=sources).run()
    assert study.front.min() - 0.1 < 0.2 * cold()
    gains = Predictor(PLAIN, study.evaluations, sources=sources).source_gains()
    assert gains["good"] > gains["bad"] + 0.1


def test_a_useless_source_is_soon_ignored():
    sources = {"bad": earlier(unrelated)}
    assert Driver(PLAIN, valley, budget=45, sources=sources).run().front.min() < 0.1 + 0.3 * cold()


def test_a_source_may_lack_variables_and_outputs_and_name_only_the_objective():
    problem = Problem(
        BOX | {"new": Real(0, 1)}, {"cost": Objective("min", "f + 0.01 * new")}, ["g <= 1"]
    )
    source = [replace(one, outputs={"cost": one.outputs["f"]}) for one in earlier(valley)]
    study = Driver(problem, lambda new, **x: valley(**x) | {"g": new}, 8, sources={"old": source})
    assert study.run().front.min() < 0.1 + cold()
    assert len({trial.design["new"] for trial in study.trials.values()}) >= 5


def test_a_source_that_lies_wholly_outside_the_bounds_still_guides():
    problem = Problem(BOX | {"x0": Real(1.1, 1.5)}, {"f": "min"})
    study = Driver(problem, valley, budget=8, sources={"old": earlier(valley)}).run()
    assert study.spent == 8
    assert all(problem.allows(trial.design) is None for trial in study.trials.values())


@pytest.mark.parametrize("runs", [0, 2])
def test_a_source_with_too_few_results_changes_nothing(runs):
    optimiser = Optimiser(PLAIN, sources={"old": earlier(valley)[:runs]})
    assert optimiser.propose([], 12) == Optimiser(PLAIN).propose([], 12)


def test_a_source_of_failures_changes_nothing():
    failures = [Evaluation(one.id, one.design, {}, Status.FAILED) for one in earlier(valley)]
    optimiser = Optimiser(PLAIN, sources={"old": failures})
    assert optimiser.propose([], 12) == Optimiser(PLAIN).propose([], 12)


@pytest.mark.parametrize("in_flight", [1, 4])
def test_a_coarse_model_saves_true_runs_within_the_budget(in_flight):
    problem = Problem(BOX, {"f": "min"}, fidelities=COARSE)
    study = Driver(problem, valley, budget=15).run(in_flight=in_flight)
    assert 14 < study.spent <= 15 + 1e-9
    assert study.front.min() - 0.1 < 0.7 * cold()


def test_a_useless_coarse_model_gets_little_of_the_budget():
    study = Driver(Problem(BOX, {"f": "min"}, fidelities=COARSE), unrelated, budget=30).run()
    assert sum(run.cost for run in study.runs if run.fidelity) < 0.2 * 30


def test_a_coarse_search_ends_once_it_has_met_the_target():
    problem = Problem(BOX, {"f": "min"}, fidelities=COARSE)
    study = Driver(problem, valley, budget=200, target=Target(problem, ["f <= 2"])).run(until=4)
    assert [run.fidelity for run in study.runs].index("") < 30  # its first share is 240 runs


def test_fidelities_cases_and_an_earlier_study_work_together_and_resume():
    cases = {"light": {"load": 0.5}, "heavy": {"load": 1}}
    problem = Problem(BOX, {"f": "min"}, cases=cases, fidelities=COARSE)
    sources = {"old": earlier(valley)}
    study = Driver(problem, valley, budget=20, sources=sources).run(until=14)
    resumed = Optimiser(problem, seed=1, budget=20, state=study.optimiser.state(), sources=sources)
    assert study.ask(2, resumed) == study.ask(2)
    assert study.run().front.min() - 0.1 < cold()
