import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import saea
from saea import Binary, Choice, InputError, Integer, Problem, Real, Sizes

VARIABLES = st.one_of(
    st.builds(lambda low, width: Real(low, low + width), st.floats(-1e6, 1e6), st.floats(1, 1e6)),
    st.builds(
        lambda a, b: Real(10.0**a, 10.0 ** (a + b), log=True),
        st.integers(-40, 9),
        st.integers(1, 30),
    ),
    st.builds(
        lambda low, n, step: Real(low / 10, low / 10 + n * step, step=step),
        st.integers(-50, 50),
        st.integers(0, 40),
        st.sampled_from([0.1, 0.25, 3]),
    ),
    st.builds(
        lambda low, n, log: Integer(low, low + n, log=log),
        st.integers(1, 9),
        st.integers(0, 999),
        st.booleans(),
    ),
    st.builds(Sizes, st.lists(st.integers(-9, 999), min_size=1, max_size=6, unique=True)),
    st.builds(Choice, st.lists(st.text(max_size=3), min_size=1, max_size=5, unique=True)),
    st.just(Binary()),
)


def problem_of(**variables):
    return Problem(variables, {"f": "min"})


@given(st.lists(VARIABLES, min_size=1, max_size=5), st.integers(0, 99))
def test_designs_are_allowed_and_survive_the_cube_and_json(variables, seed):
    problem = problem_of(**{f"v{i}": one for i, one in enumerate(variables)})
    space = problem.space
    X = space.snap(np.random.default_rng(seed).uniform(-0.2, 1.2, (20, space.d)))
    designs = space.designs(X)
    assert all(problem.allows(design) is None for design in designs)
    assert json.loads(json.dumps(designs)) == designs == [problem.design(one) for one in designs]
    np.testing.assert_allclose(space.encode(designs), X, atol=1e-9)
    stored = json.loads(json.dumps(problem.to_dict()))
    assert Problem.from_dict(stored).variables == problem.variables


def test_the_simulator_gets_native_types_and_exact_bounds():
    space = problem_of(
        leak=Real(1e-19, 1e-14, log=True),
        x=Real(0.1, 0.7),
        n=Integer(2, 8),
        on=Binary(),
        size=Sizes([4, 2]),
        alloy=Choice(["6061", "7075"]),
        fixed=Real(3, 3),
    ).space
    low, high = space.designs(np.array([[0.0] * 6, [1.0] * 6]))
    assert list(low.values()) == [1e-19, 0.1, 2, False, 2, "6061", 3.0]
    assert list(high.values()) == [1e-14, 0.7, 8, True, 4, "7075", 3.0]
    assert list(map(type, low.values())) == [float, float, int, bool, int, str, float]


def test_steps_are_the_decimals_that_one_would_type():
    space = problem_of(x=Real(-0.3, 0.35, step=0.1)).space
    values = [design["x"] for design in space.designs(space.grid())]
    assert values == [-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3]


def test_every_integer_is_equally_likely():
    space = problem_of(n=Integer(1, 4)).space
    codes = space.codes(((np.arange(400) + 0.5) / 400)[:, None])
    assert np.unique(codes, return_counts=True)[1].tolist() == [100] * 4


def test_options_have_no_order():
    space = problem_of(c=Choice(["a", "b", "c", "d"])).space
    points = space.features(space.grid())
    np.testing.assert_allclose(np.linalg.norm(points[:, None] - points, axis=2), 1 - np.eye(4))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(2, 1), "above high"),
        (lambda: Real(0, 1, log=True), "above zero"),
        (lambda: Real(0, float("inf")), "finite"),
        (lambda: Real(0, 1, step=0), "step"),
        (lambda: Integer(0.5, 3), "whole"),
        (lambda: Choice([]), "at least one"),
        (lambda: Choice("abc"), "list"),
        (lambda: Choice([1, 1]), "twice"),
        (lambda: Sizes(["a"]), "number"),
        (lambda: problem_of(x=(0, 1)), "saea.Real"),
        (lambda: problem_of(status=Real(0, 1)), "another name"),
        (lambda: Problem({"x": Real(0, 1)}, {"f": "least"}), "'min' or 'max'"),
        (lambda: problem_of(**{f"x{i}": Real(0, 1) for i in range(201)}), "200 variables"),
        (lambda: Problem({"x": Real(0, 1)}, {f"f{i}": "min" for i in range(11)}), "10 objectives"),
        (lambda: Problem({"x": Real(0, 1)}, {"f": "min"}, ["f <= 1"] * 51), "50 constraints"),
        (lambda: saea.Settings.of(populaton=4), "Did you mean 'population'"),
        (lambda: saea.Settings(training_fraction=2), "training_fraction"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()
