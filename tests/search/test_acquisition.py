import numpy as np
import pytest

from saea import Problem, Real
from saea.record import Evaluation, Status
from saea.search.acquisition import Acquisition
from saea.search.archive import Archive
from saea.search.fitting import fit_to_archive
from saea.search.incumbents import Incumbents, ReferenceBox
from saea.search.moves import GLOBAL, MOVES, DrawnMove
from saea.search.state import ModelState

KNOWN, PENDING, OTHERS = np.split(np.random.default_rng(0).random((40, 2)), [12, 15])


@pytest.fixture
def fitted():
    archive = Archive(Problem({"a": Real(0, 1), "b": Real(0, 1)}, {"f": "min", "h": "min"}))
    outputs = [{"f": np.sin(3 * a + b), "h": np.cos(2 * a * b) + a} for a, b in KNOWN]
    designs = archive.space.designs(KNOWN)
    archive.update([Evaluation(i, designs[i], outputs[i], Status.OK) for i in range(len(KNOWN))])
    ranked, violation = archive.ranked()
    surrogates = fit_to_archive(archive, ranked, ModelState())
    return surrogates, Incumbents(archive, surrogates.smoothed(), ranked, violation)


def acquisition(fitted, pending, move=GLOBAL):
    return Acquisition(*fitted, pending, DrawnMove(move), np.random.default_rng(0))


@pytest.mark.parametrize("move", MOVES)
def test_an_acquisition_does_not_depend_on_those_built_before(fitted, move):
    first = [acquisition(fitted, pending, move)(OTHERS) for pending in (PENDING[:0], PENDING)]
    acquisition(fitted, OTHERS)
    again = [acquisition(fitted, pending, move)(OTHERS) for pending in (PENDING[:0], PENDING)]
    np.testing.assert_array_equal(again, first)


def test_the_believer_is_surer_at_pending_designs_and_predicts_the_same(fitted):
    surrogates = fitted[0]
    before = surrogates.mean_and_variance(PENDING)
    believer, fantasies = surrogates.kriging_believer(PENDING)
    np.testing.assert_allclose(believer.predict(PENDING), fantasies, atol=1e-2)
    assert believer.mean_and_variance(PENDING)[1].sum() < 0.5 * before[1].sum()
    np.testing.assert_array_equal(surrogates.mean_and_variance(PENDING), before)


def test_a_fantasy_lowers_the_values_of_a_copy_alone(fitted):
    original = acquisition(fitted, PENDING[:0])
    candidates = np.random.default_rng(1).random((2000, 2))
    values = original(candidates)
    best = candidates[[values.argmax()]]
    believing = original.believing(fitted[0].predict(best), np.random.default_rng(0))
    assert believing(best) < values.max() - 0.1
    np.testing.assert_array_equal(original(candidates), values)


def test_the_box_grows_to_hold_a_predicted_trade_off_but_not_a_token_gain():
    box = ReferenceBox(np.eye(2), np.zeros(2), np.ones(2), np.full(2, 1.2), np.full(2, -np.inf))
    assert box.holding(np.array([[-0.5, 3]])).reference[1] > 3
    assert box.holding(np.array([[-1e-4, 3]])).reference.tolist() == [1.2, 1.2]
