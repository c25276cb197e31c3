import csv
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import saea
from saea.record import Cause, Evaluation, Status

OPTIONS = ["6061", "007", "7", 7, "NA", "=A1", "-5", None, "", " a", 2.5]
PROBLEM = saea.Problem(
    {"x": saea.Real(-5, 5), "=kind": saea.Choice(OPTIONS), "on": saea.Binary()},
    {"f": "min", "cost": saea.Objective("max", "2 * x")},
    ["g <= 1"],
)
FORMATS = ["csv", "tsv", "xlsx"]

numbers = st.floats(-1e100, 1e100) | st.sampled_from([1.234, -12.125, 3])
texts = st.text(min_size=1, max_size=6) | st.sampled_from(
    ["=1+1", "007", "1,234", "nan", "NA", "True", "'", "[1]", "a\r\n-b", "_x0041_", "\x1b[0m"]
)
designs = st.fixed_dictionaries(
    {"x": st.floats(-5, 5), "=kind": st.sampled_from(OPTIONS), "on": st.booleans()}
)
extras = st.dictionaries(
    st.sampled_from(["note", "@note", "status", "id", "x", "cost", "F"]),
    texts | numbers | st.booleans() | st.lists(numbers, max_size=2),
    max_size=3,
)


@st.composite
def evaluations(draw):
    status = draw(st.sampled_from([Status.OK, Status.FAILED, Status.PENDING]))
    names = ["f", "g"] if status == "ok" else draw(st.sampled_from([[], ["f"], ["g"]]))
    outputs = {name: draw(numbers) for name in names} | draw(extras)
    reason = draw(texts) if status == "failed" else ""
    cause = Cause.ERROR if status == "failed" else None
    added = status != "pending"
    return Evaluation(0, draw(designs), outputs, status, "start", reason, added, cause=cause)


def new_study(problem=PROBLEM, **options):
    return saea.Study(problem, method="nsga2", seed=1, **options)


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=20, phases=[Phase.generate])
@given(st.lists(evaluations(), max_size=6, unique_by=lambda one: f"{one.design['x'] + 0:.3g}"))
def test_export_then_import_changes_nothing(suffix, runs):
    with tempfile.TemporaryDirectory() as folder, new_study() as first, new_study() as second:
        path = Path(folder, f"all.{suffix}")
        first.record(runs)
        before = list(first.evaluations)
        assert first.result().export(path) == len(runs)
        for study in (first, second, second):
            study.add(path)
            assert list(study.evaluations) == before
        first.result().export(path)  # an untouched export may be replaced


@pytest.fixture
def study(tmp_path):
    problem = saea.Problem({"x": saea.Real(0, 1), "y": saea.Real(0, 1)}, {"f": "min", "g": "min"})
    with new_study(problem, path=tmp_path / "s.db") as study:
        for trial in study.ask(5)[:4]:
            x, y = trial.design.values()
            study.tell(trial, {"f": x / 3, "g": y / 7, "extra": x * y})
        yield study


@pytest.mark.parametrize("digits", ["%.15g", "%.6g", "%.2f"])
def test_an_export_that_a_spreadsheet_rounded_adds_nothing(study, tmp_path, digits):
    before = list(study.evaluations)
    study.result().evaluations[::-1].to_csv(tmp_path / "t.csv", float_format=digits)
    study.add(tmp_path / "t.csv")
    study.add(study.result().evaluations)
    assert list(study.evaluations) == before


@pytest.mark.parametrize("sheet", ["all", "saea"])
def test_a_csv_export_that_a_spreadsheet_saved_as_a_workbook_adds_nothing(tmp_path, sheet):
    with new_study() as study:
        rows = [{"x": 1, "=kind": kind, "on": True, "f": 1, "g": 0} for kind in ("=A1", "7", "-5")]
        study.add([row | {"note": "-ve; +x"} for row in rows])
        study.result().export(tmp_path / "all.csv")
        book = openpyxl.Workbook()
        book.active.title = sheet
        for cells in csv.reader((tmp_path / "all.csv").read_text().splitlines()):
            book.active.append(cells)  # with the apostrophes, as LibreOffice does
        book.save(tmp_path / "all.xlsx")
        assert study.add(tmp_path / "all.xlsx").known == 3


