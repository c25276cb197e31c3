"""Read a whole run: each step by its own rules, with a later value in place of an earlier one."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from saea.curves import last_row
from saea.errors import InputError
from saea.record import Cause, Failure, Reading, ReadingRules
from saea.simulators.assets import digest
from saea.simulators.extraction import Wanted
from saea.simulators.fields import Field, Fields
from saea.simulators.inputs import DESIGN_FILE, STEPS_FILE, STREAMS, listed
from saea.simulators.outcome import Outcome
from saea.simulators.steps import Keys, blaming, chosen, keys_by_step
from saea.simulators.verdict import KeptStep, Rules

if TYPE_CHECKING:
    from saea.problem.problem import Problem


class SoFar(NamedTuple):
    """What the finished steps of a run have given."""

    fields: Fields = {}  # noqa: RUF012
    revised: list[str] = []  # noqa: RUF012  (the outputs that two of them gave different values)
    seconds: float = 0.0

    @classmethod
    def from_json(cls, stored: list[Any]) -> "SoFar":
        fields, revised, seconds = stored
        return cls({name: Field(*field) for name, field in fields.items()}, revised, seconds)

    def then(self, fields: Fields, seconds: float) -> "SoFar":
        revised = [name for name, field in self.fields.items() if fields.get(name, field) != field]
        return SoFar(self.fields | fields, [*self.revised, *revised], self.seconds + seconds)


class RunNames(NamedTuple):
    """What {{case}} and {{fidelity}} can stand for. A study without either has no such name."""

    cases: list[str]
    fidelities: list[str]

    @classmethod
    def of(cls, problem: "Problem") -> "RunNames":
        return cls(list(problem.cases), list(problem.fidelities))

    @property
    def options(self) -> dict[str, list[str]]:
        return {name: each for name, each in zip(("case", "fidelity"), self, strict=True) if each}

    def given(self, case: str, fidelity: str) -> dict[str, str]:
        """In a run, the last fidelity goes by ""."""
        names = {"case": case, "fidelity": fidelity or "".join(self.fidelities[-1:])}
        return {name: names[name] for name in self.options}


class RunRules:
    """The `Reader` of a command. `keys` are those of `[simulator]`; no input file is read."""

    def __init__(self, problem: "Problem", keys: Keys) -> None:
        by_step = keys_by_step(keys)
        self._wanted = Wanted.by(problem)
        self.names = RunNames.of(problem)
        self._units = all(own.get("units", True) for own in by_step.values())
        patterned = {name for own in by_step.values() for name in own.get("patterns") or ()}
        self.steps: dict[str, Rules] = {}
        for name, own in by_step.items():
            with blaming(name):
                self.steps[name] = _rules(problem, own, patterned, alone=len(by_step) == 1)
        self._in_order = list(self.steps.values())
        # Files that no step names, but the whole run does, so that any step may write them.
        last = list(keys.get("steps") or [keys])[-1]
        self.shared = set(self._in_order[-1].files) - _files_named(last) - {*STREAMS}

    @property
    def files(self) -> list[str]:
        return [file for rules in self._in_order for file in rules.files]

    def _due(self, index: int, case: str) -> set[str]:
        """The outputs that must be there after this step: in the end all, and else its own."""
        rules, *later = self._in_order[index:]
        due = self._wanted.by_case.get(case, set())
        if not later:
            return due
        return due & rules.promised.difference(*(one.promised for one in later))

    def judge_step(
        self, receipt: Mapping[str, Any], folder: Path, before: SoFar
    ) -> tuple[Outcome, SoFar]:
        """What the run has come to after the step that left this receipt."""
        note, index = receipt["note"], self._place(receipt["note"])
        rules, case = self._in_order[index], note.get("case", "")
        files = note["files"]
        if files.keys() != set(rules.files):  # it was started under other rules
            *_, (_, step) = self._kept(folder, case, note.get("fidelity", ""))
            files = {file: files.get(file, x) for file, x in rules.kept_files(step).items()}
        due = self._due(index, case)
        outcome, fields = rules.judge(receipt, folder, files, before.fields, due)
        after = before.then(fields, receipt["seconds"])
        outputs, units, failure = self.reading(after.fields, _failure(outcome, note.get("step")))
        reason = failure.reason if failure else ""
        done = outcome._replace(reason=reason, outputs=outputs, units=units, seconds=after.seconds)
        return done, after

    def _place(self, note: Mapping[str, Any]) -> int:
        """Which of the present steps reads that one, though steps have changed since it ran."""
        last = len(self.steps) - 1
        if note.get("last", True):
            return last
        known = note["step"] in self.steps
        return list(self.steps).index(note["step"]) if known else min(note["index"], last)

    def judge(self, receipt: Mapping[str, Any], folder: Path) -> Outcome:
        """`receipt` is the supervisor's, of the step with which the run ended."""
        if refusal := receipt.get("refused"):
            return Outcome(Cause.SETUP, refusal, folder=str(folder))
        note, stopped = receipt["note"], receipt.get("stopped")
        before = SoFar.from_json(receipt["before"]) if "before" in receipt else SoFar()
        is_outdated = "before" in receipt and receipt["rules"] != self.digest
        if is_outdated:
            run = note["case"], note["fidelity"]
            *earlier, _ = self._reread_steps(folder, *run)
            before = SoFar(earlier[-1][0] if earlier else {}, [], before.seconds)
        outcome, after = self.judge_step(receipt, folder, before)
        if is_outdated and not outcome.cause and (objection := self.rejudge(folder, *run)):
            return outcome._replace(**objection._asdict())
        if outcome.cause or "before" not in receipt:
            return outcome
        if note["last"]:
            names = [name for name in self._wanted.names if name in after.fields]
            settled = {name: name in before.fields and name not in after.revised for name in names}
            return outcome if is_outdated else outcome._replace(settled=settled)
        if stopped and not is_outdated:
            return outcome._replace(reason=stopped)
        return outcome._replace(cause=Cause.MACHINE, reason=_unfinished(note["step"]))

    def reading(self, fields: Fields, failure: Failure | None = None) -> Reading:
        """A wanted output's bare number is noted too, unless it is zero, which needs no unit."""
        units = {
            name: unit
            for name, (value, unit, _) in (fields.items() if self._units else ())
            if type(last_row(value)) is float
            and (unit or (name in self._wanted.names and last_row(value) != 0))
        }
        return Reading({name: field.value for name, field in fields.items()}, units, failure)

    # Long after the run

    def reread(self, folder: Path, case: str = "", fidelity: str = "") -> Reading:
        """The outputs in a kept run folder, by the present rules."""
        readings = list(self._reread_steps(folder, case, fidelity))
        failure = next((failure for _, failure in readings if failure), None)
        *_, end = _steps_run(folder)
        if not (failure or end.get("last", True) or end.get("stopped")):
            failure = Failure(Cause.UNREADABLE, _unfinished(end["step"]))
        return self.reading(readings[-1][0], failure)

    def _reread_steps(
        self, folder: Path, case: str, fidelity: str
    ) -> Iterator[tuple[Fields, Failure | None]]:
        """The outputs after each step that ran."""
        fields: Fields = {}
        for index, step in self._kept(folder, case, fidelity):
            own, lack = self._in_order[index].reread(step, fields, self._due(index, case))
            is_lost = lack and lack.cause is Cause.UNREADABLE  # and it may have revised any output
            fields = own if is_lost else fields | own
            yield fields, _failure(lack, step.name)

    def rejudge(self, folder: Path, case: str = "", fidelity: str = "") -> Failure | None:
        """What the present rules find in the logs and results files of a kept run folder.

        The cause is `Cause.LOG`. A folder that is gone gives None, as a clean one does.
        """
        for index, step in self._kept(folder, case, fidelity):
            if objection := self._in_order[index].rejudge(step):
                return _failure(objection, step.name)
        return None

    def _kept(self, folder: Path, case: str, fidelity: str) -> Iterator[tuple[int, KeptStep]]:
        """The steps that ran in a folder, each with the place of its present rules."""
        values: dict[str, Any] = {"run_dir": folder, "study_dir": folder.parent.parent}
        values |= self.names.given(case, fidelity)
        with suppress(OSError, ValueError):
            values["run_id"] = int(folder.name.partition("-")[0])
            values |= json.loads((folder / DESIGN_FILE).read_bytes())
        steps = _steps_run(folder)
        for i, step in enumerate(steps):
            own = set(step["wrote"])
            earlier = {name for one in steps[:i] for name in one["wrote"]} - own
            later = {name for one in steps[i + 1 :] for name in one["wrote"]}
            shared = self.shared if step.get("last") else set()
            kept = KeptStep(step["step"], folder, values, earlier, own, later, shared)
            yield self._place(step), kept

    # What the reading goes by

    def fingerprint(self) -> dict[str, str]:
        """A hash of each rule that says where an output is, by a name to show to the user."""
        parts = [rules.fingerprint() for rules in self._in_order]
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for own in parts for name in own)
        return {name: digest(repr([own.get(name) for own in parts])) for name in names}

    def owns(self, part: str) -> bool:
        return any(rules.owns(part) for rules in self._in_order)

    def reading_rules(self) -> ReadingRules:
        """With the same rules and fingerprint, `reread` and `rejudge` find the same."""
        each = [rules.reading_rules() for rules in self._in_order]
        suffixes = [str(own.suffixes or "") for own in each]
        return ReadingRules(
            [failure for own in each for failure in own.failures],
            " ".join(suffixes) if len(set(suffixes)) > 1 else each[0].suffixes,
            self._wanted.names,
            list(dict.fromkeys(name for own in each for name in own.columns)),
        )

    @property
    def digest(self) -> str:
        return digest(repr((self.fingerprint(), self.reading_rules())))


