"""Read a finished run's outputs, and judge whose fault it is when there are none."""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from signal import SIGKILL, SIGTERM
from typing import TYPE_CHECKING, Any, Literal

from saea.checks import suggestion
from saea.errors import InputError
from saea.record import Cause, Failure, Outputs
from saea.simulators import dakota, readers
from saea.simulators.assets import stamp
from saea.simulators.inputs import LOGS, Names, listed
from saea.simulators.outcome import SHORTAGES, Outcome, killed, timed_out
from saea.simulators.readers import STRUCTURED, Unreadable
from saea.simulators.templates import fill

if TYPE_CHECKING:
    from saea.problem.problem import Problem

STREAMS = dict(zip(("stdout", "stderr"), LOGS, strict=True))
_TAIL = 12  # lines of each log that go into the message
_FULL = re.compile(r"No space left on device|Disk quota exceeded", re.IGNORECASE)
_ALARM = re.compile(r"^.*\b(?:error|fatal|failed)\b.*$", re.IGNORECASE | re.MULTILINE)
_NO_PROGRAM = (126, 127)  # a shell's, or the loader's for a missing library
_CHILD_KILLED = (128 + SIGKILL, 128 + SIGTERM)  # as a wrapper script reports it


def compiled(key: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(
            f"{key}: {pattern!r} is no regular expression ({error}). "
            "Put a backslash before a literal ( [ * + or ?, within 'single quotes'."
        ) from None


class Rules:
    """Where outputs are, and what fails a run. File names may hold placeholders."""

    def __init__(
        self,
        problem: "Problem",
        dakota: bool,
        *,
        results: Names | None = None,
        patterns: Mapping[str, str | Mapping[str, str]] | None = None,
        responses: Sequence[str] | None = None,
        ok_exit: int | Sequence[int] | Literal["any"] | None = None,
        fail_if: Names = (),
        retry_if: Names = (),
    ) -> None:
        self.names, self.required = _outputs(problem)
        self.results = listed(results) or ["results.out" if dakota else "stdout"]
        logs = [name for name in self.results if not (dakota or name.lower().endswith(STRUCTURED))]
        self.patterns = {  # each with the file that it searches
            name: _pattern(name, given, logs[0] if logs else "stdout")
            for name, given in (patterns or {}).items()
        }
        self.responses = None
        if dakota:
            self.responses = _responses(responses, problem, {*self.patterns}, len(self.results) > 1)
        if ok_exit is None:
            ok_exit = "any" if dakota else 0
        self.ok_exit = _statuses(ok_exit)  # None: any
        self.fail_if = [compiled("fail_if", each) for each in listed(fail_if)]
        self.retry_if = [compiled("retry_if", each) for each in listed(retry_if)]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([*self.results, *(file for _, file in self.patterns.values())]))

    def note(self, folder: Path, values: Mapping[str, Any]) -> dict[str, Any]:
        """Each output file's name in this run, and its state before, by which to tell it stale."""
        paths = {file: STREAMS.get(file) or fill(file, values) for file in self.files}
        return {file: [path, stamp(folder / path)] for file, path in paths.items()}

    def judge(self, receipt: Mapping[str, Any], folder: Path) -> Outcome:
        """`receipt` is the supervisor's."""
        note = receipt["note"]

        @cache
        def text(name: str) -> str:
            try:
                return readers.as_text((folder / name).read_bytes())
            except OSError:
                return ""

        outputs, lack = self._read(folder, note["files"], text)
        logs = [text(name) for name in LOGS]
        searched = [*logs, *(text(path) for path, _ in note["files"].values() if path not in LOGS)]
        cause, reason = self._blame(receipt, searched, lack) or (None, "")
        outcome = Outcome(cause, reason, _message(logs), outputs, str(folder), receipt["seconds"])
        if not folder.is_dir():
            return outcome._replace(cause=Cause.MACHINE, reason="the run's folder is gone")
        if cause and outcome.is_about_the_design:
            if line := _search(self.retry_if, searched):
                return outcome._replace(cause=Cause.MACHINE, reason=f"retry_if matched: {line}")
            if any(_FULL.search(log[-4000:]) for log in logs):
                return outcome._replace(cause=Cause.MACHINE, reason=f"the disk is full ({reason})")
        return outcome

    def _read(
        self, folder: Path, files: Mapping[str, Any], text: Any
    ) -> tuple[Outputs, Failure | None]:
        """All that can be read, and the first problem met."""
        outputs: Outputs = {}
        problems = []
        for file in self.files:
            path, before = files[file]
            if not (folder / path).is_file():
                problems.append(f"the run wrote no {path}")
                continue
            if stamp(folder / path) == before:
                problems.append(f"{path} is stale: the run did not write it")
                continue
            try:
                if self.responses is not None and file == self.results[0]:
                    outputs |= dakota.read(text(path), self.responses)
                elif file in self.results:
                    found = readers.read_results(path, text(path), self.names)
                    outputs |= {name: found[name] for name in found if name not in self.patterns}
            except Unreadable as error:
                problems.append(f"{path} {error}")
            for name, (pattern, where) in self.patterns.items():
                if (
                    where == file
                    and (value := readers.read_pattern(text(path), pattern)) is not None
                ):
                    outputs[name] = value
        failure = Failure(Cause.ERROR, problems[0]) if problems else self._lack(outputs)
        return readers.trim(outputs, {*self.names, *self.patterns}), failure

    def _lack(self, outputs: Outputs) -> Failure | None:
        for name in (name for name in self.required if name not in outputs):
            reason = f"missing output {name!r}"
            if name in self.patterns:
                reason += ": its pattern matches nothing"
            elif hint := suggestion(name, outputs.keys() - set(self.names)):
                reason += f".{hint}"
            return Failure(Cause.MISSING, reason)
        return None

    def _blame(
        self, receipt: Mapping[str, Any], texts: list[str], lack: Failure | None
    ) -> Failure | None:
        status, program = receipt["status"], receipt["note"]["program"]
        name = Path(program).name
        if number := receipt["errno"]:
            cause = Cause.MACHINE if number in SHORTAGES else Cause.SETUP
            return Failure(cause, _cannot_start(program, number))
        if receipt["ended"] == "timeout":
            return timed_out(receipt["note"]["timeout"])
        if status < 0:
            return killed(name, -status)
        if line := _search(self.fail_if, texts):
            return Failure(Cause.ERROR, f"fail_if matched: {line}")
        allowed = status in self.ok_exit if self.ok_exit is not None else not (status and lack)
        if allowed:
            return lack
        reason = f"{name} exited with status {status}"
        if status in _NO_PROGRAM:
            return Failure(
                Cause.SETUP, f"{reason}: a program or library that it needs cannot be run"
            )
        if status in _CHILD_KILLED:
            return killed(f"a program that {name} ran", status - 128)
        if lack and self.ok_exit is None:
            return Failure(lack.cause, f"{lack.reason} ({reason})")
        return Failure(Cause.ERROR, reason)


