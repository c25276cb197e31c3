"""The exports of other tools import as they are, and only their completed rows are results."""

import io

import pandas as pd
import pytest

import saea

VARIABLES = {"x": saea.Real(0, 1), "y": saea.Real(0, 1)}
PROBLEM = saea.Problem(VARIABLES, {"a": "min", "b": "min"})
RESULTS = [(0.1, 0.3, 2, 9), (0.4, 0.3, 5, 6)]

AX = """,trial_index,arm_name,trial_status,status_reason,a,b,x,y
0,0,0_0,COMPLETED,,2.0,9.0,0.1,0.3
1,1,1_0,ABANDONED,,0.1,0.1,0.2,0.3
2,2,2_0,FAILED,mesh,,,0.3,0.3
3,3,3_0,COMPLETED,,5.0,6.0,0.4,0.3
4,4,4_0,EARLY_STOPPED,,0.1,0.1,0.5,0.3
5,5,5_0,RUNNING,,0.1,0.1,0.6,0.3
6,6,6_0,CANDIDATE,,,,0.95,0.95
"""
OPTUNA = """,number,values_a,values_b,duration,params_x,params_y,user_attrs_a,state
0,0,2.0,9.0,0 days 00:00:00.001215,0.1,0.3,77,COMPLETE
1,1,0.1,0.1,0 days 00:00:00.000324,0.2,0.3,77,PRUNED
2,2,,,0 days 00:00:00.000042,,,,FAIL
3,3,5.0,6.0,0 days 00:00:00.000406,0.4,0.3,77,COMPLETE
4,4,,,,0.6,0.3,,RUNNING
5,5,,,,,,,WAITING
"""
TWO_ROWS = """,number,values,values,params,params,state
,,a,b,x,y,
0,0,2.0,9.0,0.1,0.3,COMPLETE
1,1,0.1,0.1,0.2,0.3,PRUNED
2,2,5.0,6.0,0.4,0.3,COMPLETE
"""
COMSOL = """% Model:              beam.mph
% Version:            COMSOL 6.2.0.290
% Table:              Table 1 - Point Evaluation 1
"""


def aligned(*titles):
    """As COMSOL pads its columns: to 25 letters, or to one more than the title has."""
    rows = [["% " + titles[0], *titles[1:]], *([*row, 7][: len(titles)] for row in RESULTS)]
    widths = [max(25, len(title) + 1) for title in rows[0]]
    lines = ["".join(map(str.ljust, map(str, row), widths)) for row in rows]
    return COMSOL + "\n".join(lines)


# Each with how many rows fail, and how many are queued.
EXPORTS = {
    "Ax": (AX, 3, 2),
    "Optuna": (OPTUNA, 1, 1),
    "Optuna, retyped": (OPTUNA.replace("params_", "Params ").replace("LETE", "LETE."), 1, 1),
    "Optuna, header in two rows": (TWO_ROWS, 1, 0),
    "Optuna, states as Python prints them": (TWO_ROWS.replace(".3,", ".3,TrialState."), 1, 0),
    "Minitab": (
        "C1,C2,C3,C4,C5,C6\nStdOrder,RunOrder,x,y,a,b\n"
        "3,1,0.1,0.3,2,9\n1,2,0.2,0.3,1,*\n2,3,0.4,0.3,5,6\n4,4,0.5,0.3,*,*\n",
        1,
        1,
    ),
    "JMP": (
        "Pattern,x,y,a,b\n--,0.1,0.3,2,9\n-+,0.2,0.3,1,.\n00,0.4,0.3,5,6\n++,0.5,0.3,\u2022,\n",
        1,
        1,
    ),
    "COMSOL": (aligned("x (mm)", "y (mm)", "a (kg)", "b (W/(m*K))", "Total force (N)"), 0, 0),
    "COMSOL, long titles": (
        aligned("x", "y (mm)", "a (N/m^2), Point: (0.001, 0)", "b (m), Point: (0.001, 0.25)", "T"),
        0,
        0,
    ),
    "COMSOL as CSV": (
        '% Model,beam.mph\n% Date,"Jul 17 2024, 02:34"\n% x (mm),y (mm),a (kg),"b (m), Point: 2"\n'
        "0.1,0.3,2,9\n0.4,0.3,5,6\n",
        0,
        0,
    ),
    "units after single spaces": ("x (mm) y (mm) a [kg] b\n0.1 0.3 2 9\n0.4 0.3 5 6\n", 0, 0),
    "Dakota": (
        "%eval_id interface x   y   a   b \n1        NO_ID     0.1 0.3 2   9\n"
        "2        NO_ID     0.2 0.3 nan nan\n3        NO_ID     0.4 0.3 5   6\n",
        1,
        0,
    ),
}


@pytest.fixture
def study():
    with saea.Study(PROBLEM, method="nsga2") as study:
        yield study


def add(study, text, tmp_path, encoding="utf-8"):
    (tmp_path / "old.csv").write_text(text, encoding)
    return study.add(tmp_path / "old.csv")


def results(study):
    good = [one for one in study.evaluations if one.status == "ok"]
    return [(*one.design.values(), one.outputs["a"], one.outputs["b"]) for one in good]


def with_statuses(title, *words):
    return [{"x": i / 10, "y": 0, "a": i, "b": -i, title: word} for i, word in enumerate(words)]


@pytest.mark.parametrize("name", EXPORTS)
def test_only_the_completed_rows_of_an_export_are_results(study, tmp_path, name):
    text, failed, queued = EXPORTS[name]
    summary = add(study, text, tmp_path)
    assert (results(study), summary.failed, summary.queued) == (RESULTS, failed, queued)
    before = study.evaluations
    assert not any("a" in one.outputs for one in before if one.status == "pending")
    add(study, text, tmp_path)
    study.result().export(tmp_path / "own.csv")
    study.add(tmp_path / "own.csv")
    assert study.evaluations == before


