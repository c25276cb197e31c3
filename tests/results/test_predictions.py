"""The table of predictions, beyond the objectives and limits."""

import numpy as np
import pytest

import saea
from saea.record import Evaluation
from tests.results.corners import CORNERS, complete, result_of

T = np.linspace(0, 1, 30)


def test_the_outputs_behind_a_formula_are_predicted_without_the_fixed_variables():
    variables = {"k": saea.Real(1, 2), "g": saea.Real(3, 3), "b": saea.Real(0, 1)}
    problem = saea.Problem(variables, {"max(y) / mass": "max"})
    points = np.random.default_rng(0).random((20, 2)) + np.array([1, 0])
    runs = [
        Evaluation(i, {"k": k, "g": 3.0, "b": b}, {"y": list(k * T + b), "mass": k + b}, "ok")
        for i, (k, b) in enumerate(points.tolist())
    ]
    result = saea.Result(problem, runs)
    table = result.predict([{"k": 1.5, "b": 0.5}])
    [guess] = table.to_dict("records")
    assert guess["mass_predicted"] == pytest.approx(2, abs=0.01)
    np.testing.assert_allclose(guess["y_predicted"], 1.5 * T + 0.5, atol=0.01)
    assert (guess["y_low"] <= guess["y_predicted"]).all()
    for values in ([1.5, 0.5], [1.5, 3, 0.5]):
        assert result.predict(values).mass_predicted.equals(table.mass_predicted)
    assert list(result.predict([])) == list(table)


def test_each_case_is_predicted_beside_their_combination():
    guess = result_of(CORNERS, complete(*np.linspace(0, 1, 9))).predict({"x": 0.3}).iloc[0]
    names = ["gain", "slow.gain", "fast.gain", "heat", "power"]
    found = [guess[f"{name}_predicted"] for name in names]
    assert found == pytest.approx([0.486, 0.486, 0.594, 0.594, 0.162], abs=0.01)