def _rules(problem: "Problem", keys: Keys, patterned: set[str], alone: bool) -> Rules:
    if keys.get("protocol") not in (None, "dakota"):
        raise InputError(f'protocol must be "dakota" or left out, not {keys["protocol"]!r}.')
    return Rules(problem, keys.get("protocol") == "dakota", patterned, alone, **chosen(keys, Rules))


def _files_named(keys: Keys) -> set[str]:
    tables = [one for one in (keys.get("patterns") or {}).values() if not isinstance(one, str)]
    default = ["results.out"] if keys.get("protocol") else []
    return {*(listed(keys.get("results")) or default), *(one.get("file") for one in tables)}


def _steps_run(folder: Path) -> list[dict[str, Any]]:
    """The steps that ran in a folder, each with the files that it wrote."""
    with suppress(OSError, ValueError):
        return json.loads((folder / STEPS_FILE).read_bytes())
    return [{"step": "", "wrote": []}]


def _failure(found: Outcome | Failure | None, step: str | None) -> Failure | None:
    """The failure, naming its step. An output that is lacking may be any earlier step's."""
    if found is None or found.cause is None:
        return None
    place = "after step" if found.cause in (Cause.MISSING, Cause.INVALID) else "step"
    return Failure(found.cause, f"{place} {step}: {found.reason}" if step else found.reason)


def _unfinished(step: str) -> str:
    return f"the run ended after step {step}, before its last"
