"""All that a study's file holds, as plain values. docs/file-format.md describes the file."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from saea.record import Evaluation, Proposal, ReadingRules, Refit, Run, RunKey, Trial


@dataclass(frozen=True)
class Setup:
    """What the user chose."""

    problem: dict[str, Any]  # as `Problem.to_dict` has it
    seed: int
    method: str = "saea"
    settings: dict[str, Any] = field(default_factory=dict)  # those that are not at their defaults
    budget: int | None = None
    penalties: list[float] | None = None  # the numbers that mean failure; None to recognise them
    baseline: dict[str, Any] = field(default_factory=dict)  # the values that were given
    baseline_id: int = 0  # its trial, once that is queued or found
    stop_when: list[str] = field(default_factory=list)
    simulator: dict[str, str] | None = None  # `Fingerprint.parts`
    dependencies: dict[str, str] = field(default_factory=dict)  # `Fingerprint.found`
    state: list[str] = field(default_factory=list)  # those of them that its own runs change
    reading: ReadingRules = field(default_factory=ReadingRules)  # by which the runs were read
    retired_before_change: int = 0  # how many retired runs had another simulator or other variables
    removed: dict[str, Any] = field(default_factory=dict)  # the one value of each former variable
    written_off: float = 0  # the cost of the runs of cases and fidelities that were removed
    set_aside: list[str] = field(default_factory=list)  # the sources that were its own results
    # By trial, the values that a later `when` has made inactive.
    inactive: dict[str, dict[str, Any]] = field(default_factory=dict)
    log: list[list[str]] = field(default_factory=list)  # the time and the words of each change


@dataclass(frozen=True)
class Progress:
    """What the coordinator last noted, so that `saea status` need compute nothing."""

    stopped: str = ""  # why it ended, in words
    error: str = ""  # why the set-up was taken to be broken
    running: int = 0
    waiting: int = 0  # jobs in Slurm's queue, which are not among those running
    ends: float | None = None  # when it expects to be done, in seconds since 1970
    feasible: int = 0
    front: int = 0
    spent_budget: int = 0  # a budget of which too little is left for another design
    met: bool = False  # whether it ended at its target


@dataclass(frozen=True)
class SearchState:
    """The method's state. All but `counts` is a cache that the evaluations can rebuild."""

    state: str = ""  # in base64
    plan: list[Proposal] = field(default_factory=list)  # chosen ahead
    counts: dict[str, int] = field(default_factory=dict)  # what the gates did


@dataclass(frozen=True)
class Streak:
    """The latest failures in a row, and where the study stood at the first of them."""

    runs: tuple[RunKey, ...] = ()
    last_trial: int = 0
    refits: int = 0
    search: SearchState = field(default_factory=SearchState)


class Retirement(StrEnum):
    """Why a run no longer counts."""

    TRIED_AGAIN = "tried again"  # by the coordinator
    RETRIED = "retried"  # by the user
    RETRY_FAILED = "failed when retried"  # and the earlier result counts again
    REFUNDED = "refunded"
    CORRECTED = "corrected"
    READ_AGAIN = "read again"  # by a new pattern, say
    WITHDRAWN = "withdrawn"
    SET_ASIDE = "set aside"
    REMOVED = "removed"  # with its case or fidelity
    RESUMED = "stopped by a former limit"
    CHECK = "repeated as a check"


class Retired(NamedTuple):
    """A run that no longer counts, with its trial as it was. Nothing paid for is ever deleted."""

    trial: Trial
    run: Run
    why: Retirement
    detail: str = ""


@dataclass
class Contents:
    setup: Setup
    progress: Progress = field(default_factory=Progress)
    search: SearchState = field(default_factory=SearchState)
    streak: Streak = field(default_factory=Streak)
    trials: dict[int, Trial] = field(default_factory=dict)  # by id, in order
    runs: dict[int, list[Run]] = field(default_factory=dict)  # those that count, by trial
    retired: list[Retired] = field(default_factory=list)
    refits: list[Refit] = field(default_factory=list)
    sources: dict[str, list[Evaluation]] = field(default_factory=dict)  # replaced, never changed

    def budget_is_spent(self, done: float) -> bool:
        budget = self.setup.budget
        return budget is not None and (done >= budget or self.progress.spent_budget == budget)


def runs_folder(path: Path) -> Path:
    """Where the study in this file keeps its run folders and tickets."""
    return path.with_suffix(".runs")
