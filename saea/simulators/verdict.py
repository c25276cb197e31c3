"""Read a finished run's outputs, and judge whose fault it is when there are none."""

import errno
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from saea.checks import suggestion
from saea.errors import InputError
from saea.record import Cause, Failure, ReadingRules
from saea.simulators import alarms, wildcards
from saea.simulators.assets import digest, stamp
from saea.simulators.dakota import ONLY_WITH_THE_PROTOCOL
from saea.simulators.extraction import STRUCTURED, Extractor, Wanted
from saea.simulators.fields import Fields, Suffixes, Unreadable
from saea.simulators.inputs import STREAMS, Names, listed, logs_of
from saea.simulators.logs import Log
from saea.simulators.outcome import SHORTAGES, Outcome, died, killed, timed_out
from saea.simulators.templates import fill
from saea.system import WINDOWS, relative

if TYPE_CHECKING:
    from saea.problem.problem import Problem

_TAIL = 12  # lines of each log that go into the message
_ALARM = re.compile(r"^.*\b(?:error|fatal|failed)\b.*$", re.IGNORECASE | re.MULTILINE)
_NO_PROGRAM = (9009,) if WINDOWS else (126, 127)  # a shell's, or the loader's for a library
_CHILD_KILLED = () if WINDOWS else (137, 143)  # 128 + SIGKILL or SIGTERM, from a wrapper script


