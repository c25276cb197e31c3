"""Variables that exist only when a condition holds, and values that are derived from others."""

import itertools
import json
import math

import numpy as np
import pytest

import saea
from saea import Binary, Choice, InputError, Integer, Objective, Problem, Real, Sizes
from saea.problem.assessment import assess
from saea.problem.frame import RunFrame
from saea.record import Evaluation, Status

# A chain, written against its order, with a fixed variable and a condition on a number.
DISCRETE = {
    "lined": Binary(when="bore >= 2 or ribs == 3"),
    "bore": Sizes([1, 2, 4], when="hole != 'none'"),
    "hole": Choice(["none", "round", "slot"]),
    "ribs": Integer(1, 3),
    "liner": Choice(["a", "b", "c"], when="lined"),
    "glue": Real(5, 5, when="not liner == 'a'"),
}
PART = {
    "t": Real(1, 10),
    "hole": Choice(["none", "round", "slot"]),
    "bore": Real(1, 3, when="hole != 'none'"),
    "aspect": Real(1, 3, when="hole == 'slot'"),
}


def every_design():
    found = set()
    for lined, bore, hole, ribs, liner in itertools.product(
        [False, True], [1, 2, 4], ["none", "round", "slot"], [1, 2, 3], "abc"
    ):
        bore = None if hole == "none" else bore
        lined = lined if (bore or 0) >= 2 or ribs == 3 else None
        liner = liner if lined else None
        found.add((lined, bore, hole, ribs, liner, 5.0 if liner in ("b", "c") else None))
    return found


def part(*constraints, objectives=None, **more):
    return Problem(PART, objectives or {"f": "min"}, constraints, **more)


def test_the_space_and_the_problem_agree_on_what_a_design_is():
    problem = Problem.from_dict(json.loads(json.dumps(Problem(DISCRETE, {"f": "min"}).to_dict())))
    space, expected = problem.space, every_design()
    designs = space.designs(space.grid())
    assert space.size == len(designs) == len(expected)
    assert set(map(problem.key, designs)) == expected
    assert space.contains(designs).all()
    np.testing.assert_allclose(space.encode(designs), space.grid())
    for design in designs:
        assert problem.allows(design) is None
        assert problem.design(problem.inputs(design)) == design
        assert None not in problem.inputs(design).values()
    assert problem.key(problem.centre()) in expected
    raw = np.random.default_rng(0).random((3000, space.d))
    X = problem.domain.repair(raw)
    assert len(np.unique(X, axis=0)) == len(np.unique(space.features(X), axis=0)) == len(expected)
    assert space.designs(raw) == space.designs(X)


def test_a_variable_that_is_never_active_leaves_the_space_finite():
    variables = PART | {"t": Integer(1, 4), "hole": Choice(["none"]), "aspect": Real(1, 1)}
    space = Problem(variables, {"f": "min"}).space
    assert space.size == len(space.grid()) == 4
    assert part().space.size == math.inf


def test_the_models_see_nothing_of_an_inactive_variable():
    space = Problem(DISCRETE, {"f": "min"}).space
    rng = np.random.default_rng(0)
    X = space.snap(rng.random((200, space.d)))
    moved = np.where(space.inactive(X), rng.random(X.shape), X)
    np.testing.assert_array_equal(space.features(moved), space.features(X))
    liners = space.features(space.grid())[:, np.flatnonzero(space.owner == 4)]
    assert len(np.unique(liners, axis=0)) == 4  # inactive is like none of the three


@pytest.mark.parametrize("method", ["saea", "saea-classic", "nsga2"])
@pytest.mark.parametrize("continuous", [False, True])
def test_no_design_is_run_twice(method, continuous):
    variables = {name: DISCRETE[name] for name in ("lined", "bore", "hole", "ribs")}
    radius = {"radius": "bore / 2"}
    if continuous:
        variables["bore"] = Real(1, 4, when="hole == 'slot'")
    problem, seen = Problem(variables, {"f": "min", "g": "min"}, derived=radius), []

    def simulate(design):
        seen.append(problem.key(problem.design(design)))
        bore = 0 if design["hole"] == "none" else 2 * design["radius"]
        return {"f": design["ribs"] + bore, "g": 1 / design["ribs"] + bore**2}

    result = saea.minimize(simulate, problem, budget=40, seed=1, method=method)
    assert len(seen) == len(set(seen)) == min(40, problem.space.size)
    table = result.evaluations
    assert table["bore"][table["hole"] == "none"].isna().all()


def test_fixed_and_inactive_values_need_not_be_given():
    problem = Problem(PART | {"load": Real(9, 9)}, {"f": "min"})
    expected = {"t": 2.0, "hole": "none", "bore": None, "aspect": None, "load": 9.0}
    for more in [{}, {"bore": 2.5}, {"bore": math.nan, "aspect": "-", "load": ""}]:
        assert problem.design({"t": 2, "hole": "none", **more}) == expected
    with pytest.raises(InputError, match="lacks bore, which it needs when hole != 'none'"):
        problem.design({"t": 2, "hole": "round", "bore": math.nan})
    lacking = expected | {"hole": "round"}
    assert "lacks bore" in problem.allows(lacking)
    assert not problem.space.contains([lacking])[0]


