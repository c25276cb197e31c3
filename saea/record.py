"""The words of a study. All other code speaks in these types.

Trial       a design, and why it was chosen
Run         one attempt at a trial, under one load case and fidelity
Evaluation  what a trial's runs come to for the problem: a row of `result.evaluations`
"""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol

Design = dict[str, Any]  # a value for each variable
Outputs = dict[str, Any]  # what a simulator gave, by name

# The columns that every table of evaluations has, beside the user's own.
RESERVED = ("id", "origin", "status", "feasible", "reason")


class Status(StrEnum):
    QUEUED = "queued"  # first in line, and free until it goes out. Evaluations show it as pending.
    PENDING = "pending"
    OK = "ok"
    FAILED = "failed"
    STOPPED = "stopped"  # it broke a limit after an early step, so it lacks the later outputs
    SKIPPED = "skipped"  # it was queued when its design failed. Evaluations leave it out.
    PARTIAL = "partial"  # of a trial: its runs are good, but it lacks a case or the last fidelity


_FINISHED = Status.OK, Status.FAILED, Status.STOPPED


class Cause(StrEnum):
    """Why a run failed. Code goes by this, and people by the `reason` beside it."""

    ERROR = "error"  # the design's: an exception, a crash, a timeout, or the user's word
    LOG = "log"  # it ended well, but its log has a fatal error or a line that `fail_if` matches
    UNREADABLE = "unreadable"  # it ended well, but a results file is absent, stale or garbled
    MISSING = "missing"  # it ended well, but without an output that the problem needs
    INVALID = "invalid"  # it ended well, but such an output is no finite number
    PENALTY = "penalty"  # it ended well, but with a number that stands for a failure
    BUG = "bug"  # it looks like a mistake in the user's code, such as a NameError
    MACHINE = "machine"  # a lost worker or a full disk: worth another try
    SETUP = "setup"  # no design can work until the user mends something
    EXCLUDED = "excluded"  # the user retracted the result
    ABANDONED = "abandoned"  # another tool pruned or cancelled it, which says nothing of the design


# These say nothing about the design, not even that the simulator fails there.
UNINFORMATIVE = (Cause.EXCLUDED, Cause.ABANDONED, Cause.MACHINE, Cause.SETUP)


class Origin(StrEnum):
    """Why a method chose a design. docs/method.md explains each."""

    INITIAL = "initial"
    SOURCE = "source"
    LOCAL = "local"
    GLOBAL = "global"
    WIDE = "wide"
    SWEEP = "sweep"
    SPACE_FILLING = "space-filling"
    OFFSPRING = "offspring"
    DISTANCE_GATE = "distance gate"
    VALIDATION_GATE = "validation gate"
    PREDICTED_SURVIVOR = "predicted survivor"


class Proposal(NamedTuple):
    """A run that a method wants. If the study has this design, the run joins its trial."""

    design: Design
    origin: str
    case: str = ""
    fidelity: str = ""


class Failure(NamedTuple):
    cause: Cause
    reason: str


@dataclass(frozen=True, slots=True)
class Trial:
    """A design to evaluate. `origin` says why it was chosen.

    One from `Study.ask` is a single run: it names its `case` and `fidelity`, and its `design` holds
    all the values that the simulator needs.
    """

    id: int
    design: Design
    origin: str = ""
    copy_of: int = 0  # the trial whose yield it measures, as one that is built within tolerances
    case: str = ""
    fidelity: str = ""


class RunKey(NamedTuple):
    """What a run measures. Of all the attempts with one key, only the latest counts."""

    trial: int
    case: str = ""
    fidelity: str = ""  # of a cheaper model; the last fidelity, which is the truth, is ""

    @property
    def label(self) -> str:
        """What tells the run from its trial's others, as in "fast-coarse"."""
        return "-".join(filter(None, [self.case, self.fidelity]))

    def __str__(self) -> str:
        return f"{self.trial} ({self.label})" if self.label else str(self.trial)


