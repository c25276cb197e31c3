"""From a command's STUDY argument, a study file or its .db, to a study or its results."""

import json
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from saea.errors import InputError
from saea.system import typed

if TYPE_CHECKING:
    from saea.api.result import Result
    from saea.api.study import Study
    from saea.history.changes import StudyChanged
    from saea.record import Fingerprint
    from saea.studyfile.reading import StudyFile

StudyArg = Annotated[
    Path, typer.Argument(help="A study file (.toml), or its results (.db).", show_default=False)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def is_study_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def db_path(path: Path) -> Path:
    return path.with_suffix(".db") if is_study_file(path) else path


def command(name: str, path: Path, *more: str) -> str:
    """A command for the user to copy."""
    return typed(["saea", name, str(path), *more])


def print_json(value: Any) -> None:
    """Arrays become lists. JSON has no NaN, so that becomes null."""
    loose = json.dumps(value, default=lambda array: array.tolist())
    print(json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2))


def stored(path: Path) -> Path:
    """The study's .db, which must exist."""
    if db_path(path).is_file():
        return db_path(path)
    if is_study_file(path) and path.is_file():
        raise InputError(f"{path} has no results yet. Start it with: {command('run', path)}")
    raise InputError(f"there is no study at {path}")


def open_file(
    file: "StudyFile",
    again: str,
    budget: int | None = None,
    previous_case: str | None = None,
    **options: Any,
) -> "Study":
    """The study of a study file, for writing. `again` is the command that takes --keep.

    Without `budget`, an extension from `saea run --budget` stays.
    """
    from saea.api.sources import take_sources
    from saea.api.study import Study
    from saea.history.changes import StudyChanged, adopt

    given = {
        key: getattr(file, key)
        for key in ("problem", "seed", "method", "settings", "previous", "penalties")
    }
    given["previous"] = given["previous"] | ({"case": previous_case} if previous_case else {})
    given |= {"budget": budget, "learn_from": file.learn_from}
    given |= {"baseline": file.baseline, "stop_when": file.stop_when, **options}
    try:
        study = Study(path=file.db_path, **given)
    except StudyChanged as change:
        given["on_change"] = _ask(change, again)
        study = Study(path=file.db_path, **given)
    if file.learn_from is None:  # the file lists none, whatever it did before
        study.announce(take_sources(study.history, {}, with_set_aside=True))
    if budget is None and (file.budget or 0) > (study.history.setup.budget or 0):
        adopt(study.history, {"budget": file.budget})
    return study


def _ask(change: "StudyChanged", again: str) -> str:
    """What to do with the stored results, if there is someone to ask."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(change.advice(f"{again} --keep", f"{again} --set-aside")) from None
    typer.echo(change.advice("keep", "set-aside"))
    answers = ["keep"] * change.can_keep + ["set-aside"]
    answer = typer.prompt(f"Type {', '.join(answers)} or quit", "quit").strip().lower()
    if answer not in answers:
        raise typer.Abort from None
    return answer


def open_study(path: Path) -> "Study":
    """The study, for writing."""
    from saea.api.study import Study

    if not is_study_file(path):
        return Study(path=path)
    from saea.studyfile.reading import load_study_file

    file = load_study_file(path)
    return open_file(file, command("run", path), fingerprint=_inputs_read(file))


def _inputs_read(file: "StudyFile") -> "Fingerprint | None":
    """Which values a command reads, for those commands of saea's that do not run it."""
    from saea.simulators.fingerprint import fingerprint

    with suppress(InputError):
        has_more = len(file.problem.input_names) > len(file.problem.variables) or file.problem.cases
        if has_more and file.reader and file.simulator:
            return replace(fingerprint(file.simulator, file.problem), partial=True)
    return None


def load_result(path: Path) -> "Result":
    """The results, judged by the study file as it is now. The study may be running."""
    from saea.api.study import load, read_result

    db = stored(path)
    if is_study_file(path) and path.exists():
        from saea.studyfile.reading import load_study_file

        try:
            file = load_study_file(path)
            given = file.problem, file.previous, file.penalties, file.reader
            return read_result(db, *given, _inputs_read(file), file.baseline, file.stop_when)
        except InputError as error:
            result = load(db)
            why = getattr(error, "what", error)
            typer.echo(f"Note: going by the problem as it was last run. {why}", err=True)
            return result
    return load(db)
