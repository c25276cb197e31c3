"""Load cases and fidelities: what a run needs, and what a trial's runs come to."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import saea
from saea import Fidelity, InputError, Objective, Problem, Real
from saea.problem.assessment import ByCase, assess
from saea.problem.cases import Scope
from saea.problem.evaluation import as_counted, broken_limit, evaluate, judge
from saea.problem.penalties import Penalties
from saea.record import Cause, Run, RunKey, Status, Trial

X = {"x": Real(0, 10)}
CASES = {"slow": {"v": 1, "oil": "thick"}, "fast": {"v": 3.0, "oil": "thin"}}
CASES["hot-1"] = {"v": 2, "oil": "thin"}
MESHES = {"coarse": Fidelity({"mesh": 8}, cost=0.1), "fine": Fidelity({"mesh": 2})}


def problem_of(objectives="f", *constraints, **more):
    objectives = {objectives: "min"} if isinstance(objectives, str) else objectives
    return Problem(X, objectives, constraints, **{"cases": CASES} | more)


def trial_of(problem, *runs, x=1.0):
    """A run is its outputs, in the order of the cases, or else a Run."""
    pairs = zip([*problem.cases, *[""] * len(runs)], runs, strict=False)
    runs = [one if isinstance(one, Run) else Run(1, outputs=one, case=case) for case, one in pairs]
    judged = [x if x.status is Status.PENDING else judge(problem, {"x": 1.0}, x) for x in runs]
    return evaluate(problem, Trial(1, {"x": x}), judged)


def assessed(problem, *runs, x=1.0):
    return assess(problem, [trial_of(problem, *runs, x=x)])


def stored(problem):
    return Problem.from_dict(json.loads(json.dumps(problem.to_dict())))


def largest(values):
    return list(CASES)[values.argmax()] if np.ptp(values) else ""


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(-9, 9), min_size=6, max_size=6), min_size=1, max_size=4))
def test_objectives_and_margins_are_those_of_the_definition(tables):
    objectives = {
        "a": "max",
        "twice": Objective("min", "2 * a + v * x", cases={"slow": 3, "hot-1": 1, "fast": 0}),
        "later": Objective("min", "twice - b"),
        "hot-1.b": "min",
        "b": Objective("max", cases="mean"),
        "fast.twice - slow.a": "min",
        "v * x": "min",
    }
    constraints = "-5.5 <= b <= 6", "twice <= 12", "a - slow.a <= 7", "oil == 'thick' or a <= 4 * v"
    problem = stored(problem_of(objectives, *constraints))
    rows = [np.reshape(table, (3, 2)).astype(float) for table in tables]
    trials = [trial_of(problem, *({"a": a, "b": b} for a, b in row), x=2.0) for row in rows]
    found, v = assess(problem, trials), np.array([1, 3, 2])
    for i, (a, b) in enumerate(map(np.transpose, rows)):
        twice = 2 * a + 2 * v
        expected = a.min(), twice @ [0.75, 0, 0.25], max(twice - b), b[2], b.mean(), twice[1] - a[0]
        assert found.objectives[i] == pytest.approx([*expected, 6])
        margins = np.maximum(-5.5 - b, b - 6), twice - 12, a - a[0] - 7
        assert found.margins[i, :3] == pytest.approx([one.max() for one in margins])
        holds = all(one.max() <= 0 for one in margins) and (a <= 4 * v)[1:].all()
        assert found.feasible[i] == holds
        worst = largest(-a), "", largest(twice - b), "hot-1", "", "fast", "fast"
        assert tuple(found.objective_cases[i]) == worst
        assert list(found.constraint_cases[i, :3]) == list(map(largest, margins))


def test_only_the_cases_and_outputs_that_count_are_needed():
    problem = problem_of({"fast.gain": "max"}, "max(fast.y - slow.y) <= 1")
    assert problem.needed_cases == ["slow", "fast"]
    assert (problem.goals[0].text, problem.scopes) == ("gain", [Scope(("fast",))])
    assert problem.limits[0].scope == Scope(("fast",), None, ("slow",))
    assert (problem.outputs, problem.curves) == (("gain", "y"), ("y",))
    assert [problem.outputs_in(case) for case in CASES] == [("y",), ("gain", "y"), ()]
    trial = trial_of(problem, {"y": [1, 5]}, {"y": [3, 5], "gain": 7})
    assert trial.status is Status.OK
    assert trial.outputs == {"slow.y": [1, 5], "fast.y": [3, 5], "fast.gain": 7}
    assert assess(problem, [trial]).margins.tolist() == [[1]]
    lacking = trial_of(problem, {"gain": 1}, {"y": [3, 5], "gain": 7})
    assert (lacking.cause, lacking.reason) == (Cause.MISSING, "slow: missing output 'y'")
    misfit = trial_of(problem, {"y": [1, 5, 6]}, {"y": [3, 5], "gain": 7})
    assert not assess(problem, [misfit]).feasible[0]
    assert "the lengths differ" in problem.fault(misfit.design, misfit.outputs).reason


def test_a_partial_trial_has_no_objectives_but_a_broken_limit_is_known():
    problem = problem_of("f", "g <= 1", "h <= 1", "slow.g <= 9", "g == fast.g or f > 7")
    trial = trial_of(problem, {"f": 1, "g": 3, "h": 0})
    assert (trial.status, trial.reason) == (Status.PARTIAL, "not run in fast, hot-1")
    found = assess(problem, [trial])
    np.testing.assert_equal(found.objectives, [[math.nan]])
    np.testing.assert_equal(found.margins, [[2, math.nan, -6, math.nan]])
    assert found.constraint_cases.tolist() == [["slow", "", "slow", ""]]
    assert not (found.feasible[0] or found.front[0])
    values = ByCase(problem, [trial]).values(problem.goals[0], problem.scopes[0])
    np.testing.assert_equal(values, [[1, math.nan, math.nan]])


def test_a_trial_has_the_status_of_the_runs_that_count():
    problem = problem_of("slow.f + fast.f * mesh", fidelities=MESHES)
    good, out = {"f": 1.0}, Run(1, Status.PENDING, case="fast")
    crashed = Run(1, cause=Cause.ERROR, reason="crashed", case="fast")
    stopped = Run(1, Status.STOPPED, reason="too thin", case="slow")
    for runs, status, reason in [
        ([good, good, crashed._replace(case="hot-1")], "ok", ""),
        ([good, good, out._replace(fidelity="coarse")], "ok", ""),
        ([good, good, crashed._replace(case="gone")], "ok", ""),
        ([good, out], "pending", ""),
        ([stopped, out], "stopped", "slow: too thin"),
        ([stopped, crashed], "failed", "fast: crashed"),
        (
            [good, Run(1, outputs=good, case="fast", fidelity="coarse")],
            "partial",
            "not run in fast",
        ),
        ([crashed._replace(fidelity="coarse")], "partial", "fine; fast at coarse: crashed"),
        ([Run(1, outputs=good)], "partial", "that the problem lacks"),
    ]:
        trial = trial_of(problem, *runs)
        assert trial.status == status
        assert trial.reason.endswith(reason)
        assert assess(problem, [trial]).front[0] == (status == "ok")


def test_only_the_last_fidelity_gives_a_trial_its_values():
    problem = Problem(X, {"f * mesh": "min"}, fidelities=MESHES)
    coarse = Run(1, outputs={"f": 1.0}, fidelity="coarse", cost=0.1)
    both = trial_of(problem, coarse, {"f": 3.0})
    assert (problem.coarse, both.outputs, both.cost) == (["coarse"], {"f": 3.0}, 1.1)
    assert [run.outputs["mesh"] for run in both.runs] == [8, 2]
    found = assess(problem, [trial_of(problem, coarse), both])
    np.testing.assert_equal(found.objectives, [[math.nan], [6]])
    assert problem.inputs({"x": 1.0}) == problem.inputs({"x": 1.0}, "", "fine")
    assert stored(problem).inputs({"x": 1.0}, fidelity="coarse") == {"x": 1.0, "mesh": 8}


@pytest.mark.parametrize(
    "rule", ["2 <= x * v <= 12", lambda d: 2 <= d["x"] * d["v"] <= 12, "2 <= xv and fast.xv <= 12"]
)
def test_a_rule_holds_in_every_case_and_costs_no_run(rule):
    problem = problem_of("slow.f", rule, derived={"xv": "x * v"})
    assert (problem.limits, problem.needed_cases) == ([], ["slow"])
    drawn = problem.space.codes(problem.domain.sample(200, np.random.default_rng(0)))
    assert 2 <= drawn.min() < 2.2 and 3.8 < drawn.max() <= 4
    assert [problem.allows({"x": x}) is None for x in (1.9, 3.0, 4.1)] == [False, True, False]
    assert stored(problem).needed_cases == ["slow"]


def test_a_function_gets_each_case_and_its_values_outlive_it():
    problem = problem_of("f", lambda d: d["f"] - d["cap"], derived={"cap": "10 / v"})
    runs = [judge(problem, {"x": 1.0}, Run(1, outputs={"f": 4.0}, case=case)) for case in CASES]
    for one, lacks_functions in [(problem, False), (stored(problem), True)]:
        counted = [as_counted(run, lacks_functions) for run in runs]
        found = assess(one, [evaluate(one, Trial(1, {"x": 1.0}), counted)])
        assert (found.margins[0, 0], found.constraint_cases[0, 0]) == (4 - 10 / 3, "fast")


def test_a_value_of_a_case_may_be_a_target_and_hides_an_output():
    problem = problem_of("f", "f == v +- 0.5")
    assert assessed(problem, *({"f": f, "v": 0} for f in (1.2, 2.6, 2))).feasible[0]


def test_a_stopped_run_is_infeasible_and_judged_on_what_it_gave():
    limits = "q >= 1 and f <= 5", "q >= 2 or f <= 5", "q >= 0", lambda d: d.get("f", 9) - 5
    problem = Problem(X, {"f": "min"}, limits)
    trial = trial_of(problem, Run(1, Status.STOPPED, {"q": 0.25}, reason="early"))
    assert (trial.status, trial.reason, trial.cause) == (Status.STOPPED, "early", None)
    found = assess(problem, [trial])
    np.testing.assert_equal(found.margins, [[0.75, math.nan, -0.25, math.nan]])
    assert not found.feasible[0]
    assert broken_limit(problem, {"x": 1.0}, {"q": 0.25}) == "misses q >= 1 and f <= 5 (by 0.75)"
    assert broken_limit(problem, {"x": 1.0}, {"q": 1.5}) is None
    assert broken_limit(problem, {"x": 1.0}, {"q": math.nan}) is None


def test_an_early_output_breaks_only_the_limits_of_its_case():
    problem = problem_of("f", "fast.q <= 1", "r <= v")
    broken = [
        broken_limit(problem, problem.inputs({"x": 1.0}, case), {"q": 2, "r": 1.5}, case)
        for case in CASES
    ]
    assert broken == ["misses r <= v (by 0.5)", "misses fast.q <= 1 (by 1)", None]


def test_a_round_result_of_one_case_is_no_penalty_beside_another_case():
    penalties = Penalties(["force"], None)
    for i in range(5):
        runs = {RunKey(i, "light"): {"force": 1.5 + i}, RunKey(i, "heavy"): {"force": 1e5}}
        penalties.see(runs)
    penalties.see({RunKey(5, "light"): {"force": 1e5}})
    assert penalties.verdict({"force": 1e5}, "heavy") is None
    assert "penalty" in penalties.verdict({"force": 1e5}, "light")


def test_a_case_may_have_an_odd_name_and_lend_its_text():
    cases = {"85C": {"oil": "thin"}, "1": {"oil": "thick"}, "unused": {"oil": "none"}}
    problem = problem_of("85C.f - 1.f", "85C.oil != 'thin' or 1.f <= 1.e1", cases=cases)
    found = assessed(problem, {"f": 20}, {"f": 10.5})
    assert (found.objectives.tolist(), found.margins.tolist()) == ([[9.5]], [[0.5]])


def test_a_misspelt_case_is_pointed_out():
    assert "Did you mean 'fast'?" in trial_of(problem_of("fsat.f"), {"f": 1}).reason


def test_a_problem_without_the_new_names_is_stored_as_before():
    problem = Problem({"x": Real(0, 1), "b": saea.Binary()}, {"f": Objective("min", cases="worst")})
    assert problem.to_dict() == {
        "variables": {
            "x": {"kind": "real", "low": 0, "high": 1, "log": False, "step": None},
            "b": {"kind": "binary"},
        },
        "objectives": {"f": {"direction": "min", "expression": None, "worst": None}},
        "constraints": [],
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"cases": {f"c{i}": {} for i in range(201)}}, "up to 200 cases"),
        ({"cases": ["a", "b"]}, "must be a dict"),
        ({"cases": {"a": 5}}, "case 'a' must be a dict"),
        *[({"cases": {x: {}}}, "cannot name") for x in ("../a", "a b", "a.b", "", "-a", "a\n", 1)],
        ({"cases": {"a": {}, "A": {}}}, "same folder"),
        ({"cases": {"a": {}, "a-coarse": {}}, "fidelities": MESHES}, "same folder"),
        ({"cases": {"a": {"v": 1}, "b": {"w": 1}}}, "case 'a' lacks w, which 'b' sets"),
        ({"cases": {"a": {"v": [1]}}}, "a number, text, true or false"),
        ({"cases": {"a": {"v": math.nan}}}, "finite"),
        ({"cases": {"a": {"x": 1}}}, "both a variable and a value of the cases"),
        ({"cases": {"x": {}}}, "both a variable and a case"),
        ({"data": {"v": 1}}, "both data and a value of the cases"),
        ({"data": {"fast": {"y": [1]}}}, "both data and a case"),
        ({"cases": {"a": {"mesh": 1}}, "fidelities": MESHES}, "cases and a value of the fidel"),
        ({"objectives": "case"}, "a column of runs"),
        ({"objectives": "v"}, "depends on the design"),
        ({"objectives": {"f": Objective("min", cases={"fats": 1})}}, "Did you mean 'fast'"),
        ({"objectives": {"f": Objective("min", cases="mean")}, "cases": {}}, "has none"),
        ({"objectives": "2 * oil * f"}, "oil is text"),
        ({"fidelities": {"fine": Fidelity()}}, "two or more"),
        ({"fidelities": {"a": {"mesh": 8}, "b": {}}}, "expected one like"),
        ({"fidelities": dict(reversed(MESHES.items()))}, "is the truth and costs 1"),
        ({"fidelities": {"a": Fidelity({"mesh": 9}, 0.5), **MESHES}}, "cheapest first"),
        ({"fidelities": {"a": Fidelity({"mesh": 8}), **MESHES}}, "cannot tell them apart"),
        ({"fidelities": {"a": Fidelity(), **MESHES}}, "fidelity 'a' lacks mesh"),
    ],
)
def test_mistakes_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        problem_of(**arguments)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Fidelity({}, cost=3), "share of a run"),
        (lambda: Objective("min", cases="average"), "'worst', 'mean' or a weight"),
        (lambda: Objective("min", cases={"a": 0}), "one above 0"),
        (lambda: problem_of("f", "v <= 2"), "no variable and no output"),
        (lambda: problem_of("f", "oil == 'tin' or f < 1"), "not one of"),
        (lambda: problem_of("f", lambda d: d["fast.f"]), "one run at a time"),
        (lambda: problem_of().inputs({"x": 1.0}), "case must be one of"),
    ],
)
def test_mistakes_in_the_parts_are_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
