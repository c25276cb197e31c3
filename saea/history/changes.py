"""Carry stored results over to a changed problem, and keep them apart from a changed simulator."""

import json
from collections.abc import Mapping
from itertools import count as count_from
from pathlib import Path
from typing import Any, Literal

from saea.errors import InputError
from saea.history.history import Ledger
from saea.problem.problem import Problem
from saea.problem.variables import Real
from saea.record import Design, Status
from saea.text import count, listing

OnChange = Literal["keep", "set-aside"]


class StudyChanged(InputError):
    """The stored results cannot go on as they are. `can_keep`: the user may vouch for them."""

    def __init__(self, what: str, can_keep: bool = False) -> None:
        self.what, self.can_keep = what, can_keep
        super().__init__(self.advice('on_change="keep"', 'on_change="set-aside"'))

    def advice(self, keep: str, set_aside: str) -> str:
        choices = [f"  {keep}: they still hold; go on with them"] if self.can_keep else []
        choices.append(f"  {set_aside}: move them to a file of their own, and start afresh")
        return "\n".join([self.what, "Nothing is deleted. Say what to do with them:", *choices])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.what, self.can_keep)


def carry_over(
    ledger: Ledger,
    problem: Problem,
    fingerprint: Mapping[str, str] | None,
    previous: Mapping[str, Any],
    on_change: OnChange | None,
) -> list[str]:
    """Bring the ledger in line with the problem and the simulator. Returns what to tell the user.

    Raises StudyChanged before anything is altered.
    """
    old, new = ledger.meta["problem"], problem.to_dict()
    stored = ledger.meta.get("simulator")
    parts = _differences(stored, fingerprint) if stored and fingerprint is not None else []
    paid = [run for run in ledger.runs.values() if run.status == "ok" and not run.added]
    news = []
    try:
        designs = _translated(ledger, problem, previous) if _differ(old, new, "variables") else {}
        if parts and paid and on_change != "keep":
            raise StudyChanged(
                f"The simulator is not the one that gave the {count(len(paid), 'result')} in "
                f"{ledger.path}: {listing(parts)}.",
                can_keep=True,
            )
    except StudyChanged:
        worthless = ledger.runs.keys() == ledger.refunded()
        if on_change != "set-aside" and not worthless:
            raise
        if worthless:
            ledger.drop(ledger.runs, "set aside")
        else:
            news.append(_set_aside(ledger, parts))
        forget_search(ledger)
        ledger.trim_refits(0)
        ledger.set_meta(counts={}, streak=None)
        designs, parts = {}, []
    if parts and paid:
        news.append(f"The simulator changed ({listing(parts)}); the stored results are kept.")
    elif parts:  # nothing has worked yet, so the failures say nothing about the new simulator
        for run in ledger.counted("failed"):
            ledger.requeue(run.id, "refunded")
    ledger.problem = problem
    for id, design in designs.items():
        ledger.amend(id, design=design)
    if _differ(old, new, *new):
        forget_search(ledger)
        ledger.set_meta(problem=new)
        if ledger.runs:
            news.append(_describe(old, new, ledger))
    _judge_again(ledger)
    if fingerprint is not None:
        ledger.set_meta(simulator=dict(fingerprint))
    return news


def forget_search(ledger: Ledger) -> None:
    """Empty the optimiser's cache; it rebuilds from the evaluations."""
    ledger.set_cache(dict.fromkeys(ledger.cache, b""))


def _differ(old: Mapping[str, Any], new: Mapping[str, Any], *sections: str) -> bool:
    return any(json.dumps(old[key]) != json.dumps(new[key]) for key in sections)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{part} {'is new' if part not in old else 'is gone' if part not in new else 'changed'}"
        for part in {**old, **new}
        if old.get(part) != new.get(part)
    ]


def _describe(old: dict[str, Any], new: dict[str, Any], ledger: Ledger) -> str:
    def parts(problem: dict[str, Any]) -> dict[str, Any]:
        labels = [
            one if isinstance(one, str) else one["function"] for one in problem["constraints"]
        ]
        return {
            **{f"variable {name}": one for name, one in problem["variables"].items()},
            **{f"objective {name}": one for name, one in problem["objectives"].items()},
            **{f"constraint {label!r}": True for label in labels},
        }

    what = listing(_differences(parts(old), parts(new))) or "its order"
    text = f"The problem changed ({what}); the stored results carry on."
    ok = [run for run in ledger.runs.values() if run.status == "ok"]
    if faults := [why for run in ok if (why := ledger.problem.fault(run.design, run.outputs))]:
        text += (
            f" {len(faults)} of {len(ok)} lack what it needs ({faults[0].reason}): they inform the "
            "models and stay off the front."
        )
    return text


def _translated(ledger: Ledger, problem: Problem, previous: Mapping[str, Any]) -> dict[int, Design]:
    """Each stored design in the new variables."""
    runs, old = ledger.runs.values(), ledger.meta["problem"]["variables"]
    theirs = f"the {count(len(runs), 'run')} in {ledger.path}"
    removed = ledger.meta.get("removed", {})  # the one value of each variable taken out earlier
    known = {**removed, **previous}
    if runs and (new := [name for name in problem.variables if name not in {**old, **known}]):
        raise StudyChanged(
            f"The problem has new variables ({listing(new)}), whose values in {theirs} are "
            f"unknown. To go on with those runs, state the value that each had: previous="
            f"{{{new[0]!r}: ...}} in Python, or `previous = ...` on the variable in a study file."
        )
    gone = {
        name: {run.design[name] for run in runs} for name in old if name not in problem.variables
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
        run.id: {name: native(name, run.design) for name in problem.variables} for run in runs
    }
    ledger.set_meta(
        removed=removed | {name: values.pop() for name, values in gone.items() if values}
    )
    return designs


def _judge_again(ledger: Ledger) -> None:
    """Redo what depends on the problem. Constraints that are functions can change unseen."""
    problem = ledger.problem
    for run in list(ledger.runs.values()):
        values = problem.function_values(run.design, run.outputs) or None
        if (stored := ledger.note(run.id, "functions")) != values and repr(stored) != repr(values):
            ledger.amend(run.id, {"functions": values})
        if ledger.note(run.id, "incomplete") and not problem.fault(run.design, run.outputs):
            ledger.amend(run.id, {"incomplete": None}, status=Status.OK, reason="", cause=None)


def _set_aside(ledger: Ledger, parts: list[str]) -> str:
    assert ledger.writer
    path = ledger.writer.path
    names = (path.with_name(f"{path.stem}.aside-{i}{path.suffix}") for i in count_from(1))
    copy: Path = next(name for name in names if not name.exists())
    ledger.writer.store.copy_to(copy)
    runs = count(len(ledger.runs), "run")
    ledger.drop(ledger.runs, f"set aside in {copy.name}")
    why = f"The simulator changed ({listing(parts)})" if parts else "The variables changed"
    return f"{why}. The study starts afresh; its {runs} so far are set aside in {copy}."
