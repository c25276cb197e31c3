"""The runs as data for the page's linked views: a list per field, with an item per row."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from saea.curves import Curve
from saea.problem.assessment import ByCase
from saea.problem.quantities import Expression
from saea.problem.syntax import is_condition
from saea.problem.variables import Array, Choice, Mask
from saea.record import Status
from saea.report import scales
from saea.report.explorer import COLOURS, VIOLATION, focus_of, labels
from saea.results import accounts, choice, summary, yields
from saea.results.analysis import Analysis, RunKind
from saea.results.baseline import changes
from saea.results.columns import (
    YIELD_COLUMNS,
    derived_of_a_design,
    fidelity_name,
    has_several_runs,
    tabulate_inputs,
    tabulate_runs,
)
from saea.tables.cells import Text, guard

LONGEST_VALUE = 300  # characters of an output that is text or a list

Column = dict[str, Any]


def run_data(study: Analysis, chosen: int | None, home: Path) -> dict[str, Any]:
    """Everything that the page shows of each row. The page lies in `home`."""
    records, rows = study.records, range(len(study.records))
    columns = list(_columns(study))
    places = [list(RunKind).index(kind) for kind in study.kinds]
    order = np.lexsort([*study.assessment.F.T[:1], study.assessment.violation, np.array(places)])
    notes = [_note(study, row) for row in rows]
    return {
        "unit": study.unit,
        "columns": columns,
        "ids": study.columns["id"],
        "kinds": study.kinds,
        "ranks": np.argsort(order).tolist(),
        "labels": labels(study),
        "colours": COLOURS,
        "origins": study.columns["origin"],
        "notes": notes,
        "yields": study.yields and [study.yields.in_words(row) for row in rows],
        "folders": [_link(one.folder, home) for one in records],
        "seconds": [round(one.seconds, 2) for one in records],
        "solver": _solver_runs(study, home) if has_several_runs(study.problem) else None,
        "chosen": chosen,
        "baseline": study.baseline_row,
        "choice": _choice(study),
        "guarded": _guarded(study, columns, notes),
    }


def _note(study: Analysis, row: int) -> str:
    stopped = study.records[row].status == Status.STOPPED
    return f"stopped early: {study.shortfall(row)}" if stopped else study.shortfall(row)


def _columns(study: Analysis) -> Iterator[Column]:
    """In the order of the table. Those that decide a design's standing also get an axis."""
    problem, given, focus = study.problem, study.columns, focus_of(study)

    def column(name: str, role: str, values: list[Any], axis: bool) -> Column:
        found = _column(study, name, values, focus) | {"role": role}
        return found | {"axis": axis and name not in problem.space.fixed}

    for name, objective in problem.objectives.items():
        more = {"direction": objective.direction} | _changes(study, name)
        yield column(name, "objective", given[name], axis=True) | more
    if not problem.objectives:
        yield column(VIOLATION, "violation", _cells(study.assessment.violation), axis=True)
    for name in YIELD_COLUMNS if study.yields else ():
        if _has_values(given[name]):
            yield column(name, "yield", given[name], axis=name == YIELD_COLUMNS[0])
    for role, names in (("variable", problem.variables), ("derived", derived_of_a_design(problem))):
        for name in names:
            if name not in problem.objectives:
                yield column(name, role, given[name], axis=role == "variable")
    for name, values, is_worst in _limited(study):
        title = {"name": f"{name}, worst case"} if is_worst else {}
        yield column(name, "output", values, axis=True) | title
    for name in summary.other_outputs(study):
        if _has_values(given[name]):
            role = "case" if problem.split(name)[0] else "output"
            yield column(name, role, given[name], axis=name in problem.outputs)


def _changes(study: Analysis, name: str) -> dict[str, list[str]]:
    """Against the baseline, in words."""
    base = study.baseline_row
    if base is None or not changes(study, base):
        return {}
    found = (changes(study, row) if row != base else {} for row in range(len(study.records)))
    return {"changes": [str(one.get(name, "")) for one in found]}


def _limited(study: Analysis) -> Iterator[tuple[str, list[Any], bool]]:
    """What constraints limit that is no column yet, and whether it is the worst of some cases."""
    by_case, seen = ByCase(study.problem, study.records), set(study.columns)
    for limit in study.problem.limits:
        quantity, cases = limit.quantity, limit.scope.cases
        name = quantity.text
        if study.problem.cases and len(cases) == 1:
            name = f"{cases[0]}.{name}" if quantity.plain else f"{name} in {cases[0]}"
        is_number = isinstance(quantity, Expression) and not is_condition(quantity.tree)
        if is_number and quantity.simulated and name not in seen:
            seen.add(name)
            values = by_case.values(quantity, limit.scope)
            worst = limit.margin(values).argmax(axis=1)  # which finds a NaN first
            yield name, _cells(values[np.arange(len(values)), worst]), len(cases) > 1


def _cells(values: Array) -> list[float | None]:
    return [x if math.isfinite(x) else None for x in values.tolist()]


