"""Read the rows of a table as designs and outputs, or say which cell stands in the way."""

import ast
import math
import re
from dataclasses import dataclass
from typing import Any

from saea.errors import InputError
from saea.problem.frame import RunFrame
from saea.problem.problem import Problem
from saea.problem.quantities import Expression, text_of
from saea.problem.variables import Choice
from saea.record import Design, Evaluation
from saea.tables.cells import (
    TRUTHS,
    is_blank,
    is_comment,
    is_empty,
)
from saea.tables.columns import fold
from saea.tables.layout import formulas, lay_out
from saea.tables.read import Table
from saea.tables.rounding import same
from saea.tables.values import Values
from saea.text import listing

_FAILED = re.compile(
    r"(fail(ed|ure)?|crash(ed)?|error|abort(ed)?|diverged|timeout|timed out|invalid|broken?|"
    r"killed|cancell?ed|pruned|not converged|unconverged)\b"
)
_STATUSES = dict.fromkeys(["ok", "done", "complete", "completed", "success", "converged"], "ok")
_STATUSES |= dict.fromkeys(["pending", "queued", "running", "waiting", "todo"], "pending")
_SUMMARY = re.compile(r"(totals?|sum|mean|average|avg|median|std|stdev|std dev)[.:]?")
_MEASURED = re.compile(r"(?!1/|1$)[-+.]?\d")  # a value, perhaps with a unit; not a unit alone
_SHOWN_FAULTS = 5
_ROUGH = 0.05  # how far a formula's value moves when its parts are rounded to two digits


@dataclass(slots=True)
class Row:
    """What one row says. `status` is empty unless the row states it."""

    where: str
    design: Design
    outputs: dict[str, Any]
    status: str = ""
    reason: str = ""
    origin: str = ""
    id: Any = None
    trial: Evaluation | None = None  # the evaluation that the row is about, once that is certain


class Sheet:
    """A table read for a problem: its `rows`, and `notes` on what the user should know."""

    def __init__(self, table: Table, problem: Problem, decimal: str | None = None) -> None:
        self.table, self.problem = table, problem
        self.layout = lay_out(table, problem)
        self.notes = list(self.layout.notes)
        self._read = Values(table, problem, self.layout, decimal)
        choices = [one for one in problem.variables.values() if isinstance(one, Choice)]
        self._options = {option for one in choices for option in one.options}
        self._formulas = formulas(problem)
        self._words = _text_outputs(problem)
        self._strange: dict[str, None] = {}
        self.rows: list[Row] = []
        faults, skipped = [], []
        for position, (number, cells) in enumerate(table.rows):
            where = f"{table.unit} {number}"
            label = self._label(cells)
            if is_comment(label):
                skipped.append(where)
                continue
            summary = label is not None and _SUMMARY.fullmatch(fold(label))
            try:
                self.rows.append(self._row(where, cells))
            except InputError as error:
                if summary or (label and self._is_wording(cells, label, first=position == 0)):
                    skipped.append(where)
                else:
                    faults.append(f"{where}: {error}")
            else:
                if summary and position == len(table.rows) - 1:
                    faults.append(f"{where} may be a run or a summary. Remove it or its label")
        self.refuse(faults)
        if skipped:
            self.notes.append(f"Not read, as units, comments or totals: {listing(skipped)}.")
        if self._strange:
            self.notes.append(
                f"Status {listing(map(repr, self._strange))} is not ok, failed or pending: "
                "those rows were judged by their results."
            )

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
        if not isinstance(label, str) or self.table.unit == "position" or label in self._options:
            return None
        return label

    def _is_wording(self, cells: list[Any], label: str, *, first: bool) -> bool:
        """Whether a row holds no values: only the units under the header, or a remark."""
        columns = [*self.layout.variables.values(), *self.layout.needed.values()]
        filled = [cells[i] for i in columns if not is_blank(cells[i])]
        worded = all(isinstance(cell, str) and not _MEASURED.match(cell.strip()) for cell in filled)
        return worded and (first or all(cell is label for cell in filled))

    def _row(self, where: str, cells: list[Any]) -> Row:
        layout = self.layout
        design = {
            name: self._read.variable(name, cells[i], i) for name, i in layout.variables.items()
        }
        row = Row(where, design, {})
        said = {name: cells[i] for name, i in layout.reserved.items() if not is_empty(cells[i])}
        row.reason = self._read.text(said.get("reason", ""))
        if "id" in said:
            row.id = self._read.extra(said["id"], layout.reserved["id"])
        if layout.own:
            row.origin = self._read.text(said.get("origin", ""))
        if not is_blank(said.get("status")):
            self._status(row, self._read.text(said["status"]))
        for name, i in layout.needed.items():
            if self._words.get(name) and not is_empty(cells[i]):
                row.outputs[name] = self._read.text(cells[i])
            elif not is_blank(cell := cells[i]):
                self._result(row, name, cell, i)
        for name, formula in self._formulas.items():
            if _follows(row.outputs.get(name), formula, row):
                del row.outputs[name]
        for name, i in layout.extra.items():
            if not is_blank(cell := cells[i]):
                row.outputs[name] = self._read.extra(cell, i)
        return row

    def _status(self, row: Row, text: str) -> None:
        word = fold(text)
        if _FAILED.match(word):
            row.status = "failed"
            row.reason = row.reason or (text if word != "failed" else "")
        elif word in _STATUSES:
            row.status = _STATUSES[word]
        else:
            row.outputs["status"] = text
            self._strange[text] = None

    def _result(self, row: Row, name: str, cell: Any, column: int) -> None:
        try:
            row.outputs[name] = self._read.number(name, cell, column)
        except InputError:
            word = fold(str(cell))
            if word in TRUTHS or row.status == "failed":
                row.outputs[name] = self._read.extra(cell, column)
            elif _FAILED.match(word):
                row.status, row.reason = "failed", row.reason or self._read.text(cell)
            elif name in self._words and not re.search(r"\d", word):
                row.outputs[name] = self._read.text(cell)
            else:
                raise


def has_value(value: Any) -> bool:
    """Whether an output says anything. NaN does not: a DataFrame cannot tell it from a gap."""
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def _text_outputs(problem: Problem) -> dict[str, bool]:
    """The outputs that may be text: True if a constraint says so, False if a function may."""
    words: dict[str, bool] = {}
    for quantity in (limit.quantity for limit in problem.limits):
        if not isinstance(quantity, Expression):
            words = dict.fromkeys(quantity.outputs, False) | words
            continue
        for node in ast.walk(quantity.tree):
            sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
            if any(text_of(side) is not None for side in sides):
                words |= {side.id: True for side in sides if isinstance(side, ast.Name)}
    return words


def _follows(value: Any, formula: Expression, row: Row) -> bool:
    """Whether a value only repeats, perhaps rounded, what the formula makes of the row."""
    if not isinstance(value, int | float):
        return False
    parts = {name: x for name, x in row.outputs.items() if name != formula.alias}
    computed = float(formula(RunFrame([row.design], [parts]))[0])
    rounded = float(f"{value:.10g}") == value and math.isclose(value, computed, rel_tol=_ROUGH)
    return rounded or same(value, computed)