def _outputs(problem: "Problem") -> tuple[list[str], list[str]]:
    """The names to look for, and those of them that every good run must give."""
    quantities = [*problem.goals, *(limit.quantity for limit in problem.limits)]
    aliases = [one.alias for one in problem.goals if one.alias and one.simulated]
    certain = [one for one in quantities if one.plain or not getattr(one, "alias", True)]
    required = [name for one in certain for name in one.outputs]
    return list(dict.fromkeys([*problem.outputs, *aliases])), list(dict.fromkeys(required))


def _responses(
    given: Sequence[str] | None, problem: "Problem", patterned: set[str], more_files: bool
) -> list[str]:
    needed = [name for name in problem.outputs if name not in patterned]
    responses = list(given or needed)
    if not more_files and (absent := [name for name in needed if name not in responses]):
        raise InputError(
            f"responses lacks {absent[0]!r}, which the study uses."
            f"{suggestion(absent[0], responses)} List what the driver writes, in its order."
        )
    if spaced := [name for name in (*problem.variables, *responses) if len(name.split()) > 1]:
        raise InputError(
            f"protocol: Dakota's files allow no space in a name. Rename {spaced[0]!r}."
        )
    return responses


def _statuses(given: Any) -> list[int] | None:
    statuses = list(given) if isinstance(given, list | tuple | range) else [given]
    if given != "any" and not (statuses and all(type(each) is int for each in statuses)):
        raise InputError(f'ok_exit must be exit statuses, such as [0, 2], or "any"; got {given!r}.')
    return None if given == "any" else statuses


def _pattern(name: str, given: str | Mapping[str, str], default_file: str) -> tuple[Any, str]:
    table = {"pattern": given} if isinstance(given, str) else given
    return compiled(f"patterns.{name}", table["pattern"]), table.get("file") or default_file


def _search(patterns: Sequence[re.Pattern[str]], texts: list[str]) -> str:
    """The first line that matches."""
    for pattern in patterns:
        for text in texts:
            if match := pattern.search(text):
                start = text.rfind("\n", 0, match.start()) + 1
                return text[start : start + 200].strip().split("\n")[0] or pattern.pattern
    return ""


def _cannot_start(program: str, number: int) -> str:
    advice = {
        errno.ENOENT: "The interpreter on its #! line is missing, or it has Windows line ends.",
        errno.EACCES: f"Make it executable (chmod +x {program}), or name its interpreter first.",
        errno.ENOEXEC: "Start it with a line such as #!/bin/sh, or name its interpreter first.",
    }
    return f"cannot start {program}: {os.strerror(number)}. {advice.get(number, '')}".strip()


def _message(logs: list[str]) -> str:
    """The end of each log, after any earlier line that sounds like the cause."""
    parts = []
    for name, log in zip(STREAMS, logs, strict=True):
        lines = [line for line in log[-8000:].split("\n") if line.strip()][-_TAIL:]
        alarms = [line for line in _ALARM.findall(log[-100_000:]) if line not in lines][:3]
        if lines:
            shown = [*alarms, *(["..."] if alarms else []), *lines]
            parts += [f"{name}:", *(f"  {line.rstrip()[:300]}" for line in shown)]
    return "\n".join(parts)
