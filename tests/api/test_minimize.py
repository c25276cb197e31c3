import math
import os
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pymoo.core.problem import Problem as PymooProblem
from pymoo.problems import get_problem

import saea
from saea.history.history import History
from tests import rig
from tests.rig import GOALS, PROBLEM, answer, counted, crash, designs, run, statuses

CALLS = []
METHODS = ("saea", "saea-classic", "nsga2")


def test_array_form_names_its_columns_and_spends_the_budget_exactly():
    calls = []

    def fun(x):
        calls.append(x)
        return x[0], 1 - x[0] + x[1], x[1] - 0.5

    result = saea.minimize(fun, bounds=[(0, 1)] * 2, n_obj=2, n_constr=1, budget=13, seed=1)
    table = result.evaluations
    assert len(calls) == 13 and list(table.id) == list(range(1, 14))
    assert {"x1", "x2", "f1", "f2", "g1"} <= set(table)
    assert list(table.feasible) == list(table.x2 <= 0.5)


class Patchy(PymooProblem):
    """Vectorised, and NaN or an exception in a third of the box."""

    def __init__(self, raises=False):
        super().__init__(n_var=3, n_obj=2, xl=0, xu=1)
        self.sizes, self.raises = [], raises

    def _evaluate(self, X, out):
        self.sizes.append(len(X))
        if self.raises and (X[:, 2] > 0.7).any():
            crash()
        out["F"] = np.where(X[:, 2:] > 0.7, np.nan, np.c_[X[:, 0], 1 - X[:, 0] + X[:, 1]])


@pytest.mark.parametrize("method", ["nsga2", "saea-classic"])
@pytest.mark.parametrize("raises", [False, True])
def test_vectorised_calls_give_the_same_study_as_single_ones(method, raises, tmp_path):
    together, apart = Patchy(raises), Patchy(raises)
    fast = saea.minimize(together, budget=45, seed=2, method=method)
    slow = saea.minimize(apart, budget=45, seed=2, method=method, path=tmp_path / "a.db")
    assert max(together.sizes) > 1 and set(apart.sizes) == {1}
    assert raises or sum(together.sizes) == 45
    assert "failed" in statuses(fast)
    pd.testing.assert_frame_equal(fast.evaluations, slow.evaluations)


