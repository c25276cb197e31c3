"""What the page draws of a run's curves, read back from the points that it holds."""

from base64 import b64decode

import numpy as np
import pytest

import saea
from saea.curves import Curve
from saea.report import curves
from saea.report.curves import curve_section
from tests.report.studies import of
from tests.results import corners

T = [0.0, 1.0, 2.0, 3.0, 4.0]
Y = [0.0, 3.0, -1.0, 2.0, 1.0]
TENS = [0, 10, 20, 30, 40]
INDEX = [0, 1, 2, 3, 4]
SEEN = {"seen": {"t": [0.5, 2.5, 3.5], "y": [1.0, 0.0, 2.0]}, "same": [1.0, 2.0, 3.0, 4.0, 6.0]}


def drawn(result, row=0):
    """By (x title, y title), each trace's points by its name. The run's own has no name."""
    section = curve_section(result, range(len(result.records)))
    arrays = [
        base + np.frombuffer(b64decode(text), "<f4").astype(float) for base, text in section.arrays
    ]
    charts = {}
    for figure, places in zip(section.figures, section.points[row], strict=True):
        titles = (figure["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis"))
        charts[tuple(title.replace("<br>", " ") for title in titles)] = {
            trace["name"]: tuple(arrays[i][np.isfinite(arrays[i])].tolist() for i in pair)
            for trace, pair in zip(figure["data"], places, strict=False)
            if pair
        }
    return charts


def study(objective, constraints=(), **outputs):
    row = {"t": T, "y": Y} | outputs
    return of([row], {"f": saea.Objective("min", expression=objective)}, constraints, SEEN)


def axis_types(result):
    layout = curve_section(result, [0]).figures[0]["layout"]
    return layout["xaxis"]["type"], layout["yaxis"]["type"]


@pytest.mark.parametrize(
    "objective",
    [
        "rms(interp(seen.t, t, y) - seen.y)",
        "1000 * sqrt(mean((seen.y - interp(seen.t, t, y))**2))",
        "max(abs((interp(seen.t, t, y) - seen.y) / (1 + seen.t)))",
        "sum((interp(seen.t, t, y) / (seen.y + 0) - 1)[:1])",
    ],
)
def test_the_whole_curve_lies_over_the_measurements(objective):
    own, measured = drawn(study(objective))["t", "y"].values()
    assert own == (T, Y) and measured == ([0.5, 2.5, 3.5], [1, 0, 2])


def test_the_residuals_lie_on_the_measurements_grid_even_if_the_lengths_agree():
    result = study("rms(interp(seen.t, t, y) - seen.y)", t=[0, 2, 4], y=[0, 4, 0])
    assert drawn(result)["seen.t", "interp(seen.t, t, y) - seen.y"] == {
        "": ([0.5, 2.5, 3.5], [0, 3, -1])
    }


def test_measurements_may_be_brought_onto_the_runs_grid():
    result = study("rms(y - interp(t, seen.t, seen.y))", t=[1, 2, 3], y=[5, 6, 7])
    assert drawn(result)["t", "y"] == {
        "": ([1, 2, 3], [5, 6, 7]),
        "seen.y": ([0.5, 2.5, 3.5], [1, 0, 2]),
    }


def test_without_a_grid_in_the_formula_both_go_against_the_index():
    charts = drawn(study("rms(y - same)", t=TENS))
    assert charts["Index", "y"] == {"": (INDEX, Y), "same": (INDEX, SEEN["same"])}
    assert charts["Index", "t"] == {"": (INDEX, TENS)}


@pytest.mark.parametrize(
    ("constraint", "y_title", "x", "levels"),
    [
        ("max(y[t > 15]) <= 2.5", "y", [20, 40], [2.5, 2.5]),
        ("min(y[t < 15 or t > 25]) >= -2", "y", [0, 10, 30, 40], [-2] * 4),
        ("max(abs(y[t >= 30] - 1)) <= 0.5", "y", [30, 40] * 2, [1.5, 1.5, 0.5, 0.5]),
        ("max(2 * y[t > 15]) <= 5", "2 * y", [20, 40], [5, 5]),
        ("interp(15, t, y) >= 0.5", "y", [15, 15], [0.5, 0.5]),
    ],
)
def test_a_limit_is_a_line_where_it_holds(constraint, y_title, x, levels):
    own, limit = drawn(study("x", [constraint], t=TENS))["t", y_title].values()
    assert own[0] == TENS and limit == (x, levels)


