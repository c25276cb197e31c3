"""What each kind of run teaches the models."""

from dataclasses import replace

import numpy as np
import pytest

from saea import Choice, InputError, Integer, Problem, Real, Sizes
from saea.record import Cause, Evaluation, Status
from saea.search.archive import Archive
from saea.search.optimiser import Optimiser
from saea.search.prediction import Predictor
from saea.search.settings import METHODS, Settings

PROBLEM = Problem({"a": Real(0, 1), "b": Real(0, 1)}, {"f": "min", "h": "min"})


def bowl(x):
    return {"f": x["a"], "h": 1 - x["a"] + np.sin(2 * x["b"] - 0.6) ** 2}


def results(designs, simulate):
    return [Evaluation(i + 1, x, simulate(x), Status.OK) for i, x in enumerate(designs)]


def sample(n=16):
    return results(PROBLEM.space.designs(np.random.default_rng(0).random((n, 2))), bowl)


def failing(evaluation, cause, **outputs):
    return replace(evaluation, status=Status.FAILED, cause=cause, outputs=outputs)


def archive_of(evaluations, problem=PROBLEM):
    archive = Archive(problem)
    archive.update(evaluations)
    return archive


@pytest.mark.parametrize("cause", [Cause.EXCLUDED, Cause.MACHINE, Cause.SETUP])
def test_a_failure_that_is_not_the_designs_only_keeps_it_from_being_proposed_again(cause):
    *others, last = sample()
    runs = [*others, failing(last, cause, f=0.5, h=0.5)]
    archive = archive_of(runs)
    assert not archive.crashed.any()
    assert not archive.is_untried(archive.X[-1:]).any()
    with_it, without = (Predictor(PROBLEM, one).predict([last.design]) for one in (runs, others))
    np.testing.assert_array_equal([with_it.mean, with_it.low], [without.mean, without.low])


@pytest.mark.parametrize("added", [False, True])
@pytest.mark.parametrize("cause", list(Cause))
def test_only_a_run_that_ended_well_teaches_with_the_outputs_that_it_has(cause, added):
    *others, last = sample()
    run = replace(failing(last, cause, f=last.outputs["f"]), added=added)
    believed = not np.isnan(archive_of([*others, run]).Y[-1, 0])
    assert believed == (cause in (Cause.MISSING, Cause.INVALID))


@pytest.mark.parametrize("wild", [1e6, -50.0, 1e300])
def test_a_wild_value_beside_a_missing_one_is_not_believed(wild):
    first, *others = sample()
    archive = archive_of([failing(first, Cause.INVALID, f=wild, h=np.nan), *others])
    assert np.isnan(archive.Y[0]).all()
    assert archive.crashed.tolist() == [True] + [False] * len(others)


def test_the_models_are_tuned_afresh_once_a_result_is_retracted():
    runs = sample(20)
    wrong = replace(runs[3], outputs={"f": -1e9, "h": 1e9})
    optimiser = Optimiser(PROBLEM)
    optimiser.propose([*runs[:3], wrong, *runs[4:19]], 1)
    optimiser.take_refits()
    runs[3] = failing(wrong, Cause.EXCLUDED)
    optimiser.propose(runs, 1)
    errors = [refit.error for refit in optimiser.take_refits()]
    assert errors == pytest.approx(Predictor(PROBLEM, runs).errors)


def valley(x):
    """Least where x equals the level of t."""
    level = (x["t"] - 10) / 30
    return {"f": (x["x"] - level) ** 2}


def grid(values):
    return results([{"x": i / 6, "t": t} for i in range(7) for t in values], valley)


def with_t(variable):
    return Problem({"x": Real(0, 1), "t": variable}, {"f": "min"})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fixed", [Real(34, 34), Integer(16, 16), Sizes([34])], ids=str)
def test_runs_at_other_values_of_a_fixed_number_guide_the_search(fixed, seed):
    design = Optimiser(with_t(fixed), seed=seed).propose(grid([10, 18, 25, 32, 40]), 1)[0].design
    assert design["t"] == fixed.low
    assert valley(design)["f"] < 0.1**2


