"""The keys of a study file, and what to say when one is wrong."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from saea.checks import suggestion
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


def _batch(value: Any) -> Any:
    if not isinstance(value, int) or (value is not False and value < 1):
        raise ValueError("expected true, false, or the number of designs in a batch")
    return value


def _variable(value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError(
            "a bare list is ambiguous. Write { low = 1, high = 5 } for a range, "
            '{ sizes = [1, 2, 5] } for allowed numbers, or { choices = ["a", "b"] }'
        )
    if not isinstance(value, dict | int | float):
        raise ValueError('write { low = 1, high = 5 }, or { value = "text" } to fix it')
    return value if isinstance(value, dict) else {"value": value}


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


Whole = Annotated[int, BeforeValidator(_no_truth)]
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


class ObjectiveTable(_Table):
    direction: str
    expression: str | None = None
    worst: Number | None = None


class PatternTable(_Table):
    pattern: str
    file: str | None = None


class SimulatorTable(_Table):
    command: Any = None
    function: str | None = None
    timeout: Any = None
    templates: Texts = []
    files: Texts = []
    links: Texts = []
    stdin: str | None = None
    env: dict[str, Scalar] = {}
    shell: bool = False
    results: Texts = []
    patterns: dict[str, Annotated[PatternTable, _short_for("pattern")]] = {}
    protocol: Annotated[Literal["dakota"] | None, BeforeValidator(_lower)] = None
    parameters: str | None = None
    responses: Texts = []
    ok_exit: Any = None
    fail_if: Texts = []
    retry_if: Texts = []
    keep: Annotated[Literal["all", "failed", "none"], BeforeValidator(_lower)] = "all"


class StudyTable(_Table):
    budget: Annotated[Whole, Field(ge=1)] | None = None
    workers: Annotated[Whole, Field(ge=1)] | None = None
    seed: Annotated[Whole, Field(ge=0)] | None = None
    method: Annotated[str, BeforeValidator(_lower)] = "saea"
    max_time: Any = None
    retries: Annotated[Whole, Field(ge=0)] | None = None
    patience: Annotated[Whole, Field(ge=1)] | None = None
    batch: Annotated[Any, BeforeValidator(_batch)] = False
    constraints: Texts = []
    variables: dict[str, Annotated[VariableTable, BeforeValidator(_variable)]]
    objectives: dict[str, Annotated[ObjectiveTable, _short_for("direction")]]
    simulator: SimulatorTable | None = None
    settings: dict[str, Any] = {}


_TABLES = ("variables", "objectives", "simulator", "settings")
TOP_KEYS = [key for key in StudyTable.model_fields if key not in _TABLES]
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
}
_EXAMPLES = {
    "variables": "Add a [variables] table, with lines such as width = { low = 1, high = 5 }.",
    "objectives": 'Add an [objectives] table, with lines such as mass = "min".',
    "direction": 'Add direction = "min" or "max".',
    "pattern": "Add pattern = 'Drag: (\\S+)'.",
}


def validate(data: dict[str, Any]) -> StudyTable:
    """The checked tables. Raises InputError, with a line for each mistake."""
    if strays := _strays(data):
        raise InputError(strays)
    try:
        return StudyTable.model_validate(data)
    except ValidationError as error:
        lines = list(dict.fromkeys(_explain(each) for each in error.errors()))
        more = [f"... and {len(lines) - _SHOWN} more."] * (len(lines) > _SHOWN)
        raise InputError("\n  ".join([""] * (len(lines) > 1) + lines[:_SHOWN] + more)) from None


def _strays(data: dict[str, Any]) -> str:
    """TOML puts a key in the last table opened, which surprises those who add one at the end."""
    for table in _TABLES:
        for key, value in data[table].items() if isinstance(data.get(table), dict) else ():
            named = isinstance(value, dict) or (
                table == "objectives" and str(value).lower()[:3] in ("min", "max")
            )
            if key in TOP_KEYS and not named:
                fixed = f" For a fixed variable of that name, write {key} = {{ value = ... }}."
                return (
                    f"{table}.{key}: TOML puts this line inside [{table}]. Move it to the top of "
                    f"the file, above the first [table].{fixed * (table == 'variables')}"
                )
    return ""


def _keys_beside(location: tuple[Any, ...]) -> list[str]:
    """The keys of the table that holds the key at this location."""
    table: Any = StudyTable
    for part in location[:-1]:
        if isinstance(table, type) and issubclass(table, _Table):
            table = table.model_fields[part].annotation
            if part == "simulator":
                table = SimulatorTable
        else:  # a dict of annotated tables
            table = get_args(get_args(table)[1])[0]
    return list(table.model_fields)


def _explain(error: Any) -> str:
    location, kind, given = error["loc"], error["type"], error["input"]
    key = ".".join(part for part in location if isinstance(part, str))
    last = str(location[-1])
    if kind == "missing":
        return f"{key}: missing. {_EXAMPLES[last]}"
    if kind == "extra_forbidden":
        keys = _keys_beside(location)
        meant = [each for each in keys if last.lower() in _SYNONYMS.get(each, "").split()]
        if len(location) == 1 and last in SimulatorTable.model_fields and not meant:
            return f"{key}: this key belongs in the [simulator] table. Move it there."
        hint = suggestion(meant[0] if meant else last, keys) or f" The keys are {', '.join(keys)}."
        return f"{key}: unknown key.{hint}"
    if key == "constraints" and isinstance(given, dict):
        return 'constraints: write a list above the first [table]: constraints = ["mass <= 5"].'
    if kind in ("dict_type", "model_type"):
        return f"{key}: expected a table. Put a line [{key}] above its keys."
    problem = error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    shown = str(given).lower() if isinstance(given, bool) else f"{given!r:.60}"
    problem = problem.replace("valid integer", "whole number").replace("valid ", "")
    return f"{key} = {shown}: {problem.split(', unable')[0]}."
