"""Carry stored results over to a changed problem, and keep them apart from a changed simulator."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import count as count_from
from pathlib import Path
from typing import Any, Literal

from saea.errors import InputError
from saea.history.contents import Retirement, SearchState, Streak
from saea.history.history import History
from saea.history.rereading import Rereading
from saea.history.store import Store
from saea.notation import read_number
from saea.problem.problem import Problem
from saea.problem.variables import Real
from saea.record import Design, Fingerprint, Reader, Status
from saea.text import count, listing

OnChange = Literal["keep", "set-aside"]


class StudyChanged(InputError):
    """The stored results cannot go on as they are. `can_keep`: the user may vouch for them."""

    def __init__(self, what: str, can_keep: bool = False) -> None:
        self.what, self.can_keep = what, can_keep
        super().__init__(self.advice('on_change="keep"', 'on_change="set-aside"'))

    def advice(self, keep: str, set_aside: str) -> str:
        choices = [f"  {keep}: they still hold; go on with them"] if self.can_keep else []
        choices.append(f"  {set_aside}: move them to a file of their own, and go on without them")
        return "\n".join([self.what, "Nothing is deleted. Say what to do with them:", *choices])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.what, self.can_keep)


def carry_over(
    history: History,
    problem: Problem | None,
    fingerprint: Fingerprint | None,
    previous: Mapping[str, Any] | None,
    on_change: OnChange | None,
    uncollected: int = 0,
) -> list[str]:
    """Bring the history in line with the problem and the simulator. Returns what to tell the user.

    Without a problem, the stored one holds. `uncollected` counts the results that wait to be
    collected. After StudyChanged, the history must not be committed.
    """
    if problem is None:
        history.use_stored_problem()
        return []
    old, new = history.setup.problem, problem.to_dict()
    edits = _edits(history, problem, fingerprint) if fingerprint else []
    paid = uncollected + sum(
        run.status is Status.OK and not run.added for run in history.all_runs()
    )
    history.problem, news = problem, []
    is_a_break = bool(edits) or old["variables"].keys() != new["variables"].keys()
    try:
        if _differ(old, new, "variables"):
            designs, removed = _translated(history, previous or {})
        else:
            designs, removed = {}, history.setup.removed
        if edits and paid and on_change != "keep":
            raise StudyChanged(
                f"The simulator is not the one that gave the {count(paid, 'result')} in "
                f"{history.path}: {listing(edits)}.",
                can_keep=True,
            )
    except StudyChanged:
        worthless = history.refunded() == {run.key for run in history.all_runs()}
        if on_change != "set-aside" and not worthless:
            raise
        news += _start_afresh(history, edits, keep_a_copy=not worthless)
        designs, removed, edits, is_a_break = {}, {}, [], True

    if edits and paid:
        news.append(f"The simulator changed ({listing(edits)}); the stored results are kept.")
    elif edits:  # nothing has worked yet, so these runs say nothing about the new simulator
        started = [run for run in history.own(Status.PENDING) if run.job]
        for run in history.own(Status.FAILED) + started:
            history.requeue(run.key, Retirement.REFUNDED)
    if is_a_break:
        history.setup = replace(history.setup, retired_before_change=len(history.retired))
    for id, design in designs.items():
        history.redesign(id, design)
    if _differ(old, new, *(old | new)):
        history.forget_search()
        history.setup = replace(history.setup, problem=new, removed=removed)
    history.judge_again()
    if fingerprint:
        news += read_again(history, fingerprint.reader, on_change)
        history.tie_to(fingerprint)
    if _differ(old, new, *new) and history.trials:
        news.append(_describe(old, new, history))
    return news


def adopt(history: History, asked: Mapping[str, Any]) -> list[str]:
    """Take on a new seed, method, settings, penalties or budget. Returns what to tell the user."""
    news = [
        f"The {key} changed from {getattr(history.setup, key)} to {value}."
        for key, value in asked.items()
        if key not in ("budget", "penalties") and getattr(history.setup, key) != value
    ]
    if news:
        history.forget_search()
    before, history.setup = history.setup, replace(history.setup, **asked)
    if history.setup.penalties != before.penalties:
        history.seek_penalties()
    return news if history.trials else []


def read_again(history: History, reader: Reader | None, on_change: OnChange | None) -> list[str]:
    """If the rules are new, apply them to the kept run folders. Returns what to tell the user.

    Raises StudyChanged if values that were read by the old rules would stand beside new ones.
    """
    rereading = reader and Rereading.of(history, reader, vouched=on_change == "keep")
    if not rereading:
        return []
    if not rereading.unread:
        return rereading.apply()
    if on_change is None:
        raise StudyChanged(rereading.question(), can_keep=True)
    if on_change == "keep":
        return [f"{rereading.question()} They are kept as they are.", *rereading.apply()]
    copy = _copy_aside(history)
    news = [f"{rereading.question()} They are set aside in {copy}.", *rereading.apply()]
    history.drop({run.trial for run in rereading.unread}, Retirement.SET_ASIDE, f"in {copy.name}")
    history.search, history.streak = SearchState(), Streak()
    return news


def _edits(history: History, problem: Problem, now: Fingerprint) -> list[str]:
    """How the simulator differs from the one that the stored runs had."""
    setup = history.setup

    def running_side(parts: dict[str, str]) -> dict[str, str]:
        return {part: x for part, x in parts.items() if not (now.reader and now.reader.owns(part))}

    edits = []
    if setup.simulator:
        edits = _differences(running_side(setup.simulator), running_side(now.parts))
    for name in sorted((setup.dependencies.keys() & now.found.keys()) - set(setup.state)):
        if setup.dependencies[name] != now.found[name]:
            edits.append(f"{name} changed")
    for name in (
        setup.problem["variables"].keys() - problem.variables.keys()
    ) & now.defaults.keys():
        default = now.defaults[name]
        for value in {trial.design[name] for trial in history.trials.values()}:
            if default != str(value) and read_number(default, ".") != value:
                edits.append(f"{name} was {value}, and is now its default of {default}")
    return edits


def _differ(old: Mapping[str, Any], new: Mapping[str, Any], *sections: str) -> bool:
    return any(json.dumps(old.get(key)) != json.dumps(new.get(key)) for key in sections)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{part} {'is new' if part not in old else 'is gone' if part not in new else 'changed'}"
        for part in {**old, **new}
        if old.get(part) != new.get(part)
    ]


def _describe(old: dict[str, Any], new: dict[str, Any], history: History) -> str:
    def parts(problem: dict[str, Any]) -> dict[str, Any]:
        labels = [
            one if isinstance(one, str) else one["function"] for one in problem["constraints"]
        ]
        return {
            **{f"variable {name}": one for name, one in problem["variables"].items()},
            **{f"objective {name}": one for name, one in problem["objectives"].items()},
            **{f"data {name}": one for name, one in problem.get("data", {}).items()},
            **{f"constraint {label!r}": True for label in labels},
        }

    what = listing(_differences(parts(old), parts(new))) or "its order"
    text = f"The problem changed ({what}); the stored results carry on."
    ok = [one for one in history.evaluations if one.status is Status.OK]
    if faults := [why for one in ok if (why := history.problem.fault(one.design, one.outputs))]:
        text += (
            f" {len(faults)} of {len(ok)} lack what it needs ({faults[0].reason}): they inform the "
            "models and stay off the front."
        )
    return text


def _translated(
    history: History, previous: Mapping[str, Any]
) -> tuple[dict[int, Design], dict[str, Any]]:
    """Each stored design in the new variables, and the one value of each that was taken out."""
    problem, trials = history.problem, history.trials.values()
    old, removed = history.setup.problem["variables"], history.setup.removed
    theirs = f"the {count(len(trials), 'run')} in {history.path}"
    known = {**removed, **previous}
    if trials and (new := [name for name in problem.variables if name not in {**old, **known}]):
        raise StudyChanged(
            f"The problem has new variables ({listing(new)}), whose values in {theirs} are "
            f"unknown. To go on with those runs, state the value that each had: previous="
            f"{{{new[0]!r}: ...}} in Python, or `previous = ...` on the variable in a study file."
        )
    gone = {
        name: {one.design[name] for one in trials} for name in old if name not in problem.variables
    }
    if varied := [name for name, values in gone.items() if len(values) > 1]:
        raise StudyChanged(
            f"The problem no longer has {listing(varied)}, which varied among {theirs}. To go on "
            "with those runs, keep each such variable and fix it at one value (low = high)."
        )

    def native(name: str, design: Design) -> Any:
        variable = problem.variables[name]
        if name not in design:
            return variable.native(known[name], f"the previous value of {name}")
        try:
            return variable.native(design[name], name)
        except InputError as error:
            if isinstance(variable, Real) and isinstance(design[name], float):
                return design[name]  # a fraction, though now an integer: it counts as out of bounds
            raise StudyChanged(f"A variable no longer fits {theirs}: {error}.") from None

    designs = {
        one.id: {name: native(name, one.design) for name in problem.variables} for one in trials
    }
    return designs, removed | {name: values.pop() for name, values in gone.items() if values}


def _copy_aside(history: History) -> Path:
    path = history.path
    assert path
    names = (path.with_name(f"{path.stem}.aside-{i}{path.suffix}") for i in count_from(1))
    copy = next(name for name in names if not name.exists())
    Store.create(copy, history)
    return copy


def _start_afresh(history: History, edits: list[str], keep_a_copy: bool) -> list[str]:
    news, where = [], ""
    if keep_a_copy:
        copy = _copy_aside(history)
        why = f"The simulator changed ({listing(edits)})" if edits else "The variables changed"
        runs, where = count(len(history.trials), "run"), f"in {copy.name}"
        news.append(f"{why}. The study starts afresh; its {runs} so far are set aside in {copy}.")
    history.drop(history.trials, Retirement.SET_ASIDE, where)
    history.search, history.streak, history.refits = SearchState(), Streak(), []
    return news
