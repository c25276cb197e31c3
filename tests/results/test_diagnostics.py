import numpy as np
import pytest

import saea
from saea.record import Evaluation
from saea.results import diagnostics
from tests.report.studies import of

LINE = [(t, 1 - t) for t in np.linspace(0, 1, 30)]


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


def test_a_span_tells_its_ends_apart():
    spans = [[1000.0, 1000.3], [2, 2], [0.123456, 7.0], [1, 1 + 1e-9]]
    assert diagnostics.span([30, 30.000000000000007]) == "30"
    assert list(map(diagnostics.span, spans)) == [
        "1000 to 1000.3", "2", "0.1235 to 7", "1 to 1.000000001"
    ]  # fmt: skip
