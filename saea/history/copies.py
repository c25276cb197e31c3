"""Copies of a design as built, whose true runs measure its yield. They cost the budget nothing."""

import numpy as np

from saea.checks import whole
from saea.errors import InputError
from saea.history.contents import Retirement
from saea.history.history import History
from saea.record import Run, RunKey, Status

MOST_RUNS = 10_000  # of one verification: 50 copies in each of the most cases
ORIGIN = "as built"
_ROUNDING = 0.3  # of a deviation; a deck that rounds by so much widens the scatter by 4 %


def queue_copies(history: History, id: int, n: int) -> None:
    """See to it that the trial has n copies, in every case.

    The draws depend on the seed and the id alone, so a larger n adds to the earlier copies.
    """
    problem, n = history.problem, whole(n, "n", 1)
    _check(history, id, n)
    ids = history.copies_of(id)[:n]
    known = {problem.key(history.trials[copy].design) for copy in ids}
    rng = np.random.default_rng([history.setup.seed, id])
    normal = rng.standard_normal((n, len(problem.toleranced)))
    for design in problem.scatter([history.trials[id].design], normal):
        if len(ids) < n and problem.key(design) not in known:
            first = Run(0, case=problem.needed_cases[0], cost=0)
            ids.append(history.add(design, ORIGIN, first, copy_of=id).trial)
    for copy in ids:
        _queue(history, copy)


def unfinished_runs(history: History, id: int, n: int) -> set[RunKey]:
    """Those of the trial's first n copies."""
    copies = set(history.copies_of(id)[:n])
    return {key for key in history.queued | history.out if key.trial in copies}


def _check(history: History, id: int, n: int) -> None:
    problem, trial = history.problem, history.trials[id]
    if all(trial.design[name] is None for name in problem.toleranced):
        raise InputError(
            f"no variable of design {id} has a tolerance, so every copy would be the same. Give "
            "one, such as tolerance = 0.1"
        )
    if trial.copy_of:
        raise InputError(f"{id} is a copy of design {trial.copy_of}; verify that one")
    [evaluation] = [one for one in history.evaluations if one.id == id]
    if evaluation.status is not Status.OK:
        why = evaluation.reason or "it is still pending"
        raise InputError(f"design {id} has no full result ({why}), so it cannot be verified")
    for name, rounding in problem.space.roundings.items():
        if name in problem.toleranced and (value := trial.design[name]) is not None:
            deviation = problem.variables[name].deviation(np.array(float(value)))
            built = value + deviation * np.linspace(-2, 2, 101)
            if np.std(rounding.read_back(built) - built) > _ROUNDING * deviation:
                raise InputError(
                    f"the simulator gets {name} with too few digits to show its tolerance. Give "
                    "its placeholder a finer format, and keep the stored results"
                )
    if (runs := n * len(problem.needed_cases)) > MOST_RUNS:
        raise InputError(f"{n:,} copies take {runs:,} runs, and the limit is {MOST_RUNS:,}")


def _queue(history: History, id: int) -> None:
    """A copy that breaks a rule must not be simulated, and is a miss without that."""
    rules = history.problem.broken_rules(history.trials[id].design)
    broken = f"it breaks the rule {rules[0].label!r}" if rules else ""
    for case in history.problem.needed_cases:
        key, run = RunKey(id, case), Run(id, case=case, cost=0)
        if history.lacks(key) and not history.is_ruled_out(id):
            history.put(run)
        if history.lacks(key):
            continue
        if broken and key in history.queued:
            history.put(run._replace(status=Status.STOPPED, reason=broken, added=True))
        elif not broken and history.run(key).status is Status.STOPPED:
            history.requeue(key, Retirement.RESUMED)
