import io
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from saea import Binary, Choice, InputError, Integer, Objective, Problem, Real, Settings
from saea.problem.assessment import assess
from saea.record import Cause, Evaluation
from saea.search.archive import Archive
from saea.search.optimiser import Optimiser
from saea.search.prediction import Predictor
from saea.search.settings import METHODS

every_method = pytest.mark.parametrize("method", METHODS)
BOX = {name: Real(0, 1) for name in "abc"}
TWO = {"f": "min", "h": "min"}


def bowl(x):
    return {"f": x["a"], "h": 1 - x["a"] + (x["b"] - 0.3) ** 2 + (x["c"] - 0.6) ** 2}


def run(simulate, problem, budget, method="saea", batch=1, restart=False, runs=(), **settings):
    """The evaluations, and the optimiser as it ends."""
    make = partial(Optimiser, problem, method, Settings(**settings), 1, budget)
    runs, optimiser = list(runs), make(None)
    while len(runs) < budget:
        optimiser = make(optimiser.state(), optimiser.counts) if restart else optimiser
        if not (proposals := optimiser.propose(runs, min(batch, budget - len(runs)))):
            break
        for design, origin, _, _ in proposals:
            outputs = simulate(design)
            status = "failed" if problem.fault(design, outputs) else "ok"
            runs.append(Evaluation(len(runs) + 1, design, outputs, status, origin))
    return runs, optimiser


def designs(runs):
    return [one.design for one in runs]


def column(runs, name):
    return np.array([{**one.design, **one.outputs}[name] for one in runs])


def test_the_default_finds_the_front_in_few_evaluations():
    runs, _ = run(bowl, problem := Problem(BOX, TWO), 30)
    F = assess(problem, runs).F
    assert (F.sum(axis=1) < 1.002).sum() >= 12


@every_method
def test_a_restart_from_the_state_repeats_the_designs(method):
    def crashing(x):
        return {} if x["b"] > 0.8 else bowl(x)

    problem, budget = Problem(BOX, TWO, ["h <= 0.9"]), 24 if method == "saea" else 60
    straight, optimiser = run(crashing, problem, budget, method)
    resumed, other = run(crashing, problem, budget, method, restart=True)
    assert designs(resumed) == designs(straight)
    assert other.counts == optimiser.counts


def state_of_0_1_0():
    buffer = io.BytesIO()
    np.savez(buffer, signature="[1]", counts=[1, 2, 3], start=np.zeros((2, 3)))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "state",
    [
        b"junk",
        b"PK\x03\x04",
        state_of_0_1_0(),
        Optimiser(Problem(BOX, {"f": "min"})).state(),
        Optimiser(Problem(BOX, TWO), "nsga2").state(),
    ],
    ids=["junk", "cut short", "0.1.0", "another problem", "another method"],
)
def test_a_foreign_state_is_dropped_and_the_counts_are_kept(state):
    problem, counts = Problem(BOX, TWO), {"predictions": 7, "validation_refusals": 2}
    optimiser = Optimiser(problem, state=state, counts=counts)
    assert optimiser.propose([], 2) == Optimiser(problem).propose([], 2)
    assert optimiser.counts == counts | {"distance_refusals": 0}


@every_method
def test_maximising_is_minimising_the_negative(method):
    def flipped(x):
        return bowl(x) | {"h": -bowl(x)["h"]}

    least, _ = run(bowl, Problem(BOX, TWO, ["h <= 0.8"]), 20, method)
    most, _ = run(flipped, Problem(BOX, TWO | {"h": "max"}, ["h >= -0.8"]), 20, method)
    assert designs(most) == designs(least)


@every_method
@pytest.mark.parametrize("batch", [1, 7])
def test_a_small_space_is_tried_once_each(method, batch):
    variables = {"n": Integer(1, 5), "c": Choice(["x", "y", "z"]), "on": Binary(), "k": Real(2, 2)}
    problem = Problem(variables, TWO, ["n != 3"])
    runs, _ = run(
        lambda x: {"f": x["n"] + x["on"], "h": ord(x["c"]) / x["n"]}, problem, 99, method, batch
    )
    assert len(runs) == len(set(map(problem.key, designs(runs)))) == 24


