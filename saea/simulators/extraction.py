"""Where a command's outputs are, and how each of its files is read."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from saea.checks import suggestion
from saea.record import Cause, Failure
from saea.simulators import dakota, headers, readers
from saea.simulators.fields import Field, Fields, Suffixes, Unreadable
from saea.simulators.logs import Log, line_at
from saea.simulators.tabular import read_table

if TYPE_CHECKING:
    from saea.problem.problem import Problem
    from saea.problem.quantities import Quantity

_JSON, _CSV = (".json", ".jsonl"), (".csv", ".tsv")
STRUCTURED = _JSON + _CSV

Patterns = Mapping[str, tuple[re.Pattern[str], str]]  # each with the file that it searches


@dataclass(frozen=True)
class Wanted:
    """The outputs that a problem uses."""

    names: list[str]  # to look for
    required: list[str]  # those that every good run must give
    aliases: set[str]  # those that, if given, stand in for an objective's formula
    numbers: set[str]  # those that no formula compares with text
    amounts: set[str]  # those for which true or false makes no sense
    curves: list[str]  # those that a formula takes whole
    by_case: dict[str, set[str]]  # those that matter in each case that counts

    @classmethod
    def by(cls, problem: "Problem") -> "Wanted":
        quantities = [*problem.goals, *(limit.quantity for limit in problem.limits)]
        aliases = [one.alias for one in problem.goals if one.alias and one.simulated]

        def read_by(some: Iterable["Quantity"]) -> list[str]:
            return list(dict.fromkeys(problem.split(x)[1] for one in some for x in one.outputs))

        required = read_by(x for x in quantities if x.plain or not getattr(x, "alias", True))
        worded = [one for one in quantities if re.search("['\"]", one.text) and not one.plain]
        names = list(dict.fromkeys([*problem.outputs, *aliases]))
        numbers = set(names) - set(read_by(worded))
        scaled = [x.quantity for x in problem.limits if not _suits_a_flag(x.lower, x.upper)]
        amounts = set(read_by(one for one in (*problem.goals, *scaled) if one.plain))
        stand_ins = set(aliases) - set(problem.outputs)
        by_case = {case: {*problem.outputs_in(case), *stand_ins} for case in problem.needed_cases}
        by_case[""] = set.intersection(*by_case.values())  # for a run that names no case
        return cls(names, required, stand_ins, numbers, amounts, list(problem.curves), by_case)


def _suits_a_flag(lower: float, upper: float) -> bool:
    """Whether a limit tells true from false, as `converged >= 1` does."""
    return (lower <= 0 <= upper) != (lower <= 1 <= upper)


@dataclass(frozen=True)
class Extractor:
    """Takes the outputs from a run's files. A file is known by its name in `results`."""

    wanted: Wanted
    results: Sequence[str]
    patterns: Patterns
    roaming: set[str]  # the patterns that name no file, and so may search any of `results`
    patterned: Collection[str]  # the outputs that have a pattern, in this step or another
    responses: Sequence[str] | None  # of a Dakota driver
    suffixes: Suffixes
    tables: bool  # False for a stdout that `results` does not name, whose tables show progress

    @property
    def columns(self) -> list[str]:
        """The curves that may come from a table."""
        if not self.tables or all(file.lower().endswith(_JSON) for file in self.results):
            return []
        return [name for name in self.wanted.curves if name not in self.patterned]

    def read(self, logs: Mapping[str, Log]) -> tuple[Fields, list[str]]:
        """All that can be read, and the problems met."""
        fields: Fields = {}
        problems = []
        names = [name for name in self.wanted.names if name not in self.patterned]
        results = [(file, logs[file]) for file in self.results if file in logs]
        for reader in (self._by_kind, self._as_a_table):
            for file, log in results:
                try:
                    fields = reader(file, log, names, fields)
                except Unreadable as error:
                    problems.append(f"{_shown(file, log)} {error}")
        fields = {name: field for name, field in fields.items() if name not in self.patterned}
        for name, (pattern, file) in self.patterns.items():
            others = self.results if name in self.roaming else ()
            for log in (logs[each] for each in dict.fromkeys([file, *others]) if each in logs):
                if field := readers.read_pattern(log, pattern, self.suffixes):
                    fields[name] = field
                    break
        for name in self.wanted.amounts & fields.keys():
            if isinstance(fields[name].value, bool):
                text = str(fields[name].value).lower()
                doubt = f'is {text}, not a number. To count it as 0 or 1, write "1 * {name}"'
                fields[name] = Field(text, doubt=doubt)
        return readers.trim(fields, {*self.wanted.names, *self.patterns}), problems

    def _by_kind(self, file: str, log: Log, names: list[str], fields: Fields) -> Fields:
        """The outputs so far, and over them this file's."""
        ending = log.path.suffix.lower()
        if self.responses is not None and file == self.results[0]:
            values = dakota.read(log.tail, self.responses)
            return fields | {name: Field(value) for name, value in values.items()}
        if ending in _JSON:
            return fields | readers.read_json(log, self.suffixes)
        if _is_a_table(log):
            return fields | read_table(log, names, self.suffixes, self.wanted.curves)
        return fields | readers.read_lines(log, names, self.suffixes)

    def _as_a_table(self, file: str, log: Log, names: list[str], fields: Fields) -> Fields:
        """The outputs so far, and for those that no file has given, the tables in plain text."""
        is_dakotas = self.responses is not None and file == self.results[0]
        is_plain = not (is_dakotas or log.path.suffix.lower() in _JSON or _is_a_table(log))
        missing = [name for name in names if name not in fields]
        if not (self.tables and is_plain and set(missing) - self.wanted.aliases):
            return fields
        return read_table(log, missing, self.suffixes, self.wanted.curves) | fields

    def lack(self, fields: Fields, logs: Mapping[str, Log], due: set[str]) -> Failure | None:
        """Why these are not all the outputs that are needed and `due`, if they are not."""
        required = [name for name in self.wanted.required if name in due]
        stand_ins = [name for name in self.wanted.aliases if name in fields]
        for name in [*required, *(stand_ins or self.wanted.names)]:
            if name in self.wanted.numbers & due and name in fields and fields[name].doubt:
                return Failure(Cause.INVALID, f"output {name!r} {fields[name].doubt}")
        for name in (name for name in required if name not in fields):
            reason = f"missing output {name!r}"
            if name in self.patterns:
                reason += ": its pattern matches nothing"
            elif hint := suggestion(name, fields.keys() - set(self.wanted.names)):
                reason += f".{hint}"
            else:
                reason += self._hint(name, logs)
            return Failure(Cause.MISSING, reason)
        return None

    def _hint(self, name: str, logs: Mapping[str, Log]) -> str:
        """The line that the user may have had in mind."""
        word = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-])[^\n]{{0,200}}\n?\W*\d")
        for file, log in ((file, logs[file]) for file in self.results if file in logs):
            text = log.tail[-100_000:]
            if found := list(word.finditer(text)):
                line = line_at(text, found[-1].start())
                remedy = ', or set results = "stdout" for a table' if not self.tables else ""
                return (
                    f": {_shown(file, log)} has {line!r}, which is neither `{name} = value` nor a "
                    f"header that is read over a row of as many cells. Use a pattern{remedy}"
                )
            if _is_a_table(log):
                start = line_at(log.head.lstrip(), 0)
                return f": {_shown(file, log)} has no values under that name; it starts {start!r}"
        return ""


def _is_a_table(log: Log) -> bool:
    ending = log.path.suffix.lower()
    is_bare = ending == ".dat" and "=" not in log.head and "=" not in log.tail
    return ending in _CSV or is_bare or headers.is_tecplot(log.head)


def _shown(file: str, log: Log) -> str:
    return log.path.name if re.search(r"[*?{[]", file) else file
