"""A study's evaluations, and the views of them that picks, summaries and reports share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from saea.problem.assessment import Assessment, assess
from saea.problem.problem import Problem
from saea.problem.variables import Array, Indices
from saea.record import Evaluation, Refit, Status
from saea.results import noise
from saea.results.columns import Columns, as_frame, tabulate
from saea.results.hypervolume import reference_point
from saea.text import count, listing, show

if TYPE_CHECKING:  # these take a while to import, and most commands need none of them
    import pandas as pd

    from saea.search.prediction import Predictor
    from saea.search.settings import Settings


class RunKind(StrEnum):
    """How a run came out, from best to worst."""

    FRONT = "front"
    DOMINATED = "dominated"
    INFEASIBLE = "infeasible"
    FAILED = "failed"
    PENDING = "pending"


@dataclass(eq=False, repr=False)
class Analysis:
    """Each view is computed on first use. A row is an index into `records`."""

    problem: Problem
    records: Sequence[Evaluation]
    refits: Sequence[Refit] = ()
    counts: Mapping[str, int] = field(default_factory=dict)  # how often each gate passed or refused
    settings: "Settings | None" = None
    budget: int | None = None
    method: str = "saea"
    stopped: str = ""  # why the study ended, in words
    name: str = ""
    interrupted: bool = False
    retired: Sequence[Evaluation] = ()  # results that were retried or corrected since
    sources: Mapping[str, Sequence[Evaluation]] = field(default_factory=dict)  # to learn from
    verified: Mapping[int, Sequence[Evaluation]] = field(default_factory=dict)  # as built, by id

    def __post_init__(self) -> None:
        self.records, self.refits = tuple(self.records), tuple(self.refits)
        self.counts = dict(self.counts or {})

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self.problem, self.records)

    @cached_property
    def columns(self) -> Columns:
        return tabulate(self.problem, self.records, self.assessment)

    @cached_property
    def front_rows(self) -> Indices:
        """From the best in the first objective on."""
        rows = np.flatnonzero(self.assessment.front)
        return rows[np.lexsort(self.assessment.F[rows].T[::-1])]

    @cached_property
    def finished_rows(self) -> Indices:
        return np.flatnonzero([one.status != Status.PENDING for one in self.records])

    @cached_property
    def kinds(self) -> list[RunKind]:
        unfinished = {Status.FAILED: RunKind.FAILED, Status.PENDING: RunKind.PENDING}
        kinds = [unfinished.get(one.status, RunKind.INFEASIBLE) for one in self.records]
        for row in np.flatnonzero(self.assessment.feasible):
            kinds[row] = RunKind.FRONT if self.assessment.front[row] else RunKind.DOMINATED
        return kinds

    @cached_property
    def reference(self) -> dict[str, float]:
        """The default reference point: each objective's `worst`, or just beyond the front."""
        F, point = self.assessment.F, np.full(len(self.problem.objectives), np.nan)
        if len(self.front_rows):
            point = reference_point(F[self.front_rows], F[self.assessment.feasible])
        return {
            name: float(one.sign * value) if one.worst is None else one.worst
            for (name, one), value in zip(self.problem.objectives.items(), point, strict=True)
        }

    @cached_property
    def predictor(self) -> "Predictor":
        from saea.search.prediction import Predictor

        return Predictor(self.problem, self.records, self.settings)

    @cached_property
    def smoothed(self) -> dict[str, Array]:
        """The noisy responses without their noise, at the feasible rows. Empty if none is noisy."""
        return noise.smoothed(self.problem, self.records, self.assessment, lambda: self.predictor)

    @cached_property
    def _frame(self) -> "pd.DataFrame":
        return as_frame(self.problem, self.columns)

    def table(self, rows: Indices) -> "pd.DataFrame":
        """These rows, with each one's shortfall as its `reason`."""
        return self._frame.iloc[rows].assign(reason=[self.shortfall(row) for row in rows])

    def row(self, row: int) -> dict[str, Any]:
        return {name: column[row] for name, column in self.columns.items()}

    def shortfall(self, row: int) -> str:
        """Why a finished run is not feasible; empty if it is."""
        record = self.records[row]
        if self.kinds[row] != RunKind.INFEASIBLE:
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
        if not len(self.finished_rows):
            return "No run has finished yet."
        runs = f"No feasible design in {count(len(self.finished_rows), 'run')}."
        if len(self.assessment.misses):
            row = self.assessment.misses[0]
            return f"{runs} The nearest, run {self.records[row].id}, {self.shortfall(row)}."
        return f"{runs} The last one: {self.shortfall(self.finished_rows[-1])}"
