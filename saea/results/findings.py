"""What the evaluations say about a study: its progress, and what holds the front back."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from saea.problem.variables import Array, Choice, Indices, Variable
from saea.results import hypervolume
from saea.text import count, listing, percent, show

if TYPE_CHECKING:
    from saea.api.result import Result

KINDS = ("front", "dominated", "infeasible", "failed", "pending")

FEW_RUNS = 20  # fewer are mostly the opening sample, which says nothing of the search
WINDOW = 0.25  # the share of the latest runs whose gain is taken as a guide to the next
LIKELY, UNLIKELY = 0.02, 0.005  # gains in the window above and below which the answer is clear
AT_BOUND = 0.01  # of a continuous variable's range
AT_LIMIT = 0.05  # of the range of a constraint's margin, outliers left out
# Numbers and paths differ from run to run, but an exit code names a kind of failure.
_PARTICULARS = re.compile(
    r"(\b(?:code|status|signal) -?\d+)|(?<![\w.])-?\d[\w.+-]*|(?:/[^\s/]+){2,}"
)


@dataclass(frozen=True)
class Outlook:
    """Whether more budget is likely to pay."""

    verdict: str
    evidence: str


def kinds(result: "Result") -> list[str]:
    """Each run's place among `KINDS`."""
    assessment, status = result.assessment, np.array([one.status for one in result.records], str)
    tests = [assessment.front, assessment.feasible, status == "ok", status == "failed"]
    return np.select(tests, KINDS[:-1], KINDS[-1]).tolist()


def finished_rows(result: "Result") -> Indices:
    return np.flatnonzero([one.status != "pending" for one in result.records])


def progress(result: "Result", counts: Indices) -> Array:
    """The hypervolume after so many finished runs; with one objective, its best value."""
    rows, objectives = finished_rows(result), result.problem.objectives.values()
    F = np.where(result.assessment.feasible[rows, None], result.assessment.F[rows], np.nan)
    signs = np.array([one.sign for one in objectives])
    if len(signs) == 1:
        return signs * np.fmin.accumulate(F[:, 0])[counts - 1]
    return hypervolume.growth(F, signs * list(result.reference.values()), counts)


def outlook(result: "Result") -> Outlook:
    """Judge the runs to come by what the latest ones gained."""
    rows, assessment = finished_rows(result), result.assessment
    problem, inside = result.problem, rows[assessment.inside[rows]]
    size = problem.space.size
    if len(inside) >= size and len({problem.key(result.records[i].design) for i in inside}) >= size:
        return Outlook("No", "Every design has been tried.")
    paid = sum(not result.records[row].added for row in rows)
    if paid < FEW_RUNS:
        return Outlook("Too early to say", f"A trend takes at least {FEW_RUNS} finished runs.")
    window = round(WINDOW * paid)
    latest, counts = f"The last {count(window, 'run')}", np.array([len(rows) - window, len(rows)])
    if not assessment.feasible.any():
        before, now = (assessment.violation[rows[:k]].min() for k in counts)
        if now < (1 - LIKELY) * before:
            return Outlook("Perhaps", f"{latest} came closer to meeting the constraints.")
        remedy = "Loosen a constraint or widen a bound" if now < np.inf else "Mend the failures"
        return Outlook("Unlikely", f"{latest} came no closer to a feasible design. {remedy}.")
    before, now = progress(result, counts)
    if len(result.problem.objectives) > 1:
        if now == 0:
            return Outlook("Perhaps", "No feasible run has reached the region of interest yet.")
        gain = 1 - before / now
        evidence = f"{latest} added {percent(gain)} of the front's hypervolume."
    elif np.isnan(before):
        gain, evidence = 1, f"{latest} found the first feasible designs."
    elif before == now:
        gain, evidence = 0, f"{latest} found nothing better."
    else:
        start = np.median(assessment.objectives[assessment.feasible][: FEW_RUNS // 2])
        gain = abs(before - now) / max(abs(start - now), abs(before - now))
        evidence = (
            f"{latest} took the best value from {show(before, 6)} to {show(now, 6)}, which is "
            f"{percent(gain)} of the gain since the first feasible runs."
        )
    verdict = "Likely" if gain >= LIKELY else "Perhaps a little" if gain >= UNLIKELY else "Unlikely"
    return Outlook(verdict, evidence)


def constraints(result: "Result") -> list[dict[str, Any]]:
    """A row per constraint: how often it is broken, and whether it holds the front back."""
    assessment, rows = result.assessment, []
    complete = np.isfinite(assessment.violation) & assessment.inside
    F, front = assessment.F[complete], assessment.F[assessment.front]
    broken = assessment.margins[complete] > 0
    for j, label in enumerate(result.problem.constraints):
        row: dict[str, Any] = {"Constraint": label, "Runs that break it": int(broken[:, j].sum())}
        if len(front):
            alone = F[broken[:, j] & (broken.sum(axis=1) == 1)]
            lost = sum(not (front <= point).all(axis=1).any() for point in alone)
            margins, room = (
                assessment.margins[complete, j],
                -assessment.margins[assessment.front, j],
            )
            graded = not np.isin(margins, (-1, 1)).all()  # a yes or no has no distance
            share = graded * np.mean(room <= AT_LIMIT * np.ptp(np.quantile(margins, [0.1, 0.9])))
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
    return "Yes" if share >= 0.5 else "In part" if share >= 0.1 or felt else "No"


def bounds(result: "Result") -> list[dict[str, Any]]:
    """A row per free variable: the values that the front uses, and whether it sits at a bound."""
    space = result.problem.space
    designs = [result.records[row].design for row in result.front_rows]
    return [
        {"Variable": name} | _usage(variable, [design[name] for design in designs])
        for name, variable in zip(space.names, space.variables, strict=True)
    ]


def _usage(variable: Variable, values: list[Any]) -> dict[str, str]:
    if isinstance(variable, Choice):
        used = [option for option in variable.options if option in values]
        return {
            "Allowed": listing(variable.options),
            "On the front": listing(used),
            "At a bound": "",
            "Binds": "",
        }
    unit = variable.to_unit(np.array(values, dtype=float))
    # A discrete value lies in the middle of its share of the unit interval.
    ends = variable.to_unit(variable.from_unit(np.array([0.0, 1.0])))
    slack = AT_BOUND if variable.levels is None else 0
    shares = {"lower": np.mean(unit <= ends[0] + slack), "upper": np.mean(unit >= ends[1] - slack)}
    return {
        "Allowed": span([variable.low, variable.high]),
        "On the front": span(values),
        "At a bound": listing(f"{end}: {percent(x)}" for end, x in shares.items() if x),
        "Binds": _binds(max(shares.values())),
    }


def span(values: Any) -> str:
    return " to ".join(dict.fromkeys([show(min(values)), show(max(values))]))


def failures(result: "Result") -> list[dict[str, Any]]:
    """A row per kind of failure, the commonest first."""
    groups = defaultdict(list)
    for one in result.records:
        if one.status == "failed":
            groups[_PARTICULARS.sub(lambda match: match[1] or "#", one.reason)].append(one)
    return [
        {
            "Count": len(runs),
            "Reason, as first given": runs[0].reason,
            "Runs": listing(one.id for one in runs),
        }
        for runs in sorted(groups.values(), key=len, reverse=True)
    ]
