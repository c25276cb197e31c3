"""Work out what a table adds to a study. Nothing here changes the study.

The rule: a row and a run of one design, case and fidelity are the same measurement unless they
contradict each other.
They are paired one to one, best agreement first, and each row fills the gaps of its run. A row that
is left over is a further run, unless it has no full result and some run holds all that it says.
So a design that was measured three times is kept three times, and a table is never added twice.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from saea.curves import last_row
from saea.problem.problem import Problem
from saea.record import Cause, Design, Evaluation, Failure, Outputs, Status
from saea.results.columns import has_several_runs, key_of
from saea.tables.rounding import is_number, same, same_design
from saea.tables.rows import Sheet, SheetRow
from saea.tables.statuses import says_abandoned

# The failures that are judged again as outputs come in.
OPEN_CAUSES = (Cause.MISSING, Cause.INVALID)
_ENDS = (Status.FAILED, Status.STOPPED)


@dataclass
class Plan:
    """The rows of a table, by what they mean for the study."""

    pairs: dict[SheetRow, Evaluation] = field(default_factory=dict)  # each run as it will be
    new: list[SheetRow] = field(default_factory=list)
    conflicts: list[SheetRow] = field(default_factory=list)  # they contradict the run of their id


def plan(sheet: Sheet, runs: Collection[Evaluation]) -> Plan:
    """Pair the rows with the runs, by the rule above."""
    runs_at: dict[Hashable, list[Evaluation]] = defaultdict(list)
    for run in runs:
        runs_at[place_of(sheet.problem, run)].append(run)
    if has_several_runs(sheet.problem):
        _share_designs(sheet, runs)
    # A design that has failed or stopped in one case is not queued in the others.
    ended = {
        _rough(sheet.problem, x.design)
        for x in runs
        if x.status in _ENDS and not x.fidelity and x.case
    }
    rows_at: dict[Hashable, list[SheetRow]] = defaultdict(list)
    for row in sheet.rows:
        rows_at[place_of(sheet.problem, row)].append(row)

    result = Plan()
    left: set[SheetRow] = set()
    for place, rows in rows_at.items():
        rest = _pair(sheet, rows, runs_at[place], result.pairs) if runs_at[place] else rows
        left.update(row for row in rest if row.was_run)
        # A design without results is queued once, and only if it was never tried.
        tried = [run.design for run in runs_at[place]] + [r.design for r in rest if r.was_run]
        for row in rest:
            if ended and _rough(sheet.problem, row.design) in ended:
                continue
            if not row.was_run and not any(same_design(row.design, other) for other in tried):
                left.add(row)
                tried.append(row.design)
    taken = {key_of(run) for run in result.pairs.values()}
    for row in [row for row in sheet.rows if row in left]:
        if row.run and row.key not in taken:
            taken.add(row.key)
            result.conflicts.append(row)
        else:
            result.new.append(row)
    return result


def place_of(problem: Problem, run: Evaluation | SheetRow) -> Hashable:
    """Equal for runs of one case and fidelity whose designs differ only in their last bits."""
    return run.case, run.fidelity, _rough(problem, run.design)


def _share_designs(sheet: Sheet, runs: Collection[Evaluation]) -> None:
    """Give the runs of one design the very same values, by which they join one trial."""
    designs = {_rough(sheet.problem, run.design): run.design for run in runs}
    for row in sheet.rows:
        design = designs.setdefault(_rough(sheet.problem, row.design), row.design)
        if not row.trial and same_design(row.design, design):
            row.design = design


def _rough(problem: Problem, design: Design) -> Hashable:
    def leading(value: float) -> tuple[float, int]:
        fraction, exponent = math.frexp(value * 0.9)  # no round number lies at an edge
        return round(fraction * 2**20), exponent

    values = [design[name] for name in problem.variables]
    return tuple([leading(x) if type(x) in (int, float) else x for x in values])


def _pair(
    sheet: Sheet, rows: list[SheetRow], runs: list[Evaluation], pairs: dict[SheetRow, Evaluation]
) -> list[SheetRow]:
    """Add the pairs at one design to `pairs`. Returns the other rows that say something new."""
    free = {run.id: run for run in runs}
    named = {row.run.id for row in rows if row.run}
    columns = {name for run in runs for name in run.outputs}
    candidates, repeats = [], set()
    for row in rows:
        told = judged(sheet, row, waiting=True)
        # Nothing beats a complete copy, and taking it at once keeps the usual case linear in time.
        given = row.outputs.keys() & columns
        for run in [row.run] if row.run else free.values():
            available = run.id in free and (row.run or run.id not in named)
            alike = run.outputs.keys() == given and run.status == told.status == Status.OK
            if available and alike and not _contradicts(sheet, row, told, run):
                pairs[row] = _filled(sheet, row, told, free.pop(run.id))
                break
        else:
            fitting = [run for run in runs if not _contradicts(sheet, row, told, run)]
            fits = [(run, _filled(sheet, row, told, run)) for run in fitting]
            if told.status != Status.OK and any(after == run for run, after in fits):
                repeats.add(row)
                fits = [(run, after) for run, after in fits if after == run or run is row.run]
            candidates += [(_rank(row, told, run, after), row, after) for run, after in fits]
    for _, row, after in sorted(candidates, key=lambda candidate: candidate[0]):
        if row not in pairs and after.id in free:
            del free[after.id]
            pairs[row] = after
    return [row for row in rows if row not in pairs and row not in repeats]


def _rank(row: SheetRow, told: Evaluation, run: Evaluation, after: Evaluation) -> tuple[int, ...]:
    """The order of pairing: rows with results, by id, finished, then those that agree most."""
    equal = sum(same(value, run.outputs.get(name)) for name, value in row.outputs.items())
    unfinished = told.status == Status.PENDING
    return not row.was_run, run is not row.run, unfinished, after != run, -equal, len(run.outputs)


def _contradicts(sheet: Sheet, row: SheetRow, told: Evaluation, run: Evaluation) -> bool:
    """Whether the row, which comes to `told`, is of another measurement than the run."""
    by_id, waiting = run is row.run, run.status == Status.PENDING
    if by_id and waiting:
        return False  # its sheet may still be corrected
    held = {name for name in sheet.results if run.outputs.get(name) is not None}
    if by_id and row.origin:  # an export shows NaN as a gap
        held = stated(sheet, run.outputs)
    given = row.outputs.keys() & sheet.results
    if not all(same(row.outputs[name], run.outputs[name]) for name in given & held):
        return True
    if not by_id:
        if not same_design(row.design, run.design):
            return True
        # With no id to go by, other numbers must agree too, and one result must be in common.
        numbers = [(value, last_row(run.outputs.get(name))) for name, value in row.outputs.items()]
        differ = any(is_number(a) and is_number(b) and not same(a, b) for a, b in numbers)
        if row.was_run and not waiting and (differ or (given and given.isdisjoint(held))):
            return True
    if run.status == Status.OK:
        outdated = by_id and row.origin and given < held  # exported before a retry, or if excluded
        return told.cause in (Cause.ERROR, Cause.ABANDONED) and not outdated
    return told.status == Status.OK and not waiting and run.cause not in OPEN_CAUSES


def _is_gap(value: Any) -> bool:
    return value is None or same(value, math.nan)


def stated(sheet: Sheet, outputs: Outputs) -> set[str]:
    """The names of the results that these outputs give a value for."""
    return {name for name in sheet.results if not _is_gap(outputs.get(name))}


def _filled(sheet: Sheet, row: SheetRow, told: Evaluation, run: Evaluation) -> Evaluation:
    """The run with whatever the row knows and it does not."""
    waiting, outputs = run.status == Status.PENDING, dict(run.outputs)
    for name, value in row.outputs.items():
        old = outputs.get(name)
        remark = run is row.run and isinstance(old, str) and isinstance(value, str)
        if name == "id" and not run.added:
            continue  # the study has numbered its own runs
        if (_is_gap(old) or waiting or remark) and not same(value, old):
            outputs[name] = value
    gained = any(outputs.get(name) is not run.outputs.get(name) for name in sheet.results)
    if waiting or (gained and run.cause in OPEN_CAUSES):
        row = replace(row, outputs=outputs)
        if not waiting and row.reason == run.reason:  # the old verdict, repeated in an export
            row.status, row.reason = None, ""
        if row.status == Status.PENDING:  # which a finished run does not become again
            row.status = None
        return corrected(sheet, row, run)
    reason = run.reason or (row.reason if told.status == run.status else "")
    return replace(run, outputs=outputs, reason=reason)


def corrected(sheet: Sheet, row: SheetRow, run: Evaluation) -> Evaluation:
    """The run with the row's results in place of its own."""
    told = judged(sheet, row, waiting=run.status == Status.PENDING)
    reason = told.reason or (run.reason if told.status == run.status == Status.PENDING else "")
    return replace(run, outputs=row.outputs, status=told.status, reason=reason, cause=told.cause)


