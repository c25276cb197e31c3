"""Read a table of another study's results, to learn from."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from saea.errors import InputError
from saea.problem.penalties import Penalties
from saea.problem.problem import Problem
from saea.record import Cause, Design, Evaluation, Run, Status
from saea.tables.rows import Sheet, SheetRow
from saea.tables.statuses import says_abandoned


def read_source(source: Any, problem: Problem) -> list[Evaluation]:
    """The finished rows of a table file, a DataFrame or a list of dicts, a trial per design.

    The table needs only some of the problem's variables and outputs, and a design holds those
    that it has. Bounds play no part. Rows of a case or fidelity that the problem lacks are left
    out, and so are all but the finest fidelity in the table.
    """
    sheet = Sheet(source, problem, None, None, foreign=True)
    rows = [row for row in sheet.rows if row.was_run and not says_abandoned(row.reason)]
    order = [*problem.coarse, ""]
    finest = max((row.fidelity for row in rows), key=order.index, default="")
    rows = [row for row in rows if row.fidelity == finest]
    runs = _without_penalties(sheet, [_run(sheet, id, row) for id, row in enumerate(rows)])
    if not any(run.status is Status.OK for run in runs):
        raise InputError(f"{sheet.table.name} has no row with a result to learn from.")
    # Designs may differ only in variables that the problem lacks, so no run replaces another.
    trials: list[tuple[Design, dict[str, Run]]] = []
    latest: dict[Hashable, dict[str, Run]] = {}
    for row, run in zip(rows, runs, strict=True):
        key = bool(run.case), *row.design.values()
        if key not in latest or run.case in latest[key]:
            latest[key] = {}
            trials.append((row.design, latest[key]))
        latest[key][run.case] = run
    return [_trial(id, design, own.values()) for id, (design, own) in enumerate(trials, 1)]


def _run(sheet: Sheet, id: int, row: SheetRow) -> Run:
    outputs = {name: x for name, x in row.outputs.items() if name in sheet.results}
    if row.status == Status.FAILED:
        return Run(id, Status.FAILED, outputs, cause=Cause.ERROR, reason=row.reason, case=row.case)
    return Run(
        id, Status.STOPPED if row.status == Status.STOPPED else Status.OK, outputs, case=row.case
    )


def _without_penalties(sheet: Sheet, runs: list[Run]) -> list[Run]:
    penalties = Penalties(list(sheet.layout.needed), None, sheet.problem.curves)
    penalties.see({run.key: run.outputs for run in runs if run.status is not Status.FAILED})
    return [
        run._replace(status=Status.FAILED, cause=Cause.PENALTY, reason=reason) if reason else run
        for run in runs
        for reason in [penalties.verdict(run.outputs, run.case)]
    ]


def _trial(id: int, design: Design, runs: Iterable[Run]) -> Evaluation:
    """A design with what it has. Unlike `evaluate`, this asks for no case and no output."""
    own = [
        Evaluation(
            id, design, x.outputs, x.status, "added", x.reason, True, cause=x.cause, case=x.case
        )
        for x in runs
    ]
    worst = next((one for one in own if one.status is not Status.OK), own[0])
    if not worst.case:
        return worst
    outputs = {f"{one.case}.{name}": x for one in own for name, x in one.outputs.items()}
    return replace(worst, outputs=outputs, runs=tuple(own), case="")
