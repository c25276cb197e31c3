"""New rules for reading a command's outputs are applied to the kept run folders."""

import shutil

import pytest

import saea
from saea.cli.shared import load_result
from saea.history.changes import StudyChanged
from tests.rig import retired, run

SCRIPT = """echo run >> ../../paid
echo "first: $1"; echo "second: 1$1"; echo "big = $1k"; [ $1 = 2 ] || echo "third: 2$1"
printf 't,v\\n0,9\\n1,%s\\n' $1 > r.csv; echo "{\\"f\\": 3$1}" > r.json"""
X = {"x": saea.Real(0, 1)}


@pytest.fixture
def go(tmp_path):
    def values(pattern=None, goal="f", budget=3, on_change=None, **keys):
        problem = saea.Problem(X, {goal: "min"})
        keys |= {"patterns": {"f": pattern}} if pattern else {}
        argv = ["sh", "-c", SCRIPT, "sh", "{{run_id}}"]
        solver = saea.Command(argv, problem, base=tmp_path, **keys)
        result = run(solver, budget, problem, path=tmp_path / "a.db", on_change=on_change)
        return result.columns[goal]

    values.paid = lambda: len((tmp_path / "paid").read_text().split())
    return values


def test_a_new_pattern_results_file_or_output_costs_no_run(go, tmp_path):
    assert go("first:") == [1, 2, 3]
    assert go("second:") == [11, 12, 13]
    assert go(results="r.json") == [31, 32, 33]
    assert go(goal="v", results=["r.json", "r.csv"]) == [1, 2, 3]
    assert go(goal="sum(v)", results=["r.json", "r.csv"]) == [10, 11, 12]
    assert go(goal="big", suffixes="si") == [1000, 2000, 3000]
    assert go.paid() == 3
    assert (retired(tmp_path / "a.db")[0][0].outputs["f"]) == 1


def test_a_newly_needed_output_is_looked_for(go):
    go("first:", results=["stdout", "r.csv"])
    assert go("first:", goal="max(v)", results=["stdout", "r.csv"]) == [9, 9, 9]


def test_a_run_fails_and_comes_back_as_the_pattern_fits_it(go, capsys):
    go("first:")
    assert go("third:") == [21, None, 23] and "now fail: 2" in capsys.readouterr().err
    assert go("first:") == [1, 2, 3] and "now pass: 2" in capsys.readouterr().err


@pytest.mark.parametrize("wrong", [{"pattern": "typo:"}, {"results": "none.json"}])
def test_runs_that_were_refunded_as_unreadable_come_back(go, wrong):
    with pytest.raises(saea.SaeaError, match="No run has worked"):
        go(**wrong)
    assert sorted(go("first:")) == [1, 2, 3] and go.paid() == 3
    assert len(go("second:", budget=4)) == 4 == go.paid()


def test_refunded_runs_of_another_simulator_stay_out(go):
    with pytest.raises(saea.SaeaError, match="No run has worked"):
        go("typo:")
    go("first:", env={"MESH": "fine"})
    assert go.paid() == 6


@pytest.mark.parametrize("wrong", [{"pattern": "typo:"}, {"results": "none.json"}])
def test_rules_that_fit_no_run_change_nothing_unasked(go, wrong):
    go("first:")
    with pytest.raises(StudyChanged, match="run 3 would fail"):
        go(**wrong)
    assert go(**wrong, on_change="keep") == [1, 2, 3]


@pytest.mark.parametrize(("answer", "values"), [("keep", [11, 2, 13]), ("set-aside", [11, 13, 14])])
def test_a_run_without_its_folder_is_asked_about(go, tmp_path, answer, values):
    go("first:")
    shutil.rmtree(tmp_path / "a.runs/0002")
    with pytest.raises(StudyChanged, match=r"pattern f changed.* 1 result .* not kept"):
        go("second:")
    assert saea.load(tmp_path / "a.db").columns["f"] == [1, 2, 3]
    assert go("second:", on_change=answer) == values
    if answer == "set-aside":
        assert saea.load(tmp_path / "a.aside-1.db").columns["f"] == [1, 2, 3]


def test_without_folders_stored_columns_serve_and_a_further_pattern_asks_nothing(go):
    go(goal="v", results="r.csv", keep="none")
    assert go("first:", goal="sum(v)", results="r.csv", keep="none") == [10, 11, 12]


def test_a_correction_by_hand_stands(go, tmp_path):
    go("first:")
    with saea.Study(path=tmp_path / "a.db") as study:
        study.tell_table([{"id": 2, **study.evaluations[1].design, "f": 7}], correct=True)
    assert go("second:") == [11, 7, 13]


def test_a_failed_retry_brings_back_no_value_of_the_old_pattern(go, tmp_path):
    go("first:")
    with saea.Study(path=tmp_path / "a.db") as study:
        study.retry(2)
    assert go("third:") == [21, None, 23]


def test_a_copied_input_is_no_result(go, tmp_path):
    (tmp_path / "old.json").write_text('{"f": 5}')
    go("first:", files="old.json")
    with pytest.raises(StudyChanged):
        go(results="old.json", files="old.json")
    assert go(results="old.json", files="old.json", on_change="keep") == [1, 2, 3]


def test_a_reader_goes_by_the_study_file_and_writes_nothing(go, tmp_path):
    go("first:")
    before = (tmp_path / "a.db").read_bytes()
    (tmp_path / "a.toml").write_text(
        "variables.x = { low = 0, high = 1 }\nobjectives.f = 'min'\n"
        "[simulator]\ncommand = 'sh'\npatterns.f = 'second:'"
    )
    assert load_result(tmp_path / "a.toml").columns["f"] == [11, 12, 13]
    assert (tmp_path / "a.db").read_bytes() == before
