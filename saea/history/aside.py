"""Set results aside: they get a file of their own, and the study goes on learning from them."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count as count_from
from pathlib import Path

from saea.history.contents import Retirement, SearchState, Streak
from saea.history.history import History
from saea.history.sources import of_a_study, to_keep
from saea.history.store import Store
from saea.problem.evaluation import as_counted, evaluate
from saea.problem.problem import Problem
from saea.record import Run

_LATEST = 3  # sources of this kind that are kept; each costs the search a model per response


def set_aside(history: History, runs: Collection[Run]) -> Path:
    """Take these runs off the budget. Returns the file that has the study as it was.

    Call it while `history.setup` still holds the problem by which they were made.
    """
    path = history.path
    assert path
    names = (path.with_name(f"{path.stem}.aside-{i}{path.suffix}") for i in count_from(1))
    copy = next(name for name in names if not name.exists())
    Store.create(copy, history)
    _learn_from(history, runs, copy.name)
    history.remove([run.key for run in runs], Retirement.SET_ASIDE, f"in {copy.name}")
    history.search, history.streak = SearchState(), Streak()
    return copy


def _learn_from(history: History, runs: Collection[Run], label: str) -> None:
    problem, by_trial = Problem.from_dict(history.setup.problem), dict[int, list[Run]]()
    for run in runs:
        if run.finished and not history.trials[run.trial].copy_of:
            by_trial.setdefault(run.trial, []).append(as_counted(run, True))
    evaluations = [evaluate(problem, history.trials[id], runs) for id, runs in by_trial.items()]
    new = of_a_study(label, problem, evaluations)
    labels = [*history.setup.set_aside, *reversed(new)]  # the truth is the last to go
    forgotten = labels[:-_LATEST]
    sources = history.sources | {name: to_keep(history.problem, x) for name, x in new.items()}
    history.use_sources({name: x for name, x in sources.items() if name not in forgotten})
    history.setup = replace(history.setup, set_aside=labels[-_LATEST:])
