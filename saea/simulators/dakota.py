"""Dakota's parameters and results files, so that its drivers work unchanged."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from saea.record import Design, Outputs
from saea.simulators.readers import Unreadable, value_of

CONTINUOUS, INTEGER, STRING, DISCRETE_REAL = range(4)  # the order in which Dakota lists variables
_DERIVATIVES = re.compile(r"(?<!\S)\[\[.*?\]\s*\]|(?<!\S)\[.*?\]", re.DOTALL)


def group(variable: Any) -> int:
    options = getattr(variable, "options", None)
    if options is None:
        return INTEGER if isinstance(variable.low, int) else CONTINUOUS
    if all(isinstance(option, int) for option in options):
        return INTEGER
    return DISCRETE_REAL if all(isinstance(x, int | float) for x in options) else STRING


def parameters(design: Design, groups: Mapping[str, int], responses: Sequence[str], id: int) -> str:
    """The parameters file: one value and one tag a line, with exactly one space between."""
    names = sorted(groups, key=groups.__getitem__)
    continuous = [name for name in names if groups[name] == CONTINUOUS]

    def spelt(name: str) -> Any:
        if groups[name] == STRING:
            return design[name]
        return int(design[name]) if groups[name] == INTEGER else f"{design[name]:.16e}"

    rows = [
        (len(names), "variables"),
        *((spelt(name), name) for name in names),
        (len(responses), "functions"),
        *((1, f"ASV_{n}:{name}") for n, name in enumerate(responses, 1)),
        (len(continuous), "derivative_variables"),
        *((n, f"DVV_{n}:{name}") for n, name in enumerate(continuous, 1)),
        (0, "analysis_components"),
        (id, "eval_id"),
        (0, "metadata"),
    ]
    return "".join(f"{value!s:>23} {tag}\n" for value, tag in rows)


def read(text: str, responses: Sequence[str]) -> Outputs:
    """Values go by label where the labels name the responses, and otherwise by position."""
    if text.lstrip().lower().startswith("fail"):
        raise Unreadable(f"says {' '.join(text.split())[:100]!r}")
    values: list[float] = []
    labels: dict[str, int] = {}
    for word in _DERIVATIVES.sub(" ", text).split():
        if isinstance(value := value_of(word), float):
            values.append(value)
        elif not values or len(values) - 1 in labels.values() or re.match(r"[+-]?\.?\d", word):
            raise Unreadable(f"has {word[:40]!r} where a number should be")
        else:
            labels[word] = len(values) - 1
    if labels.keys() >= set(responses):
        return {label: values[index] for label, index in labels.items()}
    expected = f"the {len(responses)} responses are {', '.join(responses)}"
    if len(values) != len(responses):
        raise Unreadable(f"has {len(values)} values, but {expected}; list all in `responses`")
    for label, index in labels.items():
        if label in responses and responses[index] != label:
            raise Unreadable(f"has {label} in place {index + 1}, but {expected}; set `responses`")
    return dict(zip(responses, values, strict=True))
