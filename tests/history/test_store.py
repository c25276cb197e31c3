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
from tests.rig import PROBLEM, answer, run, statuses

STORED = Path(__file__).with_name("format-2.db")


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(STORED, tmp_path))


def test_the_file_has_a_version_and_values_in_json(tmp_path):
    run(lambda design: answer(design) | {"extra": math.nan}, 3, path=tmp_path / "a.db")
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        query = "SELECT value FROM meta UNION ALL SELECT outputs FROM runs"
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
        "db.execute('UPDATE trials SET design = zeroblob(50000)'); os._exit(0)"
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
            reader.read()
            teller.start()
            teller.join(0.2)
            assert teller.is_alive()
        teller.join()
        assert statuses(saea.load(tmp_path / "a.db")) == ["ok"]
