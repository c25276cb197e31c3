from math import comb

import moocore
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymoo.problems import get_problem

from saea.benchmark.measures import checkpoints, gap_curve, holm, measure, rank_tests
from saea.benchmark.problems import Benchmark, benchmarks


@given(st.integers(1, 2000))
def test_checkpoints_rise_to_the_budget(budget):
    counts = checkpoints(budget)
    assert (np.diff(counts, prepend=0) > 0).all()
    assert counts[-1] == budget


def test_measures_follow_the_evaluations_in_order():
    F = np.array([[2, 3], [0.6, 0.6], [0.9, 0.9], [0.1, 0.9]])
    (zdt1,) = benchmarks("zdt1")
    found = measure(zdt1, F, 0, 0)
    assert found.hypervolume == pytest.approx([0, 0.25, 0.25, 0.35])
    assert found.gap[0] == 1
    short = np.linalg.norm(np.maximum(F[:, None] - zdt1.front, 0), axis=2)
    assert found.igd_plus == pytest.approx(np.minimum.accumulate(short).mean(axis=1))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 5), st.floats(1.1, 10))
def test_the_exact_gap_is_the_missing_share_in_any_units(seed, m, reference):
    rng = np.random.default_rng(seed)
    front, F = np.eye(m), rng.uniform(0, 1.5, (12, m))
    F[3] = np.nan  # a failed run
    unit, origin = 10 ** rng.uniform(-3, 3, m), rng.normal(size=m)
    benchmark = Benchmark(get_problem("dtlz2", n_obj=m), origin + unit * front, "", reference)
    _, gap = gap_curve(benchmark, origin + unit * F, np.arange(1, 13), exact=True)
    F[3] = 2 * reference
    held = np.array([moocore.hypervolume(F[:n], ref=reference) for n in range(1, 13)])
    assert gap == pytest.approx(1 - held / moocore.hypervolume(front, ref=reference), abs=1e-7)


@given(st.lists(st.floats(0, 1), max_size=8), st.floats(0.001, 0.999))
def test_holm_rejects_what_the_step_down_procedure_rejects(p, level):
    rejected = 0
    while rejected < len(p) and sorted(p)[rejected] * (len(p) - rejected) < level:
        rejected += 1
    assert sorted(np.array(p)[holm(np.array(p)) < level]) == sorted(p)[:rejected]


def runs(**methods):
    return pd.DataFrame(
        {"problem": "p", "method": name, "gap": gap, "igd_plus": distance + seed / 100}
        for name, (gap, distance) in methods.items()
        for seed in range(7)
    )


def test_igd_plus_decides_only_where_the_gap_ties():
    tests = rank_tests(runs(far=(1, 5), near=(1, 2), inside=(0.9, 9)))
    assert tests["better"].tolist() == ["near", "inside", "inside"]
    assert tests["p_holm"].tolist() == pytest.approx([3 * 2 / comb(14, 7)] * 3)


def test_equal_methods_and_a_lone_method_have_no_winner():
    (test,) = rank_tests(runs(a=(1, 2), b=(1, 2))).itertuples()
    assert (test.better, test.a_wins, test.p_holm) == ("", 0.5, 1)
    assert rank_tests(runs(a=(1, 2))).empty
