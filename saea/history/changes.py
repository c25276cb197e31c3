"""Carry stored results over to a changed problem, and keep them apart from a changed simulator."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from saea.errors import InputError
from saea.history.aside import set_aside
from saea.history.conditions import Reassignment, is_equal, revive
from saea.history.contents import Retirement, SearchState, Streak
from saea.history.history import History
from saea.history.rereading import Rereading
from saea.problem.evaluation import broken_limit
from saea.problem.problem import Problem
from saea.problem.variables import Real
from saea.record import Design, Fingerprint, Reader, Run, Status
from saea.system import typed
from saea.text import count, listing

OnChange = Literal["keep", "set-aside"]
_SECTIONS = {  # of a stored problem, and the word for one entry
    "variables": "variable",
    "derived": "derived",
    "objectives": "objective",
    "data": "data",
    "cases": "case",
    "fidelities": "fidelity",
}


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
    history.use_problem(problem)
    if _as_built(old) != _as_built(new):
        copies = [trial.id for trial in history.trials.values() if trial.copy_of]
        history.drop(copies, Retirement.WITHDRAWN, "the tolerances changed")
    whole = fingerprint if fingerprint and not fingerprint.partial else None
    edits = _edits(history, problem, whole) if whole else []
    is_a_break = bool(edits) or old["variables"].keys() != new["variables"].keys()
    try:
        news = _carry_runs(history, edits, fingerprint, previous or {}, on_change, uncollected)
    except StudyChanged:
        worthless = _is_worthless(history)
        if on_change != "set-aside" and not worthless:
            raise
        news, is_a_break = _start_afresh(history, edits, keep_a_copy=not worthless), True
    if is_a_break:
        history.setup = replace(history.setup, retired_before_change=len(history.retired))
    if has_changed := _differ(old, new, *(old | new)):
        history.forget_search()
        history.setup = replace(history.setup, problem=new)
    history.judge_again()
    if whole:
        news += read_again(history, whole.reader, on_change)
        history.tie_to(whole)
    if has_changed and history.trials:
        news.append(_describe(old, new, history))
    if news and history.writer:
        news += _resume_stopped(history)
    return news


def _carry_runs(
    history: History,
    edits: list[str],
    fingerprint: Fingerprint | None,
    previous: Mapping[str, Any],
    on_change: OnChange | None,
    uncollected: int,
) -> list[str]:
    """Raises StudyChanged before it changes anything, if the runs cannot go on."""
    old, problem = history.setup.problem, history.problem
    designs: dict[int, tuple[Design, Design]] = {}
    removed, moves = history.setup.removed, None
    inputs_changed = _differ(old, problem.to_dict(), "variables", "derived", "cases", "fidelities")
    if inputs_changed and history.trials:
        before = Problem.from_dict(old)
        designs, removed = _translated(history, before, previous)
        moves = Reassignment(history, before, designs, fingerprint, previous)
    paid = uncollected + sum(_is_a_result(run) and not run.added for run in history.all_runs())
    outdated, changes = (moves.outdated, list(moves.changes)) if moves else ([], [])
    at_stake = [run for run in outdated if _is_at_stake(history, run)]
    if moves and moves.open_case is not None:
        _ask_for_the_case(history, moves.open_case, on_change)
    if edits and paid and on_change != "keep":
        raise StudyChanged(
            f"The simulator is not the one that gave the {count(paid, 'result')} in "
            f"{history.path}: {listing(edits + changes)}.",
            can_keep=True,
        )
    question = (
        f"The simulator now gets other values than it did in {count(len(at_stake), 'run')} in "
        f"{history.path}: {listing(changes)}."
    )
    if at_stake and on_change is None:
        raise StudyChanged(question, can_keep=True)

    news = []
    if edits and paid:
        news.append(f"The simulator changed ({listing(edits)}); the stored results are kept.")
    elif edits:  # nothing has worked yet, so these runs say nothing about the new simulator
        _refund(history, [run for run in history.own(Status.PENDING) if run.job])
        _refund(history, history.own(Status.FAILED))
    if at_stake and on_change == "keep":
        news.append(f"{question} They are kept as they are.")
    elif at_stake:
        news.append(f"{question} They are set aside in {set_aside(history, outdated)}.")
    else:
        failed = {run.key for run in history.own(Status.FAILED)}
        _refund(history, [run for run in outdated if run.key in failed])
    if moves:
        news += moves.apply()
        _redesign(history, {id: after for id, (_, after) in designs.items()}, removed)
    if inputs_changed:
        news += revive(history)
    return news


def _is_a_result(run: Run) -> bool:
    return run.status in (Status.OK, Status.STOPPED)


def _is_at_stake(history: History, run: Run) -> bool:
    """Whether it has a result, or may come to one that was made with the old values."""
    if run.status is Status.QUEUED:
        return history.retried(run.key) is not None
    return _is_a_result(run) or run.status is Status.PENDING


def _is_worthless(history: History) -> bool:
    """Whether all that the study holds is trials whose failures were refunded."""
    refunded = {key.trial for key in history.refunded()}
    has_more = history.out or any(run.finished for run in history.all_runs())
    return refunded == history.trials.keys() and not has_more


def _refund(history: History, runs: list[Run]) -> None:
    for run in runs:
        history.requeue(run.key, Retirement.REFUNDED)


def _ask_for_the_case(history: History, options: list[str], on_change: OnChange | None) -> None:
    """Between a study without cases and one with them, where the values do not tell."""
    if len(options) == 1 and on_change == "keep":
        return
    theirs = f"the {count(len(history.trials), 'design')} in {history.path}"
    if history.problem.cases:
        what, which = f"The problem now has cases, and {theirs} ran without.", "they were run in"
    else:
        what, which = f"The problem no longer has the cases of {theirs}.", "it runs now"
    if not options:
        raise StudyChanged(f"{what} By their values, none of the cases is the one {which}.")
    raise StudyChanged(
        f"{what} To go on with them, say which case {which} ({listing(options)}): "
        f"previous={{'case': {options[0]!r}}} in Python, or `saea run --previous-case "
        f"{typed(options[:1])}`.",
        can_keep=len(options) == 1,
    )


def _resume_stopped(history: History) -> list[str]:
    """Queue the runs that were stopped by a limit which they no longer break."""
    problem, keys = history.problem, []
    for run in history.own(Status.STOPPED):
        trial = history.trials[run.trial]
        if not (trial.copy_of or run.fidelity or history.refusal(trial.id)):
            inputs = problem.inputs(trial.design, run.case)
            if not broken_limit(problem, inputs, run.outputs, run.case):
                keys.append(run.key)
                history.requeue(run.key, Retirement.RESUMED)
    what = "These runs were stopped by a limit that they now meet, and are queued to run in full"
    return [f"{what}: {listing(keys)}."] if keys else []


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
    copy = set_aside(history, rereading.unread)
    return [f"{rereading.question()} They are set aside in {copy}.", *rereading.apply()]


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
        setup.problem["variables"].keys() - set(problem.input_names)
    ) & now.defaults.keys():
        default = now.defaults[name]
        for value in {trial.design[name] for trial in history.trials.values()}:
            if not is_equal(default, value):
                edits.append(f"{name} was {value}, and is now its default of {default}")
    return edits


def _differ(old: Mapping[str, Any], new: Mapping[str, Any], *sections: str) -> bool:
    return any(json.dumps(old.get(key)) != json.dumps(new.get(key)) for key in sections)


def _as_built(problem: Mapping[str, Any]) -> dict[str, Any]:
    """What the copies of a design depend on."""
    variables = problem["variables"].items()
    return {name: (x["tolerance"], x.get("when")) for name, x in variables if x.get("tolerance")}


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
        named = {
            f"{word} {name}": one
            for section, word in _SECTIONS.items()
            for name, one in problem.get(section, {}).items()
        }
        limits = {f"constraint {label!r}": True for label in labels}
        return named | limits | {"min_yield": problem.get("min_yield")}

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
    history: History, before: Problem, previous: Mapping[str, Any]
) -> tuple[dict[int, tuple[Design, Design]], dict[str, Any]]:
    """Each design in the old variables and in the new, and the one value of each taken out.

    An inactive variable has the value that the simulator got for it.
    """
    problem, trials = history.problem, history.trials.values()
    old, removed, inactive = before.variables, history.setup.removed, history.setup.inactive
    had = {
        one.id: before.space.filled(one.design | inactive.get(str(one.id), {})) for one in trials
    }
    theirs = f"the {count(len(trials), 'run')} in {history.path}"
    known = {**removed, **previous}
    if trials and (new := [name for name in problem.variables if name not in {**old, **known}]):
        raise StudyChanged(
            f"The problem has new variables ({listing(new)}), whose values in {theirs} are "
            f"unknown. To go on with those runs, state the value that each had: previous="
            f"{{{new[0]!r}: ...}} in Python, or `previous = ...` on the variable in a study file."
        )
    gone = {
        name: {design[name] for design in had.values()}
        for name in old
        if name not in problem.variables
    }
    if varied := [name for name, values in gone.items() if len(values) > 1]:
        raise StudyChanged(
            f"The problem no longer has {listing(varied)}, which varied among {theirs}. To go on "
            "with those runs, keep each such variable and fix it at one value (low = high)."
        )

    def native(name: str, id: int) -> Any:
        variable, design = problem.variables[name], had[id]
        if name not in design:
            return variable.native(known[name], f"the previous value of {name}")
        if history.trials[id].copy_of:
            return design[name]
        try:
            return variable.native(design[name], name)
        except InputError as error:
            if isinstance(variable, Real) and isinstance(design[name], float):
                return design[name]  # a fraction, though now an integer: it counts as out of bounds
            raise StudyChanged(f"A variable no longer fits {theirs}: {error}.") from None

    designs = {id: (had[id], {name: native(name, id) for name in problem.variables}) for id in had}
    return designs, removed | {name: values.pop() for name, values in gone.items() if values}


def _redesign(history: History, designs: dict[int, Design], removed: dict[str, Any]) -> None:
    """What a `when` now hides is noted, in case that is taken back."""
    space, inactive = history.problem.space, {}
    for id in designs.keys() & history.trials.keys():
        design = designs[id]
        is_copy = history.trials[id].copy_of  # its variables are active where its trial's are
        [model] = space.blanked([designs[is_copy or id]])
        hidden = {name: x for name, x in design.items() if model[name] is None}
        history.redesign(id, design | dict.fromkeys(hidden))
        if hidden:
            inactive[str(id)] = hidden
    history.setup = replace(history.setup, removed=removed, inactive=inactive)


def _start_afresh(history: History, edits: list[str], keep_a_copy: bool) -> list[str]:
    news = []
    if keep_a_copy:
        runs = list(history.all_runs())
        why = f"The simulator changed ({listing(edits)})" if edits else "The problem changed"
        news.append(
            f"{why}. The study starts afresh; its {count(len(runs), 'run')} so far are set aside "
            f"in {set_aside(history, runs)}."
        )
    history.drop(history.trials, Retirement.SET_ASIDE)
    history.write_off(-history.setup.written_off)
    history.setup = replace(history.setup, removed={}, inactive={})
    history.search, history.streak, history.refits = SearchState(), Streak(), []
    return news
