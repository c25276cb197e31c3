"""A study whose loop the user owns, and the reading of a stored one."""

import math
import os
import secrets
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, get_args

from saea.api.result import Result
from saea.api.sources import as_list, read_sources, take_sources
from saea.backends.tickets import Ticket
from saea.checks import finite, whole
from saea.coordinator.options import Options, RunOptions, penalties_option, search_options
from saea.coordinator.progress import notify
from saea.coordinator.proposer import Proposer, stored_settings
from saea.coordinator.target import TargetWatch
from saea.errors import InputError, SaeaError
from saea.history import selection
from saea.history.baseline import find_baseline, queue_baseline, set_baseline
from saea.history.changes import OnChange, adopt, carry_over, read_again
from saea.history.contents import Contents, Retirement, Setup, runs_folder
from saea.history.copies import queue_copies, unfinished_runs
from saea.history.history import History, fidelity_name
from saea.history.merging import merge
from saea.history.shown import as_given, replaced
from saea.history.sources import Sources
from saea.history.store import Store
from saea.problem.baseline import read_baseline
from saea.problem.problem import Problem
from saea.problem.target import Target, read_stop_when
from saea.record import Cause, Evaluation, Fingerprint, Reader, RunKey, Trial
from saea.search.settings import Settings
from saea.simulators.plain import plain
from saea.text import listing

if TYPE_CHECKING:
    from saea.backends.backend import Simulator
    from saea.results.yields import MeasuredYield
    from saea.tables.importing import Changes, Summary

PenaltiesOption = Sequence[float] | Literal["auto"] | None
PathLike = str | os.PathLike[str]
Aims = tuple[dict[str, Any] | None, list[str] | None]  # the baseline's values, and `stop_when`


