"""Choosing one design from the front: its knee, or by weights, under further limits.

Z  (n, m)  objectives scaled over the front, from 0 (its best) to 1 (its worst). Units and
           directions are gone from Z, so they cannot sway a choice.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from saea.checks import in_order
from saea.errors import InputError, SaeaError
from saea.problem.assessment import ByCase, nondominated
from saea.problem.cases import Scope
from saea.problem.constraints import Limit, read_constraint
from saea.problem.frame import ARRAYS, RunFrame, row_of
from saea.problem.problem import Constraint, Problem, as_list
from saea.problem.quantities import Expression, FunctionQuantity
from saea.problem.variables import Array, Mask
from saea.record import RESERVED
from saea.results.analysis import Analysis
from saea.results.yields import Yields
from saea.search.responses import Responses
from saea.text import count, listing, show

Weights = Mapping[str, float] | Sequence[float] | None
Where = Constraint | Iterable[Constraint] | None

BULGE = 0.05  # a front that bends less than this, in Z, is straight for practical purposes
END = 0.9  # a design this far along any objective is an end of the front, not a knee
TIE = 1e-9  # scores this close are equal, so that a change of units cannot break a tie


class Pick(NamedTuple):
    row: int  # of the evaluations
    why: str
    smoothed: dict[str, float]  # the noisy responses at that run, without their noise


class Standing(NamedTuple):
    """What a choice starts from, with a row per design."""

    F: Array  # minimised, and smoothed where there is noise
    safe: Mask  # the problem's limits hold without the noise too
    wanted: Mask  # within every objective's `worst`


def standing(study: Analysis) -> Standing:
    problem = study.problem
    measured = zip(problem.objectives, study.assessment.objectives.T, strict=True)
    columns = [study.smoothed.get(name, y) for name, y in measured]
    # Without objectives all designs are equal, so the earliest is chosen.
    F = np.column_stack(columns) * problem.signs if columns else np.zeros((len(study.records), 1))
    objectives = problem.objectives.values()
    worst = [np.inf if one.worst is None else one.sign * one.worst for one in objectives]
    wanted = np.all(F[:, : len(worst)] <= worst, axis=1)
    return Standing(F, _hold_without_noise(study, problem.limits), wanted)


def choose(study: Analysis, weights: Weights = None, where: Where = None) -> Pick:
    """The best compromise among the feasible evaluations that meet `where`.

    Without `weights` and `where`, it is among those that meet `stop_when`, if any does.
    Noisy responses are judged by their smoothed values, or else the luckiest run would win.
    """
    if weights is not None and not study.problem.objectives:
        raise InputError("this study has no objectives, so there is nothing to weigh")
    shares = None if weights is None else _shares(weights, list(study.problem.objectives))
    further = _further_limits(study, where)
    allowed = _allowed(study, further)
    is_narrowed = (allowed != study.assessment.feasible).any()
    if aims := shares is None and not further and study.on_target.any():
        allowed = study.on_target
    F, safe, wanted = standing(study)
    safe = safe & allowed & _hold_without_noise(study, further)
    candidates = safe if safe.any() else allowed
    if study.yields:
        candidates = study.yields.preferred(candidates)
    wanted = wanted & candidates
    rows = np.flatnonzero(wanted if wanted.any() else candidates)
    rows = rows[nondominated(F[rows], keep_equal=True)]
    best, why = _compromise(study, _scaled(F[rows]), shares, int(candidates.sum()))
    row = int(rows[best])
    if is_narrowed:
        why += ", within the given limits"
    if aims and study.stop_when and allowed.sum() > 1:
        why += ", among those that meet stop_when"
    elif aims and study.stop_when:
        why = f"the only feasible {study.unit} that meets stop_when"
    if not wanted.any():
        why += "; none lies in the region of interest"
    if study.yields:
        why += f". {_about_yield(study.problem, study.yields, row)}"
    smoothed = {name: float(y[row]) for name, y in study.smoothed.items()}
    if smoothed:
        values = listing(f"{name} = {show(value)}" for name, value in smoothed.items())
        why += f". The runs show noise, so the choice goes by smoothed values: here {values}"
    if not safe.any():
        why += ". By those no run meets the limits, so this one may owe that to luck"
    return Pick(row, why, smoothed)


def _compromise(study: Analysis, Z: Array, shares: Array | None, of: int) -> tuple[int, str]:
    """The row of Z to take, and why. Z holds the best `of` so many designs."""
    names, among = list(study.problem.objectives), count(len(Z), "best design")
    if not names:
        first = f"the first of {count(of, study.unit)} that meet" if of > 1 else "it meets"
        return 0, f"{first} every limit"
    if len(names) == 1:
        return 0, f"the best {names[0]} of {count(of, f'feasible {study.unit}')}"
    if not Z.any():
        return 0, f"no other feasible {study.unit} is better in any objective"
    if shares is not None:
        return _balanced(Z, shares), f"the closest match to the weights among the {among}"
    if (knee := _knee(Z)) is not None:
        return knee, f"the knee of the {among}, past which a small gain costs a lot"
    return _balanced(Z, np.ones(len(names))), f"the most balanced of the {among}"


def _about_yield(problem: Problem, yields: Yields, row: int) -> str:
    least, counted = f"{100 * yields.least:g} %", yields.counted[row]
    if np.isnan(counted):
        return "There are too few results to predict a yield, so the tolerances played no part"
    if counted >= yields.least:
        rule = f"Only designs that reach a yield of {least} count"
    else:
        rule = f"None reaches a yield of {least}, so only those that come closest count"
    words = f"{rule}; this one has a {yields.in_words(row)}"
    if unseen := [name for name in problem.toleranced if name in problem.space.fixed]:
        words += f". The prediction leaves out {listing(unseen)}, which no run has varied"
    return words


def _scaled(F: Array) -> Array:
    half = F / 2  # the difference of two floats may overflow, but not that of their halves
    span = np.ptp(half, axis=0)
    return (half - half.min(axis=0)) / np.where(span > 0, span, 1)


def _knee(Z: Array) -> int | None:
    """The design that bulges furthest towards the ideal; None on a straight or concave front."""
    total = Z.sum(axis=1)
    knee = _least(total, Z.max(axis=1))
    ends = [_least(column, total) for column in Z.T if column.any()]
    level = total[ends].min()
    # Past two objectives the ends lie anywhere on the rim, so the middle must bulge as well.
    if len(ends) > 2 and total[_balanced(Z, np.ones(Z.shape[1]))] > level:
        return None
    return knee if level - total[knee] > BULGE and Z[knee].max() < END else None


def _balanced(Z: Array, weights: Array) -> int:
    """The smallest weighted shortfall. Unlike a weighted sum, it reaches concave parts too."""
    return _least((Z * weights).max(axis=1), Z.sum(axis=1))


def _least(*scores: Array) -> int:
    """The lowest first score; ties go to the next score, and at last to the earliest run."""
    rows = np.arange(len(scores[0]))
    for score in scores:
        rows = rows[score[rows] <= score[rows].min() + TIE]
    return int(rows[0])


def _shares(weights: Mapping[str, float] | Sequence[float], names: list[str]) -> Array:
    shares = np.array(in_order(weights, names, "the weights", default=0))
    if shares.min() < 0 or not shares.any():
        raise InputError(
            f"weights say how much each objective matters, whatever its direction: none may be "
            f"negative and one must be above zero, got {listing(map(show, shares), len(names))}"
        )
    return shares / shares.max()


def _further_limits(study: Analysis, where: Where) -> list[Limit]:
    rows = np.flatnonzero(study.assessment.feasible)
    if not len(rows):
        raise SaeaError(f"There is nothing to pick. {study.why_no_front()}")
    if where is None:
        return []
    return [one for given in as_list(where) for one in _limits(study, given, int(rows[0]))]


def _hold_without_noise(study: Analysis, limits: list[Limit]) -> Mask:
    """The runs at which every limit on a noisy response holds for the smoothed value."""
    responses, hold = Responses(study.problem), np.ones(len(study.records), dtype=bool)
    described = list(zip(responses.names, responses.quantities, responses.scopes, strict=True))
    for limit in limits:
        text, on_columns = limit.quantity.text, limit.scope == Scope()
        for name, quantity, scope in described:
            alike = (quantity.text, scope) == (text, limit.scope) or (on_columns and name == text)
            if alike and name in study.smoothed:
                hold &= limit.margin(study.smoothed[name]) <= 0
    return hold


def _allowed(study: Analysis, limits: list[Limit]) -> Mask:
    """The feasible runs that meet every further limit, as measured."""
    feasible = study.assessment.feasible
    if not limits:
        return feasible
    rows = np.flatnonzero(feasible).tolist()
    results = [_with_curves(study, row) for row in rows]
    designs = [study.records[row].design for row in rows]
    frame, met = RunFrame(designs, results), np.ones(len(rows), dtype=bool)
    for limit in limits:
        if limit.scope.cases not in ((), ("",)):
            values = _in_worst_case(study, limit, rows)
        else:
            _check_names(limit, study.columns, study)
            values = limit.quantity(frame)
        if isinstance(limit.quantity, Expression) and np.isnan(values).all():
            complaint = limit.quantity.complaint(designs[0], results[0])
            if complaint:
                raise InputError(f"{limit.label!r} fits no feasible run: {complaint}")
        margins = np.where(met, limit.margin(values), np.nan)
        if not (margins <= 0).any():
            others = "" if met.all() else " together with the limits before it"
            nearest = ""
            if limit.quantity.plain and np.isfinite(margins).any():
                i = np.nanargmin(margins)
                nearest = (
                    f" The nearest is {study.unit} {results[i]['id']}, with "
                    f"{limit.quantity.text} = {show(values[i], 6)}."
                )
            raise SaeaError(
                f"No feasible {study.unit} meets {limit.label!r}{others}.{nearest} Loosen the "
                "limit, or add it to the study's constraints and run on."
            )
        met = margins <= 0
    return np.isin(np.arange(len(feasible)), np.compress(met, rows))


def _in_worst_case(study: Analysis, limit: Limit, rows: list[int]) -> Array:
    """The limited quantity in the case with the least room, of those that give it."""
    records = [study.records[row] for row in rows]
    _check_names(
        limit, {name for one in records for run in one.runs for name in run.outputs}, study
    )
    values = ByCase(study.problem, records).values(limit.quantity, limit.scope)
    worst = np.nan_to_num(limit.margin(values), nan=-np.inf).argmax(axis=1)
    return values[np.arange(len(rows)), worst]


def _check_names(limit: Limit, known: Container[str], study: Analysis) -> None:
    if unknown := [name for name in limit.quantity.outputs if name not in known]:
        raise InputError(
            f"{limit.label!r} names {unknown[0]!r}, which is not in the results. "
            f"They hold {listing(study.columns, 40)}"
        )


def _with_curves(study: Analysis, row: int) -> dict[str, Any]:
    """A row of the results, in which a table's column is whole again."""
    objectives = study.problem.objectives
    taken = {*RESERVED, *(name for name in objectives if objectives[name].expression)}
    outputs = study.records[row].outputs.items()
    return study.row(row) | {k: x for k, x in outputs if type(x) in ARRAYS and k not in taken}


def _limits(study: Analysis, given: Constraint, row: int) -> list[Limit]:
    if callable(given):
        label = getattr(given, "__name__", "where")
        probe = row_of(study.records[row].design, _with_curves(study, row))
        return [Limit(label, FunctionQuantity(given, label, [probe]))]
    if not isinstance(given, str):
        raise InputError(f"where takes text such as 'mass <= 5' or a function, got {given!r}")
    constants = dict(study.problem.constants)
    if "pi" in study.columns:
        constants.pop("pi", None)
    problem, text = study.problem, given.strip()
    limits = read_constraint(text, problem.variables, constants, study.columns)
    names = {name for limit in limits for name in limit.quantity.outputs}
    if problem.cases and not names <= study.columns.keys():  # then it must hold in every case
        return problem.read_limits(text)
    return limits
