"""Did a run give what the problem needs, and what does a trial come to?"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from saea.curves import Curve
from saea.problem.frame import RunFrame, is_column
from saea.problem.problem import Problem
from saea.record import Cause, Design, Evaluation, Failure, Outputs, Run, Status, Trial
from saea.text import listing, show

TRUSTED = Status.OK, Status.STOPPED  # the runs whose outputs say something of their trial


def judge(problem: Problem, design: Design, run: Run) -> Run:
    """A run that has just ended, with its status.

    It fails if it has a cause, or lacks outputs without having been stopped early.
    """
    boxed = {name for name in problem.outputs if _is_boxed(run.outputs.get(name))}
    if boxed:
        run = _with_numbers(run, boxed - set(problem.curves))
    if fault := _fault(problem, design, run):
        needed = run.outputs.keys() & set(problem.outputs)
        run = _with_numbers(run, needed - boxed)
        fault = _fault(problem, design, run)
    stopped = run.status is Status.STOPPED
    if fault and not (run.cause or stopped):
        run = run._replace(cause=fault.cause, reason=fault.reason)
    if values := problem.function_values(design, run.outputs, run.case, run.fidelity):
        run = run._replace(function_values=values)
    if run.cause:
        return run._replace(status=Status.FAILED)
    return run._replace(status=Status.STOPPED if stopped else Status.OK, message="")


def _fault(problem: Problem, design: Design, run: Run) -> Failure | None:
    """Nothing is asked of a run whose case does not count."""
    if run.case not in problem.needs:
        return None
    return problem.fault(design, run.outputs, run.case, run.fidelity)


def judge_again(problem: Problem, design: Design, run: Run) -> Run:
    """A stored run, under a problem that may have changed. A good run never fails by that."""
    if run.case not in problem.needs:
        return run
    if run.cause in (Cause.MISSING, Cause.INVALID) and not _fault(problem, design, run):
        run = run._replace(status=Status.OK, cause=None, reason="")
    values = problem.function_values(design, run.outputs, run.case, run.fidelity)
    if repr(values) != repr(run.function_values):  # as text, NaN equals NaN
        run = run._replace(function_values=values)
    return run


def broken_limit(
    problem: Problem, inputs: Mapping[str, Any], outputs: Mapping[str, Any], case: str = ""
) -> str | None:
    """Which limit the outputs of a run's early steps already break, and by how much.

    `inputs` are the run's. Without its `case`, only the limits that hold in every case are judged.
    """
    [design] = problem.space.blanked([{name: inputs[name] for name in problem.variables}])
    seen = {**outputs, **inputs}
    cases = {case} if case else set(problem.needed_cases)
    for limit in problem.limits:
        if cases.issubset(limit.scope.cases) and not limit.quantity.lacks(design, seen):
            margin = limit.margin(limit.quantity(RunFrame([design], [seen])))[0]
            if margin > 0:
                return f"misses {limit.label} (by {show(margin, 3)})"
    return None


def evaluate(problem: Problem, trial: Trial, runs: Sequence[Run]) -> Evaluation:
    """What a trial's runs come to. Those of a case or fidelity that is gone are left out."""
    if len(runs) == 1 and not (problem.cases or problem.coarse or runs[0].case or runs[0].fidelity):
        return _of_run(trial, runs[0], runs[0].outputs)
    cases, fidelities = problem.cases or [""], ["", *problem.coarse]
    runs = [run for run in runs if run.case in cases and run.fidelity in fidelities]
    if runs and not (problem.cases or problem.coarse):
        return _of_run(trial, runs[0], runs[0].outputs)
    truth = {run.case: run for run in runs if not run.fidelity}
    status, reason, decisive = _standing(problem, runs, truth)
    outputs = {
        f"{case}.{name}" if case else name: value
        for case in cases
        if case in truth
        for name, value in truth[case].outputs.items()
    }
    trusted = {(run.case, run.fidelity): run.outputs for run in runs if run.status in TRUSTED}
    return Evaluation(
        trial.id,
        trial.design,
        outputs,
        status,
        trial.origin,
        reason,
        added=bool(runs) and all(run.added for run in runs),
        folder=decisive.folder if decisive else "",
        seconds=sum(run.seconds for run in runs),
        cause=decisive.cause if decisive and status is Status.FAILED else None,
        runs=tuple(_of_run(trial, run, _as_seen(problem, run, trusted)) for run in runs),
        cost=sum(run.cost for run in runs),
        number=max((run.number for run in runs), default=0),
    )


def _of_run(trial: Trial, run: Run, outputs: Outputs) -> Evaluation:
    status = run.status if run.finished else Status.PENDING
    details = trial.origin, run.reason, run.added, run.folder, run.seconds, run.cause
    which = run.case, run.fidelity, run.cost, run.number
    return Evaluation(trial.id, trial.design, outputs, status, *details, (), *which)


def _as_seen(problem: Problem, run: Run, siblings: Mapping[tuple[str, str], Outputs]) -> Outputs:
    """A run's outputs, with its settings and what formulas read of the other cases."""
    outputs = problem.with_settings(run.outputs, run.case, run.fidelity)
    borrowed = problem.needs[run.case].borrowed if run.case in problem.needs else {}
    for name, (case, plain) in borrowed.items():
        if plain in (sibling := siblings.get((case, run.fidelity), {})):
            outputs[name] = sibling[plain]
    return outputs


def _standing(
    problem: Problem, runs: Sequence[Run], truth: Mapping[str, Run]
) -> tuple[Status, str, Run | None]:
    """A trial's status, the reason for it, and the run that shows it best."""
    counted = [truth[case] for case in problem.needed_cases if case in truth]
    for status in (Status.FAILED, Status.STOPPED):
        if run := next((run for run in counted if run.status is status), None):
            return status, _reason(run), run
    lacking = [case for case in problem.needed_cases if case not in truth]
    if not lacking and all(run.finished for run in counted):
        return Status.OK, "", counted[0]
    shown = next(iter([*counted, *runs]), None)
    if not all(run.finished for run in runs):
        return Status.PENDING, "", shown
    if not runs:
        return Status.PARTIAL, "run only in a case or at a fidelity that the problem lacks", None
    if counted or not problem.coarse:
        return Status.PARTIAL, f"not run in {listing(lacking, 4)}", shown
    trouble = [_reason(run) for run in runs if run.status is not Status.OK]
    reasons = [f"not run at the fidelity {list(problem.fidelities)[-1]}", *trouble[:1]]
    return Status.PARTIAL, "; ".join(reasons), shown


def _reason(run: Run) -> str:
    where = " at ".join(filter(None, (run.case, run.fidelity)))
    return f"{where}: {run.reason}" if where else run.reason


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
