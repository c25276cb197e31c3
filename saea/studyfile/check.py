"""`saea check`: try a study file on one design, and tell what happened."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from saea.backends.opening import run_once
from saea.checks import suggestion
from saea.curves import last_row
from saea.errors import InputError, SaeaError
from saea.history.contents import runs_folder
from saea.problem.assessment import assess
from saea.problem.assignments import read_assignments, with_values
from saea.problem.baseline import baseline_design, remarks
from saea.problem.evaluation import evaluate, judge
from saea.problem.frame import as_array, is_column
from saea.problem.problem import Problem
from saea.problem.target import Target
from saea.record import Cause, Design, Evaluation, Run, Status, Trial
from saea.simulators.fingerprint import fingerprint
from saea.simulators.outcome import Outcome
from saea.simulators.program import COMMAND_FILE, Program
from saea.studyfile.reading import StudyFile, load_study_file
from saea.text import count, listing

_VERDICTS = {
    Cause.MACHINE: "The run met trouble, which a study would try again",
    Cause.SETUP: "The set-up is broken",
}


def check_study_file(
    path: Path,
    values: Sequence[str],
    run: bool,
    cases: Sequence[str] = (),
    fidelities: Sequence[str] = (),
) -> Iterator[str]:
    """Lines for the user, as they become known. Raises SaeaError unless all is well.

    The design is run in these `cases` at these `fidelities`, or else in all that count. The runs
    are kept apart from the study: they are not stored and cost no budget.
    """
    study = load_study_file(path)
    problem, simulator = study.problem_as_run, study.simulator
    design = _design(study, values)
    cases = _chosen("--case", cases, problem.cases) or problem.needed_cases
    fidelities = _chosen("--fidelity", fidelities, problem.fidelities) or [*problem.fidelities]
    sizes: dict[str, Collection[str]] = {
        "variable": problem.variables,
        "objective": problem.objectives,
    }
    sizes |= {"constraint": problem.constraints} | ({"case": problem.cases} if cases[0] else {})
    yield f"{path} is valid: {', '.join(count(len(x), noun) for noun, x in sizes.items())}."
    yield from (f"Note: {note}" for note in study.notes)
    if study.baseline:
        lines = remarks(problem, study.baseline, baseline_design(problem, study.baseline))
        yield from (f"Note: {line}" for line in lines)
    if target := Target(problem, study.stop_when):
        yield f"It stops at the first design that meets {target}."
    data = {name: _briefly(x if x.size > 1 else x.item()) for name, x in problem.data.items()}
    yield from (f"Data {name}: {shown}" for name, shown in data.items())
    for source in study.learn_from or ():
        absent = "" if source.exists() else " (not found; a study that has not read it needs it)"
        yield f"Learns from: {source}{absent}"
    if simulator is None:
        yield f"It has no [simulator], so get designs with: saea ask {path} -n 8 -o next.csv"
        return
    if study.steps:
        yield f"Steps: {', '.join(study.steps)}"
    tied_to = fingerprint(simulator, problem)
    yield f"Results are tied to: {listing([*tied_to.parts, *tied_to.found], 30)}"
    if not run:
        return
    given = problem.space.filled(design)
    inactive = {
        x: f"inactive; the simulator gets {given[x]}" for x in given if given[x] != design[x]
    }
    yield from _section(
        "Baseline" if study.baseline and not values else "Design", design | inactive
    )
    if isinstance(simulator, Program):
        simulator.keep = "all"
    if study.slurm:
        yield "\nEach run is a Slurm job, and waits its turn in the queue."
    runs: list[Run] = []
    for fidelity, case in product(fidelities or [""], cases):
        runs.append((yield from _run(study, design, case, fidelity, case == cases[0])))
    evaluation = evaluate(problem, Trial(0, design), runs)
    yield from _assessment(problem, evaluation)
    if fault := target.fault([evaluation]):
        raise SaeaError(fault)
    seconds = {name: sum(x.seconds for x in runs if x.fidelity == name) for name in problem.coarse}
    if whole := sum(x.seconds for x in runs if not x.fidelity):
        costs = {name: f"{x / whole:.2g}" for name, x in seconds.items() if name in fidelities}
        yield from _section("Measured cost, as a share of the last fidelity's", costs)
    took = f"The {count(len(runs), 'run') if runs[1:] else 'run'} took"
    yield f"\n{took} {sum(x.seconds for x in runs):.3g} s. Start the study with: saea run {path}"
    if study.budget is None:
        yield "First set a budget, such as budget = 100 at the top of the file."


def _chosen(option: str, names: Sequence[str], known: Collection[str]) -> list[str]:
    for name in names:
        if name not in known:
            has = f"one of {listing(known, 20)}" if known else "a name, and the study has none"
            raise InputError(f"{option} takes {has}; got {name!r}.{suggestion(name, known)}")
    return [name for name in known if name in names]


def _run(
    study: StudyFile, design: Design, case: str, fidelity: str, in_full: bool
) -> Generator[str, None, Run]:
    """Make one run and tell of it: in one line, unless `in_full` or if it fails."""
    problem, simulator = study.problem_as_run, study.simulator
    assert simulator
    key = case, fidelity if fidelity in problem.coarse else ""
    inputs = problem.inputs(design, *key)
    folder = runs_folder(study.db_path) / "check"
    outcome = run_once(simulator, inputs, folder, *key, executor=study.slurm)
    run = judge(problem, design, outcome.onto(Run(0, case=key[0], fidelity=key[1])))
    title = " at ".join(filter(None, (case, fidelity)))
    if not (in_full or run.cause):
        shown = (f"{name} = {_briefly(run.outputs.get(name))}" for name in problem.outputs_in(case))
        yield f"\nRun of {title}: {listing(shown)}"
        return run
    if title:
        yield f"\nRun of {title}"
        yield from list(_section("Settings", problem.settings(*key)))[1:]
    yield from _section("Derived values", {name: inputs[name] for name in problem.derived})
    yield from _folder(outcome)
    yield from _outputs(problem, case, outcome)
    if run.cause:
        raise SaeaError(_failure(study, run.cause, run, title))
    return run


def _folder(outcome: Outcome) -> Iterator[str]:
    if outcome.folder:
        if (command := Path(outcome.folder, COMMAND_FILE)).exists():
            lines = command.read_text(errors="replace").strip().splitlines()
            yield "\nCommand: " + "\n         ".join(lines)
        yield f"Folder:  {outcome.folder}"
        files = sorted(each.name for each in Path(outcome.folder).iterdir())
        yield f"Files:   {listing(files, 20)}"


def _design(study: StudyFile, values: Sequence[str]) -> Design:
    """The baseline or else the centre, with these values."""
    problem = study.problem_as_run
    given = read_assignments(problem, values)
    if study.baseline:
        start = baseline_design(problem, study.baseline)
    else:
        centre = problem.centre()
        tidy = {name: float(f"{x:.6g}") if type(x) is float else x for name, x in centre.items()}
        tidy = problem.space.rounded(tidy)
        start = centre if problem.allows(tidy) else tidy
    design = problem.space.rounded(with_values(problem, start, given))
    refusal = problem.allows(design)
    if refusal and not (study.baseline and refusal == problem.allows(start)):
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


def _outputs(problem: Problem, case: str, outcome: Outcome) -> Iterator[str]:
    shown = {name: _briefly(value) for name, value in outcome.outputs.items()}
    used = [*problem.outputs_in(case), *(name for name in problem.objectives if name in shown)]
    if shown:
        yield from _section("Outputs", {name: shown.get(name, "not found") for name in used})
    yield from _section(
        "Other outputs, kept too", {k: v for k, v in shown.items() if k not in used}
    )


def _assessment(problem: Problem, evaluation: Evaluation) -> Iterator[str]:
    fault = problem.fault(evaluation.design, evaluation.outputs)
    if fault and evaluation.status is Status.OK:
        raise SaeaError(f"The runs do not fit together: {fault.reason}")
    judged, goals, verdicts = assess(problem, [evaluation]), {}, {}
    unknown = "needs runs that were left out"
    for j, (name, objective) in enumerate(problem.objectives.items()):
        value, case = judged.objectives[0, j], judged.objective_cases[0, j]
        how = f", in {case}" if case else ", the mean" if problem.scopes[j].weights else ""
        goals[name] = unknown if np.isnan(value) else f"{value:.6g} ({objective.direction}{how})"
    for j, label in enumerate(problem.constraints):
        margin, case = judged.margins[0, j], judged.constraint_cases[0, j]
        verdict = "holds" if margin <= 0 else "not met by this design"
        verdicts[label] = unknown if np.isnan(margin) else verdict
        if case:
            verdicts[label] += f" (worst in {case})"
    yield from _section("Objectives", goals)
    yield from _section("Constraints", verdicts)


def _failure(study: StudyFile, cause: Cause, run: Run, title: str) -> str:
    where = f" ({title})" if title else ""
    lines = [f"{_VERDICTS.get(cause, 'The design failed')}{where}: {run.reason}", run.message]
    if cause is Cause.MISSING:
        lines.append("Name the outputs in [objectives] and constraints as the simulator does.")
        if isinstance(study.simulator, Program):
            lines[-1] += (
                " If it prints no `name = value` lines, set results or patterns in [simulator]."
            )
    if cause not in _VERDICTS:
        lines.append(f"To try another design: saea check {study.path} --set NAME=VALUE")
    return "\n".join(filter(None, lines))
