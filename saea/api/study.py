"""A study whose loop the user owns, and the reading of a stored one."""

import os
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from saea.api.result import Result
from saea.checks import whole
from saea.coordinator.options import search_options
from saea.coordinator.proposer import Proposer
from saea.coordinator.terminal import notify
from saea.errors import InputError, SaeaError
from saea.history.changes import OnChange, carry_over, forget_search
from saea.history.history import Ledger
from saea.history.lock import Writer
from saea.history.store import Store
from saea.problem.problem import Problem
from saea.record import Design, Evaluation, Refit
from saea.search.settings import Settings
from saea.simulators.outcome import plain

if TYPE_CHECKING:
    from saea.tables.importing import Summary

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Trial:
    """A design to evaluate. `origin` says why it was chosen."""

    id: int
    design: Design
    origin: str = ""


class Study:
    """Ask for designs and tell their results. With `path`, each step is stored as it happens.

    An existing file is resumed, and what is left at None keeps its stored value. A new study
    uses the method "saea" and draws a seed. `budget` is a hint: it sizes and paces the search.
    `previous` gives the value that each new variable had in the stored runs. `fingerprint` names
    the parts of the simulator and their versions; if it differs from the stored one, `on_change`
    says whether to "keep" the stored results or to "set-aside" them.
    """

    def __init__(
        self,
        problem: Problem | None = None,
        path: PathLike | None = None,
        *,
        seed: int | None = None,
        method: str | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
        budget: int | None = None,
        previous: Mapping[str, Any] | None = None,
        fingerprint: Mapping[str, str] | None = None,
        on_change: OnChange | None = None,
    ) -> None:
        if not (isinstance(problem, Problem) or (problem is None and path is not None)):
            raise InputError(f"a Study needs a saea.Problem, got {problem!r:.200}")
        if on_change not in (None, *get_args(OnChange)):
            raise InputError(f"on_change is 'keep' or 'set-aside', got {on_change!r}")
        asked = search_options(seed, method, settings, budget)
        ledger = self.ledger = Ledger()
        ledger.meta = {"seed": secrets.randbits(32), "method": "saea", "settings": {}}
        ledger.meta |= {"budget": None, "counts": {}, "stopped": "", **asked}
        if problem is not None:
            ledger.problem, ledger.meta["problem"] = problem, problem.to_dict()
        self.path = None if path is None else _study_path(path)
        self._closed, self._turn = False, threading.RLock()
        if self.path is not None:
            if problem is None:
                Store(self.path).close()  # it must exist
            ledger.writer = Writer(self.path, ledger.meta)
            try:
                ledger.read(ledger.writer.store)
                if problem is None:
                    ledger.use_stored_problem()
                    news = []
                else:
                    news = carry_over(ledger, problem, fingerprint, previous or {}, on_change)
                for line in news + self._adopt(asked):
                    ledger.log(line)
                    notify(line)
                self._commit()
            except BaseException:
                ledger.close()
                raise
        self.problem = ledger.problem
        self.proposer = Proposer(ledger, _stored_settings(ledger))

    def _adopt(self, asked: dict[str, Any]) -> list[str]:
        ledger = self.ledger
        news = [
            f"The {key} changed from {ledger.meta[key]} to {value}."
            for key, value in asked.items()
            if key != "budget" and ledger.meta[key] != value
        ]
        if news:
            forget_search(ledger)
        ledger.set_meta(**asked, sitting=None)
        return news if ledger.runs else []

    @property
    def seed(self) -> int:
        return self.ledger.meta["seed"]

    @property
    def evaluations(self) -> list[Evaluation]:
        """Every run in order. An excluded one shows as failed, with no outputs."""
        return self.ledger.evaluations

    @property
    def records(self) -> list[Evaluation]:
        """`evaluations`, but with excluded runs as they were."""
        return list(self.ledger.runs.values())

    @property
    def pending(self) -> list[Trial]:
        """The trials that are out, also from before a restart."""
        return [self._trial(id) for id in sorted(self.ledger.out)]

    def ask(self, n: int = 1) -> list[Trial]:
        """The next n designs, queued ones first; fewer only when no untried design is left."""
        with self._changing(judging=True) as ledger:
            ledger.set_meta(stopped="")
            return [self._trial(id) for id in self.proposer.take(whole(n, "n", 0))]

    def tell(self, trial: Trial | int, outputs: Mapping[str, Any]) -> None:
        """Record a trial's outputs. If a needed one is missing or no number, it has failed."""
        self._finish(trial, outputs, "")

    def fail(
        self, trial: Trial | int, reason: Any = "", outputs: Mapping[str, Any] | None = None
    ) -> None:
        """Record that a trial failed, with whatever outputs it gave."""
        self._finish(trial, {} if outputs is None else outputs, str(reason) or "failed")

    def _finish(self, trial: Trial | int, outputs: Any, reason: str) -> None:
        with self._changing(judging=True) as ledger:
            run = self._run(trial)
            if run.status != "pending":
                raise InputError(
                    f"trial {run.id} has its result already; to replace it, call retry({run.id}) "
                    "first"
                )
            if type(values := plain(outputs)) is not dict:
                raise InputError(
                    f"outputs must be a dict by name, with {', '.join(self.problem.outputs)}; got "
                    f"{outputs!r:.200}. Trial {run.id} is still pending"
                )
            ledger.finish(ledger.completed(run.id, run.outputs | values, reason))

    def add(self, source: Any, *, sheet: Any = None, decimal: str | None = None) -> "Summary":
        """Add earlier results from a table. Rows without results are queued as designs to run."""
        from saea.tables import importing

        changes = importing.add(source, self.problem, self.records, sheet, decimal)
        self.record(changes.new, changes.changed)
        return changes.summary

    def ask_table(
        self, path: PathLike, n: int = 1, *, pending: bool = False, force: bool = False
    ) -> list[Evaluation]:
        """Write the next n designs to a table with empty columns for the results."""
        from saea.tables import exporting, lab

        target = Path(path).expanduser()
        exporting.check_replaceable(target, self.problem, self.records, force=force)
        ids = {trial.id for trial in (self.pending if pending else self.ask(n))}
        if asked := [one for one in self.evaluations if one.id in ids]:
            lab.write_sheet(target, self.problem, asked)
        return asked

    def tell_table(
        self, source: Any, *, as_run: bool = False, correct: bool = False, sheet: Any = None,
        decimal: str | None = None,
    ) -> "Summary":  # fmt: skip
        """Record the results that were filled into a table from `ask_table`."""
        from saea.tables import lab

        changes = lab.tell(
            source,
            self.problem,
            self.records,
            as_run=as_run,
            correct=correct,
            sheet=sheet,
            decimal=decimal,
        )
        self.record(changes.new, changes.changed)
        return changes.summary

    def record(
        self, new: Sequence[Evaluation], changed: Sequence[Evaluation] = ()
    ) -> list[Evaluation]:
        """Store checked runs in one step. New ones get their ids; pending new ones are queued."""
        with self._changing(judging=True) as ledger:
            for old, run in [(self._run(run.id), run) for run in changed]:
                if old.status != "pending":
                    ledger.retire(ledger.row(run.id), "corrected")
                told = {
                    key: getattr(run, key)
                    for key in ("design", "outputs", "status", "reason", "cause")
                }
                ledger.amend(run.id, {"incomplete": None, **ledger.judged(run)}, **told)
            numbered = [
                replace(run, id=id, added=run.added and run.status != "pending")
                for id, run in enumerate(new, ledger.last_id + 1)
            ]
            for run in numbered:
                ledger.put(run, ledger.judged(run), queued=True)
            self.proposer.prune()
            return numbered

    def exclude(self, *trials: Trial | int, reason: str = "", undo: bool = False) -> None:
        """Retract bogus results: they leave the front and the models, but stay in the file."""
        with self._changing() as ledger:
            for run in self._finished(trials):
                ledger.amend(run.id, {"excluded": None if undo else str(reason)})

    def retry(self, *trials: Trial | int) -> list[int]:
        """Queue these runs, or else all that failed, to run again. Their budget is refunded."""
        with self._changing() as ledger:
            ids = []
            for run in self._finished(trials) or ledger.counted("failed"):
                if not (why := self.problem.allows(run.design)):
                    ids.append(run.id)
                elif trials:
                    raise InputError(f"run {run.id} cannot be repeated: {why}")
            for id in ids:
                ledger.requeue(id, "retried", {"retried": True})
            return ids

    def result(self) -> Result:
        with self._turn:
            return _result(self.ledger, self.path)

    def close(self) -> None:
        """Give up the file. `result` still works."""
        with self._turn, closing(self.ledger):
            self._closed = True
            self._commit(final=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = f" in {self.path}" if self.path else ""
        return f"<Study{where}: {len(self.ledger.runs)} runs, {len(self.ledger.out)} pending>"

    def _commit(self, final: bool = False) -> None:
        if self.ledger.writer:
            try:
                self.ledger.summarise(final)
            finally:
                self.ledger.commit()

    @contextmanager
    def _changing(self, judging: bool = False) -> Iterator[Ledger]:
        """One change at a time, whatever the thread, and then a commit."""
        with self._turn:
            if self._closed:
                raise SaeaError("this Study is closed; open it again to change it")
            if judging and self.ledger.functions:
                raise InputError(
                    "some constraints of this study are Python functions, which its file does "
                    "not hold; open it with its Problem or its study file"
                )
            yield self.ledger
            self._commit()

    def _trial(self, id: int) -> Trial:
        run = self.ledger.runs[id]
        return Trial(id, dict(run.design), run.origin)

    def _run(self, trial: Trial | int) -> Evaluation:
        id = whole(getattr(trial, "id", trial), "a trial's id", 0)
        if id not in self.ledger.runs:
            raise InputError(f"this study has no run {id}; its last is {self.ledger.last_id}")
        return self.ledger.runs[id]

    def _finished(self, trials: Iterable[Trial | int]) -> list[Evaluation]:
        runs = {run.id: run for run in map(self._run, trials)}
        for run in runs.values():
            if run.status == "pending":
                raise InputError(f"run {run.id} has no result yet")
        return list(runs.values())


def load(
    path: PathLike, problem: Problem | None = None, *, previous: Mapping[str, Any] | None = None
) -> Result:
    """The results in a study's file. It is only read, so the study may be running.

    With `problem`, they are judged by it in place of the stored one.
    """
    ledger, file = Ledger(), _study_path(path)
    with closing(Store(file)) as store:
        ledger.read(store, results_only=True)
    if problem is None:
        ledger.use_stored_problem()
    else:
        carry_over(ledger, problem, None, previous or {}, None)
    return _result(ledger, file)


def _study_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or (file := Path(path).expanduser()).is_dir():
        raise InputError(f"path must name a file, such as 'study.db'; got {path!r}")
    return file


def _stored_settings(ledger: Ledger) -> Settings:
    known = {field.name for field in fields(Settings)}  # a study outlives the names of settings
    return Settings(**{key: x for key, x in ledger.meta["settings"].items() if key in known})


def _result(ledger: Ledger, path: Path | None) -> Result:
    meta = ledger.meta
    return Result(
        ledger.problem,
        ledger.evaluations,
        [Refit(*one) for one in ledger.refits],
        meta["counts"],
        _stored_settings(ledger),
        meta["budget"],
        meta["method"],
        meta["stopped"],
        path.stem if path else "",
    )