def test_runs_at_other_values_of_a_fixed_number_inform_predictions():
    predictor = Predictor(with_t(Real(34, 34)), grid([10, 18, 25, 32, 40]))
    designs = [{"x": 0.1, "t": 34}, {"x": 0.1, "t": 13}]
    found = predictor.predict(designs)
    assert found.mean[:, 0] == pytest.approx([valley(x)["f"] for x in designs], abs=0.01)
    assert found.near.all()
    with pytest.raises(InputError, match="t = 90"):
        predictor.predict([{"x": 0.1, "t": 90}])


@pytest.mark.parametrize("left", [["a"], ["b", "a"], ["a", "b", "c"]], ids=str)
def test_runs_with_a_lost_option_inform_predictions(left):
    def wave(x):
        return {"f": np.sin(7 * x["x"]) + (x["t"] == "lost")}

    def error(predictor, design):
        return abs(predictor.predict([design]).mean.item() - wave(design)["f"])

    own = [{"x": x, "t": "a"} for x in (0.0, 0.05, 0.1, 0.9)]
    former = [{"x": i / 14, "t": "lost"} for i in range(15)]
    alone, predictor = (
        Predictor(with_t(Choice(left)), results(x, wave)) for x in (own, own + former)
    )
    assert error(predictor, {"x": 0.6, "t": "a"}) < 0.5 * error(alone, {"x": 0.6, "t": "a"})
    assert error(predictor, {"x": 0.6, "t": "lost"}) < 0.02
    with pytest.raises(InputError, match="t = 'never run'"):
        predictor.predict([{"x": 0.6, "t": "never run"}])


@pytest.mark.parametrize("method", METHODS)
def test_a_run_at_another_fixed_value_leaves_its_design_untried(method):
    problem = Problem({"x": Integer(0, 5), "t": Real(34, 34)}, {"f": "min"})
    runs = results([{"x": x, "t": t} for x in range(6) for t in (10, 40)], valley)
    proposals = Optimiser(problem, method).propose(runs, 9)
    assert sorted(one.design["x"] for one in proposals) == list(range(6))


@pytest.mark.parametrize("method", ["saea", "saea-classic"])
def test_runs_at_other_values_may_be_added_to_a_study_under_way(method):
    problem, runs, state, refits = with_t(Real(34, 34)), [], None, []
    settings = Settings(population=6, true_generations=1, retrain_every=1)
    for step in range(8):
        optimiser = Optimiser(problem, method, settings, state=state)
        designs = [one.design for one in optimiser.propose(runs, 4)]
        assert len(designs) == 4
        if step == 3:
            designs += [one.design for one in grid([10, 40])]
        runs, state = results([one.design for one in runs] + designs, valley), optimiser.state()
        refits += optimiser.take_refits()
    assert refits[0].evaluations <= 12 and refits[-1].evaluations >= 30  # before, and after


def test_runs_that_stop_early_lead_the_search_past_a_limit_that_chance_would_not_meet():
    problem = Problem({f"x{i}": Real(0, 1) for i in range(5)}, {"f": "min"}, ["skew <= 0.02"])
    optimiser, runs = Optimiser(problem, seed=1, budget=30), []
    for id in range(1, 36):
        design = optimiser.propose(runs, 1)[0].design
        outputs = {"skew": sum((x - 0.8) ** 2 for x in design.values())}
        if outputs["skew"] > 0.02:
            runs.append(Evaluation(id, design, outputs, Status.STOPPED, cost=0))
        else:
            runs.append(Evaluation(id, design, outputs | {"f": design["x0"]}, Status.OK))
    assert min(one.outputs.get("f", 1) for one in runs) < 0.8 - 0.9 * 0.02**0.5
    archive = Archive(problem)
    archive.update(runs)
    assert not np.isnan(archive.Y[:, 1]).any()  # however far beyond the good runs' values
    assert archive.complete.tolist() == [one.status is Status.OK for one in runs]
