"""Which trial is the baseline, and the runs that it needs before all others."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from saea.errors import InputError
from saea.history.contents import Retirement
from saea.history.history import History
from saea.problem.baseline import baseline_design, remarks
from saea.record import Run, RunKey, Status

ORIGIN = "baseline"


def set_baseline(history: History, values: Mapping[str, Any] | None) -> None:
    """With None the stored values hold. While they do, so does the trial, whatever the bounds."""
    setup, problem = history.setup, history.problem
    if values is None:
        values = {name: x for name, x in setup.baseline.items() if name in problem.variables}
        is_same = bool(values)
    else:
        is_same = values == setup.baseline
    if id := setup.baseline_id:
        design, fixed = history.trials[id].design, problem.space.fixed
        is_same &= all(design[name] in (fixed[name], None) for name in fixed.keys() - values.keys())
    if id and not is_same:
        unmade = sorted(history.queued_baseline - history.refunded())
        history.remove(unmade, Retirement.WITHDRAWN, "the baseline changed")
    if values != setup.baseline or (id and not is_same):
        history.setup = replace(history.setup, baseline=dict(values), baseline_id=id * is_same)


def find_baseline(history: History) -> int:
    """The id of the trial with the baseline's design; 0 if there is none yet."""
    setup, ids = history.setup, []
    if setup.baseline_id or not setup.baseline:
        return setup.baseline_id
    with suppress(InputError):  # the stored values may fit the problem no longer
        ids = history.trials_of(baseline_design(history.problem, setup.baseline))
    return min(ids, key=history.is_ruled_out, default=0)


def queue_baseline(history: History) -> list[str]:
    """Queue what it lacks in any case, at the last fidelity. Returns what to tell the user."""
    setup, problem, news = history.setup, history.problem, []
    if not setup.baseline:
        return []
    if not (id := find_baseline(history)):
        design = baseline_design(problem, setup.baseline)
        id = history.add(design, ORIGIN, Run(0, case=problem.needed_cases[0])).trial
        news = remarks(problem, setup.baseline, design)
    if id != setup.baseline_id:
        history.setup = replace(history.setup, baseline_id=id)
    keys = [RunKey(id, case) for case in problem.needed_cases]
    for key in keys:
        if not history.lacks(key) and history.run(key).status is Status.STOPPED:
            history.requeue(key, Retirement.RESUMED)
    for key in keys:
        if history.lacks(key) and not history.is_ruled_out(id):
            history.put(Run(id, case=key.case))
    return news
