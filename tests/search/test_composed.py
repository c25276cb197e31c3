"""The default method models the outputs behind a formula."""

import numpy as np
import pytest

from saea.problem.problem import Problem
from saea.problem.variables import Choice, Real
from saea.record import Evaluation, Status
from saea.search.archive import Archive
from saea.search.fitting import fit_to_archive
from saea.search.optimiser import Optimiser
from saea.search.prediction import Predictor
from saea.search.state import ModelState

BOX = {"a": Real(0, 1), "b": Real(0, 1), "c": Real(0, 1)}
TRUE = {"a": 0.3, "b": 0.62, "c": 0.45}


def decay(a, b, c, length=40):
    t = np.linspace(0, 3, length)
    return {"t": t, "y": (1 + a) * np.exp(-(0.5 + b) * t) + 0.3 * c * t}


def sample(simulate, n, seed=0):
    designs = [dict(zip(BOX, x, strict=True)) for x in np.random.default_rng(seed).random((n, 3))]
    return [Evaluation(i, x, simulate(**x), Status.OK) for i, x in enumerate(designs, 1)]


def search(problem, simulate, budget, batch=1):
    optimiser, runs = Optimiser(problem, seed=1, budget=budget), []
    while len(runs) < budget:
        for one in optimiser.propose(runs, batch):
            runs.append(Evaluation(len(runs) + 1, one.design, simulate(**one.design), Status.OK))
    return archive_of(problem, runs).Y, runs, optimiser


def archive_of(problem, runs):
    archive = Archive(problem)
    archive.update(runs)
    return archive


def models_of(problem, runs):
    archive = archive_of(problem, runs)
    return fit_to_archive(archive, archive.ranked()[0], ModelState())


def error(problem, simulate):
    """Of the first response's predictions, over its standard deviation."""
    fresh = sample(simulate, 50, seed=1)
    truth = archive_of(problem, fresh).Y[:, 0] * problem.signs[0]
    found = Predictor(problem, sample(simulate, 25)).predict([one.design for one in fresh])
    assert ((found.low[:, 0] <= truth) & (truth <= found.high[:, 0])).mean() > 0.85
    return np.sqrt(np.mean((found.mean[:, 0] - truth) ** 2)) / truth.std()


FIT = Problem(BOX, {"rms(y - seen)": "min"}, data={"seen": decay(**TRUE)["y"]})


@pytest.mark.parametrize("batch", [1, 3])
def test_a_calibration_is_far_closer_than_with_its_formula_hidden(batch):
    def hidden(**design):
        return {"misfit": np.sqrt(np.mean((decay(**design)["y"] - decay(**TRUE)["y"]) ** 2))}

    told = search(FIT, decay, 21, batch)[0].min()
    assert told < 0.05 * search(Problem(BOX, {"misfit": "min"}), hidden, 21, batch)[0].min()


@pytest.mark.parametrize(
    ("formula", "direction", "simulate"),
    [
        ("max(abs(y - 1))", "min", decay),
        ("min(y[t > 0.5]) * (1 + a)", "max", decay),
        ("sum(abs(y - 0.8))", "min", lambda **x: decay(**x, length=3000)),
        ("max(abs(y - 1))", "min", lambda **x: decay(**x, length=30 + int(400 * x["a"]))),
        ("abs(p - q) + max(p, 0.6)", "min", lambda a, b, c: {"p": a * b + 0.3, "q": c**2}),
    ],
    ids=["curve", "mask and variable", "thinned", "varying length", "plain numbers"],
)
def test_a_kinked_formula_is_predicted_from_its_smooth_outputs(formula, direction, simulate):
    problem = Problem(BOX, {formula: direction})
    assert models_of(problem, sample(simulate, 25)).composed.keys() == {0}
    assert error(problem, simulate) < 0.05


def test_the_direct_model_serves_where_the_outputs_are_rough_and_the_formula_is_smooth():
    def travelling_peak(a, b, c):
        return {"y": (1 + a + b * c) * (np.arange(50) == int(49 * a))}

    problem = Problem(BOX, {"max(y)": "min"})
    assert not models_of(problem, sample(travelling_peak, 25)).composed
    assert error(problem, travelling_peak) < 0.05


def test_the_validation_gate_refuses_a_formula_of_noise():
    rng = np.random.default_rng(0)
    problem = Problem(BOX, {"mean(y)": "min"})
    runs = sample(lambda **_: {"y": rng.normal(size=20)}, 60)
    assert Optimiser(problem).propose(runs, 1)[0].origin == "validation gate"


def test_a_formula_may_test_a_choice():
    variables = BOX | {"metal": Choice(["steel", "tin"])}
    problem = Problem(variables, {"max(abs(y - 1)) + (1 if metal == 'tin' else 0)": "min"})
    Y, runs, _ = search(problem, lambda metal, **x: decay(**x), 16)
    assert runs[Y.argmin()].design["metal"] == "steel"


def test_a_resumed_search_proposes_the_same():
    _, runs, optimiser = search(FIT, decay, 14)
    resumed = Optimiser(FIT, seed=1, budget=14, state=optimiser.state())
    assert resumed.propose(runs, 1) == optimiser.propose(runs, 1)


@pytest.mark.parametrize("length", [40, 12_000])
def test_the_outputs_behind_a_formula_are_predicted_whole(length):
    def simulate(**design):
        return decay(**design, length=length) | {"mass": 2 + design["a"]}

    problem = Problem(BOX, {"max(y) / mass": "min"})
    found = Predictor(problem, sample(simulate, 25)).outputs([TRUE])
    assert found.keys() == {"y", "mass"}
    for name, (mean, low, high) in found.items():
        truth = simulate(**TRUE)[name]
        assert mean[0] == pytest.approx(truth, abs=0.01)
        assert np.mean((low[0] <= truth) & (truth <= high[0])) > 0.9
