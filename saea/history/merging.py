"""Take in what a table says: new runs, and more about known ones."""

from collections.abc import Sequence

from saea.history.contents import Retirement
from saea.history.history import History
from saea.record import Evaluation, Run, RunKey, Status


def merge(history: History, new: Sequence[Evaluation], changed: Sequence[Evaluation]) -> None:
    """Each row is one run. A new one joins the trial of its id, or else one of its design."""
    for row in changed:
        run = history.run(RunKey(row.id, row.case, row.fidelity))
        if run.finished:
            history.retire(run, Retirement.CORRECTED)
        if row.design != history.trials[row.id].design:
            history.drop(history.copies_of(row.id), Retirement.WITHDRAWN, "its design changed")
            history.redesign(row.id, row.design)
        history.finish(_told(history, run, row))
    for row in new:
        added = row.added and row.status is not Status.PENDING
        is_whole_design = row.status is Status.PENDING and not row.case
        for case in history.problem.needed_cases if is_whole_design else [row.case]:
            run = Run(0, case=case, fidelity=row.fidelity, added=added)
            run = run._replace(cost=0 if added else history.cost_of(row.fidelity))
            run = _told(history, run, row)
            if id := _trial_for(history, row, case):
                history.finish(run._replace(trial=id))
            else:
                history.finish(history.add(row.design, row.origin, run))


def _trial_for(history: History, row: Evaluation, case: str) -> int | None:
    """None if all have this run: a repeated measurement is a trial of its own."""
    if not history.has_several_runs:
        return None
    ids = [row.id] if row.id in history.trials else history.trials_of(row.design)
    return next((id for id in ids if history.lacks(RunKey(id, case, row.fidelity))), None)


def _told(history: History, run: Run, row: Evaluation) -> Run:
    values = history.problem.function_values(row.design, row.outputs, run.case, run.fidelity)
    return run._replace(
        status=run.status if row.status is Status.PENDING and not run.finished else row.status,
        outputs=row.outputs,
        cause=row.cause,
        reason=row.reason,
        function_values=values,
    )
