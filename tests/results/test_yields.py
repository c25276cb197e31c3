"""With tolerances, the front and the pick go by yield."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from typer.testing import CliRunner

import saea
from saea.cli.main import app
from saea.record import Cause, Evaluation
from saea.results.yields import MeasuredYield, shown

VARIABLES = {"a": saea.Real(0, 1), "t": saea.Real(0, 1, tolerance=0.15)}  # a deviation of 0.05
PROBLEM = saea.Problem(VARIABLES, {"f": "min", "g": "min"}, ["wall >= 0.5"])


def run(id, a, t, status="ok", **more):
    outputs = {"f": a + t, "g": (1 - a) ** 2 + t, "wall": t} if status == "ok" else {}
    return Evaluation(id, {"a": a, "t": t}, outputs, status, **more)


def result_of(thicknesses, **details):
    grid = [(a, t) for t in thicknesses for a in (0.0, 0.25, 0.5, 0.75, 1.0)]
    return saea.Result(PROBLEM, [run(i, *one) for i, one in enumerate(grid, 1)], **details)


def copies(passed, missed):
    return [run(0, 0.5, t) for t in [1.1] * passed + [0.4] * missed]


def test_the_front_is_the_trade_off_among_designs_with_enough_yield():
    result = result_of([0.4, 0.51, 0.55, 0.62, 0.9])
    assert (list(result.front.t), list(result.nominal_front.t)) == ([0.62] * 5, [0.51] * 5)
    assert set(result.X[:, 1]) == {0.62} and result.hypervolume([1.62, 1.62]) < 0.7
    table = result.evaluations
    true = np.where(table.feasible, norm.cdf((table.t - 0.5) / 0.05), np.nan)
    np.testing.assert_allclose(table.yield_predicted, true, atol=0.04)
    assert result.pick()[["a", "t"]].tolist() == [0.5, 0.62]
    assert "(5 on the front, 10 with too little yield)" in str(result)
    assert "reach a yield of 95 % count; this one has a predicted yield" in str(result)
    guess = result.predict({"a": 0.3, "t": 0.5})
    assert guess.yield_predicted[0] == pytest.approx(0.5, abs=0.05)


def test_where_none_has_enough_yield_the_closest_count_and_the_summary_says_so():
    result = result_of([0.4, 0.51, 0.55])
    assert set(result.front.t) == {0.55} and "None reaches a yield of 95 %" in str(result)
    assert result_of([0.51, 0.55, 0.62]).pick(where="t < 0.6")["t"] == 0.55


def test_without_models_the_front_is_the_nominal_one():
    result = saea.Result(PROBLEM, [run(1, 0.5, 0.51)])
    assert len(result.front) == 1 and "too few results to predict a yield" in str(result)


@pytest.mark.parametrize(("missed", "stays"), [(1, True), (10, False)])
def test_a_measurement_overrules_a_prediction_that_it_rules_out(missed, stays):
    result = result_of([0.4, 0.51, 0.6, 0.9], verified={13: copies(50 - missed, missed)})
    assert result.evaluations.yield_measured.dropna().to_dict() == {12: 1 - missed / 50}
    assert (13 in set(result.front.id)) == (result.pick()["id"] == 13) == stays
    assert ("measured yield of 98 % (49 of 50 copies" in str(result)) == stays


def test_a_copy_counts_once_its_fate_is_known_and_a_crash_is_a_miss():
    causes = Cause.ERROR, Cause.MACHINE, Cause.EXCLUDED
    others = [run(0, 0.5, 0.6, "pending"), *(run(0, 0.5, 0.6, "failed", cause=x) for x in causes)]
    result = result_of([0.6], verified={1: copies(3, 2) + others, 2: others[:1], 3: []})
    assert result.measured_yield(1) == MeasuredYield(3, 6, {"wall >= 0.5": 2, "failed": 1})
    assert result.measured_yield(2) is result.measured_yield(3) is None


@pytest.mark.parametrize(("passed", "built"), [(0, 5), (46, 50), (50, 50), (1, 1)])
def test_the_interval_is_wilsons(passed, built):
    found = MeasuredYield(passed, built, {})
    expected = binomtest(passed, built).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)


def test_the_yields_of_an_export_are_not_imported_as_outputs(tmp_path):
    result, study = result_of([0.4, 0.6, 0.9]), saea.Study(PROBLEM)
    result.export(tmp_path / "all.csv")
    study.add(tmp_path / "all.csv")
    assert [one.outputs for one in study.evaluations] == [one.outputs for one in result.records]


def test_the_summary_names_a_tolerance_that_the_prediction_leaves_out():
    variables = VARIABLES | {"k": saea.Real(1, 1, tolerance=0.1)}
    problem = saea.Problem(variables, {"f": "min", "g": "min"}, ["wall >= 0.5"])
    runs = [replace(x, design=x.design | {"k": 1.0}) for x in result_of([0.4, 0.6, 0.9]).records]
    assert "The prediction leaves out k" in str(saea.Result(problem, runs))


def test_the_command_line_labels_the_yield_as_predicted(tmp_path):
    with saea.Study(PROBLEM, tmp_path / "s.db") as study:
        study.add([one.design | one.outputs for one in result_of([0.4, 0.51, 0.7]).records])
    text, as_json = (
        CliRunner().invoke(app, ["pick", str(study.path), *x]) for x in ([], ["--json"])
    )
    found = json.loads(as_json.output)
    assert "predicted yield of 100 %" in text.output and found["design"]["t"] == 0.7
    assert (found["yield_predicted"], found["yield_measured"]) == (pytest.approx(1, abs=0.01), None)


def test_a_yield_is_never_rounded_up_to_its_mark():
    assert list(map(shown, [0.9499, 0.95, 0.57, 1.0])) == ["94.9 %", "95 %", "57 %", "100 %"]
