import datetime
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import saea

PROBLEM = saea.Problem(
    {
        "t": saea.Real(1, 12),
        "ribs": saea.Integer(2, 8),
        "alloy": saea.Choice(["6061", "007", "NA", "geglüht"]),
    },
    {"mass": "min", "k": "max"},
    ["t * ribs <= 60"],
)
HEAD = "t,ribs,alloy,mass,k\n"
CLEAN = HEAD + "2.5,4,6061,1.234,15230.5\n3,5,007,-2.75,18000\n7.5,2,NA,0.5,9\n9,3,geglüht,4,1\n"
RUNS = [
    (2.5, 4, "6061", 1.234, 15230.5),
    (3, 5, "007", -2.75, 18000),
    (7.5, 2, "NA", 0.5, 9),
    (9, 3, "geglüht", 4, 1),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def study():
    with saea.Study(PROBLEM, method="nsga2", seed=1) as study:
        yield study


@pytest.fixture
def add(study, tmp_path):
    def add(content, **options):
        path = tmp_path / "old.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return study.add(path, **options)

    return add


def runs(study):
    return [
        (*one.design.values(), one.outputs.get("mass"), one.outputs.get("k"))
        for one in study.evaluations
    ]


def each_line(change):
    return "\n".join(change(line.split(",")) for line in CLEAN.splitlines())


SAVED = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("15230,5", "15.230,5").replace("18000", "18.000"),
    "thousands commas": CLEAN.replace("18000", '"18,000"'),
    "Windows code page": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "old Mac": unicodedata.normalize("NFD", CLEAN).replace("\n", "\r"),
    "titles": 'sep=;\n"Rig 2" results, May\nmass;in kg\n\n' + GERMAN,
    "blank rows": CLEAN.replace("\n", "\n,,,,\n  \n"),
    "units": CLEAN.replace(HEAD, HEAD + "mm,-,,kg,1/s\n"),
    "units in the header": CLEAN.replace(HEAD, "T (mm), Ribs ,ALLOY,Mass [kg],k\n"),
    "exact match wins": each_line(lambda c: ",".join(["MASS" if c[0] == "t" else "99", *c])),
    "shuffled and extra": each_line(lambda c: ",".join(["", *c[::-1], "who", ""])),
    "two files joined": CLEAN.replace("\n7.5", f"\n{HEAD}7.5"),
    "remarks and totals": CLEAN + "# rig moved\nMean,,,3,4\nMeasured in May\n",
    "aligned columns": "# " + each_line(lambda c: "".join(f"{x:>10}" for x in c)),
    "Markdown": each_line(lambda c: f"| {' | '.join(c)} |").replace("\n", "\n|---|---|\n", 1),
    "zeros lost": CLEAN.replace("007", "7").replace("6061", "6061.0"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result_once(study, add, name):
    assert add(SAVED[name]).added == 4
    assert runs(study) == RUNS
    assert [one.status for one in study.evaluations] == ["ok"] * 4
    before = list(study.evaluations)
    assert add(SAVED[name]).known == 4
    assert list(study.evaluations) == before


REFUSED = {
    "t;ribs;alloy;mass;k\n2;4;NA;1,234;7\n": "line 2: mass = 1,234 could be 1234 or.*--decimal",
    "t\tribs\talloy\tmass\tk\n2\t4\tNA\t1.234\t7\n": "line 2: mass = 1.234 could be",
    "t;ribs;alloy;mass;k\n2.5;4;NA;1,234;7,5\n": "mass = 1,234 could be",
    CLEAN + "2,4,NA,about 3,7\n": "line 6: mass is 'about 3', not a number",
    CLEAN + "2,4,NA,12%,7\n": "'12%', not a number",
    CLEAN + ",4,NA,3,7\n": "line 6: t is empty",
    CLEAN + "2,4.5,NA,3,7\n": "ribs must be a whole number",
    CLEAN + "2,4,geglÃ¼ht,3,7\n": "UTF-8",
    HEAD + "2 mm,4,NA,3 kg,7\n": "t is '2 mm'",
    CLEAN.replace("mass", "mas"): "no column 'mass'. If 'mas' is 'mass'",
    CLEAN.replace("mass,k", "f1,f2"): "no column 'mass', 'k'",
    CLEAN.replace("ribs", "n"): "no column 'ribs'",
    "t,ribs,alloy,Mass,MASS,k\n2,4,NA,1,2,3\n": "two columns that could be 'mass'",
    "run," + HEAD + "#1,2,4,NA,1,2\n#2,2,4,NA,?,2\n": r"line 3: mass is '\?'",
    "run," + HEAD + "a,2,4,NA,1,2\nAverage,2,4,NA,1,2\n": "line 3 may be a run or a summary",
}


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_an_ambiguous_file_is_refused_whole(study, add, text):
    with pytest.raises(saea.InputError, match=REFUSED[text]):
        add(text)
    assert not study.evaluations


@pytest.mark.parametrize(("decimal", "mass"), [("comma", 1.234), (".", 1234)])
def test_the_decimal_mark_can_be_named(study, add, decimal, mass):
    add("t;ribs;alloy;mass;k\n2;4;NA;1,234;7\n", decimal=decimal)
    assert runs(study) == [(2, 4, "NA", mass, 7)]


def test_a_lost_zero_that_leaves_two_choices_is_refused():
    problem = saea.Problem({"part": saea.Choice(["07", "007"])}, {"f": "min"})
    with saea.Study(problem) as study, pytest.raises(saea.InputError, match="'07', '007'"):
        study.add([{"part": 7, "f": 1}])


def test_a_choice_named_like_a_total_is_a_run(tmp_path):
    (tmp_path / "t.csv").write_text("load,f,note\npeak,1,\nmean,2,u\u0308\xa0x\n", "utf-8")
    with saea.Study(saea.Problem({"load": saea.Choice(["peak", "mean"])}, {"f": "min"})) as study:
        study.add(tmp_path / "t.csv")
        assert study.evaluations[1].outputs == {"f": 2, "note": "\xfc x"}


def test_frames_dicts_and_workbooks_are_the_same_table(study, tmp_path):
    frame = pd.DataFrame(RUNS, columns=HEAD.strip().split(","))
    frame.to_excel(tmp_path / "old.xlsx")
    assert study.add(frame).added == 4
    for source in (frame.to_dict("records"), frame.set_index("t"), tmp_path / "old.xlsx"):
        assert study.add(source).known == 4
    assert runs(study) == RUNS
    frame.loc[2, "alloy"] = None
    with pytest.raises(saea.InputError, match=r"position 2.*keep_default_na"):
        study.add(frame)


@pytest.mark.parametrize(
    ("cell", "cause"), [("=1+2", "formulas have values"), (datetime.date(2026, 5, 1), "a date")]
)
def test_workbook_cells_that_hide_their_number_are_refused(study, tmp_path, cell, cause):
    book = openpyxl.Workbook()
    for row in (HEAD.strip().split(","), [2, 4, 6061, cell, 3]):
        book.active.append(row)
    book.save(tmp_path / "old.xlsx")
    with pytest.raises(saea.InputError, match=f"row 2: mass.*{cause}"):
        study.add(tmp_path / "old.xlsx")


def test_rows_out_of_bounds_are_kept_unclipped_and_off_the_front(study, add):
    summary = add(CLEAN + "0.5,4,NA,-9,99999\n2,4,2024,-9,99999\n")
    assert runs(study)[4:] == [(0.5, 4, "NA", -9, 99999), (2, 4, "2024", -9, 99999)]
    assert study.result().front["mass"].tolist() == [-2.75]
    assert "line 6 (t = 0.5 is outside" in str(summary)


def test_rows_without_results_are_run_first_if_they_may_be(study, add):
    text = CLEAN + "5,5,NA,,\n5,5,NA,n/a,-\n3,5,007,,\n12,8,NA,,\n"
    summary = add(text)
    assert (summary.added, summary.queued) == (4, 1)
    assert "line 9 (it breaks the rule" in str(summary)
    (trial,) = study.ask(1)
    assert trial.design == {"t": 5, "ribs": 5, "alloy": "NA"}
    study.tell(trial, {"mass": 1, "k": 1})
    add(text)
    assert len(study.evaluations) == 5


def test_a_queued_design_takes_its_result_from_a_later_table(study, add):
    add("t,ribs,alloy\n3,5,007\n")
    assert add(CLEAN).told == 1
    assert sorted(runs(study)) == RUNS


def test_failed_and_partial_rows_keep_their_outputs_off_the_front(study, add):
    text = "t,ribs,alloy,mass,k,Status\n2,2,NA,1,,\n3,2,NA,nan,5,\n4,2,NA,crashed,,\n"
    text += "5,2,NA,0,9,Diverged\n6,2,NA,1,1,done\n"
    assert add(text).failed == 4
    reasons = ["missing output 'k'", "mass is nan", "crashed", "Diverged", ""]
    assert [one.reason for one in study.evaluations] == reasons
    assert study.evaluations[0].outputs == {"mass": 1}
    assert study.result().front["t"].tolist() == [6]
    assert add(text).known == 5
    assert add(text.replace("1,,\n", "1,8,\n")).updated == 1
    assert (study.evaluations[0].status, study.evaluations[0].reason) == ("ok", "")


def test_repeated_measurements_are_all_kept_once(study, add):
    text = HEAD + "2,2,NA,2.54,1\n2,2,NA,2.6,1\n2,2,NA,2.6,1\n"
    assert [add(text).added, add(text).added] == [3, 0]
    assert add(text + "2,2,NA,2.5,1\n").added == 1
    assert [run[3] for run in runs(study)] == [2.54, 2.6, 2.6, 2.5]


def test_a_users_columns_never_overwrite_the_studys(study, add):
    add("id,origin,note," + HEAD + "A7,rig 2,0042,2,2,NA,1,1\n")
    row = study.result().evaluations.iloc[0]
    assert (row["output.id"], row["output.origin"], row["note"]) == ("A7", "rig 2", "0042")
    assert (row["id"], row["origin"]) == (study.evaluations[0].id, "added")


def test_an_excluded_run_is_not_brought_back(study, add):
    add(CLEAN)
    study.exclude(study.evaluations[1].id)
    assert add(CLEAN).known == 4
    assert -2.75 not in study.result().front["mass"].tolist()


cell = st.sampled_from([None, None, 1, 2, "nan"])
row = st.fixed_dictionaries(
    {"x": st.integers(1, 2), "f": cell, "g": cell, "status": st.sampled_from([None, "failed"])}
)


@given(st.lists(row, max_size=6), st.lists(row, max_size=6))
def test_no_measurement_is_lost_and_none_is_added_twice(first, second):
    problem = saea.Problem({"x": saea.Integer(1, 2)}, {"f": "min", "g": "min"})
    with saea.Study(problem, method="nsga2") as study:
        for table in (first, second):
            study.add(table)
            before = study.evaluations
            study.add(table)
            assert study.evaluations == before
        held = [one.design | one.outputs for one in study.evaluations]
        for one in first + second:
            given = {name: one[name] for name in "xfg" if one[name] in (1, 2)}
            assert any(given.items() <= run.items() for run in held)
