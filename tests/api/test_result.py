import math
import pickle

import numpy as np
import pandas as pd
import pytest

import saea
from saea.record import Evaluation
from tests.report.studies import bracket, of, simulate, sphere

RECORD = ["origin", "status", "feasible", "reason"]


def test_the_front_is_the_feasible_rows_that_nothing_dominates():
    result = bracket()
    table = result.evaluations
    assert list(table) == ["id", *result.problem.variables, "mass", "stiffness", "stress", *RECORD]
    good = table[(table.status == "ok") & (table.stress <= 200)]
    assert table.id[table.feasible].tolist() == good.id.tolist()
    beaten = [
        ((good.mass <= m) & (good.stiffness >= k) & ((good.mass < m) | (good.stiffness > k))).any()
        for m, k in zip(good.mass, good.stiffness, strict=True)
    ]
    assert sorted(result.front.id) == good.id[~np.array(beaten)].tolist()
    assert result.F.tolist() == result.front[["mass", "stiffness"]].to_numpy().tolist()
    assert result.X.tolist() == result.front[list(result.problem.variables)].to_numpy().tolist()
    assert result.front.mass.is_monotonic_increasing
    assert table.mass.min() == 0.1 < result.front.mass.min()  # kept from a failed run


def test_values_keep_their_types():
    result = bracket()
    kinds = {name: dtype.kind for name, dtype in result.evaluations.dtypes.items()}
    assert [kinds[name] for name in ("id", "leak", "ribs", "welded", "feasible")] == list("ifibb")
    assert list(map(type, result.X[0])) == [float, float, int, str, bool]
    assert list(map(type, result.pick()[list(result.problem.variables)])) == list(
        map(type, result.X[0])
    )
    problem = saea.Problem({"c": saea.Choice([1, 2.5, None])}, {"n": "min"})
    runs = [Evaluation(i, {"c": c}, {"n": i}, "ok") for i, c in enumerate([1, 2.5, None])]
    table = saea.Result(problem, runs).evaluations
    assert list(map(repr, table.c)) == ["1", "2.5", "None"]
    assert table.n.dtype.kind == "i"
    assert of([(1, 2)]).X.dtype == float


def test_no_name_overwrites_another():
    outputs = {"f": 1.0, "status": 7, "x": 8, "twice": 9, "output.x": 10}
    row = of([outputs], {"f": "min", "twice": saea.Objective("max", "2 * f")}).pick()
    assert (row["status"], row["x"], row["twice"]) == ("ok", 0, 2)
    renamed = ["output.status", "output.output.x", "output.twice", "output.x"]
    assert row[renamed].tolist() == [7, 8, 9, 10]


def test_an_objective_may_come_whole_or_in_parts():
    result = of([{"L/D": 30}, {"L": 1.0, "D": 0.08}], {"L/D": "max"})
    assert result.evaluations["L/D"].tolist() == [30, 12.5]


def test_changing_a_table_changes_nothing_else():
    result = of([(1, 2), (2, 1)])
    result.evaluations.loc[0, "f1"] = 99
    assert result.front.f1.tolist() == [1, 2]


@pytest.mark.parametrize("n", [0, 3])
def test_a_study_with_nothing_finished(n):
    whole = bracket(3, pending=3)
    result = saea.Result(whole.problem, whole.records[:n])
    assert list(result.evaluations) == list(result.front) == list(bracket().evaluations)
    assert (result.X.shape, result.F.shape, result.hypervolume()) == ((0, 5), (0, 2), 0)
    assert "No run has finished yet" in str(result)
    assert "No run has finished yet" in result._repr_html_()
    assert not result.plot().data


def test_nearest_misses_are_shown_as_such():
    result = bracket(limit=20)
    least = result.evaluations.stress.nsmallest(5)
    assert result.front.empty
    assert result.nearest_misses.stress.tolist() == least.tolist()
    reason = f"misses stress <= 20 (by {least.iloc[0] - 20:.3g})"
    assert result.nearest_misses.reason.iloc[0] == reason
    for text in (str(result), result._repr_html_()):
        assert "Nothing is feasible" in text
        assert "Recommended" not in text
    with pytest.raises(saea.SaeaError, match=r"nothing to pick.*misses stress <= 20"):
        result.pick()
    assert bracket().nearest_misses.empty


