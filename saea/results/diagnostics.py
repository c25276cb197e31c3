"""What the evaluations say about a study: its progress, and what holds the front back."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from saea.problem.variables import Array, Choice, Indices, Variable
from saea.record import Evaluation, Status
from saea.results import hypervolume
from saea.results.analysis import Analysis
from saea.text import listing, percent, show

AT_BOUND = 0.01  # of a continuous variable's range
AT_LIMIT = 0.05  # of the range of a constraint's margin, outliers left out
_ROUND_OFF = 1e-12  # of their size; values this close are one
_MOST_DIGITS = 15  # of a float that mean something
# Numbers and paths differ from run to run, but an exit code names a kind of failure.
_PARTICULARS = re.compile(
    r"(\b(?:code|status|signal) -?\d+)|(?<![\w.])-?\d[\w.+-]*|(?:[/\\][^\s/\\]+){2,}"
)


def progress(study: Analysis, counts: Indices) -> Array:
    """The share of the hypervolume after so many `finished_rows`; with one objective, its best."""
    rows, signs = study.finished_rows, study.problem.signs
    F = np.where(study.eligible[rows, None], study.assessment.F[rows], np.nan)
    if len(signs) == 1:
        return signs * np.fmin.accumulate(F[:, 0])[counts - 1]
    return hypervolume.shares(F, signs * list(study.reference.values()), counts)


def constraints(study: Analysis) -> list[dict[str, Any]]:
    """A row per constraint: how often it is broken, and whether it holds the front back."""
    assessment, rows = study.assessment, []
    complete = np.isfinite(assessment.violation) & assessment.inside
    F, front = assessment.F[complete], assessment.F[assessment.front]
    broken = assessment.margins[complete] > 0
    cut_short = [one.status in (Status.PARTIAL, Status.STOPPED) for one in study.records]
    breaches = (assessment.margins[complete | (assessment.inside & cut_short)] > 0).sum(axis=0)
    for j, label in enumerate(study.problem.constraints):
        row: dict[str, Any] = {"Constraint": label, "Runs that break it": int(breaches[j])}
        if len(front):
            alone = F[broken[:, j] & (broken.sum(axis=1) == 1)]
            lost = sum(not (front <= point).all(axis=1).any() for point in alone)
            margins = assessment.margins[complete, j]
            room = -assessment.margins[assessment.front, j]
            graded = not np.isin(margins, (-1, 1)).all()  # a yes or no has no distance
            at_limit = room / 2 <= AT_LIMIT * np.ptp(np.quantile(margins / 2, [0.1, 0.9]))
            share = at_limit.mean() if graded else 0
            row |= {
                "Kept off the front by it alone": lost,
                "Least room on the front": room.min() + 0.0 if graded else np.nan,
                "Front at the limit": percent(share) if graded else "",
                "Binds": _binds(share, bool(lost)),
            }
        rows.append(row)
    return rows


def _binds(share: float, felt: bool = False) -> str:
    """The verdict on a limit that this share of the front lies against."""
    if share >= 0.5:
        return "Yes"
    return "In part" if share >= 0.1 or felt else "No"


def bounds(study: Analysis) -> list[dict[str, Any]]:
    """A row per free variable: the values that the front uses, and whether it sits at a bound."""
    titles, rows = ("Variable", "Allowed", "On the front", "At a bound", "Binds"), []
    for name in study.problem.space.names:
        values = [study.columns[name][row] for row in study.front_rows]
        variable = study.problem.variables[name]
        if variable.when:
            values = [value for value in values if value is not None]
        rows.append([name, *_usage(variable, values)])
    return [dict(zip(titles, row, strict=True)) for row in rows]


def _usage(variable: Variable, values: list[Any]) -> list[str]:
    if isinstance(variable, Choice):
        used = listing(option for option in variable.options if option in values)
        return [listing(variable.options), used, "", ""]
    allowed = span([variable.low, variable.high])
    if not values:
        return [allowed, "inactive", "", ""]
    unit = variable.to_unit(np.array(values, dtype=float))
    # A discrete value lies in the middle of its share of the unit interval.
    ends = variable.to_unit(variable.from_unit(np.array([0.0, 1.0])))
    slack = AT_BOUND if variable.levels is None else 0
    shares = {"lower": np.mean(unit <= ends[0] + slack), "upper": np.mean(unit >= ends[1] - slack)}
    at_bound = listing(f"{end}: {percent(share)}" for end, share in shares.items() if share)
    return [allowed, span(values), at_bound, _binds(max(shares.values()))]


def span(values: Any) -> str:
    """'2 to 5', with enough digits to tell the ends apart."""
    low, high = min(values), max(values)
    if math.isclose(low, high, rel_tol=_ROUND_OFF):
        return show(low)
    apart = next(
        (n for n in range(1, _MOST_DIGITS) if f"{low:.{n}g}" != f"{high:.{n}g}"), _MOST_DIGITS
    )
    digits = max(4, apart + 2)
    return f"{show(low, digits)} to {show(high, digits)}"


def failures(study: Analysis) -> list[dict[str, Any]]:
    """A row per kind of failure, the commonest first."""
    groups = defaultdict(list)
    for one in study.run_records:
        if one.status == Status.FAILED:
            groups[_PARTICULARS.sub(lambda match: match[1] or "#", one.reason)].append(one)
    return [
        {
            "Count": len(runs),
            "Reason, as first given": runs[0].reason,
            "Runs": listing(map(_label, runs)),
        }
        for runs in sorted(groups.values(), key=len, reverse=True)
    ]


def _label(run: Evaluation) -> str:
    return "-".join(filter(None, [str(run.id), run.case, run.fidelity]))
