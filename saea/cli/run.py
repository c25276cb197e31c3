"""The commands that drive a study: run, status, stop, retry and exclude."""

import json
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from saea.cli.shared import StudyArg, command, is_study_file, open_file, open_study, stored
from saea.coordinator.progress import notify, say
from saea.errors import InputError, SetupError
from saea.record import RunKey, Status
from saea.text import count, listing

if TYPE_CHECKING:
    from saea.api.study import Study
    from saea.studyfile.reading import StudyFile

Workers = Annotated[int | None, Option(min=1, help="Runs at once, in place of the file's.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
Keep = Annotated[
    bool, Option("--keep", help="If the simulator has changed, go on with the stored results.")
]
SetAside = Annotated[
    bool, Option("--set-aside", help="If it has changed, move them to a file of their own.")
]


def run(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="The study file.")],
    budget: Annotated[
        int | None, Option(min=1, help="The total of runs, in place of the file's.")
    ] = None,
    workers: Workers = None,
    max_time: Annotated[
        str | None, Option(metavar="TIME", help="Start no new run after this, such as 8h.")
    ] = None,
    scheduler: Scheduler = None,
    keep: Keep = False,
    set_aside: SetAside = False,
    patience: Annotated[
        int | None, Option(min=1, help="Failures in a row that cast doubt on the set-up.")
    ] = None,
) -> None:
    """Run a study, or go on with it. A larger budget extends it."""
    from saea.studyfile.reading import load_study_file

    if not is_study_file(study):
        raise InputError(f"saea run needs the study file (.toml) with the simulator, not {study}")
    file = load_study_file(study)
    if file.simulator is None:
        raise InputError(
            f"{study} has no [simulator] table. Add one, or for work in the lab use "
            f"`{command('ask', study)}` and `saea tell`."
        )
    if not (budget or file.budget):
        raise InputError(f"{study} sets no budget. Add a first line such as: budget = 100")
    again = command("run", study, *(["--budget", str(budget)] if budget else []))
    options = {"workers": workers, "max_time": max_time, "patience": patience}
    with _open(file, again, keep, set_aside, budget or file.budget) as opened:
        _drive(opened, file, scheduler, again, None, **options)


def retry(
    study: StudyArg,
    ids: Annotated[
        list[int] | None, Argument(help="The runs to repeat.", show_default="all that failed")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    keep: Keep = False,
    set_aside: SetAside = False,
) -> None:
    """Run failed designs again, at no cost to the budget."""
    from saea.studyfile.reading import load_study_file

    stored(study)
    file = load_study_file(study) if is_study_file(study) else None
    again = command("retry", study, *map(str, ids or ()))
    runs = file and file.simulator
    with _open(file, again, keep, set_aside) if file and runs else open_study(study) as opened:
        opened.retry(*ids or ())
        queued = {key for key in opened.history.refunded() if not ids or key.trial in ids}
        if not queued:
            typer.echo("No run has failed.")
        elif file and runs:
            _drive(opened, file, scheduler, command("run", study), queued, workers=workers)
        else:
            typer.echo(
                f"Queued to go out first: id {listing(sorted(key.trial for key in queued))}."
            )


def _open(
    file: "StudyFile", again: str, keep: bool, set_aside: bool, budget: int | None = None
) -> "Study":
    from saea.simulators.fingerprint import fingerprint

    assert file.simulator
    if keep and set_aside:
        raise InputError("give --keep or --set-aside, not both")
    for note in file.notes:
        notify(f"Note: {note}")
    on_change = "keep" if keep else "set-aside" if set_aside else None
    problem, tied_to = file.problem_as_run, fingerprint(file.simulator, file.problem)
    return open_file(file, again, budget, problem=problem, fingerprint=tied_to, on_change=on_change)


def _drive(
    study: "Study",
    file: "StudyFile",
    scheduler: str | None,
    again: str,
    only: set[RunKey] | None,
    **overrides: Any,
) -> None:
    """Run, then give the summary and the report. `again` is the command that goes on."""
    from saea.coordinator.loop import Coordinator
    from saea.coordinator.options import Options

    assert file.simulator
    keys = ("workers", "batch", "retries", "max_time", "patience")
    given = {key: getattr(file, key) for key in keys}
    if scheduler and file.batch is not True:
        given["workers"] = None  # the file's number is for this machine
    given = {key: x for key, x in [*given.items(), *overrides.items()] if x is not None}
    history, budget = study.history, study.history.setup.budget
    with ExitStack() as stack:
        if scheduler:
            from saea.backends.executors import connect

            given["executor"] = stack.enter_context(connect(scheduler))
        coordinator = Coordinator(
            history, file.simulator, Options(progress=sys.stdout, **given), only
        )
        todo = f"retrying {count(len(only), 'run')}" if only else f"seed {study.seed}"
        say(f"{study.path}: {history.done}/{budget} done, {todo}", sys.stdout)
        try:
            coordinator.run()
        except SetupError as error:
            _conclude(study, summary=False)
            raise SetupError(f"{error}\nOnce it is mended, go on with: {again}") from None
    _conclude(study, summary=True)
    if history.done < (budget or 0) and (only or not coordinator.exhausted):
        say(f"Go on with: {again}", sys.stdout)
    if coordinator.signal:
        raise typer.Exit(128 + coordinator.signal)


def _conclude(study: "Study", summary: bool) -> None:
    assert study.path
    study.close()
    result = study.result()
    if summary:
        say(f"\n{result}\n", sys.stdout)
    if any(run.status is not Status.PENDING for run in result.records):
        from saea.report.page import free_name

        page = result.report(free_name(study.path.with_suffix(".html")))
        say(f"Report: {page}", sys.stdout)


def status(
    study: StudyArg, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """Show how far a study has come. It may be running."""
    from saea.history.status import read_status

    found = read_status(stored(study))
    typer.echo(json.dumps(asdict(found), indent=2) if as_json else found)
    if found.state == "killed" and is_study_file(study) and not as_json:
        typer.echo(f"Nothing that had finished is lost. Go on with: {command('run', study)}")


def stop(
    study: StudyArg,
    wait: Annotated[bool, Option("--wait", help="Return only once it has stopped.")] = False,
) -> None:
    """Let the running work finish, and start no more."""
    from saea.history.lock import request_stop
    from saea.history.status import read_status

    path = stored(study)
    found = read_status(path)
    if not found.owner:
        typer.echo(f"{study} is not running.")
        return
    request_stop(path)
    typer.echo(f"{study} will stop after the {count(found.running, 'run')} under way.")
    while wait and read_status(path).owner == found.owner:
        time.sleep(0.5)


def exclude(
    study: StudyArg,
    ids: Annotated[list[int], Argument(help="The runs to retract.", show_default=False)],
    reason: Annotated[str, Option(help="Why, for the record.")] = "",
    undo: Annotated[bool, Option("--undo", help="Let these results count again.")] = False,
) -> None:
    """Retract bogus results: they leave the front and the models."""
    stored(study)
    with open_study(study) as opened:
        opened.exclude(*ids, reason=reason, undo=undo)
    if undo:
        typer.echo(f"Counting again: id {listing(ids)}.")
    else:
        repeat = command("retry", study, *map(str, ids))
        typer.echo(f"Excluded: id {listing(ids)}. --undo takes that back; to rerun: {repeat}")
