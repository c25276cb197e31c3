"""A table of another study, read to be learned from."""

import pytest

import saea
from saea.tables.sources import read_source
from tests.results.corners import BOTH, MIXED, result_of

VARIABLES = {"a": saea.Real(0, 1), "b": saea.Real(0, 1), "c": saea.Real(0, 1, when="a > 0.5")}
PROBLEM = saea.Problem(VARIABLES, {"f": "min", "max(v) * b": "min"}, ["g <= 1"])


def test_variables_and_outputs_may_lack_and_bounds_may_differ(tmp_path):
    (path := tmp_path / "old.csv").write_text(
        "A (mm);c;other;f;v;status\n"
        "7,5;0,2;1;2,5;[1, 2];ok\n"
        "0,1;;2;3,5;;ok\n"
        "0,1;;3;4,5;;ok\n"
        "0,2;;4;1e30;;ok\n"
        "0,3;;5;;;crashed\n"
        "0,4;;6;9;;pruned\n"
        "0,5;;7;;;\n"
    )
    found = read_source(path, PROBLEM)
    assert [(one.design, one.outputs) for one in found[:3]] == [
        ({"a": 7.5, "c": 0.2}, {"f": 2.5, "v": [1, 2]}),
        ({"a": 0.1, "c": None}, {"f": 3.5}),
        ({"a": 0.1, "c": None}, {"f": 4.5}),
    ]
    assert [one.cause for one in found] == [None, None, None, "penalty", "error"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"z": 1, "f": 2}], "no column 'a', 'b', 'c'.*needs one of them"),
        ([{"a": 1, "ff": 2}], "If 'ff' is 'f', rename it"),
        ([{"a": 1, "f": None}], "no row with a result"),
        ([{"a": 1, "f": "2 kg"}], "not a number"),
    ],
)
def test_a_table_that_can_teach_nothing_is_refused(rows, message):
    with pytest.raises(saea.InputError, match=message):
        read_source(rows, PROBLEM)


def test_an_export_gives_each_design_with_its_runs_at_the_finest_fidelity(tmp_path):
    result = result_of(BOTH, MIXED)
    result.export(tmp_path / "old.csv")
    found = read_source(tmp_path / "old.csv", BOTH)
    assert [one.design["x"] for one in found] == [0.2, 0.5, 0.9, 0.7, 0.8, 0.3, 0.95]
    assert [one.outputs for one in found] == [one.outputs for one in result.records[:7]]
    assert [[run.case for run in one.runs] for one in found[2:4]] == [["slow", "fast"], ["slow"]]
    assert [str(one.status) for one in found[4:]] == ["ok", "failed", "stopped"]


def test_rows_without_a_case_stand_alone_and_those_of_another_are_left_out():
    [one] = read_source([{"x": 0.5, "gain": 1.0}, {"x": 0.6, "gain": 2.0, "vdd": 5}], BOTH)
    assert (one.outputs, one.runs) == ({"gain": 1}, ())


def test_an_objective_may_come_without_the_curve_behind_it():
    problem = saea.Problem(VARIABLES, {"peak": saea.Objective("min", "max(v)")})
    rows = [{"a": 0.5, "peak": 2.5}]
    assert [one.outputs for one in read_source(rows, problem)] == [{"peak": 2.5}]
    [kept] = saea.Study(problem, learn_from=rows).result().sources["source 1"]
    assert kept.outputs == {"peak": 2.5}


def test_a_variable_may_be_empty_where_it_was_inactive_in_the_source(tmp_path):
    (path := tmp_path / "old.csv").write_text("a,b,f\n0.1,,2\n0.2,0.3,3\n")
    with saea.Study(PROBLEM, learn_from=path) as study:
        [source] = study.result().sources.values()
    assert [one.design for one in source] == [{"a": 0.1, "b": 0.5}, {"a": 0.2, "b": 0.3}]
    path.write_text("a,b,f\n,,2\n0.2,0.3,3\n")
    with pytest.raises(saea.InputError, match="a is empty"):
        read_source(path, PROBLEM)