def test_a_small_number_that_a_spreadsheet_cut_to_three_digits_adds_nothing(study):
    study.tell(study.pending[0], {"f": 1.23456e-8, "g": 1})
    assert study.add(study.result().evaluations.replace(1.23456e-8, 1.23e-8)).known == 5
    assert study.add(study.result().evaluations.replace(1.23456e-8, 1.24e-8)).added == 1


def test_the_front_alone(study, tmp_path):
    study.result().export(tmp_path / "t.csv", front=True)
    assert pd.read_csv(tmp_path / "t.csv")["id"].tolist() == study.result().front["id"].tolist()


@pytest.mark.parametrize(("row", "column"), [(4, "f"), (0, "f"), (0, "my score")])
def test_what_was_typed_into_a_file_is_not_overwritten(study, tmp_path, row, column):
    path, frame = tmp_path / "t.csv", study.result().evaluations
    frame.loc[row, column] = 42.0
    frame.to_csv(path, index=False)
    typed = path.read_bytes()
    for write in (study.result().export, study.ask_table):
        with pytest.raises(saea.InputError, match="entries that the study lacks"):
            write(path)
    assert path.read_bytes() == typed
    assert len(study.pending) == 1
    study.add(path)
    study.result().export(path)
    assert 42 in pd.read_csv(path)[column].tolist()


@pytest.mark.parametrize(
    "text", ["shopping\nmilk\n", "x,y,f,g\n", "May\nid,x,y,f,g,status,reason\n"]
)
def test_other_files_are_replaced_only_by_force(study, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(saea.InputError, match="--force"):
        study.result().export(tmp_path / "t.csv")
    assert study.result().export(tmp_path / "t.csv", force=True) == 5


def test_a_study_is_not_replaced_even_by_force(study, tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "s.db")
    for name in ("s.db", "s.toml", "link.csv"):
        with pytest.raises(saea.InputError):
            study.result().export(tmp_path / name, force=True)
    assert len(saea.load(tmp_path / "s.db").evaluations) == 5


def test_an_earlier_export_is_replaced_after_the_study_moves_on(study, tmp_path):
    path = tmp_path / "t.csv"
    study.result().export(path)
    study.fail(study.pending[0], "cracked")
    study.exclude(study.evaluations[0].id)
    before = list(study.records)
    for _ in range(2):
        study.add(path)
        assert list(study.records) == before
        study.result().export(path)
    assert pd.read_csv(path)["status"].tolist() == ["failed", "ok", "ok", "ok", "failed"]


def test_constraints_that_are_functions_do_not_disturb_a_round_trip(tmp_path):
    problem = saea.Problem({"x": saea.Real(0, 1)}, {"f": "min"}, [lambda run: run["g"] - 1])
    path = tmp_path / "t.csv"
    with new_study(problem, path=tmp_path / "s.db") as study:
        study.add([{"x": 0.1, "f": 1, "g": 5}, {"x": 0.2, "f": 2, "g": 0}])
        for result in (study.result(), saea.load(study.path), study.result()):
            result.export(path)
            assert study.add(path).known == 2
            assert pd.read_csv(path)["feasible"].tolist() == [False, True]


def test_text_outputs_and_objectives_given_whole_or_by_parts(tmp_path):
    problem = saea.Problem({"x": saea.Real(0, 1)}, {"L/D": "max"}, ["mode == '01'"])
    path = tmp_path / "t.csv"
    with new_study(problem) as first, new_study(problem) as second:
        path.write_text("x,L/D,mode\n0.1,30.5,01\n0.2,40,stall\n")
        first.add(path)
        path.write_text("x,L,D,L/D,mode\n0.3,1,3,0.33,01\n")
        first.add(path)
        table = first.result().evaluations
        assert table["L/D"].tolist() == [30.5, 40, 1 / 3]
        assert table["feasible"].tolist() == [True, False, True]
        first.result().export(path, force=True)
        second.add(path)
        assert second.evaluations == first.evaluations