class Study:
    """Ask for designs and tell their results. With `path`, each step is stored as it happens.

    An existing file is resumed, and an argument that is left at None keeps its stored value.

    Args:
        problem: What is optimised. It may be left out for a stored study.
        path: The study's file. Without one, the study lives in memory.
        seed, method, settings, penalties, previous, on_change, learn_from, baseline, stop_when:
            As for `minimize`.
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
        learn_from: Any = None,
        baseline: Any = None,
        stop_when: str | Sequence[str] | Literal[False] | None = None,
    ) -> None:
        if not (isinstance(problem, Problem) or (problem is None and path is not None)):
            raise InputError(f"a Study needs a saea.Problem, got {problem!r:.200}")
        if on_change not in (None, *get_args(OnChange)):
            raise InputError(f"on_change is 'keep' or 'set-aside', got {on_change!r}")
        asked = search_options(seed, method, settings, budget, penalties)
        aims = problem and _aims(problem, baseline, stop_when)  # before a file is made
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
            aims = aims or _aims(history.problem, baseline, stop_when)
            given = [] if learn_from is None else as_list(learn_from)
            sources, notes = Sources(), list[str]()
            if given:  # first, since a mistake here must leave all as it was
                ours = problem or history.problem
                sources, notes = read_sources(given, ours, history.sources, self.path)
            waiting = _uncollected(history)
            news = carry_over(history, problem, fingerprint, previous, on_change, waiting)
            if learn_from is not None:
                news += take_sources(history, sources, with_set_aside=bool(given))
            _adopt_aims(history, *aims)
            self.announce(news + adopt(history, asked))
            for note in notes:
                notify(note)
            self._commit()
        except BaseException:
            history.close()
            raise
        self.problem, self._target = history.problem, TargetWatch(history)
        self._is_tied, self._on_change = fingerprint is not None, on_change

    def announce(self, news: list[str]) -> None:
        """Tell the user of changes, and note them in the study's log."""
        for line in news:
            self.history.log(line)
            notify(line)

    @property
    def seed(self) -> int:
        return self.history.setup.seed

    @property
    def evaluations(self) -> list[Evaluation]:
        """Every trial in order. An excluded one shows as failed, with no outputs."""
        return self.history.evaluations

    @property
    def records(self) -> list[Evaluation]:
        """`evaluations` and any copies, with excluded results and penalties as they came in."""
        return as_given(self.history)

    @property
    def pending(self) -> list[Trial]:
        """The runs that are out, also from before a restart."""
        return self._trials(sorted(self.history.out))

    def ask(self, n: int = 1) -> list[Trial]:
        """The next n runs, queued ones first. There are fewer only when no untried design is
        left, and none once a design meets `stop_when`.

        Each trial's `design` holds all that the simulator needs. With cases or fidelities, several
        may share an `id`, and differ in their `case` and `fidelity`.
        """
        return self._trials(self._hand_out(n))

    def _hand_out(self, n: int) -> list[RunKey]:
        with self._changing(judging=True) as history:
            n, proposer, target = whole(n, "n", 0), self._proposer, self._target
            target.see(history.trials)
            for line in queue_baseline(history) if n else ():
                notify(line)
            ending = target.ending if target.is_met else ""
            history.progress = replace(history.progress, stopped=ending, met=target.is_met)
            if target.is_met:
                return proposer.take_queued(history.queued_baseline, n, math.inf)
            keys = proposer.take_queued(history.queued, n, math.inf)
            if history.has_several_runs and history.spent < (budget := history.setup.budget or 0):
                keys += proposer.take_new(n - len(keys), budget)  # so that designs are completed
            return keys + proposer.take_new(n - len(keys), math.inf)

    def tell(
        self,
        trial: Trial | int,
        outputs: Mapping[str, Any],
        *,
        case: str | None = None,
        fidelity: str | None = None,
        seconds: float = 0.0,
    ) -> None:
        """Record the `outputs` of a trial, or of its id. It fails if a needed one is no number.

        With an id, `case` and `fidelity` say which of its runs is meant. `seconds` is how long the
        run took, from which a fidelity without a `cost` gets one.
        """
        self._finish(trial, case, fidelity, outputs, seconds=max(finite(seconds, "seconds"), 0))

    def fail(
        self,
        trial: Trial | int,
        reason: Any = "",
        outputs: Mapping[str, Any] | None = None,
        *,
        case: str | None = None,
        fidelity: str | None = None,
    ) -> None:
        """Record that a trial failed, with the `reason` and whatever `outputs` it gave."""
        outputs, reason = {} if outputs is None else outputs, str(reason) or "failed"
        self._finish(trial, case, fidelity, outputs, Cause.ERROR, reason)

    def _finish(
        self, trial: Trial | int, case: str | None, fidelity: str | None, outputs: Any,
        cause: Cause | None = None, reason: str = "", seconds: float = 0.0,
    ) -> None:  # fmt: skip
        with self._changing(judging=True) as history:
            run = selection.awaited(history, trial, case, fidelity)
            if type(values := plain(outputs)) is not dict:
                raise InputError(
                    f"outputs must be a dict by name, with {', '.join(self.problem.outputs)}; got "
                    f"{outputs!r:.200}. Trial {run.key} is still pending"
                )
            outputs = run.outputs | values
            run = run._replace(outputs=outputs, cause=cause, reason=reason, seconds=seconds)
            run = history.judged(run)
            if run.cause is Cause.SETUP:
                raise InputError(f"{run.reason}. Trial {run.key} is still pending")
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

        retired = replaced(self.history)
        changes = importing.add(source, self.problem, self.records, sheet, decimal, retired)
        return self._take_in(changes)

    def ask_table(
        self, path: PathLike, n: int = 1, *, pending: bool = False, force: bool = False
    ) -> list[Evaluation]:
        """Write the next n runs to the table at `path`, with empty columns for the results.

        With `pending`, write those that still wait instead. `force` replaces any other table.
        """
        from saea.tables import exporting, lab

        target = Path(path).expanduser()
        exporting.check_replaceable(
            target, self.problem, self.records, replaced(self.history), force=force
        )
        keys = set(self.history.out if pending else self._hand_out(n))
        runs = [run for one in self.records for run in one.runs or [one]]
        if asked := [run for run in runs if (run.id, run.case, run.fidelity) in keys]:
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
        changes = lab.tell(source, self.problem, self.records, replaced(self.history), **options)
        return self._take_in(changes)

    def _take_in(self, changes: "Changes") -> "Summary":
        """Record a table's rows, and add to its summary the penalties that they bring to light."""
        known = {run.key for run in self.history.all_runs() if run.cause is Cause.PENALTY}
        self.record(changes.new, changes.changed)
        runs = [run for run in self.history.all_runs() if run.excluded is None]
        found = [run for run in runs if run.cause is Cause.PENALTY and run.key not in known]
        if not found:
            return changes.summary
        note = f"Counted as failed: id {listing(run.key for run in found)}; {found[0].reason}."
        return replace(changes.summary, notes=(*changes.summary.notes, note))

    def record(self, new: Sequence[Evaluation], changed: Sequence[Evaluation] = ()) -> None:
        """Store a table's checked rows in one step. New ones get ids; pending ones are queued."""
        if new or changed:
            with self._changing(judging=True) as history:
                merge(history, new, changed)
                self._proposer.prune()

    def exclude(
        self,
        *trials: Trial | int,
        reason: str = "",
        undo: bool = False,
        case: str | None = None,
        fidelity: str | None = None,
    ) -> None:
        """Retract bogus results: they leave the front and the models, but stay in the file.

        An id stands for all its runs, unless `case` or `fidelity` narrows that.
        """
        with self._changing() as history:
            runs = [x for one in trials for x in selection.finished(history, one, case, fidelity)]
            for run in runs:
                history.put(run._replace(excluded=None if undo else str(reason)))

    def retry(
        self, *trials: Trial | int, case: str | None = None, fidelity: str | None = None
    ) -> list[int]:
        """Queue these trials, or else all that failed, to run again for free. Returns their ids.

        Of a trial's runs, those that gave no result are repeated, or all if there is no such run.
        """
        with self._changing() as history:
            keys = selection.to_retry(history, trials, case, fidelity)
            for key in keys:
                history.requeue(key, Retirement.RETRIED)
            return list(dict.fromkeys(key.trial for key in keys))

    def verify(
        self, trial: Trial | int, simulate: Any = None, n: int = 50, **options: Unpack[RunOptions]
    ) -> "MeasuredYield | None":
        """Measure a design's yield: run n copies that scatter by its tolerances, in every case.

        The runs are stored, so the same call resumes, and a larger n adds to them. They are outside
        the budget, and never reach the front. Returns None while no copy has a result.

        Args:
            trial: The design, or its id.
            simulate: The study's simulator. Without one, the runs are queued for `ask`.
            options: `workers`, `executor`, `timeout`, `retries`, `patience`, `max_time` and
                `progress`, as for `minimize`.

        Example:
            >>> import saea
            >>> x = saea.Real(0, 2, tolerance=0.3)
            >>> study = saea.Study(saea.Problem({"x": x}, {"x": "min"}, ["gap >= 1"]), seed=1)
            >>> _ = study.add([{"x": 1.5, "gap": 1.5}])
            >>> study.verify(1, lambda design: {"gap": design["x"]}, n=20).passed
            20
        """
        from saea.api.simulator import as_simulator
        from saea.coordinator.loop import Coordinator

        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise InputError(f"verify takes no {listing(sorted(unknown))}")
        given = dict(options)
        simulator = None if simulate is None else as_simulator(simulate, given.pop("timeout", None))
        with self._changing(judging=True) as history:
            id = selection.id_of(history, trial)
            checked = Options(**given) if simulator else Options()  # type: ignore[arg-type]
            if simulator:
                self._tie_to(simulator)
            queue_copies(history, id, n)
            if simulator and (runs := unfinished_runs(history, id, n)):
                coordinator = Coordinator(history, simulator, checked, runs)
                coordinator.run()
                if coordinator.signal == signal.SIGTERM:
                    raise SystemExit(128 + signal.SIGTERM)
                if coordinator.signal:
                    raise KeyboardInterrupt
        return self.result().measured_yield(id)

    def _tie_to(self, simulator: "Simulator") -> None:
        """Raise StudyChanged unless it is the one that gave the stored results."""
        from saea.simulators.fingerprint import fingerprint
        from saea.simulators.program import Program

        if isinstance(simulator, Program):
            self.problem = simulator.as_run(self.problem)
            self.history.use_problem(self.problem)
        if self.path and not self._is_tied:
            on_change: OnChange | None = "keep" if self._on_change == "keep" else None
            now = fingerprint(simulator, self.problem)
            self.announce(carry_over(self.history, self.problem, now, None, on_change))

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
        runs = sum(map(len, self.history.runs.values()))
        return f"<Study{where}: {runs} runs, {len(self.history.out)} pending>"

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
        """Each with a design of its own, which the user may change."""
        history, trials = self.history, []
        for id, case, fidelity in keys:
            trial, name = history.trials[id], fidelity_name(history.problem, fidelity)
            inputs = dict(self.problem.inputs(trial.design, case, fidelity))
            trials.append(replace(trial, design=inputs, case=case, fidelity=name))
        return trials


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
    inputs: Fingerprint | None = None,
    baseline: Any = None,
    stop_when: Any = None,
) -> Result:
    history = History.read(path)
    carry_over(history, problem, inputs, previous, None)
    adopt(history, penalties_option(penalties))
    _adopt_aims(history, *_aims(history.problem, baseline, stop_when))
    read_again(history, reader, None)
    return _result(history)


def _aims(problem: Problem, baseline: Any, stop_when: Any) -> Aims:
    """Both checked. None stands for what is stored."""
    values = None if baseline is None else read_baseline(problem, baseline)
    return values, None if stop_when is None else Target(problem, read_stop_when(stop_when)).texts


def _adopt_aims(
    history: History, baseline: dict[str, Any] | None, stop_when: list[str] | None
) -> None:
    set_baseline(history, baseline)
    if stop_when is not None and stop_when != history.setup.stop_when:
        history.setup = replace(history.setup, stop_when=stop_when)
        if history.progress.met:
            history.progress = replace(history.progress, stopped="", met=False)


def _uncollected(history: History) -> int:
    runs = history.path and runs_folder(history.path)
    jobs = [history.run(key).job for key in history.out]
    return sum(Ticket(job, runs).promises_a_result for job in jobs if job)


def _study_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or (file := Path(path).expanduser()).is_dir():
        raise InputError(f"path must name a file, such as 'study.db'; got {path!r}")
    return file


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
        retired=replaced(history),
        verified=history.verified,
        sources=history.usable_sources,
        spent=history.done,
        baseline_values=setup.baseline,
        baseline_id=find_baseline(history),
        stop_when=setup.stop_when,
    )
