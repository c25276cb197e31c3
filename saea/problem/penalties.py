"""Recognise a number that stands for a failure, such as 1e30 or -9999, among true results.

Such a number is one that a person would type, and it lies far from all the output's other values.
A true plateau is round too, but the other values come up to it. So a verdict can change as results
arrive, in either direction. Each load case is judged by itself, as one may well dwarf the others.
"""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from saea.curves import last_row, last_rows
from saea.record import Outputs, RunKey

LEAST = 999  # smaller round numbers are too often true
ENOUGH = 3  # other values, before a number can be said to lie far from them
ABSURD = 1e20  # a round number from here on is a penalty until others come near it
DECADES = 2  # between a round number and the largest other value
NINES = 2  # the same as a factor, for 9999 and its like, which are seldom true
_LARGEST = (sys.float_info.max, 3.4028234e38, 2**31 - 1)  # of a double, a single and an int
_ALL = ""  # in place of an output's name: every output has this value

Code = tuple[str, float]  # an output, and a suspect value of it


def _is_number(value: Any) -> bool:
    return type(value) in (float, int) and math.isfinite(value)


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(r"9\.99+0*e.*", f"{abs(value):.12e}"))


def _is_round(value: float) -> bool:
    size = abs(value)
    typed = float(f"{size:.1e}") == size or (_is_nines(size) and float(f"{size:.12e}") == size)
    return typed or any(math.isclose(size, one, rel_tol=1e-5) for one in _LARGEST)


@dataclass
class _Ordinary:
    """The values of one output that are above suspicion."""

    count: int = 0
    low: float = math.inf
    high: float = -math.inf
    sum_of_logs: float = 0.0
    nonzero: int = 0

    def add(self, value: float) -> None:
        self.count += 1
        self.low, self.high = min(self.low, value), max(self.high, value)
        if value:
            self.sum_of_logs += math.log10(abs(value))
            self.nonzero += 1

    def is_far_from(self, value: float) -> bool:
        if self.count < ENOUGH and abs(value) < ABSURD and not (value < 0 and _is_nines(value)):
            return False
        if not self.nonzero:
            return abs(value) >= ABSURD or _is_nines(value)
        if _is_nines(value):
            return abs(value) >= NINES * (self.high if value > 0 else -self.low)
        largest = math.log10(max(self.high, -self.low))
        spread = largest - self.sum_of_logs / self.nonzero  # values of many decades need more room
        return math.log10(abs(value)) - largest >= max(DECADES, 2 * spread)

    def excludes(self, value: float) -> bool:
        """Whether a small code, such as -1, has the wrong sign or lies a whole range away."""
        gap = max(self.low - value, value - self.high)
        return self.count >= ENOUGH and (value < 0 <= self.low or gap > self.high - self.low)


class Penalties:
    """Follows the runs that ended well. `stated` are the user's codes, in place of any guess."""

    def __init__(
        self, names: Sequence[str], stated: Iterable[float] | None, curves: Collection[str] = ()
    ) -> None:
        new = partial(_OneCase, names, None if stated is None else set(stated), curves)
        self._cases: dict[str, _OneCase] = defaultdict(new)

    def are_plain(self, results: Sequence[Outputs]) -> bool:
        """Take in many runs of a problem without cases at once, if no verdict can come of them."""
        return self._cases[""].are_plain(results)

    def see(self, runs: Mapping[RunKey, Outputs]) -> list[RunKey]:
        """Take in runs. Returns all whose verdict may be new."""
        by_case: dict[str, dict[RunKey, Outputs]] = defaultdict(dict)
        for key, outputs in runs.items():
            by_case[key.case][key] = outputs
        return [key for case, some in by_case.items() for key in self._cases[case].see(some)]

    def verdict(self, outputs: Outputs, case: str = "") -> str | None:
        """Why these outputs are a penalty; None if they are a result."""
        return self._cases[case].verdict(outputs)


class _OneCase:
    def __init__(
        self, names: Sequence[str], stated: set[float] | None, curves: Collection[str]
    ) -> None:
        self._names, self._stated, self._curves = names, stated, curves
        self._ordinary = {name: _Ordinary() for name in names}
        self._unsorted: list[Outputs] = []  # most studies never need the ordinary values
        self._runs: dict[Code, list[RunKey]] = {}
        self._guilty: set[Code] = set()

    def _suspects(self, outputs: Outputs) -> list[Code]:
        values: list[Any] = list(map(outputs.get, self._names))
        alike = len(values) > 1 and values.count(values[0]) == len(values)
        try:  # the usual case, kept quick
            if self._stated is None and not alike and max(map(abs, values)) < LEAST:
                return []
        except (TypeError, ValueError):
            pass
        values = list(map(last_rows(outputs, but=self._curves).get, self._names))
        alike = len(values) > 1 and values.count(values[0]) == len(values)
        numbers = [(name, x) for name, x in zip(self._names, values, strict=True) if _is_number(x)]
        if self._stated is not None:
            return [(name, x) for name, x in numbers if x in self._stated]
        codes = [(name, x) for name, x in numbers if abs(x) >= LEAST and _is_round(x)]
        return [*codes, (_ALL, values[0])] if alike and numbers and values[0] % 1 == 0 else codes

    def _screened(self, results: Sequence[Outputs]) -> Sequence[Outputs]:
        """Of many runs with only numbers, those that may be suspects: found all at once."""
        if self._stated is not None or len(results) < 2 or not self._names:
            return results
        Y = np.array([[outputs[name] for outputs in results] for name in self._names])
        doubtful = (np.abs(Y) >= LEAST).any(axis=0) | (Y[0] % 1 == 0)
        return list(compress(results, doubtful))

    def are_plain(self, results: Sequence[Outputs]) -> bool:
        if plain := not self._runs and not any(map(self._suspects, self._screened(results))):
            self._unsorted += results
        return plain

    def see(self, runs: Mapping[RunKey, Outputs]) -> list[RunKey]:
        suspected = []
        for key, outputs in runs.items():
            self._unsorted.append(outputs)
            for code in self._suspects(outputs):
                self._runs.setdefault(code, []).append(key)
                suspected.append(key)
        if not self._runs:
            return []
        before, self._guilty = self._guilty, self._judge()
        return suspected + [key for code in before ^ self._guilty for key in self._runs[code]]

    def _judge(self) -> set[Code]:
        if self._stated is not None:
            return set(self._runs)
        for outputs in self._unsorted:
            suspected = {name for name, _ in self._suspects(outputs)}
            for name in () if _ALL in suspected else set(self._names) - suspected:
                if _is_number(value := last_row(outputs.get(name))):
                    self._ordinary[name].add(value)
        self._unsorted.clear()
        guilty, others = set(), {name: replace(one) for name, one in self._ordinary.items()}
        for name, value in sorted(self._runs, key=lambda code: abs(code[1])):
            if name == _ALL:
                repeats = len(set(self._runs[name, value])) > 1
                if repeats and all(one.excludes(value) for one in others.values()):
                    guilty.add((name, value))
            elif others[name].is_far_from(value):
                guilty.add((name, value))
            else:
                others[name].add(value)  # so 1e3, 1e4, 1e5 vouch for one another
        return guilty

    def verdict(self, outputs: Outputs) -> str | None:
        for name, value in (code for code in self._suspects(outputs) if code in self._guilty):
            what = f"{name or 'every output'} is {value:.10g}"
            if self._stated is not None:
                return f"{what}, which is listed under penalties"
            return f"{what}, which looks like a penalty; if it is a result, set penalties = []"
        return None
