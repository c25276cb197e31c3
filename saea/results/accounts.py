"""Where a study's runs went, which cases bind, and what its sources gave: as tables and in words.

A table is a list of rows, each a dict by heading. It is empty where the study has no such thing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from saea.errors import InputError
from saea.record import Evaluation, Status
from saea.results.analysis import Analysis, RunKind
from saea.results.baseline import about_the_baseline, about_the_target
from saea.results.columns import fidelity_name
from saea.text import amount, count, listing, percent

_SHOWN = 4  # cases in a sentence


def spending(study: Analysis, by: str) -> list[dict[str, Any]]:
    """The finished runs and their cost, `by` "fidelity" or "case". Earlier results are free."""
    problem, groups = study.problem, defaultdict(list)
    for run in study.paid_runs:
        groups[run.case if by == "case" else fidelity_name(problem, run.fidelity)].append(run)
    total = sum(run.cost for run in study.paid_runs) or 1

    def row(name: str, runs: list[Evaluation]) -> dict[str, Any]:
        cost, seconds = sum(run.cost for run in runs), sum(run.seconds for run in runs)
        figures = {"Runs": len(runs), "Cost": cost, "Share": cost / total, "Seconds": seconds}
        return {by.capitalize(): name} | figures

    names = problem.cases if by == "case" else problem.fidelities
    return [row(name, groups[name]) for name in names]


def binding_at(study: Analysis, row: int) -> dict[str, str]:
    """For one design, the case that gives each objective, and comes nearest to each limit."""
    problem, assessment = study.problem, study.assessment
    names = [*problem.objectives, *problem.constraints]
    cases = [*assessment.objective_cases[row], *assessment.constraint_cases[row]]
    scopes = [*zip(problem.objectives, problem.scopes, strict=True)]
    scopes += [(limit.label, limit.scope) for limit in problem.limits]
    possible: dict[str, set[str]] = defaultdict(set)
    for name, scope in scopes:
        possible[name].update(scope.cases)
    given = {name for name in possible if len(possible[name]) == 1}  # as that of `fast.gain` is
    return {x: str(case) for x, case in zip(names, cases, strict=True) if case and x not in given}


def binding(study: Analysis) -> list[dict[str, Any]]:
    """For each objective and constraint, the cases that bind on the front, the commonest first.

    Without a front, they are those of the nearest misses.
    """
    rows = study.front_rows if len(study.front_rows) else study.assessment.misses
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows if study.problem.cases else ():
        for name, case in binding_at(study, row).items():
            tallies[name][case] += 1
    return [
        {"Objective or constraint": name, "Case": case, "Designs": n, "Share": n / len(rows)}
        for name, tally in tallies.items()
        for case, n in tally.most_common()
    ]


def source_gains(study: Analysis) -> list[dict[str, Any]]:
    """For each source and coarse fidelity, the share by which it cuts the models' error.

    The gain is None while there are too few results to tell.
    """
    designs = {label: len(source) for label, source in study.sources.items()}
    for name in study.problem.coarse:
        designs[name] = len({run.id for run in study.run_records if run.fidelity == name})
    try:
        gains = study.predictor.source_gains() if designs else {}
    except InputError:
        gains = {}
    return [{"Source": name, "Designs": n, "Gain": gains.get(name)} for name, n in designs.items()]


def notes(study: Analysis) -> list[str]:
    """All of this in a few sentences."""
    sentences = (about_the_target, about_the_baseline, _unfinished, _spent, _binds, _helped)
    return [one for write in sentences for one in write(study)]


def _unfinished(study: Analysis) -> Iterator[str]:
    problem, statuses = study.problem, Counter(one.status for one in study.records)
    if n := statuses[Status.PARTIAL]:
        lacks = ["in every case"] if problem.cases else []
        lacks += [f"at the fidelity {fidelity_name(problem, '')}"] if problem.fidelities else []
        so = "off the front" if problem.objectives else "undecided"
        words = f"Not run {' '.join(lacks)}, and so {so}: {count(n, 'design')}"
        broken = n - study.kinds.count(RunKind.PARTIAL)
        yield f"{words}, of which {broken:,} missed a limit already." if broken else f"{words}."
    if n := statuses[Status.STOPPED]:
        yield f"Stopped after an early step, for missing a limit: {count(n, 'design')}."


def _spent(study: Analysis) -> Iterator[str]:
    if not study.paid_runs:
        return
    if rows := spending(study, "fidelity"):
        parts = (f"{x['Fidelity']} {amount(x['Cost'])} in {count(x['Runs'], 'run')}" for x in rows)
        yield f"Cost by fidelity: {'; '.join(parts)}."
    if rows := sorted(spending(study, "case"), key=lambda row: -row["Runs"]):
        parts = (f"{row['Case']} {row['Runs']:,}" for row in rows)
        yield f"Runs by case: {listing(parts)}."


def _binds(study: Analysis) -> Iterator[str]:
    cases = defaultdict(list)
    for row in binding(study):
        share = "" if row["Share"] == 1 else f" ({percent(row['Share'])})"
        cases[row["Objective or constraint"]].append(row["Case"] + share)
    if cases:
        where = "the best designs" if study.problem.objectives else "the feasible designs"
        where = where if len(study.front_rows) else "the nearest misses"
        parts = (f"{name} in {listing(names, _SHOWN)}" for name, names in cases.items())
        yield f"Worst cases of {where}: {'; '.join(parts)}."


def _helped(study: Analysis) -> Iterator[str]:
    def verdict(gain: float | None) -> str:
        if gain is None:
            return "cannot be judged yet"
        return f"cut the models' error by {percent(gain)}" if gain >= 0.01 else "did not help"

    if rows := source_gains(study):
        parts = (f"{row['Source']} {verdict(row['Gain'])}" for row in rows)
        yield f"Sources: {'; '.join(parts)}."
