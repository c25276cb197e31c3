"""A study's results as a table of the user's may show them, so that none is taken in twice."""

from saea.history.contents import Retirement
from saea.history.history import History
from saea.problem.evaluation import as_counted, evaluate
from saea.record import Cause, Evaluation, Run, Status


def as_given(history: History) -> list[Evaluation]:
    """Every trial, with excluded results and penalties as they came in."""
    return [
        evaluate(history.problem, trial, [*map(_as_given, history.made(trial.id))])
        for trial in history.trials.values()
    ]


def replaced(history: History) -> list[Evaluation]:
    """The results that a table may still show, though they were retried or corrected since."""
    problem, shown = history.problem, list[Evaluation]()
    for trial, run, why, _ in history.retired:
        if why is Retirement.SET_ASIDE:
            shown.clear()  # whoever imports those again means to
        elif run.finished and why is not Retirement.CHECK:
            counted = [] if run.excluded is None else [as_counted(run, False)]
            forms = [run, *counted, _as_given(run)]
            if not history.has_several_runs or trial.design.keys() == problem.variables.keys():
                shown += [evaluate(problem, trial, [form]) for form in forms]
    runs = [run for one in history.evaluations for run in one.runs or [one]]
    return shown + [run for run in runs if run.cause is Cause.PENALTY]


def _as_given(run: Run) -> Run:
    if run.cause is Cause.PENALTY:
        return run._replace(status=Status.OK, cause=None, reason="")
    return run
