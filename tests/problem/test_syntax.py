"""Formulas that reuse their parts. Written out, the largest here would take days to check."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea import InputError, Objective, Problem, Real, Study, minimize
from saea.problem.frame import CandidateFrame
from saea.problem.quantities import Expression
from saea.problem.syntax import MAX_DEPTH, is_linear, nodes, parse, spell

VARIABLES = {"a": Real(0, 1), "b": Real(0, 1)}


def tower(first, uses=16):
    """Ten objectives, each the mean of so many copies of the last."""
    texts = [first, *(f"({' + '.join([f'f{i}'] * uses)}) / {uses}" for i in range(9))]
    return {f"f{i}": Objective("min", expression=text) for i, text in enumerate(texts)}


def test_objectives_that_reuse_each_other_are_checked_run_and_imported():
    problem = Problem(VARIABLES, tower("a + y"), ["0 <= f9 * f8 <= 100"])
    assert len(nodes(problem.goals[-1].tree)) < 200
    assert problem.outputs == ("y",)
    result = minimize(lambda d: {"y": d["b"]}, problem, budget=4, seed=1, method="nsga2")
    runs = result.evaluations
    assert runs.f9.tolist() == pytest.approx((runs.a + runs.b).tolist())
    with Study(problem) as study:
        study.add([{"a": 0.5, "b": 0.5, "y": 2.0}])
        assert study.result().evaluations.f9.tolist() == [2.5]


def test_an_equality_on_a_reused_objective_is_still_linear():
    design = Problem(VARIABLES, tower("a + 2 * b"), ["f9 == 1"]).centre()
    assert design["a"] + 2 * design["b"] == pytest.approx(1)


@pytest.mark.parametrize("layer", ["(0 < ({}) < 2)", "(({}) in (1, 2, 3))"])
def test_nested_comparisons_share_their_middle(layer):
    text = "a"
    for _ in range(40):
        text = layer.format(text)
    formula = Expression(parse(f"1 * {text}"), VARIABLES)
    assert formula(CandidateFrame({"a": np.array([1.0, 5.0])}, 2)).tolist() == [1, 0]


def test_a_name_tells_a_formula_from_any_other_and_is_written_out_while_short():
    defined = {"p": parse("+".join("a" * 200)), "q": parse("+".join("b" * 200)), "r": parse("a+b")}
    texts = ["p * q * p", "p * q * q", "p * q * p * q", "p * q * q * p"]
    assert len({spell(parse(text, defined, defined)) for text in texts}) == len(texts)
    assert spell(parse("r * r", defined, defined)) == "(a + b) * (a + b)"


def test_the_deepest_formula_works():
    objectives = {"f": Objective("min", expression="+".join("y" * (MAX_DEPTH + 1)))}
    result = minimize(lambda d: {"y": 1}, Problem(VARIABLES, objectives), budget=2, seed=1)
    assert result.F[0, 0] == MAX_DEPTH + 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("+".join("a" * 400), "300 operations deep"),
        ("+".join("a" * 4000), "300 operations deep"),
        ("-" * 9000 + "a", "300 operations deep"),
        ("f + " + "+".join("a" * 200), "300 operations deep"),
        ("a = " * 100_000, "at most 10000 characters"),
        ("a * 1" + "0" * 400, "finite number"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_past_a_limit_is_refused_by_name(text, cause):
    objectives = {"f": Objective("min", expression="+".join("b" * 200))}
    with pytest.raises(InputError, match=cause):
        Problem(VARIABLES, objectives, [f"{text} <= 1"])


formulas = st.recursive(
    st.sampled_from(["a", "b", "k", "2"]),
    lambda part: st.builds(
        str.format,
        st.sampled_from(["({} + {})", "-({} - {})", "({} * {})", "({} / {})", "max({}, {})"]),
        part,
        part,
    ),
    max_leaves=6,
)


@given(formulas)
def test_what_is_called_linear_has_no_curvature(text):
    tree = parse(text)
    columns = {"a": np.array([-1.0, 2, 5]), "b": np.array([7.0, 3, -1]), "k": np.full(3, 1.5)}
    first, middle, last = Expression(tree, ())(CandidateFrame(columns, 3)).tolist()
    if is_linear(tree, {"a", "b"}) and np.isfinite(first):
        assert middle == pytest.approx((first + last) / 2)
    if "max" not in text and "*" not in text and "/" not in text:
        assert is_linear(tree, {"a", "b"})
