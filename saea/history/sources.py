"""Results of other simulators that a study learns from. They never count as its own.

A study stores each source with all its variables and numbers, so that a later problem can still use
it, and matches it to the problem by name whenever it is opened.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from saea.curves import last_row
from saea.errors import InputError
from saea.problem.assessment import assess
from saea.problem.evaluation import evaluate
from saea.problem.problem import Problem
from saea.record import UNINFORMATIVE, Design, Evaluation, Outputs, Run, Status, Trial
from saea.text import listing

Sources = dict[str, list[Evaluation]]  # by label


def of_a_study(label: str, problem: Problem, evaluations: Sequence[Evaluation]) -> Sources:
    """A source for each of the study's fidelities, with its objectives among the outputs."""
    sources = {}
    for fidelity in ["", *problem.coarse]:
        trials = [
            evaluate(problem, Trial(one.id, one.design), runs)
            for one in evaluations
            if (runs := _telling_runs(one, fidelity))
        ]
        if not any(one.status is not Status.FAILED for one in trials):
            continue
        for one, values in zip(trials, assess(problem, trials).objectives.tolist(), strict=True):
            one.outputs = dict(zip(problem.objectives, values, strict=True)) | one.outputs
        sources[f"{label} ({fidelity})" if fidelity else label] = trials
    return sources


def _telling_runs(trial: Evaluation, fidelity: str) -> list[Run]:
    """Its runs at this fidelity that say something of the design, as if they were the truth."""
    return [
        Run(one.id, one.status, one.outputs, cause=one.cause, case=one.case)
        for one in trial.runs or [trial]
        if one.fidelity == fidelity
        and one.status not in (Status.PENDING, Status.PARTIAL)
        and one.cause not in UNINFORMATIVE
    ]


def to_keep(problem: Problem, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
    """As they are stored: with all numbers, but only the curves and text that the problem reads."""

    def outputs(given: Outputs) -> Outputs:
        values = {name: x if name in problem.curves else last_row(x) for name, x in given.items()}
        return {name: x for name, x in values.items() if _is_kept(x, name in problem.outputs)}

    def bare(one: Evaluation) -> Evaluation:
        runs = tuple(bare(run) for run in one.runs if run.case)
        details: dict[str, Any] = {"cause": one.cause, "runs": runs, "case": one.case}
        return Evaluation(one.id, one.design, outputs(one.outputs), one.status, **details)

    return list(map(bare, evaluations))


def _is_kept(value: Any, is_needed: bool) -> bool:
    return math.isfinite(value) if isinstance(value, float) else is_needed or type(value) is int


def matched(problem: Problem, label: str, source: Sequence[Evaluation]) -> list[Evaluation]:
    """The source in the variables that it shares with the problem. Raises if it is of no use."""
    if not source:
        raise InputError(f"{label} has no results to learn from")
    theirs = source[0].design
    shared = [name for name in problem.variables if name in theirs]
    if not shared:
        raise InputError(_no_match(label, "variable", theirs, problem.variables))
    runs = [run for one in source for run in (*one.runs, one)]
    given = dict.fromkeys(name for run in runs for name in run.outputs)
    goals = zip(problem.objectives, problem.goals, strict=True)
    wanted = dict.fromkeys([*problem.outputs, *(name for name, goal in goals if goal.simulated)])
    if not wanted.keys() & given:
        raise InputError(_no_match(label, "output or objective", given, wanted))
    evaluations, misfit = [], None
    has_gaps = any(None in one.design.values() for one in source)
    middle = problem.space.filled(problem.centre()) if has_gaps else {}
    for one in source:
        try:
            design = {name: _as_ours(problem, name, one.design, middle) for name in shared}
        except InputError as error:
            misfit = error
            continue
        own = tuple(replace(run, design=design) for run in one.runs)
        evaluations.append(replace(one, design=design, runs=own))
    if not evaluations:
        raise InputError(f"No design of {label} fits this study's variables: {misfit}")
    return evaluations


def _as_ours(problem: Problem, name: str, design: Design, middle: Design) -> Any:
    variable, value = problem.variables[name], design[name]
    if value is None and not variable.when:  # inactive there, so any value would have done
        return middle[name]
    if isinstance(value, float) and not hasattr(variable, "options"):
        return value  # a fraction tells of an integer too
    return variable.native(value, name)


def _no_match(label: str, what: str, theirs: Iterable[str], ours: Iterable[str]) -> str:
    return (
        f"{label} shares no {what} with this study. It has {listing(theirs) or 'none'}, and the "
        f"study has {listing(ours) or 'none'}. They are matched by name, so rename them or leave "
        "this source out"
    )


def usable(problem: Problem, sources: Sources) -> Sources:
    """Those of a study's sources that match the problem as it is now."""
    found = {}
    for label, source in sources.items():
        with suppress(InputError):
            found[label] = matched(problem, label, source)
    return found