class Run(NamedTuple):
    """One attempt at a trial. `reason` is a line of saea's, `message` the solver's own words."""

    trial: int
    status: Status = Status.QUEUED
    outputs: Outputs = {}  # noqa: RUF012  (a run's dicts are replaced, never changed)
    seconds: float = 0.0
    cause: Cause | None = None
    reason: str = ""
    message: str = ""
    folder: str = ""
    case: str = ""
    fidelity: str = ""
    cost: float = 1  # against the budget
    added: bool = False  # an earlier result, from a table
    excluded: str | None = None  # why the user retracted it
    job: str = ""  # the name by which a backend finds the attempt again
    function_values: dict[str, float] = {}  # noqa: RUF012  (of constraints that are functions)
    units: dict[str, str] = {}  # noqa: RUF012  (of outputs read from text; "" for a bare number)
    number: int = 0  # its place among the study's runs; 0 where the trials' ids give the order
    settled: dict[str, bool] = {}  # noqa: RUF012  (whether an early step gave an output's last value)

    @property
    def key(self) -> RunKey:
        return RunKey(self.trial, self.case, self.fidelity)

    @property
    def finished(self) -> bool:
        return self.status in _FINISHED

    def measures_as(self, other: "Run") -> bool:
        """Whether both are attempts at one run. A case may be renamed, but a number stays."""
        if self.number or other.number:
            return (self.trial, self.number) == (other.trial, other.number)
        return self.key == other.key

    @property
    def ended_well(self) -> bool:
        """Whether it gave results, though they may be taken for a penalty."""
        return self.status is Status.OK or self.cause is Cause.PENALTY


@dataclass(slots=True)  # never changed; frozen, it would take thrice as long to make
class Evaluation:
    """A trial and what came of it, in the user's names and units. A failure may have outputs."""

    id: int
    design: Design
    outputs: Outputs = field(default_factory=dict)
    status: Status = Status.PENDING
    origin: str = ""
    reason: str = ""
    added: bool = False  # an earlier result, which does not count against the budget
    folder: str = ""
    seconds: float = 0.0
    cause: Cause | None = None
    # With cases or fidelities, each run by itself: an evaluation with the same id and design.
    runs: tuple["Evaluation", ...] = ()
    case: str = ""  # of such a run
    fidelity: str = ""
    cost: float = 1  # against the budget; of a trial, that of all its runs
    number: int = 0  # as of a `Run`; of a trial, that of its latest


class Reading(NamedTuple):
    """What a run's files say, and why that is not all that is needed."""

    outputs: Outputs
    units: dict[str, str]
    failure: Failure | None


@dataclass(frozen=True)
class ReadingRules:
    """What reading a run's folder goes by, besides the parts of its `Reader.fingerprint`."""

    failures: list[str] = field(default_factory=list)  # what fails a run, in words
    suffixes: str | None = None
    outputs: list[str] = field(default_factory=list)  # that are looked for
    columns: list[str] = field(default_factory=list)  # those needed whole, if a table has them


class Reader(Protocol):
    """The side of a command that reads a run's folder. To change it costs no run."""

    def fingerprint(self) -> dict[str, str]:
        """A hash of "results", "responses" and each "pattern NAME"."""

    def owns(self, part: str) -> bool:
        """Whether this part of a fingerprint, present or past, bears on the reading alone."""

    def reading_rules(self) -> ReadingRules: ...

    def reread(self, folder: Path, case: str, fidelity: str) -> Reading: ...

    def rejudge(self, folder: Path, case: str, fidelity: str) -> Failure | None: ...


@dataclass(frozen=True)
class Fingerprint:
    """What a simulator's results are tied to: a hash of each part, by a name to show."""

    parts: dict[str, str]  # those that the user listed; one that comes or goes is a change too
    found: dict[str, str] = field(default_factory=dict)  # values and files that its code names
    files: dict[str, Path] = field(default_factory=dict)  # where those files are
    defaults: dict[str, str] = field(default_factory=dict)  # of the placeholders that have one
    reader: Reader | None = None  # of a command
    unused: frozenset[str] = frozenset()  # the problem's input names that it surely never reads
    uses_names: bool = False  # whether it is given the name of a run's case or fidelity
    partial: bool = False  # it only tells which inputs are read, and no result is tied to it


@dataclass(frozen=True)
class Refit:
    """One validation of one response's model."""

    evaluations: int  # how many were finished
    response: str
    error: float  # MSE over the variance
    passed: bool
