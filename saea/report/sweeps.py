"""What the models predict as one variable of a design changes, for as many designs as fit.

The *points* of a design are the design itself, and then the steps of one variable after another.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.problem.space import Space
from saea.problem.variables import Array, Choice, Indices
from saea.report.packing import pack
from saea.results.analysis import Analysis
from saea.results.noise import measured_responses
from saea.search.responses import Responses
from saea.text import listing, show

STEPS = 11  # along one variable; a plot is about 130 pixels wide
MOST_VARIABLES, MOST_RESPONSES = 8, 8
MOST_NUMBERS = 150_000  # in all the sweeps of a page: 0.8 MB
MOST_PREDICTIONS = 10_000  # one for each point and case: under a second with 400 runs
NEAR, FAR, BARRED = "n", "f", "r"  # a point passes the distance gate, or not, or breaks a rule


def sweep_section(study: Analysis, best_first: Sequence[int]) -> dict[str, Any] | None:
    """None without models. The first two of `best_first` are sure to get sweeps."""
    problem, assessment = study.problem, study.assessment
    is_whole = np.isfinite(assessment.violation) & assessment.inside
    try:
        predictor = study.predictor if is_whole.any() else None
    except InputError:
        return None
    if predictor is None:
        return None
    names, space = predictor.responses, problem.space
    wanted = [j for j, name in enumerate(names) if name and name not in problem.variables]
    if not (shown := wanted[:MOST_RESPONSES]):
        return None
    strongest = np.argsort(-predictor.sensitivity.share[:, shown].max(axis=1), kind="stable")
    steps = {j: _steps(space, j) for j in sorted(strongest[:MOST_VARIABLES].tolist())}
    size = 1 + sum(map(len, steps.values()))
    room = min(MOST_NUMBERS // (3 * len(shown)), MOST_PREDICTIONS // predictor.cost) // size
    rows = _chosen(study, [row for row in best_first if is_whole[row]], max(room, 2))

    X = space.encode([study.records[row].design for row in rows])
    points = space.snap(np.vstack([_points(x, steps) for x in X]))
    found = predictor.predict_at(points)
    values = np.reshape([found.mean, found.low, found.high], (3, len(rows), size, -1))
    verdicts = np.where(found.near, NEAR, FAR)
    verdicts[problem.domain.violation(points) > 0] = BARRED
    places = np.where(space.inactive(X), np.nan, X)[:, list(steps)]
    measured = measured_responses(problem, study.records, assessment.objectives)
    measured |= dict(zip(problem.objectives, assessment.objectives.T, strict=True))
    responses, base = Responses(problem), study.baseline_row
    return {
        "variables": [_variable(study, j, at) for j, at in steps.items()],
        "responses": [
            {
                "name": names[j],
                "valid": bool(found.valid[j]),
                "limits": _limits(responses, j),
                "baseline": None if base is None else _number(measured[names[j]][base]),
            }
            for j in shown
        ],
        "designs": {
            row: {
                "places": [_number(round(x, 4)) for x in places[i].tolist()],
                "measured": [_number(measured[names[j]][row]) for j in shown],
                "values": [pack(values[:, i, :, j].ravel()) for j in shown],
                "verdicts": "".join(verdicts[i * size : (i + 1) * size]),
            }
            for i, row in enumerate(rows)
        },
        "note": _note(space.d - len(steps), [names[j] for j in wanted[MOST_RESPONSES:]]),
        "left_out": int(is_whole.sum()) > len(rows),
    }


def _chosen(study: Analysis, rows: list[int], room: int) -> list[int]:
    """Of a front that has no room, designs from all along it."""
    front = study.front_rows
    if len(front) > room - 2 and study.problem.objectives:
        spread: Indices = np.linspace(0, len(front) - 1, room - 2).astype(int)
        rows = [*rows[:2], *front[spread].tolist()]
    return list(dict.fromkeys(rows))[:room]


def _steps(space: Space, j: int) -> Array:
    """In the unit interval: all the values of variable j, or some from end to end."""
    variable = space.variables[j]
    if variable.levels and variable.levels <= STEPS:
        return variable.to_unit(variable.level(np.arange(variable.levels, dtype=float)))
    return np.unique(variable.to_unit(variable.from_unit(np.linspace(0, 1, STEPS))))


def _points(x: Array, steps: dict[int, Array]) -> Array:
    moved = [np.where(np.arange(len(x)) == j, at[:, None], x) for j, at in steps.items()]
    return np.vstack([x, *moved])


def _variable(study: Analysis, j: int, at: Array) -> dict[str, Any]:
    space, base = study.problem.space, study.baseline_row
    name, variable = space.names[j], space.variables[j]
    codes = variable.from_unit(at).tolist()
    place = math.nan
    if base is not None and (design := study.records[base].design)[name] is not None:
        place = space.encode([design])[0, j]
    found = {"name": name, "places": at.tolist(), "baseline": _number(place)}
    if isinstance(variable, Choice):
        return found | {"options": [show(variable.options[int(code)]) for code in codes]}
    return found | {"values": codes, "log": variable.log}


def _limits(responses: Responses, j: int) -> list[float]:
    ends = responses.signs[j] * np.array([responses.lower[j], responses.constrained[j]])
    return ends[np.isfinite(ends)].tolist()


def _note(variables: int, responses: list[str]) -> str:
    notes = [f"These are the {MOST_VARIABLES} variables that matter most."] if variables else []
    return " ".join([*notes, f"Not drawn: {listing(responses)}."] if responses else notes)


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