@every_method
def test_with_every_variable_fixed_there_is_one_design(method):
    runs, _ = run(lambda x: {"f": 1.0}, Problem({"a": Real(2, 2)}, {"f": "min"}), 9, method)
    assert designs(runs) == [{"a": 2.0}]


@every_method
def test_pending_designs_are_never_proposed_again(method):
    problem = Problem(BOX, TWO)
    runs, optimiser = run(bowl, problem, 14, method)
    for n in (1, 1, 30):
        runs += [
            Evaluation(len(runs) + i + 1, one.design)
            for i, one in enumerate(optimiser.propose(runs, n))
        ]
    assert len(set(map(problem.key, designs(runs)))) == 46


@every_method
@pytest.mark.parametrize(
    "rule",
    [
        "(a - 0.8)**2 + (b - 0.2)**2 + (c - 0.7)**2 <= 0.06**2",  # 0.09 % of the box
        lambda x: max(x.values()) < 0.1,
        "a + b + c == 1 and 2 * a == b",
    ],
)
def test_no_design_breaks_a_tight_rule(method, rule):
    runs, _ = run(bowl, problem := Problem(BOX, TWO, [rule]), 18, method)
    assert len(set(map(problem.key, designs(runs)))) == 18
    assert all(problem.allows(design) is None for design in designs(runs))


def test_a_linear_equality_holds_to_rounding_beside_steps():
    problem = Problem(BOX | {"a": Real(0, 1, step=0.05)}, TWO, ["a + b + c == 1"])
    runs, _ = run(bowl, problem, 20)
    np.testing.assert_allclose(sum(column(runs, name) for name in "abc"), 1, rtol=1e-14)


@every_method
def test_an_impossible_rule_stops_at_once(method):
    with pytest.raises(InputError, match="a \\+ b >= 3"):
        Optimiser(Problem(BOX, TWO, ["c <= 0.9", "a + b >= 3"]), method).propose([], 1)


def test_with_nothing_feasible_the_violation_falls():
    runs, _ = run(
        lambda x: bowl(x) | {"g": 1 + (x["a"] - 0.4) ** 2 + x["b"]},
        Problem(BOX, TWO, ["g <= 0"]),
        25,
    )
    assert column(runs, "g").min() < 1.002


def test_an_equality_on_an_output_is_met():
    problem = Problem(BOX, TWO, ["g == 0.3 +- 0.001"])
    runs, _ = run(lambda x: bowl(x) | {"g": x["b"] * x["c"]}, problem, 35)
    assert assess(problem, runs).feasible.sum() >= 10


def test_the_region_of_interest_gets_the_evaluations():
    runs, _ = run(bowl, Problem(BOX, TWO | {"f": Objective("min", worst=0.2)}), 30)
    assert (column(runs[12:], "f") <= 0.2).mean() > 0.9


def test_a_crash_region_over_the_optimum_is_learned():
    runs, _ = run(lambda x: {} if x["b"] < 0.4 else bowl(x), Problem(BOX, TWO), 70)
    late = [one for one in runs[35:] if one.status == "ok"]
    assert len(late) >= 0.8 * 35
    assert np.median(column(late, "b")) < 0.44


def test_one_objective_and_a_computed_one():
    runs, _ = run(bowl, Problem(BOX, {"h": "min"}), 25)
    assert column(runs, "h").min() < 1e-4
    _, optimiser = run(bowl, Problem(BOX, {"2 * a": "min", "h": "min"}), 16)
    assert {refit.response for refit in optimiser.take_refits()} == {"h"}