def compiled(key: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(
            f"{key}: {pattern!r} is no regular expression ({error}). "
            "Put a backslash before a literal ( [ * + or ?, within 'single quotes'."
        ) from None


class KeptStep(NamedTuple):
    """A step in a kept run folder. Files go by their paths within it."""

    name: str
    folder: Path
    values: Mapping[str, Any]  # of the placeholders
    earlier: set[str]  # the files that only earlier steps wrote
    own: set[str]
    later: set[str]
    shared: set[str]  # the results, as they are named, that any step may have written


class Rules:
    """Where one step's outputs are, and what fails it. File names may hold placeholders.

    `patterned` are the outputs for which any step has a pattern. A step that is not `alone` need
    not give all outputs.
    """

    def __init__(
        self,
        problem: "Problem",
        dakota: bool,
        patterned: Collection[str],
        alone: bool,
        *,
        results: Names | None = None,
        patterns: Mapping[str, str | Mapping[str, str]] | None = None,
        responses: Sequence[str] | None = None,
        ok_exit: int | Sequence[int] | Literal["any"] | None = None,
        fail_if: Names = (),
        retry_if: Names = (),
        ignore_errors: bool | Names = False,
        suffixes: Suffixes = None,
    ) -> None:
        if responses and not dakota:
            raise InputError(ONLY_WITH_THE_PROTOCOL)
        if suffixes not in (None, "si", "spice"):
            raise InputError(f'suffixes must be "si" or "spice", not {suffixes!r}.')
        self.results = listed(results) or ["results.out" if dakota else "stdout"]
        logs = [name for name in self.results if not (dakota or name.lower().endswith(STRUCTURED))]
        self.patterns = {  # each with the file that it searches
            name: _pattern(name, given, logs[0] if logs else "stdout")
            for name, given in (patterns or {}).items()
        }
        self.responses, self._responses_listed = None, bool(responses)
        if dakota:
            self.responses = _responses(
                responses, problem, patterned, alone and len(self.results) == 1
            )
        if ok_exit is None:
            ok_exit = "any" if dakota else 0
        self.ok_exit = _statuses(ok_exit)  # None: any
        self.fail_if = _searches("fail_if", fail_if)
        self.retry_if = _searches("retry_if", retry_if)
        self._fatal = () if ignore_errors is True else alarms.FATAL
        self._ignored = _searches(
            "ignore_errors", () if isinstance(ignore_errors, bool) else ignore_errors
        )
        roaming = {
            name
            for name, given in (patterns or {}).items()
            if isinstance(given, str) or not given.get("file")
        }
        self._extractor = Extractor(
            Wanted.by(problem),
            self.results,
            self.patterns,
            roaming,
            patterned,
            self.responses,
            suffixes,
            tables=bool(results),
        )

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([*self.results, *(file for _, file in self.patterns.values())]))

    @property
    def promised(self) -> set[str]:
        """The outputs that the step is said to give."""
        return {*self.patterns, *(self.responses or ())}

    def note(self, folder: Path, values: Mapping[str, Any], step: str) -> dict[str, Any]:
        """Each output file's name in this run, and its state before, by which to tell it stale.

        The state of the files that a wildcard fits comes third.
        """
        note = {}
        for file, path in self._paths(values, step).items():
            before = {each: stamp(folder / each) for each in wildcards.matches(folder, path)}
            note[file] = [path, before.pop(path, []), before]
        return note

    def _paths(self, values: Mapping[str, Any], step: str) -> dict[str, str]:
        return {file: logs_of(step).get(file) or fill(file, values) for file in self.files}

    def judge(
        self,
        receipt: Mapping[str, Any],
        folder: Path,
        files: Mapping[str, Any],
        earlier: Fields,
        due: set[str],
    ) -> tuple[Outcome, Fields]:
        """How the step ended, and its own outputs. Those that are `due` may be `earlier` ones.

        `receipt` is the supervisor's, and `files` is from `note`.
        """
        opened = cache(lambda name: Log(folder / name))
        results, fields, lack = self._read(folder, files, opened, earlier, due)
        streams = [opened(name) for name in logs_of(receipt["note"].get("step", "")).values()]
        searched = list(dict.fromkeys([*streams, *results.values()]))
        failure = self._blame(receipt, searched, lack)
        cause, reason = failure or (None, "")
        outcome = Outcome(cause, reason, _message(streams), folder=str(folder))
        if not folder.is_dir():
            outcome = outcome._replace(cause=Cause.MACHINE, reason="the run's folder is gone")
        elif outcome.is_about_the_design and (trouble := self._trouble(failure, searched, folder)):
            outcome = outcome._replace(cause=Cause.MACHINE, reason=trouble)
        return outcome, fields

    def _read(
        self,
        folder: Path,
        files: Mapping[str, Any],
        opened: Callable[[str], Log],
        earlier: Fields,
        due: set[str],
    ) -> tuple[dict[str, Log], Fields, Failure | None]:
        results, problems = _fresh(folder, files, opened)
        fields, unreadable = self._extractor.read(results)
        if problems := problems + unreadable:
            return results, fields, Failure(Cause.UNREADABLE, problems[0])
        return results, fields, self._extractor.lack(earlier | fields, results, due)

    def reread(
        self, step: KeptStep, earlier: Fields, due: set[str]
    ) -> tuple[Fields, Failure | None]:
        """The step's own outputs by the present rules, and what is lacking."""
        opened = cache(lambda name: Log(step.folder / name))
        return self._read(step.folder, self.kept_files(step), opened, earlier, due)[1:]

    def rejudge(self, step: KeptStep) -> Failure | None:
        """What the present rules find in the step's logs and results files."""
        opened = cache(lambda name: Log(step.folder / name))
        results, _ = _fresh(step.folder, self.kept_files(step), opened)
        streams = map(opened, logs_of(step.name).values())
        return self._objection(list(dict.fromkeys([*streams, *results.values()])))

    def kept_files(self, step: KeptStep) -> dict[str, Any]:
        """As `note`, long after the run. A file that is not the step's own work counts as stale."""
        folder, study = step.folder.resolve(), step.folder.parent.parent

        def within(name: str) -> str:
            return relative((folder / name).resolve(), folder)

        def is_own(file: str, name: str) -> bool:
            if not (folder / name).resolve().is_relative_to(folder):
                named = [x in file for x in ("run_id", "case", "fidelity") if x in step.values]
                return "run_id" in file and all(named)  # any other has been written over since
            if within(name) in step.later or (
                within(name) in step.earlier and file not in step.shared
            ):
                return False
            return stamp(folder / name) != stamp(study / name) or Path(name).is_absolute()  # a copy

        files = {}
        for file, path in self._paths(step.values, step.name).items():
            found = wildcards.matches(folder, path)
            written_over = not (step.own & step.later).isdisjoint(map(within, found))
            others = [each for each in found if written_over or not is_own(file, each)]
            files[file] = [path, [], {each: stamp(folder / each) for each in others}]
        return files

    def fingerprint(self) -> dict[str, str]:
        """A hash of each rule that says where an output is, by a name to show to the user."""
        parts = {"results": digest(repr(self.results))}
        if self.responses:  # their order gives unlabelled values their meaning
            parts["responses"] = digest(repr(self.responses))
        for name, (pattern, file) in self.patterns.items():
            parts[f"pattern {name}"] = digest(repr((pattern.pattern, file)))
        return parts

    def owns(self, part: str) -> bool:
        """Responses that merely follow the problem say nothing of what the driver has written."""
        if part == "responses":
            return self._responses_listed
        return part == "results" or part.startswith("pattern ")

    def reading_rules(self) -> ReadingRules:
        """With the same rules and fingerprint, `reread` and `rejudge` find the same."""
        failures = [f"fail_if {pattern.pattern}" for pattern in self.fail_if]
        if self._fatal:
            failures += ["fatal errors", *(f"ignore_errors {x.pattern}" for x in self._ignored)]
        if failures:
            failures += [f"in {file}" for file in self.files]
        extractor = self._extractor
        return ReadingRules(failures, extractor.suffixes, extractor.wanted.names, extractor.columns)

    def _objection(self, logs: Sequence[Log]) -> Failure | None:
        """The line that fails a run, however it ended."""
        if line := _first(log.search(self.fail_if) for log in logs):
            return Failure(Cause.LOG, f"fail_if matched: {line}")
        if line := _first(alarms.find(log, self._fatal, self._ignored) for log in logs):
            advice = "if it is harmless, match it with ignore_errors in [simulator]"
            return Failure(Cause.LOG, f"the solver reported a fatal error: {line!r} ({advice})")
        return None

    def _trouble(self, failure: Failure | None, logs: Sequence[Log], folder: Path) -> str:
        """The sign that the machine spoilt the run, or ""."""
        if failure and (line := _first(log.search(self.retry_if) for log in logs)):
            return f"retry_if matched: {line}"
        words = alarms.DISK_FULL if failure or self._fatal else ()
        if line := _first(alarms.find(log, words, self._ignored) for log in logs):
            return f"the disk is full ({line})"
        for log in logs:
            if log.size and not log.tail.endswith("\n") and alarms.is_full(log.path.parent):
                return f"the disk is full, and {log.path.name} is cut off"
        if failure and alarms.is_full(folder):
            return f"the disk is full ({failure.reason})"
        return ""

    def _blame(
        self, receipt: Mapping[str, Any], logs: Sequence[Log], lack: Failure | None
    ) -> Failure | None:
        status, program = receipt["status"], receipt["note"]["program"]
        name = Path(program).name
        if number := receipt["errno"]:
            cause = Cause.MACHINE if number in SHORTAGES else Cause.SETUP
            return Failure(cause, _cannot_start(program, number))
        if receipt["ended"] == "timeout":
            return timed_out(receipt["note"]["timeout"])
        if failure := died(name, status):
            return failure
        status -= 2**32 if status >= 2**31 else 0  # as the program meant it, and as cmd shows it
        allowed = status in self.ok_exit if self.ok_exit is not None else not (status and lack)
        if allowed:
            return self._objection(logs) or lack
        if line := _first(log.search(self.fail_if) for log in logs):
            return Failure(Cause.ERROR, f"fail_if matched: {line}")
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


