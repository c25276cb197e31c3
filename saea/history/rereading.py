"""Read the kept run folders again, when the rules for reading them are new.

Patterns, results files and `fail_if` do not alter what the solver did, so they cost no run. A value
is outdated if the rule that gave it has changed. Every other value stays as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from saea.history.contents import Retirement
from saea.history.costs import exact
from saea.history.history import History
from saea.history.intake import needed_outputs
from saea.record import Cause, Failure, Reader, Reading, Run, RunKey, Status
from saea.text import count, listing

_MENDABLE = (Cause.MISSING, Cause.INVALID, Cause.UNREADABLE, Cause.LOG)  # by other rules


@dataclass
class Rereading:
    """What the new rules make of the stored runs. Nothing changes until `apply`.

    `unread` are the good runs whose outdated values cannot be replaced, and `why` says why not.
    """

    history: History
    reader: Reader
    changes: list[str] = field(default_factory=list)  # in words
    unread: list[Run] = field(default_factory=list)
    why: str = "a run's folder was not kept"
    _read: list[tuple[Run, Run]] = field(default_factory=list)  # as it was, and as it is now read
    _unjudged: list[RunKey] = field(default_factory=list)  # runs whose logs are gone

    @classmethod
    def of(cls, history: History, reader: Reader, vouched: bool) -> "Rereading | None":
        """None if the rules are the stored ones. With `vouched`, no good run loses a value."""
        stored, parts = history.setup.simulator or {}, reader.fingerprint()
        changed = [
            part
            for part in {**stored, **parts}
            if stored and reader.owns(part) and stored.get(part) != parts.get(part)
        ]
        old, new = history.setup.reading, reader.reading_rules()
        if not changed and old == new:
            return None
        if old.suffixes and old.suffixes != new.suffixes:  # without any, 1M was no number
            changed.append("suffixes")
        rereading = cls(history, reader, changed)
        rereading._read_all(vouched)
        return rereading

    def _read_all(self, vouched: bool) -> None:
        history = self.history
        needed = set(needed_outputs(history.problem))
        spoilt: list[tuple[Run, Run]] = []  # good runs that now lack what they had
        confirmed = False  # whether the new rules have worked on any run
        for run in history.all_runs():
            was_launched = bool(run.folder or run.seconds)  # and not told by hand
            was_read = run.ended_well or run.status is Status.STOPPED or run.cause in _MENDABLE
            if run.added or not was_launched or not was_read:
                continue
            outdated, is_good = self._outdated(run), run.status is Status.OK
            if not _is_kept(run):
                self._unjudged.append(run.key)
                if outdated and is_good:
                    self.unread.append(run)
                elif outdated:
                    self._read.append((run, _with(run, Reading({}, {}, None), outdated)))
                continue
            now, failure = self._reread(run, outdated)
            if is_good and any(_is_lost(name, run, now) for name in outdated & needed):
                spoilt.append((run, _failed(now, failure) if failure else now))
            else:
                self._read.append((run, now))
                confirmed = confirmed or (bool(outdated) and not now.cause)
        for run, now in spoilt:
            if confirmed and not vouched and now.cause is not Cause.UNREADABLE:
                self._read.append((run, now))  # as a new run would fail
            else:
                self.unread.append(run)
                self.why = f"run {run.key} would fail ({now.reason or 'an output is gone'})"

    def _outdated(self, run: Run) -> set[str]:
        """The run's outputs that were read by a rule which has changed."""
        patterns = [part for part in self.changes if part.startswith("pattern ")]
        names = {part.removeprefix("pattern ") for part in patterns}
        if patterns != self.changes:
            names = set(run.outputs)
        for name in self._new_columns():  # a number may be only the last row of its column
            if isinstance(run.outputs.get(name), float):
                names.add(name)
        return (names & run.outputs.keys()) - self._corrected(run)

    def _new_columns(self) -> list[str]:
        before = self.history.setup.reading.columns
        return [name for name in self.reader.reading_rules().columns if name not in before]

    def _corrected(self, run: Run) -> set[str]:
        """The outputs that the user has given by hand since the run ended."""
        for _, first, why, _ in self.history.retired:
            if (
                why is Retirement.CORRECTED
                and first.measures_as(run)
                and first.folder == run.folder
            ):
                return _differing(run, first)
        return set()

    def _has_new_failure_rules(self) -> bool:
        return self.reader.reading_rules().failures != self.history.setup.reading.failures

    def _reread(self, run: Run, outdated: set[str]) -> tuple[Run, Failure | None]:
        """The run as its folder now reads, and what would fail it if it were new."""
        history, folder = self.history, Path(run.folder)
        now, failure = run, None
        if run.cause in _MENDABLE:
            outdated = run.outputs.keys() - self._corrected(run)
        if outdated or history.fault(run):
            reading = self.reader.reread(folder, run.case, run.fidelity)
            now, failure = _with(run, reading, outdated), reading.failure
        is_due = run.cause or self._has_new_failure_rules()
        if is_due and (objection := self.reader.rejudge(folder, run.case, run.fidelity)):
            return _failed(now, objection), objection
        if run.cause in _MENDABLE:
            now = _failed(now, failure) if failure else now._replace(cause=None, reason="")
        return now, failure

    def question(self) -> str:
        """What to ask about the `unread` runs."""
        what = [f"{part} changed" for part in self.changes]
        what += [f"{name} is now a curve" for name in self._new_columns()]
        return (
            f"The outputs are no longer read as they were ({listing(what)}), and "
            f"{count(len(self.unread), 'result')} in {self.history.path} cannot be read again: "
            f"{self.why}."
        )

    def apply(self) -> list[str]:
        """Enter all that was read in the history. Returns what to tell the user."""
        history, kept = self.history, self.history.trials  # copies go with a trial set aside
        changed = [(old, new) for old, new in self._read if old != new and old.trial in kept]
        for _, new in changed:  # the first run sets each unit afresh
            history.put(new._replace(units={}))
        pairs = [(old, self._enter(old, new)) for old, new in changed]
        for key in history.queued | history.out:  # if a retry fails, no outdated value comes back
            if (earlier := history.retried(key)) and self._outdated(earlier):
                history.retire(earlier, Retirement.READ_AGAIN)
        revived = self._revive_refunded()
        history.seek_penalties()
        if revived or any(_differing(new, old) for old, new in pairs):
            history.forget_search()
        outcomes: dict[str, Sequence[RunKey | str]] = {
            "now fail": [
                f"{new.key} ({new.reason})" for old, new in pairs if new.cause and not old.cause
            ],
            "now pass": [new.key for old, new in pairs if old.cause and not new.cause] + revived,
            "have new values": [
                new.key
                for old, new in pairs
                if not (old.cause or new.cause) and _differing(new, old)
            ],
            "were not kept to be judged": self._unjudged if self._has_new_failure_rules() else [],
        }
        return [
            f"The run folders were read again by new rules. These runs {what}: {listing(ids, 5)}."
            for what, ids in outcomes.items()
            if ids
        ]

    def _enter(self, old: Run, new: Run) -> Run:
        history = self.history
        judged = history.judged(new)._replace(message=old.message)
        lacked = history.fault(old)
        if lacked and old.status is Status.OK and not new.cause:
            # A good run never fails for lack of what the problem has only since come to need.
            judged = judged._replace(status=Status.OK, cause=None, reason="")
        if judged.cause is Cause.SETUP:  # a curve over the limit, which other rules may avoid
            judged = judged._replace(cause=Cause.INVALID)
        if _differing(old, judged):
            history.retire(old, Retirement.READ_AGAIN)
        return history.put(judged)

    def _revive_refunded(self) -> list[RunKey]:
        """Take back the runs that were refunded only because they could not be read."""
        history, problem, revived = self.history, self.history.problem, []
        for trial, run, why, _ in history.retired[history.setup.retired_before_change :]:
            if why is not Retirement.REFUNDED or run.cause not in _MENDABLE or not _is_kept(run):
                continue
            id = next(reversed(history.trials_of(trial.design)), 0)
            key = run.key._replace(trial=id)
            is_wanted = not trial.copy_of and (
                not id or key in history.queued or history.lacks(key)
            )
            if not is_wanted or exact(history.spent + run.cost) > (history.setup.budget or 0):
                continue
            kept = Path(run.folder), run.case, run.fidelity
            outputs, units, failure = self.reader.reread(*kept)
            if failure or self.reader.rejudge(*kept):
                continue
            if problem.fault(trial.design, outputs, run.case, run.fidelity):
                continue
            id = id or history.add(trial.design, trial.origin, run).trial
            run = run._replace(trial=id, outputs=outputs, units=units, cause=None, reason="")
            revived.append(history.put(history.judged(run)).key)
        return revived


