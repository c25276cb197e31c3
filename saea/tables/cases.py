"""Which run of its design a row is: by the names of its case and fidelity, or by their values."""

from collections.abc import Mapping
from typing import Any

from saea.errors import InputError
from saea.problem.problem import Problem
from saea.problem.variables import Choice
from saea.tables.cells import is_blank, is_empty
from saea.tables.columns import fold
from saea.tables.layout import Layout
from saea.tables.rounding import could_be_rounded, is_negligible
from saea.tables.values import CellReader
from saea.text import listing


class CaseReader:
    """Finds the cases and the fidelity that fit a row."""

    def __init__(self, problem: Problem, layout: Layout, read: CellReader) -> None:
        self._problem, self._layout, self._read = problem, layout, read
        self._columns = [*layout.run.values(), *layout.settings.values()]
        self._known: dict[str, tuple[list[str], str]] = {}

    def __call__(self, cells: list[Any]) -> tuple[list[str], str]:
        """Several cases fit a row that says too little. Of several fidelities it is the last."""
        problem, said = self._problem, repr([cells[i] for i in self._columns])
        if said not in self._known:
            sets = {name: one.set for name, one in problem.fidelities.items()}
            cases = self._fitting("case", problem.cases, cells)
            fidelity = self._fitting("fidelity", sets, cells)[-1]
            self._known[said] = cases, fidelity if fidelity in problem.coarse else ""
        return self._known[said]

    def _fitting(
        self, kind: str, options: Mapping[str, Mapping[str, Any]], cells: list[Any]
    ) -> list[str]:
        if not options:
            return [""]
        named = self._named(kind, list(options), cells)
        given = {
            name: self._read.extra(cells[i], i)
            for name, i in self._layout.settings.items()
            if name in next(iter(options.values())) and not is_blank(cells[i])
        }
        fitting = [
            option
            for option in ([named] if named else options)
            if all(_fits(x, options[option][name], bool(named)) for name, x in given.items())
        ]
        if fitting:
            return fitting
        shown = listing(f"{name} = {value!r}" for name, value in given.items())
        if named:
            true = listing(f"{name} = {options[named][name]!r}" for name in given)
            raise InputError(f"the {kind} {named!r} has {true}, but the row has {shown}")
        raise InputError(f"no {kind} of the study has {shown}. Add one, or remove the row")

    def _named(self, kind: str, names: list[str], cells: list[Any]) -> str:
        column = self._layout.run.get(kind)
        if column is None or is_empty(cells[column]):
            return ""
        name = self._read.choice(kind, Choice(names), cells[column], column)
        if name not in names:
            raise InputError(
                f"{kind} is {name!r}, and the study has {listing(map(repr, names))}. Add it to "
                "the study, or remove the row"
            )
        return str(name)


def _fits(shown: Any, true: Any, named: bool) -> bool:
    """A spreadsheet may have rounded a value, but only a name can vouch for that."""
    if fold(str(shown)) == fold(str(true)) or is_negligible(shown, true, None):
        return True
    return named and could_be_rounded(shown, true, None)
