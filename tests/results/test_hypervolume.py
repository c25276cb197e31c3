import itertools

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.results.diagnostics import progress
from saea.results.hypervolume import EXACT_UP_TO, growth, hypervolume, reference_point
from tests.report.studies import of, sphere

grids = st.integers(1, 5).flatmap(
    lambda m: st.lists(st.lists(st.integers(0, 4), min_size=m, max_size=m), min_size=1, max_size=8)
)


@given(grids)
def test_it_counts_the_dominated_cells(points):
    F = np.array(points, dtype=float)
    cells = itertools.product(range(3), repeat=F.shape[1])
    expected = sum((cell >= F).all(axis=1).any() for cell in map(np.array, cells))
    assert hypervolume(F, np.full(F.shape[1], 3.0)) == pytest.approx(expected)


@pytest.mark.parametrize("m", [7, 10])
def test_the_estimate_is_within_one_per_cent_whatever_the_units(m):
    F, units = sphere(EXACT_UP_TO[m] + 1, m), np.logspace(-6, 6, m)
    exact = moocore.hypervolume(F, ref=1.1) * units.prod()
    assert hypervolume(F * units, 1.1 * units) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("m", [1, 2, 3, 6])
def test_growth_is_the_hypervolume_of_the_first_rows(m):
    F, reference, counts = np.random.default_rng(m).random((40, m)), np.ones(m), [1, 2, 9, 40]
    F[::3] = np.nan
    curve = growth(F, reference, np.array(counts))
    expected = [hypervolume(F[:k], reference) for k in counts]
    assert curve == pytest.approx(expected, abs=0.01 if m > 4 else 1e-12)
    assert curve[0] == 0 < curve[-1]
    assert (np.diff(curve) >= 0).all()


def test_the_reference_lies_beyond_a_front_without_a_range():
    front, others = np.array([[1.0, 5.0]]), np.array([[1.0, 5.0], [3.0, 5.0], [9.0, 5.0]])
    assert reference_point(front, others).tolist() == [3, 6]
    assert reference_point(others[:2], others).tolist() == [3.2, 6]


def test_a_volume_is_right_whenever_a_float_can_hold_it():
    def box(*sides):
        return of([[0] * len(sides)]).hypervolume(sides)

    assert box(1e200, 1e200, 1e-300) == pytest.approx(1e100)
    assert (box(1e160, 1e160), box(1e-200, 1e-200)) == (np.inf, 0)


@pytest.mark.parametrize("scale", [1e-160, 1e160, 1e300])
def test_the_report_shows_progress_at_any_scale(scale, tmp_path):
    F = sphere(40, 3)
    plain, scaled = of(F), of(F * scale, constraints=[f"f1 <= {2 * scale}"])
    counts = np.array([5, 20, 40])
    assert progress(scaled, counts) == pytest.approx(progress(plain, counts))
    assert "beyond the range" in scaled.report(tmp_path / "page.html").read_text(encoding="utf-8")
