"""Read the rows of a table as designs and outputs, or say which cell stands in the way."""

import ast
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from saea.curves import Curve, size_left_out
from saea.errors import InputError
from saea.notation import TRUTHS
from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.quantities import Expression
from saea.problem.syntax import nodes, text_of
from saea.problem.variables import Choice
from saea.record import Design, Evaluation, Failure, Outputs, RunKey, Status
from saea.results.columns import has_several_runs
from saea.tables.cases import CaseReader
from saea.tables.cells import is_blank, is_comment, is_empty
from saea.tables.columns import fold, without_unit
from saea.tables.layout import UNNAMED_OBJECTIVE, formulas, lay_out, load_table, output_titles
from saea.tables.rounding import changed_cells, is_number, same
from saea.tables.statuses import says_abandoned, status_of
from saea.tables.values import CellReader
from saea.tables.wide import by_run
from saea.text import listing

_SUMMARY = re.compile(r"(totals?|sum|mean|average|avg|median|std|stdev|std dev)[.:]?")
_MEASURED = re.compile(r"(?!1/|1$)[-+.]?\d")  # a value, perhaps with a unit; not a unit alone
_WORST_FIRST = (Status.FAILED, Status.PENDING, Status.PARTIAL, Status.OK)
_SHOWN_FAULTS = 5
# The reasons that an export gives for penalties. Only their own study knows the listed ones.
_GUESSED, _LISTED = "which looks like a penalty;", "which is listed under penalties"
_ROUGH = 0.05  # how far a formula's value moves when its parts are rounded to two digits


@dataclass(slots=True, eq=False)
class SheetRow:
    """What one row says. `status` is None unless the row states it."""

    where: str
    design: Design
    outputs: dict[str, Any]
    status: Status | None = None
    reason: str = ""
    origin: str = ""  # only an export has one
    id: Any = None
    case: str = ""
    fidelity: str = ""
    trial: int = 0  # its id, once the study is known to have this design under it
    run: Evaluation | None = None  # that trial's run in this case and fidelity
    was_run: bool = True  # if not, it is only a design
    left_out: set[str] = field(default_factory=set)  # curves for which the table had no room

    @property
    def key(self) -> RunKey:
        return RunKey(self.id, self.case, self.fidelity)


