"""Which runs a user means by a trial or an id, and perhaps a case and a fidelity."""

from collections.abc import Callable, Collection, Sequence

from saea.checks import suggestion, whole
from saea.errors import InputError
from saea.history.history import History, fidelity_name
from saea.record import Evaluation, Run, RunKey, Status, Trial
from saea.text import listing


def id_of(history: History, trial: Trial | int) -> int:
    id = whole(getattr(trial, "id", trial), "a trial's id", 0)
    if id not in history.trials:
        raise InputError(f"this study has no run {id}; its last is {history.last_id}")
    return id


def awaited(history: History, trial: Trial | int, case: str | None, fidelity: str | None) -> Run:
    """The one run that a result is for. It may be one that was never asked for."""
    id, (case, fidelity) = id_of(history, trial), _named(history, trial, case, fidelity)
    runs = list(filter(_fits(case, fidelity), history.made(id)))
    waiting = [run for run in runs if not run.finished]
    waiting = [run for run in waiting if run.status is Status.PENDING] or waiting
    if len(waiting) > 1:
        raise InputError(
            f"trial {id} waits for several runs: {listing(run.key for run in waiting)}. Pass the "
            "trial that `ask` gave, or say which with case= or fidelity="
        )
    if waiting:
        return waiting[0]
    key = RunKey(id, case or "", fidelity or "")
    if (case or not history.problem.cases) and history.lacks(key):
        cost = 0 if history.trials[id].copy_of else history.cost_of(key.fidelity)
        return Run(id, case=key.case, fidelity=key.fidelity, cost=cost)
    raise InputError(f"trial {key} has its result already; to replace it, call retry({id}) first")


def finished(
    history: History, trial: Trial | int, case: str | None, fidelity: str | None
) -> list[Run]:
    """At least one."""
    id, (case, fidelity) = id_of(history, trial), _named(history, trial, case, fidelity)
    runs = [run for run in filter(_fits(case, fidelity), history.runs[id]) if run.finished]
    if not runs:
        raise InputError(f"run {RunKey(id, case or '', fidelity or '')} has no result yet")
    return runs


def to_retry(
    history: History, trials: Sequence[Trial | int], case: str | None, fidelity: str | None
) -> list[RunKey]:
    if not trials:
        failed = filter(_fits(*_named(history, 0, case, fidelity)), history.own(Status.FAILED))
        return [run.key for run in failed if not history.refusal(run.trial)]
    keys = []
    for trial in trials:
        runs = finished(history, trial, case, fidelity)
        if why := history.refusal(runs[0].trial):
            raise InputError(f"run {runs[0].trial} cannot be repeated: {why}")
        bad = [run for run in runs if run.status is not Status.OK or run.excluded is not None]
        keys += [run.key for run in bad or runs]
    return list(dict.fromkeys(keys))


def _named(
    history: History, trial: Trial | int, case: str | None, fidelity: str | None
) -> tuple[str | None, str | None]:
    """The case and the fidelity as the record has them, and None for any."""
    if isinstance(trial, Trial | Evaluation):
        case, fidelity = case or trial.case or None, fidelity or trial.fidelity or None
    _check(case, history.problem.cases, "case")
    _check(fidelity, history.problem.fidelities, "fidelity")
    return case, "" if fidelity == fidelity_name(history.problem, "") else fidelity


def _check(name: str | None, known: Collection[str], what: str) -> None:
    if name is not None and not (isinstance(name, str) and name in known):
        hint = suggestion(str(name), known) or f" It has {listing(known) or 'none'}."
        raise InputError(f"This study has no {what} {name!r}.{hint}")


def _fits(case: str | None, fidelity: str | None) -> Callable[[Run], bool]:
    return lambda run: case in (None, run.case) and fidelity in (None, run.fidelity)
