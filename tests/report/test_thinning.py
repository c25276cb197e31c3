import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from saea.report.thinning import thin


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 2**32), st.integers(2, 3000), st.integers(2, 200))
def test_every_point_is_between_two_kept_points_of_its_neighbourhood(seed, n, most):
    rng = np.random.default_rng(seed)
    x, y = np.sort(rng.random(n) ** 3).round(4), rng.standard_cauchy(n)
    kept = thin(x, y, most)
    assert len(kept) <= most + 2 and (np.diff(kept) > 0).all()
    assert (kept[0], kept[-1]) == (0, n - 1)
    near = np.abs(x[:, None] - x[kept]) <= 1.001 * np.ptp(x) / (most // 2)
    assert (np.where(near, y[kept], -np.inf).max(axis=1) >= y).all()
    assert (np.where(near, y[kept], np.inf).min(axis=1) <= y).all()


def test_a_gap_stays_a_gap_and_hides_no_peak_beside_it():
    y = np.zeros(10_000)
    y[5001], y[5002], y[5003] = np.nan, 7, np.inf
    assert {5001, 5002} <= set(thin(np.arange(10_000.0), y, 20))
