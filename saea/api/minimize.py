"""Optimise in one call."""

import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np

from saea.api.result import Result
from saea.api.simulator import as_simulator
from saea.api.study import PathLike, PenaltiesOption, Study
from saea.coordinator.loop import NO_BUDGET, Coordinator
from saea.coordinator.options import Options
from saea.coordinator.progress import notify
from saea.errors import InputError, SetupError
from saea.history.changes import OnChange
from saea.history.costs import exact
from saea.problem import adapters
from saea.problem.problem import Problem
from saea.results.baseline import why_nothing_runs
from saea.search.settings import Settings
from saea.simulators.fingerprint import fingerprint
from saea.simulators.program import Program
from saea.text import count

_FORMS = (
    "minimize(simulate, saea.Problem(...), budget=...), minimize(fun, bounds=[(0, 1), ...], "
    "n_obj=2, budget=...) or minimize(pymoo_problem, budget=...)"
)


def minimize(
    fun: Any,
    problem: Problem | None = None,
    *,
    budget: int | None = None,
    bounds: Any = None,
    n_obj: int | None = None,
    n_constr: int = 0,
    seed: int | None = None,
    method: str | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    penalties: PenaltiesOption = None,
    initial: Any = None,
    baseline: Any = None,
    stop_when: str | Sequence[str] | Literal[False] | None = None,
    learn_from: Any = None,
    path: PathLike | None = None,
    previous: Mapping[str, Any] | None = None,
    on_change: OnChange | None = None,
    workers: int | None = None,
    executor: Any = None,
    batch: bool | int = False,
    timeout: float | None = None,
    retries: int = 0,
    patience: int | None = None,
    max_time: Any = None,
    progress: bool | TextIO | None = None,
) -> Result:
    """Spend `budget` true evaluations on finding the best trade-offs.

    `fun` is a simulator from a dict of variables to a dict of outputs, with a `problem`; or a
    function from an array to `n_obj` objectives and `n_constr` constraints, with `bounds`; or a
    pymoo problem.

    Args:
        budget: The study's total of runs, failed ones included; a coarse run counts its cost. On a
            stored study, a larger one extends it.
        seed: The same seed gives the same designs. By default one is drawn, and stored.
        method: "saea" (the default), "saea-classic" or "nsga2".
        settings: A `Settings`, or a dict of its fields.
        penalties: The numbers by which the simulator reports a failure, such as [-1]. With "auto",
            the default, they are recognised; with [], every number is a result.
        initial: Designs to run first, or earlier results: dicts, an array, a DataFrame or a file.
        baseline: Today's design, as a dict. It is run first, and the others are compared with it.
            A number that it leaves out is the middle of its range, and a choice the first option.
        stop_when: A condition such as "misfit <= 1e-4", or a list of them. The study ends at the
            first feasible design that meets it. False takes back a stored one, or a baseline.
        learn_from: Results of a similar simulator, matched by name: a Result, the path of a study
            or a table, a DataFrame, or a list of these. They steer the search, and never reach the
            front. Results that were set aside are such a source too, unless this is False or [].
        path: The study's file. The same call resumes it.
        previous: The value that each new variable had in the stored runs; and under "case", the
            case that they were, if the study had no cases.
        on_change: "keep" or "set-aside" the stored results if the simulator has changed.
        workers: How many runs at once.
        executor: A `Slurm`, a Dask client or a concurrent.futures.Executor to run them on.
        batch: Wait for each round of runs, so that a parallel study repeats exactly. True takes
            rounds of `workers`; a number gives their size.
        timeout: Seconds after which one run is ended and has failed.
        retries: How often to repeat a failed run before blaming its design.
        patience: How many failures in a row cast doubt on the set-up.
        max_time: Seconds, or text such as "8h", after which no new run starts.
        progress: By default, a bar for a long run on a terminal. True also writes lines to a log.

    Raises SetupError if the simulator cannot work. On Ctrl-C, returns what there is if there is
    no `path`, and otherwise raises KeyboardInterrupt. Either exception has the `result` so far.

    Example:
        >>> import saea
        >>> def fun(x):
        ...     return x[0], (1 - x[0]) ** 2 + x[1]
        >>> result = saea.minimize(fun, bounds=[(0, 1)] * 2, n_obj=2, budget=12, seed=1)
        >>> len(result.evaluations)
        12
    """
    simulate, problem = _form(fun, problem, bounds, n_obj, n_constr)
    simulator = as_simulator(simulate, timeout)
    if isinstance(simulator, Program):
        problem = simulator.as_run(problem)
    if budget is None and not (path and Path(path).expanduser().exists()):
        raise InputError(NO_BUDGET)
    options = Options(workers, executor, batch, retries, max_time, patience, progress)
    with Study(
        problem,
        path,
        seed=seed,
        method=method,
        settings=settings,
        budget=budget,
        penalties=penalties,
        previous=previous,
        fingerprint=None if path is None else fingerprint(simulator, problem),
        on_change=on_change,
        learn_from=learn_from,
        baseline=baseline,
        stop_when=stop_when,
    ) as study:
        if initial is not None:
            for note in study.add(_table(initial, problem)).notes:
                notify(note)
        coordinator = Coordinator(study.history, simulator, options, None)
        before = study.history.done
        try:
            coordinator.run(simulate.many if adapters.is_pymoo(fun) else None)
            _report_end(study, coordinator, before)
        except BaseException as error:
            if isinstance(error, SetupError):
                way_on = _way_on(study, coordinator, "Once it is mended, go on", "error.result")
                error.args = (f"{error}\n{way_on}",)
            with suppress(AttributeError):
                error.result = study.result()  # type: ignore[attr-defined]
            raise
        result = study.result()
        result.interrupted = coordinator.signal is not None
        return result


