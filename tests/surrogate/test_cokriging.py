import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.surrogate import cokriging, tuning
from saea.surrogate.cokriging import PRIOR, CoKriging, Link
from saea.surrogate.gp import GaussianProcess

THEIRS, OWN, NEW = np.split(np.random.default_rng(0).random((100, 3)), [40, 48])


def old(X):
    return np.sin(4 * X[:, 0] - 3 * X[:, 1]) + X[:, 2]


def new(X):
    return 1.2 * old(X) + 0.3 * X[:, 1]


def fitted(X, y):
    return GaussianProcess.fit(X, y, tuning.tune(X, y, None, True))


SOURCE = fitted(THEIRS, old(THEIRS))


def inputs(X, source=SOURCE):
    return np.column_stack([X, X, source.predict(X)[0][0]])


def error(model, U):
    return np.abs(model.transform.inverse(model.predict(U)[0][0]) - new(NEW)).mean()


def test_eight_runs_correct_a_source():
    loss, link = cokriging.tune(inputs(OWN), new(OWN), SOURCE)
    model, alone = CoKriging.fit(inputs(OWN), new(OWN), SOURCE, link), fitted(OWN, new(OWN))
    assert error(model, inputs(NEW)) < 0.2 * error(alone, NEW)
    assert loss < alone.loss()


def test_an_unrelated_source_makes_the_runs_less_probable():
    y = NEW[:, 0] ** 2 + np.exp(NEW[:, 1])
    assert cokriging.tune(inputs(NEW), y, SOURCE)[0] > fitted(NEW, y).loss() + 10


@given(st.integers(0, 99))
def test_a_left_out_run_is_predicted_as_leave_one_out_says(seed):
    amplitudes = PRIOR[0] + np.random.default_rng(seed).normal(size=6)
    amplitudes[2] = -60  # the slope turns about the mean of the runs, which one run moves
    link, U, y = Link(amplitudes), inputs(OWN), new(OWN)
    mean, variance = CoKriging.fit(U, y, SOURCE, link).leave_one_out()
    rest = CoKriging.fit(U[1:], y[1:], SOURCE, link)
    expected = [mean[0], variance[0] - rest.noise]
    assert np.ravel(rest.predict(U[:1])) == pytest.approx(expected, rel=1e-4)


def test_a_run_of_the_source_removes_its_share_of_the_doubt():
    def doubts(X):
        source = GaussianProcess.fit(X, old(X), SOURCE.hyperparameters)
        model = CoKriging.fit(inputs(OWN, source), new(OWN), source, link)
        U = inputs(NEW[:1], source)
        return model.source_variance(U).item(), model.predict(U)[1].item()

    link = Link(np.array([0, -20, -20, -20, -20, 0.0]))
    (share, before), (_, after) = doubts(THEIRS[:3]), doubts(np.vstack([THEIRS[:3], NEW[:1]]))
    assert share == pytest.approx(before, rel=0.01)
    assert after < 0.01 * before
