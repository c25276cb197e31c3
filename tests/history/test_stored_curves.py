"""Curves on their way from a function to the file, and back."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import saea
from saea.backends.tickets import Ticket
from saea.curves import LONGEST_LIST, MOST_VALUES, Curve, left_out
from saea.history.history import History
from saea.history.status import read_status
from saea.history.store import StoreError
from saea.simulators.outcome import Outcome
from tests.rig import PROBLEM, X, answer, counted, run

GRID = np.linspace(0, 1, 2000)
PEAK = saea.Problem(X, {"max(wave)": "min"})


def with_curves(design):
    return answer(design) | {"t": GRID, "wave": design["x"] * np.sin(GRID), "ids": [3, 1]}


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture
def path(tmp_path):
    run(with_curves, 5, path=tmp_path / "a.db")
    return tmp_path / "a.db"


def test_a_new_formula_carries_on_with_curves_that_nothing_used(path):
    result = run(with_curves, 5, PEAK, path=path)
    table = result.evaluations
    assert type(result.pick()["ids"]) is list
    assert list(table["max(wave)"]) == list(table.x * np.sin(1.0))
    assert table.t[0] == GRID.tolist() and json.dumps(table.ids[0]) == "[3, 1]"


def test_a_grid_is_stored_and_held_once(path):
    assert sql(path, "SELECT count(*), sum(length(doubles)) FROM curves") == [(7, 8 * 12_002)]
    for result in (saea.load(path), run(with_curves, 2)):
        first, second, *_ = result.records
        assert first.outputs["t"].values is second.outputs["t"].values


def test_status_needs_no_curves_and_their_loss_is_noticed(path):
    sql(path, "UPDATE curves SET doubles = zeroblob(8)")
    assert read_status(path).budget == 5
    with pytest.raises(StoreError, match="damaged"):
        saea.load(path)


def test_retired_and_set_aside_runs_keep_their_curves(path):
    before = [one.outputs for one in saea.load(path).records]
    other = saea.Problem({"z": saea.Real(0, 1)}, {"f": "min"})
    saea.Study(other, path, on_change="set-aside").close()
    assert [one.run.outputs for one in History.read(path).retired] == before
    assert [one.outputs for one in saea.load(path.with_name("a.aside-1.db")).records] == before


def test_curves_come_back_from_workers_and_receipts(path, tmp_path):
    far = run(with_curves, 2, workers=2, path=tmp_path / "b.db").records[0]
    assert far.outputs["wave"] == (far.design["x"] * np.sin(GRID)).tolist()
    ticket = Ticket("1-a", tmp_path)
    ticket.issue()
    ticket.publish(Outcome(outputs=far.outputs))
    assert ticket.follow()["outputs"] == far.outputs


def test_a_long_curve_is_a_sequence_in_its_cell():
    wave = np.arange(LONGEST_LIST + 1.0)
    cell = run(lambda design: answer(design) | {"wave": wave}, 2).evaluations.wave[1]
    assert isinstance(cell, Curve) and (cell[-1], cell[:2]) == (LONGEST_LIST, [0, 1])
    assert np.array_equal(cell, wave) and max(cell) == len(cell) - 1


def too_long(call, design):
    return answer(design) | {"wave": np.broadcast_to(1.0, MOST_VALUES + 1)}


def test_a_curve_over_the_limit_fails_no_run_that_does_not_need_it(capsys):
    table = run(counted(too_long)[0], 3, PROBLEM).evaluations
    assert set(table.status) == {"ok"} and set(table.wave) == {left_out(MOST_VALUES + 1)}
    assert capsys.readouterr().err.count("2,000,001 values") == 1


def test_a_needed_curve_over_the_limit_stops_a_new_study_at_once(tmp_path):
    simulate, calls = counted(too_long)
    with pytest.raises(saea.SaeaError, match="'wave' has 2,000,001 values"):
        run(simulate, 50, PEAK, path=tmp_path / "a.db")
    history = History.read(tmp_path / "a.db")
    assert (len(calls), history.done) == (1, 0) and "cost" in history.retired[0].run.outputs


def test_it_fails_only_its_own_design_once_others_have_worked():
    simulate, _ = counted(lambda n, design: too_long(n, design) if n == 2 else with_curves(design))
    assert list(run(simulate, 3, PEAK).evaluations.status) == ["ok", "failed", "ok"]


def test_tell_refuses_it_and_takes_a_shorter_one():
    study = saea.Study(PEAK, method="nsga2")
    [trial] = study.ask()
    with pytest.raises(saea.InputError, match="still pending"):
        study.tell(trial, too_long(1, trial.design))
    study.tell(trial, {"wave": np.arange(10.0**6)})
    assert study.result().F.tolist() == [[999_999]]
