"""Dakota's parameters and results files, so that its drivers work unchanged."""

import re
from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum, auto
from typing import Any

from saea.record import Design, Outputs
from saea.simulators.fields import Unreadable, value_of
from saea.system import typed

REAL_FORMAT = ".15e"
ONLY_WITH_THE_PROTOCOL = (
    'protocol must be "dakota" for parameters, responses, aprepro or verbatim to apply.'
)
_DERIVATIVES = re.compile(r"(?<!\S)\[\[.*?\]\s*\]|(?<!\S)\[.*?\]", re.DOTALL)
_WORD = re.compile(r"(\s*)(\S+)")
_FILE_MARK = re.compile(r"(?<![${])\{(PARAMETERS|RESULTS)\}")  # but not ${RESULTS}
_INDENT = " " * 20
_APREPRO_TAGS = {
    "variables": "DAKOTA_VARS",
    "functions": "DAKOTA_FNS",
    "derivative_variables": "DAKOTA_DER_VARS",
    "analysis_components": "DAKOTA_AN_COMPS",
    "eval_id": "DAKOTA_EVAL_ID",
    "metadata": "DAKOTA_METADATA",
}


class Group(IntEnum):
    """The types of variable, in the order in which Dakota lists them."""

    CONTINUOUS = auto()
    INTEGER_RANGE = auto()
    INTEGER_SET = auto()
    STRING_SET = auto()
    REAL_SET = auto()


def groups(variables: Mapping[str, Any], samples: Mapping[str, list[Any]]) -> dict[str, Group]:
    """Each input with its type, in Dakota's order. `samples` has some values of each.

    What is no variable comes last, as Dakota's state variables do.
    """
    design = {name: _group(samples[name], hasattr(x, "options")) for name, x in variables.items()}
    state = {name: _group(values, False) for name, values in samples.items() if name not in design}
    return {
        name: part[name] for part in (design, state) for name in sorted(part, key=part.__getitem__)
    }


def _group(values: list[Any], is_a_set: bool) -> Group:
    if not all(isinstance(value, int | float) for value in values):
        return Group.STRING_SET
    if not all(isinstance(value, int) for value in values):
        return Group.REAL_SET if is_a_set else Group.CONTINUOUS
    are_flags = all(isinstance(value, bool) for value in values)
    return Group.INTEGER_SET if is_a_set and not are_flags else Group.INTEGER_RANGE


def call(argv: list[str], shell: bool, parameters: str, results: str, verbatim: bool) -> list[str]:
    """The driver's command, with the two files' names in their places and at its end."""
    files = [parameters, results]
    if shell:
        files = [typed([file]) for file in files]
    marked = dict(zip(("PARAMETERS", "RESULTS"), files, strict=True))
    argv = [_FILE_MARK.sub(lambda mark: marked[mark[1]], word) for word in argv]
    if verbatim:
        return argv
    return [" ".join([argv[0].rstrip(), *files])] if shell else [*argv, *files]


def parameters(
    design: Design,
    groups: Mapping[str, Group],
    variables: Collection[str],
    responses: Sequence[str],
    id: int,
    aprepro: bool,
) -> str:
    """The parameters file, in Dakota's own columns. `groups` has all inputs, in order."""
    names = list(groups)
    continuous = [name for name in names if groups[name] is Group.CONTINUOUS and name in variables]

    def spelt(name: str) -> str:
        value = design[name]
        if groups[name] is Group.STRING_SET:
            return f'{"":21}"{value}"' if aprepro else str(value)  # Dakota aligns the first quote
        is_whole = value == int(value)  # as built, an integer with a tolerance is not
        if groups[name] in (Group.INTEGER_RANGE, Group.INTEGER_SET) and is_whole:
            return str(int(value))
        text = format(value, REAL_FORMAT)
        return text if float(text) == value else f"{value:.16e}"

    def line(value: Any, tag: str) -> str:
        if aprepro:
            return f"{_INDENT}{{ {tag:<15} = {value:>22} }}\n"
        return f"{_INDENT}{value:>23} {tag}\n"

    def heading(value: int, tag: str) -> str:
        return line(value, _APREPRO_TAGS[tag] if aprepro else tag)

    lines = [
        heading(len(names), "variables"),
        *(line(spelt(name), name) for name in names),
        heading(len(responses), "functions"),
        *(line(1, f"ASV_{n}:{name}") for n, name in enumerate(responses, 1)),
        heading(len(continuous), "derivative_variables"),
        *(line(n, f"DVV_{n}:{name}") for n, name in enumerate(continuous, 1)),
        heading(0, "analysis_components"),
        heading(id, "eval_id"),
        heading(0, "metadata"),
    ]
    return "".join(lines)


def read(text: str, responses: Sequence[str]) -> Outputs:
    """Values go by label where the labels name the responses, and otherwise by position."""
    if text.lstrip().lower().startswith("fail"):
        raise Unreadable(f"says {' '.join(text.split())[:100]!r}")
    values: list[float] = []
    labels: dict[str, int] = {}
    for space, word in _WORD.findall(_DERIVATIVES.sub(" ", text).rstrip()):
        # 1st_mode is a label, but 10u at the start of a line is a number gone wrong.
        garbled = "\n" in space and re.match(r"[+-]?\.?\d", word)
        if isinstance(value := value_of(word), float):
            values.append(value)
        elif not values or len(values) - 1 in labels.values() or garbled:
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
