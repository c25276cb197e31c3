import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.surrogate import crash
from saea.surrogate.gates import Gates, validation_error
from saea.surrogate.gp import GaussianProcess, GPStack
from saea.surrogate.transform import log_start
from saea.surrogate.tuning import Hyperparameters, MarginalLikelihood, tune

rng = np.random.default_rng(0)
U, NEW = rng.random((40, 3)), rng.random((200, 3))


def fitted(U, y):
    return GaussianProcess.fit(U, y, tune(U, y, None, True))


def predicted(model, U):
    return model.transform.inverse(model.predict(U)[0])[0]


def smooth(U):
    return np.sin(3 * U[:, 0]) + U[:, 1] * U[:, 2]


def test_leave_one_out_agrees_with_real_refits():
    parameters, exact = tune(U, smooth(U) + 0.05 * np.sin(999 * U[:, 0]), None, True), np.zeros(39)
    whole = GaussianProcess.fit(U, smooth(U), parameters)
    mean, variance = whole.leave_one_out()
    for i in range(len(U)):
        others = np.arange(len(U)) != i
        refit = GPStack([GaussianProcess.fit(U[others], whole.z[others], parameters, exact)])
        refit_mean, refit_variance = refit.predict(U[[i]])
        assert mean[i] == pytest.approx(refit_mean.item(), abs=1e-7)
        assert variance[i] == pytest.approx(refit_variance.item() + whole.cov.noise, rel=1e-5)


@given(st.integers(1, 6), st.integers(0, 99), st.booleans())
def test_the_gradient_agrees_with_differences(d, seed, sites):
    rng = np.random.default_rng(seed)
    U = rng.random((12, d))
    y = np.exp(U @ rng.normal(size=d) + 0.3 * rng.normal(size=12))
    start = Hyperparameters.prior(d, *log_start(y))
    loss = MarginalLikelihood(U, y, start, rng.random(12) if sites else None)
    theta = start.theta + 0.3 * rng.normal(size=len(start.theta))
    step = 1e-5 * rng.normal(size=len(theta))
    difference = (loss(theta + step)[0] - loss(theta - step)[0]) / 2
    assert loss(theta)[1] @ step == pytest.approx(difference, rel=1e-3, abs=1e-8)


def test_stacked_models_of_unequal_size_predict_as_each_alone():
    models = [fitted(U, smooth(U)), fitted(U[:20], U[:20, 0] ** 2)]
    alone = np.hstack([GPStack([one]).predict(NEW) for one in models])
    np.testing.assert_allclose(GPStack(models).predict(NEW), alone, atol=1e-7)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e9)])
def test_units_do_not_matter(scale, offset):
    model = fitted(U, scale * smooth(U) + offset)
    assert np.abs((predicted(model, NEW) - offset) / scale - smooth(NEW)).mean() < 0.01


def test_near_duplicates_do_not_wreck_the_fit():
    crowded = np.vstack([U, U[:10], U[:10] + 1e-13, U[:10] + 1e-8])
    assert np.abs(predicted(fitted(crowded, smooth(crowded)), NEW) - smooth(NEW)).mean() < 0.01


@pytest.mark.parametrize("value", [0.0, -3.7, 1e120])
def test_a_constant_is_predicted_and_passes(value):
    model = fitted(U, np.full(len(U), value))
    np.testing.assert_allclose(predicted(model, NEW), value, atol=1e-50)
    assert validation_error(model.z, model.leave_one_out()[0]) == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_an_output_of_twenty_decades_is_right_in_each(sign):
    model = fitted(U, sign * 10 ** (10 * smooth(U) - 15))
    decades = np.log10(np.abs(predicted(model, NEW))) - (10 * smooth(NEW) - 15)
    assert np.median(np.abs(decades)) < 0.1


def test_noise_is_smoothed_unasked():
    rng = np.random.default_rng(1)
    noisy = smooth(NEW) + 0.1 * rng.normal(size=len(NEW))
    assert np.std(fitted(NEW, noisy).smoothed() - smooth(NEW)) < 0.04


def test_slight_noise_is_not_taken_for_fine_detail():
    def seen(seed):
        noise = 0.04 * np.random.default_rng(seed).normal(size=len(U))
        return fitted(U, smooth(U) + noise).noise > 2e-3

    assert np.mean([seen(seed) for seed in range(12)]) > 0.7


def test_ripples_that_near_designs_share_are_not_taken_for_noise():
    def rippled(U):
        return smooth(U) + 0.05 * np.sin(90 * U[:, 0] * U[:, 1] + 70 * U[:, 2] ** 2)

    twins = np.vstack([NEW[:60], NEW[:20] + 1e-3])
    model, beside = fitted(twins, rippled(twins)), NEW[20:60] + 1e-3
    assert np.abs(predicted(model, beside) - rippled(beside)).mean() < 0.01
    assert model.noise < 0.1 * model.cov.fine


def test_the_validation_gate_refuses_a_model_of_noise():
    models = [fitted(NEW, y) for y in (smooth(NEW), np.random.default_rng(2).normal(size=200))]
    errors = np.array([validation_error(one.z, one.leave_one_out()[0]) for one in models])
    assert Gates(0.3, 0.8).valid(errors).tolist() == [True, False]


def test_the_distance_gate_is_a_share_of_the_diagonal():
    designs = np.array([[0.29] * 4, [0.31] * 4])
    assert Gates(0.3, 0.8).near(designs, np.zeros((1, 4)), 4).tolist() == [True, False]


def test_a_crash_region_is_learned_from_signs_alone():
    def crashes(U):
        return U[:, 0] + U[:, 1] < 0.8

    parameters, failed = Hyperparameters.prior(3), crashes(NEW)
    sites = crash.refine(NEW, failed, crash.first_sites(failed), parameters, 8)
    hidden = GPStack([crash.site_model(NEW, sites, parameters)]).predict(U)[0][0]
    assert ((hidden > 0) == crashes(U)).mean() > 0.9
