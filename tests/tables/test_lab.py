import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import saea
from saea.tables.rounding import changed_cells

PROBLEM = saea.Problem(
    {
        "t": saea.Real(1, 12),
        "leak": saea.Real(1e-19, 1e-14, log=True),
        "ribs": saea.Integer(2, 8),
        "alloy": saea.Choice(["6061", "007"]),
    },
    {"mass": "min", "k": "max"},
)


@pytest.fixture
def study():
    with saea.Study(PROBLEM, method="nsga2", seed=1) as study:
        yield study


@pytest.fixture
def asked(study, tmp_path):
    return [one.design for one in study.ask_table(tmp_path / "next.csv", 4)]


@pytest.fixture
def sheet(asked, tmp_path):
    """The sheet, filled in."""
    frame = pd.read_csv(tmp_path / "next.csv", dtype={"status": object, "reason": object})
    return frame.assign(mass=[1.5, 2.5, 3.5, 4.5], k=[10.0, 20.0, 30.0, 40.0])


def told(study):
    return [(one.design, one.status, one.outputs.get("mass")) for one in study.evaluations]


SAVED = {
    "as it is": lambda frame, path: frame.to_csv(path),
    "three digits": lambda frame, path: frame.to_csv(path, float_format="%.3g"),
    "one decimal": lambda frame, path: frame.round(1).to_csv(path),
    "re-sorted": lambda frame, path: frame.sort_values("t").iloc[:, ::-1].to_csv(path),
    "German": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", float_format="%.4g"),
    "no ids": lambda frame, path: frame.drop(columns="id")[::-1].round(2).to_csv(path),
    "no status": lambda frame, path: frame.drop(columns=["status", "reason"]).to_csv(path),
    "workbook": lambda frame, path: frame.round(3).to_excel(path),
}


@pytest.mark.parametrize("name", SAVED)
def test_tell_records_the_exact_designs_once(study, asked, sheet, tmp_path, name):
    path = tmp_path / ("done.xlsx" if name == "workbook" else "done.csv")
    SAVED[name](sheet, path)
    assert study.tell_table(path).told == 4
    assert study.tell_table(path).known == 4
    assert told(study) == [(design, "ok", i + 1.5) for i, design in enumerate(asked)]
    assert all(one.outputs.keys() == {"mass", "k"} for one in study.evaluations)
    assert not any(one.added for one in study.evaluations)


def test_a_sheet_can_be_filled_in_over_days(study, asked, sheet, tmp_path):
    monday = sheet.copy()
    monday.loc[1:, "k"] = monday.loc[2:, "mass"] = None
    monday.loc[3, ["status", "reason"]] = ["Failed", "cracked"]
    summary = study.tell_table(monday)
    assert (summary.told, summary.failed, summary.waiting) == (2, 1, tuple(sheet["id"][1:3]))
    assert [one.status for one in study.evaluations] == ["ok", "pending", "pending", "failed"]

    study.ask_table(tmp_path / "rest.csv", pending=True)
    rest = pd.read_csv(tmp_path / "rest.csv")
    assert rest["mass"].fillna(0).tolist() == [2.5, 0]
    study.tell_table(rest.assign(mass=[None, 3.5], k=1.0))
    assert [run[1:] for run in told(study)[1:3]] == [("ok", 2.5), ("ok", 3.5)]
    assert study.tell_table(monday).known == 4
    assert study.evaluations[3].reason == "cracked"


@pytest.mark.parametrize("column", ["t", "leak", "ribs", "alloy"])
def test_a_changed_design_is_noticed_and_can_be_recorded_as_run(study, asked, sheet, column):
    old = asked[1]
    new = {"t": float(round(old["t"])), "leak": old["leak"] * 1.2, "ribs": old["ribs"] + 1}
    new["alloy"] = "007" if old["alloy"] == "6061" else "6061"
    sheet = sheet.astype({"alloy": object})
    sheet.loc[1, column] = new[column]
    with pytest.raises(saea.InputError, match=rf"was changed \({column} is(.|\n)*--as-run"):
        study.tell_table(sheet)
    assert len(study.pending) == 4
    assert study.tell_table(sheet, as_run=True).told == 4
    asked[1] = old | {column: new[column]}
    assert [one.design for one in study.evaluations] == asked
    assert study.tell_table(sheet).known == 4


