"""The report's curves: a figure for each chart, and each run's points, within a size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from saea.problem.syntax import spell
from saea.problem.variables import Array
from saea.record import Evaluation
from saea.report import plots
from saea.report.charts import INDEX, Chart, Evaluator, Stretch, curve_names, find_charts
from saea.report.packing import Packed, pack
from saea.report.scales import Axis, wants_log
from saea.report.thinning import thin
from saea.results.analysis import Analysis
from saea.text import listing

MOST_CHARTS = 12
MOST_NUMBERS = 500_000  # in all the curves of a page: 2.7 MB
FEWEST_POINTS, MOST_POINTS = 250, 2000  # of a thinned curve; a figure is some 600 pixels wide
MOST_MARKERS = 100  # more points than this are only a line
MOST_SPANS = 8  # a mask in more pieces is drawn as one
LOG_X_RATIO = 30  # a grid that spans less reads well enough on a linear axis
LONGEST_NAME = 70  # characters in a legend
MEASURED_COLOURS = ("#1c2530", "#17a2b8", plots.GREY)
STRETCH_COLOURS = ("#d1344b", "#e8730c", "#a347ba", "#8c6d31")  # green is the recommended run's

Points = tuple[Array, Array]  # x and y


@dataclass(frozen=True)
class CurveSection:
    figures: list[plots.Figure]  # their traces have no points
    note: str
    arrays: list[Packed]
    # For each of `run_records`, figure and trace: the places of x and y in `arrays`, or None.
    points: dict[int, list[list[tuple[int, int] | None]]]
    left_out: list[int]  # the runs whose curves there was no room for


def curve_section(study: Analysis, order: Sequence[int]) -> CurveSection | None:
    """The curves of the rows in `order`, as far as there is room. None if there are no curves."""
    runs, rank = study.run_records, {study.records[row].id: i for i, row in enumerate(order)}
    places = [i for i, run in enumerate(runs) if run.id in rank and curve_names(run)]
    places.sort(key=lambda i: (rank[runs[i].id], bool(runs[i].fidelity)))
    samples: dict[str, Evaluation] = {}
    for i in places:
        samples.setdefault(runs[i].case, runs[i])
    evaluate, charts = Evaluator(study.problem), find_charts(study.problem, samples.values())
    drawings = [_Drawing(chart, evaluate) for chart in charts[:MOST_CHARTS]]
    if not drawings:
        return None
    share = MOST_NUMBERS // (2 * len(places) * len(drawings))
    detail = min(max(share, FEWEST_POINTS), MOST_POINTS)
    arrays, points = _Arrays(), {}
    for i in places:
        if arrays.numbers > MOST_NUMBERS:
            break
        most = MOST_POINTS if i == places[0] else detail
        points[i] = [
            [trace and (arrays.add(trace[0]), arrays.add(trace[1])) for trace in traces]
            for traces in (drawing.traces(runs[i], most) for drawing in drawings)
        ]
    notes = []
    if any(drawing.longest > detail for drawing in drawings):
        notes.append("Long curves are thinned, with their peaks and dips kept.")
    if hidden := [spell(chart.y) for chart in charts[MOST_CHARTS:]]:
        notes.append(f"Not drawn: {listing(hidden)}.")
    figures = [drawing.figure() for drawing in drawings]
    return CurveSection(figures, " ".join(notes), arrays.kept, points, places[len(points) :])


class _Arrays:
    """Each different array once."""

    def __init__(self) -> None:
        self._places: dict[Packed, int] = {}
        self.numbers = 0

    @property
    def kept(self) -> list[Packed]:
        return list(self._places)

    def add(self, values: Array) -> int:
        packed = pack(values)
        if packed not in self._places:
            self._places[packed] = len(self._places)
            self.numbers += len(values)
        return self._places[packed]


class _Drawing:
    """One chart. Its traces are the curve, then each measurement, then each stretch."""

    def __init__(self, chart: Chart, evaluate: Evaluator) -> None:
        self._chart, self._evaluate = chart, evaluate
        self._lines = list(self._whole_lines(chart.sample))
        self.longest = 0  # of the lines so far
        known = [line for line in self._lines if line]
        self._log_x = bool(known) and _is_geometric(known[0][0])
        self._log_y = bool(known) and wants_log(np.concatenate([y for _, y in known]))

    def _whole_lines(self, run: Evaluation) -> Iterator[Points | None]:
        """The curve and the measurements, by ascending x."""
        curve = self._evaluate(self._chart.y, run).ravel()
        yield _line(self._evaluate(self._chart.x, run, len(curve)), curve)
        for one in self._chart.measured.values():
            line = _line(self._evaluate(one.x, run, len(curve)), self._evaluate(one.y, run))
            yield line if run.case in one.cases else None

    def traces(self, run: Evaluation, most: int) -> list[Points | None]:
        curve, *measured = self._whole_lines(run)
        if curve is None:
            return []
        lines = [line and self._thinned(*line, most) for line in (curve, *measured)]
        return lines + [self._outline(one, run, curve[0]) for one in self._chart.stretches.values()]

    def _thinned(self, x: Array, y: Array, most: int) -> Points:
        self.longest = max(self.longest, len(x))
        kept = thin(np.log(x) if self._log_x and x[0] > 0 else x, y, most)
        return x[kept], y[kept]

    def _outline(self, stretch: Stretch, run: Evaluation, x: Array) -> Points | None:
        """A line at each level or, if there is none, a box as high as the figure."""
        at = self._evaluate(stretch.at, run, len(x)).ravel()
        if run.case not in stretch.cases or not np.isfinite(at).all():
            return None
        spans = _spans(x, at)
        if stretch.levels:
            pieces = [[(a, y), (b, y)] for a, b in spans for y in stretch.levels]
        elif spans != [(x[0], x[-1])]:
            pieces = [[(a, 0), (a, 1), (b, 1), (b, 0)] for a, b in spans]
        else:
            return None
        corners = np.array([corner for piece in pieces for corner in [*piece, (np.nan, np.nan)]])
        return corners[:, 0], corners[:, 1]

    def figure(self) -> plots.Figure:
        chart = self._chart
        few = [line is None or len(line[0]) <= MOST_MARKERS for line in self._lines]
        line = {"color": plots.COLOURS[0], "width": 2}
        dots = few[0] and not chart.measured
        mode = "lines+markers" if dots else "lines"
        traces: list[dict[str, Any]] = [{"name": "", "mode": mode, "line": line}]
        for one, is_few, colour in zip(chart.measured.values(), few[1:], cycle(MEASURED_COLOURS)):
            marker = {"symbol": "circle-open", "size": 8, "color": colour}
            style = {"marker": marker if is_few else {"size": 3, "color": colour, "opacity": 0.4}}
            traces.append({"name": one.name, "mode": "markers", "zorder": -1} | style)
        colours = cycle(STRETCH_COLOURS)
        traces += [
            {"name": one.name} | _style(one, next(colours)) for one in chart.stretches.values()
        ]
        for trace in traces:
            trace["name"] = plots.plain(plots.shortened(str(trace["name"]), LONGEST_NAME))
        x, y = (plots.shortened(spell(tree), LONGEST_NAME) for tree in (chart.x, chart.y))
        x = "Index" if chart.x is INDEX else x
        return plots.curve(traces, Axis(x, self._log_x), Axis(y, self._log_y))


def _style(stretch: Stretch, colour: str) -> dict[str, Any]:
    if stretch.levels:
        line = {"color": colour, "dash": "dash", "width": 1.5}
        marker = {"symbol": "line-ns-open", "size": 8, "color": colour}
        return {"mode": "lines+markers", "line": line, "marker": marker}
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    shade = {"fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.1)"}
    line = {"color": colour, "width": 1}
    return shade | {"mode": "lines", "line": line, "yaxis": "y2", "hoverinfo": "skip"}


def _line(x: Array, y: Array) -> Points | None:
    """The points by ascending x; None if they are no curve."""
    x, y = x.ravel(), y.ravel()
    if x.shape != y.shape or not (np.isfinite(x) & np.isfinite(y)).any():
        return None
    order = np.argsort(x, kind="stable")
    order = order[np.isfinite(x[order])]
    return x[order], y[order]


def _is_geometric(x: Array) -> bool:
    """Whether the middle of an ascending grid is nearer its geometric than its arithmetic mean."""
    if not 0 < LOG_X_RATIO * x[0] <= x[-1]:
        return False
    low, middle, high = np.log([x[0], np.median(x), x[-1]])
    return bool(abs(middle - (low + high) / 2) < abs(middle - np.log((x[0] + x[-1]) / 2)))


def _spans(x: Array, at: Array) -> list[tuple[float, float]]:
    """The ranges of the ascending grid `x` that the points `at` cover."""
    covered = np.zeros(len(x) + 1, dtype=int)
    covered[np.searchsorted(x, at)] = 1
    covered = covered[np.searchsorted(x, x)]  # a repeated x counts as its first
    edges = np.flatnonzero(np.diff(covered, prepend=0, append=0)).reshape(-1, 2)
    if not 1 < len(edges) <= MOST_SPANS:
        return [(at.min(), at.max())]
    return [(x[start], x[end - 1]) for start, end in edges]
