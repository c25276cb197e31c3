"""Results of studies in which a design has several runs, or derived and inactive values."""

import numpy as np
import pytest

import saea
from saea.record import Evaluation
from saea.results import accounts, diagnostics
from saea.results.advice import budget_advice
from tests.results.corners import BOTH, CASES, CORNERS, MESHES, MIXED, X, complete, result_of


@pytest.fixture
def mixed():
    return result_of(BOTH, MIXED, budget=12)


def test_a_row_per_run_in_the_order_in_which_they_were_made(mixed):
    runs = mixed.runs
    assert " ".join(runs) == (
        "id case fidelity x vdd mesh gain power heat origin status reason cost seconds folder"
    )
    assert list(zip(runs.x, runs.case, strict=True)) == [run[:2] for run in MIXED]
    assert runs.iloc[0, :8].tolist() == [1, "slow", "coarse", 0.2, 1.62, 8, *runs.iloc[0, 6:8]]
    assert runs.gain[0] == pytest.approx(0.332) and runs.fidelity[1] == "fine"
    assert runs.groupby("status").cost.sum().to_dict() == {
        "ok": 9.5, "failed": 1, "stopped": 0, "pending": 1
    }  # fmt: skip


def test_the_users_names_come_before_those_of_a_runs_details():
    problem = saea.Problem(X, {"cost": "min"})
    run = Evaluation(1, {"x": 0.5}, {"cost": 7.0, "case": "B"}, "ok", added=True)
    [row] = saea.Result(problem, [run]).runs.to_dict("records")
    assert (row["cost"], row["run.cost"], row["case"], row["run.case"]) == (7, 0, "B", "")


def test_only_designs_that_ran_in_every_case_at_the_last_fidelity_are_on_the_front(mixed):
    assert [str(kind) for kind in mixed.kinds] == [
        "front", "front", "infeasible", "partial", "infeasible", "failed", "infeasible", "partial",
        "pending",
    ]  # fmt: skip
    assert mixed.X.tolist() == [[0.5], [0.2]]
    assert pytest.approx(np.array([[0.812, 0.45], [0.326, 0.072]])) == mixed.F
    assert mixed.hypervolume([0.326, 1]) == pytest.approx(0.486 * 0.55)
    partial = mixed.evaluations.iloc[3]
    assert np.isnan(partial["gain"]) and partial["slow.gain"] == pytest.approx(1.136)
    assert mixed.shortfall(4) == "misses heat <= 1.5 (by 0.084 in fast)"


def test_the_summary_says_what_was_spent_what_is_unfinished_and_what_binds(mixed):
    assert str(mixed).splitlines()[:7] == [
        "13 runs at a cost of 10.5 of 12, method saea.",
        "Designs: 2 feasible (2 on the front), 3 infeasible, 2 partial, 1 failed, 1 pending.",
        "Not run in every case at the fidelity fine, and so off the front: 3 designs, of which 1 "
        "missed a limit already.",
        "Stopped after an early step, for missing a limit: 1 design.",
        "Cost by fidelity: coarse 0.5 in 2 runs; fine 10 in 11 runs.",
        "Runs by case: fast 7, slow 6.",
        "Worst cases of the best designs: gain in slow; heat <= 1.5 in fast.",
    ]
    assert accounts.spending(mixed, "fidelity")[0] == {
        "Fidelity": "coarse", "Runs": 2, "Cost": 0.5, "Share": 0.5 / 10.5, "Seconds": 4
    }  # fmt: skip
    assert diagnostics.failures(mixed)[0]["Runs"] == "6-fast"
    assert diagnostics.constraints(mixed)[0]["Runs that break it"] == 3


def test_the_case_that_binds_may_change_along_the_front():
    problem = saea.Problem(X, {"x": "max", "abs(gain - 0.9)": "max"}, cases=CASES)
    found = accounts.binding(result_of(problem, complete(0.9, 0.2, 0.1)))
    assert [(row["Case"], row["Designs"]) for row in found] == [("slow", 1), ("fast", 1)]


def test_a_design_counts_from_when_it_got_its_last_run(mixed):
    assert mixed.spent_by[[1, 0]].tolist() == [2.25, 10.5]
    assert mixed.finished_rows[[0, -1]].tolist() == [1, 0]
    before, after = diagnostics.progress(mixed, np.array([7, 8]))
    assert 0 < before < after == 1


