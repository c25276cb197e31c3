"""Hold each output to one unit across runs, so that 200 mV never ranks above 1.6 V."""

import math
import re
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from saea.curves import Curve, last_row
from saea.record import Cause, Failure, Outputs

_POWERS = {"a": -18, "f": -15, "p": -12, "n": -9, "u": -6, "\u00b5": -6, "\u03bc": -6, "m": -3}
_POWERS |= {"c": -2, "d": -1, "h": 2, "k": 3, "K": 3, "M": 6, "Meg": 6, "G": 9, "T": 12, "P": 15}
_POWERS |= {"pico": -12, "nano": -9, "micro": -6, "milli": -3, "centi": -2}
_POWERS |= {"kilo": 3, "mega": 6, "giga": 9}
_SECONDS = {"min": 60, "h": 3600, "d": 86400}
# A row is one unit: its symbol, then other ways to write it. A name may have any case and plural.
_UNITS = """
    s sec second; min minute; h hr hrs hour; d day; m metre meter; g gram; t tonne; L l litre liter
    A amp ampere; V volt; W watt; ohm \u03a9 \u2126; F farad; H henry; S siemens; C coulomb; T tesla
    Hz hertz; N newton; Pa pascal; J joule; K kelvin; rad radian; deg \u00b0 degree; % percent
    degC \u00b0C celsius; degF \u00b0F fahrenheit; in inch inches; ft foot feet; lb pound; mi mile
    B byte; bit; bps; bar; Nm; Wh; Ah; VA; eV; cal; mol; Wb; lm; lx; Gy; Sv; torr; flop; mil; knot
    year; week; yard; ounce; gallon; slug; ton; kip; psia; psig; gauss; dyne; strain
"""
_SYMBOLS = {
    spelling: row.split()[0] for row in re.split("[;\n]", _UNITS) for spelling in row.split()
}
_SHORT_WORDS = "a an and as at avg bad by for if is low max no not of ok on or the to via was yes"
_WORD = re.compile(r"[\[(]?((?:[^\W\d]|[%\u00b0\ufffd]|1?/(?=\w))[^\s,;:=\[\]]*)\]?(?=[\s,;]|$)")
_FACTOR = re.compile(r"([/*.\u00b7 -]*)([^\W\d]+|%|\u00b0\w?|1)(?:\^?([+-]?\d))?")
_SUPERSCRIPTS = str.maketrans("\u207b\u00b9\u00b2\u00b3\u2074", "-1234")


class Converted(NamedTuple):
    """A run's outputs and their units, and the failure if a needed one cannot be converted."""

    outputs: Outputs
    units: dict[str, str]
    failure: Failure | None


def unit_in(text: str) -> str:
    """The unit that the text after a number starts with. A remark or another field is none.

    >>> unit_in(" kN m at the root"), unit_in(" [mV]"), unit_in(" at= 2e-3"), unit_in(" converged")
    ('kN m', 'mV', '', '')
    """
    words: list[str] = []
    rest = text[:80].strip()
    while match := _WORD.match(rest):
        word, rest = match[1].rstrip("."), rest[match.end() :].lstrip()
        if word.count(")") > word.count("("):
            word = word.removesuffix(")")
        is_preposition = word == "in" and rest[:1].isalnum()
        if rest.startswith("=") or is_preposition or not _is_unit(word, first=not words):
            break
        words.append(word)
    return " ".join(words)


def _is_unit(word: str, first: bool) -> bool:
    """Units are too many to list, so a first word also counts if it is unlike a word of prose."""
    if word.lower() in _SHORT_WORDS.split() and word != "A":
        return False
    if _measure(word):
        return True
    is_prose = len(word) > 3 and word in (word.lower(), word.upper(), word.title())
    return first and (not is_prose or bool(re.search(r"[/^*]", word)))


def is_base_unit(word: str) -> bool:
    """Whether this is a unit with no prefix, as V, Ohm and min are."""
    return _symbol(word) is not None