@pytest.mark.parametrize(("text", "header"), [(AX, 0), (OPTUNA, 0), (TWO_ROWS, [0, 1])])
def test_a_tools_frame_is_read_as_its_file_is(study, text, header):
    frame = pd.read_csv(io.StringIO(text), header=header, index_col=0)
    frame = frame.rename(columns=lambda title: "" if title.startswith("Unnamed") else title)
    study.add(frame)
    assert results(study) == RESULTS


def test_the_values_of_a_pruned_trial_teach_the_models_nothing():
    def predicted(value):
        rows = [{"x": i / 9, "y": i % 3 / 2, "a": i, "b": 9 - i} for i in range(10)]
        pruned = {"x": 0.5, "y": 0.5, "a": value, "b": value, "state": "PRUNED"}
        with saea.Study(PROBLEM, seed=1) as study:
            study.add([*rows, pruned])
            return study.result().predict({"x": 0.5, "y": 0.5}).to_csv()

    assert predicted(-3) == predicted(12)


def test_a_trial_that_was_running_takes_its_result_from_a_later_export(study, tmp_path):
    add(study, AX, tmp_path)
    assert add(study, AX.replace("RUNNING,,0.1,0.1", "COMPLETED,,7,4"), tmp_path).told == 1
    assert results(study) == [*RESULTS, (0.6, 0.3, 7, 4)]


def test_a_prefixed_column_wins_over_the_tools_own_of_that_name():
    problem = saea.Problem({"number": saea.Integer(0, 9), "x": saea.Real(0, 1)}, {"a": "min"})
    with saea.Study(problem) as study:
        study.add([{"number": 0, "params_number": 7, "params_x": 1, "value_a": 3}])
        study.add([{"number": 1, "x": 1, "a": 4, "values_a": 99}])
        found = [(one.design["number"], one.outputs["a"]) for one in study.evaluations]
        assert found == [(7, 3), (1, 4)]


@pytest.mark.parametrize("title", ["value", "values_0", "obj_fn"])
def test_one_unnamed_objective_is_the_studys_only_one(title):
    with saea.Study(saea.Problem(VARIABLES, {"mass": "min"}, ["stress <= 5"])) as study:
        summary = study.add([{"params_x": 0, "params_y": 1, title: 3, "user_attrs_stress": 4}])
        assert study.evaluations[0].outputs == {"mass": 3, "stress": 4}
        assert f"Read {title!r} as mass" in str(summary)


@pytest.mark.parametrize("titles", [["values_0", "values_1"], ["obj_fn_1", "obj_fn_2"], ["value"]])
def test_the_order_of_unnamed_objectives_is_not_guessed(study, titles):
    with pytest.raises(saea.InputError, match=f"no column 'a', 'b'.*{titles[0]}.*rename"):
        study.add([{"params_x": 0, "params_y": 1} | dict.fromkeys(titles, 3)])


@pytest.mark.parametrize("title", ["status", "State", "trial_status", "Run Status", "JobState"])
def test_a_strange_word_among_completed_rows_is_no_result(study, title):
    summary = study.add(with_statuses(title, "COMPLETED", "PREEMPTED"))
    assert [(one.status, one.reason) for one in study.evaluations] == [
        ("ok", ""),
        ("failed", "PREEMPTED"),
    ]
    assert "'PREEMPTED'" in str(summary)


@pytest.mark.parametrize("words", [(0, 1), (None, "suspect"), ("failed", "odd"), ("odd",)])
def test_strange_words_that_nothing_explains_are_refused(study, words):
    with pytest.raises(saea.InputError, match="may or may not mean a result"):
        study.add(with_statuses("status", *words))
    assert not study.evaluations


@pytest.mark.parametrize(
    ("title", "words"),
    [("state", ("solid", "liquid")), ("status", (0, 0)), ("inspection", ("passed", "failed"))],
)
def test_a_column_that_is_no_status_stays_an_output(study, title, words):
    study.add(with_statuses(title, *words))
    assert [(one.status, one.outputs[title]) for one in study.evaluations] == [
        ("ok", word) for word in words
    ]


def test_a_variable_called_state_is_no_status():
    problem = saea.Problem({"state": saea.Choice(["running", "stopped"])}, {"a": "min"})
    with saea.Study(problem) as study:
        study.add([{"state": "running", "a": 1}, {"state": "stopped", "a": 2}])
        assert [one.status for one in study.evaluations] == ["ok", "ok"]


def test_the_worst_of_two_statuses_decides(study):
    rows = with_statuses("user_attrs_status", "converged", "diverged")
    study.add([row | {"state": "COMPLETE"} for row in rows])
    assert [one.status for one in study.evaluations] == ["ok", "failed"]


@pytest.mark.parametrize("remark", ["25 °C", "5 µm", "Größe", "año", "€ 5", "±2 %", "Ø 12", "½"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_remark_keeps_its_letters(study, tmp_path, remark, encoding):
    add(study, f"x;y;a;b;note\n0,2;0,3;1,5;3;{remark}\n", tmp_path, encoding)
    assert study.evaluations[0].outputs["note"] == remark


def test_names_in_another_code_page_are_refused_with_the_remedy(tmp_path):
    study = saea.Study(saea.Problem({"x": saea.Real(0, 1)}, {"вес": "min"}))
    with pytest.raises(saea.InputError, match="UTF-8"):
        add(study, "x,вес\n0.5,1.5\n", tmp_path, "cp1251")
