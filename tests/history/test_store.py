import json
import math
import random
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


def test_a_reader_sees_past_an_unfinished_commit_and_leaves_it_to_the_next_writer(old):
    before, journal = saea.load(old).evaluations, Path(f"{old}-journal")
    code = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); "
        "db.execute('PRAGMA cache_size = 1'); "
        "db.execute('UPDATE trials SET design = zeroblob(50000)'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, old], check=True)
    files = old.read_bytes(), journal.read_bytes()
    assert saea.load(old).evaluations.equals(before) and read_status(old).done == 17
    assert (old.read_bytes(), journal.read_bytes()) == files
    saea.Study(path=old).close()
    assert saea.load(old).evaluations.equals(before) and not journal.exists()


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_byte_gives_results_or_a_clear_error(version, tmp_path):
    whole = STORED.with_name(f"format-{version}.db").read_bytes()
    rng, path, errors = random.Random(version), tmp_path / "a.db", 0
    for place in rng.sample([i for i, byte in enumerate(whole) if byte], 80):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.randrange(8)
        path.write_bytes(damaged)
        for read in (read_status, saea.load):
            try:
                assert "a" in str(read(path))
            except saea.SaeaError as error:
                assert "a.db" in str(error)
                errors += 1
        assert path.read_bytes() == damaged
    assert errors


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
