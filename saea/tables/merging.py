"""Work out what a table adds to a study. Nothing here changes the study.

Rows and evaluations are paired one to one. So a design that was measured three times is kept three
times, and the same table again adds nothing. Only a row without a full result, which says no
more than a known run does, needs no partner of its own.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from saea.problem.problem import Problem
from saea.record import Design, Evaluation, Status
from saea.tables.layout import result_names
from saea.tables.rounding import changed_cells, same
from saea.tables.rows import Row, Sheet, has_value

# How well a row fits an evaluation of its design. The best fits are paired first.
_EQUAL, _SAYS_MORE, _SAYS_LESS = range(3)
_MISSING = "missing output"  # how `Problem.fault` starts when a result is only incomplete


@dataclass
class Plan:
    """The rows of a table, by what they mean for the study."""

    new: list[Evaluation] = field(default_factory=list)
    changed: list[tuple[Evaluation, Evaluation]] = field(default_factory=list)  # before, after
    known: list[Evaluation] = field(default_factory=list)
    repeated: int = 0  # rows that say no more than another row or run does
    conflicts: list[Row] = field(default_factory=list)  # other results than their trial has
    barred: list[str] = field(default_factory=list)  # designs that must not be run, and why
    outside: list[str] = field(default_factory=list)  # results that are out of bounds, and why


def link(sheet: Sheet, evaluations: Sequence[Evaluation]) -> dict[int, list[str]]:
    """Tie each row to the evaluation with its id, and undo a spreadsheet's rounding of results.

    Returns, by row index, the variables that were changed; those rows are left untied.
    """
    by_id = {one.id: one for one in evaluations}
    pairs = {
        index: (row, by_id[row.id])
        for index, row in enumerate(sheet.rows)
        if type(row.id) in (int, float) and row.id in by_id
    }
    cells: dict[tuple[Hashable, str], tuple[Any, Any]] = {}
    for index, (row, trial) in pairs.items():
        cells |= {(index, name): (row.design[name], trial.design[name]) for name in row.design}
    edited = changed_cells(cells, sheet.problem.variables)
    changes: dict[int, list[str]] = {}
    results: dict[tuple[Hashable, str], tuple[Any, Any]] = {}
    for index, (row, trial) in pairs.items():
        if edited and (names := [name for name in row.design if (index, name) in edited]):
            changes[index] = names
            continue
        row.trial = trial
        if row.origin:  # an export: here the results too were written by saea
            shared = (row.outputs.keys() & trial.outputs.keys()) - row.design.keys()
            results |= {(index, name): (row.outputs[name], trial.outputs[name]) for name in shared}
    for index, name in results.keys() - changed_cells(results, {}):  # type: ignore[assignment]
        pairs[index][0].outputs[name] = results[index, name][1]
    return changes


def _bucket(problem: Problem, design: Design) -> Hashable:
    """Equal for designs that differ only in their last bits."""

    def coarse(value: float) -> tuple[float, int]:
        fraction, exponent = math.frexp(value * 0.9)  # no round number lies at an edge
        return round(fraction * 2**20), exponent

    values = [design[name] for name in problem.variables]
    return tuple([coarse(x) if type(x) in (int, float) else x for x in values])


def _results(problem: Problem, outputs: dict[str, Any]) -> dict[str, Any]:
    return {name: outputs[name] for name in result_names(problem) if has_value(outputs.get(name))}


def _is_unrun(problem: Problem, row: Row) -> bool:
    if row.status == "failed" or (row.origin and row.status == "ok"):
        return False
    if not problem.outputs:
        return row.status == "pending"
    return row.outputs.keys().isdisjoint(result_names(problem))


def _differs(a: Any, b: Any) -> bool:
    """Whether these are two measurements, and different ones."""
    return all(type(x) in (int, float) and has_value(x) for x in (a, b)) and not same(a, b)


def _fit(problem: Problem, row: Row, known: Evaluation) -> int | None:
    """How the row fits a known run of its design; None if it tells of another run."""
    tied = known is row.trial
    if known.status == "pending" and tied:
        return _SAYS_MORE
    if _is_unrun(problem, row):
        return _SAYS_LESS
    ours, theirs = _results(problem, row.outputs), _results(problem, known.outputs)
    if not all(same(row.outputs[name], theirs[name]) for name in row.outputs.keys() & theirs):
        return None
    status, _ = _verdict(problem, row, waiting=True)  # pending, if it only lacks results
    within = ours.keys() <= theirs.keys()
    if known.status == "pending":
        return _SAYS_LESS if within and status == "pending" else _SAYS_MORE
    if not tied and any(_differs(x, known.outputs.get(name)) for name, x in row.outputs.items()):
        return None
    if status == "pending" and within:
        return _SAYS_LESS
    if ours.keys() == theirs.keys():
        return _EQUAL if status == known.status else None
    incomplete = known.status == "ok" or known.reason.startswith(_MISSING)
    if status == "failed" and known.status == "ok":
        # An export from before the run was retried, or from after it was excluded.
        return _SAYS_LESS if tied and row.origin else None
    if within:
        return None if status == "failed" and incomplete and not tied else _SAYS_LESS
    return _SAYS_MORE if incomplete and (tied or ours.keys() & theirs.keys()) else None


def _verdict(problem: Problem, row: Row, *, waiting: bool = False) -> tuple[Status, str]:
    """A row's status and reason. One that is `waiting` stays pending while results are missing."""
    if _is_unrun(problem, row):
        return Status.PENDING, row.reason
    failure = problem.fault(row.design, row.outputs)
    fault = failure.reason if failure else None
    if row.status == "failed":
        return Status.FAILED, row.reason or ("" if row.origin else "marked as failed")
    if fault is None or (row.origin and row.status == "ok"):  # run before an output was needed
        return Status.OK, row.reason
    for name in problem.outputs:  # a bad value says more than a missing one
        if fault and isinstance(value := row.outputs.get(name), float) and not math.isfinite(value):
            fault = f"{name} is {value!r}"
            break
    if (waiting or row.status == "pending") and fault.startswith(_MISSING):
        return Status.PENDING, row.reason
    return Status.FAILED, f"{fault}; {row.reason}" if row.reason else fault