class Sheet:
    """A table read for a problem: its `rows`, a run each, and `notes` for the user.

    A `foreign` table is of another problem, with which this one shares some names.
    """

    def __init__(
        self,
        source: Any,
        problem: Problem,
        sheet: str | None,
        decimal: str | None,
        *,
        foreign: bool = False,
    ) -> None:
        table = by_run(load_table(source, problem, sheet), problem)
        self.table, self.problem, self._foreign = table, problem, foreign
        self.layout = lay_out(table, problem, foreign=foreign)
        # Written by saea with a row per design, whose status is not that of each of its runs.
        self._of_designs = has_several_runs(problem) and self.layout.own
        self._of_designs &= "feasible" in self.layout.reserved
        # The outputs that decide a run's standing.
        self.results = set(output_titles(problem, foreign=foreign))
        self.notes: list[str] = []
        self._read = CellReader(table, problem, self.layout, decimal)
        self._read_case = CaseReader(problem, self.layout, self._read)
        choices = [one for one in problem.variables.values() if isinstance(one, Choice)]
        self._options = {option for one in choices for option in one.options}
        self._options |= {*problem.cases, *problem.fidelities}
        self._formulas = formulas(problem)
        self._words = _text_outputs(problem)
        self._statuses = {column: self._meanings(column) for column in self.layout.statuses}
        self.provisional: list[str] = []  # the rows with values of a run that has not ended
        self.rows: list[SheetRow] = []
        self.outdated: dict[SheetRow, Evaluation] = {}  # rows that repeat a retired run
        self.idle = 0  # rows of designs that say nothing of any run
        faults, skipped, undesigned = [], [], []
        for number, cells in table.rows:
            first, last = number == table.rows[0][0], number == table.rows[-1][0]
            where = f"{table.unit} {number}"
            label = self._label(cells)
            if is_comment(label):
                skipped.append(where)
                continue
            summary = label is not None and _SUMMARY.fullmatch(fold(label))
            try:
                self.rows += self._runs(where, cells)
            except InputError as error:
                if self._ended_before_design(cells):
                    undesigned.append(where)
                elif summary or (label and self._is_wording(cells, label, first=first)):
                    skipped.append(where)
                else:
                    faults.append(f"{where}: {error}")
            else:
                if summary and last:
                    faults.append(f"{where} may be a run or a summary. Remove it or its label")
        self.refuse(list(dict.fromkeys(faults)))
        columns = self.layout.variables | self.layout.needed
        renamed = [
            f"{table.header[i]!r} as {name}"
            for name, i in columns.items()
            if _is_assumed(table.header[i], name)
        ]
        if renamed:
            self.notes.append(f"Read {listing(renamed)}, with no change of units.")
        if skipped:
            self.notes.append(
                f"Not read, as units, comments or totals: {listing(dict.fromkeys(skipped))}."
            )
        if undesigned:
            self.notes.append(
                f"Not read, as unfinished and without a design: {listing(undesigned)}."
            )
        if self.provisional:
            self.notes.append(
                f"Values not read, as the status says that they are not final: "
                f"{listing(self.provisional)}. If they are, write ok there."
            )

    def link(self, runs: Mapping[RunKey, Evaluation]) -> dict[SheetRow, list[str]]:
        """Tie each row to the run with its id, and undo a spreadsheet's rounding.

        Returns the rows whose design was changed, which stay untied, with the changed variables.
        """
        known = {run.id: run.design for run in runs.values()}
        designs = {row: (row.design, known[row.id]) for row in self.rows if row.id in known}
        edited = changed_cells(designs, self.problem.variables)
        for row in designs.keys() - edited.keys():
            row.trial, row.design = int(row.id), known[row.id]
        if self._of_designs:
            telling = [x for x in self.rows if not x.trial or self.results & x.outputs.keys()]
            self.idle += len(self.rows) - len(telling)
            self.rows = telling
        tied = {row: runs[row.key] for row in self.rows if row.trial and row.key in runs}
        # In an export, the results too were written by saea.
        results = {row: (row.outputs, run.outputs) for row, run in tied.items() if row.origin}
        retyped = changed_cells(results, {})
        for row, run in tied.items():
            row.run = run
            if self._of_designs and row.status != Status.OK and run.status != Status.PENDING:
                row.status, row.reason = run.status, run.reason
            _lift_penalty(row, _LISTED)
            if row.origin:
                shared = row.outputs.keys() & run.outputs.keys()
                row.outputs |= {n: run.outputs[n] for n in shared if n not in retyped.get(row, ())}
            if held := row.left_out & run.outputs.keys():
                row.outputs |= {name: run.outputs[name] for name in held}
                row.left_out -= held
                row.was_run = row.was_run or run.status != Status.PENDING
                self._drop_repeats(row)
        return edited

    def fault(self, row: SheetRow, outputs: Outputs | None = None) -> Failure | None:
        """Why the row's outputs, or these, are no full result of its run."""
        outputs = row.outputs if outputs is None else outputs
        return self.problem.fault(row.design, outputs, row.case, row.fidelity)

    def refuse(self, faults: list[str], remedy: str = "") -> None:
        """Raise if there are faults, with the first few of them."""
        if faults:
            lines = [f"{self.table.name}, {fault}." for fault in faults[:_SHOWN_FAULTS]]
            if len(faults) > _SHOWN_FAULTS:
                lines.append(f"And {len(faults) - _SHOWN_FAULTS:,} more.")
            raise InputError("\n".join([*lines, f"{remedy} Nothing was recorded.".strip()]))

    def _label(self, cells: list[Any]) -> str | None:
        """The text that a row of a file starts with, unless it is one of a variable's choices."""
        label = next((cell for cell in cells if not is_empty(cell)), None)
        if not isinstance(label, str) or self.table.from_python or label in self._options:
            return None
        return label

    def _is_wording(self, cells: list[Any], label: str, *, first: bool) -> bool:
        """Whether a row holds no values: only the units under the header, or a remark."""
        columns = [*self.layout.variables.values(), *self.layout.needed.values()]
        filled = [cells[i] for i in columns if not is_blank(cells[i])]
        worded = all(isinstance(cell, str) and not _MEASURED.match(cell.strip()) for cell in filled)
        return worded and (first or all(cell is label for cell in filled))

    def _runs(self, where: str, cells: list[Any]) -> list[SheetRow]:
        """The run that a row tells of. A design to run stands for every case that it may be."""
        row = SheetRow(where, self._read.design(cells, foreign=self._foreign), {})
        try:
            cases, row.fidelity = self._read_case(cells)
        except InputError:
            if self._foreign:
                return []
            raise
        if len(cases) > 1:
            cases = [case for case in cases if case in self.problem.needed_cases] or cases
        row.case = cases[0]
        self._fill(row, cells)
        has_results = not self.results.isdisjoint(row.outputs)
        if row.status == Status.PARTIAL:
            row.status = None
            if not has_results:
                self.idle += 1
                return []
        if self._foreign and len(cases) > 1:
            return [replace(row, case="")]
        if has_results and len(cases) > 1:
            raise InputError(
                f"the results could be of the case {listing(cases, 4)}. Name it in a column "
                f"'case', or give a column per case, such as '{cases[0]}.{min(self.results)}'"
            )
        if row.was_run and not has_results:
            return [row]
        return [row, *(replace(row, case=case, outputs=dict(row.outputs)) for case in cases[1:])]

    def _fill(self, row: SheetRow, cells: list[Any]) -> None:
        layout = self.layout
        said = {name: cells[i] for name, i in layout.reserved.items() if not is_empty(cells[i])}
        row.reason = self._read.text(said.get("reason", ""))
        if "id" in said:
            id = self._read.extra(said["id"], layout.reserved["id"])
            row.id = id if is_number(id) else str(id)
        if layout.own:
            row.origin = self._read.text(said.get("origin", ""))
        row.status, word = self._status(cells)
        if row.origin and word == Status.STOPPED:  # other tools mean a failure by that word
            row.status = Status.STOPPED
        if row.status == Status.FAILED and fold(word) != "failed":
            if row.reason and says_abandoned(word) and not says_abandoned(row.reason):
                row.reason = f"{word}: {row.reason}"  # which is how an export keeps the cause
            row.reason = row.reason or word
        row.left_out = {
            name for name, i in (layout.needed | layout.extra).items() if size_left_out(cells[i])
        }
        for name, i in layout.needed.items():
            if name in row.left_out:
                continue
            if self._words.get(name) and not is_empty(cells[i]):
                row.outputs[name] = self._read.text(cells[i])
            elif not is_blank(cell := cells[i]):
                self._result(row, name, cell, i)
        if not self._foreign:
            self._find_columns(row)
        self._drop_repeats(row)
        for name, i in layout.extra.items():
            if name not in row.left_out and not is_blank(cell := cells[i]):
                row.outputs[name] = self._read.extra(cell, i)
        ours = layout.own and word == "pending"  # people fill in an export, and leave that word
        if row.status == Status.PENDING and not ours and row.outputs.keys() & self.results:
            row.outputs = {}
            self.provisional.append(row.where)
        if not self.problem.outputs:
            row.was_run = row.status != Status.PENDING
        elif self.results.isdisjoint(row.outputs):
            exported_ok = bool(row.origin) and row.status == Status.OK
            row.was_run = exported_ok or row.status in (Status.FAILED, Status.STOPPED)
        self._check_words(cells)
        _lift_penalty(row, _GUESSED)

    def _find_columns(self, row: SheetRow) -> None:
        """A curve that the problem needs as one number too can only be a table's column."""
        parts = {name: x for name, x in row.outputs.items() if name not in self._formulas}
        columns = {
            name: Curve(x.values, is_column=True)
            for name, x in parts.items()
            if name in self.problem.curves and isinstance(x, Curve)
        }
        if columns and self.fault(row, parts) and not self.fault(row, parts | columns):
            row.outputs |= columns

    def _drop_repeats(self, row: SheetRow) -> None:
        """Drop the values that only repeat what a formula makes of the row."""
        for name, formula in self._formulas.items():
            settings = self.problem.settings(row.case, row.fidelity)
            if _follows(row.outputs.get(name), formula, row.design, settings | row.outputs):
                del row.outputs[name]

    def _meanings(self, column: int) -> dict[str, Status]:
        """What each word in a column of statuses means. One that is left out stops its rows."""
        words = {self._word(cells[column]) for _, cells in self.table.rows} - {""}
        meanings = {word: status_of(word) for word in words}
        if self._of_designs:
            meanings[Status.PARTIAL] = Status.PARTIAL
        unknown = listing(sorted(repr(word) for word in meanings if meanings[word] is None))
        if unknown and Status.OK in meanings.values() and not self.layout.own:
            self.notes.append(f"Status {unknown} is taken as failed: other rows say completed.")
            return {word: status or Status.FAILED for word, status in meanings.items()}
        return {word: status for word, status in meanings.items() if status}

    def _word(self, cell: Any) -> str:
        return "" if is_blank(cell) else self._read.text(cell)

    def _status(self, cells: list[Any]) -> tuple[Status | None, str]:
        """A row's status, and its word for it. Of several columns, the worst news decides."""
        said: dict[Status, str] = {}
        for column, meanings in self._statuses.items():
            word = self._word(cells[column])
            if word in meanings:
                said[meanings[word]] = word
        status = next((one for one in _WORST_FIRST if one in said), None)
        return status, said[status] if status else ""

    def _check_words(self, cells: list[Any]) -> None:
        for column, meanings in self._statuses.items():
            word = self._word(cells[column])
            if word and word not in meanings:
                raise InputError(
                    f"{self.table.header[column]} is {word!r}, which may or may not mean a result. "
                    "Write ok, failed or pending, or give the column another name"
                )

    def _ended_before_design(self, cells: list[Any]) -> bool:
        """Whether another tool lists a trial that failed, or waits, before its design is chosen."""
        required = self.layout.variables.keys() - set(self.problem.optional)
        lacking = any(is_blank(cells[self.layout.variables[name]]) for name in required)
        unfinished = self._status(cells)[0] in (Status.FAILED, Status.PENDING)
        return lacking and unfinished and not self.layout.own

    def _result(self, row: SheetRow, name: str, cell: Any, column: int) -> None:
        read = self._read.curve if name in self.problem.curves else self._read.number
        try:
            row.outputs[name] = read(name, cell, column)
        except InputError:
            word = fold(str(cell))
            if word in TRUTHS or row.status == Status.FAILED:
                row.outputs[name] = self._read.extra(cell, column)
            elif status_of(word) == Status.FAILED:
                row.status, row.reason = Status.FAILED, row.reason or self._read.text(cell)
            elif name in self._words and not re.search(r"\d", word):
                row.outputs[name] = self._read.text(cell)
            else:
                raise


