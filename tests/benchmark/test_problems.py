import math
import socket

import moocore
import numpy as np
import pytest

from saea import InputError
from saea.benchmark.measures import measure
from saea.benchmark.problems import benchmarks

ALL = [*benchmarks(["zdt", "dtlz"], 6), *benchmarks("dtlz", 6, 2), *benchmarks("dtlz", 6, 4)]
OPTIMUM = {"dtlz1": 0.5, "dtlz2": 0.5, "dtlz3": 0.5, "dtlz4": 0.5, "dtlz5": 0.5}  # the others: 0


@pytest.mark.parametrize("benchmark", ALL, ids=repr)
def test_the_front_needs_no_network_and_is_where_optimal_designs_are(benchmark, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    n, m = benchmark.problem.n_var, benchmark.problem.n_obj
    front = benchmarks(benchmark.name, n, m)[0].front
    X = np.full((3000, n), OPTIMUM.get(benchmark.name, 0.0))
    X[:, : m - 1] = np.random.default_rng(0).random((3000, m - 1))
    if benchmark.name == "dtlz4":
        X[:, : m - 1] **= 0.01  # undoes its bias
    F = benchmark.problem.evaluate(X)
    span = np.ptp(front, axis=0)
    # No design is beyond the front, and the front is nowhere far beyond the designs.
    both = np.vstack([front, F + 1e-6])
    assert moocore.is_nondominated(both, keep_weakly=True)[: len(front)].mean() > 0.998
    assert moocore.igd_plus(F / span, front / span) < 0.002 * 5 ** (m - 2)
    assert moocore.igd_plus(front / span, F / span) < 0.002 * 5 ** (m - 2)


@pytest.mark.parametrize(
    ("name", "volume"),
    [
        ("zdt1", 1.21 - 1 / 3),
        ("dtlz1", 1.1**3 - 1 / 6),
        ("dtlz2", 1.1**3 - math.pi / 6),
    ],
)
def test_the_front_has_the_hypervolume_of_its_formula(name, volume):
    (benchmark,) = benchmarks(name)
    found = measure(benchmark, benchmark.front, 0, 0)
    assert found.hypervolume[-1] == pytest.approx(volume, rel=0.012)
    assert (found.gap[-1], found.igd_plus[-1]) == pytest.approx((0, 0), abs=1e-12)


def test_names_and_sizes():
    assert len(benchmarks(["ZDT", "zdt1", "dtlz"])) == 12
    assert repr(benchmarks(["zdt1", "dtlz1"], objectives=5)) == "[zdt1 (30, 2), dtlz1 (9, 5)]"
    assert [benchmark.name[-1] for benchmark in benchmarks("dtlz", objectives=4)] == list("12347")
    assert benchmarks("dtlz2", objectives=10)[0].front.shape == (2002, 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["zdt5"], "zdt4, zdt6"),
        ([[]], "at least one"),
        (["zdt1", 1], "variables for zdt1.* 2 to 200"),
        (["dtlz2", 3, 4], "variables for dtlz2.* 4 to 200"),
        (["zdt", None, 3], "have 2 objectives"),
        (["dtlz5", None, 4], "no formula"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        benchmarks(*arguments)
