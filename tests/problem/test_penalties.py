"""A number that stands for a failure is no result, and a true one stays a result."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import saea
from tests.rig import PROBLEM, answer, counted, run, statuses

USUAL = [(0.3, 250.5), (0.9, 3100.5), (0.02, 870.25), (0.5, 1500.75)]


def failed(rows, **options):
    """The rows that fail when they are added to a study."""
    with saea.Study(PROBLEM, **options) as study:
        table = [{"x": i / 64, "y": 0, "cost": a, "loss": b} for i, (a, b) in enumerate(rows)]
        study.add(table)
        return [row for row, one in zip(rows, study.evaluations, strict=True) if one.cause]


@pytest.mark.parametrize(
    "code",
    [1e30, -1e30, 1e6, 1e10, 5e8, 999999, -9999, -999, 9.99e37, 3.4028235e38, sys.float_info.max],
)
@pytest.mark.parametrize("first", [True, False])
def test_a_penalty_in_any_output_fails_whenever_it_came(code, first):
    bad = [(code, 400.5), (0.4, code)]
    assert failed(bad + USUAL if first else USUAL + bad) == bad


@pytest.mark.parametrize("code", [-1, 0, 100])
def test_a_small_code_in_every_output_fails_once_it_repeats(code):
    usual = [(5.5, 20.5), (6.5, 19), (7, 18)]
    assert failed([*usual, (code, code)]) == []
    assert failed([(code, code), *usual, (code, code)]) == [(code, code)] * 2


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 1000), (0, 1000), (0.2, 640.5), (0.1, 955.5), (0, 300.5)],  # a cap, and a floor
        [(0, 0), (0, 0), (0.01, 0.2), (0.5, 0.9), (0.3, 0.1)],  # both at their floor
        [(1, 10.0**k) for k in range(8)],  # a list of sizes
        [(1, 1e9), (2, 1e9), (3, 2100.5), (4, 3.33e5), (5, 4.44e7)],  # a life of many decades
        [(1.234e160, 1e160), (2.345e160, 3.456e159), (3.456e160, 4.567e160)],
        [(1, 9999), (2, 8123.5), (3, 7001.5), (4, 9100.5)],
        [(1, 1e6), (2, 5)],  # too few to tell
    ],
)
def test_round_results_stay(rows):
    assert failed(rows) == []


@given(st.integers(0, 2**32), st.floats(-30, 30), st.floats(0.01, 10))
def test_measured_values_of_any_scale_and_spread_stay(seed, decade, spread):
    values = 10 ** np.random.default_rng(seed).normal(decade, spread, (8, 2))
    assert failed(list(map(tuple, values.tolist()))) == []


def test_the_user_overrules_it_and_the_choice_is_stored(tmp_path):
    simulate, _ = counted(lambda call, design: call == 2 and answer(design) | {"cost": -9999})
    path = tmp_path / "a.db"
    result = run(simulate, 6, path=path)
    assert result.records[1].reason.startswith("cost is -9999, which looks like a penalty")
    assert result.F.min() >= 0 and saea.load(path, penalties=[]).F.min() == -9999
    assert run(simulate, 6, path=path, penalties=[]).F.min() == -9999 == saea.load(path).F.min()
    assert statuses(run(simulate, 6, path=path, penalties="auto")) == statuses(result)
    assert failed([(1, 2), (3, 7), (1e30, 1)], penalties=[7]) == [(3, 7)]
    with pytest.raises(saea.InputError, match='"auto" or a list'):
        saea.Study(PROBLEM, penalties=1e30)


def test_nothing_but_penalties_is_a_broken_set_up():
    with pytest.raises(saea.SetupError, match="1e\\+30, which looks like a penalty"):
        run(lambda design: {"cost": 1e30, "loss": 1e30}, 40)


def test_a_table_with_penalties_says_so_and_goes_in_once(tmp_path):
    rows = [*USUAL, (-1, -1), (-1, -1), (1e30, 2)]
    table = [{"x": i / 8, "y": 0, "cost": a, "loss": b} for i, (a, b) in enumerate(rows)]
    with saea.Study(PROBLEM) as study:
        assert "Counted as failed: id 5, 6, 7; every output is -1" in str(study.add(table))
        before = study.evaluations
        for _ in range(2):
            study.result().export(tmp_path / "all.csv")
            assert study.add(table).known == study.add(tmp_path / "all.csv").known == 7
        assert study.evaluations == before
