"""The data of a problem, as arrays, tables and files."""

import json

import numpy as np
import pandas as pd
import pytest

import saea
from saea import InputError, Problem, Real
from saea.studyfile.check import check_study_file

VARIABLES = {"x": Real(0, 1)}
COLUMNS = {"seen.i": [0.001, 0.25, 1.5], "seen.v": [0.5, 0.625, 2]}


def data_of(source, formula="rms(interp(seen.i, i, v) - seen.v)"):
    problem = Problem(VARIABLES, {formula: "min"}, data={"seen": source})
    return {name: values.tolist() for name, values in problem.data.items()}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, lambda x: pd.DataFrame(x).to_records(False)])
def test_a_table_gives_its_columns_of_numbers(kind):
    table = {"i": COLUMNS["seen.i"], "v": COLUMNS["seen.v"], "note": ["a", "b", "c"]}
    assert data_of(kind(table)) == COLUMNS


@pytest.mark.parametrize("source", [(1, 2), pd.Series([1, 2]), [[1], [2]], pd.DataFrame([1, 2])])
def test_one_column_is_a_curve(source):
    assert data_of(source, "rms(v - seen)") == {"seen": [1, 2]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([1, np.nan], "is nan at index 1"),
        (np.ma.array([1, 2], mask=[0, 1]), "is nan at index 1"),
        ([], "is empty"),
        (None, "is nan"),
        (np.array([1j]), "real numbers"),
        ([[1], [2, 3]], "real numbers"),
        ("absent.csv", "Cannot read absent.csv"),
    ],
)
def test_data_that_is_no_numbers_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        data_of(source, "rms(v - seen)")


def test_names_are_not_shared_and_a_slip_in_a_formula_is_not_taken_for_a_name():
    with pytest.raises(InputError, match="named as a variable"):
        Problem(VARIABLES, {"y": "min"}, data={"x": 1})
    with pytest.raises(InputError, match="cannot read"):
        data_of([1, 2], "rms(v - seen")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("i v\n1E-03 0.5\n0.25 0.625\n1.5 2\n", "ascii"),
        ("# bench 4\n#  i   v\n  1e-3  0.5\n\n# range changed\n  .25  0.625\n  1.5  2", "ascii"),
        ("I [A];V [V];note\r\n0,001;0,5;µ\r\n0,25;0,625;\r\n1,5;2;\r\n;;\r\n", "cp1252"),
        ('Diode 7\n\n"v","i"\nV,A\n0.5,0.001\n0.625,0.25\n2,1.5\n', "utf-8-sig"),
        ("i\tv\n0.001\t0.5\n0.25\t0.625\n1.5\t2\n", "utf-16"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "seen.csv").write_bytes(text.encode(encoding))
    assert data_of(tmp_path / "seen.csv") == COLUMNS


def test_a_workbook_and_a_file_that_no_formula_names(tmp_path):
    table = pd.DataFrame({"i": COLUMNS["seen.i"], "v (V)": COLUMNS["seen.v"]})
    table.to_excel(tmp_path / "seen.xlsx", index=False)
    table.to_csv(tmp_path / "seen.csv", index=False, sep=";", decimal=",")
    assert data_of(str(tmp_path / "seen.xlsx")) == COLUMNS
    assert data_of(tmp_path / "seen.xlsx", "y") == data_of(tmp_path / "seen.csv", "y") == COLUMNS


@pytest.mark.parametrize("text", ["1.5\n2\n", "1.5 2\n", "volts\n1.5\n2\n", "volts\n1,5\n2\n"])
def test_a_file_of_one_column_needs_no_column_name(tmp_path, text):
    (tmp_path / "seen.txt").write_text(text)
    assert data_of(tmp_path / "seen.txt", "rms(v - seen)") == {"seen": [1.5, 2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i,v\n1,2\n2,\n3,4\n", "line 3: v is empty"),
        ("i,v\n1,2\n2,3 mV\n", "line 3: v is '3 mV'"),
        ("i,v\nnan,nan\n2,3\n", "line 2: i is 'nan'"),
        ("i,v\n1,2\n2,3\n3,\n", "the lengths differ"),
        ("i,volts\n1,2\n", "its columns are seen.i, seen.volts"),
        ("i,v,v\n1,2,3\n", "more than one column"),
        ("i;v\n1;1,234\n", "whether that mark is decimal"),
        ("i,v\n", "is empty"),
        ("1,2\n3,4\n", "Put their names above the data"),
    ],
)
def test_a_faulty_file_is_told_where(tmp_path, text, message):
    (tmp_path / "seen.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        data_of(tmp_path / "seen.csv")


def test_data_is_copied_and_stored_only_where_there_is_some():
    seen = np.array([[0.1, 2], [3, 4]])
    problem = Problem(VARIABLES, {"rms(v - a.b) / k": "min"}, data={"a": {"b": seen}, "k": 2})
    seen[0, 0] = 9
    stored = json.loads(json.dumps(problem.to_dict()))
    assert stored["data"] == {"a.b": [[0.1, 2], [3, 4]], "k": 2}
    assert Problem.from_dict(stored).to_dict() == stored
    assert "data" not in Problem(VARIABLES, {"y": "min"}, data={}).to_dict()


def test_stored_runs_need_no_file_and_survive_edited_measurements(tmp_path):
    calls, file, path = [], tmp_path / "seen.csv", tmp_path / "fit.db"

    def fit(text):
        file.write_text(text)
        problem = Problem(VARIABLES, {"max(v - seen.v)": "min"}, data={"seen": file})
        with saea.Study(problem, budget=3, seed=1, path=path) as study:
            for trial in study.ask(3 - len(calls)) if not calls else ():
                calls.append(trial)
                study.tell(trial, {"v": [trial.design["x"], 0]})
        file.unlink()
        return saea.load(path).evaluations["max(v - seen.v)"].to_numpy()

    before = fit("v\n0\n0\n")
    assert fit("v\n-1\n0\n") == pytest.approx(before + 1)


def test_check_shows_curves_briefly_and_reads_data_beside_the_study_file(tmp_path):
    (tmp_path / "seen.csv").write_text("v\n1\n2\n4\n")
    (tmp_path / "ramp.py").write_text("def run(design):\n    return {'v': list(range(500))}\n")
    text = """
        variables.x = { low = 0, high = 1 }
        data = { seen = "seen.csv", scale = 2 }
        objectives."rms(v[:3] - seen.v) * scale" = "min"
        simulator.function = "ramp:run"
    """
    (tmp_path / "fit.toml").write_text(text)
    shown = "\n".join(check_study_file(tmp_path / "fit.toml", [], run=True))
    assert "seen.v: a curve of 3 values, from 1 to 4" in shown
    assert "v  a curve of 500 values, from 0 to 499" in shown
    assert f"{2 * 2**0.5:.6g} (min)" in shown


def test_the_columns_of_one_frame_may_be_the_data():
    frame = pd.DataFrame({"seen": [1, 2]})
    problem = saea.Problem({"k": saea.Real(0, 1)}, {"rms(y - seen)": "min"}, data=frame)
    assert problem.data["seen"].tolist() == [1, 2]