def test_hypervolume_takes_the_users_signs():
    result = of([(1, 10), (2, 30), (3, 20)], {"cost": "min", "gain": "max"})
    assert result.hypervolume([4, 0]) == pytest.approx(70)
    assert result.hypervolume({"gain": 0, "cost": 4}) == pytest.approx(70)
    assert result.reference == pytest.approx({"cost": 2.1, "gain": 8})
    assert result.hypervolume() == pytest.approx(1 * 2 + 0.1 * 22)
    assert result.hypervolume([0, 0]) == 0
    bounded = of([(1, 10), (2, 30)], {"cost": "min", "gain": saea.Objective("max", worst=15)})
    assert bounded.reference["gain"] == 15
    for bad in ([4], {"cost": 4}, [4, math.nan], "far"):
        with pytest.raises(saea.InputError, match="reference point"):
            result.hypervolume(bad)


def test_predictions_are_labelled_and_gated():
    result = bracket(40)
    seen = result.front.iloc[:2]
    guess = result.predict(seen)
    assert guess.index.equals(seen.index)
    assert not set(guess) & set(result.evaluations)
    assert guess.stiffness_predicted.tolist() == pytest.approx(seen.stiffness.tolist(), rel=0.01)
    assert (guess.stiffness_low < guess.stiffness_predicted).all()
    assert (guess.stiffness_predicted < guess.stiffness_high).all()
    assert guess.trusted.all()
    design = dict(seen.iloc[0][list(result.problem.variables)])
    for same in (
        design,
        [design],
        seen.iloc[0],
        result.X[0],
        result.X[:1],
        [list(design.values())],
    ):
        assert result.predict(same).iloc[0].tolist() == pytest.approx(guess.iloc[0].tolist())
    new = design | {"thickness": design["thickness"] + 0.5}
    assert result.predict(new).mass_predicted[0] == pytest.approx(simulate(new)["mass"], rel=0.05)
    assert result.predict([]).empty
    for bad, cause in [({"ribs": 3}, "lacks thickness"), ([1, 2], "values of thickness")]:
        with pytest.raises(saea.InputError, match=cause):
            result.predict(bad)


def test_each_gate_withholds_trust():
    noise = np.random.default_rng(0).random(50)
    problem = saea.Problem({"x": saea.Real(0, 100)}, {"f1": "min", "f2": "min"})
    guess = saea.Result(problem, of(list(enumerate(noise))).records).predict([30.5, 100])
    flags = guess[["near", "f1_trusted", "f2_trusted", "trusted"]]
    assert flags.to_numpy().tolist() == [[True, True, False, False], [False] * 4]


def test_too_few_runs_cannot_predict_but_can_report(tmp_path):
    result = of([(1, 2)])
    with pytest.raises(saea.InputError, match="successful evaluations"):
        result.predict({"x": 1})
    assert "There are no models yet" in result.report(tmp_path / "a" / "b.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("m", "kind"), [(1, "scatter"), (2, "scatter"), (3, "scatter3d"), (6, "scatter")]
)
def test_the_plot_marks_the_front_and_the_pick(m, kind):
    result = of(sphere(20, m) + np.linspace(0, 1, 20)[:, None])
    traces = {trace.name: trace for trace in result.plot().data}
    front = traces["on the front" if m > 1 else "best"]
    assert front.type == kind
    assert sorted(front.customdata) == sorted(result.front.id)
    assert traces["recommended"].customdata == (result.pick()["id"],)


def test_summaries_give_the_answers():
    result = bracket(budget=100, stopped="stopped on request")
    feasible, front, chosen = result.evaluations.feasible.sum(), len(result.front), result.pick()
    for text in (repr(result), result._repr_html_()):
        assert "58 of 100 evaluations, method saea. Stopped on request." in text
        assert f"{feasible} feasible ({front} on the front)" in text
        assert "6 failed, 2 pending" in text
        assert f"Recommended design: run {chosen['id']}" in text
    marked_up = of([(1,)], {"<i>f</i>": "min"}, name="<b>n</b>")._repr_html_()
    assert "&lt;i&gt;f" in marked_up
    assert "&lt;b&gt;n" in marked_up


def test_a_result_crosses_processes_after_use():
    result = bracket(20)
    result.predict(result.pick())
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).front, result.front)
