"""Tables of studies in which a design has several runs, or values that need not be given."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import saea
from saea.results.columns import own_runs
from tests.results.corners import BOTH, CASES, CORNERS, MESHES, MIXED, result_of, simulate

SLOW, FAST = ({"gain": x, "power": x / 2, "heat": x / 4} for x in (1.5, 2.5))
WIDE = {f"{case}.{k}": x for case, one in [("slow", SLOW), ("fast", FAST)] for k, x in one.items()}


def new_study(problem=CORNERS):
    return saea.Study(problem, method="nsga2", seed=1)


def runs(study):
    found = own_runs(study.problem, study.evaluations)
    return {key: (run.design, run.outputs, run.status, run.reason) for key, run in found.items()}


def assert_adds_nothing(study, source):
    before = runs(study)
    assert "Nothing new" in repr(study.add(source)) and runs(study) == before


def assert_round_trip(result, path):
    result.export(path)
    study = new_study(result.problem)
    study.add(path)
    expected = own_runs(result.problem, result.records)
    assert runs(study) == {
        k: (x.design, x.outputs, x.status, x.reason) for k, x in expected.items()
    }
    copy = study.result()
    for source in (path, copy.runs, copy.evaluations, copy.front):
        assert_adds_nothing(study, source)
    assert copy.export(path) == len(result.runs)  # an untouched export may be replaced


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_export_then_import_changes_nothing(tmp_path, suffix):
    assert_round_trip(result_of(BOTH, MIXED), tmp_path / f"all.{suffix}")


@pytest.mark.parametrize("problem", [CORNERS, MESHES, BOTH])
@settings(max_examples=10)
@given(data=st.data())
def test_any_mix_of_runs_round_trips(tmp_path_factory, problem, data):
    parts = [0.2, 0.6, 0.9], list(problem.cases or [""]), ["", *problem.coarse]
    keys = data.draw(st.lists(st.tuples(*map(st.sampled_from, parts)), unique=True, max_size=8))
    endings = st.sampled_from([(), (), ("failed",), ("pending",)])
    drawn = [key + data.draw(endings) for key in keys]
    failed = {run[0] for run in drawn if run[3:] == ("failed",)}  # which ends a design's queue
    drawn = [run for run in drawn if not (run[0] in failed and run[3:] == ("pending",))]
    assert_round_trip(result_of(problem, drawn), tmp_path_factory.mktemp("any") / "all.csv")


def test_the_front_has_a_row_per_design_which_another_study_can_import(tmp_path):
    result, study = result_of(BOTH, MIXED), new_study(BOTH)
    path = tmp_path / "front.csv"
    assert result.export(path, front=True) == 2
    assert {"gain", "slow.gain", "fast.heat"} <= set(pd.read_csv(path))
    assert study.add(path).added == 4
    assert study.result().F.tolist() == result.F.tolist()
    study.result().export(path, front=True)


@pytest.mark.parametrize(
    "rows",
    [
        [{"case": "slow"} | SLOW, {"case": "FAST"} | FAST],
        [{"vdd": 1.62} | SLOW, {"vdd": 1.98} | FAST],
        [{"case": "slow", "vdd": 1.6} | SLOW, {"case": "fast", "vdd": 2} | FAST],
        [WIDE],
        [WIDE | {"gain": 1.5}],
    ],
)
def test_a_case_is_known_by_its_name_its_values_or_its_columns(rows):
    study, table = new_study(), [{"x": 0.5} | row for row in rows]
    assert study.add(table).added == 2
    assert [(one.status, one.outputs) for one in study.evaluations] == [("ok", WIDE)]
    assert_adds_nothing(study, table)


def test_a_column_without_a_case_holds_for_all_and_a_later_table_completes_a_design():
    study, row = new_study(), {"x": 0.5, "heat": 1.0, "slow.gain": 1.0, "slow.power": 1.0}
    study.add([row])
    assert [one.status for one in study.evaluations] == ["partial"]
    assert study.add([row | {"fast.gain": 2.0, "fast.power": 3.0}]).added == 1
    assert study.result().F.tolist() == [[1, 2]]


def test_a_design_without_results_is_queued_in_each_case_that_it_lacks():
    study = new_study(BOTH)
    study.add([{"x": 0.5, "case": "slow"} | SLOW])
    assert repr(study.add([{"x": 0.5}, {"x": 0.6}])).startswith("3 runs queued")
    assert list(runs(study)) == [(id, case, "") for id in (1, 2) for case in CASES]


def test_a_coarse_row_is_known_by_its_values_and_stays_off_the_front():
    study = new_study(MESHES)
    study.add([{"x": 0.5, "mesh": 8} | FAST, {"x": 0.6} | SLOW])
    assert list(runs(study)) == [(1, "", "coarse"), (2, "", "")]
    assert study.result().X.tolist() == [[0.6]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (SLOW, "could be of the case slow, fast. Name it in a column 'case'"),
        (SLOW | {"case": "hot"}, "case is 'hot', and the study has 'slow', 'fast'"),
        (SLOW | {"case": "slow", "vdd": 1.98}, "'slow' has vdd = 1.62, but the row has vdd = 1.98"),
        (SLOW | {"vdd": 2}, "no case of the study has vdd = 2"),
        (WIDE | {"mesh": 4}, "no fidelity of the study has mesh = 4"),
        ({"slow.gain": 1.0}, "no column 'power', 'heat'"),
    ],
)
def test_a_row_whose_run_is_in_doubt_is_refused(row, message):
    study = new_study(BOTH)
    with pytest.raises(saea.InputError, match=message):
        study.add([{"x": 0.5} | row])
    assert not study.evaluations


@pytest.fixture
def lab(tmp_path):
    study = new_study()
    study.add([{"x": 1 / 3}, {"x": 5 / 7}])
    study.ask_table(tmp_path / "sheet.csv", 4)
    sheet = pd.read_csv(tmp_path / "sheet.csv")
    assert " ".join(sheet) == "id case x vdd gain power heat status reason"
    return study, sheet.assign(**simulate(sheet))


@pytest.mark.parametrize("dropped", [[], ["id"], ["case"], ["vdd"]])
def test_a_lab_sheet_has_a_row_per_run(lab, dropped):
    study, sheet = lab
    sheet = sheet.drop(columns=dropped).round(4)
    summary = study.tell_table(sheet[:3])
    assert (summary.told, [one.status for one in study.evaluations]) == (3, ["ok", "pending"])
    assert study.tell_table(sheet[::-1]).told == 1
    assert [one.status for one in study.evaluations] == ["ok", "ok"]


def test_one_case_is_corrected_and_an_old_sheet_undoes_nothing(lab):
    study, sheet = lab
    study.tell_table(sheet)
    mended = sheet.assign(gain=[*sheet.gain[:3], 9.5])
    with pytest.raises(saea.InputError, match="id 2 already has gain"):
        study.tell_table(mended)
    assert study.tell_table(mended, correct=True).updated == 1
    assert_adds_nothing(study, sheet)


def test_a_design_as_run_is_never_put_under_a_case_that_ran_with_the_old_one(lab):
    study, sheet = lab
    study.tell_table(sheet[:1])
    study.tell_table(sheet[1:].assign(x=[0.123, 0.456, 0.456]), as_run=True, correct=True)
    found = [(one.design["x"], one.status) for one in study.evaluations]
    assert found == [(pytest.approx(sheet.x[0]), "pending"), (0.456, "ok"), (0.123, "partial")]


def test_fixed_derived_and_inactive_values_need_not_be_given(tmp_path):
    variables = {"n": saea.Integer(0, 3), "d": saea.Real(1, 9, when="n > 0"), "k": saea.Real(2, 2)}
    study = new_study(saea.Problem(variables, {"f": "min"}, derived={"r": "d / k"}))
    study.add([{"n": 0, "f": 1.5}])
    assert study.add([{"n": 0, "d": 4, "f": 1.5}, {"n": 1, "d": 4, "r": 2, "f": 2.5}]).added == 1
    assert [(one.design, one.outputs) for one in study.evaluations] == [
        ({"n": 0, "d": None, "k": 2}, {"f": 1.5}),
        ({"n": 1, "d": 4, "k": 2}, {"f": 2.5}),
    ]
    assert_round_trip(study.result(), tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_text().splitlines()[1].startswith("1,0,,2.0,,1.5")
    with pytest.raises(saea.InputError, match="lacks d, which it needs when n > 0"):
        study.add([{"n": 2, "f": 1.5}])


@pytest.mark.parametrize("reason", [None, "too slow"])
def test_an_abandoned_trial_stays_so_through_an_export(tmp_path, reason):
    first, second = (new_study(saea.Problem(CORNERS.variables, {"f": "min"})) for _ in range(2))
    rows = [{"x": 0.1, "status": "PRUNED", "reason": reason}, {"x": 0.2, "status": "crashed"}]
    first.add([row | {"f": 1.5} for row in rows])
    first.result().export(tmp_path / "all.csv")
    second.add(tmp_path / "all.csv")
    for study in (first, second):
        assert [one.cause for one in study.evaluations] == ["abandoned", "error"]


def test_a_case_joins_its_design_though_the_last_bits_differ():
    study = new_study()
    study.add([{"x": 0.1 + 0.2, "case": "slow"} | SLOW])
    study.add([{"x": 0.3, "case": "fast"} | FAST])
    assert [one.status for one in study.evaluations] == ["ok"]


def test_a_design_that_failed_in_one_case_is_not_queued_again_in_the_others():
    study = new_study()
    study.add([{"x": 0.5}])
    study.fail(study.ask()[0], "cracked")
    assert_adds_nothing(study, [{"x": 0.5}])


def test_a_case_may_be_named_like_a_number_or_a_total(tmp_path):
    cases = {"1": {"vdd": 1}, "007": {"vdd": 2}, "NA": {"vdd": 3}, "mean": {"vdd": 4}}
    problem = saea.Problem(CORNERS.variables, {"gain": "max"}, cases=cases)
    assert_round_trip(result_of(problem, [(0.5, x, "") for x in cases]), tmp_path / "all.csv")
    assert "'" not in (tmp_path / "all.csv").read_text()
