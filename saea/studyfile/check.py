"""`saea check`: try a study file on one design, and tell what happened."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from saea.backends.opening import run_once
from saea.checks import suggestion
from saea.curves import last_row
from saea.errors import InputError, SaeaError
from saea.history.contents import runs_folder
from saea.problem.assessment import assess
from saea.problem.evaluation import evaluate, judge
from saea.problem.frame import as_array, is_column
from saea.problem.problem import Problem
from saea.record import Cause, Design, Evaluation, Run, Trial
from saea.simulators.fingerprint import fingerprint
from saea.simulators.outcome import Outcome
from saea.simulators.program import COMMAND_FILE, Program
from saea.studyfile.reading import StudyFile, load_study_file
from saea.text import count, listing

_VERDICTS = {
    Cause.MACHINE: "The run met trouble, which a study would try again",
    Cause.SETUP: "The set-up is broken",
}


def check_study_file(path: Path, values: Sequence[str], run: bool) -> Iterator[str]:
    """Lines for the user, as they become known. Raises SaeaError unless all is well.

    The run is kept apart from the study: it is not stored and costs no budget.
    """
    study = load_study_file(path)
    problem, simulator = study.problem_as_run, study.simulator
    design = _design(problem, values)
    goals = count(len(problem.objectives), "objective")
    limits = count(len(problem.constraints), "constraint")
    yield f"{path} is valid: {count(len(problem.variables), 'variable')}, {goals}, {limits}."
    yield from (f"Note: {note}" for note in study.notes)
    data = {name: _briefly(x if x.size > 1 else x.item()) for name, x in problem.data.items()}
    yield from (f"Data {name}: {shown}" for name, shown in data.items())
    if simulator is None:
        yield f"It has no [simulator], so get designs with: saea ask {path} -n 8 -o next.csv"
        return
    tied_to = fingerprint(simulator, problem)
    yield f"Results are tied to: {listing([*tied_to.parts, *tied_to.found], 30)}"
    if not run:
        return
    yield from _section("Design", design)
    if isinstance(simulator, Program):
        simulator.keep = "all"
    outcome = run_once(simulator, design, runs_folder(study.db_path) / "check")
    if outcome.folder:
        if (command := Path(outcome.folder, COMMAND_FILE)).exists():
            yield f"\nCommand: {command.read_text(errors='replace').strip()}"
        yield f"Folder:  {outcome.folder}"
        files = sorted(each.name for each in Path(outcome.folder).iterdir())
        yield f"Files:   {listing(files, 20)}"
    yield from _outputs(problem, outcome)
    judged = judge(problem, design, Run(0)._replace(**outcome._asdict()))
    if judged.cause:
        raise SaeaError(_failure(study, judged.cause, judged))
    yield from _assessment(problem, evaluate(problem, Trial(0, design), [judged]))
    yield f"\nThe run took {outcome.seconds:.3g} s. Start the study with: saea run {path}"
    if study.budget is None:
        yield "First set a budget, such as budget = 100 at the top of the file."


def _design(problem: Problem, values: Sequence[str]) -> Design:
    given = {}
    for text in values:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or name not in problem.variables:
            hint = suggestion(name, problem.variables) if equals else ""
            raise InputError(f"--set takes a variable's NAME=VALUE, not {text!r}.{hint}")
        given[name] = value
    centre = problem.centre()
    tidy = {name: float(f"{x:.6g}") if type(x) is float else x for name, x in centre.items()}
    tidy = problem.space.rounded(tidy)
    design = problem.design((centre if problem.allows(tidy) else tidy) | given)
    design = problem.space.rounded(design)
    if refusal := problem.allows(design):
        raise InputError(f"This design must not be simulated: {refusal}. Change it with --set.")
    return design


def _section(title: str, rows: Mapping[str, Any]) -> Iterator[str]:
    if rows:
        width = max(map(len, rows))
        yield f"\n{title}"
        yield from (f"  {name:<{width}}  {value}" for name, value in rows.items())


def _briefly(value: Any) -> str:
    """A value as it is, or a curve's length and range."""
    curve = as_array(value)
    if curve is None or curve.size < 2:
        return f"{last_row(value)!r:.100}"
    known = curve[np.isfinite(curve)]
    facts = [f"{' x '.join(f'{size:,}' for size in curve.shape)} values"]
    if known.size:
        facts.append(f"from {known.min():.6g} to {known.max():.6g}")
    if known.size < curve.size:
        facts.append(f"{curve.size - known.size:,} not finite")
    if is_column(value):
        return f"a column of {', '.join(facts)}; its last row is {last_row(value)!r}"
    return f"a curve of {', '.join(facts)}"


def _outputs(problem: Problem, outcome: Outcome) -> Iterator[str]:
    shown = {name: _briefly(value) for name, value in outcome.outputs.items()}
    used = [*problem.outputs, *(name for name in problem.objectives if name in shown)]
    if shown:
        yield from _section("Outputs", {name: shown.get(name, "not found") for name in used})
    yield from _section(
        "Other outputs, kept too", {k: v for k, v in shown.items() if k not in used}
    )


def _assessment(problem: Problem, evaluation: Evaluation) -> Iterator[str]:
    judged = assess(problem, [evaluation])
    objectives = zip(problem.objectives.items(), judged.objectives[0], strict=True)
    yield from _section(
        "Objectives", {n: f"{x:.6g} ({one.direction})" for (n, one), x in objectives}
    )
    margins = zip(problem.constraints, judged.margins[0], strict=True)
    verdicts = {label: "holds" if x <= 0 else "not met by this design" for label, x in margins}
    yield from _section("Constraints", verdicts)


def _failure(study: StudyFile, cause: Cause, run: Run) -> str:
    lines = [f"{_VERDICTS.get(cause, 'The design failed')}: {run.reason}", run.message]
    if cause is Cause.MISSING:
        lines.append("Name the outputs in [objectives] and constraints as the simulator does.")
        if isinstance(study.simulator, Program):
            lines[-1] += (
                " If it prints no `name = value` lines, set results or patterns in [simulator]."
            )
    if cause not in _VERDICTS:
        lines.append(f"To try another design: saea check {study.path} --set NAME=VALUE")
    return "\n".join(filter(None, lines))
