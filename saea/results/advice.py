"""Whether more budget will pay, judged by the two halves of what a study has spent.

That the later half gained little proves nothing: a search in a stall gains little too. A search
that has arrived also keeps coming back, so that its later half alone reaches the same result.
"""

from typing import NamedTuple

import numpy as np

from saea.problem.variables import Array, Indices
from saea.record import Origin, Status
from saea.results import hypervolume
from saea.results.analysis import Analysis, RunKind
from saea.text import count, listing, percent, show

FEW_RUNS = 20  # fewer say nothing of the search
# The runs that no search chose.
SAMPLED = (Origin.INITIAL, Origin.SOURCE, Origin.SPACE_FILLING, "queued", "baseline")
FIRST_RUNS = 10  # feasible ones, from whose median a single objective's gain is counted
RELIABLE = 0.1  # of the variance: a validation error below it is small next to the trade-off
EXACT = 1e-6  # models this good lead to the optimum at once, and the later runs go elsewhere
# Shares of what a study has gained. experiments/advice.py measures how well they judge.
LIKELY = 0.1  # if the later half gained this, doubling the budget adds about a third as much
SETTLED = 0.02  # of the hypervolume, or of the least violation
SETTLED_VALUE = 1e-6  # with one objective, nearly all the gain lies in leaving the first runs


class BudgetAdvice(NamedTuple):
    """Whether more budget is likely to pay."""

    verdict: str
    evidence: str


class Trend(NamedTuple):
    """What each half of the runs adds to the other, as a share of the result."""

    earlier: float
    later: float
    settled: float  # a smaller share counts as nothing
    words: str  # what the later half did


def budget_advice(study: Analysis) -> BudgetAdvice:
    """Unlikely if neither half of the runs adds to the other, and the models are reliable."""
    rows, assessment, problem = study.finished_rows, study.assessment, study.problem
    if study.met_row is not None:
        return BudgetAdvice("No need", f"A design meets {study.target}, which ends the study.")
    tried = [row for row in rows if assessment.inside[row] and study.kinds[row] != RunKind.PARTIAL]
    size = problem.space.size
    if len(tried) >= size and len({problem.key(study.records[i].design) for i in tried}) >= size:
        return BudgetAdvice("No", "Every design has been tried.")
    costs = np.array([run.cost for run in study.paid_runs], dtype=float)
    if len(costs) < FEW_RUNS:
        return BudgetAdvice("Too early to say", f"A trend takes at least {FEW_RUNS} finished runs.")
    if not np.isfinite(assessment.violation).any():
        return _without_results(study)
    half = costs.sum() / 2
    is_later = np.cumsum(costs) > half
    searched = np.array([run.origin not in SAMPLED for run in study.paid_runs])
    if costs[searched].sum() < half:
        evidence = "Most of the runs are a sample, which says nothing of what a search will find."
        return BudgetAdvice("Too early to say", evidence)
    paid = {run.id for run in study.paid_runs}
    later = rows[(study.spent_by[rows] > half) & [study.records[row].id in paid for row in rows]]
    earlier = np.setdiff1d(rows, later)
    if not assessment.feasible.any():
        trend = _violation_trend(study, earlier, later)
    elif not problem.objectives:
        return BudgetAdvice("Perhaps", "Some designs are feasible, but none ends the study yet.")
    elif len(problem.objectives) == 1:
        trend = _value_trend(study, earlier, later)
    elif (_reference(study) > _feasible(study)).all(axis=1).any():
        trend = _volume_trend(study, earlier, later)
    else:
        return BudgetAdvice("Perhaps", "No feasible run has reached the region of interest yet.")
    return _judge(study, trend, f"The last {count(int(is_later.sum()), 'run')} {trend.words}")


def _without_results(study: Analysis) -> BudgetAdvice:
    """No design has all its results."""
    under_way = any(one.runs and one.status == Status.PENDING for one in study.records)
    if under_way or RunKind.PARTIAL in study.kinds:
        return BudgetAdvice("Likely", "No design has had all the runs that it needs.")
    if len(study.assessment.misses):
        evidence = "Every design missed a limit before it had all its results."
        return BudgetAdvice("Perhaps", f"{evidence} That limit may be too tight.")
    return BudgetAdvice("Unlikely", "No run has given a result. Mend the failures.")


