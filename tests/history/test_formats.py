"""Studies that earlier versions stored. The fixtures are never written again.

format-1.db and format-2.db hold one study. format-1-killed has studies of 0.1.0 whose coordinator
was killed after four runs of six had been paid for, and before all were stored.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import saea
from saea.curves import Curve
from saea.history import store
from saea.history.history import History
from saea.history.status import read_status
from saea.record import Cause
from tests.rig import retired, statuses

HERE = Path(__file__).parent


@pytest.fixture(params=range(1, store.FORMAT + 1))
def old(request, tmp_path):
    return Path(shutil.copy(HERE / f"format-{request.param}.db", tmp_path))


def stored_format(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_a_stored_study_opens_whole_and_unchanged(old):
    result = saea.load(old)
    assert result.problem.variables == {
        "thickness": saea.Real(1, 12, step=0.5),
        "leak": saea.Real(1e-19, 1e-14, log=True),
        "ribs": saea.Integer(2, 8),
        "bolt": saea.Sizes([4, 5, 6, 8]),
        "alloy": saea.Choice(["6061", "7075"]),
        "welded": saea.Binary(),
    }
    assert result.problem.objectives == {
        "mass": saea.Objective("min", worst=50),
        "stiffness": saea.Objective("max"),
        "price": saea.Objective("min", "2 * mass + bolt"),
    }
    assert len(result.problem.constraints) == 3
    expected = json.loads((HERE / "format-1.json").read_text())
    fields = ("id", "design", "outputs", "status", "origin", "reason", "added")
    runs = [{key: getattr(one, key) for key in fields} for one in result.records]
    assert json.dumps(runs, default=Curve.tolist) == json.dumps(expected["runs"])
    assert sorted(result.front.id) == expected["front"]
    assert len(result.refits) == expected["refits"] > 0
    assert [why for _, why in retired(old)] == ["retried"]
    status = read_status(old)
    assert (status.added, status.excluded, status.pending, status.queued) == (1, 1, 1, 1)
    assert (status.seed, status.budget, status.front) == (7, 20, len(expected["front"]))
    assert old.read_bytes() == (HERE / old.name).read_bytes()


def test_a_stored_study_goes_on(old):
    before = saea.load(old)
    stored = before.problem.to_dict()
    problem = saea.Problem(
        before.problem.variables, before.problem.objectives, stored["constraints"][:2]
    )
    outputs = {"mass": 1, "stiffness": 1, "stress": 1}
    after = saea.minimize(lambda design: outputs, problem, budget=22, path=old, on_change="keep")
    assert [one.design for one in after.records[: len(before.records)]] == [
        one.design for one in before.records
    ]
    assert len(after.records) == 23 and "pending" not in statuses(after)


def test_the_first_change_brings_the_file_to_the_current_format_and_loses_nothing(old):
    before = History.read(old)
    with saea.Study(path=old) as study:
        study.exclude(2)
        study.exclude(2, undo=True)
    assert stored_format(old) == store.FORMAT
    after = History.read(old)
    assert repr(after) == repr(before)  # as text, NaN equals NaN
    causes = {one.id: one.cause for one in after.evaluations if one.cause}
    assert causes == {6: Cause.ERROR, 8: Cause.INVALID, 10: Cause.EXCLUDED}


def test_the_first_format_gives_its_lists_as_curves_and_names_unreadable_files(tmp_path):
    old = Path(shutil.copy(HERE / "format-1.db", tmp_path))
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("""UPDATE evaluations SET outputs = '{"v": [1.5, 4, 2]}' WHERE id = 2""")
        db.execute("UPDATE evaluations SET reason = 'the run wrote no r.csv' WHERE id = 6")
    result = saea.load(old, saea.Problem(saea.load(old).problem.variables, {"max(v)": "min"}))
    assert result.F.tolist() == [[4]] and result.records[5].cause is Cause.UNREADABLE


def test_a_conversion_that_fails_leaves_the_old_format_whole(tmp_path, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    old = Path(shutil.copy(HERE / "format-1.db", tmp_path))
    before = repr(History.read(old))
    monkeypatch.setattr(store.Store, "_cells", full)
    with pytest.raises(saea.SaeaError, match="disk is full"):
        saea.Study(path=old, budget=30)
    assert stored_format(old) == 1 and repr(History.read(old)) == before


@pytest.mark.parametrize("name", ["command", "function", "in-process"])
def test_runs_that_the_first_release_left_are_collected(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "format-1-killed" / name, tmp_path / name))
    monkeypatch.setenv("PAID", str(paid := tmp_path / "paid"))
    before = saea.load("s.db").records
    assert len(before) == 4 and before[-1].status == "pending"
    words = ["main.py"] if name == "in-process" else ["-m", "saea", "run", "s.toml"]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    said = done.stderr.removeprefix("To watch, open s.html\n")  # if it has taken two seconds
    assert (done.returncode, said) == (0, "")
    after = saea.load("s.db").records
    assert [one.design for one in after[:4]] == [one.design for one in before]
    twice = [2 * one.design["x"] for one in after]
    assert [one.outputs["a"] for one in after] == pytest.approx(twice, 1e-5)
    assert paid.read_text().split() == ["run"] * 2
    assert not Path("s.db.last").exists() and not Path("s.runs/.pending").exists()
    if name == "command":
        assert all(Path(one.folder).is_relative_to(tmp_path) for one in after)


@pytest.mark.parametrize(
    ("name", "file"), [("command", "load.txt"), ("command", "solve.sh"), ("function", "model.py")]
)
def test_an_edit_since_the_first_release_is_still_noticed(name, file, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "format-1-killed" / name, tmp_path / name))
    Path(file).write_text(Path(file).read_text().replace("2", "3").replace("$1", "$2"))
    words = [sys.executable, "-m", "saea", "run", "s.toml"]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 1 and "--keep" in done.stderr and stored_format("s.db") == 1
