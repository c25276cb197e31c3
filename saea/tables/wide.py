"""Turn a table with a row per design, and columns such as `fast.gain`, into a row per run."""

from collections import defaultdict
from dataclasses import replace

from saea.problem.problem import Problem
from saea.results.columns import RUN_PREFIX
from saea.tables.cells import is_blank
from saea.tables.layout import formulas, run_columns
from saea.tables.read import Table


def by_run(table: Table, problem: Problem) -> Table:
    """A row for each case that has a value. Columns without a case hold for all of them."""
    if not problem.cases or "case" in run_columns(table.header, problem):
        return table
    computed = {name for name, one in problem.objectives.items() if one.expression}
    computed |= formulas(problem).keys()
    of_case: dict[str, dict[str, int]] = defaultdict(dict)
    shared = {}
    for index, title in enumerate(table.header):
        case, name = problem.split(title)
        if title in computed:
            continue  # the cases combined, which is no run's value
        if case and title not in problem.input_names:
            of_case[case][name] = index
        else:
            shared[index] = title
    if not of_case:
        return table
    names = list(dict.fromkeys(name for columns in of_case.values() for name in columns))
    # A plain objective beside its cases is their combination too; an output may be called `id`.
    kept = [i for i, title in shared.items() if not (title in names and title in problem.outputs)]
    titles = [f"output.{name}" if name in map(shared.get, kept) else name for name in names]
    rows = []
    for number, cells in table.rows:
        runs = [
            [case, *(cells[columns[name]] if name in columns else None for name in names)]
            for case, columns in of_case.items()
            if not all(is_blank(cells[i]) for i in columns.values())
        ]
        for run in runs or [[None] * (1 + len(names))]:
            rows.append((number, [cells[i] for i in kept] + run))
    header = [*(shared[i] for i in kept), f"{RUN_PREFIX}case", *titles]
    return replace(table, header=header, rows=rows)