def _judge(study: Analysis, trend: Trend, seen: str) -> BudgetAdvice:
    feasible, yields = study.assessment.feasible.any(), study.yields
    if feasible and yields and (yields.counted[study.eligible] < yields.least).all():
        return BudgetAdvice("Perhaps", "No design reaches the yield that is asked for yet.")
    if trend.later >= LIKELY and feasible:
        return BudgetAdvice("Likely", f"{seen}.")
    if trend.later >= trend.settled:
        return BudgetAdvice("Perhaps", f"{seen}.")
    errors = _latest_errors(study)
    exact = bool(errors) and max(errors.values()) < EXACT
    if trend.earlier >= trend.settled and not exact:
        doubt = "they fall short of the runs before them, so the search may only have stalled"
        return BudgetAdvice("Perhaps", f"{seen}, but {doubt}.")
    rough = [name for name, error in errors.items() if error >= RELIABLE]
    if rough:
        doubt = f"the models follow {listing(rough)} only roughly, and may miss better designs"
        return BudgetAdvice("Perhaps", f"{seen}, but {doubt}.")
    remedy = "" if feasible else " Loosen a constraint or widen a bound."
    return BudgetAdvice("Unlikely", f"{seen}, and the search has settled.{remedy}")


def _latest_errors(study: Analysis) -> dict[str, float]:
    """Each model's validation error, as the search last found it. No model is fitted here."""
    refits = study.refits
    return {one.response: one.error for one in refits if one.evaluations == refits[-1].evaluations}


def _volume_trend(study: Analysis, earlier: Indices, later: Indices) -> Trend:
    F, reference = _feasible(study), _reference(study)

    def added(first: Indices, then: Indices) -> float:
        both = F[np.append(first, then)]
        return 1 - float(hypervolume.shares(both, reference, np.array([len(first)]))[0])

    gain = added(earlier, later)
    words = f"added {percent(gain)} of the front's hypervolume"
    return Trend(added(later, earlier), gain, SETTLED, words)


def _value_trend(study: Analysis, earlier: Indices, later: Indices) -> Trend:
    f, sign = _feasible(study)[:, 0], study.problem.signs[0]
    best, start = f.min(), 2 * np.median(f[study.eligible][:FIRST_RUNS] / 2)
    before = f[earlier].min(initial=np.inf)
    gain = _short_by(before, best, start)
    if np.isinf(before):
        words = "found the first feasible designs"
    elif before == best:
        words = "found nothing better"
    else:
        words = (
            f"took the best value from {show(sign * before, 6)} to {show(sign * best, 6)}, "
            f"which is {percent(gain)} of the gain since the first feasible runs"
        )
    return Trend(_short_by(f[later].min(initial=np.inf), best, start), gain, SETTLED_VALUE, words)


def _violation_trend(study: Analysis, earlier: Indices, later: Indices) -> Trend:
    violation = study.assessment.violation
    least = violation.min()
    gain = _short_by(violation[earlier].min(initial=np.inf), least, 2 * least)
    words = f"came {'closer' if gain >= SETTLED else 'no closer'} to meeting the constraints"
    return Trend(
        _short_by(violation[later].min(initial=np.inf), least, 2 * least), gain, SETTLED, words
    )


def _short_by(value: float, best: float, start: float) -> float:
    """The share of the way from `start` to `best` that `value` has left to go."""
    if value == best:
        return 0.0
    if value >= start:
        return 1.0
    return float((value / 2 - best / 2) / (start / 2 - best / 2))  # halves cannot overflow


def _feasible(study: Analysis) -> Array:
    """F, infinitely bad where a run is not feasible, or has too little yield."""
    return np.where(study.eligible[:, None], study.assessment.F, np.inf)


def _reference(study: Analysis) -> Array:
    return study.problem.signs * list(study.reference.values())
