"""Formulas over curves agree with plain NumPy, and say why where they cannot be worked out."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import saea
from saea import InputError, Objective, Problem, Real
from saea.curves import Curve
from saea.problem.evaluation import judge
from saea.problem.frame import CandidateFrame, RunFrame
from saea.record import Cause, Run

VARIABLES = {"x": Real(0, 1)}
DESIGN = {"x": 0.5}
OUTPUTS = {
    "freq": [1.0, 10, 100, 1000],
    "gain": Curve([6, 5, 3, -1]),
    "lift": Curve([1, 4, 2], is_column=True),
    "row": Curve([7], is_column=True),
    "field": np.arange(12.0).reshape(3, 4).tolist(),
    "gappy": [1.0, math.nan, 3, None],
    "one": [2.0],
    "chosen": [False, True, True, False],
    "upright": [[1.0], [2.0], [4.0]],
    "mass": 3.0,
    "none": [],
    "ragged": [[1.0], [2.0, 3.0]],
    "mode": "fast",
}
DATA = {"seen": {"t": [0, 1, 2], "y": [1, 2, 2]}, "pair": [0, 2], "limit": 4}


def problem_of(formula, constraints=()):
    return Problem(VARIABLES, {"f": Objective("min", formula)}, constraints, DATA)


def value_of(formula, outputs=OUTPUTS):
    return problem_of(formula).goals[0](RunFrame([DESIGN], [outputs]))[0]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("max(gain) + min(gain) + sum(gain) / mean(gain)", 9),
        ("rms(lift - seen.y) + std(lift)", rms([0, 2, 0]) + np.std([1, 4, 2])),
        ("sum(max(gain, 4, 9 * x))", 20),
        ("gain[0] - gain[-1] + sum(gain[1:-1]) + sum(gain[::-2])", 19),
        ("sum(gain[pair])", 9),
        ("sum(gain[chosen])", 8),
        ("sum(upright - seen.y) + max(gain / upright[-1])", 3.5),
        ("mean(gain[1 < freq <= 100])", 4),
        ("sum(gain[freq < 5 or not freq < 500])", 5),
        ("sum(gain[(freq > 5) & ~(freq > 500)])", 8),
        ("gain[freq == 100]", 3),
        ("sum(gain > limit) + sum(gain if gain > 0 else 0)", 16),
        ("interp(4, gain, freq)", 55),
        ("max(gain[freq > 1e6]) if max(freq) > 1e6 else mass", 3),
        ("max(gain) if mode == 'fast' else 0", 6),
        ("max(gappy[::2])", 3),
        ("field[1, 2] + field[2][0] + sum(field[:, 1]) + max(field)", 6 + 8 + 15 + 11),
        ("sum(field[field > 9]) + sum(field[lift > 1, -1])", 21 + 18),
        ("lift", 2),
        ("max(lift) - lift + row + max(row)", 16),
        ("1 * (lift == one)", 1),
        ("one * 3 + max(one) + max(gain / one)", 11),
    ],
)
def test_the_value_of_a_formula(formula, expected):
    assert problem_of(formula).fault(DESIGN, OUTPUTS) is None
    assert value_of(formula) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("rms(gain - seen.y)", "gain has 4 values and seen.y has 3 values. Bring them onto one"),
        ("rms(row - seen.y)", "row has 1 value and seen.y has 3"),
        ("max(gain[lift > 0])", "the lengths differ"),
        ("interp(1, freq, lift)", "freq has 4 values and lift has 3"),
        (
            "sum(gain[freq > 1e6])",
            "is empty: it holds for none of the 4 values; freq runs from 1 to",
        ),
        ("gain[4]", "index 4 is out of its range. Use a whole number from 0 to 3"),
        ("sum(lift[chosen])", "lift has 3 values and chosen has 4"),
        ("gain[x]", "index 0.5"),
        ("gain[1, 2]", "2 indices are too many"),
        ("max(gain[7:])", "the slice takes nothing"),
        ("max(gain[::0])", "the slice takes nothing"),
        ("max(gappy)", "gappy is not finite at 2 of its 4 values, first at index 1"),
        ("sum(gappy > 2)", "gappy is not finite"),
        ("max(gain[gappy > 2 or freq < 0])", "gappy is not finite"),
        ("1 if max(gappy) > 0 else 2", "gappy is not finite"),
        ("interp(1, gappy, gain)", "gappy is not finite"),
        ("gain", "gain is a curve of 4 values where one number is needed. Reduce it"),
        ("2 * gain[1:]", "a curve of 3 values where one number is needed"),
        ("1 if gain > 0 else 2", "a curve of 4 values where one number is needed"),
        ("max(mass)", "mass is one number where a curve is needed"),
        ("interp(2000, freq, gain)", "2000 is outside the range of freq, 1 to 1000"),
        ("max(none)", "none is an array without values"),
        ("max(ragged)", "not real numbers in rows of one length"),
        ("max(mode)", "mode is 'fast'"),
    ],
)
def test_a_run_that_does_not_fit_is_told_why(formula, reason):
    fault = problem_of(formula).fault(DESIGN, OUTPUTS)
    assert fault.cause is Cause.INVALID
    assert reason in fault.reason
    assert math.isnan(value_of(formula))


@pytest.mark.parametrize("constraint", ["gain <= 9", "abs(gain) <= 9", "gain <= 9 or x > 0.9"])
def test_a_limit_on_an_array_asks_for_a_reduction(constraint):
    assert "limit the max" in problem_of("mass", constraint).fault(DESIGN, OUTPUTS).reason


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("max(x)", "x is one number where a curve is needed"),
        ("mean(max(gain))", "one number where a curve is needed"),
        ("gain[x > 0.5]", "one number where a curve is needed"),
        ("gain - seen.y", "a curve of 3 values where one number is needed"),
        ("rms(gain - seen.y - pair)", "the lengths differ"),
        ("rms(interp(pair, freq, gain) - seen.y)", "the lengths differ"),
        ("mass + seen.y[3]", "out of its range"),
        ("mass + max(seen.y[seen.t > 5])", "is empty"),
        ("rms(gain - seen.z)", "its columns are seen.t, seen.y"),
        ("rms(gain - seen)", "Name one of them"),
        ("interp(freq, gain)", "interp takes 3 arguments"),
        ("rms(gain, freq)", "rms takes 1 argument"),
    ],
)
def test_what_no_run_could_mend_is_refused_at_once(formula, message):
    with pytest.raises(InputError, match=message):
        problem_of(formula)


def test_outputs_tell_which_are_curves_and_leave_out_data():
    problem = Problem(VARIABLES, {"rms(v - seen.y) + w": "min"}, "u[-1] <= limit", DATA)
    assert (problem.outputs, problem.curves) == (("v", "w", "u"), ("v", "u"))
    assert problem.limits[0].upper == 4


def test_an_objective_is_one_number_even_inside_a_reduction():
    objectives = {"end": Objective("min", "2 * lift"), "max(lift - end)": "min"}
    assert Problem(VARIABLES, objectives).goals[1](RunFrame([DESIGN], [OUTPUTS])) == [0]


@pytest.mark.parametrize("name", ["mass[kg]", "speed [m/s]", "Cd [1]", "rms (V)", "max(x)", "y[0]"])
def test_an_output_may_be_named_like_a_formula_of_curves(name):
    problem = Problem(VARIABLES, {name: "min"})
    assert problem.fault(DESIGN, {name: 2.0}) is None
    assert problem.goals[0](RunFrame([DESIGN], [{name: 2.0}])) == [2]
    assert name == "y[0]" or problem.outputs == (name,)


def test_a_key_that_is_neither_an_output_nor_a_formula_is_told_both():
    reason = Problem(VARIABLES, {"rms(a, b)": "min"}).fault(DESIGN, {"a": [1, 2]}).reason
    assert "missing output 'rms(a, b)'" in reason
    assert "rms takes 1 argument" in reason
    with pytest.raises(InputError, match="where one number is needed"):
        Problem(VARIABLES, {"gain - pair": "min"}, data=DATA)


def test_an_array_of_one_is_stored_as_a_number_unless_it_is_used_as_a_curve():
    run = judge(problem_of("a + max(b)"), DESIGN, Run(0, outputs={"a": [1.0], "b": [2.0]}))
    assert (run.cause, run.outputs) == (None, {"a": 1.0, "b": [2.0]})


def test_a_function_gets_arrays_that_it_cannot_change_and_the_last_row_of_a_column():
    rows = []
    problem = problem_of("mass", lambda row: rows.append(row) or row["gain"].max() - row["lift"])
    assert list(problem.function_values(DESIGN, OUTPUTS).values()) == [4]
    assert not rows[-1]["gain"].flags.writeable
    assert not rows[-1]["freq"].flags.writeable
    assert rows[-1]["field"].shape == (3, 4)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [2, 0, 4, 1, 3]])
def test_interp_takes_a_grid_in_any_order_and_allows_for_rounding_at_its_ends(order):
    grid, heights = np.geomspace(10**-6.5, 10**-0.2, 5), np.array([1.0, 2, 4, 8, 16])
    outputs = {"i": grid[order].tolist(), "v": heights[order].tolist()}
    assert value_of("interp(1e-3, i, v)", outputs) == pytest.approx(np.interp(1e-3, grid, heights))
    assert value_of("interp(3.162e-7, i, v) + interp(0.631, i, v)", outputs) == 17
    assert math.isnan(value_of("interp(3e-7, i, v)", outputs))
    assert math.isnan(value_of("interp(0.64, i, v)", outputs))


def test_interp_follows_a_step_either_way_but_refuses_a_loop():
    step = {"t": [0, 1, 1, 2], "v": [0, 2, 10, 20]}
    back = {name: values[::-1] for name, values in step.items()}
    for outputs in (step, back):
        assert value_of("interp(0.5, t, v) + interp(1.5, t, v)", outputs) == 16
    loop = {"t": [0, 1, 2, 1, 0], "v": [0, 1, 4, 3, 0]}
    assert "one branch" in problem_of("interp(0.5, t, v)").fault(DESIGN, loop).reason


# Each formula below is Python too, so NumPy gives the value that it must have.
MASKS = ["a > 0", "b < x", "(a > -1) & (b < 1)", "(a > 1) | ~(t > 2)"]
CURVES = st.recursive(
    st.sampled_from(["a", "b", "t", "d"]),
    lambda inner: st.one_of(
        st.builds("({} + {})".format, inner, inner),
        st.builds("({} * x - n)".format, inner),
        st.builds("abs({})".format, inner),
        st.builds("({0} - mean({1}))".format, inner, inner),
        st.builds("interp(d, t, {})".format, inner),
    ),
    max_leaves=4,
)
SELECTIONS = st.one_of(
    CURVES,
    st.builds("{}[{}]".format, CURVES, st.sampled_from([*MASKS, "1:", "::-2", "k:", "-3:k"])),
    st.builds("({0}[{2}] * {1}[{2}])".format, CURVES, CURVES, st.sampled_from(MASKS)),
    st.builds("{}[{}][{}]".format, CURVES, st.sampled_from(MASKS), st.sampled_from(["1:", "-2:"])),
)
NUMBERS = st.one_of(
    st.builds(
        "{}({})".format, st.sampled_from(["max", "min", "mean", "sum", "rms", "std"]), SELECTIONS
    ),
    st.builds("{}[{}]".format, SELECTIONS, st.sampled_from(["0", "-1", "2", "k"])),
    st.builds("interp(2 + x, t[{0}], {1}[{0}])".format, st.sampled_from(MASKS), CURVES),
)


def by_numpy(formula, names):
    def interp(x, xp, fp):
        order = np.argsort(xp)
        return np.interp(x, xp[order], fp[order], left=np.nan, right=np.nan)

    def reduction(function):
        return lambda values: function(values) if len(values) else math.nan

    functions = {"max": np.max, "min": np.min, "mean": np.mean, "sum": np.sum, "std": np.std}
    functions = {name: reduction(one) for name, one in (functions | {"rms": rms}).items()}
    try:
        return eval(formula, {**functions, "interp": interp, **names})
    except (IndexError, ValueError):
        return math.nan


@settings(max_examples=150, derandomize=True, deadline=None)
@given(NUMBERS, st.integers(0, 99))
def test_stored_runs_and_supplied_arrays_both_agree_with_numpy(formula, seed):
    rng, n, d = np.random.default_rng(seed), 8, np.linspace(0.5, 4.5, 6)
    columns = {"a": rng.normal(size=(n, 6)), "b": rng.normal(size=(n, 6)), "n": rng.normal(size=n)}
    columns["t"] = rng.permuted(np.arange(6) * rng.uniform(1, 1.2, (n, 1)), axis=1)
    columns["k"], x = rng.integers(-7, 7, n), rng.random(n)
    rows = [{name: column[i] for name, column in columns.items()} for i in range(n)]
    expected = [by_numpy(formula, {**row, "x": x[i], "d": d}) for i, row in enumerate(rows)]
    try:
        goal = Problem(VARIABLES, {f"n * 0 + {formula}": "min"}, data={"d": d}).goals[0]
    except InputError:
        assert np.isnan(expected).all()
        return
    outputs = [{name: value.tolist() for name, value in row.items()} for row in rows]
    stored = goal(RunFrame([{"x": one} for one in x], outputs))
    supplied = {f"{name}[:]": 1.0 * column for name, column in columns.items()} | {
        "n": columns["n"]
    }
    np.testing.assert_allclose(stored, expected, atol=1e-12)
    np.testing.assert_allclose(goal(CandidateFrame({"x": x}, n), supplied), expected, atol=1e-12)


def test_a_part_has_one_shape_in_runs_whose_grids_differ_and_can_be_supplied():
    goal = problem_of("rms(interp(seen.t, t, v) - seen.y) + x").goals[0]
    part = goal.parts[0].parts[0].parts[0]
    assert (part.key, part.operation, part.outputs) == (
        "interp(seen.t, t, v)",
        "interp",
        ["t", "v"],
    )
    grids = [np.linspace(0, 2, length) for length in (3, 8)]
    runs = RunFrame([DESIGN] * 2, [{"t": Curve(t), "v": Curve(2 * t)} for t in grids])
    values = np.array(list(part.values(runs)))
    np.testing.assert_allclose(values, [[0, 2, 4]] * 2)
    candidates = CandidateFrame({"x": np.full(2, 0.5)}, 2)
    np.testing.assert_allclose(goal(candidates, {part.key: values}), goal(runs))


def test_runs_with_long_curves_are_never_stacked():
    goal, size = problem_of("max(abs(v - mean(v)))").goals[0], 100_000
    runs = RunFrame([DESIGN] * 50, [{"v": Curve(np.arange(float(size)).tobytes())}] * 50)
    tracemalloc.start()
    values = goal(runs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert values.tolist() == [(size - 1) / 2] * 50
    assert peak < 5 * 8 * size


def test_a_formula_that_fits_no_design_stops_the_study_early():
    calls = []
    problem = Problem(VARIABLES, {"rms(v - seen.y)": "min"}, data=DATA)
    with pytest.raises(saea.SaeaError, match="v has 2 values and seen"):
        saea.minimize(lambda d: calls.append(d) or {"v": [d["x"], 1]}, problem, budget=80, seed=1)
    assert len(calls) == 4


def test_a_mask_that_depends_on_the_design_is_no_such_mistake():
    problem = problem_of("max(v[v > 5])")
    assert not problem.misfits_alike([(DESIGN, {"v": [0, top]}) for top in (1, 2, 3, 4)])
    assert problem.misfits_alike([(DESIGN, {"v": [0, 1]})] * 4)


def test_a_pick_may_limit_curves():
    study = saea.Study(Problem(VARIABLES, {"lift": "max"}, data=DATA), budget=5, seed=1)
    for peak, trial in zip((2, 3, 9), study.ask(3), strict=True):
        study.tell(trial, {"lift": Curve([peak, 1, peak / 2], is_column=True), "v": [0, peak]})
    result = study.result()
    assert result.pick(where="max(lift) <= limit")["lift"] == 1.5
    assert result.pick(where="rms(v - pair) < 0.1 and lift < 9")["lift"] == 1
    assert result.pick(where=lambda row: (row["v"] < 4).all())["lift"] == 1.5
    with pytest.raises(InputError, match="index 2 is out of its range"):
        result.pick(where="v[2] > 0")
