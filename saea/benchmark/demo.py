"""What `saea demo` prints of its study."""

import numpy as np

from saea.api.result import Result
from saea.benchmark.tables import aligned
from saea.text import show

SHOWN = 6  # designs in the table
WIDTH, HEIGHT = 64, 16  # of the plot, in characters: it fits a terminal of 80 by 24


def describe(result: Result) -> str:
    """The study's summary, then its front as a plot and a few designs along it."""
    if not (size := len(result.front)):
        return str(result)
    rows = np.unique(np.linspace(0, size - 1, SHOWN).round().astype(int))
    table = result.front.iloc[rows][[*result.problem.objectives, *result.problem.variables]]
    heading = f"{len(rows)} of the {size} on the front, from lightest to coolest:"
    return f"{result}\n\n{sketch(result)}\n\n{heading}\n{aligned(table)}"


def sketch(result: Result) -> str:
    """A front of two objectives in plain characters, among the other feasible runs."""
    x_name, y_name = result.problem.objectives
    low, high = result.F.min(axis=0), result.F.max(axis=0)
    span = np.where(high > low, high - low, 1)
    grid = np.full((HEIGHT, WIDTH), " ")
    others = result.assessment.objectives[result.assessment.feasible]
    for points, mark in ((others, "."), (result.F, "o")):
        inside = points[((low <= points) & (points <= high)).all(axis=1)]
        x, y = np.rint((inside - low) / span * [WIDTH - 1, HEIGHT - 1]).astype(int).T
        grid[y, x] = mark
    ticks = {0: show(low[1], 3), HEIGHT - 1: show(high[1], 3)}
    left, right = show(low[0], 3), show(high[0], 3)
    lines = [
        f"{y_name:<12}o front   . other feasible runs",
        *(f"{ticks.get(y, ''):>7} |{''.join(grid[y])}" for y in reversed(range(HEIGHT))),
        f"{'':7} +{'-' * WIDTH}",
        f"{'':9}{left:<10}{x_name:^{WIDTH - 20}}{right:>10}",
    ]
    return "\n".join(line.rstrip() for line in lines)
