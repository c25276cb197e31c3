from dataclasses import replace

import numpy as np
import pytest

import saea
from saea.record import Evaluation
from saea.results import diagnostics
from tests.report.studies import of

LINE = [(t, 1 - t) for t in np.linspace(0, 1, 30)]


@pytest.mark.parametrize(
    ("rows", "verdict", "evidence"),
    [
        (LINE[:10], "Too early to say", "at least 20"),
        (LINE + [(2, 2)] * 10, "Unlikely", "The last 10 runs added 0 %"),
        ([(0, 1), (1, 0)] * 15 + [(0.5, 0.5)] * 10, "Likely", "added 54 %"),  # 0.25 of 0.46
        ([(0, 1), (1, 0)] * 15 + [(0.95, 0.95)] * 10, "Perhaps a little", "added 1.2 %"),
        ([(-i,) for i in range(40)], "Likely", "from -29 to -39"),
        ([(2.0**-i,) for i in range(40)], "Unlikely", "0 % of the gain"),
        ([(1,)] * 40, "Unlikely", "nothing better"),
    ],
)
def test_the_advice_follows_the_latest_gain(rows, verdict, evidence):
    advice = diagnostics.budget_advice(of(rows))
    assert advice.verdict == verdict
    assert evidence in advice.evidence


@pytest.mark.parametrize(
    ("g", "verdict"), [(range(40, 0, -1), "Perhaps"), (range(1, 41), "Unlikely")]
)
def test_without_a_feasible_run_the_advice_follows_the_violation(g, verdict):
    result = of([{"f": 0, "g": x} for x in g], {"f": "min"}, ["g <= 0"])
    assert diagnostics.budget_advice(result).verdict == verdict


def test_earlier_results_are_no_trend_and_a_spent_space_has_none():
    result = of(LINE)
    earlier = saea.Result(result.problem, [replace(one, added=True) for one in result.records])
    assert diagnostics.budget_advice(earlier).verdict == "Too early to say"
    problem = saea.Problem({"b": saea.Binary()}, {"f": "min"})
    runs = [Evaluation(i, {"b": bool(i)}, {"f": i}, "ok") for i in range(2)]
    assert diagnostics.budget_advice(saea.Result(problem, runs)).verdict == "No"


def test_a_constraint_binds_where_the_front_runs_along_it():
    rows = [{"a": a, "b": b + g, "g": g} for a, b in LINE[:10] for g in (-1, 0, 1, 2)]
    limits = ["g >= 0", "a <= 0.3", "b <= 100", "g != 7"]
    found = diagnostics.constraints(of(rows, {"a": "min", "b": "min"}, limits))
    assert [row["Binds"] for row in found] == ["Yes", "In part", "No", "No"]
    assert [row["Runs that break it"] for row in found] == [10, 4, 0, 0]
    assert [row["Kept off the front by it alone"] for row in found] == [9, 1, 0, 0]
    assert [row["Least room on the front"] for row in found[:3]] == pytest.approx(
        [0, 0.3 - 8 / 29, 99]
    )


def test_variables_at_a_bound_are_judged_on_their_own_scale():
    variables = {
        "real": saea.Real(0, 10),
        "log": saea.Real(1e-9, 1, log=True),
        "step": saea.Real(0, 10, step=3),
        "whole": saea.Integer(1, 500),
        "kind": saea.Choice(["p", "q", "r"]),
        "fixed": saea.Real(1, 1),
    }
    designs = [(0.01, 1e-6, 9.0, 2, "r", 1.0), (5.0, 1e-4, 9.0, 500, "p", 1.0)]
    runs = [
        Evaluation(i, dict(zip(variables, design, strict=True)), {"a": i, "b": -i}, "ok")
        for i, design in enumerate(designs)
    ]
    found = diagnostics.bounds(saea.Result(saea.Problem(variables, {"a": "min", "b": "min"}), runs))
    assert [row["At a bound"] for row in found] == [
        "lower: 50 %",
        "",
        "upper: 100 %",
        "upper: 50 %",
        "",
    ]
    assert [row["On the front"] for row in found[2:]] == ["9", "2 to 500", "p, r"]


def test_failures_that_differ_in_particulars_count_as_one():
    reasons = [
        "exit code 1: residual 1.5e+03 in runs/0001/log",
        "exit code 139",
        "exit code 1: residual -7 in runs/0002/log",
        "exit code 2",
        "missing output 'f1'",
        "missing output 'f2'",
        "missing output 'L/D'",
        "missing output 'T/W'",
    ]
    runs = [Evaluation(i, {"x": 0.0}, {}, "failed", reason=one) for i, one in enumerate(reasons)]
    found = diagnostics.failures(saea.Result(of(LINE).problem, runs))
    assert [row["Runs"] for row in found] == ["0, 2", "1", "3", "4", "5", "6", "7"]
