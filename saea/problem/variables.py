"""The kinds of design variable, and the map of each to the unit interval.

A variable's *code* is the float that stands for its value in an array: the value itself for a
number, and the option's index for a choice.
"""

import math
import numbers
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saea.checks import finite, whole
from saea.errors import InputError

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

_GRID_SLACK = 1e-9  # of a step: what rounding to decimal text may have moved a value by
_LARGEST_INTEGER = 2**53  # codes are floats
_DEVIATIONS = 3  # standard deviations in a tolerance, as in a process of capability 1
_TRUTH = {"true": True, "yes": True, "1": True, "1.0": True}
_TRUTH |= {"false": False, "no": False, "0": False, "0.0": False}


def _integer(value: Any, what: str) -> int:
    """A variable's value, which may come as text."""
    number = value if type(value) is int else finite(value, what)
    return whole(number, what, -_LARGEST_INTEGER, _LARGEST_INTEGER)


def _stretch(codes: Array, span: tuple[float, float], log: bool) -> Array:
    low, high = span
    if not log:
        return (codes - low) / (high - low)
    with np.errstate(invalid="ignore", divide="ignore"):  # old data may lie at or below zero
        return (np.log(codes) - math.log(low)) / (math.log(high) - math.log(low))


def share(given: Any, what: str) -> float:
    """A number, which may be written as "3%"."""
    if isinstance(given, str) and given.strip().endswith("%"):
        return finite(given.strip()[:-1], f"{what} before its %") / 100
    return finite(given, what)


@dataclass(frozen=True, kw_only=True)
class _Common:
    """What every kind of variable has. A variable with a condition may be None."""

    when: str | None = None
    tolerance: float | str | None = None

    def __post_init__(self) -> None:
        if self.when is not None and not (isinstance(self.when, str) and self.when.strip()):
            raise InputError(f"when is a condition in text, such as 'ribs > 2', got {self.when!r}")
        if self.tolerance is None:
            return
        relative = isinstance(self.tolerance, str) and self.tolerance.strip().endswith("%")
        size = share(self.tolerance, "tolerance")
        if isinstance(self.tolerance, bool) or not 0 < size < (1 if relative else math.inf):
            raise InputError(
                f"tolerance is a number above 0, or a share below 100 % such as '3%'; got "
                f"{self.tolerance!r}"
            )
        object.__setattr__(self, "tolerance", f"{100 * size:.12g}%" if relative else size)

    def arguments(self) -> dict[str, Any]:
        """Those that make it again; `when` and `tolerance` only if it has them."""
        when, tolerance, *own = ((one.name, getattr(self, one.name)) for one in fields(self))
        return dict(own) | {key: value for key, value in (when, tolerance) if value}

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self.arguments().items())
        return f"{type(self).__name__}({shown})"

    def native(self, value: Any, what: str = "the value") -> Any:
        """`value` in the type that a simulator gets. It may lie out of bounds."""
        return None if value is None and self.when else self._native(value, what)

    def _native(self, value: Any, what: str) -> Any:
        return finite(value, what)

    def deviation(self, values: Array) -> Array:
        """The standard deviation of what is built, when these values are asked for."""
        size = share(self.tolerance or 0, "tolerance") / _DEVIATIONS
        return size * (np.abs(values) if isinstance(self.tolerance, str) else np.ones_like(values))


