"""Did a run give what the problem needs, and what does a trial come to?"""

from collections.abc import Iterable, Sequence
from typing import Any

from saea.curves import Curve
from saea.problem.frame import is_column
from saea.problem.problem import Problem
from saea.record import Cause, Design, Evaluation, Run, Status, Trial

# A trial has the first of these that any of its runs has.
_DECISIVE = (Status.FAILED, Status.PENDING, Status.QUEUED, Status.OK)


def judge(problem: Problem, design: Design, run: Run) -> Run:
    """A run that has just ended, with its status. It fails if it has a cause or lacks outputs."""
    boxed = {name for name in problem.outputs if _is_boxed(run.outputs.get(name))}
    if boxed:
        run = _with_numbers(run, boxed - set(problem.curves))
    if fault := problem.fault(design, run.outputs):
        needed = run.outputs.keys() & set(problem.outputs)
        run = _with_numbers(run, needed - boxed)
        fault = problem.fault(design, run.outputs)
    if fault and not run.cause:
        run = run._replace(cause=fault.cause, reason=fault.reason)
    if values := problem.function_values(design, run.outputs):
        run = run._replace(function_values=values)
    if run.cause:
        return run._replace(status=Status.FAILED)
    return run._replace(status=Status.OK, message="")


def judge_again(problem: Problem, design: Design, run: Run) -> Run:
    """A stored run, under a problem that may have changed. A good run never fails by that."""
    if run.cause in (Cause.MISSING, Cause.INVALID) and not problem.fault(design, run.outputs):
        run = run._replace(status=Status.OK, cause=None, reason="")
    values = problem.function_values(design, run.outputs)
    if repr(values) != repr(run.function_values):  # as text, NaN equals NaN
        run = run._replace(function_values=values)
    return run


def evaluate(trial: Trial, runs: Sequence[Run]) -> Evaluation:
    """A trial is good once all its runs are. The outputs of a load case are `case.name`."""
    run = runs[0]
    outputs, seconds = run.outputs, run.seconds
    if len(runs) > 1 or run.case:
        run = min(runs, key=lambda one: _DECISIVE.index(one.status))
        outputs = {f"{one.case}.{name}": x for one in runs for name, x in one.outputs.items()}
        seconds = sum(one.seconds for one in runs)
    status = run.status if run.finished else Status.PENDING
    details = trial.origin, run.reason, run.added, run.folder, seconds, run.cause
    return Evaluation(trial.id, trial.design, outputs, status, *details)


def as_counted(run: Run, with_function_values: bool) -> Run:
    """An excluded run counts as a failure with no outputs."""
    if run.excluded is not None:
        reason = f"excluded: {run.excluded}" if run.excluded else "excluded"
        return run._replace(status=Status.FAILED, outputs={}, cause=Cause.EXCLUDED, reason=reason)
    if with_function_values:
        return run._replace(outputs=run.outputs | run.function_values)
    return run


def _is_boxed(value: Any) -> bool:
    return type(value) in (list, Curve) and len(value) == 1


def _with_numbers(run: Run, names: Iterable[str]) -> Run:
    return run._replace(outputs=run.outputs | {name: _number(run.outputs[name]) for name in names})


def _number(value: Any) -> Any:
    """The number in an array of one, or in text. Anything else stays as it is."""
    inner = value
    while _is_boxed(inner) and not is_column(inner):
        inner = next(iter(inner))
    try:
        return float(inner)
    except (TypeError, ValueError, OverflowError):
        return value