def _lift_penalty(row: SheetRow, words: str) -> None:
    """Take an exported penalty as the result that it was, for the study to judge afresh."""
    if row.origin and row.status == Status.FAILED and words in row.reason:
        row.status, row.reason = None, ""


def _is_assumed(title: str, name: str) -> bool:
    """Whether to read a column as this name overlooks a unit, or the lack of a name."""
    has_unit = without_unit(name) == name and without_unit(title) != title
    return has_unit or bool(title != name and UNNAMED_OBJECTIVE.fullmatch(title))


def _text_outputs(problem: Problem) -> dict[str, bool]:
    """The outputs that may be text: True if a constraint says so, False if a function may."""
    words: dict[str, bool] = {}
    for quantity in (limit.quantity for limit in problem.limits):
        if not isinstance(quantity, Expression):
            words = dict.fromkeys(quantity.outputs, False) | words
            continue
        for node in nodes(quantity.tree):
            sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
            if any(text_of(side) is not None for side in sides):
                words |= {side.id: True for side in sides if isinstance(side, ast.Name)}
    return words


def _follows(value: Any, formula: Expression, design: Design, outputs: Outputs) -> bool:
    """Whether a value only repeats, perhaps rounded, what the formula makes of the row."""
    if not isinstance(value, int | float):
        return False
    parts = {name: x for name, x in outputs.items() if name != formula.alias}
    computed = float(formula(RunFrame([design], [parts]))[0])
    rounded = float(f"{value:.10g}") == value and math.isclose(value, computed, rel_tol=_ROUGH)
    return rounded or same(value, computed)
