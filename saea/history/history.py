"""The one owner of a study's trials, runs and budget. All else reads it, or asks for a change."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any

from saea.history import format1
from saea.history.contents import Contents, Retired, Retirement, SearchState, Setup
from saea.history.costs import Costs, exact
from saea.history.intake import Intake, needed_outputs
from saea.history.lock import Writer
from saea.history.sources import Sources, usable
from saea.history.store import FORMAT, damage_explained, reading
from saea.problem.assessment import assess
from saea.problem.evaluation import as_counted, evaluate, judge, judge_again
from saea.problem.penalties import Penalties
from saea.problem.problem import Problem
from saea.problem.target import Target
from saea.record import (
    Cause,
    Design,
    Evaluation,
    Failure,
    Fingerprint,
    Outputs,
    Proposal,
    ReadingRules,
    Run,
    RunKey,
    Status,
    Trial,
)

_SUMMARY_SHARE = 0.02  # counting the front costs O(n), so it may take only this share of the time
_UNMADE = (Status.QUEUED, Status.SKIPPED)
_REFUNDS = (Retirement.TRIED_AGAIN, Retirement.RETRIED, Retirement.REFUNDED)


class History(Contents):
    """A study in memory. `commit` writes what has changed to its file, if it has one.

    Trials and runs change only through the methods. `setup`, `progress`, `search` and `streak` are
    frozen values: assign a new one.
    """

    penalties: Penalties

    def __init__(self, contents: Contents, path: Path | None = None) -> None:
        self._in_bulk: list[Evaluation] = []  # the latest results, not yet as trials and runs
        super().__init__(**vars(contents))
        self.path = path
        self.writer: Writer | None = None
        self.queued: set[RunKey] = set()
        self.out: set[RunKey] = set()  # handed out, and waiting for their results
        self.done = self.setup.written_off  # the cost of the finished runs
        self.spent = self.done  # and of those that are out as well
        self.lacks_functions = False  # whether some constraints are known by stored values alone
        self._evaluations: dict[int, Evaluation] = {}
        self._copies: dict[int, Evaluation] = {}
        self._costs = Costs()
        self._by_design: dict[tuple[Any, ...], list[int]] | None = None  # made on first use
        runs = chain(self.all_runs(), (one.run for one in self.retired))
        self.last_number = max((run.number for run in runs), default=0)
        self._usable: Sources | None = None
        self._intake = Intake()
        self._unevaluated = dict.fromkeys(self.trials)  # in order
        self._summary_due, self._summarised = 0.0, False
        self._mark_saved()
        for run in self.all_runs():
            self._count(run, 1)

    @classmethod
    def read(cls, path: Path) -> "History":
        """A stored study as it is now. No change reaches the file."""
        with reading(path) as store:
            return cls(_checked(store.read()), path)

    @classmethod
    def open(cls, path: Path, setup: Setup) -> "History":
        """A stored study to write to, or else a new one with this `setup`."""
        writer = Writer(path, Contents(setup))
        try:
            with writer.store.transaction(), damage_explained(path):
                history = cls(_checked(writer.store.read()), path)
        except BaseException:
            writer.close()
            raise
        history.writer = writer
        format1.hand_over_last_result(path)
        return history

    @cached_property
    def problem(self) -> Problem:
        """The stored one, until `use_problem`."""
        return Problem.from_dict(self.setup.problem)

    def use_problem(self, problem: Problem) -> None:
        self.problem = problem
        self._unevaluated, self._by_design, self._usable = dict.fromkeys(self.trials), None, None

    def use_sources(self, sources: Sources) -> None:
        self.sources, self._usable = sources, None
        self.forget_search()

    def use_stored_problem(self) -> None:
        constraints = self.setup.problem["constraints"]
        self.lacks_functions = not all(isinstance(one, str) for one in constraints)
        self.seek_penalties()

    # Reading

    @property
    def trials(self) -> dict[int, Trial]:
        if self._in_bulk:
            self._unpack()
        return self._trials

    @trials.setter
    def trials(self, trials: dict[int, Trial]) -> None:
        self._trials = trials

    @property
    def runs(self) -> dict[int, list[Run]]:
        if self._in_bulk:
            self._unpack()
        return self._runs

    @runs.setter
    def runs(self, runs: dict[int, list[Run]]) -> None:
        self._runs = runs

    def _unpack(self) -> None:
        """Most studies in memory never need these, which would cost a fifth of their time."""
        for one in self._in_bulk:
            self._trials[one.id] = Trial(one.id, one.design, one.origin)
            self._runs[one.id] = [Run(one.id, one.status, one.outputs, one.seconds)]
        self._in_bulk.clear()

    @property
    def evaluations(self) -> list[Evaluation]:
        """Each trial as it counts, in order; but not the copies that measure a yield."""
        self._evaluate()
        return list(self._evaluations.values())

    def evaluations_of(self, ids: Iterable[int]) -> list[Evaluation]:
        self._evaluate()
        return [self._evaluations[id] for id in sorted(ids) if id in self._evaluations]

    @property
    def target(self) -> Target:
        return Target(self.problem, self.setup.stop_when)

    @property
    def verified(self) -> dict[int, list[Evaluation]]:
        """The copies, by the trial that they are built from."""
        self._evaluate()
        verified: dict[int, list[Evaluation]] = {}
        for id, copy in self._copies.items():
            verified.setdefault(self.trials[id].copy_of, []).append(copy)
        return verified

    @property
    def usable_sources(self) -> Sources:
        """The sources that match the problem, in its variables."""
        if self._usable is None:
            self._usable = usable(self.problem, self.sources)
        return self._usable

    def copies_of(self, id: int) -> list[int]:
        return [trial.id for trial in self.trials.values() if trial.copy_of == id]

    def _evaluate(self) -> None:
        for id in self._unevaluated:
            trial = self.trials[id]
            runs = [as_counted(run, self.lacks_functions) for run in self.made(id)]
            evaluations = self._copies if trial.copy_of else self._evaluations
            evaluations[id] = evaluate(self.problem, trial, runs)
        self._unevaluated.clear()

    @property
    def has_several_runs(self) -> bool:
        """Whether a design may have several runs."""
        return bool(self.problem.cases or self.problem.fidelities)

    def cost_of(self, fidelity: str) -> float:
        return self._costs.of(self.problem, fidelity)

    def trials_of(self, design: Design) -> list[int]:
        if self._by_design is None:
            self._by_design = {}
            for trial in self.trials.values():
                self._index(trial)
        return self._by_design.get(self.problem.key(design), [])

    def _index(self, trial: Trial) -> None:
        if self._by_design is not None and not trial.copy_of:
            self._by_design.setdefault(self.problem.key(trial.design), []).append(trial.id)

    def refusal(self, id: int) -> str | None:
        """Why this trial must not be run."""
        return None if self.is_prescribed(id) else self.problem.allows(self.trials[id].design)

    def is_prescribed(self, id: int) -> bool:
        """A copy and the baseline are run as they are, and through all steps."""
        return bool(self.trials[id].copy_of) or id == self.setup.baseline_id

    def is_ruled_out(self, id: int) -> bool:
        """Whether no further run can make a result of this trial."""
        needed = self.problem.needed_cases
        return any(
            (run.cause or run.status is Status.STOPPED or run.excluded is not None)
            and not run.fidelity
            and run.case in needed
            for run in self.runs[id]
        )

    def made(self, id: int) -> list[Run]:
        """A trial's runs that have been made or will be."""
        return [run for run in self.runs[id] if run.status is not Status.SKIPPED]

    def lacks(self, key: RunKey) -> bool:
        return self._place(key) == len(self.runs[key.trial]) or (
            self.run(key).status is Status.SKIPPED
        )

    def fault(self, run: Run) -> Failure | None:
        """Why the run's outputs are not all that its case needs."""
        design = self.trials[run.trial].design
        return self.problem.fault(design, run.outputs, run.case, run.fidelity)

    @property
    def last_id(self) -> int:
        return self._in_bulk[-1].id if self._in_bulk else next(reversed(self._trials), 0)

    def run(self, key: RunKey) -> Run:
        return self.runs[key.trial][self._place(key)]

    def _place(self, key: RunKey | Run) -> int:
        """Where this run stands among those of its trial, or else would."""
        runs = self.runs[key.trial]
        for place, run in enumerate(runs):
            if run.case == key.case and run.fidelity == key.fidelity:
                return place
        return len(runs)

    def all_runs(self) -> Iterator[Run]:
        return chain.from_iterable(self.runs[id] for id in self.trials)

    def own(self, status: Status) -> list[Run]:
        """The runs of this status that were neither added nor excluded."""
        runs = [run for run in self.all_runs() if run.status == status]
        return [run for run in runs if not run.added and run.excluded is None]

    @property
    def queued_baseline(self) -> set[RunKey]:
        return {key for key in self.queued if key.trial == self.setup.baseline_id}

    def refunded(self) -> set[RunKey]:
        """The queued runs that have been paid for before, and were taken off the budget."""
        return self.queued & {one.run.key for one in self.retired if one.why in _REFUNDS}

    def retried(self, key: RunKey) -> Run | None:
        """The earlier run that this one repeats, if it does so at the user's wish."""
        now = self.run(key)
        for _, run, why, _ in reversed(self.retired):
            if why not in (Retirement.TRIED_AGAIN, Retirement.CHECK) and run.measures_as(now):
                is_wished = why is Retirement.RETRIED
                return run._replace(case=now.case, fidelity=now.fidelity) if is_wished else None
        return None

    # Changing trials and runs

    def add(self, design: Design, origin: str, run: Run, copy_of: int = 0) -> Run:
        """A new trial, and its first run."""
        id = self.last_id + 1
        self.trials[id], self.runs[id] = Trial(id, design, origin, copy_of), []
        self._index(self.trials[id])
        self._touch(id)
        return self.put(Run(id, *run[1:]))

    def add_results(
        self, proposals: Sequence[Proposal], results: Sequence[Outputs], times: Sequence[float]
    ) -> None:
        """Many new trials that ran well, at far less cost than by `add`. For studies in memory."""
        self._evaluate()
        made = zip(count(self.last_id + 1), proposals, results, times)
        new = [
            Evaluation(id, one.design, outputs, Status.OK, one.origin, "", False, "", seconds)
            for id, one, outputs, seconds in made
        ]
        self._evaluations.update({one.id: one for one in new})
        self._in_bulk += new
        self.done += len(results)
        self.spent += len(results)
        self._summarised, self._by_design = False, None

    def put(self, run: Run) -> Run:
        """Let a run count, in place of any with the same key."""
        if self.has_several_runs and not run.number and run.status not in _UNMADE:
            self.last_number += 1
            run = run._replace(number=self.last_number)
        runs, place = self.runs[run.trial], self._place(run)
        if place < len(runs):
            self._count(runs[place], -1)
        runs[place : place + 1] = [run]
        self._count(run, 1)
        if run.trial not in self._changed:
            self._changed_runs[run.key] = None
        self._unevaluated[run.trial], self._summarised = None, False
        return run

    def judged(self, run: Run) -> Run:
        """A run that has just ended, in the study's units and with its status."""
        run = self._intake.prepared(self.problem, run, self.all_runs)
        return judge(self.problem, self.trials[run.trial].design, run)

    def finish(self, run: Run) -> Run:
        """Enter a run that has ended. It, or an earlier one, may turn out to be a penalty."""
        if run.status is Status.STOPPED:
            run = self._costs.charged(run, self.setup.budget)
        self.put(run)
        if run.status is Status.OK:
            self._apply_penalties(self.penalties.see({run.key: run.outputs}))
        return self.run(run.key)

    def judge_again(self) -> None:
        """Bring the runs in line with the problem. Constraint functions can change unseen."""
        for run in list(self.all_runs()):
            if (judged := judge_again(self.problem, self.trials[run.trial].design, run)) is not run:
                self.put(judged)
        self.seek_penalties()

    def seek_penalties(self) -> None:
        self.penalties = Penalties(
            needed_outputs(self.problem), self.setup.penalties, self.problem.curves
        )
        runs = [run for run in self.all_runs() if run.ended_well and run.excluded is None]
        suspects = self.penalties.see({run.key: run.outputs for run in runs})
        self._apply_penalties([*suspects, *(run.key for run in runs if run.cause)])

    def _apply_penalties(self, keys: Iterable[RunKey]) -> None:
        kept = [key for key in dict.fromkeys(keys) if key.trial in self.trials]
        for run in [self.run(key) for key in kept if not self.lacks(key)]:
            reason = self.penalties.verdict(run.outputs, run.case) if run.ended_well else None
            if reason and run.reason != reason:
                self.put(run._replace(status=Status.FAILED, cause=Cause.PENALTY, reason=reason))
            elif not reason and run.cause is Cause.PENALTY:
                self.put(run._replace(status=Status.OK, cause=None, reason=""))

    def hand_out(self, key: RunKey) -> Run:
        return self.put(self.run(key)._replace(status=Status.PENDING))

    def name_job(self, run: Run) -> Run:
        """The run, with a name for its job that no other attempt has."""
        named = run._replace(job=job_name(run.trial))
        return self.put(named) if self.path else named  # without a file, nobody will look for it

    def redesign(self, id: int, design: Design) -> None:
        self.trials[id] = replace(self.trials[id], design=design)
        self._by_design = None
        self._touch(id)

    def retire(self, run: Run, why: Retirement, detail: str = "") -> None:
        """Keep a copy of a run that is about to be replaced, or that never counted."""
        self.retired.append(Retired(self.trials[run.trial], run, why, detail))

    def requeue(self, key: RunKey, why: Retirement) -> None:
        """Take a run off the budget, and put a new attempt first in line, with any it held up."""
        run, is_copy = self.run(key), self.trials[key.trial].copy_of
        self.retire(run, why)
        cost = 0 if is_copy else run.cost or self.cost_of(key.fidelity)
        self.put(Run(key.trial, case=key.case, fidelity=key.fidelity, cost=cost, number=run.number))
        for other in self.runs[key.trial]:
            if other.status is Status.SKIPPED:
                self.put(other._replace(status=Status.QUEUED))

    def remove(self, keys: Sequence[RunKey], why: Retirement, detail: str = "") -> None:
        """Retire runs, and any trial that is left with none."""
        for key in keys:
            run = self.runs[key.trial].pop(self._place(key))
            self.retire(run, why, detail)
            self._count(run, -1)
            self._touch(key.trial)
        if emptied := {key.trial for key in keys if not self.made(key.trial)}:
            self.drop(emptied, why, detail)

    def write_off(self, cost: float) -> None:
        """Keep the cost of a run on the budget, though the run is removed."""
        self.setup = replace(self.setup, written_off=exact(self.setup.written_off + cost))
        self.done, self.spent = exact(self.done + cost), exact(self.spent + cost)

    def relabel(self, keys: Mapping[RunKey, RunKey]) -> None:
        """Move runs to another case or fidelity of their trial. Each gets a number by that."""
        for id in self.trials if keys else ():
            runs, self.runs[id] = self.runs[id], []
            self._touch(id)
            for run in runs:
                self._count(run, -1)
            for run in runs:
                _, case, fidelity = keys.get(run.key, run.key)
                self.put(run._replace(case=case, fidelity=fidelity))

    def drop(self, ids: Iterable[int], why: Retirement, detail: str = "") -> None:
        """Retire whole trials, and their copies."""
        ids = set(ids)
        for id in [one.id for one in self.trials.values() if one.id in ids or one.copy_of in ids]:
            for run in self.runs.pop(id):
                self.retire(run, why, detail)
                self._count(run, -1)
            self._touch(id)
            self._evaluations.pop(id, None)
            self._copies.pop(id, None)
            del self.trials[id], self._unevaluated[id]
            if id == self.setup.baseline_id:  # a new trial may get this id
                self.setup = replace(self.setup, baseline_id=0)
            if str(id) in self.setup.inactive:
                others = {key: x for key, x in self.setup.inactive.items() if key != str(id)}
                self.setup = replace(self.setup, inactive=others)
        self._by_design = None

    def _count(self, run: Run, sign: int) -> None:
        """Enter a run in the totals, or with a sign of -1 take it out."""
        if run.status not in _UNMADE:
            self.spent = exact(self.spent + sign * run.cost)
        if run.finished:
            self.done = exact(self.done + sign * run.cost)
            self._costs.count(run, sign)
        elif run.status is not Status.SKIPPED:
            keys = self.queued if run.status is Status.QUEUED else self.out
            keys ^= {run.key}

    def _touch(self, id: int) -> None:
        self._changed.add(id)
        self._unevaluated[id], self._summarised = None, False

    # Changing the rest

    def log(self, text: str) -> None:
        line = [time.strftime("%Y-%m-%d %H:%M:%S%z"), text]
        self.setup = replace(self.setup, log=[*self.setup.log, line])

    def tie_to(self, fingerprint: Fingerprint) -> None:
        rules = fingerprint.reader.reading_rules() if fingerprint.reader else ReadingRules()
        parts, found = fingerprint.parts, fingerprint.found
        self.setup = replace(self.setup, simulator=parts, dependencies=found, reading=rules)

    def forget_search(self) -> None:
        """The method rebuilds its state from the evaluations."""
        self.search = SearchState(counts=self.search.counts)
        self.streak = replace(self.streak, search=SearchState(counts=self.streak.search.counts))

    def summarise(self, now: bool = False) -> None:
        """Note the size of the front in `progress`."""
        started = time.monotonic()
        if not self._summarised and (now or started >= self._summary_due):
            found = assess(self.problem, self.evaluations)
            feasible, front = int(found.feasible.sum()), int(found.front.sum())
            self.progress = replace(self.progress, feasible=feasible, front=front)
            self._summarised = True
            self._summary_due = started + (time.monotonic() - started) / _SUMMARY_SHARE

    # Storing

    @property
    def changed(self) -> bool:
        """Whether there is anything to commit."""
        return bool(self._changed or self._changed_runs) or self._without_trials() != self._saved

    def commit(self) -> None:
        """Store all changes, or none. After an error they are still there to be stored."""
        if self.writer is None or not self.changed:
            return
        store = self.writer.store
        with store.transaction():
            self.writer.check()
            if store.format < FORMAT:
                store.write_all(self)
            else:
                store.write(self, self._changed, self._saved)
                keys = [key for key in self._changed_runs if key.trial not in self._changed]
                store.write_runs(map(self.run, keys))
        self._mark_saved()

    def move_to(self, path: Path) -> None:
        """Go on in a new file, which gets everything."""
        writer = Writer(path, self)
        self.close()
        self.writer = writer
        self._mark_saved()

    def close(self) -> None:
        if self.writer:
            self.writer.close()
        self.writer = None

    def _without_trials(self) -> Contents:
        parts = self.setup, self.progress, self.search, self.streak
        return Contents(*parts, {}, {}, [*self.retired], [*self.refits], self.sources)

    def _mark_saved(self) -> None:
        self._changed: set[int] = set()  # the trials to be written with all their runs
        self._changed_runs: dict[RunKey, None] = {}  # in order
        self._saved = self._without_trials()


def _checked(contents: Contents) -> Contents:
    """Raises if the parts of a stored study do not fit together."""
    setup = contents.setup
    variables = Problem.from_dict(setup.problem).variables.keys()
    if contents.trials.keys() != contents.runs.keys():
        raise ValueError("the trials and the runs do not match")
    for trial in contents.trials.values():
        if trial.design.keys() != variables:
            raise ValueError(f"run {trial.id} has other variables than the study")
    return contents


def fidelity_name(problem: Problem, fidelity: str) -> str:
    """As people see it. To the record, the last one is ""."""
    return fidelity or next(reversed(problem.fidelities), "")


def job_name(trial: int) -> str:
    return f"{trial}-{os.urandom(8).hex()}"