def _form(fun: Any, problem: Any, bounds: Any, n_obj: Any, n_constr: Any) -> tuple[Any, Problem]:
    arrays = bounds is not None or n_obj is not None or n_constr != 0
    if adapters.is_pymoo(fun) and problem is None and not arrays:
        return adapters.from_pymoo(fun)
    if isinstance(problem, Problem) and not arrays:
        return fun, problem
    if callable(fun) and problem is None and bounds is not None:
        if n_obj is None:
            raise InputError("give n_obj: how many of the values that fun returns are objectives")
        return adapters.from_arrays(fun, bounds, n_obj, n_constr)
    raise InputError(f"these arguments fit none of the three forms: {_FORMS}")


def _table(initial: Any, problem: Problem) -> Any:
    """What `Study.add` takes. Rows of values are designs, in the order of the variables."""
    if isinstance(initial, Mapping):
        return [initial]
    if not isinstance(initial, list | tuple | np.ndarray):
        return initial
    if all(isinstance(row, Mapping) for row in initial):
        return list(initial)
    rows = np.atleast_2d(np.array(initial, dtype=object))
    if rows.shape[1:] != (len(problem.variables),):
        raise InputError(
            f"each initial design needs {count(len(problem.variables), 'value')}, one for each "
            f"variable; got the shape {rows.shape}"
        )
    return [dict(zip(problem.variables, row, strict=True)) for row in rows.tolist()]


def _report_end(study: Study, coordinator: Coordinator, done_before: float) -> None:
    """Say why a study ended short of its budget, and pass a signal on."""
    history, budget = study.history, study.history.setup.budget
    if coordinator.signal == signal.SIGTERM and history.done:
        coordinator.keep_recovery()  # the process is about to end
    if history.progress.met:
        if history.done == done_before:
            notify(why_nothing_runs(study.result()))
    elif coordinator.signal or not history.budget_is_spent(history.done):
        way_on = "" if coordinator.exhausted else f" {_way_on(study, coordinator, 'Go on')}"
        notify(f"{history.progress.stopped} {exact(history.done, 2)} of {budget} done.{way_on}")
    if coordinator.signal == signal.SIGTERM:
        raise SystemExit(128 + signal.SIGTERM)
    if coordinator.signal and study.path:
        raise KeyboardInterrupt


def _way_on(study: Study, coordinator: Coordinator, go_on: str, result: str = "result") -> str:
    if study.path:
        return f"{go_on} with the same call; the results are in {study.path}."
    if coordinator.recovery:
        return f"{go_on} by adding path={str(coordinator.recovery)!r} to the call."
    if not study.history.done:
        return f"{go_on} with the same call."
    table = "runs" if study.history.has_several_runs else "evaluations"
    return f"{go_on} with initial={result}.{table} and the rest of the budget."
