import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from experiments import tolerances
from experiments.best_yielding import Search
from experiments.publish import RESULTS
from problems.benchmarks.toleranced import TOLERANCED, Toleranced


def plate(X):
    """The least area, with each side at least 1."""
    return np.column_stack([X.prod(axis=1), 1 - X])


PLATE = Toleranced(plate, {"a": (0.5, 3), "b": (0.5, 3)}, 1, [6, 6], budget=20, copies=20_000)


def test_the_best_design_shares_the_misses_between_two_equal_limits():
    side = 1 / (1 - 0.02 * norm.ppf(np.sqrt(0.95)))
    assert Search(PLATE).best(0.95) == pytest.approx([side, side], abs=1e-3)
    assert PLATE.true_yield(np.array([side, side]), seed=0) == pytest.approx(0.95, abs=0.005)


def test_a_copy_that_fails_is_a_miss():
    failing = replace(PLATE, simulate=lambda X: np.where(X[:, :1] > 2, np.nan, plate(X)))
    assert failing.true_yield(np.array([2.0, 2.0]), seed=0) == pytest.approx(0.5, abs=0.02)


def test_a_pick_is_set_against_a_design_with_the_yield_and_its_second_objective():
    case = TOLERANCED["spring"]
    best = tolerances.best_design("spring", np.array([40, 0.7]))
    assert case.simulate(np.array([best["design"]]))[0, 1] == pytest.approx(0.7, rel=1e-3)
    assert best["yield"] == pytest.approx(0.95, abs=0.005)


def test_saea_scatters_as_the_true_yield_does(monkeypatch):
    monkeypatch.setitem(TOLERANCED, "spring", replace(TOLERANCED["spring"], budget=30))
    row = tolerances.measure("spring", seed=0)
    assert float(row["predicted yield %"]) == pytest.approx(float(row["true yield %"]), abs=5)


def test_the_kept_amplifier_is_what_ngspice_gives():
    best = json.loads((RESULTS / "tolerances-amplifier.json").read_text())
    ((power, *limits),) = TOLERANCED["amplifier"].simulate(np.array([best["design"]]))
    assert power == pytest.approx(best["objective"], rel=1e-3)
    assert max(limits) < 0