@pytest.mark.parametrize("constraint", ["sum(y) <= 9", "rms(y) <= 9", "max(y) * max(t) <= 99"])
def test_a_limit_that_is_no_level_of_the_curve_is_not_drawn_as_one(constraint):
    assert drawn(study("x", [constraint]))["Index", "y"] == {"": (INDEX, Y)}


def test_the_part_that_an_objective_takes_is_shaded():
    assert drawn(study("mean(y[-2:])"))["Index", "y"]["f"][0] == [3, 3, 4, 4]


def test_a_mask_on_what_runs_no_one_way_gives_no_axis():
    charts = drawn(study("max(y[part == 2])", part=[1, 2, 1, 2, 2]))
    assert charts["Index", "y"][""] == (INDEX, Y)


def test_a_tables_columns_go_against_its_first():
    columns = {"t": Curve(T[::-1], is_column=True), "y": Curve(Y, is_column=True)}
    assert drawn(study("max(y)", **columns)) == {("t", "y"): {"": (T, Y[::-1])}}


def test_each_run_has_its_own_grid_and_a_misfit_keeps_its_curve():
    rows = [{"t": T, "y": Y}, {"t": [0, 1], "y": [7, 8]}, {"t": T, "y": [1, 2]}, {}]
    result = of(rows, {"max(y[t > 2])": "min"})
    assert drawn(result, 1) == {("t", "y"): {"": ([0, 1], [7, 8])}}
    assert drawn(result, 2) == {("t", "y"): {}}
    assert 3 not in curve_section(result, range(4)).points


def test_a_field_is_drawn_flat_and_a_row_of_it_as_it_is():
    charts = drawn(of([{"u": [[1, 2, 3], [4, 5, 6]]}], {"max(u[1])": "min"}))
    assert charts["Index", "u[1]"][""][1] == [4, 5, 6]
    assert charts["Index", "u"][""][1] == [1, 2, 3, 4, 5, 6]


def test_axes_are_logarithmic_for_geometric_grids_and_for_many_decades():
    geometric, even = np.geomspace(1, 1e6, 50).tolist(), np.linspace(1, 1e6, 50).tolist()
    assert axis_types(study("max(y[t > 2])", t=geometric, y=even)) == ("log", "linear")
    assert axis_types(study("max(y[t > 2])", t=even, y=geometric)) == ("linear", "log")


def test_a_narrow_band_far_from_zero_keeps_its_detail():
    band = (2.4e9 + np.arange(5)).tolist()
    assert drawn(study("max(y[t > 0])", t=band))["t", "y"][""] == (band, Y)


def test_long_curves_keep_their_peaks_and_the_best_runs_get_the_room(monkeypatch):
    monkeypatch.setattr(curves, "MOST_NUMBERS", 10_000)
    values = np.random.default_rng(0).normal(size=(30, 20_000))
    result = of([{"y": Curve(row.tobytes())} for row in values], {"max(y)": "min"})
    section = curve_section(result, range(30))
    assert sum(len(b64decode(text)) for _, text in section.arrays) / 4 < 11_000
    assert [*section.points, *section.left_out] == list(range(30)) and section.left_out
    x, y = drawn(result, 5)["Index", "y"][""]
    assert (x[np.argmax(y)], max(y)) == (values[5].argmax(), pytest.approx(values[5].max()))


def test_numbers_and_text_make_no_section():
    assert (
        curve_section(of([{"f1": 1.0, "names": ["a", "b"], "one": [1]}], {"f1": "min"}), [0])
        is None
    )


def test_a_limit_is_drawn_only_in_the_cases_that_it_holds_in():
    cases = {"slow": {"vdd": 1}, "fast": {"vdd": 2}}
    problem = saea.Problem(corners.X, {"x": "min"}, ["max(fast.y) <= 9"], cases=cases)
    result = corners.result_of(problem, corners.complete(0.5), lambda one: {"y": [0, one["vdd"]]})
    section = curve_section(result, [0])
    [figure] = section.figures
    assert [trace["name"] for trace in figure["data"]] == ["", "max(fast.y) &lt;= 9"]
    assert [section.points[run][0][1] is not None for run in (0, 1)] == [False, True]