@dataclass(frozen=True, repr=False)
class Real(_Common):
    """A number from `low` to `high`: any, or `low` plus a whole number of `step`s.

    `log=True` searches the decades evenly. `Real(x, x)` is a fixed variable. `tolerance` is three
    standard deviations of the value as built: a number, or a share such as "3%". With `when`, which
    every kind of variable takes, it exists only in designs that meet that condition.

    >>> thickness, leak = saea.Real(1, 12, step=0.5), saea.Real(1e-9, 1e-3, log=True)
    >>> bore = saea.Real(1, 3, tolerance=0.05, when="hole == 'round'")
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("low", "high") if self.step is None else ("low", "high", "step"):
            object.__setattr__(self, key, self._native(getattr(self, key), key))
        if self.low > self.high:
            raise InputError(f"low ({self.low}) is above high ({self.high}); swap them")
        finite(self.high - self.low, "high - low")
        if self.log and self.low <= 0:
            raise InputError(f"log=True needs bounds above zero, got low = {self.low}")
        if self.step is not None and self.step <= 0:
            raise InputError(f"step must be above zero, got {self.step}")

    @cached_property
    def levels(self) -> int | None:
        """How many values there are; None if the variable is continuous."""
        if self.step is None:
            return 1 if self.low == self.high else None
        return math.floor((self.high - self.low) / self.step + _GRID_SLACK) + 1

    def contains(self, value: Any) -> bool:
        if value is None:
            return bool(self.when)
        if self.step is None:
            return self.low <= value <= self.high
        steps = (value - self.low) / self.step
        on_grid = abs(steps - round(steps)) <= _GRID_SLACK * max(1, 1e-6 * steps)
        return on_grid and 0 <= round(steps) < (self.levels or 0)

    @cached_property
    def _span(self) -> tuple[float, float]:
        """The bounds, widened by half a step so that the end values are as likely as the rest."""
        if self.step is None or self.levels is None:
            return self.low, self.high
        low = self.low - self.step / 2
        return max(low, self.low / 2) if self.log else low, low + self.levels * self.step

    def to_unit(self, codes: Array) -> Array:
        return _stretch(codes, self._span, self.log)

    def from_unit(self, unit: Array) -> Array:
        low, high = self._span
        if self.log:
            codes = np.exp(math.log(low) + unit * (math.log(high) - math.log(low)))
        else:
            codes = low + unit * (high - low)
        if self.step is not None:
            return self.level(np.rint((codes - self.low) / self.step))
        codes = np.clip(codes, self.low, self.high)
        return np.where(unit <= 0, self.low, np.where(unit >= 1, self.high, codes))

    def level(self, index: Array) -> Array:
        """The codes of the values with these indices: 0.3, never 0.30000000000000004."""
        step = self.step or 0
        places = max(0, *(-int(Decimal(repr(x)).as_tuple().exponent) for x in (self.low, step)))
        codes = self.low + np.clip(index, 0, (self.levels or 1) - 1) * step
        return np.clip(np.round(codes, places), self.low, self.high)


@dataclass(frozen=True, repr=False)
class Integer(Real):
    """A whole number from `low` to `high`, both included. The keywords are those of `Real`.

    >>> ribs = saea.Integer(2, 8)
    """

    _: KW_ONLY
    step: int = 1

    def _native(self, value: Any, what: str) -> int:
        return _integer(value, what)


@dataclass(frozen=True, init=False, repr=False)
class _Listed(_Common):
    """A variable whose values are listed."""

    options: tuple[Any, ...]

    def __init__(self, options: Iterable[Any], when: str | None, tolerance: Any = None) -> None:
        super().__init__(when=when, tolerance=tolerance)
        kind = type(self).__name__
        if isinstance(options, str | set | frozenset) or not isinstance(options, Iterable):
            raise InputError(f"{kind} takes a list of values, got {options!r}")
        plain = tuple(one.item() if isinstance(one, np.generic) else one for one in options)
        if not plain:
            raise InputError(f"{kind} needs at least one value")
        for one in plain:
            if not (one is None or isinstance(one, str | int | float)) or one != one:
                raise InputError(
                    f"{kind} takes text and numbers, got {one!r}; list names, and look the object "
                    "up in the simulator"
                )
        if len(set(plain)) < len(plain):
            raise InputError(f"{kind} lists a value twice: {list(plain)}")
        if when and None in plain:
            raise InputError("with `when`, None means inactive; call this option 'none' instead")
        object.__setattr__(self, "options", plain)

    @property
    def levels(self) -> int:
        return len(self.options)

    def contains(self, value: Any) -> bool:
        return value in self.options or (value is None and bool(self.when))


class Sizes(_Listed):
    """One of the numbers in `options`, such as stock sizes. Unlike a `Choice`, it has order.

    `tolerance` and `when` are as for `Real`.

    >>> bolt, resistor = saea.Sizes([6, 8, 10, 16]), saea.Sizes([100, 220, 470], tolerance="5%")
    """

    def __init__(
        self,
        options: Iterable[float],
        *,
        tolerance: float | str | None = None,
        when: str | None = None,
    ) -> None:
        super().__init__(options, when, tolerance)
        convert = _integer if all(isinstance(one, int) for one in self.options) else finite
        sizes = sorted(convert(one, "a size") for one in self.options)
        object.__setattr__(self, "options", tuple(sizes))

    @property
    def low(self) -> float:
        return self.options[0]

    @property
    def high(self) -> float:
        return self.options[-1]

    @property
    def log(self) -> bool:
        """Sizes that span a decade are nearly always a geometric series."""
        return self.low > 0 and self.high >= 10 * self.low

    def _native(self, value: Any, what: str) -> float:
        number = finite(value, what)
        return int(number) if isinstance(self.low, int) and number.is_integer() else number

    def to_unit(self, codes: Array) -> Array:
        inner = _stretch(codes, (self.low, self.high), self.log)
        return (inner * (self.levels - 1) + 0.5) / self.levels

    def from_unit(self, unit: Array) -> Array:
        marks = self.to_unit(np.array(self.options, dtype=float))
        return self.level(np.searchsorted((marks[1:] + marks[:-1]) / 2, unit).astype(float))

    def level(self, index: Array) -> Array:
        return np.array(self.options, dtype=float)[index.astype(int)]


class Choice(_Listed):
    """One of `options`, which are text or numbers and have no order. `when` is as for `Real`.

    >>> alloy = saea.Choice(["6061", "7075", "titanium"])
    """

    def __init__(self, options: Iterable[Any], *, when: str | None = None) -> None:
        super().__init__(options, when)

    def _native(self, value: Any, what: str) -> Any:
        """The option that `value` spells. Any other text or number stays as it is."""
        if isinstance(value, np.generic):
            value = value.item()
        if not (value is None or isinstance(value, str | numbers.Real)) or value != value:
            raise InputError(f"{what} must be one of {list(self.options)}, got {value!r}")
        if value in self.options:
            return self.options[self.options.index(value)]
        alike = [one for one in self.options if _spelling(one) == _spelling(value)]
        return alike[0] if len(alike) == 1 else value

    def to_unit(self, codes: Array) -> Array:
        return (codes + 0.5) / self.levels

    def from_unit(self, unit: Array) -> Array:
        return np.clip(np.floor(unit * self.levels), 0, self.levels - 1)

    def level(self, index: Array) -> Array:
        return index


def _spelling(value: Any) -> Any:
    """What is left of an option once a spreadsheet has had its way with it."""
    text = str(value).strip().casefold()
    try:
        return float(text)
    except ValueError:
        return text


class Binary(Choice):
    """True or False. `when` is as for `Real`.

    >>> welded = saea.Binary()
    """

    def __init__(self, *, when: str | None = None) -> None:
        super().__init__([False, True], when=when)

    def _native(self, value: Any, what: str) -> bool:
        truth = _TRUTH.get(str(value).strip().casefold())
        if truth is None:
            raise InputError(f"{what} must be true or false, got {value!r}")
        return truth

    def arguments(self) -> dict[str, Any]:
        return {"when": self.when} if self.when else {}


Variable = Real | Sizes | Choice
KINDS: dict[str, type[Variable]] = {
    kind.__name__.lower(): kind for kind in (Real, Integer, Sizes, Choice, Binary)
}


def samples_of(variable: Variable) -> list[Any]:
    """Each option, or else both bounds."""
    return [variable.low, variable.high] if isinstance(variable, Real) else list(variable.options)
