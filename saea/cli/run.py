"""The commands that drive a study: run, retry, verify, status, stop and exclude."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from typer import Argument, Option

from saea.cli.shared import AsJson, StudyArg, command, is_study_file, open_file, open_study, stored
from saea.coordinator.progress import notify, say
from saea.errors import InputError, SetupError
from saea.history.costs import exact
from saea.record import RunKey, Status
from saea.text import count, listing, percent

if TYPE_CHECKING:
    from saea.api.study import Study
    from saea.coordinator.options import Options
    from saea.report.live import LivePage
    from saea.results.yields import MeasuredYield
    from saea.studyfile.reading import StudyFile

Workers = Annotated[int | None, Option(min=1, help="Runs at once, in place of the file's.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Dask scheduler: its address, or its file."),
]
Keep = Annotated[
    bool, Option("--keep", help="If the simulator has changed, go on with the stored results.")
]
Case = Annotated[str | None, Option(metavar="NAME", help="Only the runs of this case.")]
Fidelity = Annotated[str | None, Option(metavar="NAME", help="Only the runs at this fidelity.")]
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
    previous_case: Annotated[
        str | None,
        Option(metavar="NAME", help="If cases are new, the one that the stored runs were."),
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
    again = command("run", study, *_as_words(budget=budget, previous_case=previous_case))
    options = {"workers": workers, "max_time": max_time, "patience": patience}
    with _open(
        file, again, keep, set_aside, budget=budget or file.budget, previous_case=previous_case
    ) as opened:
        _drive(opened, file, scheduler, again, None, **options)


def retry(
    study: StudyArg,
    ids: Annotated[
        list[int] | None, Argument(help="The runs to repeat.", show_default="all that failed")
    ] = None,
    case: Case = None,
    fidelity: Fidelity = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    keep: Keep = False,
    set_aside: SetAside = False,
) -> None:
    """Run failed designs again, at no cost to the budget."""
    from saea.studyfile.reading import load_study_file

    stored(study)
    file = load_study_file(study) if is_study_file(study) else None
    again = command("retry", study, *map(str, ids or ()), *_as_words(case=case, fidelity=fidelity))
    runs = file and file.simulator
    with _open(file, again, keep, set_aside) if file and runs else open_study(study) as opened:
        opened.retry(*ids or (), case=case, fidelity=fidelity)
        queued = {key for key in opened.history.refunded() if not ids or key.trial in ids}
        if not queued:
            typer.echo("No run has failed.")
        elif file and runs:
            _drive(opened, file, scheduler, command("run", study), queued, workers=workers)
        else:
            typer.echo(f"Queued to go out first: id {listing(sorted(queued))}.")


def verify(
    study: StudyArg,
    id: Annotated[int, Argument(help="The design, such as `saea pick` names.", show_default=False)],
    n: Annotated[int, Option("-n", "--count", min=1, help="How many copies, in all.")] = 50,
    workers: Workers = None,
    scheduler: Scheduler = None,
    keep: Keep = False,
    as_json: AsJson = False,
) -> None:
    """Measure a design's yield by running copies within its tolerances, outside the budget."""
    from saea.coordinator.loop import Coordinator
    from saea.history.copies import unfinished_runs
    from saea.studyfile.reading import load_study_file

    stored(study)
    file = load_study_file(study) if is_study_file(study) else None
    again, signal = command("verify", study, str(id), "-n", str(n)), None
    simulator = file and file.simulator
    with _open(file, again, keep, False) if file and simulator else open_study(study) as opened:
        opened.verify(id, n=n)
        runs = unfinished_runs(opened.history, id, n)
        if file and simulator and runs:
            progress = sys.stderr if as_json else sys.stdout
            with _options(file, scheduler, progress, {"workers": workers}) as options:
                coordinator = Coordinator(opened.history, simulator, options, runs)
                with _going_on(again):
                    coordinator.run()
            signal = coordinator.signal
        left = len(runs & (opened.history.queued | opened.history.out))
    found = opened.result().measured_yield(id)
    if as_json:
        keys = ("built", "passed", "share", "low", "high", "missed")
        typer.echo(
            json.dumps(
                {"id": id, **{x: getattr(found, x, None) for x in keys}, "left": left}, indent=2
            )
        )
    else:
        way_on = again if simulator else command("ask", study, "-n", str(left))
        typer.echo(_verdict(id, found, opened.problem.min_yield or 0, left, way_on))
    if signal:
        raise typer.Exit(128 + signal)


