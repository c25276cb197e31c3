"""The plain answers, for a terminal, a notebook and the head of the report."""

from typing import Any, NamedTuple

from saea.record import RESERVED
from saea.results.advice import budget_advice
from saea.results.analysis import Analysis, RunKind
from saea.results.choice import choose
from saea.text import count, listing, sentence, show

MOST_VARIABLES = 20  # a summary leaves out the rest; `pick` gives them all


class ResultSummary:
    """How the runs went, which design to take and why, and whether to go on."""

    def __init__(self, study: Analysis) -> None:
        self.status = _status(study)
        self.counts = {kind: study.kinds.count(kind) for kind in RunKind}
        self.runs = _in_words(self.counts)
        self.advice = budget_advice(study)
        self.row: int | None = None  # the recommended run or, without one, the nearest miss
        if len(study.front_rows):
            pick = choose(study)
            self.row, self.why = pick.row, sentence(pick.why)
            self.heading = f"Recommended design: run {study.records[self.row].id}"
        elif len(study.assessment.misses):
            self.row = int(study.assessment.misses[0])
            self.heading = f"Nothing is feasible. Nearest miss: run {study.records[self.row].id}"
            self.why = f"It {study.shortfall(self.row)}."
        else:
            self.heading, self.why = "No design to recommend", study.why_no_front()


def _in_words(counts: dict[RunKind, int]) -> str:
    feasible = f"{counts[RunKind.FRONT] + counts[RunKind.DOMINATED]:,} feasible"
    if counts[RunKind.FRONT]:
        feasible += f" ({counts[RunKind.FRONT]:,} on the front)"
    others = (RunKind.INFEASIBLE, RunKind.FAILED, RunKind.PENDING)
    return listing([feasible, *(f"{counts[kind]:,} {kind}" for kind in others if counts[kind])])


def _status(study: Analysis) -> str:
    added = sum(study.records[row].added for row in study.finished_rows)
    paid = len(study.finished_rows) - added
    done = count(paid, "evaluation")
    if study.budget is not None:
        done = f"{paid:,} of {count(study.budget, 'evaluation')}"
    if added:
        done += f" and {count(added, 'earlier result')}"
    return f"{done}, method {study.method}. {sentence(study.stopped)}".strip()


class RunValues(NamedTuple):
    objectives: dict[str, Any]
    design: dict[str, Any]
    outputs: dict[str, Any]  # the others


def run_values(study: Analysis, row: int) -> RunValues:
    groups = (study.problem.objectives, study.problem.variables, other_outputs(study))
    return RunValues(*({name: study.columns[name][row] for name in names} for names in groups))


def other_outputs(study: Analysis) -> list[str]:
    taken = {*RESERVED, *study.problem.variables, *study.problem.objectives}
    return [name for name in study.columns if name not in taken]


def describe(study: Analysis, row: int, whole: bool = False) -> list[str]:
    """A run as indented lines: all of it at full precision, or its main values rounded."""
    run, objectives = run_values(study, row), study.problem.objectives
    measured = [(f"{n} ({objectives[n].direction})", show(x, 6)) for n, x in run.objectives.items()]
    design = [(name, str(x) if whole else show(x, 6)) for name, x in run.design.items()]
    if not whole and len(design) > MOST_VARIABLES:
        design[MOST_VARIABLES:] = [("...", f"{len(design) - MOST_VARIABLES} more")]
    others = [(name, show(x, 6)) for name, x in run.outputs.items() if whole and x is not None]
    groups = {"Objectives, measured": measured, "Design": design, "Other outputs": others}
    width = max(len(name) for name, _ in measured + design + others)
    lines = []
    for title, group in groups.items():
        if group:
            lines += [f"  {title}", *(f"    {name:<{width}}  {value}" for name, value in group)]
    return lines


def as_text(study: Analysis) -> str:
    summary = ResultSummary(study)
    lines = [f"{study.name}: {summary.status}" if study.name else summary.status]
    lines += [f"Runs: {summary.runs}.", f"{summary.heading}. {summary.why}"]
    if summary.row is not None:
        lines += describe(study, summary.row)
    lines.append(f"Will more budget pay? {summary.advice.verdict}. {summary.advice.evidence}")
    return "\n".join(lines)
