"""What a design gains over the baseline, and how the baseline and the target have fared."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from saea.problem.baseline import assumed
from saea.record import Status
from saea.results.analysis import Analysis, RunKind
from saea.text import listing, show

_LARGEST_SHARE = 10  # a larger change reads better as a difference


class Change(NamedTuple):
    """Of one objective. `sign` makes it one to minimise."""

    baseline: float
    value: float
    sign: float

    @property
    def difference(self) -> float:
        return self.value - self.baseline

    @property
    def percent(self) -> float:
        """Of the baseline's size; NaN if that is zero."""
        return 100 * (self.difference / abs(self.baseline)) if self.baseline else math.nan

    def __str__(self) -> str:
        if not self.difference:
            return "no change"
        size = show(abs(self.difference), 3)
        if abs(self.percent) < 100 * _LARGEST_SHARE and (self.value < 0) == (self.baseline < 0):
            size = f"{show(abs(self.percent), 3)} %"
        verdict = "better" if self.sign * self.difference < 0 else "worse"
        return f"{'+' if self.difference > 0 else '-'}{size}, {verdict}"


def changes(study: Analysis, row: int) -> dict[str, Change]:
    """By objective. Empty unless this design and the baseline both have full results."""
    base, assessment = study.baseline_row, study.assessment
    if base is None or not all(math.isfinite(assessment.violation[i]) for i in (base, row)):
        return {}
    values = assessment.objectives[base].tolist(), assessment.objectives[row].tolist()
    found = map(Change, *values, study.problem.signs.tolist())
    return dict(zip(study.problem.objectives, found, strict=True))


def change_columns(study: Analysis, row: int) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, change in changes(study, row).items():
        columns |= {f"{name}_change": change.difference, f"{name}_change_percent": change.percent}
    return columns


def about_the_baseline(study: Analysis) -> Iterator[str]:
    row = study.baseline_row
    if row is None:
        if study.baseline_values:
            yield "The baseline has not been run yet."
        return
    record, kind = study.records[row], study.kinds[row]
    words = f"The baseline is {study.unit} {record.id}."
    if names := assumed(study.problem, study.baseline_values, record.design):
        taken = listing(f"{name} = {show(record.design[name], 6)}" for name in names)
        words += f" It is taken to have {taken}, which it does not give."
    if kind == RunKind.FAILED:
        words += f" It failed, so nothing is compared with it: {record.reason.rstrip('.')}."
    elif record.status != Status.OK:
        words += " It has no full result yet."
    elif kind == RunKind.INFEASIBLE:
        why = study.shortfall(row)
        words += f" It is infeasible: {'it ' if why.startswith('misses') else ''}{why}."
    elif study.yields and (its_yield := study.yields.in_words(row)):
        words += f" It has a {its_yield}."
    yield words


def about_the_target(study: Analysis) -> Iterator[str]:
    target, row = study.target, study.met_row
    if not target or not len(study.finished_rows):
        return
    if row is not None:
        if target.texts:
            yield f"{study.unit.capitalize()} {study.met} is the first to meet {target}."
    elif target.met(study.records, study.assessment).any():
        yield f"No design that meets {target} is known to have enough yield."
    elif target.texts:
        yield target.fault(study.records) or f"No feasible {study.unit} meets {target} yet."


def why_nothing_runs(study: Analysis) -> str:
    """For a study that has met its target."""
    remedy = "tighten stop_when or take it out"
    if not study.problem.objectives:
        remedy = "tighten a limit or add an objective"
    who = f"{study.unit} {study.met}"
    return f"Nothing more is run, since {who} meets {study.target}. To go on, {remedy}."
