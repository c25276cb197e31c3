"""Read a TOML study file into a problem, a simulator and the options of a run."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import saea.tables.measurements  # noqa: F401  (it registers how a file of data is read)
from saea.backends.backend import Simulator
from saea.backends.slurm.request import Slurm
from saea.checks import suggestion
from saea.durations import seconds
from saea.errors import InputError
from saea.files import read_up_to
from saea.problem.activity import added_while_inactive
from saea.problem.baseline import read_baseline
from saea.problem.cases import Fidelity
from saea.problem.constraints import without_tolerance
from saea.problem.problem import Objective, Problem
from saea.problem.syntax import parse
from saea.problem.target import Target, read_stop_when
from saea.problem.variables import Binary, Choice, Integer, Real, Sizes, Variable
from saea.search.settings import METHODS, Settings
from saea.simulators.function import Function
from saea.simulators.program import Program
from saea.simulators.run_rules import RunRules
from saea.studyfile import imports
from saea.studyfile.schema import StudyTable, VariableTable, validate
from saea.text import count, listing

MAX_BYTES = 1_000_000  # 200 variables take 10 kB
FEW_VALUES = 20  # a format that leaves a variable no more gets a note
# Signs of the usual mistakes in TOML, on the line that the parser stopped at.
_TYPING_MISTAKES = {
    "^```": "Delete the code fence.",
    "[\u201c\u201d\u2018\u2019]": "Use straight quotes.",
    "[\u00a0\u2212\u2013\u200b\u3000]": "It holds a typographic space or dash; type it again.",
    r'"[^"]*\\': "Put text that has a backslash within 'single quotes'.",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*-?\d+,\d": "Write numbers with a decimal point, and no comma.",
    r"[=,\[]\s*-?(\.\d|\d+\.(?!\d))": "Write a digit on each side of the point: 0.5, 1.0.",
    r"\{[^}]*$": "Keep a { ... } table on one line.",
    r"^[^\"'=#\[]*([^-.=\sa-zA-Z0-9_]|\w +\w)[^\"'=]*=": 'Put a name like this in "quotes".',
    r"=\s*(?!true|false|inf|nan)(\d[\d.]* ?)?[A-DF-Za-df-z]": 'Put text in "quotes".',
}


class StudyFile:
    """A checked study file. What it leaves out is None, for the study to choose."""

    def __init__(self, path: Path, table: StudyTable) -> None:
        self.path, self._table = path, table
        self.db_path = path.with_suffix(".db")
        self._base = path.parent.resolve()
        self.budget, self.workers, self.seed = table.budget, table.workers, table.seed
        self.method, self.retries, self.batch = table.method, table.retries, table.batch
        self.patience, self.penalties = table.patience, table.penalties
        sources = table.learn_from
        self.learn_from = None if sources is None else list(map(self._beside, sources))
        with self._blaming():
            if self.method not in METHODS:
                raise InputError(
                    f"method: expected one of {', '.join(METHODS)}, not {self.method!r}."
                )
            self.max_time = seconds(table.max_time, "max_time")
        with self._blaming("settings"):
            self.settings = Settings.of(**table.settings)
        self.previous: dict[str, Any] = {}  # the values that new variables had in earlier runs
        self.problem = self._problem()
        with self._blaming():
            self.baseline = read_baseline(self.problem, table.baseline)
            self.stop_when = Target(self.problem, read_stop_when(table.stop_when)).texts
        self.slurm: Slurm | None = None
        if table.slurm:
            with self._blaming("slurm", "."):
                self.slurm = Slurm(**table.slurm.model_dump(exclude_unset=True))
                self.slurm.check(self.problem.input_samples())

    @contextmanager
    def _blaming(self, key: str = "", joint: str = ": ") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            where = f"{key}{joint}" if key else ""
            raise InputError(f"{self.path}: {where}{error}") from error.__cause__

    def _beside(self, path: str) -> Path:
        return self._base / Path(path).expanduser()

    def _problem(self) -> Problem:
        variables, objectives, constraints = {}, {}, []
        for name, given in self._table.variables.items():
            with self._blaming(f"variables.{name}"):
                variables[name] = _variable(given)
                if given.previous is not None:
                    self.previous[name] = variables[name].native(given.previous, "previous")
        for name, objective in self._table.objectives.items():
            with self._blaming(f"objectives.{name}"):
                objectives[name] = Objective(**objective.model_dump())
        for text in self._table.constraints:
            with self._blaming("constraints"):
                named = imports.REFERENCE.fullmatch(text)
                constraints.append(imports.load_function(text, self._base) if named else text)
        data = {
            name: self._beside(given) if isinstance(given, str) else given
            for name, given in self._table.data.items()
        }
        fidelities = {}
        for name, fidelity in self._table.fidelities.items():
            with self._blaming(f"fidelities.{name}"):
                fidelities[name] = Fidelity(**fidelity.model_dump())
        more = self._table.model_dump(include={"derived", "cases", "min_yield"})
        if not (objectives or constraints):
            raise InputError(
                f"{self.path}: objectives: missing. Add an [objectives] table, with lines such as "
                'mass = "min". To seek any design within limits, give only constraints.'
            )
        with self._blaming():
            return Problem(variables, objectives, constraints, data, fidelities=fidelities, **more)

    @cached_property
    def simulator(self) -> Simulator | None:
        """None in a lab study. Built on first use, which is when templates and files are read."""
        if self._table.simulator is None:
            return None
        keys = self._table.simulator.model_dump(exclude_unset=True)
        with self._blaming("simulator"):
            if len(keys.keys() & {"command", "function", "steps"}) != 1:
                raise InputError(
                    'give either command = ["solver", "deck"] or function = "module:name", or '
                    "else [[simulator.steps]]. For a lab study, leave the table out."
                )
        with self._blaming("simulator", "."):
            return self._function(**keys) if "function" in keys else self._command(**keys)

    def _function(self, function: str, timeout: Any = None, **others: Any) -> Simulator:
        if others:
            raise InputError(f"{next(iter(others))}: only a command takes this key. Remove it.")
        try:
            simulator = Function(imports.load_function(function, self._base), cwd=self._base)
            simulator.pickled()
        except InputError as error:
            raise InputError(f"function: {error}") from error.__cause__
        simulator.timeout = seconds(timeout, "timeout")
        return simulator

    def _command(self, command: Any = None, **keys: Any) -> Simulator:
        simulator = Program(command, self.problem, base=self._base, **keys)
        if (self.workers or 1) > 1:
            simulator.check_parallel()
        return simulator

    @property
    def reader(self) -> RunRules | None:
        """How a command's runs are read, without reading its input files."""
        table = self._table.simulator
        keys = table.model_dump(exclude_unset=True, exclude={"function"}) if table else {}
        if not keys.keys() & {"command", "steps"}:
            return None
        with self._blaming("simulator", "."):
            return RunRules(self.problem, keys)

    @property
    def steps(self) -> list[str]:
        """Their names, or else their places."""
        steps = self._table.simulator.steps if self._table.simulator else []
        return [step.name or str(place) for place, step in enumerate(steps, 1)]

    @cached_property
    def problem_as_run(self) -> Problem:
        """The problem, with a search that knows how the deck rounds."""
        if not isinstance(self.simulator, Program):
            return self.problem
        with self._blaming():
            return self.simulator.as_run(self.problem)

    @property
    def notes(self) -> list[str]:
        """What is allowed but may be a mistake."""
        unused = getattr(self.simulator, "unused", [])
        used = {name for goal in self.problem.goals for name in goal.names}
        samples = self.problem.input_samples()
        varied = {name for name, values in samples.items() if len(set(values)) > 1}
        idle = [name for name in unused if name in varied - used - self.problem.derived.keys()]
        notes = [*getattr(self.simulator, "notes", []), *_notes_on(self.problem)]
        if idle:
            notes.append(
                f"No template or argument holds {', '.join('{{' + name + '}}' for name in idle)}. "
                f"Unless the solver reads design.json, no run will depend on that."
            )
        for name, rounding in self.problem_as_run.space.roundings.items():
            if rounding.values is not None and len(rounding.values) <= FEW_VALUES:
                notes.append(
                    f"Its format leaves {name} only {count(len(rounding.values), 'value')}: "
                    f"{listing(rounding.values.tolist())}."
                )
        return notes


