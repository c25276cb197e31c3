"""What a study has found: true evaluations, in the user's names, signs and units."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from saea.checks import in_order
from saea.curves import for_user
from saea.errors import InputError
from saea.problem.variables import Array, Choice, Integer
from saea.results import hypervolume, summary
from saea.results.analysis import Analysis
from saea.results.baseline import change_columns
from saea.results.choice import Weights, Where, choose
from saea.results.columns import as_frame, has_several_runs, runs_of, tabulate_runs
from saea.results.yields import MeasuredYield

if TYPE_CHECKING:  # these take a while to import, and most commands need neither
    import pandas as pd
    from plotly.graph_objects import Figure


class Result(Analysis):
    """The evaluations of a study at one moment. All is measured, except what says `predicted`.

    `reference` is the default reference point, `stopped` says in words why the study ended, and
    `refits` and `counts` record how the models and their gates fared. `met` is the id of the first
    design to meet `stop_when`, or None.

    >>> problem = saea.Problem({"x": saea.Integer(0, 10)}, {"x": "min", "error": "min"})
    >>> result = saea.minimize(lambda d: {"error": (10 - d["x"]) ** 2}, problem, budget=11)
    >>> result.F[:2].tolist()
    [[0.0, 100.0], [1.0, 81.0]]
    """

    @cached_property
    def evaluations(self) -> "pd.DataFrame":
        """A row per design, in order."""
        return self._frame.copy()

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row per solver run, in order, with its case, fidelity, cost, seconds and folder."""
        return as_frame(self.problem, tabulate_runs(self.problem, self.run_records, details=True))

    @cached_property
    def front(self) -> "pd.DataFrame":
        """The feasible rows that no other dominates, from the best in the first objective on.

        With tolerances, only the designs that have enough yield compete.
        """
        return self._frame.iloc[self.front_rows]

    @cached_property
    def nominal_front(self) -> "pd.DataFrame":
        """The front of all feasible designs, whatever their yield."""
        return self._frame.iloc[self.nominal_front_rows]

    @cached_property
    def nearest_misses(self) -> "pd.DataFrame":
        """When nothing is feasible, the runs that come closest; `reason` says what they break."""
        return self.table(self.assessment.misses)

    @cached_property
    def X(self) -> np.ndarray:
        """The front's designs, (n, variables): numbers, or objects if there is a choice."""
        variables = self.problem.variables
        kind: type = int if all(isinstance(one, Integer) for one in variables.values()) else float
        if any(one.when for one in variables.values()):
            kind = float  # an inactive variable is NaN
        if any(isinstance(one, Choice) for one in variables.values()):
            kind = object
        rows = [self.problem.key(self.records[row].design) for row in self.front_rows]
        return np.array(rows, dtype=kind).reshape(len(rows), len(variables))

    @cached_property
    def F(self) -> Array:
        """The front's objectives, (n, objectives), in the user's signs."""
        return self.assessment.objectives[self.front_rows]

    def pick(self, weights: Weights = None, where: Where = None) -> "pd.Series":
        """One truly evaluated, feasible design: the knee of the front unless told otherwise.

        `weights` say how much each objective matters, by name or in order. `where` is one or more
        further constraints on any column. Units and directions play no part. With a baseline, each
        objective has a `NAME_change` and a `NAME_change_percent`.

        >>> result.pick(weights={"error": 1}, where="x <= 7")["x"]
        7
        """
        import pandas as pd

        row = choose(self, weights, where).row
        values = self.row(row)
        values |= {k: x for k, x in change_columns(self, row).items() if k not in values}
        return pd.Series(for_user(values), dtype=object, name=row)

    @property
    def baseline(self) -> "pd.Series | None":
        """Its row of `evaluations`; None if the study has none, or has yet to queue it."""
        import pandas as pd

        row = self.baseline_row
        return None if row is None else pd.Series(for_user(self.row(row)), dtype=object, name=row)

    def measured_yield(self, id: int) -> MeasuredYield | None:
        """How many copies of the design with this `id` passed `saea verify`; None without any.

        It has `passed`, `built`, their `share`, its 95 % interval `low` to `high`, and `missed`.

        >>> result.measured_yield(1) is None
        True
        """
        return self.measured_yields.get(id)

    def hypervolume(self, reference: Mapping[str, float] | Iterable[float] | None = None) -> float:
        """The volume between the front and `reference`, a point in the user's signs and units.

        It is exact up to four objectives, and beyond while that is quick; else within about 1 %.
        Give one reference to all the studies that you compare: the default moves with the front.

        >>> round(result.hypervolume({"x": 10, "error": 100}))
        615
        """
        if not self.problem.objectives:
            raise InputError("this study has no objectives, and so no hypervolume")
        point = list(self.reference.values())
        if reference is not None:
            given = reference if np.iterable(reference) else [reference] * len(point)
            point = in_order(given, list(self.problem.objectives), "the reference point")
        return hypervolume.hypervolume(self.problem.signs * self.F, self.problem.signs * point)

    def predict(self, designs: Any) -> "pd.DataFrame":
        """The models' predictions for `designs`: a dict, a list of dicts, a DataFrame or an array.

        For each response there are `NAME_predicted`, the 95 % interval `NAME_low` to `NAME_high`,
        and `NAME_trusted`, which holds where both gates pass. `near` is the distance gate alone,
        and `trusted` holds where every response is trusted. The outputs behind a formula, and
        each case's, have the first three columns too. With tolerances there is `yield_predicted`.

        >>> result.predict({"x": 4})["error_predicted"].round().tolist()
        [36.0]
        """
        from saea.results.predictions import predict

        return predict(self, designs)

    def sensitivity(self, kind: str = "share") -> "pd.DataFrame":
        """Each variable's (row) share of each output's (column) variance, as the models predict it.

        The variance is over all allowed designs. A column sums to 1; with `kind` "first" or "total"
        it holds those indices of Sobol's instead. `attrs["trusted"]` is the gates' verdict on each.

        >>> result.sensitivity()["error"].to_dict()
        {'x': 1.0}
        """
        from saea.results.predictions import sensitivity

        return sensitivity(self, kind)

    def plot(self) -> "Figure":
        """The front among the other runs, as a Plotly figure.

        >>> figure = result.plot().update_layout(title="The trade-off")
        """
        from plotly.graph_objects import Figure

        from saea.report.explorer import front_figures

        return Figure(front_figures(self)[-1])

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the report to `path`, as one HTML file that opens offline, and return the path.

        >>> page = result.report("report.html")
        """
        from saea.report.study import write_report

        return write_report(self, path)

    def export(self, path: str | Path, *, front: bool = False, force: bool = False) -> int:
        """Write the evaluations, or the `front`, as CSV, TSV or xlsx; return the number of rows.

        With cases or fidelities a row is a run, but on the front it is a design.
        Only with `force` does it replace a file that holds what the study does not.

        >>> result.export("front.csv", front=True)
        11
        """
        from saea.tables.exporting import check_replaceable, write_columns

        target = Path(path).expanduser()
        check_replaceable(target, self.problem, self.records, self.retired, force=force)
        if has_several_runs(self.problem) and not front:
            runs = runs_of(self.problem, self.records)
            columns = tabulate_runs(self.problem, runs, details=False)
        else:
            columns = self.columns
        rows = self.front_rows.tolist() if front else range(len(columns["id"]))
        write_columns(target, self.problem, columns, rows)
        return len(rows)

    def __repr__(self) -> str:
        return summary.as_text(self)

    def _repr_html_(self) -> str:
        from saea.report.study import notebook_html

        return notebook_html(self)
