import numpy as np
import plotly.graph_objects as go
import pytest

from saea.report import plots
from saea.report.scales import digits, fit_axis, wants_log
from saea.text import percent, show


def test_convergence_draws_the_median_between_the_quartiles():
    runs = np.array([[5, 1], [4, 2], [3, 3], [2, 4], [100, 5]])
    figure = go.Figure(plots.convergence({"saea": ([10, 20], runs)}, "gap", log=True))
    assert [trace.y for trace in figure.data] == [(3, 2), (5, 4), (4, 3)]
    assert figure.layout.yaxis.type == "log"
    assert figure.data[1].fillcolor == "rgba(31,111,235,0.16)"  # other lines show through


@pytest.mark.parametrize(
    ("m", "kind", "panels"), [(2, "scatter", 1), (3, "scatter3d", 1), (5, "scatter", 10)]
)
def test_fronts_suit_the_number_of_objectives(m, kind, panels):
    F = np.arange(2.0 * m).reshape(2, m)
    figure = go.Figure(plots.fronts({"a": F, "b": []}, list("vwxyz"[:m]), reference=F + 1))
    assert [trace.name for trace in figure.data] == ["reference front", "a", "b"] * panels
    assert {trace.type for trace in figure.data} == {kind}
    assert figure.data[1].y == (1, m + 1)


def test_only_a_wide_positive_range_gets_a_log_axis():
    assert wants_log(np.logspace(-6, 0, 50))
    assert not wants_log([*np.linspace(1, 2, 50), 1e9])
    assert not wants_log([0, 1e-6, 1])
    assert wants_log(np.logspace(-300, 300, 50))
    assert wants_log([*np.linspace(1, 100, 40), *np.logspace(0, -25, 60)])  # converging


@pytest.mark.parametrize("share", [0.1, 0.3, 0.6])
def test_a_round_off_zero_is_a_zero(share):
    rng = np.random.default_rng(0)
    angles = np.where(rng.random((200, 5)) < share / 5, 1, rng.random((200, 5))) * np.pi / 2
    f1 = 1.7 * np.cos(angles).prod(axis=1)  # as in DTLZ2
    assert 0 < f1.min() < 1e-16
    assert not wants_log(f1)
    assert fit_axis("f1", np.logspace(-9, 0)).label == "f1, log scale"


@pytest.mark.parametrize(
    ("values", "expected"),
    [([1, 9], 4), ([1000, 1000.3], 7), ([0.1 + 0.2, 0.3], 4), ([-1.7e308, 1.7e308], 4), ([], 4)],
)
def test_digits_tell_the_values_apart(values, expected):
    assert digits(values) == expected


def test_values_read_well():
    values = [1234567.8, 9999.7, 0.000123456, 12345678, 2e9, True, None, float("nan"), "7075"]
    expected = ["1,234,568", "10,000", "0.0001235", "12345678", "2e+09", "True", "", "", "7075"]
    assert list(map(show, values)) == expected
    assert list(map(percent, [-1e-9, 0.0134, 0.421, 0.997])) == ["0 %", "1.3 %", "42 %", "99.7 %"]
