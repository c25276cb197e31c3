import numpy as np
import plotly.graph_objects as go
import pytest

from saea.report import plots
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
    assert plots.wants_log(np.logspace(-6, 0, 50))
    assert not plots.wants_log([*np.linspace(1, 2, 50), 1e9])
    assert not plots.wants_log([0, 1e-6, 1])
    assert plots.wants_log(np.logspace(-300, 300, 50))


def test_values_read_well():
    values = [1234567.8, 9999.7, 0.000123456, 12345678, 2e9, True, None, float("nan"), "7075"]
    expected = ["1,234,568", "10,000", "0.0001235", "12345678", "2e+09", "True", "", "", "7075"]
    assert list(map(show, values)) == expected
    assert list(map(percent, [-1e-9, 0.0134, 0.421, 0.997])) == ["0 %", "1.3 %", "42 %", "99.7 %"]
