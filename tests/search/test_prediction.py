"""Predictions and their intervals."""

import numpy as np
import pytest
from pymoo.problems import get_problem

import saea
from saea import InputError, Problem, Real
from saea.record import Evaluation, Status
from saea.search.optimiser import Optimiser
from saea.search.prediction import Predictor
from saea.search.settings import METHODS, Settings

BOX = {name: Real(0, 1) for name in "abc"}
PROBLEM = Problem(BOX, {"f": "min"})
RANDOM = PROBLEM.space.designs(np.random.default_rng(1).random((200, 3)))


def predictor_of(designs, simulate, problem=PROBLEM):
    runs = [Evaluation(i + 1, x, {"f": simulate(x)}, Status.OK) for i, x in enumerate(designs)]
    return Predictor(problem, runs)


@pytest.mark.parametrize("rounding", [0, 1e-17, 1e-14, 1e-11])
@pytest.mark.parametrize(
    "simulate",
    [lambda x: x["a"], lambda x: -3 * x["a"] ** 2, lambda x: np.sin(x["a"]) * (1 + x["b"])],
    ids=["linear", "quadratic", "general"],
)
def test_designs_that_crowd_on_a_bound_do_not_bend_the_model(simulate, rounding):
    X = np.random.default_rng(0).random((70, 3))
    X[14:, 0] *= rounding
    found = predictor_of(PROBLEM.space.designs(X), simulate).predict(RANDOM)
    truth = np.array([[simulate(x)] for x in RANDOM])
    assert np.abs(found.mean - truth).mean() < 0.02
    assert ((found.low <= truth) & (truth <= found.high)).mean() >= 0.85


@pytest.mark.parametrize(
    ("name", "size", "seed"), [("zdt4", {"n_var": 6}, 1), ("welded_beam", {}, 3)]
)
def test_trusted_intervals_hold_after_a_search_and_still_say_something(name, size, seed):
    problem = get_problem(name, **size)
    result = saea.minimize(problem, budget=50, seed=seed, progress=False)
    X = np.random.default_rng(0).uniform(problem.xl, problem.xu, (300, problem.n_var))
    found = result.predict(X).assign(truth=problem.evaluate(X, return_values_of=["F"])[:, 0])
    found = found[found.f1_trusted]
    assert len(found) > 30
    assert found.truth.between(found.f1_low, found.f1_high).mean() >= 0.8
    assert (found.f1_high - found.f1_low).median() < 0.5 * np.ptp(found.truth)


def test_the_interval_of_a_noisy_output_is_as_wide_as_its_noise():
    rng = np.random.default_rng(0)
    found = predictor_of(RANDOM[:120], lambda x: x["a"] + rng.normal(0, 0.1)).predict(RANDOM[120:])
    assert np.median(found.high - found.low) == pytest.approx(2 * 1.96 * 0.1, rel=0.3)


def test_a_design_just_outside_the_bounds_is_predicted_and_one_far_outside_is_refused():
    problem = Problem(BOX, {"f": "min", "2 * a": "max"})
    predictor = predictor_of(RANDOM[:20], lambda x: x["a"] - x["b"], problem)
    found = predictor.predict([{"a": 1.05, "b": 0.5, "c": 0.5}, {"a": 0.5, "b": -0.02, "c": 1.0}])
    np.testing.assert_allclose(found.mean, [[0.55, 2.1], [0.52, 1.0]], atol=1e-4)
    with pytest.raises(InputError, match=r"a = 1\.2 is outside"):
        predictor.predict([{"a": 1.2, "b": 0.5, "c": 0.5}])


@pytest.mark.parametrize("method", METHODS)
def test_the_size_of_the_outputs_changes_neither_the_search_nor_the_predictions(method):
    def study(scale):
        problem = Problem(BOX, {"f": "min", "h": "max"}, [f"g <= {0.9 * scale!r}"])
        settings = Settings(population=6, true_generations=2, mse_threshold=0.8)
        optimiser, runs = Optimiser(problem, method, settings, budget=16), []
        for i in range(16):
            x = optimiser.propose(runs, 1)[0].design
            values = x["a"], np.sin(2 * x["a"]) - x["b"] * x["c"], np.exp(-3 * x["b"] * x["a"])
            outputs = {name: scale * y for name, y in zip("fhg", values, strict=True)}
            runs.append(Evaluation(i + 1, x, outputs, Status.OK))
        found = Predictor(problem, runs).predict(RANDOM)
        X = problem.space.encode([one.design for one in runs])
        return X, np.array([found.mean, found.low, found.high]) / scale

    X, predicted = study(1.0)
    for power in (532, -532, 997):  # about 1e160, 1e-160 and 1e300; powers of two round alike
        other_X, other_predicted = study(2.0**power)
        np.testing.assert_allclose(other_X, X, atol=1e-6)
        np.testing.assert_allclose(other_predicted, predicted, atol=1e-4)
