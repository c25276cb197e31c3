from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import saea
from saea.history.status import read_status
from tests.rig import GOALS, PROBLEM, X, answer, designs, retired, statuses


def opened(path=None, problem=PROBLEM):
    return saea.Study(problem, path=path, seed=1, method="nsga2")


def test_pending_trials_outlive_a_restart_and_are_not_asked_again(tmp_path):
    with opened(tmp_path / "a.db") as study:
        first, second, third = study.ask(3)
        study.tell(second, answer(second.design))
    with opened(tmp_path / "a.db") as study:
        assert study.pending == [first, third]
        (fourth,) = study.ask()
        study.tell(first.id, answer(first.design))
        study.fail(third, "mesh failed", {"cost": 0.0})
        assert study.pending == [fourth]
    result = study.result()
    assert statuses(result) == ["ok", "ok", "failed", "pending"]
    assert result.records[2].reason == "mesh failed" and result.records[2].outputs == {"cost": 0}
    assert len({tuple(one.values()) for one in designs(result)}) == 4


def test_a_mistaken_tell_changes_nothing():
    study = opened()
    first, second = study.ask(2)
    study.tell(first, answer(first.design))
    before = study.evaluations
    for trial, outputs, words in [
        (first, {"cost": 0, "loss": 0}, "has its result already"),
        (9, {}, "no run 9"),
        (second, [1, 2], "still pending"),
    ]:
        with pytest.raises(saea.InputError, match=words):
            study.tell(trial, outputs)
    second.design["x"] = 99
    assert study.evaluations == before and study.pending[0].design["x"] <= 1
    study.close()
    with pytest.raises(saea.SaeaError, match="closed"):
        study.ask()


def test_ask_gives_fewer_only_when_the_space_runs_out():
    study = opened(problem=saea.Problem({"x": saea.Integer(1, 5)}, GOALS))
    assert [len(study.ask(3)) for _ in range(3)] == [3, 2, 0]


def test_an_excluded_result_leaves_the_front_and_can_come_back(tmp_path):
    with opened(tmp_path / "a.db") as study:
        good, bogus = study.ask(2)
        study.tell(good, {"cost": 1, "loss": 1})
        study.tell(bogus, {"cost": -9, "loss": -9})
        study.exclude(bogus, reason="wrong units")
        assert study.retry() == []
    result = saea.load(tmp_path / "a.db")
    assert list(result.front.id) == [good.id]
    assert result.records[1].reason == "excluded: wrong units" and not result.records[1].outputs
    with opened(tmp_path / "a.db") as study:
        study.exclude(bogus.id, undo=True)
        assert list(study.result().front.id) == [bogus.id]


def test_retry_hands_failed_designs_out_again_and_keeps_the_old_attempt(tmp_path):
    with opened(tmp_path / "a.db") as study:
        good, bad, _ = study.ask(3)
        study.tell(good, answer(good.design))
        study.fail(bad, "power cut")
        with pytest.raises(saea.InputError, match="no result yet"):
            study.retry(bad, 3)
        assert study.retry() == [bad.id]
        assert study.ask(2)[0] == bad
    assert [(row.reason, why) for row, why in retired(tmp_path / "a.db")] == [
        ("power cut", "retried")
    ]


def test_function_constraints_hold_in_a_study_loaded_without_them(tmp_path):
    problem = saea.Problem(X, GOALS, [lambda row: row["heat"] - 1])
    with opened(tmp_path / "a.db", problem) as study:
        for trial in study.ask(10):
            study.tell(trial, answer(trial.design))
    table = saea.load(tmp_path / "a.db").evaluations
    assert list(table.feasible) == list(table.heat <= 1) and 0 < table.feasible.sum() < 10
    with saea.Study(path=tmp_path / "a.db") as study:
        study.exclude(1)
        with pytest.raises(saea.InputError, match="open it with its Problem"):
            study.ask()


def test_threads_may_share_a_study(tmp_path):
    def work(_):
        (trial,) = study.ask()
        study.tell(trial, answer(trial.design))

    with opened(tmp_path / "a.db") as study, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(20)))
    assert statuses(saea.load(tmp_path / "a.db")) == ["ok"] * 20


STEPS = st.sampled_from(["ask", "tell", "fail", "exclude", "retry", "queue", "add", "reopen"])


@settings(max_examples=12)
@given(st.lists(STEPS, min_size=5, max_size=20))
def test_after_any_steps_the_file_holds_what_memory_does(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("steps") / "a.db"
    study, twin = opened(path), opened()
    for i, step in enumerate(["ask", *steps]):
        for one in (study, twin):
            finished = [run.id for run in one.evaluations if run.status != "pending"]
            design = {"x": i / 32, "y": 0.5}
            if step == "ask":
                one.ask(2)
            elif step == "tell" and one.pending:
                one.tell(one.pending[0], answer(one.pending[0].design))
            elif step == "fail" and one.pending:
                one.fail(one.pending[-1])
            elif step in ("exclude", "retry") and finished:
                getattr(one, step)(finished[-1])
            elif step in ("queue", "add"):
                one.add([design | answer(design) if step == "add" else design])
        if step == "reopen":
            study.close()
            study = opened(path)
        assert list(saea.load(path).records) == study.evaluations == twin.evaluations
    study.close()
    status = read_status(path)
    assert (status.done, status.pending) == (twin.history.done, len(twin.pending))
    assert status.front == len(twin.result().front_rows)