def _symbol(word: str) -> str | None:
    name = word.lower()
    if len(name) > 2 and word not in _SYMBOLS:  # in a symbol, case and a last s have a meaning
        singular = name.removesuffix("s")
        word = singular if len(singular) > 2 and singular in _SYMBOLS else name
    return _SYMBOLS.get(word)


def _prefixed(word: str) -> tuple[str, Fraction] | None:
    """The base unit, and how many of it this is: km is (m, 1000), and min is (s, 60)."""
    for prefix, power in [("", 0), *_POWERS.items()]:
        symbol = _symbol(word.removeprefix(prefix))
        if symbol in _SECONDS and not prefix:
            return "s", Fraction(_SECONDS[symbol])
        if symbol and symbol not in _SECONDS:
            return symbol, Fraction(10) ** power
    return None


def _measure(unit: str) -> tuple[dict[str, int], Fraction] | None:
    """The power of each base unit, and the size in those: kN/mm^2 is ({N: 1, m: -2}, 1e9)."""
    unit = unit.translate(_SUPERSCRIPTS).replace("**", "^").removeprefix("1")
    if unit in _POWERS and unit not in _SYMBOLS:  # as in 1.5 k
        return {}, Fraction(10) ** _POWERS[unit]
    if _FACTOR.sub("", unit):
        return None
    powers: dict[str, int] = {}
    size, sign = Fraction(1), 1
    for joint, word, exponent in _FACTOR.findall(unit):
        if not (known := _prefixed(word)):
            return None
        if "/" in joint:  # all that follows is below the line, as in W/m.K
            sign = -1
        base, multiple = known
        power = sign * int(exponent or 1)
        powers[base] = powers.get(base, 0) + power
        size *= multiple**power
    return powers, size


def rescaled(value: Any, unit: str, target: str) -> Any:
    """A number or a table's column in another unit; None if the two do not convert."""
    if unit == target:
        return value
    if isinstance(value, Curve):
        last, factor = rescaled(value[-1], unit, target), rescaled(1.0, unit, target)
        if factor is None:
            return last
        return Curve([*(x * factor for x in value[:-1]), last], value.is_column)
    if not math.isfinite(value):
        return value
    given, wanted = _measure(unit), _measure(target)
    if not given or not wanted or given[0] != wanted[0]:
        return None
    ratio = given[1] / wanted[1]
    if math.isinf(rough := value * ratio):
        return rough
    return float(Fraction(str(value)) * ratio)  # in decimal, so that 700 mV is just 0.7 V


def convert(
    outputs: Outputs, units: Mapping[str, str], first: Mapping[str, str], needed: Collection[str]
) -> Converted:
    """A run's outputs in the units that the study saw first.

    Units convert if they differ by SI prefixes alone, or are units of time. Any other output in a
    new unit becomes text, such as "3 lb", so that it is never compared as a number.

    Args:
        outputs: The run's outputs.
        units: The unit that each was written with, or "" for a bare number.
        first: The study's unit for each output that has one by now.
        needed: The outputs without which the run fails.

    Example:
        >>> convert({"v": 200.0}, {"v": "mV"}, {"v": "V"}, ["v"])
        Converted(outputs={'v': 0.2}, units={'v': 'V'}, failure=None)
    """
    outputs, held, failure = dict(outputs), {}, None
    for name, unit in units.items():
        target = first.get(name, unit)
        value = rescaled(outputs[name], unit, target)
        if value is not None:
            outputs[name], held[name] = value, target
            continue
        outputs[name] = f"{last_row(outputs[name])!r} {unit or '(no unit)'}"
        if name in needed and not failure:
            failure = Failure(
                Cause.INVALID,
                f"output {name!r} is {outputs[name]}, but earlier runs gave it "
                f"{f'in {target}' if target else 'with no unit'}. Have the solver print one unit, "
                "or set units = false in [simulator] if these are no units",
            )
    return Converted(outputs, held, failure)
