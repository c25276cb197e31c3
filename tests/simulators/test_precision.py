"""What a study stores is what its solver got."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import saea
from saea import Choice, Integer, Real, Sizes
from saea.record import Evaluation, Status
from saea.search.optimiser import Optimiser
from saea.simulators.templates import fill


def as_run(deck, variables, rules=()):
    problem = saea.Problem(variables, {"f": "min"}, rules)
    return saea.Command(["solver", deck], problem).as_run(problem)


def proposed(problem, n, known=(), method="saea"):
    evaluations = [Evaluation(i, one, {"f": 1.0 * i}, Status.OK) for i, one in enumerate(known)]
    return [one.design for one in Optimiser(problem, method).propose(evaluations, n)]


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(["", ".3f", ".0f", ".2E", ".3g", ".4", "e", "+.12f"]), min_size=1),
    st.floats(-99, 99),
    st.floats(1.1, 900),
    st.sampled_from([1, 1e-7]),
    st.booleans(),
)
def test_every_format_shows_the_design_exactly(specs, low, width, scale, log):
    assume(scale == 1 or not {".3f", ".0f"} & set(specs))
    variable = Real(low * scale, (low + width) * scale, log=log and low > 1e-3)
    deck = " ".join(f"{{{{t:{spec}}}}}" for spec in specs)
    designs = proposed(as_run(deck, {"t": variable}), 12)
    assert len({fill(deck, design) for design in designs}) == len(designs) > 0
    for design in designs:
        assert set(map(float, fill(deck, design).split())) == {design["t"]}
        assert variable.contains(design["t"])


@pytest.mark.parametrize("method", ["saea", "saea-classic", "nsga2"])
@pytest.mark.parametrize(
    ("deck", "variable", "values"),
    [
        ("{{t:8.3f}}", Real(0.0012, 0.006), [0.002, 0.003, 0.004, 0.005, 0.006]),
        ("{{t:.1g}}", Real(0.75, 35, log=True), [0.8, 0.9, *range(1, 11), 20, 30]),
        ("{{t:.2f}} {{t:.0e}}", Real(0.075, 0.35), [0.08, 0.09, 0.1, 0.2, 0.3]),
        ("{{t:.0%}}", Real(-0.012, 0.02), [-0.01, 0, 0.01, 0.02]),
        ("{{t:.1f}}", Real(0, 0.3, step=0.05), [0, 0.1, 0.2, 0.3]),
        ("{{t:.0e}}", Integer(8, 31), [8, 9, 10, 20, 30]),
        ("{{t:.1f}}", Real(0.06, 0.14), [0.1]),
        ("{{t * 100:.0f}}", Real(0.07, 0.104), [0.07, 0.08, 0.09, 0.1]),
        ("{{273.15 - t:.1f}} {{t / 9:.0f}}", Real(20, 20.3), [20.05, 20.15, 20.25]),
        ("{{sqrt(t):.0f}}", Real(2, 17), [4, 9, 16]),
    ],
)
def test_few_decks_are_each_run_once(deck, variable, values, method):
    problem = as_run(deck, {"t": variable})
    designs = proposed(problem, 40, method=method)
    assert sorted(design["t"] for design in designs) == values
    assert {type(design["t"]) for design in designs} == {type(variable.low)}
    assert proposed(problem, 1, designs, method) == []


def test_a_formulas_format_does_not_limit_a_variable_that_the_deck_holds_itself():
    problem = as_run("{{t}} {{t / 0.5:.0f}}", {"t": Real(1, 2)})
    assert len(proposed(problem, 10)) == 10


@pytest.mark.parametrize("rule", ["x + y + z == 1", "x + y <= 0.333", "x * y >= 0.777"])
def test_rules_hold_for_the_rounded_design(rule):
    deck = "{{x:.1f}} {{y:.5f}} {{z:.7f}}"
    problem = as_run(deck, dict.fromkeys("xyz", Real(0, 1)), rule)
    designs = proposed(problem, 10)
    designs += proposed(problem, 3, designs)
    got = [dict(zip("xyz", map(float, fill(deck, one).split()), strict=True)) for one in designs]
    assert got == designs and len(got) == 13 and not any(map(problem.allows, got))


@pytest.mark.parametrize(
    ("deck", "variable", "message"),
    [
        ("{{t:8.3f}}", Real(1e-5, 3e-5), "{{t:8.3f}} shows no value from 1e-05 to 3e-05"),
        ("{{t:.2f}}", Sizes([0.125, 0.25]), "would turn 0.125 into 0.12"),
        ("{{t:.2f}}", Real(0.125, 0.125), "would turn 0.125 into 0.12"),
        ("{{t:.2f}}", Real(0, 1, step=0.125), "0.12, which is between two steps"),
        ("{{t:.5s}}", Choice(["steel 1", "steel 2"]), "the same text for two"),
    ],
)
def test_a_format_that_cannot_show_the_values_is_refused(deck, variable, message):
    with pytest.raises(saea.InputError) as error:
        as_run(deck, {"t": variable})
    assert message in str(error.value)


@pytest.mark.parametrize("variable", [Sizes([1 / 3, 2 / 3]), Real(0, 1, step=1 / 3), Integer(1, 3)])
def test_six_digits_are_enough_for_a_listed_value(variable):
    assert len(proposed(as_run("{{t:12.5E}}", {"t": variable}), 9)) == variable.levels


def test_earlier_results_stay_and_their_decks_are_not_run_again():
    problem = pickle.loads(pickle.dumps(as_run("{{t:.1f}}", {"t": Real(0.12, 0.4)})))
    known = [{"t": 0.13}, {"t": 0.3123}]
    assert sorted(design["t"] for design in proposed(problem, 9, known)) == [0.2, 0.4]
    assert problem.space.contains(known).all()
    assert problem.to_dict() == saea.Problem({"t": Real(0.12, 0.4)}, {"f": "min"}).to_dict()


def test_minimize_rounds_given_designs_too_and_stops_when_the_decks_run_out(command):
    problem = saea.Problem({"t": Real(0.1, 0.4)}, {"f": "min"})
    solver = command("echo f = $T", problem, env={"T": "{{t:.1f}}"})
    result = saea.minimize(solver, problem, budget=9, initial=[{"t": 0.31}, {"t": 0.32}], seed=1)
    table = result.evaluations
    assert table.t.iloc[0] == 0.3 and sorted(table.t) == [0.1, 0.2, 0.3, 0.4]
    assert np.array_equal(table.t, table.f)