def test_the_advice_halves_the_cost_and_not_the_runs():
    coarse = [(x, "", "coarse") for x in np.linspace(0.001, 0.1, 40)]
    fine = [(x, "", "") for x in np.linspace(0.11, 0.7, 20)]
    advice = budget_advice(result_of(MESHES, coarse + fine))
    assert advice.verdict == "Likely" and "The last 15 runs" in advice.evidence


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        ([(x / 100, "slow", "") for x in range(20)], "No design has had all the runs"),
        ([(0.99 - x / 100, "fast", "", "stopped") for x in range(20)], "Nearest miss: id 20"),
        ([(0.5, "slow", "")], "The last one: not run in fast"),
        ([], "No design has finished yet"),
    ],
)
def test_a_study_without_a_complete_design_says_so(runs, words):
    result = result_of(CORNERS, runs)
    assert words in str(result) and result.front.empty and len(result.runs) == len(runs)


@pytest.mark.parametrize(
    ("where", "x"),
    [
        ("power <= 0.46", 0.5),  # the mean, though the fast case takes 0.495
        ("fast.power <= 0.46", 0.4),
        ("heat <= 0.9", 0.4),  # in every case
        ("heat / vdd <= 0.3", 0.2),
        ("slow.heat <= 0.9 and id != 3", 0.4),
        (lambda row: row["slow.heat"] <= 0.9, 0.5),
    ],
)
def test_a_further_limit_names_a_column_or_holds_in_every_case(where, x):
    assert result_of(CORNERS, complete(0.2, 0.4, 0.5, 0.7)).pick({"gain": 1}, where)["x"] == x


@pytest.mark.parametrize(
    ("where", "message"),
    [("heat <= 0.1", "nearest is design 1, with heat = 0.396"), ("noise < 1", "names 'noise'")],
)
def test_a_further_limit_that_fails_says_why(where, message):
    with pytest.raises(saea.SaeaError, match=message):
        result_of(CORNERS, complete(0.2, 0.4)).pick(where=where)


def test_derived_values_show_and_inactive_ones_are_empty():
    variables = {"ribs": saea.Integer(0, 3), "depth": saea.Integer(1, 9, when="ribs > 0")}
    derived = {"bays": "ribs + 1", "half": "depth / 2"}
    problem = saea.Problem(variables, {"ribs": "min", "sag": "min"}, derived=derived)
    designs = [{"ribs": 0, "depth": None}, {"ribs": 2, "depth": 5}]
    runs = [Evaluation(i, one, {"sag": 3.0 - i}, "ok") for i, one in enumerate(designs, 1)]
    result = saea.Result(problem, runs)
    expected = [[0, np.nan, 1, np.nan], [2, 5, 3, 2.5]]
    np.testing.assert_equal(result.front[["ribs", "depth", "bays", "half"]].to_numpy(), expected)
    np.testing.assert_equal(result.X, [[0, np.nan], [2, 5]])
    assert result.pick(where="half > 1")["id"] == result.pick(where="depth < 9")["id"] == 2
    assert diagnostics.bounds(result)[1]["On the front"] == "5"
    alone = saea.Result(problem, runs[:1])
    assert diagnostics.bounds(alone)[1]["On the front"] == "inactive" and "depth" not in str(alone)


def test_an_objective_of_one_case_has_no_worst_case():
    problem = saea.Problem(
        X, {"fast.gain": "max"}, ["slow.heat < 1 and fast.heat < 1"], cases=CASES
    )
    assert list(accounts.binding_at(result_of(problem, complete(0.4)), 0).values()) == ["fast"]


def test_noise_is_seen_and_smoothed_across_cases():
    rng = np.random.default_rng(0)
    problem = saea.Problem(X, {"loss": "min"}, ["0 <= heat <= 1.9"], cases=CASES)

    def noisy(inputs):
        x, vdd = inputs["x"], inputs["vdd"]
        return {"loss": vdd * (x - 0.4) ** 2 + rng.normal(0, 0.03), "heat": x * vdd}

    values = [*np.linspace(0, 1, 30), *rng.uniform(0.599, 0.601, 20)]
    result = result_of(problem, complete(*values), noisy)
    assert list(result.smoothed) == ["loss"] and abs(result.pick()["x"] - 0.4) < 0.07


def test_the_summary_says_how_much_each_source_helped():
    def wave(x):
        return np.sin(14 * x)

    def source(function):
        points = np.linspace(0, 1, 40).tolist()
        return [Evaluation(i, {"x": x}, {"f": function(x)}, "ok") for i, x in enumerate(points)]

    problem, runs = saea.Problem(X, {"f": "min"}), source(lambda x: 2 * wave(x) + x)[::5]
    result = saea.Result(problem, runs, sources={"old.db": source(wave)})
    [row] = accounts.source_gains(result)
    assert (row["Source"], row["Designs"]) == ("old.db", 40) and row["Gain"] > 0.5
    assert "Sources: old.db cut the models' error by" in str(result)
    early = saea.Result(problem, [], sources=result.sources)
    assert "Sources: old.db cannot be judged yet." in str(early)