def _notes_on(problem: Problem) -> Iterator[str]:
    if idle := [case for case in problem.cases if case not in problem.needed_cases]:
        yield f"No objective or constraint counts {listing(idle)}, so no design is run there."
    for first, second in combinations(problem.cases, 2):
        if problem.cases[first] and problem.cases[first] == problem.cases[second]:
            yield f"The cases {first} and {second} set the same values."
            break
    for label, name in _lapsing_sums(problem):
        yield (
            f"The constraint {label!r} does not apply where {name} is inactive. To count {name} as "
            f"0 there, write ({name} if {problem.variables[name].when} else 0) in its place."
        )
    if fixed := [name for name in problem.toleranced if name in problem.space.fixed]:
        yield (
            f"The models learn nothing about what is fixed, so a predicted yield leaves out the "
            f"tolerance of {listing(fixed)}. `saea verify` includes it."
        )


def _lapsing_sums(problem: Problem) -> Iterator[tuple[str, str]]:
    """Each constraint that adds a variable which may be inactive, and that variable."""
    conditions = problem.space.activity.conditions
    known = [*problem.input_names, *problem.objectives, *problem.constants]
    for text in problem.constraints if conditions else ():
        with suppress(InputError):  # the label of a function
            tree = parse(without_tolerance(text), known, problem.constants)
            for name in added_while_inactive(tree, conditions)[:1]:
                yield text, name


