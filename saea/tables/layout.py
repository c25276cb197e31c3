"""Get a table from a file, a DataFrame or dicts, and work out which column is which."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from saea.curves import Curve
from saea.errors import InputError
from saea.notation import read_number
from saea.problem.problem import Problem
from saea.problem.quantities import Expression
from saea.record import RESERVED
from saea.results.columns import RUN_COLUMNS, RUN_PREFIX, YIELD_COLUMNS, setting_names
from saea.tables.cells import is_empty
from saea.tables.columns import match_columns, match_prefixed
from saea.tables.read import Table, encoding_hint, read_table
from saea.tables.statuses import holds_statuses
from saea.text import listing

_PREFIX = "output."
UNNAMED_OBJECTIVE = re.compile(r"(values?|obj_fn|response_fn)(_\d+)?")  # Optuna's and Dakota's


@dataclass(frozen=True)
class Layout:
    """The index of each column, by what it holds."""

    variables: dict[str, int]
    needed: dict[str, int]  # the outputs that objectives and constraints read
    extra: dict[str, int]  # anything else that is worth keeping
    reserved: dict[str, int]
    statuses: list[int]  # the columns that say how a run ended
    run: dict[str, int]  # "case" and "fidelity", where the problem has them
    settings: dict[str, int]  # the values that those set
    own: bool  # written by saea, so its ids are a study's


def _taken(problem: Problem) -> set[str]:
    """Column names that no output can have."""
    computed = [name for name, one in problem.objectives.items() if one.expression]
    return {*RESERVED, *problem.input_names, *computed, *_yield_columns(problem)}


def _yield_columns(problem: Problem) -> tuple[str, ...]:
    return () if problem.min_yield is None else YIELD_COLUMNS


def run_columns(header: list[str], problem: Problem) -> dict[str, int]:
    """The columns that `result.runs` has of its own, as far as they are that in this table."""
    theirs = {*problem.input_names, *problem.objectives, *problem.outputs}
    titles = [RUN_PREFIX + name for name in RUN_COLUMNS]
    matches = match_columns(header, [*theirs, *titles, *RUN_COLUMNS])
    found = {}
    for name, title in zip(RUN_COLUMNS, titles, strict=True):
        if columns := matches.get(title) or (name not in theirs and matches.get(name)):
            found[name] = columns[0]
    if len(found) == len(RUN_COLUMNS) and {"id", "status", "reason"} <= set(header):
        return found
    return {name: found[name] for name in _kinds_of_run(problem) if name in found}


def _kinds_of_run(problem: Problem) -> list[str]:
    kinds = {"case": problem.cases, "fidelity": problem.fidelities}
    return [kind for kind, options in kinds.items() if options]


def formulas(problem: Problem) -> dict[str, Expression]:
    """The objectives, such as "L/D", that a table may give either whole or by their parts."""
    return {
        one.alias: one for one in problem.goals if one.alias and one.simulated and not one.plain
    }


def output_titles(problem: Problem, *, foreign: bool = False) -> dict[str, str]:
    """The column of each output on which a run's standing depends.

    A `foreign` table may also give an objective without the outputs behind it.
    """
    taken = _taken(problem)
    names = [*problem.outputs, *formulas(problem)]
    goals = zip(problem.objectives, problem.goals, strict=True)
    whole = [name for name, goal in goals if foreign and goal.simulated and not goal.plain]
    titles = {name: _PREFIX + name if name in taken else name for name in names}
    return titles | {name: name for name in whole if name not in titles}


def load_table(source: Any, problem: Problem, sheet: str | None = None) -> Table:
    """The table in a file, a DataFrame or a list of dicts."""
    if isinstance(source, str | os.PathLike):
        names = [*problem.variables, *output_titles(problem).values()]
        return read_table(Path(source).expanduser(), names, sheet)
    rows: list[Any]
    if hasattr(source, "itertuples"):
        name, frame = "The DataFrame", source
        if any(level is not None and level not in frame for level in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        header = [_joined(title) for title in frame.columns]
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    else:
        name, many = "The list", isinstance(source, Iterable) and not isinstance(source, Mapping)
        records = list(source) if many else [source]
        if not all(isinstance(record, Mapping) for record in records):
            raise InputError(
                "Expected a table file, a DataFrame or a list of dicts with a key per variable "
                f"and output, got {source!r:.80}."
            )
        header = list(dict.fromkeys(chain.from_iterable(records))) or list(problem.variables)
        rows = [[record.get(title) for title in header] for record in records]
    cells = [[_plain(cell) for cell in row] for row in rows]
    body = [(number, row) for number, row in enumerate(cells) if not all(map(is_empty, row))]
    return Table(name, list(map(str, header)), body, "position", ".", from_python=True)


def _joined(title: Any) -> str:
    """The title of a column of a DataFrame, whose header may have several levels."""
    levels = title if isinstance(title, tuple) else [title]
    return "_".join(str(level) for level in levels if level != "")


def _plain(cell: Any) -> Any:
    if hasattr(cell, "tolist") and not isinstance(cell, Curve):  # an array, a Series or a tensor
        cell = cell.tolist()
    return None if isinstance(cell, float) and cell != cell else cell


def lay_out(table: Table, problem: Problem, *, foreign: bool = False) -> Layout:
    """Give each name of the problem its column; refuse where that takes a guess.

    A `foreign` table is of another problem, and needs only one variable and one output.
    """
    titles = output_titles(problem, foreign=foreign)
    # What is worked out from the other columns is recognised, but not read.
    derived = [*problem.objectives, *problem.constraints, *problem.derived]
    derived += _yield_columns(problem)
    names = [*problem.variables, *titles.values(), *RESERVED, *setting_names(problem)]
    of_run = run_columns(table.header, problem)
    header = ["" if i in of_run.values() else title for i, title in enumerate(table.header)]
    matches = _match(header, problem, list(dict.fromkeys(names + derived)))
    found = _untie(table, {name: matches[name] for name in names if name in matches})
    own = {"id", "status", "reason"} <= found.keys()

    claimed = {*chain.from_iterable(matches.values()), *of_run.values()}
    statuses = [found["status"]] if own else _status_columns(table, claimed - {found.get("status")})
    claimed.update(statuses)
    spare = {i: title for i, title in enumerate(table.header) if title and i not in claimed}
    (_check_shared if foreign else _check_complete)(table, problem, found, spare)

    # In a table of the user's, these are the user's: a study numbers and judges its runs itself.
    reserved = {name: found[name] for name in RESERVED if name in found}
    theirs = {} if own else reserved
    extra = {name: i for name, i in theirs.items() if name != "reason" and i not in statuses}
    taken = _taken(problem)
    for index, title in spare.items():
        name = str(title)
        if name.removeprefix(_PREFIX) in taken:
            name = name.removeprefix(_PREFIX)
        while name in extra or name in titles:
            name += " (again)"
        if not name.startswith("Unnamed: "):  # what pandas calls a column without a name
            extra[name] = index
    variables = {name: found[name] for name in problem.variables if name in found}
    needed = {name: found[title] for name, title in titles.items() if title in found}
    run = {kind: of_run[kind] for kind in _kinds_of_run(problem) if kind in of_run}
    settings = {name: found[name] for name in setting_names(problem) if name in found}
    return Layout(variables, needed, extra, reserved, statuses, run, settings, own)


def _check_complete(
    table: Table, problem: Problem, found: dict[str, int], spare: dict[int, str]
) -> None:
    titles = output_titles(problem)
    if missing := [name for name in problem.variables if name not in {*found, *problem.optional}]:
        raise _missing(table, missing, spare, "Every variable needs one.")
    optional = set(problem.constraints)  # a stored study lists the values of its functions
    for name, formula in formulas(problem).items():
        optional.update(formula.outputs if name in found else [name])
    measured = [title for name, title in titles.items() if name not in optional]
    missing = [title for title in measured if title not in found]
    unnamed = {i: title for i, title in spare.items() if UNNAMED_OBJECTIVE.fullmatch(title)}
    if missing and unnamed:
        raise _missing(table, missing, unnamed, "The table does not say what these hold.")
    # No result columns at all is a list of designs to run, unless results hide under other names.
    if missing and (len(missing) < len(measured) or _has_measurements(table, spare)):
        raise _missing(table, missing, spare, "If it was never measured, add an empty column.")


def _check_shared(
    table: Table, problem: Problem, found: dict[str, int], spare: dict[int, str]
) -> None:
    for names in (problem.space.names, output_titles(problem, foreign=True).values()):
        if names and found.keys().isdisjoint(names):
            raise _missing(table, list(names), spare, "To be learned from, it needs one of them.")


def _match(header: list[str], problem: Problem, names: list[str]) -> dict[str, list[int]]:
    """The columns that fit each name, also as other optimisers title them."""
    matches = match_columns(header, names)
    others = ["" if title in names else title for title in header]
    prefixed = match_prefixed(others, [name for name in names if name not in RESERVED])
    # Where even the variables need a prefix, a bare `number` or `duration` is the tool's own.
    is_plain = problem.variables.keys() <= {*matches, *problem.optional}
    matches = prefixed | matches if is_plain else matches | prefixed
    # With several objectives, their order in another tool would be a guess.
    unnamed = [index for index, title in enumerate(others) if UNNAMED_OBJECTIVE.fullmatch(title)]
    if len(problem.objectives) == len(unnamed) == 1:
        [name] = problem.objectives
        if name in output_titles(problem) and not matches.keys() >= set(problem.outputs):
            matches.setdefault(name, unnamed)
    return matches


def _status_columns(table: Table, taken: set[int]) -> list[int]:
    return [
        index
        for index, title in enumerate(table.header)
        if index not in taken and holds_statuses(title, [row[index] for _, row in table.rows])
    ]


def _untie(table: Table, matches: dict[str, list[int]]) -> dict[str, int]:
    owners: dict[int, str] = {}
    for name, (first, *others) in matches.items():
        for other in others:
            if any(cells[first] != cells[other] for _, cells in table.rows):
                raise InputError(
                    f"{table.name} has two columns that could be {name!r}: column {first + 1} "
                    f"({table.header[first]!r}) and column {other + 1} ({table.header[other]!r}). "
                    "Rename or remove one."
                )
        if owners.setdefault(first, name) != name:
            raise InputError(
                f"{table.name}: column {table.header[first]!r} could be {owners[first]!r} or "
                f"{name!r}. Spell it exactly as the study does."
            )
    return {name: index for index, name in owners.items()}


def _has_measurements(table: Table, spare: dict[int, str]) -> bool:
    cells = (row[index] for _, row in table.rows for index in spare)
    values = (read_number(cell, ".") if isinstance(cell, str) else cell for cell in cells)
    return any(isinstance(value, float) for value in values)


def _missing(table: Table, names: list[str], spare: dict[int, str], remedy: str) -> InputError:
    hint = ""
    if close := difflib.get_close_matches(names[0], spare.values(), 1):
        hint = f" If {close[0]!r} is {names[0]!r}, rename it."
    elif spare:
        hint = f" If it is among {listing(map(repr, spare.values()))}, rename it."
    hint += encoding_hint(names)
    return InputError(f"{table.name} has no column {listing(map(repr, names))}.{hint} {remedy}")
