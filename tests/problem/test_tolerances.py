"""A tolerance is three standard deviations of a variable as it is built."""

import json

import numpy as np
import pytest

from saea import Binary, Choice, InputError, Integer, Problem, Real, Sizes

VARIABLES = {
    "d": Real(4, 20, tolerance=0.3),
    "c": Real(1e-12, 1e-9, log=True, tolerance="3 %"),
    "on": Binary(),
    "r": Sizes([100, 220, 470, 1000], tolerance="6%", when="on"),
    "n": Integer(1, 9, tolerance=0.6),
    "free": Real(0, 1),
}
PROBLEM = Problem(VARIABLES, {"f": "min"})
DESIGN = {"d": 20.0, "c": 1e-10, "on": True, "r": 220, "n": 3, "free": 0.5}


def test_copies_scatter_by_a_third_of_the_tolerance_even_beyond_the_bounds():
    problem = Problem.from_dict(json.loads(json.dumps(PROBLEM.to_dict())))
    assert (problem.toleranced, problem.min_yield) == (["d", "c", "r", "n"], 0.95)
    off = DESIGN | {"on": False, "r": None}
    high, same, without, _ = problem.scatter([DESIGN, off], np.array([[3.0] * 4, [0.0] * 4]))
    assert high == pytest.approx(
        DESIGN | {"d": 20.3, "c": 1.03e-10, "r": 233.2, "n": 3.6}, abs=0, rel=1e-12
    )
    assert (same, without) == (DESIGN, high | {"on": False, "r": None})
    assert problem.inputs(high) == high


def test_the_deviations_in_the_unit_cube_are_those_of_the_copies():
    designs, space = [DESIGN, DESIGN | {"on": False, "r": None, "c": 5e-12}], PROBLEM.space
    normal = np.random.default_rng(0).normal(size=(4000, 4))
    copies = space.encode(PROBLEM.scatter(designs, normal)).reshape(2, 4000, -1)
    expected = copies.std(axis=1)
    assert space.deviations(space.encode(designs)) == pytest.approx(expected, rel=0.04, abs=1e-12)


def test_min_yield_goes_with_tolerances():
    assert Problem({"x": Real(0, 1)}, {"f": "min"}).min_yield is None
    assert Problem(VARIABLES, {"f": "min"}, min_yield="99%").min_yield == 0.99


@pytest.mark.parametrize(
    ("make", "words"),
    [
        *[(lambda x=x: Real(0, 1, tolerance=x), "tolerance") for x in (0, -1, "150%", "a%", True)],
        (lambda: Real(0, 1, when=True), "condition in text"),
        (lambda: Choice([None, 1], when="on"), "None means inactive"),
        (lambda: Problem(VARIABLES, {"f": "min"}, min_yield=95), "such as 0.95"),
        (lambda: Problem({"x": Real(0, 1)}, {"f": "min"}, min_yield=0.9), "needs a variable"),
    ],
)
def test_mistakes_are_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
