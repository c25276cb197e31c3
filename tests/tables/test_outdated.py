"""A row that only repeats a result which was since retried or corrected says nothing new."""

import pandas as pd
import pytest

import saea

PROBLEM = saea.Problem({"x": saea.Real(0, 1)}, {"f": "min", "g": "min"})
BOGUS, RIGHT = {"f": -5.123456, "g": 1 / 3}, {"f": 2.5, "g": 0.3334}


@pytest.fixture
def study():
    with saea.Study(PROBLEM, method="nsga2", seed=1) as study:
        study.ask(1)
        yield study


@pytest.fixture
def path(tmp_path):
    return tmp_path / "old.csv"


def excluded(study):
    study.tell(1, BOGUS)
    study.exclude(1, reason="wrong mesh")


ENDINGS = {
    "a result": lambda study: study.tell(1, BOGUS),
    "a crash": lambda study: study.fail(1, "no licence"),
    "a crash with values": lambda study: study.fail(1, "diverged", BOGUS),
    "a gap": lambda study: study.tell(1, {"f": 1.0}),
    "no number": lambda study: study.tell(1, {"f": float("nan"), "g": 1.0}),
    "an exclusion": excluded,
}


@pytest.mark.parametrize("digits", [None, "%.3g"])
@pytest.mark.parametrize("read", [saea.Study.add, saea.Study.tell_table])
@pytest.mark.parametrize("ending", ENDINGS)
def test_an_old_export_does_not_undo_a_retry(study, path, ending, read, digits):
    ENDINGS[ending](study)
    study.result().export(path)
    if digits:
        study.result().evaluations.to_csv(path, float_format=digits)
    study.retry(1)
    for step in (lambda: None, study.ask, lambda: study.tell(1, RIGHT)):
        step()
        before = study.evaluations
        summary = read(study, path)
        assert (study.evaluations, summary.known) == (before, 1)
    assert [(one.status, one.outputs) for one in before] == [("ok", RIGHT)]
    assert "retried or corrected: line 2" in str(summary)


def test_an_export_from_before_an_exclusion_does_not_undo_the_retry(study, path):
    study.tell(1, BOGUS)
    study.result().export(path)
    study.exclude(1)
    study.retry(1)
    study.add(path)
    assert [one.status for one in study.evaluations] == ["pending"]


def test_a_table_without_ids_does_not_undo_a_retry(study):
    rows = [{"x": 0.5} | BOGUS]
    study.add(rows)
    study.retry(2)
    assert study.add(rows).known == 1
    assert study.add([{"x": 0.5} | RIGHT]).told == 1
    assert study.add(rows).known == 1


def test_a_corrected_result_comes_back_only_as_a_correction(study, path):
    row = {"id": 1} | study.evaluations[0].design
    study.tell_table([row | BOGUS])
    study.result().export(path)
    study.tell_table([row | RIGHT], correct=True)
    assert study.add(path).known == study.tell_table([row | BOGUS]).known == 1
    assert [one.outputs for one in study.evaluations] == [RIGHT]
    study.tell_table(path, correct=True)
    assert [one.outputs for one in study.evaluations] == [BOGUS]


def test_a_retry_may_fail_for_another_reason(study):
    study.fail(1, "cracked")
    study.retry(1)
    row = {"id": 1, "f": None, "g": None, "status": "failed"} | study.evaluations[0].design
    assert study.tell_table([row | {"reason": "cracked"}]).told == 0
    assert study.tell_table([row | {"reason": "melted"}]).told == 1


def test_a_remark_on_a_run_does_not_hide_an_equal_measurement(study):
    row = {"x": 0.5} | RIGHT
    study.add([row])
    assert study.add([row | {"note": "hot"}]).updated == 1
    assert study.add([row, row]).added == 1


def test_results_that_were_set_aside_can_be_imported_again(tmp_path, path):
    with saea.Study(PROBLEM, tmp_path / "s.db", fingerprint={"solver": "1"}) as study:
        study.tell(study.ask()[0], RIGHT)
        study.retry(1)
        study.tell(1, RIGHT)
        study.result().export(path)
    changed = {"fingerprint": {"solver": "2"}, "on_change": "set-aside"}
    with saea.Study(PROBLEM, tmp_path / "s.db", **changed) as study:
        assert study.add(path).added == 1


def test_an_old_export_may_be_replaced_after_a_retry_unless_it_has_remarks(study, path):
    study.tell(1, BOGUS)
    study.result().export(path)
    remarked = pd.read_csv(path).assign(note="check this")
    study.retry(1)
    study.result().export(path)
    assert pd.read_csv(path)["status"].tolist() == ["pending"]
    remarked.to_csv(path)
    with pytest.raises(saea.InputError, match="remarks"):
        study.result().export(path)


@pytest.mark.parametrize("gap", [{}, {"g": float("nan")}])
def test_a_gap_filled_in_an_export_that_still_says_failed_is_filled_once(study, path, gap):
    study.tell(1, {"f": 2.5} | gap)
    study.result().evaluations.assign(g=RIGHT["g"]).to_csv(path)
    assert [study.add(path).updated, study.add(path).known] == [1, 1]
    assert [(one.status, one.outputs) for one in study.evaluations] == [("ok", RIGHT)]
    study.result().export(path)


@pytest.mark.parametrize("read", [saea.Study.add, saea.Study.tell_table])
def test_an_export_of_an_exclusion_that_was_undone_does_not_undo_the_retry(study, path, read):
    excluded(study)
    study.result().export(path)
    study.exclude(1, undo=True)
    for step in (lambda: None, lambda: study.retry(1), study.ask, lambda: study.tell(1, RIGHT)):
        step()
        before = study.evaluations
        assert (read(study, path).known, study.evaluations) == (1, before)
    study.result().export(path)


PENALISED = [{"x": i / 10, "f": f, "g": 0.5} for i, f in enumerate([1.5, 2.5, 3.5, 1e30])]


@pytest.mark.parametrize("penalties", [None, [1e30]])
def test_an_old_export_does_not_bring_back_a_penalty_that_was_lifted(tmp_path, path, penalties):
    with saea.Study(PROBLEM, tmp_path / "s.db", penalties=penalties) as study:
        study.add(PENALISED)
        study.result().export(path)
        assert study.add(path).known == 4
        assert study.evaluations[3].cause == "penalty"
        study.result().export(path)  # an untouched export may be replaced
    with saea.Study(PROBLEM, tmp_path / "s.db", penalties=[]) as study:
        assert study.add(path).known == 4
        assert [one.status for one in study.evaluations] == ["ok"] * 4


def test_another_study_judges_a_guessed_penalty_afresh_and_keeps_a_listed_one_failed(path):
    def cause(exporting, importing):
        first, second = (saea.Study(PROBLEM, penalties=one) for one in (exporting, importing))
        first.add(PENALISED)
        first.result().export(path, force=True)
        second.add(path)
        return second.evaluations[3].cause

    assert [cause(None, None), cause(None, []), cause([1e30], [])] == ["penalty", None, "error"]