@every_method
@pytest.mark.parametrize(
    "value", [lambda x: 7.0, lambda x: np.nan, lambda x: 1e300 if x["b"] > 0.5 else x["a"]]
)
def test_odd_outputs_never_end_a_study(method, value):
    budget = 20 if method == "saea" else 50
    runs, _ = run(
        lambda x: {"f": value(x), "h": value(x)}, Problem(BOX, TWO, ["h <= 8"]), budget, method
    )
    assert len(runs) == budget


def test_earlier_results_outside_the_bounds_inform_the_models():
    wide, _ = run(
        bowl, Problem({name: Real(-1, 2) for name in "abc"}, TWO), 40, "nsga2", population=40
    )
    runs, _ = run(bowl, Problem(BOX, TWO), 43, runs=wide)
    assert (column(runs[40:], "f") + column(runs[40:], "h")).min() < 1.002


def test_the_default_is_refused_by_the_validation_gate_on_noise():
    rng = np.random.default_rng(0)
    runs, optimiser = run(
        lambda x: {"f": rng.normal(), "h": rng.normal()}, Problem(BOX, TWO), 50, initial_designs=40
    )
    assert Counter(one.origin for one in runs[40:])["validation gate"] >= 5
    assert not all(refit.passed for refit in optimiser.take_refits())


def test_the_default_uses_no_prediction_beyond_the_distance_gate():
    _, shut = run(bowl, Problem(BOX, TWO), 16, distance_threshold=1e-12)
    _, wide = run(bowl, Problem(BOX, TWO), 16, distance_threshold=1)
    assert wide.counts["distance_refusals"] == 0
    assert shut.counts["predictions"] < 0.4 * wide.counts["predictions"]


@pytest.mark.parametrize(
    ("settings", "origin"),
    [
        ({}, "predicted survivor"),
        ({"distance_threshold": 0}, "distance gate"),
        ({"mse_threshold": 0}, "validation gate"),
    ],
)
def test_each_gate_of_the_classic_method_refuses(settings, origin):
    runs, optimiser = run(bowl, Problem(BOX, TWO), 90, "saea-classic", population=8, **settings)
    origins = Counter(one.origin for one in runs[40:])
    assert [one.origin for one in runs[:40]] == ["initial"] * 8 + ["offspring"] * 32
    assert origins[origin] >= (50 if settings else 5)
    assert bool(optimiser.counts["predictions"]) == (not settings)


def test_predictions_come_in_the_users_signs_with_their_gates():
    problem = Problem(BOX, {"f": "max", "h": "min"})
    runs, _ = run(
        bowl, Problem({name: Real(0, 0.5) for name in "abc"}, TWO), 30, "nsga2", population=30
    )
    predictor = Predictor(problem, runs)
    inside, far = dict.fromkeys("abc", 0.25), dict.fromkeys("abc", 1.0)
    found = predictor.predict([inside, far])
    np.testing.assert_allclose(found.mean[0], list(bowl(inside).values()), atol=1e-3)
    assert (found.low < found.mean).all() and (found.mean < found.high).all()
    assert found.near.tolist() == [True, False]
    assert predictor.sensitivity.share[0, 0] > 0.99
    with pytest.raises(InputError, match="a = 7"):
        predictor.predict([inside | {"a": 7}])


@pytest.mark.parametrize(("status", "added"), [("ok", False), ("failed", True)])
def test_old_runs_that_lack_an_output_inform_the_other_models_and_are_no_crashes(status, added):
    cause = Cause.MISSING if status == "failed" else None
    runs, _ = run(bowl, problem := Problem(BOX, TWO), 20, "nsga2", population=20)
    runs[4:] = [
        replace(one, outputs={"f": one.outputs["f"]}, status=status, added=added, cause=cause)
        for one in runs[4:]
    ]
    held_out = Predictor(problem, runs).held_out()
    assert [len(held_out[name][0]) for name in "fh"] == [20, 4]
    archive = Archive(problem)
    archive.update(runs)
    assert not archive.crashed.any()
