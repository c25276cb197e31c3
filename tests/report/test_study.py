"""Odd studies still get a summary, a plot and a page."""

import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import saea
from saea.record import Evaluation

VARIABLES = {"x": saea.Real(1e-3, 1, log=True), "c": saea.Choice([1, None]), "k": saea.Real(2, 2)}
PROBLEMS = [
    saea.Problem(VARIABLES, {"a": "max"}),
    saea.Problem(VARIABLES, {"a": "min", "x": "max"}, ["b <= 1", "x <= 0.9"]),
    saea.Problem(VARIABLES, {"a": saea.Objective("min", worst=0.5), "a * x": "max", "b": "min"}),
    saea.Problem(VARIABLES, {"2 * x": "min", "1 / x": "min"}, [lambda run: run["b"] != 0]),
    saea.Problem({"k": VARIABLES["k"]}, {"a": "min", "b": "min"}),
]
numbers = st.sampled_from([0.0, 1, 1.0, -3.5, 1e-30, 1e30, 0.25])
outputs = st.fixed_dictionaries(
    {"a": numbers, "b": numbers},
    optional={"more": st.sampled_from([math.nan, math.inf, "text", [1, 2], {"x": 1}, True, None])},
)
designs = st.fixed_dictionaries(
    {"x": st.sampled_from([-1.0, 1e-3, 0.1, 0.5, 1.0, 7.0]), "c": st.sampled_from([1, None, "old"])}
)
runs = st.tuples(designs, outputs, st.sampled_from(["ok"] * 4 + ["failed", "pending"]))


@pytest.mark.parametrize("problem", PROBLEMS)
@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(rows=st.lists(runs, max_size=6), copies=st.sampled_from([1, 8]))
def test_any_runs_can_be_reported(problem, tmp_path, rows, copies):
    records = [
        Evaluation(
            i, problem.design(design | {"k": 2}), {} if status == "pending" else given, status
        )
        for i, (design, given, status) in enumerate(rows * copies)
    ]
    result = saea.Result(problem, records)
    page = result.report(tmp_path / "page.html").read_text("utf-8")
    for text in (page, str(result), result._repr_html_()):
        assert ("Recommended design" in text) == result.evaluations.feasible.any()
        assert "nan %" not in text
    assert bool(result.plot().data) >= bool(len(result.front))
    assert math.isfinite(result.hypervolume())
