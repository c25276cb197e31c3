"""Carry stored runs over to other cases, fidelities and derived values.

The rule: a run belongs to the values that the simulator got, and not to a name. So it follows a
case or a fidelity that is renamed, and it is outdated if the simulator would now get other values.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from saea.errors import InputError
from saea.history.contents import Retirement
from saea.history.history import History, fidelity_name
from saea.notation import read_number
from saea.problem.problem import Problem
from saea.record import Design, Fingerprint, Run, RunKey
from saea.text import listing

Values = Mapping[str, Any]
Conditions = Mapping[str, Values]  # the cases or the fidelities by name; {"": {}} if there are none
_UNKNOWN = object()


class Reassignment:
    """What becomes of the stored runs under `history.problem`. Nothing changes until `apply`.

    Args:
        old: The problem by which they were made.
        designs: For each trial, its values in the old variables and in the new ones.
        previous: The value that a new input had. Under "case", the case that the runs of a study
            without cases are, or are to be.

    `outdated` are the runs that the simulator would now make otherwise, and `changes` says why.
    `open_case` lists the cases that could be the plain runs, if that is still to be said.
    """

    def __init__(
        self,
        history: History,
        old: Problem,
        designs: Mapping[int, tuple[Design, Design]],
        fingerprint: Fingerprint | None,
        previous: Values,
    ) -> None:
        self._history, self._old, self._new, self._designs = history, old, history.problem, designs
        self._fingerprint = fingerprint or Fingerprint({})
        defaults = self._fingerprint.defaults
        before, after = next(iter(designs.values()))
        self._had = {**defaults, **history.setup.removed, **previous, **before}
        self._has = {**defaults, **after}
        self.open_case: list[str] | None = None
        self.cases = self._match_cases(previous.get("case"))
        self.fidelities = self._match_fidelities()
        self.outdated: list[Run] = []
        self.changes: dict[str, None] = {}
        self._compare()

    # Which case or fidelity is which

    def _match(self, old: Conditions, new: Conditions) -> dict[str, str]:
        """First by name and values, then by values, then by name. The others are removed."""
        pairs = {name: name for name in old if name in new and self._same(old[name], new[name])}
        for name in [name for name in old if name not in pairs]:
            free = [other for other in new if other not in pairs.values()]
            alike = [x for x in free if (old[name] or new[x]) and self._same(old[name], new[x])]
            if len(alike) == 1:
                pairs[name] = alike[0]
        taken = {*pairs, *pairs.values()}
        return pairs | {name: name for name in old if name in new and name not in taken}

    def _same(self, old: Values, new: Values, if_unknown: bool = False) -> bool:
        had, has = {**self._had, **old}, {**self._has, **new}
        return all(
            is_equal(had[name], has[name]) if name in had and name in has else if_unknown
            for name in {*old, *new}
        )

    def _match_cases(self, stated: Any) -> dict[str, str]:
        old, new = self._old.cases or {"": {}}, self._new.cases or {"": {}}
        pairs = self._match(old, new)
        if ("" in old) == ("" in new):
            return pairs
        options = {a or b: {a: b} for a in old for b in new}
        if stated is not None and not (isinstance(stated, str) and stated in options):
            raise InputError(f"the previous case is one of {listing(options)}, got {stated!r}")
        if stated is not None:
            return options[stated]
        if pairs:
            return pairs
        self.open_case = [a or b for a in old for b in new if self._same(old[a], new[b], True)]
        return options[self.open_case[0]] if len(self.open_case) == 1 else {}

    def _match_fidelities(self) -> dict[str, str]:
        """Unless the values say otherwise, the truth stays the truth."""
        old, new = _fidelities(self._old), _fidelities(self._new)
        pairs, (*_, was_last), (*_, is_last) = self._match(old, new), old, new
        if was_last not in pairs and is_last not in pairs.values():
            pairs[was_last] = is_last
        return pairs

    # Which runs are outdated

    def _compare(self) -> None:
        old, new, unused = self._old, self._new, self._fingerprint.unused
        names = {*old.input_names, *new.input_names} - (old.variables.keys() & new.variables.keys())
        names -= old.variables.keys() - set(new.input_names)  # `changes._edits` has seen to these
        for run in self._history.all_runs():
            if not (key := self._new_key(run)):
                continue
            before, after = self._designs[run.trial]
            had = {**self._had, **old.inputs(before, run.case, run.fidelity)}
            has = {**self._has, **new.inputs(after, key.case, key.fidelity)}
            changes = [self._change(name, had, has, key) for name in sorted(names - unused)]
            if found := list(filter(None, [*changes, self._new_name(run, key)])):
                self.outdated.append(run)
                self.changes |= dict.fromkeys(found)

    def _change(self, name: str, had: Values, has: Values, key: RunKey) -> str | None:
        """How the value differs, in words that many runs share."""
        old, new = self._old, self._new
        was, now = had.get(name, _UNKNOWN), has.get(name, _UNKNOWN)
        if _UNKNOWN not in (was, now) and is_equal(was, now):
            return None
        fidelity = fidelity_name(self._history.problem, key.fidelity)
        for what, label, before, after in [
            ("case", key.case, old.cases, new.cases),
            ("fidelity", fidelity, _fidelities(old, {}), _fidelities(new, {})),
        ]:
            if not any(name in values for values in [*before.values(), *after.values()]):
                continue
            if _UNKNOWN not in (was, now):
                return f"{name} was {was}, and is {now}" + (f" in {what} {label}" if label else "")
            if before and after:  # else the runs were matched in spite of it
                return f"{name} is {'new' if was is _UNKNOWN else 'gone'} in each {what}"
        return None if _UNKNOWN in (was, now) else f"derived {name} changed"

    def _new_name(self, run: Run, key: RunKey) -> str | None:
        fidelity = fidelity_name(self._old, run.fidelity)
        for old, new in [(run.case, key.case), (fidelity, self.fidelities[fidelity])]:
            if self._fingerprint.uses_names and old and new and old != new:
                return f"{old} is now {new}, and it is given that name"
        return None

    def _new_key(self, run: Run) -> RunKey | None:
        """None if the run's case or fidelity is removed."""
        fidelity = self.fidelities.get(fidelity_name(self._old, run.fidelity))
        if run.case not in self.cases or fidelity is None:
            return None
        is_coarse = fidelity in self._new.coarse
        return RunKey(run.trial, self.cases[run.case], fidelity if is_coarse else "")

    # Making it so

    def apply(self) -> list[str]:
        """Returns what to tell the user. The trials must still be in the old variables."""
        history = self._history
        keys = {run.key: self._new_key(run) for run in history.all_runs()}
        removed = [history.run(key) for key, new in keys.items() if not new]
        for run in removed:
            self._write_off(run)
        moved = {key: new for key, new in keys.items() if new and new != key}
        history.relabel(moved)
        renamed = [f"those {was} are now {now}" for was, now in self._renamings()]
        news = [f"Of the stored runs, {listing(renamed, 4)}."] if renamed else []
        if paid := sum(run.finished for run in removed):
            news.append(
                f"{paid:,} of the runs were in a case or fidelity that is gone. They stay on the "
                "budget, and count again if it comes back."
            )
        if moved or removed or self.outdated:
            history.setup = replace(history.setup, retired_before_change=len(history.retired))
        return news

    def _write_off(self, run: Run) -> None:
        history = self._history
        if run.trial in history.trials:  # a copy goes with its trial
            signature = _signature(history, self._old, history.trials[run.trial].design, run)
            history.remove([run.key], Retirement.REMOVED, signature)
            history.write_off(run.cost if run.finished else 0)

    def _renamings(self) -> list[tuple[str, str]]:
        def words(what: str, name: str) -> str:
            return f"of {what} {name}" if name else f"without a {what}"

        pairs = [("case", *pair) for pair in self.cases.items()]
        pairs += [("fidelity", *pair) for pair in self.fidelities.items()]
        return [(words(what, old), words(what, new)) for what, old, new in pairs if old != new]


