import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.problem.assessment import nondominated
from saea.search.ehvi import LOGISTIC, ehvi_over


def added(front, y, reference):
    """By counting the cells of the unit lattice."""
    cells = np.indices(reference.astype(int)).reshape(len(y), -1).T
    held = (front[:, None] <= cells).all(axis=2).any(axis=0)
    return ((y <= cells).all(axis=1) & ~held).sum()


@given(st.integers(1, 3), st.integers(0, 25), st.integers(0, 999))
def test_a_sure_gain_is_the_volume_added(m, n, seed):
    rng = np.random.default_rng(seed)
    points, Y = rng.integers(9, size=(n, m)) * 1.0, rng.integers(9, size=(10, m)) * 1.0
    front, reference = points[nondominated(points)], np.full(m, 8.0)
    gain = ehvi_over(front, reference, np.full(m, -np.inf), rng)
    found = np.exp(gain.log(Y.T, np.full((m, 10), 1e-9)))
    np.testing.assert_allclose(found, [added(front, y, reference) for y in Y], atol=1e-5)


def test_the_expectation_agrees_with_sampling():
    rng = np.random.default_rng(0)
    front, reference, mean, width = np.eye(3), np.full(3, 1.2), np.full((3, 1), 0.5), 0.3
    before = moocore.hypervolume(front, ref=reference)
    draws = rng.logistic(0.5, width / LOGISTIC, (4000, 3))
    sampled = np.mean([moocore.hypervolume([*front, y], ref=reference) - before for y in draws])
    gain = ehvi_over(front, reference, np.full(3, -np.inf), rng)
    assert np.exp(gain.log(mean, np.full((3, 1), width))).item() == pytest.approx(sampled, rel=0.06)


def test_rays_rank_designs_as_the_exact_volume_does():
    rng = np.random.default_rng(0)
    sphere = np.abs(rng.normal(size=(70, 5)))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    front, Y, reference = sphere[:30], sphere[30:] * rng.uniform(0.5, 1.1, (40, 1)), np.full(5, 1.2)
    exact = [moocore.hypervolume([*front, y], ref=reference) for y in Y]
    estimate = ehvi_over(front, reference, np.full(5, -np.inf), rng).log(
        Y.T, np.full((5, 40), 1e-6)
    )
    assert np.corrcoef(exact, np.exp(estimate))[0, 1] > 0.9
