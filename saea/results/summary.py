"""The plain answers, for a terminal, a notebook and the head of the report."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from saea.record import RESERVED
from saea.results import findings
from saea.results.choice import Pick, choose
from saea.text import count, listing, show

if TYPE_CHECKING:
    from saea.api.result import Result

MOST_VARIABLES = 20  # a summary leaves out the rest; `pick` gives them all


@dataclass(frozen=True)
class Answers:
    status: str
    tally: dict[str, int]  # by findings.KINDS
    runs: str  # the tally in words
    outlook: findings.Outlook
    row: int | None  # the recommended run or, without one, the nearest miss
    heading: str
    why: str


def answers(result: "Result") -> Answers:
    tally = dict.fromkeys(findings.KINDS, 0) | Counter(findings.kinds(result))
    runs = [f"{tally['front'] + tally['dominated']:,} feasible"]
    runs[0] += f" ({tally['front']:,} on the front)" if tally["front"] else ""
    runs += [f"{tally[kind]:,} {kind}" for kind in findings.KINDS[2:] if tally[kind]]
    row: int | None
    if tally["front"]:
        pick = choose(result)
        row, why = pick.row, explain(pick)
        heading = f"Recommended design: run {result.records[row].id}"
    else:
        row, why = next(map(int, result.assessment.misses), None), result.why_no_front()
        heading = "No design to recommend"
        if row is not None:
            heading = f"Nothing is feasible. Nearest miss: run {result.records[row].id}"
            why = f"It {result.shortfall(row)}."
    outlook = findings.outlook(result)
    return Answers(_status(result), tally, listing(runs), outlook, row, heading, why)


def explain(pick: Pick) -> str:
    return f"{pick.why[0].upper()}{pick.why[1:]}."


def _status(result: "Result") -> str:
    finished = [one for one in result.records if one.status != "pending"]
    added = sum(one.added for one in finished)
    done = count(len(finished) - added, "evaluation")
    if result.budget is not None:
        done = f"{len(finished) - added:,} of {count(result.budget, 'evaluation')}"
    earlier = f" and {count(added, 'earlier result')}" if added else ""
    ending = (
        f"{result.stopped[0].upper()}{result.stopped[1:].rstrip('.')}." if result.stopped else ""
    )
    return f"{done}{earlier}, method {result.method}. {ending}".strip()


def parts(result: "Result", row: int) -> dict[str, dict[str, Any]]:
    """A run's objectives, design and other outputs."""
    values, problem = result.row(row), result.problem
    return {
        "objectives": {name: values[name] for name in problem.objectives},
        "design": {name: values[name] for name in problem.variables},
        "outputs": {name: values[name] for name in other_outputs(result)},
    }


def other_outputs(result: "Result") -> list[str]:
    taken = {*RESERVED, *result.problem.variables, *result.problem.objectives}
    return [name for name in result.columns if name not in taken]


def describe(result: "Result", row: int, whole: bool = False) -> list[str]:
    """A run as indented lines: all of it at full precision, or its main values rounded."""
    run, objectives = parts(result, row), result.problem.objectives
    groups = {
        "Objectives, measured": {
            f"{name} ({objectives[name].direction})": show(value, 6)
            for name, value in run["objectives"].items()
        },
        "Design": {name: str(x) if whole else show(x, 6) for name, x in run["design"].items()},
        "Other outputs": {
            name: show(x, 6) for name, x in run["outputs"].items() if whole and x is not None
        },
    }
    if not whole and len(names := list(run["design"])) > MOST_VARIABLES:
        groups["Design"] = {name: groups["Design"][name] for name in names[:MOST_VARIABLES]}
        groups["Design"]["..."] = f"{len(names) - MOST_VARIABLES} more"
    width, lines = max(len(name) for group in groups.values() for name in group), []
    for title, group in groups.items():
        lines += [f"  {title}"] * bool(group)
        lines += [f"    {name:<{width}}  {value}" for name, value in group.items()]
    return lines


def as_text(result: "Result") -> str:
    found = answers(result)
    lines = [f"{result.name}: " * bool(result.name) + found.status, f"Runs: {found.runs}."]
    lines.append(f"{found.heading}. {found.why}")
    if found.row is not None:
        lines += describe(result, found.row)
    lines.append(f"Will more budget pay? {found.outlook.verdict}. {found.outlook.evidence}")
    return "\n".join(lines)


def as_html(result: "Result") -> str:
    from saea.report.page import render

    found = answers(result)
    feasible = bool(found.tally["front"])
    table = result.front if feasible else result.nearest_misses
    shown = ["id", *dict.fromkeys([*result.problem.objectives, *result.problem.variables])]
    table = table[shown if feasible else [*shown, "reason"]]
    chosen = table.loc[[] if found.row is None else [found.row]]
    return render("notebook.html", name=result.name, found=found, chosen=chosen, table=table)
