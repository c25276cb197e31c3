"""The keys of a study file, and what to say when one is wrong."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from saea.checks import suggestion, whole
from saea.errors import InputError

_SHOWN = 8  # mistakes in one message


def _no_truth(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _scalar(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise ValueError("expected a number, true, false, or text in quotes")
    return value


def _whole(least: int) -> BeforeValidator:
    def check(value: Any, info: ValidationInfo) -> int:
        if isinstance(value, str):  # a number in quotes
            with suppress(ValueError):
                value = float(value) if "." in value else int(value)
        return whole(value, str(info.field_name), least)

    return BeforeValidator(check)


def _batch(value: Any) -> Any:
    return value if isinstance(value, bool) else whole(value, "batch, if not true or false,", 1)


def _variable(value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError(
            "a bare list is ambiguous. Write { low = 1, high = 5 } for a range, "
            '{ sizes = [1, 2, 5] } for allowed numbers, or { choices = ["a", "b"] }'
        )
    if not isinstance(value, dict | int | float):
        raise ValueError('write { low = 1, high = 5 }, or { value = "text" } to fix it')
    return value if isinstance(value, dict) else {"value": value}


def _paths(value: Any) -> Any:
    return [] if value is False else _as_list(value)


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


Number = Annotated[float, BeforeValidator(_no_truth)]
Scalar = Annotated[Any, BeforeValidator(_scalar)]
Texts = Annotated[list[str], BeforeValidator(_as_list)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class VariableTable(_Table):
    low: Number | None = None
    high: Number | None = None
    log: bool = False
    step: Number | None = None
    integer: bool = False
    sizes: list[Scalar] | None = None
    choices: list[Scalar] | None = None
    binary: Literal[True] | None = None
    value: Scalar = None
    previous: Scalar = None
    tolerance: Scalar = None
    when: str | None = None


class ObjectiveTable(_Table):
    direction: str
    expression: str | None = None
    worst: Number | None = None
    cases: Any = None


class FidelityTable(_Table):
    set: dict[str, Scalar] = {}
    cost: Number | None = None


class PatternTable(_Table):
    pattern: str
    file: str | None = None


class _CommandTable(_Table):
    command: Any = None
    timeout: Any = None
    templates: Texts = []
    files: Texts = []
    links: Texts = []
    stdin: str | None = None
    env: dict[str, Scalar] = {}
    shell: bool = False
    results: Texts = []
    patterns: dict[str, Annotated[PatternTable, _short_for("pattern")]] = {}
    suffixes: Annotated[Literal["si", "spice"] | None, BeforeValidator(_lower)] = None
    units: bool = True
    protocol: Annotated[Literal["dakota"] | None, BeforeValidator(_lower)] = None
    parameters: str | None = None
    responses: Texts = []
    aprepro: bool = False
    verbatim: bool = False
    ok_exit: Any = None
    fail_if: Texts = []
    retry_if: Texts = []
    ignore_errors: Any = False
    stop_early: bool = True


class StepTable(_CommandTable):
    name: str | None = None


class SimulatorTable(_CommandTable):
    function: str | None = None
    steps: list[StepTable] = []
    keep: Annotated[Literal["all", "failed", "none"], BeforeValidator(_lower)] = "all"


class SlurmTable(_Table):
    time: Any = None
    options: Any = []
    setup: Any = []
    poll: Any = None


class StudyTable(_Table):
    budget: Annotated[int, _whole(1)] | None = None
    workers: Annotated[int, _whole(1)] | None = None
    seed: Annotated[int, _whole(0)] | None = None
    method: Annotated[str, BeforeValidator(_lower)] = "saea"
    max_time: Any = None
    retries: Annotated[int, _whole(0)] | None = None
    patience: Annotated[int, _whole(1)] | None = None
    penalties: list[Number] | Literal["auto"] = "auto"
    batch: Annotated[Any, BeforeValidator(_batch)] = False
    constraints: Texts = []
    stop_when: Texts = []
    min_yield: Scalar = None
    learn_from: Annotated[list[str] | None, BeforeValidator(_paths)] = None
    variables: dict[str, Annotated[VariableTable, BeforeValidator(_variable)]]
    objectives: dict[str, Annotated[ObjectiveTable, _short_for("direction")]] = {}
    baseline: dict[str, Scalar] = {}
    derived: dict[str, Scalar] = {}
    cases: dict[str, dict[str, Scalar]] = {}
    fidelities: dict[str, FidelityTable] = {}
    data: dict[str, Any] = {}
    simulator: SimulatorTable | None = None
    slurm: SlurmTable | None = None
    settings: dict[str, Any] = {}


_TABLES = (
    "variables",
    "objectives",
    "baseline",
    "derived",
    "cases",
    "fidelities",
    "data",
    "simulator",
    "slurm",
    "settings",
)
_TOP_KEYS = [key for key in StudyTable.model_fields if key not in _TABLES]
_TABLE_AT: dict[tuple[str, int], type[_Table]] = {  # by a dotted key's first part and length
    ("variables", 3): VariableTable,
    ("objectives", 3): ObjectiveTable,
    ("simulator", 2): SimulatorTable,
    ("simulator", 4): PatternTable,
    ("slurm", 2): SlurmTable,
    ("fidelities", 3): FidelityTable,
    ("steps", 3): StepTable,
    ("steps", 5): PatternTable,
}
# What other tools call our keys.
_SYNONYMS = {
    "low": "min lower lb minimum lower_bound",
    "high": "max upper ub maximum upper_bound",
    "choices": "options categories values levels",
    "budget": "evaluations max_evaluations max_evals n_trials trials iterations",
    "workers": "jobs n_jobs n_workers parallel",
    "variables": "parameters params inputs",
    "command": "cmd driver executable",
    "results": "output outputs results_file",
    "templates": "deck decks",
    "direction": "goal sense",
    "value": "fixed",
    "when": "if only_if condition active",
    "tolerance": "tol scatter",
    "time": "walltime time_limit timeout",
    "setup": "modules prologue",
    "stop_when": "stop_at stop_if stop target until",
    "baseline": "reference nominal initial",
    "cases": "corners loads load_cases scenarios",
}
_EXAMPLES = {
    "variables": "Add a [variables] table, with lines such as width = { low = 1, high = 5 }.",
    "direction": 'Add direction = "min" or "max".',
    "pattern": "Add pattern = 'Drag: (\\S+)'.",
}


def validate(data: dict[str, Any]) -> StudyTable:
    """The checked tables. Raises InputError, with a line for each mistake."""
    _refuse_strays(data)
    _refuse_dotted(data.get("objectives"), data.get("cases"))
    try:
        return StudyTable.model_validate(data)
    except ValidationError as error:
        lines = list(dict.fromkeys(_explain(each) for each in error.errors()))
        if len(lines) > _SHOWN:
            lines[_SHOWN:] = [f"... and {len(lines) - _SHOWN} more."]
        raise InputError(lines[0] if len(lines) == 1 else "\n  ".join(["", *lines])) from None


def _refuse_strays(data: dict[str, Any]) -> None:
    """TOML puts a key in the last table opened, which surprises those who add one at the end."""
    for table in _TABLES:
        for key, value in data[table].items() if isinstance(data.get(table), dict) else ():
            is_objective = table == "objectives" and str(value).lower().startswith(("min", "max"))
            is_strength = key == "min_yield" and isinstance(value, int | float) and value >= 1
            is_own = table == "baseline" and key in _keys(data.get("variables"))
            is_own |= isinstance(value, dict) or is_objective or is_strength
            if key in _TOP_KEYS and not is_own:
                fixed = f" For a fixed variable of that name, write {key} = {{ value = ... }}."
                raise InputError(
                    f"{table}.{key}: TOML puts this line inside [{table}]. Move it to the top of "
                    f"the file, above the first [table].{fixed if table == 'variables' else ''}"
                )


def _keys(table: Any) -> list[str]:
    return list(table) if isinstance(table, dict) else []


def _refuse_dotted(objectives: Any, cases: Any) -> None:
    """TOML reads the key fast.gain as a table `fast` that holds `gain`."""
    if isinstance(objectives, dict) and isinstance(cases, dict):
        for case, inside in objectives.items():
            if case in cases and isinstance(inside, dict) and inside and "direction" not in inside:
                name = f"{case}.{next(iter(inside))}"
                raise InputError(f'objectives.{name}: put this name in quotes: "{name}" = ...')


def _explain(error: Any) -> str:
    location, kind, given = error["loc"], error["type"], error["input"]
    key = ".".join(part for part in location if isinstance(part, str))
    if location[:2] == ("simulator", "steps") and location[2:]:
        location = location[1:]
        key = key.replace("steps", f"steps[{location[1] + 1}]", 1)
    last = str(location[-1])
    if isinstance(error.get("ctx", {}).get("error"), InputError):
        return f"{error['ctx']['error']}."
    if kind == "missing":
        return f"{key}: missing. {_EXAMPLES[last]}"
    if kind == "extra_forbidden":
        keys = list(_TABLE_AT.get((location[0], len(location)), StudyTable).model_fields)
        meant = [each for each in keys if last.lower() in _SYNONYMS.get(each, "").split()]
        if len(location) == 1 and last in SimulatorTable.model_fields and not meant:
            return f"{key}: this key belongs in the [simulator] table. Move it there."
        if location[0] == "steps" and len(location) == 3 and last in SimulatorTable.model_fields:
            return f"{key}: this key is for all the steps. Move it up, into [simulator]."
        if location[0] == "steps" and len(location) == 3 and last in _TOP_KEYS:
            return f"{key}: TOML puts this line inside the step. Move it to the top of the file."
        if location[0] == "fidelities" and not suggestion(last, keys):
            return f"{key}: unknown key. The simulator's values go in set = {{ {last} = ... }}."
        if location[0] == "slurm" and not meant:
            return (
                f"{key}: unknown key. The keys are {', '.join(keys)}. Those of sbatch go in a "
                'list: options = ["--partition=long"].'
            )
        hint = suggestion(meant[0] if meant else last, keys) or f" The keys are {', '.join(keys)}."
        return f"{key}: unknown key.{hint}"
    if key == "constraints" and isinstance(given, dict):
        return 'constraints: write a list above the first [table]: constraints = ["mass <= 5"].'
    if key == "simulator.steps":
        return f"{key}: expected a list of tables. Put a line [[{key}]] above each step."
    if key == "cases" or (location[0] == "cases" and kind == "dict_type"):
        return f"{key}: write a line such as slow = {{ vdd = 1.6 }} for each case, below [cases]."
    if kind in ("dict_type", "model_type"):
        return f"{key}: expected a table. Put a line [{key}] above its keys."
    problem = error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    shown = str(given).lower() if isinstance(given, bool) else f"{given!r:.60}"
    problem = problem.replace("valid ", "").split(", unable")[0]
    return f"{key} = {shown}: {problem}."
