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


def miss(problem=PLAIN, budget=15, in_flight=1, **more):
    """How far the best design is from the optimum, in a median of seeds."""
    studies = [Driver(problem, valley, budget, seed=seed, **more) for seed in range(3)]
    return np.median([study.run(in_flight=in_flight).front.min() for study in studies]) - 0.1


cold = cache(miss)


def test_an_earlier_study_steers_the_start_and_the_models():
    sources = {"good": earlier(valley), "bad": earlier(unrelated)}
    assert miss(sources=sources) < 0.4 * cold()
    study = Driver(PLAIN, valley, budget=15, sources=sources).run()
    gains = Predictor(PLAIN, study.evaluations, sources=sources).source_gains()
    assert gains["good"] > gains["bad"] + 0.1


def test_a_useless_source_is_soon_ignored():
    assert miss(budget=45, sources={"bad": earlier(unrelated)}) < 0.3 * cold()


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e3, 0), (1e-9, 1e-7)])
def test_six_runs_and_a_source_in_any_units_predict_what_six_alone_cannot(factor, offset):
    def runs(X, scale=lambda f: f, **settings):
        designs = [dict(zip(BOX, x, strict=True)) for x in X.tolist()]
        outputs = [{"f": scale(valley(**settings, **x)["f"])} for x in designs]
        return [Evaluation(i, designs[i], outputs[i], Status.OK) for i in range(len(X))]

    def error(**sources):
        predicted = Predictor(PLAIN, own, sources=sources).predict([one.design for one in tests])
        return np.median(np.abs(predicted.mean[:, 0] - [one.outputs["f"] for one in tests]))

    X = np.random.default_rng(0).random((126, 6))
    own, tests = runs(X[:6]), runs(X[6:46])
    assert error(old=runs(X[46:], lambda f: offset + factor * f, mesh=0.5)) < 0.3 * error()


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
    assert 14 < Driver(problem, valley, budget=15).run(in_flight=in_flight).spent <= 15 + 1e-9
    assert miss(problem, in_flight=in_flight) < 0.7 * cold()


def test_a_useless_coarse_model_gets_little_of_the_budget():
    study = Driver(Problem(BOX, {"f": "min"}, fidelities=COARSE), unrelated, budget=30).run()
    assert sum(run.cost for run in study.runs if run.fidelity) < 0.2 * 30


def test_a_coarse_search_ends_once_it_has_met_the_target():
    problem = Problem(BOX, {"f": "min"}, fidelities=COARSE)
    study = Driver(problem, valley, budget=200, target=Target(problem, ["f <= 2"])).run(until=4)
    assert [run.fidelity for run in study.runs].index("") < 60  # its first share is 320 runs


def test_fidelities_cases_and_an_earlier_study_work_together_and_resume():
    cases = {"light": {"load": 0.5}, "heavy": {"load": 1}}
    problem = Problem(BOX, {"f": "min"}, cases=cases, fidelities=COARSE)
    sources = {"old": earlier(valley)}
    study = Driver(problem, valley, budget=20, sources=sources).run(until=14)
    resumed = Optimiser(problem, seed=1, budget=20, state=study.optimiser.state(), sources=sources)
    assert study.ask(2, resumed) == study.ask(2)
    assert study.run().front.min() - 0.1 < cold()
