from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import saea
from saea.results import diagnostics
from saea.results.advice import budget_advice
from tests.report.studies import bracket, of, sphere

T = np.linspace(0, 1, 21)
CONVEX, CONCAVE = np.column_stack([T, 1 - T**0.5]), np.column_stack([T, 1 - T**2])


def test_the_default_is_the_knee():
    assert of(CONVEX).pick()["f1"] == 0.25  # where the slope is -1
    assert of([(0, 1), (0.02, 0.65), (0.55, 0.55), (1, 0)]).pick()["id"] == 2
    assert of([(0, 1, 1), (1, 0, 1), (1, 1, 0), (0.1, 0.1, 0.6), (0.5, 0.5, 0.5)]).pick()["id"] == 4


def test_without_a_knee_it_is_the_middle_not_an_end():
    assert of(CONCAVE).pick()["f1"] == pytest.approx(0.6)
    assert of(np.column_stack([T, 1 - T])).pick()["f1"] == 0.5
    for seed in range(10):
        assert of(sphere(90, 3, seed)).pick()[["f1", "f2", "f3"]].max() < 0.75


@pytest.mark.parametrize("front", [CONVEX, CONCAVE])
def test_weights_sweep_the_whole_front(front):
    result = of(front)
    picks = [result.pick([w, 1 - w])["f1"] for w in np.linspace(0, 1, 9)]
    assert picks == sorted(picks, reverse=True)
    assert (picks[0], picks[-1], len(set(picks))) == (1, 0, 9)
    assert result.pick({"f2": 3})["f2"] == 0


@given(data=st.data(), m=st.integers(1, 4))
def test_units_and_directions_play_no_part(data, m):
    def row(values):
        return st.lists(values, min_size=m, max_size=m)

    F = np.array(data.draw(st.lists(row(st.integers(0, 6)), min_size=1, max_size=12)), dtype=float)
    scale = np.array(data.draw(row(st.sampled_from([1e-12, -1e-3, 0.3, -7, 1e15]))))
    shift = data.draw(row(st.sampled_from([0, -273.15])))
    weights = data.draw(st.none() | row(st.integers(0, 3)).filter(any))
    directions = {f"f{j}": "min" if x > 0 else "max" for j, x in enumerate(scale)}
    plain, chosen = of(F), of((F + shift) * scale, directions).pick(weights)["id"]
    assert chosen == plain.pick(weights)["id"]
    assert chosen in set(plain.front.id)


def test_limits_may_name_any_column_and_reach_past_the_front():
    result = bracket()
    table = result.evaluations
    allowed = table[table.feasible & (table.alloy == "6061") & (table.stress <= 150)]
    for where in (
        ["alloy == '6061'", "stress <= 150"],
        "alloy == '6061' and stress <= 150",
        lambda run: run["alloy"] == "6061" and run["stress"] <= 150,
    ):
        chosen = result.pick({"mass": 1}, where)
        assert chosen["id"] == allowed.id[allowed.mass.idxmin()]
        assert chosen["id"] not in set(result.front.id)
    assert result.pick(where=f"id != {result.pick()['id']}")["id"] != result.pick()["id"]
    odd = of([(1, 5), (2, 3)], {"mass (kg)": "min", "L/D": "min"})
    assert odd.pick(where="mass (kg) > 1")["id"] == odd.pick(where="L/D < 5")["id"] == 2


def test_the_region_of_interest_is_kept_to():
    assert of(CONVEX, {"a": "min", "b": saea.Objective("min", worst=0.2)}).pick()["b"] <= 0.2
    beyond = of(CONVEX, {"a": "min", "b": saea.Objective("min", worst=-1)})
    assert "none lies in the region of interest" in str(beyond)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"where": "f1 >= 2"},
            r"No feasible run meets 'f1 >= 2'\. The nearest is run 21, with f1 = 1\.",
        ),
        ({"where": ["f1 <= 0.1", "f2 <= 0.1"]}, "together with the limits before it"),
        ({"where": "f3 <= 1"}, "'f3', which is not in the results. They hold id, x, f1"),
        ({"where": lambda run: run["f3"] <= 1}, "'f3', which is not in the results"),
        ({"where": "f1"}, "compares nothing"),
        ({"where": 3}, "where takes text"),
        ({"weights": {"x": 1}}, "each of f1, f2.*got {'x'"),
        ({"weights": [1]}, "a number for each of f1, f2"),
        ({"weights": [1, -1]}, "negative"),
        ({"weights": [0, 0]}, "above zero"),
        ({"weights": [1, np.nan]}, "finite"),
        ({"weights": "f1 <= 1"}, "in a dict or a list"),
    ],
)
def test_bad_requests_name_the_cause(arguments, message):
    with pytest.raises(saea.SaeaError, match=message):
        of(CONVEX).pick(**arguments)


@pytest.mark.parametrize("F", [CONVEX, -CONCAVE, 2 * CONVEX - 1, 1 - 2 * T[:, None]])
def test_objectives_may_fill_the_range_of_floats(F):
    def answers(scale):
        records = [replace(one, origin="local") for one in of(F * scale).records]
        result = saea.Result(of(F, constraints=["f1 <= 1.75e308"]).problem, records)
        assert np.isfinite(list(result.reference.values())).all() and result.hypervolume() > 0
        assert diagnostics.constraints(result)[0]["Runs that break it"] == 0
        return result.pick()["id"], result.pick({"f1": 1})["id"], budget_advice(result).verdict

    assert answers(1.7e308) == answers(1)
