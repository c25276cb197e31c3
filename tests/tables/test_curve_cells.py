"""Curves in exports, imports and lab sheets."""

import math

import numpy as np
import pandas as pd
import pytest

import saea
from saea.curves import Curve

X = {"x": saea.Real(0, 1)}
PEAK = saea.Problem(X, {"max(v)": "min"})


def study_with(curve, problem=PEAK):
    study = saea.Study(problem, method="nsga2", seed=1)
    for trial in study.ask(2):
        study.tell(trial, {"v": curve(trial.design["x"]), "spare": [[1.5, math.nan], [3, 4]]})
    return study


def assert_adds_nothing(study, source):
    before = study.evaluations
    assert study.add(source).known == len(before) and study.evaluations == before


@pytest.mark.parametrize(("suffix", "length"), [("csv", 20_000), ("tsv", 3), ("xlsx", 1000)])
def test_a_curve_round_trips(tmp_path, suffix, length):
    study, other = study_with(lambda x: np.linspace(0, x, length)), saea.Study(PEAK)
    study.result().export(path := tmp_path / f"a.{suffix}")
    other.add(path)
    assert [one.outputs for one in other.evaluations] == [one.outputs for one in study.evaluations]
    for each in (study, other):
        assert_adds_nothing(each, path)
        assert_adds_nothing(each, each.result().evaluations)
    study.result().export(path)  # an untouched export may be replaced


@pytest.mark.parametrize("problem", [PEAK, saea.Problem(X, {"f": saea.Objective("min", "max(v)")})])
def test_a_curve_that_no_cell_of_a_workbook_holds_is_marked_and_never_cut(tmp_path, problem):
    study, other = study_with(lambda x: np.linspace(0, x, 5000), problem), saea.Study(problem)
    study.result().export(path := tmp_path / "a.xlsx")
    assert set(pd.read_excel(path).v) == {"<curve of 5,000 values, left out>"}
    assert_adds_nothing(study, path)
    study.result().export(path)
    assert "lacks the values of v" in repr(other.add(path))
    assert not any("v" in one.outputs for one in other.evaluations)
    assert_adds_nothing(other, path)


@pytest.mark.parametrize("constraints", [[], ["max(v) <= 2"]])
@pytest.mark.parametrize("digits", ["%.17g", "%.3f"])
def test_a_column_is_exported_as_its_last_row_where_that_is_its_use(tmp_path, constraints, digits):
    problem = saea.Problem(X, {"v": "min"}, constraints)
    study = study_with(lambda x: Curve([1, x], is_column=True), problem)
    table = study.result().evaluations
    assert list(table.v) == list(table.x)
    table.to_csv(tmp_path / "a.csv", float_format=digits)
    assert_adds_nothing(study, tmp_path / "a.csv")


def test_a_column_that_is_both_a_curve_and_a_number_stays_so(tmp_path):
    problem = saea.Problem(X, {"v / max(v)": "min"})
    study, other = study_with(lambda x: Curve([2, x], is_column=True), problem), saea.Study(problem)
    study.result().export(tmp_path / "a.csv")
    assert_adds_nothing(study, tmp_path / "a.csv")
    other.add(tmp_path / "a.csv")
    assert other.result().F.tolist() == study.result().F.tolist() != []


def test_a_lab_sheet_takes_a_list_and_refuses_one_that_was_cut(tmp_path):
    study = saea.Study(PEAK, method="nsga2")
    study.ask_table(path := tmp_path / "a.csv")
    sheet = pd.read_csv(path)
    sheet.assign(v="[1, 2.5, 2").to_csv(path, index=False)
    with pytest.raises(saea.InputError, match="no whole list"):
        study.tell_table(path)
    sheet.assign(v="[1, 2.5, 2]").to_csv(path, index=False)
    study.tell_table(path)
    assert study.result().F.tolist() == [[2.5]]


@pytest.mark.parametrize("curve", [np.array([1.0, 4]), pd.Series([1, 4]), (1, 4), [4]])
def test_initial_results_may_hold_curves(curve):
    initial = [{"x": 0.5, "v": curve}]
    result = saea.minimize(lambda d: {"v": [5, 6]}, PEAK, budget=1, method="nsga2", initial=initial)
    assert result.F.tolist() == [[4]]


@pytest.mark.parametrize("cell", ["[.5, 2.5, 1.]", "[0.5 2.5\n 1. ]", "[0.5; 2.5; 1]", "run 1.csv"])
def test_a_curve_may_be_typed_loosely_or_lie_in_a_file_beside_the_sheet(tmp_path, cell):
    study = saea.Study(PEAK)
    (tmp_path / "run 1.csv").write_text("Scope 4\nTime (s);V (mV)\n0;0,5\n1;2,5\n2;1\n")
    pd.DataFrame([{"x": 0.5, "v": cell}]).to_csv(tmp_path / "a.csv", index=False)
    study.add(tmp_path / "a.csv")
    assert study.evaluations[0].outputs == {"v": [0.5, 2.5, 1]}
    assert_adds_nothing(study, tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("1 2.5 3", r"Write a curve as \[1.5"),
        ("[0. 1. ... 3.]", "no whole list"),
        ("[1,5; 2,5]", "no whole list"),
        ("lost.csv", "position 0: Cannot read lost.csv"),
        ("other.csv", r"no header that names the study's columns \(v\)"),
        ("gap.csv", "gap.csv, line 3: v is 'over'"),
    ],
)
def test_a_curve_that_cannot_be_read_says_how_to_give_one(tmp_path, monkeypatch, cell, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.csv").write_text("t,u\n0,1\n")
    (tmp_path / "gap.csv").write_text("t,v\n0,1\n1,over\n2,1\n")
    with pytest.raises(saea.InputError, match=message):
        saea.Study(PEAK).add([{"x": 0.5, "v": cell}])