def test_values_of_a_run_that_is_said_to_be_running_are_no_result(study, sheet, tmp_path):
    sheet.assign(status=["ok, slight burr", "running", None, "pending"]).to_csv(tmp_path / "t.csv")
    assert study.tell_table(tmp_path / "t.csv").waiting == (sheet["id"][1],)
    with pytest.raises(saea.InputError, match="entries that the study lacks"):
        study.ask_table(tmp_path / "t.csv")
    with pytest.raises(saea.InputError, match="'dubious', which may or may not"):
        study.tell_table(sheet.assign(status=["ok", "dubious", "ok", "ok"]))


def test_sorting_only_the_ids_is_noticed(study, sheet):
    with pytest.raises(saea.InputError, match="was changed"):
        study.tell_table(sheet.assign(id=sheet["id"].to_numpy()[::-1]))


def test_another_studys_sheet_is_refused(study, sheet):
    with pytest.raises(saea.InputError, match="has no id"):
        study.tell_table(sheet.assign(id=sheet["id"] + 50))


def test_coarse_rounding_is_named_and_can_be_taken_as_run(study, sheet):
    sheet["t"] = sheet["t"].round()
    assert "The sheet rounds t;" in str(study.tell_table(sheet))
    assert study.tell_table(sheet, as_run=True, correct=True).updated == 4
    assert [one.design["t"] for one in study.evaluations] == sheet["t"].tolist()


def test_a_told_result_changes_only_on_request(study, asked, sheet):
    study.tell_table(sheet)
    sheet.loc[0, "mass"] = 15
    with pytest.raises(saea.InputError, match=r"mass = 1.5, not 15(.|\n)*--correct"):
        study.tell_table(sheet)
    assert study.tell_table(sheet, correct=True).updated == 1
    assert told(study)[0] == (asked[0], "ok", 15)


def test_repeats_and_runs_of_ones_own_are_added(study, asked, sheet):
    more = pd.concat([sheet, sheet[:1].assign(mass=1.6), sheet[:1].assign(id=None, t=5.0)])
    assert study.tell_table(more).added == 2
    assert study.tell_table(more).known == 6
    assert told(study)[4:] == [(asked[0], "ok", 1.6), (asked[0] | {"t": 5}, "ok", 1.5)]


def test_the_sheets_own_points_do_not_make_a_typed_comma_a_thousand(study, sheet, tmp_path):
    sheet.assign(mass="1,234", k=7).to_csv(tmp_path / "done.csv", sep=";")
    with pytest.raises(saea.InputError, match="1,234 could be"):
        study.tell_table(tmp_path / "done.csv")


@given(
    st.lists(st.floats(-1e4, 1e4, allow_subnormal=False), min_size=1, max_size=6),
    st.sampled_from([".0f", ".2f", ".6f", ".2g", ".3g", ".2e", ".15g"]),
)
def test_no_number_format_counts_as_a_change(values, style):
    cells = {row: ({"x": float(format(x, style))}, {"x": x}) for row, x in enumerate(values)}
    assert not changed_cells(cells, {"x": saea.Real(-1e4, 1e4)})


def test_the_copies_that_verify_a_design_are_told_by_a_sheet(tmp_path):
    problem = saea.Problem({"n": saea.Integer(1, 9, tolerance=0.5)}, {"f": "min"}, ["f >= 5"])
    study = saea.Study(problem, method="nsga2", seed=1)
    study.add([{"n": 5, "f": 5.0}])
    study.verify(1, n=10)
    study.ask_table(tmp_path / "copies.csv", 10)
    sheet = pd.read_csv(tmp_path / "copies.csv")
    assert study.tell_table(sheet.assign(f=sheet.n)).told == 10
    measured = study.result().measured_yield(1)
    assert (measured.passed, measured.built) == ((sheet.n >= 5).sum(), 10)
    assert len(study.evaluations) == 1
