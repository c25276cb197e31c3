import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea import Binary, Choice, InputError, Integer, Objective, Problem, Real
from saea.problem.assessment import assess
from saea.record import Evaluation

VARIABLES = {
    "a": Real(-9, 9),
    "n": Integer(-9, 9),
    "alloy": Choice(["6061", "7075"]),
    "on": Binary(),
}
DESIGN = {"a": 1.0, "n": 2, "alloy": "7075", "on": True}


def feasible(constraint, design=DESIGN, **outputs):
    problem = Problem(VARIABLES, {"f": "min"}, [constraint])
    return assess(problem, [Evaluation(1, design, {"f": 0.0, **outputs}, "ok")]).feasible[0]


@pytest.mark.parametrize(
    "text",
    [
        "2 <= y <= 5",
        "a * n < 4",
        "a * n <= 4",
        "3 > y",
        "y >= a",
        "a != n",
        "n == 2",
        "abs(y - 1) <= 2",
        "a > 0 or y < 0",
        "not (a > 1 and n > 1)",
        "not a < n",
        "n in (1, 2, 3)",
        "n not in [0, 1]",
        "alloy == '7075' or a < 0",
        "a >= (2 if alloy == '6061' else 0)",
        "not on or n > 0",
        "on == True",
        "on and y > 1",
        "max(a, n, y) < 3",
        "n % 2 == 0",
        "-a ** 2 > -4",
        "a == n or y > 2",
    ],
)
@given(
    st.integers(-3, 5),
    st.integers(-3, 5),
    st.integers(-3, 6),
    st.sampled_from(["6061", "7075"]),
    st.booleans(),
)
def test_a_constraint_means_what_it_means_in_python(text, a, n, y, alloy, on):
    design = {"a": float(a), "n": n, "alloy": alloy, "on": on}
    assert feasible(text, design, y=y) == bool(eval(text, {}, {**design, "y": y}))


def test_engineers_names_and_notation_are_understood():
    assert feasible("yield ≥ 0.9", **{"yield": 0.95})
    assert feasible("`v(out)` <= 1", **{"v(out)": 0.5})
    assert feasible("wing.lift > n^2", **{"wing.lift": 4.5})
    assert not feasible("wing.lift > n^2", **{"wing.lift": 3.5})
    assert feasible("state == 'converged'", state="converged")
    assert not feasible("state == 'converged'", state="diverged")
    assert [feasible("y = 2 +- 0.1", y=y) for y in (1.85, 1.95, 2.05, 2.15)] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd() < 1", "functions are"),
        ("[1][0] < a", "only arithmetic"),
        ("y <= 200 MPa", "no units"),
        ("y <= 5in", "no units"),
        ("y - 200", "compares nothing"),
        ("1 < 2", "names no variable"),
        ("y == 1", "needs a tolerance"),
        ("a * a == 2", "only a linear equality"),
        ("alloy == 6061", "not one of"),
        ("alloy * 2 < 1", "is text"),
        ("y < 9 ** 9 ** 9", "finite"),
        ("sqrt(a, n) < 1", "takes 1"),
        (lambda a, n: a - n, "one dict"),
        (lambda row: "yes", "returns a number"),
    ],
)
def test_a_bad_constraint_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        Problem(VARIABLES, {"f": "min"}, [text])


def test_what_names_only_variables_is_a_rule():
    problem = Problem(
        VARIABLES,
        {"cost": Objective("min", "3 * a + n"), "f": "max"},
        ["cost <= 4", "f >= 1", lambda row: row["a"] < 2, lambda row: row["y"] - 1],
    )
    assert [rule.label for rule in problem.domain.rules] == ["cost <= 4", "constraint_3"]
    assert problem.outputs == ("f", "y")
    assert problem.allows(DESIGN) == "it breaks the rule 'cost <= 4'"
    assert problem.fault(DESIGN, {"f": 1.0}).reason == "missing output 'y'"
    assert problem.fault(DESIGN, {"f": np.nan, "y": 1}).reason == "f is nan"


def test_an_objective_that_looks_like_an_expression_may_be_an_output():
    problem = Problem(VARIABLES, {"L/D": "max", "mass (kg)": "min"}, ["mass (kg) <= 3"])
    outputs = [{"L": 6, "D": 2, "mass (kg)": 1}, {"L/D": 5, "mass (kg)": 4}]
    found = assess(problem, [Evaluation(i, DESIGN, one, "ok") for i, one in enumerate(outputs)])
    assert found.objectives.tolist() == [[3, 1], [5, 4]]
    assert found.feasible.tolist() == [True, False]


def test_the_front_holds_only_whole_feasible_runs_within_the_bounds():
    problem = Problem({"x": Real(0, 1)}, {"f": "min", "h": "max"}, ["g <= 0"])
    rows = [
        (0.1, 1, 1, 0, "ok"),
        (0.2, 2, 2, 0, "ok"),
        (0.3, 3, 1, 0, "ok"),
        (0.4, 0, 9, 1, "ok"),
        (1.5, 0, 9, 0, "ok"),
        (0.6, 0, 9, 0, "failed"),
        (0.7, np.nan, 9, 0, "ok"),
        (0.8, 0, 9, 2, "ok"),
    ]
    runs = [
        Evaluation(0, {"x": x}, {"f": f, "h": h, "g": g}, status) for x, f, h, g, status in rows
    ]
    assert np.flatnonzero(assess(problem, runs).front).tolist() == [0, 1]
    assert assess(problem, runs).misses.tolist() == []
    assert assess(problem, runs[3:]).misses.tolist() == [0, 4]


def test_a_function_that_breaks_says_why():
    problem = Problem(VARIABLES, {"f": "min"}, [lambda row: row["y"] - "5"])
    assert "TypeError: unsupported operand" in problem.fault(DESIGN, {"f": 0.0, "y": 1.0}).reason
    problem = Problem(VARIABLES, {"f": "min"}, [lambda row: row["a"] != 1 or row["y"] < 0])
    with pytest.raises(InputError, match="reads the output 'y' only now and then"):
        problem.allows(DESIGN)