def _verdict(id: int, found: "MeasuredYield | None", wanted: float, left: int, way_on: str) -> str:
    lines = []
    if found:
        lines.append(f"Measured yield of design {id}: {found}")
        lines += [
            f"  {n:,} {x if x == 'failed' else f'missed {x}'}" for x, n in found.missed.items()
        ]
        if found.low >= wanted or found.high < wanted:
            verb = "reaches" if found.low >= wanted else "falls short of"
            lines.append(f"It {verb} the {percent(wanted)} that is asked.")
        else:
            lines.append(f"It takes more copies to tell whether it reaches {percent(wanted)}.")
    if left:
        lines.append(f"Still to make: {count(left, 'run')}. Go on with: {way_on}")
    return "\n".join([*lines, "These runs do not count against the budget."])


@contextmanager
def _going_on(again: str) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise SetupError(f"{error}\nOnce it is mended, go on with: {again}") from None


def _as_words(**options: Any) -> list[str]:
    """Those that are given, for a command that the user may copy."""
    given = {f"--{name.replace('_', '-')}": str(x) for name, x in options.items() if x}
    return [word for pair in given.items() for word in pair]


def _open(file: "StudyFile", again: str, keep: bool, set_aside: bool, **options: Any) -> "Study":
    from saea.simulators.fingerprint import fingerprint

    assert file.simulator
    if keep and set_aside:
        raise InputError("give --keep or --set-aside, not both")
    for note in file.notes:
        notify(f"Note: {note}")
    on_change = "keep" if keep else "set-aside" if set_aside else None
    problem, tied_to = file.problem_as_run, fingerprint(file.simulator, file.problem)
    return open_file(
        file, again, problem=problem, fingerprint=tied_to, on_change=on_change, **options
    )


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
    from saea.report.live import LivePage
    from saea.results.baseline import why_nothing_runs

    assert file.simulator and study.path
    history, budget, before = study.history, study.history.setup.budget, study.history.done
    with _options(file, scheduler, sys.stdout, overrides) as options:
        page = LivePage(study.path.with_suffix(".html"), study.result, notify)
        coordinator = Coordinator(history, file.simulator, options, only, page)
        todo = f"retrying {count(len(only), 'run')}" if only else f"seed {study.seed}"
        say(f"{study.path}: {exact(history.done, 2)}/{budget} done, {todo}", sys.stdout)
        try:
            with _going_on(again):
                coordinator.run()
        except SetupError:
            _conclude(study, page, summary=False)
            raise
        except Exception:
            page.close()
            raise
    _conclude(study, page, summary=True)
    has_more = budget and not history.budget_is_spent(history.done)
    if history.progress.met and history.done == before and not only:
        say(why_nothing_runs(study.result()), sys.stdout)
    elif has_more and not history.progress.met and (only or not coordinator.exhausted):
        say(f"Go on with: {again}", sys.stdout)
    if coordinator.signal:
        raise typer.Exit(128 + coordinator.signal)


@contextmanager
def _options(
    file: "StudyFile", scheduler: str | None, progress: TextIO, overrides: dict[str, Any]
) -> Iterator["Options"]:
    """Those of the file, unless the command line gives others."""
    from saea.coordinator.options import Options

    keys = ("workers", "batch", "retries", "max_time", "patience")
    given = {key: getattr(file, key) for key in keys}
    if scheduler and file.batch is not True:
        given["workers"] = None  # the file's number is for this machine
    given = {key: x for key, x in [*given.items(), *overrides.items()] if x is not None}
    with ExitStack() as stack:
        if scheduler:
            from saea.backends.executors import connect

            given["executor"] = stack.enter_context(connect(scheduler))
        elif file.slurm:
            given["executor"] = file.slurm
        yield Options(progress=progress, **given)


def _conclude(study: "Study", live: "LivePage", summary: bool) -> None:
    assert study.path
    study.close()
    result = study.result()
    if summary:
        say(f"\n{result}\n", sys.stdout)
    if any(run.status is not Status.PENDING for run in result.records):
        from saea.report.page import free_name

        page = result.report(free_name(study.path.with_suffix(".html")))
        say(f"Report: {page}", sys.stdout)
    else:
        live.close()


def status(study: StudyArg, as_json: AsJson = False) -> None:
    """Show how far a study has come. It may be running."""
    from saea.history.status import read_status

    found = read_status(stored(study))
    typer.echo(json.dumps(asdict(found), indent=2) if as_json else found)
    if found.state == "killed" and is_study_file(study) and not as_json:
        again = "the same `saea verify`" if found.to_verify else command("run", study)
        typer.echo(f"Nothing that had finished is lost. Go on with: {again}")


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
    case: Case = None,
    fidelity: Fidelity = None,
) -> None:
    """Retract bogus results: they leave the front and the models."""
    stored(study)
    with open_study(study) as opened:
        opened.exclude(*ids, reason=reason, undo=undo, case=case, fidelity=fidelity)
    if undo:
        typer.echo(f"Counting again: id {listing(ids)}.")
    else:
        repeat = command("retry", study, *map(str, ids), *_as_words(case=case, fidelity=fidelity))
        typer.echo(f"Excluded: id {listing(ids)}. --undo takes that back; to rerun: {repeat}")
