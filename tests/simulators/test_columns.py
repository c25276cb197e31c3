"""The columns of a results table, and the arrays of a JSON file, as curves."""

import math

import numpy as np
import pytest

import saea
from saea.curves import Curve, left_out
from saea.simulators import tabular
from tests.rig import X, run
from tests.simulators.reading import finish, rules_for


@pytest.fixture
def read(tmp_path):
    def outputs(text, objective, name="r.csv"):
        return finish(rules_for([objective], results=name), tmp_path, {name: text}, whole=True)

    return outputs


@pytest.mark.parametrize("rows", [2, 200, 201, 5000])
@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("  ", ".")])
def test_every_column_is_whole(read, rows, separator, decimal):
    table = np.random.default_rng(rows).normal(size=(rows, 2))
    lines = [separator.join(repr(x).replace(".", decimal) for x in row) for row in table.tolist()]
    outputs = read("\n".join([f"t{separator}v", *lines]), "v").outputs
    assert outputs == {"t": Curve(table[:, 0], True), "v": Curve(table[:, 1], True)}


def test_a_cell_without_a_number_is_a_gap_and_units_agree(read):
    column = read("t,v\n1,200 mV\n2,\n3,2 A\n4,1.5 V\n", "max(v)").outputs["v"]
    assert column == Curve([0.2, math.nan, math.nan, 1.5], is_column=True)


def test_one_row_is_a_curve_only_where_a_formula_wants_one(read):
    assert read("t,v\n1,2\n", "max(v)").outputs == {"t": 1, "v": Curve([2], is_column=True)}


def test_a_summary_row_is_no_part_of_a_curve(read):
    assert "summary" in read("t,v\n1,2\n2,3\nmean,2.5\n", "max(v)").reason


def test_of_a_large_table_only_needed_columns_are_whole(read, monkeypatch):
    monkeypatch.setattr(tabular, "MOST_VALUES", 4)
    assert read("t,v\n1,2\n3,4\n5,6", "v").outputs == {"t": 5, "v": 6}
    assert read("t,v\n1,2\n3,4\n5,6", "max(v)").outputs == {"t": 5, "v": [2, 4, 6]}
    assert read("t,v\n" + "1,2\n" * 5, "max(v)").outputs == {"t": 1, "v": left_out(5)}


def test_a_table_by_nodes_is_a_curve_though_it_has_no_last_row(read):
    text = "\n displacements (vx,vy,vz) for set TIP and time  0.1E+01\n\n  1 1 2 3\n  2 4 5 6\n"
    assert read(text, "max(vz)", "job.dat").outputs["vz"] == Curve([3, 6])
    assert "several nodes" in read(text, "vz", "job.dat").reason


def test_json_arrays_are_kept_and_crowd_out_no_number(read):
    arrays = "".join(f'"a{i}": [1.5, null], ' for i in range(100))
    outputs = read(f'{{{arrays}"f": 1, "mass": 2}}', "f", "r.json").outputs
    assert outputs["mass"] == 2 and outputs["a99"] == Curve([1.5, math.nan])


def test_a_column_is_its_last_row_in_tables_units_and_penalties():
    script = """case $1 in 2) u=mV;; *) u=V;; esac; case $1 in 5) v=1e30;; *) v=$1;; esac
        printf 't,v [%s]\\n0,7\\n1,%s\\n' $u $v > r.csv"""
    problem = saea.Problem(X, {"v": "min"})
    solver = saea.Command(["sh", "-c", script, "sh", "{{run_id}}"], problem, results="r.csv")
    result = run(solver, 5, problem)
    assert list(result.evaluations.v[:4]) == [1, 0.002, 3, 4] and set(result.evaluations.t) == {1}
    assert result.records[1].outputs["v"] == [0.007, 0.002]
    assert result.records[4].cause == "penalty"
    assert solver({"x": 0, "y": 0})["t"] == 1
