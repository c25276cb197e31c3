"""The plain answers, for a terminal, a notebook and the head of the report."""

from typing import Any, NamedTuple

from saea.record import RESERVED
from saea.results import accounts
from saea.results.advice import budget_advice
from saea.results.analysis import Analysis, RunKind
from saea.results.baseline import changes
from saea.results.choice import choose
from saea.results.columns import YIELD_COLUMNS, derived_of_a_design, has_several_runs
from saea.text import amount, count, listing, sentence, show

MOST_VARIABLES = 20  # a summary leaves out the rest; `pick` gives them all


class ResultSummary:
    """How the runs went, which design to take and why, and whether to go on."""

    def __init__(self, study: Analysis) -> None:
        self.status = _status(study)
        self.counts = {kind: study.kinds.count(kind) for kind in RunKind}
        self.runs = _in_words(self.counts, has_front=len(study.problem.objectives) > 1)
        self.notes = accounts.notes(study)
        self.advice = budget_advice(study)
        self.row: int | None = None  # the recommended run or, without one, the nearest miss
        label = "id" if has_several_runs(study.problem) else "run"
        if len(study.front_rows):
            pick = choose(study)
            self.row, self.why = pick.row, sentence(pick.why)
            self.heading = f"Recommended design: {label} {study.records[self.row].id}"
            if self.row == study.baseline_row:
                self.why += " It is the baseline."
        elif len(study.assessment.misses):
            self.row = int(study.assessment.misses[0])
            nearest = f"{label} {study.records[self.row].id}"
            self.heading = f"Nothing is feasible. Nearest miss: {nearest}"
            self.why = f"It {study.shortfall(self.row)}."
        else:
            self.heading, self.why = "No design to recommend", study.why_no_front()


def _in_words(counts: dict[RunKind, int], *, has_front: bool) -> str:
    feasible = sum(counts[kind] for kind in (RunKind.FRONT, RunKind.DOMINATED, RunKind.LOW_YIELD))
    among = {"on the front": counts[RunKind.FRONT] if has_front else 0}
    among["with too little yield"] = counts[RunKind.LOW_YIELD]
    words = f"{feasible:,} feasible"
    if any(among.values()):
        words += f" ({listing(f'{n:,} {what}' for what, n in among.items() if n)})"
    others = (RunKind.INFEASIBLE, RunKind.PARTIAL, RunKind.FAILED, RunKind.PENDING)
    return listing([words, *(f"{counts[kind]:,} {kind}" for kind in others if counts[kind])])


def _status(study: Analysis) -> str:
    runs, noun = study.paid_runs, "run" if has_several_runs(study.problem) else "evaluation"
    cost = sum(run.cost for run in runs) if study.spent is None else study.spent
    of_budget = "" if study.budget is None else f" of {study.budget:,}"
    if amount(cost) != amount(len(runs)):
        done = f"{count(len(runs), noun)} at a cost of {amount(cost)}{of_budget}"
    elif study.budget is None:
        done = count(len(runs), noun)
    else:
        done = f"{len(runs):,} of {count(study.budget, noun)}"
    if study.earlier_results:
        done += f" and {count(study.earlier_results, 'earlier result')}"
    return f"{done}, method {study.method}. {sentence(study.stopped)}".strip()


class RunValues(NamedTuple):
    objectives: dict[str, Any]
    design: dict[str, Any]
    outputs: dict[str, Any]  # the others
    derived: dict[str, Any]


def run_values(study: Analysis, row: int) -> RunValues:
    problem = study.problem
    groups = (
        problem.objectives,
        problem.variables,
        other_outputs(study),
        derived_of_a_design(problem),
    )
    return RunValues(*({name: study.columns[name][row] for name in names} for names in groups))


def other_outputs(study: Analysis) -> list[str]:
    taken = {
        *RESERVED,
        *study.problem.variables,
        *derived_of_a_design(study.problem),
        *study.problem.objectives,
    }
    taken.update(YIELD_COLUMNS if study.yields else ())
    return [name for name in study.columns if name not in taken]


def describe(study: Analysis, row: int, whole: bool = False) -> list[str]:
    """A run as indented lines: all of it at full precision, or its main values rounded."""
    run, objectives = run_values(study, row), study.problem.objectives
    measured = [(f"{n} ({objectives[n].direction})", show(x, 6)) for n, x in run.objectives.items()]
    if row != study.baseline_row and (gained := changes(study, row)):
        width = max(len(value) for _, value in measured)
        measured = [
            (title, f"{value:<{width}}  {change} (baseline {show(change.baseline, 6)})")
            for (title, value), change in zip(measured, gained.values(), strict=True)
        ]
    variables = study.problem.variables
    active = {name: x for name, x in run.design.items() if not (x is None and variables[name].when)}
    design = [(name, str(x) if whole else show(x, 6)) for name, x in active.items()]
    if not whole and len(design) > MOST_VARIABLES:
        design[MOST_VARIABLES:] = [("...", f"{len(design) - MOST_VARIABLES} more")]
    shown = {name: x for name, x in run.outputs.items() if x is not None}
    if not whole:  # without objectives, what the limits read is all there is to see
        limited = () if objectives else study.problem.outputs
        shown = {name: x for name, x in shown.items() if study.problem.split(name)[1] in limited}
    others = [(name, show(x, 6)) for name, x in shown.items()]
    derived = [(name, show(x, 6)) for name, x in run.derived.items() if whole and x is not None]
    worst = list(accounts.binding_at(study, row).items()) if whole else []
    groups = {"Objectives, measured": measured, "Design": design, "Derived": derived}
    groups |= {"Worst case": worst, "Other outputs" if objectives else "Outputs, measured": others}
    width = max(len(name) for group in groups.values() for name, _ in group)
    lines = []
    for title, group in groups.items():
        if group:
            lines += [f"  {title}", *(f"    {name:<{width}}  {value}" for name, value in group)]
    return lines


def as_text(study: Analysis) -> str:
    summary = ResultSummary(study)
    lines = [f"{study.name}: {summary.status}" if study.name else summary.status]
    lines += [f"{study.unit.capitalize()}s: {summary.runs}.", *summary.notes]
    lines.append(f"{summary.heading}. {summary.why}")
    if summary.row is not None:
        lines += describe(study, summary.row)
    lines.append(f"Will more budget pay? {summary.advice.verdict}. {summary.advice.evidence}")
    return "\n".join(lines)
