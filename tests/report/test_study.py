"""Odd studies still get a summary, a plot and a page."""

import math
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import saea
from saea.record import Evaluation
from saea.report import sweeps
from tests.report.studies import of, sphere
from tests.results import corners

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


@pytest.mark.parametrize("n", [1, 2, 3, len(corners.MIXED)])
@pytest.mark.parametrize("step", [1, -1])
def test_any_stage_of_a_study_with_cases_can_be_reported(tmp_path, n, step):
    result = corners.result_of(corners.BOTH, corners.MIXED[::step][:n])
    page = result.report(tmp_path / "page.html").read_text("utf-8")
    assert ("Which case binds" in page) >= bool(len(result.front))
    assert "Designs: " in result._repr_html_()


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e160, 1e300])
@pytest.mark.parametrize("limit", [0.9, -0.9])
def test_the_size_of_the_numbers_changes_no_verdict(scale, limit, tmp_path):
    plain, scaled = (of(sphere(9, 2) * x, None, [f"f1 <= {limit * x}"]) for x in (1, scale))
    assert scaled.kinds == plain.kinds
    assert scaled.assessment.violation == pytest.approx(plain.assessment.violation)
    page = scaled.report(tmp_path / "page.html").read_text("utf-8")
    shown = page.partition("<main>")[2].partition("</main>")[0]
    assert "Finished runs" in shown
    assert not re.findall(r"\b(?:nan|NaN|inf|Infinity)\b|stands at 0,", shown)


def test_a_margin_too_large_for_a_float_still_counts():
    result = of([(-1.5e308,), (1.5e308,)], None, ["-1e308 <= f1 <= 1.6e308"])
    assert result.assessment.feasible.tolist() == [False, True]
    assert of([(-1.5e308,)], None, ["f1 <= 1e308"]).assessment.feasible.all()
    assert math.isfinite(of([(-1.5e308,)], None, ["f1 >= 1e308"]).assessment.violation[0])


def test_sweeps_keep_within_their_room_and_span_the_front(monkeypatch):
    monkeypatch.setattr(sweeps, "MOST_PREDICTIONS", 8 * (1 + sweeps.STEPS))
    result = of(sphere(60, 2), baseline_id=30)
    found = sweeps.sweep_section(result, [7, 29, *range(60)])
    assert found["left_out"] and len(found["designs"]) <= 8
    assert {7, 29, *result.front_rows[[0, -1]]} <= found["designs"].keys()