def judged(sheet: Sheet, row: SheetRow, *, waiting: bool = False) -> Evaluation:
    """The row as a run of its own. If `waiting`, it stays pending while results are missing."""
    status, cause, reason = Status.FAILED, None, row.reason
    waiting = waiting or row.status == Status.PENDING or not row.was_run
    fault = _fault(sheet, row) if row.was_run else Failure(Cause.MISSING, "")
    if row.status == Status.FAILED:
        # An export has no column of causes, but quotes the fault where that was the cause.
        cause = fault.cause if fault and fault.reason in reason else Cause.ERROR
        cause = Cause.ABANDONED if says_abandoned(reason) else cause
        reason = reason or ("" if row.origin else "marked as failed")
    elif row.status == Status.STOPPED:
        status = Status.STOPPED
    elif fault is None or (row.origin and row.status == Status.OK):  # before an output was needed
        status = Status.OK
    elif waiting and fault.cause == Cause.MISSING:
        status = Status.PENDING
    else:
        cause, reason = fault.cause, f"{fault.reason}; {reason}" if reason else fault.reason
    added = status != Status.PENDING
    origin = row.origin or ("added" if added else "queued")
    id = 0 if row.run else row.trial  # a design's further case joins its trial
    details = origin, reason, added
    return Evaluation(
        id,
        row.design,
        row.outputs,
        status,
        *details,
        cause=cause,
        case=row.case,
        fidelity=row.fidelity,
    )


def _fault(sheet: Sheet, row: SheetRow) -> Failure | None:
    """As `Problem.fault`, but a bad value says more than a missing one."""
    fault = sheet.fault(row)
    if fault is None:
        return None
    for name in sheet.problem.outputs_in(row.case):
        value = row.outputs.get(name)
        if isinstance(value, float) and not math.isfinite(value):
            return Failure(Cause.INVALID, f"{name} is {value!r}")
    return fault
