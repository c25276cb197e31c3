import json
import math
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

import saea
from saea.history import store
from saea.history.status import read_status
from tests.rig import PROBLEM, answer, retired, run, statuses

# Written by the first release. It is never written again: every later version must open it.
FORMAT_1 = Path(__file__).with_name("format-1.db")


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(FORMAT_1, tmp_path))


def test_a_study_of_format_1_opens_whole(old):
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
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text())
    fields = ("id", "design", "outputs", "status", "origin", "reason", "added")
    runs = [{key: getattr(one, key) for key in fields} for one in result.records]
    assert json.dumps(runs) == json.dumps(expected["runs"])
    assert sorted(result.front.id) == expected["front"]
    assert len(result.refits) == expected["refits"] > 0
    assert [why for _, why in retired(old)] == ["retried"]
    status = read_status(old)
    assert (status.added, status.excluded, status.pending, status.queued) == (1, 1, 1, 1)
    assert (status.seed, status.budget, status.front) == (7, 20, len(expected["front"]))
    assert old.read_bytes() == FORMAT_1.read_bytes()


def test_a_study_of_format_1_goes_on(old):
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


def test_the_file_has_a_version_and_values_in_json(tmp_path):
    run(lambda design: answer(design) | {"extra": math.nan}, 3, path=tmp_path / "a.db")
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        query = "SELECT value FROM meta UNION ALL SELECT outputs FROM evaluations"
        assert math.isnan([json.loads(text) for (text,) in db.execute(query)][-1]["extra"])


def test_a_newer_format_is_refused(old):
    with closing(sqlite3.connect(old)) as db:
        db.execute(f"PRAGMA user_version = {store.FORMAT + 1}")
    with pytest.raises(saea.SaeaError, match="upgrade saea"):
        saea.load(old)


@pytest.mark.parametrize("kind", ["text", "database"])
def test_another_kind_of_file_is_left_alone(kind, tmp_path):
    path = tmp_path / "mine.db"
    if kind == "text":
        path.write_text("x,y\n" * 100)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE meta (a)")
    before = path.read_bytes()
    for use in (saea.load, lambda path: saea.Study(PROBLEM, path)):
        with pytest.raises(saea.InputError, match="not a saea study"):
            use(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_damaged_file_is_reported(old):
    old.write_bytes(old.read_bytes()[:6000])
    with pytest.raises(saea.SaeaError, match=r"cannot read .*malformed"):
        saea.load(old)


def test_reading_creates_nothing_and_writing_takes_any_name(tmp_path):
    path = tmp_path / "new folder" / "50% é?#.db"
    with pytest.raises(saea.InputError, match="no study at"):
        saea.load(path)
    assert not any(tmp_path.iterdir())
    assert run(answer, 2, path=path).records == saea.load(str(path)).records


def test_a_commit_that_a_kill_cut_short_is_rolled_back_for_a_reader(old):
    before = saea.load(old).evaluations
    code = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); "
        "db.execute('PRAGMA cache_size = 1'); "
        "db.execute('UPDATE evaluations SET design = zeroblob(50000)'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, old], check=True)
    assert Path(f"{old}-journal").exists()
    assert saea.load(old).evaluations.equals(before)


def test_a_slow_reader_only_delays_a_commit(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_WRITER_WAIT", 0.01)
    with saea.Study(PROBLEM, tmp_path / "a.db", method="nsga2") as study:
        (trial,) = study.ask()
        teller = threading.Thread(target=study.tell, args=(trial, answer(trial.design)))
        with store.reading(tmp_path / "a.db") as reader:
            reader.rows()
            teller.start()
            teller.join(0.2)
            assert teller.is_alive()
        teller.join()
        assert statuses(saea.load(tmp_path / "a.db")) == ["ok"]