def revive(history: History) -> list[str]:
    """Take back the runs of a case or fidelity that was removed and is there again."""
    problem, revived = history.problem, 0
    latest = {one.run.number: one for one in history.retired}
    for number in sorted(latest.keys() - {run.number for run in history.all_runs()}):
        trial, run, why, signature = latest[number]
        if not (why is Retirement.REMOVED and run.finished):
            continue
        is_there = run.case in (problem.cases or [""]) and run.fidelity in ["", *problem.coarse]
        if not is_there or trial.design.keys() != problem.variables.keys():
            continue
        if signature != _signature(history, problem, trial.design, run):
            continue
        ids = [trial.id] if history.trials.get(trial.id) == trial else []
        ids += history.trials_of(trial.design)
        lacking = [id for id in ids if history.lacks(run.key._replace(trial=id))]
        if lacking:
            history.put(run._replace(trial=lacking[0]))
        elif not (ids or trial.copy_of):
            history.add(trial.design, trial.origin, run)
        else:
            continue
        history.write_off(-run.cost)
        revived += 1
    return [f"{revived:,} earlier runs count again."] if revived else []


def _signature(history: History, problem: Problem, design: Design, run: Run) -> str:
    """Equal for runs that one simulator makes of the same values."""
    setup = history.setup
    found = {name: x for name, x in setup.dependencies.items() if name not in setup.state}
    tied_to = [problem.inputs(design, run.case, run.fidelity), setup.simulator, found]
    return hashlib.sha256(json.dumps(tied_to, sort_keys=True).encode()).hexdigest()[:16]


def _fidelities(problem: Problem, if_none: Conditions = {"": {}}) -> Conditions:  # noqa: B006
    return {name: one.set for name, one in problem.fidelities.items()} or if_none


def is_equal(one: Any, other: Any) -> bool:
    """A placeholder's default is text, whatever it stands for."""
    if isinstance(one, str) == isinstance(other, str):
        return one == other or (one != one and other != other)
    text, value = (one, other) if isinstance(one, str) else (other, one)
    return text == str(value) or read_number(text, ".") == value
