"""A study whose loop the user owns, and the reading of a stored one."""

import os
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from saea.api.result import Result
from saea.backends.tickets import Ticket
from saea.checks import whole
from saea.coordinator.options import penalties_option, search_options
from saea.coordinator.progress import notify
from saea.coordinator.proposer import Proposer, stored_settings
from saea.errors import InputError, SaeaError
from saea.history.changes import OnChange, adopt, carry_over, read_again
from saea.history.contents import Contents, Retirement, Setup, runs_folder
from saea.history.history import History
from saea.history.store import Store
from saea.problem.evaluation import as_counted, evaluate
from saea.problem.problem import Problem
from saea.record import Cause, Evaluation, Fingerprint, Reader, Run, RunKey, Status, Trial
from saea.search.settings import Settings
from saea.simulators.plain import plain
from saea.text import listing

if TYPE_CHECKING:
    from saea.tables.importing import Changes, Summary

PenaltiesOption = Sequence[float] | Literal["auto"] | None
PathLike = str | os.PathLike[str]


class Study:
    """Ask for designs and tell their results. With `path`, each step is stored as it happens.

    An existing file is resumed, and an argument that is left at None keeps its stored value.

    Args:
        problem: What is optimised. It may be left out for a stored study.
        path: The study's file. Without one, the study lives in memory.
        seed, method, settings, penalties, previous, on_change: As for `minimize`.
        budget: A hint that sizes and paces the search. It never limits `ask`.
        fingerprint: The parts of the simulator and their versions, such as {"solver": "2024.1"}.
            If it differs from the stored one, `on_change` says what becomes of the results.

    Example:
        >>> import saea
        >>> problem = saea.Problem({"x": saea.Real(0, 1)}, {"loss": "min"})
        >>> with saea.Study(problem, seed=1) as study:
        ...     for trial in study.ask(3):
        ...         study.tell(trial, {"loss": trial.design["x"] ** 2})
        >>> len(study.result().evaluations)
        3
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
        penalties: PenaltiesOption = None,
        fingerprint: Mapping[str, str] | Fingerprint | None = None,
        on_change: OnChange | None = None,
    ) -> None:
        if not (isinstance(problem, Problem) or (problem is None and path is not None)):
            raise InputError(f"a Study needs a saea.Problem, got {problem!r:.200}")
        if on_change not in (None, *get_args(OnChange)):
            raise InputError(f"on_change is 'keep' or 'set-aside', got {on_change!r}")
        asked = search_options(seed, method, settings, budget, penalties)
        self.path = None if path is None else _study_path(path)
        self._closed, self._turn = False, threading.RLock()
        setup = replace(Setup(problem.to_dict() if problem else {}, secrets.randbits(32)), **asked)
        if self.path and not problem:
            Store(self.path).close()  # it must exist
        history = History.open(self.path, setup) if self.path else History(Contents(setup))
        self.history, self._proposer = history, Proposer(history)
        try:
            if isinstance(fingerprint, Mapping):
                fingerprint = Fingerprint(dict(fingerprint))
            waiting = _uncollected(history)
            news = carry_over(history, problem, fingerprint, previous, on_change, waiting)
            for line in news + adopt(history, asked):
                history.log(line)
                notify(line)
            self._commit()
        except BaseException:
            history.close()
            raise
        self.problem = history.problem

    @property
    def seed(self) -> int:
        return self.history.setup.seed

    @property
    def evaluations(self) -> list[Evaluation]:
        """Every trial in order. An excluded one shows as failed, with no outputs."""
        return self.history.evaluations

    @property
    def records(self) -> list[Evaluation]:
        """`evaluations`, but with excluded results and penalties as they came in."""
        runs = self.history.runs
        return [
            evaluate(self.problem, one, [*map(_as_given, runs[one.id])])
            for one in self.history.trials.values()
        ]

    @property
    def pending(self) -> list[Trial]:
        """The trials that are out, also from before a restart."""
        return self._trials(sorted(self.history.out))

    def ask(self, n: int = 1) -> list[Trial]:
        """The next n designs, queued ones first; fewer only when no untried design is left."""
        with self._changing(judging=True) as history:
            history.progress = replace(history.progress, stopped="")
            return self._trials(self._proposer.take(whole(n, "n", 0)))

    def tell(self, trial: Trial | int, outputs: Mapping[str, Any]) -> None:
        """Record the `outputs` of a trial, or of its id. It fails if a needed one is no number."""
        self._finish(trial, outputs, None, "")

    def fail(
        self, trial: Trial | int, reason: Any = "", outputs: Mapping[str, Any] | None = None
    ) -> None:
        """Record that a trial failed, with the `reason` and whatever `outputs` it gave."""
        self._finish(
            trial, {} if outputs is None else outputs, Cause.ERROR, str(reason) or "failed"
        )

    def _finish(self, trial: Trial | int, outputs: Any, cause: Cause | None, reason: str) -> None:
        with self._changing(judging=True) as history:
            [run] = self._runs([trial])
            if run.finished:
                raise InputError(
                    f"trial {run.trial} has its result already; to replace it, call "
                    f"retry({run.trial}) first"
                )
            if type(values := plain(outputs)) is not dict:
                raise InputError(
                    f"outputs must be a dict by name, with {', '.join(self.problem.outputs)}; got "
                    f"{outputs!r:.200}. Trial {run.trial} is still pending"
                )
            run = run._replace(outputs=run.outputs | values, cause=cause, reason=reason)
            run = history.judged(run)
            if run.cause is Cause.SETUP:
                raise InputError(f"{run.reason}. Trial {run.trial} is still pending")
            history.finish(run)

    def add(self, source: Any, *, sheet: Any = None, decimal: str | None = None) -> "Summary":
        """Add earlier results. Rows without results are queued as designs to run.

        Args:
            source: A CSV, TSV or xlsx file, a DataFrame, or a list of dicts.
            sheet: The sheet of a workbook, if several would fit.
            decimal: "." or ",", if the table does not show its decimal mark.

        Example:
            >>> import saea
            >>> study = saea.Study(saea.Problem({"x": saea.Real(0, 1)}, {"loss": "min"}))
            >>> study.add([{"x": 0.5, "loss": 2.0}])
            1 result added.
        """
        from saea.tables import importing

        retired = _replaced(self.history)
        changes = importing.add(source, self.problem, self.records, sheet, decimal, retired)
        return self._take_in(changes)

    def ask_table(
        self, path: PathLike, n: int = 1, *, pending: bool = False, force: bool = False
    ) -> list[Evaluation]:
        """Write the next n designs to the table at `path`, with empty columns for the results.

        With `pending`, write those that still wait instead. `force` replaces any other table.
        """
        from saea.tables import exporting, lab

        target = Path(path).expanduser()
        exporting.check_replaceable(
            target, self.problem, self.records, _replaced(self.history), force=force
        )
        ids = {trial.id for trial in (self.pending if pending else self.ask(n))}
        if asked := [one for one in self.evaluations if one.id in ids]:
            lab.write_sheet(target, self.problem, asked)
        return asked

    def tell_table(
        self, source: Any, *, as_run: bool = False, correct: bool = False, sheet: Any = None,
        decimal: str | None = None,
    ) -> "Summary":  # fmt: skip
        """Record the results that were filled into a table from `ask_table`.

        `as_run` takes the designs as the table has them, and `correct` replaces earlier results.
        The other arguments are those of `add`.
        """
        from saea.tables import lab

        options = {"as_run": as_run, "correct": correct, "sheet": sheet, "decimal": decimal}
        changes = lab.tell(source, self.problem, self.records, _replaced(self.history), **options)
        return self._take_in(changes)

    def _take_in(self, changes: "Changes") -> "Summary":
        """Record a table's rows, and add to its summary the penalties that they bring to light."""
        known = {one.id for one in self.evaluations if one.cause is Cause.PENALTY}
        self.record(changes.new, changes.changed)
        found = [x for x in self.evaluations if x.cause is Cause.PENALTY and x.id not in known]
        if not found:
            return changes.summary
        note = f"Counted as failed: id {listing(one.id for one in found)}; {found[0].reason}."
        return replace(changes.summary, notes=(*changes.summary.notes, note))

    def record(self, new: Sequence[Evaluation], changed: Sequence[Evaluation] = ()) -> None:
        """Store a table's checked rows in one step. New ones get ids; pending ones are queued."""
        if new or changed:
            with self._changing(judging=True) as history:
                history.merge(new, changed)
                self._proposer.prune()

    def exclude(self, *trials: Trial | int, reason: str = "", undo: bool = False) -> None:
        """Retract bogus results: they leave the front and the models, but stay in the file."""
        with self._changing() as history:
            for run in self._finished(trials):
                history.put(run._replace(excluded=None if undo else str(reason)))

    def retry(self, *trials: Trial | int) -> list[int]:
        """Queue these trials, or else all that failed, to run again for free. Returns their ids."""
        with self._changing() as history:
            keys = []
            for run in self._finished(trials) or history.own(Status.FAILED):
                if not (why := self.problem.allows(history.trials[run.trial].design)):
                    keys.append(run.key)
                elif trials:
                    raise InputError(f"run {run.trial} cannot be repeated: {why}")
            for key in keys:
                history.requeue(key, Retirement.RETRIED)
            return [key.trial for key in keys]

    def result(self) -> Result:
        """The results so far."""
        with self._turn:
            return _result(self.history)

    def close(self) -> None:
        """Give up the file. `result` still works."""
        with self._turn, closing(self.history):
            self._closed = True
            self._commit(final=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = f" in {self.path}" if self.path else ""
        return f"<Study{where}: {len(self.history.trials)} runs, {len(self.history.out)} pending>"

    def _commit(self, final: bool = False) -> None:
        if self.history.writer:
            try:
                self.history.summarise(final)
            finally:
                self.history.commit()

    @contextmanager
    def _changing(self, judging: bool = False) -> Iterator[History]:
        """One change at a time, whatever the thread, and then a commit."""
        with self._turn:
            if self._closed:
                raise SaeaError("this Study is closed; open it again to change it")
            if judging and self.history.lacks_functions:
                raise InputError(
                    "some constraints of this study are Python functions, which its file does "
                    "not hold; open it with its Problem or its study file"
                )
            yield self.history
            self._commit()

    def _trials(self, keys: Iterable[RunKey]) -> list[Trial]:
        """Copies, which the user may change."""
        trials = [self.history.trials[key.trial] for key in keys]
        return [replace(trial, design=dict(trial.design)) for trial in trials]

    def _runs(self, trials: Iterable[Trial | int]) -> list[Run]:
        ids = dict.fromkeys(whole(getattr(one, "id", one), "a trial's id", 0) for one in trials)
        for id in ids.keys() - self.history.trials.keys():
            raise InputError(f"this study has no run {id}; its last is {self.history.last_id}")
        return [run for id in ids for run in self.history.runs[id]]

    def _finished(self, trials: Iterable[Trial | int]) -> list[Run]:
        runs = self._runs(trials)
        for run in runs:
            if not run.finished:
                raise InputError(f"run {run.trial} has no result yet")
        return runs


def load(
    path: PathLike,
    problem: Problem | None = None,
    *,
    previous: Mapping[str, Any] | None = None,
    penalties: PenaltiesOption = None,
) -> Result:
    """The results in a study's file. It is only read, so the study may be running.

    Args:
        path: The study's file.
        problem: Judges the results in place of the stored problem.
        previous: The value that each new variable of `problem` had in the stored runs.
        penalties: As for `minimize`, in place of the stored choice.

    Example:
        >>> import saea
        >>> _ = saea.minimize(sum, bounds=[(0, 1)], n_obj=1, budget=3, path="sum.db")
        >>> len(saea.load("sum.db").evaluations)
        3
    """
    return read_result(_study_path(path), problem, previous, penalties, None)


def read_result(
    path: Path,
    problem: Problem | None,
    previous: Mapping[str, Any] | None,
    penalties: PenaltiesOption,
    reader: Reader | None,
) -> Result:
    history = History.read(path)
    carry_over(history, problem, None, previous, None)
    adopt(history, penalties_option(penalties))
    read_again(history, reader, None)
    return _result(history)


def _uncollected(history: History) -> int:
    runs = history.path and runs_folder(history.path)
    jobs = [history.run(key).job for key in history.out]
    return sum(Ticket(job, runs).promises_a_result for job in jobs if job)


def _study_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or (file := Path(path).expanduser()).is_dir():
        raise InputError(f"path must name a file, such as 'study.db'; got {path!r}")
    return file


def _replaced(history: History) -> list[Evaluation]:
    """The results that a table may still show, though they were retried or corrected since."""
    shown: list[Evaluation] = []
    for trial, run, why, _ in history.retired:
        if why is Retirement.SET_ASIDE:
            shown.clear()  # whoever imports those again means to
        elif run.finished and why is not Retirement.CHECK:
            shown.append(evaluate(history.problem, trial, [run]))
            if run.excluded is not None:
                shown.append(evaluate(history.problem, trial, [as_counted(run, False)]))
            shown.append(evaluate(history.problem, trial, [_as_given(run)]))
    return shown + [one for one in history.evaluations if one.cause is Cause.PENALTY]


def _as_given(run: Run) -> Run:
    if run.cause is Cause.PENALTY:
        return run._replace(status=Status.OK, cause=None, reason="")
    return run


def _result(history: History) -> Result:
    setup = history.setup
    return Result(
        history.problem,
        history.evaluations,
        history.refits,
        history.search.counts,
        stored_settings(history),
        setup.budget,
        setup.method,
        history.progress.stopped,
        history.path.stem if history.path else "",
        retired=_replaced(history),
    )
