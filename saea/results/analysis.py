"""A study's evaluations, and the views of them that picks, summaries and reports share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from saea.errors import InputError
from saea.problem.assessment import NEAREST_MISSES, Assessment, assess, nondominated, spread
from saea.problem.problem import Problem
from saea.problem.target import Target
from saea.problem.variables import Array, Indices, Mask
from saea.record import Evaluation, Refit, Status
from saea.results import noise
from saea.results.columns import (
    YIELD_COLUMNS,
    Columns,
    as_frame,
    has_several_runs,
    runs_of,
    tabulate,
)
from saea.results.hypervolume import reference_point
from saea.results.yields import MeasuredYield, Yields, measure
from saea.text import count, listing, show

if TYPE_CHECKING:  # these take a while to import, and most commands need none of them
    import pandas as pd

    from saea.search.prediction import Predictor
    from saea.search.settings import Settings


class RunKind(StrEnum):
    """How a design came out, from best to worst."""

    FRONT = "front"
    DOMINATED = "dominated"
    LOW_YIELD = "low yield"  # feasible as drawn, but too seldom as built
    PARTIAL = "partial"  # it lacks a case or the last fidelity, and misses no limit so far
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
    spent: float | None = None  # of the budget, where runs that no longer count took some
    baseline_values: Mapping[str, Any] = field(default_factory=dict)  # those that were given
    baseline_id: int = 0
    stop_when: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.records, self.refits = tuple(self.records), tuple(self.refits)
        self.counts = dict(self.counts or {})

    @cached_property
    def assessment(self) -> Assessment:
        """Without any full result, the nearest misses go by the margins that are known."""
        found = assess(self.problem, self.records)
        if found.feasible.any() or len(found.misses):
            return found
        short = [one.status in (Status.STOPPED, Status.PARTIAL) for one in self.records]
        rows = np.flatnonzero(
            found.inside & (found.margins > 0).any(axis=1) & np.array(short, bool)
        )
        margins = found.margins[rows]
        order = np.argsort((np.fmax(margins, 0) / spread(margins)).sum(axis=1), kind="stable")
        return replace(found, misses=rows[order[:NEAREST_MISSES]])

    @cached_property
    def columns(self) -> Columns:
        shares = () if self.yields is None else (self.yields.predicted, self.yields.shares)
        yields = dict(zip(YIELD_COLUMNS, shares, strict=False))
        return tabulate(self.problem, self.records, self.assessment, yields)

    @cached_property
    def measured_yields(self) -> dict[int, MeasuredYield]:
        """By the id of each design that was verified."""
        found = {id: measure(self.problem, copies) for id, copies in self.verified.items()}
        return {id: one for id, one in found.items() if one}

    @cached_property
    def yields(self) -> Yields | None:
        """None for a problem without tolerances."""
        if self.problem.min_yield is None:
            return None
        rows, predicted = (
            np.flatnonzero(self.assessment.feasible),
            np.full(len(self.records), np.nan),
        )
        with suppress(InputError):  # too few results for models
            if len(rows):
                predicted[rows] = self.predictor.yields(
                    [self.records[i].design for i in rows.tolist()]
                )
        by_id = self.measured_yields
        measured = {row: by_id[one.id] for row, one in enumerate(self.records) if one.id in by_id}
        return Yields(self.problem.min_yield, predicted, measured)

    @cached_property
    def eligible(self) -> Mask:
        """The designs that compete for the front: the feasible ones, if they have enough yield."""
        feasible = self.assessment.feasible
        return feasible if self.yields is None else self.yields.preferred(feasible)

    @cached_property
    def front_rows(self) -> Indices:
        """From the best in the first objective on."""
        if self.yields is None:
            return self.nominal_front_rows
        rows, F = np.flatnonzero(self.eligible), self.assessment.F
        best = rows[nondominated(F[rows], keep_equal=True)]
        firsts = {(self.problem.key(self.records[i].design), *F[i]): i for i in best[::-1]}
        return self._in_order(np.array(sorted(firsts.values()), dtype=int))

    @cached_property
    def nominal_front_rows(self) -> Indices:
        """The front whatever the yields."""
        return self._in_order(np.flatnonzero(self.assessment.front))

    def _in_order(self, rows: Indices) -> Indices:
        return rows[np.lexsort([rows, *self.assessment.F[rows].T[::-1]])]

    @cached_property
    def baseline_row(self) -> int | None:
        ids = [one.id for one in self.records] if self.baseline_id else []
        return ids.index(self.baseline_id) if self.baseline_id in ids else None

    @cached_property
    def target(self) -> Target:
        return Target(self.problem, self.stop_when)

    @cached_property
    def on_target(self) -> Mask:
        """The designs that meet it. With tolerances they need enough yield too: measured, or
        predicted by models that pass the validation gate."""
        met = self.target.met(self.records, self.assessment)
        if not (met.any() and self.yields):
            return met
        met &= self.yields.counted >= self.yields.least
        is_measured = ~np.isnan(self.yields.shares)
        if (met & ~is_measured).any() and not self.predictor.limits_are_valid:
            return met & is_measured
        return met

    @property
    def met_row(self) -> int | None:
        rows = self.finished_rows[self.on_target[self.finished_rows]]
        return int(rows[0]) if len(rows) else None

    @property
    def met(self) -> int | None:
        """The id of the first design to meet `stop_when` or, without objectives, the limits."""
        return None if self.met_row is None else self.records[self.met_row].id

    @cached_property
    def run_records(self) -> list[Evaluation]:
        """Each solver run by itself, in the order in which they were made."""
        return sorted(runs_of(self.problem, self.records), key=lambda run: run.number)

    @cached_property
    def paid_runs(self) -> list[Evaluation]:
        """Those of them that have finished, and are no earlier results."""
        return [run for run in self.run_records if run.status != Status.PENDING and not run.added]

    @cached_property
    def finished_rows(self) -> Indices:
        """The designs that wait for no run, in the order in which they came to their results."""
        rows = np.flatnonzero([one.status != Status.PENDING for one in self.records])
        return rows[np.argsort(self.spent_by[rows], kind="stable")]

    @cached_property
    def spent_by(self) -> Array:
        """For each design, what the study had spent once it had the design's result."""
        total, spent, of_truth = 0.0, {}, {}
        for run in self.run_records:
            if run.status != Status.PENDING and not run.added:
                total += run.cost
            spent[run.id] = total
            if not run.fidelity:
                of_truth[run.id] = total
        spent |= of_truth
        return np.array([spent.get(one.id, 0.0) for one in self.records])

    @cached_property
    def kinds(self) -> list[RunKind]:
        unfinished = {Status.FAILED: RunKind.FAILED, Status.PENDING: RunKind.PENDING}
        kinds = [unfinished.get(one.status, RunKind.INFEASIBLE) for one in self.records]
        partial = np.array([one.status == Status.PARTIAL for one in self.records], dtype=bool)
        holds = self.assessment.inside & ~(self.assessment.margins > 0).any(axis=1)
        groups = {
            RunKind.PARTIAL: np.flatnonzero(partial & holds),
            RunKind.LOW_YIELD: np.flatnonzero(self.assessment.feasible),
            RunKind.DOMINATED: np.flatnonzero(self.eligible),
            RunKind.FRONT: self.front_rows,
        }
        for kind, rows in groups.items():  # a later group overrules an earlier one
            for row in rows:
                kinds[row] = kind
        return kinds

    @cached_property
    def reference(self) -> dict[str, float]:
        """The default reference point: each objective's `worst`, or just beyond the front."""
        F, point = self.assessment.F, np.full(len(self.problem.objectives), np.nan)
        if len(self.front_rows) and len(point):
            point = reference_point(F[self.front_rows], F[self.eligible])
        return {
            name: float(one.sign * value) if one.worst is None else one.worst
            for (name, one), value in zip(self.problem.objectives.items(), point, strict=True)
        }

    @cached_property
    def predictor(self) -> "Predictor":
        from saea.search.prediction import Predictor

        return Predictor(self.problem, self.records, self.settings, self.sources)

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
        """Why a finished design is not feasible; empty if it is."""
        record, assessment = self.records[row], self.assessment
        if self.kinds[row] != RunKind.INFEASIBLE:
            return record.reason
        if not assessment.inside[row]:
            return self.problem.allows(record.design) or ""
        found = self.problem.constraints, assessment.margins[row], assessment.constraint_cases[row]
        broken = [
            f"{label} (by {show(margin, 3)}{f' in {case}' if case else ''})"
            for label, margin, case in zip(*found, strict=True)
            if margin > 0
        ]
        if broken:
            return f"misses {listing(broken)}"
        if record.status != Status.OK:
            return record.reason
        fault = self.problem.fault(record.design, record.outputs)
        return fault.reason if fault else ""

    @property
    def unit(self) -> str:
        """What people call a row."""
        return "design" if has_several_runs(self.problem) else "run"

    def why_no_front(self) -> str:
        """A sentence for a study in which nothing is feasible."""
        if not len(self.finished_rows):
            return f"No {self.unit} has finished yet."
        runs = f"No feasible design in {count(len(self.paid_runs) + self.earlier_results, 'run')}."
        if len(self.assessment.misses):
            row = self.assessment.misses[0]
            nearest = f"{self.unit} {self.records[row].id}"
            return f"{runs} The nearest, {nearest}, {self.shortfall(row)}."
        return f"{runs} The last one: {self.shortfall(self.finished_rows[-1])}"

    @property
    def earlier_results(self) -> int:
        """How many runs were added from tables, at no cost."""
        return sum(run.added and run.status != Status.PENDING for run in self.run_records)
