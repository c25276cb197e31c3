import shutil
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from saea.history.contents import Retirement, Setup
from saea.history.history import History
from saea.record import Cause, Run, RunKey, Status
from tests.rig import PROBLEM

DESIGN = {"x": 0.5, "y": 0.5}


def opened(path, **more):
    return closing(History.open(path, Setup(PROBLEM.to_dict() | more, seed=1)))


def test_a_trial_is_good_once_all_its_runs_are(tmp_path):
    with opened(tmp_path / "a.db", cases={"slow": {}, "fast": {}}) as history:
        history.add(DESIGN, "initial", Run(0, Status.OK, {"gain": 3}, 2.0, case="slow"))
        history.put(Run(1, case="fast", cost=0.25))
        assert (history.evaluations[0].status, history.spent) == ("pending", 1)
        fast = history.hand_out(RunKey(1, "fast"))
        assert (history.done, history.spent) == (1, 1.25)
        history.put(fast._replace(status=Status.FAILED, cause=Cause.ERROR, reason="diverged"))
        assert (history.evaluations[0].reason, history.done) == ("fast: diverged", 1.25)
        history.requeue(fast.key, Retirement.RETRIED)
        assert history.done == 1 and history.retried(fast.key).reason == "diverged"
        history.put(fast._replace(status=Status.OK, outputs={"gain": 4}, seconds=1.0))
        history.commit()
    [whole] = History.read(tmp_path / "a.db").evaluations
    assert (whole.status, whole.seconds) == ("ok", 3)
    assert whole.outputs == {"slow.gain": 3, "fast.gain": 4}


def test_run_folders_move_with_the_study(tmp_path):
    folders = [str(tmp_path / "A/a.runs/0001"), "/scratch/0002", "node7:/scratch/0003", ""]
    with opened(tmp_path / "A/a.db") as history:
        for folder in folders:
            history.add(DESIGN, "", Run(0, Status.OK, folder=folder))
        history.commit()
    shutil.move(tmp_path / "A", tmp_path / "B")
    moved = [one.folder for one in History.read(tmp_path / "B/a.db").evaluations]
    assert moved == [str(tmp_path / "B/a.runs/0001"), *folders[1:]]


RUNS = st.builds(
    Run,
    trial=st.integers(1, 3),
    status=st.sampled_from(
        [Status.QUEUED, Status.PENDING, Status.OK, Status.FAILED, Status.STOPPED]
    ),
    outputs=st.dictionaries(st.text(max_size=2), st.floats(allow_nan=False), max_size=2),
    seconds=st.floats(0, 1e6),
    reason=st.sampled_from(["", "007", "\0'"]),
    folder=st.just(""),
    case=st.sampled_from(["slow", "1"]),
    fidelity=st.sampled_from(["", "coarse"]),
    cost=st.sampled_from([0, 0.25, 1]),
    excluded=st.sampled_from([None, "", "wrong mesh"]),
    function_values=st.just({}),
    settled=st.sampled_from([{}, {"a": True}]),
    number=st.integers(0, 99),
    units=st.sampled_from([{}, {"a": "\u00b5m", "b": ""}]),
)
STEPS = st.tuples(st.sampled_from(["put", "put", "requeue", "remove", "drop", "commit"]), RUNS)


@given(st.lists(STEPS, max_size=15))
def test_the_totals_and_the_file_follow_any_changes(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("history") / "a.db"
    meshes = {"coarse": {"set": {"mesh": 8}}, "fine": {"set": {"mesh": 2}}}
    with opened(path, cases={"slow": {}, "1": {}}, fidelities=meshes) as history:
        for step, run in steps:
            if run.trial not in history.trials:
                history.add(DESIGN, "initial", run)
            elif step == "put":
                history.put(run)
            elif step == "requeue":
                history.requeue(history.runs[run.trial][-1].key, Retirement.REFUNDED)
            elif step == "remove":
                history.remove([history.runs[run.trial][0].key], Retirement.REFUNDED)
            elif step == "drop":
                history.drop([run.trial], Retirement.WITHDRAWN, "out of bounds")
            else:
                history.commit()
            runs = list(history.all_runs())
            assert history.spent == sum(one.cost for one in runs if one.status != "queued")
            assert history.queued == {one.key for one in runs if one.status == "queued"}
        history.commit()
    stored = History.read(path)
    assert stored == history and stored.evaluations == history.evaluations