def _fresh(
    folder: Path, files: Mapping[str, Any], opened: Callable[[str], Log]
) -> tuple[dict[str, Log], list[str]]:
    """The output files that the run wrote, and what is wrong with the others."""
    logs, problems = {}, []
    for file, (path, state, *fitting) in files.items():
        before = {path: state, **(fitting[0] if fitting else {})}
        found = wildcards.matches(folder, path)
        written = [each for each in found if stamp(folder / each) != before.get(each)]
        if not found:
            problems.append(f"the run wrote no {path}")
        elif not written:
            problems.append(f"{path} is stale: the run did not write it")
        else:
            try:
                logs[file] = opened(wildcards.latest(written))
            except Unreadable as error:
                problems.append(f"{path} {error}")
    return logs, problems


def _responses(
    given: Sequence[str] | None, problem: "Problem", patterned: Collection[str], gives_all: bool
) -> list[str]:
    needed = [name for name in problem.outputs if name not in patterned]
    responses = list(given or needed)
    if gives_all and (absent := [name for name in needed if name not in responses]):
        raise InputError(
            f"responses lacks {absent[0]!r}, which the study uses."
            f"{suggestion(absent[0], responses)} List what the driver writes, in its order."
        )
    if spaced := [name for name in (*problem.input_names, *responses) if len(name.split()) > 1]:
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


def _searches(key: str, given: Any) -> list[re.Pattern[str]]:
    """Patterns to search for. A leading .* finds nothing more, and is very slow on a long line."""
    patterns = given if isinstance(given, list | tuple) else [given]
    if given is not None and not all(isinstance(each, str) for each in patterns):
        raise InputError(f"{key}: expected regular expressions in quotes, not {given!r}.")
    return [compiled(key, re.sub(r"^\.\*(?=[^?+|])", "", each)) for each in listed(given)]


def _first(lines: Iterable[str]) -> str:
    return next(filter(None, lines), "")


def _cannot_start(program: str, number: int) -> str:
    advice = {
        errno.ENOENT: "The interpreter on its #! line is missing, or it has Windows line ends.",
        errno.EACCES: f"Make it executable (chmod +x {program}), or name its interpreter first.",
        errno.ENOEXEC: "Start it with a line such as #!/bin/sh, or name its interpreter first.",
    }
    if WINDOWS:
        advice = {
            errno.ENOEXEC: 'Name its interpreter first, as in ["{{python}}", "solver.py"].',
            errno.ENODEV: "cmd needs a drive letter for a network share. Map one with net use.",
        }
    return f"cannot start {program}: {os.strerror(number)}. {advice.get(number, '')}".strip()


def _message(logs: Sequence[Log]) -> str:
    """The end of each log, after any earlier line that sounds like the cause."""
    parts = []
    for name, log in zip(STREAMS, logs, strict=True):
        lines = [line for line in log.tail[-8000:].split("\n") if line.strip()][-_TAIL:]
        causes = [line for line in _ALARM.findall(log.tail[-100_000:]) if line not in lines][:3]
        if lines:
            shown = [*causes, *(["..."] if causes else []), *lines]
            parts += [f"{name}:", *(f"  {line.rstrip()[:300]}" for line in shown)]
    return "\n".join(parts)
