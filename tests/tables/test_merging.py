"""The rule by which rows and runs are paired."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import saea
from saea.record import Cause, Evaluation, Status
from saea.tables import importing, lab

PROBLEM = saea.Problem({"x": saea.Integer(1, 2)}, {"f": "min", "g": "min"})

value = st.integers(1, 2)
cell = st.none() | value | st.just("nan")
full_rows = st.lists(st.fixed_dictionaries({"x": value, "f": value, "g": value}), max_size=6)
any_rows = st.lists(
    st.fixed_dictionaries(
        {"x": value, "f": cell, "g": cell, "status": st.sampled_from([None, None, "failed"])}
    ),
    max_size=6,
)


def imported(*tables, runs=()):
    """The runs after each table was added in turn."""
    runs = {run.id: run for run in runs}
    for table in tables:
        changes = importing.add(table, PROBLEM, list(runs.values()), None, None)
        runs |= {run.id: run for run in changes.changed}
        runs |= {id: replace(run, id=id) for id, run in enumerate(changes.new, len(runs) + 1)}
    return list(runs.values())


def measurements(rows):
    return Counter((row["x"], row["f"], row["g"]) for row in rows)


@given(full_rows, full_rows)
def test_a_measurement_is_held_as_often_as_any_one_table_has_it(first, second):
    held = measurements(run.design | run.outputs for run in imported(first, second))
    assert held == measurements(first) | measurements(second)


@given(any_rows, any_rows, st.data())
def test_a_table_adds_nothing_the_second_time_in_any_order(first, second, data):
    runs = imported(first, second)
    assert imported(data.draw(st.permutations(second)), runs=runs) == runs


@given(any_rows, any_rows)
def test_a_row_only_fills_the_gaps_of_a_run(first, second):
    before = imported(first)
    for old, new in zip(before, imported(second, runs=before), strict=False):
        assert new.design == old.design
        assert all(repr(new.outputs[name]) == repr(x) for name, x in old.outputs.items())
        if old.status == Status.OK or old.cause == Cause.ERROR:
            assert (new.status, new.cause) == (old.status, old.cause)


@given(any_rows, any_rows)
def test_exactly_the_failures_have_a_cause(first, second):
    for run in imported(first, second):
        assert isinstance(run.status, Status)
        assert (run.cause is not None) == (run.status == Status.FAILED)
        if run.cause != Cause.ERROR and run.status != Status.PENDING:
            assert (PROBLEM.fault(run.design, run.outputs) is None) == (run.cause is None)


@given(st.permutations([{"x": 1, "f": 1, "g": 1, "T": T} for T in (None, 20, 30)]))
def test_the_row_that_agrees_best_gets_the_run(rows):
    runs = imported([{"x": 1, "f": 1, "g": 1, "T": 30}], rows)
    assert Counter(run.outputs.get("T") for run in runs) == {None: 1, 20: 1, 30: 1}


def test_designs_that_differ_in_their_seventh_digit_are_all_queued():
    problem = saea.Problem({"hertz": saea.Integer(1, 10**9)}, {"f": "min"})
    rows = [{"hertz": 10**8 + step} for step in (0, 1, 2, 1)]
    assert importing.add(rows, problem, [], None, None).summary.queued == 3


def test_halves_with_no_result_in_common_are_joined_only_by_an_id():
    first, second = {"x": 1, "f": 1, "g": None}, {"x": 1, "f": None, "g": 2}
    assert [run.cause for run in imported([first], [second])] == [Cause.MISSING] * 2
    (run,) = lab.tell([second | {"id": 1}], PROBLEM, imported([first])).changed
    assert (run.outputs, run.status, run.cause) == ({"f": 1, "g": 2}, Status.OK, None)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"f": 1}, Cause.MISSING),
        ({"g": "inf"}, Cause.INVALID),
        ({"f": "crashed"}, Cause.ERROR),
        ({"f": 1, "status": "failed"}, Cause.ERROR),
        ({"f": 1, "status": "failed", "reason": "missing output 'g'"}, Cause.MISSING),
    ],
)
def test_the_cause_of_a_failed_row(cells, cause):
    (run,) = imported([{"x": 1, "f": None, "g": None} | cells])
    assert run.cause == cause


def test_the_cause_and_not_the_wording_decides_whether_a_run_can_be_completed():
    run = Evaluation(1, {"x": 1}, {"f": 1}, Status.FAILED, reason="no g", cause=Cause.MISSING)
    crash = replace(run, reason="missing output 'g'", cause=Cause.ERROR)
    row = {"x": 1, "f": 1, "g": 2}
    assert [one.status for one in imported([row], runs=[run])] == [Status.OK]
    assert [one.status for one in imported([row], runs=[crash])] == [Status.FAILED, Status.OK]