def updated(problem: Problem, row: Row, known: Evaluation) -> Evaluation:
    """The evaluation with what the row says of it."""
    status, reason = _verdict(problem, row, waiting=known.status == "pending")
    return replace(known, design=row.design, outputs=row.outputs, status=status, reason=reason)


def _merged(problem: Problem, row: Row, known: Evaluation, fit: int) -> Evaluation:
    """The evaluation with whatever the row knows and it does not."""
    waiting, tied = known.status == "pending", known is row.trial
    outputs = dict(known.outputs)
    for name, value in row.outputs.items():
        old = outputs.get(name)
        remark = tied and isinstance(old, str) and isinstance(value, str)
        if name == "id" and not known.added:
            continue
        if not has_value(value):
            if waiting:
                outputs.setdefault(name, value)
        elif not has_value(old) or ((waiting or remark) and not same(value, old)):
            outputs[name] = value
    if fit != _SAYS_MORE:
        reason = known.reason or (row.reason if fit == _EQUAL else "")
        return replace(known, outputs=outputs, reason=reason)
    row = replace(row, design=known.design, outputs=outputs)
    if known.status == "ok":
        return replace(known, outputs=outputs)
    if not waiting and row.reason == known.reason:  # the old verdict, repeated in an export
        row.status = row.reason = ""
    after = updated(problem, row, known)
    return replace(after, reason=row.reason or known.reason) if after.status == "pending" else after


def _pair(
    problem: Problem,
    rows: list[Row],
    buckets: list[Hashable],
    free: dict[Hashable, dict[int, Evaluation]],
) -> tuple[dict[int, tuple[Evaluation, int]], set[int]]:
    """Each row's evaluation and fit, by row index, and the rows that say less than a known run.

    A paired evaluation leaves `free`.
    """

    def fit(row: Row, known: Evaluation) -> int | None:
        close = known is row.trial or all(same(x, known.design[k]) for k, x in row.design.items())
        return _fit(problem, row, known) if close else None

    everyone = {bucket: list(free[bucket].values()) for bucket in set(buckets)}
    paired: dict[int, tuple[Evaluation, int]] = {}
    covered, fits = set(), []
    for index in sorted(range(len(rows)), key=lambda index: not rows[index].trial):
        row, left = rows[index], free[buckets[index]]
        own = [row.trial] if row.trial and row.trial.id in left else []
        if equal := next((k for k in own or left.values() if fit(row, k) == _EQUAL), None):
            paired[index] = left.pop(equal.id), _EQUAL
            continue
        found = [(fit(row, known), known) for known in everyone[buckets[index]]]
        if any(how == _SAYS_LESS or (how == _EQUAL and k.status != "ok") for how, k in found):
            covered.add(index)
        # A row without results gives way to one with results; then a row with an id goes first.
        fits += [
            (_is_unrun(problem, row), known is not row.trial, how, index, known.id)
            for how, known in found
            if how is not None and (how != _SAYS_MORE or known is row.trial or index not in covered)
        ]
    for _, _, how, index, known_id in sorted(fits):
        if index not in paired and known_id in free[buckets[index]]:
            paired[index] = free[buckets[index]].pop(known_id), how
    return paired, covered


def plan(sheet: Sheet, evaluations: Sequence[Evaluation]) -> Plan:
    """Sort the rows into new, known and changed ones."""
    problem, rows, result = sheet.problem, sheet.rows, Plan()
    free: dict[Hashable, dict[int, Evaluation]] = defaultdict(dict)
    for one in evaluations:
        free[_bucket(problem, one.design)][one.id] = one
    tried = set(free)
    for row in rows:
        if row.trial:
            row.design = row.trial.design
    buckets = [_bucket(problem, row.design) for row in rows]
    paired, covered = _pair(problem, rows, buckets, free)

    unrun = [_is_unrun(problem, row) for row in rows]
    tried |= {bucket for bucket, empty in zip(buckets, unrun, strict=True) if not empty}
    for index, (row, bucket) in enumerate(zip(rows, buckets, strict=True)):
        if index in paired:
            known, fit = paired[index]
            after = _merged(problem, row, known, fit)
            if after == known:
                result.known.append(known)
            else:
                result.changed.append((known, after))
        elif index in covered or (unrun[index] and bucket in tried):
            result.repeated += 1
        elif row.trial and free[bucket].pop(row.trial.id, None):
            result.conflicts.append(row)
        else:
            add_new(problem, row, result)
            tried.add(bucket)
    return result


def add_new(problem: Problem, row: Row, result: Plan) -> None:
    """Plan a row as an earlier result or, if it has none, as a design to run."""
    status, reason = _verdict(problem, row)
    pending = status == "pending"
    if why := problem.allows(row.design):
        (result.barred if pending else result.outside).append(f"{row.where} ({why})")
    if not (pending and why):
        origin = row.origin or ("queued" if pending else "added")
        result.new.append(
            Evaluation(0, row.design, row.outputs, status, origin, reason, added=not pending)
        )