def _is_kept(run: Run) -> bool:
    return bool(run.folder) and Path(run.folder).is_dir()


def _differing(run: Run, other: Run) -> set[str]:
    """The outputs of a run that the other lacks, or has other values for."""

    def differ(a: Any, b: Any) -> bool:
        return a != b and (a == a or b == b)  # NaN is the same as NaN

    return {name for name, value in run.outputs.items() if differ(value, other.outputs.get(name))}


def _failed(run: Run, failure: Failure) -> Run:
    return run._replace(cause=failure.cause, reason=failure.reason)


def _with(run: Run, reading: Reading, outdated: set[str]) -> Run:
    """The run with what was read in place of its outdated values, and of any text."""
    texts = {name for name, value in run.outputs.items() if isinstance(value, str | None)}
    standing = run.outputs.keys() - outdated - (texts & reading.outputs.keys())
    outputs = reading.outputs | {name: x for name, x in run.outputs.items() if name in standing}
    units = {name: unit for name, unit in reading.units.items() if name not in standing}
    units |= {name: unit for name, unit in run.units.items() if name in standing}
    return run._replace(outputs=outputs, units=units)


def _is_lost(name: str, old: Run, new: Run) -> bool:
    """Whether an output is gone, or is text where it was a number."""
    if isinstance(old.outputs[name], str):
        return name not in new.outputs
    return isinstance(new.outputs.get(name), str | None)
