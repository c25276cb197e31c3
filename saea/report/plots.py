"""Figures from plain tables.

A figure is a plain Plotly dictionary: `page.write_page` takes it as it is, and
`plotly.graph_objects.Figure(figure)` shows it in a notebook. Every name is drawn as text.
"""

import html
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from saea.report.scales import Axis, fit_axis

Figure = dict[str, Any]

COLOURS = ("#1f6feb", "#e8730c", "#1a9e77", "#a347ba", "#d1344b", "#8c6d31", "#17a2b8")
GREY = "#9aa5b1"
BASELINE = {
    "symbol": "cross",
    "size": 14,
    "color": "#a0249c",
    "line": {"color": "white", "width": 1},
}
SVG_POINTS = 6000  # past this many markers a browser needs WebGL to stay quick
LONGEST_IN_SPACE = 27  # characters of a title in 3-D, where it cannot wrap


@dataclass(frozen=True)
class Points:
    """A named set of points, one a row, and the runs that they came from."""

    name: str
    values: ArrayLike
    marker: Mapping[str, Any]
    ids: Sequence[int] | None = None
    unit: str = "Run"  # what an id names


def convergence(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]],
    y_title: str,
    x_title: str = "True evaluations",
    log: bool = False,
    steps: bool = False,
    baseline: float | None = None,
) -> Figure:
    """One line per name from (x, y). A y of shape (runs, len(x)) gives the median and quartiles.

    `baseline` is a level to mark.
    """
    traces: list[dict[str, Any]] = []
    values = np.concatenate([np.ravel(y) for _, y in curves.values()])
    upright = Axis(y_title, log) if log else replace(fit_axis(y_title, values), log=False)
    for (name, (x, y)), colour in zip(curves.items(), cycle(COLOURS)):
        runs = np.atleast_2d(np.asarray(y, dtype=float)) / upright.unit
        with np.errstate(invalid="ignore"):  # infinite values leave a gap
            low, high = np.quantile(runs, [0.25, 0.75], axis=0)
        shared = {"type": "scatter", "mode": "lines", "x": _list(x), "legendgroup": plain(name)}
        if len(runs) > 1:
            edge = shared | {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
            red, green, blue = bytes.fromhex(colour[1:])  # a trace's opacity does not reach a band
            band = {"fill": "tonexty", "fillcolor": f"rgba({red},{green},{blue},0.16)"}
            traces += [edge | {"y": _list(low)}, edge | band | {"y": _list(high)}]
        line = {"color": colour, "width": 2, "shape": "hv" if steps else "linear"}
        median = _list(np.median(runs, axis=0))
        traces.append(shared | {"y": median, "name": plain(name), "line": line})
    if baseline is not None:
        ends = {
            "x": [min(traces[-1]["x"]), max(traces[-1]["x"])],
            "y": [baseline / upright.unit] * 2,
        }
        label = {"text": ["", "baseline"], "textposition": "top left", "name": "baseline"}
        line = {"color": BASELINE["color"], "width": 1.5, "dash": "dash"}
        traces.append({"type": "scatter", "mode": "lines+text", "line": line} | ends | label)
    axes = {"xaxis": _axis(Axis(x_title)), "yaxis": _axis(upright)}
    return _figure(traces, **axes, hovermode="x unified", showlegend=len(curves) > 1)


def fronts(
    found: Mapping[str, ArrayLike],
    names: Sequence[str],
    reference: ArrayLike | None = None,
    flat: bool = False,
) -> Figure:
    """The (n, m) fronts of several methods against a reference: in pairs, or three in space."""
    sets = [
        Points(name, F, {"color": colour, "size": 7, "opacity": 0.85})
        for (name, F), colour in zip(found.items(), cycle(COLOURS))
    ]
    if reference is not None:
        sets.insert(0, Points("reference front", reference, {"color": GREY, "size": 3}))
    axes = [Axis(name) for name in names]
    return scatter_3d(sets, axes) if len(axes) == 3 and not flat else scatter_matrix(sets, axes)


def scatter_matrix(sets: Sequence[Points], columns: Sequence[Axis]) -> Figure:
    """A scatter plot of two columns, or the lower half of a scatter matrix of more."""
    m = len(columns)
    values = [np.asarray(points.values, dtype=float).reshape(-1, m) for points in sets]
    panels = list(combinations(range(m), 2))
    kind = "scattergl" if sum(map(len, values)) * len(panels) > SVG_POINTS else "scatter"
    # A column of panels shares x axis i, and a row shares y axis j - 1.
    x_axis, y_axis = [f"x{i + 1}" for i in range(m - 1)], [f"y{j}" for j in range(m)]
    x_axis[0], y_axis[1] = "x", "y"
    traces = [
        _markers(points, {"x": columns[i], "y": columns[j]}, V[:, [i, j]], 1 if m < 4 else 0.7)
        | {"type": kind, "xaxis": x_axis[i], "yaxis": y_axis[j], "showlegend": (i, j) == (0, 1)}
        for i, j in panels
        for points, V in zip(sets, values, strict=True)
    ]
    axes, size, gap = {}, 1 / (m - 1), (0.02 if m > 2 else 0)
    for k, column in enumerate(columns):
        axis = _axis(column, wrap={2: 60, 3: 20}.get(m, 17))
        if k < m - 1:
            domain = [k * size, (k + 1) * size - gap]
            axes[f"xaxis{x_axis[k][1:]}"] = axis | {"domain": domain, "anchor": y_axis[-1]}
        if k > 0:
            domain = [max(1 - k * size, 0), 1 - (k - 1) * size - gap]
            axes[f"yaxis{y_axis[k][1:]}"] = axis | {"domain": domain, "anchor": "x"}
    return _figure(traces, **axes, height=max(440, 130 * (m - 1)))


def scatter_3d(sets: Sequence[Points], columns: Sequence[Axis], height: int = 480) -> Figure:
    """A 3-D scatter plot of three columns."""
    named = dict(zip("xyz", columns, strict=True))
    traces = [
        _markers(points, named, np.asarray(points.values, dtype=float).reshape(-1, 3), 0.55)
        | {"type": "scatter3d"}
        for points in sets
    ]
    # Titles in 3-D read tags but no entities; an invisible space keeps a tag from being one.
    titles = {axis: shortened(named[axis].label, LONGEST_IN_SPACE) for axis in named}
    titles = {axis: title.replace("<", "<\N{ZERO WIDTH SPACE}") for axis, title in titles.items()}
    scene = {
        f"{axis}axis": _scale(column) | {"title": {"text": titles[axis]}}
        for axis, column in named.items()
    }
    view = {"aspectmode": "cube", "camera": {"eye": {"x": 1.85, "y": 1.85, "z": 1.0}}}
    return _figure(traces, scene=scene | view, height=height, margin=dict.fromkeys("lrtb", 0))


def parity(truth: ArrayLike, predicted: ArrayLike, baseline: Sequence[int] = ()) -> Figure:
    """Predictions against measurements; a perfect model lies on the diagonal.

    `baseline` has the places of its runs among them.
    """
    V = np.column_stack([truth, predicted]).astype(float)
    columns = [fit_axis(title, V) for title in ("Measured", "Predicted")]
    sets = [Points("", V, {"color": COLOURS[0], "opacity": 0.55})]
    if baseline:
        sets.append(Points("baseline", V[list(baseline)], BASELINE | {"size": 11}))
    figure = scatter_matrix(sets, columns)
    ends = [float(end(V[:, 0]) / columns[0].unit) for end in (np.nanmin, np.nanmax)]
    diagonal = {"type": "scatter", "mode": "lines", "x": ends, "y": ends, "hoverinfo": "skip"}
    figure["data"].insert(0, diagonal | {"line": {"color": GREY, "width": 1}})
    figure["layout"] |= {"height": 230, "showlegend": False}
    return figure


def curve(traces: Sequence[Mapping[str, Any]], x: Axis, y: Axis) -> Figure:
    """Traces in these styles. One on the axis y2 spans the figure's height from 0 to 1."""
    shared = {"type": "scatter", "hovertemplate": "%{x:.6~g}, %{y:.6~g}"}
    upright = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
    axes = {"xaxis": _axis(x), "yaxis": _axis(y, wrap=30), "yaxis2": upright}
    height = 280 + 20 * min(len(traces), 8)  # the legend may take a line for each
    return _figure([shared | dict(one) for one in traces], **axes, height=height, showlegend=True)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names that start alike differ at their ends."""
    start = most // 3
    return (
        text
        if len(text) <= most
        else f"{text[:start]}\N{HORIZONTAL ELLIPSIS}{text[start - most :]}"
    )


def plain(text: object) -> str:
    """Text in which Plotly finds no markup, no hover field and no formula."""
    return html.escape(str(text), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def _markers(
    points: Points, axes: Mapping[str, Axis], values: np.ndarray, scale: float
) -> dict[str, Any]:
    hover = [
        f"{plain(replace(axis, log=False).label)}: %{{{letter}:.{axis.digits + 1}~g}}"
        for letter, axis in axes.items()
    ]
    in_units = values / [axis.unit for axis in axes.values()]
    name = plain(points.name)
    trace = {
        "mode": "markers",
        "name": name,
        "legendgroup": name,
        "marker": {**points.marker, "size": scale * points.marker.get("size", 6)},
        **dict(zip(axes, in_units.T.tolist(), strict=True)),
    }
    if points.ids is not None:
        trace["customdata"] = _list(points.ids)
        name = f"{points.unit} %{{customdata}}: {name}"
    return trace | {"hovertemplate": "<br>".join(filter(None, [name, *hover])) + "<extra></extra>"}


def _axis(axis: Axis, wrap: int = 60) -> dict[str, Any]:
    title = "<br>".join(map(plain, textwrap.wrap(axis.label, wrap)))
    return _scale(axis) | {"title": {"text": title, "standoff": 8}, "automargin": True}


def _scale(axis: Axis) -> dict[str, Any]:
    return ({"range": axis.span} if axis.span else {}) | {
        "type": "log" if axis.log else "linear",
        "exponentformat": "e",
        "gridcolor": "#e8ecf1",
        "zeroline": False,
    }


def _figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    defaults = {
        "height": 360,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#3d4752"},
        "plot_bgcolor": "#fafbfd",
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": defaults | layout}


def _list(values: ArrayLike) -> list[Any]:
    return np.asarray(values).tolist()