@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ("bore + 3 <= t", [True, False, False]),
        ("2.5 <= bore <= 3", [True, False, False]),
        ("bore * aspect >= 9", [True, True, False]),
        ("bore * (aspect if hole == 'slot' else 1) >= 3", [True, False, True]),
        ("t + (bore if hole != 'none' else 0) <= 1", [False, False, False]),
        ("not (aspect > 1 and t > 1)", [True, True, False]),
        ("t >= 5 and aspect >= 1", [False, False, False]),
        ("t * (2 if aspect > 1 else 1) >= 6", [False, False, True]),
        ("radius >= 1.2", [True, False, False]),
        (lambda d: d["radius"] is None or d["bore"] > 2, [True, False, False]),
    ],
)
def test_a_comparison_that_needs_an_inactive_variable_is_met(rule, allowed):
    problem = part(rule, derived={"radius": "bore / 2"})
    given = {"t": 4, "bore": 2, "aspect": 2}
    designs = [problem.design(given | {"hole": hole}) for hole in PART["hole"].options]
    assert [problem.allows(design) is None for design in designs] == allowed
    assert (problem.domain.violation(problem.space.encode(designs)) == 0).tolist() == allowed


def test_formulas_of_outputs_allow_for_an_inactive_variable():
    cost = Objective("min", "f + (bore if bore > 0 else 0)")
    problem = part("max(s) <= 10 * bore", objectives={"cost": cost})
    designs = [problem.design({"t": 4, "hole": hole, "bore": 2}) for hole in ("none", "round")]
    outputs = {"f": 1.0, "s": [5, 25]}
    assert [problem.fault(design, outputs) for design in designs] == [None, None]
    found = assess(problem, [Evaluation(1, design, outputs, Status.OK) for design in designs])
    assert (found.objectives.tolist(), found.feasible.tolist()) == ([[1], [3]], [True, False])


def test_derived_values_reach_the_simulator_and_the_formulas():
    derived = {"area": "pi * radius^2", "radius": "bore / 2", "cells": "2 * ceil(t / mesh)"}
    derived |= {
        "force": "load * g",
        "g": 10,
        "wide": "bore > 1",
        "k": "interp(t, table.t, table.k)",
    }
    problem = part(
        objectives={"force": "min", "f / k": "min"},
        derived={**derived, "force": "load * g * t"},
        cases={"up": {"load": 2}},
        fidelities={"a": saea.Fidelity({"mesh": 3}), "b": saea.Fidelity({"mesh": 1})},
        data={"table": {"t": [0, 10], "k": [0, 5]}},
    )
    design = problem.design({"t": 4, "hole": "none"})
    inputs = Problem.from_dict(problem.to_dict()).inputs(design, "up", "a")
    assert list(inputs) == problem.input_names == list(problem.input_samples())
    shown = {name: repr(inputs[name]) for name in derived}
    assert list(shown.values()) == [repr(math.pi), "1.0", "4", "80.0", "10", "False", "2.0"]
    assert problem.outputs == ("f",)
    assert problem.goals[0](RunFrame([design], [{"force": 1}])).tolist() == [80]


def test_no_design_is_drawn_whose_derived_value_is_undefined():
    problem = part(derived={"side": "sqrt(t - 2 * bore)"})
    designs = problem.space.designs(problem.domain.sample(300, np.random.default_rng(0)))
    assert all(one["t"] >= 2 * (one["bore"] or 0) for one in designs)
    thinnest = min(designs, key=lambda one: one["t"])
    assert thinnest["t"] < 2 and problem.inputs(thinnest)["side"] == 0
    assert "side must be finite" in problem.allows(thinnest | {"hole": "round", "bore": 3.0})
    assert problem.constraints == ()


@pytest.mark.parametrize(
    ("variables", "more", "words"),
    [
        ({"t": Real(1, 2, when="aspect > 2"), "aspect": Real(1, 3, when="t > 1")}, {}, "circle"),
        ({"t": Real(1, 2, when="t > 1")}, {}, "t needs t"),
        ({"t": Real(1, 2, when="hoel == 'round'")}, {}, "Did you mean 'hole'"),
        ({"t": Real(1, 2, when="hole == 'square'")}, {}, "not one of"),
        ({"t": Real(1, 2, when="bore")}, {}, "no condition"),
        ({"t": Real(1, 2, when="v > 1")}, {"cases": {"a": {"v": 1}}}, "only other variables"),
        ({}, {"objectives": {"t * bore": "min"}}, r"\(bore if hole != 'none' else 0\)"),
        ({}, {"constraints": "t + bore == 5"}, "bore exists only in some designs"),
        ({}, {"derived": {"a": "b + 1", "b": "2 * a"}}, "circle"),
        ({}, {"derived": {"a": "stress / 2"}}, "derived value 'a' names 'stress'"),
        ({}, {"derived": {"a": "t +"}}, "derived value 'a': cannot read"),
        ({}, {"derived": {"a": "log(-t)"}}, "no finite number"),
        ({}, {"derived": {"a": "hole"}}, "is text"),
        ({}, {"derived": {"a": abs}}, "formula in text"),
        ({}, {"derived": {"t": "1"}}, "both a variable and a derived value"),
    ],
)
def test_mistakes_are_refused(variables, more, words):
    with pytest.raises(InputError, match=words):
        Problem(PART | variables, **{"objectives": {"f": "min"}} | more)