def _solver_runs(study: Analysis, home: Path) -> dict[str, Any]:
    """With several runs a row: an item for each of `study.run_records`, or in `binding` a row."""
    problem, runs = study.problem, study.run_records
    row_of = {one.id: row for row, one in enumerate(study.records)}
    table = tabulate_runs(problem, runs, details=False)
    apart = {*tabulate_inputs(problem, []), "case", "fidelity", "origin", "status", "reason"}
    outputs = {name: cells for name, cells in table.items() if name not in apart}
    levels = [fidelity_name(problem, run.fidelity) for run in runs]
    return {
        "rows": [row_of[run.id] for run in runs],
        "names": [
            ", ".join(filter(None, [x.case, level])) for x, level in zip(runs, levels, strict=True)
        ],
        "isTruth": [not run.fidelity for run in runs],
        "outcomes": [": ".join(filter(None, [run.status, run.reason])) for run in runs],
        "cases": [run.case for run in runs],
        "binding": [list(accounts.binding_at(study, row).items()) for row in row_of.values()],
        "columns": [_plain(name, cells) for name, cells in outputs.items() if _has_values(cells)],
        "seconds": [round(run.seconds, 2) for run in runs],
        "folders": [_link(run.folder, home) for run in runs],
    }


def _has_values(values: list[Any]) -> bool:
    """Curves have figures in place of a column."""
    return any(x is not None and not _is_curve(x) for x in values)


def _is_curve(value: Any) -> bool:
    return isinstance(value, Curve | np.ndarray) or (
        isinstance(value, list) and len(value) > 1 and type(value[0]) in (int, float)
    )


def _plain(name: str, values: list[Any]) -> Column:
    """Numbers or text, and how to write the numbers."""
    cells = [x if x is None or _is_number(x) else str(x)[:LONGEST_VALUE] for x in values]
    numbers = _numbers(values)
    notation = {"digits": scales.digits(numbers), "scientific": scales.wants_exponent(numbers)}
    return {"name": name, "values": cells, "unit": 1} | notation


def _column(study: Analysis, name: str, values: list[Any], focus: Mask) -> Column:
    """With its scale. A choice is sent as the indices of its options, to limit like numbers."""
    variable = study.problem.variables.get(name)
    if isinstance(variable, Choice):
        active = [x for x in values if x is not None or not variable.when]
        index = {option: i for i, option in enumerate(dict.fromkeys([*variable.options, *active]))}
        return _plain(name, [index.get(x) for x in values]) | {"options": list(map(str, index))}
    column, numbers = _plain(name, values), _numbers(values)
    if (smoothed := _smoothed(study, name)) is not None:
        column["smoothed"] = _cells(smoothed)
    if variable:
        log = variable.log and not (numbers <= 0).any()
        return column | {"bounds": [variable.low, variable.high], "log": log}
    view = scales.fit_axis(name, numbers, numbers[focus])
    scale = {"log": view.log, "closeUp": view.span, "unit": view.unit, "digits": view.digits}
    return column | scale | {"bounds": []}


def _numbers(values: list[Any]) -> Array:
    return np.array([x if _is_number(x) else np.nan for x in values], dtype=float)


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


def _smoothed(study: Analysis, name: str) -> Array | None:
    goals = zip(study.problem.goals, study.problem.objectives, strict=True)
    return study.smoothed.get({goal.text: title for goal, title in goals}.get(name, name))


def _choice(study: Analysis) -> dict[str, Any]:
    """What choice.js needs to choose as `choose` does."""
    feasible = study.assessment.feasible
    F, safe, wanted = choice.standing(study)
    return {
        "F": [point if is_in else None for point, is_in in zip(F.tolist(), feasible, strict=True)],
        "safe": np.flatnonzero(feasible & safe).tolist(),
        "wanted": np.flatnonzero(feasible & wanted).tolist(),
        "onTarget": np.flatnonzero(study.on_target).tolist(),
        "yields": study.yields and _cells(study.yields.counted),
        "leastYield": study.problem.min_yield,
        "nearly": yields.NEARLY,
        "bulge": choice.BULGE,
        "end": choice.END,
        "tie": choice.TIE,
    }


def _guarded(study: Analysis, columns: list[Column], notes: list[str]) -> list[tuple[str, str]]:
    """The texts that must change to stay text in a spreadsheet, and what they become."""
    texts = {*notes, *(column["name"] for column in columns)}
    for column in columns:
        if "options" in column:  # of which -5 stays a number, and "-5" text
            options = study.problem.variables[column["name"]].options  # type: ignore[union-attr]
            texts |= set(column["options"]) - {str(x) for x in options if not isinstance(x, str)}
        else:
            texts |= {Text(x) for x in column["values"] if isinstance(x, str)}
    return sorted((text, safe) for text in texts if text and (safe := guard(text)) != text)


def _link(folder: str | None, home: Path) -> tuple[str, str] | None:
    """Text and address. A folder beside the page is relative, so that they can move together."""
    if not folder:
        return None
    path = Path(folder).absolute()
    if path.is_relative_to(home):
        return str(path.relative_to(home)), f"./{quote(path.relative_to(home).as_posix())}"
    return folder, path.as_uri()
