"""Load cases and fidelities: the settings under which a design is run, and how results combine."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

import numpy as np

from saea.checks import finite
from saea.errors import InputError
from saea.problem.frame import CrossedFrame, Frame
from saea.problem.variables import Array
from saea.text import listing

MAX_CASES = 200
MAX_FIDELITIES = 20
# A name goes into those of run folders, and stands before the dot of `fast.gain`.
_NAME = re.compile(r"\w[\w+-]{0,39}")
_AT_ONCE = 1_000_000  # designs times cases: 8 MB for each operand

Values = dict[str, Any]  # what a case or a fidelity sets


@dataclass(frozen=True)
class Fidelity:
    """One level of detail of the simulator, such as a mesh size.

    `set` holds the values that the simulator gets beside the design. `cost` is the price of a run
    as a share of a run at the last fidelity. Without it, the measured times decide.

    >>> coarse, fine = saea.Fidelity({"mesh": 8}, cost=0.05), saea.Fidelity({"mesh": 2})
    """

    set: Mapping[str, Any] = field(default_factory=dict)
    cost: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "set", _values(self.set, "set"))
        if self.cost is not None:
            object.__setattr__(self, "cost", finite(self.cost, "cost"))
        if self.cost is not None and not 0 < self.cost <= 1:
            raise InputError(
                f"cost must be above 0 and at most 1, got {self.cost:g}. It is a share of a run at "
                "the last fidelity, so 3 s beside 60 s is 0.05"
            )


@dataclass(frozen=True)
class Scope:
    """How the cases of an objective or a limit combine. Without cases, the only one is ""."""

    cases: tuple[str, ...] = ("",)  # those in which it is worked out
    weights: tuple[float, ...] | None = None  # of a mean, with a sum of 1; None for the worst
    reads: tuple[str, ...] = ()  # the further cases whose outputs it names, as in `slow.gain`


@dataclass(frozen=True)
class Across:
    """Combines the cases of a quantity that reads their values but no output, and needs no run."""

    settings: Mapping[str, Values]  # by case
    sign: float = 1.0  # the worst value is the largest; with -1, the smallest
    weights: tuple[float, ...] | None = None

    def __call__(self, compute: Callable[[Frame], Array], frame: Frame) -> Array:
        if self.weights:
            return np.array(self.weights) @ np.vstack(list(self._blocks(compute, frame)))
        worst = [(self.sign * block).max(axis=0) for block in self._blocks(compute, frame)]
        return self.sign * np.max(worst, axis=0)

    def binding(self, compute: Callable[[Frame], Array], frame: Frame) -> Any:
        """The name of the worst case in each row; "" where all are alike."""
        values = self.sign * np.vstack(list(self._blocks(compute, frame)))
        names = np.array(list(self.settings), dtype=object)[values.argmax(axis=0)]
        return np.where(values.max(axis=0) > values.min(axis=0), names, "")

    def _blocks(self, compute: Callable[[Frame], Array], frame: Frame) -> Iterator[Array]:
        """(cases, n), a few cases at a time."""
        settings, step = list(self.settings.values()), max(_AT_ONCE // max(frame.n, 1), 1)
        for start in range(0, len(settings), step):
            some = settings[start : start + step]
            yield compute(CrossedFrame(frame, some)).reshape(len(some), frame.n)


def read_cases(given: Any) -> dict[str, Values]:
    _check_names(given, "cases", MAX_CASES, "{'slow': {'vdd': 1.6}, 'fast': {'vdd': 2.0}}")
    cases = {name: _values(values, f"case {name!r}") for name, values in given.items()}
    _check_keys(cases, "case")
    return cases


def read_fidelities(given: Any) -> dict[str, Fidelity]:
    example = "saea.Fidelity({'mesh': 8}, cost=0.05)"
    _check_names(given, "fidelities", MAX_FIDELITIES, f"{{'coarse': {example}, 'fine': ...}}")
    for name, one in given.items():
        if not isinstance(one, Fidelity):
            raise InputError(f"fidelity {name!r} is {one!r:.80}; expected one like {example}")
    if len(given) == 1:
        raise InputError("give two or more fidelities, the cheapest first, or else none")
    _check_keys({name: one.set for name, one in given.items()}, "fidelity")
    costs = {name: one.cost for name, one in given.items() if one.cost is not None}
    for name in list(given)[-1:]:
        if costs.setdefault(name, 1) != 1:
            raise InputError(
                f"the last fidelity, {name!r}, is the truth and costs 1, not {costs[name]:g}. "
                "List the fidelities from the cheapest to the truth"
            )
    for first, second in pairwise(costs):
        if costs[first] > costs[second] or costs[first] == 1:
            raise InputError(
                f"fidelity {first!r} costs {costs[first]:g}, and {second!r} after it "
                f"{costs[second]:g}. List the cheapest first; only the last one costs 1"
            )
    for (first, a), (second, b) in product(given.items(), repeat=2):
        if first != second and a.set == b.set:
            raise InputError(
                f"the fidelities {first!r} and {second!r} set the same values, so the simulator "
                "cannot tell them apart. Have each set its own, such as a mesh size"
            )
    return dict(given)


def check_labels(cases: Sequence[str], coarse: Sequence[str]) -> None:
    """No two runs of a design may have one folder, on a disk that ignores upper case too."""
    seen: dict[str, str] = {}
    for parts in product(cases or [""], ["", *coarse]):
        label, shown = "-".join(filter(None, parts)), " at ".join(map(repr, filter(None, parts)))
        if seen.setdefault(label.casefold(), shown) != shown:
            raise InputError(
                f"runs of {seen[label.casefold()]} and of {shown} could get the same folder; "
                "rename one of them"
            )


def split(name: str, cases: Container[str]) -> tuple[str, str]:
    """The case and the rest of a name such as `fast.gain`. Any other name has the case ""."""
    case, _, rest = name.partition(".")
    return (case, rest) if rest and case in cases else ("", name)


def _check_names(named: Any, what: str, most: int, example: str) -> None:
    if not isinstance(named, Mapping):
        raise InputError(f"{what} must be a dict such as {example}, got {named!r:.80}")
    if len(named) > most:
        raise InputError(f"saea takes up to {most} {what}, got {len(named)}")
    for name in named:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"{name!r:.80} cannot name one of the {what}, since it goes into the names of "
                "folders and outputs. Use text of up to 40 letters, digits, _, + and -, "
                "starting with a letter or a digit"
            )


def _values(given: Any, what: str) -> Values:
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict of values by name, got {given!r:.80}")
    values = {}
    for name, value in given.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"{what}: the names of its values must be text, got {name!r}")
        values[name] = value.item() if isinstance(value, np.generic) else value
        if not isinstance(values[name], str | int | float):
            raise InputError(
                f"{what}: {name} must be a number, text, true or false, got {value!r:.80}. For "
                "anything larger, give a name that the simulator looks up"
            )
        if not isinstance(value, str):
            finite(value, f"{what}: {name}")
    return values


def _check_keys(settings: Mapping[str, Mapping[str, Any]], kind: str) -> None:
    owners = {key: name for name, values in settings.items() for key in values}
    for name, values in settings.items():
        if lacking := [key for key in owners if key not in values]:
            raise InputError(
                f"{kind} {name!r} lacks {listing(lacking)}, which {owners[lacking[0]]!r} sets. "
                f"Every {kind} must set the same names"
            )