def load_study_file(path: str | os.PathLike[str]) -> StudyFile:
    """Raises InputError, naming the key and the remedy."""
    path = Path(path)
    data = _parse(path)
    try:
        table = validate(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    imports.forget()
    return StudyFile(path, table)


def _parse(path: Path) -> dict[str, Any]:
    try:
        data = read_up_to(path, MAX_BYTES, "study file")
    except OSError as error:
        hint = suggestion(path.name, [each.name for each in path.parent.glob("*.toml")])
        raise InputError(
            f"Cannot read {path}: {error.strerror}.{hint or ' `saea init` writes a study file.'}"
        ) from None
    try:
        lines = re.split(r"\r\n?|\n", data.decode("utf-8-sig"))
        return tomllib.loads("\n".join(lines))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: TOML must be UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        text = lines[int(place[1]) - 1].strip() if place else ""
        hints = [hint for sign, hint in _TYPING_MISTAKES.items() if re.search(sign, text[:300])]
        if "\0" in "".join(lines):
            hints = ["Save it as UTF-8."]
        elif "overwrite" in str(error) or "twice" in str(error):
            hints = ["This name is given twice; keep one."]
        line_shown = repr(text[:200]) if "\0" in text else text[:200]
        shown = [f"{path} is not valid TOML: {error}", line_shown, *hints[:1]]
        raise InputError("\n  ".join(filter(None, shown))) from None


def _variable(table: VariableTable) -> Variable:
    common = table.model_dump(exclude_defaults=True, include={"when", "tolerance"})
    keys = table.model_dump(exclude_defaults=True, exclude={"previous", *common})
    is_worded = table.choices is not None or table.binary or isinstance(table.value, bool | str)
    if "tolerance" in common and is_worded:
        raise InputError("only a number with an order has a tolerance. Use sizes, or low and high.")
    if keys.keys() >= {"low", "high"} and not keys.keys() & {"sizes", "choices", "binary", "value"}:
        return (Integer if keys.pop("integer", False) else Real)(**keys, **common)
    match list(keys.items()):
        case [("sizes", options)]:
            return Sizes(options, **common)
        case [("choices", options)]:
            return Choice(options, **common)
        case [("binary", _)]:
            return Binary(**common)
        case [("value", bool() | str() as value)]:
            return Choice([value], **common)
        case [("value", value)]:
            return (Integer if isinstance(value, int) else Real)(value, value, **common)
    raise InputError(
        f"it has {', '.join(keys) or 'no keys'}. Give both low and high (and log, step or integer "
        "if you wish), or just one of sizes, choices, binary and value."
    )