def test_a_cheap_function_gives_the_same_study_in_memory_as_in_a_file(tmp_path):
    def uneven(call, design):
        odd = [crash, lambda: {"cost": 1.0}, lambda: {"cost": 1e30, "loss": 1e30}]
        odd.append(lambda: {"cost": "0.5", "loss": [0.25], "trace": [1.0, 2.0]})
        if call == 58:
            raise KeyboardInterrupt
        return odd[call // 7 % 4]() if call % 7 == 0 else None

    fast = run(counted(uneven)[0], 60)
    with pytest.raises(KeyboardInterrupt) as slow:
        run(counted(uneven)[0], 60, path=tmp_path / "a.db")
    assert statuses(fast)[-2:] == ["ok", "pending"] and statuses(fast).count("failed") == 6
    pd.testing.assert_frame_equal(fast.evaluations, slow.value.result.evaluations)


@pytest.mark.parametrize("method", METHODS)
def test_a_study_that_is_interrupted_again_and_again_repeats_an_unbroken_one(method, tmp_path):
    def patchy(call, design):
        if design["y"] > 0.75:
            crash()

    def interrupted(call, design):
        if call % 5 == 0:
            raise KeyboardInterrupt
        patchy(call, design)

    budget = 20 if method == "saea" else 44
    options = {"method": method, "settings": {"true_generations": 1, "retrain_every": 2}}
    unbroken = run(counted(patchy)[0], budget, **options)
    simulate, calls = counted(interrupted)
    for _ in range((budget - 1) // 4):
        with pytest.raises(KeyboardInterrupt) as caught:
            run(simulate, budget, path=tmp_path / "a.db", **options)
        assert statuses(caught.value.result).count("pending") == 1
    resumed = run(simulate, budget, path=tmp_path / "a.db", **options)
    assert len(calls) == budget + (budget - 1) // 4
    for result in (resumed, saea.load(tmp_path / "a.db")):
        pd.testing.assert_frame_equal(result.evaluations, unbroken.evaluations)
        assert result.counts == unbroken.counts and len(result.refits) == len(unbroken.refits)


def test_the_same_call_costs_nothing_and_a_larger_budget_extends(tmp_path):
    simulate, calls = counted()
    first = run(simulate, 10, path=tmp_path / "a.db")
    for budget in (10, None, 4):
        assert designs(run(simulate, budget, path=tmp_path / "a.db")) == designs(first)
    longer = saea.minimize(simulate, PROBLEM, budget=15, path=tmp_path / "a.db")
    assert len(calls) == 15 and designs(longer)[:10] == designs(first)
    assert longer.method == "nsga2"
    assert list(tmp_path.iterdir()) == [tmp_path / "a.db"]


def test_an_unseeded_study_draws_a_seed_and_keeps_it(tmp_path):
    first = run(answer, 5, seed=None, path=tmp_path / "a.db")
    with saea.Study(PROBLEM, tmp_path / "a.db") as study:
        assert designs(run(answer, 5, seed=study.seed)) == designs(first)
    assert designs(run(answer, 5, seed=None)) != designs(first)


def mortal(design):
    """Kills its process at the call that $KILL_AT names, or with $IN_COMMIT just after it."""
    CALLS.append(design)
    if os.environ.get("KILL_AT") == str(len(CALLS)):
        if "IN_COMMIT" in os.environ:
            History.commit = lambda _: os.kill(os.getpid(), 9)
        else:
            os.kill(os.getpid(), 9)
    return answer(design)


def killed(path, budget, method, **environment):
    code = (
        f"import sys; sys.path.append({str(Path(__file__).parent)!r}); "
        f"from test_minimize import mortal, run; "
        f"run(mortal, {budget}, method={method!r}, path=sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", code, path], env=os.environ | environment)
    assert done.returncode == -9
    CALLS.clear()


def test_a_study_that_another_process_began_and_was_killed_in_repeats_an_unbroken_one(tmp_path):
    killed(tmp_path / "a.db", 18, "saea", KILL_AT="15")
    resumed = run(mortal, 18, method="saea", path=tmp_path / "a.db")
    assert len(CALLS) == 4 and designs(resumed) == designs(run(answer, 18, method="saea"))


def test_a_result_survives_a_kill_between_its_end_and_its_commit(tmp_path):
    killed(tmp_path / "a.db", 5, "nsga2", KILL_AT="3", IN_COMMIT="")
    assert statuses(saea.load(tmp_path / "a.db")) == ["ok", "ok", "pending"]
    assert run(mortal, 5, path=tmp_path / "a.db").evaluations.equals(run(answer, 5).evaluations)
    assert len(CALLS) == 2 and list(tmp_path.iterdir()) == [tmp_path / "a.db"]


def test_failures_carry_their_reason_and_no_penalty():
    faults = {2: lambda: crash("mesh failed"), 3: lambda: {"cost": math.nan, "loss": -5.0}}
    simulate, calls = counted(lambda call, design: faults.get(call, dict)())
    result = run(simulate, 6)
    raised, partial = result.records[1:3]
    assert len(calls) == 6 and statuses(result).count("failed") == 2
    assert "mesh failed" in raised.reason and raised.outputs == {}
    assert partial.reason == "cost is nan" and partial.outputs["loss"] == -5
    assert 3 not in set(result.front.id)


class Opaque:
    def __str__(self):
        return "opaque"


@pytest.mark.parametrize(
    "cost",
    [np.float32(0.5), np.array(0.5), np.array([[0.5]]), Decimal("0.5"), Fraction(1, 2), " 5e-1\n"],
)
def test_outputs_as_simulators_return_them_are_stored(cost, tmp_path):
    extras = {
        "field": np.arange(4.0).reshape(2, 2),
        "count": np.int64(3),
        "converged": np.True_,
        "note": "r\u00e9sum\u00e9 \udcff \0",
        "nothing": None,
        "nested": {1: (np.float64(2), {"deep": math.inf})},
        "thing": Opaque(),
        "phase": 1j,
    }
    result = run(lambda design: {"cost": cost, "loss": 1, **extras}, 1, path=tmp_path / "a.db")
    (stored,) = saea.load(tmp_path / "a.db").records
    assert stored == result.records[0] and stored.status == "ok"
    assert stored.outputs == extras | {
        "cost": 0.5,
        "loss": 1,
        "field": [[0, 1], [2, 3]],
        "nested": {"1": [2, {"deep": math.inf}]},
        "thing": "opaque",
        "phase": "1j",
    }


def test_awkward_outputs_cost_no_more_than_their_own_run(tmp_path):
    loop = {}
    loop["self"] = loop
    odd = {
        2: {"cost": None, "loss": 1},
        3: {"cost": "n/a \udcff", "loss": 1},
        4: {"cost": [1, 2], "loss": 1},
        5: {"cost": 10**400, "loss": 1},
        6: (1.0, 2.0),
        7: {"cost": 1, "loss": 1, "loop": loop, "huge": Fraction(10**400)},
    }
    result = run(counted(lambda call, design: odd.get(call))[0], 8, path=tmp_path / "a.db")
    assert statuses(saea.load(tmp_path / "a.db")) == ["ok", *["failed"] * 5, "ok", "ok"]
    assert result.records[3].outputs["cost"] == [1, 2]
    assert len(result.evaluations) == 8


def test_a_simulator_may_spoil_its_argument_and_reuse_its_answer():
    shared = {}

    def simulate(design):
        shared.update(answer(design))
        design.clear()
        return shared

    assert all(one.outputs == answer(one.design) for one in run(simulate, 5).records)


@pytest.mark.parametrize("method", METHODS)
def test_a_small_space_ends_when_every_design_has_been_tried(method, capsys):
    problem = saea.Problem({"x": saea.Integer(0, 2), "y": saea.Binary()}, GOALS)
    simulate, calls = counted()
    result = run(simulate, 50, problem, method=method)
    assert len(calls) == len({tuple(one.values()) for one in calls}) == 6
    assert result.stopped == "Every design has been tried."
    assert "Every design has been tried" in capsys.readouterr().err


@pytest.mark.parametrize(
    "initial",
    [
        [{"x": 0.25, "y": 0.0}],
        {"y": 0, "x": 0.25},
        [0.25, 0],
        np.array([[0.25, 0]]),
        pd.DataFrame({"x": [0.25], "y": [0]}),
    ],
)
def test_known_good_designs_run_first_and_once(initial, tmp_path):
    simulate, calls = counted()
    for budget in (3, 5):
        result = run(simulate, budget, initial=initial, path=tmp_path / "a.db")
    assert calls[0] == {"x": 0.25, "y": 0} and len(calls) == len(result.records) == 5


def test_earlier_results_are_free_and_not_run_again():
    earlier = run(answer, 8)
    simulate, calls = counted()
    result = run(simulate, 8, initial=earlier.evaluations)
    assert len(calls) == 8 and len(result.records) == 16
    assert not any(design in designs(earlier) for design in calls)


def test_queued_designs_beyond_the_budget_wait():
    simulate, calls = counted()
    result = run(simulate, 2, initial=[[0.1, 0], [0.2, 0], [0.3, 0]])
    assert len(calls) == 2 and statuses(result) == ["ok", "ok", "pending"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"budget": None}, "give a budget"),
        ({"budget": 0}, "budget must be a whole number of at least 1"),
        ({"budget": 2.5}, "budget must be"),
        ({"seed": -1}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"method": "nsga"}, "saea-classic"),
        ({"settings": {"populaton": 5}}, "population"),
        ({"max_time": -1}, "max_time must be"),
        ({"on_change": "delete"}, "'keep' or 'set-aside'"),
        ({"bounds": [(0, 1)]}, "three forms"),
        ({"batch": True, "executor": object()}, "set workers"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_run_or_written(options, words, tmp_path):
    simulate, calls = counted()
    with pytest.raises(saea.InputError, match=words):
        saea.minimize(simulate, PROBLEM, **{"budget": 5, "path": tmp_path / "a.db"} | options)
    assert not calls and not any(tmp_path.iterdir())


def test_each_form_says_what_it_lacks():
    with pytest.raises(saea.InputError, match="give n_obj"):
        saea.minimize(sum, bounds=[(0, 1)], budget=5)
    with pytest.raises(saea.InputError, match="three forms"):
        saea.minimize(get_problem("zdt1"), n_obj=2, budget=5)
    with pytest.raises(saea.InputError, match="needs 2 values"):
        run(answer, 5, initial=[[1, 2, 3]])


def test_the_simulator_keeps_its_threads_and_environment():
    from threadpoolctl import threadpool_info, threadpool_limits

    def look(call, design):
        seen.append(({pool["num_threads"] for pool in threadpool_info()}, dict(os.environ)))

    seen = []
    run(answer, 1, method="saea")
    with threadpool_limits(2):
        look(0, {})
        run(counted(look)[0], 5, method="saea")
    assert seen == seen[:1] * 6


@pytest.mark.parametrize("method", ["saea", "nsga2"])
def test_cases_and_fidelities_resume_with_the_same_runs(method, tmp_path):
    def interrupt(call, design):
        if call in (5, 20):
            raise KeyboardInterrupt
        return rig.loaded(design)

    problem = saea.Problem(rig.X, rig.GOALS, cases=rig.LOADS, fidelities=rig.MESHES)
    simulate, options = rig.counted(interrupt)[0], {"method": method, "path": tmp_path / "a.db"}
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            rig.run(simulate, 25, problem, **options)
    results = (
        rig.run(simulate, 25, problem, **options),
        rig.run(rig.loaded, 25, problem, method=method),
    )
    resumed, unbroken = (
        [(x.design, x.case, x.fidelity) for x in rig.runs_of(one)] for one in results
    )
    assert resumed == unbroken and len(results[0].front) and 22 < results[0].spent <= 25
