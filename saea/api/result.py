"""What a study has found: true evaluations, in the user's names, signs and units."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from saea.checks import finite
from saea.errors import InputError
from saea.problem.assessment import Assessment, assess
from saea.problem.problem import Problem
from saea.problem.variables import Array, Choice, Indices, Integer, Real
from saea.record import Evaluation
from saea.results import hypervolume
from saea.results.choice import Weights, Where, choose
from saea.results.columns import Columns, tabulate
from saea.text import count, listing, show

if TYPE_CHECKING:  # these take a while to import, and most commands need none of them
    import pandas as pd
    from plotly.graph_objects import Figure

    from saea.record import Refit
    from saea.search.prediction import Predictor
    from saea.search.settings import Settings


class Result:
    """The evaluations of a study at one moment. Each view is computed on first use.

    Only `predict` gives predictions, and it labels them so. `refits` and `counts` record how the
    models and their gates fared; `stopped` says in words why the study ended.
    """

    def __init__(
        self,
        problem: Problem,
        records: Sequence[Evaluation],
        refits: Sequence["Refit"] = (),
        counts: Mapping[str, int] | None = None,
        settings: "Settings | None" = None,
        budget: int | None = None,
        method: str = "saea",
        stopped: str = "",
        name: str = "",
        interrupted: bool = False,
    ) -> None:
        self.problem, self.records = problem, tuple(records)
        self.refits, self.counts = tuple(refits), dict(counts or {})
        self.settings, self.budget, self.method = settings, budget, method
        self.stopped, self.name, self.interrupted = stopped, name, interrupted

    @cached_property
    def evaluations(self) -> "pd.DataFrame":
        """A row per evaluation, in order."""
        return self._frame.copy()

    @cached_property
    def front(self) -> "pd.DataFrame":
        """The feasible rows that no other dominates, from the best in the first objective on."""
        return self._frame.iloc[self.front_rows]

    @cached_property
    def nearest_misses(self) -> "pd.DataFrame":
        """When nothing is feasible, the runs that come closest; `reason` says what they break."""
        rows = self.assessment.misses
        return self._frame.iloc[rows].assign(reason=[self.shortfall(row) for row in rows])

    @cached_property
    def X(self) -> np.ndarray:
        """The front's designs, (n, variables): numbers, or objects if there is a choice."""
        variables = self.problem.variables
        designs = [self.records[row].design for row in self.front_rows]
        kind: type = int if all(isinstance(one, Integer) for one in variables.values()) else float
        if any(isinstance(one, Choice) for one in variables.values()):
            kind = object
        rows = [[design[name] for name in variables] for design in designs]
        return np.array(rows, dtype=kind).reshape(len(designs), len(variables))

    @cached_property
    def F(self) -> Array:
        """The front's objectives, (n, objectives), in the user's signs."""
        return self.assessment.objectives[self.front_rows]

    def pick(self, weights: Weights = None, where: Where = None) -> "pd.Series":
        """One truly evaluated, feasible design: the knee of the front unless told otherwise.

        `weights` say how much each objective matters, by name or in order. `where` is one or more
        further constraints on any column, such as "mass <= 5". Units and directions play no part.
        """
        import pandas as pd

        row = choose(self, weights, where).row
        return pd.Series(self.row(row), dtype=object, name=row)

    @cached_property
    def reference(self) -> dict[str, float]:
        """The default reference point: each objective's `worst`, or just beyond the front."""
        F, point = self.assessment.F, np.full(len(self._signs), np.nan)
        if len(self.front_rows):
            point = hypervolume.reference_point(F[self.front_rows], F[self.assessment.feasible])
        return {
            name: float(one.sign * value) if one.worst is None else one.worst
            for (name, one), value in zip(self.problem.objectives.items(), point, strict=True)
        }

    def hypervolume(self, reference: Mapping[str, float] | Iterable[float] | None = None) -> float:
        """The volume between the front and `reference`, a point in the user's signs and units.

        It is exact up to four objectives, and beyond while that is quick; else within about 1 %.
        Give one reference to all the studies that you compare: the default moves with the front.
        """
        point = list(self.reference.values()) if reference is None else self._point(reference)
        return hypervolume.hypervolume(self.assessment.F[self.front_rows], self._signs * point)

    def predict(self, designs: Any) -> "pd.DataFrame":
        """The models' guesses for designs: a dict, a list of dicts, a DataFrame or an array.

        For each response there are `NAME_predicted`, the 95 % interval `NAME_low` to `NAME_high`,
        and `NAME_trusted`, which holds where both gates pass. `near` is the distance gate alone,
        and `trusted` holds where every response is trusted.
        """
        from saea.results.predicting import predict

        return predict(self, designs)

    def plot(self) -> "Figure":
        """The front among the other runs, as a Plotly figure."""
        from plotly.graph_objects import Figure

        from saea.report.exploring import front_figures

        return Figure(front_figures(self)[-1])

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the report, one HTML file that opens offline, and return its path."""
        from saea.report.reporting import write_report

        return write_report(self, path)

    def export(self, path: str | Path, *, front: bool = False, force: bool = False) -> int:
        """Write the evaluations, or the front, as CSV, TSV or xlsx; return the number of rows."""
        from saea.tables.exporting import check_replaceable, write_columns

        target = Path(path).expanduser()
        check_replaceable(target, self.problem, self.records, force=force)
        rows = self.front_rows.tolist() if front else range(len(self.records))
        write_columns(target, self.problem, self.columns, rows)
        return len(rows)

    def __repr__(self) -> str:
        from saea.results.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from saea.results.summary import as_html

        return as_html(self)

    # What the views above, the report and the commands are built from. A row counts from 0.

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self.problem, self.records)

    @cached_property
    def columns(self) -> Columns:
        """`evaluations` as plain lists, with None where a value is absent."""
        assessment = self.assessment
        return tabulate(self.problem, self.records, assessment.objectives, assessment.feasible)

    @cached_property
    def front_rows(self) -> Indices:
        rows = np.flatnonzero(self.assessment.front)
        return rows[np.lexsort(self.assessment.F[rows].T[::-1])]

    @cached_property
    def predictor(self) -> "Predictor":
        from saea.search.prediction import Predictor

        return Predictor(self.problem, self.records, self.settings)

    def row(self, row: int) -> dict[str, Any]:
        return {name: column[row] for name, column in self.columns.items()}

    def shortfall(self, row: int) -> str:
        """Why a finished run is not feasible; empty if it is."""
        record = self.records[row]
        if self.assessment.feasible[row] or record.status != "ok":
            return record.reason
        if not self.assessment.inside[row]:
            return self.problem.allows(record.design) or ""
        margins = zip(self.problem.constraints, self.assessment.margins[row], strict=True)
        broken = [f"{label} (by {show(margin, 3)})" for label, margin in margins if margin > 0]
        if broken:
            return f"misses {listing(broken)}"
        fault = self.problem.fault(record.design, record.outputs)
        return fault.reason if fault else ""

    def why_no_front(self) -> str:
        """A sentence for a study in which nothing is feasible."""
        finished = [one for one in self.records if one.status != "pending"]
        if not finished:
            return "No run has finished yet."
        runs = f"No feasible design in {count(len(finished), 'run')}."
        if len(misses := self.assessment.misses):
            row = misses[0]
            return f"{runs} The nearest, run {self.records[row].id}, {self.shortfall(row)}."
        last = self.records.index(finished[-1])
        return f"{runs} The last one: {self.shortfall(last)}"

    @property
    def _signs(self) -> Array:
        return np.array([one.sign for one in self.problem.objectives.values()])

    def _point(self, reference: Any) -> list[float]:
        names = list(self.problem.objectives)
        if hasattr(reference, "keys"):
            complete = set(reference.keys()) == set(names)
            values = [reference[name] for name in names] if complete else []
        else:
            values = list(reference) if np.iterable(reference) else [reference] * len(names)
        if len(values) != len(names):
            raise InputError(
                f"a reference point has one value for each of {', '.join(names)}; got {reference!r}"
            )
        return [finite(value, "each value of the reference point") for value in values]

    @cached_property
    def _frame(self) -> "pd.DataFrame":
        import pandas as pd

        def series(name: str, values: list[Any]) -> "pd.Series":
            variable = self.problem.variables.get(name)
            if isinstance(variable, Choice) and len(set(map(type, variable.options))) > 1:
                return pd.Series(values, dtype=object)  # or 1 would become 1.0, and None NaN
            if variable is None and all(value is None for value in values):
                return pd.Series(values, dtype=_EMPTY.get(name, float))
            return pd.Series(values, dtype=float if type(variable) is Real else None)

        return pd.DataFrame({name: series(name, one) for name, one in self.columns.items()})


_EMPTY: dict[str, Any] = {"id": int, "origin": str, "status": str, "feasible": bool, "reason": str}
