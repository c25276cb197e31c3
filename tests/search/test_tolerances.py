"""Predicted yields, and the search for designs that reach them."""

import numpy as np
import pytest
from scipy.stats import norm

from saea.problem.problem import Problem
from saea.problem.variables import Real
from saea.search.prediction import Predictor
from tests.search.driving import Driver

VARIABLES = {"a": Real(0, 2, tolerance=0.3), "b": Real(0, 2, tolerance=0.3), "c": Real(0, 1)}


def plate(a, b, c):
    return {"mass": a + b + (c - 0.4) ** 2, "p": a, "q": b, "twice": 2 * a, "bowl": (a - 1) ** 2}


@pytest.mark.parametrize(
    ("limits", "a", "expected"),
    [
        (["p >= 0.9"], 1, norm.cdf(1)),
        (["p >= 0.9", "q <= 1.1"], 1, norm.cdf(1) ** 2),
        (["p >= 0.9", "twice >= 1.8"], 1, norm.cdf(1)),  # they fail together
        (["0.9 <= p <= 1.1"], 1, 2 * norm.cdf(1) - 1),
        (["bowl <= 0.01"], 1, 2 * norm.cdf(1) - 1),  # where the slope is zero
        (["p <= 2.1"], 2, norm.cdf(1)),  # on a bound
        (["a + b >= 1.9"], 1, norm.cdf(0.5**0.5)),  # a rule
        ([], 1, 1),
    ],
)
def test_the_predicted_yield_is_that_of_the_normal_scatter(limits, a, expected):
    problem = Problem(VARIABLES, {"mass": "min"}, limits)
    runs = Driver(problem, plate, budget=20, method="nsga2").run().evaluations
    found = Predictor(problem, runs).yields([{"a": a, "b": 1, "c": 0.5}])
    assert found == pytest.approx([expected], abs=0.015)


@pytest.mark.parametrize("wanted", [0.8, 0.95])
def test_the_search_keeps_just_clear_enough_of_two_limits(wanted):
    problem = Problem(VARIABLES, {"mass": "min"}, ["p >= 1", "q >= 0.5"], min_yield=wanted)
    designs = [one.design for one in Driver(problem, plate, budget=25).run().evaluations]
    a, b = np.array([[x["a"], x["b"]] for x in designs]).T
    reached = norm.cdf((a - 1) / 0.1) * norm.cdf((b - 0.5) / 0.1) >= wanted
    best = 1.5 + 2 * 0.1 * norm.ppf(wanted**0.5)
    assert (a + b)[reached].min() < best + 0.04
