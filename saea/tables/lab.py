"""A study without a simulator: write a sheet of designs, and read it back with the results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from saea.curves import last_rows
from saea.errors import InputError
from saea.problem.problem import Problem
from saea.record import Evaluation, RunKey, Status
from saea.results.columns import own_runs, tabulate_inputs, with_run_columns
from saea.tables.exporting import write_columns
from saea.tables.importing import Changes, changes_of
from saea.tables.layout import output_titles
from saea.tables.merging import corrected, plan
from saea.tables.outdated import drop_outdated
from saea.tables.rounding import could_be_rounded, is_negligible, same, same_design
from saea.tables.rows import Sheet, SheetRow
from saea.text import listing, show

_CORRECT = "To replace what was told, add --correct (in Python, correct=True)."


def write_sheet(target: Path, problem: Problem, asked: Sequence[Evaluation]) -> None:
    """Write a row for each run that was `asked` for, with empty columns for its results."""
    runs = list(own_runs(problem, asked).values())
    columns = tabulate_inputs(problem, runs)
    for name, title in output_titles(problem).items():
        columns[title] = [last_rows(run.outputs, problem.curves).get(name) for run in runs]
    columns |= {"status": [None] * len(runs), "reason": [run.reason for run in runs]}
    columns = with_run_columns(problem, runs, columns, details=False)
    try:
        write_columns(target, problem, columns, range(len(runs)))
    except InputError as error:
        raise InputError(
            f"{error} The designs are kept: `saea ask --pending` lists them."
        ) from None


def tell(
    source: Any,
    problem: Problem,
    known: Sequence[Evaluation],
    retired: Sequence[Evaluation] = (),
    *,
    as_run: bool = False,
    correct: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Changes:
    """What a filled-in sheet says of the `known` runs.

    With `as_run`, the designs in the sheet replace those that were asked for. With `correct`, its
    results replace those that were told before, even if they repeat `retired` ones.
    """
    table = Sheet(source, problem, sheet, decimal)
    if "id" in table.layout.reserved:  # here the ids are the study's, and no output
        table.layout.extra.pop("id", None)
        for row in table.rows:
            row.outputs.pop("id", None)
    runs = own_runs(problem, known)
    if not correct:
        drop_outdated(table, runs, retired)
    _identify(table, runs, as_run=as_run)
    if as_run:
        current = _adopt_designs(table, runs, correct=correct)
    else:
        current = runs
        _keep_designs(table, runs)
    planned = plan(table, current.values())
    faults = []
    for row in planned.conflicts:
        planned.pairs[row] = corrected(table, row, current[row.key])
        faults.append(f"{row.where}: id {row.id} already has {_difference(row, current[row.key])}")
    if not correct:
        table.refuse(
            faults, f"{_CORRECT} To keep both as repeated measurements, use `saea import`."
        )
    return changes_of(table, planned, runs)


def _identify(sheet: Sheet, runs: dict[RunKey, Evaluation], *, as_run: bool) -> None:
    """Check each row's id, and find by its design that of a row which has none."""
    has_ids, variables = "id" in sheet.layout.reserved, sheet.problem.variables
    named, trials = {row.key for row in sheet.rows}, {key.trial for key in runs}
    others = [run for key, run in runs.items() if key not in named and not run.added]
    faults = []
    for row in sheet.rows:
        if row.id is not None:
            if row.id not in trials:
                faults.append(
                    f"{row.where}: the study has no id {row.id!r}. Is this its sheet? "
                    "For a run of your own, leave the id empty"
                )
            continue
        alike = [run for run in others if (run.case, run.fidelity) == (row.case, row.fidelity)]
        for name, value in row.design.items():
            alike = [r for r in alike if could_be_rounded(value, r.design[name], variables[name])]
        alike = [run for run in alike if same_design(row.design, run.design)] or alike
        waiting = [run for run in alike if run.status == Status.PENDING]
        ids = [run.id for run in (waiting if waiting or has_ids else alike)]
        if len(ids) == 1:
            row.id = ids[0]
        elif ids:
            faults.append(f"{row.where} could be id {listing(ids)}. Give its id")
        elif not (has_ids or as_run):
            faults.append(
                f"{row.where} is no design that the study asked for. Put the id column back, or "
                "add the run with `saea import`"
            )
    sheet.refuse(faults)


def _moved(sheet: Sheet, row: SheetRow, run: Evaluation) -> dict[str, Any]:
    """The values of the row's design that are noticeably not the run's."""
    return {
        name: row.design[name]
        for name, variable in sheet.problem.variables.items()
        if not is_negligible(row.design[name], run.design[name], variable)
    }


def _keep_designs(sheet: Sheet, runs: dict[RunKey, Evaluation]) -> None:
    """Refuse a design that was changed, and name the variables that were rounded coarsely."""
    rounded: dict[str, Any] = {}
    for row in sheet.rows:
        if row.key in runs and runs[row.key].status == Status.PENDING:
            rounded |= _moved(sheet, row, runs[row.key])
    faults, designs = [], {run.id: run.design for run in runs.values()}
    for row, names in sheet.link(runs).items():
        asked = designs[row.id]
        parts = "; ".join(f"{n} is {row.design[n]!r}, not {show(asked[n], 9)}" for n in names[:3])
        faults.append(f"{row.where}: the design of id {row.id} was changed ({parts})")
    sheet.refuse(
        faults,
        "If the sheet shows what was really run, add --as-run (in Python, as_run=True). If not, "
        "put the values back: `saea ask --pending` writes them again.",
    )
    if rounded:
        sheet.notes.append(
            f"The sheet rounds {listing(rounded)}; the designs are recorded as they were asked "
            "for. If the rounded values were run, tell it again with --as-run --correct."
        )


def _adopt_designs(
    sheet: Sheet, runs: dict[RunKey, Evaluation], *, correct: bool
) -> dict[RunKey, Evaluation]:
    """The runs, each with the design of the first row that has its id.

    A design is never replaced under a finished run that the sheet does not show with it.
    """
    runs, trials, shown = dict(runs), defaultdict(list), {}
    for key in runs:
        trials[key.trial].append(key)
    for row in reversed(sheet.rows):
        shown[row.key] = row.design
    faults, seen = [], set()
    for row in sheet.rows:
        keys = trials.get(row.id, [])
        values = _moved(sheet, row, runs[keys[0]]) if keys else {}
        told = [key for key in keys if runs[key].status != Status.PENDING]
        others = (shown.get(key) for key in told if key != row.key)
        if values and (row.id in seen or any(design != row.design for design in others)):
            row.id = None  # a further run, at another design
        elif values:
            design = runs[keys[0]].design | values
            runs |= {key: replace(runs[key], design=design) for key in keys}
            if told and not correct:
                faults.append(f"{row.where}: id {row.id} was told with another design")
            if why := sheet.problem.allows(design):
                sheet.notes.append(f"Id {row.id} stays off the front: {why}.")
        seen.add(row.id)
    sheet.refuse(faults, _CORRECT)
    sheet.link(runs)
    return runs


def _difference(row: SheetRow, run: Evaluation) -> str:
    differing = [
        f"{name} = {run.outputs[name]!r}, not {value!r}"
        for name, value in row.outputs.items()
        if name in run.outputs and not same(run.outputs[name], value)
    ]
    return listing(differing, 3) or f"the status {run.status}"
